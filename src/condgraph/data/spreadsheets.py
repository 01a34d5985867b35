"""Read the first visible table of a workbook."""

import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from condgraph.core.errors import listed
from condgraph.core.wording import number_of
from condgraph.data.layout import Row, end_note, find_layout, first_rows
from condgraph.data.table import Table, from_pandas


def read_excel(path: Path, _: int | None) -> Iterator[Table]:
    from python_calamine import SheetVisibleEnum

    with (
        warnings.catch_warnings(action="ignore", category=DeprecationWarning),  # meant for pandas
        pd.ExcelFile(path, engine="calamine") as book,
    ):
        about = book.book.sheets_metadata
        hidden = {sheet.name for sheet in about if sheet.visible != SheetVisibleEnum.Visible}
        names = [str(name) for name in book.sheet_names if name not in hidden]
        # A cover sheet has a few lines, or a single column.
        sheets = ((name, _cells(book, name)) for name in names)
        tables = (pair for pair in sheets if len(pair[1]) > 3 and pair[1].shape[1] > 1)
        name, sheet = next(tables, None) or (names[0], _cells(book, names[0]))
    cells = sheet.to_numpy()

    def rows(start: int) -> Iterator[tuple[int, Row]]:
        for line in range(start, len(cells) + 1):
            yield line, [str(cell).strip() for cell in cells[line - 1]]

    layout = find_layout(first_rows(rows(1)))
    lines = np.array([n for n, row in enumerate(cells, 1) if any(str(x).strip() for x in row)])
    lines, end = lines[lines >= layout.first_line], ""
    for line in lines[1:][np.diff(lines) > 1].tolist():
        if layout.ends_before(row for _, row in rows(line)):
            lines, end = lines[lines < line], end_note(*next(rows(line)))
            break
    n_empty = lines[-1] + 1 - layout.first_line - len(lines) if len(lines) else 0
    table = layout.apply(from_pandas(sheet.iloc[lines - 1].infer_objects()), lines, n_empty, end)
    notes = [*table.notes, *_formula_errors(path, name, set(lines.tolist()))]
    if len(about) > 1:
        among = f"{len(about)} sheets" + f", {len(hidden)} of them hidden" * bool(hidden)
        notes.insert(0, f"Read only {name!r}, the first table among {among}.")
    yield replace(table, notes=tuple(notes))


def _cells(book: pd.ExcelFile, sheet: str) -> pd.DataFrame:
    return pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False)


def _formula_errors(path: Path, sheet: str, lines: set[int]) -> list[str]:
    """A note on cells such as #DIV/0!, which calamine gives as empty ones."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return []
    with zipfile.ZipFile(path) as archive:  # openpyxl is slow, so first see whether there are any
        if not any(b't="e"' in archive.read(x) for x in archive.namelist() if "worksheets/" in x):
            return []
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        rows = load_workbook(file, read_only=True, data_only=True)[sheet].iter_rows()
        errors = [x for row in rows for x in row if x.data_type == "e" and x.row in lines]
    if not (found := [f"{cell.value} in {cell.coordinate}" for cell in errors]):
        return []
    return [f"Read {number_of(len(found), 'failed formula')} as missing: {listed(found)}."]
