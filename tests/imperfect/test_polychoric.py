"""Polychoric and polyserial correlations, against their likelihoods and qgraph."""

import numpy as np
import pandas as pd
import pytest
from imperfect_tables import as_items, chain_correlation, estimate, with_gaps_by_values
from numpy.testing import assert_allclose
from oracles import (
    advice,
    chain_rows,
    hard_input,
    ignore_advice,
    shared_file,
    with_gaps,
)
from scipy import optimize, stats

import condgraph as cg

pytestmark = ignore_advice


def intervals(column):
    """Each row's two thresholds, from the column's own shares."""
    seen = column[~np.isnan(column), np.newaxis]
    shares = (seen < column).mean(axis=0), (seen <= column).mean(axis=0)
    return stats.norm.ppf(shares).clip(-9, 9).T


def best(log_likelihood):
    found = optimize.minimize_scalar(
        lambda rho: -log_likelihood(rho), bounds=(-0.995, 0.995), options={"xatol": 1e-7}
    )
    return found.x


def direct_polychoric(rows):
    both = np.hstack([intervals(column) for column in rows.T])[~np.isnan(rows).any(axis=1)]
    cells, counts = np.unique(both, axis=0, return_counts=True)
    # Integrate the second variable's conditional probability over the first one's interval.
    nodes, weights = np.polynomial.legendre.leggauss(200)
    low, high, below, above = cells.T[:, :, np.newaxis]
    x = (low + high + (high - low) * nodes) / 2
    weights = weights * (high - low) / 2 * stats.norm.pdf(x)

    def log_likelihood(rho):
        upper, lower = stats.norm.cdf([above, below], rho * x, np.sqrt(1 - rho**2))
        return counts @ np.log(((upper - lower) * weights).sum(axis=1) + 1e-300)

    return best(log_likelihood)


@pytest.mark.parametrize("share", [0, 0.2])
@pytest.mark.parametrize("strength", [-0.9, 0, 0.4, 0.97])
@pytest.mark.parametrize("cuts", [[0.3], [-1, 0, 0.5, 2.6], [-2, -1, -0.5, 0, 1, 2]])
def test_polychoric_correlations_maximise_the_likelihood(cuts, strength, share):
    rows = as_items(with_gaps(chain_rows(600, 2, strength), share, seed=1), cuts)
    if len(cuts) == 1:  # keep every cell of the 2 x 2 table in use
        rows[:4] = [[0, 0], [0, -1], [1, 0], [1, -1]]
    found = estimate(rows, correlation="polychoric").matrix[0, 1]
    assert found == pytest.approx(direct_polychoric(rows), abs=1e-5)


@pytest.mark.parametrize("share", [0, 0.2])
@pytest.mark.parametrize("strength", [-0.9, 0, 0.6])
@pytest.mark.parametrize("cuts", [[1.2], [-1, 0, 0.5, 2.4]])
def test_polyserial_correlations_maximise_the_likelihood(cuts, strength, share):
    rows = with_gaps(chain_rows(400, 2, strength), share, seed=1)
    rows[:, :1], rows[:, 1] = as_items(rows[:, :1], cuts), 5 + 3 * rows[:, 1]
    both = ~np.isnan(rows).any(axis=1)
    bounds = intervals(rows[:, 0])[both].T
    scores = stats.zscore(rows[:, 1], nan_policy="omit")[both]

    def log_likelihood(rho):
        lower, upper = stats.norm.cdf(bounds, rho * scores, np.sqrt(1 - rho**2))
        return np.log(upper - lower + 1e-300).sum()

    found = estimate(rows, correlation="polychoric").matrix[0, 1]
    assert found == pytest.approx(best(log_likelihood), abs=1e-5)


def test_an_empty_cell_does_not_make_two_binary_columns_copies():
    rows = np.repeat([[0, 0], [0, 1], [1, 1]], [60, 35, 5], axis=0)
    halves = np.repeat([[0.0, 0], [0, 1], [1, 0], [1, 1]], [119, 71, 1, 9], axis=0)
    found = estimate(rows, correlation="polychoric").matrix[0, 1]
    assert found == pytest.approx(direct_polychoric(halves), abs=1e-5)


def test_a_reversed_item_is_named_as_a_copy():
    rows = as_items(chain_rows(100, 3))
    rows[:, 2] = 4 - rows[:, 0]
    assert "'x2' duplicates 'x0'" in advice(cg.learn_network(rows, correlation="polychoric"))


def test_by_default_items_with_gaps_that_depend_on_values_are_nearly_unbiased():
    rows = as_items(with_gaps_by_values(chain_rows(40_000, 4)))
    assert_allclose(estimate(rows, correlation="auto").matrix, chain_correlation(4), atol=0.04)


def test_bfi_matches_qgraph():
    table = pd.read_csv(shared_file("data/bfi.csv")).dropna()
    expected = pd.read_csv(shared_file("reference/bfi.polychoric.csv"))
    assert_allclose(estimate(table, correlation="polychoric").matrix, expected, atol=1e-4)


@pytest.mark.parametrize("select", ["ebic", "qgraph"])
def test_skewed_items_give_an_indefinite_matrix_and_still_a_network(select):
    table = hard_input("skewed_likert")
    found = estimate(table, correlation="polychoric")
    assert_allclose(found.matrix, hard_input("polychoric_indefinite"), atol=1e-4)
    network = cg.learn_network(table, correlation="polychoric", select=select)
    assert "least eigenvalue -0.113" in advice(network)
    assert network.info["alpha"] > 0.01234  # below this there is no optimum
    assert network.n_edges > 0


def test_the_default_finds_the_items_and_says_so():
    table = hard_input("skewed_likert")
    network = cg.learn_network(table)
    assert sorted(network.info["polychoric"] + network.info["normal_scores"]) == sorted(table)
    assert "Polychoric or polyserial correlations were used" in network.info["treatment"][0]
    assert network.n_edges > 0


def test_coarse_measures_of_one_variable_are_joined_to_it_and_not_to_each_other():
    mistakes = []
    for rng in map(np.random.default_rng, range(100, 108)):
        trait = rng.normal(size=300)
        cuts = [pd.qcut(trait + rng.normal(0, 0.45, 300), k, labels=False) for k in (2, 2, 2, 3, 4)]
        graph = cg.learn_network(np.column_stack([trait, *cuts])).weights.toarray() != 0
        mistakes.append(5 - graph[0].sum() + graph[1:, 1:].sum() / 2)
    assert np.mean(mistakes) < 2.5
