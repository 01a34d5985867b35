"""The lasso regression of one variable on the others, from a correlation matrix W:

    minimise  b'Wb / 2 - target'b + sum_k bound_k |b_k|  over b with b_j = 0.

It is solved on a short list of variables, whose block of W is copied out so that a coordinate
update costs the list's length and not p. One vector pass then checks all the other variables.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers.dense import combine_rows, matrix_buffer
from condgraph.solvers.lasso import Lasso, allocate_lasso, padded, solve_lasso


class Regressions(NamedTuple):
    """Lists of predictors, with scratch for solving one at a time."""

    support: Integers  # a row lists one regression's predictors ...
    coef: Floats  # ... and their coefficients ...
    size: Integers  # ... in its first size[row] entries
    variance: Floats  # 1 - b'Wb
    target: Floats  # of the regression at hand, by variable
    bound: Floats
    fitted: Floats  # Wb
    excess: Floats  # by how much each variable breaks its optimality condition
    counting: Integers  # 0, 1, 2, ...
    lasso: Lasso


def allocate_regressions(
    count: int, n_variables: int, capacity: int, dtype: type[np.floating]
) -> Regressions:
    """`count` empty regressions with room for `capacity` predictors each."""
    target, bound, fitted, excess = matrix_buffer(4, n_variables, dtype)
    return Regressions(
        np.zeros((count, capacity), np.uint32),
        np.zeros((count, capacity), dtype),
        np.zeros(count, np.intp),
        np.ones(count),
        target,
        bound,
        fitted,
        excess,
        np.arange(capacity, dtype=np.uint32),
        allocate_lasso(capacity, dtype),
    )


def resized(old: Regressions, capacity: int, dtype: type[np.floating]) -> Regressions:
    """The same regressions, with at least their present room and in this precision."""
    count, used = old.support.shape
    new = allocate_regressions(count, len(old.target), capacity, dtype)
    new.support[:, :used], new.coef[:, :used] = old.support, old.coef
    return new._replace(size=old.size, variance=old.variance)


@kernel
def refine(
    regressions: Regressions,
    row: int,
    matrix: Floats,
    j: int,
    start: int,
    stop: int,
    tolerance: float,
) -> tuple[bool, int]:
    """Regress variable j on the list in `row`, then list the worst violators among start:stop.

    Returns whether the violations were all within `tolerance`, and a count of the work done.
    """
    size, target = regressions.size[row], regressions.target
    support, coef = regressions.support[row], regressions.coef[row]
    lasso, passes = regressions.lasso, 0
    if size:
        _copy_block(regressions, matrix, support[:size], coef[:size])
        passes = solve_lasso(lasso, coef[:size], tolerance)

    kept, explained = 0, 0.0
    for k in range(size):
        if coef[k] != 0:
            explained += np.float64(coef[k]) * (target[support[k]] - lasso.residual[k])
            support[kept], coef[kept] = support[k], coef[k]
            kept += 1
    regressions.size[row], regressions.variance[row] = kept, 1 - explained
    combine_rows(matrix, support[:kept], coef[:kept], start, stop, regressions.fitted)

    work = size * size * passes + (kept + 4) * (stop - start)
    return list_violators(regressions, row, j, start, stop, tolerance), work


@inlined
def _copy_block(regressions: Regressions, matrix: Floats, support: Integers, coef: Floats) -> None:
    """Set up the small lasso on `support`."""
    lasso, size = regressions.lasso, len(support)
    for k in range(size):
        source, row = matrix[support[k]], lasso.gram[k]
        for i in range(size):
            row[i] = source[support[i]]
    combine_rows(lasso.gram, regressions.counting[:size], coef, 0, padded(size), lasso.residual)
    for k in range(size):
        lasso.residual[k] = regressions.target[support[k]] - lasso.residual[k]
        lasso.bound[k] = regressions.bound[support[k]]


@kernel
def list_violators(
    regressions: Regressions, row: int, j: int, start: int, stop: int, tolerance: float
) -> bool:
    """At most double the list, with the worst violators. True if none is beyond `tolerance`."""
    size, support = regressions.size[row], regressions.support[row]
    excess, fitted = regressions.excess[start:stop], regressions.fitted[start:stop]
    wanted, bound = regressions.target[start:stop], regressions.bound[start:stop]
    for i in range(len(excess)):
        excess[i] = abs(fitted[i] - wanted[i]) - bound[i]
    excess[j - start] = 0
    for k in range(size):
        regressions.excess[support[k]] = 0

    cut = excess.dtype.type(0)
    count, total = _above(excess, cut)
    if count == 0:
        return True
    settled = _above(excess, excess.dtype.type(tolerance))[0] == 0
    room = min(max(16, size), len(support) - size)
    while count > room:
        mean = total / excess.dtype.type(count)
        fewer, total = _above(excess, mean)
        if not 0 < fewer < count:  # ties
            break
        cut, count = mean, fewer

    end = size + min(count, room)
    for i in range(len(excess)):
        if excess[i] > cut and size < end:
            support[size], regressions.coef[row, size] = start + i, 0
            size += 1
    regressions.size[row] = size
    return settled


@kernel
def _above(values: Floats, cut: float) -> tuple[int, float]:
    """The count and the sum of the values above `cut`."""
    number = values.dtype.type
    count, total = number(0), number(0)
    for i in range(len(values)):
        above = number(values[i] > cut)  # a product vectorises where a branch does not
        count += above
        total += above * values[i]
    return int(count), total
