"""The statements that a graph implies, and those that other statements imply."""

import pickle
from itertools import product

import networkx as nx
import pytest
from graph_oracles import every_statement, graphs, separated, subsets
from hypothesis import given, settings
from hypothesis import strategies as st

import condgraph as cg
from condgraph import graph as gr
from condgraph.graph import Statement


def by_the_rules(statements, positive):
    """Apply each rule as it is written until nothing is new."""
    known = {tuple(statement) for statement in statements}
    while True:
        new = {(b, a, c) for a, b, c in known}
        for a, b, c in known:
            for d in subsets(b)[:-1]:
                new |= {(a, b - d, c), (a, b - d, c | d)}
        for (a, b, c), (same, d, other) in product(known, repeat=2):
            if a == same and other == b | c:
                new.add((a, b | d, c))
            if a == same and positive and d <= c and other == (c - d) | b:
                new.add((a, b | d, c - d))
        if new <= known:
            return {Statement(*triple) for triple in known}
        known |= new


@settings(max_examples=30)
@given(graphs(most=5))
def test_global_statements_are_the_separations_and_the_others_generate_them(graph):
    found = list(gr.global_statements(graph))
    separations = {s for s in every_statement(list(graph)) if separated(graph, *s)}
    assert (set(found), len(found)) == (separations, len(separations))
    assert gr.closure(found) == separations
    pairwise, local = list(gr.pairwise_statements(graph)), list(gr.local_statements(graph))
    assert len(pairwise) == nx.complement(graph).number_of_edges()
    assert set(pairwise) <= gr.closure(local) <= separations
    assert gr.closure(pairwise, positive=True) == separations


CANDIDATES = every_statement("abcde")


@settings(max_examples=60)
@given(st.lists(st.sampled_from(CANDIDATES), max_size=7), st.booleans())
def test_the_closure_is_what_the_rules_give(statements, positive):
    expected = by_the_rules(statements, positive)
    assert gr.closure(statements, positive=positive) == expected
    for claim in CANDIDATES[::37]:
        assert gr.implies(statements, claim, positive=positive) == (claim in expected)


def test_local_does_not_give_global_without_positivity():
    chain, ends = nx.path_graph("abcde"), Statement("a", "e", given="c")
    assert not gr.implies(gr.local_statements(chain), ends)
    assert gr.implies(gr.local_statements(chain), ends, positive=True)


def test_statements_are_values():
    statement = Statement([(0, 0)], ("b", "c"), given=0)
    assert statement == pickle.loads(pickle.dumps(statement)) == eval(repr(statement))
    assert {statement} == {Statement(["c", "b"], [(0, 0)], [0])}
    assert statement != Statement([(0, 0)], ("b", "c"))
    assert gr.separates(nx.path_graph([(0, 0), 0, "b", "c"]), *statement)


def test_bad_statements_are_refused():
    with pytest.raises(cg.InputError, match="overlap in 'a'"):
        Statement("a", "b", given=["a"])
    with pytest.raises(cg.InputError, match="not a statement"):
        gr.closure(["a ⊥ b"])
    with pytest.raises(cg.InputError, match="limit is 10"):
        gr.closure([Statement(0, range(1, 11))])
    with pytest.raises(cg.InputError, match="limit is 12"):
        gr.implies(gr.pairwise_statements(nx.path_graph(1000)), Statement(0, 2))
