"""New rows, read in a network's terms."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.errors import AdviceWarning, InputError, check_known, listed
from condgraph.core.network import Network
from condgraph.data import as_dataset, as_table
from condgraph.data.categories import as_label
from condgraph.data.cells import TRUTH_WORDS, Gaps, distinct_cells, to_number
from condgraph.data.rows import log_exposure
from condgraph.data.table import Cells, Table

_STRANGE = -1.0


@dataclass(frozen=True, eq=False)
class Rows:
    """`values` has a column per variable of the network: a number, a level's position, or NaN.

    `offset` is each row's log exposure. A `strange` cell holds a level that the network does not
    have. Its value is NaN too.
    """

    network: Network
    table: Table
    values: Floats
    offset: Floats
    strange: Booleans

    @property
    def index(self) -> "pd.Index[Any]":
        return pd.RangeIndex(len(self.values)) if self.table.index is None else self.table.index

    def take(self, chosen: Integers) -> Self:
        """Some of the rows, for computing with. They no longer match `table`."""
        return replace(self, values=self.values[chosen], offset=self.offset[chosen])

    def refuse_strange_levels(self) -> None:
        if found := self._strange_levels():
            raise InputError(
                f"{found} Give one of network.info['levels'], or leave the cell empty."
            )

    def warn_of_strange_levels(self) -> None:
        if found := self._strange_levels():
            warnings.warn(f"{found} Such a cell is ignored.", AdviceWarning, stacklevel=3)

    def _strange_levels(self) -> str:
        found = []
        for j in np.flatnonzero(self.strange.any(axis=0)):
            name = self.network.names[j]
            if self.network.info["kinds"][name] != "constant":
                cell = cells_of(self.table, name)[self.strange[:, j].argmax()]
                found.append(f"{as_label(cell)[:40]!r} in {name!r}")
        return f"The network has no level {listed(found)}." if found else ""


def read_rows(
    network: Network, given: Any, exposure: Any = None, optional: Collection[str] = ()
) -> Rows:
    """A dict may leave out any variable, and a table those that are `optional`."""
    if isinstance(given, Mapping | pd.Series):
        given, optional = _frame(network, dict(given.items()), exposure), network.names
    table = _named(network, as_table(given))
    optional = set(optional)
    check_known((name for name in network.names if name not in optional), table.names, "column")
    present, levels = set(table.names), network.info.get("levels", {})
    values = np.full((len(table.numbers), len(network.names)), np.nan)
    if not len(values):
        raise InputError("There are no rows. Give at least one.")

    kinds = network.info.get("kinds", {}) if "levels" in network.info else {}
    numeric = {n: j for j, n in enumerate(network.names) if n in present and n not in levels}
    if numeric:
        counts = {name: "count" for name in numeric if kinds.get(name) == "count"}
        dataset = as_dataset(table, columns=list(numeric), kinds=counts, min_rows=1)
        values[:, list(numeric.values())] = dataset.values
    strange = np.zeros(values.shape, bool)
    for j, name in enumerate(network.names):
        if name in present and name in levels:
            positions = _positions(cells_of(table, name), levels[name])
            strange[:, j] = positions == _STRANGE
            values[:, j] = np.where(strange[:, j], np.nan, positions)

    offset = table.dataset.log_exposure if table.dataset else None
    if exposure is not None:
        if "count" not in kinds.values():
            raise InputError("exposure applies to counts, and the network has none. Drop it.")
        exposure = np.full(len(values), exposure) if isinstance(exposure, int | float) else exposure
        in_order = tuple(kinds[name] for name in network.names)
        offset = log_exposure(table, exposure, Gaps(), values, in_order)
    return Rows(
        network, table, values, np.zeros(len(values)) if offset is None else offset, strange
    )


def cells_of(table: Table, name: str) -> Cells:
    """A column as the user wrote it."""
    column = table.position(name)
    numbers = table.numbers[:, column]
    if labels := table.labels.get(name):
        return np.array([*labels, None])[np.nan_to_num(numbers, nan=-1).astype(np.intp)]
    return table.unparsed.get(column, numbers)


def _frame(network: Network, entries: dict[Any, Any], exposure: Any) -> pd.DataFrame:
    """One row from single values, or several from lists."""
    check_known(map(str, entries), [*network.names, *[exposure] * isinstance(exposure, str)])
    try:
        several = any(np.ndim(value) for value in entries.values())
        return pd.DataFrame(entries, index=None if several else [0])
    except ValueError as error:
        raise InputError(
            f"The values do not make a table ({error}). Give each variable one value, or lists of "
            "the same length."
        ) from None


def _named(network: Network, table: Table) -> Table:
    """An array's columns are the network's variables, in order."""
    if table.origin != "variables" or table.dataset is not None:
        return table
    if len(table.names) != len(network.names):
        raise InputError(
            f"The array has {len(table.names):,} columns, and the network {len(network.names):,} "
            "variables. Give them all in order, with NaN for a gap, or use a frame or a dict."
        )
    return replace(table, names=network.names)


def _positions(cells: Cells, levels: Sequence[str]) -> Floats:
    """Match each cell to a level, allowing for the tidying that the fitted table had."""
    position_of: dict[Any, float] = {_tidied(level): k for k, level in enumerate(levels)}
    position_of |= {level: k for k, level in enumerate(levels)}
    which, distinct = distinct_cells(cells)
    found = []
    for label in (as_label(cell).strip() for cell in distinct):
        otherwise = np.nan if Gaps().match(label) else position_of.get(_tidied(label), _STRANGE)
        found.append(position_of.get(label, otherwise))
    return np.array([*found, np.nan])[which]


def _tidied(label: str) -> str | float:
    number = to_number(label)
    return TRUTH_WORDS.get(label.casefold(), label.casefold()) if number is None else number
