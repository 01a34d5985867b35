"""The graphical lasso:  minimise  <S, K> - log det K + sum_jk L_jk |K_jk|  over definite K.

S may be singular or indefinite. The result is a certified minimum, or the reason for having none.
"""

import math
from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.gaussian import invert_definite
from condgraph.runtime.jit import read_only
from condgraph.solvers.ascent import Ascent, Estimate
from condgraph.solvers.box import Box, order_by_linkage, split_components
from condgraph.solvers.existence import Existence, find_interior, is_interior, working_penalty
from condgraph.solvers.sparse import Sparse, label_components

_SINGULAR_INVERSE = 1e12
_UNWEIGHTED = np.empty((0, 0))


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
        size = len(matrix)
        weights = _UNWEIGHTED if weights is None else weights
        order, self._link = np.arange(size, dtype=np.uint32), np.zeros(size)
        order_by_linkage(read_only(matrix), read_only(weights), unit, order, self._link)
        self._box = _box(matrix, variances, unit, order, weights)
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
            paid = alpha * self._diagonal_penalty @ (result.precision.diagonal() * scale**2)
            return result._replace(fit=result.fit - float(paid))
        return result


class Refitter:
    """Maximum likelihood on graphs: L = 0 on a graph's entries, and infinity elsewhere."""

    def __init__(self, matrix: Floats, tolerance: float) -> None:
        self._matrix, self._tolerance = matrix, tolerance
        self._ascent: Ascent | None = None

    def solve(self, variances: Floats, graph: Sparse, exhaustive: bool) -> Solution | Failure:
        """Unless `exhaustive`, it gives up where it would have to search for a start."""
        order, link = label_components(graph)
        sd = np.sqrt(variances)
        box = _box(self._matrix, variances, sd, order, _UNWEIGHTED, math.inf, graph)
        split_components(link, 0.0, box.start, box.stop)
        ascent = self._ascent or Ascent(len(order), self._tolerance)
        ascent.regressions.size[:] = 0  # another graph's have other positions
        result = _minimise(box, ascent, 0.0, 0.0, self._tolerance, 1 / sd, exhaustive)
        self._ascent = ascent if ascent.is_worth_keeping else None
        return result


def _box(
    matrix: Floats,
    variances: Floats,
    unit: Floats,
    order: Integers,
    weights: Floats,
    alpha: float = 0.0,
    free: Sparse | None = None,
) -> Box:
    size, position = len(order), np.empty_like(order)
    position[order] = np.arange(size)
    scale = 1 / np.sqrt(variances[order])
    starts = np.zeros(size + 1, np.intp) if free is None else free.starts
    pairs = order[:0] if free is None else position[free.columns]
    start, stop = np.empty((2, size), np.intp)
    matrix, weights, unit = read_only(matrix), read_only(weights), scale * unit[order]
    return Box(matrix, weights, starts, pairs, order, position, scale, unit, start, stop, alpha)


def _minimise(
    box: Box,
    ascent: Ascent,
    warm: float,
    cold: float,
    tolerance: float,
    scale: Floats,
    exhaustive: bool = True,
) -> Solution | Failure:
    """Try the quick way, which assumes that W starts positive definite; then make sure of it.

    `warm` and `cold` are the factors by which the box is smaller than the last one, and than the
    smallest that holds the identity.
    """
    sweeps = ascent.sweeps
    own_dual = not exhaustive  # the hurried refits of large graphs
    estimate = ascent.run(box, warm, tolerance, own_dual)
    if estimate is None or estimate.gap > tolerance:
        ascent.take_care()
        ascent.enter(box, 1.0)
        existence = Existence.FOUND
        if not is_interior(box, ascent.iterate.dual):
            ascent.restart(box, cold)
            if exhaustive or not is_interior(box, ascent.iterate.dual):
                existence = find_interior(box, ascent) if exhaustive else Existence.UNDECIDED
        if existence is not Existence.FOUND:
            working = working_penalty(box, ascent) if exhaustive else math.nan
            return Failure(existence is Existence.DISPROVED, math.inf, working)
        estimate = ascent.run(box, 1.0, tolerance, own_dual)
    if estimate is None or estimate.gap > tolerance:
        ascent.restart(box, cold)
        working = working_penalty(box, ascent) if exhaustive else math.nan
        return Failure(False, estimate.gap if estimate else math.inf, working)
    return _solution(estimate, scale, ascent.sweeps - sweeps)


def _invert(box: Box, ascent: Ascent, tolerance: float, scale: Floats) -> Solution | Failure:
    """Without a penalty the minimum is the inverse, if the matrix is positive definite."""
    matrix = box.matrix * scale
    matrix *= scale[:, np.newaxis]
    np.fill_diagonal(matrix, 1)
    inverse = invert_definite(matrix)
    # Rounding can let a singular matrix through.
    singular = inverse is None or inverse.diagonal().max() > _SINGULAR_INVERSE
    precision = None if inverse is None or singular else Sparse.from_dense(inverse)
    del matrix, inverse
    estimate = ascent.judge(box, precision) if precision else None
    if estimate is not None and estimate.gap <= tolerance:
        return _solution(estimate, scale, 0)
    ascent.take_care()
    ascent.restart(box, 0.0)
    return Failure(singular, estimate.gap if estimate else math.inf, working_penalty(box, ascent))


def _solution(estimate: Estimate, scale: Floats, sweeps: int) -> Solution:
    log_det = estimate.log_det + 2 * float(np.log(scale).sum())
    return Solution(estimate.precision, scale, estimate.gap, log_det, estimate.fit, sweeps)
