"""A true duality gap, in double precision, from the precision matrix K alone.

The dual point is the inverse of K moved into the box, and onto the box's face wherever K has an
edge. Call the move D. Then the gap is  tr(KD) - log det(I + KD).  Where K is large and sparse,
a second factorisation would dominate the fit, and the bound  -d - log(1 - d)  is used, with
d^2 = tr(KDKD) the sum of the squared eigenvalues of KD.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers.box import Box, load_bound, load_target
from condgraph.solvers.dense import clip, matrix_buffer
from condgraph.solvers.inverse import Inversion, allocate_inversion, invert, log_determinant
from condgraph.solvers.sparse import Sparse, allocate_sparse

_FLOPS_PER_SPARSE_PRODUCT = 200  # what LAPACK gets through, times three, in the time of one


class Certifier(NamedTuple):
    """Workspace. The rows of `vectors` are a target, a bound, a move and a sum, by position."""

    inversion: Inversion
    moves: Sparse  # D, by position
    vectors: Floats


def allocate_certifier(n_variables: int, longest: int) -> Certifier:
    """Room for components of up to `longest` variables."""
    # A component takes the sparse route only if its mean degree is below this.
    degree = int(longest / _FLOPS_PER_SPARSE_PRODUCT**0.5) + 1
    return Certifier(
        allocate_inversion(longest),
        allocate_sparse(n_variables, 2 * longest * degree),
        matrix_buffer(4, n_variables, np.float64),
    )


@kernel
def certify(
    box: Box, precision: Sparse, guess: Floats, work: Certifier
) -> tuple[float, float, float, float]:
    """Return the gap, log det K, <target, K> and the penalty. An infinite gap proves nothing.

    If `guess` has rows, it takes the place of the inverse, which rounding spoils when K is nearly
    singular. Any dual point gives a true gap.
    """
    gap = log_det = fit = penalty = 0.0
    start = 0
    while start < len(box.order):
        stop = box.stop[start]
        products = _load_block(box, precision, work.inversion, start, stop)
        block_log_det = invert(work.inversion, stop - start)
        if not np.isfinite(block_log_det):
            return np.inf, -np.inf, fit, penalty
        sparse = products * _FLOPS_PER_SPARSE_PRODUCT < (stop - start) ** 3
        if len(guess) and stop - start > 1:
            sparse = False
            for a in range(stop - start):
                work.inversion.slot[a] = a
                for b in range(stop - start):
                    work.inversion.matrix[a, b] = guess[start + a, start + b]
        block_fit, block_penalty = _project(box, precision, work, start, stop, sparse)
        if sparse:
            gap += _bound_from_moves(box, precision, work, start, stop)
        else:
            dual = log_determinant(work.inversion.matrix, stop - start, work.inversion.lapack)
            gap += block_fit + block_penalty - block_log_det - dual - (stop - start)
        log_det, fit, penalty = log_det + block_log_det, fit + block_fit, penalty + block_penalty
        start = stop
    return (np.inf if np.isnan(gap) else max(gap, 0.0)), log_det, fit, penalty


@inlined
def _load_block(box: Box, precision: Sparse, work: Inversion, start: int, stop: int) -> int:
    """Write a component of K densely; return the number of products in squaring it."""
    products = 0
    for a in range(stop - start):
        v, row = box.order[start + a], work.matrix[a, : stop - start]
        for i in range(len(row)):
            row[i] = 0
        first, last = precision.starts[v], precision.starts[v + 1]
        for k in range(first, last):
            row[box.position[precision.columns[k]] - start] = precision.values[k]
        work.degree[a] = last - first - 1
        products += (last - first) ** 2
    return products


@inlined
def _project(
    box: Box,
    precision: Sparse,
    work: Certifier,
    start: int,
    stop: int,
    sparse: bool,
) -> tuple[float, float]:
    """Find D, and list it or add it to the inverse. Returns <target, K> and the penalty."""
    target, bound, move = work.vectors[0], work.vectors[1], work.vectors[2]
    slot, moves = work.inversion.slot[: stop - start], work.moves
    fit, penalty, count = 0.0, 0.0, 0
    for j in range(start, stop):
        load_target(box, j, target)
        load_bound(box, j, bound)
        v = box.order[j]
        for k in range(precision.starts[v], precision.starts[v + 1]):
            i, entry = box.position[precision.columns[k]], precision.values[k]
            fit += target[i] * entry
            penalty += bound[i] * abs(entry)
            target[i], bound[i] = target[i] + np.copysign(bound[i], entry), 0

        inverse = work.inversion.matrix[slot[j - start]]
        centre, width, row = target[start:stop], bound[start:stop], move[start:stop]
        for i in range(len(row)):
            row[i] = inverse[slot[i]]
        for i in range(len(row)):
            row[i] = clip(row[i], centre[i] - width[i], centre[i] + width[i]) - row[i]
        if not sparse:
            for i in range(len(row)):
                inverse[slot[i]] += row[i]
            continue
        moves.starts[j] = count
        for i in range(len(row)):
            if row[i] != 0:
                if count < len(moves.values):
                    moves.values[count], moves.columns[count] = row[i], start + i
                count += 1
    moves.starts[stop] = count
    return fit, penalty


@inlined
def _bound_from_moves(box: Box, precision: Sparse, work: Certifier, start: int, stop: int) -> float:
    """The bound -d - log(1 - d). With d < 1 it also proves the dual point positive definite."""
    moves, product = work.moves, work.vectors[3]
    if moves.starts[stop] > len(moves.values):  # far outside the box, so far from the optimum
        return np.inf
    squares = 0.0
    for j in range(start, stop):
        product[start:stop] = 0  # row j of KD
        v = box.order[j]
        for k in range(precision.starts[v], precision.starts[v + 1]):
            i = box.position[precision.columns[k]]
            for m in range(moves.starts[i], moves.starts[i + 1]):
                product[moves.columns[m]] += precision.values[k] * moves.values[m]
        for m in range(moves.starts[j], moves.starts[j + 1]):
            u, total = box.order[moves.columns[m]], 0.0
            for k in range(precision.starts[u], precision.starts[u + 1]):
                total += product[box.position[precision.columns[k]]] * precision.values[k]
            squares += total * moves.values[m]
    distance = np.sqrt(abs(squares))
    return -distance - np.log1p(-distance) if distance < 1 else np.inf
