"""Separation in a very large graph, and the graphical lasso's incoherence."""

import networkx as nx
import numpy as np
from harness import duration, print_header, print_row, seconds

import condgraph as cg

SIZE, EDGES = 100_000, 1_000_000


def separation():
    """Two equal components, so no search ends early. Each call gets a new Network, uncached."""
    half = nx.gnm_random_graph(SIZE // 2, EDGES // 2, seed=0)
    graph, far = nx.relabel_nodes(nx.disjoint_union(half, half), str), str(SIZE - 1)
    names, weights = tuple(graph), nx.to_scipy_sparse_array(graph, dtype=float)
    for label, make in (
        ("Network", lambda: cg.Network(names, weights)),
        ("networkx", lambda: graph),
    ):
        taken = seconds(lambda make=make: cg.graph.separates(make(), "0", far, given=["1", "2"]))
        print_row(f"`separates`, {label}", f"{SIZE:,} nodes, {EDGES:,} edges", duration(taken))


def incoherence():
    precision = np.eye(200) + 0.1 * nx.to_numpy_array(nx.random_regular_graph(4, 200, seed=0))
    taken = seconds(lambda: cg.diagnostics.incoherence(precision))
    print_row("`incoherence`", "200 variables of degree 4", duration(taken))


if __name__ == "__main__":
    print_header("Call", "Size", "Time")
    separation()
    incoherence()
