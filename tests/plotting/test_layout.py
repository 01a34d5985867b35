"""The layout is repeatable, shows structure, and leaves room around each variable."""

import numpy as np
import pytest
from drawn import clusters, network_of, ring
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

import condgraph as cg
from condgraph.plotting import layout


def test_the_seed_decides_the_layout():
    network = clusters(30, 10)
    assert_frame_equal(layout(network), layout(network))
    assert not np.allclose(layout(network), layout(network, random_state=1), atol=1)


@pytest.mark.parametrize(("size", "block"), [(60, 15), (1500, 150)])
def test_a_variables_nearest_neighbour_is_in_its_cluster(size, block):
    points = layout(clusters(size, block)).to_numpy()
    nearest = KDTree(points).query(points, k=2)[1][:, 1]
    by_chance = block / size
    assert np.mean(nearest // block == np.arange(size) // block) > by_chance + 0.5


def test_a_grid_has_no_crossing_edges():
    network = cg.simulate.gaussian("grid", 49, 10).network
    points, edges = layout(network) @ [1, 1j], network.edges()
    start, end = (points[edges[side]].to_numpy() for side in ("source", "target"))
    turns = [((tip - start[:, None]) / (end - start)[:, None]).imag for tip in (start, end)]
    straddles = turns[0] * turns[1] < -1e-9
    assert not (straddles & straddles.T).any()


@settings(max_examples=25)
@given(st.data(), st.integers(2, 14))
def test_no_two_variables_meet(data, size):
    pairs = st.sampled_from([(j, k) for j in range(size) for k in range(j)])
    weights = st.sampled_from([1e-300, -1e-9, 0.3, -0.3, 1e9])
    edges = [(*pair, weight) for pair, weight in data.draw(st.dictionaries(pairs, weights)).items()]
    assert pdist(layout(network_of(list(map(str, range(size))), edges))).min() > 0.9


def test_isolated_variables_go_below_the_rest():
    heights = layout(network_of("abcde", [(0, 2, 0.3), (2, 4, 0.3)]))["y"]
    assert heights[["b", "d"]].max() < heights[["a", "c", "e"]].min()


def test_a_shared_layout_covers_every_networks_variables():
    assert list(layout(ring("abc"), ring("dcb")).index) == ["a", "b", "c", "d"]


@pytest.mark.parametrize(
    ("given", "message"), [((), "at least one"), (("net.json",), "fitted estimator")]
)
def test_only_networks_are_laid_out(given, message):
    with pytest.raises(cg.InputError, match=message):
        layout(*given)
