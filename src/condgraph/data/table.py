"""What every kind of input becomes first, so that all of them share one clean-up."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, quoted

Cells: TypeAlias = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns, not yet checked.

    Attributes
    ----------
    numbers : float64 array of shape (n_rows, n_columns)
        The columns that arrived as numbers. It may be the caller's own array.
    unparsed : dict
        The cells of every other column, by position. Its place in `numbers` holds NaN.
    origin : str
        "variables" for an array or a `Dataset`, which has no identifier columns.
    index : pandas.Index or None
        A pandas frame's row labels.
    lines : integer array or None
        Where each row is in its text file or sheet, counted from 1.
    categories : dict
        The levels of each categorical among `unparsed`, in its own order. Empty if it has none.
    former_columns : tuple of str
        After transposing, the name of the column that each row was.
    dataset : Dataset or None
        What the table was made from, if that had been read before.
    """

    names: tuple[str, ...]
    numbers: Floats
    unparsed: dict[int, Cells] = field(default_factory=dict)
    origin: Literal["variables", "frame", "file"] = "variables"
    index: "pd.Index[Any] | None" = None
    lines: Integers | None = None
    decimal_comma: bool = False
    notes: tuple[str, ...] = ()
    categories: Mapping[int, tuple[object, ...]] = field(default_factory=dict)
    former_columns: tuple[str, ...] = ()
    dataset: Dataset | None = None

    @property
    def labels(self) -> Mapping[str, tuple[str, ...]]:
        """By name, the levels of the columns that are coded already."""
        return self.dataset.labels if self.dataset else {}

    def check_has(self, names: Iterable[str]) -> None:
        """Refuse a name that no column has, and suggest one."""
        known = set(self.names)
        if unknown := [name for name in names if name not in known]:
            close = get_close_matches(unknown[0], self.names, n=1)
            choices = f"Choose from {quoted(self.names, limit=10)}."
            hint = f"Did you mean {close[0]!r}?" if close else choices
            raise InputError(f"There is no column named {quoted(unknown)}. {hint}")

    def position(self, name: str) -> int:
        """Where the one column of this name is."""
        self.check_has([name])
        if self.names.count(name) > 1:
            raise InputError(f"Column {name!r} is repeated. Give each column a name of its own.")
        return self.names.index(name)

    def place(self, row: int) -> str:
        """Where the user finds this row."""
        if self.lines is not None:
            return f"line {self.lines[row]}"
        if self.former_columns:
            return f"the row that was column {self.former_columns[row]!r}"
        return f"row {row} (counting from 0)"


def default_names(n_columns: int) -> tuple[str, ...]:
    """Names for columns that have none."""
    return tuple([f"x{column}" for column in range(n_columns)])


def from_pandas(frame: pd.DataFrame) -> Table:
    """Convert the numeric columns in one step, without a copy when they are all float64."""
    dtypes = frame.dtypes.tolist()
    numeric = [column for column, dtype in enumerate(dtypes) if dtype.kind in "fiub"]
    unparsed, categories = {}, {}
    if len(numeric) < len(dtypes):
        numbers = np.full(frame.shape, np.nan, order="F")
        numbers[:, numeric] = frame.iloc[:, numeric].to_numpy(np.float64, na_value=np.nan)
        for column in set(range(len(dtypes))).difference(numeric):
            cells = frame.iloc[:, column]
            is_date = dtypes[column].kind == "M"
            unparsed[column] = cells.to_numpy("datetime64[s]" if is_date else object)
            if isinstance(dtypes[column], pd.CategoricalDtype):
                categories[column] = tuple(dtypes[column].categories)
    elif all(isinstance(dtype, np.dtype) for dtype in dtypes):
        numbers = frame.to_numpy(np.float64)
    else:
        numbers = frame.to_numpy(np.float64, na_value=np.nan)
    names = tuple(map(str, frame.columns.tolist()))
    return Table(names, numbers, unparsed, origin="frame", index=frame.index, categories=categories)
