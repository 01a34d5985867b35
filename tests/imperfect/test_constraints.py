"""The three ways to fit an indefinite matrix: a spectral bound, a projection and an l1 ball."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imperfect_tables import estimate, with_noise
from numpy.testing import assert_allclose
from oracles import (
    advice,
    assert_optimal,
    chain_rows,
    correlation,
    factor_rows,
    hard_input,
    ignore_advice,
    indefinite_matrix,
    objective,
    off_diagonal,
)

import condgraph as cg
from condgraph.solvers.linalg.sparse import allocate_sparse
from condgraph.solvers.nodewise.corrected import solve_in_ball

pytestmark = ignore_advice


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(("alpha", "bound", "active"), [(0.01, 4, True), (0.6, 50, False)])
def test_the_bounded_lasso_is_cvxpys(alpha, bound, active, standardize):
    units = np.outer(*[np.linspace(0.8, 1.3, 6)] * 2)
    matrix = indefinite_matrix(6) * units
    model = cg.GraphicalLasso(alpha, max_eigenvalue=bound, standardize=standardize)
    found = model.fit_covariance(matrix, 50).precision_
    matrix, found = (matrix / units, found * units) if standardize else (matrix, found)
    K = cp.Variable((6, 6), symmetric=True)
    paid = cp.sum(cp.multiply(off_diagonal(alpha, 6), cp.abs(K)))
    loss = cp.trace(matrix @ K) - cp.log_det(K) + paid
    least = cp.Problem(cp.Minimize(loss), [K << bound * np.eye(6)]).solve(cp.CLARABEL)
    assert objective(matrix, found, alpha) == pytest.approx(least, abs=2e-5)
    assert np.linalg.eigvalsh(found)[-1] <= bound * (1 + 1e-9)
    assert model.network_.info["certificate"]["constraint_active"] == active
    assert ("is active" in advice(model.network_)) == active


def test_the_projection_is_cvxpys_and_is_reported():
    rows = with_noise(chain_rows(15, 8), 0.3)
    before = estimate(rows, noise=0.3).matrix
    after = estimate(rows, noise=0.3, project=True).matrix
    X = cp.Variable((8, 8), symmetric=True)
    constraints = [X >> 0.01 * np.eye(8), cp.diag(X) == 1]
    least = cp.Problem(cp.Minimize(cp.max(cp.abs(X - before))), constraints).solve(cp.CLARABEL)
    moved = np.abs(after - before).max()
    assert moved == pytest.approx(least, rel=0.011)
    assert np.linalg.eigvalsh(after)[0] >= 0.01 - 1e-9
    network = cg.learn_network(rows, noise=0.3, project=True, alpha=0.001)
    assert f"moved by more than {moved:.3g}" in " ".join(network.info["treatment"])


def test_a_definite_matrix_is_not_projected():
    rows = chain_rows(50, 4)
    assert_allclose(estimate(rows, project=True).matrix, correlation(rows))


def test_the_hard_matrix_is_solved_refused_or_repaired_as_the_penalty_requires():
    matrix = hard_input("polychoric_indefinite").to_numpy()
    assert_optimal(matrix, cg.GraphicalLasso(0.03).fit_covariance(matrix, 80).precision_, 0.03)
    with pytest.raises(cg.NoOptimumError, match=r"larger penalty.*project=True"):
        cg.GraphicalLasso(0.005).fit_covariance(matrix, 80)
    for remedy in ({"project": True}, {"max_eigenvalue": 20}):
        assert cg.GraphicalLasso(0.005, **remedy).fit_covariance(matrix, 80).dual_gap_ <= 1e-6


@settings(max_examples=30)
@given(st.integers(3, 20), st.floats(0, 0.5), st.floats(0.05, 8), st.integers(0, 999))
def test_the_corrected_lasso_is_stationary_in_its_ball(size, alpha, radius, seed):
    matrix = indefinite_matrix(size, seed=seed)
    solution = solve_in_ball(matrix, alpha, radius, allocate_sparse(size, 0), 1e-7)
    for j, coef in enumerate(solution.coef.to_scipy().toarray()):
        assert coef[j] == 0
        slope, coef = np.delete(matrix @ coef - matrix[j], j), np.delete(coef, j)
        room = radius - np.abs(coef).sum()
        assert room > -1e-9
        # The multiplier adds to the penalty, and is 0 inside the ball.
        penalty = alpha if room > 1e-7 else max(alpha, np.abs(slope).max())
        assert np.abs(slope).max() <= penalty + 1e-6
        assert_allclose(slope[coef != 0], -penalty * np.sign(coef[coef != 0]), atol=1e-6)


def test_on_a_definite_matrix_the_ball_gives_cvxpys_minimum():
    matrix = correlation(factor_rows(40, 6))
    found = solve_in_ball(matrix, 0.02, 0.4, allocate_sparse(6, 0), 1e-9).coef.to_scipy().toarray()
    coef = cp.Variable(5)
    loss = cp.quad_form(coef, matrix[1:, 1:]) / 2 - matrix[0, 1:] @ coef + 0.02 * cp.norm1(coef)
    cp.Problem(cp.Minimize(loss), [cp.norm1(coef) <= 0.4]).solve(cp.CLARABEL)
    assert_allclose(found[0, 1:], coef.value, atol=1e-5)


def test_an_indefinite_matrix_gets_a_radius_and_an_active_one_is_reported():
    rows = with_noise(chain_rows(40, 30), 0.4)
    loose, tight = (cg.NeighborhoodSelection(a, noise=0.4).fit(rows) for a in (0.02, 0.6))
    for model in (loose, tight):
        info = model.network_.info
        assert info["certificate"]["radius"] == pytest.approx(
            (info["n_samples"] / np.log(30)) ** 0.5
        )
        assert model.kkt_residual_ <= 1e-6
    assert loose.network_.info["certificate"]["constraint_active"]
    assert "is active" in advice(loose.network_)
    assert tight.network_.info["certificate"]["constraint_active"] == ()
