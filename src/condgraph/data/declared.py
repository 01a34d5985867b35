"""The kinds that the caller declares, checked against the values."""

from collections.abc import Mapping
from typing import NoReturn

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Kind
from condgraph.core.errors import InputError, check_known, one_of, quoted
from condgraph.data.categories import as_label
from condgraph.data.table import Table

MAX_CATEGORIES = 64
SPELLINGS: dict[str, Kind] = {
    "continuous": "continuous",
    "ordinal": "ordinal",
    "binary": "binary",
    "categorical": "categorical",
    "count": "count",
    "gaussian": "continuous",
    "poisson": "count",
    "nominal": "categorical",
}
LABELLED_KINDS = ("binary", "categorical")


def declared_kinds(table: Table, kinds: object) -> dict[str, Kind]:
    """The `kinds` option, by column name."""
    if kinds is None:
        return {}
    if not isinstance(kinds, Mapping):
        if not isinstance(kinds, str):
            raise InputError(
                f"kinds is of type {type(kinds).__name__}. Give one kind for all columns, or a "
                "mapping such as {'visits': 'count'}."
            )
        return dict.fromkeys(table.names, SPELLINGS[one_of(SPELLINGS, kinds, "kinds")])
    check_known(map(str, kinds), table.names, "column")
    return {
        str(name): SPELLINGS[one_of(SPELLINGS, kind, f"The kind of column {str(name)!r}")]
        for name, kind in kinds.items()
    }


def checked_kind(
    table: Table, name: str, column: Floats, kind: Kind, labels: tuple[str, ...] = ()
) -> Kind:
    """The kind of a column that is said to be of this kind, or an InputError if it cannot be."""
    if labels and kind in ("continuous", "count"):
        refuse_text(name, kind, f"labels such as {labels[0][:40]!r}")
    if kind == "count" and (wrong := (column < 0) | (np.floor(column) < column)).any():
        row = int(wrong.argmax())
        raise InputError(
            f"Column {name!r} is declared a count, but holds {as_label(column[row])} on "
            f"{table.place(row)}. Counts are whole numbers from 0 up: fix the cell, declare it "
            "as a gap with missing_values (--missing-values), or make the column continuous "
            "with kinds (--kind)."
        )
    if not np.fmin.reduce(column, initial=np.inf) < np.fmax.reduce(column, initial=-np.inf):
        return "constant"
    if kind not in LABELLED_KINDS:
        return kind
    seen = pd.unique(column[~np.isnan(column)])
    if len(seen) == 2:
        return "binary"
    if kind == "categorical" and len(seen) <= MAX_CATEGORIES:
        return kind
    shown = quoted((labels[int(v)] if labels else as_label(v))[:40] for v in np.sort(seen))
    if kind == "binary":
        raise InputError(
            f"Column {name!r} is declared binary, but has {len(seen):,} values: {shown}. Recode "
            "it to two, declare the others as gaps with missing_values (--missing-values), or "
            "give it another kind with kinds (--kind)."
        )
    other_kind = "" if labels else "make it continuous with kinds (--kind), "
    raise InputError(
        f"Column {name!r} has {len(seen):,} levels ({shown}), and a categorical column can have "
        f"at most {MAX_CATEGORIES}. Merge its rare levels, {other_kind}or leave it out with "
        "exclude (--exclude)."
    )


def refuse_text(name: str, kind: Kind, found: str) -> NoReturn:
    """Explain that a column of this kind needs numbers."""
    raise InputError(
        f"Column {name!r} is declared {kind}, but holds {found}. Code the column as numbers, "
        "make it categorical with kinds (--kind), or leave it out with exclude (--exclude)."
    )
