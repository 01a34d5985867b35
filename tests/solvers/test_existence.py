"""Either a certified optimum, or a true claim that there is none with a penalty that has one."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import (
    assert_optimal,
    chain_rows,
    correlation,
    cvxpy_margin,
    ignore_advice,
    indefinite_matrix,
    off_diagonal,
)

import condgraph as cg

pytestmark = ignore_advice

seeds = st.integers(0, 2**32 - 1)
spreads = st.sampled_from([0.05, 0.3, 1.0])


def precision(S, alpha, **options):
    return cg.GraphicalLasso(alpha, **options).fit_covariance(S, 100).precision_


def refusal(S, alpha, **options):
    """The error if there is no optimum; otherwise the result is checked, and this is None."""
    try:
        K = precision(S, alpha, **options)
    except cg.NoOptimumError as error:
        return error
    assert_optimal(S, K, alpha)
    return None


@settings(max_examples=80)
@given(st.integers(3, 10), spreads, st.sampled_from([0, 0.003, 0.03, 0.1, 0.3]), seeds)
def test_cvxpy_confirms_every_refusal(size, spread, alpha, seed):
    S = indefinite_matrix(size, spread, seed)
    if error := refusal(S, alpha):
        assert cvxpy_margin(S, alpha) < 1e-6
        assert alpha < error.working_alpha <= 1
        assert refusal(S, error.working_alpha) is None


@settings(max_examples=30)
@given(st.integers(3, 8), spreads, seeds)
def test_cvxpy_confirms_refusals_with_forbidden_edges(size, spread, seed):
    S, rng = indefinite_matrix(size, spread, seed), np.random.default_rng(seed)
    upper = np.triu(rng.choice([0.01, 0.1, np.inf], (size, size), p=[0.5, 0.4, 0.1]), 1)
    penalty = upper + upper.T
    if error := refusal(S, penalty):
        assert cvxpy_margin(S, penalty) < 1e-6
        assert refusal(S, np.maximum(penalty, off_diagonal(error.working_alpha, size))) is None


@pytest.mark.parametrize("size", [64, 150])
def test_large_indefinite_matrices_are_refused_only_below_a_threshold(size):
    S = indefinite_matrix(size, 0.1)
    errors = [refusal(S, alpha) for alpha in (0.01, 0.05, 0.1, 0.2, 0.5)]
    solved = [error is None for error in errors]
    assert solved == sorted(solved)
    assert (solved[0], solved[-1]) == (False, True)
    assert refusal(S, errors[0].working_alpha) is None


@pytest.mark.parametrize("size", [3, 10, 70])
def test_the_threshold_of_equal_negative_correlations_is_found(size):
    S = np.eye(size) + off_diagonal(-0.8, size)
    threshold = 0.8 - 1 / (size - 1)
    assert refusal(S, threshold - 1e-3).working_alpha > threshold
    assert refusal(S, threshold + 1e-3) is None


@pytest.mark.parametrize("unit", [1e-100, 1e-4, 1e100])
def test_the_working_penalty_is_in_the_units_of_an_unstandardised_problem(unit):
    S = indefinite_matrix(8) * unit
    working = refusal(S, 1e-3 * unit, standardize=False).working_alpha
    assert working < unit
    assert refusal(S, working, standardize=False) is None


def test_the_working_penalty_works_with_penalty_weights():
    S, weights = indefinite_matrix(8), off_diagonal(0.1, 8)
    with pytest.raises(cg.NoOptimumError) as caught:
        precision(S, 0.01, penalty_weights=weights)
    working = caught.value.working_alpha
    assert_optimal(S, precision(S, working, penalty_weights=weights), working * weights)


def test_a_penalised_diagonal_can_make_up_for_a_negative_eigenvalue():
    S = np.array([[1, 1.15], [1.15, 1]])
    assert refusal(S, 0.1) is not None
    assert_optimal(S, precision(S, 0.1, penalize_diagonal=True), np.full((2, 2), 0.1))


def with_total(rows):
    return np.c_[rows, rows.sum(axis=1)]


@pytest.mark.parametrize(
    "singular",
    [
        lambda seed: chain_rows(5, 12, seed=seed),
        lambda seed: chain_rows(8, 8, seed=seed),
        lambda seed: with_total(chain_rows(100, 6, seed=seed)),
    ],
    ids=["wide", "square", "total score"],
)
def test_a_singular_covariance_needs_a_penalty_however_rounding_falls(singular):
    for seed in range(40):
        with pytest.raises(cg.NoOptimumError, match="at alpha = 0") as caught:
            cg.GraphicalLasso(0).fit(singular(seed))
        assert refusal(correlation(singular(seed)), caught.value.working_alpha) is None


def test_the_error_keeps_its_penalty_between_processes():
    error = refusal(indefinite_matrix(5), 0.001)
    copy = pickle.loads(pickle.dumps(error))
    assert isinstance(copy, ValueError)
    assert (str(copy), copy.working_alpha) == (str(error), error.working_alpha)
