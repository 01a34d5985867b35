"""Statements of conditional independence, and those that a graph implies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, product

import numpy as np

from condgraph.core.errors import whole_number
from condgraph.graph import limits
from condgraph.graph.adjacency import Adjacency, Graph, as_adjacency
from condgraph.graph.names import Name, Names, check_disjoint, is_collection
from condgraph.graph.separation import pieces


@dataclass(frozen=True, init=False, eq=False, repr=False, slots=True)
class Statement:
    """The claim that `a` and `b` are independent given `given`.

    Each part is a name or a collection of names, and is kept as a frozenset. Put a name that is a
    tuple in a list. Swapping the sides gives an equal statement. It unpacks into its three parts,
    as in ``separates(graph, *statement)``.

    >>> print(Statement("a", ["c", "d"], given="b"))
    a ⊥ c, d | b
    >>> Statement("a", "b") == Statement("b", "a")
    True
    """

    a: frozenset[Name]
    b: frozenset[Name]
    given: frozenset[Name]

    def __init__(self, a: Names, b: Names, given: Names = ()) -> None:
        for part, names in (("a", a), ("b", b), ("given", () if given is None else given)):
            object.__setattr__(self, part, frozenset(names if is_collection(names) else [names]))
        if len(self.a | self.b | self.given) < len(self.a) + len(self.b) + len(self.given):
            check_disjoint(*self)

    def __iter__(self) -> Iterator[frozenset[Name]]:
        return iter((self.a, self.b, self.given))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Statement) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[frozenset[Name], ...]:
        return frozenset((self.a, self.b)), self.given

    def __repr__(self) -> str:
        a, b, given = (sorted(part, key=str) for part in self)
        return f"Statement({a}, {b}, given={given})"

    def __str__(self) -> str:
        a, b, given = (", ".join(sorted(map(str, part))) for part in self)
        return f"{a} ⊥ {b} | {given}" if self.given else f"{a} ⊥ {b}"


def pairwise_statements(graph: Graph) -> Iterator[Statement]:
    """Lazily, for each pair that no edge joins: they are independent given all the others.

    >>> import networkx as nx
    >>> print(*pairwise_statements(nx.path_graph("abc")))
    a ⊥ c | b
    """
    adjacency = as_adjacency(graph)
    names = adjacency.names
    pairs = ((j, k) for j in range(adjacency.size) for k in _strangers(adjacency, j) if j < k)
    return (pair_statement(names, j, k) for j, k in pairs)


def pair_statement(names: Sequence[Name], j: int, k: int) -> Statement:
    return Statement([names[j]], [names[k]], {*names} - {names[j], names[k]})


def local_statements(graph: Graph) -> Iterator[Statement]:
    """Lazily, for each variable: given its neighbours, it is independent of the rest, if any.

    >>> import networkx as nx
    >>> print(next(local_statements(nx.path_graph("abcd"))))
    a ⊥ c, d | b
    """
    adjacency = as_adjacency(graph)
    return (
        Statement([name], adjacency.named(rest), adjacency.named(adjacency.neighbours(j)))
        for j, name in enumerate(adjacency.names)
        if (rest := _strangers(adjacency, j))
    )


def _strangers(adjacency: Adjacency, j: int) -> list[int]:
    return np.flatnonzero(~adjacency.mask([j, *adjacency.neighbours(j)])).tolist()


def global_statements(
    graph: Graph, *, max_variables: int = limits.GLOBAL_VARIABLES
) -> Iterator[Statement]:
    """Lazily, every separation in the graph, once each, starting with those that are given least.

    There can be nearly 4 ** n_variables / 2, so more than `max_variables` are refused.

    >>> import networkx as nx
    >>> print(*global_statements(nx.cycle_graph("abcd")), sep="; ")
    b ⊥ d | a, c; a ⊥ c | b, d
    """
    adjacency = as_adjacency(graph)
    limits.require(
        adjacency.size,
        whole_number(1, max_variables, "max_variables"),
        "variables to list the global statements",
        "Ask about one separation at a time, or list the local or pairwise statements.",
    )
    return (
        Statement(adjacency.named(a), adjacency.named(b), adjacency.named(given))
        for given in _subsets(range(adjacency.size))
        for a, b in _sides(pieces(adjacency, list(given)))
    )


def _sides(parts: list[list[int]]) -> Iterator[tuple[list[int], list[int]]]:
    """Each piece gives some of its variables to one side or the other. The first goes to `a`."""
    for first, part in enumerate(parts[:-1]):
        for shares in product(*map(_shares, parts[first + 1 :])):
            to_a, to_b = zip(*shares, strict=True)
            if b := [*chain(*to_b)]:
                yield from (([*own, *chain(*to_a)], b) for own in _subsets(part, least=1))


def _shares(part: list[int]) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    yield (), ()
    for some in _subsets(part, least=1):
        yield from (((), some), (some, ()))


def _subsets(items: Sequence[int], least: int = 0) -> Iterator[tuple[int, ...]]:
    return chain.from_iterable(combinations(items, size) for size in range(least, len(items) + 1))
