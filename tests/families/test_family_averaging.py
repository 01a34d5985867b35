"""Averaging over graphs outside the Gaussian family."""

import numpy as np
import pandas as pd
import pytest
from family_oracles import FAMILIES, assert_same_model, fitted, simulated, table_of
from oracles import ignore_advice
from scipy import linalg

import condgraph as cg
from condgraph.methods.group_evidence import wilks_statistics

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


@pytest.mark.parametrize("family", ["ising", "poisson"])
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


def test_the_lasso_keeps_what_linear_tests_do_not_suit():
    votes = cg.simulate.ising("chain", 6, 500, weights=1.3).data
    assert cg.learn_network(votes).recipe.method == "neighborhood"
    counts, exposure = table_of("poisson"), np.linspace(1, 2, 600)
    for options in ({"exposure": exposure}, {"counts": "nonpositive"}, {"rule": "or"}):
        assert cg.learn_network(counts, **options).recipe.method == "neighborhood"
    with pytest.raises(cg.InputError, match="exposure"):
        cg.learn_network(counts, method="bayesian", exposure=exposure)


def test_wilks_statistic_is_that_of_two_regressions():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50, 6)) @ rng.normal(size=(6, 6))
    graph = ~np.eye(3, dtype=bool)
    found = wilks_statistics(x.T @ x, np.array([0, 2, 5, 6]), graph, graph)

    def log_det(predictors):
        left = x[:, :2] - predictors @ linalg.lstsq(predictors, x[:, :2])[0]
        return np.log(linalg.det(left.T @ left))

    assert found[0, 1] == pytest.approx(log_det(x[:, 5:]) - log_det(x[:, 2:]), rel=1e-3)
