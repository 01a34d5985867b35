"""Proximal Newton steps for a group-penalised regression on a few predictors.

For a scalar response the Hessian is exact. For a categorical one it is a Kronecker product, which
is far cheaper but converges only linearly, so the steps are extrapolated (Anderson acceleration).
"""

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.runtime.jit import allocating_kernel, inlined, kernel
from condgraph.solvers.families import Response, evaluate
from condgraph.solvers.group_lasso import diagonal_bound, group_norm, minimise_model, violation

_MEMORY = 12  # steps that an extrapolation mixes
_OLDEST_HESSIAN = 60  # steps


@allocating_kernel
def newton(
    rows: Floats,
    edges: Integers,
    response: Response,
    penalty: Floats,
    nonpositive: Booleans,
    coef: Floats,
    residual: Floats,
    variance: Floats,
    tolerance: float,
    steps: int,
) -> tuple[float, float]:
    """Improve `coef` in place; return the loss and the violation."""
    scalar, curvature, diagonal = len(coef) == 1, np.empty(rows.shape[1]), np.empty(len(rows))
    loss = evaluate(response, predict(coef, rows, response.offset), residual, curvature, variance)
    gradient = correlate(residual, rows)
    missed = violation(coef, gradient, edges, penalty, nonpositive)
    gram, metric, age, last, known = np.empty((0, 0)), variance.copy(), _OLDEST_HESSIAN, np.inf, 0
    history = np.empty((2, 0 if scalar else _MEMORY, coef.size))
    for _ in range(steps):
        if not missed > tolerance:
            break
        if age >= _OLDEST_HESSIAN or (scalar and missed > last / 10):
            gram, metric, age, known = _gram(rows, curvature), variance.copy(), 0, 0
            diagonal_bound(gram, edges, diagonal)
        new, model = coef.copy(), gradient.copy()
        accuracy, passes = (max(missed / 100, tolerance / 10), 500) if scalar else (0.0, 3)
        minimise_model(
            new, model, gram, diagonal, metric, edges, penalty, nonpositive, accuracy, passes
        )

        # Try the extrapolation, then the step itself, then ever smaller parts of it.
        trial, height = new, loss + _penalty(coef, edges, penalty)
        if not scalar:
            trial, known = _extrapolate(history, known, coef, new, metric, diagonal), known + 1
        for attempt in range(40):
            loss = evaluate(
                response, predict(trial, rows, response.offset), residual, curvature, variance
            )
            if loss + _penalty(trial, edges, penalty) <= height + 1e-13 * (10 + abs(height)):
                break
            if attempt > 0 or known <= 1:
                _move_halfway(new, coef)
                _double(metric)
                age = _OLDEST_HESSIAN if scalar else age
            trial, known = new, 0
        _assign(coef, trial)
        gradient = correlate(residual, rows)
        age, last, missed = age + 1, missed, violation(coef, gradient, edges, penalty, nonpositive)
    return loss, missed


@allocating_kernel
def _extrapolate(
    history: Floats, known: int, old: Floats, new: Floats, metric: Floats, diagonal: Floats
) -> Floats:
    """Note the step from `old` to `new`; return the mix of recent steps that would move least."""
    points, moves, count = history[0], history[1], min(known + 1, _MEMORY)
    width = new.shape[1]
    for k in range(len(new)):
        for q in range(width):
            points[known % _MEMORY, k * width + q] = new[k, q]
            move = (new[k, q] - old[k, q]) * np.sqrt(metric[k] * diagonal[q])
            moves[known % _MEMORY, k * width + q] = move
    system, mix = np.dot(moves[:count], moves[:count].T), np.ones(count)
    for a in range(count):
        system[a, a] = system[a, a] * (1 + 1e-9) + 1e-300
    _solve(system, mix)
    result, total = np.dot(mix, points[:count]).reshape(new.shape), mix.sum()
    for k in range(len(new)):
        for q in range(width):  # what the step set to zero stays zero
            result[k, q] = result[k, q] / total if new[k, q] != 0 else 0.0
    return result


@kernel
def _solve(matrix: Floats, vector: Floats) -> None:
    """Gauss-Jordan elimination on a tiny positive definite system, in place."""
    for a in range(len(vector)):
        for b in range(len(vector)):
            factor = matrix[b, a] / matrix[a, a] if b != a else 0.0
            vector[b] -= factor * vector[a]
            for c in range(a, len(vector)):
                matrix[b, c] -= factor * matrix[a, c]
    for a in range(len(vector)):
        vector[a] /= matrix[a, a]


@inlined
def _move_halfway(new: Floats, old: Floats) -> None:
    for k in range(len(new)):
        for q in range(new.shape[1]):
            new[k, q] = (new[k, q] + old[k, q]) / 2


@inlined
def _double(vector: Floats) -> None:
    for k in range(len(vector)):
        vector[k] *= 2


@inlined
def _assign(target: Floats, source: Floats) -> None:
    for k in range(len(target)):
        for q in range(target.shape[1]):
            target[k, q] = source[k, q]


@kernel
def _penalty(coef: Floats, edges: Integers, penalty: Floats) -> float:
    total = 0.0
    for g in range(len(penalty)):
        total += penalty[g] * group_norm(coef, edges[g], edges[g + 1])
    return total


@allocating_kernel
def predict(coef: Floats, rows: Floats, offset: Floats) -> Floats:
    """The natural parameters, K x n. Only a scalar response has an offset."""
    if len(coef) > 1:
        return np.dot(coef, rows)
    eta = np.dot(coef[0], rows)
    for i in range(len(eta)):
        eta[i] += offset[i]
    return eta.reshape(1, len(eta))


@allocating_kernel
def correlate(residual: Floats, rows: Floats) -> Floats:
    if len(residual) > 1:
        return np.dot(residual, rows.T)
    return np.dot(rows, residual[0]).reshape(1, len(rows))


@allocating_kernel
def _gram(rows: Floats, curvature: Floats) -> Floats:
    """The rows' products, averaged with weights in proportion to the curvature."""
    weighted, share = np.empty_like(rows), 1 / max(curvature.sum(), 1e-300)
    for q in range(len(rows)):
        row, source = weighted[q], rows[q]
        for i in range(len(row)):
            row[i] = source[i] * curvature[i] * share
    return np.dot(weighted, rows.T)
