"""The sparse-minus-low-rank program, over K - FF' positive definite:

    minimise  <S, K - FF'> - log det(K - FF') + sum_{j != k} alpha_jk |K_jk| + beta tr FF'.

Its dual maximises  log det(S + D) + p  over hollow D with |D_jk| <= alpha_jk and D + beta I
semidefinite. Alternating minimisation is tried first, and then ADMM, which always converges.
"""

import math
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import linalg, sparse

from condgraph.core.arrays import Floats
from condgraph.core.matrices import invert_definite, unit_diagonal
from condgraph.runtime import progress
from condgraph.solvers.anderson import Anderson
from condgraph.solvers.glasso.ascent import SINGULAR, Ascent
from condgraph.solvers.glasso.dual import make_box
from condgraph.solvers.glasso.solver import Failure
from condgraph.solvers.latent.factors import Decomposition, FactorSearch, Penalty
from condgraph.solvers.linalg.dense import is_definite, log_det_in_place
from condgraph.solvers.linalg.sparse import Sparse
from condgraph.solvers.splitting import likelihood_prox, semidefinite_part, split

_USE_ITERATE_FROM, _MAX_SPLITTING_STEPS = 250, 3000

_Candidate: TypeAlias = tuple[Decomposition, float]  # with its gap, or infinity if not yet known
_MEMORY = 5
_MAX_RESTARTS = 3
_MAX_REFIT_STEPS = 40
_FINEST, _COARSEST = 1e-12, 1e-3  # the graphical lasso's duality gaps


class Optimum(NamedTuple):
    """A minimum of the sparse-minus-low-rank program, with the duality gap that certifies it."""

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
        regular = is_definite(unit_diagonal(self._matrix), -SINGULAR)
        inverse = invert_definite(self._matrix.copy()) if regular else None
        if inverse is None:
            return Failure(True, math.inf, math.nan)
        parts = self._search.complete(
            sparse.csr_array(inverse), log_det_in_place(inverse), 0.0, 1e-5
        )
        gap = self._gap(parts, 0.0, self._matrix)
        return Optimum(parts, gap, 0) if gap <= tolerance else Failure(False, gap, math.nan)

    def _alternate(
        self, start: Decomposition, alpha: Penalty, tolerance: float
    ) -> Iterator[_Candidate]:
        """Yield the iterates of alternating minimisation, certified when that may succeed."""
        max_steps = 30 + len(self._matrix) // 8  # steps; the splitting's cost grows faster
        gap_per_change = 1e-2
        for parts, change in islice(self._alternation.steps(start, alpha), max_steps):
            gap = math.inf
            if change * gap_per_change <= tolerance:  # a certificate costs several steps
                gap = self._gap(parts, alpha, self._dual_move(parts, alpha))
                gap_per_change = min(gap / change, 30 * gap_per_change)
            yield parts, gap

    def _dual_move(self, parts: Decomposition, alpha: Penalty) -> Floats:
        """The fitted covariance less S, moved onto the box's face wherever K has an edge."""
        signs = np.sign(parts.precision.toarray())
        return np.where(signs != 0, alpha * signs, parts.common() - parts.unexplained(self._matrix))

    def _split(self, alpha: Penalty, tolerance: float) -> Iterator[_Candidate]:
        """Yield ADMM's iterates on the pair (K - FF', FF'), in units that make the variances 1."""
        size, scale = len(self._matrix), 1 / np.sqrt(self._matrix.diagonal())
        units = np.outer(scale, scale)
        matrix, bound = self._matrix * units, alpha * units * (1 - np.eye(size))

        def shrink_sum(pair: Floats, step: float) -> Floats:
            return pair - step * np.clip(pair.sum(axis=0) / (2 * step), -bound, bound)

        def spectral(pair: Floats, step: float) -> Floats:
            trace = np.diag(step * self._search.rank_penalty * scale**2)
            marginal = likelihood_prox(pair[0] - step * matrix, step)
            return np.stack([marginal, semidefinite_part(pair[1] - trace)])

        for state in split(shrink_sum, spectral, np.stack([np.eye(size), 0 * matrix]), 1.0):
            total = state.entrywise.sum(axis=0)
            edges = np.abs(total) > SINGULAR * np.abs(state.entrywise).max()  # else it is rounding
            precision = total * edges * units
            if (log_det := log_det_in_place(precision.copy())) > -math.inf:
                parts = self._search.complete(
                    sparse.csr_array(precision), log_det, alpha, tolerance
                )
                # A user can recompute the first gap, but the second resists bad conditioning.
                late = state.steps >= _USE_ITERATE_FROM
                move = state.entrywise_slope[0] / units if late else self._dual_move(parts, alpha)
                yield parts, self._gap(parts, alpha, move)
            if state.steps >= _MAX_SPLITTING_STEPS:
                return

    def _gap(self, parts: Decomposition, alpha: Penalty, move: Floats) -> float:
        """The duality gap per variable, with D = `move` clipped and shrunk to be feasible."""
        move = np.clip(move, -alpha, alpha)
        np.fill_diagonal(move, 0)
        depth = -linalg.eigvalsh(move, subset_by_index=(0, 0), check_finite=False)[0]
        if depth > parts.rank_penalty:
            move *= parts.rank_penalty / depth
        move += self._matrix
        return max((parts.objective - log_det_in_place(move)) / len(move) - 1, 0.0)


