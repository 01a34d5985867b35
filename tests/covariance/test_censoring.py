"""Values beyond a detection limit, and columns that hold too little to show an edge."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import condgraph as cg
from condgraph.core.recipe import TreatmentForTests
from condgraph.covariance import sample_covariance
from condgraph.data import as_dataset

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")


def chain(n_rows, size=12, rho=0.65, seed=0):
    truth = rho ** np.abs(np.subtract.outer(range(size), range(size)))
    return np.random.default_rng(seed).multivariate_normal(np.zeros(size), truth, n_rows)


def steps(network):
    """How far apart each edge's ends are in the table."""
    first, second = np.nonzero(np.triu(network.weights.toarray()))
    return (second - first).tolist()


@pytest.mark.parametrize("rho", [0.8, -0.6])
def test_the_correlations_are_those_of_the_uncensored_values(rho):
    z = chain(20_000, 6, rho)
    table = z.copy()
    table[:, 0] = np.where(z[:, 0] > 0.5, np.exp(z[:, 0]), 0)
    table[:, 1] = np.maximum(z[:, 1], 0)
    table[:, 2] = np.digitize(z[:, 2], [-0.3, 0.6])
    table[:, 3] = z[:, 3].clip(-0.8, 0.5)
    table[:, 5] = np.minimum(z[:, 5], -0.2)
    found = sample_covariance(as_dataset(table), TreatmentForTests("auto"))
    assert_allclose(found.matrix, np.corrcoef(z.T), atol=0.025)


def test_censoring_joins_no_neighbours_of_a_column():
    z = chain(4000)
    table = np.where(z > 0.4, np.exp(z), 0)
    network = cg.learn_network(table)
    assert steps(network).count(1) == 11
    assert 2 not in steps(network)
    assert "censored" in " ".join(network.report.treatment)
    assert len(steps(cg.learn_network(table, correlation="normal-scores"))) > 15


def test_the_value_that_stands_for_the_limit_and_its_side_do_not_matter():
    z = np.exp(chain(600))
    zeros = cg.learn_network(np.where(z > 1, z, 0)).weights.toarray()
    for table in (np.where(z > 1, z, 0.5), -np.maximum(z, 1)):
        assert_allclose(cg.learn_network(table).weights.toarray(), zeros, atol=1e-6)


def test_gaps_and_covariates_go_with_it():
    rng, z = np.random.default_rng(1), chain(3000)
    age = rng.standard_normal((3000, 1))
    table = np.where(rng.random(z.shape) < 0.1, np.nan, np.maximum(z + 0.7 * age, 0))
    assert steps(cg.learn_network(table, covariates=age)) == [1] * 11


@pytest.mark.parametrize("limit", [0, 1.3])
def test_independent_censored_columns_have_no_edges(limit):
    assert cg.learn_network(np.maximum(chain(200, 30, 0.0), limit)).n_edges == 0


@pytest.mark.parametrize("word", ["<LOD", "< 1.0", "BDL"])
def test_words_for_a_limit_are_censored_values(word):
    table = pd.DataFrame(np.exp(chain(300, 5)).round(3)).add_prefix("x")
    written = table.astype(str).mask(table <= 1, word)
    network = cg.learn_network(written)
    assert "detection limit" in network.report.corrections["codes"]
    expected = cg.learn_network(table.mask(table <= 1, 0))
    assert_allclose(network.weights.toarray(), expected.weights.toarray(), atol=1e-6)


def test_declared_categories_keep_their_words():
    age = np.random.default_rng(2).choice(["<18", "19", "20", ">20"], 200)
    table = pd.DataFrame(chain(200, 3)).add_prefix("x").assign(age=age)
    network = cg.learn_network(table, kinds={"age": "categorical"})
    assert "<18" in network.report.levels["age"]


LITTLE = {
    "five rows": lambda rng: rng.standard_normal((5, 15)),
    "eight rows of yes and no": lambda rng: rng.integers(0, 2, (8, 15)),
    "twelve rows of low counts": lambda rng: rng.poisson(rng.lognormal(0, 2, 100), (12, 100)),
    "rare events": lambda rng: 1 * (rng.random((60, 30)) < 0.02),
    "rare answers": lambda rng: (rng.random((60, 30)) < 0.03) * rng.integers(1, 4, (60, 30)),
}


@pytest.mark.parametrize("name", LITTLE)
def test_coincidences_are_no_edges(name):
    found = [cg.learn_network(LITTLE[name](np.random.default_rng(s))).n_edges for s in range(4)]
    assert sum(found) <= 1


def test_a_match_that_chance_cannot_explain_is_an_edge():
    table = np.random.default_rng(3).integers(0, 2, (20, 6))
    table[:, 0] = table[:, 1]
    assert cg.learn_network(table).weights[0, 1] > 0


def test_the_rows_of_a_nearly_empty_column_are_no_outliers():
    table = np.random.default_rng(4).integers(1, 6, (300, 20)).astype(float)
    table[8:, :5] = np.nan
    assert not cg.learn_network(table).report.corrections
