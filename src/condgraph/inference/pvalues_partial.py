"""Each pair's partial correlation, given all the other variables or given its two neighbourhoods.

Results have an entry per pair j < k, in the order of `numpy.triu_indices`: the correlation, which
is NaN where a variable is determined by the given ones, and how many those are.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Floats, Integers
from condgraph.core.gaussian import invert_definite
from condgraph.runtime.jit import inlined, kernel, read_only
from condgraph.runtime.threads import each
from condgraph.solvers.least_squares import DETERMINED

_NODES_PER_TASK = 64


class _Factor(NamedTuple):
    """The Cholesky factor of the given variables, which grows by one at a time."""

    members: Integers
    rows: Floats
    inverse_pivots: Floats


def given_all(matrix: Floats, n_varying: int) -> tuple[Floats, Floats]:
    """From the inverse of the correlation matrix. All are NaN if it has none."""
    first, second = np.triu_indices(len(matrix), 1)
    counts, inverse = np.full(len(first), n_varying - 2.0), invert_definite(matrix.copy())
    if inverse is None or inverse.diagonal().max() * DETERMINED > 1:
        return np.full(len(first), np.nan), counts
    root = np.sqrt(inverse.diagonal())
    return -inverse[first, second] / (root[first] * root[second]), counts


def given_neighbours(
    matrix: Floats, neighbours: "sparse.csr_array[np.float64]", n_jobs: int | None
) -> tuple[Floats, Floats]:
    """`neighbours` has a row for each variable, and need not be symmetric."""
    starts, columns = neighbours.indptr.astype(np.intp), neighbours.indices.astype(np.intp)
    task = partial(_task, read_only(matrix), starts, columns)
    firsts = range(0, len(matrix) - 1, _NODES_PER_TASK)
    correlations, counts = np.hstack(list(each(task, firsts, "Testing each pair", n_jobs)))
    return correlations, counts


def _task(matrix: Floats, starts: Integers, columns: Integers, first: int) -> Floats:
    size, most = len(matrix), 2 * int(np.diff(starts).max()) + 2
    factor = _Factor(np.empty(most, np.intp), np.empty((most, most)), np.empty(most))
    parts = []
    for j in range(first, min(first + _NODES_PER_TASK, size - 1)):
        parts.append(np.empty((2, size - j - 1)))
        _later_pairs(j, matrix, starts, columns, factor, parts[-1])
    return np.hstack(parts)


@kernel
def _later_pairs(
    j: int, matrix: Floats, starts: Integers, columns: Integers, factor: _Factor, results: Floats
) -> None:
    """The factor of j's own neighbours serves every k that is not one of them."""
    own, n_own, is_whole = columns[starts[j] : starts[j + 1]], 0, False
    for k in range(j + 1, len(matrix)):
        is_neighbour = False
        for member in own:
            is_neighbour |= member == k
        if is_neighbour or not is_whole:
            n_own, is_whole = _extend(matrix, factor, 0, own, k), not is_neighbour
        count = _extend(matrix, factor, n_own, columns[starts[k] : starts[k + 1]], j)
        first = _regress(matrix, factor, count, j, factor.rows[count])
        second = _regress(matrix, factor, count, k, factor.rows[count + 1])
        product = matrix[j, k]
        for c in range(count):
            product -= factor.rows[count, c] * factor.rows[count + 1, c]
        is_left = min(first, second) > DETERMINED
        results[0, k - j - 1] = product / np.sqrt(first * second) if is_left else np.nan
        results[1, k - j - 1] = count


@kernel
def _extend(matrix: Floats, factor: _Factor, count: int, added: Integers, skipped: int) -> int:
    """Add the variables that the first `count` do not determine, and return the new count."""
    for variable in added:
        variance = _regress(matrix, factor, count, variable, factor.rows[count])
        if variable != skipped and variance > DETERMINED:
            factor.members[count], factor.inverse_pivots[count] = variable, 1 / np.sqrt(variance)
            count += 1
    return count


@inlined
def _regress(matrix: Floats, factor: _Factor, count: int, variable: int, row: Floats) -> float:
    """Write the variable's row of the factor, and return its residual variance."""
    variance = 1.0
    for b in range(count):
        entry = matrix[factor.members[b], variable]
        for c in range(b):
            entry -= row[c] * factor.rows[b, c]
        row[b] = entry * factor.inverse_pivots[b]
        variance -= row[b] * row[b]
    return variance