class Alternation:
    """Alternating minimisation: the graphical lasso for the sparse part, then the factors.

    If the factors explain the covariance C, the graphical lasso of S - C has the objective's
    gradient in the sparse part, and usually much of its curvature. Then about ten accelerated steps
    are enough. With strong factors, a large beta and a dense graph, the steps overshoot, and it
    gives up. Each graphical lasso is the warm start of the next.
    """

    def __init__(self, search: FactorSearch) -> None:
        self._search = search
        self._ascent: Ascent | None = None

    def steps(
        self, start: Decomposition, alpha: Penalty, graph: Sparse | None = None
    ) -> Iterator[tuple[Decomposition, float]]:
        """Ever better fits, each with its change in C, for as long as they keep improving.

        With a `graph`, its edges are unpenalised and all others are forbidden.
        """
        anderson, size = Anderson(_MEMORY), len(self._search.matrix)
        best, lowest, common = start, math.inf, start.common()
        change, restarts = 0.1, 0
        while True:
            gap = min(max(change**2 / 100, _FINEST), _COARSEST)
            state = self._step(common, alpha, graph, gap, change / 30)
            if state is None or state.objective > lowest + size * gap:
                if not anderson.is_mixing or restarts == _MAX_RESTARTS:
                    return
                common, restarts = best.common(), restarts + 1
                anderson.forget()
                continue
            best, lowest, image = state, state.objective, state.common()
            residual, root = image - common, np.sqrt(state.precision.diagonal())
            residual *= root
            residual *= root[:, np.newaxis]
            # A step is solved only so far, so it cannot show a much smaller change than the last.
            change = max(float(np.linalg.norm(residual)) / math.sqrt(size), change / 30)
            yield state, change
            common = anderson.step(image, residual)

    def refit(self, start: Decomposition, graph: Sparse, min_gain: float) -> Decomposition | None:
        """The fit on a graph, once two steps have each gained less than `min_gain`.

        With the rank limited and not penalised, the problem is not convex, and has no certificate.
        """
        best, small_gains = None, 0
        for state, _ in islice(self.steps(start, 0.0, graph), _MAX_REFIT_STEPS):
            is_small = best is not None and best.objective - state.objective < min_gain
            small_gains = small_gains + 1 if is_small else 0
            best = state
            if small_gains == 2:
                break
        return best

    def _step(
        self, common: Floats, alpha: Penalty, graph: Sparse | None, gap: float, accuracy: float
    ) -> Decomposition | None:
        """The graphical lasso of S - `common`, and its best factors; None if it has no fit."""
        rest = self._search.matrix - common
        if not rest.diagonal().min() > 0:
            return None
        # One component in the given order, so that the dual's layout is the same at every step.
        size = len(rest)
        weights, level = (alpha, 1.0) if isinstance(alpha, np.ndarray) else (None, alpha)
        order, level = np.arange(size, dtype=np.uint32), level if graph is None else math.inf
        box = make_box(rest, rest.diagonal(), np.ones(size), order, weights, level, graph)
        box.start[:], box.stop[:] = 0, size
        with progress.listening(None):
            estimate = self._ascent.run(box, 1.0, gap, use_iterate=True) if self._ascent else None
            if estimate is None:
                self._ascent = Ascent(size, _FINEST)
                top, least = float(np.abs(np.triu(rest, 1)).max()), float(np.min(alpha))
                contraction = least / top if least < top else 1.0
                estimate = self._ascent.run(box, contraction, gap, use_iterate=True)
        if estimate is None:
            self._ascent = None
            return None
        found, scale = estimate.precision, box.scale
        values = found.values * (scale[found.rows()] * scale[found.columns])
        log_det = estimate.log_det + 2 * float(np.log(scale).sum())
        precision = found._replace(values=values).to_scipy()
        return self._search.complete(precision, log_det, alpha, accuracy)
