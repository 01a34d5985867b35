"""Centralities against qgraph's output, and against every shortest path listed by networkx."""

from itertools import permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import condgraph as cg
from condgraph.inference import paths


def network_of(upper):
    upper = np.triu(upper, 1)
    return cg.Network(tuple(f"v{j}" for j in range(len(upper))), sparse.csr_array(upper + upper.T))


def kite(size):
    """Two equally short ways from v0 to v2, which has a tail. Further nodes are isolated."""
    upper = np.zeros((size, size))
    upper[[0, 1, 0, 2, 2], [1, 2, 3, 3, 4]] = 0.5, -0.25, 0.25, 0.5, 0.1
    return network_of(upper)


def test_they_equal_those_of_qgraph():
    table = cg.node_table(kite(5))  # the expected values are from qgraph 1.9.8's centrality()
    assert_allclose(table["strength"], [0.75, 0.75, 0.85, 0.75, 0.1])
    assert_allclose(table["expected_influence"], [0.75, 0.25, 0.35, 0.75, 0.1])
    closeness = [0.03571429, 0.03846154, 0.04545455, 0.04166667, 0.01923077]
    assert_allclose(table["closeness"], closeness, atol=1e-8)
    assert_allclose(table["betweenness"], [1, 2, 7, 2, 0])
    with_isolated = cg.node_table(kite(6))
    assert_array_equal(with_isolated["closeness"], 0)
    assert_allclose(with_isolated["component_closeness"], [*closeness, 0], atol=1e-8)
    assert_allclose(with_isolated["betweenness"], [1, 2, 7, 2, 0, 0])


@settings(max_examples=40)
@given(st.integers(1, 9), st.floats(0, 1), st.integers(0, 2**31))
def test_they_follow_their_definitions(size, density, seed):
    rng = np.random.default_rng(seed)
    lengths = np.triu(rng.choice([1, 2, 3, 7], (size, size)) * (rng.random((size, size)) < density))
    np.fill_diagonal(lengths, 0)
    signs, side = rng.choice([-1, 1], (size, size)), rng.integers(3, size=size)
    network = network_of(np.where(lengths, signs * 0.3 / np.maximum(lengths, 1), 0))
    graph, across = nx.from_numpy_array(lengths), side[:, np.newaxis] != side
    positive = nx.from_numpy_array(lengths * (signs > 0))  # networktools deletes negative edges
    distance, bridging = (nx.floyd_warshall_numpy(each) / 0.3 for each in (graph, positive))
    through = np.zeros((2, size))
    for source, target in permutations(range(size), 2):
        counts = 1, across[source, target] / 2
        for total, each, count in zip(through, (graph, positive), counts, strict=True):
            if nx.has_path(each, source, target):
                ways = list(nx.all_shortest_paths(each, source, target, weight="weight"))
                for way in ways:
                    total[way[1:-1]] += count / len(ways)

    table, weights = cg.node_table(network, communities=side), network.weights.toarray()
    assert_array_equal(table["degree"], (weights != 0).sum(axis=1))
    assert_allclose(table["bridge_strength"], np.abs(weights * across).sum(axis=1))
    assert_allclose(table["bridge_expected_influence"], (weights * across).sum(axis=1), atol=1e-12)
    assert_allclose(table[["betweenness", "bridge_betweenness"]].T, through)
    for row, own, bridges, other in zip(
        table.itertuples(), distance, bridging, across, strict=True
    ):
        assert row.closeness == pytest.approx(1 / own.sum() if size > 1 else 0)
        assert row.harmonic_closeness == pytest.approx((1 / own[own > 0]).sum())
        far = bridges[other & np.isfinite(bridges)]
        assert row.bridge_closeness == pytest.approx(1 / far.mean() if len(far) else 0)


def test_blocks_of_sources_add_up_on_any_number_of_cores(monkeypatch):
    rng = np.random.default_rng(0)
    network = network_of(rng.normal(size=(60, 60)) * (rng.random((60, 60)) < 0.1))
    whole = cg.node_table(network)
    monkeypatch.setattr(paths, "_STEPS_PER_CALL", 3000)
    pd.testing.assert_frame_equal(cg.node_table(network), whole)
    assert cg.node_table(network, n_jobs=3).equals(cg.node_table(network, n_jobs=1))


def test_a_huge_network_is_refused_only_its_paths():
    size = 200_000
    chain = sparse.diags_array([0.4, 0.4], offsets=[-1, 1], shape=(size, size), format="csr")
    network = cg.Network(tuple(map(str, range(size))), chain)
    with pytest.raises(cg.InputError, match="too long"):
        cg.node_table(network, communities=None)
    assert cg.node_table(network, communities=None, measures="degree")["degree"].max() == 2


def test_two_joined_cliques_are_detected():
    table = cg.node_table(network_of(-0.2 * nx.to_numpy_array(nx.barbell_graph(4, 0))))
    assert table["community"].tolist() == [0] * 4 + [1] * 4
    assert_allclose(table["bridge_strength"], [0, 0, 0, 0.2, 0.2, 0, 0, 0])


@pytest.mark.parametrize(
    "communities",
    [
        {"v4": "b", "v0": "a", "v1": "a", "v2": "b", "v3": "b"},
        pd.Series(list("bbbaa"), ["v4", "v3", "v2", "v1", "v0"]),
        pd.Series(list("aabbb")),
        {"a": ["v0", "v1"], "b": ["v2", "v3", "v4"]},
        [{"v0", "v1"}, {"v2", "v3", "v4"}],
    ],
)
def test_communities_can_be_given_in_several_forms(communities):
    table = cg.node_table(kite(5), communities=communities)
    assert_allclose(table["bridge_strength"], [0.25, 0.25, 0.25, 0.25, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"communities": [0, 1]}, "2 labels for 5"),
        ({"communities": {"v0": 1}}, "leaves out 'v1'"),
        ({"communities": {"w": 1}}, "names 'w'"),
        ({"communities": [["v0", "v1", "v2"], ["v2", "v3", "v4"]]}, "repeats 'v2'"),
        ({"communities": "louvain"}, "detect"),
        ({"communities": None, "measures": ["bridge_strength"]}, "need communities"),
        ({"measures": ["fame"]}, "'fame'"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.node_table(kite(5), **options)
