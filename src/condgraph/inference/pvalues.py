"""Tests that a partial correlation is zero, by normal theory or the jackknife, where valid."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, one_of, quoted, whole_number
from condgraph.core.units import Units
from condgraph.inference.dependent_rows import Neighbours, residual_effects, scaling_effect
from condgraph.inference.partial_correlations import given_all, given_neighbours, neighbourhoods
from condgraph.methods.gaussian import Fit, GaussianMethod
from condgraph.methods.penalty import as_graph
from condgraph.methods.sample import Sample
from condgraph.methods.spec import Fitted, Spec
from condgraph.runtime.parallel import blas_threads_for, parallel_map
from condgraph.solvers.linalg.dense import is_definite

Statistic: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]
"""From a correlation matrix to each pair's partial correlation and number of given variables."""

_JACKKNIFE_FOLDS = 50
_UPPER = 0.975  # the quantile at the end of a 95% interval
_BELOW_ONE = 1 - 1e-15
_ALL_CORES_FROM = 200  # variables; threads cost more than they save on fewer
_FEWEST_ROWS = 10
_ROUNDING = 1e-6


class Tests(NamedTuple):
    """An entry for each pair, in the order of `numpy.triu_indices`."""

    correlations: Floats
    pvalues: Floats
    margins: Floats  # half of each interval, on Fisher's z scale


def pvalue_table(
    sample: Sample, test: str = "auto", n_jobs: int | None = None, random_state: int = 0
) -> pd.DataFrame:
    """A row for each pair, least p-value first; see `edge_pvalues`.

    `attrs` holds the `test`, the source of its `standard_errors`, and `advice`.
    """
    tests, attrs = run_tests(sample, test, n_jobs, random_state)
    table = ranked(sample.covariance.names, _no_surer_than_seen(tests, sample.dataset))
    table.attrs = attrs | {"advice": _advice_on(sample, table)}
    return table


def _no_surer_than_seen(tests: Tests, dataset: Dataset | None) -> Tests:
    """Widen the intervals of pairs that are seen together in a handful of rows.

    Other columns can explain those rows entirely, which leaves an estimate near 0 in every fold.
    """
    if dataset is None or dataset.weights is not None or not np.isnan(dataset.values).any():
        return tests
    seen = (~np.isnan(dataset.values)).astype(np.float32)
    together = (seen.T @ seen)[np.triu_indices(seen.shape[1], 1)]
    least = special.ndtri(_UPPER) / np.sqrt(np.maximum(together - 3, _ROUNDING))
    return tests._replace(margins=np.maximum(tests.margins, least * (together < len(seen) / 2)))


def run_tests(
    sample: Sample, test: str, n_jobs: int | None, random_state: int
) -> tuple[Tests, dict[str, Any]]:
    """The tests, with the name of the one used and the source of its standard errors."""
    test = one_of(("auto", "exact", "debiased"), test, "test")
    whole_number(0, random_state, "random_state")
    covariance, n_samples = sample.covariance, sample.n_samples
    n_varying = int(np.count_nonzero(~covariance.constant))
    n_jobs = -1 if n_jobs is None and n_varying >= _ALL_CORES_FROM else n_jobs
    # The distribution is known for complete rows of a Gaussian or its normal scores.
    dataset = None if sample.dataset is None else _as_drawn(sample.dataset)
    is_known = dataset is None or (
        sample.is_plain_table and Units.of(replace(dataset, weights=None)).name == "rows"
    )
    run: Callable[[Sample, Statistic, float, Floats | None], Tests] = _normal_tests
    if dataset is not None and not is_known:
        run = partial(_jackknife_tests, units=Units.of(dataset), n_jobs=n_jobs, seed=random_state)
    effects = partial(_effects, sample.dataset, shuffled=not is_known)
    ample = 3 if is_known else 5  # rows per variable; inverting a noisier matrix costs more power
    tests = None
    with blas_threads_for(len(covariance.names)):
        _check_testable(sample, n_varying)
        if test == "exact" or (test == "auto" and n_samples >= ample * n_varying):
            statistic = partial(given_all, n_varying=n_varying)
            tests, used = run(sample, statistic, 0, effects(None)), "exact"
        if tests is None or np.isnan(tests.pvalues).all():
            check_can_debias(test, n_samples, n_varying)
            neighbours = neighbourhoods(sample, n_jobs, random_state)
            statistic = partial(given_neighbours, neighbours=neighbours, n_jobs=n_jobs)
            # Choosing among p variables leaves a bias, which log p degrees of freedom pay for.
            tests = run(sample, statistic, math.log(n_varying), effects(neighbours))
            used = "debiased"
    return tests, {"test": used, "standard_errors": "normal theory" if is_known else "jackknife"}


