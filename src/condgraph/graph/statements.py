"""Statements of conditional independence: those that a graph makes, and what follows from some.

The rules are symmetry, decomposition, weak union and contraction. Under them each statement is
equivalent to a few about single variables, so only those are searched (Matúš's elementary
statements). Sets of variables are bit masks here, and a single variable is a mask of one bit.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, product
from typing import TypeAlias

import numpy as np

from condgraph.core.errors import InputError, whole_number
from condgraph.graph import limits
from condgraph.graph.adjacency import (
    Adjacency,
    Graph,
    Name,
    Names,
    as_adjacency,
    check_disjoint,
    is_collection,
)
from condgraph.graph.separation import pieces

Triple: TypeAlias = tuple[int, int, int]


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

    Parameters
    ----------
    graph : Network or networkx.Graph

    Returns
    -------
    iterator of Statement

    Raises
    ------
    InputError
        If the graph is directed.

    Examples
    --------
    >>> import networkx as nx
    >>> print(*pairwise_statements(nx.path_graph("abc")))
    a ⊥ c | b
    """
    adjacency = as_adjacency(graph)
    names = adjacency.names
    pairs = ((j, k) for j in range(adjacency.size) for k in _non_neighbours(adjacency, j) if j < k)
    return (pair_statement(names, j, k) for j, k in pairs)


def pair_statement(names: Sequence[Name], j: int, k: int) -> Statement:
    return Statement([names[j]], [names[k]], {*names} - {names[j], names[k]})


def local_statements(graph: Graph) -> Iterator[Statement]:
    """Lazily, for each variable: given its neighbours, it is independent of the rest, if any.

    Parameters
    ----------
    graph : Network or networkx.Graph

    Returns
    -------
    iterator of Statement

    Raises
    ------
    InputError
        If the graph is directed.

    Examples
    --------
    >>> import networkx as nx
    >>> print(next(local_statements(nx.path_graph("abcd"))))
    a ⊥ c, d | b
    """
    adjacency = as_adjacency(graph)
    return (
        Statement([name], adjacency.named(rest), adjacency.named(adjacency.neighbours(j)))
        for j, name in enumerate(adjacency.names)
        if (rest := _non_neighbours(adjacency, j))
    )


def _non_neighbours(adjacency: Adjacency, j: int) -> list[int]:
    return np.flatnonzero(~adjacency.mask([j, *adjacency.neighbours(j)])).tolist()


def global_statements(
    graph: Graph, *, max_variables: int = limits.GLOBAL_VARIABLES
) -> Iterator[Statement]:
    """Lazily, every separation in the graph, once each, starting with those that are given least.

    Parameters
    ----------
    graph : Network or networkx.Graph
    max_variables : int
        A limit, because there can be nearly 4 ** n_variables / 2 statements.

    Returns
    -------
    iterator of Statement

    Raises
    ------
    InputError
        If `max_variables` is exceeded.

    Examples
    --------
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


def closure(statements: Iterable[Statement], *, positive: bool = False) -> set[Statement]:
    """These statements and all that follow from them, for up to 10 variables.

    The rules are symmetry and:

    - decomposition: A ⊥ B, D | C gives A ⊥ B | C;
    - weak union: A ⊥ B, D | C gives A ⊥ B | C, D;
    - contraction: A ⊥ B | C and A ⊥ D | B, C give A ⊥ B, D | C.

    With `positive`, for distributions that have no zeros, there is also

    - intersection: A ⊥ B | C, D and A ⊥ D | B, C give A ⊥ B, D | C.

    Parameters
    ----------
    statements : iterable of Statement
    positive : bool

    Returns
    -------
    set of Statement

    Raises
    ------
    InputError
        If there are too many variables.

    Examples
    --------
    >>> print(*sorted(map(str, closure([Statement("a", ["b", "c"])]))), sep="; ")
    a ⊥ b; a ⊥ b | c; a ⊥ b, c; a ⊥ c; a ⊥ c | b
    """
    names, triples = _as_masks(statements, limits.CLOSURE_VARIABLES)
    known, full = _closed(triples, len(names), positive), 2 ** len(names) - 1
    sets = [frozenset(n for j, n in enumerate(names) if mask >> j & 1) for mask in range(full + 1)]
    return {
        Statement(sets[a], sets[b], sets[given])
        for given in {given for _, _, given in known}
        for a in _submasks(full & ~given)
        for b in _submasks(full & ~given & ~a & -(a & -a))  # `a` holds the first variable
        if known.issuperset(_elementary(a, b, given))
    }


def implies(
    statements: Iterable[Statement], conclusion: Statement, *, positive: bool = False
) -> bool:
    """Whether `conclusion` follows by the rules of `closure`, for up to 12 variables.

    False means only that these rules cannot derive it: no finite set of rules derives everything.

    Parameters
    ----------
    statements : iterable of Statement
    conclusion : Statement
    positive : bool

    Returns
    -------
    bool

    Raises
    ------
    InputError
        If there are too many variables.

    Examples
    --------
    >>> premises = [Statement("a", "b", given="c"), Statement("a", "c", given="b")]
    >>> [implies(premises, Statement("a", "b"), positive=flag) for flag in (False, True)]
    [False, True]
    """
    every = chain([conclusion], statements)
    names, (wanted, *triples) = _as_masks(every, limits.IMPLICATION_VARIABLES)
    return _closed(triples, len(names), positive).issuperset(_elementary(*wanted))


def _as_masks(statements: Iterable[Statement], limit: int) -> tuple[list[Name], list[Triple]]:
    bit, triples = dict[Name, int](), []
    for statement in statements:
        if not isinstance(statement, Statement):
            raise InputError(f"{statement!r} is not a statement. Give a list of Statement(a, b).")
        names = statement.a | statement.b | statement.given
        limits.require(len(names | bit.keys()), limit, "variables", "Keep fewer statements.")
        for name in sorted(names - bit.keys(), key=str):
            bit[name] = 1 << len(bit)
        a, b, given = (sum(bit[name] for name in part) for part in statement)
        triples.append((a, b, given))
    return list(bit), triples


def _closed(triples: list[Triple], size: int, positive: bool) -> set[Triple]:
    """Every statement about single variables that follows, with its sides in both orders."""
    known, waiting = set[Triple](), [found for triple in triples for found in _elementary(*triple)]
    while waiting:
        if (triple := waiting.pop()) in known:
            continue
        known.add(triple)
        i, j, given = triple
        waiting.append((j, i, given))
        for k in _bits((2**size - 1) & ~i & ~j):
            rest = given & ~k
            # i ⊥ j, k | rest is the statement about j and then the one about k, in either order.
            if (i, k, rest if k & given else rest | j) in known or (
                positive and k & given and (i, k, rest | j) in known
            ):
                waiting += (i, j, rest), (i, j, rest | k), (i, k, rest), (i, k, rest | j)
    return known


def _elementary(a: int, b: int, given: int) -> Iterator[Triple]:
    """The chain rule: each pair, given also the earlier variables of both sides."""
    return ((i, j, given | (a & (i - 1)) | (b & (j - 1))) for i in _bits(a) for j in _bits(b))


def _bits(mask: int) -> Iterator[int]:
    while mask:
        yield (lowest := mask & -mask)
        mask ^= lowest


def _submasks(mask: int) -> Iterator[int]:
    """All but the empty one."""
    part = mask
    while part:
        yield part
        part = (part - 1) & mask
