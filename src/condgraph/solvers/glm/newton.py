"""Proximal Newton steps for a group-penalised regression on a few predictors.

Coefficients are a K x d matrix B, whose columns come in groups. Each step solves a group lasso on a
quadratic model, whose Hessian is the Kronecker product of diag(variance), between the K statistics,
and a Gram matrix between columns. For a scalar response that is exact. For a categorical one it is
far cheaper than the true Hessian but converges only linearly, so the steps are extrapolated
(Anderson acceleration).
"""

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.runtime.jit import allocating_kernel, callable_from_kernels, inlined, kernel
from condgraph.solvers.glm.families import Response, evaluate

_MEMORY = 12  # steps that an extrapolation mixes
_OLDEST_HESSIAN = 60  # steps
_FLAT = 1e-14  # the least curvature


@callable_from_kernels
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
    """Improve `coef` in place; return the loss and the violation of the optimality conditions.

    Kernels compile this into themselves. Called from Python it is interpreted, so that Ctrl-C is
    heard within a step.
    """
    scalar, curvature, diagonal = len(coef) == 1, np.empty(rows.shape[1]), np.empty(len(rows))
    eta, gram = np.empty(residual.shape), np.empty((len(rows), len(rows)))
    gradient, mixed = np.empty(coef.shape), np.empty(coef.shape)
    predict(coef, rows, response.offset, eta)
    loss = evaluate(response, eta, residual, curvature, variance)
    correlate(residual, rows, gradient)
    error = violation(coef, gradient, edges, penalty, nonpositive)
    metric, age, last, n_stored = variance.copy(), _OLDEST_HESSIAN, np.inf, 0
    history = np.empty((2, 0 if scalar else _MEMORY, coef.size))
    for _ in range(steps):
        if not error > tolerance:
            break
        if age >= _OLDEST_HESSIAN or (scalar and error > last / 10):
            metric, age, n_stored = variance.copy(), 0, 0
            _gram(rows, curvature, gram)
            diagonal_bound(gram, edges, diagonal)
        new, model = coef.copy(), gradient.copy()
        accuracy, passes = (max(error / 100, tolerance / 10), 500) if scalar else (0.0, 3)
        minimise_model(
            new, model, gram, diagonal, metric, edges, penalty, nonpositive, accuracy, passes
        )

        # Try the extrapolation, then the step itself, then ever smaller parts of it.
        trial, objective = new, loss + _penalty(coef, edges, penalty)
        if not scalar:
            _extrapolate(history, n_stored, coef, new, metric, diagonal, mixed)
            trial, n_stored = mixed, n_stored + 1
        for attempt in range(40):
            predict(trial, rows, response.offset, eta)
            loss = evaluate(response, eta, residual, curvature, variance)
            if loss + _penalty(trial, edges, penalty) <= objective + 1e-13 * (10 + abs(objective)):
                break
            if attempt > 0 or n_stored <= 1:
                _halve_step(new, coef, metric)
                age = _OLDEST_HESSIAN if scalar else age
            trial, n_stored = new, 0
        _assign(coef, trial)
        correlate(residual, rows, gradient)
        age, last, error = age + 1, error, violation(coef, gradient, edges, penalty, nonpositive)
    return loss, error


@allocating_kernel
def _extrapolate(
    history: Floats,
    n_stored: int,
    old: Floats,
    new: Floats,
    metric: Floats,
    diagonal: Floats,
    out: Floats,
) -> None:
    """Store the step from `old` to `new`; write the Anderson mix of the recent steps."""
    points, moves, count = history[0], history[1], min(n_stored + 1, _MEMORY)
    width = new.shape[1]
    for k in range(len(new)):
        for q in range(width):
            points[n_stored % _MEMORY, k * width + q] = new[k, q]
            move = (new[k, q] - old[k, q]) * np.sqrt(metric[k] * diagonal[q])
            moves[n_stored % _MEMORY, k * width + q] = move
    system, mix = np.dot(moves[:count], moves[:count].T), np.ones(count)
    for a in range(count):
        system[a, a] = system[a, a] * (1 + 1e-9) + 1e-300
    _solve(system, mix)
    mixed, total = np.dot(mix, points[:count]), mix.sum()
    for k in range(len(new)):
        for q in range(width):  # what the step set to zero stays zero
            out[k, q] = mixed[k * width + q] / total if new[k, q] != 0 else 0.0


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


@kernel
def _halve_step(new: Floats, old: Floats, metric: Floats) -> None:
    """Move `new` halfway back to `old`, and double the model's curvature for later steps."""
    for k in range(len(new)):
        metric[k] *= 2
        for q in range(new.shape[1]):
            new[k, q] = (new[k, q] + old[k, q]) / 2


