"""Graph families that played no part in designing the default method."""

from itertools import combinations

import networkx as nx
import numpy as np
from harness import judge
from scipy import spatial

import condgraph as cg

recovery = judge("recovery")


def _lollipops(p, rng):
    return nx.disjoint_union_all([nx.lollipop_graph(4, 6)] * (p // 10))


def _delaunay(p, rng):
    corners = spatial.Delaunay(rng.random((p, 2))).simplices
    return nx.Graph(pair for triangle in corners.tolist() for pair in combinations(triangle, 2))


def _duplication(p, rng):
    return nx.duplication_divergence_graph(p, 0.3, seed=int(rng.integers(2**31)))


GRAPHS = {
    "binary tree": lambda p, rng: nx.full_rary_tree(2, p),
    "ladder": lambda p, rng: nx.circular_ladder_graph(p // 2),
    "4-regular": lambda p, rng: nx.random_regular_graph(4, p, seed=rng),
    "Delaunay": _delaunay,
    "wheels": lambda p, rng: nx.disjoint_union_all([nx.wheel_graph(10)] * (p // 10)),
    "lollipops": _lollipops,
    "duplication": _duplication,
    "caveman": lambda p, rng: nx.relaxed_caveman_graph(p // 5, 5, 0.2, seed=rng),
}


def problems(seed):
    """Yield the family's name, the rows and the true precision, in the suite's design."""
    for index, (name, make) in enumerate(GRAPHS.items()):
        for n, p in recovery.SHAPES:
            rng = np.random.default_rng([seed, index, n, p])
            precision = recovery.weighted_precision(_simple(make(p, rng)), rng)
            yield name, recovery.sample(precision, n, rng), precision


def faint_problems(seed):
    """The same with weaker edges of both signs, and other sizes down to 60 rows."""
    for index, (name, make) in enumerate(GRAPHS.items()):
        for n, p in [(60, 40), (150, 100), (250, 60), (200, 240), (1000, 80)]:
            rng = np.random.default_rng([seed, index, n, p])
            precision = cg.simulate.precision(
                _simple(make(p, rng)),
                weights=(0.4, 1),
                negative=0.35,
                least_eigenvalue=rng.uniform(0.1, 0.5),
                random_state=int(rng.integers(2**31)),
            )
            yield name, recovery.sample(precision, n, rng), precision


def _simple(graph):
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph
