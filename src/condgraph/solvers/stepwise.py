"""The stepwise search for a Gaussian graph (Zamar, Ruiz, Lafit and Nogales, 2021).

With e_j the residual of variable j on its neighbours, a forward step joins the pair whose residuals
are most correlated. A backward step then parts the pair whose residuals, each without the other,
are least correlated.

A move changes only two residuals. So each node remembers its best pair as of its last change, which
bounds all of its pairs with nodes that have not changed since; the others are those nodes' concern.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime import progress
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers import least_squares as ls
from condgraph.solvers.least_squares import DETERMINED, LeastSquares
from condgraph.solvers.linalg.dense import combine_rows

FINISHED, CYCLED, TOO_DENSE, _PAUSED, _FULL = range(5)
_FORWARD, _BACKWARD = 0, 1
_MOVES, _EDGES, _HASH, _SAVED_HASH, _NEXT_SAVE = range(5)
_TIE = 1e-12  # scores this close are equal, and the first pair wins
_MOVES_PER_EDGE = 5  # a search can trade edges for ever without an exact repeat
_GATHER_COST = 6  # of picking an entry from a row, in entries of a pass over the whole row
_WORK_PER_CALL = 200_000_000


class _Search(NamedTuple):
    """For each direction and node: the best score (negated, backward), its partner, and when."""

    score: Floats
    partner: Integers
    scored_at: Integers
    changed_at: Integers
    counters: Integers
    vectors: Floats
    max_degree: int


class StepwiseSearch:
    """A search from the empty graph, which can be continued at a lower forward threshold."""

    def __init__(self, correlation: Floats, max_degree: int) -> None:
        size = len(correlation)
        self._matrix, self.fits = correlation, ls.allocate_least_squares(size, max_degree)
        score = np.array([[np.inf], [-np.inf]]).repeat(size, axis=1)
        partner, scored_at = np.zeros((2, size), np.intp), np.full((2, size), -1)
        counters = np.array([0, 0, 0, 0, 1])
        changed_at, vectors = np.zeros(size, np.intp), np.empty((3, size))
        self._search = _Search(score, partner, scored_at, changed_at, counters, vectors, max_degree)

    @property
    def moves(self) -> int:
        return int(self._search.counters[_MOVES])

    def run(self, forward: float, backward: float, max_edges: int) -> int:
        """Step until no pair reaches `forward`; return FINISHED, CYCLED or TOO_DENSE.

        A `backward` threshold of 0 never removes an edge.
        """
        while True:
            status = _run(self.fits, self._matrix, self._search, forward, backward, max_edges)
            if status == _FULL:
                self.fits = ls.enlarged(self.fits)
            elif status != _PAUSED:
                return status
            progress.report(f"Searching: {self._search.counters[_EDGES]:,} edges")


@kernel
def _run(
    fits: LeastSquares,
    matrix: Floats,
    search: _Search,
    forward: float,
    backward: float,
    max_edges: int,
) -> int:
    """Make moves until the search ends, needs more memory, or pauses so that Ctrl-C is heard."""
    counters, size = search.counters, len(matrix)
    work_per_step = 20 * size + 8 * counters[_EDGES] * (1 + fits.usage[ls.LARGEST])
    for _ in range(1 + _WORK_PER_CALL // work_per_step):
        if not ls.has_room(fits):
            return _FULL
        score, j, k = _best_pair(fits, matrix, search, _FORWARD)
        if not (score >= forward and score > _TIE):
            return FINISHED
        if counters[_EDGES] >= max_edges:
            return TOO_DENSE
        _toggle(fits, matrix, search, j, k)
        if backward > 0:
            score, j, k = _best_pair(fits, matrix, search, _BACKWARD)
            if -score <= backward:
                _toggle(fits, matrix, search, j, k)

        # Brent's method: a cycle returns to a graph saved at a power of two.
        too_long = counters[_MOVES] > _MOVES_PER_EDGE * (counters[_EDGES] + size)
        if counters[_HASH] == counters[_SAVED_HASH] or too_long:
            return CYCLED
        if counters[_MOVES] >= counters[_NEXT_SAVE]:
            counters[_SAVED_HASH], counters[_NEXT_SAVE] = counters[_HASH], 2 * counters[_MOVES]
    return _PAUSED


@kernel
def _toggle(fits: LeastSquares, matrix: Floats, search: _Search, j: int, k: int) -> None:
    """Add the edge, or remove it if it is there."""
    counters, adding = search.counters, ls.place_of(fits, j, k) < 0
    counters[_MOVES] += 1
    counters[_EDGES] += 1 if adding else -1
    code = (j * len(matrix) + k + 1) * 6364136223846793005
    counters[_HASH] ^= (code ^ (code >> 29)) * 2685821657736338717
    for node, other in ((j, k), (k, j)):
        if adding:
            ls.add_neighbour(fits, matrix, node, other)
        else:
            ls.remove_neighbour(fits, node, ls.place_of(fits, node, other))
        search.changed_at[node] = counters[_MOVES]
        search.score[_FORWARD, node] = search.score[_BACKWARD, node] = np.inf


@kernel
def _best_pair(
    fits: LeastSquares, matrix: Floats, search: _Search, direction: int
) -> tuple[float, int, int]:
    """The pair with the highest score, rescoring nodes until the leaders are up to date."""
    score, partner, size = search.score[direction], search.partner[direction], len(matrix)
    while True:
        top = -np.inf
        for value in score:
            top = value if value > top else top
        first, stale = size * size, False
        for j in range(size if top > -np.inf else 0):
            if score[j] < top - _TIE:
                continue
            k = partner[j]
            if top == np.inf or search.changed_at[k] > search.scored_at[direction, j]:
                if direction == _FORWARD:
                    score[j], partner[j] = _strongest_candidate(fits, matrix, search, j)
                else:
                    score[j], partner[j] = _weakest_edge(fits, matrix, search, j)
                search.scored_at[direction, j], stale = search.counters[_MOVES], True
            first = min(first, min(j, k) * size + max(j, k))
        if not stale:
            return top, first // size, first % size


@inlined
def _strongest_candidate(
    fits: LeastSquares, matrix: Floats, search: _Search, j: int
) -> tuple[float, int]:
    """The largest |corr(e_j, e_k)| among the nodes k that j may be joined to."""
    size, squares = len(matrix), search.vectors[1]
    if fits.size[j] >= search.max_degree or not fits.variance[j] > DETERMINED:
        return -np.inf, j
    own = search.vectors[0]  # cov(e_j, x_k)
    combine_rows(matrix, ls.neighbours(fits, j), ls.coefficients(fits, j), 0, size, own)
    for k in range(size):
        own[k] = matrix[j, k] - own[k]
    for k in range(size):
        shared, start = own[k], np.uintp(fits.offset[k])  # unsigned, which indexes faster
        first = start >> np.uintp(ls.MEMBER_SHIFT)
        for a in range(np.uintp(fits.size[k])):
            shared -= fits.numbers[start + a] * own[fits.members[first + a]]
        usable = fits.size[k] < search.max_degree and fits.variance[k] > DETERMINED
        squares[k] = shared * shared / fits.variance[k] if usable else -1
    squares[j] = -1
    for k in ls.neighbours(fits, j):
        squares[k] = -1
    while True:
        best = 0
        for k in range(size):
            best = k if squares[k] > squares[best] * (1 + _TIE) + 1e-300 else best
        if not squares[best] >= 0:
            return -np.inf, j
        left = ls.conditional(fits, matrix, j, best)[2]
        if min(left, ls.conditional(fits, matrix, best, j)[2]) > DETERMINED:
            return np.sqrt(squares[best] / fits.variance[j]), best
        squares[best] = -1  # one end's neighbours determine the other end


@inlined
def _weakest_edge(fits: LeastSquares, matrix: Floats, search: _Search, j: int) -> tuple[float, int]:
    """Minus the smallest correlation, over j's edges, of the residuals without that edge."""
    members, weakest, partner = ls.neighbours(fits, j), np.inf, j
    fitted, own, other = search.vectors[0], search.vectors[1], search.vectors[2]
    for a in range(len(members)):
        k: int = np.intp(members[a])  # type: ignore[assignment]
        others = ls.neighbours(fits, k)
        variances = _without(fits, j, a, own) * _without(fits, k, ls.place_of(fits, k, j), other)
        if len(matrix) < _GATHER_COST * len(others):
            combine_rows(matrix, members, own, 0, len(matrix), fitted)
        else:
            for c in range(-1, len(others)):
                i, total = k if c < 0 else np.intp(others[c]), 0.0
                row = matrix[i]
                for b in range(len(members)):
                    total += own[b] * row[members[b]]
                fitted[i] = total
        shared = matrix[j, k] - fitted[k]
        for c in range(len(others)):
            shared -= other[c] * (matrix[j, others[c]] - fitted[others[c]])
        value = abs(shared) / np.sqrt(max(variances, DETERMINED**2))
        if value < weakest - _TIE or (value < weakest + _TIE and k < partner):
            weakest, partner = value, k
    return -weakest, partner


@kernel
def _without(fits: LeastSquares, j: int, place: int, out: Floats) -> float:
    """Write j's coefficients without the neighbour at `place`; return the residual variance."""
    coef, row = ls.coefficients(fits, j), ls.inverse_row(fits, j, place)
    step = coef[place] / row[place]
    for a in range(len(coef)):
        out[a] = coef[a] - step * row[a]
    return fits.variance[j] + step * coef[place]
