"""The groups' tables as one, so that all of them are read and coded alike."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from condgraph.core.arrays import Integers
from condgraph.core.errors import InputError, quoted
from condgraph.core.network import Network
from condgraph.data import as_dataset, as_table, read_labels
from condgraph.data.cells import as_list
from condgraph.data.table import Cells, Table


def pooled(
    data: tuple[Any, ...], groups: Any, roles: list[Any], options: dict[str, Any]
) -> tuple[Table, Integers, tuple[str, ...]]:
    """One table, each row's group, and the groups' names. It removes the options that it applies.

    `roles` may name columns that are needed but are not variables, such as the weights.
    """
    sources = _by_name(data)
    if not sources or (len(sources) == 1) == (groups is None):
        raise InputError("Give a table for each group, or one table and its groups (--group).")
    transpose, gaps = options.pop("transpose", False), options.get("missing_values")
    tables = {name: as_table(source, transpose=transpose) for name, source in sources.items()}
    if groups is not None:
        (table,) = tables.values()
        return table, *read_labels(table, groups, missing_values=gaps)

    present = {column for table in tables.values() for column in table.names}
    exclude = set(map(str, as_list(options.pop("exclude", None))))
    if unknown := exclude - present:
        raise InputError(f"No table has a column named {quoted(unknown)}, which is to be excluded.")
    per_row = sorted(present.intersection(role for role in roles if isinstance(role, str)))
    variables, notes = _variables(tables, options.get("columns"), exclude | set(per_row), gaps)
    if options.get("columns") is not None:
        options["columns"] = variables
    for name, table in tables.items():
        if lacking := [column for column in variables + per_row if column not in table.names]:
            raise InputError(
                f"Group {name!r} has no column {quoted(lacking)}. Give every group the same "
                "columns, or leave those out with exclude (--exclude)."
            )
    sizes = [len(table.numbers) for table in tables.values()]
    table = _stacked(list(tables.values()), variables + per_row, notes)
    return table, np.repeat(np.arange(len(sizes)), sizes), tuple(tables)


def _by_name(data: tuple[Any, ...]) -> dict[str, Any]:
    """Files are named by their stems if those differ, and other tables by their places."""
    if len(data) == 1 and isinstance(data[0], Mapping):
        return {str(name): table for name, table in data[0].items()}
    if any(isinstance(table, Network) or hasattr(table, "fit") for table in data):
        raise InputError("Give the groups' tables, and any estimator as estimator=.")
    if len(data) == 1 and isinstance(data[0], list | tuple) and all(map(_is_table, data[0])):
        data = tuple(data[0])
    stems = [Path(table).stem for table in data if isinstance(table, str | os.PathLike)]
    names = stems if len(set(stems)) == len(data) else map(str, range(1, len(data) + 1))
    return dict(zip(names, data, strict=True))


def _is_table(item: Any) -> bool:
    return isinstance(item, str | os.PathLike) or len(getattr(item, "shape", ())) == 2


def _variables(
    tables: dict[str, Table], columns: Any, exclude: set[str], gaps: Any
) -> tuple[list[str], list[str]]:
    """The variables, and notes. Identifiers are found table by table: stacked, they repeat."""
    names: dict[str, None] = {}
    labels: set[str] = set()
    for name, table in tables.items():
        reading = {
            "columns": columns,
            "exclude": exclude & set(table.names),
            "missing_values": gaps,
        }
        try:
            own = as_dataset(table, categories=True, **reading).names
        except InputError as error:
            raise InputError(f"In group {name!r}: {error}") from error
        names |= dict.fromkeys(own)
        labels |= set(table.names).difference(own, exclude) if columns is None else set()
    notes = [f"Left out, as not a variable in every group: {quoted(sorted(labels))}."]
    return [name for name in names if name not in labels], notes if labels else []


def _stacked(tables: Sequence[Table], names: list[str], notes: list[str]) -> Table:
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
