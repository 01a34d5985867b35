"""Which independences a distribution has, and which graphs it is Markov to or factorizes over."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.errors import ConvergenceError, InputError, one_of, quoted
from condgraph.core.network import Network
from condgraph.graph import limits
from condgraph.graph.adjacency import Graph, Name, Names, as_adjacency
from condgraph.graph.distributions import Distribution, JointTable, as_distribution, spread
from condgraph.graph.statements import Statement, local_statements, pair_statement
from condgraph.graph.subgraphs import maximal_cliques

Model: TypeAlias = Distribution | Network
_STEPS = 5_000
_OUT_OF_STEPS = 7  # lsqr's code


def dependence(distribution: Model, a: Names, b: Names, given: Names = ()) -> float:
    """How far `a` and `b` are from independent given `given`: from 0, if they are, up to 1.

    For a table it is the largest relative difference between p(a, b, c) p(c) and p(a, c) p(b, c),
    so a rare state counts as much as a common one. For a Gaussian it is the largest absolute
    correlation, given `given`, between a variable of `a` and one of `b`. Neither has units.

    Parameters
    ----------
    distribution : JointTable, Gaussian or Network
    a, b, given : name or collection of names

    Returns
    -------
    float

    Raises
    ------
    InputError
        If a name is unknown, or the sets overlap.

    Examples
    --------
    >>> round(dependence(JointTable([[3, 1], [1, 3]]), "x0", "x1"), 6)
    0.5
    """
    distribution = as_distribution(distribution)
    one, other, fixed = distribution.disjoint(a, b, given)
    return distribution.dependence_at(one, other, fixed) if one and other else 0.0


def is_independent(
    distribution: Model, a: Names, b: Names, given: Names = (), *, tol: float | None = None
) -> bool:
    """Whether `a` and `b` are independent given `given`, in a distribution that is known exactly.

    Parameters
    ----------
    distribution : JointTable, Gaussian, or a Gaussian, Ising or Potts Network
    a, b, given : a name, or a collection of names
    tol : float, optional
        The largest `dependence` that counts as none. By default it allows only for rounding.

    Returns
    -------
    bool

    Raises
    ------
    InputError
        If a name is unknown, or the sets overlap.

    Examples
    --------
    >>> xor = JointTable([[[1, 0], [0, 1]], [[0, 1], [1, 0]]], "abc")
    >>> is_independent(xor, "a", "b"), is_independent(xor, "a", "b", given="c")
    (True, False)
    """
    distribution = as_distribution(distribution)
    return dependence(distribution, a, b, given) <= distribution.tolerance(tol)


def is_markov(
    distribution: Model, graph: Graph, kind: str = "global", *, tol: float | None = None
) -> bool:
    """Whether a distribution has a graph's "pairwise", "local" or "global" Markov property.

    Global implies local, and local implies pairwise. Without zeros, the three are the same.

    Parameters
    ----------
    distribution : JointTable, Gaussian or Network
    graph : Network or networkx.Graph
    kind : {"global", "local", "pairwise"}
    tol : float, optional
        The largest `dependence` that counts as none. By default it allows only for rounding.

    Returns
    -------
    bool

    Raises
    ------
    InputError
        If the graph and the distribution have different variables.

    Examples
    --------
    >>> copies = JointTable([[[1, 0], [0, 0]], [[0, 0], [0, 1]]], "abc")
    >>> [is_markov(copies, nx.empty_graph("abc"), kind) for kind in ("pairwise", "local")]
    [True, False]
    """
    return next(markov_violations(distribution, graph, kind, tol=tol), None) is None


def markov_violations(
    distribution: Model, graph: Graph, kind: str = "global", *, tol: float | None = None
) -> Iterator[Statement]:
    """Lazily, statements of one of a graph's Markov properties that a distribution breaks.

    For "pairwise" and "local" these are all of them. For "global", they are those in a subset
    that implies the rest, so there are none exactly when the property holds.

    Parameters
    ----------
    distribution : JointTable, Gaussian or Network
    graph : Network or networkx.Graph
    kind : {"global", "local", "pairwise"}
    tol : float, optional
        The largest `dependence` that counts as none. By default it allows only for rounding.

    Returns
    -------
    iterator of Statement

    Raises
    ------
    InputError
        If the graph and the distribution have different variables.

    Examples
    --------
    >>> print(*markov_violations(JointTable([[3, 1], [1, 3]], "ab"), nx.empty_graph("ab")))
    a ⊥ b
    """
    distribution = as_distribution(distribution)
    kind, tol = one_of(("pairwise", "local", "global"), kind, "kind"), distribution.tolerance(tol)
    apart = non_edges(distribution, graph)
    if kind == "local":
        return _broken(distribution, local_statements(graph), tol)
    if kind == "global" and isinstance(distribution, JointTable) and not distribution.is_positive:
        return _broken(distribution, _strongest_statements(distribution, apart), tol)
    # By Hammersley and Clifford, these imply the global statements if there are no zeros.
    pairs = distribution.dependent_pairs(apart, tol)
    return (pair_statement(distribution.names, j, k) for j, k in pairs)


def _broken(
    distribution: Distribution, statements: Iterable[Statement], tol: float
) -> Iterator[Statement]:
    return (found for found in statements if dependence(distribution, *found) > tol)


def non_edges(distribution: Distribution, graph: Graph) -> Booleans:
    """The pairs that no edge joins, in the distribution's order of variables."""
    adjacency = as_adjacency(graph)
    if unmatched := sorted(set(adjacency.names) ^ set(distribution.names), key=str):
        raise InputError(
            f"Only one of the graph and the distribution has {quoted(unmatched)}. Give both the "
            "same variables, for example by making the distribution with names=list(graph)."
        )
    order = adjacency.positions(list(distribution.names))
    joined = adjacency.matrix(adjacency.mask([])).astype(bool).toarray()
    return ~joined[np.ix_(order, order)] & ~np.eye(len(order), dtype=bool)


