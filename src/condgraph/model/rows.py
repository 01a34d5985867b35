"""Tables read into a network's terms, and filled ones written back in the user's."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.errors import AdviceWarning, InputError, check_known, listed
from condgraph.core.network import Network
from condgraph.core.pairwise import PairwiseModel
from condgraph.data import as_dataset, as_table
from condgraph.data.cells import TRUTH_WORDS, MissingValues, as_label, distinct_cells, to_number
from condgraph.data.rows import log_exposure
from condgraph.data.table import Cells, Table
from condgraph.simulate.samples import as_column

_UNKNOWN = -1.0


@dataclass(frozen=True, eq=False)
class Rows:
    """`values` has a column per variable of the network: a number, a level's position, or NaN.

    `offset` is each row's log exposure. An `unknown` cell holds a level that the network does not
    have. Its value is NaN too.
    """

    network: Network
    table: Table
    values: Floats
    offset: Floats
    unknown: Booleans

    @property
    def index(self) -> "pd.Index[Any]":
        return pd.RangeIndex(len(self.values)) if self.table.index is None else self.table.index

    def take(self, chosen: Integers) -> Self:
        """Some of the rows, for computing with. They no longer match `table`."""
        return replace(self, values=self.values[chosen], offset=self.offset[chosen])

    def refuse_unknown_levels(self) -> None:
        if found := self._unknown_levels():
            raise InputError(
                f"{found} Give one of network.info['levels'], or leave the cell empty."
            )

    def warn_of_unknown_levels(self) -> None:
        if found := self._unknown_levels():
            warnings.warn(f"{found} Such a cell is ignored.", AdviceWarning, stacklevel=3)

    def _unknown_levels(self) -> str:
        found = []
        for j in np.flatnonzero(self.unknown.any(axis=0)):
            name = self.network.names[j]
            if self.network.report.kinds[name] != "constant":
                cell = cells_of(self.table, name)[self.unknown[:, j].argmax()]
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
    present = set(table.names)
    levels = {
        name: own
        for name, own in network.report.levels.items()
        if name in present and not _holds_scores(network, table, name)
    }
    values = np.full((len(table.numbers), len(network.names)), np.nan)
    if not len(values):
        raise InputError("There are no rows. Give at least one.")

    kinds = network.report.kinds if network.report.family != "gaussian" else {}
    numeric = {n: j for j, n in enumerate(network.names) if n in present and n not in levels}
    if numeric:
        counts = {name: "count" for name in numeric if kinds.get(name) == "count"}
        dataset = as_dataset(table, columns=list(numeric), kinds=counts, min_rows=1)
        if dataset.labels:
            name, words = next(iter(dataset.labels.items()))
            raise InputError(
                f"{name!r} holds {words[0]!r}, which is not a number. The network was fitted to "
                "numbers there: give those."
            )
        values[:, list(numeric.values())] = dataset.values
    unknown = np.zeros(values.shape, bool)
    for j, name in enumerate(network.names):
        if name in present and name in levels:
            positions = _positions(cells_of(table, name), levels[name])
            unknown[:, j] = positions == _UNKNOWN
            values[:, j] = np.where(unknown[:, j], np.nan, positions)

    offset = table.dataset.log_exposure if table.dataset else None
    if exposure is not None:
        if "count" not in kinds.values():
            raise InputError("exposure applies to counts, and the network has none. Drop it.")
        exposure = np.full(len(values), exposure) if isinstance(exposure, int | float) else exposure
        in_order = tuple(kinds[name] for name in network.names)
        offset = log_exposure(table, exposure, MissingValues(), values, in_order)
    return Rows(
        network, table, values, np.zeros(len(values)) if offset is None else offset, unknown
    )


def _holds_scores(network: Network, table: Table, name: str) -> bool:
    """Whether a variable that is modelled as a number comes as one, and not by its levels."""
    if table.dataset is not None and name in table.dataset.former_labels:
        return True
    is_text = table.position(name) in table.unparsed or name in table.labels
    is_scale = network.report.kinds.get(name) in ("ordinal", "continuous")
    are_words = all(to_number(level) is None for level in network.report.levels[name])
    return is_scale and are_words and not is_text


def with_positions(table: Table, levels: Mapping[str, Sequence[str]]) -> Table:
    """The table with a fit's positions in place of these levels' words, and gaps for others."""
    columns = [j for j in table.unparsed if table.names[j] in levels]
    numbers = table.numbers.copy() if columns else table.numbers
    for j in columns:
        positions = _positions(table.unparsed[j], levels[table.names[j]])
        numbers[:, j] = np.where(positions == _UNKNOWN, np.nan, positions)
    unparsed = {j: cells for j, cells in table.unparsed.items() if j not in columns}
    categories = {j: order for j, order in table.categories.items() if j not in columns}
    return replace(table, numbers=numbers, unparsed=unparsed, categories=categories)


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
        otherwise = (
            np.nan if MissingValues().match(label) else position_of.get(_tidied(label), _UNKNOWN)
        )
        found.append(position_of.get(label, otherwise))
    return np.array([*found, np.nan])[which]


def _tidied(label: str) -> str | float:
    number = to_number(label)
    return TRUTH_WORDS.get(label.casefold(), label.casefold()) if number is None else number


def column_of(network: Network, j: int, values: Floats) -> Any:
    """Column j of the values, as `simulate.sample` gives it."""
    if isinstance(model := network.model, PairwiseModel):
        return as_column(model.variables[j], values[:, j])
    return values[:, j]


def labelled(network: Network, drawn: pd.DataFrame) -> pd.DataFrame:
    """Drawn rows, with a Gaussian network's columns of text as levels. Two keep their shares."""
    if isinstance(model := network.model, PairwiseModel):
        return drawn
    for name, levels in network.report.levels.items():
        if len(levels) > 2:
            places = drawn[name].round().clip(0, len(levels) - 1).astype(np.intp)
            drawn[name] = pd.Categorical.from_codes(places, pd.Index(levels), ordered=True)
            continue
        share = model.mean[j := network.names.index(name)]
        cut = share - np.sqrt(model.covariance[j, j]) * special.ndtri(share)
        codes = drawn[name] > (0.5 if drawn[name].isin((0, 1)).all() else cut)  # a given one stays
        drawn[name] = pd.Categorical.from_codes(codes.astype(np.intp), pd.Index(levels))
    return drawn


