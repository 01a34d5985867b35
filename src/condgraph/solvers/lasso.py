"""A small dense lasso:  minimise  b'Gb / 2 - q'b + sum_k bound_k |b_k|,  with diag(G) = 1.

Coordinate descent does most of the work. Where G is ill-conditioned it crawls, and exact solves
on the current signs take over.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Index, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers.dense import LANES, cholesky, clip, lapack_arguments, matrix_buffer

# Stepping through the coordinates by a prime visits each once. Changing the prime every pass is
# as good as shuffling, which on correlated variables needs far fewer passes than a fixed order.
_PRIMES = np.array([1000003, 1299709, 1618033, 2000003, 2718301, 3141601, 4000037, 5772157])
_MAX_EXACT_SOLVES = 40


class Lasso(NamedTuple):
    """The problem, in the leading entries of buffers that are reused from call to call."""

    gram: Floats  # G
    residual: Floats  # q - Gb
    bound: Floats
    factor: Floats  # the rest is scratch for exact solves, always in double precision
    step: Floats
    nonzero: Integers
    lapack: Integers


def allocate_lasso(capacity: int, dtype: type[np.floating]) -> Lasso:
    """Buffers for problems of up to `capacity` variables."""
    gram = matrix_buffer(capacity, capacity, dtype)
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
    patience = 10 + len(coef) // 8  # passes that cost about as much as one exact solve
    passes = 0
    for _ in range(_MAX_EXACT_SOLVES):
        for _ in range(patience):
            passes += 1
            if not _descend(lasso, coef, _PRIMES[passes % len(_PRIMES)]) > tolerance:
                return passes
        if not _solve_on_signs(lasso, coef):
            break
    return passes


@inlined
def _move(coef: Floats, bound: Floats, k: Index, residual: float) -> float:
    """Minimise over one coordinate, and return its change."""
    old = coef[k]
    free = old + residual
    coef[k] = new = free - clip(free, -bound[k], bound[k])
    return new - old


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
    largest = coef.dtype.type(0)
    for _ in range(0, len(coef), 4):
        a = _next(d, stride, size)
        b = _next(a, stride, size)
        c = _next(b, stride, size)
        d = _next(c, stride, size)
        ga, gb, gc, gd = gram[a], gram[b], gram[c], gram[d]
        da = _move(coef, bound, a, residual[a])
        db = _move(coef, bound, b, residual[b] - da * ga[b])
        dc = _move(coef, bound, c, residual[c] - da * ga[c] - db * gb[c])
        dd = _move(coef, bound, d, residual[d] - da * ga[d] - db * gb[d] - dc * gc[d])
        for i in range(padded(len(coef))):
            residual[i] -= da * ga[i] + db * gb[i] + dc * gc[i] + dd * gd[i]
        largest = max(largest, abs(da), abs(db), abs(dc), abs(dd))
    return largest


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
        _substitute(factor, step[:size])

        length, blocking = 1.0, -1
        for a in range(size):
            k = nonzero[a]
            if bound[k] > 0 and coef[k] * (coef[k] + length * step[a]) < 0:
                length, blocking = -coef[k] / step[a], a
        for a in range(size):
            k = nonzero[a]
            old = coef[k]
            coef[k] = 0 if a == blocking else old + length * step[a]
            move, row = coef[k] - old, gram[k]
            for i in range(len(coef)):
                residual[i] -= move * row[i]
        if blocking < 0:
            return True


@inlined
def _substitute(factor: Floats, vector: Floats) -> None:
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
