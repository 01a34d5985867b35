"""The `Table` that every input becomes first, and its conversion from frames and arrays."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np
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
    ordered : frozenset of str
        The categoricals that are marked as ordered, by name.
    value_labels : dict
        What SPSS or Stata calls the values of a numeric column, by position.
    former_columns : tuple of str
        After transposing, the name of the column that each row was.
    omitted : tuple of str
        Columns that the source has, but that were not taken from it.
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
    ordered: frozenset[str] = frozenset()
    value_labels: Mapping[int, Mapping[float, str]] = field(default_factory=dict)
    former_columns: tuple[str, ...] = ()
    omitted: tuple[str, ...] = ()
    dataset: Dataset | None = None

    @property
    def labels(self) -> Mapping[str, tuple[str, ...]]:
        """By name, the levels of the columns that are coded already."""
        return self.dataset.labels if self.dataset else {}

    def cells(self, column: int) -> Cells:
        """A column as it arrived, whether as numbers or not."""
        return self.unparsed.get(column, self.numbers[:, column])

    def position(self, name: str) -> int:
        """Where the one column of this name is."""
        if name not in self.names:  # it may be a misspelling of a sample sheet's column
            check_known([name], [x for x in self.names + self.omitted if x != name], "column")
        if self.names.count(name) > 1:
            raise InputError(f"Column {name!r} is repeated. Give each column a name of its own.")
        return self.names.index(name)

    def take(self, rows: Integers | slice) -> "Table":
        """These rows."""
        return replace(
            self,
            numbers=self.numbers[rows],
            unparsed={j: cells[rows] for j, cells in self.unparsed.items()},
            index=None if self.index is None else self.index[rows],
            lines=None if self.lines is None else self.lines[rows],
            former_columns=self.former_columns
            and tuple(np.array(self.former_columns, object)[rows]),
        )

    def select(self, columns: list[int]) -> "Table":
        """These columns."""
        if columns == list(range(len(self.names))):
            return self
        moved: dict[str, Any] = {
            part: {new: own[j] for new, j in enumerate(columns) if j in own}
            for part in ("unparsed", "categories", "value_labels")
            if (own := getattr(self, part))
        }
        names = tuple([self.names[j] for j in columns])
        return replace(self, names=names, numbers=self.numbers[:, columns], **moved)

    def without(self, names: Collection[str]) -> "Table":
        """The other columns."""
        kept = self.select([j for j, name in enumerate(self.names) if name not in names])
        return replace(kept, omitted=(*self.omitted, *(x for x in self.names if x in names)))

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
            unparsed[column] = cells.to_numpy("datetime64[us]" if is_date else object)
            if isinstance(dtypes[column], pd.CategoricalDtype):
                categories[column] = tuple(dtypes[column].categories)
    elif all(isinstance(dtype, np.dtype) for dtype in dtypes):
        numbers = frame.to_numpy(np.float64)
    else:
        numbers = frame.to_numpy(np.float64, na_value=np.nan)
    names = tuple(map(str, frame.columns.tolist()))
    ordered = frozenset(names[column] for column in categories if dtypes[column].ordered)
    return Table(
        names, numbers, unparsed, "frame", frame.index, categories=categories, ordered=ordered
    )


def from_narwhals(frame: Any) -> Table:
    import narwhals

    numbers = np.full(frame.shape, np.nan, order="F")
    unparsed, categories = {}, {}
    for position, column in enumerate(frame.iter_columns()):
        if column.dtype.is_float() or column.dtype.is_integer():
            numbers[:, position] = column.to_numpy()
        else:
            unparsed[position] = np.fromiter(column.to_list(), dtype=object)
            if isinstance(column.dtype, narwhals.Enum | narwhals.Categorical):
                # Only an Enum has an order of its own.
                categories[position] = tuple(getattr(column.dtype, "categories", ()))
    names = tuple(map(str, frame.columns))
    return Table(names, numbers, unparsed, origin="frame", categories=categories)


def from_array(data: object) -> Table:
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError(
            "The rows differ in length. Give each one value per variable, with NaN for a gap."
        ) from error
    if array.ndim == 1 and array.dtype.names:
        return from_pandas(pd.DataFrame(data))  # type: ignore[call-overload]
    if array.ndim != 2:
        raise InputError(
            f"Expected a path, a frame or a 2-D array, but got {type(data).__name__} of shape "
            f"{array.shape}. Reshape your data to a row per observation and a column per variable."
        )
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported. Pass the real parts or the magnitudes.")
    is_numeric = array.dtype.kind in "fiub"
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        cells = array if is_numeric else array.astype(object)
        array = np.where(data.mask, np.nan, cells)
    names = default_names(array.shape[1])
    if is_numeric:
        return Table(names, array.astype(np.float64, copy=False))
    return Table(names, np.full(array.shape, np.nan), unparsed=dict(enumerate(array.T)))
