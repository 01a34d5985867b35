"""The bounded graphical lasso and the max-norm projection, against CVXPY."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import condgraph as cg
from condgraph.solvers.glasso import solve_bounded
from condgraph.solvers.splitting import nearest_definite


def indefinite(size, seed):
    upper = np.triu(np.random.default_rng(seed).uniform(-0.9, 0.9, (size, size)), 1)
    return upper + upper.T + np.eye(size)


def objective(matrix, penalty, precision):
    edges = precision != 0
    paid = penalty[edges] @ np.abs(precision[edges])
    return np.vdot(matrix, precision) - np.linalg.slogdet(precision)[1] + paid


@pytest.mark.parametrize(("radius", "alpha"), [(0.5, 0.1), (3, 0.0), (20, 0.1), (20, 0.6)])
def test_the_bounded_lasso_reaches_cvxpys_minimum(radius, alpha):
    matrix, penalty = indefinite(7, 1), alpha * (1 - np.eye(7))
    matrix[0, 0] = -0.2
    variable = cp.Variable((7, 7), symmetric=True)
    loss = cp.trace(matrix @ variable) - cp.log_det(variable)
    loss += cp.sum(cp.multiply(penalty, cp.abs(variable)))
    constraints = [variable << radius * np.eye(7), variable[1, 2] == 0]
    least = cp.Problem(cp.Minimize(loss), constraints).solve(solver=cp.CLARABEL)
    penalty[1, 2] = penalty[2, 1] = np.inf
    solution = solve_bounded(matrix, penalty, radius, 1e-8)
    precision = solution.precision.to_scipy().toarray()
    assert precision[1, 2] == 0
    assert objective(matrix, penalty, precision) == pytest.approx(least, abs=1e-5)


@settings(max_examples=30)
@given(st.integers(1, 15), st.integers(0, 999), st.floats(0, 1), st.floats(0.1, 200))
def test_the_bounded_lasso_is_feasible_and_its_gap_is_true(size, seed, alpha, radius):
    matrix, penalty = indefinite(size, seed), alpha * (1 - np.eye(size))
    loose, tight = (solve_bounded(matrix, penalty, radius, tol) for tol in (1e-2, 1e-7))
    rough, fine = (solution.precision.to_scipy().toarray() for solution in (loose, tight))
    values = np.linalg.eigvalsh(rough)
    assert 0 < values[0] <= values[-1] <= radius * (1 + 1e-12)
    assert (rough == rough.T).all()
    excess = objective(matrix, penalty, rough) - objective(matrix, penalty, fine)
    assert excess <= size * loose.gap + 1e-9


@pytest.mark.parametrize(("size", "floor"), [(3, 0.5), (8, 0.01), (14, 0.2)])
def test_the_projection_is_within_a_percent_of_cvxpys(size, floor):
    sd = np.linspace(1, 2, size)
    matrix = indefinite(size, size) * np.outer(sd, sd)
    variable = cp.Variable((size, size), symmetric=True)
    constraints = [variable >> floor * np.eye(size), cp.diag(variable) == matrix.diagonal()]
    least = cp.Problem(cp.Minimize(cp.max(cp.abs(variable - matrix))), constraints).solve(
        solver=cp.CLARABEL
    )
    nearest, distance = nearest_definite(matrix, floor)
    assert least - 1e-6 <= distance <= 1.01 * least + 1e-6
    assert np.abs(nearest - matrix).max() == pytest.approx(distance)
    assert np.linalg.eigvalsh(nearest)[0] >= floor - 1e-10
    assert (nearest.diagonal() == matrix.diagonal()).all()


def test_the_projection_leaves_a_definite_matrix_and_refuses_a_low_variance():
    assert nearest_definite(np.eye(3), 0.5)[1] == 0
    with pytest.raises(cg.InputError, match=r"variance is 0\.1"):
        nearest_definite(np.diag([1, 0.1]), 0.5)
