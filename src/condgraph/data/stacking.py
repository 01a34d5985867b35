"""Several tables as one, be they those of groups or of subjects."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.errors import InputError, quoted
from condgraph.data.sources import read_table
from condgraph.data.table import Cells, Table


def are_tables(data: Any) -> bool:
    """Whether this is a mapping, a list of paths, frames or arrays, or an array of three axes."""
    if isinstance(data, list | tuple):
        return all(isinstance(x, str | PathLike) or len(getattr(x, "shape", ())) == 2 for x in data)
    return isinstance(data, Mapping) or getattr(data, "ndim", 2) == 3


def stacked_subjects(
    data: Any, reading: Mapping[str, Any]
) -> "tuple[Table, pd.Categorical[str]] | None":
    """If `data` holds a table for each subject: them as one, and whose each row is."""
    if isinstance(data, list | tuple) or getattr(data, "ndim", 2) == 3:
        parts = dict(enumerate(data))
    else:
        parts = dict(data) if isinstance(data, Mapping) else {}
    if not any(isinstance(part, str | PathLike) or np.ndim(part) == 2 for part in parts.values()):
        return None
    reading = {**reading, "metadata": None}  # which is joined to the whole
    tables = {str(label): read_table(part, reading) for label, part in parts.items()}
    (first, model), *_ = tables.items()
    for label, table in tables.items():
        if odd := sorted({*table.names} ^ {*model.names}):
            raise InputError(
                f"Subjects {first!r} and {label!r} have different columns: only one has "
                f"{quoted(odd)}. Give each the same variables as columns, and time points as rows."
            )
    codes = np.repeat(range(len(tables)), [len(own.numbers) for own in tables.values()])
    whole = stacked(list(tables.values()), list(model.names))
    whole = replace(whole, origin="frame", omitted=model.omitted)
    return whole, pd.Categorical.from_codes(codes, pd.Index(tables))


def stacked(tables: Sequence[Table], names: list[str], notes: Sequence[str] = ()) -> Table:
    """These columns of each table in turn."""
    places = np.array([[table.position(name) for name in names] for table in tables], np.intp)
    numbers = np.vstack([table.numbers[:, own] for table, own in zip(tables, places, strict=True)])
    unparsed, categories = {}, {}
    for j, positions in enumerate(places.T.tolist()):
        columns = list(zip(tables, positions, strict=True))
        if any(k in table.unparsed or names[j] in table.labels for table, k in columns):
            unparsed[j], numbers[:, j] = np.concatenate([_cells(*own) for own in columns]), np.nan
        if orders := [table.categories[k] for table, k in columns if k in table.categories]:
            categories[j] = tuple(dict.fromkeys(level for order in orders for level in order))
    return Table(
        tuple(names),
        numbers,
        unparsed,
        tables[0].origin,
        categories=categories,
        ordered=frozenset.intersection(*[table.ordered for table in tables]),
        decimal_comma=any(table.decimal_comma for table in tables),
        notes=(*dict.fromkeys(note for table in tables for note in table.notes), *notes),
    )


def _cells(table: Table, column: int) -> Cells:
    if column in table.unparsed:
        return table.unparsed[column].astype(object)
    values = table.numbers[:, column]
    if levels := table.labels.get(table.names[column]):
        return np.array([*levels, None], object)[np.nan_to_num(values, nan=-1).astype(int)]
    return values.astype(object)
