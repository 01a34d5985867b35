import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import ignore_advice
from scipy import special
from sklearn.linear_model import LinearRegression

import condgraph as cg

pytestmark = ignore_advice


def scores(data, estimator=None, **options):
    table = cg.node_table(estimator, data, measures=[], communities=None, **options)
    return table["predictability"]


def test_an_unpenalised_fit_gives_cross_validated_least_squares():
    x = cg.simulate.gaussian("chain", 4, 60).data.to_numpy()
    errors = np.zeros((2, 4))
    for test in np.array_split(np.random.default_rng(0).permutation(60), 5):
        train = np.delete(x, test, axis=0)
        for j in range(4):
            fit = LinearRegression().fit(np.delete(train, j, axis=1), train[:, j])
            errors[0, j] += ((x[test, j] - fit.predict(np.delete(x[test], j, axis=1))) ** 2).sum()
            errors[1, j] += ((x[test, j] - train[:, j].mean()) ** 2).sum()
    assert_allclose(
        scores(x, cg.GraphicalLasso(0, tol=1e-12)), 1 - errors[0] / errors[1], atol=1e-5
    )


@pytest.mark.parametrize("options", [{}, {"method": "neighborhood", "alpha": 0.1}])
@pytest.mark.parametrize("distort", [np.positive, np.exp])
def test_r_squared_is_near_the_truth_on_the_scale_of_the_fit(options, distort):
    truth = cg.simulate.gaussian("chain", 5, 4000, weights=0.45, diagonal=1)
    expected = 1 - 1 / np.linalg.inv(truth.precision).diagonal()
    found = scores(distort(truth.data).assign(flat=1.0), correlation="auto", **options)
    assert_allclose(found[:5], expected, atol=0.04)
    assert np.isnan(found["flat"])


def test_overfitting_is_seen_and_an_empty_graph_scores_zero():
    noise = np.random.default_rng(0).normal(size=(40, 15))
    assert scores(noise, alpha=0.01).mean() < -0.2
    assert_allclose(scores(noise, alpha=1.0), 0, atol=1e-12)


def test_accuracy_above_chance_of_an_ising_pair():
    found = scores(cg.simulate.ising("chain", 2, 4000, weights=0.6).data)
    assert_allclose(found, 2 * special.expit(1.2) - 1, atol=0.04)


@pytest.mark.parametrize("family", ["gaussian", "ising", "potts", "poisson", "mixed"])
def test_gaps_cost_a_little_and_workers_change_nothing(family):
    data = getattr(cg.simulate, family)("chain", 5, 800).data
    holed = data.mask(np.random.default_rng(0).random(data.shape) < 0.15)
    options = {"family": family} | ({"kinds": {"x3": "count"}} if family == "mixed" else {})
    whole, found = scores(data, **options), scores(holed, **options)
    assert 0.5 * whole.mean() < found.mean() < whole.mean()
    assert found.equals(scores(holed, n_jobs=2, **options))


def test_a_level_that_one_fold_holds_counts_as_missed():
    labels = np.tile(["a", "b"], 50).astype(object)
    table = pd.DataFrame({"x": labels, "y": labels, "rare": ["u"] * 99 + ["v"]})
    table.loc[0, "x"] = "c"
    found = scores(table, face_value=True)
    assert 0.95 < found["x"] < 1
    assert found["rare"] == 0


def test_an_exposure_is_not_credited_to_the_network():
    rng = np.random.default_rng(0)
    depth = rng.uniform(1, 10, 500)
    table = pd.DataFrame(rng.poisson(2 * depth[:, np.newaxis], (500, 3)))
    assert_allclose(scores(table, family="poisson", exposure=depth), 0, atol=0.02)


@pytest.mark.parametrize("folds", [1, 7])
def test_impossible_folds_are_refused(folds):
    with pytest.raises(cg.InputError, match="folds"):
        scores(np.random.default_rng(0).normal(size=(6, 2)), folds=folds)


def test_covariates_are_not_credited_to_the_network():
    data = cg.simulate.gaussian("chain", 4, 1000).data
    age = np.random.default_rng(1).normal(size=1000)
    assert_allclose(scores(data.add(5 * age, axis=0), covariates=age), scores(data), atol=0.01)


def test_a_composition_is_as_predictable_as_its_true_model_allows():
    truth = cg.simulate.gaussian("chain", 12, 4000, correlation=0.6)
    shares = np.exp(truth.data).div(np.exp(truth.data).sum(axis=1), axis=0)
    covariance = np.linalg.inv(truth.precision)
    # Each part's least-squares error from the ratios to the others, and that from their mean.
    errors = np.empty((2, 12))
    for j in range(12):
        ratios = np.delete(np.eye(12)[j] - np.eye(12), j, axis=0)
        spread = ratios @ covariance @ ratios.T
        errors[:, j] = 1 / np.linalg.inv(spread).sum(), spread.mean()
    found = cg.node_table(None, shares, compositional=True)["predictability"]
    np.testing.assert_allclose(found, 1 - errors[0] / errors[1], atol=0.04)
