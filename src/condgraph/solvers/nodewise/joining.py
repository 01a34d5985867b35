"""Join the nodes' regressions into one symmetric matrix."""

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.runtime.jit import kernel
from condgraph.solvers.linalg.sparse import Sparse, allocate_sparse


def joined_precision(coef: Sparse, variance: Floats, both_ends: bool) -> Sparse:
    """The mean of the two ends' estimates of each K_jk, which are -coef_jk / variance_j.

    With `both_ends`, only the pairs that both regressions chose. The rows come out sorted.
    """
    size, count = len(variance), len(coef.values)
    mirrored, ordered = allocate_sparse(size, count), allocate_sparse(size, count)
    _transpose(coef, mirrored)
    _transpose(mirrored, ordered)  # the quickest way to sort
    values, columns, starts = joined = allocate_sparse(size, 2 * count + size)
    _merge(ordered, mirrored, 1 / variance, both_ends, joined)
    return Sparse(values[: starts[-1]], columns[: starts[-1]], starts)


@kernel
def _transpose(matrix: Sparse, out: Sparse) -> None:
    ends = out.starts[1:]  # each begins as its row's start
    for k in matrix.columns:
        ends[k] += 1
    total = 0
    for k in range(len(ends)):
        ends[k], total = total, total + ends[k]
    for j in range(len(ends)):
        for entry in range(matrix.starts[j], matrix.starts[j + 1]):
            k = matrix.columns[entry]
            out.values[ends[k]], out.columns[ends[k]] = matrix.values[entry], j
            ends[k] += 1


@kernel
def _merge(own: Sparse, other: Sparse, diagonal: Floats, both_ends: bool, out: Sparse) -> None:
    size, count = len(diagonal), 0
    for j in range(size):
        a, b, middle = own.starts[j], other.starts[j], j
        while True:
            left = np.intp(own.columns[a]) if a < own.starts[j + 1] else size
            right = np.intp(other.columns[b]) if b < other.starts[j + 1] else size
            k = min(left, right)
            if middle < k:
                out.values[count], out.columns[count] = diagonal[j], j
                count, middle = count + 1, size
            if k == size:
                break
            # Added in order of size, so that both rows round alike.
            mine = own.values[a] * diagonal[j] if left == k else 0.0
            theirs = other.values[b] * diagonal[k] if right == k else 0.0
            value = -(min(mine, theirs) + max(mine, theirs)) / 2
            out.values[count], out.columns[count] = value, k
            count += (value != 0) & ((left == right) | (not both_ends))
            a, b = a + (left == k), b + (right == k)
        out.starts[j + 1] = count
