"""Maximum likelihood on a given graph."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import (
    assert_optimal,
    chain_rows,
    correlation,
    covariance,
    edge_set,
    factor_rows,
    graph_fit,
    ignore_advice,
    indefinite_matrix,
    partial_correlations,
    standard_precision,
)
from scipy import sparse

import condgraph as cg

NAMES = list("abcdef")
TABLE = pd.DataFrame(factor_rows(100, 6) * np.arange(1, 7), columns=NAMES)
PAIRS = [("a", "b"), ("c", "b"), ("c", "d"), ("a", "d"), ("d", "e")]  # a cycle has no closed form
GRAPH = nx.Graph(PAIRS)
ADJACENCY = nx.to_pandas_adjacency(GRAPH).reindex(index=NAMES, columns=NAMES, fill_value=0)
GRAPHS = {
    "pairs": PAIRS,
    "repeated pairs and a loop": [*PAIRS, ("b", "a"), ("f", "f")],
    "networkx": GRAPH,
    "array": ADJACENCY.to_numpy(),
    "signed weights": -0.3 * ADJACENCY.to_numpy(),
    "sparse": sparse.csr_array(ADJACENCY.to_numpy()),
    "reordered frame": ADJACENCY.iloc[::-1, ::-1],
    "edge table": nx.to_pandas_edgelist(GRAPH),
    "network": cg.Network(tuple(NAMES), sparse.csr_array(ADJACENCY.to_numpy())),
}


@pytest.mark.parametrize("graph", GRAPHS.values(), ids=list(GRAPHS))
def test_every_way_to_give_a_graph_finds_newtons_maximum(graph):
    network = cg.refit_network(TABLE, graph)
    expected = graph_fit(covariance(TABLE), ADJACENCY.to_numpy() != 0)
    assert_allclose(standard_precision(network, 1), expected, atol=1e-5)
    assert network.n_edges == 5
    assert network.info["refitted"]
    assert network.info["certificate"]["duality_gap"] <= 1e-10


def test_a_covariance_gives_the_same_fit():
    network = cg.refit_network(TABLE.cov(ddof=0), PAIRS, n_samples=100)
    expected = cg.refit_network(TABLE, PAIRS)
    assert_allclose(standard_precision(network, 1), standard_precision(expected, 1), atol=1e-9)


def test_the_empty_and_the_complete_graph():
    S = covariance(TABLE)
    empty, complete = (cg.refit_network(TABLE, graph) for graph in ([], np.ones((6, 6))))
    assert_allclose(standard_precision(empty, 1), np.diag(1 / S.diagonal()))
    assert_allclose(complete.weights.toarray(), partial_correlations(np.linalg.inv(S)), atol=1e-5)


@pytest.mark.parametrize(("n_rows", "size", "degree"), [(8, 30, 2), (40, 70, 6), (60, 300, 4)])
def test_a_sparse_graph_needs_fewer_rows_than_columns(n_rows, size, degree):
    rows = factor_rows(n_rows, size)
    adjacency = nx.to_numpy_array(nx.random_regular_graph(degree, size, seed=0), range(size))
    K = standard_precision(cg.refit_network(rows, adjacency), rows.std(axis=0))
    penalty = np.where(adjacency + np.eye(size), 0, np.inf)
    assert_optimal(correlation(rows), K, penalty, tol=1e-10)


@ignore_advice
def test_an_indefinite_covariance_can_be_fitted_on_a_tree():
    S = indefinite_matrix(6)
    network = cg.refit_network(S, [(f"x{j}", f"x{j + 1}") for j in range(5)], n_samples=50)
    fitted = np.linalg.inv(standard_precision(network, 1))
    assert_allclose(fitted.diagonal(1), S.diagonal(1), atol=1e-4)
    assert fitted[0, 5] == pytest.approx(S.diagonal(1).prod(), abs=1e-4)


def test_a_constant_column_stays_isolated():
    with pytest.warns(cg.AdviceWarning, match="Constant.*'e'"):
        network = cg.refit_network(TABLE.assign(e=1.0), PAIRS)
    assert edge_set(network) == {(0, 1), (1, 2), (2, 3), (0, 3)}


@pytest.mark.parametrize(
    ("data", "graph"),
    [(chain_rows(4, 6), np.ones((6, 6))), (TABLE.assign(b=TABLE["a"]), PAIRS)],
    ids=["too dense", "copies joined"],
)
def test_a_graph_without_a_maximum_is_explained(data, graph):
    with pytest.raises(cg.NoOptimumError, match=r"no maximum on this graph.*sparser graph"):
        cg.refit_network(data, graph)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ([("a", "z")], "edges to 'z', which the data lacks"),
        ([("a", "b", "c")], "pairs of column names"),
        (np.ones((5, 5)), "6 x 6"),
        (np.eye(6, k=1), "'a' and 'b'.*symmetric"),
    ],
)
def test_a_bad_graph_is_explained(graph, message):
    with pytest.raises(cg.InputError, match=message):
        cg.refit_network(TABLE, graph)
