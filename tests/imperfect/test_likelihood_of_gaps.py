"""EM, against the likelihood of the cells that are seen."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from imperfect_tables import chain_correlation, estimate, in_units, with_gaps_by_values
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    advice,
    chain_rows,
    correlation,
    covariance,
    factor_rows,
    hard_input,
    ignore_advice,
    with_gaps,
)
from scipy import optimize, stats

import condgraph as cg
from condgraph.runtime.parallel import parallel_map
from condgraph.solvers.imputation import IncompleteRows, impute_missing


def direct_maximum(rows):
    """The mean and covariance, by a general optimiser over a Cholesky factor."""
    size, seen = rows.shape[1], ~np.isnan(rows)
    patterns = [row for row in np.unique(seen, axis=0) if row.any()]
    groups = [(own, rows[(seen == own).all(axis=1)][:, own]) for own in patterns]

    def unpack(point):
        root = np.zeros((size, size))
        root[np.tril_indices(size)] = point[size:]
        return point[:size], root @ root.T

    def loss(point):
        mean, matrix = unpack(point)
        return -sum(
            stats.multivariate_normal.logpdf(part, mean[own], matrix[np.ix_(own, own)]).sum()
            for own, part in groups
        )

    start = np.r_[np.zeros(size), np.eye(size)[np.tril_indices(size)]]
    return unpack(optimize.minimize(lambda point: loss(point) / len(rows), start).x)


@pytest.mark.parametrize("spoil", [with_gaps_by_values, lambda rows: with_gaps(rows, 0.3, seed=1)])
def test_em_maximises_the_likelihood(spoil):
    rows = spoil(chain_rows(300, 3) + np.array([0, 1, -1]))
    mean, matrix = direct_maximum(rows)
    found = estimate(rows)
    assert_allclose(found.mean, mean, atol=3e-4)
    assert_allclose(in_units(found), matrix, atol=3e-4)


@settings(max_examples=40)
@given(st.integers(1, 70), st.floats(0.05, 0.95), st.floats(0, 1), st.integers(0, 999))
@example(640, 0.937, 0.1, 0)  # on both sides of the size at which LAPACK takes over
def test_the_fills_are_the_conditional_moments(size, share, density, seed):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.normal(size=(size, size)) * (rng.random((size, size)) < density), 1)
    precision = upper + upper.T + (0.3 - np.linalg.eigvalsh(upper + upper.T)[0]) * np.eye(size)
    matrix, mean = np.linalg.inv(precision), rng.normal(size=size)
    missing = (rng.random((14, size)) < share)[rng.integers(14, size=23)]
    rows = IncompleteRows.of(rng.normal(size=(size, 23)), ~missing.T, np.ones(23, bool))
    expected, total = rows.values.copy(), np.zeros((size, size))
    for row, gaps in zip(expected, rows.missing.repeat(np.diff(rows.starts), axis=0), strict=True):
        slopes = np.linalg.solve(matrix[np.ix_(~gaps, ~gaps)], matrix[np.ix_(~gaps, gaps)]).T
        row[gaps] = mean[gaps] + slopes @ (row - mean)[~gaps]
        total[np.ix_(gaps, gaps)] += matrix[np.ix_(gaps, gaps)] - slopes @ matrix[~gaps][:, gaps]
    assert_allclose(impute_missing(rows, mean, precision), total, atol=1e-9)
    assert_allclose(rows.values, expected, atol=1e-9)


def test_only_em_is_right_when_gaps_depend_on_seen_values():
    rows = with_gaps_by_values(chain_rows(40_000, 4))
    assert_allclose(in_units(estimate(rows)), chain_correlation(4), atol=0.03)
    assert np.abs(in_units(estimate(rows, missing="pairwise")) - chain_correlation(4)).max() > 0.08


def test_a_table_in_parts_gives_the_same_estimate_on_any_number_of_threads():
    rows = with_gaps(chain_rows(50_000, 8), 0.2)
    rows[:15_000] = chain_rows(15_000, 8, seed=1)  # a part with nothing to fill
    (alone,) = parallel_map(estimate, [rows], 2)  # inside a worker there is one thread
    assert_array_equal(estimate(rows).matrix, alone.matrix)
    assert_allclose(in_units(alone), chain_correlation(8), atol=0.03)


def test_with_few_rows_em_is_definite_and_nearer_than_pairs_to_the_complete_table():
    rows = chain_rows(60, 80)
    gappy = with_gaps(rows, 0.2, seed=1)
    found = estimate(gappy)
    assert "graphical lasso" in found.note_on_gaps
    assert np.linalg.eigvalsh(found.matrix)[0] > 0
    errors = [np.linalg.norm(R - correlation(rows)) for R in (found.matrix, correlation(gappy))]
    assert errors[0] < errors[1]


@pytest.mark.parametrize("missing", ["em", "pairwise"])
@pytest.mark.parametrize("size", [1, 4])
def test_rows_with_nothing_seen_do_not_count(size, missing):
    rows = factor_rows(50, size)
    found = estimate(np.vstack([rows, np.full((30, size), np.nan)]), missing=missing)
    assert_allclose(in_units(found), covariance(rows), atol=1e-9)
    assert found.uncertainty.rows == 50
    assert size == 1 or found.n_samples == pytest.approx(50)


@ignore_advice
def test_the_hard_table_is_fitted_where_its_pairwise_matrix_has_no_optimum():
    table = hard_input("missing_30pct")
    network = cg.learn_network(table, alpha=0.01)
    assert "effective n of" in advice(network)
    assert network.info["n_samples"] < table.count().mean()
    with pytest.raises(cg.NoOptimumError, match="project=True"):
        cg.learn_network(table, alpha=0.01, missing="pairwise")
