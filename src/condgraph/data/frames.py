"""Turn a frame or an array into a `Table`."""

from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.errors import InputError
from condgraph.data.table import Table, default_names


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
