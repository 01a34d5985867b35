"""Turn whatever the caller passed into a `Table`."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError
from condgraph.data.files import read_blocks
from condgraph.data.frames import from_array, from_narwhals, from_pandas
from condgraph.data.table import Table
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
        (table,) = read_blocks(Path(data))
        return table
    if sparse.issparse(data):
        raise InputError("Sparse data is not supported. Make it dense with .toarray().")
    if not isinstance(data, np.ndarray | list | tuple):
        import narwhals

        frame = narwhals.from_native(data, pass_through=True)
        if isinstance(frame, narwhals.LazyFrame):
            frame = frame.collect()
        if isinstance(frame, narwhals.DataFrame):
            return from_narwhals(frame)
    return from_array(data)
