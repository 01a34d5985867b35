"""The lasso regression of variable j on the others, from a correlation matrix W:

    minimise  b'Wb / 2 - target'b + sum_k bound_k |b_k|  over b with b_j = 0.

It is solved on a working set of variables, whose block of W is copied out so that a coordinate
update costs the set's size and not p. One vector pass then checks all the other variables.

Coordinate descent does most of the work on the block. Where that is ill-conditioned, exact solves
on the current signs take over. The graphical lasso and the neighbourhood lasso both build on this.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Index, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers.linalg.dense import (
    cholesky,
    clip,
    combine_rows,
    lapack_arguments,
    matrix_buffer,
)
from condgraph.solvers.linalg.vectors import (
    LANES,
    count_lanes,
    filled,
    first_lane,
    larger,
    largest,
    load,
    mirror_tile,
    store,
    total,
)

# Stepping through the coordinates by a prime visits each once. Changing the prime every pass is
# as good as shuffling, which on correlated variables needs far fewer passes than a fixed order.
PRIMES = np.array([1000003, 1299709, 1618033, 2000003, 2718301, 3141601, 4000037, 5772157])
_MAX_EXACT_SOLVES = 40


class Lasso(NamedTuple):
    """A dense lasso: minimise b'Gb / 2 - q'b + sum_k bound_k |b_k|, with diag(G) = 1.

    It occupies the leading entries of buffers that are reused from call to call.
    """

    gram: Floats  # G
    residual: Floats  # q - Gb
    bound: Floats
    factor: Floats  # the rest is scratch for exact solves, always in double precision
    step: Floats
    nonzero: Integers
    lapack: Integers


def allocate_lasso(capacity: int, dtype: type[np.floating]) -> Lasso:
    """Buffers for problems of up to `capacity` variables."""
    gram = matrix_buffer(-(-capacity // LANES) * LANES, capacity, dtype)
    residual, bound = matrix_buffer(2, capacity, dtype)
    factor, step = np.empty((capacity, capacity)), np.empty(capacity)
    return Lasso(
        gram, residual, bound, factor, step, np.empty(capacity, np.uint32), lapack_arguments()
    )


@inlined
def padded(size: int) -> int:
    """Round up to whole vector registers. What lands in the padding is never used."""
    return (size + LANES - 1) // LANES * LANES


@kernel
def solve_lasso(lasso: Lasso, coef: Floats, tolerance: float) -> int:
    """Improve `coef` until a pass moves no entry by more than `tolerance`; return the passes."""
    max_passes = 10 + len(coef) // 8  # passes that cost about as much as one exact solve
    passes = 0
    for _ in range(_MAX_EXACT_SOLVES):
        for _ in range(max_passes):
            passes += 1
            if not _descend(lasso, coef, PRIMES[passes % len(PRIMES)]) > tolerance:
                return passes
        if not _solve_on_signs(lasso, coef):
            break
    return passes


@inlined
def _move(coef: Floats, bound: Floats, k: Index, residual: float) -> float:
    """Minimise over one coordinate, and return its change."""
    move = clip(-coef[k], residual - bound[k], residual + bound[k])
    coef[k] += move
    return move


@inlined
def _next(k: np.uintp, stride: np.uintp, size: np.uintp) -> np.uintp:
    k += stride
    return k - size if k >= size else k


@inlined
def _descend(lasso: Lasso, coef: Floats, prime: int) -> float:
    """One pass of coordinate descent; returns the largest move.

    Four moves share one update of the residual, whose latency is what limits a small problem.
    """
    gram, residual, bound = lasso.gram, lasso.residual, lasso.bound
    size = np.uintp(len(coef))
    stride, d = np.uintp(prime) % size, np.uintp(0)
    longest = coef.dtype.type(0)
    for _ in range(0, len(coef), 4):
        a = _next(d, stride, size)
        b = _next(a, stride, size)
        c = _next(b, stride, size)
        d = _next(c, stride, size)
        da = _move(coef, bound, a, residual[a])
        db = _move(coef, bound, b, residual[b] - da * gram[a, b])
        dc = _move(coef, bound, c, residual[c] - da * gram[a, c] - db * gram[b, c])
        dd = _move(
            coef, bound, d, residual[d] - da * gram[a, d] - db * gram[b, d] - dc * gram[c, d]
        )
        for i in range(0, len(coef), LANES):
            rest = load(residual, i) - da * load(gram, (a, i)) - db * load(gram, (b, i))
            store(residual, i, rest - dc * load(gram, (c, i)) - dd * load(gram, (d, i)))
        longest = max(longest, abs(da), abs(db), abs(dc), abs(dd))
    return longest


@kernel
def _solve_on_signs(lasso: Lasso, coef: Floats) -> bool:
    """Move to the minimum that keeps the signs, dropping each coefficient that meets zero.

    Returns False if G is not positive definite on the non-zero coefficients.
    """
    gram, residual, bound, factor, step, nonzero, lapack = lasso
    # Between copies of a variable, this gives a long step that ends where one of them drops out.
    ridge = len(coef) * np.finfo(gram.dtype).eps
    while True:
        size = 0
        for k in range(len(coef)):
            if coef[k] != 0:
                nonzero[size], step[size] = k, residual[k] - np.copysign(bound[k], coef[k])
                size += 1
        for a in range(size):
            for b in range(a, size):
                factor[a, b] = gram[nonzero[a], nonzero[b]]
            factor[a, a] += ridge
        if not cholesky(factor, size, lapack):
            return False
        substitute(factor, step[:size])

        length, blocking = 1.0, -1
        for a in range(size):
            k = nonzero[a]
            if bound[k] > 0 and coef[k] * (coef[k] + length * step[a]) < 0:
                length, blocking = -coef[k] / step[a], a
        for a in range(size):
            k = nonzero[a]
            old = coef[k]
            coef[k] = 0 if a == blocking else old + length * step[a]
            for i in range(0, len(coef), LANES):
                store(residual, i, load(residual, i) - (coef[k] - old) * load(gram, (k, i)))
        if blocking < 0:
            return True


@inlined
def substitute(factor: Floats, vector: Floats) -> None:
    """Solve U'U x = vector in place."""
    size = len(vector)
    for a in range(size):
        vector[a] = value = vector[a] / factor[a, a]
        row, rest = factor[a, a + 1 : size], vector[a + 1 :]
        for b in range(len(rest)):
            rest[b] -= value * row[b]
    for a in range(size - 1, -1, -1):
        row, rest, total = factor[a, a + 1 : size], vector[a + 1 :], vector[a]
        for b in range(len(rest)):
            total -= row[b] * rest[b]
        vector[a] = total / factor[a, a]