def _strongest_statements(table: JointTable, apart: Booleans) -> Iterator[Statement]:
    """The separations to which no variable can be added on either side, even from the separator.

    The rest follow by decomposition and weak union. Each side is all the variables that are apart
    from the whole of the other, so it is an intersection of rows of `apart`.
    """
    unjoined = [frozenset(np.flatnonzero(row).tolist()) for row in apart]
    everything, sides = frozenset(range(len(apart))), set[frozenset[int]]()
    for own in unjoined:
        sides |= {own, *(side & own for side in sides)}
        limits.require(
            len(sides) // 2,
            limits.CELL_VISITS // max(table.probabilities.size, 2**12),
            "separations to test in a table of this size with zeros",
            "Test the local property, or whether it factorizes, which implies the global one.",
        )
    pairs = (
        (everything.intersection(*(unjoined[k] for k in b)), b)
        for b in sorted(sides - {frozenset()}, key=sorted)
    )
    return (
        Statement(table.named(a), table.named(b), table.named(everything - a - b))
        for a, b in pairs
        if min(a) < min(b)
    )


def pairwise_graph(distribution: Model, *, tol: float | None = None) -> nx.Graph[Name]:
    """The graph that joins two variables if they are dependent given all the others.

    It is the smallest one whose pairwise Markov property the distribution has.

    Parameters
    ----------
    distribution : JointTable, Gaussian or Network
    tol : float, optional
        The largest `dependence` that counts as none. By default it allows only for rounding.

    Returns
    -------
    networkx.Graph

    Raises
    ------
    InputError
        If a network stands for no Gaussian or joint table.

    Examples
    --------
    >>> list(pairwise_graph(JointTable([[3, 1], [1, 3]], "ab")).edges)
    [('a', 'b')]
    """
    distribution = as_distribution(distribution)
    names = distribution.names
    every_pair = np.ones((len(names), len(names)), bool)
    pairs = distribution.dependent_pairs(every_pair, distribution.tolerance(tol))
    graph: nx.Graph[Name] = nx.empty_graph(names)
    graph.add_edges_from((names[j], names[k]) for j, k in pairs)
    return graph


