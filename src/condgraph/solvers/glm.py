"""One variable's regression on the others, for every family:

    minimise  loss(a + B Z)  +  sum over predictors v of  penalty_v |B_v|,

where Z holds the predictors' statistics in groups of rows, and |.| is the Frobenius norm. It is
solved on a working set of groups, which grows until the others are optimal at zero.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.runtime.jit import allocating_kernel
from condgraph.solvers.families import Response
from condgraph.solvers.group_lasso import entering_slope, group_norm
from condgraph.solvers.newton import correlate, newton

_MAX_ROUNDS = 50


class Design(NamedTuple):
    """Variable v's statistics are rows edges[v]:edges[v + 1]."""

    rows: Floats
    edges: Integers


class Regression(NamedTuple):
    """A fit, which is also the warm start of the next."""

    support: Integers  # the predictors, in order
    coef: Floats  # K x d: the intercept, then their columns
    slope: Floats  # for each variable, the penalty at which it would enter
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
    at_once: bool,
) -> Regression:
    """An infinite penalty excludes a predictor. `at_once` takes all the others, and keeps them."""
    support, coef, slope = start.support, start.coef, start.slope.copy()
    residual, variance = np.empty_like(response.statistics), np.empty(len(coef))
    loss = missed = np.inf
    for _ in range(_MAX_ROUNDS):
        chosen = _working_set(support, slope, penalty, at_once)
        coef = _regroup(design, support, coef, chosen)
        rows, edges = gather(design, chosen)
        weights, limited = np.zeros(len(chosen) + 1), np.zeros(len(chosen) + 1, np.bool_)
        for g in range(len(chosen)):
            weights[g + 1], limited[g + 1] = penalty[chosen[g]], nonpositive[chosen[g]]
        loss, missed = newton(
            rows, edges, response, weights, limited, coef, residual, variance, tolerance, steps
        )
        support, count = chosen.copy(), 0
        for g in range(len(chosen)):
            if at_once or group_norm(coef, edges[g + 1], edges[g + 2]) > 0:
                support[count], count = chosen[g], count + 1
        support = support[:count]
        coef = _regroup(design, chosen, coef, support)
        if at_once or not missed <= tolerance:
            break

        gradient = correlate(residual, design.rows)
        for v in range(len(slope)):
            slope[v] = entering_slope(
                gradient, design.edges[v], design.edges[v + 1], nonpositive[v]
            )
        for v in support:
            slope[v] = 0
        for v in range(len(slope)):
            missed = max(missed, slope[v] - penalty[v])
        if missed <= tolerance:
            break
    return Regression(support, coef, slope, loss, missed, variance)


@allocating_kernel
def _working_set(support: Integers, slope: Floats, penalty: Floats, at_once: bool) -> Integers:
    """The support and the predictors that most want to join it, at most doubling it."""
    member = np.zeros(len(slope), np.bool_)
    for v in support:
        member[v] = penalty[v] < np.inf
    for v in range(len(slope) if at_once else 0):
        member[v] = penalty[v] < np.inf
    for _ in range(max(6, len(support))):
        best, strongest = -1, 1.0
        for v in range(len(slope)):
            if not member[v] and slope[v] > strongest * penalty[v]:
                best, strongest = v, slope[v] / penalty[v]
        if best < 0:
            break
        member[best] = True
    chosen, count = np.empty(len(slope), np.intp), 0
    for v in range(len(slope)):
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
