"""The nodewise and Bayesian estimators behave as scikit-learn expects, and can be saved."""

import pickle

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import chain_rows, ignore_advice
from scipy import stats
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

import condgraph as cg

TABLE = pd.DataFrame(chain_rows(150, 5) * [1, 10, 100, 0.1, 1] + 3, columns=list("abcde"))
every_model = pytest.mark.parametrize(
    "model",
    [
        cg.BayesianGGM(),
        cg.NeighborhoodSelection(),
        cg.NeighborhoodSelection(0.1, rule="or"),
        cg.StepwiseGGM(),
        cg.StepwiseGGM(0.2, 0.1),
    ],
    ids=repr,
)


@ignore_advice
@every_model
def test_scikit_learns_checks_pass(model):
    results = check_estimator(model, on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(result["status"] == "passed" for result in results) > 30


@every_model
def test_the_score_is_the_log_density_in_the_datas_units(model):
    model = clone(model).fit(TABLE[:100])
    assert_allclose(model.covariance_.diagonal(), TABLE[:100].var(ddof=0), rtol=1e-2)
    density = stats.multivariate_normal(TABLE[:100].mean(), model.covariance_)
    assert model.score(TABLE[100:]) == pytest.approx(density.logpdf(TABLE[100:]).mean())


@every_model
def test_a_model_pickled_before_its_precision_was_used_is_the_same_model(model):
    model = clone(model).fit(TABLE)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.network_.info == model.network_.info
    assert_array_equal(copy.precision_, model.precision_)


@every_model
def test_its_network_survives_json(model, tmp_path):
    network = clone(model).fit(TABLE).network_
    cg.write_network(network, tmp_path / "network.json")
    copy = cg.read_network(tmp_path / "network.json")
    assert (copy.names, copy.info) == (network.names, network.info)
    assert_array_equal(copy.weights.toarray(), network.weights.toarray())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (cg.BayesianGGM(1.5), "threshold is 1.5.*from 0 to 1"),
        (cg.BayesianGGM(-1), "threshold is -1"),
        (cg.BayesianGGM(sweeps=0), "sweeps is 0"),
        (cg.BayesianGGM(random_state=-1), "random_state is -1"),
        (cg.NeighborhoodSelection(family="gamma"), "family is 'gamma'.*'gaussian'"),
        (cg.NeighborhoodSelection(0.1, n_jobs=0), "n_jobs.* is 0"),
        (cg.StepwiseGGM("high"), "forward is 'high'"),
        (cg.StepwiseGGM(max_degree=0), "max_degree is 0"),
    ],
    ids=repr,
)
def test_a_bad_option_is_explained_when_fitting(model, message):
    with pytest.raises(cg.InputError, match=message):
        model.fit(TABLE)
