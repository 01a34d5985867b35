"""Paths, along which variables inform each other, and cliques, which may share a factor."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise, takewhile

import networkx as nx
import numpy as np
from scipy.sparse import csgraph

from condgraph.core.errors import whole_number
from condgraph.graph import limits
from condgraph.graph.adjacency import Adjacency, Graph, Name, Names, as_adjacency


def is_path(graph: Graph, variables: Iterable[Name]) -> bool:
    """Whether an edge joins each variable to the next.

    Parameters
    ----------
    graph : Network or networkx.Graph
    variables : sequence of names

    Returns
    -------
    bool

    Raises
    ------
    InputError
        If a name is unknown.

    Examples
    --------
    >>> is_path(nx.path_graph("abc"), ["a", "c"])
    False
    """
    adjacency = as_adjacency(graph)
    steps = [adjacency.position(name) for name in variables]
    return bool(steps) and all(k in adjacency.neighbours(j) for j, k in pairwise(steps))


def shortest_path(graph: Graph, a: Names, b: Names, given: Names = ()) -> list[Name] | None:
    """A path with the fewest edges from `a` to `b` that avoids `given`, or None if it separates.

    Parameters
    ----------
    graph : Network or networkx.Graph
    a, b, given : name or collection of names

    Returns
    -------
    list of names, or None

    Raises
    ------
    InputError
        If a name is unknown, or the sets overlap.

    Examples
    --------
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

    They avoid `given`, and have at most `max_length` edges.

    Parameters
    ----------
    graph : Network or networkx.Graph
    a, b : name
    given : name or collection of names
    max_length : int, optional
    limit : int

    Returns
    -------
    iterator of lists of names

    Raises
    ------
    InputError
        On asking for more than `limit` paths.

    Examples
    --------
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


def is_clique(graph: Graph, variables: Names, *, maximal: bool = False) -> bool:
    """Whether an edge joins every pair of these and, if `maximal`, no other can be added.

    Parameters
    ----------
    graph : Network or networkx.Graph
    variables : name or collection of names
    maximal : bool

    Returns
    -------
    bool

    Raises
    ------
    InputError
        If a name is unknown.

    Examples
    --------
    >>> triangle = nx.cycle_graph("abc")
    >>> is_clique(triangle, ["a", "b"]), is_clique(triangle, ["a", "b"], maximal=True)
    (True, False)
    """
    adjacency = as_adjacency(graph)
    members, beside_all = set(adjacency.positions(variables)), set(range(adjacency.size))
    for j in members:
        beside_all &= {j, *adjacency.neighbours(j)}
    return members == beside_all if maximal else members <= beside_all


def cliques(
    graph: Graph, max_size: int | None = None, *, limit: int = limits.CLIQUES
) -> list[list[Name]]:
    """Every clique of up to `max_size` variables, single ones included, largest first.

    Parameters
    ----------
    graph : Network or networkx.Graph
    max_size : int, optional
    limit : int

    Returns
    -------
    list of lists of names

    Raises
    ------
    InputError
        If there are more than `limit` cliques of three or more variables.

    Examples
    --------
    >>> cliques(nx.path_graph("abc"))
    [['a', 'b'], ['b', 'c'], ['a'], ['b'], ['c']]
    """
    adjacency = as_adjacency(graph)
    largest = adjacency.size if max_size is None else whole_number(1, max_size, "max_size")
    earlier = [{k for k in adjacency.neighbours(j) if k < j} for j in range(adjacency.size)]

    # networkx lists cliques breadth first, which in a dense graph fills the memory before the
    # limit is reached. Here each follows all of its subsets, so the depth is under log2(limit).
    def extended(clique: list[int], candidates: set[int]) -> Iterator[list[int]]:
        for j in sorted(candidates):
            yield (larger := [j, *clique])
            if len(larger) < largest:
                yield from extended(larger, candidates & earlier[j])

    remedy = "Lower max_size, ask for the maximal cliques, or raise the limit."
    return _listed(adjacency, extended([], set(range(adjacency.size))), limit, remedy)


def maximal_cliques(graph: Graph, *, limit: int = limits.CLIQUES) -> list[list[Name]]:
    """The cliques to which no variable can be added, largest first.

    Parameters
    ----------
    graph : Network or networkx.Graph
    limit : int

    Returns
    -------
    list of lists of names

    Raises
    ------
    InputError
        If there are more than `limit` cliques of three or more variables.

    Examples
    --------
    >>> maximal_cliques(nx.Graph(["ab", "bc", "ac", "cd"]))
    [['a', 'b', 'c'], ['c', 'd']]
    """
    adjacency = as_adjacency(graph)
    found = map(sorted, nx.find_cliques(adjacency.numbered()))
    return _listed(adjacency, found, limit, "Use a sparser network, or raise the limit.")


def _listed(
    adjacency: Adjacency, found: Iterable[list[int]], limit: int, remedy: str
) -> list[list[Name]]:
    limit, kept, n_large = whole_number(1, limit, "limit"), [], 0
    for clique in found:
        n_large += len(clique) > 2  # the others are no more numerous than the nodes and edges
        limits.require(n_large, limit, "cliques of three or more variables", remedy)
        kept.append(clique)
    return [adjacency.named(clique) for clique in sorted(sorted(kept), key=len, reverse=True)]
