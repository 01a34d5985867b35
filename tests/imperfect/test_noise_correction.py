"""Additive noise: given, as reliabilities, or estimated from replicates."""

import numpy as np
import pandas as pd
import pytest
from imperfect_tables import chain_correlation, estimate, in_units, with_noise
from numpy.testing import assert_allclose
from oracles import (
    assert_optimal,
    chain_edges,
    chain_rows,
    edge_set,
    ignore_advice,
    with_gaps,
)

import condgraph as cg

pytestmark = ignore_advice

TABLE = pd.DataFrame(chain_rows(80, 3) * [1, 2, 3], columns=list("abc"))
MATRIX = np.array([[0.2, 0.1, 0], [0.1, 0.5, -0.2], [0, -0.2, 1]])
LABELLED = pd.DataFrame(MATRIX, list("abc"), list("abc"))


@pytest.mark.parametrize(
    ("noise", "matrix"),
    [
        (0.3, 0.3 * np.eye(3)),
        ([0.1, 0, 2], np.diag([0.1, 0, 2])),
        ({"c": 2, "a": 0.1}, np.diag([0.1, 0, 2])),
        (pd.Series({"c": 2, "a": 0.1}), np.diag([0.1, 0, 2])),
        (MATRIX, MATRIX),
        (LABELLED.loc[list("cab"), list("bca")], MATRIX),
    ],
)
def test_noise_is_subtracted_from_the_unbiased_covariance(noise, matrix):
    assert_allclose(in_units(estimate(TABLE, noise=noise)), TABLE.cov() - matrix, atol=1e-12)


def test_numbered_columns_can_be_named_in_a_mapping():
    table = TABLE.set_axis([10, 20, 30], axis=1)
    assert_allclose(in_units(estimate(table, noise={30: 2})), TABLE.cov() - np.diag([0, 0, 2]))


def test_reliabilities_give_spearmans_correction_for_attenuation():
    reliability = np.array([0.9, 0.7, 1])
    expected = TABLE.corr().to_numpy() / np.sqrt(np.outer(reliability, reliability))
    np.fill_diagonal(expected, 1)
    assert_allclose(estimate(TABLE, reliability=reliability).matrix, expected)


def test_a_reliability_is_a_share_of_the_variance_before_covariates():
    age = np.random.default_rng(1).normal(size=(80, 1))
    table = TABLE + age
    by_variance = estimate(table, age, noise=0.2 * table.var())
    assert_allclose(in_units(estimate(table, age, reliability=0.8)), in_units(by_variance))


@pytest.mark.parametrize("missing", ["em", "pairwise"])
def test_noise_and_gaps_are_corrected_together(missing):
    rows = with_gaps(with_noise(chain_rows(40_000, 4), 0.5), 0.2, seed=2)
    found = in_units(estimate(rows, noise=0.5, missing=missing))
    assert_allclose(found, chain_correlation(4), atol=0.04)


def test_the_effective_n_is_that_of_clean_rows_with_the_same_error():
    """Among independent variables, a correlation of n clean rows has variance 1 / n."""
    rows = np.random.default_rng(0).normal(size=(4000, 60)) * np.sqrt(1.5)
    found = estimate(rows, noise=0.5)
    variance = np.mean(found.matrix[np.triu_indices(60, 1)] ** 2)
    assert found.n_samples == pytest.approx(1 / variance, rel=0.1)


def test_the_lasso_solves_the_indefinite_corrected_problem():
    rows = with_noise(chain_rows(40, 30), 0.4)
    corrected = np.cov(rows, rowvar=False) - 0.4 * np.eye(30)
    assert np.linalg.eigvalsh(corrected)[0] < -0.3
    model = cg.GraphicalLasso(0.25, noise=0.4, standardize=False).fit(rows)
    assert_optimal(corrected, model.precision_, 0.25)
    given = cg.GraphicalLasso(0.25, noise=0.4, standardize=False)
    given.fit_covariance(np.cov(rows, rowvar=False), 40)
    assert_allclose(given.precision_, model.precision_, atol=1e-3)


def test_correcting_removes_the_edges_that_noise_creates():
    tables = [with_noise(chain_rows(20_000, 8, 0.8, seed), 0.25) for seed in range(2, 8)]
    naive, corrected = (
        np.mean([len(edge_set(cg.learn_network(rows, **more)) ^ chain_edges(8)) for rows in tables])
        for more in ({}, {"noise": 0.25})
    )
    assert corrected < 1
    assert naive > 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": 2}, "noise variance of 'a'.*no penalty has a solution"),
        ({"noise": -1}, "negative variance"),
        ({"noise": [1, 2]}, r"shape \(2,\), and there are 3 variables"),
        ({"noise": "much"}, "not a number"),
        ({"noise": {"d": 1}}, "'d'"),
        ({"noise": np.triu(MATRIX)}, "symmetric"),
        ({"noise": 0.2 - 0.1 * np.eye(3)}, "semidefinite"),
        ({"reliability": 0}, "above 0 and at most 1"),
        ({"reliability": 80}, "above 0 and at most 1"),
        ({"noise": 0.1, "reliability": 0.9}, "only one"),
    ],
)
def test_impossible_noise_is_refused(options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.learn_network(TABLE, **options)


def test_replicates_give_the_residual_variance_of_a_two_way_analysis():
    layers = np.array([with_noise(TABLE.to_numpy(), [0.2, 1, 3], seed) + seed for seed in range(3)])
    left = layers - layers.mean(axis=0)
    left = (left - left.mean(axis=1, keepdims=True)).reshape(-1, 3)
    expected = left.T @ left / (79 * 2) / 3
    data, noise = cg.combine_replicates(layers)
    assert_allclose(noise, expected.diagonal())
    assert_allclose(data.cov(), np.cov(layers.mean(axis=0), rowvar=False))
    assert_allclose(cg.combine_replicates(layers, correlated=True).noise, expected)


def test_a_subsample_of_rows_may_be_replicated():
    first, second = (with_noise(chain_rows(20_000, 3), 0.5, seed) for seed in (1, 2))
    second[5000:] = np.nan
    data, noise = cg.combine_replicates([first, second])
    assert_allclose(in_units(estimate(data, noise=noise)), chain_correlation(3), atol=0.04)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (TABLE, "at least two"),
        ([TABLE], "at least two"),
        ([TABLE, TABLE[:50]], "from 50 to 80 rows"),
        ([TABLE, TABLE.assign(b=np.nan)], "'b' is measured more than once in too few rows"),
    ],
)
def test_unusable_replicates_are_refused(tables, message):
    with pytest.raises(cg.InputError, match=message):
        cg.combine_replicates(tables)
