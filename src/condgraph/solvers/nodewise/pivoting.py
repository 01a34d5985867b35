"""One node's lasso by an active-set method, which is exact and quickest for few neighbours.

It keeps the inverse of the active variables' correlations, and updates it as one enters or leaves.
Only a shortlist of the other variables may enter. A scan of all of them, in single precision, makes
that list and shows that none off it breaks its optimality condition.

It gives up on many neighbours and on singular or indefinite blocks: see `solve_by_pivots`.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers.lasso import padded
from condgraph.solvers.linalg.dense import combine_rows, matrix_buffer
from condgraph.solvers.linalg.factor import Shortlists, allocate_shortlists, extend_shortlist
from condgraph.solvers.linalg.vectors import LANES, load, load_first, store

MOST_ACTIVE = 128
_LISTED = 12
_LEAST_PIVOT = 1e-9
_MAX_STEPS = 4 * MOST_ACTIVE  # at one penalty


class Correlations(NamedTuple):
    """A correlation matrix in both precisions."""

    double: Floats
    single: Floats
    rounding: float  # of its largest entry, in single precision


class ActiveSet(NamedTuple):
    """The regression at hand. Its variables are the active ones, and then the shortlist."""

    sizes: Integers  # the number of active variables, and of all
    variables: Integers
    target: Floats  # their correlations with the node
    gradient: Floats  # ... and with its residual
    gram: Floats  # ... and with each active variable, a row each
    coef: Floats
    sign: Floats
    inverse: Floats  # of the active block of `gram`
    ceiling: Floats  # one number: no gradient off the shortlist is larger
    miss: Floats  # the rest is scratch
    step: Floats
    counting: Integers
    rows: Integers
    weights: Floats
    products: Floats
    lists: Shortlists


def allocate_active_set(n_variables: int) -> ActiveSet:
    lists = allocate_shortlists(1, _LISTED, 0.0)
    width = MOST_ACTIVE + lists.columns.shape[1]
    target, gradient, coef, sign, miss, step = matrix_buffer(6, width, np.float64)
    variables, rows = np.zeros((2, width), np.uint32)
    return ActiveSet(
        np.zeros(2, np.intp),
        variables,
        target,
        gradient,
        matrix_buffer(MOST_ACTIVE, width, np.float64),
        coef,
        sign,
        matrix_buffer(MOST_ACTIVE, MOST_ACTIVE, np.float64),
        np.empty(1),
        miss,
        step,
        np.arange(width, dtype=np.uint32),
        rows,
        np.empty(width, np.float32),
        matrix_buffer(1, n_variables, np.float32)[0, :n_variables],
        lists,
    )


@inlined
def start_from(state: ActiveSet, matrix: Floats, j: int, support: Integers, coef: Floats) -> bool:
    """Begin node j's regression at these coefficients, if they suit this method."""
    if len(support) > MOST_ACTIVE:
        return False
    state.sizes[0], state.ceiling[0] = 0, np.inf
    _list(state, matrix, j, support)
    for k in range(len(support)):
        if not _enter(state, matrix, k):
            return False
        state.coef[k], state.sign[k] = coef[k], np.copysign(1.0, coef[k])
    return True


@inlined
def solve_by_pivots(
    state: ActiveSet, matrix: Correlations, j: int, alpha: float, later: float, tolerance: float
) -> float:
    """Move to the minimum, and return its worst KKT violation, or infinity to give up.

    Shortlists also take in the variables that may enter at the `later` penalty.
    """
    coef, gradient, miss, is_fresh = state.coef, state.gradient, state.miss, False
    for _ in range(_MAX_STEPS):
        size, total = state.sizes[0], state.sizes[1]
        combine_rows(state.gram, state.counting[:size], coef, 0, padded(total), gradient)
        for k in range(0, total, LANES):
            store(gradient, k, load(state.target, k) - load(gradient, k))
        inside, outside, best = 0.0, 0.0, 0
        for k in range(size):
            miss[k] = gradient[k] - alpha * state.sign[k]
            inside = inside if abs(miss[k]) <= inside else abs(miss[k])
        for k in range(size, total):
            if abs(gradient[k]) - alpha > outside:
                outside, best = abs(gradient[k]) - alpha, k

        if inside <= tolerance and outside <= tolerance:
            if state.ceiling[0] <= alpha:
                return max(inside, outside)
            if is_fresh or not _scan(state, matrix, j, alpha, later):
                break  # more variables tie than a list can hold
            is_fresh = True
            continue
        if inside <= tolerance:
            sign = np.copysign(1.0, gradient[best])
            if not _enter(state, matrix.double, best):
                break
            coef[size], state.sign[size], miss[size] = 0, sign, sign * outside
        _step(state)
        state.ceiling[0], is_fresh = np.inf, False
    return np.inf


