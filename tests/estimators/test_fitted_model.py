"""The distribution that a fitted estimator stands for: its matrices and its likelihood."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    assert_optimal,
    chain_rows,
    correlation,
    covariance,
    edge_set,
    factor_rows,
    graph_fit,
    ignore_advice,
    partial_correlations,
    with_gaps,
)
from scipy import stats
from sklearn import covariance as sklearn_covariance

import condgraph as cg

ROWS = factor_rows(120, 7) * np.arange(1, 8) + 10 * np.arange(7)
TRAIN, TEST = ROWS[:90], ROWS[90:]


@pytest.mark.parametrize(("n_rows", "size"), [(50, 1), (200, 9), (10, 40), (60, 150)])
def test_the_matrices_are_exactly_symmetric_positive_definite_inverses(n_rows, size):
    rows = factor_rows(n_rows, size) * np.geomspace(0.1, 10, size)
    model = cg.GraphicalLasso(0.1).fit(rows)
    for matrix in (model.precision_, model.covariance_):
        assert_array_equal(matrix, matrix.T)
        assert np.linalg.eigvalsh(matrix)[0] > 0
    assert_allclose(model.precision_ @ model.covariance_, np.eye(size), atol=1e-9)
    assert_allclose(model.covariance_.diagonal(), rows.var(axis=0), rtol=1e-2)


def test_the_network_holds_the_same_model():
    model = cg.GraphicalLasso(0.1).fit(ROWS)
    network, K = model.network_, model.precision_
    assert_allclose(network.weights.toarray(), partial_correlations(K), atol=1e-14)
    assert_allclose(network.node_parameters["residual_sd"], K.diagonal() ** -0.5)
    assert_allclose(model.location_, ROWS.mean(axis=0))
    assert (model.alpha_, network.info["alpha"], network.info["n_samples"]) == (0.1, 0.1, 120)


@pytest.mark.parametrize("alpha", [0.02, 0.2, 1.0])
def test_without_standardising_the_result_is_scikit_learns(alpha):
    rows = chain_rows(200, 8, 0.5) * np.linspace(1, 2, 8) + 5
    theirs = sklearn_covariance.GraphicalLasso(alpha, tol=1e-10, enet_tol=1e-12).fit(rows)
    ours = cg.GraphicalLasso(alpha, standardize=False, tol=1e-12).fit(rows)
    assert_allclose(ours.precision_, theirs.precision_, atol=1e-5)
    assert ours.score(rows[:50]) == pytest.approx(theirs.score(rows[:50]), abs=1e-5)


@ignore_advice
def test_the_breast_cancer_table_is_solved_at_scikit_learns_default_penalty():
    table = cg.load_example("breast-cancer")
    model = cg.GraphicalLasso(0.01, standardize=False).fit(
        (table - table.mean()) / table.std(ddof=0)
    )
    assert_optimal(correlation(table), model.precision_, 0.01)


def test_refitted_weights_maximise_the_likelihood_on_the_same_graph():
    shrunk = cg.GraphicalLasso(0.3, tol=1e-12).fit(ROWS)
    refitted = cg.GraphicalLasso(0.3, tol=1e-12, refit_weights=True).fit(ROWS)
    assert edge_set(refitted.network_) == edge_set(shrunk.network_)
    expected = graph_fit(covariance(ROWS), shrunk.precision_ != 0)
    assert_allclose(refitted.precision_, expected, atol=1e-6)
    assert (shrunk.network_.info["refitted"], refitted.network_.info["refitted"]) == (False, True)
    assert refitted.alpha_ == 0.3


@pytest.mark.parametrize("n_rows", [1, 30])
def test_the_score_is_the_mean_log_density(n_rows):
    model = cg.GraphicalLasso(0.1).fit(TRAIN)
    density = stats.multivariate_normal(model.location_, model.covariance_)
    assert model.score(TEST[:n_rows]) == pytest.approx(np.mean(density.logpdf(TEST[:n_rows])))


def test_the_score_integrates_gaps_out():
    model, rows = cg.GraphicalLasso(0.1).fit(TRAIN), with_gaps(TEST, 0.3)
    densities = [
        stats.multivariate_normal.logpdf(
            row[seen], model.location_[seen], model.covariance_[np.ix_(seen, seen)]
        )
        for row, seen in zip(rows, ~np.isnan(rows), strict=True)
    ]
    before = rows.copy()
    assert model.score(rows) == pytest.approx(np.mean(densities))
    assert_array_equal(rows, before)


def test_the_score_matches_a_frames_columns_by_name():
    train, test = (pd.DataFrame(rows, columns=list("abcdefg")) for rows in (TRAIN, TEST))
    model = cg.GraphicalLasso(0.1).fit(train)
    assert model.score(test.iloc[:, ::-1].assign(extra=1.5)) == pytest.approx(model.score(TEST))
    with pytest.raises(cg.InputError, match="no column named 'c'"):
        model.score(test.drop(columns="c"))
    with pytest.raises(cg.InputError, match=r"6 features.*expecting 7"):
        model.score(TEST[:, 1:])
