"""Permutation tests of whether groups have the same network.

Every statistic is a range over the groups, which for two is the size of their difference.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, log_softmax

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import ConvergenceError, InputError, quoted, whole_number
from condgraph.core.network import Network
from condgraph.core.protocols import Procedure
from condgraph.core.recipe import Recipe
from condgraph.core.report import Info
from condgraph.core.units import Permutations, Units, one_row_per_case
from condgraph.inference.draws import Resampler, edges_of, ends_of, weights_at
from condgraph.inference.step_down import StepDown
from condgraph.runtime import progress

_LEVEL = 0.05
_LEAST_MOVING = 0.1  # of the rows that a plain shuffle moves
_FEWEST_ROWS, _MOST_GROUPS = 3, 100


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare_networks`. `write_network` writes it, and `read_network` opens it.

    Attributes
    ----------
    networks : read-only dict
        Each group's `Network`.
    tests : DataFrame
        The `statistic` and `pvalue` of two tests: `structure`, the largest difference in any edge,
        and `strength`, the difference in the sum of the edges' sizes.
    info : read-only dict
        `n_permutations`, the `units` that were shuffled and how, each group's `n_rows` and
        `strength`, the counts of awkward draws, and `advice`.

    References
    ----------
    van Borkulo et al. (2023). Comparing network structures on three aspects: a permutation test.
    Psychological Methods 28, 1273-1285.

    Westfall and Young (1993). Resampling-Based Multiple Testing. Wiley.
    """

    networks: Mapping[str, Network]
    tests: pd.DataFrame
    info: Mapping[str, Any]
    _edges: pd.DataFrame
    _nodes: pd.DataFrame

    @property
    def names(self) -> tuple[str, ...]:
        """The variables."""
        return next(iter(self.networks.values())).names

    def edges(self) -> pd.DataFrame:
        """The test of each pair that any group joins, the largest `difference` first.

        Returns
        -------
        DataFrame
            With a `weight_` column for each group. `pvalue` bounds the chance of any false finding
            among all pairs, `qvalue` the expected share of them, and `uncorrected_pvalue` neither.
            Each of the three is at least as large as the next.
        """
        return self._edges.copy()

    def nodes(self) -> pd.DataFrame:
        """The test of each node's strength.

        Returns
        -------
        DataFrame
            By name, with a `strength_` column for each group, and p-values as in `edges`.
        """
        return self._nodes.copy()

    def __repr__(self) -> str:
        found = ", ".join(f"{name} p = {value:.3g}" for name, value in self.tests["pvalue"].items())
        return f"<Comparison of {len(self.networks)} networks: {found}>"


def compare(
    procedure: Procedure,
    dataset: Dataset,
    recipe: Recipe,
    *,
    paired: bool,
    whole: Dataset | None = None,
    n_permutations: int,
    n_jobs: int | None,
    random_state: int,
) -> Comparison:
    """Test whether the networks of the dataset's groups differ; see `compare_networks`.

    `whole` is the table before any rows were left out, in whose order the `paired` are matched.
    """
    n_permutations, groups = whole_number(1, n_permutations, "n_permutations"), dataset.group_names
    _check_groups(dataset)
    units = Units.of(replace(dataset, weights=None)).name
    design = Permutations.of(dataset, paired, whole)
    if paired and not design.is_paired:
        raise InputError("No subject is in two groups. Check the subjects, or drop paired.")
    dataset, parts = design.dataset, design.rows()
    networks = list(map(partial(_fit, procedure), groups, map(dataset.take, parts)))
    numeric, discrete = _columns(dataset, recipe)
    scale = recipe.treatment.noise is None and recipe.options.get("standardize", True)
    logs, notes = _keeping_frequencies(design, discrete)
    dataset = _aligned(dataset, parts, numeric, scale)
    resampler = Resampler(procedure, dataset, n_jobs, random_state)

    names = networks[0].names
    codes, weights, strengths = _side_by_side(networks)
    edges, nodes, total = map(StepDown, (weights, strengths, _totals(strengths)))
    draw, measure = partial(_permuted, dataset, design, logs), partial(_ranges, codes)
    for _, found in resampler.run(draw, measure, n_permutations, "Permuting"):
        for test, statistics in zip((edges, nodes, total), found, strict=True):
            test.add(*statistics)

    by_edge = edges.table([f"weight_{name}" for name in groups])
    by_edge = pd.concat([pd.DataFrame(ends_of(codes, names)), by_edge], axis=1)
    by_node = nodes.table([f"strength_{name}" for name in groups])
    tests = {
        "structure": (edges.observed.max(initial=0), min(by_edge["pvalue"], default=1.0)),
        "strength": (total.observed[0], total.table(groups)["pvalue"].iloc[0]),
    }
    limits = _advice(design, len(codes), n_permutations)
    info = {
        "n_permutations": n_permutations,
        "paired": design.is_paired,
        "units": units,
        "random_state": int(random_state),
        "aligned": ["means", "standard deviations"][: 1 + bool(scale)] * bool(numeric.any()),
        "keeps_frequencies": logs is not None,
        "n_rows": {name: len(rows) for name, rows in zip(groups, parts, strict=True)},
        "strength": dict(zip(groups, total.by_group[:, 0].tolist(), strict=True)),
        **resampler.tally,
        "advice": [*dataset.notes, *notes, *resampler.advice(), *limits],
    }
    return Comparison(
        Info(dict(zip(groups, networks, strict=True))),
        pd.DataFrame.from_dict(tests, orient="index", columns=["statistic", "pvalue"]),
        Info(info),
        by_edge.sort_values("difference", ascending=False, kind="stable", ignore_index=True),
        by_node.set_axis(pd.Index(names, name="name")),
    )


