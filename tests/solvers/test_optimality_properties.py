"""Random problems of every rank and scale, judged by a dense duality gap and by CVXPY."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracles import (
    assert_optimal,
    chain_rows,
    correlation,
    covariance,
    cvxpy_minimum,
    factor_rows,
    ignore_advice,
    objective,
    off_diagonal,
    standard_precision,
)

import condgraph as cg

pytestmark = ignore_advice

seeds = st.integers(0, 2**32 - 1)
shares = st.sampled_from([0.01, 0.03, 0.1, 0.3, 0.7, 0.99])  # of the penalty that leaves no edge
powers_of_ten = st.sampled_from([-150, -80, -20, -3, 0, 3, 20, 80, 150])


@st.composite
def tables(draw, largest=30):
    """From three rows to many, and from full rank to rank one."""
    size, seed = draw(st.integers(2, largest)), draw(seeds)
    n_rows = draw(st.sampled_from([3, 5, 12, size + 1, 10 * size]))
    kind = draw(st.sampled_from(["chain", "factors", "copies"]))
    if kind == "factors":
        noise = draw(st.sampled_from([0, 0.01, 0.3, 3]))
        return factor_rows(n_rows, size, draw(st.integers(1, 4)), noise, seed)
    rows = chain_rows(n_rows, size, draw(st.sampled_from([0, 0.5, 0.99])), seed)
    return (
        rows[:, np.random.default_rng(seed).integers(size, size=size)] if kind == "copies" else rows
    )


def largest_penalty(S):
    return np.abs(off_diagonal(S, len(S))).max()


@settings(max_examples=200)
@given(tables(), shares, st.sampled_from([1e-3, 1e-6, 1e-9]))
def test_every_table_has_a_certified_optimum(rows, share, tol):
    S = correlation(rows)
    alpha = share * largest_penalty(S)
    model = cg.GraphicalLasso(alpha, tol=tol).fit(rows)
    assert 0 <= model.dual_gap_ <= tol
    assert_optimal(S, standard_precision(model.network_, rows.std(axis=0)), alpha, tol)


@settings(max_examples=20)
@given(st.integers(60, 130), st.integers(3, 10), st.sampled_from([0.05, 0.2, 0.6]), seeds)
def test_far_more_columns_than_rows_still_have_one(size, n_rows, alpha, seed):
    S = correlation(factor_rows(n_rows, size, seed=seed))
    assert_optimal(S, cg.GraphicalLasso(alpha).fit_covariance(S, n_rows).precision_, alpha)


@settings(max_examples=25)
@given(tables(largest=7), shares)
def test_cvxpy_finds_the_same_minimum(rows, share):
    S = correlation(rows)
    alpha = share * largest_penalty(S)
    K = cg.GraphicalLasso(alpha).fit_covariance(S, len(rows)).precision_
    assert objective(S, K, alpha) == pytest.approx(cvxpy_minimum(S, alpha)[0], abs=2e-5)


@settings(max_examples=100)
@given(tables(), shares, st.sampled_from([1, 1e-2, 1e-4]))
def test_no_matrix_beats_the_result_by_more_than_its_gap(rows, share, tol):
    S = correlation(rows)
    alpha = share * largest_penalty(S)
    rough, fine = (cg.GraphicalLasso(alpha, tol=t).fit_covariance(S, 50) for t in (tol, 1e-9))
    excess = objective(S, rough.precision_, alpha) - objective(S, fine.precision_, alpha)
    assert excess / len(S) <= rough.dual_gap_ + 1e-11


@settings(max_examples=60)
@given(tables(), shares, powers_of_ten)
def test_the_unstandardised_problem_is_solved_at_any_scale(rows, share, power):
    S, unit = covariance(rows), 10.0**power
    alpha = share * largest_penalty(S)
    model = cg.GraphicalLasso(alpha * unit**2, standardize=False)
    assert_optimal(S, standard_precision(model.fit(rows * unit).network_, unit), alpha)
    given_matrix = model.fit_covariance(S * unit**2, len(rows)).network_
    assert_optimal(S, standard_precision(given_matrix, unit), alpha)


@settings(max_examples=60)
@given(tables(), shares, seeds)
def test_each_column_may_have_any_unit(rows, share, seed):
    S = correlation(rows)
    alpha = share * largest_penalty(S)
    units = 10.0 ** np.random.default_rng(seed).uniform(-150, 150, len(S))
    model = cg.GraphicalLasso(alpha)
    from_rows = model.fit(rows * units).network_
    assert_optimal(S, standard_precision(from_rows, rows.std(axis=0) * units), alpha)
    from_matrix = model.fit_covariance(S * np.outer(units, units), len(rows)).network_
    assert_optimal(S, standard_precision(from_matrix, units), alpha)


@settings(max_examples=60)
@given(tables(), shares, seeds)
def test_the_order_of_the_columns_does_not_matter(rows, share, seed):
    order = np.random.default_rng(seed).permutation(rows.shape[1])
    model = cg.GraphicalLasso(share * largest_penalty(correlation(rows)), tol=1e-11)
    weights = model.fit(rows).network_.weights.toarray()
    shuffled = model.fit(rows[:, order]).network_.weights.toarray()
    assert_allclose(shuffled, weights[np.ix_(order, order)], atol=1e-4)


def test_a_tiny_penalty_on_a_few_binary_rows_has_a_certified_optimum():
    rows = (factor_rows(6, 25, factors=2, seed=3907) > 0).astype(float)
    rows[0], rows[1] = 0, 1
    S = correlation(rows)
    model = cg.GraphicalLasso(1e-4, penalize_diagonal=True).fit_covariance(S, 6)
    assert model.dual_gap_ <= 1e-6