@inlined
def _step(state: ActiveSet) -> None:
    """Go towards the minimum with these signs, until a coefficient meets zero and leaves."""
    size, coef, step = state.sizes[0], state.coef, state.step
    combine_rows(state.inverse, state.counting[:size], state.miss, 0, padded(size), step)
    length, blocking = 1.0, -1
    for k in range(size):
        if state.sign[k] * (coef[k] + length * step[k]) < 0:
            length, blocking = -coef[k] / step[k], k
    for k in range(size):
        coef[k] += length * step[k]
    if blocking >= 0:
        _leave(state, blocking)


@kernel
def _enter(state: ActiveSet, matrix: Floats, k: int) -> bool:
    """Make listed variable k the last active one, unless the block would not be definite."""
    size, inverse, solved = state.sizes[0], state.inverse, state.step
    if size == MOST_ACTIVE:
        return False
    _swap(state, k, size)
    source, row = matrix[state.variables[size]], state.gram[size]
    for i in range(state.sizes[1]):
        row[i] = source[state.variables[i]]
    combine_rows(inverse, state.counting[:size], row, 0, padded(size), solved)
    pivot = 1.0
    for i in range(size):
        pivot -= row[i] * solved[i]
    if not pivot > _LEAST_PIVOT:
        return False
    for i in range(size + 1):
        inverse[i, size] = inverse[size, i] = 0
    solved[size], state.sizes[0] = -1, size + 1
    _add_outer(inverse, size + 1, solved, 1 / pivot)
    return True


@inlined
def _leave(state: ActiveSet, k: int) -> None:
    """Move active variable k to the shortlist. The last active one takes its place."""
    last, inverse, column = state.sizes[0] - 1, state.inverse, state.step
    for i in range(last + 1):
        column[i] = inverse[k, i]
    _add_outer(inverse, last + 1, column, -1 / column[k])
    for i in range(last + 1):
        inverse[k, i] = inverse[last, i]
    for i in range(last):
        inverse[i, k] = inverse[i, last]
    for i in range(state.sizes[1]):
        state.gram[k, i] = state.gram[last, i]
    state.coef[k], state.sign[k], state.sizes[0] = state.coef[last], state.sign[last], last
    _swap(state, k, last)


@kernel
def _add_outer(matrix: Floats, size: int, vector: Floats, factor: float) -> None:
    for k in range(size):
        for i in range(0, size, LANES):
            term = factor * vector[k] * load_first(vector, i, size - i)
            store(matrix, (k, i), load(matrix, (k, i)) + term)


@inlined
def _swap(state: ActiveSet, a: int, b: int) -> None:
    variables, target, gram = state.variables, state.target, state.gram
    variables[a], variables[b] = variables[b], variables[a]
    target[a], target[b] = target[b], target[a]
    for i in range(state.sizes[0]):
        gram[i, a], gram[i, b] = gram[i, b], gram[i, a]


@inlined
def _scan(state: ActiveSet, matrix: Correlations, j: int, alpha: float, later: float) -> bool:
    """List the variables with the largest gradients, unless the coefficients are diverging."""
    size, rows, products, lists = state.sizes[0], state.rows, state.products, state.lists
    rows[size], state.weights[size], norm = j, -1, 1.0
    for k in range(size):
        rows[k], state.weights[k] = state.variables[k], state.coef[k]
        norm += abs(state.coef[k])
    error = (size + 4) * norm * matrix.rounding
    if not error < 1:
        return False
    combine_rows(matrix.single, rows[: size + 1], state.weights, 0, len(products), products)
    for k in range(size + 1):
        products[rows[k]] = np.nan
    lists.size[0], lists.ceiling[0] = 0, min(alpha, later) - 2 * error
    extend_shortlist(lists, 0, products, 0)
    state.ceiling[0] = lists.ceiling[0] + error
    _list(state, matrix.double, j, lists.columns[0, : lists.size[0]])
    return True


@kernel
def _list(state: ActiveSet, matrix: Floats, j: int, listed: Integers) -> None:
    """Replace the shortlist."""
    size = state.sizes[0]
    state.sizes[1] = size + len(listed)
    for i in range(len(listed)):
        state.variables[size + i], state.target[size + i] = listed[i], matrix[j, listed[i]]
    for k in range(size):
        source, row = matrix[state.variables[k]], state.gram[k, size:]
        for i in range(len(listed)):
            row[i] = source[listed[i]]
