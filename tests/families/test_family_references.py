"""Real tables, against R's IsingFit and mgm and against what is known of them."""

import numpy as np
import pandas as pd
import pytest
from family_oracles import fitted
from numpy.testing import assert_allclose
from oracles import advice, ignore_advice, shared_file

import condgraph as cg

pytestmark = ignore_advice


def test_isingfit_is_reproduced():
    table = pd.read_csv(shared_file("data/ability.csv")).dropna()
    theirs = pd.read_csv(shared_file("reference/ability.isingfit.csv")).to_numpy()
    ours = fitted(table, "ising", select=cg.EBIC(gamma=0.25, refit=False)).weights.toarray()
    assert np.sum((ours != 0) & (theirs != 0)) >= 0.95 * np.sum((ours != 0) | (theirs != 0))
    assert_allclose(ours, theirs, atol=0.05)


def test_isingfit_s_thresholds_are_the_regressions_own_intercepts():
    table = pd.read_csv(shared_file("data/ability.csv")).dropna()
    ours = cg.learn_network(table, select="isingfit").node_parameters["intercept"]
    glmnet = [-1.7902, -0.2083, -1.3768, -1.3317, -1.8967, -1.3915, -2.0016]  # at the least EBIC
    assert_allclose(ours[:7], glmnet, atol=1e-3)


def test_ability_fits_with_its_gaps():
    network = cg.learn_network(shared_file("data/ability.csv"))
    assert network.info["family"] == "ising"
    assert "No row was dropped" in advice(network)
    assert network.edges()["source"][0].startswith("rotate")


def test_the_strong_edges_of_mgm_are_found():
    columns = pd.read_csv(shared_file("data/autism_large.columns.csv"), index_col="column")
    kinds = columns["type"].replace({"gaussian": "continuous", "poisson": "count"}).to_dict()
    strong = pd.read_csv(shared_file("reference/autism_large.mgm.csv")).to_numpy() > 0.2
    network = fitted(shared_file("data/autism_large.csv"), "mixed", kinds=kinds)
    assert strong.sum() > 20
    assert np.mean(network.weights.toarray()[strong] != 0) >= 0.9


@pytest.mark.parametrize("method", [None, "neighborhood"])
def test_senators_connect_within_their_party(method):
    party = pd.read_csv(shared_file("data/senate109.columns.csv"), index_col="column")["party"]
    edges = cg.learn_network(shared_file("data/senate109.csv"), method=method).edges()
    if method is None:  # it also finds opponents, who are in different parties
        edges = edges[edges["weight"] > 0]
    assert len(edges) > 50
    assert np.mean(edges["source"].map(party) == edges["target"].map(party)) > 0.85
