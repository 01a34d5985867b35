"""Markov properties and factorization of discrete distributions, with and without zeros."""

import warnings
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graph_oracles import (
    every_statement,
    generators,
    graphs,
    independent,
    on_states,
    product_of,
    random_potentials,
    separated,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import condgraph as cg
from condgraph import graph as gr
from condgraph.graph import JointTable

KINDS = "pairwise", "local", "global"
SQUARE = nx.cycle_graph("abcd")


def properties(table, graph):
    return [*(gr.is_markov(table, graph, kind) for kind in KINDS), gr.factorizes(table, graph)]


@settings(max_examples=40)
@given(graphs(4, 4), graphs(4, 4), generators, st.integers(0, 1))
def test_every_statement_and_property_agrees_with_whole_numbers(source, graph, rng, least):
    counts = product_of(random_potentials(source, rng, least), "abcd")
    table = JointTable(counts, "abcd")
    holds = {s: independent(counts, "abcd", s) for s in every_statement("abcd")}
    assert {s: gr.is_independent(table, *s) for s in holds} == holds
    claims = gr.pairwise_statements(graph), gr.local_statements(graph), gr.global_statements(graph)
    for kind, statements in zip(KINDS, claims, strict=True):
        assert gr.is_markov(table, graph, kind) == all(holds[s] for s in statements)
        for broken in gr.markov_violations(table, graph, kind):
            assert separated(graph, *broken)
            assert not holds[broken]
    assert properties(table, graph) == sorted(properties(table, graph), reverse=True)


@settings(max_examples=40)
@given(graphs(), generators, st.integers(0, 1))
def test_a_product_of_potentials_has_every_property(graph, rng, least):
    potentials = random_potentials(graph, rng, least, most=6)
    table, expected = gr.joint_from_potentials(potentials, graph), product_of(potentials, graph)
    assert_allclose(table.probabilities, expected / expected.sum(), rtol=1e-12)
    assert all(properties(table, graph))


@settings(max_examples=40)
@given(graphs(), generators)
def test_a_positive_table_gives_back_its_graph_and_potentials(graph, rng):
    shapes = random_potentials(graph, rng)
    logs = {key: rng.normal(0, 5, term.shape) for key, term in shapes.items()}
    table = gr.joint_from_potentials(logs, log=True)
    assert nx.utils.graphs_equal(gr.minimal_graph(table), graph)
    for cover in (None, nx.complete_to_chordal_graph(graph)[0]):
        found = gr.clique_potentials(table, cover)
        assert set(map(frozenset, found)) == set(map(frozenset, nx.find_cliques(cover or graph)))
        assert_allclose(product_of(found, table.names), table.probabilities, rtol=1e-10)

    reference = {name: int(rng.integers(2)) for name in graph}
    terms = gr.mobius_potentials(table, reference)
    assert set(map(frozenset, terms)) == {frozenset(), *map(frozenset, gr.cliques(graph))}
    for key, term in terms.items():
        assert not any(term.take(reference[name], j).any() for j, name in enumerate(key))
    factors = {key: np.exp(term) for key, term in terms.items()}
    assert_allclose(product_of(factors, table.names), table.probabilities, rtol=1e-10)
    back = gr.joint_from_potentials(terms, log=True)
    assert_allclose(back.probabilities, table.probabilities, rtol=1e-10)


def test_moussouris_table_is_markov_but_does_not_factorize():
    table = on_states(["0000", "1000", "1100", "1110", "0001", "0011", "0111", "1111"])
    assert properties(table, SQUARE) == [True, True, True, False]
    assert nx.utils.graphs_equal(gr.minimal_graph(table), SQUARE)
    assert gr.factorizes(table, nx.Graph([*SQUARE.edges, "ac"]))
    with pytest.raises(cg.InputError, match="has zeros"):
        gr.clique_potentials(table)


def test_zeros_that_cliques_explain_are_not_enough():
    # A variable holds a bit for each of its two edges, which forces its neighbours to share them.
    # Then every weighting of the 16 rings of bits is pairwise Markov.
    def ring(weight):
        counts = np.zeros((4,) * 4)
        for bits in np.ndindex(2, 2, 2, 2):
            counts[tuple(2 * bits[j - 1] + bits[j] for j in range(4))] = weight(*bits)
        return JointTable(counts, "abcd")

    assert gr.factorizes(ring(lambda w, x, y, z: (1 + w * x * y) * (2 + x * y * z)), SQUARE)
    all_four = ring(lambda w, x, y, z: 1 + 1e-6 * w * x * y * z)
    assert properties(all_four, SQUARE) == [True, True, True, False]


def test_each_property_is_strictly_weaker_than_the_next():
    copies, one_edge = on_states(["000", "111"]), nx.Graph({"a": [], "b": ["c"]})
    assert properties(copies, one_edge) == [True, False, False, False]
    two_edges = nx.Graph(["ab", "cd"])
    assert properties(on_states(["0000", "1111"]), two_edges) == [True, True, False, False]
    assert not gr.pairwise_graph(copies).edges
    with pytest.raises(cg.InputError, match="no single minimal graph"):
        gr.minimal_graph(copies)


def test_dependence_in_a_very_rare_state_is_found():
    table = JointTable([np.ones((2, 2)), 1e-200 * np.array([[2, 1], [1, 2]])], "cab")
    assert gr.dependence(table, "a", "b", given="c") == pytest.approx(1 / 3)
    assert gr.is_independent(table, "a", "b", given="c", tol=0.34)
    assert gr.is_independent(JointTable(np.outer([1, 1e-150], [1, 1e-150])), "x0", "x1")


def test_the_default_tolerance_is_that_of_the_table_s_type():
    exact = np.outer([0.3, 0.7], [0.1, 0.2, 0.7])
    assert gr.is_independent(JointTable(exact.astype(np.float32)), "x0", "x1")
    assert not gr.is_independent(JointTable(exact + 1e-8), "x0", "x1")


def test_the_scale_of_potentials_does_not_matter():
    agree = np.array([[2.0, 1], [1, 2]])
    plain, huge = (
        gr.joint_from_potentials(dict.fromkeys(combinations("abc", 2), scale * agree))
        for scale in (1, 1e300)
    )
    assert_allclose(huge.probabilities, plain.probabilities)


def test_a_chain_gives_back_its_transitions():
    initial, steps = [0.4, 0.6], [[[0.9, 0.1, 0], [0.2, 0.8, 0]], [[1, 0], [0.3, 0.7], [0.5, 0.5]]]
    table = gr.markov_chain(initial, steps, "abc")
    assert all(properties(table, nx.path_graph("abc")))
    for found, expected in zip(gr.chain_factors(table).values(), [initial, *steps], strict=True):
        assert_allclose(found, expected)
    assert_allclose(product_of(gr.chain_factors(table, [*"cba"]), "abc"), table.probabilities)
    with pytest.raises(cg.InputError, match="not a Markov chain"):
        gr.chain_factors(table, [*"acb"])


def test_rows_are_counted():
    rows = pd.DataFrame({"size": [3, 1, 1, 3, 1], "kind": [*"babbb"]})
    table = JointTable.from_rows(rows)
    assert_allclose(table.probabilities, pd.crosstab(rows["size"], rows["kind"], normalize=True))
    assert_allclose(table.marginal(["kind", "size"]).probabilities, table.probabilities.T)


@pytest.mark.parametrize("simulate", [cg.simulate.ising, cg.simulate.potts])
def test_a_discrete_network_is_the_table_that_its_rows_come_from(simulate):
    truth = simulate("chain", 3, 20_000)
    table = gr.as_distribution(truth.network)
    assert_allclose(table.probabilities, JointTable.from_rows(truth.data).probabilities, atol=0.01)
    assert nx.utils.edges_equal(gr.minimal_graph(truth.network).edges, truth.graph.edges)


PAIR = JointTable([[3, 1], [1, 3]], "ab")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: JointTable([1, -1]), "no negative entry"),
        (lambda: JointTable([0, 0]), "one positive entry"),
        (lambda: JointTable([1, np.nan]), "finite"),
        (lambda: JointTable([[1], [1, 2]]), "finite"),
        (lambda: JointTable(np.eye(2), ["a"]), "1 names for 2"),
        (lambda: JointTable(np.eye(2), "aa"), "named 'a'"),
        (lambda: JointTable(np.broadcast_to(1, (2,) * 31)), "limit is 4,194,304"),
        (lambda: JointTable.from_rows(pd.DataFrame({"a": [1, None]})), "gaps in 'a'"),
        (lambda: JointTable.from_rows(pd.DataFrame(np.eye(30))), "limit is 4,194,304"),
        (lambda: gr.joint_from_potentials({j: [1, 1] for j in range(99)}), "limit is 32"),
        (lambda: gr.joint_from_potentials({"a": [1], ("a", "b"): np.eye(2)}), "1 levels in one"),
        (lambda: gr.joint_from_potentials({"a": np.eye(2)}), "one axis per"),
        (lambda: gr.joint_from_potentials({"a": [1, -1]}), "log=True"),
        (lambda: gr.joint_from_potentials({"a": [0, 0]}), "0 in every state"),
        (lambda: gr.markov_chain([1, 0], [[[0.9, 0.2], [0.1, 0.8]]]), "'x1' do not add up"),
        (lambda: gr.is_markov(PAIR, SQUARE), "Only one .* has 'c', 'd'"),
        (lambda: gr.is_markov(PAIR, SQUARE, "strong"), "Give one of 'pairwise'"),
        (lambda: gr.is_independent(PAIR, "a", "B"), "Did you mean 'b'"),
        (lambda: gr.is_independent(PAIR, "a", "b", tol=-1), "tol is -1"),
        (lambda: gr.minimal_graph(np.eye(2)), "JointTable"),
        (lambda: gr.minimal_graph(cg.simulate.poisson("chain", 3, 5).network), "neither"),
        (lambda: gr.clique_potentials(PAIR, nx.empty_graph("ab")), "does not factorize"),
        (lambda: gr.mobius_potentials(PAIR, {"a": 2}), "from 0 to 1"),
        (lambda: gr.gaussian_factors(PAIR), "needs a Gaussian"),
    ],
)
def test_refusals(ask, message):
    with pytest.raises(cg.InputError, match=message):
        ask()


def test_the_global_property_of_a_large_table_with_zeros_is_refused():
    table = gr.joint_from_potentials({j: [1, j] for j in range(18)})
    with pytest.raises(cg.InputError, match="Too many separations"):
        gr.is_markov(table, nx.empty_graph(18))


@pytest.mark.parametrize("family", ["ising", "potts"])
def test_a_fit_with_a_constant_column_has_a_table(family):
    rows = cg.simulate.ising("chain", 3, 500).data.assign(same=1)
    with warnings.catch_warnings(action="ignore", category=cg.AdviceWarning):
        network = cg.learn_network(rows, family=family)
    assert gr.as_distribution(network).probabilities.shape == (2, 2, 2, 1)
    assert gr.minimal_graph(network).number_of_edges() == network.n_edges > 0
