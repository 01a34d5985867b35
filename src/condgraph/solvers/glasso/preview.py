"""A quick look along the path of a small graphical lasso, at sixteen penalties at a time.

One small problem cannot keep a vector register busy, and costs less than the Python around it. Here
each lane has its own penalty, and all take the same coordinate steps, in single precision. Nothing
is certified: the results only say which penalties are worth solving.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import kernel
from condgraph.solvers.linalg.dense import matrix_buffer
from condgraph.solvers.linalg.vectors import (
    LANES,
    Vector,
    filled,
    larger,
    load,
    smaller,
    store,
    unless_below,
)

_SETTLED = 1e-4  # the largest move in the last sweep
_DOUBT_PER_SWEEP = _SETTLED / 5  # the slower the moves shrink, the further they have yet to go
_MAX_SWEEPS = 60
_LEAST_PIVOT = 1e-3  # single precision cannot be trusted nearer to a singular matrix
_OVERRUN = 3  # rows of W that are read past its end
_EDGES, _FIT, _DOUBT, _PIVOTS = range(4)  # the rows of the kernel's results


class Preview(NamedTuple):
    """At each penalty, the edges that are beyond doubt, and <S, K> - log det K within `error`."""

    edges: Integers
    deviance: Floats
    error: Floats


def preview(correlation: Floats, alphas: Floats) -> Preview | None:
    """Estimates at decreasing penalties, the first of which empties the graph.

    The result is None if the problems are too ill-conditioned.
    """
    size, count = len(correlation), len(alphas)
    # The padding comes first, where the graph is empty and costs nothing.
    padded = np.full(count + -count % LANES, alphas[0], np.float32)
    padded[-count:] = alphas
    buffer = matrix_buffer((3 * size + _OVERRUN) * size, LANES, np.float32).reshape(-1, size, LANES)
    coef, factor, dual = buffer[:size], buffer[size : 2 * size], buffer[2 * size :]
    target, results = (
        correlation.astype(np.float32, order="C"),
        np.empty((_PIVOTS + size, len(padded))),
    )
    if not _follow(target, padded, dual, coef, factor, np.empty(size + 1, np.uintp), results):
        return None
    found = results[:, -count:]
    deviance = found[_FIT] + np.log(found[_PIVOTS:].prod(axis=0))
    return Preview(found[_EDGES].astype(np.intp), deviance, size / 8 * found[_DOUBT])


@kernel
def _follow(
    target: Floats,
    alphas: Floats,
    dual: Floats,
    coef: Floats,
    factor: Floats,
    support: Integers,
    results: Floats,
) -> bool:
    """Write the results, sixteen penalties from the sixteen before; False on failure."""
    size, last = len(target), filled(dual, alphas[0])
    for j in range(size):
        store(dual, (j, j), 1)
    for first in range(0, len(alphas), LANES):
        alpha = load(alphas, first)
        shrink, last, sweeps = alpha / last, alpha, 1
        for j in range(size):  # W's distance from S shrinks with the box
            for k in range(size):
                distance = load(dual, (j, k)) - target[j, k]
                store(dual, (j, k), target[j, k] + shrink * distance)
        while _sweep(target, alpha, dual, coef, support):
            sweeps += 1
            if sweeps > _MAX_SWEEPS:
                return False

        doubt, edges, fit = _DOUBT_PER_SWEEP * (sweeps + 2), filled(dual, 0), filled(dual, 0)
        for j in range(size):  # column j of K is (1, -b) over the residual variance
            variance, own = filled(dual, 1), filled(dual, 1)
            for k in range(size):
                b = load(coef, (j, k))
                variance -= b * load(dual, (j, k))
                own -= b * target[j, k]
                edges += smaller(abs(unless_below(b, doubt)) * (2 / doubt), 1)
            fit += own / variance
        store(results, (_EDGES, first), edges * 0.5)
        store(results, (_FIT, first), fit)
        store(results, (_DOUBT, first), doubt)

        for j in range(size):  # W = LDL', with L below the diagonal and DL' from it on
            for k in range(j, size):
                entry = load(dual, (j, k))
                for m in range(j):
                    entry -= load(factor, (j, m)) * load(factor, (m, k))
                store(factor, (j, k), entry)
                if k > j:
                    store(factor, (k, j), entry / load(factor, (j, j)))
            pivot = load(factor, (j, j))
            if (pivot > _LEAST_PIVOT) != 2**LANES - 1:
                return False
            store(results, (_PIVOTS + j, first), pivot)
    return True


@kernel
def _sweep(target: Floats, alpha: Vector, dual: Floats, coef: Floats, support: Integers) -> int:
    """One step on each coefficient, and on its entry of W. Returns the lanes that still move."""
    size, moving = len(target), 0
    for j in range(size):
        count = 0
        for k in range(size):
            support[count] = k
            count += (abs(load(coef, (j, k))) > 0) != 0
        for first in range(0, size, 4):  # four sums at a time share their loads
            fitted = second = third = fourth = filled(dual, 0)
            for m in support[:count]:
                b = load(coef, (j, m))
                fitted += b * load(dual, (first, m))
                second += b * load(dual, (first + 1, m))
                third += b * load(dual, (first + 2, m))
                fourth += b * load(dual, (first + 3, m))
            for k in range(first, min(first + 4, size)):
                move = filled(dual, 0)
                if k != j:
                    b, low, high = load(coef, (j, k)), target[j, k] - alpha, target[j, k] + alpha
                    entry = smaller(larger(fitted - b, low), high)
                    move = smaller(larger(0 - b, low - fitted), high - fitted)
                    moving |= larger(abs(move), abs(entry - load(dual, (j, k)))) > _SETTLED
                    if (abs(move) > 0) * ((abs(b) > 0) == 0):
                        support[count] = k
                        count += 1
                    store(coef, (j, k), b + move)
                    store(dual, (j, k), entry)
                    store(dual, (k, j), entry)
                fitted = second + move * load(dual, (k + 1, k))
                second = third + move * load(dual, (k + 2, k))
                third = fourth + move * load(dual, (k + 3, k))
    return moving
