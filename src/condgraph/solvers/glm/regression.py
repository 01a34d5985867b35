"""One variable's regression on the others, for every family:

    minimise  loss(a + B Z)  +  sum over predictors v of  penalty_v |B_v|,

where Z holds the predictors' statistics in groups of rows, and |.| is the Frobenius norm. It is
solved on a working set of groups, which grows until the others are optimal at zero.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import logsumexp, softmax

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.runtime.jit import allocating_kernel
from condgraph.solvers.glm.families import Response
from condgraph.solvers.glm.newton import correlate, entry_penalty, group_norm, newton

_MAX_ROUNDS = 50
_MAX_POLISHED_PARAMETERS = 4000
_POLISH_STEPS = 8


class Design(NamedTuple):
    """The predictors' statistics: those of variable v are rows edges[v]:edges[v + 1]."""

    rows: Floats
    edges: Integers


class Regression(NamedTuple):
    """A fitted regression, which is also the warm start of the next."""

    support: Integers  # the predictors, in order
    coef: Floats  # K x d: the intercept, then their columns
    entry: Floats  # for each variable, the penalty at which it would enter
    loss: float
    violation: float  # of the optimality (KKT) conditions
    variance: Floats  # of each statistic given the predictors, on average


@allocating_kernel
def regress(
    design: Design,
    response: Response,
    penalty: Floats,
    nonpositive: Booleans,
    start: Regression,
    tolerance: float,
    steps: int,
    fixed_support: bool,
) -> Regression:
    """An infinite penalty excludes a predictor. `fixed_support` keeps all the others."""
    support, coef, entry = start.support, start.coef, start.entry.copy()
    residual, variance = np.empty_like(response.statistics), np.empty(len(coef))
    loss = error = np.inf
    for _ in range(_MAX_ROUNDS):
        chosen = _working_set(support, entry, penalty, fixed_support)
        coef = _regroup(design, support, coef, chosen)
        rows, edges = gather(design, chosen)
        weights, limited = np.zeros(len(chosen) + 1), np.zeros(len(chosen) + 1, np.bool_)
        for g in range(len(chosen)):
            weights[g + 1], limited[g + 1] = penalty[chosen[g]], nonpositive[chosen[g]]
        loss, error = newton(
            rows, edges, response, weights, limited, coef, residual, variance, tolerance, steps
        )
        support, count = chosen.copy(), 0
        for g in range(len(chosen)):
            if fixed_support or group_norm(coef, edges[g + 1], edges[g + 2]) > 0:
                support[count], count = chosen[g], count + 1
        support = support[:count]
        coef = _regroup(design, chosen, coef, support)
        if fixed_support or not error <= tolerance:
            break

        gradient = correlate(residual, design.rows)
        for v in range(len(entry)):
            entry[v] = entry_penalty(gradient, design.edges[v], design.edges[v + 1], nonpositive[v])
        for v in support:
            entry[v] = 0
        for v in range(len(entry)):
            error = max(error, entry[v] - penalty[v])
        if error <= tolerance:
            break
    return Regression(support, coef, entry, loss, error, variance)


@allocating_kernel
def _working_set(
    support: Integers, entry: Floats, penalty: Floats, fixed_support: bool
) -> Integers:
    """The support and the predictors that most want to join it, at most doubling it."""
    member = np.zeros(len(entry), np.bool_)
    for v in support:
        member[v] = penalty[v] < np.inf
    for v in range(len(entry) if fixed_support else 0):
        member[v] = penalty[v] < np.inf
    for _ in range(max(6, len(support))):
        best, strongest = -1, 1.0
        for v in range(len(entry)):
            if not member[v] and entry[v] > strongest * penalty[v]:
                best, strongest = v, entry[v] / penalty[v]
        if best < 0:
            break
        member[best] = True
    chosen, count = np.empty(len(entry), np.intp), 0
    for v in range(len(entry)):
        chosen[count], count = v, count + member[v]
    return chosen[:count]


@allocating_kernel
def _regroup(design: Design, old: Integers, coef: Floats, new: Integers) -> Floats:
    """The coefficients of one ordered list of predictors, laid out for another."""
    total = 1
    for v in new:
        total += design.edges[v + 1] - design.edges[v]
    result, at, source, column = np.zeros((len(coef), total)), 0, 1, 1
    for k in range(len(coef)):
        result[k, 0] = coef[k, 0]
    for v in new:
        while at < len(old) and old[at] < v:
            source, at = source + design.edges[old[at] + 1] - design.edges[old[at]], at + 1
        width = design.edges[v + 1] - design.edges[v]
        for k in range(len(coef) if at < len(old) and old[at] == v else 0):
            for q in range(width):
                result[k, column + q] = coef[k, source + q]
        column += width
    return result


