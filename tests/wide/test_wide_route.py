"""Without the p x p matrix, each method gives what it gives with it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import chain_rows, edge_set, factor_rows, ignore_advice

import condgraph as cg
from condgraph.covariance import wide
from condgraph.solvers.glasso import components

pytestmark = ignore_advice

SIZE = 1100  # over two bands and one tile
CHAIN = chain_rows(60, SIZE, 0.7)
TABLES = {
    "chain": CHAIN,
    "factors": factor_rows(40, SIZE, 3, noise=1.5),
    "copies": np.column_stack([CHAIN[:, :700], np.tile(CHAIN[:, :1], 399), np.ones(60)]),
}


@pytest.fixture
def both(monkeypatch):
    """Call a function on the dense route, and then where asking for the matrix is an error."""

    def call(function):
        dense = function()
        with monkeypatch.context() as patch:
            patch.setattr(wide, "WIDE_FROM", 100)
            patch.setattr(
                wide.FactoredCovariance, "matrix", property(lambda _: pytest.fail("formed"))
            )
            return dense, function()

    return call


def assert_same(dense, factored, atol=1e-5):
    assert dense.n_edges > 0
    assert_allclose(factored.weights.toarray(), dense.weights.toarray(), atol=atol)


@pytest.mark.parametrize("table", ["chain", "factors"])
@pytest.mark.parametrize("alpha", [0.5, 0.15])
def test_the_neighbourhood_lasso_is_the_same(both, table, alpha):
    model = cg.NeighborhoodSelection(alpha, rule="or", tol=1e-9)
    dense, factored = both(lambda: model.fit(TABLES[table]).network_)
    assert_same(dense, factored)
    assert factored.info["certificate"]["kkt_residual"] <= 1e-9


def test_a_warm_path_is_the_same(both):
    model = cg.NeighborhoodSelection(tol=1e-9)
    for networks in zip(*both(lambda: model.path(CHAIN, [0.6, 0.4, 0.5])), strict=True):
        assert_same(*networks)


def test_hundreds_of_copies_are_solved_and_named(both):
    dense, factored = both(lambda: cg.NeighborhoodSelection(0.4).fit(TABLES["copies"]).network_)
    assert factored.info["advice"] == dense.info["advice"]
    assert_allclose(*(net.weights[5:700, 5:700].toarray() for net in (dense, factored)), atol=0.05)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("options", [{}, {"penalize_diagonal": True}, {"refit_weights": True}])
def test_the_graphical_lasso_is_the_same(both, monkeypatch, table, options):
    monkeypatch.setattr(components, "_MOST_LINKS", 5000)
    rows = TABLES[table][:, :760] if table == "copies" else TABLES[table]
    model = cg.GraphicalLasso(0.8 if table == "factors" else 0.62, tol=1e-11, **options)
    dense, factored = both(lambda: model.fit(rows).network_)
    assert_same(dense, factored, atol=1e-3)


def test_unstandardised_columns_keep_their_units(both):
    rows = CHAIN * np.random.default_rng(0).uniform(30, 60, SIZE)
    model = cg.GraphicalLasso(1500, standardize=False, tol=1e-11)
    assert_same(*both(lambda: model.fit(rows).network_))


def test_a_component_too_large_is_refused_with_the_least_penalty_that_fits(monkeypatch):
    monkeypatch.setattr(wide, "WIDE_FROM", 100)
    monkeypatch.setattr(components, "_MOST_LINKS", 5000)
    monkeypatch.setattr(wide, "most_variables", lambda wanted: 50)
    with pytest.raises(cg.NoOptimumError, match="more than 50 variables are connected") as refusal:
        cg.GraphicalLasso(0.05).fit(CHAIN)
    working = refusal.value.working_alpha
    assert cg.GraphicalLasso(working).fit(CHAIN).network_.n_edges > 0
    with pytest.raises(cg.NoOptimumError):
        cg.GraphicalLasso(working - 0.011).fit(CHAIN)


@pytest.mark.parametrize("model", [cg.NeighborhoodSelection, cg.GraphicalLasso])
@pytest.mark.parametrize("select", [cg.CrossValidation(folds=2), cg.RIC(n_shuffles=3)], ids=repr)
def test_selectors_choose_the_same_penalty(both, model, select):
    dense, factored = both(lambda: model(select=select).fit(CHAIN[:30, :130]).alpha_)
    assert factored == pytest.approx(dense, rel=1e-6)


def test_ebic_finds_the_chain(both):
    _, factored = both(lambda: cg.NeighborhoodSelection().fit(CHAIN[:, :300]).network_)
    truth = {(j, j + 1) for j in range(299)}
    assert len(edge_set(factored) ^ truth) < 30


def test_the_default_finds_nearly_the_same_graph(both):
    dense, factored = both(lambda: cg.learn_network(CHAIN))
    assert len(edge_set(dense) ^ edge_set(factored)) < 0.02 * dense.n_edges
    assert factored.info["certificate"]["duality_gap"] <= 1e-6


def test_a_graph_too_large_to_refit_gets_least_squares_weights(monkeypatch):
    monkeypatch.setattr(wide, "WIDE_FROM", 100)
    monkeypatch.setattr(wide, "LARGEST_REFIT", 20)
    rows = chain_rows(70, 300, 0.8)
    model = cg.BayesianGGM(correlation="pearson").fit(rows)
    weights, scores = model.network_.weights, (rows - rows.mean(axis=0)) / rows.std(axis=0)
    halves = np.zeros((300, 300))
    for j in range(300):
        own = weights[[j]].indices
        coef = np.linalg.lstsq(scores[:, own], scores[:, j])[0]
        halves[j, j] = 1 / np.var(scores[:, j] - scores[:, own] @ coef)
        halves[j, own] = -coef * halves[j, j]
    expected = np.eye(300) - (halves + halves.T) / 2 / np.sqrt(np.outer(*[halves.diagonal()] * 2))
    assert_allclose(weights.toarray(), expected, atol=1e-6)
    with pytest.raises(cg.InputError, match="no precision matrix"):
        _ = model.precision_


def test_covariates_and_ranks_are_the_same(both):
    age = pd.DataFrame({"age": np.linspace(0, 1, 60)})
    model = cg.NeighborhoodSelection(0.4, covariates=age, correlation="normal-scores", tol=1e-9)
    assert_same(*both(lambda: model.fit(np.exp(CHAIN[:, :300]) + age.to_numpy()).network_))
