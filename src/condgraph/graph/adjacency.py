"""The one form in which every query sees a graph: named variables, and neighbours by position."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from itertools import chain
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from condgraph.core.arrays import Booleans, Integers
from condgraph.core.errors import InputError, check_known, quoted
from condgraph.core.network import Network, network_in

Name: TypeAlias = Any  # a networkx node may be anything hashable
Names: TypeAlias = Any  # one name, or a collection of them
Graph: TypeAlias = "Network | nx.Graph[Any]"
Positions: TypeAlias = list[int] | Integers


def is_collection(names: Names) -> bool:
    return isinstance(names, Iterable) and not isinstance(names, str | bytes)


def chosen(names: Names, known: Collection[Name]) -> list[Name]:
    """The distinct names in a collection, or the one name. A tuple that is a node is one name."""

    def is_known(name: Name) -> bool:
        try:
            return name in known
        except TypeError:  # it cannot be hashed
            return False

    if names is None:
        return []
    found = list(names) if is_collection(names) and not is_known(names) else [names]
    if unknown := [name for name in found if not is_known(name)]:
        # As text, so that 3 for "3" is not met with "did you mean 3?".
        check_known(map(str, unknown), [str(name) for name in known])
        raise InputError(
            f"There is no variable {unknown[0]!r} of type {type(unknown[0]).__name__}. One is "
            "spelled like that, but has another type: give the name exactly as it is stored."
        )
    return list(dict.fromkeys(found))


def check_disjoint(*groups: Collection[Name]) -> None:
    if shared := _repeated(chain(*groups)):
        raise InputError(
            f"The two sides and what is given overlap in {quoted(shared)}. Keep each variable in "
            "only one of them."
        )


def _repeated(names: Iterable[Name]) -> list[Name]:
    return [name for name, count in Counter(names).items() if count > 1]


def axis_names(names: Iterable[Name] | None, size: int) -> tuple[Name, ...]:
    """Names for the variables of an array. By default x0, x1, ..., as everywhere else."""
    found = tuple(f"x{j}" for j in range(size)) if names is None else tuple(names)
    if len(found) != size:
        raise InputError(f"There are {len(found):,} names for {size:,} variables. Give one each.")
    if not all(isinstance(name, Hashable) and name is not None for name in found):
        raise InputError("A name is None or a list. Give strings, numbers or tuples.")
    if repeated := _repeated(found):
        raise InputError(f"Several variables are named {quoted(repeated)}. Rename them.")
    return found


class Named:
    """Something that has variables in a fixed order."""

    def __init__(self, names: Iterable[Name]) -> None:
        self.names = tuple(names)
        self._position = {name: j for j, name in enumerate(self.names)}

    def positions(self, names: Names) -> list[int]:
        """Where one name, or each of a collection, is in `names`."""
        return [self._position[name] for name in chosen(names, self._position)]

    def position(self, name: Name) -> int:
        """Where exactly one name is in `names`."""
        found = self.positions(name)
        if len(found) != 1:
            raise InputError(f"{len(found):,} variables are named where one is needed. Give one.")
        return found[0]

    def disjoint(self, *groups: Names) -> list[list[int]]:
        """The positions of groups that must not overlap."""
        found = [self.positions(group) for group in groups]
        check_disjoint(*map(self.named, found))
        return found

    def named(self, positions: Iterable[Any]) -> list[Name]:
        """The names at these positions."""
        return [self.names[j] for j in positions]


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
    graph = as_graph(graph)
    if isinstance(graph, Network):
        if graph not in _OF_NETWORKS:
            weights = graph.weights
            _OF_NETWORKS[graph] = Adjacency(graph.names, weights.indptr, weights.indices)
        return _OF_NETWORKS[graph]
    position = {name: j for j, name in enumerate(graph)}
    lists = [near.keys() - {name} if name in near else near for name, near in graph.adjacency()]
    ends = np.fromiter(map(position.__getitem__, chain.from_iterable(lists)), np.int32)
    return Adjacency(position, np.cumsum([0, *map(len, lists)]), ends)


def as_graph(graph: object) -> Graph:
    """An undirected networkx graph, or the network that a result holds."""
    if network := network_in(graph):
        return network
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
    return graph