def _check_groups(dataset: Dataset) -> None:
    names, labels = dataset.group_names, one_row_per_case(dataset).groups
    if labels is None or not 2 <= len(names) <= _MOST_GROUPS:
        raise InputError(
            f"A comparison takes 2 to {_MOST_GROUPS} groups, not {len(names):,} "
            f"({quoted(names)}). Give a table for each, or one table and its column of groups."
        )
    if len(small := np.flatnonzero(np.bincount(labels, minlength=len(names)) < _FEWEST_ROWS)):
        raise InputError(
            f"Group {quoted(names[g] for g in small)} has fewer than {_FEWEST_ROWS} rows. "
            "Leave it out, or merge it with another."
        )


def _fit(procedure: Procedure, name: str, part: Dataset) -> Network:
    try:
        with progress.step("Fitting the groups"):
            return procedure(part)
    except (InputError, ConvergenceError) as error:
        raise type(error)(f"In group {name!r}: {error}") from error


def _permuted(
    dataset: Dataset, design: Permutations, logs: Floats | None, _: int, rng: np.random.Generator
) -> list[Dataset]:
    return [dataset.take(rows) for rows in design.rows(rng, logs)]


def _columns(dataset: Dataset, recipe: Recipe) -> tuple[Booleans, Booleans]:
    """The columns that a group can shift with no change in its fit, and the discrete ones."""
    kinds, treatment = ["continuous"], recipe.treatment
    if treatment.correlation == "pearson":  # the others depend on which values are tied
        kinds += ["ordinal", "count", "binary"] if recipe.family == "gaussian" else ["ordinal"]
    numeric, fitted_as_given = dataset.is_of(*kinds), not treatment.compositional
    return numeric & fitted_as_given, ~numeric & fitted_as_given


def _aligned(dataset: Dataset, parts: list[Integers], columns: Booleans, scale: bool) -> Dataset:
    """These columns with one mean in every group and, if `scale`, one standard deviation.

    Otherwise a mixture of groups with different means would have edges that none of them has.
    """
    values = dataset.values[:, columns]
    seen = ~np.isnan(values)
    size = np.fmax.reduce(np.abs(values), initial=np.finfo(float).tiny)  # keeps squares finite
    values, sd = np.where(seen, values / size, 0), np.zeros((len(parts), values.shape[1]))
    for group, rows in enumerate(parts):
        own, count = values[rows], np.maximum(seen[rows].sum(axis=0), 1)
        own -= own[seen[rows].argmax(axis=0), range(own.shape[1])]  # a constant becomes exactly 0
        own = seen[rows] * (own - (own * seen[rows]).sum(axis=0) / count)
        values[rows], sd[group] = own, np.sqrt((own**2).sum(axis=0) / count)
    for rows, own in zip(parts, sd, strict=True) if scale else ():
        values[rows] *= sd.mean(axis=0) / np.where(own > 0, own, 1)
    result = dataset.values.copy()
    result[:, columns] = np.where(seen, values * size, np.nan)
    return replace(dataset, values=result)


def _keeping_frequencies(
    design: Permutations, discrete: Booleans
) -> tuple[Floats | None, list[str]]:
    """The log probabilities with which to draw each row's group, if any, and a note on that.

    If two pairwise models share their edges, the log odds of a row's group are a sum of main
    effects. Labels drawn with those odds keep each group's frequencies, and lose any difference in
    edges. Plain shuffles lose both, so a group with rarer levels would seem to have other edges.
    """
    labels, differ = design.label[design.case], "The groups differ in their levels' frequencies"
    if (logs := _log_propensities(design.dataset, discrete, labels)) is None:
        return None, []
    if design.is_paired or len(design.label) < len(labels):
        return None, [f"{differ}, which alone can make their strengths seem to differ."]
    moving = 1 - np.exp(logs[np.arange(len(labels)), labels]).mean()
    shares = np.bincount(labels) / len(labels)
    if moving < _LEAST_MOVING * (1 - shares @ shares):
        raise InputError(
            f"A row's levels of {quoted(_most_telling(design.dataset, discrete, labels))} all but "
            "give away its group, so no shuffle can tell other edges from other frequencies. Leave "
            "that out with exclude (--exclude) or, if it says whose row it is, name it as subjects "
            "(--subject)."
        )
    return logs, [
        f"{differ}, so the shuffles keep those, and move {100 * moving:.2g}% of the rows. The "
        "fewer that move, the less power the tests have."
    ]


