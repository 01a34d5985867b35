"""Turn whatever the caller passed into a `Table` with a column per variable, and load examples."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError
from condgraph.core.recipe import PER_ROW_KEYWORDS
from condgraph.data.assays import Assay, as_assay
from condgraph.data.cells import as_list
from condgraph.data.files import read_file
from condgraph.data.headers import closing_prices
from condgraph.data.long_form import pivoted
from condgraph.data.metadata import joined, names_columns_of, with_columns
from condgraph.data.orientation import oriented, transposed
from condgraph.data.table import Table, from_array, from_narwhals, from_pandas

EXAMPLES = ("breast-cancer", "wine", "diabetes", "iris")


def as_table(data: object, *, transpose: bool = False) -> Table:
    """Read a path, a frame, a `Dataset` or a two-dimensional array-like, without cleaning it.

    Parameters
    ----------
    data : path, pandas or Polars frame, 2-D array-like, sparse matrix, AnnData or Dataset
    transpose : bool
        The variables are in the rows. Unlike `as_dataset`, this never guesses it.

    Returns
    -------
    Table
        `as_dataset` and `read_labels` both take it, so a file need be read only once.

    Raises
    ------
    InputError
        If the file cannot be read, or the data is not a table.

    Examples
    --------
    >>> as_table(np.ones((2, 5)), transpose=True).names
    ('x0', 'x1')
    """
    return read_table(data, {"transpose": transpose})


def read_table(data: object, reading: Mapping[str, Any]) -> Table:
    """The table that these keywords of `as_dataset` refer to.

    It has been through `transpose` and `metadata`, so those must not be applied to it again.
    """
    transpose, metadata = reading.get("transpose"), reading.get("metadata")
    named = {name for option in PER_ROW_KEYWORDS for name in _names(reading.get(option))}
    columns, exclude = ([*map(str, as_list(reading.get(o)))] for o in ("columns", "exclude"))
    sheet = None if metadata is None else _sheet(metadata)
    declared = named_variables({"kinds": reading.get("kinds")})
    if isinstance(table := _opened(data), Assay):
        assay = table.transposed() if transpose else table
        table = assay.table(columns, exclude, [*named, *declared])
        if len(assay.samples.columns):
            own = named.difference(sheet.names if sheet else ())
            table = with_columns(table, from_pandas(assay.samples), own)
    elif transpose:
        table = transposed(table)
    elif transpose is None and table is not data:
        is_by_row = any(
            not _names(reading[o]) for o in PER_ROW_KEYWORDS if reading.get(o) is not None
        )
        if not is_by_row and (wide := pivoted(table, {*columns, *named, *declared}, exclude)):
            table = wide
        elif sheet and names_columns_of(table, sheet):
            table = transposed(table, "the sample sheet names its columns")
        else:
            table = oriented(table)
        is_chosen = not {*columns, *exclude}.isdisjoint(table.names)
        if isinstance(data, pd.DataFrame) and not (is_chosen or table.former_columns):
            table = _prices_only(table, data.columns)
    return table if sheet is None else joined(table, sheet, named)


def named_variables(reading: Mapping[str, Any]) -> set[str]:
    """The columns that these keywords of `as_dataset` call variables, whatever they look like."""
    kinds = reading.get("kinds")
    names = [*as_list(reading.get("columns")), *(kinds if isinstance(kinds, Mapping) else ())]
    return set(map(str, names))


def _names(option: object) -> list[str]:
    """What may be the names of columns, in an option that takes names or a value per row."""
    given = as_list(option) if isinstance(option, str | list | tuple | set | pd.Index) else []
    return [name for name in given if isinstance(name, str)]


def _prices_only(table: Table, header: "pd.Index[Any]") -> Table:
    levels = ([*map(str, header.get_level_values(i))] for i in range(header.nlevels))
    if header.nlevels == 1 or not (found := closing_prices([*levels])):
        return table
    names, note = found
    return replace(table.select(list(names)), names=tuple(names.values()), notes=(note,))


def _sheet(metadata: object) -> Table:
    if isinstance(metadata, str | os.PathLike):  # as text, which keeps 007 and 1.10 as they are
        metadata = read_file(Path(metadata), as_text=True)
    sheet = _opened(metadata.to_frame() if isinstance(metadata, pd.Series) else metadata)
    if not isinstance(sheet, Table) or sheet.origin == "variables":
        raise InputError(
            "metadata has no named columns. Give a sample sheet, as a file or a frame."
        )
    return sheet


def _opened(data: object) -> Table | Assay:
    if isinstance(data, Table | Assay):
        return data
    if isinstance(data, pd.DataFrame):
        return from_pandas(data)
    if isinstance(data, Dataset):
        return Table(data.names, data.values, notes=data.notes, dataset=data)
    if isinstance(data, str | os.PathLike):
        return read_file(Path(data))
    if assay := as_assay(data):
        return assay
    if not isinstance(data, np.ndarray | list | tuple):
        import narwhals

        frame = narwhals.from_native(data, pass_through=True)
        if isinstance(frame, narwhals.LazyFrame):
            frame = frame.collect()
        if isinstance(frame, narwhals.DataFrame):
            return from_narwhals(frame)
    return from_array(data)


def load_example(name: str = "breast-cancer") -> pd.DataFrame:
    """Load a real table that comes with scikit-learn, whose documentation credits its source.

    Parameters
    ----------
    name : {"breast-cancer", "wine", "diabetes", "iris"}

    Returns
    -------
    pandas.DataFrame
        The measurements, without the class or response.

    Raises
    ------
    InputError
        If there is no example of that name.

    Examples
    --------
    >>> load_example("wine").shape
    (178, 13)
    """
    from sklearn import datasets

    key = name.lower().replace("_", "-")
    if key not in EXAMPLES:
        raise InputError(f"There is no example {name!r}. Choose one of {', '.join(EXAMPLES)}.")
    table: pd.DataFrame = getattr(datasets, f"load_{key.replace('-', '_')}")(as_frame=True).data
    return table
