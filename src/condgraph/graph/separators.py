"""The sets that separate two sides and have no variable to spare."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from condgraph.core.arrays import Booleans
from condgraph.core.errors import whole_number
from condgraph.graph import limits
from condgraph.graph.adjacency import Adjacency, Graph, as_adjacency
from condgraph.graph.names import Name, Names


def minimal_separator(graph: Graph, a: Names, b: Names) -> list[Name] | None:
    """A separator of `a` and `b` with the fewest variables, or None if an edge joins them.

    Of several, it is the nearest to `a`. It is empty if no path joins the two.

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

    Asking for more than `limit` of them raises InputError.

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
