"""Match the rows of a pandas series or frame with a table's, by their labels."""

from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.errors import InputError, quoted
from condgraph.data.cells import as_label
from condgraph.data.table import Table, default_names


def aligned(table: Table, option: str, given: Any) -> Any:
    """A pandas object's rows in the order of the table's, where both have labels."""
    own, other = _row_labels(table, given.index), given.index
    if own is None or own.equals(other):
        return given
    if own.dtype != other.dtype and not isinstance(own, pd.MultiIndex):
        own, other = own.map(as_label), other.map(as_label)
    rows = other.get_indexer(own) if other.is_unique else np.full(len(own), -1)
    is_matched = (rows >= 0).all()
    if is_numbered(own) or is_numbered(other):
        # 0, 1, 2, ... may be no labels at all, unless the other side is a selection from them.
        is_selection = own.is_unique and (len(own) == len(other) or not is_numbered(own))
        return given.iloc[rows] if is_matched and is_selection else given
    if is_matched or own.equals(other):
        return given.iloc[rows] if is_matched else given
    fault = f"lack {quoted(own[rows < 0])}" if other.is_unique else "repeat"
    raise InputError(
        f"The row labels of {option} {fault}, so they cannot be matched with the data's. Give "
        "both the same labels, or match by position with .reset_index(drop=True) on both."
    )


def _row_labels(table: Table, wanted: "pd.Index[Any]") -> "pd.Index[Any] | None":
    """What the table calls its rows: a frame's index, or else a column of the `wanted` labels."""
    if table.former_columns:
        is_named = table.former_columns != default_names(len(table.former_columns))
        return pd.Index(table.former_columns) if is_named else None
    if (table.index is None or is_numbered(table.index)) and not is_numbered(wanted):
        for column, name in enumerate(table.names):
            if name == wanted.name or (column in table.unparsed and wanted.dtype.kind == "O"):
                labels = pd.Index(table.cells(column))
                if labels.isin(wanted).mean() > 0.5:
                    return labels
    return table.index


def is_numbered(labels: "pd.Index[Any]") -> bool:
    """Whether the labels are 0, 1, 2, ..., which pandas gives to rows that have none."""
    if pd.api.types.is_integer_dtype(labels):
        return labels.equals(pd.RangeIndex(len(labels)))
    return all(str(label) == str(row) for row, label in enumerate(labels))
