"""Turn whatever the caller passed into a `Table`."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError
from condgraph.data.files import read_file
from condgraph.data.table import Table, default_names, from_pandas
from condgraph.data.transposed import transposed


def as_table(data: object, *, transpose: bool = False) -> Table:
    """Read a path, a frame, a `Dataset` or a two-dimensional array-like, without cleaning it.

    `as_dataset` and `read_labels` both take the result, so a file need be read only once.

    >>> as_table(np.ones((2, 5)), transpose=True).names
    ('x0', 'x1')
    """
    if transpose:
        return transposed(as_table(data))
    if isinstance(data, Table):
        return data
    if isinstance(data, pd.DataFrame):
        return from_pandas(data)
    if isinstance(data, Dataset):
        return Table(data.names, data.values, notes=data.notes, dataset=data)
    if isinstance(data, str | os.PathLike):
        return read_file(Path(data))
    if sparse.issparse(data):
        raise InputError("Sparse data is not supported. Make it dense with .toarray().")
    if not isinstance(data, np.ndarray | list | tuple):
        import narwhals

        frame = narwhals.from_native(data, pass_through=True)
        if isinstance(frame, narwhals.LazyFrame):
            frame = frame.collect()
        if isinstance(frame, narwhals.DataFrame):
            return _from_narwhals(frame)
    return _from_array(data)


def _from_narwhals(frame: Any) -> Table:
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


def _from_array(data: object) -> Table:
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
