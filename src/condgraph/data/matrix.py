"""Read a covariance or correlation matrix with its names."""

import os
from pathlib import Path

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, quoted
from condgraph.data.cells import MissingValues, as_label, column_numbers, parse_column
from condgraph.data.files import is_text, reading
from condgraph.data.identifiers import row_name_columns
from condgraph.data.layout import first_rows
from condgraph.data.observations import check_distinct
from condgraph.data.sources import as_table
from condgraph.data.table import Table
from condgraph.data.text import read_cells
from condgraph.data.triangles import from_staircase, mirrored, n_steps


def as_matrix(data: object, may_be_triangle: bool = True) -> tuple[Floats, tuple[str, ...]]:
    """Read a square matrix, such as a covariance, with its names.

    Parameters
    ----------
    data : path, pandas or Polars frame, or 2-D array-like
        Labelled rows are put in the order of the columns. One triangle is enough, and a
        correlation matrix needs no diagonal.
    may_be_triangle : bool
        If False, as where a zero has a meaning of its own, the matrix is not mirrored.

    Returns
    -------
    matrix : float64 array of shape (p, p)
        A whole float64 array is neither copied nor scanned for gaps or asymmetry.
    names : tuple of str

    Raises
    ------
    InputError
        If it is not square, holds text, or its row labels contradict its columns.
    """
    table = _triangle(data) or as_table(data)
    first = int(_starts_with_labels(table))
    names = table.names[first:]
    values = table.numbers[:, first:].copy() if first or table.unparsed else table.numbers
    if len(values) != len(names) or not names:
        raise InputError(
            f"A covariance matrix is square, but this has {len(values):,} rows and "
            f"{len(names):,} columns, so it looks like data rather than a covariance. "
            "Fit it as data: use fit instead of fit_covariance, or drop --covariance."
        )
    check_distinct(names)
    for column in sorted(table.unparsed):
        if column >= first:
            values[:, column - first] = column_numbers(table, column, MissingValues())
    if first:
        values = _aligned(values, _first_column_as_text(table), names)
    elif table.index is not None:
        values = _aligned(values, [str(label) for label in table.index], names)
    return mirrored(values) if may_be_triangle else values, names


def _triangle(data: object) -> Table | None:
    """A text file's matrix, if each of its lines has a number more than the last, or one fewer."""
    if not (isinstance(data, str | os.PathLike) and is_text(path := Path(data))):
        return None
    with reading(path):
        with path.expanduser().open("rb") as file:
            if not n_steps([row for _, row in first_rows(read_cells(file))]):
                return None
        with path.expanduser().open("rb") as file:
            return from_staircase([row for _, row in read_cells(file) if any(row)])


def _starts_with_labels(table: Table) -> bool:
    if table.origin == "variables" or len(table.names) != len(table.numbers) + 1:
        return False
    if row_name_columns(table) or set(_first_column_as_text(table)) == set(table.names[1:]):
        return True
    return 0 in table.unparsed and bool(parse_column(table, 0, MissingValues()).words)


def _first_column_as_text(table: Table) -> list[str]:
    labels = [as_label(cell) for cell in table.cells(0)]
    return labels if table.lines is None else [label.strip() for label in labels]


def _aligned(values: Floats, labels: list[str], names: tuple[str, ...]) -> Floats:
    """Rows in the order of the columns. Labels unrelated to the names say nothing about order."""
    row_of = {label: row for row, label in enumerate(labels)}
    misplaced = [name for row, name in enumerate(names) if row_of.get(name, row) != row]
    if not misplaced:
        return values
    if unmatched := [name for name in names if name not in row_of]:
        if labels == [str(row) for row in range(len(labels))]:  # pandas numbered them
            return values
        raise InputError(
            f"The row of {quoted(misplaced)} is not where its column is, and no row is labelled "
            f"{quoted(unmatched)}. Give the rows the same names as the columns."
        )
    return values[[row_of[name] for name in names]]
