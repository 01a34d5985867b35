"""The convex estimator with its penalties selected, and as a scikit-learn estimator."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone

import condgraph as cg

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")

STOCKS = Path(__file__).parents[3] / "shared" / "data" / "stocks.csv.gz"


def matthews(model, truth):
    return cg.diagnostics.recovery(model.network_, truth).matthews


@pytest.fixture(scope="module")
def truth():
    return cg.simulate.gaussian("chain", 20, 1500, correlation=0.4, hidden=2)


@pytest.fixture(scope="module")
def fitted(truth):
    return cg.LatentGraphicalLasso().fit(truth.data)


@pytest.mark.parametrize("rank", range(4))
@pytest.mark.parametrize("kind", ["chain", "grid", "random", "hub"])
def test_it_recovers_the_rank_and_the_graph(kind, rank):
    truth = cg.simulate.gaussian(
        kind, 60, 3000, hidden=rank, negative=0.5, least_eigenvalue=0.5, random_state=rank
    )
    model = cg.LatentGraphicalLasso().fit(truth.data)
    assert model.rank_ == rank
    assert matthews(model, truth) > 0.8
    if rank:
        assert cg.GraphicalLasso().fit(truth.data).network_.n_edges > 3 * truth.network.n_edges


def test_more_variables_than_rows():
    truth = cg.simulate.gaussian("chain", 150, 120, correlation=0.6, hidden=2)
    model = cg.LatentGraphicalLasso().fit(truth.data)
    assert model.rank_ == 2
    assert matthews(model, truth) > 0.8


@pytest.mark.parametrize("shape", [(500, 30), (20, 100), (5, 40), (50, 2), (50, 1)])
def test_noise_has_no_factors(shape):
    model = cg.LatentGraphicalLasso().fit(np.random.default_rng(0).normal(size=shape))
    assert model.rank_ == 0
    assert model.network_.n_edges <= shape[1] / 10


@pytest.mark.skipif(not STOCKS.exists(), reason="needs the shared data sets")
def test_the_first_factor_of_the_stocks_is_the_market():
    returns = np.loadtxt(STOCKS, delimiter=",", skiprows=1)[:, ::3]
    model = cg.LatentGraphicalLasso().fit(returns)
    assert 1 <= model.rank_ <= 10
    assert np.corrcoef(returns @ model.loadings_[:, 0], returns.mean(axis=1))[0, 1] > 0.9


def test_the_loadings_predict_the_hidden_variables_nearly_as_well_as_the_data_can(truth, fitted):
    def unexplained(predictors):
        return np.linalg.lstsq(predictors, truth.hidden)[1].sum() / truth.hidden.size

    assert unexplained(truth.data @ fitted.loadings_) < unexplained(truth.data) + 0.1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("kind", "size", "n_rows"), [("grid", 25, 2000), ("random", 40, 20_000)])
def test_strong_factors_of_uneven_size_add_no_edges(kind, size, n_rows, seed):
    truth = cg.simulate.gaussian(kind, size, n_rows, least_eigenvalue=0.5, random_state=seed)
    rng = np.random.default_rng(100 + seed)
    common = rng.normal(size=(n_rows, 3)) * [1.5, 0.7, 0.4] @ rng.normal(size=(3, size))
    model = cg.LatentGraphicalLasso().fit(truth.data + common)
    assert model.rank_ == 3
    assert matthews(model, truth) > 0.9


def test_a_refit_keeps_the_structure_and_undoes_the_shrinkage(truth):
    fitted = cg.LatentGraphicalLasso(0.1).fit(truth.data)
    refitted = cg.LatentGraphicalLasso(0.1, refit_weights=True).fit(truth.data)
    assert ((refitted.sparse_ != 0) == (fitted.sparse_ != 0)).all()
    assert refitted.rank_ == 2
    shrunk, free = (np.linalg.norm(m.precision_ - truth.precision) for m in (fitted, refitted))
    assert free < shrunk / 2


@pytest.mark.parametrize(
    ("flaw", "remedy"), [({"noise": 1}, {"noise": 1}), ({"gaps": 0.3}, {"missing": "pairwise"})]
)
def test_an_indefinite_corrected_covariance_adds_no_factors(flaw, remedy):
    truth = cg.simulate.gaussian("chain", 40, 200, hidden=2, correlation=0.5, **flaw)
    assert cg.LatentGraphicalLasso(**remedy).fit(truth.data).rank_ == 2


def test_either_penalty_alone_is_kept(truth, fitted):
    by_alpha = cg.LatentGraphicalLasso(alpha=0.1).fit(truth.data)
    by_beta = cg.LatentGraphicalLasso(rank_penalty=fitted.rank_penalty_).fit(truth.data)
    assert (by_alpha.alpha_, by_alpha.rank_) == (0.1, 2)
    assert by_beta.rank_penalty_ == fitted.rank_penalty_
    assert matthews(by_beta, truth) > 0.85


@pytest.mark.parametrize("select", [cg.EBIC(), cg.CrossValidation(folds=2)])
def test_the_other_selectors_choose_alpha(truth, select):
    model = cg.LatentGraphicalLasso(rank_penalty=0.5, select=select).fit(truth.data)
    assert cg.diagnostics.recovery(model.network_, truth).sensitivity > 0.9


def test_units_change_only_the_units(truth, fitted):
    sd = np.geomspace(1e-4, 1e4, 20)
    scaled = cg.LatentGraphicalLasso().fit(truth.data * sd)
    assert np.allclose(scaled.sparse_ * np.outer(sd, sd), fitted.sparse_, atol=1e-4)
    assert np.allclose(scaled.low_rank_ * np.outer(sd, sd), fitted.low_rank_, atol=1e-4)


def test_constant_and_copied_columns_are_no_factors(truth):
    model = cg.LatentGraphicalLasso().fit(truth.data.assign(flat=1.0, copy=truth.data["x3"]))
    assert model.rank_ == 2
    assert not model.loadings_[20].any()


def test_the_score_is_the_whole_models_density(truth, fitted):
    density = stats.multivariate_normal(fitted.location_, fitted.covariance_)
    assert fitted.score(truth.data) == pytest.approx(density.logpdf(truth.data).mean())


def test_too_many_variables_are_refused():
    with pytest.raises(cg.InputError, match="there are 10,001"):
        cg.LatentGraphicalLasso().fit(np.random.default_rng(0).normal(size=(5, 10_001)))


def test_a_path_starts_empty_and_keeps_the_rank(truth):
    path = cg.LatentGraphicalLasso().path(truth.data)
    assert path[0].n_edges == 0 < path[1].n_edges < path[-1].n_edges
    assert {network.info["rank"] for network in path[:15]} == {2}


@pytest.mark.parametrize("rank_penalty", [0.3, 100])
def test_it_survives_cloning_pickling_and_saving(truth, rank_penalty, tmp_path):
    model = clone(cg.LatentGraphicalLasso(0.1, rank_penalty)).fit(truth.data)
    assert (pickle.loads(pickle.dumps(model)).low_rank_ == model.low_rank_).all()
    cg.write_network(model.network_, tmp_path / "net.json")
    saved = cg.read_network(tmp_path / "net.json")
    assert saved.node_parameters["loadings"].shape == (20, saved.info["rank"])
