"""From partial correlations to p-values and intervals, by normal theory or by the jackknife."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from scipy import special

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.methods.sample import Sample
from condgraph.runtime.threads import each

Statistic: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]
"""From a correlation matrix to what the functions of `pvalues_partial` return."""

_GROUPS = 50
_UPPER = 0.975  # the quantile at the end of a 95% interval
_BELOW_ONE = 1 - 1e-15


class Tests(NamedTuple):
    correlations: Floats
    pvalues: Floats
    margins: Floats  # half of each interval, on Fisher's z scale


def normal_tests(sample: Sample, statistic: Statistic, cost: float) -> Tests:
    """Student's t. `cost` is in degrees of freedom, besides those of the given variables."""
    correlations, freedom = _estimates(sample, statistic, cost)
    t = correlations * np.sqrt(freedom / (1 - correlations**2))
    margins = special.ndtri(_UPPER) / np.sqrt(freedom - 1)
    return Tests(correlations, 2 * special.stdtr(freedom, -np.abs(t)), margins)


def jackknife_tests(
    sample: Sample, statistic: Statistic, cost: float, n_jobs: int | None, seed: int
) -> Tests:
    """Repeat the sample's whole treatment without each group of rows in turn.

    That gives each pair its own error, whatever gaps, ranks and levels have done to it.
    """
    correlations, freedom = _estimates(sample, statistic, cost)
    z, dataset = np.arctanh(correlations), cast(Dataset, sample.dataset)
    if np.isnan(z).all():
        return Tests(z, z, z)
    order = np.random.default_rng(seed).permutation(len(dataset.values))
    count = min(_GROUPS, len(order))
    without = partial(_z_without, sample, dataset, statistic)
    total, squares = np.zeros((2, len(z)))
    for other in each(without, np.array_split(order, count), "Estimating errors", n_jobs):
        total += other - z
        squares += (other - z) ** 2
    variances = (squares - total**2 / count) * (count - 1) / count / sample.independence
    errors = np.sqrt(np.maximum(variances, np.finfo(float).tiny) * (1 + cost / freedom))
    pvalues = 2 * special.stdtr(count - 1, -np.abs(z) / errors)
    return Tests(correlations, pvalues, special.stdtrit(count - 1, _UPPER) * errors)


def _estimates(sample: Sample, statistic: Statistic, cost: float) -> tuple[Floats, Floats]:
    """The correlations, NaN where there is nothing to test, and their degrees of freedom."""
    correlations, counts = statistic(sample.covariance.shared_correlation)
    freedom, constant = sample.n_samples - 2 - counts - cost, sample.covariance.constant
    correlations[freedom < 2] = np.nan
    if constant.any():
        correlations[constant[np.array(np.triu_indices(len(constant), 1))].any(axis=0)] = np.nan
    return correlations.clip(-_BELOW_ONE, _BELOW_ONE), np.maximum(freedom, 2)


def _z_without(sample: Sample, dataset: Dataset, statistic: Statistic, group: Integers) -> Floats:
    rest = sample.on(dataset.take(np.delete(np.arange(len(dataset.values)), group)))
    correlations, _ = statistic(rest.covariance.shared_correlation)
    return np.arctanh(correlations.clip(-_BELOW_ONE, _BELOW_ONE))
