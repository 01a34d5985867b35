"""The sparse-minus-low-rank program, over K - FF' positive definite:

    minimise  <S, K - FF'> - log det(K - FF') + sum_{j != k} alpha_jk |K_jk| + beta tr FF'.

Its dual maximises  log det(S + D) + p  over hollow D with |D_jk| <= alpha_jk and D + beta I
semidefinite. A quick alternation is tried first, and then a splitting that always converges.
"""

import math
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import linalg, sparse

from condgraph.core.arrays import Floats
from condgraph.core.gaussian import invert_definite
from condgraph.runtime import progress
from condgraph.solvers.existence import SINGULAR, is_definite
from condgraph.solvers.glasso import Failure
from condgraph.solvers.latent_alternation import Alternation
from condgraph.solvers.latent_factors import Decomposition, FactorSearch, Penalty
from condgraph.solvers.splitting import likelihood_prox, semidefinite_part, split

_OWN_DUAL_FROM, _MOST_SPLITTING_STEPS = 250, 3000

_Candidate: TypeAlias = tuple[Decomposition, float]  # with its gap, or infinity if not yet known


class Optimum(NamedTuple):
    """A certified minimum."""

    parts: Decomposition
    gap: float  # per variable
    steps: int


class LatentSolver:
    """Solves for one pair of penalties after another, each time from the last solution.

    `matrix` is S, with a positive diagonal. It may be singular or indefinite.
    """

    def __init__(self, matrix: Floats) -> None:
        self._matrix, self._search = matrix, FactorSearch(matrix)
        self._alternation = Alternation(self._search)
        self._last: Decomposition | None = None

    def solve(self, alpha: Penalty, beta: float, tolerance: float) -> Optimum | Failure:
        """Minimise to a duality gap of `tolerance` per variable. `beta` is positive."""
        self._search.rank_penalty = beta
        if not np.any(alpha):
            return self._invert(tolerance)
        start, least = self._last or self._search.diagonal(), math.inf
        candidates = chain(self._alternate(start, alpha, tolerance), self._split(alpha, tolerance))
        for steps, (parts, gap) in enumerate(candidates, 1):
            if parts.linear < 0:  # so its multiples are better without end
                return Failure(True, math.inf, math.nan)
            if gap <= tolerance:
                self._last = parts
                return Optimum(parts, gap, steps)
            least = min(least, gap)
            progress.report("Solving", 1 / (1 + math.log10(least / tolerance) / 3))
        return Failure(False, least, math.nan)

    def _invert(self, tolerance: float) -> Optimum | Failure:
        """With free edges no factor is worth its cost, and S is the only dual point."""
        root = np.sqrt(self._matrix.diagonal())
        regular = is_definite(self._matrix / np.outer(root, root), -SINGULAR)
        inverse = invert_definite(self._matrix.copy()) if regular else None
        if inverse is None:
            return Failure(True, math.inf, math.nan)
        parts = self._search.complete(sparse.csr_array(inverse), _log_det(inverse), 0.0, 1e-5)
        gap = self._gap(parts, 0.0, self._matrix)
        return Optimum(parts, gap, 0) if gap <= tolerance else Failure(False, gap, math.nan)

    def _alternate(
        self, start: Decomposition, alpha: Penalty, tolerance: float
    ) -> Iterator[_Candidate]:
        worthwhile = 30 + len(self._matrix) // 8  # steps; the splitting's cost grows faster
        gap_per_change = 1e-2
        for parts, change in islice(self._alternation.steps(start, alpha), worthwhile):
            gap = math.inf
            if change * gap_per_change <= tolerance:  # a certificate costs several steps
                gap = self._gap(parts, alpha, self._slope(parts, alpha))
                gap_per_change = min(gap / change, 30 * gap_per_change)
            yield parts, gap

    def _slope(self, parts: Decomposition, alpha: Penalty) -> Floats:
        """The fitted covariance less S, moved onto the box's face wherever K has an edge."""
        signs = np.sign(parts.precision.toarray())
        return np.where(signs != 0, alpha * signs, parts.common() - parts.unexplained(self._matrix))

    def _split(self, alpha: Penalty, tolerance: float) -> Iterator[_Candidate]:
        """Two blocks on the pair (K - FF', FF'), in units that make the variances 1."""
        size, scale = len(self._matrix), 1 / np.sqrt(self._matrix.diagonal())
        units = np.outer(scale, scale)
        matrix, bound = self._matrix * units, alpha * units * (1 - np.eye(size))

        def shrink_sum(pair: Floats, step: float) -> Floats:
            return pair - step * np.clip(pair.sum(axis=0) / (2 * step), -bound, bound)

        def spectral(pair: Floats, step: float) -> Floats:
            trace = np.diag(step * self._search.rank_penalty * scale**2)
            whole = likelihood_prox(pair[0] - step * matrix, step)
            return np.stack([whole, semidefinite_part(pair[1] - trace)])

        for state in split(shrink_sum, spectral, np.stack([np.eye(size), 0 * matrix]), 1.0):
            total = state.entrywise.sum(axis=0)
            edges = np.abs(total) > SINGULAR * np.abs(state.entrywise).max()  # else it is rounding
            precision = total * edges * units
            if (log_det := _log_det(precision.copy())) > -math.inf:
                parts = self._search.complete(
                    sparse.csr_array(precision), log_det, alpha, tolerance
                )
                # A user can recompute the first gap, but the second resists bad conditioning.
                own = state.steps >= _OWN_DUAL_FROM
                slope = state.entrywise_slope[0] / units if own else self._slope(parts, alpha)
                yield parts, self._gap(parts, alpha, slope)
            if state.steps >= _MOST_SPLITTING_STEPS:
                return

    def _gap(self, parts: Decomposition, alpha: Penalty, slope: Floats) -> float:
        """The duality gap per variable, with the slope clipped and shrunk to be feasible."""
        move = np.clip(slope, -alpha, alpha)
        np.fill_diagonal(move, 0)
        depth = -linalg.eigvalsh(move, subset_by_index=(0, 0), check_finite=False)[0]
        if depth > parts.rank_penalty:
            move *= parts.rank_penalty / depth
        move += self._matrix
        return max((parts.objective - _log_det(move)) / len(move) - 1, 0.0)


def _log_det(matrix: Floats) -> float:
    """Minus infinity unless the matrix, which is overwritten, is positive definite."""
    factor, failed = linalg.lapack.dpotrf(matrix.T, overwrite_a=True, clean=False)
    return -math.inf if failed else 2 * float(np.log(factor.diagonal()).sum())
