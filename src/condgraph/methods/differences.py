"""The probability that a pair's partial correlation is not the same in all the groups.

Each group's estimate is freed of its graph's selection and shrinkage, as in the debiased graphical
lasso. The estimates are then either equal but for their errors, or all vary, or one group stands
apart, or they change once along the groups' order. How common each case is, and at what size, is
estimated from all the edges (empirical Bayes).
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import logsumexp

from condgraph.core.arrays import Floats, Integers
from condgraph.solvers.bayesian.gibbs import CorrelationNoise

_SIZES = (2.0, 4.0, 8.0, 16.0)  # of a difference, in standard errors: less cannot be told from none
_PRIOR_EQUAL, _PRIOR_DIFFERENT = 5.0, 0.25  # pseudo-counts of edges
_STEPS = 200
_LARGEST = 1 - 1e-9  # a correlation


def debiased(
    precision: Floats,
    matrix: Floats,
    n_samples: float,
    errors: CorrelationNoise,
    pairs: tuple[Integers, Integers],
) -> tuple[Floats, Floats]:
    """The pairs' partial correlations on Fisher's scale, and the inverses of their variances.

    A model's residuals should have minus its partial correlations as their correlations. What they
    have beyond that in `matrix` is, to first order, the model's error.
    """
    j, k = pairs
    products = precision @ matrix @ precision
    variance = np.maximum(products.diagonal(), np.finfo(float).tiny)
    fitted = -precision[j, k] / np.sqrt(precision[j, j] * precision[k, k])
    left = products[j, k] / np.sqrt(variance[j]) / np.sqrt(variance[k])
    fitted, left = np.arctanh(np.clip([fitted, left], -_LARGEST, _LARGEST))
    rows = np.full(len(j), max(n_samples - 3, 0.0))
    if len(errors.noise):
        signal = variance / (variance + precision**2 @ errors.noise)
        rows *= signal[j] * signal[k]
    return 2 * fitted + left, rows * errors.overlap[j, k] if len(errors.overlap) else rows


def excess_variance(residuals: Floats, pairs: tuple[Integers, Integers]) -> Floats:
    """The variance of the pairs' residual correlations, over what Gaussian rows would give.

    Skewed ratings and shared outliers raise it, and would otherwise pass for differences.
    """
    j, k = pairs
    scaled = residuals / np.sqrt(np.mean(residuals**2, axis=0) + 1e-300)
    squares, count = scaled**2, len(scaled)
    r, fourth = (scaled.T @ scaled)[j, k] / count, squares.T @ squares / count
    skewed = (squares * scaled).T @ scaled / count
    variance = fourth[j, k] * (1 + r**2 / 2) + r**2 / 4 * (fourth[j, j] + fourth[k, k])
    variance -= r * (skewed[j, k] + skewed[k, j])
    return np.asarray(variance / np.maximum(1 - r**2, 1e-6) ** 2)


def probability_of_differing(estimates: Floats, weights: Floats, is_edge: Floats) -> Floats:
    """From arrays of shape (groups, pairs), and each pair's chance of an edge in some group."""
    logs = np.array([np.zeros(len(is_edge)), *_log_bayes_factors(estimates, weights + 1e-9)])
    factors = np.exp(logs - logs.max(axis=0))
    pseudo = np.r_[_PRIOR_EQUAL, np.full(len(logs) - 1, _PRIOR_DIFFERENT / (len(logs) - 1))]
    posterior = np.zeros_like(factors)
    for _ in range(_STEPS):  # each pair's prior comes from the others, so none vouches for itself
        counts = posterior * is_edge
        posterior = ((counts.sum(axis=1) + pseudo)[:, np.newaxis] - counts) * factors
        posterior /= posterior.sum(axis=0)
    # Nor may a lone edge of one group vouch, in the sampler's prior, for such edges being common.
    differs = is_edge * (1 - posterior[0])
    others = differs.sum() - differs + _PRIOR_DIFFERENT / len(weights)
    discount = others / (others + 1)
    return np.asarray(differs * discount / (is_edge * discount + 1 - is_edge))


def _log_bayes_factors(estimates: Floats, weights: Floats) -> Iterator[Floats]:
    """Against equality, of each kind and size of difference. The common mean has a flat prior."""
    freedom, total = len(weights) - 1, weights.sum(axis=0)
    typical = freedom / ((weights * (total - weights)).sum(axis=0) / total)  # variance
    scores = weights * (estimates - (weights * estimates).sum(axis=0) / total)
    splits = [(scores, weights), (scores.cumsum(axis=0)[:-1], weights.cumsum(axis=0)[:-1])]
    equal = _log_likelihood(estimates, weights)
    for size in _SIZES:
        between = size**2 * typical / np.sqrt(freedom)
        yield _log_likelihood(estimates, 1 / (1 / weights + between)) - equal
        for score, weight in splits:
            squares = score**2 / np.maximum(weight * (1 - weight / total), 1e-9)
            each = (squares * size**2 / (1 + size**2) - np.log1p(size**2)) / 2
            yield logsumexp(each, axis=0) - np.log(len(each))


def _log_likelihood(estimates: Floats, weights: Floats) -> Floats:
    total = weights.sum(axis=0)
    squares = weights * (estimates - (weights * estimates).sum(axis=0) / total) ** 2
    return np.asarray((np.log(weights) - squares).sum(axis=0) - np.log(total)) / 2