def _has_pair_effects(dataset: Dataset) -> bool:
    """Whether the rows' dependence was measured. One that the user stated is not per pair."""
    if "dependence" in dataset.corrections:
        return True
    is_within = "subjects" in dataset.corrections and dataset.subjects is not None
    return is_within and dataset.design_effect.typical == 1


def _as_drawn(dataset: Dataset) -> Dataset:
    """Dependence counts once: by a design effect if there is one, or else by larger units."""
    if _has_pair_effects(dataset) or dataset.design_effect.typical > 1:
        dataset = replace(
            dataset, subjects=None, original_subjects=None, time=None, block_length=None
        )
    return dataset


def _effects(
    dataset: Dataset | None, neighbours: "Neighbours | None", shuffled: bool
) -> Floats | None:
    """What multiplies each pair's variance, unless it is only the sample's `independence`."""
    if dataset is None:
        return None
    if _has_pair_effects(dataset):
        return residual_effects(dataset, neighbours, shuffled) * scaling_effect(dataset)
    effect = scaling_effect(dataset)
    return np.array(effect * dataset.design_effect.typical) if effect > 1 else None


def ranked(names: tuple[str, ...], tests: Tests, **more: Integers) -> pd.DataFrame:
    """A row for each pair, least p-value first, with its q-value and interval."""
    sizes = np.nan_to_num(abs(tests.correlations))  # to order the p-values that underflow
    order = np.argsort(np.where(tests.pvalues == 0, -sizes, tests.pvalues), stable=True)
    correlations, pvalues, margins = (column[order] for column in tests)
    rates = pvalues * np.count_nonzero(~np.isnan(pvalues)) / np.arange(1, len(pvalues) + 1)
    source, target = (pd.Index(names)[ends[order]] for ends in np.triu_indices(len(names), 1))
    columns = {
        "source": source,
        "target": target,
        "pvalue": pvalues,
        "qvalue": np.fmin.accumulate(rates[::-1])[::-1],  # Benjamini and Hochberg's
        "partial_correlation": correlations,
        "partial_low": np.tanh(np.arctanh(correlations) - margins),
        "partial_high": np.tanh(np.arctanh(correlations) + margins),
    }
    return pd.DataFrame(columns | {name: x[order] for name, x in more.items()}, copy=False)


def _normal_tests(
    sample: Sample, statistic: Statistic, cost: float, effects: Floats | None
) -> Tests:
    """Student's t. `cost` is in degrees of freedom, besides those of the given variables."""
    correlations, freedom = _estimates(sample, statistic, cost, effects)
    t = correlations * np.sqrt(freedom / (1 - correlations**2))
    margins = special.ndtri(_UPPER) / np.sqrt(freedom - 1)
    return Tests(correlations, 2 * special.stdtr(freedom, -np.abs(t)), margins)


def _jackknife_tests(
    sample: Sample,
    statistic: Statistic,
    cost: float,
    effects: Floats | None,
    units: Units,
    n_jobs: int | None,
    seed: int,
) -> Tests:
    """Repeat the sample's whole treatment without each fold of rows in turn.

    That gives each pair its own error, whatever gaps, ranks and levels have done to it.
    """
    correlations, freedom = _estimates(sample, statistic, cost, effects)
    z = np.arctanh(correlations)
    if np.isnan(z).all():
        return Tests(z, z, z)
    count = min(_JACKKNIFE_FOLDS, len(units.at_least(3, "The jackknife")))
    folds = units.folds(count, np.random.default_rng(seed))
    without = partial(_z_without, sample, units, statistic)
    total, squares = np.zeros((2, len(z)))
    for other in parallel_map(without, folds, n_jobs, activity="Estimating errors"):
        total += other - z
        squares += (other - z) ** 2
    variances = (squares - total**2 / count) * (count - 1) / count
    variances *= 1 / sample.independence if effects is None else effects
    errors = np.sqrt(np.maximum(variances, np.finfo(float).tiny) * (1 + cost / freedom))
    pvalues = 2 * special.stdtr(count - 1, -np.abs(z) / errors)
    return Tests(correlations, pvalues, special.stdtrit(count - 1, _UPPER) * errors)


