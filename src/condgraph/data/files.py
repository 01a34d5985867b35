"""Open a file by its extension, and say why when it cannot be opened."""

import gzip
import io
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from condgraph.core.errors import InputError
from condgraph.data.layout import find_layout, first_rows
from condgraph.data.table import Table, from_pandas
from condgraph.data.text import read_text

GZIP_SIGNATURE = b"\x1f\x8b"


def read_file(path: Path) -> Table:
    """Read Parquet, Excel or, under any other extension, delimited text."""
    reader = {".parquet": _read_parquet, ".xlsx": _read_excel}.get(path.suffix.lower(), read_text)
    try:
        return reader(_contents(path))
    except InputError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error}") from error.__cause__


def _contents(path: Path) -> bytes:
    try:
        if path.expanduser().is_dir():
            raise InputError("it is a folder. Name the data file inside it.")
        contents = path.expanduser().read_bytes()
    except FileNotFoundError as error:
        raise InputError("there is no such file. Check the name and the folder.") from error
    except (OSError, RuntimeError) as error:  # RuntimeError: a ~ that is nobody's home
        cause = getattr(error, "strerror", error)
        raise InputError(f"{cause}. Check the path and its permissions.") from error
    if path.suffix.lower() == ".gz" or contents.startswith(GZIP_SIGNATURE):
        try:
            contents = gzip.decompress(contents)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(
                f"it is not a whole gzip file ({error}). Download or compress it again."
            ) from error
    if not contents:
        raise InputError("it is empty. Export the data again.")
    return contents


@contextmanager
def _through_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{extra.title()} files need the {extra} extra. In your clone of condgraph, run: "
            f'pip install ".[{extra}]"'
        ) from error
    except MemoryError:
        raise
    except Exception as error:  # each engine has exception classes of its own
        raise InputError(
            f"it is not a valid {extra.title()} file ({error}). Save it again, or export it as CSV."
        ) from error


def _read_parquet(contents: bytes) -> Table:
    with _through_extra("parquet"):
        frame = pd.read_parquet(io.BytesIO(contents), engine="pyarrow")
    return replace(from_pandas(frame), origin="file")


def _read_excel(contents: bytes) -> Table:
    with (
        _through_extra("excel"),
        warnings.catch_warnings(action="ignore", category=DeprecationWarning),  # meant for pandas
        pd.ExcelFile(io.BytesIO(contents), engine="calamine") as book,
    ):
        sheets = book.sheet_names
        sheet = pd.read_excel(book, header=None, dtype=object, na_filter=False)
    rows = {
        line: [str(cell).strip() for cell in cells]
        for line, cells in enumerate(sheet.to_numpy(), start=1)
    }
    layout = find_layout(first_rows(rows.items()))
    lines = np.array([line for line in rows if line >= layout.first_line and any(rows[line])], int)
    empty_lines = [line for line in rows if not any(rows[line])]
    table = layout.apply(from_pandas(sheet.iloc[lines - 1]), lines, empty_lines)
    if len(sheets) > 1:
        note = f"Read only the first of {len(sheets)} sheets, {sheets[0]!r}."
        return replace(table, notes=(note, *table.notes))
    return table
