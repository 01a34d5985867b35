"""Spearman's and Kendall's correlations, against SciPy."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imperfect_tables import chain_correlation, distorted, estimate, with_gaps_by_values
from numpy.testing import assert_allclose
from oracles import chain_rows, factor_rows, with_gaps
from scipy import stats


@settings(max_examples=40)
@given(st.integers(30, 300), st.integers(0, 3), st.sampled_from([0, 0.2]), st.integers(0, 999))
def test_kendalls_tau_b_is_scipys_with_ties_and_gaps(n_rows, digits, share, seed):
    rows = with_gaps(factor_rows(n_rows, 3, seed=seed).round(digits), share, seed + 1)
    found = estimate(rows, correlation="kendall").matrix
    for j, k in combinations(range(3), 2):
        tau = stats.kendalltau(*rows[~np.isnan(rows[:, j] + rows[:, k])].T[[j, k]]).statistic
        assert found[j, k] == found[k, j] == pytest.approx(np.sin(np.pi / 2 * tau))


def test_kendalls_counts_do_not_overflow():
    rows = chain_rows(150_000, 2)
    expected = np.sin(np.pi / 2 * stats.kendalltau(*rows.T).statistic)
    assert estimate(rows, correlation="kendall").matrix[0, 1] == pytest.approx(expected)


@pytest.mark.parametrize("digits", [0, 8])
def test_spearmans_rho_is_scipys(digits):
    rows = factor_rows(70, 5).round(digits)
    expected = 2 * np.sin(np.pi / 6 * stats.spearmanr(rows).statistic)
    assert_allclose(estimate(rows, correlation="spearman").matrix, expected)


@pytest.mark.parametrize("name", ["spearman", "kendall", "normal-scores"])
def test_increasing_transformations_change_nothing(name):
    rows = with_gaps(chain_rows(100, 5), 0.1, seed=1)
    found = (estimate(table, correlation=name).matrix for table in (rows, distorted(rows)))
    assert_allclose(*found, atol=1e-9)


@pytest.mark.parametrize("name", ["spearman", "kendall"])
def test_em_removes_most_of_the_bias_from_gaps_that_depend_on_values(name):
    rows = distorted(with_gaps_by_values(chain_rows(30_000, 4)))
    em, pairwise = (
        np.abs(estimate(rows, correlation=name, missing=way).matrix - chain_correlation(4)).max()
        for way in ("em", "pairwise")
    )
    assert em < pairwise / 2


@pytest.mark.parametrize(
    ("spelled", "name"),
    [
        ("Polyserial", "polychoric"),
        ("normal scores", "normal-scores"),
        ("normal_scores", "normal-scores"),
    ],
)
def test_other_spellings_name_the_same_correlation(spelled, name):
    rows = chain_rows(100, 3)
    rows[:, 0] = rows[:, 0] > 0
    assert_allclose(*(estimate(rows, correlation=each).matrix for each in (spelled, name)))