def _estimates(
    sample: Sample, statistic: Statistic, cost: float, effects: Floats | None
) -> tuple[Floats, Floats]:
    """The correlations, NaN where there is nothing to test, and their degrees of freedom."""
    correlations, counts = statistic(sample.covariance.shared_correlation)
    rows = sample.n_samples - counts
    if effects is not None:
        rows = (sample.covariance.n_samples - counts) / effects
    freedom, constant = rows - 2 - cost, sample.covariance.constant
    correlations[freedom < 2] = np.nan
    if constant.any():
        correlations[constant[np.array(np.triu_indices(len(constant), 1))].any(axis=0)] = np.nan
    return correlations.clip(-_BELOW_ONE, _BELOW_ONE), np.maximum(freedom, 2)


def _z_without(sample: Sample, units: Units, statistic: Statistic, fold: Integers) -> Floats:
    rest = sample.on(units.split(fold)[0])
    correlations, _ = statistic(rest.covariance.shared_correlation)
    return np.arctanh(correlations.clip(-_BELOW_ONE, _BELOW_ONE))


def refuse(what: str) -> InputError:
    """The error for data whose edges cannot be tested."""
    return InputError(
        f"There is no valid test of an edge for {what}. Use bootstrap_edges (--bootstrap) to see "
        "how stable the edges are."
    )


def check_rate(fdr: Any) -> float:
    """A false discovery rate as a float, or an InputError."""
    if not isinstance(fdr, Real) or not 0 < float(fdr) < 1:
        raise InputError(f"fdr is {fdr!r}. Give a share between 0 and 1, such as 0.05.")
    return float(fdr)


def _check_testable(sample: Sample, n_varying: int) -> None:
    treatment, covariance = sample.treatment, sample.covariance
    if treatment.corrects_noise or treatment.project:
        raise refuse("a covariance that was corrected for noise, or projected")
    if treatment.compositional:
        raise refuse("log-ratios, each of which the others determine")
    if treatment.correlation != "auto" and (binary := _taken_as_numbers(sample, "binary")):
        raise refuse(f"binary columns taken as numbers, as {quoted(binary)} are")
    if sample.dataset is None and not is_definite(covariance.shared_correlation, _ROUNDING):
        raise refuse("a matrix that is not the covariance of complete rows: it is indefinite")
    check_pairs(n_varying)


def check_pairs(n_varying: int) -> None:
    if n_varying < 2:
        raise InputError("Fewer than two columns vary, so there is no pair to test. Give more.")


def check_can_debias(test: str, n_samples: float, n_varying: int) -> None:
    if test == "exact":
        raise InputError(
            "The exact test needs at least two more rows than variables, none of which the others "
            f"determine. There are {n_samples:,.0f} effective rows and {n_varying:,} variables. "
            'Use test="debiased".'
        )
    if n_samples < _FEWEST_ROWS:
        raise InputError(
            f"{n_samples:.3g} effective rows are too few to test {n_varying:,} variables. Give at "
            f"least {_FEWEST_ROWS}."
        )


def advice_on_untested(table: pd.DataFrame) -> list[str]:
    if not (untested := int(table["pvalue"].isna().sum())):
        return []
    return [
        f"{untested:,} of {len(table):,} pairs have no p-value: a variable is constant or "
        "determined by others, or there are too few rows to estimate consistent correlations."
    ]


def _advice_on(sample: Sample, table: pd.DataFrame) -> tuple[str, ...]:
    advice = advice_on_untested(table)
    if ordinal := _taken_as_numbers(sample, "ordinal"):
        advice.append(
            f"The ordinal {quoted(ordinal)} were tested as numbers. Coarse levels leave some "
            'dependence behind, which many rows will detect; correlation="polychoric" removes it.'
        )
    return tuple(advice)


def _taken_as_numbers(sample: Sample, kind: str) -> list[str]:
    kinds = np.array(sample.dataset.kinds if sample.dataset else "")
    return list(compress(sample.covariance.names, (kinds == kind) & ~sample.covariance.ordinal))


@dataclass(frozen=True, eq=False, kw_only=True)
class TestsSpec(Spec):
    """The options of `significant_network`, whose false discovery rate is `alpha`."""

    name = "tests"
    default_correlation = "auto"
    is_penalised = False

    alpha: float = 0.05
    test: str = "auto"

    def fit(self, data: Sample) -> Fitted:
        fdr, method = check_rate(self.alpha), GaussianMethod(data, self)
        table = pvalue_table(data, self.test, None, self.random_state)
        passed = table[table["qvalue"] <= fdr]
        graph = as_graph(passed, data.covariance.names)
        fit = method.model(Fit(alpha=0.0, precision=graph, advice=table.attrs["advice"]))
        tests = {key: table.attrs[key] for key in ("test", "standard_errors")} | {"fdr": fdr}
        network = method.network(fit).with_statistics(passed)
        return Fitted(
            network.with_info(method="tests of partial correlations", pvalues=tests), method
        )
