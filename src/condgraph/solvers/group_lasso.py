"""One step of the exponential-family regression: a group lasso on a quadratic model.

Coefficients are a K x d matrix B, whose columns come in groups. The model's Hessian is the
Kronecker product of diag(variance), between the K statistics, and a Gram matrix between columns.
"""

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.runtime.jit import allocating_kernel, inlined, kernel

_FLAT = 1e-14  # the least curvature


@kernel
def violation(
    coef: Floats, gradient: Floats, edges: Integers, penalty: Floats, nonpositive: Booleans
) -> float:
    """The largest distance of a group's gradient from what optimality (KKT) requires."""
    worst = 0.0
    for g in range(len(penalty)):
        size, squares = group_norm(coef, edges[g], edges[g + 1]), 0.0
        if size == 0:
            miss = entering_slope(gradient, edges[g], edges[g + 1], nonpositive[g]) - penalty[g]
        else:
            for k in range(len(coef)):
                for q in range(edges[g], edges[g + 1]):
                    squares += (gradient[k, q] + penalty[g] * coef[k, q] / size) ** 2
            miss = np.sqrt(squares)
        worst = worst if miss <= worst else miss
    return worst


@kernel
def group_norm(matrix: Floats, start: int, stop: int) -> float:
    squares = 0.0
    for k in range(len(matrix)):
        for q in range(start, stop):
            squares += matrix[k, q] ** 2
    return np.sqrt(squares)


@inlined
def entering_slope(gradient: Floats, start: int, stop: int, nonpositive: bool) -> float:
    """The penalty below which a group of zeros would start to move."""
    return max(gradient[0, start], 0.0) if nonpositive else group_norm(gradient, start, stop)


@kernel
def diagonal_bound(gram: Floats, edges: Integers, out: Floats) -> None:
    """A diagonal that is at least each group's own block of the Gram matrix."""
    for g in range(len(edges) - 1):
        for q in range(edges[g], edges[g + 1]):
            own, total = max(gram[q, q], _FLAT), 0.0
            for r in range(edges[g], edges[g + 1]):
                total += abs(gram[q, r]) * np.sqrt(own / max(gram[r, r], _FLAT))
            out[q] = max(total, _FLAT)


@allocating_kernel
def minimise_model(
    coef: Floats,
    gradient: Floats,
    gram: Floats,
    diagonal: Floats,
    variance: Floats,
    edges: Integers,
    penalty: Floats,
    nonpositive: Booleans,
    tolerance: float,
    passes: int,
) -> None:
    """Block coordinate descent. `coef` and the model's `gradient` are updated in place."""
    pulled = np.empty_like(coef)
    for _ in range(passes):
        largest = 0.0
        for g in range(len(penalty)):
            start, stop = edges[g], edges[g + 1]
            for k in range(len(coef)):
                for q in range(start, stop):
                    pulled[k, q] = variance[k] * diagonal[q] * coef[k, q] - gradient[k, q]
            ridge = _ridge(pulled, diagonal, variance, start, stop, penalty[g])
            if nonpositive[g] and pulled[0, start] > 0:
                ridge = np.inf
            for k in range(len(coef)):
                row = gradient[k]
                for q in range(start, stop):
                    new = pulled[k, q] / (variance[k] * diagonal[q] + ridge)
                    push, coef[k, q] = variance[k] * (new - coef[k, q]), new
                    if push != 0:
                        largest, column = max(largest, abs(push) * diagonal[q]), gram[q]
                        for r in range(len(row)):
                            row[r] += push * column[r]
        if largest <= tolerance:
            break


@inlined
def _ridge(
    pulled: Floats, diagonal: Floats, variance: Floats, start: int, stop: int, penalty: float
) -> float:
    """The penalty over the norm r of the group's minimiser, which is pulled / (curvature + that).

    r solves  sum (pulled / (curvature r + penalty))^2 = 1.  Newton's method on the inverse root of
    that sum rises to it from 0, in one step if the curvatures are equal.
    """
    strength = group_norm(pulled, start, stop)
    if penalty == 0 or strength <= penalty:
        return 0.0 if penalty == 0 else np.inf
    if len(pulled) * (stop - start) == 1:
        return penalty * variance[0] * diagonal[start] / (strength - penalty)
    radius = 0.0
    for _ in range(50):
        total = slope = 0.0
        for k in range(len(pulled)):
            for q in range(start, stop):
                curvature = variance[k] * diagonal[q]
                inverse = 1 / (curvature * radius + penalty)
                total += (pulled[k, q] * inverse) ** 2
                slope += (pulled[k, q] * inverse) ** 2 * inverse * curvature
        step = total * (np.sqrt(total) - 1) / slope
        radius += step
        if step <= 1e-7 * radius:
            break
    return penalty / radius if radius > 0 else np.inf
