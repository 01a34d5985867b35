"""Blankets, separation and cutsets: what is left connected when variables are deleted."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, combinations
from math import comb

import networkx as nx
import numpy as np

from condgraph.core.errors import whole_number
from condgraph.core.network import Network
from condgraph.graph import limits
from condgraph.graph.adjacency import Adjacency, Graph, as_adjacency, check_undirected
from condgraph.graph.names import Name, Names, check_disjoint, chosen


def markov_blanket(graph: Graph, variables: Names) -> list[Name]:
    """The neighbours of a variable or a set. Given them, it is independent of all the rest.

    >>> markov_blanket(nx.path_graph("abcde"), ["b", "c"])
    ['a', 'd']
    """
    if isinstance(graph, Network):
        adjacency = as_adjacency(graph)
        own = adjacency.positions(variables)
        return adjacency.named(sorted({k for j in own for k in adjacency.neighbours(j)} - {*own}))
    check_undirected(graph)  # converting all of it would cost far more than this answer
    inside = dict.fromkeys(chosen(variables, graph))
    return list(
        dict.fromkeys(near for name in inside for near in graph[name] if near not in inside)
    )


def separates(graph: Graph, a: Names, b: Names, given: Names = ()) -> bool:
    """Whether every path from `a` to `b` passes through `given`.

    If so, `a` and `b` are independent given `given` in every distribution that factorizes over the
    graph. The time is linear in the size of the graph.

    Parameters
    ----------
    graph : Network or networkx.Graph
        If a network has hidden variables, they count as given too.
    a, b, given : a name, or a collection of names
        They must not overlap.

    Examples
    --------
    >>> square = nx.cycle_graph("abcd")
    >>> separates(square, "a", "c", given="b"), separates(square, "a", "c", given=["b", "d"])
    (False, True)
    """
    if isinstance(graph, Network):
        adjacency = as_adjacency(graph)
        start, goal, blocked = adjacency.disjoint(a, b, given)
        return not adjacency.reached(start, adjacency.mask(blocked))[goal].any()
    check_undirected(graph)
    check_disjoint(*(groups := [chosen(names, graph) for names in (a, b, given)]))
    return not _searches_meet(dict(graph.adjacency()), *map(set, groups))


def _searches_meet(
    neighbours: Mapping[Name, Iterable[Name]], one: set[Name], other: set[Name], blocked: set[Name]
) -> bool:
    """Search from both sides at once, which costs far less than converting a networkx graph."""
    seen = one | other | blocked
    while one and other:
        smaller, other = sorted((one, other), key=len)
        one = set().union(*map(neighbours.__getitem__, smaller))
        if not one.isdisjoint(other):
            return True
        one = one - seen
        seen |= one
    return False


def components(graph: Graph, given: Names = ()) -> list[list[Name]]:
    """The pieces that deleting `given` leaves. Given it, they are mutually independent.

    >>> components(nx.path_graph("abcd"), given="c")
    [['a', 'b'], ['d']]
    """
    adjacency = as_adjacency(graph)
    return [adjacency.named(piece) for piece in pieces(adjacency, adjacency.positions(given))]


def pieces(adjacency: Adjacency, deleted: list[int]) -> list[list[int]]:
    blocked = adjacency.mask(deleted)
    left, found = np.flatnonzero(~blocked), dict[int, list[int]]()
    for j, label in zip(left.tolist(), adjacency.labels(blocked)[left].tolist(), strict=True):
        found.setdefault(label, []).append(j)
    return list(found.values())


def is_cutset(graph: Graph, variables: Names) -> bool:
    """Whether deleting these variables leaves at least two pieces.

    >>> is_cutset(nx.path_graph("abc"), "b")
    True
    """
    return len(components(graph, variables)) > 1


def cutsets(
    graph: Graph, max_size: int | None = None, *, limit: int = limits.CUTSET_CANDIDATES
) -> Iterator[list[Name]]:
    """Every cutset of up to `max_size` variables, lazily and smallest first.

    In a graph that is already in pieces, the empty set is one. If there are more than `limit` sets
    to try, the call is refused.

    >>> list(cutsets(nx.cycle_graph("abcd")))
    [['a', 'c'], ['b', 'd']]
    """
    adjacency, limit = as_adjacency(graph), whole_number(1, limit, "limit")
    largest = adjacency.size if max_size is None else whole_number(0, max_size, "max_size")
    sizes = range(min(largest, adjacency.size - 2) + 1)
    for count in accumulate(comb(adjacency.size, size) for size in sizes):
        remedy = "Lower max_size, or ask for cut vertices or minimal separators."
        limits.require(count, limit, "sets to try", remedy)
    sets = (list(found) for size in sizes for found in combinations(range(adjacency.size), size))
    return (adjacency.named(found) for found in sets if len(pieces(adjacency, found)) > 1)


def cut_vertices(graph: Graph) -> list[Name]:
    """The variables whose deletion alone splits their piece of the graph.

    >>> cut_vertices(nx.path_graph("abcd"))
    ['b', 'c']
    """
    adjacency = as_adjacency(graph)
    return adjacency.named(sorted(nx.articulation_points(adjacency.numbered())))
