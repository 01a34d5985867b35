"""Read a file by its extension, whole or in blocks of rows, and estimate its size."""

import gzip
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from condgraph.core.errors import InputError
from condgraph.data.assays import Assay, read_biom, read_h5ad, read_matrix_market
from condgraph.data.fasta import FASTA, read_fasta_table
from condgraph.data.spreadsheets import read_excel
from condgraph.data.table import Table, block_rows, from_array, from_pandas
from condgraph.data.text import read_text, unzipped

PAGE_BYTES = 2**16
TALL_CELLS = 50_000_000  # 400 MB as doubles
ROWS_PER_COLUMN = 20
SAMPLE_BYTES = 2**20


def read_file(path: Path, as_text: bool = False) -> Table | Assay:
    """The whole file. With `as_text`, the cells of delimited text are not yet made numbers."""
    (table,) = _read(path, None, as_text)
    return table if isinstance(table, Assay) else replace(table, origin="file")


def read_blocks(path: Path, block_cells: int | None = None) -> Iterator[Table]:
    """The whole file as one table, or in blocks of about so many cells if its format allows."""
    n_rows = 0
    for block in _read(path, block_cells):
        table = block.table() if isinstance(block, Assay) else block
        yield replace(table, origin="file", first_row=n_rows)
        n_rows += len(table.numbers)


def extension(path: Path) -> str:
    """The file's extension in lower case, looking past .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_text(path: Path) -> bool:
    """Whether it is a file of delimited text, as is any whose extension is not in `FORMATS`."""
    return extension(path) not in FORMATS and path.expanduser().is_file()


def _read(path: Path, block_cells: int | None, as_text: bool = False) -> Iterator[Table | Assay]:
    with reading(path):
        path = path.expanduser()
        if path.is_dir():
            if len(matrices := [*path.glob("matrix.mtx*")]) != 1:  # as in a folder from 10x
                raise InputError("it is a folder. Name the data file inside it.")
            path = matrices[0]
        with path.open("rb") as file:
            if extension(path) in FORMATS:
                reader, name, extra = FORMATS[extension(path)]
                with by_library(name, extra):
                    yield from reader(path, block_cells)
            else:
                yield from read_text(file, block_cells, as_text)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever goes wrong with the file becomes an InputError that names it."""
    try:
        with _system_errors():
            yield
    except InputError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error}") from error.__cause__


@contextmanager
def _system_errors() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError("there is no such file. Check the name and the folder.") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"it is not a whole gzip file ({error}). Download or compress it again."
        ) from error
    except (OSError, RuntimeError) as error:  # RuntimeError: a ~ that is nobody's home
        cause = getattr(error, "strerror", error)
        raise InputError(f"{cause}. Check the path and its permissions.") from error


@contextmanager
def by_library(name: str, extra: str) -> Iterator[None]:
    """Explain the absence or the failure of the library that reads a format."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{name} files need the {extra} extra. In your clone of condgraph, run: "
            f'pip install ".[{extra}]"'
        ) from error
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has exception classes of its own
        raise InputError(
            f"it is not a valid {name} file ({error}). Save it again, or export it as CSV."
        ) from error


def read_parquet(path: Path, block_cells: int | None) -> Iterator[Table]:
    from pyarrow.parquet import ParquetFile

    # Without a buffer of its own, each column would be read a whole row group at a time.
    with ParquetFile(path, buffer_size=PAGE_BYTES if block_cells else 0, pre_buffer=False) as file:
        if block_cells and file.metadata.num_rows:
            batches = file.iter_batches(block_rows(block_cells, file.metadata.num_columns))
        else:
            batches = [file.read()]
        for batch in batches:
            yield from_pandas(batch.to_pandas())


def read_npy(path: Path, block_cells: int | None) -> Iterator[Table]:
    """A memory map cannot hold objects, so nothing is ever unpickled."""
    whole = np.lib.format.open_memmap(path, mode="r")
    n_rows = max(1, len(whole))
    step = block_rows(block_cells, whole.size // n_rows) if block_cells else n_rows
    for start in range(0, n_rows, step):
        # A map keeps the pages that it has read, so each block gets a new one.
        yield from_array(np.array(np.lib.format.open_memmap(path, mode="r")[start : start + step]))


def read_spss(path: Path, _: int | None) -> Iterator[Table]:
    """The codes that the file declares as missing become gaps."""
    import pyreadstat

    read = pyreadstat.read_por if path.suffix.lower() == ".por" else pyreadstat.read_sav
    frame, about = read(str(path))
    yield _with_value_labels(frame, about.variable_value_labels)


def read_stata(path: Path, _: int | None) -> Iterator[Table]:
    """The missing values .a to .z become gaps, like the plain one."""
    frame, labels = pd.read_stata(path, convert_categoricals=False), {}
    # pandas shows which labels a column has only by applying them, and not if two are the same.
    with suppress(ValueError):
        for name, labelled in pd.read_stata(path).select_dtypes("category").items():
            pairs = zip(frame[str(name)], labelled, strict=True)
            labels[str(name)] = {code: label for code, label in pairs if isinstance(label, str)}
    yield _with_value_labels(frame, labels)


def _with_value_labels(frame: pd.DataFrame, labels: Mapping[str, Mapping[float, str]]) -> Table:
    """A labelled column keeps its numbers, since most are ratings such as 1 for "Never"."""
    table = from_pandas(frame)
    numeric = [(j, name) for j, name in enumerate(table.names) if j not in table.unparsed]
    return replace(table, value_labels={j: labels[name] for j, name in numeric if name in labels})


Reader = Callable[[Path, int | None], Iterator[Table | Assay]]


def _whole(read: Callable[[Path], Assay | None]) -> Reader:
    return lambda path, _: filter(None, [read(path)])


# By extension: the reader, what messages call the format, and the extra that it needs.
FORMATS: dict[str, tuple[Reader, str, str]] = {
    **dict.fromkeys([".parquet", ".pq"], (read_parquet, "Parquet", "parquet")),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], (read_excel, "Excel", "excel")),
    **dict.fromkeys([".sav", ".zsav", ".por"], (read_spss, "SPSS", "spss")),
    ".dta": (read_stata, "Stata", "all"),
    ".npy": (read_npy, "NumPy", "all"),
    **dict.fromkeys(FASTA, (read_fasta_table, "FASTA", "fasta")),
    ".h5ad": (_whole(read_h5ad), "AnnData", "anndata"),
    ".biom": (_whole(read_biom), "BIOM", "biom"),
    ".mtx": (_whole(read_matrix_market), "Matrix Market", "all"),
}


def is_tall(data: object) -> bool:
    """Whether this is a file for `stream`: over 400 MB as doubles, and far taller than wide.

    Parameters
    ----------
    data : anything that `as_dataset` takes
        The size of a text file is estimated from its start.

    Returns
    -------
    bool
        False for data in memory, and for a file that cannot be read.

    Examples
    --------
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
    if extension(path) not in FORMATS:
        return _text_shape(path)
    reader = FORMATS[extension(path)][0]
    if reader is read_npy:
        array = np.lib.format.open_memmap(path, mode="r")
        return len(array), len(array.dtype.names or ()) or array.shape[1]
    if reader is read_parquet:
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
