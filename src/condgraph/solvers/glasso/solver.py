"""The graphical lasso:  minimise  <S, K> - log det K + sum_jk L_jk |K_jk|  over definite K.

S may be singular or indefinite. The result is a certified minimum, or the reason for having none.
Variants fix the graph instead of penalising it, or bound the eigenvalues of K.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Floats
from condgraph.core.matrices import invert_definite
from condgraph.solvers.completion import complete, is_mostly_complete
from condgraph.solvers.glasso.ascent import (
    Ascent,
    Estimate,
    Existence,
    feasible_penalty,
    find_interior,
    is_interior,
)
from condgraph.solvers.glasso.dual import (
    UNWEIGHTED,
    Box,
    make_box,
    order_by_linkage,
    split_components,
)
from condgraph.solvers.glasso.trees import prune_trees, with_trees, without_edges_of
from condgraph.solvers.linalg.sparse import Sparse, label_components
from condgraph.solvers.splitting import likelihood_prox, split

_SINGULAR_INVERSE = 1e12
_MAX_STEPS = 5000
_PRUNED_FROM = 500  # variables; among fewer, finding the trees costs what it saves
_NEARLY_A_COPY = 1e-6  # a correlation's distance from 1; the ascent judges those


class Solution(NamedTuple):
    """A certified minimum: K_jk = precision_jk scale_j scale_k."""

    precision: Sparse
    scale: Floats
    gap: float  # per variable
    log_det: float  # of K
    fit: float  # <S, K>
    sweeps: int


class Failure(NamedTuple):
    """No certified minimum. One exists if every pair is penalised by at least `working_alpha`."""

    unbounded: bool  # otherwise the problem is too ill-conditioned for double precision
    gap: float
    working_alpha: float


class GlassoSolver:
    """Solves for L_jk = alpha weights_jk unit_j unit_k, each time from the last solution.

    Parameters
    ----------
    matrix : C-ordered float64 array of shape (p, p)
        S. Its diagonal is not read.
    variances : array of shape (p,)
        The diagonal of S, all positive.
    unit : array of shape (p,)
    weights : C-ordered float64 array of shape (p, p), optional
        Symmetric and non-negative; infinity forbids an edge. By default all ones.
    penalize_diagonal : bool
        Otherwise L_jj = 0.
    """

    def __init__(
        self,
        matrix: Floats,
        variances: Floats,
        unit: Floats,
        weights: Floats | None = None,
        penalize_diagonal: bool = False,
    ) -> None:
        weights = UNWEIGHTED if weights is None else weights
        order, self._link = order_by_linkage(matrix, weights, unit)
        self._box = make_box(matrix, variances, unit, order, weights)
        self._variances, self._unit = variances, unit
        self._scale = 1 / np.sqrt(variances)
        self._diagonal_penalty = None
        if penalize_diagonal:
            self._diagonal_penalty = unit**2 * (weights.diagonal() if len(weights) else 1)
        self._top = float(self._link.max())
        self._last_alpha = self._top
        self._ascent: Ascent | None = None

    @property
    def largest_alpha(self) -> float:
        """Where the graph becomes empty, unpenalised edges aside."""
        return float(self._link[np.isfinite(self._link)].max())

    def solve(self, alpha: float, tolerance: float) -> Solution | Failure:
        """Minimise to a duality gap of `tolerance` per variable."""
        box, scale = self._box, self._scale
        split_components(self._link, alpha, box.start, box.stop)
        if self._diagonal_penalty is not None:  # the same as adding it to the variances
            scale = 1 / np.sqrt(self._variances + alpha * self._diagonal_penalty)
            box = box._replace(scale=scale[box.order], unit=(scale * self._unit)[box.order])
        box = box._replace(alpha=alpha)

        ascent = self._ascent = self._ascent or Ascent(len(scale), tolerance)
        warm, cold = (alpha / top if alpha < top else 1.0 for top in (self._last_alpha, self._top))
        if alpha == 0 and not np.isinf(box.weights).any():
            result = _invert(box, ascent, tolerance, scale)
        else:
            result = _minimise(box, ascent, warm, cold, tolerance, scale)
        self._last_alpha = min(alpha, self._top)
        if isinstance(result, Failure) or alpha == 0:
            self._ascent, self._last_alpha = None, self._top
        elif self._diagonal_penalty is not None:
            penalty_term = alpha * self._diagonal_penalty @ (result.precision.diagonal() * scale**2)
            return result._replace(fit=result.fit - float(penalty_term))
        return result


class Refitter:
    """Maximum likelihood on given graphs: no penalty on their entries, and infinity elsewhere."""

    def __init__(self, matrix: Floats, tolerance: float) -> None:
        self._matrix, self._tolerance = matrix, tolerance
        self._ascent: Ascent | None = None

    def solve(self, variances: Floats, graph: Sparse, exhaustive: bool) -> Solution | Failure:
        """The fit on `graph`, which stores its diagonal, for a matrix with these variances.

        Unless `exhaustive`, it fails rather than search for a positive definite starting point.
        """
        if len(variances) < _PRUNED_FROM:
            return self._jointly(variances, graph, exhaustive)
        leaves, stems, _ = prune_trees(graph.to_scipy())
        sd = np.sqrt(variances)
        correlations = self._matrix[leaves, stems] / sd[leaves] / sd[stems]
        if not len(leaves) or not 1 - np.abs(correlations).max() > _NEARLY_A_COPY:
            return self._jointly(variances, graph, exhaustive)
        result = self._jointly(variances, without_edges_of(graph, leaves), exhaustive)
        if isinstance(result, Failure):
            return result
        precision, gain = with_trees(result.precision, leaves, stems, correlations)
        return result._replace(precision=precision, log_det=result.log_det + gain)

    def _jointly(self, variances: Floats, graph: Sparse, exhaustive: bool) -> Solution | Failure:
        order, link = label_components(graph)
        sd = np.sqrt(variances)
        box = make_box(self._matrix, variances, sd, order, alpha=math.inf, free=graph)
        split_components(link, 0.0, box.start, box.stop)
        ascent = self._ascent or Ascent(len(order), self._tolerance, on_graph=True)
        if is_mostly_complete(graph):
            certify = partial(ascent.certify, box)
            if found := complete(_scaled(box, 1 / sd), graph, self._tolerance, certify):
                return _solution(found[0], 1 / sd, found[1])
        ascent.regressions.size[:] = 0  # the last graph's regressions have other positions
        result = _minimise(box, ascent, 0.0, 0.0, self._tolerance, 1 / sd, exhaustive)
        self._ascent = ascent if ascent.is_reusable else None
        return result


def _minimise(
    box: Box,
    ascent: Ascent,
    warm: float,
    cold: float,
    tolerance: float,
    scale: Floats,
    exhaustive: bool = True,
) -> Solution | Failure:
    """Ascend on the assumption that W starts positive definite; if that fails, make sure of it.

    `warm` and `cold` are the factors by which the box is smaller than the last one, and than the
    smallest that holds the identity.
    """
    sweeps = ascent.sweeps
    use_iterate = not exhaustive  # closes sooner, which matters in the refits of large graphs
    estimate = ascent.run(box, warm, tolerance, use_iterate)
    if estimate is None or estimate.gap > tolerance:
        ascent.use_safeguards()
        ascent.enter(box, 1.0)
        existence = Existence.FOUND
        if not is_interior(box, ascent.iterate.dual):
            ascent.restart(box, cold)
            if exhaustive or not is_interior(box, ascent.iterate.dual):
                existence = find_interior(box, ascent) if exhaustive else Existence.UNDECIDED
        if existence is not Existence.FOUND:
            feasible = feasible_penalty(box, ascent) if exhaustive else math.nan
            return Failure(existence is Existence.DISPROVED, math.inf, feasible)
        estimate = ascent.run(box, 1.0, tolerance, use_iterate)
    if estimate is None or estimate.gap > tolerance:
        ascent.restart(box, cold)
        feasible = feasible_penalty(box, ascent) if exhaustive else math.nan
        return Failure(False, estimate.gap if estimate else math.inf, feasible)
    return _solution(estimate, scale, ascent.sweeps - sweeps)


def _invert(box: Box, ascent: Ascent, tolerance: float, scale: Floats) -> Solution | Failure:
    """Without a penalty the minimum is the inverse, if the matrix is positive definite."""
    inverse = invert_definite(_scaled(box, scale))
    # Rounding can let a singular matrix through.
    singular = inverse is None or inverse.diagonal().max() > _SINGULAR_INVERSE
    precision = None if inverse is None or singular else Sparse.from_dense(inverse)
    del inverse
    estimate = ascent.certify(box, precision) if precision else None
    if estimate is not None and estimate.gap <= tolerance:
        return _solution(estimate, scale, 0)
    ascent.use_safeguards()
    ascent.restart(box, 0.0)
    return Failure(singular, estimate.gap if estimate else math.inf, feasible_penalty(box, ascent))


def _scaled(box: Box, scale: Floats) -> Floats:
    matrix = box.matrix * scale
    matrix *= scale[:, np.newaxis]
    np.fill_diagonal(matrix, 1)
    return matrix


def _solution(estimate: Estimate, scale: Floats, sweeps: int) -> Solution:
    log_det = estimate.log_det + 2 * float(np.log(scale).sum())
    return Solution(estimate.precision, scale, estimate.gap, log_det, estimate.fit, sweeps)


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
            penalty_term = penalty[precision != 0] @ np.abs(precision[precision != 0])
            dual = _dual(matrix + np.clip(state.entrywise_slope, -penalty, penalty), radius)
            gap = max(float(fit - log_det + penalty_term - dual) / len(matrix), 0.0)
            if gap <= tol:
                sparse, scale = Sparse.from_dense(precision), np.ones(len(matrix))
                return Solution(sparse, scale, gap, log_det, fit, state.steps)
            least = min(least, gap)
        if state.steps >= _MAX_STEPS:
            break
    return Failure(False, least, math.nan)


def _dual(covariance: Floats, radius: float) -> float:
    """The least value of  <W, K> - log det K  over the feasible K."""
    values = linalg.eigvalsh(covariance, check_finite=False)
    best = 1 / np.maximum(values, 1 / radius)
    return float(values @ best - np.log(best).sum())
