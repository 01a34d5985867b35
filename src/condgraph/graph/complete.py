"""Cliques: the sets of variables that are all adjacent, and so may share a factor."""

from collections.abc import Iterable, Iterator

import networkx as nx

from condgraph.core.errors import whole_number
from condgraph.graph import limits
from condgraph.graph.adjacency import Adjacency, Graph, as_adjacency
from condgraph.graph.names import Name, Names


def is_clique(graph: Graph, variables: Names, *, maximal: bool = False) -> bool:
    """Whether an edge joins every pair of these and, if `maximal`, no other can be added.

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

    More than `limit` cliques of three or more variables are refused.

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

    More than `limit` cliques of three or more variables are refused.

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
