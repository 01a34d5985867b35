"""Blankets, separators and cutsets: what is left connected when variables are deleted."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, combinations
from math import comb

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from condgraph.core.arrays import Booleans
from condgraph.core.errors import whole_number
from condgraph.core.network import Network
from condgraph.graph import limits
from condgraph.graph.adjacency import (
    Adjacency,
    Graph,
    Name,
    Names,
    as_adjacency,
    as_graph,
    check_disjoint,
    chosen,
)


def markov_blanket(graph: Graph, variables: Names) -> list[Name]:
    """The neighbours of a variable or a set. Given them, it is independent of all the rest.

    Parameters
    ----------
    graph : Network or networkx.Graph
    variables : name or collection of names

    Returns
    -------
    list of names

    Raises
    ------
    InputError
        If a name is unknown.

    Examples
    --------
    >>> markov_blanket(nx.path_graph("abcde"), ["b", "c"])
    ['a', 'd']
    """
    graph = as_graph(graph)
    if isinstance(graph, Network):
        adjacency = as_adjacency(graph)
        own = adjacency.positions(variables)
        return adjacency.named(sorted({k for j in own for k in adjacency.neighbours(j)} - {*own}))
    # Converting all of it would cost far more than this answer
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

    Returns
    -------
    bool

    Raises
    ------
    InputError
        If a name is unknown, or the sets overlap.

    Examples
    --------
    >>> square = nx.cycle_graph("abcd")
    >>> separates(square, "a", "c", given="b"), separates(square, "a", "c", given=["b", "d"])
    (False, True)
    """
    graph = as_graph(graph)
    if isinstance(graph, Network):
        adjacency = as_adjacency(graph)
        start, goal, blocked = adjacency.disjoint(a, b, given)
        return not adjacency.reached(start, adjacency.mask(blocked))[goal].any()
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

    Parameters
    ----------
    graph : Network or networkx.Graph
    given : name or collection of names

    Returns
    -------
    list of lists of names

    Raises
    ------
    InputError
        If a name is unknown.

    Examples
    --------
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

    Parameters
    ----------
    graph : Network or networkx.Graph
    variables : name or collection of names

    Returns
    -------
    bool

    Raises
    ------
    InputError
        If a name is unknown.

    Examples
    --------
    >>> is_cutset(nx.path_graph("abc"), "b")
    True
    """
    return len(components(graph, variables)) > 1


def cutsets(
    graph: Graph, max_size: int | None = None, *, limit: int = limits.CUTSET_CANDIDATES
) -> Iterator[list[Name]]:
    """Every cutset of up to `max_size` variables, lazily and smallest first.

    In a graph that is already in pieces, the empty set is one.

    Parameters
    ----------
    graph : Network or networkx.Graph
    max_size : int, optional
    limit : int

    Returns
    -------
    iterator of lists of names

    Raises
    ------
    InputError
        If there are more than `limit` sets to try.

    Examples
    --------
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

    Parameters
    ----------
    graph : Network or networkx.Graph

    Returns
    -------
    list of names

    Raises
    ------
    InputError
        If the graph is directed.

    Examples
    --------
    >>> cut_vertices(nx.path_graph("abcd"))
    ['b', 'c']
    """
    adjacency = as_adjacency(graph)
    return adjacency.named(sorted(nx.articulation_points(adjacency.numbered())))


def minimal_separator(graph: Graph, a: Names, b: Names) -> list[Name] | None:
    """A separator of `a` and `b` with the fewest variables, or None if an edge joins them.

    Of several, it is the nearest to `a`. It is empty if no path joins the two.

    Parameters
    ----------
    graph : Network or networkx.Graph
    a, b : name or collection of names

    Returns
    -------
    list of names, or None

    Raises
    ------
    InputError
        If a name is unknown, or the sets overlap.

    Examples
    --------
    >>> import networkx as nx
    >>> minimal_separator(nx.Graph(["ab", "ac", "bd", "cd", "de"]), "a", "e")
    ['d']
    """
    adjacency = as_adjacency(graph)
    start, goal = adjacency.disjoint(a, b)
    if adjacency.boundary(adjacency.mask(start))[goal].any():
        return None
    capacities = _flow_network(adjacency, start, goal)
    source, sink = 2 * adjacency.size, 2 * adjacency.size + 1
    spare = capacities - csgraph.maximum_flow(capacities, source, sink).flow
    reached = np.zeros(sink + 1, bool)
    reached[csgraph.breadth_first_order(spare > 0, source, return_predecessors=False)] = True
    entered, left = reached[:source].reshape(2, -1)
    return adjacency.members(entered & ~left)


def _flow_network(
    adjacency: Adjacency, start: list[int], goal: list[int]
) -> "sparse.csr_array[np.int32]":
    """Variable j is an arc of capacity 1 from j to size + j, so a minimum cut is a separator."""
    size, edges = adjacency.size, adjacency.matrix(adjacency.mask(goal)).tocoo()
    own, first, last = np.arange(size), np.array(start, int), np.array(goal, int)
    tails = np.concatenate([own, size + edges.row, np.full_like(first, 2 * size), last])
    heads = np.concatenate([size + own, edges.col, size + first, np.full_like(last, 2 * size + 1)])
    capacity = np.where(np.arange(len(tails)) < size, 1, size).astype(np.int32)
    ends = tails.astype(np.int32), heads.astype(np.int32)
    return sparse.csr_array((capacity, ends), shape=(2 * size + 2, 2 * size + 2))


def minimal_separators(
    graph: Graph, a: Names, b: Names, *, limit: int = limits.LISTED
) -> Iterator[list[Name]]:
    """Every separator of `a` and `b` from which no variable can be dropped, lazily.

    Parameters
    ----------
    graph : Network or networkx.Graph
    a, b : name or collection of names
    limit : int

    Returns
    -------
    iterator of lists of names

    Raises
    ------
    InputError
        On asking for more than `limit` separators.

    Examples
    --------
    >>> import networkx as nx
    >>> list(minimal_separators(nx.Graph(["ab", "ac", "bd", "cd", "de"]), "a", "e"))
    [['b', 'c'], ['d']]
    """
    adjacency = as_adjacency(graph)
    found = map(adjacency.members, _separators(adjacency, *adjacency.disjoint(a, b)))
    remedy = "Ask for just the smallest, or raise the limit."
    return limits.at_most(whole_number(1, limit, "limit"), found, "separators", remedy)


def _separators(adjacency: Adjacency, start: list[int], goal: list[int]) -> Iterator[Booleans]:
    """Each one comes from an earlier one, by moving one of its variables to the side of `start`."""
    beside_goal = adjacency.boundary(adjacency.mask(goal))

    def nearest_to(side: Booleans) -> Booleans:
        return adjacency.boundary(adjacency.reached(goal, adjacency.boundary(side)))

    def successors() -> Iterator[Booleans]:
        yield nearest_to(adjacency.mask(start))
        while waiting:
            separator = adjacency.mask(list(waiting.popleft()))
            side = adjacency.reached(start, separator)
            for j in np.flatnonzero(separator & ~beside_goal).tolist():
                yield nearest_to(side | adjacency.mask([j]))

    seen, waiting = set[tuple[int, ...]](), deque[tuple[int, ...]]()
    if beside_goal[start].any():
        return
    for separator in successors():
        if (key := tuple(np.flatnonzero(separator).tolist())) not in seen:
            seen.add(key)
            waiting.append(key)
            yield separator
