"""Each family of graphs against its definition."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from condgraph import InputError
from condgraph.simulate import graph
from condgraph.simulate.options import Step, generator

FIXED = ["chain", "grid", "star", "hub", "block"]
RANDOM = ["nearest-neighbour", "random", "scale-free", "small-world"]


def pairs(built):
    return {tuple(sorted((int(u[1:]), int(v[1:])))) for u, v in built.edges}


@pytest.mark.parametrize("kind", FIXED + RANDOM)
def test_every_small_size_gives_a_simple_graph_with_named_nodes(kind):
    for size in range(1, 14):
        built = graph(kind, size)
        assert list(built) == [f"x{j}" for j in range(size)]
        assert nx.number_of_selfloops(built) == 0
        assert (built.number_of_edges() > 0) == (size > 1)


@pytest.mark.parametrize(
    ("kind", "options", "joined"),
    [
        ("chain", {}, lambda j, k: k == j + 1),
        ("star", {}, lambda j, k: j == 0),
        ("star", {"degree": 3}, lambda j, k: j == 0 and k <= 3),
        ("hub", {}, lambda j, k: j == k // 10 * 10),
        ("hub", {"group_size": 4}, lambda j, k: j == k // 4 * 4),
        ("block", {}, lambda j, k: j // 5 == k // 5),
        ("block", {"group_size": 100}, lambda j, k: True),
        ("grid", {}, lambda j, k: abs(j // 5 - k // 5) + abs(j % 5 - k % 5) == 1),
        ("grid", {"degree": 8}, lambda j, k: max(abs(j // 5 - k // 5), abs(j % 5 - k % 5)) == 1),
        ("small-world", {"rewiring": 0}, lambda j, k: min(k - j, 23 - k + j) <= 2),
    ],
)
def test_the_edges_are_those_of_the_definition(kind, options, joined):
    expected = {(j, k) for j, k in combinations(range(23), 2) if joined(j, k)}
    assert pairs(graph(kind, 23, **options)) == expected


def test_a_square_number_gives_a_square_grid():
    assert nx.is_isomorphic(graph("grid", 16), nx.grid_2d_graph(4, 4))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(size=st.integers(1, 30), k=st.integers(0, 5), seed=st.integers(0, 1000))
def test_nearest_neighbours_are_mutual(size, k, seed):
    points = generator(seed, Step.GRAPH).random((size, 2))
    rank = cdist(points, points).argsort(axis=1).argsort(axis=1)
    expected = {(i, j) for i, j in combinations(range(size), 2) if max(rank[i, j], rank[j, i]) <= k}
    assert pairs(graph("nearest-neighbour", size, degree=k, random_state=seed)) == expected


def test_degree_is_the_mean_degree():
    assert graph("random", 100, degree=2.5).number_of_edges() == 125
    assert graph("small-world", 100, degree=6).number_of_edges() == 300
    assert graph("scale-free", 100, degree=4).number_of_edges() == 2 * 98
    assert nx.is_tree(graph("scale-free", 100))


@pytest.mark.parametrize("kind", [*RANDOM, "star"])
def test_more_degree_never_gives_fewer_edges(kind):
    for size in (1, 2, 7, 8):
        counts = [graph(kind, size, degree=d).number_of_edges() for d in (0, 2, 4, 6, 8, 1000)]
        assert counts[0] == 0
        assert counts == sorted(counts)


@pytest.mark.parametrize("kind", RANDOM)
def test_the_seed_decides_the_graph(kind):
    first, again, other = (pairs(graph(kind, 60, random_state=seed)) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("spelling", ["nearest_neighbor", "Nearest-Neighbor", "NEAREST_NEIGHBOUR"])
def test_spellings(spelling):
    assert pairs(graph(spelling, 20)) == pairs(graph("nearest-neighbour", 20))


@pytest.mark.parametrize(
    ("kind", "size", "options", "message"),
    [
        ("tree", 5, {}, "Use one of chain, grid"),
        (None, 5, {}, "Use one of chain, grid"),
        ("chain", 0, {}, "n_variables is 0"),
        ("chain", 2.5, {}, "whole number"),
        ("chain", 5, {"degree": 2}, "A chain graph has no degree"),
        ("grid", 5, {"degree": 6}, "4, or 8"),
        ("hub", 5, {"group_size": 0}, "group_size is 0"),
        ("random", 5, {"degree": np.nan}, "degree is nan"),
        ("scale-free", 5, {"degree": 3}, "even"),
        ("small-world", 5, {"rewiring": 2}, "from 0 to 1"),
        ("chain", 5, {"random_state": -1}, "random_state is -1"),
        ("chain", 5, {"random_state": None}, "random_state is None"),
        ("chain", 10**13, {}, "fewer variables"),
        ("chain", 10**400, {}, "too large"),
        ("block", 200_000, {"group_size": 200_000}, "fewer edges"),
        ("random", 200_000, {"degree": 1e9}, "fewer edges"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_names_the_remedy(kind, size, options, message):
    with pytest.raises(InputError, match=message):
        graph(kind, size, **options)
