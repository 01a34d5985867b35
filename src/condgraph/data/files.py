"""Open a file by its extension, and say why when it cannot be opened."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from condgraph.core.errors import InputError
from condgraph.data import formats
from condgraph.data.table import Table
from condgraph.data.text import read_text

Reader = Callable[[Path, int | None], Iterator[Table]]

# By extension: the reader, what messages call the format, and the extra that it needs.
FORMATS: dict[str, tuple[Reader, str, str]] = {
    **dict.fromkeys([".parquet", ".pq"], (formats.read_parquet, "Parquet", "parquet")),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], (formats.read_excel, "Excel", "excel")),
    **dict.fromkeys([".sav", ".zsav", ".por"], (formats.read_spss, "SPSS", "spss")),
    ".dta": (formats.read_stata, "Stata", "all"),
    ".npy": (formats.read_npy, "NumPy", "all"),
}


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
