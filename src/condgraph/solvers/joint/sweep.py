"""Block coordinate ascent on the joint graphical lasso's dual, a column of all groups at a time.

With the rest of each W fixed, the best column j is -Wk / t, where the off-diagonal entries k and
the diagonal entry t of each precision's column minimise the convex function

    sum_g weight_g (k'Wk / t + 2 s'k + S_jj t - log t) + 2 penalty(k).

Coordinate descent does that on a working set, one pair in all the groups at a time. As long as t is
the best for k, the new W is positive definite however inexact k is. The step is over-relaxed as in
the graphical lasso's sweeps.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.runtime.jit import kernel
from condgraph.solvers.joint.penalty import (
    Penalty,
    measure_excess,
    penalty_of,
    prox,
    prox_workspace,
)
from condgraph.solvers.lasso import PRIMES, padded
from condgraph.solvers.linalg.dense import combine_rows, matrix_buffer

_MAX_ROUNDS = 20
_MAX_PASSES = 100
_NEGLIGIBLE = 1e-15  # entries decay along chains, and subnormal numbers are slow


class Block(NamedTuple):
    """One problem and its iterates. The stacks have a matrix for each group."""

    weights: Floats
    target: Floats  # S
    dual: Floats  # W, with padded rows
    precision: Floats  # row j is what column j's problem last gave
    variances: Floats  # the diagonal of S, by group
    inverse_sd: Floats


class Column(NamedTuple):
    """Workspace for one column. Matrices have a row for each group, unless they say otherwise."""

    support: Integers  # the working set
    gram: Floats  # a stack, with its part of each W
    coef: Floats  # k, with a row for each place in the working set ...
    centre: Floats  # ... and s, over-relaxed ...
    spread: Floats  # ... and the variances ...
    is_loaded: Booleans  # ... and whether that row of `gram` is
    product: Floats  # Wk, by place
    fitted: Floats  # Wk, by variable
    gradient: Floats
    excess: Floats  # three rows
    rows: Integers  # where one group's coefficients are not 0 ...
    values: Floats  # ... and their values
    vectors: Floats  # six rows with an entry per group, of which the first is t
    work: Floats


def stack_buffer(n_groups: int, size: int) -> Floats:
    return matrix_buffer(n_groups * size, size, np.float64).reshape(n_groups, size, -1)


def allocate_column(n_groups: int, size: int, capacity: int) -> Column:
    """Workspace for working sets of up to `capacity` of `size` variables."""
    support, rows = np.zeros((2, size), np.uint32)
    coef, centre, spread = np.zeros((3, size, n_groups))
    by_place = coef, centre, spread, np.zeros((size, n_groups), bool)
    product, fitted, gradient = (matrix_buffer(n_groups, size, np.float64) for _ in range(3))
    excess, values = matrix_buffer(3, size, np.float64), np.zeros(size)
    gram, vectors = stack_buffer(n_groups, min(capacity, size)), np.zeros((6, n_groups))
    small = excess, rows, values, vectors, prox_workspace(n_groups)
    return Column(support, gram, *by_place, product, fitted, gradient, *small)


@kernel
def sweep(
    block: Block,
    column: Column,
    penalty: Penalty,
    relaxation: float,
    accuracy: float,
    first: int,
    last: int,
) -> tuple[float, int]:
    """Update these columns; return their squared changes, as correlations, and the next column.

    The change is NaN if a W is no longer definite. It stops early if `column` needs more capacity.
    """
    relaxed = Penalty(
        penalty.alpha / relaxation, penalty.joint_alpha / relaxation, penalty.is_fused
    )
    change = 0.0
    for j in range(first, last):
        size = _load_support(block, column, j)
        for _ in range(_MAX_ROUNDS):
            if size > column.gram.shape[1]:
                return change, j
            _load_problem(block, column, j, size, relaxation)
            _descend(block, column, relaxed, j, size, accuracy)
            _fit(block, column, j, size, relaxation)
            size, earlier = _add_violators(block, column, relaxed, j, size, accuracy), size
            if size == earlier:
                break
        change += _store(block, column, j, size, relaxation)
    return change, last


@kernel
def _load_support(block: Block, column: Column, j: int) -> int:
    """Start from the pairs that are not 0 in every group, and return their number."""
    n_groups, n_variables = block.precision.shape[:2]
    used, size = column.excess[0, :n_variables], 0
    for i in range(n_variables):
        used[i] = 0
    for g in range(n_groups):
        row = block.precision[g, j]
        for i in range(n_variables):
            used[i] += abs(row[i])
    for i in range(n_variables):
        if used[i] != 0 and i != j:
            column.support[size] = i
            for g in range(n_groups):
                column.coef[size, g] = block.precision[g, j, i]
            size += 1
    return size


@kernel
def _combine(column: Column, matrix: Floats, g: int, size: int, by_place: bool, stop: int) -> None:
    """Compute group g's Wk, from the working set's part of W or from the whole."""
    count = 0
    for a in range(size):
        column.rows[count] = a if by_place else column.support[a]
        column.values[count] = column.coef[a, g]
        count += column.coef[a, g] != 0
    out = column.product[g] if by_place else column.fitted[g]
    combine_rows(matrix, column.rows[:count], column.values[:count], 0, stop, out)


@kernel
def _load_row(block: Block, column: Column, g: int, a: int, size: int) -> None:
    """Rows of `gram` wait until they are needed: among many groups, most coefficients stay 0."""
    source, row, support = block.dual[g, column.support[a]], column.gram[g, a], column.support
    for b in range(size):
        row[b] = source[support[b]]
    for b in range(size, padded(size)):
        row[b] = 0
    column.is_loaded[a, g] = True


@kernel
def _load_problem(block: Block, column: Column, j: int, size: int, relaxation: float) -> None:
    support = column.support[:size]
    for g in range(len(block.weights)):
        old, target = block.dual[g, j], block.target[g, j]
        for a in range(size):
            k = support[a]
            column.is_loaded[a, g] = False
            if column.coef[a, g] != 0:
                _load_row(block, column, g, a, size)
            column.centre[a, g] = old[k] + (target[k] - old[k]) / relaxation
            column.spread[a, g] = block.variances[g, k]
        _combine(column, column.gram[g], g, size, True, padded(size))


@kernel
def _descend(
    block: Block, column: Column, penalty: Penalty, j: int, size: int, accuracy: float
) -> None:
    """Passes of coordinate descent, until none moves a standardised coefficient by `accuracy`."""
    vectors, weights, product = column.vectors, block.weights, column.product
    ratio, linear, curvature, new, unit = vectors[1], vectors[2], vectors[3], vectors[4], vectors[5]
    _update_diagonal(block, column, penalty, j, size, False)
    for done in range(_MAX_PASSES if size else 0):
        for g in range(len(weights)):
            ratio[g] = weights[g] / vectors[0, g]
            unit[g] = (block.inverse_sd[g, j] / vectors[0, g]) ** 2
        stride, a, largest = PRIMES[done % len(PRIMES)] % size, 0, 0.0
        for _ in range(size):
            a = a + stride - (size if a + stride >= size else 0)
            coef, centre, spread = column.coef[a], column.centre[a], column.spread[a]
            for g in range(len(weights)):
                curvature[g], new[g] = ratio[g] * spread[g], coef[g]
                linear[g] = (
                    curvature[g] * coef[g] - ratio[g] * product[g, a] - weights[g] * centre[g]
                )
            prox(penalty, linear, curvature, new, column.work)
            for g in range(len(weights)):
                move = new[g] - coef[g]
                if move != 0:
                    coef[g], largest = new[g], max(largest, move * move * spread[g] * unit[g])
                    if not column.is_loaded[a, g]:
                        _load_row(block, column, g, a, size)
                    own, row = product[g], column.gram[g, a]
                    for b in range(padded(size)):
                        own[b] += move * row[b]
        is_done = not largest > accuracy * accuracy
        _update_diagonal(block, column, penalty, j, size, not is_done)
        if is_done:
            break


@kernel
def _update_diagonal(
    block: Block, column: Column, penalty: Penalty, j: int, size: int, rescale: bool
) -> None:
    """Give each group the best t for its k, and then perhaps all of them the best common scale.

    k and t rise together, which alternating between them would find only slowly.
    """
    diagonal, linear, total = column.vectors[0], 0.0, 0.0
    for g in range(len(diagonal)):
        square, inner, variance = 0.0, 0.0, block.variances[g, j]
        for a in range(size):
            square += column.coef[a, g] * column.product[g, a]
            inner += column.coef[a, g] * column.centre[a, g]
        diagonal[g] = t = (1 + np.sqrt(1 + 4 * variance * square)) / (2 * variance)
        linear += block.weights[g] * (square / t + 2 * inner + variance * t)
        total += block.weights[g]
    if rescale:
        for a in range(size):
            linear += 2 * penalty_of(penalty, column.coef[a])
        factor = total / max(linear, total / 1.5)
        for g in range(len(diagonal)):
            diagonal[g] *= factor
            for a in range(size):
                column.coef[a, g] *= factor
                column.product[g, a] *= factor


@kernel
def _fit(block: Block, column: Column, j: int, size: int, relaxation: float) -> None:
    """Turn `fitted` into the new column -Wk / t, and compute the gradient there."""
    n_variables = block.dual.shape[1]
    for g in range(len(block.weights)):
        _combine(column, block.dual[g], g, size, False, padded(n_variables))
        fitted, gradient = column.fitted[g], column.gradient[g]
        old, target, shrink = block.dual[g, j], block.target[g, j], 1 / relaxation
        factor, weight = -1 / column.vectors[0, g], block.weights[g]
        for i in range(n_variables):
            fitted[i] *= factor
            gradient[i] = weight * (fitted[i] - old[i] - shrink * (target[i] - old[i]))


@kernel
def _add_violators(
    block: Block, column: Column, penalty: Penalty, j: int, size: int, accuracy: float
) -> int:
    """Add the worst violators of optimality to the working set, about doubling it at most."""
    n_variables = block.dual.shape[1]
    measure_excess(penalty, column.gradient, n_variables, column.excess)
    excess, inverse_sd = column.excess[0, :n_variables], block.inverse_sd[0]
    for a in range(size):
        excess[column.support[a]] = 0
    excess[j], largest = 0, 0.0
    for i in range(n_variables):
        excess[i] *= inverse_sd[i] * inverse_sd[j]
        largest = max(largest, excess[i])
    if not largest > accuracy:
        return size
    cut = 0.0
    for _ in range(_MAX_ROUNDS):
        count, total = 0, 0.0
        for i in range(n_variables):
            count, total = count + (excess[i] > cut), total + excess[i] * (excess[i] > cut)
        if count <= max(size, 16) or not total / count < 0.999 * largest:
            break
        cut = total / count
    for i in range(n_variables):
        if excess[i] > cut:
            column.support[size] = i
            for g in range(len(block.weights)):
                column.coef[size, g] = 0
            size += 1
    return size


@kernel
def _store(block: Block, column: Column, j: int, size: int, relaxation: float) -> float:
    """Move column j of each W past its fit; return the squared distance from the fit."""
    n_variables, change = block.dual.shape[1], 0.0
    for g in range(len(block.weights)):
        dual, fitted, inverse_sd = block.dual[g], column.fitted[g], block.inverse_sd[g]
        row, own = dual[j], inverse_sd[j]
        fitted[j] = row[j]
        for i in range(n_variables):
            move, scale = fitted[i] - row[i], inverse_sd[i] * own
            change += (move * scale) ** 2
            new = row[i] + relaxation * move
            row[i] = new if abs(new * scale) > _NEGLIGIBLE else 0.0
        for i in range(n_variables):
            dual[i, j] = row[i]
        for a in range(size):
            block.precision[g, j, column.support[a]] = column.coef[a, g]
        block.precision[g, j, j] = column.vectors[0, g]
    return change
