"""The graphical lasso with ||K||_2 <= radius, which has a minimum for every symmetric matrix."""

import math

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Floats
from condgraph.solvers.glasso import Failure, Solution
from condgraph.solvers.sparse import Sparse
from condgraph.solvers.splitting import likelihood_prox, split

_MOST_STEPS = 5000


def solve_bounded(matrix: Floats, penalty: Floats, radius: float, tol: float) -> Solution | Failure:
    """Minimise  <S, K> - log det K + sum_jk L_jk |K_jk|  over 0 < K <= radius I.

    Parameters
    ----------
    matrix : symmetric array of shape (p, p)
        S, diagonal included. It may be indefinite.
    penalty : symmetric array of shape (p, p)
        L, diagonal included. Off the diagonal, infinity forbids an edge.
    radius : float
    tol : float
        The duality gap per variable at which to stop.

    Examples
    --------
    >>> solution = solve_bounded(np.diag([2.0, -1.0]), np.zeros((2, 2)), radius=3, tol=1e-12)
    >>> solution.precision.diagonal().round(4).tolist()
    [0.5, 3.0]
    """

    def shrink(point: Floats, step: float) -> Floats:
        bound = step * penalty
        return point - np.clip(point, -bound, bound)

    def likelihood(point: Floats, step: float) -> Floats:
        return likelihood_prox(point - step * matrix, step, radius)

    diagonal = 1 / np.maximum(matrix.diagonal() + penalty.diagonal(), 1 / radius)
    least = math.inf
    for state in split(shrink, likelihood, np.diag(diagonal), float(np.median(diagonal)) ** 2):
        values = linalg.eigvalsh(state.entrywise, check_finite=False)
        if values[0] > 0:
            inside = min(1, radius / values[-1])
            precision = inside * state.entrywise
            log_det, fit = float(np.log(inside * values).sum()), float(np.vdot(matrix, precision))
            paid = penalty[precision != 0] @ np.abs(precision[precision != 0])
            dual = _dual(matrix + np.clip(state.entrywise_slope, -penalty, penalty), radius)
            gap = max(float(fit - log_det + paid - dual) / len(matrix), 0.0)
            if gap <= tol:
                sparse, scale = Sparse.from_dense(precision), np.ones(len(matrix))
                return Solution(sparse, scale, gap, log_det, fit, state.steps)
            least = min(least, gap)
        if state.steps >= _MOST_STEPS:
            break
    return Failure(False, least, math.nan)


def _dual(covariance: Floats, radius: float) -> float:
    """The least value of  <W, K> - log det K  over the feasible K."""
    values = linalg.eigvalsh(covariance, check_finite=False)
    best = 1 / np.maximum(values, 1 / radius)
    return float(values @ best - np.log(best).sum())
