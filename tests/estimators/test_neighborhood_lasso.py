"""The neighbourhood lasso solves each node's lasso, and joins them by the chosen rule."""

import joblib
import numpy as np
import pytest
from nodewise_oracles import adjacency, joined, kkt_residual, lasso_coefficients
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    chain_rows,
    correlation,
    covariance,
    edge_set,
    factor_rows,
    graph_fit,
    hard_input,
    ignore_advice,
    log_det,
    partial_correlations,
)

import condgraph as cg
from condgraph.solvers.linalg.sparse import allocate_sparse
from condgraph.solvers.nodewise import solve_nodewise

pytestmark = ignore_advice

ROWS = factor_rows(80, 12) * np.arange(1, 13)


def solve(R, alphas, tol=1e-8):
    R = np.ascontiguousarray(R)
    solutions = solve_nodewise(R, np.array(alphas), allocate_sparse(len(R), 0), tol, 1)
    return [(solution.coef.to_scipy().toarray(), solution) for solution in solutions]


@pytest.mark.parametrize("rows", [ROWS, factor_rows(12, 30)], ids=["tall", "wide"])
@pytest.mark.parametrize("alpha", [0.4, 0.1, 0.03])
def test_the_graphs_are_those_of_scikit_learns_lassos(rows, alpha):
    B = lasso_coefficients(rows, alpha)
    assert_allclose(solve(correlation(rows), [alpha], 1e-10)[0][0], B, atol=1e-6)
    both, either = (
        edge_set(cg.NeighborhoodSelection(alpha, rule=rule, tol=1e-10).fit(rows).network_)
        for rule in ("and", "or")
    )
    assert (both, either) == (joined(B, "and"), joined(B, "or"))
    assert both < either


HARD = {
    "copies": correlation(hard_input("duplicate_and_sum")),
    "collinear": correlation(hard_input("collinear_factors")),
    "ten rows": correlation(hard_input("noise_n10_p120")),
    "ties": 0.5 + 0.5 * np.eye(70),
}


@pytest.mark.parametrize("R", HARD.values(), ids=list(HARD))
def test_the_certificate_is_the_true_kkt_residual(R):
    alphas = [0.05, 0.6, 0.01, 0.01, 0.2]
    for alpha, (B, solution) in zip(alphas, solve(R, alphas), strict=True):
        assert solution.violation <= 1e-8
        assert solution.violation == pytest.approx(max(kkt_residual(R, B, alpha), 0), abs=1e-12)
        residuals = np.eye(len(R)) - B
        assert_allclose(solution.variance, (residuals @ R @ residuals.T).diagonal(), atol=1e-10)


@pytest.mark.parametrize("seed", range(6))
def test_no_variable_off_the_shortlists_breaks_its_condition(seed):
    rng = np.random.default_rng(seed)
    rows = factor_rows(int(rng.integers(15, 90)), 200)
    rows[:, -60:] = rows[:, [0]] + 10.0 ** -(2 * seed) * rng.normal(size=(len(rows), 60))
    R, alphas = correlation(rows), [0.8, 0.5, 0.45, 0.1, 0.3]
    for alpha, (B, solution) in zip(alphas, solve(R, alphas, 1e-7), strict=True):
        assert kkt_residual(R, B, alpha) <= solution.violation + 1e-12 < 1.1e-7


def test_a_violation_too_small_for_single_precision_is_found():
    R = np.eye(3)
    R[0, 1:] = R[1:, 0] = 0.5, 0.1 + 1e-9
    assert solve(R, [0.1], 1e-12)[0][0][0, 2] == pytest.approx(1e-9, rel=1e-5)


def test_a_node_can_have_hundreds_of_predictors():
    R = correlation(factor_rows(400, 160))
    B, _ = solve(R, [0.2, 0.0005])[1]
    assert np.count_nonzero(B, axis=1).max() > 140
    assert kkt_residual(R, B, 0.0005) <= 1e-8


