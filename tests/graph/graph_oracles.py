"""Definitions, checked by brute force, and small random graphs and tables to check them on."""

from itertools import chain, combinations, product

import networkx as nx
import numpy as np
from hypothesis import strategies as st
from scipy import sparse

import condgraph as cg
from condgraph.graph import JointTable, Statement


@st.composite
def graphs(draw, least=2, most=6):
    names = draw(st.permutations("abcdefgh"[: draw(st.integers(least, most))]))
    graph = nx.empty_graph(names)
    graph.add_edges_from(pair for pair in combinations(names, 2) if draw(st.booleans()))
    return graph


generators = st.integers(0, 10_000).map(np.random.default_rng)


def as_network(graph):
    return cg.Network(tuple(graph), sparse.csr_array(-0.1 * nx.to_numpy_array(graph)))


def subsets(items):
    items = list(items)
    every = chain.from_iterable(combinations(items, size) for size in range(len(items) + 1))
    return [frozenset(subset) for subset in every]


def as_sets(lists):
    found = [frozenset(names) for names in lists]
    assert len(set(found)) == len(found)
    return set(found)


def every_statement(names):
    found = {}
    for roles in product(range(4), repeat=len(names)):
        a, b, given = ([n for n, r in zip(names, roles, strict=True) if r == k] for k in range(3))
        if a and b:
            found[Statement(a, b, given)] = None
    return list(found)


def separated(graph, a, b, given):
    reached = set(a)
    for _ in graph:
        reached |= {near for name in reached for near in graph[name]} - set(given)
    return not reached & set(b)


def independent(counts, names, statement):
    """p(a, b, c) p(c) = p(a, c) p(b, c), exactly, in whole numbers."""
    a, b, given = statement

    def margin(kept):
        return counts.sum(tuple(j for j, n in enumerate(names) if n not in kept), keepdims=True)

    return bool(
        (margin(a | b | given) * margin(given) == margin(a | given) * margin(b | given)).all()
    )


def product_of(potentials, names):
    operands = [(term, [list(names).index(n) for n in key]) for key, term in potentials.items()]
    return np.einsum(*chain(*operands), list(range(len(names))))


def random_potentials(graph, rng, least=1, most=3):
    """Whole numbers on each maximal clique, which leave the first state possible."""
    levels = {name: rng.integers(2, 4) for name in graph}
    cliques = sorted(map(sorted, nx.find_cliques(graph)))
    found = {tuple(c): rng.integers(least, most + 1, [levels[n] for n in c]) for c in cliques}
    for term in found.values():
        term.flat[0] = 1
    return found


def on_states(states, weights=1):
    """A table of binary variables a, b, ... in which only these states are possible."""
    counts = np.zeros((2,) * len(states[0]))
    counts[tuple(zip(*(map(int, state) for state in states), strict=True))] = weights
    return JointTable(counts, "abcdefgh"[: counts.ndim])
