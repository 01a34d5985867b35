"""A warm start changes how long a fit takes, never what it finds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import (
    assert_optimal,
    chain_rows,
    correlation,
    factor_rows,
    hard_input,
    ignore_advice,
    standard_precision,
)

import condgraph as cg

ALPHAS = [1.5, 0.7, 0.6, 0.5, 0.3, 0.15, 0.05]
ORDERS = {
    "falling": ALPHAS,
    "rising": ALPHAS[::-1],
    "jumping": [0.05, 0.7, 0.15, 0.15, 1.5, 0.05, 0.6, 0.3],
}


@pytest.mark.parametrize("alphas", ORDERS.values(), ids=list(ORDERS))
@pytest.mark.parametrize(("n_rows", "size"), [(100, 12), (8, 20), (60, 70)])
@pytest.mark.parametrize("penalize_diagonal", [False, True])
def test_every_point_is_optimal_in_any_order(alphas, n_rows, size, penalize_diagonal):
    rows = chain_rows(n_rows, size)
    path = cg.GraphicalLasso(penalize_diagonal=penalize_diagonal).path(rows, alphas)
    assert [network.info["alpha"] for network in path] == alphas
    S = correlation(rows)
    for alpha, network in zip(alphas, path, strict=True):
        penalty = np.full((size, size), alpha) if penalize_diagonal else alpha
        assert_optimal(S, standard_precision(network, rows.std(axis=0)), penalty)


@pytest.mark.parametrize("alphas", [*ORDERS.values(), [0, 0.3, 0, 0.05]], ids=[*ORDERS, "zero"])
def test_a_path_equals_cold_fits(alphas):
    rows = factor_rows(100, 12)
    model = cg.GraphicalLasso(tol=1e-12)
    for alpha, network in zip(alphas, model.path(rows, alphas), strict=True):
        cold = model.set_params(alpha=alpha).fit(rows).network_
        assert_allclose(network.weights.toarray(), cold.weights.toarray(), atol=1e-5)


def test_a_path_refits_its_weights_if_the_estimator_does():
    rows, model = factor_rows(100, 12), cg.GraphicalLasso(0.3, refit_weights=True)
    (network,) = model.path(rows, [0.3])
    assert_allclose(network.weights.toarray(), model.fit(rows).network_.weights.toarray())


def test_the_default_path_runs_from_the_empty_graph_to_a_hundredth_of_its_penalty():
    rows = chain_rows(200, 8)
    model = cg.GraphicalLasso()
    path = model.path(rows)
    largest = np.abs(correlation(rows) - np.eye(8)).max()
    assert_allclose([network.info["alpha"] for network in path], largest * np.logspace(0, -2, 30))
    assert path[0].n_edges == 0 < path[1].n_edges
    assert not hasattr(model, "network_")


def test_warm_starts_save_sweeps():
    rows = factor_rows(100, 30)
    path = cg.GraphicalLasso().path(rows)
    cold = [cg.GraphicalLasso(network.info["alpha"]).fit(rows).n_iter_ for network in path]
    assert sum(network.info["certificate"]["sweeps"] for network in path) < sum(cold)


def test_the_default_path_ends_where_the_optimum_does_and_warns_once():
    table = hard_input("missing_30pct")
    with pytest.warns(cg.AdviceWarning) as warnings:
        last = cg.GraphicalLasso(missing="pairwise").path(table)[-1]
    assert len(warnings) == 1
    alpha = last.info["alpha"]
    assert alpha * 0.01 ** (1 / 29) < 0.02023 < alpha
    K = standard_precision(last, table.std(ddof=0).to_numpy())
    assert_optimal(correlation(table), K, alpha)


@ignore_advice
def test_a_requested_penalty_without_an_optimum_is_an_error():
    with pytest.raises(cg.NoOptimumError, match=r"alpha = 0\.01:"):
        cg.GraphicalLasso(missing="pairwise").path(hard_input("missing_30pct"), [0.1, 0.01])


def test_a_negative_penalty_is_refused():
    with pytest.raises(cg.InputError, match=r"alpha is -0\.1"):
        cg.GraphicalLasso().path(chain_rows(30, 3), [0.1, -0.1])
