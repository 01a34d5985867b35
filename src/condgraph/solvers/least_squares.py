"""Each variable's least-squares regression on its neighbours, updated one neighbour at a time.

Everything comes from a correlation matrix R, or its factor. A node with m neighbours keeps the
inverse of their block of R, so that trying, adding or removing one costs m^2.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.runtime.memory import require_bytes
from condgraph.solvers.linalg.factor import entry
from condgraph.solvers.linalg.sparse import Sparse, allocate_sparse

DETERMINED = 1e-9  # a variable with less variance than this left is a function of the others
_FIRST_CAPACITY = 8
# A block has over 2**3 numbers per neighbour, so lists at offset >> 3 in `members` never overlap.
MEMBER_SHIFT = 3
_MODEST_POOL = 2**25  # numbers: taking this many a little early does no harm
_USED, LARGEST, _LIMIT = range(3)
_REMEDY = (
    "The graph is very dense. Use method='glasso' (--method glasso), whose memory does not "
    "depend on the graph, or keep fewer columns."
)


class LeastSquares(NamedTuple):
    """All nodes' regressions, in two pools.

    A node with space for c neighbours owns a block of c (c + 1) `numbers`: its coefficients, and
    then the rows of its inverse. A node that outgrows its block moves to the end of the pool.
    """

    size: Integers  # the number of neighbours
    capacity: Integers
    offset: Integers  # of the block
    variance: Floats  # of the residual
    members: Integers  # the neighbours
    numbers: Floats
    usage: Integers  # the numbers in use, the largest capacity, and the largest that can be needed
    cross: Floats  # scratch: a candidate's correlations with the neighbours ...
    solved: Floats  # ... and its regression on them


def allocate_least_squares(n_variables: int, max_neighbours: int | None = None) -> LeastSquares:
    """Empty regressions. The caller must give no node more than `max_neighbours`."""
    limit = max(min(n_variables - 1, max_neighbours or n_variables), _FIRST_CAPACITY)
    capacity, offset, members, numbers, usage = _pools(np.full(n_variables, _FIRST_CAPACITY), limit)
    size, variance = np.zeros(n_variables, np.intp), np.ones(n_variables)
    cross, solved = np.empty((2, n_variables))
    return LeastSquares(size, capacity, offset, variance, members, numbers, usage, cross, solved)


def enlarged(fits: LeastSquares) -> LeastSquares:
    """The same regressions in new pools that have space to spare, and no outgrown blocks.

    Raises an InputError if those do not fit in memory.
    """
    capacity, offset, members, numbers, usage = _pools(fits.capacity.copy(), fits.usage[_LIMIT])
    nodes = np.c_[fits.size, fits.offset, fits.capacity, offset, capacity]
    for size, old, old_width, new, width in nodes.tolist():
        block = fits.numbers[old : old + (size + 1) * old_width].reshape(size + 1, -1)
        numbers[new : new + (size + 1) * width].reshape(size + 1, -1)[:, :size] = block[:, :size]
        old, new = old >> MEMBER_SHIFT, new >> MEMBER_SHIFT
        members[new : new + size] = fits.members[old : old + size]
    return fits._replace(
        capacity=capacity, offset=offset, members=members, numbers=numbers, usage=usage
    )


def _pools(capacity: Integers, limit: int) -> tuple[Integers, Integers, Integers, Floats, Integers]:
    """Lay out blocks of these capacities, with as much again to grow into.

    If that nears what complete neighbourhoods take, every node gets the `limit` at once. So the old
    and the new pools, which are both held during the copy, take at most about 1.5 times that.
    """
    largest, complete = min(2 * int(capacity.max()), limit), len(capacity) * limit * (limit + 1)
    length = 2 * int(capacity @ (capacity + 1)) + 2 * largest * (largest + 1)
    if (8 if complete <= _MODEST_POOL else 2) * length >= complete:
        capacity, length = np.full(len(capacity), limit), complete + 2 * limit * (limit + 1)
    what = f"The search among graphs of {len(capacity):,} variables"
    require_bytes(length * (8 + 4 / 2**MEMBER_SHIFT), what, _REMEDY)
    blocks = capacity * (capacity + 1)
    ends, members = blocks.cumsum(), np.empty(length >> MEMBER_SHIFT, np.uint32)
    usage = np.array([ends[-1], capacity.max(), limit])
    return capacity, ends - blocks, members, np.empty(length), usage


@inlined
def has_room(fits: LeastSquares) -> bool:
    """Whether the pools are sure to take one more edge, even if both of its ends must move."""
    capacity = min(2 * fits.usage[LARGEST], fits.usage[_LIMIT])
    return fits.usage[_USED] + 2 * capacity * (capacity + 1) <= len(fits.numbers)


@inlined
def neighbours(fits: LeastSquares, j: int) -> Integers:
    """The predictors of node j, as a view."""
    start = fits.offset[j] >> MEMBER_SHIFT
    return fits.members[start : start + fits.size[j]]


@inlined
def coefficients(fits: LeastSquares, j: int) -> Floats:
    """The coefficients of node j, as a view."""
    return fits.numbers[fits.offset[j] : fits.offset[j] + fits.size[j]]


@inlined
def inverse_row(fits: LeastSquares, j: int, a: int) -> Floats:
    """Row a of the inverse of the correlations among j's neighbours, as a view."""
    start = fits.offset[j] + (a + 1) * fits.capacity[j]
    return fits.numbers[start : start + fits.size[j]]


