"""The E-step for Gaussian rows with missing cells: their conditional means and covariances.

Under a precision K and a mean u, the missing cells m of a row x have the covariance C = inv(K_mm).
Whatever they hold, adding C (K u - K x)_m makes them their conditional means.
"""

from typing import NamedTuple, Self

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers.linalg.dense import combine_rows, dot, matrix_buffer

_WORK_PER_CALL = 10**9


class IncompleteRows(NamedTuple):
    """Rows with missing cells, sorted so that equal patterns of missingness are adjacent."""

    values: Floats
    missing: Booleans  # a row per pattern
    starts: Integers  # each pattern's first row, and then the number of rows
    max_missing: int  # in one row
    weights: Floats  # of the rows

    @classmethod
    def of(
        cls, columns: Floats, seen: Booleans, chosen: Booleans, weights: Floats | None = None
    ) -> Self:
        """The `chosen` rows of a table that is held with a row of `columns` per variable."""
        missing = np.logical_not(seen.T, order="C")
        packed, order = np.packbits(missing, axis=1), np.flatnonzero(chosen)
        order = order[np.lexsort(packed[order].T)]
        is_first = np.ones(len(order) + 1, bool)
        is_first[1:-1] = np.diff(packed[order], axis=0).any(axis=1)
        starts = np.flatnonzero(is_first)
        patterns = missing[order[starts[:-1]]]
        max_missing = int(patterns.sum(axis=1).max(initial=1))
        weights = np.ones(len(order)) if weights is None else weights[order]
        return cls(np.ascontiguousarray(columns.T[order]), patterns, starts, max_missing, weights)


class _Scratch(NamedTuple):
    block: Floats  # K_mm, then its factor, then C
    cells: Integers
    picked: Integers
    weights: Floats
    row: Floats


def impute_missing(rows: IncompleteRows, mean: Floats, precision: Floats) -> Floats:
    """Write conditional means into the missing cells; return their covariances' weighted sum."""
    size, max_missing = len(mean), rows.max_missing
    indices, numbers = np.empty((2, size), np.uint32), np.empty((2, size))
    scratch = _Scratch(matrix_buffer(max_missing, max_missing, np.float64), *indices, *numbers)
    # The factor of a sparse K_mm stays sparser if variables with few neighbours come first.
    order = np.argsort(np.count_nonzero(precision, axis=1), kind="stable").astype(np.uint32)
    potential, half = precision @ mean, np.zeros((size, size))
    step = max(_WORK_PER_CALL // max_missing**3, 1)
    for first in range(0, len(rows.missing), step):
        last = min(first + step, len(rows.missing))
        _impute(rows, first, last, order, precision, potential, scratch, half)
    half += half.T
    np.fill_diagonal(half, half.diagonal() / 2)
    return half


@kernel
def _impute(
    rows: IncompleteRows,
    first: int,
    last: int,
    order: Integers,
    precision: Floats,
    potential: Floats,
    scratch: _Scratch,
    half: Floats,
) -> None:
    """Impute the patterns first:last, and add one triangle of each row's C to `half`."""
    block, cells, gradient = scratch.block, scratch.cells, scratch.row
    for pattern in range(first, last):
        count, start, stop = 0, rows.starts[pattern], rows.starts[pattern + 1]
        for j in order:
            cells[count] = j
            count += rows.missing[pattern, j]
        for a in range(count):
            source, target, later = precision[cells[a]], block[a, a:count], cells[a:count]
            for b in range(len(later)):
                target[b] = source[later[b]]
        _factor(scratch, count)
        _invert(scratch, count)
        weight = 0.0
        for i in range(start, stop):
            weight += rows.weights[i]
        for a in range(count):
            source, target, later = block[a, a:count], half[cells[a]], cells[a:count]
            for b in range(len(later)):
                target[later[b]] += weight * source[b]
        for i in range(start, stop):
            for a in range(count):
                gradient[a] = potential[cells[a]] - dot(precision[cells[a]], rows.values[i])
            for a in range(count):
                rows.values[i, cells[a]] += dot(gradient[:count], block[a])


@inlined
def _factor(scratch: _Scratch, size: int) -> None:
    """Overwrite the upper triangle with U, where the block is U' inv(diag U) U, skipping zeros."""
    block, picked, weights = scratch.block, scratch.picked, scratch.weights
    for a in range(size):
        count = 0
        for k in range(a):
            picked[count], weights[count] = k, block[k, a] * block[k, k]
            count += block[k, a] != 0
        combine_rows(block, picked[:count], weights, a, size, scratch.row)
        target, change = block[a, a:size], scratch.row[a:size]
        for b in range(len(target)):
            target[b] -= change[b]
        target[0] = 1 / target[0]  # the diagonal is kept inverted


@inlined
def _invert(scratch: _Scratch, size: int) -> None:
    """From the factor to the whole inverse, last row first, by Takahashi's equations."""
    block, picked, weights = scratch.block, scratch.picked, scratch.weights
    for a in range(size - 1, -1, -1):
        row, count = block[a], 0
        for k in range(a + 1, size):
            picked[count], weights[count] = k, -row[k] * row[a]
            count += row[k] != 0
        combine_rows(block, picked[:count], weights, a + 1, size, row)
        for k in range(count):
            row[a] += weights[k] * row[picked[k]]
        for k in range(a + 1, size):
            block[k, a] = row[k]
