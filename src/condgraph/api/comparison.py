"""Whether groups have the same network. Their tables are pooled, so that all are read alike."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.errors import InputError, quoted, whole_number
from condgraph.core.network import Network
from condgraph.core.recipe import PER_ROW_KEYWORDS, Recipe
from condgraph.data import as_dataset, as_table
from condgraph.data.cells import as_list
from condgraph.data.table import Cells, Table
from condgraph.fitting.plan import prepare_rows, recipe_on_rows, warn_of
from condgraph.inference.comparison import Comparison, compare
from condgraph.runtime.parallel import using_cores
from condgraph.runtime.progress import progress_bar


def compare_networks(
    *data: Any,
    groups: Any = None,
    estimator: Any = None,
    paired: bool = False,
    subjects: Any = None,
    n_permutations: int = 1000,
    n_jobs: int | None = None,
    random_state: int = 0,
    **options: Any,
) -> Comparison:
    """Test whether groups differ in their network's structure, overall strength or single edges.

    The whole fit, selection included, is repeated with the groups shuffled. Differences in the
    means and spreads of numeric columns are removed first. Gaps are allowed.

    Parameters
    ----------
    *data : paths, frames or arrays
        A table for each group, a dict of them by name, or one table with `groups`.
    groups : column name or array of shape (n_rows,), optional
    estimator : estimator or fitted network, optional
        The fit to repeat. By default `learn_network`'s, with one family for all the groups.
    paired : bool
        The groups hold the same subjects, in the same order.
    subjects : column name or array, optional
        Each row's subject: for pairs that are incomplete or in any order, and repeated measures.
    n_permutations, n_jobs, random_state : int
        By default, a job that is long enough uses every core. The result is the same.
    **options
        Those of `learn_network`.

    Returns
    -------
    Comparison
        With `tests`, `edges()`, `nodes()` and `networks`. The p-values of edges and nodes are
        corrected for their number.

    Raises
    ------
    InputError
        If the groups differ in their columns, or one is too small to fit.

    References
    ----------
    van Borkulo et al. (2023). Comparing network structures on three aspects: a permutation test.
    Psychological Methods 28(6).

    Examples
    --------
    >>> import numpy as np
    >>> noise = np.random.default_rng(0).normal(size=(600, 3))
    >>> result = compare_networks(noise[:300], noise[300:].cumsum(1), alpha=0.1, n_permutations=99)
    >>> result.tests["pvalue"].to_dict()
    {'structure': 0.01, 'strength': 0.01}
    """
    n_permutations = whole_number(1, n_permutations, "n_permutations")
    recipe = recipe_on_rows(estimator, random_state, **options)
    recipe = recipe.overridden(groups=groups) if groups is not None else recipe
    recipe = recipe.overridden(subjects=subjects) if subjects is not None else recipe
    with progress_bar(), using_cores(n_jobs):
        dataset, plan = prepare_rows(*_pooled(_by_name(data), recipe))
        plan = replace(plan, recipe=plan.recipe.changed(groups=None))  # each network is of one
        result = compare(
            plan,
            dataset,
            plan.recipe,
            paired=paired,
            n_permutations=n_permutations,
            n_jobs=n_jobs,
            random_state=random_state,
        )
    warn_of(result.info["advice"])
    return result


def _pooled(sources: dict[str, Any], recipe: Recipe) -> tuple[Any, Recipe]:
    """One table, and the recipe that reads it with each row's group."""
    if not sources or (len(sources) == 1) == (recipe.groups is None):
        raise InputError("Give a table for each group, or one table and its groups (--group).")
    if len(sources) == 1:
        return next(iter(sources.values())), recipe
    tables = {name: as_table(data, transpose=recipe.transpose) for name, data in sources.items()}
    present = {column for table in tables.values() for column in table.names}
    exclude = set(map(str, as_list(recipe.exclude)))
    if unknown := exclude - present:
        raise InputError(f"No table has a column named {quoted(unknown)}, which is to be excluded.")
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
    return _stacked(list(tables.values()), variables + per_row, notes), recipe.changed(
        groups=pd.Categorical.from_codes(labels, pd.Index(tables)),
        columns=None if recipe.columns is None else variables,
        exclude=None,
        transpose=None,
    )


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
        try:
            own = as_dataset(table, categories=True, **reading).names
        except InputError as error:
            raise InputError(f"In group {name!r}: {error}") from error
        names |= dict.fromkeys(own)
        labels |= set(table.names).difference(own, exclude) if recipe.columns is None else set()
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