@inlined
def place_of(fits: LeastSquares, j: int, k: int) -> int:
    """Where k is among j's neighbours, or -1."""
    members = neighbours(fits, j)
    for a in range(len(members)):
        if members[a] == k:
            return a
    return -1


@kernel
def conditional(
    fits: LeastSquares, matrix: Floats, j: int, k: int
) -> tuple[float, float, float, int]:
    """Given j's neighbours other than k: cov(j, k), var(j), var(k), and how many those are."""
    members, coef, place = neighbours(fits, j), coefficients(fits, j), place_of(fits, j, k)
    if place >= 0:
        other = 1 / inverse_row(fits, j, place)[place]
        own = fits.variance[j] + coef[place] ** 2 * other
        return coef[place] * other, own, other, len(members) - 1
    shared, other = entry(matrix, k, j), 1.0
    for a in range(len(members)):
        fits.cross[a] = entry(matrix, k, members[a])
    for a in range(len(members)):
        row, total = inverse_row(fits, j, a), 0.0
        for b in range(len(row)):
            total += row[b] * fits.cross[b]
        fits.solved[a] = total
        shared, other = shared - coef[a] * fits.cross[a], other - total * fits.cross[a]
    return shared, fits.variance[j], other, len(members)


@kernel
def add_neighbour(fits: LeastSquares, matrix: Floats, j: int, k: int) -> bool:
    """Border the inverse with k, unless the present neighbours determine k."""
    shared, _, other, size = conditional(fits, matrix, j, k)
    if not other > DETERMINED:
        return False
    if size == fits.capacity[j]:
        _relocate(fits, j)
    fits.size[j] += 1
    coef, direction = coefficients(fits, j), fits.solved
    neighbours(fits, j)[size], coef[size], direction[size] = k, 0, -1
    last = inverse_row(fits, j, size)
    for a in range(size + 1):
        last[a] = inverse_row(fits, j, a)[size] = 0
    _update(fits, j, direction, 1 / other, -shared / other)
    fits.variance[j] -= shared * shared / other
    return True


@kernel
def remove_neighbour(fits: LeastSquares, j: int, place: int) -> None:
    """Remove the neighbour at this place; the last one takes it."""
    coef, row, last = coefficients(fits, j), inverse_row(fits, j, place), fits.size[j] - 1
    for a in range(len(row)):
        fits.solved[a] = row[a]
    fits.variance[j] += coef[place] ** 2 / row[place]
    _update(fits, j, fits.solved, -1 / row[place], -coef[place] / row[place])
    members, moved = neighbours(fits, j), inverse_row(fits, j, last)
    members[place], coef[place] = members[last], coef[last]
    for a in range(len(row)):
        row[a] = moved[a]
    for a in range(len(row)):
        other = inverse_row(fits, j, a)
        other[place] = other[last]
    fits.size[j] = last


@kernel
def _update(fits: LeastSquares, j: int, direction: Floats, weight: float, step: float) -> None:
    """Add weight d d' to the inverse, and step d to the coefficients."""
    coef = coefficients(fits, j)
    for a in range(len(coef)):
        coef[a] += step * direction[a]
        row, factor = inverse_row(fits, j, a), weight * direction[a]
        for b in range(len(row)):
            row[b] += factor * direction[b]


@inlined
def _relocate(fits: LeastSquares, j: int) -> None:
    """Move node j's full block to the end of the pools, with up to twice the capacity."""
    old, size, new = fits.offset[j], fits.capacity[j], fits.usage[_USED]
    capacity, members = min(2 * size, fits.usage[_LIMIT]), neighbours(fits, j)
    for b in range(size):
        fits.members[(new >> MEMBER_SHIFT) + b] = members[b]
        for a in range(size + 1):
            fits.numbers[new + a * capacity + b] = fits.numbers[old + a * size + b]
    fits.offset[j], fits.capacity[j] = new, capacity
    fits.usage[_USED] = new + capacity * (capacity + 1)
    fits.usage[LARGEST] = max(fits.usage[LARGEST], capacity)


def read_coefficients(fits: LeastSquares) -> Sparse:
    """The coefficients as a sparse matrix, with a row for each variable's regression."""
    out = allocate_sparse(len(fits.size), int(fits.size.sum()))
    np.cumsum(fits.size, out=out.starts[1:])
    places = np.arange(len(out.values)) - np.repeat(out.starts[:-1], fits.size)
    offsets = np.repeat(fits.offset, fits.size)
    out.values[:] = fits.numbers[offsets + places]
    out.columns[:] = fits.members[(offsets >> MEMBER_SHIFT) + places]
    return out
