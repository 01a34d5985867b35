"""Covariates and compositions."""

import numpy as np
import pandas as pd
import pytest
from imperfect_tables import as_items, chain_correlation, estimate, in_units
from numpy.testing import assert_allclose
from oracles import (
    advice,
    chain_edges,
    chain_rows,
    covariance,
    edge_set,
    ignore_advice,
    with_gaps,
)
from scipy import special

import condgraph as cg

pytestmark = ignore_advice


def confounded(n_rows, size, n_terms, effect=1.0):
    rng = np.random.default_rng(1)
    terms = rng.normal(size=(n_rows, n_terms))
    return chain_rows(n_rows, size) + effect * terms @ rng.normal(size=(n_terms, size)), terms


def least_squares_residuals(rows, terms):
    design = np.column_stack([np.ones(len(rows)), terms])
    return rows - design @ np.linalg.lstsq(design, rows)[0]


@pytest.mark.parametrize("n_terms", [1, 40])
def test_the_covariance_is_that_of_the_residuals(n_terms):
    rows, terms = confounded(60, 4, n_terms)
    redundant = np.column_stack([terms, 1e6 * terms[:, 0] + 5, np.ones(60)])
    found = estimate(rows, redundant)
    assert_allclose(in_units(found), covariance(least_squares_residuals(rows, terms)), atol=1e-9)
    assert_allclose(found.mean, rows.mean(axis=0))
    assert found.n_samples == 60 - n_terms


@pytest.mark.parametrize("name", ["spearman", "kendall"])
def test_ranks_are_those_of_the_residuals(name):
    rows, terms = confounded(60, 4, 2)
    expected = estimate(least_squares_residuals(rows, terms), correlation=name).matrix
    assert_allclose(estimate(rows, terms, correlation=name).matrix, expected, atol=1e-9)


def test_items_are_adjusted_on_their_latent_scale():
    rows, terms = confounded(20_000, 4, 1)
    found = estimate(as_items(rows), terms, correlation="polychoric")
    assert_allclose(found.matrix, chain_correlation(4), atol=0.04)


@pytest.mark.parametrize("missing", ["em", "pairwise"])
@pytest.mark.parametrize("shape", [(400, 5), (100, 60)])
def test_with_gaps_the_size_of_the_covariates_effect_does_not_matter(shape, missing):
    (weak, terms), (strong, _) = (confounded(*shape, 2, effect) for effect in (0, 30))
    found = (estimate(with_gaps(rows, 0.2), terms, missing=missing) for rows in (weak, strong))
    assert_allclose(*map(in_units, found), atol=1e-6)


def test_gaps_may_depend_on_a_covariate():
    rows, terms = confounded(20_000, 4, 1)
    rows[terms[:, 0] > 0.3, 1] = np.nan
    assert_allclose(in_units(estimate(rows, terms)), chain_correlation(4), atol=0.04)


@pytest.mark.parametrize("name", ["auto", "pearson", "kendall"])
def test_a_column_that_the_covariates_explain_is_isolated(name):
    rows, terms = confounded(200, 4, 2)
    rows[:, 3] = terms @ [0.3, -7] + 2
    network = cg.learn_network(rows, covariates=terms, correlation=name)
    assert "Constant given the covariates" in advice(network)
    assert edge_set(network) == chain_edges(3)


def test_sorted_batches_are_adjusted_for_by_name_and_raise_no_alarm():
    rows, site = chain_rows(600, 5), np.arange(600) // 200
    table = pd.DataFrame(rows + 4 * site[:, np.newaxis]).assign(site=np.array(list("abc"))[site])
    network = cg.learn_network(table, covariates="site")
    left = least_squares_residuals(rows, np.eye(3)[site])
    expected = cg.learn_network(left, n_samples=598)
    assert_allclose(network.weights.toarray(), expected.weights.toarray(), atol=1e-6)
    assert network.info["normal_scores"] == ()
    assert "autocorrelated" not in advice(network)


def test_the_totals_of_a_composition_do_not_matter_and_the_ratios_are_kept():
    amounts = np.exp(chain_rows(200, 10))
    found = in_units(estimate(amounts, compositional=True))
    shares = amounts / amounts.sum(axis=1, keepdims=True)
    assert_allclose(in_units(estimate(shares, compositional=True)), found, atol=1e-6)
    centring = np.eye(10) - 0.1
    assert_allclose(centring @ found @ centring, covariance(np.log(amounts) @ centring), atol=1e-9)


@pytest.mark.parametrize(
    "precision",
    [np.linalg.inv(chain_correlation(30)).round(9), np.kron(np.eye(6), 0.5 + 0.5 * np.eye(5))],
    ids=["chain", "blocks"],
)
def test_the_graph_of_the_amounts_is_found_from_their_shares(precision):
    rng = np.random.default_rng(0)
    logs = rng.multivariate_normal(np.zeros(30), np.linalg.inv(precision), 3000)
    network = cg.learn_network(special.softmax(logs, axis=1), compositional=True)
    assert len(edge_set(network) ^ set(zip(*np.triu(precision, 1).nonzero(), strict=True))) <= 1
    assert not network.info["advice"]


def test_zeros_get_a_count_of_one_and_a_part_never_counted_is_isolated():
    counts = np.random.default_rng(0).poisson(np.exp(1 + chain_rows(200, 8)))
    assert not counts.all()
    found = (estimate(table, compositional=True).matrix for table in (counts, counts + 1))
    assert_allclose(*found, atol=1e-9)
    counts[:, 0] = 0
    network = cg.learn_network(counts, compositional=True)
    assert "Constant" in advice(network)
    assert not network.weights[[0]].count_nonzero()


@pytest.mark.parametrize(("cell", "found"), [(-2, "-2"), (np.nan, "a gap")])
def test_a_composition_has_no_negative_cell_and_no_gap(cell, found):
    amounts = np.exp(chain_rows(20, 3))
    amounts[4, 1] = cell
    with pytest.raises(cg.InputError, match=f"'x1' has {found} in row 4"):
        cg.learn_network(amounts, compositional=True)
