"""The E-step for Gaussian rows with missing cells: their conditional means and covariances.

Under a precision K and a mean u, the missing cells m of a row x have the covariance C = inv(K_mm).
Whatever they hold, adding C (K u - K x)_m makes them their conditional means.

The blocks K_mm are small and many, so each place of a vector register inverts one of its own.
"""

from typing import NamedTuple, Self

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.matrices import invert_definite
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers.linalg.dense import dot, matrix_buffer
from condgraph.solvers.linalg.vectors import NARROW, filled_narrow, store
from condgraph.solvers.linalg.vectors import load_narrow as load

_WORK_PER_CALL = 10**9
_PANEL = 8  # pivots that share a pass over the block
_CACHED = 48  # rows of `right` that fit in the nearest cache
_LAPACK_FROM = 600  # missing cells in a row


class IncompleteRows(NamedTuple):
    """Rows with missing cells, sorted by their number of those and then by their pattern."""

    values: Floats
    missing: Booleans  # a row per pattern
    starts: Integers  # each pattern's first row, and then the number of rows
    counts: Integers  # of each pattern's missing cells
    weights: Floats  # of the rows

    @classmethod
    def of(
        cls, columns: Floats, seen: Booleans, chosen: Booleans, weights: Floats | None = None
    ) -> Self:
        """The `chosen` rows of a table that is held with a row of `columns` per variable."""
        missing = np.logical_not(seen.T, order="C")
        packed, order = np.packbits(missing, axis=1), np.flatnonzero(chosen)
        counts = len(seen) - seen.sum(axis=0, dtype=np.min_scalar_type(len(seen)))
        order = order[np.lexsort([*packed[order].T, counts[order]])]
        is_first = np.ones(len(order) + 1, bool)
        is_first[1:-1] = np.diff(packed[order], axis=0).any(axis=1)
        starts = np.flatnonzero(is_first)
        firsts, values = order[starts[:-1]], np.ascontiguousarray(columns.T[order])
        weights = np.ones(len(order)) if weights is None else weights[order]
        return cls(values, missing[firsts], starts, counts[firsts].astype(np.intp), weights)


class _Scratch(NamedTuple):
    """For `NARROW` patterns at once, which are the last axis of the arrays of numbers."""

    block: Floats  # the lower triangle of K_mm, and then of -C
    left: Floats  # updates that `block` has yet to get: it stands for block - left @ right.T
    right: Floats
    cells: Integers  # a row per pattern


