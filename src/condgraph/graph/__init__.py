"""What a graph says about conditional independence, and whether a distribution agrees.

A graph is a `Network` or an undirected networkx graph, and variables go by name.
"""

from condgraph.graph.complete import cliques, is_clique, maximal_cliques
from condgraph.graph.factorization import factorizes
from condgraph.graph.gaussian_potentials import GaussianFactor, gaussian_factors
from condgraph.graph.markov import (
    dependence,
    is_independent,
    is_markov,
    markov_violations,
    minimal_graph,
    pairwise_graph,
)
from condgraph.graph.normal import Gaussian, Regressions
from condgraph.graph.potentials import chain_factors, clique_potentials, mobius_potentials
from condgraph.graph.products import as_distribution, joint_from_potentials, markov_chain
from condgraph.graph.routes import is_path, paths, shortest_path
from condgraph.graph.rules import closure, implies
from condgraph.graph.separation import (
    components,
    cut_vertices,
    cutsets,
    is_cutset,
    markov_blanket,
    separates,
)
from condgraph.graph.separators import minimal_separator, minimal_separators
from condgraph.graph.statements import (
    Statement,
    global_statements,
    local_statements,
    pairwise_statements,
)
from condgraph.graph.table import JointTable

__all__ = [
    "Gaussian",
    "GaussianFactor",
    "JointTable",
    "Regressions",
    "Statement",
    "as_distribution",
    "chain_factors",
    "clique_potentials",
    "cliques",
    "closure",
    "components",
    "cut_vertices",
    "cutsets",
    "dependence",
    "factorizes",
    "gaussian_factors",
    "global_statements",
    "implies",
    "is_clique",
    "is_cutset",
    "is_independent",
    "is_markov",
    "is_path",
    "joint_from_potentials",
    "local_statements",
    "markov_blanket",
    "markov_chain",
    "markov_violations",
    "maximal_cliques",
    "minimal_graph",
    "minimal_separator",
    "minimal_separators",
    "mobius_potentials",
    "pairwise_graph",
    "pairwise_statements",
    "paths",
    "separates",
    "shortest_path",
]
