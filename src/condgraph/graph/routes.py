"""Paths: the routes by which one variable can carry information about another."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise, takewhile

import networkx as nx
import numpy as np
from scipy.sparse import csgraph

from condgraph.core.errors import whole_number
from condgraph.graph import limits
from condgraph.graph.adjacency import Graph, as_adjacency
from condgraph.graph.names import Name, Names


def is_path(graph: Graph, variables: Iterable[Name]) -> bool:
    """Whether an edge joins each variable to the next.

    >>> is_path(nx.path_graph("abc"), ["a", "c"])
    False
    """
    adjacency = as_adjacency(graph)
    steps = [adjacency.position(name) for name in variables]
    return bool(steps) and all(k in adjacency.neighbours(j) for j, k in pairwise(steps))


def shortest_path(graph: Graph, a: Names, b: Names, given: Names = ()) -> list[Name] | None:
    """A path with the fewest edges from `a` to `b` that avoids `given`, or None if it separates.

    >>> shortest_path(nx.cycle_graph("abcde"), "a", "c", given="b")
    ['a', 'e', 'd', 'c']
    """
    adjacency = as_adjacency(graph)
    start, goal, blocked = adjacency.disjoint(a, b, given)
    if not start or not goal:
        return None
    matrix = adjacency.matrix(adjacency.mask(blocked))
    distances, towards_goal, _ = csgraph.dijkstra(
        matrix, indices=goal, return_predecessors=True, min_only=True
    )
    path = [min(start, key=lambda j: (distances[j], j))]
    if np.isinf(distances[path[0]]):
        return None
    while distances[path[-1]]:
        path.append(towards_goal[path[-1]])
    return adjacency.named(path)


def paths(
    graph: Graph,
    a: Name,
    b: Name,
    given: Names = (),
    *,
    max_length: int | None = None,
    limit: int = limits.LISTED,
) -> Iterator[list[Name]]:
    """Every path between two variables that repeats none, lazily and shortest first.

    They avoid `given`, and have at most `max_length` edges. Asking for more than `limit` of them
    raises InputError.

    >>> list(paths(nx.cycle_graph("abcde"), "a", "c"))
    [['a', 'b', 'c'], ['a', 'e', 'd', 'c']]
    """
    adjacency = as_adjacency(graph)
    *ends, blocked = adjacency.disjoint(a, b, given)
    start, goal = (adjacency.position(adjacency.named(end)) for end in ends)
    longest = adjacency.size if max_length is None else whole_number(1, max_length, "max_length")

    def found() -> Iterator[list[Name]]:
        # Unlike a depth-first search, this never spends exponential time in dead ends.
        every = nx.shortest_simple_paths(adjacency.numbered(without=blocked), start, goal)
        with suppress(nx.NetworkXNoPath):
            yield from map(adjacency.named, takewhile(lambda path: len(path) <= longest + 1, every))

    remedy = "Lower max_length, or raise the limit."
    return limits.at_most(whole_number(1, limit, "limit"), found(), "paths", remedy)
