"""An incomplete Cholesky factor of a large sparse matrix, and solves with it.

The exact factor of a random sparse graph is dense, but most of it is tiny and can be dropped.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.matrices import Matrix
from condgraph.runtime import progress
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers.linalg.accumulator import (
    TINY,
    WORK_PER_CALL,
    Accumulator,
    add_range,
    allocate_accumulator,
)
from condgraph.solvers.linalg.sparse import Sparse, allocate_sparse, with_room
from condgraph.solvers.linalg.vectors import Vector, filled, load, store


class TooDenseError(Exception):
    """A sparse matrix would need more entries than it is allowed."""


class IncompleteFactor(NamedTuple):
    """M = (I - N)' diag(pivots) (I - N), which is positive definite whatever was dropped."""

    rows: Sparse  # N, which is strictly upper triangular
    pivots: Floats

    @property
    def log_det(self) -> float:
        return float(np.log(self.pivots).sum())


class _Queues(NamedTuple):
    """Each finished row waits in a linked list for the column of its next entry."""

    cursor: Integers  # that entry
    head: Integers  # the first row that waits for each column, or -1
    following: Integers


def factorise(matrix: Matrix, threshold: float, most_entries: int) -> IncompleteFactor | None:
    """The factor that drops entries below `threshold`; None if a pivot is not positive.

    It takes the rows in their order, and raises a TooDenseError once it passes `most_entries`.
    """
    size, upper = matrix.shape[0], Sparse.from_scipy(sparse.triu(matrix, format="csr"))
    factor = IncompleteFactor(allocate_sparse(size, 4 * len(upper.values)), np.zeros(size))
    queues, total, row = _Queues(*np.full((3, size), -1)), allocate_accumulator(size), 0
    while row < size:
        progress.stop_if_asked()
        factor = factor._replace(rows=with_room(factor.rows, row, size))
        if (row := _eliminate(upper, factor, queues, total, threshold, row)) < 0:
            return None
        if factor.rows.starts[row] > most_entries:
            raise TooDenseError
    return factor._replace(rows=factor.rows.trimmed())


@kernel
def _eliminate(
    upper: Sparse,
    factor: IncompleteFactor,
    queues: _Queues,
    total: Accumulator,
    threshold: float,
    first: int,
) -> int:
    """Compute rows from `first` on. Returns the next, or -1 if a pivot is not positive."""
    (values, columns, starts), size, work = factor.rows, len(factor.pivots), 0
    for j in range(first, size):
        if work > WORK_PER_CALL or starts[j] + size > len(values):
            return j
        count = add_range(upper, upper.starts[j], upper.starts[j + 1], 1.0, total, 0)
        k = queues.head[j]
        while k >= 0:
            at, stop, after = queues.cursor[k], starts[k + 1], queues.following[k]
            count = add_range(factor.rows, at, stop, -values[at] * factor.pivots[k], total, count)
            _wait(factor.rows, queues, k, at + 1)
            work, k = work + 20 + stop - at, after
        factor.pivots[j] = pivot = total.values[j]
        if not pivot > 0:
            return -1
        total.values[j], end = 0, starts[j]
        for column in total.touched[:count]:
            if abs(total.values[column]) >= threshold:
                columns[end] = column
                end += 1
            else:
                total.values[column] = 0
        _sort(columns[starts[j] : end])
        for at in range(starts[j], end):
            values[at], total.values[columns[at]] = -total.values[columns[at]] / pivot, 0
        starts[j + 1] = end
        _wait(factor.rows, queues, j, starts[j])
        work += 100 + 50 * (end - starts[j])
    return size


@kernel
def _wait(rows: Sparse, queues: _Queues, row: int, at: int) -> None:
    queues.cursor[row] = at
    if at < rows.starts[row + 1]:
        column = rows.columns[at]
        queues.following[row], queues.head[column] = queues.head[column], row


@kernel
def _sort(keys: Integers) -> None:
    """Shell sort: NumPy's sort allocates."""
    gap = len(keys)
    while gap > 1:
        gap = gap // 3 + 1
        for i in range(gap, len(keys)):
            key, at = keys[i], i
            while at >= gap and keys[at - gap] > key:
                keys[at] = keys[at - gap]
                at -= gap
            keys[at] = key


@kernel
def solve_in_place(factor: IncompleteFactor, block: Floats, live: Booleans) -> None:
    """Overwrite a block B of `LANES` columns with the X for which MX = B.

    The rows of B that are not `live` count as 0, whatever they hold. `live` is left all False.
    """
    values, columns, starts = factor.rows
    for j in range(len(block)):
        if live[j]:
            source = load(block, j)
            for at in range(np.uintp(starts[j]), np.uintp(starts[j + 1])):
                k = columns[at]
                store(
                    block,
                    k,
                    values[at] * source + (load(block, k) if live[k] else filled(block, 0)),
                )
                live[k] = True
    for j in range(len(block) - 1, -1, -1):
        total = row_times(factor.rows, j, block) + TINY  # no decay ends in slow, subnormal numbers
        store(block, j, total + load(block, j) / factor.pivots[j] if live[j] else total)
        live[j] = False


@inlined
def row_times(matrix: Sparse, j: int, block: Floats) -> Vector:
    """Row j of the product with a block of `LANES` columns."""
    total = filled(block, 0)
    for at in range(np.uintp(matrix.starts[j]), np.uintp(matrix.starts[j + 1])):
        total += matrix.values[at] * load(block, matrix.columns[at])
    return total
