"""GraphicalLasso behaves as scikit-learn expects, on every kind of table."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import chain_rows, ignore_advice
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import condgraph as cg

ROWS = chain_rows(150, 4)
NAMES = ["sleep", "mood", "appetite", "energy"]
TABLE = pd.DataFrame(ROWS, columns=NAMES)


@ignore_advice
@pytest.mark.parametrize("model", [cg.GraphicalLasso(), cg.GraphicalLasso(0.1)], ids=repr)
def test_scikit_learns_checks_pass(model):
    results = check_estimator(model, on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(result["status"] == "passed" for result in results) > 30


def test_a_grid_search_can_tune_the_penalty():
    search = GridSearchCV(cg.GraphicalLasso(), {"alpha": [0.9, 0.03, 0.5]}, cv=3).fit(ROWS)
    assert search.best_params_ == {"alpha": 0.03}


def test_frames_and_files_give_the_same_model_and_keep_their_names(tmp_path):
    TABLE.to_csv(path := tmp_path / "table.csv", index=False)
    expected = cg.GraphicalLasso(0.1).fit(ROWS).precision_
    for data in (TABLE, pl.DataFrame(ROWS, schema=NAMES, orient="row"), path, str(path)):
        model = cg.GraphicalLasso(0.1).fit(data)
        assert list(model.network_.names) == list(model.feature_names_in_) == NAMES
        assert_allclose(model.precision_, expected, atol=1e-10)
        assert model.score(data) == pytest.approx(model.score(ROWS))


@pytest.mark.parametrize("order", ["C", "F"])
def test_the_rows_are_left_as_they_were(order):
    rows = np.array(ROWS, order=order)
    cg.GraphicalLasso(0.1, correlation="normal-scores").fit(rows)
    assert rows.flags.writeable
    assert_array_equal(rows, ROWS)


def test_fitting_again_forgets_the_last_fit():
    model = cg.GraphicalLasso(0.1).fit(TABLE)
    assert model.precision_.shape == model.covariance_.shape == (4, 4)
    model.fit(ROWS[:, :3])
    assert model.precision_.shape == model.covariance_.shape == (3, 3)
    assert not hasattr(model, "feature_names_in_")


def test_a_pickled_model_is_the_same_model():
    model = cg.GraphicalLasso(select=cg.EBIC(gamma=0.25)).fit(TABLE)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.get_params() == model.get_params()
    assert copy.network_.info == model.network_.info
    assert_array_equal(copy.precision_, model.precision_)
    assert copy.score(TABLE) == model.score(TABLE)


@pytest.mark.parametrize("name", ["precision_", "covariance_"])
def test_there_are_no_matrices_before_a_fit(name):
    with pytest.raises(NotFittedError):
        getattr(cg.GraphicalLasso(), name)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": -1}, "alpha is -1.*at least 0"),
        ({"alpha": np.nan}, "alpha is nan"),
        ({"alpha": np.inf}, "alpha is inf"),
        ({"alpha": "0.1"}, "alpha is '0.1'"),
        ({"tol": 0}, "tol is 0.*the default is 1e-6"),
        ({"select": "aic"}, "select is 'aic'.*'ebic'"),
        ({"select": cg.EBIC}, r"Give EBIC\(\)"),
        ({"alpha": 0.1, "select": "cv"}, "Give one of them"),
        ({"correlation": "kendal"}, "correlation is 'kendal'.*'pearson'"),
    ],
)
def test_a_bad_option_is_explained_when_fitting(options, message):
    model = cg.GraphicalLasso(**options)
    with pytest.raises(cg.InputError, match=message):
        model.fit(ROWS)


def test_a_bare_fit_keeps_the_volatility_of_a_portfolio():
    rng = np.random.default_rng(0)
    returns = 0.01 * (rng.normal(size=(200, 150)) + 0.6 * rng.normal(size=(200, 1)))

    def share(model):
        return np.sqrt(model.fit(returns).covariance_.sum()) / returns.sum(axis=1).std()

    with pytest.warns(cg.AdviceWarning, match="strong common factor"):
        assert 0.88 < share(model := cg.GraphicalLasso()) < 1
    assert model.precision_ @ model.covariance_ == pytest.approx(np.eye(150), abs=1e-8)
    assert share(cg.GraphicalLasso(select="ebic")) < 0.4


def test_a_bare_fit_of_a_sparse_graph_is_ebics():
    rows = cg.simulate.gaussian("chain", 100, 150).data
    assert cg.GraphicalLasso().fit(rows).alpha_ == cg.GraphicalLasso(select="ebic").fit(rows).alpha_
