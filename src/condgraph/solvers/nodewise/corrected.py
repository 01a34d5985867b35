"""The corrected lasso of Loh and Wainwright, for each node j of a matrix R that may be indefinite:

    minimise  b'Rb / 2 - R_j'b + alpha |b|_1  subject to  |b|_1 <= radius  and  b_j = 0.

Proximal gradient steps of Barzilai-Borwein length reach a stationary point, which need not be the
global minimum. The nodes of a batch step together, so that their gradients are one product.
"""

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime import progress
from condgraph.solvers.linalg.sparse import Sparse
from condgraph.solvers.nodewise.neighborhood import NodewiseSolution

ON_THE_BALL = 1 - 1e-9  # of the radius
_BATCH = 128
_MAX_STEPS = 20_000
_MEMORY = 10  # a step must improve on the worst of this many before it
_LONGEST_STEP = 1e4


def l1_norms(coef: Sparse) -> Floats:
    """The l1 norm of each node's coefficients."""
    return np.bincount(coef.rows(), np.abs(coef.values), len(coef.starts) - 1)


def solve_in_ball(
    matrix: Floats, alpha: float, radius: float, start: Sparse, tolerance: float
) -> NodewiseSolution:
    """Each node's corrected lasso, from `start`, or from 0 where that is outside the ball."""
    size, inside, guesses = len(matrix), l1_norms(start) <= radius, start.to_scipy()
    parts, variance, violation = [], np.empty(size), 0.0
    for first in range(0, size, _BATCH):
        progress.report("Constraining the regressions", first / size)
        nodes = np.arange(first, min(first + _BATCH, size))
        coef = np.where(inside[nodes, np.newaxis], guesses[nodes].toarray(), 0)
        violation = max(violation, _descend(matrix, nodes, coef, alpha, radius, tolerance))
        variance[nodes] = 1 + np.vecdot(coef, coef @ matrix - 2 * matrix[nodes])
        parts.append(sparse.csr_array(coef))
    return NodewiseSolution(Sparse.from_scipy(sparse.vstack(parts, "csr")), variance, violation)


def _descend(
    matrix: Floats, nodes: Integers, out: Floats, alpha: float, radius: float, tolerance: float
) -> float:
    """Improve `out` in place, and return the worst violation that is left."""

    def evaluate(coef: Floats, own: Integers) -> tuple[Floats, Floats]:
        gradient = coef @ matrix - matrix[own]
        gradient[np.arange(len(own)), own] = 0
        return gradient, np.vecdot(coef, gradient - matrix[own]) / 2 + alpha * np.abs(coef).sum(
            axis=1
        )

    gradients, values = evaluate(out, nodes)
    recent, lengths = np.tile(values, (_MEMORY, 1)), np.full(len(nodes), 0.5)
    violations = _violations(out, gradients, alpha, radius)
    for step in range(_MAX_STEPS):
        if not len(rows := np.flatnonzero(violations > tolerance)):
            break
        length = lengths[rows, np.newaxis]
        trial = _shrink(out[rows] - length * gradients[rows], length * alpha, radius)
        gradient, value = evaluate(trial, nodes[rows])
        move = trial - out[rows]
        squares, curvature = np.vecdot(move, move), np.vecdot(move, gradient - gradients[rows])
        accepted = value <= recent[:, rows].max(axis=0) - 1e-4 * squares / lengths[rows] + 1e-14
        spectral_step = squares / np.maximum(curvature, squares / _LONGEST_STEP + 1e-300)
        lengths[rows] = np.where(accepted & (spectral_step > 0), spectral_step, lengths[rows] / 4)
        rows = rows[accepted]
        out[rows], values[rows] = trial[accepted], value[accepted]
        gradients[rows] = gradient[accepted]
        violations[rows] = _violations(trial[accepted], gradient[accepted], alpha, radius)
        recent[step % _MEMORY] = values
    return float(violations.max())


def _shrink(points: Floats, amounts: Floats, radius: float) -> Floats:
    """Soft-threshold each row by its amount, or by as much more as brings it into the ball."""
    sizes = np.abs(points)
    excess = np.sort(sizes, axis=1)[:, ::-1].cumsum(axis=1) - radius
    needed = (excess / np.arange(1, sizes.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.sign(points) * np.maximum(sizes - np.maximum(amounts, needed), 0)


def _violations(coef: Floats, gradients: Floats, alpha: float, radius: float) -> Floats:
    """Each row's worst KKT violation. The constraint's multiplier adds to the penalty."""
    norms = np.abs(coef).sum(axis=1)
    multiplier = -np.vecdot(coef, gradients) / radius
    penalty = np.where(norms >= radius * ON_THE_BALL, np.maximum(multiplier, alpha), alpha)[
        :, np.newaxis
    ]
    misses = np.where(
        coef == 0, np.abs(gradients) - penalty, np.abs(gradients + penalty * np.sign(coef))
    )
    return misses.max(axis=1, initial=0)
