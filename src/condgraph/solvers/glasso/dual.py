"""The graphical lasso's dual problem, and the duality gap that certifies a solution.

The dual is:  maximise log det W  over the box  |W - target| <= bound.  Kernels see it rescaled so
that diag(W) = 1, and reordered so that each connected component is a range of positions.

The gap is computed in double precision from the precision matrix K alone, so it does not depend on
how K was found. The dual point is the inverse of K moved into the box, and onto the box's face
wherever K has an edge. Call the move D. Then the gap is  tr(KD) - log det(I + KD).  Where K is
large and sparse, a second factorisation would dominate the fit, and the bound  -d - log(1 - d)  is
used, with d^2 = tr(KDKD) the sum of the squared eigenvalues of KD.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import inlined, kernel, read_only
from condgraph.solvers.linalg.dense import combine_rows, matrix_buffer
from condgraph.solvers.linalg.inverse import (
    InverseWorkspace,
    allocate_inverse_workspace,
    invert,
    log_determinant,
)
from condgraph.solvers.linalg.sparse import Sparse, allocate_sparse
from condgraph.solvers.linalg.vectors import (
    LANES,
    filled,
    first_lane,
    larger,
    largest,
    load,
    load_first,
    prefetch,
    smaller,
    store,
)

UNWEIGHTED = np.empty((0, 0))
FORBIDDEN = 1e30  # stands for an infinite penalty: it fits single precision, and 0 times it is 0
_LINE, _PARTS = 8, 1024  # doubles in a cache line, and fractions of one double
_TIGHT = 0.02  # a smaller bound is within a sixth of the gap
_FLOPS_PER_SPARSE_PRODUCT = 200  # what LAPACK gets through, times three, in the time of one


class Box(NamedTuple):
    """One dual problem. Matrices are indexed by variable, and vectors by position in `order`."""

    matrix: Floats  # the covariance, in its own order and units
    weights: Floats  # the penalty of each pair relative to alpha, or no rows for all ones
    free_start: Integers  # the unpenalised pairs, as a row of variables for each variable
    free: Integers
    order: Integers  # the variable at each position
    position: Integers  # and the position of each variable
    scale: Floats  # target_jk = matrix_jk scale_j scale_k
    unit: Floats  # bound_jk = alpha weights_jk unit_j unit_k
    start: Integers  # the component of position j is start[j]:stop[j]
    stop: Integers
    alpha: float


def make_box(
    matrix: Floats,
    variances: Floats,
    unit: Floats,
    order: Integers,
    weights: Floats | None = None,
    alpha: float = 0.0,
    free: Sparse | None = None,
) -> Box:
    """The dual for penalties alpha weights_jk unit_j unit_k, which are 0 on the graph `free`.

    The caller must write the components' ranges into `start` and `stop`.
    """
    weights = UNWEIGHTED if weights is None else weights
    size, position = len(order), np.empty_like(order)
    position[order] = np.arange(size)
    scale = 1 / np.sqrt(variances[order])
    starts = np.zeros(size + 1, np.intp) if free is None else free.starts
    pairs = order[:0] if free is None else free.columns
    start, stop = np.empty((2, size), np.intp)
    matrix, weights, unit = read_only(matrix), read_only(weights), scale * unit[order]
    return Box(matrix, weights, starts, pairs, order, position, scale, unit, start, stop, alpha)


def blocks(box: Box, matrix: Floats) -> Iterator[tuple[slice, Floats]]:
    """The range and the block of each component of two or more variables."""
    for start in np.unique(box.start[box.stop - box.start > 1]):
        part = slice(start, box.stop[start])
        yield part, matrix[part, part]


@kernel
def load_target(box: Box, j: int, out: Floats) -> None:
    """Write row j of the target within j's component, and zeros up to whole vectors."""
    start, stop = box.start[j], box.stop[j]
    store(out, start // LANES * LANES, 0)
    store(out, (stop - 1) // LANES * LANES, 0)
    source, own = box.matrix[box.order[j]], box.scale[j]
    order, scale, row = box.order[start:stop], box.scale[start:stop], out[start:stop]
    # The processor cannot foresee reads in this order, so the next row is fetched meanwhile.
    ahead = box.order[min(j + 1, stop - 1)] * len(source)
    step = min(_PARTS * len(source) // len(row), _PARTS * _LINE)
    for i in range(len(row)):
        prefetch(box.matrix, ahead + i * step // _PARTS)
        row[i] = source[order[i]] * (own * scale[i])
    out[j] = 1


@kernel
def load_binding_target(box: Box, j: int, out: Floats) -> None:
    """As `load_target`, but on a given graph it skips the other pairs, which have no bound."""
    if box.alpha < np.inf or not len(box.free):
        load_target(box, j, out)
        return
    v = box.order[j]
    for u in box.free[box.free_start[v] : box.free_start[v + 1]]:
        out[box.position[u]] = box.matrix[v, u] * (box.scale[j] * box.scale[box.position[u]])
    out[j] = 1


@kernel
def load_bound(box: Box, j: int, out: Floats) -> None:
    """Write row j of the bounds within j's component, and no bound up to whole vectors."""
    start, stop = box.start[j], box.stop[j]
    store(out, start // LANES * LANES, FORBIDDEN)
    store(out, (stop - 1) // LANES * LANES, FORBIDDEN)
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
        out[box.position[box.free[k]]] = 0
    out[j] = 0


def order_by_linkage(matrix: Floats, weights: Floats, unit: Floats) -> tuple[Integers, Floats]:
    """An order of the variables in which, at every penalty, each component is a range.

    The components at alpha are those of the pairs with |S_jk| / (weights_jk unit_j unit_k) > alpha.
    Prim's algorithm exhausts a component before it leaves it, whatever alpha is, so one starts
    wherever the second result, the strength with which a variable joined those before it, is at
    most alpha.
    """
    size = len(matrix)
    order, link, strength = np.empty(size, np.uint32), np.empty(size), np.zeros(size + LANES)
    strength[size:] = np.nan
    _prim(read_only(matrix), read_only(weights), unit, strength, order, link)
    return order, link


@kernel
def _prim(
    matrix: Floats, weights: Floats, unit: Floats, strength: Floats, order: Integers, link: Floats
) -> None:
    """`strength` is each variable's strongest link to those in the order; NaN once it is in it."""
    size, j = len(order), 0
    for done in range(size):
        order[done], link[done], strength[j] = j, strength[j], np.nan
        most, own = filled(strength, 0), unit[j]
        for i in range(0, size, LANES):
            ratio = abs(load_first(matrix, (j, i), size - i)) / (
                own * load_first(unit, i, size - i)
            )
            if len(weights):
                ratio = ratio / abs(load_first(weights, (j, i), size - i))
            store(strength, i, larger(load(strength, i), ratio))
            most = larger(most, load(strength, i))
        strongest = largest(most)
        for i in range(0, size, LANES):
            found = load(strength, i) >= strongest
            if found:
                j = i + first_lane(found)
                break


@kernel
def split_components(link: Floats, alpha: float, start: Integers, stop: Integers) -> int:
    """Write the range of each position's component at this penalty; return the longest length."""
    first, longest = 0, 0
    for j in range(1, len(link) + 1):
        if j == len(link) or link[j] <= alpha:
            for i in range(first, j):
                start[i], stop[i] = first, j
            first, longest = j, max(longest, j - first)
    return longest


class Certifier(NamedTuple):
    """Workspace for `certify`. The rows of `vectors` are a target, a bound, a move and a sum."""

    inversion: InverseWorkspace
    moves: Sparse  # D, by position
    vectors: Floats
    order: Integers  # room for the box's vectors, in the order that the inverse has
    position: Integers
    scale: Floats
    unit: Floats


def allocate_certifier(n_variables: int, longest: int) -> Certifier:
    """Workspace for connected components of up to `longest` variables."""
    # A component takes the sparse route only if its mean degree is below this.
    degree = int(longest / _FLOPS_PER_SPARSE_PRODUCT**0.5) + 1
    return Certifier(
        allocate_inverse_workspace(longest),
        allocate_sparse(n_variables, 2 * longest * degree),
        matrix_buffer(4, n_variables + LANES, np.float64),
        *np.empty((2, n_variables), np.uint32),
        *np.empty((2, n_variables)),
    )


@kernel
def certify(
    box: Box, precision: Sparse, guess: Floats, narrow_guess: Floats, work: Certifier
) -> tuple[float, float, float, float]:
    """Return the gap, log det K, <target, K> and the penalty. An infinite gap proves nothing.

    If `guess` has rows, it takes the place of the inverse, which rounding spoils when K is nearly
    singular. Any dual point gives a true gap. `narrow_guess` is the same in single precision.
    """
    gap = log_det = fit = penalty = 0.0
    slotted = Box(
        box.matrix,
        box.weights,
        box.free_start,
        box.free,
        work.order,
        work.position,
        work.scale,
        work.unit,
        box.start,
        box.stop,
        box.alpha,
    )
    start, place = 0, work.inversion.place
    while start < len(box.order):
        stop = box.stop[start]
        products = _load_block(box, precision, work.inversion, start, stop)
        is_guessed = len(guess) + len(narrow_guess) > 0 and stop - start > 1
        block_log_det = invert(work.inversion, stop - start, is_guessed)
        if not np.isfinite(block_log_det):
            return np.inf, -np.inf, fit, penalty
        sparse = not is_guessed and products * _FLOPS_PER_SPARSE_PRODUCT < (stop - start) ** 3
        for a in range(stop - start):
            i, j = start + a, start + (a if is_guessed else place[a])
            work.order[i], work.position[box.order[j]] = box.order[j], i
            work.scale[i], work.unit[i] = box.scale[j], box.unit[j]
        if is_guessed:
            _copy_block(guess, narrow_guess, start, stop, work.inversion.matrix)
        block_fit, block_penalty = _project(slotted, precision, work, start, stop, sparse)
        if sparse:
            block_gap = _bound_from_moves(slotted, precision, work, start, stop)
        else:
            block_gap = _bound_from_point(slotted, precision, work, start, stop)
        if not sparse and not block_gap < _TIGHT:
            dual = log_determinant(work.inversion.matrix, stop - start, work.inversion.lapack)
            block_gap = block_fit + block_penalty - block_log_det - dual - (stop - start)
        gap += block_gap
        log_det, fit, penalty = log_det + block_log_det, fit + block_fit, penalty + block_penalty
        start = stop
    return (np.inf if np.isnan(gap) else max(gap, 0.0)), log_det, fit, penalty


@kernel
def _copy_block(wide: Floats, narrow: Floats, start: int, stop: int, out: Floats) -> None:
    """Copy a component of whichever matrix has rows."""
    for j in range(start, stop):
        for i in range(start, stop, LANES):
            if len(wide):
                store(out, (j - start, i - start), load_first(wide, (j, i), stop - i))
            else:
                store(out, (j - start, i - start), load_first(narrow, (j, i), stop - i))


@kernel
def _load_block(box: Box, precision: Sparse, work: InverseWorkspace, start: int, stop: int) -> int:
    """Write a component of K densely; return the number of products in squaring it."""
    products = 0
    for a in range(stop - start):
        v, row = box.order[start + a], work.matrix[a]
        for i in range(0, stop - start, LANES):
            store(row, i, 0)
        first, last = precision.starts[v], precision.starts[v + 1]
        for k in range(first, last):
            row[box.position[precision.columns[k]] - start] = precision.values[k]
        work.degree[a] = last - first - 1
        products += (last - first) ** 2
    return products


@kernel
def _project(
    box: Box,
    precision: Sparse,
    work: Certifier,
    start: int,
    stop: int,
    sparse: bool,
) -> tuple[float, float]:
    """Find D, and list it or add it to the inverse. Returns <target, K> and the penalty."""
    target, bound, move = work.vectors[0], work.vectors[1], work.vectors[2]
    inverse, moves = work.inversion.matrix, work.moves
    fit, penalty, count = 0.0, 0.0, 0
    for j in range(start, stop):
        load_binding_target(box, j, target)
        load_bound(box, j, bound)
        v = box.order[j]
        for k in range(precision.starts[v], precision.starts[v + 1]):
            i, entry = box.position[precision.columns[k]], precision.values[k]
            fit += target[i] * entry
            penalty += bound[i] * abs(entry)
            target[i], bound[i] = target[i] + np.copysign(bound[i], entry), 0

        moves.starts[j] = count
        for i in range(start, stop, LANES):
            entries, centre, width = (
                load(inverse, (j - start, i - start)),
                load(target, i),
                load(bound, i),
            )
            inside = smaller(larger(entries, centre - width), centre + width)
            if not sparse:
                store(inverse, (j - start, i - start), inside)
                continue
            moved = (abs(inside - entries) > 0) & ((1 << min(stop - i, LANES)) - 1)
            if moved:
                store(move, 0, inside - entries)
                while moved:
                    if count < len(moves.values):
                        lane = first_lane(moved)
                        moves.values[count], moves.columns[count] = move[lane], i + lane
                    count, moved = count + 1, moved & (moved - 1)
    moves.starts[stop] = count
    return fit, penalty


@kernel
def _bound_from_moves(box: Box, precision: Sparse, work: Certifier, start: int, stop: int) -> float:
    """The bound -d - log(1 - d). With d < 1 it also proves the dual point positive definite."""
    moves, product = work.moves, work.vectors[3]
    if moves.starts[stop] > len(moves.values):  # far outside the box, so far from the optimum
        return np.inf
    squares = 0.0
    for j in range(start, stop):
        for i in range(start, stop, LANES):
            store(product, i, 0)  # row j of KD
        for k in _entries(precision, box.order[j]):
            entry = precision.values[k]
            for m in _entries(moves, box.position[precision.columns[k]]):
                product[moves.columns[m]] += entry * moves.values[m]
        for m in _entries(moves, j):
            if moves.columns[m] < j:  # D and KDK are symmetric, and later rows are the shorter
                continue
            total = 0.0
            for k in _entries(precision, box.order[moves.columns[m]]):
                total += product[box.position[precision.columns[k]]] * precision.values[k]
            squares += (1 + (moves.columns[m] > j)) * total * moves.values[m]
    return _bound(squares)


@inlined
def _entries(matrix: Sparse, row: int) -> range:
    """Where a row is stored. Unsigned indices are quicker, since they cannot wrap around."""
    return range(np.uintp(matrix.starts[row]), np.uintp(matrix.starts[row + 1]))


@kernel
def _bound_from_point(box: Box, precision: Sparse, work: Certifier, start: int, stop: int) -> float:
    """The same from a dense dual point W, for which KD = KW - I. Infinite unless K is very sparse.

    Were W not quite symmetric, the result would still bound the gap of its symmetric part.
    """
    (values, places, starts), size, count = work.moves, stop - start, 0
    most = size * size // _FLOPS_PER_SPARSE_PRODUCT
    for j in range(size):  # list K's columns in `places`, and from `most` on its rows
        starts[j], v = count, box.order[start + j]
        for k in range(precision.starts[v], precision.starts[v + 1]):
            if count == most:
                return np.inf
            places[count], places[most + count] = box.position[precision.columns[k]] - start, j
            values[count], count = precision.values[k], count + 1
    starts[size] = count
    point, product, squares = work.inversion.matrix, work.vectors[3], 0.0
    rows = places[most:]
    for j in range(size):
        first, last, row = starts[j], starts[j + 1], point[j]
        combine_rows(point, places[first:last], values[first:last], 0, size, product)
        product[j] -= 1  # row j of KD; its column j is K row - 1
        total = -product[j]
        for k in range(count):
            total += product[rows[k]] * values[k] * row[places[k]]
        squares += total
    return _bound(squares)


@kernel
def _bound(squares: float) -> float:
    distance = np.sqrt(abs(squares))
    return -distance - np.log1p(-distance) if distance < 1 else np.inf
