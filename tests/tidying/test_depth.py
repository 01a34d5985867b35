"""Counts that share a depth, shares of a whole, and counts that have neither."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import condgraph as cg

pytestmark = pytest.mark.filterwarnings("ignore::condgraph.AdviceWarning")
SIZE, ROWS = 24, 500
NAMES = [f"t{j:02}" for j in range(SIZE)]
CHAIN = {frozenset(pair) for pair in pairwise(NAMES)}


def amounts(rng, level, rho=0.5, n_rows=ROWS):
    covariance = rho ** np.abs(np.subtract.outer(range(SIZE), range(SIZE)))
    logs = rng.multivariate_normal(rng.normal(level, 0.5, SIZE), covariance, n_rows)
    return pd.DataFrame(np.exp(logs), columns=NAMES)


def reads(rng, level, rho=0.5, depth=0.8, n_rows=ROWS):
    rates = amounts(rng, level, rho, n_rows) * rng.lognormal(0, depth, (n_rows, 1))
    return rates.apply(rng.poisson)


def pairs(network):
    return {frozenset(pair) for pair in network.edges()[["source", "target"]].to_numpy()}


def shares(table, whole=1):
    return whole * table.div(table.sum(axis=1), axis="index")


TABLES = {
    "deep": lambda rng: reads(rng, 4),
    "many zeros": lambda rng: reads(rng, 1, n_rows=1000),
    "gaps": lambda rng: reads(rng, 4).mask(rng.random((ROWS, SIZE)) < 0.05),
    "other columns": lambda rng: reads(rng, 4).assign(
        sex=rng.integers(0, 2, ROWS), age=rng.integers(20, 80, ROWS)
    ),
    "an empty row": lambda rng: reads(rng, 4).mul(np.arange(ROWS) != 7, axis="index"),
    "shares of reads": lambda rng: shares(reads(rng, 2.5)),
    "rounded percentages and age": lambda rng: (
        shares(amounts(rng, 0), 100).round(2).assign(age=rng.uniform(20, 80, ROWS))
    ),
    "rarefied": lambda rng: pd.DataFrame(
        rng.multinomial(5000, shares(amounts(rng, 0))), columns=NAMES
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_the_graph_of_the_abundances_is_found(name):
    network = cg.learn_network(TABLES[name](np.random.default_rng(0)))
    assert "depth" in network.report.corrections
    assert len(pairs(network) ^ CHAIN) <= 4


def test_it_can_be_turned_off():
    network = cg.learn_network(reads(np.random.default_rng(0), 4), face_value="depth")
    assert "depth" not in network.report.corrections
    assert len(pairs(network) - CHAIN) > 10


@pytest.mark.parametrize("level", [0.7, 4])
def test_depth_alone_gives_no_edges(level):
    network = cg.learn_network(reads(np.random.default_rng(1), level, rho=0, n_rows=2000))
    assert "depth" in network.report.corrections
    assert network.n_edges <= 1


def test_a_batch_that_changes_depth_and_abundances_gives_no_edges():
    rng = np.random.default_rng(2)
    batch = rng.integers(0, 2, (ROWS, 1))
    shifts = batch * rng.normal(1, 1, SIZE) + rng.normal(0, 0.8, (ROWS, 1))
    table = (amounts(rng, 1, rho=0) * np.exp(shifts)).apply(rng.poisson).assign(batch=batch)
    assert cg.learn_network(table, covariates=["batch"]).n_edges <= 1


@pytest.mark.parametrize("size", [4, SIZE])
def test_an_exposure_is_the_known_depth_of_overdispersed_counts(size):
    rng = np.random.default_rng(9)
    exposure, batch = rng.lognormal(0, 0.8, ROWS), rng.integers(0, 2, (ROWS, 1))
    rates = amounts(rng, 3) * np.exp(batch * rng.normal(0, 1, SIZE)) * exposure[:, np.newaxis]
    table = rates.iloc[:, :size].apply(rng.poisson).assign(library=exposure, batch=batch)
    network = cg.learn_network(table, exposure="library", covariates=["batch"])
    assert len(pairs(network) ^ {frozenset(pair) for pair in pairwise(NAMES[:size])}) <= size // 8
    assert pairs(cg.learn_network(table, **network.recipe.keywords())) == pairs(network)


def test_the_total_as_exposure_makes_the_counts_shares():
    table = reads(np.random.default_rng(10), 4)
    assert pairs(cg.learn_network(table, exposure="total")) == pairs(cg.learn_network(table))
    named = cg.learn_network(table.iloc[:, :5], exposure="total", family="poisson")
    assert not named.report.corrections


def test_poisson_counts_with_an_exposure_stay_poisson():
    rng = np.random.default_rng(11)
    exposure = rng.lognormal(0, 0.8, ROWS)
    table = rng.poisson(np.outer(exposure, np.full(6, 5)))
    assert cg.learn_network(table, exposure=exposure).report.family == "poisson"


def test_a_slight_depth_among_many_columns_is_found():
    rng = np.random.default_rng(12)
    table = rng.poisson(rng.lognormal(3, 1, (400, 80)) * rng.lognormal(0, 0.11, (400, 1)))
    assert "depth" in cg.learn_network(table).report.corrections


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: reads(rng, 3, depth=0),
        lambda rng: rng.poisson(5, (ROWS, SIZE)),
        lambda rng: rng.poisson(rng.lognormal(-0.3, 0.8, (ROWS, 1)), (ROWS, SIZE)),
        lambda rng: rng.random((ROWS, SIZE)).argsort(axis=1) + 1,
        lambda rng: 1000 + amounts(rng, 0),
    ],
    ids=["no depth", "poisson", "symptoms", "rankings", "a steady sum"],
)
def test_other_tables_are_left_alone(make):
    assert "depth" not in cg.learn_network(make(np.random.default_rng(3))).report.corrections


@pytest.mark.parametrize("compositional", [False, True])
def test_rare_taxa_cost_the_others_nothing(compositional):
    rng = np.random.default_rng(4)
    rare = (rng.random((200, 40)) < 0.02) * rng.integers(1, 50, (200, 40))
    table = reads(rng, 4, n_rows=200).join(pd.DataFrame(rare).add_prefix("rare"))
    network = cg.learn_network(table, compositional=compositional)
    assert len(network.names) == SIZE + 40
    assert len(pairs(network) ^ CHAIN) <= 3


def test_low_counts_are_worth_fewer_rows():
    low, high = (cg.learn_network(reads(np.random.default_rng(7), level)) for level in (1, 8))
    assert low.report.n_samples < 0.8 * high.report.n_samples
    assert "low counts" in " ".join(low.report.treatment)


def test_sequences_as_the_names_of_taxa_are_no_sign_of_transposing():
    rng = np.random.default_rng(8)
    sequences = ["".join(rng.choice(list("ACGT"), 250)) for _ in NAMES]
    network = cg.learn_network(reads(rng, 4).set_axis(sequences, axis="columns"))
    assert "transpose" not in " ".join(network.report.advice)


def test_the_order_of_rows_and_columns_does_not_matter():
    rng = np.random.default_rng(5)
    table, order = reads(rng, 1.5), rng.permutation(SIZE)
    first = cg.GraphicalLasso(0.1, face_value=False).fit(table).precision_
    second = cg.GraphicalLasso(0.1, face_value=False).fit(table.iloc[rng.permutation(ROWS), order])
    assert_allclose(second.precision_, first[np.ix_(order, order)], atol=1e-3)


def test_held_out_rows_are_freed_of_their_depth():
    table = reads(np.random.default_rng(6), 6)
    model, held_out = cg.BayesianGGM().fit(table[:400]), table[400:]
    assert model.score(held_out) == pytest.approx(model.score(table[:400]), abs=1.5)
    assert model.score(10 * held_out) == pytest.approx(model.score(held_out), abs=0.5)
    assert np.isfinite([model.score(held_out[:size]) for size in (1, 12)]).all()
