"""Sparse matrices in the form that kernels take, and operations on sparse precision matrices."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.runtime.jit import kernel


class Sparse(NamedTuple):
    """A square matrix as compressed sparse rows (CSR), without SciPy's cost per object."""

    values: Floats
    columns: Integers
    starts: Integers

    @staticmethod
    def from_dense(matrix: Floats) -> "Sparse":
        stored = matrix != 0
        columns = np.broadcast_to(np.arange(len(matrix), dtype=np.uint32), matrix.shape)[stored]
        return Sparse(matrix[stored], columns, np.r_[0, stored.sum(axis=1).cumsum()])

    @staticmethod
    def from_scipy(matrix: "sparse.csr_array[np.float64]") -> "Sparse":
        matrix.sort_indices()
        return Sparse(matrix.data, matrix.indices.astype(np.uint32), matrix.indptr.astype(np.intp))

    @staticmethod
    def from_edges(one: Integers, other: Integers, size: int) -> "Sparse":
        """Ones on the diagonal, and on both sides of it for these distinct pairs."""
        nodes = np.arange(size)
        rows, columns = np.concatenate((one, other, nodes)), np.concatenate((other, one, nodes))
        rows, columns = np.divmod(np.sort(rows * size + columns), size)
        starts = rows.searchsorted(np.arange(size + 1))
        return Sparse(np.ones(len(rows)), columns.astype(np.uint32), starts)

    def to_scipy(self) -> "sparse.csr_array[np.float64]":
        size = len(self.starts) - 1
        indices = self.columns.astype(np.int32), self.starts.astype(np.int32)
        return sparse.csr_array((self.values, *indices), shape=(size, size))

    def rows(self) -> Integers:
        """The row of each entry."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.uint32), np.diff(self.starts))

    def trimmed(self) -> "Sparse":
        """A view without the space after the last row."""
        used = self.starts[-1]
        return Sparse(self.values[:used], self.columns[:used], self.starts)

    def has_pattern_of(self, other: "Sparse") -> bool:
        same_rows = np.array_equal(self.starts, other.starts)
        return same_rows and np.array_equal(self.columns, other.columns)

    def diagonal(self) -> Floats:
        """The diagonal, all of which must be stored."""
        return self.values[self.rows() == self.columns]


def allocate_sparse(n_rows: int, capacity: int) -> Sparse:
    """Empty rows, with space for `capacity` entries in all."""
    return Sparse(np.empty(capacity), np.empty(capacity, np.uint32), np.zeros(n_rows + 1, np.intp))


def with_room(matrix: Sparse, row: int, count: int) -> Sparse:
    """The rows before `row`, with space for `count` more entries: a copy only if they lack it."""
    used = matrix.starts[row]
    if used + count <= len(matrix.values):
        return matrix
    values, columns, _ = allocate_sparse(0, 2 * used + count)
    values[:used], columns[:used] = matrix.values[:used], matrix.columns[:used]
    return Sparse(values, columns, matrix.starts)


def partial_correlations(precision: Sparse) -> "tuple[sparse.csr_array[np.float64], Floats]":
    """The partial correlations -K_jk / sqrt(K_jj K_kk) of a precision K, and each sqrt(K_jj)."""
    size = len(precision.starts) - 1
    root, count = np.empty(size), len(precision.values) - size
    values, columns = np.empty(count), np.empty(count, np.int32)
    _normalise(precision, root, values, columns)
    starts = (precision.starts - np.arange(size + 1)).astype(np.int32)
    return sparse.csr_array((values, columns, starts), shape=(size, size)), root


@kernel
def _normalise(precision: Sparse, root: Floats, values: Floats, columns: Integers) -> None:
    for j in range(len(root)):
        for k in range(precision.starts[j], precision.starts[j + 1]):
            if precision.columns[k] == j:
                root[j] = np.sqrt(precision.values[k])
    count = 0
    for j in range(len(root)):
        for k in range(precision.starts[j], precision.starts[j + 1]):
            i = precision.columns[k]
            if i != j:
                values[count], columns[count] = -precision.values[k] / (root[j] * root[i]), i
                count += 1


def label_components(graph: Sparse) -> tuple[Integers, Floats]:
    """An order in which each connected component is a range, and 0 where one starts, else 1."""
    size = len(graph.starts) - 1
    order, link = np.empty(size, np.uint32), np.ones(size)
    _breadth_first(graph, np.zeros(size, np.bool_), order, link)
    return order, link


@kernel
def _breadth_first(graph: Sparse, seen: Booleans, order: Integers, link: Floats) -> None:
    head = tail = 0
    for root in range(len(order)):
        if seen[root]:
            continue
        order[tail], link[tail], seen[root] = root, 0, True
        tail += 1
        while head < tail:
            v = order[head]
            head += 1
            for u in graph.columns[graph.starts[v] : graph.starts[v + 1]]:
                if not seen[u]:
                    order[tail], seen[u] = u, True
                    tail += 1