class Regressions(NamedTuple):
    """Working sets and coefficients of several regressions, with scratch for solving one."""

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
    """`count` empty regressions, each with space for `capacity` predictors."""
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
    """A copy of the regressions in this precision, with a `capacity` no less than they have."""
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
    """Regress variable j on the working set in `row`, then add violators among start:stop to it.

    Returns whether the violations of the optimality (KKT) conditions were all within `tolerance`,
    and a count of the operations done. `start` is a multiple of `LANES`.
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
    gram, last = lasso.gram, np.uintp(size - 1)
    for k in range(0, size, 4):  # four rows share each load of a column's number
        a, b, c = np.uintp(k), min(np.uintp(k + 1), last), min(np.uintp(k + 2), last)
        d = min(np.uintp(k + 3), last)
        va, vb, vc, vd = support[a], support[b], support[c], support[d]
        for i in range(min(padded(k + 1), size)):
            v = support[i]
            gram[a, i], gram[b, i] = matrix[va, v], matrix[vb, v]
            gram[c, i], gram[d, i] = matrix[vc, v], matrix[vd, v]
    for k in range(LANES, size, LANES):
        for i in range(0, k, LANES):
            mirror_tile(gram, k, i)
    width = max(padded(size), 4 * LANES if gram.shape[1] > 4 * LANES else 0)  # wider is quicker
    combine_rows(gram, regressions.counting[:size], coef, 0, width, lasso.residual)
    for k in range(size):
        lasso.residual[k] = regressions.target[support[k]] - lasso.residual[k]
        lasso.bound[k] = regressions.bound[support[k]]


@kernel
def list_violators(
    regressions: Regressions, row: int, j: int, start: int, stop: int, tolerance: float
) -> bool:
    """Add the worst violators of optimality to a working set, at most doubling it.

    Returns True if no violation is beyond `tolerance`.
    """
    size, support, excess = regressions.size[row], regressions.support[row], regressions.excess
    count = 0
    for i in range(start, stop, LANES):
        distance = abs(load(regressions.fitted, i) - load(regressions.target, i))
        store(excess, i, distance - load(regressions.bound, i))
        count += count_lanes(load(excess, i) > 0)
    for i in range(stop, padded(stop)):
        count, excess[i] = count - (excess[i] > 0), 0
    count, excess[j] = count - (excess[j] > 0), 0
    for k in range(size):
        count, excess[support[k]] = count - (excess[support[k]] > 0), 0
    if count == 0:
        return True

    # The cut rises to the mean of what is above it, until few enough are left or the rest tie.
    space, count, cut, trial, worst = (
        min(max(16, size), len(support) - size),
        stop + 1,
        0.0,
        0.0,
        0.0,
    )
    while count > space:
        fewer, beyond, most = 0, filled(excess, 0), filled(excess, 0)
        for i in range(start, stop, LANES):
            fewer += count_lanes(load(excess, i) > trial)
            beyond += larger(0, load(excess, i) - trial)
            most = larger(most, load(excess, i))
        worst = largest(most)
        if not 0 < fewer < count:
            break
        cut, count, trial = trial, fewer, trial + total(beyond) / fewer

    end = size + space
    for i in range(start, stop, LANES):
        above = load(excess, i) > cut
        while above and size < end:
            support[size], regressions.coef[row, size] = i + first_lane(above), 0
            size, above = size + 1, above & (above - 1)
    regressions.size[row] = size
    return not worst > tolerance
