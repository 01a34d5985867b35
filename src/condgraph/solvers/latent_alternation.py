"""The quick way to a sparse-minus-low-rank fit: the graphical lasso and the factors in turn.

If the factors explain the covariance C, the graphical lasso of S - C has the objective's slope in
the sparse part, and usually much of its curvature. Then about ten accelerated steps are enough.
With strong factors, a large beta and a dense graph, the steps overshoot, and this gives up.
"""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.runtime import progress
from condgraph.runtime.jit import read_only
from condgraph.solvers.anderson import Anderson
from condgraph.solvers.ascent import Ascent
from condgraph.solvers.box import Box
from condgraph.solvers.latent_factors import Decomposition, FactorSearch, Penalty
from condgraph.solvers.sparse import Sparse

_MEMORY = 5
_MOST_SETBACKS = 3
_MOST_REFIT_STEPS = 40
_FINEST, _COARSEST = 1e-12, 1e-3  # the graphical lasso's duality gaps


class Alternation:
    """Holds the graphical lasso's state, which each step hands to the next as a warm start."""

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
        best, ceiling, common = start, math.inf, start.common()
        change, setbacks = 0.1, 0
        while True:
            gap = min(max(change**2 / 100, _FINEST), _COARSEST)
            state = self._step(common, alpha, graph, gap, change / 30)
            if state is None or state.objective > ceiling + size * gap:
                if not anderson.is_mixing or setbacks == _MOST_SETBACKS:
                    return
                common, setbacks = best.common(), setbacks + 1
                anderson.forget()
                continue
            best, ceiling, image = state, state.objective, state.common()
            residual, root = image - common, np.sqrt(state.precision.diagonal())
            residual *= root
            residual *= root[:, np.newaxis]
            # A step is solved only so far, so it cannot show a much smaller change than the last.
            change = max(float(np.linalg.norm(residual)) / math.sqrt(size), change / 30)
            yield state, change
            common = anderson.step(image, residual)

    def refit(self, start: Decomposition, graph: Sparse, enough: float) -> Decomposition | None:
        """The fit on a graph, once two steps have each gained less than `enough`.

        With the rank limited and not penalised, the problem is not convex, and has no certificate.
        """
        best, calm = None, 0
        for state, _ in islice(self.steps(start, 0.0, graph), _MOST_REFIT_STEPS):
            calm = calm + 1 if best and best.objective - state.objective < enough else 0
            best = state
            if calm == 2:
                break
        return best

    def _step(
        self, common: Floats, alpha: Penalty, graph: Sparse | None, gap: float, accuracy: float
    ) -> Decomposition | None:
        rest = self._search.matrix - common
        if not rest.diagonal().min() > 0:
            return None
        box = _whole_box(rest, alpha, graph)
        with progress.listening(None):
            estimate = self._ascent.run(box, 1.0, gap, own_dual=True) if self._ascent else None
            if estimate is None:
                self._ascent = Ascent(len(rest), _FINEST)
                top, least = float(np.abs(np.triu(rest, 1)).max()), float(np.min(alpha))
                keep = least / top if least < top else 1.0
                estimate = self._ascent.run(box, keep, gap, own_dual=True)
        if estimate is None:
            self._ascent = None
            return None
        found, scale = estimate.precision, box.scale
        values = found.values * (scale[found.rows()] * scale[found.columns])
        log_det = estimate.log_det + 2 * float(np.log(scale).sum())
        precision = found._replace(values=values).to_scipy()
        return self._search.complete(precision, log_det, alpha, accuracy)


def _whole_box(matrix: Floats, alpha: Penalty, graph: Sparse | None) -> Box:
    """The dual as one component in the given order, so that it stays put from step to step."""
    size, scale = len(matrix), 1 / np.sqrt(matrix.diagonal())
    order = np.arange(size, dtype=np.uint32)
    weights, level = (alpha, 1.0) if isinstance(alpha, np.ndarray) else (np.empty((0, 0)), alpha)
    return Box(
        matrix=read_only(matrix),
        weights=read_only(weights),
        free_start=np.zeros(size + 1, np.intp) if graph is None else graph.starts,
        free=order[:0] if graph is None else graph.columns,
        order=order,
        position=order,
        scale=scale,
        unit=scale,
        start=np.zeros(size, np.intp),
        stop=np.full(size, size),
        alpha=level if graph is None else math.inf,
    )