def _most_telling(dataset: Dataset, columns: Booleans, labels: Integers) -> list[str]:
    """The names of those of these columns that say most about the groups."""
    scores = np.zeros(len(columns))
    for j in np.flatnonzero(columns):
        scores[j] = _score(_main_effects(dataset, np.arange(len(columns)) == j), labels)
    return [dataset.names[j] for j in np.flatnonzero(scores >= 0.8 * scores.max())]


def _score(effects: Floats, labels: Integers) -> float:
    """The chi-squared statistic for the groups' having the same means of these effects."""
    member = np.eye(labels.max() + 1)[labels]
    return float(((member.T @ effects) ** 2).sum(axis=1) @ (1 / member.sum(axis=0)))


def _log_propensities(dataset: Dataset, columns: Booleans, labels: Integers) -> Floats | None:
    """Each row's log chance of each group, or None if these columns' frequencies seem equal."""
    from scipy.optimize import minimize

    effects, member = _main_effects(dataset, columns), np.eye(labels.max() + 1)[labels]
    if (
        not effects.size
        or chdtrc(effects.shape[1] * labels.max(), _score(effects, labels)) > _LEVEL
    ):
        return None
    design = np.c_[np.ones(len(labels)), effects]
    ridge = np.r_[0, np.ones(effects.shape[1])][:, np.newaxis]  # a level may be in one group only

    def loss(flat: Floats) -> tuple[float, Floats]:
        coef = flat.reshape(len(ridge), -1)
        logs = log_softmax(design @ coef, axis=1)
        gradient = design.T @ (np.exp(logs) - member) + ridge * coef
        return (ridge * coef**2).sum() / 2 - (member * logs).sum(), gradient.ravel()

    found = minimize(loss, np.zeros(len(ridge) * member.shape[1]), jac=True, method="L-BFGS-B")
    return log_softmax(design @ found.x.reshape(len(ridge), -1), axis=1)


def _main_effects(dataset: Dataset, columns: Booleans) -> Floats:
    """Uncorrelated combinations, of unit variance, of the values and the categories' indicators."""
    terms = [np.empty((len(dataset.values), 0))]
    for j in np.flatnonzero(columns):
        values = dataset.values[:, [j]]
        if (seen := ~np.isnan(values)).any():
            term = (
                values == np.unique(values[seen]) if dataset.kinds[j] == "categorical" else values
            )
            terms.append(np.where(seen, term - term[seen[:, 0]].mean(axis=0), 0))
    left, sizes, _ = np.linalg.svd(np.hstack(terms), full_matrices=False)
    return np.sqrt(len(left)) * left[:, sizes > 1e-9 * sizes.max(initial=1)]


def _side_by_side(networks: Sequence[Network]) -> tuple[Integers, Floats, Floats]:
    """The pairs that any network joins; and, a row per network, their weights and strengths."""
    edges, size = [edges_of(network) for network in networks], len(networks[0].names)
    codes = reduce(np.union1d, (own for own, _ in edges))
    weights = np.array([weights_at(codes, *own) for own in edges])
    ends = np.concatenate(np.divmod(codes, size))
    return codes, weights, np.array([np.bincount(ends, np.tile(w, 2), size) for w in abs(weights)])


def _totals(strengths: Floats) -> Floats:
    return strengths.sum(axis=1, keepdims=True) / 2


def _ranges(tested: Integers, *networks: Network) -> list[tuple[Floats, ...]]:
    codes, weights, strengths = _side_by_side(networks)
    ranges = np.ptp(weights, axis=0)
    return [
        (weights_at(tested, codes, ranges), ranges[~np.isin(codes, tested, assume_unique=True)]),
        (np.ptp(strengths, axis=0),),
        (np.ptp(_totals(strengths), axis=0),),
    ]


def _advice(design: Permutations, n_edges: int, n_permutations: int) -> list[str]:
    advice = []
    if not n_edges:
        advice.append("Every group's network is empty, so the tests can find no difference.")
    if min(design.log_count - math.log(2), math.log(n_permutations + 1)) < -math.log(_LEVEL):
        advice.append(
            "There are too few subjects, stretches or permutations for a p-value below 0.05."
        )
    return advice
