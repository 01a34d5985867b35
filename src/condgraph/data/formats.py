"""A reader for each binary format. Those that cannot read in blocks yield the whole table."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from condgraph.data.frames import from_array, from_pandas
from condgraph.data.layout import find_layout, first_rows
from condgraph.data.table import Table, block_rows

PAGE_BYTES = 2**16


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
