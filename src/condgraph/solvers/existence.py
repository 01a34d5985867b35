"""Does the graphical lasso have a minimum? Exactly when its box holds a positive definite W.

Adding a shift to the diagonal makes any W positive definite. Solving the shifted problem moves W
towards the centre of the cone, which allows a smaller shift, and so on. Either the shift is no
longer needed, or the precision K proves that it always will be: every W in the box has a least
eigenvalue of at most (<target, K> + penalty) / tr K.
"""

import math
from enum import Enum, auto

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Floats
from condgraph.solvers.ascent import Ascent
from condgraph.solvers.box import Box, blocks, load_bound, load_target

SINGULAR = 1e-9  # a box with no least eigenvalue above this counts as having no interior
_POSITIVE = 1e-13
_MAX_SHIFTS = 80
_FEW = 256
_MARGIN = 0.005  # the least eigenvalue that a suggested penalty leaves room for


def least_eigenvalue(box: Box, dual: Floats) -> float:
    """The least eigenvalue of W; minus infinity if W has diverged."""
    least = 1.0
    for _, block in blocks(box, dual):
        if not np.isfinite(block).all():
            return -math.inf
        least = min(least, float(linalg.eigvalsh(block.T, subset_by_index=(0, 0))[0]))
    return least


def is_definite(matrix: Floats, shift: float) -> bool:
    """Whether the matrix plus `shift` times the identity is positive definite."""
    shifted = matrix.copy()
    shifted.flat[:: len(matrix) + 1] += shift
    factor, failed = linalg.lapack.dpotrf(shifted.T, overwrite_a=True, clean=False)
    return not failed and bool(np.isfinite(factor.diagonal()).all())


def is_interior(box: Box, dual: Floats) -> bool:
    """Whether W is positive definite by more than rounding."""
    return all(is_definite(block, -_POSITIVE) for _, block in blocks(box, dual))


class Existence(Enum):
    FOUND = auto()
    DISPROVED = auto()
    UNDECIDED = auto()  # because of rounding


def find_interior(box: Box, ascent: Ascent) -> Existence:
    """Move the ascent's W, which is in the box, until it is positive definite, if it can be."""
    dual = ascent.iterate.dual
    least, room = least_eigenvalue(box, dual), 0.1
    if least > _POSITIVE:
        return Existence.FOUND
    if _has_plain_disproof(box, dual):
        return Existence.DISPROVED
    for _ in range(_MAX_SHIFTS):
        shift = room - least
        factor = 1 / math.sqrt(1 + shift)  # keeps the shifted diagonal at one
        _scale_off_diagonal(box, dual, factor**2)
        shifted = box._replace(scale=box.scale * factor, unit=box.unit * factor)
        estimate = ascent.run(shifted, keep=1.0, tolerance=1e-2, own_dual=True)
        _scale_off_diagonal(box, dual, 1 + shift)
        least = least_eigenvalue(box, dual)
        if least > SINGULAR / 10:
            return Existence.FOUND
        if not math.isfinite(least):
            break
        if estimate is None:  # an inexact column left the cone
            room *= 2
            continue
        trace = float(np.sum(1 / ascent.regressions.variance))
        ceiling, estimate = (1 + shift) * (estimate.fit + estimate.penalty) / trace - shift, None
        if ceiling < SINGULAR:
            return Existence.DISPROVED
        room = (least + shift) / 10
    return Existence.UNDECIDED


def _has_plain_disproof(box: Box, dual: Floats) -> bool:
    """Try K = vv' on the few variables that matter most to W's least eigenvector.

    That settles the clear cases without solving anything.
    """
    target, bound = np.zeros((2, len(box.order)))
    for part, block in blocks(box, dual):
        vector = linalg.eigh(block.T, subset_by_index=(0, 0))[1][:, 0]
        leading = part.start + np.argsort(-np.abs(vector))[:_FEW]
        targets, bounds = np.empty((2, len(leading), len(leading)))
        for row, j in enumerate(leading):
            load_target(box, j, target)
            load_bound(box, j, bound)
            targets[row], bounds[row] = target[leading], bound[leading]
        for count in np.unique(np.geomspace(2, len(leading), 8).astype(int)):
            values, vectors = linalg.eigh(targets[:count, :count], subset_by_index=(0, 0))
            size = np.abs(vectors[:, 0])
            if values[0] + size @ bounds[:count, :count] @ size < -SINGULAR:
                return True
    return False


def working_penalty(box: Box, ascent: Ascent) -> float:
    """A penalty whose box holds the ascent's W, once W is shrunk to be positive definite."""
    dual, target = ascent.iterate.dual, np.empty(len(box.order))
    shrink = 1 / (1 + _MARGIN + max(0, -least_eigenvalue(box, dual)))
    needed = 0.0
    for part, block in blocks(box, dual):
        for row, j in zip(block, range(part.start, part.stop), strict=True):
            load_target(box, j, target)
            moved = np.abs(shrink * row - target[part]) / (box.unit[j] * box.unit[part])
            moved[j - part.start] = 0
            needed = max(needed, float(moved.max()))
    return needed


def _scale_off_diagonal(box: Box, dual: Floats, factor: float) -> None:
    for _, block in blocks(box, dual):
        block *= factor
        np.fill_diagonal(block, 1)
