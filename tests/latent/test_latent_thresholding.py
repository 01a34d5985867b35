"""The two-step estimator, against its definition and its deterministic bounds."""

import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone

import condgraph as cg


@pytest.fixture(scope="module")
def truth():
    return cg.simulate.gaussian("chain", 40, 4000, correlation=0.5, hidden=2)


def test_it_thresholds_the_unbiased_inverse(truth):
    centred = truth.data.to_numpy() - truth.data.to_numpy().mean(axis=0)
    inverse = (4000 - 40 - 2) * np.linalg.inv(centred.T @ centred)
    model = cg.LatentThresholding(0.3, standardize=False).fit(truth.data)
    assert np.allclose(model.sparse_, inverse * (np.abs(inverse) > 0.3))
    assert np.allclose(model.sparse_ - model.low_rank_, inverse)
    assert np.allclose(model.precision_, inverse)
    assert not hasattr(model, "rank_")
    assert "rank" not in model.network_.info


@pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
def test_the_inverse_is_unbiased():
    samples = np.random.default_rng(0).normal(size=(150, 20, 5))
    traces = [np.trace(cg.LatentThresholding(0.1).fit(rows).precision_) for rows in samples]
    assert np.mean(traces) == pytest.approx(5, rel=0.05)  # the plain inverse has 7.7


def test_the_deterministic_bounds_hold(truth):
    sparse = cg.simulate.precision(truth.graph, correlation=0.5)
    inverse = cg.LatentThresholding(0).fit(truth.data).precision_
    threshold = np.abs(inverse - truth.precision).max() + np.abs(sparse - truth.precision).max()
    model = cg.LatentThresholding(threshold, standardize=False).fit(truth.data)
    assert not model.sparse_[sparse == 0].any()
    assert np.abs(model.sparse_ - sparse).max() <= 2 * threshold


@pytest.mark.parametrize("rank", range(4))
@pytest.mark.parametrize("kind", ["chain", "grid", "hub"])
@pytest.mark.parametrize("standardize", [True, False])
def test_the_chosen_threshold_recovers_the_graph(kind, rank, standardize):
    truth = cg.simulate.gaussian(kind, 60, 3000, hidden=rank, random_state=rank)
    model = cg.LatentThresholding(standardize=standardize).fit(truth.data)
    assert cg.diagnostics.recovery(model.network_, truth).matthews > 0.9


def test_noise_gives_no_edges():
    rows = np.random.default_rng(0).normal(size=(400, 30))
    assert cg.LatentThresholding().fit(rows).network_.n_edges == 0


def test_it_is_an_estimator(truth):
    model = pickle.loads(pickle.dumps(clone(cg.LatentThresholding()).fit(truth.data)))
    density = stats.multivariate_normal(model.location_, model.covariance_)
    assert model.score(truth.data) == pytest.approx(density.logpdf(truth.data).mean())
    assert np.abs(model.network_.edges()["weight"]).min() > model.threshold_
    counts = [network.n_edges for network in model.path(truth.data)]
    assert counts == sorted(counts)
    given = cg.LatentThresholding().fit_covariance(truth.data.cov(ddof=0), 4000)
    assert np.allclose(given.sparse_, model.sparse_)


def test_a_covariance_without_an_inverse_is_explained(truth):
    with pytest.raises(cg.InputError, match="more than 42 rows, and there are 42"):
        cg.LatentThresholding().fit(truth.data[:42])
    with pytest.raises(cg.InputError, match="'x1', 'x2', 'total' determine"):
        cg.LatentThresholding(face_value=True).fit(
            truth.data.assign(total=truth.data["x1"] + truth.data["x2"])
        )
    with pytest.raises(cg.InputError, match="not positive definite"):
        cg.LatentThresholding().fit_covariance(1.6 * np.eye(4) - 0.6, 100)
    with pytest.raises(cg.InputError, match="threshold is -1"):
        cg.LatentThresholding(-1).fit(truth.data)
    with pytest.warns(cg.AdviceWarning, match="rows per variable"):
        cg.LatentThresholding().fit(truth.data[:60])
