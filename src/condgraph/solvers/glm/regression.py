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
from condgraph.runtime.jit import allocating_kernel, kernel
from condgraph.solvers.glm.families import Response
from condgraph.solvers.glm.newton import correlate, entry_penalty, group_norm, newton

_MAX_ROUNDS = 50
_INTERPRETED_FROM = 10**7  # multiplications in one gradient, beside which Python costs nothing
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
    """Fit from `start`, with at most `steps` Newton steps on each working set.

    An infinite penalty excludes a predictor. With `fixed_support`, all the others are in the
    support, even where their coefficients are zero.
    """
    size = len(start.coef)
    support, flat = np.empty(len(penalty), np.intp), np.empty(size * (len(design.rows) + 1))
    entry, variance = start.entry.copy(), np.empty(size)
    # Compiled code cannot hear Ctrl-C, so a large problem's outer loops are left to Python.
    solve = _regress if size * design.rows.size >= _INTERPRETED_FROM else _compiled_regress
    problem, options = (design, response, penalty, nonpositive), (tolerance, steps, fixed_support)
    count, width, loss, error = solve(
        *problem, start.support, start.coef, *options, support, flat, entry, variance
    )
    coef = flat[: size * width].reshape(size, width).copy()
    return Regression(support[:count].copy(), coef, entry, loss, error, variance)


def _regress(
    design: Design,
    response: Response,
    penalty: Floats,
    nonpositive: Booleans,
    support: Integers,
    coef: Floats,
    tolerance: float,
    steps: int,
    fixed_support: bool,
    out_support: Integers,
    out_coef: Floats,
    entry: Floats,
    variance: Floats,
) -> tuple[int, int, float, float]:
    """Write the fit; return its numbers of predictors and of columns, its loss and violation."""
    size, n_rows = response.statistics.shape
    listed, flat = np.empty(len(penalty), np.intp), np.empty(len(out_coef))
    residual, gradient = np.empty((size, n_rows)), np.empty((size, len(design.rows)))
    loss = error = np.inf
    for _ in range(_MAX_ROUNDS):
        chosen = listed[: _working_set(support, entry, penalty, fixed_support, listed)]
        width = _regroup(design, support, coef, chosen, flat)
        coef = flat[: size * width].reshape(size, width)
        rows, edges = np.empty((width, n_rows)), np.empty(len(chosen) + 2, np.intp)
        _gather(design, chosen, rows, edges)
        weights, limited = np.zeros(len(chosen) + 1), np.zeros(len(chosen) + 1, np.bool_)
        for g in range(len(chosen)):
            weights[g + 1], limited[g + 1] = penalty[chosen[g]], nonpositive[chosen[g]]
        loss, error = newton(
            rows, edges, response, weights, limited, coef, residual, variance, tolerance, steps
        )
        count = 0
        for g in range(len(chosen)):
            if fixed_support or group_norm(coef, edges[g + 1], edges[g + 2]) > 0:
                out_support[count], count = chosen[g], count + 1
        support = out_support[:count]
        width = _regroup(design, chosen, coef, support, out_coef)
        coef = out_coef[: size * width].reshape(size, width)
        if fixed_support or not error <= tolerance:
            break
        correlate(residual, design.rows, gradient)
        error = max(error, _check_others(design, gradient, support, penalty, nonpositive, entry))
        if error <= tolerance:
            break
    return len(support), coef.shape[1], loss, error


_compiled_regress = allocating_kernel(_regress)


@kernel
def _check_others(
    design: Design,
    gradient: Floats,
    support: Integers,
    penalty: Floats,
    nonpositive: Booleans,
    entry: Floats,
) -> float:
    """Write the penalty at which each predictor would enter; return the worst violation."""
    for v in range(len(entry)):
        entry[v] = entry_penalty(gradient, design.edges[v], design.edges[v + 1], nonpositive[v])
    for v in support:
        entry[v] = 0
    worst = 0.0
    for v in range(len(entry)):
        worst = max(worst, entry[v] - penalty[v])
    return worst


@kernel
def _working_set(
    support: Integers, entry: Floats, penalty: Floats, fixed_support: bool, out: Integers
) -> int:
    """List the support and the worst violators, at most doubling it; return how many they are."""
    member = out  # flags at first, which the list then overwrites from the front
    for v in range(len(entry)):
        member[v] = fixed_support and penalty[v] < np.inf
    for v in support:
        member[v] = penalty[v] < np.inf
    for _ in range(max(6, len(support))):
        best, strongest = -1, 1.0
        for v in range(len(entry)):
            if not member[v] and entry[v] > strongest * penalty[v]:
                best, strongest = v, entry[v] / penalty[v]
        if best < 0:
            break
        member[best] = True
    count = 0
    for v in range(len(entry)):
        out[count], count = v, count + member[v]
    return count


@kernel
def _regroup(design: Design, old: Integers, coef: Floats, new: Integers, out: Floats) -> int:
    """Lay out the coefficients of one sorted list of predictors for another, flat in `out`.

    Returns the number of columns.
    """
    total = 1
    for v in new:
        total += design.edges[v + 1] - design.edges[v]
    at, source, column = 0, 1, 1
    for k in range(len(coef)):
        out[k * total] = coef[k, 0]
    for v in new:
        while at < len(old) and old[at] < v:
            source, at = source + design.edges[old[at] + 1] - design.edges[old[at]], at + 1
        width, is_old = design.edges[v + 1] - design.edges[v], at < len(old) and old[at] == v
        for k in range(len(coef)):
            for q in range(width):
                out[k * total + column + q] = coef[k, source + q] if is_old else 0.0
        column += width
    return total


def gather(design: Design, fit: Regression) -> tuple[Floats, Integers]:
    """The rows that a fit's coefficients multiply, ones first, and the bounds of their groups."""
    rows = np.empty((fit.coef.shape[1], design.rows.shape[1]))
    edges = np.empty(len(fit.support) + 2, np.intp)
    _gather(design, fit.support, rows, edges)
    return rows, edges


@kernel
def _gather(design: Design, chosen: Integers, rows: Floats, edges: Integers) -> None:
    edges[0], edges[1] = 0, 1
    for i in range(rows.shape[1]):
        rows[0, i] = 1.0
    for g in range(len(chosen)):
        edges[g + 2] = edges[g + 1] + design.edges[chosen[g] + 1] - design.edges[chosen[g]]
        for q in range(edges[g + 2] - edges[g + 1]):
            row, source = rows[edges[g + 1] + q], design.rows[design.edges[chosen[g]] + q]
            for i in range(len(row)):
                row[i] = source[i]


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
    rows, edges = gather(design, fit)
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
        step = linalg.cho_solve((factor, False), gradient).reshape(coef.shape)
        current = objective(coef)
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
