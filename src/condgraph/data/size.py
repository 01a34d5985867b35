"""Tell, without reading it, whether a file is better read in blocks."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from condgraph.data import formats
from condgraph.data.files import FORMATS, read_blocks
from condgraph.data.text import unzipped

TALL_CELLS = 50_000_000  # 400 MB as doubles
ROWS_PER_COLUMN = 20
SAMPLE_BYTES = 2**20


def is_tall(data: object) -> bool:
    """Whether this is a file for `stream`: over 400 MB as doubles, and far taller than wide.

    The size of a text file is estimated from its start.

    >>> is_tall(np.ones((5, 2))), is_tall("absent.csv")
    (False, False)
    """
    if isinstance(data, str | os.PathLike):
        with suppress(Exception):  # reading the file will say what is wrong with it
            path = Path(data).expanduser()
            n_rows, n_columns = _shape(path) if path.is_file() else (0, 0)  # a pipe is read once
            return n_rows * n_columns > TALL_CELLS and n_rows > ROWS_PER_COLUMN * n_columns
    return False


def _shape(path: Path) -> tuple[float, float]:
    """The rows and columns of a file that can be read in blocks, and otherwise none."""
    if path.suffix.lower() not in FORMATS:
        return _text_shape(path)
    reader = FORMATS[path.suffix.lower()][0]
    if reader is formats.read_npy:
        array = np.lib.format.open_memmap(path, mode="r")
        return len(array), len(array.dtype.names or ()) or array.shape[1]
    if reader is formats.read_parquet:
        from pyarrow.parquet import read_metadata

        about = read_metadata(path)
        return about.num_rows, about.num_columns
    return 0, 0


def _text_shape(path: Path) -> tuple[float, float]:
    with path.open("rb") as file:
        sample = unzipped(file).read(SAMPLE_BYTES)
        share = file.tell() / path.stat().st_size
    if len(sample) / share < TALL_CELLS:  # a cell takes a byte at least
        return 0, 0
    n_lines = max(sample.count(b"\n"), sample.count(b"\r"))
    return n_lines / share, len(next(read_blocks(path, block_cells=1)).names)