@kernel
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
def predict(coef: Floats, rows: Floats, offset: Floats, out: Floats) -> None:
    """Write the natural parameters, K x n. Only a scalar response has an offset."""
    if len(coef) > 1:
        np.dot(coef, rows, out)
        return
    eta = out[0]
    np.dot(coef[0], rows, eta)
    for i in range(len(eta)):
        eta[i] += offset[i]


@allocating_kernel
def correlate(residual: Floats, rows: Floats, out: Floats) -> None:
    """Write the loss's gradient in the coefficients of these rows."""
    if len(residual) > 1:
        np.dot(residual, rows.T, out)
    else:
        np.dot(rows, residual[0], out[0])


@allocating_kernel
def _gram(rows: Floats, curvature: Floats, out: Floats) -> None:
    """Write the Gram matrix of the rows, with weights in proportion to the curvature."""
    weighted, share = np.empty(rows.shape), 1 / max(curvature.sum(), 1e-300)
    for q in range(len(rows)):
        row, source = weighted[q], rows[q]
        for i in range(len(row)):
            row[i] = source[i] * curvature[i] * share
    np.dot(weighted, rows.T, out)


@kernel
def violation(
    coef: Floats, gradient: Floats, edges: Integers, penalty: Floats, nonpositive: Booleans
) -> float:
    """The largest distance of a group's gradient from what optimality (KKT) requires."""
    worst = 0.0
    for g in range(len(penalty)):
        size, squares = group_norm(coef, edges[g], edges[g + 1]), 0.0
        if size == 0:
            miss = entry_penalty(gradient, edges[g], edges[g + 1], nonpositive[g]) - penalty[g]
        else:
            for k in range(len(coef)):
                for q in range(edges[g], edges[g + 1]):
                    squares += (gradient[k, q] + penalty[g] * coef[k, q] / size) ** 2
            miss = np.sqrt(squares)
        worst = worst if miss <= worst else miss
    return worst


@kernel
def group_norm(matrix: Floats, start: int, stop: int) -> float:
    """The Frobenius norm of columns start:stop."""
    squares = 0.0
    for k in range(len(matrix)):
        for q in range(start, stop):
            squares += matrix[k, q] ** 2
    return np.sqrt(squares)


@inlined
def entry_penalty(gradient: Floats, start: int, stop: int, nonpositive: bool) -> float:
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
    linear = np.empty(coef.shape)
    for _ in range(passes):
        largest = 0.0
        for g in range(len(penalty)):
            start, stop = edges[g], edges[g + 1]
            for k in range(len(coef)):
                for q in range(start, stop):
                    linear[k, q] = variance[k] * diagonal[q] * coef[k, q] - gradient[k, q]
            ridge = _ridge(linear, diagonal, variance, start, stop, penalty[g])
            if nonpositive[g] and linear[0, start] > 0:
                ridge = np.inf
            for k in range(len(coef)):
                row = gradient[k]
                for q in range(start, stop):
                    new = linear[k, q] / (variance[k] * diagonal[q] + ridge)
                    change, coef[k, q] = variance[k] * (new - coef[k, q]), new
                    if change != 0:
                        largest, column = max(largest, abs(change) * diagonal[q]), gram[q]
                        for r in range(len(row)):
                            row[r] += change * column[r]
        if largest <= tolerance:
            break


@inlined
def _ridge(
    linear: Floats, diagonal: Floats, variance: Floats, start: int, stop: int, penalty: float
) -> float:
    """The ridge penalty / r for a group's minimiser linear / (curvature + ridge), of norm r.

    r solves  sum (linear / (curvature r + penalty))^2 = 1.  Newton's method on the inverse root of
    that sum rises to it from 0, in one step if the curvatures are equal.
    """
    strength = group_norm(linear, start, stop)
    if penalty == 0 or strength <= penalty:
        return 0.0 if penalty == 0 else np.inf
    if len(linear) * (stop - start) == 1:
        return penalty * variance[0] * diagonal[start] / (strength - penalty)
    radius = 0.0
    for _ in range(50):
        total = slope = 0.0
        for k in range(len(linear)):
            for q in range(start, stop):
                curvature = variance[k] * diagonal[q]
                inverse = 1 / (curvature * radius + penalty)
                total += (linear[k, q] * inverse) ** 2
                slope += (linear[k, q] * inverse) ** 2 * inverse * curvature
        step = total * (np.sqrt(total) - 1) / slope
        radius += step
        if step <= 1e-7 * radius:
            break
    return penalty / radius if radius > 0 else np.inf
