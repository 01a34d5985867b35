"""Whether groups have the same network. Their tables are pooled, so that all are read alike."""

from dataclasses import replace
from typing import Any

import numpy as np

from condgraph.core.arrays import Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import quoted, whole_number
from condgraph.core.recipe import Recipe
from condgraph.core.report import Info
from condgraph.core.units import with_longer_blocks
from condgraph.data.cells import as_list
from condgraph.data.sources import named_variables
from condgraph.data.table import Table
from condgraph.fitting.corrections import advice_on_corrections, corrections_of, with_corrections
from condgraph.fitting.plan import Plan, prepare_rows, recipe_on_rows, warn_of
from condgraph.fitting.pooling import by_name, nested_levels, pooled_table, without_corrections
from condgraph.inference.comparison import Comparison, compare
from condgraph.runtime.parallel import using_cores
from condgraph.runtime.progress import progress_bar

_FEWEST_BLOCKS = 12  # as 6 pairs, they can still give a p-value below 0.05
_ON_ROWS = ("repeats", "trends", "outliers", "volatility", "dependence")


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
    means and spreads of numeric columns are removed first. Gaps are allowed. The groups are tidied
    together, as one table is for `learn_network`, and subjects or stretches of time move whole.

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
        If the groups differ in their columns, one is too small to fit, or a row's levels give its
        group away.

    Notes
    -----
    A subject's rows are shuffled among the groups that it is in, and one seen in a single group
    moves whole. A text column whose every level lies in one group is taken for the subjects. A
    column that is constant within each group is left out; if that is the subject, the test is about
    those subjects alone. Paired stretches of time are swapped only with those at the same place.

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
    sources = by_name(data)
    with progress_bar(), using_cores(n_jobs):
        table, recipe, notes = pooled_table(sources, recipe, paired)
        dataset, plan, recipe = _prepared(table, recipe)
        plan = replace(plan, recipe=plan.recipe.changed(groups=None))  # each network is of one
        if recipe.block_length is None and table.dataset is None:
            dataset = with_longer_blocks(dataset, _FEWEST_BLOCKS)
        whole = None
        if paired and dataset.subjects is None and dataset.positions is not None:
            whole = prepare_rows(table, without_corrections(recipe, _ON_ROWS))[0]
        result = compare(
            plan,
            replace(dataset, notes=(*dataset.notes, *notes)),
            plan.recipe,
            paired=paired,
            whole=whole,
            n_permutations=n_permutations,
            n_jobs=n_jobs,
            random_state=random_state,
        )
    labels = None if len(sources) == 1 else np.asarray(recipe.groups.codes)
    networks = {
        name: with_corrections(network, _of_group(dataset, labels, group))
        for group, (name, network) in enumerate(result.networks.items())
    }
    warn_of(advice := [*advice_on_corrections(dataset), *result.info["advice"]])
    return replace(result, networks=Info(networks), info=Info({**result.info, "advice": advice}))


def _prepared(table: Table, recipe: Recipe) -> tuple[Dataset, Plan, Recipe]:
    """The tidied table, in which no variable is a label that gives the groups away.

    The recipe that comes with it is the one that reads it so.
    """
    dataset, plan = prepare_rows(table, recipe)
    if "subjects" not in corrections_of(recipe) or len(dataset.group_names) < 2:
        return dataset, plan, recipe
    groups, n_groups = np.asarray(dataset.groups), len(dataset.group_names)
    named = named_variables(recipe.reading)
    columns = dict(zip(dataset.names, dataset.values.T, strict=True))
    levels = {
        name: nested_levels(columns[name], groups)
        for name, kind in zip(dataset.names, dataset.kinds, strict=True)
        if kind != "continuous" and name not in named
    }
    labels, notes = [name for name, count in levels.items() if count == n_groups], []
    if dataset.subjects is None:
        kinds = dict(zip(dataset.names, dataset.kinds, strict=True))
        nested = [n for n in levels if levels[n] > n_groups and kinds[n] == "categorical"]
        if nested and recipe.block_length is None:
            subjects = max(nested, key=lambda name: (levels[name], name))
            recipe = recipe.changed(subjects=subjects)
            notes.append(f"Took {subjects!r} for the subjects: each level is in one group only.")
    elif recipe.subjects is None and nested_levels(dataset.subjects, groups) == n_groups:
        labels += map(str, as_list(plan.recipe.subjects))
        recipe = without_corrections(recipe, ["subjects"])
    if labels:
        recipe = recipe.changed(exclude=[*as_list(recipe.exclude), *labels])
        notes.append(f"Left out {quoted(labels)}, which never varied within a group.")
    if notes:
        dataset, plan = prepare_rows(table, recipe)
    return replace(dataset, notes=(*dataset.notes, *notes)), plan, recipe


def _of_group(dataset: Dataset, labels: Integers | None, group: int) -> Dataset:
    """With `labels`, of stacked tables, the discounted rows are counted in the group's own."""
    if labels is None:
        return dataset
    start, end = np.searchsorted(labels, [group, group + 1]).tolist()
    discounted = {
        name: tuple(row - start for row in rows if start <= row < end)
        for name, rows in dataset.discounted.items()
    }
    return replace(dataset, discounted=discounted)
