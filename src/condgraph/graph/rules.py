"""What follows from statements by the rules that hold for every distribution.

The rules are symmetry, decomposition, weak union and contraction. Under them each statement is
equivalent to a few about single variables, so only those are searched (Matúš's elementary
statements). Sets of variables are bit masks here, and a single variable is a mask of one bit.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeAlias

from condgraph.core.errors import InputError
from condgraph.graph import limits
from condgraph.graph.names import Name
from condgraph.graph.statements import Statement

Triple: TypeAlias = tuple[int, int, int]


def closure(statements: Iterable[Statement], *, positive: bool = False) -> set[Statement]:
    """These statements and all that follow from them, for up to 10 variables.

    The rules are symmetry and:

    - decomposition: A ⊥ B, D | C gives A ⊥ B | C;
    - weak union: A ⊥ B, D | C gives A ⊥ B | C, D;
    - contraction: A ⊥ B | C and A ⊥ D | B, C give A ⊥ B, D | C.

    With `positive`, for distributions that have no zeros, there is also

    - intersection: A ⊥ B | C, D and A ⊥ D | B, C give A ⊥ B, D | C.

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
