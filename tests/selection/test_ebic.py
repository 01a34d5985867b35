"""EBIC's search skips most of its grid, and must still find the grid's minimum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import (
    advice,
    chain_edges,
    chain_rows,
    correlation,
    edge_set,
    factor_rows,
    graph_fit,
    hard_input,
    ignore_advice,
    log_det,
    off_diagonal,
    standard_precision,
    true_edges,
    with_gaps,
)

import condgraph as cg

RATIO = 0.01 ** (1 / 99)
TIGHT = 1e-11  # so that the search and the brute force count the same edges


def ebic(S, K, n_samples, gamma, refit):
    n_edges = np.count_nonzero(np.triu(K, 1))
    K = graph_fit(S, K != 0) if refit else K
    deviance = n_samples * (np.sum(S * K) - log_det(K))
    return deviance + n_edges * (np.log(n_samples) + 4 * gamma * np.log(len(S)))


def brute_force(rows, n_samples, select, smallest, **options):
    """The least score of any penalty on the grid down to `smallest`."""
    S, sd = correlation(rows), np.nanstd(rows, axis=0)
    grid = np.abs(off_diagonal(S, len(S))).max() * RATIO ** np.arange(298 if select.refit else 100)
    path = cg.GraphicalLasso(tol=TIGHT, **options).path(rows, grid[grid > 0.999 * smallest])
    if select.refit:
        path = {frozenset(edge_set(network)): network for network in path}.values()
    precisions = (standard_precision(network, sd) for network in path)
    return min(ebic(S, K, n_samples, select.gamma, select.refit) for K in precisions)


def assert_best_on_grid(rows, select, whole_grid=True, **options):
    network = cg.GraphicalLasso(select=select, tol=TIGHT, **options).fit(rows).network_
    n_samples, account = network.info["n_samples"], network.info["selection"]
    K = standard_precision(network, np.nanstd(rows, axis=0))
    score = ebic(correlation(rows), K, n_samples, select.gamma, select.refit)
    assert min(account["scores"]) == pytest.approx(score, abs=0.05)
    smallest = 0 if whole_grid else min(account["alphas"])
    assert score <= brute_force(rows, n_samples, select, smallest, **options) + 0.05


def random_table(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([4, 7, 10, 14]))
    n_rows = size * int(rng.choice([4, 15, 100]))
    if seed % 2:
        return chain_rows(n_rows, size, rng.choice([0.3, 0.6, 0.9]), seed)
    return factor_rows(n_rows, size, int(rng.integers(1, 4)), rng.choice([0.5, 1, 2]), seed)


both_scores = pytest.mark.parametrize("refit", [False, True], ids=["penalised", "refit"])


@ignore_advice
@both_scores
@pytest.mark.parametrize("seed", range(24))
def test_the_search_finds_the_minimum_of_the_whole_grid(seed, refit):
    assert_best_on_grid(random_table(seed), cg.EBIC([0, 0.5, 1][seed % 3], refit))


@ignore_advice
@pytest.mark.parametrize(
    ("seed", "select"),
    [(85, cg.EBIC(refit=False)), (297, cg.EBIC(0))],
    ids=["edges leave the path", "a second valley"],
)
def test_it_does_so_on_an_irregular_path(seed, select):
    assert_best_on_grid(random_table(seed), select)


# From 64 variables the search on refits stops well before the end of the grid.
@ignore_advice
@both_scores
@pytest.mark.parametrize(
    "rows",
    [chain_rows(400, 64, 0.5), factor_rows(300, 66, 2, 2.0), chain_rows(150, 80, 0.7)],
    ids=["chain", "factors", "few rows"],
)
def test_it_finds_the_minimum_among_many_variables(rows, refit):
    S, select = correlation(rows), cg.EBIC(refit=refit)
    selection = cg.GraphicalLasso(select=select, tol=TIGHT).fit(rows).network_.info["selection"]
    grid = selection["alphas"][0] * RATIO ** np.arange(100)
    path = cg.GraphicalLasso(tol=TIGHT).path(rows, grid)
    if refit:  # by the library, since the oracle's refit is too slow for so many large graphs
        path = [cg.refit_network(rows, network) for network in path]
    precisions = (standard_precision(network, rows.std(axis=0)) for network in path)
    scores = [ebic(S, K, len(rows), 0.5, refit=False) for K in precisions]
    assert min(selection["scores"]) == pytest.approx(min(scores), abs=0.05)
    assert len(selection["alphas"]) < 50


# Without a positive definite covariance the refitted likelihood grows without bound as the graph
# fills in. The dense end of the grid is then meaningless, and only the range searched is compared.
@ignore_advice
@both_scores
@pytest.mark.parametrize("seed", range(6))
def test_with_fewer_rows_than_columns(seed, refit):
    rows = chain_rows(12, 14, 0.9, seed)
    assert_best_on_grid(rows, cg.EBIC(refit=refit), whole_grid=not refit)


@ignore_advice
@both_scores
@pytest.mark.parametrize("seed", range(6))
def test_with_an_indefinite_covariance(seed, refit):
    rows = with_gaps(factor_rows(50, 12, noise=0.7, seed=seed), 0.35, seed)
    assert np.linalg.eigvalsh(correlation(rows))[0] < 0
    assert_best_on_grid(rows, cg.EBIC(refit=refit), whole_grid=False, missing="pairwise")


@ignore_advice
@both_scores
@pytest.mark.parametrize("seed", range(3))
def test_with_a_penalised_diagonal(seed, refit):
    assert_best_on_grid(chain_rows(150, 8, seed=seed), cg.EBIC(refit=refit), penalize_diagonal=True)


@ignore_advice
@pytest.mark.parametrize("seed", [2, 46, 149])
def test_the_graph_that_is_scored_is_the_exact_graph_of_its_penalty(seed):
    rows = random_table(seed)
    chosen = cg.GraphicalLasso(select=cg.EBIC()).fit(rows)
    exact = cg.GraphicalLasso(chosen.alpha_, tol=1e-12).fit(rows)
    assert edge_set(chosen.network_) == edge_set(exact.network_)


@both_scores
def test_the_account_lists_the_penalties_tried(refit):
    model = cg.GraphicalLasso(select=cg.EBIC(0.25, refit)).fit(chain_rows(300, 20))
    account = model.network_.info["selection"]
    assert (account["selector"], account["gamma"], account["refit"]) == ("EBIC", 0.25, refit)
    best = np.flatnonzero(np.array(account["scores"]) < min(account["scores"]) + 1e-6)[-1]
    assert account["alphas"][best] == model.alpha_  # of those with the best graph, the smallest
    assert account["n_edges"][best] == model.network_.n_edges
    steps = np.log(np.divide(account["alphas"], account["alphas"][0])) / np.log(RATIO)
    assert_allclose(steps, steps.round(), atol=1e-9)
    assert (np.diff(steps) > 0).all()
    assert len(steps) < 60 if refit else len(steps) == 100  # a small problem's are all estimated


def weak_second_pair():
    S = np.eye(6)
    S[0, 1] = S[1, 0] = 0.9
    S[2, 3] = S[3, 2] = 0.002
    S[4, 5] = S[5, 4] = 0.00001
    return S


def test_the_grid_extends_to_an_edge_far_weaker_than_the_strongest():
    model = cg.GraphicalLasso(select=cg.EBIC()).fit_covariance(weak_second_pair(), 1e8)
    assert edge_set(model.network_) == {(0, 1), (2, 3)}


def test_qgraphs_grid_does_not_extend_and_says_when_its_end_is_best():
    with pytest.warns(cg.AdviceWarning, match="dense end of qgraph's grid"):
        model = cg.GraphicalLasso(select="qgraph").fit_covariance(weak_second_pair(), 1e8)
    assert model.alpha_ == pytest.approx(0.009)
    assert edge_set(model.network_) == {(0, 1)}


def test_an_empty_choice_is_explained_and_its_scores_are_kept():
    with pytest.warns(cg.AdviceWarning, match="chose the empty graph"):
        network = cg.GraphicalLasso(select="qgraph").fit(hard_input("ebic_small_n")).network_
    assert network.n_edges == 0
    assert np.argmin(network.info["selection"]["scores"]) == 0
    assert max(network.info["selection"]["n_edges"]) > 19


def test_a_choice_at_the_edge_of_existence_is_called_unreliable():
    with pytest.warns(cg.AdviceWarning):
        model = cg.GraphicalLasso(select="qgraph", missing="pairwise").fit(
            hard_input("missing_30pct")
        )
    assert model.alpha_ * RATIO < 0.02023 < model.alpha_
    assert "unreliable" in advice(model.network_)


def test_refits_find_every_edge_of_a_large_sample_and_no_other():
    S = hard_input("ebic_large_n_cov")
    network = cg.GraphicalLasso(select=cg.EBIC()).fit_covariance(S, 5000).network_
    assert edge_set(network) == true_edges("ebic_large_n_cov")


def test_refits_find_the_graph_that_cross_validation_overshoots():
    network = cg.GraphicalLasso(select=cg.EBIC()).fit(hard_input("cv_overselects")).network_
    assert edge_set(network) == true_edges("cv_overselects")


@pytest.mark.parametrize(("gamma", "n_true", "n_false"), [(0.5, 9, 0), (0, 19, 6)])
def test_refits_find_the_signal_in_a_small_sample(gamma, n_true, n_false):
    network = cg.GraphicalLasso(select=cg.EBIC(gamma)).fit(hard_input("ebic_small_n")).network_
    found, truth = edge_set(network), true_edges("ebic_small_n")
    assert len(found & truth) >= n_true
    assert len(found - truth) <= n_false


def test_ebic_on_refits_is_the_estimators_default():
    rows = chain_rows(500, 10)
    default, named = (cg.GraphicalLasso(select=s).fit(rows).network_ for s in (None, cg.EBIC()))
    assert default.info == named.info
    assert edge_set(default) == chain_edges(10)


@ignore_advice
@both_scores
def test_a_singular_covariance_is_valid_input(refit):
    model = cg.GraphicalLasso(select=cg.EBIC(refit=refit)).fit(hard_input("wide_n20_p120"))
    assert model.dual_gap_ <= 1e-6
    assert model.network_.n_edges < 120


@pytest.mark.parametrize("gamma", [-0.1, np.nan, "0.5", None])
def test_a_bad_gamma_is_refused_at_once(gamma):
    with pytest.raises(cg.InputError, match=r"gamma is .*the default is 0\.5"):
        cg.EBIC(gamma)


def survey(seed):
    rng = np.random.default_rng(seed)
    size, n_rows = int(rng.integers(2, 41)), int(rng.choice([60, 300, 3000]))
    rows = factor_rows(n_rows, size, int(rng.integers(1, 6)), rng.choice([0.7, 1, 2]), seed)
    return rows * rng.uniform(0.1, 10, size)


@ignore_advice
@pytest.mark.parametrize("seed", range(12))
def test_the_estimates_of_a_small_path_match_its_solutions_and_choose_their_best(seed):
    rows = survey(seed)
    n_rows, size = rows.shape
    S, cost = correlation(rows), np.log(n_rows) + 2 * np.log(size)
    model = cg.GraphicalLasso(select="qgraph").fit(rows)
    account = model.network_.info["selection"]
    path = cg.GraphicalLasso(tol=TIGHT).path(rows, account["alphas"])
    precisions = [standard_precision(network, rows.std(axis=0)) for network in path]
    scores = np.array([ebic(S, K, n_rows, 0.5, refit=False) for K in precisions])
    doubtful = [network.n_edges for network in path] - np.array(account["n_edges"])
    assert len(path) == 100 or np.linalg.cond(S) > 50  # then the ordinary search takes over
    assert doubtful.min() >= 0
    assert_allclose(account["scores"] + cost * doubtful, scores, atol=1e-4 * n_rows * size)
    assert model.alpha_ == account["alphas"][scores.argmin()]


@ignore_advice
def test_a_covariance_in_other_units_has_the_same_estimates_but_for_a_constant():
    S, sd = correlation(survey(0)), np.linspace(0.1, 30, survey(0).shape[1])
    plain, scaled = (
        cg.GraphicalLasso(select="qgraph").fit_covariance(matrix, 500).network_.info["selection"]
        for matrix in (S, S * np.outer(sd, sd))
    )
    assert np.ptp(np.subtract(plain["scores"], scaled["scores"])) < 0.1
