"""Each variable's least-squares regression on its neighbours, updated one neighbour at a time.

Everything comes from a correlation matrix R, or its factor. A node with m neighbours keeps the
inverse of their block of R, so that trying, adding or removing one costs m^2.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers.linalg.factor import entry
from condgraph.solvers.linalg.sparse import Sparse, allocate_sparse

DETERMINED = 1e-9  # a variable with less variance than this left is a function of the others
_FIRST_ROOM = 8


class LeastSquares(NamedTuple):
    """A node owns room (room + 1) entries of each pool, and moves to the end when it outgrows them.

    Its entries of `numbers` are its coefficients and then the rows of its inverse.
    """

    size: Integers
    room: Integers
    offset: Integers
    variance: Floats  # of the residual
    members: Integers
    numbers: Floats
    usage: Integers  # the entries in use, and the largest room
    cross: Floats  # scratch: a candidate's correlations with the neighbours ...
    solved: Floats  # ... and its regression on them


def allocate_least_squares(n_variables: int) -> LeastSquares:
    """Every neighbourhood empty."""
    block = _FIRST_ROOM * (_FIRST_ROOM + 1)
    capacity = (2 * n_variables + 16) * block
    return LeastSquares(
        np.zeros(n_variables, np.intp),
        np.full(n_variables, _FIRST_ROOM),
        np.arange(n_variables) * block,
        np.ones(n_variables),
        np.empty(capacity, np.uint32),
        np.empty(capacity),
        np.array([n_variables * block, _FIRST_ROOM]),
        np.empty(n_variables),
        np.empty(n_variables),
    )


def enlarged(fits: LeastSquares) -> LeastSquares:
    """The same regressions in pools of twice the size."""
    capacity = 2 * len(fits.numbers)
    return fits._replace(
        members=np.resize(fits.members, capacity), numbers=np.resize(fits.numbers, capacity)
    )


@inlined
def has_room(fits: LeastSquares) -> bool:
    """Whether the pools are sure to take one more edge."""
    room = 2 * fits.usage[1]
    return fits.usage[0] + 2 * room * (room + 1) <= len(fits.numbers)


@inlined
def neighbours(fits: LeastSquares, j: int) -> Integers:
    return fits.members[fits.offset[j] : fits.offset[j] + fits.size[j]]


@inlined
def coefficients(fits: LeastSquares, j: int) -> Floats:
    return fits.numbers[fits.offset[j] : fits.offset[j] + fits.size[j]]


@inlined
def inverse_row(fits: LeastSquares, j: int, a: int) -> Floats:
    start = fits.offset[j] + (a + 1) * fits.room[j]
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
    if size == fits.room[j]:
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
    old, size, new = fits.offset[j], fits.room[j], fits.usage[0]
    room = 2 * size
    for b in range(size):
        fits.members[new + b] = fits.members[old + b]
        for a in range(size + 1):
            fits.numbers[new + a * room + b] = fits.numbers[old + a * size + b]
    fits.offset[j], fits.room[j] = new, room
    fits.usage[0], fits.usage[1] = new + room * (room + 1), max(fits.usage[1], room)


def read_coefficients(fits: LeastSquares) -> Sparse:
    """Row j holds variable j's coefficients."""
    out = allocate_sparse(len(fits.size), int(fits.size.sum()))
    np.cumsum(fits.size, out=out.starts[1:])
    entries = np.arange(len(out.values)) + np.repeat(fits.offset - out.starts[:-1], fits.size)
    out.values[:], out.columns[:] = fits.numbers[entries], fits.members[entries]
    return out
