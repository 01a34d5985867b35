"""Cross-validation of the held-out likelihood."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    assert_optimal,
    chain_edges,
    chain_rows,
    correlation,
    covariance,
    edge_set,
    factor_rows,
    hard_input,
    ignore_advice,
    standard_precision,
    true_edges,
)
from scipy import stats

import condgraph as cg

ROWS = chain_rows(103, 6) * np.arange(1, 7) + 20


def validated(rows, **options):
    return cg.GraphicalLasso(select=cg.CrossValidation(**options)).fit(rows)


def naive_score(rows, folds, model):
    total = 0
    for fold in folds:
        model.fit(np.delete(rows, fold, axis=0))
        total += (
            stats.multivariate_normal(model.location_, model.covariance_).logpdf(rows[fold]).sum()
        )
    return total / len(rows)


@pytest.mark.parametrize("shuffle", [True, False])
@pytest.mark.parametrize(
    "options", [{}, {"standardize": False}, {"penalize_diagonal": True}], ids=str
)
def test_the_scores_are_those_of_separate_fits_to_each_fold(shuffle, options):
    select = cg.CrossValidation(folds=4, shuffle=shuffle, random_state=3)
    model = cg.GraphicalLasso(select=select, tol=1e-12, **options).fit(ROWS)
    account = model.network_.info["selection"]
    order = np.random.default_rng(3).permutation(103) if shuffle else np.arange(103)
    expected = [
        naive_score(ROWS, np.array_split(order, 4), cg.GraphicalLasso(alpha, tol=1e-12, **options))
        for alpha in account["alphas"]
    ]
    assert_allclose(account["scores"], expected, atol=1e-5)
    assert model.alpha_ == account["alphas"][np.argmax(expected)]


def test_the_result_is_the_optimum_on_all_rows():
    model = validated(ROWS)
    K = standard_precision(model.network_, ROWS.std(axis=0))
    assert_optimal(correlation(ROWS), K, model.alpha_)


def test_the_grid_extends_until_its_best_point_is_inside():
    model = validated(factor_rows(2000, 8, noise=0.1))
    alphas = model.network_.info["selection"]["alphas"]
    assert min(alphas) < model.alpha_ < 1e-3 * max(alphas)


@pytest.mark.parametrize("n_jobs", [2, -1])
def test_the_number_of_jobs_changes_nothing(n_jobs):
    rows = chain_rows(100, 70)
    serial, parallel = validated(rows), validated(rows, n_jobs=n_jobs)
    assert parallel.network_.info == serial.network_.info
    assert_array_equal(parallel.precision_, serial.precision_)


def test_the_seed_decides_the_folds():
    scores = [validated(ROWS, random_state=s).network_.info["selection"] for s in (1, 1, 2)]
    assert scores[0] == scores[1] != scores[2]


def test_it_finds_every_edge_and_is_documented_as_keeping_false_ones():
    found = edge_set(validated(hard_input("cv_overselects")).network_)
    assert found > true_edges("cv_overselects")
    assert "tuned for prediction" in cg.CrossValidation.__doc__


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_a_column_that_is_constant_in_a_fold_may_have_any_unit(unit):
    event = np.arange(103) == 7
    expected = validated(np.c_[ROWS, event])
    assert edge_set(expected.network_) >= chain_edges(6)
    assert validated(np.c_[ROWS, unit * event]).alpha_ == pytest.approx(expected.alpha_)


@ignore_advice
def test_penalties_without_an_optimum_in_some_fold_are_passed_over():
    model = cg.GraphicalLasso(select="cv", missing="pairwise").fit(hard_input("missing_30pct"))
    account = model.network_.info["selection"]
    assert np.isfinite(account["scores"]).all()
    assert 0.02023 < min(account["alphas"]) < model.alpha_


@ignore_advice
def test_a_pair_seen_in_too_few_rows_of_a_fold_does_not_stop_it():
    rows = ROWS.copy()
    rows[53:, 0] = rows[:50, 5] = np.nan
    assert edge_set(validated(rows).network_) >= {(1, 2), (2, 3), (3, 4)}


def test_held_out_rows_get_the_normal_scores_of_the_training_rows():
    model = cg.GraphicalLasso(select="cv", correlation="normal-scores")
    assert model.fit(np.exp(ROWS)).alpha_ == pytest.approx(model.fit(ROWS).alpha_)


def test_it_needs_rows():
    with pytest.raises(cg.InputError, match=r"needs the rows.*Use EBIC"):
        cg.GraphicalLasso(select="cv").fit_covariance(covariance(ROWS), 103)
    with pytest.raises(cg.InputError, match="at least 10 rows, and the table has 8"):
        validated(ROWS[:8], folds=10)


@pytest.mark.parametrize("folds", [1, 2.5, "5"])
def test_a_bad_number_of_folds_is_refused_at_once(folds):
    with pytest.raises(cg.InputError, match=r"folds is .*at least 2"):
        cg.CrossValidation(folds)
