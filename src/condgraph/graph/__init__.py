"""What a graph says about conditional independence, and whether a distribution agrees.

A graph is a `Network` or an undirected networkx graph, and variables go by name.
"""

from condgraph.graph.distributions import Gaussian, JointTable, Regressions, as_distribution
from condgraph.graph.factors import (
    GaussianFactor,
    chain_factors,
    clique_potentials,
    gaussian_factors,
    joint_from_potentials,
    markov_chain,
    mobius_potentials,
)
from condgraph.graph.markov import (
    dependence,
    factorizes,
    is_independent,
    is_markov,
    markov_violations,
    minimal_graph,
    pairwise_graph,
)
from condgraph.graph.separation import (
    components,
    cut_vertices,
    cutsets,
    is_cutset,
    markov_blanket,
    minimal_separator,
    minimal_separators,
    separates,
)
from condgraph.graph.statements import (
    Statement,
    closure,
    global_statements,
    implies,
    local_statements,
    pairwise_statements,
)
from condgraph.graph.subgraphs import (
    cliques,
    is_clique,
    is_path,
    maximal_cliques,
    paths,
    shortest_path,
)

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
