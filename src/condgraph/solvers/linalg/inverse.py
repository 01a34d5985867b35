"""The dense inverse of a sparse positive definite matrix.

Variables with few neighbours are eliminated one by one, and LAPACK inverts only the core that is
left. On large real networks that is half of the variables, and an eighth of the work.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers.linalg.dense import (
    cholesky,
    combine_rows,
    invert_cholesky,
    lapack_arguments,
    matrix_buffer,
)
from condgraph.solvers.linalg.sparse import Sparse, allocate_sparse
from condgraph.solvers.linalg.vectors import LANES, first_lane, load

_SMALLEST_CORE = 96
_MAX_NEIGHBOURS = 200
_CORE_PER_NEIGHBOUR = 6  # eliminating pays while the core is this many times the neighbours
_ELIMINATED = -1


class InverseWorkspace(NamedTuple):
    """Workspace for one block at a time. Vectors are indexed by place in the block."""

    matrix: Floats  # on return, entry (slot[a], slot[b]) is entry (a, b) of the inverse
    slot: Integers
    place: Integers  # the reverse of `slot`
    degree: Integers
    pivot: Floats  # of each elimination, in turn ...
    factor: Sparse  # ... with its regression on the neighbours that remained
    lapack: Integers


def allocate_inverse_workspace(size: int) -> InverseWorkspace:
    """Workspace for blocks of up to `size` variables."""
    slot, place = np.empty((2, size), np.uint32)
    # The core, which limits each row's neighbours, is on average half of the block.
    neighbours = min(size // (2 * _CORE_PER_NEIGHBOUR) + 2, _MAX_NEIGHBOURS)
    return InverseWorkspace(
        matrix_buffer(size, size, np.float64, zeroed=False),
        slot,
        place,
        np.empty(size, np.intp),
        np.empty(size),
        allocate_sparse(size, size * neighbours),
        lapack_arguments(),
    )


@kernel
def invert(work: InverseWorkspace, size: int, only_determinant: bool) -> float:
    """Invert the leading block of `work.matrix`, whose rows have `work.degree` neighbours.

    Returns its log determinant, or minus infinity if it is not positive definite.
    """
    core = _eliminate_sparse_rows(work, size)
    _gather_core(work, size, core)
    log_det = log_determinant(work.matrix, core, work.lapack)
    for step in range(size - core):
        log_det += np.log(work.pivot[step]) if work.pivot[step] > 0 else -np.inf
    if not np.isfinite(log_det):
        return -np.inf
    if only_determinant:
        return log_det

    matrix, (weights, rows, starts) = work.matrix, work.factor
    invert_cholesky(matrix, core, work.lapack)
    mirror(matrix, core)
    for new in range(core, size):
        step = size - 1 - new
        first, last = starts[step], starts[step + 1]
        for k in range(first, last):
            rows[k] = work.slot[rows[k]]
        row = matrix[new]
        combine_rows(matrix, rows[first:last], weights[first:last], 0, new, row)
        row[new] = 1 / work.pivot[step]
        for k in range(first, last):
            row[new] += weights[k] * row[rows[k]]
        for i in range(new):
            matrix[i, new] = row[i]
    return log_det


@kernel
def log_determinant(matrix: Floats, size: int, lapack: Integers) -> float:
    """Factor the leading block in place; minus infinity if it is not positive definite."""
    if not cholesky(matrix, size, lapack):
        return -np.inf
    total = 0.0
    for i in range(size):
        total += 2 * np.log(matrix[i, i])
    return total


@inlined
def _eliminate_sparse_rows(work: InverseWorkspace, size: int) -> int:
    """Eliminate rows, roughly by increasing degree, and return how many remain."""
    core, limit = size, 1
    while core > _SMALLEST_CORE and limit <= min(core // _CORE_PER_NEIGHBOUR, _MAX_NEIGHBOURS):
        for a in range(size):
            pays = core > _SMALLEST_CORE and limit <= core // _CORE_PER_NEIGHBOUR
            if pays and 0 <= work.degree[a] <= limit:
                core -= _eliminate(work, size, a, size - core, limit)
        limit += 1 + limit // 4
    return core


@inlined
def _eliminate(work: InverseWorkspace, size: int, a: int, step: int, limit: int) -> bool:
    """Replace the other rows by their Schur complement, unless row a has too many neighbours."""
    matrix, degree, (weights, rows, starts) = work.matrix, work.degree, work.factor
    row, first = matrix[a, :size], starts[step]
    last = first
    for i in range(0, size, LANES):
        stored = abs(load(matrix, (a, i))) > 0
        while stored:
            b, stored = i + first_lane(stored), stored & (stored - 1)
            if b < size and b != a and degree[b] != _ELIMINATED:
                if last - first == limit:
                    return False
                rows[last], weights[last] = b, -row[b] / row[a]
                last += 1
    starts[step + 1], work.pivot[step] = last, row[a]
    degree[a], work.slot[a], work.place[size - 1 - step] = _ELIMINATED, size - 1 - step, a
    for k in range(first, last):
        other, filled = matrix[rows[k]], 0
        for b in rows[first:last]:
            filled += other[b] == 0
            other[b] += weights[k] * row[b]
        degree[rows[k]] = max(degree[rows[k]] + filled - 1, 0)
    return True


@inlined
def _gather_core(work: InverseWorkspace, size: int, core: int) -> None:
    """Move the upper triangle of the remaining rows to the leading block."""
    count = 0
    for a in range(size):
        if work.degree[a] != _ELIMINATED:
            work.slot[a], work.place[count] = count, a
            count += 1
    if core < size:
        for i in range(core):
            source, row, places = work.matrix[work.place[i]], work.matrix[i, i:], work.place[i:core]
            for k in range(len(places)):
                row[k] = source[places[k]]


@kernel
def mirror(matrix: Floats, size: int) -> None:
    """Copy the upper triangle to the lower, a band of rows at a time."""
    for band in range(0, size, LANES):
        for i in range(band + 1, size):
            row = matrix[i, band : min(band + LANES, i)]
            for k in range(len(row)):
                row[k] = matrix[np.uintp(band + k), np.uintp(i)]
