"""Several groups' tables as one, so that all are read alike."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from condgraph.core.arrays import Integers
from condgraph.core.errors import InputError, in_group, quoted
from condgraph.core.network import Network
from condgraph.core.recipe import CORRECTIONS, PER_ROW_KEYWORDS, Recipe
from condgraph.data import as_dataset
from condgraph.data.cells import MissingValues, as_list
from condgraph.data.rows import row_codes
from condgraph.data.sources import read_table
from condgraph.data.stacking import are_tables, stacked
from condgraph.data.table import Table
from condgraph.fitting.corrections import corrections_of
from condgraph.tidying.columns import read_measurements


def pooled_table(
    sources: dict[str, Any], recipe: Recipe, paired: bool
) -> tuple[Table, Recipe, list[str]]:
    """One table, the recipe that reads it with each row's group, and notes on that."""
    if not sources or (len(sources) == 1) == (recipe.groups is None):
        raise InputError("Give a table for each group, or one table and its groups (--group).")
    if len(sources) == 1:
        table = read_table(next(iter(sources.values())), recipe.reading)
        return table, recipe.changed(transpose=None, metadata=None), []
    return stacked_table(sources, recipe, paired)


def stacked_table(
    sources: dict[str, Any], recipe: Recipe, paired: bool = False
) -> tuple[Table, Recipe, list[str]]:
    """`pooled_table` for a table per group."""
    tables = {name: read_table(data, recipe.reading) for name, data in sources.items()}
    present = {column for table in tables.values() for column in table.names + table.omitted}
    exclude = set(map(str, as_list(recipe.exclude)))
    if unknown := exclude - present:
        raise InputError(f"No table has a column named {quoted(unknown)}, which is to be excluded.")
    recipe = recipe.changed(**(found := _recognised(tables, recipe, exclude)))
    roles = (role for name in PER_ROW_KEYWORDS for role in as_list(getattr(recipe, name)))
    per_row = sorted(present.intersection(role for role in roles if isinstance(role, str)))
    variables, notes = _variables(tables, recipe, exclude | set(per_row))
    for name, table in tables.items():
        if lacking := [column for column in variables + per_row if column not in table.names]:
            raise InputError(
                f"Group {name!r} has no column {quoted(lacking)}. Give every group the same "
                "columns, or leave those out with exclude (--exclude)."
            )
    labels = np.repeat(np.arange(len(tables)), [len(table.numbers) for table in tables.values()])
    pooled, notes = stacked(list(tables.values()), variables + per_row, notes), []
    recipe = recipe.changed(
        groups=pd.Categorical.from_codes(labels, pd.Index(tables)),
        columns=None if recipe.columns is None else variables,
        exclude=None,
        transpose=None,
        metadata=None,
    )
    if "time" in found:
        notes.append(f"Took the rows' order from {quoted(as_list(found['time']))}.")
    if "subjects" in found and not paired:
        missing = MissingValues.including(recipe.missing_values)
        codes = row_codes(pooled, "subjects", found["subjects"], missing)[0]
        codes = np.where(codes < 0, np.nan, codes)
        if not nested_levels(codes, labels):
            recipe = recipe.changed(
                subjects=codes * len(tables) + labels, exclude=found["subjects"]
            )
            notes.append(
                f"The same values of {found['subjects']!r} in different tables were taken for "
                "different subjects. If they are the same, give paired=True (--paired)."
            )
    return pooled, recipe, notes


def _recognised(tables: dict[str, Table], recipe: Recipe, exclude: set[str]) -> dict[str, Any]:
    """The columns of subjects and of time, found table by table: stacked, their values repeat."""
    corrections, found = corrections_of(recipe) & {"subjects", "counters"}, []
    for table in tables.values() if corrections else ():
        reading = {"columns": recipe.columns, "missing_values": recipe.missing_values}
        if isinstance(recipe.subjects, str):
            reading["subjects"] = recipe.subjects
        with suppress(InputError):  # `_variables` reports it
            own = exclude & set(table.names)
            found.append(
                read_measurements(table, corrections, categories=True, exclude=own, **reading)[1]
            )
    shared = set.intersection(*({*table.names} for table in tables.values()))
    roles: dict[str, Any] = {}
    subjects = sorted(shared & {own.get("subjects") for own in found})
    if subjects and recipe.subjects is None and recipe.block_length is None:
        roles["subjects"] = subjects[0]
    times = [own.get("time") for own in found]
    if recipe.time is None and times and times[0] and times.count(times[0]) == len(tables):
        roles["time"] = times[0]
    return roles


def by_name(data: tuple[Any, ...]) -> dict[str, Any]:
    """Files are named by their stems if those differ, and other tables by their places."""
    if len(data) == 1 and isinstance(data[0], Mapping):
        return {str(name): table for name, table in data[0].items()}
    if any(isinstance(table, Network) or hasattr(table, "fit") for table in data):
        raise InputError("Give the groups' tables, and any estimator as estimator=.")
    if len(data) == 1 and are_tables(data[0]):
        data = tuple(data[0])
    stems = [Path(table).stem for table in data if isinstance(table, str | os.PathLike)]
    names = stems if len(set(stems)) == len(data) else map(str, range(1, len(data) + 1))
    return dict(zip(names, data, strict=True))


def _variables(
    tables: dict[str, Table], recipe: Recipe, exclude: set[str]
) -> tuple[list[str], list[str]]:
    """The variables, and notes. Identifiers are found table by table: stacked, they repeat."""
    names: dict[str, None] = {}
    labels: set[str] = set()
    for name, table in tables.items():
        reading: dict[str, Any] = {
            "columns": recipe.columns,
            "exclude": exclude & set(table.names),
            "missing_values": recipe.missing_values,
        }
        with in_group(name):
            own = as_dataset(table, categories=True, **reading).names
        names |= dict.fromkeys(own)
        labels |= set(table.names).difference(own, exclude) if recipe.columns is None else set()
    notes = [f"Left out, as not a variable in every group: {quoted(sorted(labels))}."]
    return [name for name in names if name not in labels], notes if labels else []


def nested_levels(values: NDArray[Any], groups: Integers) -> int:
    """The number of a column's levels if each is in one group only, and otherwise 0."""
    seen = ~np.isnan(values)
    levels, codes = np.unique(values[seen], return_inverse=True)
    return len(levels) * (len(np.unique(codes + len(levels) * groups[seen])) == len(levels))


def without_corrections(recipe: Recipe, corrections: Iterable[str]) -> Recipe:
    allowed = corrections_of(recipe).difference(corrections)
    return recipe.changed(face_value=[name for name in CORRECTIONS if name not in allowed])