@allocating_kernel
def gather(design: Design, chosen: Integers) -> tuple[Floats, Integers]:
    """A row of ones and these predictors' rows, with the edges of their groups."""
    edges = np.ones(len(chosen) + 2, np.intp)
    edges[0] = 0
    for g in range(len(chosen)):
        edges[g + 2] = edges[g + 1] + design.edges[chosen[g] + 1] - design.edges[chosen[g]]
    rows = np.empty((edges[-1], design.rows.shape[1]))
    rows[0] = 1.0
    for g in range(len(chosen)):
        for q in range(edges[g + 2] - edges[g + 1]):
            row, source = rows[edges[g + 1] + q], design.rows[design.edges[chosen[g]] + q]
            for i in range(len(row)):
                row[i] = source[i]
    return rows, edges


def polish(
    design: Design, response: Response, penalty: Floats, fit: Regression, tolerance: float
) -> Regression:
    """Improve a categorical response's coefficients on their support, by exact Newton steps.

    Where other columns predict some classes almost perfectly, no Kronecker product resembles the
    Hessian and the usual steps converge slowly. These cost far more, and converge in a few. The
    result is only a warm start. A fit with too many coefficients is returned unchanged.
    """
    if fit.coef.size > _MAX_POLISHED_PARAMETERS:
        return fit
    rows, edges = gather(design, fit.support)
    places = np.arange(fit.coef.size).reshape(fit.coef.shape)
    groups = [places[:, start:stop].ravel() for start, stop in pairwise(edges[1:])]
    weights, coef = penalty[fit.support], fit.coef

    def objective(coef: Floats) -> float:
        eta = coef @ rows + response.offset
        logits = response.table @ eta + response.log_base[:, np.newaxis]
        loss = logsumexp(logits, axis=0) - (eta * response.statistics).sum(axis=0)
        norms = [np.linalg.norm(coef.ravel()[group]) for group in groups]
        return float(response.weights @ loss + weights @ norms)

    for _ in range(_POLISH_STEPS):
        gradient, hessian = _derivatives(response, rows, coef)
        for group, weight in zip(groups, weights, strict=True):
            block = coef.ravel()[group]
            size = max(float(np.linalg.norm(block)), 1e-100)
            gradient[group] += weight * block / size
            across = np.eye(len(block)) - np.outer(block / size, block / size)
            hessian[np.ix_(group, group)] += weight / size * across
        hessian.flat[:: len(hessian) + 1] += 1e-12
        factor, failed = linalg.lapack.dpotrf(hessian.T, overwrite_a=True)
        if failed or np.linalg.norm(gradient) < tolerance / 2:
            break
        step, current = (
            linalg.cho_solve((factor, False), gradient).reshape(coef.shape),
            objective(coef),
        )
        trials = (coef - step / 2**halvings for halvings in range(12))
        better = next((trial for trial in trials if objective(trial) < current), None)
        if better is None:
            break
        coef = better
    return fit._replace(coef=coef)


def _derivatives(response: Response, rows: Floats, coef: Floats) -> tuple[Floats, Floats]:
    """The loss's gradient and Hessian in the flattened coefficients."""
    table, weights = response.table, response.weights
    eta = coef @ rows + response.offset
    probability = softmax(table @ eta + response.log_base[:, np.newaxis], axis=0)
    expected = table.T @ probability
    gradient = ((expected - response.statistics) * weights) @ rows.T
    grams = np.stack([(rows * (weights * share)) @ rows.T for share in probability])
    products = table[:, :, np.newaxis] * table[:, np.newaxis]
    hessian = np.tensordot(products, grams, (0, 0)).transpose(0, 2, 1, 3).reshape(coef.size, -1)
    for first in range(0, len(weights), 1024):
        part = slice(first, first + 1024)
        means = (expected[:, np.newaxis, part] * np.sqrt(weights[part]) * rows[:, part]).reshape(
            coef.size, -1
        )
        hessian -= means @ means.T
    return gradient.ravel(), hessian
