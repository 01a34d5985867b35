"""What every kind of input becomes first, so that all of them share one clean-up."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import pandas as pd
from numpy.typing import NDArray

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, check_known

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
    first_row : int
        How many rows come before this block of a file.
    categories : dict
        The levels of each categorical among `unparsed`, in its own order. Empty if it has none.
    value_labels : dict
        What SPSS or Stata calls the values of a numeric column, by position.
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
    first_row: int = 0
    decimal_comma: bool = False
    notes: tuple[str, ...] = ()
    categories: Mapping[int, tuple[object, ...]] = field(default_factory=dict)
    value_labels: Mapping[int, Mapping[float, str]] = field(default_factory=dict)
    former_columns: tuple[str, ...] = ()
    dataset: Dataset | None = None

    @property
    def labels(self) -> Mapping[str, tuple[str, ...]]:
        """By name, the levels of the columns that are coded already."""
        return self.dataset.labels if self.dataset else {}

    def position(self, name: str) -> int:
        """Where the one column of this name is."""
        check_known([name], self.names, "column")
        if self.names.count(name) > 1:
            raise InputError(f"Column {name!r} is repeated. Give each column a name of its own.")
        return self.names.index(name)

    def place(self, row: int) -> str:
        """Where the user finds this row."""
        if self.lines is not None:
            return f"line {self.lines[row]}"
        if self.former_columns:
            return f"the row that was column {self.former_columns[row]!r}"
        return f"row {self.first_row + row} (counting from 0)"


def block_rows(block_cells: int, n_columns: int) -> int:
    """The height of a block of a file. The first must be tall enough to show the columns' kinds."""
    return max(20, block_cells // max(1, n_columns))


def default_names(n_columns: int) -> tuple[str, ...]:
    """Names for columns that have none."""
    return tuple([f"x{column}" for column in range(n_columns)])
