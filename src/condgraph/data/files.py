"""Read a file by its extension, whole or in blocks of rows, and estimate its size."""

import gzip
import os
import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from condgraph.core.errors import InputError
from condgraph.data.layout import find_layout, first_rows
from condgraph.data.table import Table, block_rows, from_array, from_pandas
from condgraph.data.text import read_text, unzipped

PAGE_BYTES = 2**16
TALL_CELLS = 50_000_000  # 400 MB as doubles
ROWS_PER_COLUMN = 20
SAMPLE_BYTES = 2**20


def read_blocks(path: Path, block_cells: int | None = None) -> Iterator[Table]:
    """The whole file as one table, or in blocks of about so many cells if its format allows.

    A file with an extension that is not in `FORMATS` is delimited text.
    """
    n_rows = 0
    try:
        for table in _read(path, block_cells):
            yield replace(table, origin="file", first_row=n_rows)
            n_rows += len(table.numbers)
    except InputError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error}") from error.__cause__


def _read(path: Path, block_cells: int | None) -> Iterator[Table]:
    try:
        path = path.expanduser()
        if path.is_dir():
            raise InputError("it is a folder. Name the data file inside it.")
        with path.open("rb") as file:
            if path.suffix.lower() in FORMATS:
                yield from _read_binary(path, block_cells)
            else:
                yield from read_text(file, block_cells)
    except FileNotFoundError as error:
        raise InputError("there is no such file. Check the name and the folder.") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"it is not a whole gzip file ({error}). Download or compress it again."
        ) from error
    except (OSError, RuntimeError) as error:  # RuntimeError: a ~ that is nobody's home
        cause = getattr(error, "strerror", error)
        raise InputError(f"{cause}. Check the path and its permissions.") from error


def _read_binary(path: Path, block_cells: int | None) -> Iterator[Table]:
    reader, name, extra = FORMATS[path.suffix.lower()]
    try:
        yield from reader(path, block_cells)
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


def read_excel(path: Path, _: int | None) -> Iterator[Table]:
    with (
        warnings.catch_warnings(action="ignore", category=DeprecationWarning),  # meant for pandas
        pd.ExcelFile(path, engine="calamine") as book,
    ):
        names = book.sheet_names
        # A cover sheet has a few lines, or a single column.
        sheets = ((name, _cells(book, name)) for name in names)
        tables = (pair for pair in sheets if len(pair[1]) > 3 and pair[1].shape[1] > 1)
        name, sheet = next(tables, None) or (names[0], _cells(book, 0))
    cells = dict(enumerate(sheet.to_numpy(), start=1))
    layout = find_layout(first_rows((n, [str(c).strip() for c in cells[n]]) for n in cells))
    lines = np.array([n for n in cells if any(str(cell).strip() for cell in cells[n])])
    lines = lines[lines >= layout.first_line]
    n_empty = lines[-1] + 1 - layout.first_line - len(lines) if len(lines) else 0
    table = layout.apply(from_pandas(sheet.iloc[lines - 1].infer_objects()), lines, n_empty)
    if len(names) > 1:
        note = f"Read only {name!r}, the first table among {len(names)} sheets."
        table = replace(table, notes=(note, *table.notes))
    yield table


def _cells(book: pd.ExcelFile, sheet: int | str) -> pd.DataFrame:
    return pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False)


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


Reader = Callable[[Path, int | None], Iterator[Table]]

# By extension: the reader, what messages call the format, and the extra that it needs.
FORMATS: dict[str, tuple[Reader, str, str]] = {
    **dict.fromkeys([".parquet", ".pq"], (read_parquet, "Parquet", "parquet")),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], (read_excel, "Excel", "excel")),
    **dict.fromkeys([".sav", ".zsav", ".por"], (read_spss, "SPSS", "spss")),
    ".dta": (read_stata, "Stata", "all"),
    ".npy": (read_npy, "NumPy", "all"),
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
    if path.suffix.lower() not in FORMATS:
        return _text_shape(path)
    reader = FORMATS[path.suffix.lower()][0]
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
