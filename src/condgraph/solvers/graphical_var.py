"""The graphical VAR: for  y = x B + e  and S(B) the covariance of the residuals,

    minimise  <S(B), K> - log det K + alpha sum_{j != k} |K_jk| + 2 lag_alpha sum |B_jk|.

It is a lasso in B and a graphical lasso in K, which take turns. It is not convex in both, so the
certificate is that each is optimal given the other: K by its duality gap, and B by the largest
violation of its optimality (KKT) conditions.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import kernel
from condgraph.solvers.glasso import Failure, GlassoSolver
from condgraph.solvers.lasso import Lasso, allocate_lasso, solve_lasso
from condgraph.solvers.linalg.dense import clip, combine_rows

_MOST_ROUNDS, _MOST_PASSES = 500, 2000
_LEAST_GAP = 1e-13


class Optimum(NamedTuple):
    """With the best K for these slopes, a stationary point if `violation` is small enough."""

    slopes: Floats
    violation: float
    rounds: int


class LaggedCovariance(NamedTuple):
    """The covariances of the past (x) and the present (y). All variances are positive."""

    xx: Floats
    xy: Floats
    yy: Floats

    def of_residuals(self, slopes: Floats) -> Floats:
        half = slopes.T @ (self.xx @ slopes / 2 - self.xy)
        return self.yy + (half + half.T)

    def gradient(self, slopes: Floats, precision: Floats) -> Floats:
        """Minus half that of the smooth part, in B."""
        return (self.xy - self.xx @ slopes) @ precision


class _Scratch(NamedTuple):
    support: Integers
    coef: Floats
    moves: Floats
    residual: Floats


def fit_slopes(
    covariance: LaggedCovariance,
    precision: Floats,
    penalty: Floats | float,
    start: Floats,
    tol: float,
) -> Floats:
    """The best B for this K, by a lasso for each outcome in turn. `penalty` may differ by entry."""
    xx, xy, _ = covariance
    size, sd = len(xx), np.sqrt(xx.diagonal())
    gram, lasso = np.ascontiguousarray(xx / np.outer(sd, sd)), allocate_lasso(size, np.float64)
    scratch = _Scratch(np.empty(size, np.uint32), np.empty(size), np.empty(size), np.empty(size))
    slopes, left, bounds = (
        np.ascontiguousarray(matrix.T * scale)
        for matrix, scale in [(start, sd), (xy - xx @ start, 1 / sd), (penalty + 0 * xy, 1 / sd)]
    )
    tol /= 2 * np.abs(precision).sum(axis=1).max() * sd.max()
    for _ in range(_MOST_PASSES):
        if sweep_outcomes(gram, precision, bounds, slopes, left, tol, lasso, scratch) <= tol:
            break
    return np.asarray((slopes / sd).T)


@kernel
def sweep_outcomes(
    gram: Floats,
    precision: Floats,
    bounds: Floats,
    slopes: Floats,
    left: Floats,
    tol: float,
    lasso: Lasso,
    scratch: _Scratch,
) -> float:
    """Refit each outcome's row of `slopes`, given the others; return the largest violation.

    `left` holds the covariances of each outcome's residual with the predictors. Each lasso is
    solved among the predictors that it has or wants, and the next sweep sees whether others follow.
    """
    support, coef, moves, residual = scratch
    largest, size = 0.0, slopes.shape[1]
    for k in range(len(slopes)):
        count, variance = 0, 1 / precision[k, k]
        for other in range(len(slopes)):
            support[count], moves[count] = other, precision[k, other] * variance
            count += precision[k, other] != 0
        combine_rows(left, support[:count], moves, 0, size, residual)
        count, worst = 0, 0.0
        for j in range(size):
            bound = bounds[k, j] * variance
            if slopes[k, j] != 0 or abs(residual[j]) > bound:
                support[count], coef[count] = j, slopes[k, j]
                lasso.residual[count], lasso.bound[count] = residual[j], bound
                worst = max(
                    worst, abs(residual[j] - clip(coef[count] + residual[j], -bound, bound))
                )
                count += 1
        largest = max(largest, worst)
        if worst <= tol / 4:
            continue
        for a in range(count):
            source, row = gram[support[a]], lasso.gram[a]
            for b in range(count):
                row[b] = source[support[b]]
        solve_lasso(lasso, coef[:count], max(tol, worst / 30))
        for a in range(count):
            moves[a], slopes[k, support[a]] = coef[a] - slopes[k, support[a]], coef[a]
        combine_rows(gram, support[:count], moves, 0, size, residual)
        for j in range(size):
            left[k, j] -= residual[j]
    return largest


def solve_graphical_var(
    covariance: LaggedCovariance, alpha: float, lag_alpha: float, tol: float
) -> Optimum | None:
    """Alternate from B = 0. None if the lags can fit some variable exactly, and K is unbounded."""
    slopes, unit = np.zeros(covariance.xy.shape), np.ones(len(covariance.yy))
    for rounds in range(1, _MOST_ROUNDS + 1):
        residual = covariance.of_residuals(slopes)
        if (residual.diagonal() < 1e-8 * covariance.yy.diagonal()).any():
            return None
        solver = GlassoSolver(residual, residual.diagonal().copy(), unit)
        if isinstance(solution := solver.solve(alpha, gap_for(tol)), Failure):
            return None
        precision = solution.precision.to_scipy().toarray()
        precision *= np.outer(solution.scale, solution.scale)
        violation = _violation(covariance.gradient(slopes, precision), slopes, lag_alpha)
        if violation <= tol or rounds == _MOST_ROUNDS:
            break
        slopes = fit_slopes(covariance, precision, lag_alpha, slopes, max(violation / 30, tol / 4))
    return Optimum(slopes, violation, rounds)


def gap_for(tol: float) -> float:
    """The duality gap at which K is about as accurate as B, or as rounding allows."""
    return max(tol**2 / 100, _LEAST_GAP)


def _violation(descent: Floats, point: Floats, penalty: float) -> float:
    """How far minus the gradient is from the penalty's subdifferential."""
    at_zero = np.maximum(np.abs(descent) - penalty, 0)
    return float(np.where(point == 0, at_zero, np.abs(descent - penalty * np.sign(point))).max())
