"""Every correction with every method and selector, and the moments of held-out rows."""

import numpy as np
import pytest
from imperfect_tables import as_items, chain_correlation, distorted, with_noise
from numpy.testing import assert_allclose
from oracles import chain_edges, chain_rows, edge_set, ignore_advice, with_gaps

import condgraph as cg
from condgraph.covariance import Treatment
from condgraph.data import as_dataset
from condgraph.methods.sample import Sample

pytestmark = ignore_advice

SHARED_NOISE = 0.2 + 0.3 * np.eye(6)


def cases(n_rows, seed=0):
    rows, rng = chain_rows(n_rows, 6, seed=2 * seed), np.random.default_rng(1)
    age = rng.normal(size=(n_rows, 1))
    shared = rng.multivariate_normal(np.zeros(6), SHARED_NOISE, n_rows)
    return {
        "noise": (with_noise(rows, 0.3), {"noise": 0.3}),
        "shared noise": (rows + shared, {"noise": SHARED_NOISE}),
        "em": (with_gaps(rows, 0.2), {"missing": "em"}),
        "pairwise": (with_gaps(rows, 0.2), {"missing": "pairwise"}),
        "noise and gaps": (with_gaps(with_noise(rows, 0.25), 0.2), {"reliability": 0.8}),
        "kendall": (distorted(rows), {"correlation": "kendall"}),
        "polychoric": (as_items(rows), {"correlation": "polychoric"}),
        "covariates": (rows + 2 * age, {"covariates": age}),
    }


TABLES = [cases(600, seed) for seed in range(6)]
SMALL, LARGE = TABLES[0], cases(60_000)


@pytest.mark.parametrize("case", LARGE)
def test_held_out_moments_estimate_the_clean_correlations(case):
    rows, options = LARGE[case]
    dataset = as_dataset(rows, covariates=options.get("covariates"))
    treatment = Treatment(**{name: options[name] for name in options.keys() - {"covariates"}})
    training = Sample.of_part(dataset.take(np.arange(30_000)), treatment)
    moments = training.moments(dataset.take(np.arange(30_000, 60_000)))
    assert_allclose(moments, chain_correlation(6), atol=0.06)


@pytest.mark.parametrize("case", SMALL)
@pytest.mark.parametrize("method", ["glasso", "neighborhood", "stepwise"])
@pytest.mark.parametrize("select", ["ebic", "cv", "ric", cg.StARS(n_subsamples=5, threshold=0.3)])
def test_each_method_and_selector_finds_the_chain(select, method, case):
    rows, options = SMALL[case]
    network = cg.learn_network(rows, method=method, select=select, **options)
    strongest = network.edges()[:5]
    assert {(int(j[1]), int(k[1])) for j, k, _ in strongest.to_numpy()} == chain_edges(6)
    assert network.info["n_samples"] < 600


@pytest.mark.parametrize("case", SMALL)
def test_the_default_finds_the_chain_with_less_than_a_false_edge_per_table(case):
    found = [edge_set(cg.learn_network(rows, **more)) for rows, more in (t[case] for t in TABLES)]
    assert all(edges >= chain_edges(6) for edges in found)
    assert np.mean([len(edges - chain_edges(6)) for edges in found]) < 1


@pytest.mark.parametrize("options", [{"noise": 0.25}, {"reliability": 0.5}])
def test_the_stepwise_search_keeps_its_way_on_an_indefinite_matrix(options):
    rows = with_noise(chain_rows(100, 60), 0.25)
    network = cg.learn_network(rows, method="stepwise", **options)
    assert "shrunk by" in "".join(network.info["advice"])
    assert len(edge_set(network) & chain_edges(60)) > 30


def test_the_score_of_noisy_rows_estimates_that_of_clean_ones():
    clean = chain_rows(40_000, 4)
    model = cg.GraphicalLasso(0.02, noise=0.3).fit(with_noise(clean, 0.3))
    expected = cg.GraphicalLasso(0.02).fit(clean).score(clean)
    assert model.score(with_noise(chain_rows(40_000, 4, seed=5), 0.3)) == pytest.approx(
        expected, abs=0.03
    )


def awkward_tables():
    rows = chain_rows(40, 5)

    def with_column(values):
        return np.column_stack([rows, values])

    return {
        "constant": with_column(np.ones(40)),
        "empty": with_column(np.full(40, np.nan)),
        "copy": with_column(rows[:, 0]),
        "mostly empty": with_column(np.where(np.arange(40) < 5, rows.sum(axis=1), np.nan)),
        "rare level": with_column(np.arange(40) == 3),
        "cut": with_column(rows[:, 0] > 0),
        "one column": with_gaps(rows[:, :1], 0.2),
        "wide": chain_rows(8, 20),
        "four rows": rows[:4],
        "extreme units": with_gaps(rows, 0.1) * [1e-200, 1e200, 1, 1e-8, 1e8],
    }


@pytest.mark.parametrize("name", awkward_tables())
@pytest.mark.parametrize("correlation", ["auto", "spearman", "kendall", "polychoric"])
def test_awkward_tables_give_partial_correlations(correlation, name):
    rows = awkward_tables()[name]
    trend = np.arange(len(rows))[:, np.newaxis]
    for more in ({"missing": "em", "covariates": trend}, {"reliability": 0.7, "project": True}):
        network = cg.learn_network(rows, correlation=correlation, select="ebic", **more)
        assert (np.abs(network.weights.toarray()) <= 1).all()
        assert 2 <= network.info["n_samples"] <= len(rows)