def minimal_graph(distribution: Model, *, tol: float | None = None) -> nx.Graph[Name]:
    """The smallest graph whose global Markov property the distribution has.

    If it exists it is `pairwise_graph`. It always does without zeros. A table with zeros can have
    several minimal graphs, none inside the others, and is then refused.

    Parameters
    ----------
    distribution : JointTable, Gaussian or Network
    tol : float, optional
        The largest `dependence` that counts as none. By default it allows only for rounding.

    Returns
    -------
    networkx.Graph

    Raises
    ------
    InputError
        If there is no single minimal graph.

    Examples
    --------
    >>> from condgraph.graph import Gaussian
    >>> list(minimal_graph(Gaussian(covariance=[[4, 2, 1], [2, 4, 2], [1, 2, 4]])).edges)
    [('x0', 'x1'), ('x1', 'x2')]
    """
    distribution = as_distribution(distribution)
    graph = pairwise_graph(distribution, tol=tol)
    if distribution.is_positive:
        return graph
    if (broken := next(markov_violations(distribution, graph, tol=tol), None)) is not None:
        raise InputError(
            "This table has zeros and no single minimal graph: the edges that every graph needs "
            f"imply {broken!r}, which is false. Use pairwise_graph for those edges, and is_markov "
            "to test a graph."
        )
    return graph


def factorizes(distribution: Model, graph: Graph, *, tol: float | None = None) -> bool:
    """Whether the distribution is a product of non-negative factors on the graph's cliques.

    That implies every Markov property. Without zeros it is the same as each of them. With zeros
    it is stronger, and needs two more things: each impossible state is ruled out by the values on
    some clique, and on the possible states, log p is a sum of terms on the cliques.

    Parameters
    ----------
    distribution : JointTable, Gaussian or Network
    graph : Network or networkx.Graph
    tol : float, optional
        The largest `dependence` that counts as none. By default it allows only for rounding.

    Returns
    -------
    bool

    Raises
    ------
    InputError
        If the graph and the distribution have different variables.

    Examples
    --------
    >>> import networkx as nx
    >>> copies = JointTable([[[1, 0], [0, 0]], [[0, 0], [0, 1]]], "abc")
    >>> factorizes(copies, nx.path_graph("abc")), factorizes(copies, nx.empty_graph("abc"))
    (True, False)
    """
    table = as_distribution(distribution)
    if not is_markov(table, graph, "pairwise", tol=tol):
        return False
    if not isinstance(table, JointTable) or table.is_positive:
        return True
    cliques = [table.positions(clique) for clique in maximal_cliques(graph)]
    limits.require(
        table.probabilities.size * len(cliques),
        limits.DESIGN_ENTRIES,
        "states times maximal cliques for a table with zeros",
        "Keep fewer variables, or merge levels.",
    )
    return _explains_zeros(table, cliques) and _log_misfit(table, cliques) <= table.tolerance(tol)


def _explains_zeros(table: JointTable, cliques: list[list[int]]) -> bool:
    allowed = np.ones(table.probabilities.shape, bool)
    for clique in cliques:
        allowed &= spread(table.margin(clique), clique, allowed.ndim) > 0
    return bool(table.probabilities[allowed].all())


def _log_misfit(table: JointTable, cliques: list[list[int]]) -> float:
    """The largest residual of log p after least squares on indicators of the cliques' states."""
    shape, possible = table.probabilities.shape, table.probabilities > 0
    target, blocks = np.log(table.probabilities[possible]), []
    for clique in cliques:
        sizes = [shape[j] for j in clique]
        states: Floats = spread(np.arange(np.prod(sizes)).reshape(sizes), clique, len(shape))
        columns = np.broadcast_to(states, shape)[possible]
        unit_norm = np.bincount(columns)[columns] ** -0.5
        blocks.append(sparse.csr_array((unit_norm, columns, np.arange(len(target) + 1))))
    design = sparse.hstack(blocks, format="csr")
    terms, reason = lsqr(design, target, atol=0, btol=0, conlim=0, iter_lim=_STEPS)[:2]
    if reason == _OUT_OF_STEPS:
        raise ConvergenceError("Rounding left the factorization undecided. Use is_markov.")
    return float(abs(target - design @ terms).max())
