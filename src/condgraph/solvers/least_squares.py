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
from condgraph.solvers.linalg.vectors import (
    NARROW,
    filled_narrow,
    find,
    load_first_narrow,
    store_first,
    total,
)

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


def with_room(fits: LeastSquares) -> LeastSquares:
    """The same regressions, in pools that are sure to take one more edge."""
    return fits if vars(has_room)["py_func"](fits) else enlarged(fits)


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


@kernel
def place_of(fits: LeastSquares, j: int, k: int) -> int:
    """Where k is among j's neighbours, or -1."""
    place: int = find(fits.members, fits.offset[j] >> MEMBER_SHIFT, fits.size[j], k)
    return place


@kernel
def conditional(
    fits: LeastSquares, matrix: Floats, j: int, k: int
) -> tuple[float, float, float, int]:
    """Given j's neighbours other than k: cov(j, k), var(j), var(k), and how many those are."""
    numbers, block, size, width = fits.numbers, fits.offset[j], fits.size[j], fits.capacity[j]
    first, cross = block >> MEMBER_SHIFT, fits.cross
    place = place_of(fits, j, k)
    if place >= 0:
        coef, other = numbers[block + place], 1 / numbers[block + (place + 1) * width + place]
        return coef * other, fits.variance[j] + coef * coef * other, other, size - 1
    shared, other = entry(matrix, k, j), 1.0
    for a in range(size):
        cross[a] = entry(matrix, k, fits.members[np.uintp(first + a)])
    for b in range(0, size, NARROW):
        coef, solved = load_first_narrow(numbers, block + b, size - b), filled_narrow(cross, 0)
        for a in range(size):
            solved += cross[a] * load_first_narrow(numbers, block + (a + 1) * width + b, size - b)
        store_first(fits.solved, b, size - b, solved)
        own = load_first_narrow(cross, b, size - b)
        shared, other = shared - total(coef * own), other - total(solved * own)
    return shared, fits.variance[j], other, size


@kernel
def add_neighbour(fits: LeastSquares, matrix: Floats, j: int, k: int) -> bool:
    """Border the inverse with k, unless the present neighbours determine k."""
    shared, _, other, size = conditional(fits, matrix, j, k)
    if not other > DETERMINED:
        return False
    if size == fits.capacity[j]:
        _relocate(fits, j)
    block, width = fits.offset[j], fits.capacity[j]
    fits.members[(block >> MEMBER_SHIFT) + size], fits.solved[size], fits.size[j] = k, -1, size + 1
    _update(fits, j, size, 1 / other, -shared / other)
    for b in range(0, size + 1, NARROW):
        last = load_first_narrow(fits.solved, b, size + 1 - b) * (-1 / other)
        store_first(fits.numbers, block + (size + 1) * width + b, size + 1 - b, last)
    fits.variance[j] -= shared * shared / other
    return True


@kernel
def remove_neighbour(fits: LeastSquares, j: int, place: int) -> None:
    """Remove the neighbour at this place; the last one takes it."""
    numbers, block, size, width = fits.numbers, fits.offset[j], fits.size[j], fits.capacity[j]
    row, first, last = block + (place + 1) * width, block >> MEMBER_SHIFT, size - 1
    coef, pivot = numbers[block + place], numbers[row + place]
    for b in range(0, size, NARROW):
        store_first(fits.solved, b, size - b, load_first_narrow(numbers, row + b, size - b))
    _update(fits, j, size, -1 / pivot, -coef / pivot)
    for b in range(0, size, NARROW):
        moved = load_first_narrow(numbers, block + size * width + b, size - b)
        store_first(numbers, row + b, size - b, moved)
    for a in range(size):
        numbers[np.uintp(block + a * width + place)] = numbers[np.uintp(block + a * width + last)]
    fits.members[first + place], fits.size[j] = fits.members[first + last], last
    fits.variance[j] += coef * coef / pivot


@kernel
def _update(fits: LeastSquares, j: int, known: int, weight: float, step: float) -> None:
    """With d in `solved`, add step d to the coefficients and weight d d' to the inverse.

    Only its first `known` rows change, and entries beyond so many columns count as 0.
    """
    numbers, size, width = fits.numbers, fits.size[j], fits.capacity[j]
    for b in range(0, size, NARROW):
        direction, at = load_first_narrow(fits.solved, b, size - b), fits.offset[j] + b
        store_first(
            numbers, at, size - b, load_first_narrow(numbers, at, known - b) + step * direction
        )
        for a in range(known):
            at += width
            change = weight * (fits.solved[a] * direction)  # in this order, it is symmetric
            store_first(numbers, at, size - b, load_first_narrow(numbers, at, known - b) + change)


@kernel
def _relocate(fits: LeastSquares, j: int) -> None:
    """Move node j's full block to the end of the pools, with up to twice the capacity."""
    old, size, new = fits.offset[j], fits.capacity[j], fits.usage[_USED]
    capacity = min(2 * size, fits.usage[_LIMIT])
    for a in range(size + 1):
        if a < size:
            fits.members[(new >> MEMBER_SHIFT) + a] = fits.members[(old >> MEMBER_SHIFT) + a]
        for b in range(0, size, NARROW):
            row = load_first_narrow(fits.numbers, old + a * size + b, size - b)
            store_first(fits.numbers, new + a * capacity + b, size - b, row)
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
