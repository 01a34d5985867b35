"""The default on tables that are tiny, redundant or full of gaps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import (
    advice,
    chain_edges,
    chain_rows,
    correlation,
    covariance,
    edge_set,
    hard_input,
    ignore_advice,
    log_det,
    with_gaps,
)

import condgraph as cg

pytestmark = ignore_advice

ROWS = chain_rows(300, 6)


def noise(n_rows, size, seed):
    return np.random.default_rng(seed).normal(size=(n_rows, size))


@pytest.mark.parametrize("size", [1, 2, 3])
def test_very_few_columns(size):
    model = cg.BayesianGGM().fit(ROWS[:, :size])
    assert edge_set(model.network_) == chain_edges(size)
    assert_allclose(model.covariance_.diagonal(), ROWS[:, :size].var(axis=0), rtol=1e-3)


@pytest.mark.parametrize("n_rows", [3, 4])
def test_very_few_rows_of_noise_are_mostly_empty(n_rows):
    counts = [cg.learn_network(noise(n_rows, 8, seed)).n_edges for seed in range(20)]
    assert np.mean(np.equal(counts, 0)) >= 0.85


def test_constant_columns_are_isolated_and_change_nothing_else():
    network = cg.learn_network(np.c_[ROWS, np.full(300, 0.1)])
    expected = cg.learn_network(ROWS).weights.toarray()
    assert_allclose(network.weights.toarray()[:6, :6], expected, atol=1e-5)
    assert edge_set(network) == chain_edges(6)
    assert "Constant" in advice(network)
    assert cg.learn_network(np.ones((10, 3))).n_edges == 0


@pytest.mark.parametrize(
    ("parts", "message"), [([2], "'x6' duplicates 'x2'"), ([0, 2, 4], "'x6' is an exact linear")]
)
def test_a_redundant_column_is_named_and_joined_to_its_parts(parts, message):
    model = cg.BayesianGGM(face_value="totals").fit(np.c_[ROWS, ROWS[:, parts].sum(axis=1)])
    assert {(j, 6) for j in parts} <= edge_set(model.network_)
    assert message in advice(model.network_)
    assert log_det(model.precision_) > -np.inf


def test_a_singular_covariance_gives_the_graph_of_its_table():
    rows = chain_rows(40, 60, 0.7)
    network = cg.learn_network(covariance(rows), covariance=True, n_samples=40)
    assert edge_set(network) == edge_set(cg.learn_network(rows, correlation="pearson"))
    assert len(edge_set(network) & chain_edges(60)) > 50


def test_an_indefinite_covariance_is_repaired_in_the_open():
    model = cg.BayesianGGM().fit_covariance(hard_input("polychoric_indefinite"), 80)
    assert "least eigenvalue -0.113" in advice(model.network_)
    assert model.network_.n_edges > 15
    assert log_det(model.precision_) > -np.inf


@pytest.mark.parametrize(("n_rows", "size", "share"), [(2000, 20, 0.3), (100, 25, 0.1)])
def test_gaps_in_a_long_table_cost_little(n_rows, size, share):
    network = cg.learn_network(with_gaps(chain_rows(n_rows, size), share))
    assert len(edge_set(network) ^ chain_edges(size)) <= 3


@pytest.mark.parametrize(("n_rows", "size", "share"), [(100, 200, 0.3), (200, 100, 0.5)])
def test_gaps_in_a_wide_table_do_not_hide_what_plain_correlations_show(n_rows, size, share):
    rows, truth = with_gaps(chain_rows(n_rows, size), share), chain_edges(size)
    strongest = np.argsort(-np.abs(np.triu(correlation(rows), 1)), axis=None)[: size - 1]
    assert len({divmod(int(code), size) for code in strongest} & truth) > 0.6 * size
    assert len(edge_set(cg.learn_network(rows)) & truth) > 0.5 * size


@pytest.mark.parametrize(("n_columns", "share"), [(1, 0.8), (3, 0.7)])
def test_noise_with_a_few_mostly_empty_columns_is_mostly_empty(n_columns, share):
    counts = []
    for seed in range(20):
        rows = noise(400, 20, seed)
        rows[:, :n_columns] = with_gaps(rows[:, :n_columns], share, seed + 99)
        counts.append(cg.learn_network(rows).n_edges)
    assert np.mean(np.equal(counts, 0)) >= 0.85