def completed_table(given: Any, rows: Rows, values: Floats) -> pd.DataFrame:
    """What was given, with the network's variables taken from `values` where they had gaps."""
    network, table = rows.network, rows.table
    if isinstance(given, pd.DataFrame):
        labels, columns = list(given.columns), [column.array for _, column in given.items()]
    else:
        labels = list(table.names)
        columns = [table.unparsed.get(k, table.numbers[:, k]) for k in range(len(labels))]
    place = {name: k for k, name in enumerate(table.names)}
    for j, name in enumerate(network.names):
        gaps = np.isnan(rows.values[:, j]) & ~rows.unknown[:, j]
        if name not in place:
            labels.append(name)
            columns.append(column_of(network, j, values))
        elif name in network.report.levels and not _holds_scores(network, table, name):
            if gaps.any() or name in table.labels:
                columns[place[name]] = _with_levels(rows, j, columns[place[name]], values[:, j])
        elif gaps.any() or not isinstance(given, pd.DataFrame):
            columns[place[name]] = column_of(network, j, values)
    frame = pd.DataFrame(dict(enumerate(columns)), rows.index)
    return frame.set_axis(labels, axis="columns")


def _with_levels(rows: Rows, j: int, column: Any, positions: Floats) -> Any:
    """Fill a column's gaps, with each level spelled as it is elsewhere in the column."""
    name, seen = rows.network.names[j], rows.values[:, j]
    cells, levels = cells_of(rows.table, name), rows.network.report.levels[name]
    positions = positions.round().clip(0, len(levels) - 1)  # a Gaussian's fall between levels
    spelled = np.array([*levels, None], object)
    if cells.dtype.kind == "f" and None not in (numbers := [*map(to_number, levels)]):
        spelled[:-1] = numbers
    own = np.array(cells if name in rows.table.labels else column, object)
    known = ~np.isnan(seen)
    spelled[seen[known].astype(np.intp)] = own[known]
    gaps = ~known & ~rows.unknown[:, j]
    own[gaps] = spelled[np.nan_to_num(positions[gaps], nan=-1).astype(np.intp)]
    if isinstance(column, pd.Categorical):
        added = pd.Index(own[gaps]).dropna().difference(column.categories)
        return pd.Categorical(own, dtype=column.add_categories(added).dtype)
    return pd.Series(own).infer_objects().array
