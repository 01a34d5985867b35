"""Douglas-Rachford splitting (ADMM) for  entrywise(X) + spectral(X)  over symmetric X.

Here are the iteration, the proximal operators that act on eigenvalues, and one problem that needs
nothing else: the positive definite matrix nearest to a given one in the maximum norm.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError
from condgraph.solvers.anderson import Anderson
from condgraph.solvers.linalg.dense import is_definite

Prox: TypeAlias = Callable[[Floats, float], Floats]
"""From V and t, the X that minimises  t f(X) + |X - V|^2 / 2."""

_MEMORY = 6
_BETWEEN_REPORTS = 5  # steps; a certificate costs about as much as one
_IMBALANCE = 2.0  # the factor by which the step may be off before it is changed
_ACCURACY = 0.01  # of the distance
_ROUNDING = 1e-12  # of the largest variance
_MAX_STEPS = 3000


class Split(NamedTuple):
    """An iterate: each term's proximal point and subgradient.

    In the limit the points agree and the subgradients cancel.
    """

    entrywise: Floats
    entrywise_slope: Floats
    spectral: Floats
    spectral_slope: Floats
    steps: int


def split(entrywise: Prox, spectral: Prox, start: Floats, step: float) -> Iterator[Split]:
    """Yield every few iterates, without end: the caller decides when one is good enough."""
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
    """Halfway to the step at which the point and the subgradient have moved equally far."""
    moved = float(np.linalg.norm(now.entrywise - last.entrywise))
    dual_moved = float(np.linalg.norm(now.entrywise_slope - last.entrywise_slope))
    if not dual_moved:
        return 10 * step
    return step * math.sqrt(np.clip(moved / (step * dual_moved), 1e-2, 1e2))


def likelihood_prox(point: Floats, step: float, radius: float = math.inf) -> Floats:
    """The `Prox` of  -log det X, with the eigenvalues of X at most `radius`."""

    def root(values: Floats) -> Floats:  # of x^2 - e x - step, without cancellation
        larger = (np.abs(values) + np.sqrt(values**2 + 4 * step)) / 2
        return np.minimum(np.where(values > 0, larger, step / larger), radius)

    return map_eigenvalues(point, root)


def semidefinite_part(matrix: Floats, step: float = 0.0) -> Floats:
    """The nearest semidefinite matrix, which is the `Prox` of that constraint at every step."""
    return map_eigenvalues(matrix, lambda values: np.maximum(values, 0))


def map_eigenvalues(matrix: Floats, function: Callable[[Floats], Floats]) -> Floats:
    """The matrix with each eigenvalue e replaced by function(e), which must not be negative."""
    values, vectors = linalg.eigh(matrix, driver="evd", check_finite=False)
    vectors *= np.sqrt(function(values))
    return vectors @ vectors.T


def nearest_definite(matrix: Floats, floor: float) -> tuple[Floats, float]:
    """Minimise  max_jk |X_jk - matrix_jk|  over X >= floor I  with the same diagonal.

    The diagonal must be above `floor`. Returns X and that distance, which a dual point proves to
    be within 1% of the least. Should the proof take thousands of steps, X is the best one seen.

    Examples
    --------
    >>> nearest, distance = nearest_definite(np.array([[1, 1.2], [1.2, 1]]), floor=0.1)
    >>> nearest.round(2).tolist(), round(distance, 2)
    ([[1.0, 0.9], [0.9, 1.0]], 0.3)
    """
    if is_definite(matrix, -floor):
        return matrix, 0.0
    if matrix.diagonal().min() <= floor:
        raise InputError(
            f"A variance is {matrix.diagonal().min():.3g}, so no matrix with this diagonal has all "
            f"its eigenvalues above {floor:.3g}. Subtract less noise."
        )
    target = matrix - floor * np.eye(len(matrix))

    def approach(point: Floats, step: float) -> Floats:
        change = point - target
        np.fill_diagonal(change, 0)
        level = _l1_threshold(np.abs(change), step)
        return target + np.clip(change, -level, level)

    start = semidefinite_part(target)
    best, upper, lower = start, math.inf, 0.0
    for state in split(approach, semidefinite_part, start, float(np.abs(start - target).sum())):
        candidate = _with_diagonal(state.spectral, target.diagonal())
        if (distance := float(np.abs(candidate - target).max())) < upper:
            best, upper = candidate, distance
        lower = max(lower, _lower_bound(-state.spectral_slope, target))
        slack = _ACCURACY * lower + _ROUNDING * target.diagonal().max()
        if upper <= lower + slack or state.steps >= _MAX_STEPS:
            break
    np.fill_diagonal(best, matrix.diagonal())
    return best, upper


def _l1_threshold(sizes: Floats, total: float) -> float:
    """The level above which the sizes add up to `total`, or 0, by Michelot's method."""
    above, count = sizes.ravel(), 0
    level = 0.0
    while 0 < len(above) != count:
        count = len(above)
        level = max((float(above.sum()) - total) / count, 0.0)
        above = above[above > level]
    return level


def _with_diagonal(matrix: Floats, diagonal: Floats) -> Floats:
    """A semidefinite matrix with this diagonal: variables are scaled down, or variances raised."""
    scale = np.sqrt(diagonal / np.maximum(matrix.diagonal(), diagonal))
    scaled = matrix * np.outer(scale, scale)
    np.fill_diagonal(scaled, diagonal)
    return scaled


def _lower_bound(dual: Floats, target: Floats) -> float:
    """For semidefinite Y and X,  0 <= <Y, X> <= <Y, target> + distance sum_{j != k} |Y_jk|."""
    mass = float(np.abs(dual).sum() - np.abs(dual.diagonal()).sum())
    return -float(np.vdot(dual, target)) / mass if mass > 0 else 0.0
