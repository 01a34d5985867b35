"""Each bound holds on random instances, and each formula gives what it gives by hand."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

import condgraph as cg
from condgraph import diagnostics

SEEDS = st.integers(0, 10_000)
CHAIN = np.linalg.inv(0.2 ** np.abs(np.subtract.outer(range(5), range(5))))
NOISE = math.sqrt(math.log(5) / 10_000)


def instance(seed, error):
    """A precision of 6 variables, and its inverse with errors of up to this size."""
    rng = np.random.default_rng(seed)
    graph = cg.simulate.graph("random", 6, degree=2, random_state=rng)
    precision = cg.simulate.precision(graph, negative=0.5, random_state=rng) * rng.uniform(0.3, 2)
    errors = np.triu(rng.uniform(-error, error, (6, 6)))
    return precision, np.linalg.inv(precision) + errors + np.triu(errors, 1).T


def glasso(covariance, penalty, **options):
    estimator = cg.GraphicalLasso(penalty, standardize=False, tol=1e-12, **options)
    return estimator.fit_covariance(covariance, 100)


@settings(max_examples=25)
@given(SEEDS, st.floats(1, 2))
def test_the_frobenius_bound(seed, slack):
    precision, covariance = instance(seed, 4e-5)
    penalty = slack * diagnostics.frobenius_bound(precision, covariance)["penalty"]
    result = diagnostics.frobenius_bound(precision, covariance, penalty)
    assert result.holds
    error = np.linalg.norm(glasso(covariance, penalty).precision_ - precision)
    assert error <= result["frobenius_error"]
    assert diagnostics.frobenius_bound(precision, covariance, penalty / 3).holds is False


def test_the_frobenius_bound_multiplies_by_the_norm():
    result = diagnostics.frobenius_guarantee(10 * np.eye(2), 1e11, delta=5e-5)
    penalty = 0.8 * (math.sqrt(math.log(2) / 1e11) + 5e-5)
    assert result.holds
    assert result["frobenius_error"] ** 2 == pytest.approx(9 * 11**4 * 2 * penalty**2)
    assert result["probability"] == pytest.approx(1 - 8 * math.exp(-250 / 16))


@pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
@settings(max_examples=25)
@given(SEEDS, st.booleans())
def test_a_safe_penalty_has_a_minimum(seed, diagonal):
    upper = np.triu(np.random.default_rng(seed).uniform(-1, 1, (6, 6)), 1)
    covariance, options = upper + upper.T + np.eye(6), {"penalize_diagonal": diagonal}
    limits = diagnostics.graphical_lasso_existence(covariance, 0, **options)
    penalty = limits["safe_penalty"] * 1.01 + 1e-3
    assert diagnostics.graphical_lasso_existence(covariance, penalty, **options).holds
    assert np.linalg.eigvalsh(glasso(covariance, penalty, **options).precision_)[0] > 0
    assert glasso(covariance, limits["largest_penalty"] * 1.001, **options).network_.n_edges == 0
    assert glasso(covariance, limits["largest_penalty"] * 0.999, **options).network_.n_edges > 0


def test_existence_at_the_boundaries():
    exists = diagnostics.graphical_lasso_existence
    assert exists(np.eye(3), 0).holds
    assert exists(np.ones((3, 3)), 0).holds is False
    assert exists(np.ones((3, 3)), 1e-9).holds
    assert exists(np.diag([1, -0.5]), 9).holds is False
    assert exists(np.diag([1, -0.5]), 0.6, penalize_diagonal=True).holds


@pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
def test_a_penalty_above_the_error_is_not_enough_with_a_free_diagonal():
    truth, estimate = np.linalg.inv([[1, 0.9], [0.9, 1]]), np.array([[0.8, 1.1], [1.1, 0.8]])
    assert diagnostics.corrected_existence(truth, estimate, 0.25).holds is False
    with pytest.raises(cg.NoOptimumError):
        glasso(estimate, 0.25)
    assert diagnostics.corrected_existence(truth, estimate, 0.25, penalize_diagonal=True).holds
    assert glasso(estimate, 0.25, penalize_diagonal=True).network_.n_edges == 1


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("poisson", {}),
        ("poisson", {"negative": 0, "max_count": 3}),
        ("mixed", {"kinds": ["continuous", "count"], "max_count": 3}),
        ("mixed", {"kinds": ["continuous", "binary"]}),
        ("potts", {}),
    ],
)
def test_a_model_exists_exactly_when_it_can_be_sampled(family, options):
    network = getattr(cg.simulate, family)("chain", 4, 2, **options).network
    assert diagnostics.model_existence(network).holds
    unbounded = network.with_info(max_count=None)
    assert diagnostics.model_existence(unbounded).holds == ("max_count" not in options)
    if "max_count" in options:
        with pytest.raises(cg.InputError, match="cannot be normalised"):
            cg.simulate.sample(unbounded, 2)


def test_strong_partial_correlations_are_no_model():
    network = cg.simulate.gaussian("chain", 6, 2).network
    assert diagnostics.model_existence(network).holds
    assert not diagnostics.model_existence(cg.Network(network.names, network.weights * 2)).holds


@settings(max_examples=25)
@given(SEEDS, st.floats(0.05, 1), st.booleans())
def test_the_restricted_eigenvalue_is_bracketed(seed, kappa, with_truth):
    precision, matrix = instance(seed, 0.6)
    truth = precision if with_truth else None
    found = diagnostics.restricted_eigenvalue(matrix, 50, kappa=kappa, precision=truth)
    rng = np.random.default_rng(seed)
    vectors = np.r_[[found.witness], rng.normal(size=(3000, 6)) ** 3]
    shortfalls = kappa * (vectors**2).sum(axis=1) - (vectors @ matrix * vectors).sum(axis=1)
    needed = shortfalls / np.abs(vectors).sum(axis=1) ** 2 / (math.log(6) / 50)
    assert found.lower == pytest.approx(max(needed[0], 0), abs=1e-9)
    assert needed.max() <= found.upper + 1e-9
    assert found.holds_for(found.upper)
    assert found.holds_for(found.lower - 1e-6) is False


@settings(max_examples=12)
@given(SEEDS)
def test_the_corrected_lasso_bound(seed):
    precision, matrix = instance(seed, 0.003)
    kappa = 0.9 / np.linalg.eigvalsh(precision)[-1]
    result = diagnostics.corrected_lasso_bound(precision, matrix, 500, kappa=kappa)
    assert result.holds
    penalty, deviations = result["penalty"], []
    for j in range(6):
        rest = np.arange(6) != j
        gram, target = matrix[rest][:, rest], matrix[rest, j]
        slopes, split = -precision[rest, j] / precision[j, j], np.c_[np.eye(5), -np.eye(5)]
        deviations.append(np.abs(gram @ slopes - target).max())
        fit = optimize.minimize(
            lambda x, a=split.T @ gram @ split, b=target @ split - penalty: x @ a @ x / 2 - b @ x,
            np.ones(10) / 10,
            bounds=[(0, None)] * 10,
            constraints=optimize.LinearConstraint(np.ones(10), ub=result["radius"]),
            tol=1e-14,
        )
        assert np.linalg.norm(split @ fit.x - slopes) <= result["error"]
    assert result["phi"] * math.sqrt(math.log(6) / 500) == pytest.approx(max(deviations))
    small = diagnostics.corrected_lasso_bound(precision, matrix, 500, kappa=kappa, radius=0.01)
    assert small.holds is False


def test_the_projection_bound():
    import cvxpy as cp

    precision, matrix = instance(3, 2.0)
    floor = 1 / np.linalg.eigvalsh(precision)[-1]
    nearest = cp.Variable((6, 6), symmetric=True)
    cp.Problem(
        cp.Minimize(cp.max(cp.abs(nearest - matrix))), [nearest >> floor * np.eye(6)]
    ).solve()
    result = diagnostics.projection_bound(precision, matrix, floor)
    assert result.holds
    assert np.abs(nearest.value - np.linalg.inv(precision)).max() <= result["max_error"]
    assert diagnostics.projection_bound(precision, matrix, 1.01 * floor).holds is False


@settings(max_examples=25)
@given(SEEDS, st.floats(1.001, 2))
def test_the_thresholding_bound(seed, slack):
    sparse, loadings = instance(seed, 0)[0], np.random.default_rng(seed).uniform(-0.09, 0.09, 6)
    low_rank = np.outer(loadings, loadings)
    rows = cg.simulate.sample(sparse - low_rank, 3000, random_state=seed)
    covariance = rows.T @ rows / len(rows)
    threshold = slack * diagnostics.thresholding_bound(sparse, low_rank, covariance)["threshold"]
    result = diagnostics.thresholding_bound(sparse, low_rank, covariance, threshold)
    inverse = np.linalg.inv(covariance)
    kept = np.where(np.abs(inverse) > threshold, inverse, 0)
    assert result.holds
    assert not kept[sparse == 0].any()
    assert np.abs(kept - sparse).max() <= result["sparse_error"]
    assert np.linalg.norm(kept - inverse - low_rank, 2) <= result["low_rank_error"]


def test_the_hidden_variable_formulas():
    sparse, low_rank = np.array([[6, -3], [-3, 6]]), np.ones((2, 2))  # the root has rows 2, -1
    result = diagnostics.thresholding_guarantee(sparse, low_rank, 200, delta=0.1, c1=2, c2=1)
    threshold = 9 * (4 * math.sqrt(math.log(2) / 200) + 0.1) + 1
    expected = threshold, 2 * threshold, 9 * 0.3 + 4 * threshold, 1 - 2 * math.exp(-2), 9
    assert tuple(result.values.values()) == pytest.approx(expected)
    assert result.holds is None
    assert diagnostics.thresholding_guarantee(sparse, low_rank, 4, c0=0.1).holds is False


def test_spikiness_of_a_network_is_that_of_its_matrix():
    network, loadings = cg.simulate.gaussian("chain", 4, 2).network, np.eye(4, 2) / 10 + 0.05
    parameters = {**network.node_parameters, "loadings": loadings}
    factor = loadings / parameters["residual_sd"][:, np.newaxis]
    found = diagnostics.spikiness(cg.Network(network.names, network.weights, {}, parameters))
    assert float(found) == pytest.approx(4 * np.abs(factor @ factor.T).max())


def test_the_inverse_is_as_close_and_as_biased_as_promised():
    result = diagnostics.inverse_guarantee(CHAIN, 100, delta=0.3)
    samples = cg.simulate.sample(CHAIN, 100_000).reshape(-1, 100, 5)
    inverses = np.linalg.inv(samples.mT @ samples / 100)
    within = np.linalg.norm(inverses - CHAIN, 2, axis=(1, 2)) <= result["spectral_error"]
    assert within.mean() >= result["probability"] > 0.97
    ratio = np.trace(inverses.mean(axis=0)) / np.trace(CHAIN)
    assert ratio == pytest.approx(result["bias_factor"], rel=0.01)
    assert diagnostics.inverse_guarantee(CHAIN, 5, delta=0.3)["spectral_error"] is None


def test_edge_selection_uses_only_the_constants_given():
    bare = diagnostics.graphical_lasso_guarantee(CHAIN, 10_000)
    assert (bare.holds, bare["penalty"], bare["max_error"], bare["probability"]) == (None,) * 4
    given = {"c0": 1, "c1": 2, "c2": 3, "c3": 4, "c4": 0.5, "delta": 0.01}
    result = diagnostics.graphical_lasso_guarantee(CHAIN, 10_000, **given)
    penalty, factor = 2 * NOISE / 0.56 + 0.01, 1 + 8 / 0.56
    expected = penalty, (factor * NOISE + penalty) / 2, 1, 1 - 3 / math.e**4
    assert tuple(result.values.values())[:4] == pytest.approx(expected)
    assert result["rows_needed"] == pytest.approx(4 * factor**2 * math.log(5))
    assert result.holds
    assert diagnostics.graphical_lasso_guarantee(CHAIN, 1500, **given).holds is False


def test_no_penalty_is_offered_without_incoherence():
    truth = cg.simulate.gaussian("chain", 5, 2, correlation=0.6)
    result = diagnostics.graphical_lasso_guarantee(truth, 1e9, c0=1, c1=1)
    assert (result.holds, result["penalty"]) == (False, None)
    assert "incoherence alpha > 0: fails (-0.56 > 0, exact)" in repr(result)


def test_the_threshold_is_on_the_regression_scale():
    """A hub with many strong leaves misses a weak one, which finds the hub."""
    loadings = np.r_[1, 0.002, [0.5] * 200]
    covariance = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    precision, given = np.linalg.inv(covariance), {"c0": 1, "c4": 7, "delta": 1e-4}
    result = diagnostics.neighborhood_guarantee(precision, 1e30, **given)
    assert abs(precision[0, 1]) > result["threshold"]
    for rule, edges in (("and", 200), ("or", 201)):
        fit = cg.NeighborhoodSelection(result["penalty"], rule=rule, tol=1e-10)
        assert fit.fit_covariance(covariance, 1e6).network_.n_edges == edges
        assert result[f"share_found_{rule}"] == pytest.approx(edges / 201)


def test_the_ising_formulas():
    couplings = 0.5 * (np.eye(5, k=1) + np.eye(5, k=-1))
    result = diagnostics.ising_guarantee(couplings, 10_000, coding="-1/+1", c0=2, c1=1, c2=1, c3=1)
    found = diagnostics.ising_incoherence(couplings, coding="-1/+1")
    penalty = 32 * NOISE / (1 - math.tanh(0.5))
    expected = penalty, math.sqrt(2) * penalty / found.least_eigenvalue, 0, 0.8, 16 * math.log(5)
    assert tuple(result.values.values())[:5] == pytest.approx(expected)
    assert result.holds


def test_a_frame_is_matched_by_name():
    precision, matrix = (pd.DataFrame(m, columns=list("abcdef")) for m in instance(0, 0.1))
    expected = diagnostics.deviation(precision, matrix, 50)
    assert diagnostics.deviation(precision, matrix.iloc[::-1, ::-1], 50) == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: diagnostics.frobenius_bound(CHAIN, np.eye(4)), "each of the 5 variables"),
        (lambda: diagnostics.frobenius_bound(CHAIN, np.eye(5), -1), "penalty is -1"),
        (lambda: diagnostics.neighborhood_guarantee(CHAIN, 0), "n_samples"),
        (lambda: diagnostics.neighborhood_guarantee(CHAIN, 9, c0=math.nan), "c0 is nan"),
        (lambda: diagnostics.neighborhood_guarantee([[1]], 9), "at least 2 variables"),
        (lambda: diagnostics.corrected_lasso_bound(CHAIN, np.eye(5), 9, kappa=0), "kappa is 0"),
        (lambda: diagnostics.thresholding_bound(CHAIN, 0 * CHAIN, 0 * CHAIN), "no inverse"),
        (lambda: diagnostics.spikiness(cg.simulate.gaussian("chain", 3, 2)), "no hidden"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(cg.InputError, match=message):
        call()


@pytest.mark.parametrize(("delta", "holds"), [(0, False), (5, False), (1, True), (None, None)])
def test_delta_must_be_above_0_and_at_most_1(delta, holds):
    given = {"n_samples": 10**6, "c0": 1, "delta": delta}
    assert diagnostics.graphical_lasso_guarantee(CHAIN, **given).holds is holds
    assert diagnostics.thresholding_guarantee(CHAIN, 0 * CHAIN, **given).holds is holds
