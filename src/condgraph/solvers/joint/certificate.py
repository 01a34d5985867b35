"""The joint graphical lasso's duality gap, in double precision and from the precisions alone.

The dual is:  maximise sum_g weight_g log det W_g  where, for each pair, the groups' values of
weight_g (W_g - S_g) are in the penalty's dual set. The dual point is the precisions' inverses,
moved into that set and onto the face that the precisions' own zeros and ties pick out.
"""

import math
from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.runtime.jit import kernel
from condgraph.solvers.joint.penalty import Penalty, penalty_of, prox, prox_workspace
from condgraph.solvers.joint.sweep import Block
from condgraph.solvers.linalg.inverse import (
    InverseWorkspace,
    allocate_inverse_workspace,
    invert,
    log_determinant,
    mirror,
)

_ONTO_FACE = 100.0  # how far along the precisions a point is moved, before it is projected back


class Objective(NamedTuple):
    """The terms of the objective, and how far above its minimum it may be."""

    gap: float
    log_dets: Floats
    fits: Floats  # each <S, K>
    penalty: float


def certify(block: Block, penalty: Penalty) -> Objective:
    """Make the precisions symmetric, and judge them. An infinite gap proves nothing.

    The dual point borrows the upper triangles of the iterate, which `mirror` then restores.
    """
    n_groups, size = block.precision.shape[:2]
    work, (log_dets, fits) = allocate_inverse_workspace(size), np.zeros((2, n_groups))
    for g in range(n_groups):
        log_dets[g] = load_inverse(block.precision[g], work, block.dual[g])
    paid = _project(block, penalty, fits, np.ones((3, n_groups)), prox_workspace(n_groups))
    terms = fits - log_dets - size
    for g, dual in enumerate(block.dual):
        work.matrix[:, :size] = dual[:, :size]
        terms[g] -= log_determinant(work.matrix, size, work.lapack)
        mirror(dual.T, size)
    gap = float(block.weights @ terms) + paid
    return Objective(math.inf if math.isnan(gap) else max(gap, 0.0), log_dets, fits, paid)


@kernel
def load_inverse(precision: Floats, work: InverseWorkspace, out: Floats) -> float:
    """Average the two estimates of each entry where their signs agree, and invert the result.

    The inverse goes above the diagonal of `out`. Returns the log determinant, or minus infinity if
    the matrix is not positive definite.
    """
    size = len(precision)
    for j in range(size):
        for i in range(j):
            one, other = precision[j, i], precision[i, j]
            if one != other:
                agree = (one > 0 and other > 0) or (one < 0 and other < 0)
                precision[j, i] = precision[i, j] = (one + other) / 2 if agree else 0
    for j in range(size):
        source, row, count = precision[j], work.matrix[j], 0
        for i in range(size):
            row[i] = source[i]
            count += source[i] != 0
        work.degree[j] = count - 1
    log_det = invert(work, size, False)
    for j in range(size if np.isfinite(log_det) else 0):
        inverse, row = work.matrix[work.slot[j]], out[j]
        for i in range(j + 1, size):
            row[i] = inverse[work.slot[i]]
    return log_det


@kernel
def _project(block: Block, penalty: Penalty, fits: Floats, vectors: Floats, work: Floats) -> float:
    """Make the inverses' upper triangles feasible. Adds up `fits`, and returns the penalty."""
    n_groups, size = block.precision.shape[:2]
    ones, point, entries, paid = vectors[0], vectors[1], vectors[2], 0.0
    dual = block.dual
    for j in range(size):
        for g in range(n_groups):
            fits[g] += block.target[g, j, j] * block.precision[g, j, j]
        for i in range(j + 1, size):
            length = np.inf
            for g in range(n_groups):
                entries[g] = block.precision[g, j, i]
                length = min(length, _ONTO_FACE * block.variances[g, j] * block.variances[g, i])
            paid += 2 * penalty_of(penalty, entries)
            for g in range(n_groups):
                target = block.target[g, j, i]
                fits[g] += 2 * target * entries[g]
                point[g] = block.weights[g] * (dual[g, j, i] - target) + length * entries[g]
                entries[g] = 0
            prox(penalty, point, ones, entries, work)  # what it leaves is the projection
            for g in range(n_groups):
                dual[g, j, i] = block.target[g, j, i] + (point[g] - entries[g]) / block.weights[g]
    return paid
