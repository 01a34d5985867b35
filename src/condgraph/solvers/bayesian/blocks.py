"""Nodes that have several columns, as a categorical variable has contrasts, and their test.

The columns of one node are uncorrelated. Column j is the first of node j, and further columns come
after those of all nodes, so the sampler knows a neighbour by its first column. A node's regression
is kept for its first column only: the others share its inverse.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers import least_squares as ls
from condgraph.solvers.bayesian.prior import EdgePrior
from condgraph.solvers.least_squares import LeastSquares

_SPENT = 1e-4  # a contrast with less variance than this left tells nothing, and is not counted


class Blocks(NamedTuple):
    """Each node's columns, and room for the test of one pair."""

    width: Integers
    further: Integers  # the node's second column, which the rest follow
    load: Integers  # the columns of the node's neighbours
    columns: Integers  # scratch from here on
    cross: Floats
    solved: Floats
    given: Floats
    scores: Floats  # for each end of the pair


def allocate_blocks(width: Integers, max_predictors: int) -> Blocks:
    """The layout of nodes of these widths, with no edges."""
    further, widest = len(width) + np.cumsum(width - 1) - (width - 1), int(width.max())
    cross, solved = np.empty((2, 2 * widest, min(max_predictors, int(width.sum()))))
    room = np.empty((2 * widest, 2 * widest)), np.empty((2, widest * widest))
    columns = np.empty(2 * widest, np.intp)
    return Blocks(width, further, np.zeros_like(width), columns, cross, solved, *room)


@inlined
def column_of(blocks: Blocks, j: int, a: int) -> int:
    """Column a of node j."""
    return blocks.further[j] + a - 1 if a else j


@kernel
def set_neighbour(
    fits: LeastSquares, blocks: Blocks, matrix: Floats, j: int, k: int, room: int
) -> None:
    """Put k's columns into j's regression while it has fewer than `room`; with 0, take them out."""
    for a in range(blocks.width[k]):
        column = column_of(blocks, k, a)
        place = ls.place_of(fits, j, column)
        if place >= 0 and not room:
            ls.remove_neighbour(fits, j, place)
        elif place < 0 and fits.size[j] < room and ls.has_room(fits):
            ls.add_neighbour(fits, matrix, j, column)


@kernel
def correlate_given(
    fits: LeastSquares, blocks: Blocks, matrix: Floats, noise: Floats, end: int, j: int, k: int
) -> tuple[float, float, float]:
    """Write the correlations of j's and k's contrasts, given the regression of one of the two.

    `end` is 0 for j's and 1 for k's, which must not hold the other. Each node's residuals are made
    uncorrelated, so the squares sum to Pillai's trace. Returns the mean residual variances of j and
    of k, and the product of the shares of those that are not `noise`.
    """
    first, size = blocks.width[j], blocks.width[j] + blocks.width[k]
    node, columns, given = k if end else j, blocks.columns, blocks.given
    members = ls.neighbours(fits, node)
    own = other = own_noise = other_noise = 0.0
    for a in range(size):
        columns[a] = column_of(blocks, j, a) if a < first else column_of(blocks, k, a - first)
        source, cross, solved = matrix[columns[a]], blocks.cross[a], blocks.solved[a]
        for m in range(len(members)):
            cross[m] = source[members[m]]
        for m in range(len(members)):
            solved[m] = _dot(ls.inverse_row(fits, node, m), cross, len(members))
        for b in range(a + 1):
            given[a, b] = source[columns[b]] - _dot(solved, blocks.cross[b], len(members))
        added = 0.0
        if len(noise):
            added = noise[columns[a]]
            for m in range(len(members)):
                added += noise[members[m]] * solved[m] ** 2
        given[a, a] = max(given[a, a], ls.DETERMINED) + added
        if a < first:
            own, own_noise = own + given[a, a], own_noise + added
        else:
            other, other_noise = other + given[a, a], other_noise + added
    _whiten(given, first, size)
    for a in range(first, size):
        for b in range(first):
            blocks.scores[end, (a - first) * first + b] = given[a, b]
    return own / first, other / (size - first), (1 - own_noise / own) * (1 - other_noise / other)


@kernel
def _dot(x: Floats, y: Floats, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += x[i] * y[i]
    return total


@kernel
def _whiten(given: Floats, first: int, size: int) -> None:
    """Gram-Schmidt within the columns before `first` and within the rest, on a lower triangle."""
    for a in range(size):
        scale = 1 / np.sqrt(given[a, a]) if given[a, a] > _SPENT else 0.0
        for b in range(a + 1, size):
            given[b, a] *= scale
        shared = first if a >= first else 0
        for c in range(shared):
            given[a, c] *= scale
        for b in range(a + 1, size):
            for c in range(a + 1, min(b + 1, size if shared else first)):
                given[b, c] -= given[b, a] * given[c, a]
            for c in range(shared):
                given[b, c] -= given[b, a] * given[a, c]


@kernel
def block_bayes_factor(
    prior: EdgePrior, statistic: float, freedom: int, information: float, shares: Floats
) -> float:
    """The evidence from a chi-squared statistic, and the shares of the prior's strengths.

    The parameters point in any direction. Their length is the strength times the fourth root of
    their number, at which an edge is as easy to find as one with a single parameter.
    """
    largest, total = -np.inf, 0.0
    for q in range(len(prior.strength)):
        shift = (information * prior.strength[q]) ** 2 * np.sqrt(freedom)
        # Laplace's approximation to the ratio of the noncentral and the central densities.
        u = 2 * np.sqrt(shift * statistic) / freedom
        y = u / (np.sqrt(u * u + 1) + 1)
        log_ratio = (freedom * u * y - shift + (freedom - 1) * np.log1p(-y * y)) / 2
        shares[q] = (
            log_ratio + np.log(prior.weight[0, q] + prior.weight[1, q]) - np.log1p(y * y) / 2
        )
        largest = max(largest, shares[q])
    for q in range(len(prior.strength)):
        shares[q] = np.exp(shares[q] - largest)
        total += shares[q]
    for q in range(len(prior.strength)):
        shares[q] /= total
    return total * np.exp(min(largest, 600.0))
