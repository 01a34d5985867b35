"""Whether a distribution is a product of factors on a graph's cliques."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from condgraph.core.arrays import Floats
from condgraph.core.errors import ConvergenceError
from condgraph.graph import limits
from condgraph.graph.adjacency import Graph
from condgraph.graph.complete import maximal_cliques
from condgraph.graph.markov import Model, is_markov
from condgraph.graph.products import as_distribution
from condgraph.graph.table import JointTable, spread

_STEPS = 5_000
_OUT_OF_STEPS = 7  # lsqr's code


def factorizes(distribution: Model, graph: Graph, *, tol: float | None = None) -> bool:
    """Whether the distribution is a product of non-negative factors on the graph's cliques.

    That implies every Markov property. Without zeros it is the same as each of them. With zeros
    it is stronger, and needs two more things: each impossible state is ruled out by the values on
    some clique, and on the possible states, log p is a sum of terms on the cliques.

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
