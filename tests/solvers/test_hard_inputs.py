"""Inputs on which other solvers raise, hang, return NaN or stop short of the optimum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import (
    advice,
    assert_optimal,
    correlation,
    covariance,
    edge_set,
    hard_cases,
    hard_input,
    ignore_advice,
    objective,
)

import condgraph as cg

CASES = hard_cases()


def solve(case, tol):
    """The model, and S and K on the scale of the case's objective."""
    table = hard_input(case["table"])
    model = cg.GraphicalLasso(case["alpha"], standardize=case["standardize"], tol=tol)
    model.set_params(missing="pairwise")  # as the reference was computed
    if case["kind"] == "covariance":
        return model, table.to_numpy(), model.fit_covariance(table, case["n_samples"]).precision_
    K = model.fit(table).precision_
    if not case["standardize"]:
        return model, covariance(table), K
    sd = table.std(ddof=0).to_numpy()
    return model, correlation(table), K * np.outer(sd, sd)


@ignore_advice
@pytest.mark.parametrize("case", CASES.values(), ids=list(CASES))
def test_the_reference_objective_is_reached_and_the_gap_bounds_the_excess(case):
    model, S, K = solve(case, tol=1e-6)
    assert_optimal(S, K, case["alpha"])
    excess = (objective(S, K, case["alpha"]) - case["objective"]) / len(S)
    assert -1e-10 <= excess <= model.dual_gap_ + 1e-10
    assert 0 <= model.dual_gap_ <= 1e-6
    assert model.network_.info["certificate"]["duality_gap"] == model.dual_gap_

    sd = np.sqrt(model.covariance_.diagonal())
    product = model.covariance_ @ model.precision_ * sd / sd[:, None]
    assert_allclose(product, np.eye(len(S)), atol=1e-8)


@ignore_advice
@pytest.mark.parametrize("case", CASES.values(), ids=list(CASES))
def test_a_tight_tolerance_gives_the_reference_number_of_edges(case):
    model, _, _ = solve(case, tol=1e-11)
    assert model.network_.n_edges == case["n_edges"]


def test_one_penalty_across_mixed_units_draws_a_warning():
    with pytest.warns(cg.AdviceWarning, match=r"very different scales.*'v0'.*'v11'.*standardize"):
        cg.GraphicalLasso(0.1, standardize=False).fit(hard_input("mixed_units"))


def test_the_standardised_graph_of_mixed_units_does_not_depend_on_them():
    table = hard_input("mixed_units")
    raw, scaled = (cg.GraphicalLasso(0.1).fit(x).network_ for x in (table, table / table.std()))
    assert raw.n_edges == 21
    assert_allclose(raw.weights.toarray(), scaled.weights.toarray(), atol=1e-9)


@pytest.mark.parametrize("factor", [1, 100, 10_000])
def test_scaling_daily_returns_and_the_penalty_together_changes_nothing(factor):
    S = covariance(hard_input("daily_returns"))
    plain = cg.GraphicalLasso(1e-5, standardize=False).fit_covariance(S, 250)
    scaled = cg.GraphicalLasso(1e-5 * factor, standardize=False).fit_covariance(S * factor, 250)
    assert edge_set(scaled.network_) == edge_set(plain.network_)
    assert scaled.n_iter_ == plain.n_iter_
    assert_allclose(scaled.precision_ * factor, plain.precision_, rtol=1e-6)


@pytest.mark.parametrize("constant", [0.1, 3.0])
def test_a_constant_column_is_named_and_isolated(constant):
    table = hard_input("constant_column").assign(v4=constant)
    with pytest.warns(cg.AdviceWarning, match="Constant.*'v4'"):
        model = cg.GraphicalLasso(0.1, standardize=False).fit(table)
    assert model.network_.names == tuple(table.columns)
    assert model.network_.info["kinds"]["v4"] == "constant"
    least = table.drop(columns="v4").var(ddof=0).min()  # so that it is in the others' units
    assert model.precision_[4] == pytest.approx(np.eye(10)[4] / least, rel=1e-9, abs=0)
    rest = np.delete(np.delete(model.precision_, 4, axis=0), 4, axis=1)
    assert_optimal(covariance(table.drop(columns="v4")), rest, 0.1)


def test_a_duplicate_and_a_sum_are_both_named():
    with pytest.warns(cg.AdviceWarning):
        network = cg.GraphicalLasso(0.01).fit(hard_input("duplicate_and_sum")).network_
    assert "'v9' duplicates 'v2'" in advice(network)
    assert "'v8' is an exact linear combination of 'v0', 'v1', 'v2', 'v3'" in advice(network)


def test_gaps_are_reported_with_the_effective_number_of_rows():
    with pytest.warns(cg.AdviceWarning, match="No row was dropped.*effective n of"):
        model = cg.GraphicalLasso(0.05, missing="pairwise").fit(hard_input("missing_30pct"))
    network = model.network_
    assert network.info["n_rows"] == 100
    assert network.info["n_samples"] < 51  # the mean number of rows in which a pair is seen
    assert "least eigenvalue -0.204" in advice(network)


@ignore_advice
@pytest.mark.parametrize(
    ("name", "too_small", "just_enough"),
    [
        ("polychoric_indefinite", 0.005, 0.0124),
        ("polychoric_indefinite", 0.0123, 0.0124),
        ("missing_30pct", 0.018, 0.021),
        ("missing_30pct", 0.0202, 0.0203),
    ],
)
def test_an_optimum_exists_exactly_above_the_known_threshold(name, too_small, just_enough):
    table = hard_input(name)
    S = table.to_numpy() if len(table) == table.shape[1] else correlation(table)
    with pytest.raises(cg.NoOptimumError, match=r"no optimum.*larger penalty") as caught:
        cg.GraphicalLasso(too_small).fit_covariance(S, 80)
    working = caught.value.working_alpha
    assert f"alpha = {working:g} works" in str(caught.value)
    for alpha in (working, just_enough):
        assert_optimal(S, cg.GraphicalLasso(alpha).fit_covariance(S, 80).precision_, alpha)


@ignore_advice
def test_ten_rows_of_noise_in_120_columns_have_an_optimum_at_a_small_penalty():
    S = correlation(hard_input("noise_n10_p120"))
    assert_optimal(S, cg.GraphicalLasso(0.01).fit_covariance(S, 10).precision_, 0.01)
