"""Douglas-Rachford splitting, which is ADMM, for  entrywise(X) + spectral(X)  over symmetric X."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Floats
from condgraph.solvers.anderson import Anderson

Prox: TypeAlias = Callable[[Floats, float], Floats]
"""From V and t, the X that minimises  t f(X) + |X - V|^2 / 2."""

_MEMORY = 6
_BETWEEN_REPORTS = 5  # steps; a certificate costs about as much as one
_IMBALANCE = 2.0  # the factor by which the step may be off before it is changed


class Split(NamedTuple):
    """Each part's minimiser and subgradient. In the limit, points agree and slopes cancel."""

    entrywise: Floats
    entrywise_slope: Floats
    spectral: Floats
    spectral_slope: Floats
    steps: int


def split(entrywise: Prox, spectral: Prox, start: Floats, step: float) -> Iterator[Split]:
    """Iterate without end, and report every few steps so that the caller can judge."""
    anderson, point, steps = Anderson(_MEMORY), start, 0
    plain, least, last, next_tuning = start, math.inf, None, 2.0 * _BETWEEN_REPORTS
    while True:
        first = entrywise(point, step)
        reflected = 2 * first - point
        second = spectral(reflected, step)
        residual, steps = second - first, steps + 1
        if steps % _BETWEEN_REPORTS == 0:
            now = Split(first, (point - first) / step, second, (reflected - second) / step, steps)
            yield now
            last = last or now
            if steps >= next_tuning:  # ever more rarely, so that the step settles
                better, last, next_tuning = _balanced(last, now, step), now, 1.3 * steps
                if not 1 / _IMBALANCE < better / step < _IMBALANCE:
                    point, step = first + better * now.entrywise_slope, better
                    anderson.forget()
                    continue
        size = float(np.linalg.norm(residual))
        if anderson.is_mixing and size > 2 * least:
            point = plain
            anderson.forget()
        else:
            plain, least = point + residual, min(size, least) if anderson.is_mixing else size
            point = anderson.step(plain, residual)


def _balanced(last: Split, now: Split, step: float) -> float:
    """Halfway to the step at which the point and the slope have moved equally far."""
    moved = float(np.linalg.norm(now.entrywise - last.entrywise))
    turned = float(np.linalg.norm(now.entrywise_slope - last.entrywise_slope))
    return step * math.sqrt(np.clip(moved / (step * turned), 1e-2, 1e2)) if turned else 10 * step


def likelihood_prox(point: Floats, step: float, radius: float = math.inf) -> Floats:
    """The `Prox` of  -log det X, with the eigenvalues of X at most `radius`."""

    def root(values: Floats) -> Floats:  # of x^2 - e x - step, without cancellation
        larger = (np.abs(values) + np.sqrt(values**2 + 4 * step)) / 2
        return np.minimum(np.where(values > 0, larger, step / larger), radius)

    return _map_eigenvalues(point, root)


def semidefinite_part(matrix: Floats, step: float = 0.0) -> Floats:
    """The nearest semidefinite matrix, which is the `Prox` of that constraint at every step."""
    return _map_eigenvalues(matrix, lambda values: np.maximum(values, 0))


def _map_eigenvalues(matrix: Floats, function: Callable[[Floats], Floats]) -> Floats:
    """The matrix with each eigenvalue e replaced by function(e), which must not be negative."""
    values, vectors = linalg.eigh(matrix, driver="evd", check_finite=False)
    vectors *= np.sqrt(function(values))
    return vectors @ vectors.T