def impute_missing(rows: IncompleteRows, mean: Floats, precision: Floats) -> Floats:
    """Write conditional means into the missing cells; return their covariances' weighted sum."""
    size, n_small = len(mean), int(np.searchsorted(rows.counts, _LAPACK_FROM))
    most = int(rows.counts[:n_small].max(initial=1))
    block, left, right = (_vectors(most, length) for length in (most, _PANEL, _PANEL))
    scratch = _Scratch(block, left, right, np.empty((NARROW, size + 1), np.uint32))
    potential, half = precision @ mean, np.zeros((size, size))
    step = NARROW * max(_WORK_PER_CALL // most**3, 1)
    for first in range(0, n_small, step):
        _impute(rows, first, min(first + step, n_small), precision, potential, scratch, half)
    half += half.T
    np.fill_diagonal(half, half.diagonal() / 2)
    for pattern in range(n_small, len(rows.counts)):
        cells, own = np.flatnonzero(rows.missing[pattern]), slice(*rows.starts[pattern:][:2])
        covariance = invert_definite(precision[np.ix_(cells, cells)])
        assert covariance is not None  # the precision is definite
        gradient = potential[cells] - rows.values[own] @ precision[cells].T
        rows.values[own, cells] += gradient @ covariance
        half[np.ix_(cells, cells)] += rows.weights[own].sum() * covariance
    return half


def _vectors(rows: int, columns: int) -> Floats:
    """An aligned matrix of vectors. Rows of odd length spread a column over the cache's sets."""
    length = rows * (columns | 1) * NARROW
    return matrix_buffer(1, length, np.float64)[0, :length].reshape(rows, -1, NARROW)


@kernel
def _impute(
    rows: IncompleteRows,
    first: int,
    last: int,
    precision: Floats,
    potential: Floats,
    scratch: _Scratch,
    half: Floats,
) -> None:
    """Impute the patterns first:last, and add one triangle of each row's C to `half`."""
    block, vectors, cells = scratch.block, scratch.left, scratch.cells
    for batch in range(first, last, NARROW):
        used, starts, counts = min(NARROW, last - batch), rows.starts[batch:], rows.counts[batch:]
        size, longest = counts[used - 1], 0
        for place in range(used):
            count, missing = np.uintp(0), rows.missing[batch + place]
            for j in range(len(missing)):
                cells[place, count] = j
                count += np.uintp(missing[j])
            longest = max(longest, starts[place + 1] - starts[place])

        for a in range(size):
            for b in range(a + 1):  # the identity pads a smaller block
                store(block, (a, b), filled_narrow(block, a == b))
            for place in range(used):
                if a < counts[place]:
                    source, own = precision[cells[place, a]], cells[place]
                    for b in range(a + 1):
                        block[a, b, place] = source[own[b]]
        _invert(scratch, size)

        for place in range(used):
            weight, own = 0.0, cells[place]
            for i in range(starts[place], starts[place + 1]):
                weight += rows.weights[i]
            for a in range(counts[place]):
                target = half[own[a]]
                for b in range(a + 1):
                    target[own[b]] -= weight * block[a, b, place]

        for i in range(longest):  # each pattern's i-th row
            for a in range(size):
                store(vectors, (a, 0), filled_narrow(block, 0))
            for place in range(used):
                if starts[place] + i < starts[place + 1]:
                    row = rows.values[starts[place] + i]
                    for a in range(counts[place]):
                        j = cells[place, a]
                        vectors[a, 0, place] = dot(precision[j], row) - potential[j]
            _multiply(block, size, vectors)
            for place in range(used):
                if starts[place] + i < starts[place + 1]:
                    row = rows.values[starts[place] + i]
                    for a in range(counts[place]):
                        row[cells[place, a]] += vectors[a, 1, place]


@inlined
def _invert(scratch: _Scratch, size: int) -> None:
    """Replace the block by minus its inverse, by the sweep operator on each variable in turn.

    A sweep clears the pivot's row and column, and subtracts an outer product.
    """
    block, left, right = scratch.block, scratch.left, scratch.right
    zero = filled_narrow(block, 0)
    for first in range(0, size, _PANEL):
        for a in range(size):
            for t in range(_PANEL):
                store(left, (a, t), zero)
                store(right, (a, t), zero)
        for t in range(min(_PANEL, size - first)):
            k = first + t
            for a in range(size):
                entry = load(block, (max(a, k), min(a, k)))
                for s in range(t):
                    entry = entry - load(left, (a, s)) * load(right, (k, s))
                store(right, (a, t), entry)
                store(block, (max(a, k), min(a, k)), zero)
            scale = 1 / load(right, (k, t))
            for s in range(t):
                store(left, (k, s), zero)
                store(right, (k, s), zero)
            store(right, (k, t), filled_narrow(block, -1))
            for a in range(size):
                store(left, (a, t), scale * load(right, (a, t)))
        for start in range(0, size, _CACHED):
            for a in range(start, size):
                _update(scratch, a, start, min(start + _CACHED, a + 1))


@inlined
def _update(scratch: _Scratch, a: int, start: int, stop: int) -> None:
    """Subtract left @ right.T from a part of row `a`, with that row of `left` in registers."""
    block, left, right = scratch.block, scratch.left, scratch.right
    l0, l1, l2, l3 = load(left, (a, 0)), load(left, (a, 1)), load(left, (a, 2)), load(left, (a, 3))
    l4, l5, l6, l7 = load(left, (a, 4)), load(left, (a, 5)), load(left, (a, 6)), load(left, (a, 7))
    for b in range(start, stop):
        entry = load(block, (a, b)) - l0 * load(right, (b, 0)) - l1 * load(right, (b, 1))
        entry = entry - l2 * load(right, (b, 2)) - l3 * load(right, (b, 3))
        entry = entry - l4 * load(right, (b, 4)) - l5 * load(right, (b, 5))
        store(block, (a, b), entry - l6 * load(right, (b, 6)) - l7 * load(right, (b, 7)))


@inlined
def _multiply(block: Floats, size: int, vectors: Floats) -> None:
    """Set the second column of `vectors` to the symmetric block times their first."""
    for a in range(size):
        given = load(vectors, (a, 0))
        total = load(block, (a, a)) * given
        for b in range(a):
            total = total + load(block, (a, b)) * load(vectors, (b, 0))
            store(vectors, (b, 1), load(vectors, (b, 1)) + load(block, (a, b)) * given)
        store(vectors, (a, 1), total)
