"""The result of every method: what it shows, and that it cannot be changed."""

import copy
import json
import pickle
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import condgraph as cg

WEIGHTS = np.array([[0, 0.2, 0, 0], [0.2, 0, -0.5, 0], [0, -0.5, 0, 0], [0, 0, 0, 0]])


@pytest.fixture
def network():
    info = {"method": "by hand", "selection": {"alphas": [0.5, 0.1]}}
    return cg.Network(tuple("abcd"), sparse.csr_array(WEIGHTS), info, {"mean": np.arange(4.0)})


def test_names_cannot_repeat():
    with pytest.raises(cg.InputError, match="repeated: 'a'"):
        cg.Network(tuple("abca"), WEIGHTS)


def test_edges_are_listed_once_and_strongest_first(network):
    assert network.edges().to_dict("list") == {
        "source": ["b", "a"],
        "target": ["c", "b"],
        "weight": [-0.5, 0.2],
    }
    assert repr(network) == "<Network: 4 variables, 2 edges, by hand>"


def test_networkx_gets_every_node(network):
    graph = network.to_networkx()
    assert list(graph) == ["a", "b", "c", "d"]
    assert list(graph.edges(data="weight")) == [("a", "b", 0.2), ("b", "c", -0.5)]


def test_info_is_plain_enough_for_json(network):
    assert json.loads(json.dumps(network.info))["selection"] == {"alphas": [0.5, 0.1]}


def test_with_info_makes_a_copy(network):
    assert network.with_info(alpha=0.1).info == {**network.info, "alpha": 0.1}
    assert "alpha" not in network.info


@pytest.mark.parametrize(
    "duplicate",
    [lambda network: network, copy.deepcopy, lambda network: pickle.loads(pickle.dumps(network))],
    ids=["original", "deep copy", "unpickled"],
)
def test_assignments_are_refused(network, duplicate):
    result = duplicate(network)
    assert (result.names, result.info) == (network.names, network.info)
    assert_array_equal(result.weights.toarray(), WEIGHTS)
    with pytest.raises(AttributeError):
        result.names = ()
    with pytest.raises(TypeError, match="cannot be changed"):
        result.info["method"] = "other"
    with pytest.raises(TypeError, match="cannot be changed"):
        result.info["selection"].clear()
    with pytest.raises(TypeError):
        result.info["selection"]["alphas"][0] = 1
    with pytest.raises(ValueError, match="read-only"):
        result.weights[0, 1] = 1
    with pytest.raises(ValueError, match="read-only"):
        result.node_parameters["mean"][0] = 1


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_filling_in_the_diagonal_of_the_weights_leaves_the_network_alone(network):
    with suppress(ValueError, TypeError):
        network.weights.setdiag(1)
    assert_array_equal(network.weights.toarray(), WEIGHTS)


def test_read_only_weights_still_do_arithmetic(network):
    assert_array_equal((network.weights @ network.weights.T).toarray(), WEIGHTS @ WEIGHTS)
    assert abs(network.weights).sum(axis=0).tolist() == [0.2, 0.7, 0.5, 0]
    assert network.weights.max() == 0.2


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.triu(WEIGHTS), "not symmetric between 'a' and 'b'"),
        (WEIGHTS * [1, 1, 2, 1], "not symmetric between 'b' and 'c'"),
        (np.roll(np.eye(4), 1, axis=0), "not symmetric"),
        (WEIGHTS[:3], "square matrix"),
        (WEIGHTS[:3, :3], "4 names"),
        (np.where(WEIGHTS, np.inf, 0), "finite numbers"),
        (np.where(WEIGHTS, np.nan, 0), "finite numbers"),
    ],
)
@pytest.mark.parametrize("form", [sparse.csr_array, np.array])
def test_unusable_weights_are_refused(form, weights, message):
    with pytest.raises(cg.InputError, match=message):
        cg.Network(tuple("abcd"), form(weights))


def test_an_asymmetry_of_rounding_is_averaged():
    weights = cg.Network(tuple("abcd"), sparse.csr_array(WEIGHTS * [1, 1 + 1e-12, 1, 1])).weights
    assert_array_equal(weights.toarray(), weights.toarray().T)


def test_the_model_is_kept_until_the_report_changes():
    counts = cg.simulate.poisson("chain", 3, 2, max_count=4).network
    assert counts.model is counts.model
    assert counts.with_info(max_count=6).model.sizes.tolist() == [7] * 3


def test_a_bare_graph_has_no_model(network):
    with pytest.raises(cg.InputError, match="only a graph"):
        _ = network.model


@pytest.mark.parametrize(
    "ask",
    [
        lambda given: cg.model.sample(given, 3).to_dict(),
        lambda given: cg.model.log_likelihood(given, {"x0": 1}).item(),
        lambda given: cg.simulate.sample(given, 3).to_dict(),
        lambda given: cg.graph.markov_blanket(given, "x1"),
        lambda given: cg.graph.separates(given, "x0", "x2", "x1"),
        lambda given: cg.graph.maximal_cliques(given),
        lambda given: cg.graph.dependence(given, "x0", "x2"),
        lambda given: cg.diagnostics.auc(cg.diagnostics.roc([given], given)),
    ],
)
def test_whatever_holds_a_network_stands_for_it(ask):
    simulation = cg.simulate.gaussian("chain", 3, 2)
    fitted = SimpleNamespace(network_=simulation.network)
    assert ask(simulation) == ask(fitted) == ask(simulation.network)