def test_without_a_penalty_the_weights_are_the_partial_correlations():
    model = cg.NeighborhoodSelection(0, tol=1e-11).fit(ROWS)
    expected = partial_correlations(np.linalg.inv(correlation(ROWS)))
    assert_allclose(model.network_.weights.toarray(), expected, atol=1e-8)
    assert model.kkt_residual_ <= 1e-11


def test_a_long_path_in_any_order_equals_separate_fits():
    alphas = np.random.default_rng(0).permutation(np.geomspace(0.9, 0.01, 40))
    path = cg.NeighborhoodSelection(rule="or", tol=1e-10).path(ROWS, alphas)
    for alpha, network in zip(alphas, path, strict=True):
        alone = cg.NeighborhoodSelection(alpha, rule="or", tol=1e-10).fit(ROWS).network_
        assert network.info["alpha"] == alpha
        assert_allclose(network.weights.toarray(), alone.weights.toarray(), atol=1e-7)


def test_the_default_path_starts_where_the_first_edge_is_about_to_enter():
    path = cg.NeighborhoodSelection().path(ROWS)
    assert path[0].info["alpha"] == pytest.approx(np.abs(np.triu(correlation(ROWS), 1)).max())
    assert (len(path), path[0].n_edges) == (30, 0)
    assert path[1].n_edges > 0


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_do_not_change_the_result(backend):
    rows = factor_rows(40, 150)
    expected = cg.NeighborhoodSelection(0.2, n_jobs=1).fit(rows).network_
    with joblib.parallel_config(backend=backend):
        network = cg.NeighborhoodSelection(0.2, n_jobs=2).fit(rows).network_
    assert_array_equal(network.weights.toarray(), expected.weights.toarray())
    assert network.info == expected.info


@pytest.mark.parametrize("refit_weights", [False, True])
def test_the_precision_is_the_maximum_likelihood_fit_on_the_graph(refit_weights):
    model = cg.NeighborhoodSelection(0.15, refit_weights=refit_weights).fit(ROWS)
    expected = graph_fit(covariance(ROWS), adjacency(edge_set(model.network_), 12))
    units = np.outer(ROWS.std(axis=0), ROWS.std(axis=0))
    assert_allclose(model.precision_ * units, expected * units, atol=0.02)
    assert_array_equal(model.precision_ != 0, expected != 0)
    assert_allclose(model.precision_ @ model.covariance_, np.eye(12), atol=1e-9)
    weights = model.network_.weights.toarray()
    assert np.allclose(weights, partial_correlations(expected), atol=0.005) == refit_weights


def test_a_graph_without_a_maximum_gets_a_ridge_when_its_precision_is_wanted():
    model = cg.NeighborhoodSelection(0.001, rule="or").fit(rows := chain_rows(3, 12))
    with pytest.warns(cg.AdviceWarning, match="variances were inflated by 0.1%"):
        precision = model.precision_
    assert log_det(precision) > -np.inf
    assert_allclose(model.covariance_.diagonal(), 1.001 * rows.var(axis=0), rtol=3e-4)


def test_an_indefinite_matrix_needs_the_constraint_only_at_small_penalties():
    R = hard_input("polychoric_indefinite").to_numpy()
    B, _ = solve(R, [0.3])[0]
    assert kkt_residual(R, B, 0.3) <= 1e-8
    assert edge_set(cg.NeighborhoodSelection(0.3).fit_covariance(R, 80).network_) == joined(
        B, "and"
    )
    with pytest.warns(cg.AdviceWarning, match="l1 constraint .* is active"):
        model = cg.NeighborhoodSelection(0.005).fit_covariance(R, 80)
    assert model.network_.info["certificate"]["radius"] == pytest.approx(np.sqrt(80 / np.log(20)))
    assert model.kkt_residual_ <= 1e-6


def test_no_penalty_needs_more_rows_than_columns():
    with pytest.raises(cg.InputError, match=r"no unique solution.*positive penalty"):
        cg.NeighborhoodSelection(0).fit(chain_rows(5, 12))
