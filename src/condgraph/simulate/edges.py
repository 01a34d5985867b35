"""A graph's edges, and the sizes and signs that a simulation gives them."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError
from condgraph.simulate.limits import share


def edge_positions(graph: nx.Graph[Any]) -> Integers:
    """A row per edge, sorted, so that the order in which edges were added has no effect."""
    if not isinstance(graph, nx.Graph) or graph.is_directed() or not len(graph):
        raise InputError(
            "Give an undirected networkx graph with at least one node, such as "
            "simulate.graph('chain', 10) or network.to_networkx()."
        )
    numbers = range(len(graph))
    position = {node: j for j, node in enumerate(numbers if set(graph) == set(numbers) else graph)}
    ends = np.array([(position[u], position[v]) for u, v in graph.edges() if u != v], dtype=np.intp)
    return np.unique(np.sort(ends.reshape(-1, 2), axis=1), axis=0)


def weight_range(weights: Any) -> tuple[float, float]:
    match np.asarray(weights, dtype=object).tolist():
        case Real() as size if 0 < float(size) < math.inf:
            return float(size), float(size)
        case (Real() as low, Real() as high) if 0 < float(low) <= float(high) < math.inf:
            return float(low), float(high)
    raise InputError(
        f"weights is {weights!r}. Give a size above 0, or a range such as (0.5, 1). "
        "The option negative sets the signs."
    )


def random_signs(n_edges: int, negative: float, rng: np.random.Generator) -> Floats:
    return np.where(rng.random(n_edges) < share(negative, "negative"), -1.0, 1.0)
