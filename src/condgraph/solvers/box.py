"""The graphical lasso's dual:  maximise log det W  over the box  |W - target| <= bound.

Kernels see the problem rescaled so that diag(W) = 1, and reordered so that each connected
component is a range of positions.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import kernel

FORBIDDEN = 1e30  # stands for an infinite penalty: it fits single precision, and 0 times it is 0


class Box(NamedTuple):
    """One problem. Matrices are indexed by variable and vectors by position."""

    matrix: Floats  # the covariance, in its own order and units
    weights: Floats  # the penalty of each pair relative to alpha, or no rows for all ones
    free_start: Integers  # the unpenalised pairs, as a row of positions for each variable
    free: Integers
    order: Integers  # the variable at each position
    position: Integers  # and the position of each variable
    scale: Floats  # target_jk = matrix_jk scale_j scale_k
    unit: Floats  # bound_jk = alpha weights_jk unit_j unit_k
    start: Integers  # the component of position j is start[j]:stop[j]
    stop: Integers
    alpha: float


def blocks(box: Box, matrix: Floats) -> Iterator[tuple[slice, Floats]]:
    """The range and the block of each component of two or more variables."""
    for start in np.unique(box.start[box.stop - box.start > 1]):
        part = slice(start, box.stop[start])
        yield part, matrix[part, part]


@kernel
def load_target(box: Box, j: int, out: Floats) -> None:
    """Write row j of the target, within j's component."""
    start, stop = box.start[j], box.stop[j]
    source, own = box.matrix[box.order[j]], box.scale[j]
    order, scale, row = box.order[start:stop], box.scale[start:stop], out[start:stop]
    for i in range(len(row)):
        row[i] = source[order[i]] * (own * scale[i])
    out[j] = 1


@kernel
def load_bound(box: Box, j: int, out: Floats) -> None:
    """Write row j of the bounds, within j's component."""
    start, stop = box.start[j], box.stop[j]
    own, unit, row = box.alpha * box.unit[j], box.unit[start:stop], out[start:stop]
    if len(box.weights):
        weights, order = box.weights[box.order[j]], box.order[start:stop]
        for i in range(len(row)):
            weight = weights[order[i]]
            row[i] = FORBIDDEN if weight == np.inf else min(own * unit[i] * weight, FORBIDDEN)
    else:
        for i in range(len(row)):
            row[i] = min(own * unit[i], FORBIDDEN)
    for k in range(box.free_start[box.order[j]], box.free_start[box.order[j] + 1]):
        out[box.free[k]] = 0
    out[j] = 0


@kernel
def order_by_linkage(
    matrix: Floats, weights: Floats, unit: Floats, order: Integers, link: Floats
) -> None:
    """Order the variables so that, at every penalty, each component is a range.

    The components at alpha are those of the pairs with |S_jk| / (weights_jk unit_j unit_k) > alpha.
    Prim's algorithm exhausts a component before it leaves it, whatever alpha is, so one starts
    wherever `link`, the strength with which a variable joined those before it, is at most alpha.
    `order` arrives as any permutation, and `link` as zeros.
    """
    for done in range(len(order) - 1):
        j = order[done]
        source, rest, strength = matrix[j], order[done + 1 :], link[done + 1 :]
        best, strongest = 0, -1.0
        for i in range(len(rest)):
            k = rest[i]
            pull = abs(source[k]) / (unit[j] * unit[k])
            if len(weights) and pull > 0:
                pull /= weights[j, k]
            strength[i] = pull = max(strength[i], pull)
            if pull > strongest:
                best, strongest = i, pull
        rest[0], rest[best] = rest[best], rest[0]
        strength[0], strength[best] = strength[best], strength[0]


@kernel
def split_components(link: Floats, alpha: float, start: Integers, stop: Integers) -> int:
    """Write each position's range at this penalty, and return the longest length."""
    first, longest = 0, 0
    for j in range(1, len(link) + 1):
        if j == len(link) or link[j] <= alpha:
            for i in range(first, j):
                start[i], stop[i] = first, j
            first, longest = j, max(longest, j - first)
    return longest
