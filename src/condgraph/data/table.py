"""What every kind of input becomes first, so that all of them share one clean-up."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from condgraph.core.arrays import Floats, Integers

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
    """

    names: tuple[str, ...]
    numbers: Floats
    unparsed: dict[int, Cells] = field(default_factory=dict)
    origin: Literal["variables", "frame", "file"] = "variables"
    index: "pd.Index[Any] | None" = None
    lines: Integers | None = None
    decimal_comma: bool = False
    notes: tuple[str, ...] = ()

    def place(self, row: int) -> str:
        """Where the user finds this row."""
        if self.lines is not None:
            return f"line {self.lines[row]}"
        return f"row {row} (counting from 0)"


def default_names(n_columns: int) -> tuple[str, ...]:
    """Names for columns that have none."""
    return tuple([f"x{column}" for column in range(n_columns)])


def from_pandas(frame: pd.DataFrame) -> Table:
    """Convert the numeric columns in one step, without a copy when they are all float64."""
    dtypes = frame.dtypes.tolist()
    numeric = [column for column, dtype in enumerate(dtypes) if dtype.kind in "fiub"]
    unparsed = {}
    if len(numeric) < len(dtypes):
        numbers = np.full(frame.shape, np.nan, order="F")
        numbers[:, numeric] = frame.iloc[:, numeric].to_numpy(np.float64, na_value=np.nan)
        for column in set(range(len(dtypes))).difference(numeric):
            cells = frame.iloc[:, column]
            is_date = dtypes[column].kind == "M"
            unparsed[column] = cells.to_numpy("datetime64[s]" if is_date else object)
    elif all(isinstance(dtype, np.dtype) for dtype in dtypes):
        numbers = frame.to_numpy(np.float64)
    else:
        numbers = frame.to_numpy(np.float64, na_value=np.nan)
    names = tuple(map(str, frame.columns.tolist()))
    return Table(names, numbers, unparsed, origin="frame", index=frame.index)
