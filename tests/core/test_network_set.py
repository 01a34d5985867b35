"""Directed networks, and sets of networks."""

import pickle

import numpy as np
import pandas as pd
import pytest

import condgraph as cg

LAGS = cg.DirectedNetwork(("a", "b"), [[0.4, 0.2], [-0.3, 0]])
PLAIN = cg.Network(("a", "b"), [[0, 0.5], [0.5, 0]])


def test_each_direction_keeps_its_own_statistics():
    given = pd.DataFrame({"source": ["b", "a", "a"], "target": ["a", "b", "a"], "se": [3, 2, 4]})
    edges = LAGS.with_statistics(given).edges()
    np.testing.assert_allclose(edges["se"], 10 * edges["weight"].abs())
    assert LAGS.to_networkx()["b"]["a"]["weight"] == -0.3


def test_a_set_is_a_read_only_mapping_that_pickles():
    nets = pickle.loads(pickle.dumps(cg.NetworkSet({"temporal": LAGS, "1": PLAIN})))
    assert nets.edges()["network"].tolist() == ["temporal"] * 3 + ["1"]
    assert nets["temporal"].directed
    assert not nets[1].directed
    with pytest.raises(TypeError):
        nets.networks["other"] = PLAIN
    with pytest.raises(KeyError, match="There are 'temporal', '1'"):
        nets["between"]


def test_what_needs_one_undirected_network_says_so():
    with pytest.raises(cg.InputError, match="contemporaneous"):
        cg.model.sample(LAGS, 5)
    with pytest.raises(cg.InputError, match="Pick one by its name: 'north'"):
        cg.model.sample(cg.NetworkSet({"north": PLAIN}), 5)
    with pytest.raises(cg.InputError, match="same variables"):
        cg.NetworkSet({"x": PLAIN, "y": cg.Network(("b", "a"), PLAIN.weights)})
