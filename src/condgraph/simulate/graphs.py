"""The graph families on which methods are compared."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from inspect import getfullargspec
from itertools import combinations, pairwise
from typing import Any, TypeAlias

import networkx as nx
from numpy.random import Generator
from scipy.spatial import KDTree

from condgraph.core.errors import InputError, number_at_least
from condgraph.data.table import default_names
from condgraph.simulate.options import (
    Seed,
    Step,
    generator,
    probability,
    require_room_for_graph,
    whole_number,
)

Edges: TypeAlias = Iterable[tuple[int, int]]


def graph(
    kind: str,
    n_variables: int,
    *,
    degree: float | None = None,
    group_size: int | None = None,
    rewiring: float | None = None,
    random_state: Seed = 0,
) -> nx.Graph[str]:
    """A graph on the nodes x0, x1, ...

    Parameters
    ----------
    kind : str
        "chain", "grid", "star", "hub", "block", "nearest-neighbour", "random", "scale-free" or
        "small-world".
    n_variables : int
    degree : number, optional
        For a grid, 4 (the default) or 8. For a star, the centre's; by default it joins every node.
        For nearest-neighbour, the k of the mutual k nearest; 2 by default. The mean degree for
        random (3), scale-free (2) and small-world (4); the last two need an even one. A degree
        that the graph is too small for is lowered.
    group_size : int, optional
        The nodes in each hub (10) or block (5). The last group takes what is left.
    rewiring : float, optional
        For small-world, the chance that an edge of the ring is moved; 0.1 by default.
    random_state : int or Generator

    Returns
    -------
    networkx.Graph

    Raises
    ------
    InputError
        If the kind is unknown, or an option does not apply to it.

    Examples
    --------
    >>> list(graph("hub", 5, group_size=3).edges)
    [('x0', 'x1'), ('x0', 'x2'), ('x3', 'x4')]
    """
    kind = kind_name(kind)
    size = whole_number(n_variables, "n_variables")
    options = _options(kind, degree=degree, group_size=group_size, rewiring=rewiring)
    require_room_for_graph(size, 0)
    edges = _FAMILIES[kind](size, generator(random_state, Step.GRAPH), **options)
    names = default_names(size)
    result: nx.Graph[str] = nx.Graph()
    result.add_nodes_from(names)
    result.add_edges_from((names[j], names[k]) for j, k in edges)
    return result


def kind_name(kind: str) -> str:
    """The usual spelling of a kind of graph, or an InputError."""
    name = str(kind).lower().replace("_", "-").replace("neighbor", "neighbour")
    if name not in _FAMILIES:
        raise InputError(f"There is no graph of kind {kind!r}. Use one of {', '.join(_FAMILIES)}.")
    return name


def _options(kind: str, **options: Any) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if name not in getfullargspec(_FAMILIES[kind]).args:
            takers = [other for other, own in _FAMILIES.items() if name in getfullargspec(own).args]
            raise InputError(
                f"A {kind} graph has no {name}. Drop it, or use one of {', '.join(takers)}."
            )
    return given


def _chain(size: int, rng: Generator) -> Edges:
    return pairwise(range(size))


def _grid(size: int, rng: Generator, degree: int = 4) -> Edges:
    """The smallest square that holds the nodes, filled row by row."""
    if whole_number(degree, "degree") not in (4, 8):
        raise InputError(f"degree is {degree!r}. Give a grid 4, or 8 to add the diagonals.")
    require_room_for_graph(size, size * degree / 2)
    width = math.isqrt(size - 1) + 1
    for j in range(size):
        for down, across in [(0, 1), (1, 0), (1, -1), (1, 1)][: degree // 2]:
            k = j + down * width + across
            if 0 <= j % width + across < width and k < size:
                yield j, k


def _star(size: int, rng: Generator, degree: int | None = None) -> Edges:
    leaves = size if degree is None else whole_number(degree, "degree", least=0)
    return ((0, k) for k in range(1, min(leaves + 1, size)))


def _groups(size: int, group_size: int) -> Iterator[range]:
    return (range(size)[first : first + group_size] for first in range(0, size, group_size))


def _hub(size: int, rng: Generator, group_size: int = 10) -> Edges:
    group_size = whole_number(group_size, "group_size")
    return ((group[0], k) for group in _groups(size, group_size) for k in group[1:])


def _block(size: int, rng: Generator, group_size: int = 5) -> Edges:
    group_size = min(whole_number(group_size, "group_size"), size)
    require_room_for_graph(size, size * (group_size - 1) / 2)
    return (pair for group in _groups(size, group_size) for pair in combinations(group, 2))


def _nearest_neighbour(size: int, rng: Generator, degree: int = 2) -> Edges:
    """Uniform points in a square, joined if each is among the other's nearest."""
    degree = min(whole_number(degree, "degree", least=0), size - 1)
    require_room_for_graph(size, size * degree / 2)
    points = rng.random((size, 2))
    found = KDTree(points).query(points, k=degree + 1)[1]  # each point finds itself too
    nearest = [set(row) for row in found.reshape(size, -1).tolist()]
    return ((j, k) for j in range(size) for k in sorted(nearest[j]) if j < k and j in nearest[k])


def _random(size: int, rng: Generator, degree: float = 3) -> Edges:
    """Uniform among the graphs with this mean degree."""
    degree = number_at_least(0, degree, "degree", "it is the mean number of neighbours")
    n_edges = round(size * min(degree, size - 1) / 2)
    require_room_for_graph(size, n_edges)
    return nx.gnm_random_graph(size, n_edges, seed=_networkx_seed(rng)).edges


def _scale_free(size: int, rng: Generator, degree: int = 2) -> Edges:
    """Preferential attachment: each new node brings half of the mean degree."""
    # Beyond half of the nodes, the generator's edges get fewer again.
    brought = min(_even(degree), size) // 2
    require_room_for_graph(size, size * brought)
    if not brought:
        return ()
    return nx.barabasi_albert_graph(size, brought, seed=_networkx_seed(rng)).edges


def _small_world(size: int, rng: Generator, degree: int = 4, rewiring: float = 0.1) -> Edges:
    """A ring of near neighbours, with some edges moved at random."""
    degree, rewiring = min(_even(degree), size), probability(rewiring, "rewiring")
    require_room_for_graph(size, size * degree / 2)
    return nx.watts_strogatz_graph(size, degree, rewiring, seed=_networkx_seed(rng)).edges


def _even(degree: int) -> int:
    if whole_number(degree, "degree", least=0) % 2:
        raise InputError(f"degree is {degree}. This kind of graph needs an even one, such as 4.")
    return int(degree)


def _networkx_seed(rng: Generator) -> int:
    return int(rng.integers(2**63))


_FAMILIES: dict[str, Callable[..., Edges]] = {
    "chain": _chain,
    "grid": _grid,
    "star": _star,
    "hub": _hub,
    "block": _block,
    "nearest-neighbour": _nearest_neighbour,
    "random": _random,
    "scale-free": _scale_free,
    "small-world": _small_world,
}
