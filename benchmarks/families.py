"""Graph families that played no part in designing the default method."""

import networkx as nx
import numpy as np
from scipy import linalg

SHAPES = [(60, 40), (150, 100), (250, 60), (200, 240), (1000, 80)]


def _nearest_neighbours(p, rng):
    points = rng.random((p, 2))
    nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, 1:4]
    return nx.Graph([(j, k) for j in range(p) for k in nearest[j]])


GRAPHS = {
    "tree": lambda p, rng: nx.random_labeled_tree(p, seed=rng),
    "regular": lambda p, rng: nx.random_regular_graph(3, p, seed=rng),
    "band": lambda p, rng: nx.circulant_graph(p, [1, 2, 3]),
    "3 nearest": _nearest_neighbours,
    "communities": lambda p, rng: nx.planted_partition_graph(p // 20, 20, 0.15, 0.5 / p, seed=rng),
    "clustered hubs": lambda p, rng: nx.powerlaw_cluster_graph(p, 2, 0.6, seed=rng),
    "bipartite": lambda p, rng: nx.bipartite.random_graph(p // 4, p - p // 4, 8 / p, seed=rng),
    "ring of cliques": lambda p, rng: nx.ring_of_cliques(p // 4, 4),
}


def problems(seed):
    """Yield the family's name, the rows and the true precision of 40 problems."""
    for index, (name, make) in enumerate(GRAPHS.items()):
        for n, p in SHAPES:
            rng = np.random.default_rng([seed, index, n, p])
            upper = np.triu(nx.to_numpy_array(make(p, rng)), 1) * rng.uniform(0.4, 1, (p, p))
            upper *= rng.choice([-1, 1], (p, p), p=[0.65, 0.35])
            precision = upper + upper.T
            precision += (rng.uniform(0.1, 0.5) - linalg.eigvalsh(precision)[0]) * np.eye(p)
            rows = rng.multivariate_normal(np.zeros(p), linalg.inv(precision), n, method="cholesky")
            yield name, rows, precision
