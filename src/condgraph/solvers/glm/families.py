"""The loss of each family: minus the log probability of a variable given its predictors.

A variable has K statistics t(x), centred and scaled, and  p(x) is proportional to
base(x) exp(eta' t(x)).  So the gradient in eta is E t - t, and the curvature is Var t.
"""

import math
from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.runtime.jit import allocating_kernel, inlined, kernel

GAUSSIAN, LOGISTIC, POISSON, FINITE = range(4)

_EXP_SERIES = np.array([1 / math.factorial(k) for k in range(13, -1, -1)])
_LOG_SERIES = np.array([2 / (2 * k + 1) for k in range(15, -1, -1)])


class Response(NamedTuple):
    """One variable on n rows. A scalar statistic is (x - mean) / scale."""

    family: int
    statistics: Floats  # K x n
    weights: Floats  # summing to one, and 0 where the variable is missing
    offset: Floats  # added to eta
    mean: float
    scale: float
    table: Floats  # FINITE: the statistics of each state, M x K ...
    log_base: Floats  # ... and its base measure


@inlined
def _exp(x: float) -> float:
    """exp to 14 digits, saturating beyond 64 either way. Unlike the C library's, it vectorises."""
    small, value = (-64.0 if x < -64 else 64.0 if x > 64 else x) / 128, 0.0
    for k in range(len(_EXP_SERIES)):
        value = value * small + _EXP_SERIES[k]
    for _ in range(7):
        value *= value
    return value


@inlined
def _log1p(x: float) -> float:
    """log(1 + x) for x from 0 to 1, by a series that vectorises."""
    ratio, value = x / (2 + x), 0.0
    for k in range(len(_LOG_SERIES)):
        value = value * (ratio * ratio) + _LOG_SERIES[k]
    return value * ratio


@allocating_kernel
def evaluate(
    response: Response, eta: Floats, residual: Floats, curvature: Floats, variance: Floats
) -> float:
    """Return the loss. Write each row's weighted gradient and curvature, and the mean variances."""
    if response.family == FINITE:
        return _finite(response, eta, residual, curvature, variance)
    loss = _scalar(response, eta[0], residual[0], curvature)
    variance[0] = curvature.sum()
    return loss


@kernel
def _scalar(response: Response, eta: Floats, residual: Floats, curvature: Floats) -> float:
    """The loss of a Gaussian, logistic or Poisson response."""
    t, weights, loss = response.statistics[0], response.weights, 0.0
    mean, scale, inverse = response.mean, response.scale, 1 / response.scale
    if response.family == GAUSSIAN:
        for i in range(len(eta)):
            residual[i], curvature[i] = weights[i] * (eta[i] - t[i]), weights[i]
            loss += residual[i] * (eta[i] - t[i]) / 2
    elif response.family == LOGISTIC:
        for i in range(len(eta)):
            theta, x = eta[i] * inverse, mean + scale * t[i]
            odds = _exp(-abs(theta))
            larger = 1 / (1 + odds)
            loss += weights[i] * (_log1p(odds) + (theta if theta > 0 else 0.0) - x * theta)
            probability = larger if theta > 0 else odds * larger
            residual[i] = weights[i] * (probability - x) * inverse
            curvature[i] = weights[i] * odds * (larger * inverse) ** 2
    else:
        for i in range(len(eta)):
            theta, x = eta[i] * inverse, mean + scale * t[i]
            rate = _exp(theta)
            loss += weights[i] * (rate - x * (theta if theta < 64 else 64.0))
            residual[i] = weights[i] * (rate - x) * inverse
            curvature[i] = weights[i] * rate * inverse * inverse
    return loss


@allocating_kernel
def _finite(
    response: Response, eta: Floats, residual: Floats, curvature: Floats, variance: Floats
) -> float:
    """The softmax loss over finitely many states. A row's curvature is its covariance's trace."""
    table, weights, n_rows = response.table, response.weights, eta.shape[1]
    probability, top, total = np.dot(table, eta), np.full(n_rows, -np.inf), np.zeros(n_rows)
    for m in range(len(table)):
        row, base = probability[m], response.log_base[m]
        for i in range(n_rows):
            row[i] += base
            top[i] = row[i] if row[i] > top[i] else top[i]
    for m in range(len(table)):
        row = probability[m]
        for i in range(n_rows):
            row[i] = _exp(row[i] - top[i])
            total[i] += row[i]
    loss = 0.0
    for i in range(n_rows):
        root = np.sqrt(np.sqrt(np.sqrt(total[i])))  # at most 2, for up to 256 states
        loss += weights[i] * (top[i] + 8 * _log1p(root - 1))
        total[i], curvature[i] = 1 / total[i], 0

    for k in range(len(variance)):
        variance[k] = 0
    for m in range(len(table)):
        row, share, squares = probability[m], 0.0, 0.0
        for k in range(len(variance)):
            squares += table[m, k] ** 2
        for i in range(n_rows):
            row[i] *= total[i]
            curvature[i] += weights[i] * row[i] * squares
            share += weights[i] * row[i]
        for k in range(len(variance)):
            variance[k] += share * table[m, k] ** 2
    np.dot(table.T, probability, residual)
    for k in range(len(variance)):
        expected, t, natural, squares = residual[k], response.statistics[k], eta[k], 0.0
        for i in range(n_rows):
            square = weights[i] * expected[i] ** 2
            curvature[i], squares = curvature[i] - square, squares + square
            loss -= weights[i] * natural[i] * t[i]
            expected[i] = weights[i] * (expected[i] - t[i])
        variance[k] = max(variance[k] - squares, 1e-14)
    return loss
