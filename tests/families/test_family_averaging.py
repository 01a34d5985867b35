"""Averaging over graphs outside the Gaussian family."""

import numpy as np
import pandas as pd
import pytest
from family_oracles import FAMILIES, assert_same_model, fitted, simulated, table_of
from oracles import ignore_advice

import condgraph as cg

pytestmark = ignore_advice


def graph_of(network):
    return network.weights.toarray() != 0


@pytest.mark.parametrize("family", FAMILIES)
def test_a_chain_is_found_with_the_familys_own_weights(family):
    table = table_of(family, n_rows=3000)
    network = cg.learn_network(table, method="bayesian", alpha=0.9)
    assert network.info["family"] == family
    assert (graph_of(network) == graph_of(simulated(family, n_rows=3000).network)).all()
    assert_same_model(network, fitted(table, family, select=cg.EBIC(gamma=2)))


@pytest.mark.parametrize("family", ["ising", "potts", "poisson"])
def test_few_rows_give_more_of_the_graph_than_the_lasso(family):
    errors = np.zeros(2)
    for seed in range(4):
        table, truth = table_of(family, 25, 150, seed), simulated(family, 25, 150, seed).network
        for i, method in enumerate([None, "neighborhood"]):
            found = graph_of(cg.learn_network(table, family=family, method=method))
            errors[i] += 1 - np.corrcoef(found.ravel(), graph_of(truth).ravel())[0, 1]
    assert errors[0] < errors[1]


@pytest.mark.parametrize("family", ["ising", "poisson"])
def test_coincidences_of_rare_values_are_not_edges(family):
    tables = 1 * (np.random.default_rng(0).random((4, 200, 25)) < 0.03)
    assert sum(cg.learn_network(table, family=family).n_edges for table in tables) <= 6


def test_gaps_add_no_edges_beside_a_text_column():
    rng, truth = np.random.default_rng(0), cg.simulate.gaussian("chain", 8, 4000)
    table = truth.data.mask(rng.random((4000, 8)) < 0.3)
    network = cg.learn_network(table.assign(site=rng.choice(list("abcd"), 4000)))
    assert network.info["family"] == "mixed"
    assert (graph_of(network) == np.pad(graph_of(cg.learn_network(table)), (0, 1))).all()


def test_a_categorical_common_cause_is_conditioned_on():
    rng = np.random.default_rng(0)
    site = rng.integers(3, size=1000)
    table = pd.DataFrame(rng.normal(size=(1000, 4)) + 2 * (site == 1)[:, np.newaxis])
    graph = graph_of(cg.learn_network(table.assign(site=np.array(list("abc"))[site])))
    assert graph[4, :4].all()
    assert not graph[:4, :4].any()


def test_many_categorical_columns_leave_rows_for_the_numbers():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(list("abc"), (60, 100))).add_prefix("c")
    numbers = pd.DataFrame(rng.normal(size=(60, 60))).add_prefix("x")
    numbers["x1"] += 2 * numbers["x0"]
    assert graph_of(cg.learn_network(numbers.join(table)))[0, 1]


def test_the_lassos_own_options_still_ask_for_it():
    counts = table_of("poisson")
    for options in ({"counts": "nonpositive"}, {"rule": "or"}):
        assert cg.learn_network(counts, **options).recipe.method == "neighborhood"


def test_rare_levels_that_coincide_are_not_edges():
    rng, shares = np.random.default_rng(0), [0.6, 0.34, 0.015, 0.015, 0.015, 0.015]
    tables = rng.choice(list("abcdef"), (3, 400, 15), p=shares)
    assert sum(cg.learn_network(pd.DataFrame(table)).n_edges for table in tables) <= 1


def test_the_labels_of_the_levels_do_not_matter():
    table = table_of("potts", 8, 150)
    found = [cg.learn_network(x).edges() for x in (table, table.replace({"a": "z"}))]
    pd.testing.assert_frame_equal(*found, atol=1e-4)


@pytest.mark.parametrize("family", ["ising", "potts"])
def test_the_curvature_of_strong_couplings_is_not_taken_for_edges(family):
    truth = getattr(cg.simulate, family)("grid", 9, 8000, weights=0.5)
    network = cg.learn_network(truth.data)
    assert network.recipe.method == "bayesian"
    assert (graph_of(network) == graph_of(truth.network)).all()


def graded(n_rows, noise, seed):
    """A score, and five coarse and noisy readings of it: three binary and two categorical."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"score": rng.normal(size=n_rows)})
    for j, labels in enumerate([[0, 1]] * 3 + [list("abc")] * 2):
        reading = table["score"] + rng.normal(0, noise, n_rows)
        table[f"x{j}"] = np.array(labels)[pd.qcut(reading, len(labels), labels=False)]
    return table


@pytest.mark.parametrize("seed", range(20, 23))
def test_categories_that_follow_one_number_are_not_joined(seed):
    graph = graph_of(cg.learn_network(graded(2000, 0.8, seed)))
    assert graph[0, 1:].all()
    assert not graph[4, 5]


@pytest.mark.parametrize("seed", range(20, 23))
def test_near_copies_of_a_number_do_not_hide_it_from_a_category(seed):
    network = cg.learn_network(graded(300, 0.3, seed))
    assert graph_of(network)[0, 4:].all()
    assert (network.edges()["probability"] > network.info["threshold"]).all()


def test_an_exposure_makes_no_edges_and_hides_none():
    rng = np.random.default_rng(0)
    exposure, rates = rng.lognormal(2, 1, 600), rng.gamma(4, 0.25, (600, 12))
    rates[:, 1] = rates[:, 0]
    counts = rng.poisson(rates * exposure[:, np.newaxis])
    network = cg.learn_network(counts, exposure=exposure)
    assert network.recipe.method == "bayesian"
    assert np.argwhere(np.triu(graph_of(network))).tolist() == [[0, 1]]


def test_categories_that_determine_each_other_are_fitted():
    rng = np.random.default_rng(0)
    fine, letters = rng.integers(9, size=500), np.array(list("abcdefghi"))
    table = pd.DataFrame({"fine": letters[fine], "coarse": letters[fine // 3]})
    table = table.assign(x=fine % 3 + rng.normal(size=500), y=rng.normal(size=500))
    assert np.argwhere(np.triu(graph_of(cg.learn_network(table)))).tolist() == [[0, 1], [0, 2]]
