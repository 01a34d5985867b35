"""The one form in which every query sees a graph."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from condgraph.core.arrays import Booleans, Integers
from condgraph.core.errors import InputError
from condgraph.core.network import Network
from condgraph.graph.names import Name, Named

Graph: TypeAlias = "Network | nx.Graph[Any]"
Positions: TypeAlias = list[int] | Integers


class Adjacency(Named):
    """Neighbour lists by position, laid out as in a CSR matrix."""

    def __init__(self, names: Iterable[Name], starts: Integers, ends: Integers) -> None:
        super().__init__(names)
        self.size, self._starts, self._ends = len(self.names), starts, ends
        self._degrees = np.diff(starts)

    def neighbours(self, j: int) -> list[int]:
        return self._ends[self._starts[j] : self._starts[j + 1]].tolist()

    def mask(self, positions: Positions) -> Booleans:
        members = np.zeros(self.size, bool)
        members[positions] = True
        return members

    def boundary(self, members: Booleans) -> Booleans:
        """The variables outside a set that have a neighbour in it."""
        return self.mask(self._ends[np.repeat(members, self._degrees)]) & ~members

    def matrix(self, blocked: Booleans) -> sparse.csr_array[np.float64]:
        """Each edge in both directions, except that no edge leaves a blocked variable."""
        ends = self._ends[np.repeat(~blocked, self._degrees)]
        starts = np.concatenate([[0], np.cumsum(self._degrees * ~blocked)]).astype(ends.dtype)
        return sparse.csr_array((np.ones(len(ends)), ends, starts), shape=(self.size, self.size))

    def labels(self, blocked: Booleans) -> Integers:
        """A number for each piece that deleting these variables leaves, and for each of them."""
        return csgraph.connected_components(self.matrix(blocked), connection="strong")[1]

    def reached(self, start: Positions, blocked: Booleans) -> Booleans:
        """The variables that paths from `start` reach without touching a blocked one."""
        labels = self.labels(blocked)
        return self.mask(labels[start])[labels]

    def members(self, mask: Booleans) -> list[Name]:
        return self.named(np.flatnonzero(mask).tolist())

    def numbered(self, without: Positions | None = None) -> nx.Graph[int]:
        """A plain networkx graph on the positions."""
        graph: nx.Graph[int] = nx.empty_graph(self.size)
        graph.add_edges_from((j, k) for j in range(self.size) for k in self.neighbours(j) if j < k)
        graph.remove_nodes_from([] if without is None else without)
        return graph


_OF_NETWORKS: WeakKeyDictionary[Network, Adjacency] = WeakKeyDictionary()  # they never change


def as_adjacency(graph: Graph) -> Adjacency:
    """Weights, repeated edges and loops are ignored."""
    if isinstance(graph, Network):
        if graph not in _OF_NETWORKS:
            weights = graph.weights
            _OF_NETWORKS[graph] = Adjacency(graph.names, weights.indptr, weights.indices)
        return _OF_NETWORKS[graph]
    check_undirected(graph)
    position = {name: j for j, name in enumerate(graph)}
    lists = [near.keys() - {name} if name in near else near for name, near in graph.adjacency()]
    ends = np.fromiter(map(position.__getitem__, chain.from_iterable(lists)), np.int32)
    return Adjacency(position, np.cumsum([0, *map(len, lists)]), ends)


def check_undirected(graph: object) -> None:
    if not isinstance(graph, nx.Graph):
        raise InputError(
            f"The graph is a {type(graph).__name__}. Give a Network, such as an estimator's "
            "network_ or what read_network returns, or a networkx graph."
        )
    if graph.is_directed():
        raise InputError(
            "The graph is directed. Give an undirected one; for a Bayesian network, that is "
            "networkx.moral_graph(graph)."
        )
