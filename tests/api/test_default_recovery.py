"""The default finds the graph when there is one, and nothing when there is none."""

import numpy as np
import pandas as pd
import pytest
from nodewise_oracles import adjacency, star_rows
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    chain_edges,
    chain_rows,
    correlation,
    edge_set,
    factor_rows,
    graph_fit,
    hard_input,
    ignore_advice,
    partial_correlations,
    shared_file,
    true_edges,
)
from scipy.linalg import toeplitz

import condgraph as cg

pytestmark = ignore_advice


def assert_recovers(network, truth, missed=0, false=0):
    assert len(truth - edge_set(network)) <= missed
    assert len(edge_set(network) - truth) <= false


@pytest.mark.parametrize("strength", [0.4, -0.6, 0.9999])
def test_a_chain(strength):
    assert_recovers(cg.learn_network(chain_rows(300, 30, strength)), chain_edges(30), false=2)


def test_a_chain_with_more_columns_than_rows():
    assert_recovers(cg.learn_network(chain_rows(80, 200)), chain_edges(200), missed=10, false=10)


def test_a_hub_with_more_neighbours_than_rows():
    star = {(0, k) for k in range(1, 300)}
    assert_recovers(cg.learn_network(star_rows(200, 300)), star, missed=5, false=10)


@pytest.mark.parametrize(("n_rows", "size"), [(60, 30), (60, 80)])
def test_a_hub_that_plain_correlations_show_in_few_rows(n_rows, size):
    rows, star = star_rows(n_rows, size), {(0, k) for k in range(1, size)}
    assert np.mean((correlation(rows) - np.eye(size)).argmax(axis=1) == 0) > 0.7
    assert_recovers(cg.learn_network(rows), star, missed=size // 3, false=size // 2)


@pytest.mark.parametrize("n_samples", [1e4, 1e9, 1e15])
def test_any_number_of_rows_leaves_exact_zeros_alone(n_samples):
    network = cg.learn_network(toeplitz(0.6 ** np.arange(20)), covariance=True, n_samples=n_samples)
    assert_recovers(network, chain_edges(20))


def test_a_complete_graph_of_weak_edges():
    network = cg.learn_network(0.5 + 0.5 * np.eye(40), covariance=True, n_samples=1e6)
    assert_allclose(network.edges()["weight"], np.full(780, 1 / 40), atol=1e-4)


@pytest.mark.parametrize("shape", [(120, 40), (100, 10), (30, 200), (2000, 20), (6, 30)], ids=str)
def test_pure_noise_is_mostly_empty(shape):
    tables = (np.random.default_rng(seed).normal(size=shape) for seed in range(40))
    assert np.mean([cg.learn_network(rows).n_edges == 0 for rows in tables]) >= 0.85


@pytest.mark.parametrize("seed", range(4))
def test_units_and_column_order_do_not_matter(seed):
    rng, rows = np.random.default_rng(seed), factor_rows(60, 20, seed=seed)
    rows[:, :5] = np.exp(rows[:, :5] / 2)
    order, units = rng.permutation(20), 10 ** rng.uniform(-8, 8, 20)
    expected = cg.learn_network(rows).weights.toarray()[np.ix_(order, order)]
    weights = cg.learn_network((rows[:, order] + 7) * units).weights.toarray()
    assert_array_equal(weights != 0, expected != 0)
    assert_allclose(weights, expected, atol=2e-3)


def test_the_examination_marks_form_the_butterfly():
    network = cg.learn_network(shared_file("data/marks.csv"))
    butterfly = pd.read_csv(shared_file("data/marks.edges.csv")).to_numpy()
    found = network.edges()[["source", "target"]].to_numpy()
    assert set(map(frozenset, found)) == set(map(frozenset, butterfly))


@pytest.mark.parametrize(
    ("name", "options", "missed", "false"),
    [
        ("ebic_large_n_cov", {"covariance": True, "n_samples": 5000}, 0, 2),
        ("cv_overselects", {}, 0, 2),
        ("ebic_small_n", {}, 4, 4),
        ("missing_30pct", {}, 4, 3),
    ],
)
def test_tables_on_which_other_selectors_fail(name, options, missed, false):
    assert_recovers(cg.learn_network(hard_input(name), **options), true_edges(name), missed, false)


def test_ten_rows_of_noise_are_about_empty():
    assert cg.learn_network(hard_input("noise_n10_p120")).n_edges <= 2


def test_autocorrelated_noise_is_about_empty():
    table = hard_input("autocorrelated_null")
    assert (
        cg.learn_network(table).n_edges <= 1 < 20 < cg.learn_network(table, face_value=True).n_edges
    )


def test_the_edges_are_the_probable_pairs_with_ridge_weights():
    rows = factor_rows(80, 12)
    model = cg.BayesianGGM(correlation="pearson").fit(rows)
    probabilities, graph = model.edge_probabilities_.toarray(), edge_set(model.network_)
    assert_array_equal(probabilities, probabilities.T)
    assert 0 <= probabilities.min() <= probabilities.max() <= 1
    assert 0.2 <= model.alpha_ <= 0.5
    assert_array_equal(adjacency(graph, 12), probabilities > model.alpha_)
    ridge = np.diag(model.network_.node_parameters["shrinkage"])
    expected = partial_correlations(graph_fit(correlation(rows) + ridge, adjacency(graph, 12)))
    assert_allclose(model.covariance_.diagonal(), rows.var(axis=0), rtol=2e-3)
    assert_allclose(model.network_.weights.toarray(), expected, atol=2e-3)
    false = sum(1 - probabilities[edge] for edge in graph)
    assert model.network_.info["expected_false_edges"] == pytest.approx(false)
    for network in model.path(rows, [0.9, 0.1, 1]):
        assert_array_equal(
            network.weights.toarray() != 0, probabilities > network.info["threshold"]
        )


def test_the_seed_decides_the_probabilities_and_hardly_matters():
    rows = chain_rows(60, 15, 0.4)
    first, again, other = (
        cg.BayesianGGM(random_state=seed).fit(rows).edge_probabilities_.toarray()
        for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert 0 < np.abs(first - other).max() < 0.25
