"""The sparse-minus-low-rank program at given penalties, against CVXPY and its own dual."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import condgraph as cg

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")


def factor_correlation(size, n_rows, strength, seed=0):
    rng = np.random.default_rng(seed)
    own = cg.simulate.gaussian("random", size, n_rows, random_state=seed).data.to_numpy()
    common = rng.normal(size=(n_rows, 2)) @ rng.normal(size=(2, size))
    return np.corrcoef((own + strength * common).T)


def objective(matrix, model, weights=1):
    sparse = model.sparse_
    paid = model.alpha_ * (np.abs(weights * sparse).sum() - np.trace(sparse))
    paid += model.rank_penalty_ * np.trace(model.low_rank_)
    return np.vdot(matrix, model.precision_) - np.linalg.slogdet(model.precision_)[1] + paid


def cvxpy_minimum(matrix, alpha, beta):
    size = len(matrix)
    sparse, low = cp.Variable((size, size), symmetric=True), cp.Variable((size, size), PSD=True)
    loss = cp.trace(matrix @ (sparse - low)) - cp.log_det(sparse - low) + beta * cp.trace(low)
    loss += cp.sum(cp.multiply(alpha * (1 - np.eye(size)), cp.abs(sparse)))
    return cp.Problem(cp.Minimize(loss)).solve(solver=cp.CLARABEL)


def dual_gap(matrix, model):
    """From the fitted covariance alone, as the textbook builds it."""
    move = np.clip(model.covariance_ - matrix, -model.alpha_, model.alpha_)
    np.fill_diagonal(move, 0)
    move *= min(1, model.rank_penalty_ / max(-np.linalg.eigvalsh(move)[0], 1e-300))
    dual = np.log(np.linalg.eigvalsh(matrix + move)).sum()
    return (objective(matrix, model) - dual) / len(matrix) - 1


@pytest.mark.parametrize("tol", [1e-2, 1e-7])
@pytest.mark.parametrize(
    ("n_rows", "strength", "alpha", "beta"),
    [(500, 0.5, 0.1, 0.2), (6, 1, 0.1, 0.3), (500, 4, 0.01, 0.03), (500, 4, 0.2, 1.0)],
)
def test_it_is_within_its_gap_of_cvxpys_minimum(n_rows, strength, alpha, beta, tol):
    matrix = factor_correlation(9, n_rows, strength)
    model = cg.LatentGraphicalLasso(alpha, beta, tol=tol).fit_covariance(matrix, n_rows)
    excess = objective(matrix, model) - cvxpy_minimum(matrix, alpha, beta)
    assert model.dual_gap_ <= tol
    assert -1e-5 <= excess <= 9 * model.dual_gap_ + 1e-6


def test_a_selected_fit_is_the_minimum_for_the_penalties_that_it_reports():
    matrix = factor_correlation(12, 3000, 1, seed=1)
    model = cg.LatentGraphicalLasso().fit_covariance(matrix, 3000)
    selection, weights = model.network_.info["selection"], np.ones((12, 12))
    for pair in selection["discounted_pairs"]:
        j, k = map(model.network_.names.index, pair)
        weights[j, k] = weights[k, j] = selection["discount"]
    assert model.rank_ > 0
    assert weights.min() < 1
    minimum = cvxpy_minimum(matrix, model.alpha_ * weights, model.rank_penalty_)
    assert objective(matrix, model, weights) == pytest.approx(minimum, abs=2e-5)


def test_without_standardising_the_penalties_are_in_the_datas_units():
    sd = np.geomspace(0.2, 30, 8)
    matrix = factor_correlation(8, 300, 1) * np.outer(sd, sd)
    model = cg.LatentGraphicalLasso(0.5, 0.8, standardize=False).fit_covariance(matrix, 300)
    assert model.rank_ > 0
    assert objective(matrix, model) == pytest.approx(cvxpy_minimum(matrix, 0.5, 0.8), abs=1e-4)


@settings(max_examples=25)
@given(
    st.integers(2, 40),
    st.sampled_from([5, 30, 400]),
    st.floats(0, 3),
    st.floats(0.02, 1),
    st.floats(0.02, 5),
)
def test_every_sample_has_a_certified_optimum(size, n_rows, strength, alpha, beta):
    matrix = factor_correlation(size, n_rows, strength)
    model = cg.LatentGraphicalLasso(alpha, beta, tol=1e-9).fit_covariance(matrix, n_rows)
    assert dual_gap(matrix, model) < 1e-4
    assert np.allclose(model.precision_, model.sparse_ - model.low_rank_)
    assert model.loadings_.shape == (size, model.rank_)


@pytest.mark.parametrize(("strength", "alpha", "beta"), [(0.5, 0.08, 1.5), (3, 0.05, 4.0)])
def test_a_problem_large_enough_for_few_eigenpairs(strength, alpha, beta):
    matrix = factor_correlation(150, 600, strength)
    model = cg.LatentGraphicalLasso(alpha, beta, tol=1e-8).fit_covariance(matrix, 600)
    assert dual_gap(matrix, model) < 1e-5
    assert np.linalg.matrix_rank(model.low_rank_) == model.rank_ > 0


@pytest.mark.parametrize("alpha", [0, 0.1])
def test_a_large_rank_penalty_gives_the_graphical_lasso(alpha):
    matrix = factor_correlation(12, 200, 1)
    latent = cg.LatentGraphicalLasso(alpha, 50, tol=1e-10).fit_covariance(matrix, 200)
    plain = cg.GraphicalLasso(alpha, tol=1e-10).fit_covariance(matrix, 200)
    assert latent.rank_ == 0
    assert np.allclose(latent.precision_, plain.precision_, atol=1e-3)


def test_an_indefinite_matrix_is_solved_exactly_where_it_can_be():
    matrix = 1.6 * np.eye(4) - 0.6  # its least eigenvalue is -0.8, along (1, 1, 1, 1)
    # The best move raises each pair by min(alpha, beta), which raises that eigenvalue 3 times as
    # much. So there is an optimum just when both penalties are above 0.8 / 3.
    model = cg.LatentGraphicalLasso(0.4, 0.28).fit_covariance(matrix, 100)
    assert np.allclose(model.covariance_, 1.32 * np.eye(4) - 0.32, atol=1e-3)
    for alpha, beta in [(0.4, 0.25), (0.25, 9), (0, 1)]:
        with pytest.raises(cg.NoOptimumError, match="unbounded"):
            cg.LatentGraphicalLasso(alpha, beta).fit_covariance(matrix, 100)
    assert cg.LatentGraphicalLasso().fit_covariance(matrix, 100).dual_gap_ <= 1e-6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": -1}, "alpha is -1"),
        ({"rank_penalty": 0}, "rank_penalty is 0"),
        ({"rank_penalty": "big"}, "rank_penalty is 'big'"),
        ({"alpha": 0.1, "select": "ebic"}, "Give one of them"),
        ({"tol": 0}, "tol is 0"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.LatentGraphicalLasso(**options).fit_covariance(np.eye(3), 50)
