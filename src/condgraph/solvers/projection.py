"""The positive definite matrix that is nearest to a given one in its largest entry."""

import math

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError
from condgraph.solvers.existence import is_definite
from condgraph.solvers.splitting import semidefinite_part, split

_ACCURACY = 0.01  # of the distance
_ROUNDING = 1e-12  # of the largest variance
_MOST_STEPS = 3000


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
        level = _water_level(np.abs(change), step)
        return target + np.clip(change, -level, level)

    start = semidefinite_part(target)
    best, upper, lower = start, math.inf, 0.0
    for state in split(approach, semidefinite_part, start, float(np.abs(start - target).sum())):
        candidate = _with_diagonal(state.spectral, target.diagonal())
        if (distance := float(np.abs(candidate - target).max())) < upper:
            best, upper = candidate, distance
        lower = max(lower, _lower_bound(-state.spectral_slope, target))
        slack = _ACCURACY * lower + _ROUNDING * target.diagonal().max()
        if upper <= lower + slack or state.steps >= _MOST_STEPS:
            break
    np.fill_diagonal(best, matrix.diagonal())
    return best, upper


def _water_level(sizes: Floats, volume: float) -> float:
    """The level above which the sizes add up to `volume`, or 0, by Michelot's method."""
    above, count = sizes.ravel(), 0
    level = 0.0
    while 0 < len(above) != count:
        count = len(above)
        level = max((float(above.sum()) - volume) / count, 0.0)
        above = above[above > level]
    return level


def _with_diagonal(matrix: Floats, diagonal: Floats) -> Floats:
    """Still semidefinite: a variable is scaled down, or its variance raised."""
    scale = np.sqrt(diagonal / np.maximum(matrix.diagonal(), diagonal))
    scaled = matrix * np.outer(scale, scale)
    np.fill_diagonal(scaled, diagonal)
    return scaled


def _lower_bound(dual: Floats, target: Floats) -> float:
    """For semidefinite Y and X,  0 <= <Y, X> <= <Y, target> + distance sum_{j != k} |Y_jk|."""
    mass = float(np.abs(dual).sum() - np.abs(dual.diagonal()).sum())
    return -float(np.vdot(dual, target)) / mass if mass > 0 else 0.0
