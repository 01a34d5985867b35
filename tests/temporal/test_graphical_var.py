"""`GraphicalVAR` against CVXPY and R's graphicalVAR."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from oracles import shared_file
from sklearn.base import clone
from var_models import LAGS, PRECISION, diary, series, weights

import condgraph as cg

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")


def test_each_part_is_the_optimum_given_the_other():
    table = series(np.random.default_rng(0), 80)
    fit = cg.GraphicalVAR(alpha=0.06, lag_alpha=0.09).fit(table)
    scores = ((table - table.mean()) / table.std()).to_numpy()
    past, present = (x - x.mean(axis=0) for x in (scores[:-1], scores[1:]))

    lags, root = cp.Variable((4, 4)), np.linalg.cholesky(fit.precision_)
    loss = cp.sum_squares((present - past @ lags) @ root) / 79
    cp.Problem(cp.Minimize(loss + 2 * 0.09 * cp.sum(cp.abs(lags)))).solve(cp.CLARABEL)
    assert fit.lags_ == pytest.approx(lags.value, abs=1e-4)

    precision, left = cp.Variable((4, 4), PSD=True), present - past @ fit.lags_
    loss = cp.trace(left.T @ left @ precision) / 79 - cp.log_det(precision)
    penalty = 0.06 * cp.sum(cp.abs(cp.multiply(1 - np.eye(4), precision)))
    cp.Problem(cp.Minimize(loss + penalty)).solve(cp.CLARABEL)
    assert fit.precision_ == pytest.approx(precision.value, abs=1e-3)
    assert fit.networks_.report.certificate["kkt_residual"] <= 1e-6


def test_it_matches_graphicalvar():
    estimator = cg.GraphicalVAR(alpha=0.05, lag_alpha=0.05, days="day", time="beep")
    fit = estimator.fit(shared_file("data/esm_kossakowski.csv"))
    beta, kappa = (
        pd.read_csv(shared_file(f"reference/esm_kossakowski.graphicalvar_fixed.{name}.csv")).values
        for name in ("beta", "kappa")
    )
    assert fit.lags_ == pytest.approx(beta.T, abs=1e-3)
    assert fit.precision_ == pytest.approx(kappa, abs=1e-3)


def test_selected_penalties_find_the_model_and_the_recipe_repeats_it():
    table = diary(np.random.default_rng(0))
    fit = clone(cg.GraphicalVAR()).fit(table)
    assert ((fit.lags_ != 0) == (LAGS != 0)).all()
    assert ((fit.precision_ != 0) == (PRECISION != 0)).all()
    assert (weights(cg.learn_temporal(table, recipe=fit.networks_)) == fit.lags_).all()
    given = cg.GraphicalVAR(fit.alpha_, fit.lag_alpha_).fit(table)
    assert given.lags_ == pytest.approx(fit.lags_, abs=1e-5)


@pytest.mark.parametrize("tol", [1e-6, 1e-8])
def test_a_wide_series_is_certified(tol):
    rows = cg.simulate.gaussian("small-world", 150, 300, random_state=7).data.to_numpy(copy=True)
    for row in range(1, len(rows)):
        rows[row] += 0.3 * rows[row - 1] + 0.2 * np.roll(rows[row - 1], 1)
    fit = cg.GraphicalVAR(alpha=0.15, lag_alpha=0.2, tol=tol).fit(rows)
    scores = (rows - rows.mean(axis=0)) / rows.std(axis=0, ddof=1)
    past, present = (x - x.mean(axis=0) for x in (scores[:-1], scores[1:]))
    left, free = present - past @ fit.lags_, fit.lags_ != 0
    descent = past.T @ left @ fit.precision_ / len(left)
    assert descent[free] == pytest.approx(0.2 * np.sign(fit.lags_[free]), abs=2 * tol)
    assert np.abs(descent).max() <= 0.2 + 2 * tol
    excess = np.linalg.inv(fit.precision_) - left.T @ left / len(left)
    assert np.abs(excess).max() <= 0.15 + 1e-5
    assert fit.networks_.report.certificate["duality_gap"] <= 1e-13


def test_penalties_that_cannot_be_used_are_refused():
    rows = np.random.default_rng(0).normal(size=(15, 20))
    with pytest.raises(cg.NoOptimumError, match="Give larger penalties"):
        cg.GraphicalVAR(alpha=0.3, lag_alpha=0.05).fit(rows)
    with pytest.raises(cg.InputError, match="lag_alpha is -1"):
        cg.GraphicalVAR(lag_alpha=-1).fit(rows)
