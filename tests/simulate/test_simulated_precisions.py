"""Precision matrices against closed forms."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg

from condgraph import InputError
from condgraph.simulate import graph, precision


def partial_correlations(matrix):
    root = np.sqrt(matrix.diagonal())
    return np.eye(len(matrix)) - matrix / np.outer(root, root)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    size=st.integers(1, 15),
    density=st.floats(0, 1),
    negative=st.floats(0, 1),
    least=st.floats(1e-4, 10),
    seed=st.integers(0, 1000),
)
def test_any_graph_gets_its_support_weights_and_least_eigenvalue(
    size, density, negative, least, seed
):
    structure = nx.gnp_random_graph(size, density, seed=seed)
    edges = nx.to_numpy_array(structure, dtype=bool)
    options = {"negative": negative, "least_eigenvalue": least, "random_state": seed}
    matrix = precision(structure, weights=(0.2, 3), **options)
    assert_array_equal(matrix, matrix.T)
    assert_array_equal(matrix != 0, edges | np.eye(size, dtype=bool))
    assert ((abs(matrix[edges]) >= 0.2) & (abs(matrix[edges]) <= 3)).all()
    assert_allclose(np.linalg.eigvalsh(matrix)[0], least)


def test_the_autoregressive_model():
    matrix = precision(graph("chain", 12), correlation=0.4)
    assert_allclose(np.linalg.inv(matrix), linalg.toeplitz(0.4 ** np.arange(12)), atol=1e-14)


@pytest.mark.parametrize("kind", ["star", "hub", "scale-free"])
@pytest.mark.parametrize("correlation", [0.3, -0.9])
def test_correlations_on_a_forest_are_powers_of_the_distance(kind, correlation):
    forest = graph(kind, 21)
    distance = nx.floyd_warshall_numpy(forest)
    covariance = np.linalg.inv(precision(forest, correlation=correlation))
    assert_allclose(covariance, correlation**distance, atol=1e-12)


def test_the_block_model():
    matrix = precision(graph("block", 15), weights=0.5, negative=1, diagonal=1)
    assert_array_equal(matrix, linalg.block_diag(*[np.full((5, 5), 0.5) + np.eye(5) / 2] * 3))


def test_the_nearest_neighbour_model():
    structure = graph("nearest-neighbour", 50)
    start = precision(structure, negative=0.5)
    np.fill_diagonal(start, 1)
    raised = start + (abs(np.linalg.eigvalsh(start)[0]) + 0.2) * np.eye(50)
    assert_allclose(precision(structure, negative=0.5, unit="diagonal"), raised / raised[0, 0])


def test_the_grid_model():
    grid = graph("grid", 16)
    matrix = precision(grid, weights=0.1, negative=1, diagonal=1)
    assert_array_equal(matrix, np.eye(16) + 0.1 * nx.to_numpy_array(grid))


@pytest.mark.parametrize("negative", [0, 0.3, 1])
def test_the_share_of_negative_partial_correlations(negative):
    matrix = precision(graph("random", 100, degree=40), negative=negative)
    assert np.count_nonzero(np.triu(matrix, 1) > 0) / 2000 == pytest.approx(negative, abs=0.03)


def test_rescaling_keeps_the_partial_correlations():
    hubs = graph("hub", 25)
    plain, by_diagonal, by_variance = (
        precision(hubs, unit=unit) for unit in (None, "diagonal", "variance")
    )
    assert_array_equal(by_diagonal.diagonal(), 1)
    assert_allclose(np.linalg.inv(by_variance).diagonal(), 1)
    for rescaled in (by_diagonal, by_variance):
        assert_array_equal(rescaled, rescaled.T)
        assert_allclose(partial_correlations(rescaled), partial_correlations(plain), atol=1e-14)


def test_only_the_set_of_edges_matters():
    untidy = nx.MultiGraph([(2, 3), (1, 1), (2, 1), (0, 1), (3, 2)])
    assert_array_equal(precision(untidy), precision(nx.path_graph(4)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": 0}, "above 0"),
        ({"weights": -0.5}, "negative sets the signs"),
        ({"weights": (1, 0.5)}, "a range such as"),
        ({"weights": (0.1, 0.2, 0.3)}, "a range such as"),
        ({"weights": "strong"}, "a range such as"),
        ({"weights": 1e300}, "smaller weights"),
        ({"negative": 1.5}, "from 0 to 1"),
        ({"least_eigenvalue": 0}, "above 0"),
        ({"least_eigenvalue": 1e-300}, "larger least_eigenvalue"),
        ({"weights": 0.5, "diagonal": 1}, "diagonal above 1,"),
        ({"diagonal": 5, "least_eigenvalue": 1}, "Give one of them"),
        ({"weights": 1, "correlation": 0.5}, "Give one of them"),
        ({"correlation": 1}, "between -1 and 1"),
        ({"correlation": 0.5}, "without cycles"),
        ({"unit": "norm"}, "'diagonal', 'variance'"),
    ],
)
def test_bad_options_name_the_remedy(options, message):
    with pytest.raises(InputError, match=message):
        precision(nx.cycle_graph(4), **options)


@pytest.mark.parametrize("bad", [nx.Graph(), nx.DiGraph([(0, 1)]), np.eye(3), "chain"])
def test_only_undirected_graphs_are_accepted(bad):
    with pytest.raises(InputError, match="undirected networkx graph"):
        precision(bad)
