"""Questions about a graph alone, against their definitions."""

from itertools import combinations, islice

import networkx as nx
import numpy as np
import pytest
from graph_oracles import as_network, as_sets, graphs, separated, subsets
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import condgraph as cg
from condgraph import graph as gr

either_form = st.sampled_from([as_network, nx.Graph])


@given(graphs(3, 8), either_form, st.data())
def test_separation_and_the_path_that_refutes_it(graph, form, data):
    roles = {name: data.draw(st.integers(0, 4)) for name in graph}
    a, b, fixed = ({name for name in graph if roles[name] == k} for k in range(3))
    path = gr.shortest_path(form(graph), a, b, fixed)
    assert gr.separates(form(graph), a, b, given=fixed) is separated(graph, a, b, fixed)
    assert (path is None) == separated(graph, a, b, fixed)
    if path:
        rest = graph.subgraph(set(graph) - fixed)
        distances = nx.multi_source_dijkstra_path_length(rest, a)
        assert nx.is_path(rest, path)
        assert gr.is_path(form(graph), path)
        assert (path[0] in a, path[-1] in b) == (True, True)
        assert len(path) - 1 == min(distances.get(name, 99) for name in b)


@settings(max_examples=60)
@given(graphs(5, 8), st.integers(1, 2), st.integers(1, 2))
def test_separators_are_the_minimal_separating_sets(graph, n_a, n_b):
    a, b = list(graph)[:n_a], list(graph)[-n_b:]
    every = [s for s in subsets(set(graph) - {*a, *b}) if separated(graph, a, b, s)]
    minimal = {s for s in every if not any(other < s for other in every)}
    assert as_sets(gr.minimal_separators(graph, a, b)) == minimal
    smallest = gr.minimal_separator(graph, a, b)
    if every:
        assert frozenset(smallest) in minimal
        assert len(smallest) == min(map(len, every))
    else:
        assert smallest is None


def test_a_separator_takes_one_variable_from_each_parallel_route():
    routes = nx.Graph()
    for route in "pqr":
        nx.add_path(routes, ["a", *(f"{route}{step}" for step in range(4)), "b"])
    assert len(as_sets(gr.minimal_separators(routes, "a", "b"))) == 4**3
    assert gr.minimal_separator(routes, "b", "a") == ["p3", "q3", "r3"]
    with pytest.raises(cg.InputError, match="limit is 63"):
        list(gr.minimal_separators(routes, "a", "b", limit=63))


@settings(max_examples=30)
@given(graphs(), either_form)
def test_cliques_cutsets_and_blankets(graph, form):
    asked, sets = form(graph), subsets(graph)
    complete = {s for s in sets if s and all(graph.has_edge(*e) for e in combinations(s, 2))}
    maximal = {s for s in complete if not any(s < other for other in complete)}
    left = {s: as_sets(nx.connected_components(graph.subgraph(set(graph) - s))) for s in sets}
    assert as_sets(gr.cliques(asked)) == complete
    assert as_sets(gr.cliques(asked, 2)) == {s for s in complete if len(s) <= 2}
    assert as_sets(gr.maximal_cliques(asked)) == maximal
    assert as_sets(gr.cutsets(asked)) == {s for s in sets if len(left[s]) > 1}
    assert set(gr.cut_vertices(asked)) == {
        name for name in graph if len(left[frozenset(name)]) > len(left[frozenset()])
    }
    for s in sets[1::3]:
        assert gr.is_clique(asked, s) == (s in complete)
        assert gr.is_clique(asked, s, maximal=True) == (s in maximal)
        assert gr.is_cutset(asked, s) == (len(left[s]) > 1)
        assert as_sets(gr.components(asked, s)) == left[s]
        assert sorted(gr.markov_blanket(asked, s)) == sorted(nx.node_boundary(graph, s))


@settings(max_examples=30)
@given(graphs(3), st.none() | st.integers(1, 3))
def test_paths_come_shortest_first(graph, longest):
    a, b, blocked = list(graph)[:3]
    found = list(gr.paths(graph, a, b, blocked, max_length=longest))
    every = nx.all_simple_paths(graph, a, b, cutoff=longest)
    assert sorted(found) == sorted(path for path in every if blocked not in path)
    assert found == sorted(found, key=len)


def test_a_dense_dead_end_does_not_slow_the_paths():
    lollipop = nx.lollipop_graph(30, 3)
    lollipop.add_edge("start", 29)
    assert list(gr.paths(lollipop, "start", 32)) == [["start", 29, 30, 31, 32]]


def test_nodes_may_be_anything_hashable():
    grid = nx.grid_2d_graph(3, 3)
    assert gr.separates(grid, (0, 0), (2, 2), given=((0, 1), (1, 0)))
    assert not gr.separates(grid, (0, 0), [(2, 2)], given=(0, 1))
    mixed = nx.path_graph([0, "one", (2,), frozenset({3}), 4.5])
    assert gr.separates(mixed, "one", 4.5, given=frozenset({3}))
    assert gr.separates(mixed, np.array([0]), iter([4.5]), given=(2,))
    assert gr.separates(nx.path_graph([1, 0, 2]), 1, 2, given=0)
    assert gr.maximal_cliques(mixed)[1] == ["one", (2,)]


def test_loops_repeated_edges_and_weights_are_ignored():
    graph = nx.MultiGraph([("a", "a"), ("a", "b"), ("a", "b"), ("b", "c", {"weight": 0})])
    assert gr.markov_blanket(graph, "a") == ["b"]
    assert gr.maximal_cliques(graph) == [["a", "b"], ["b", "c"]]
    assert not gr.separates(graph, "a", "c")


def test_a_graph_with_no_nodes():
    for ask in (gr.components, gr.cliques, gr.maximal_cliques, gr.cutsets, gr.global_statements):
        assert list(ask(nx.Graph())) == []


def test_a_chain_of_100_000_is_never_converted(monkeypatch):
    size = 100_000
    weights = sparse.diags_array([0.3, 0.3], offsets=[-1, 1], shape=(size, size), format="csr")
    chain = cg.Network(tuple(f"v{j}" for j in range(size)), weights)
    monkeypatch.delattr(nx.Graph, "add_edges_from")
    assert gr.separates(chain, "v0", "v99999", given="v500")
    assert not gr.separates(chain, "v501", "v99999", given="v500")
    assert len(gr.shortest_path(chain, "v0", "v99999")) == size
    assert [len(s.given) for s in islice(gr.pairwise_statements(chain), 2)] == [size - 2] * 2


CHAIN = nx.path_graph(["sleep", "mood", "energy", 4])


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: gr.separates(CHAIN, "slep", "energy"), "Did you mean 'sleep'"),
        (lambda: gr.separates(CHAIN, "sleep", 4, ["Mood"]), "Did you mean 'mood'"),
        (lambda: gr.markov_blanket(CHAIN, "enrgy"), "Did you mean 'energy'"),
        (lambda: gr.markov_blanket(CHAIN, "4"), "another type"),
        (lambda: gr.separates(CHAIN, [["sleep"]], 4), "no variable"),
        (lambda: gr.separates(CHAIN, "sleep", "mood", given="mood"), "overlap in 'mood'"),
        (lambda: gr.paths(CHAIN, ["sleep", "mood"], 4), "one is needed"),
        (lambda: gr.separates(nx.DiGraph(CHAIN), "sleep", 4), "moral_graph"),
        (lambda: gr.cliques(np.eye(3)), "Give a Network"),
        (lambda: gr.cliques(CHAIN, 0), "max_size is 0"),
        (lambda: gr.cutsets(nx.path_graph(17)), "limit is 65,536"),
        (lambda: gr.cliques(nx.complete_graph(100)), "limit is 250,000"),
        (lambda: gr.maximal_cliques(nx.turan_graph(60, 20), limit=99), "limit is 99"),
        (lambda: list(gr.paths(nx.complete_graph(30), 0, 1, limit=9)), "limit is 9"),
        (lambda: gr.global_statements(nx.path_graph(13)), "limit is 12"),
    ],
)
def test_refusals(ask, message):
    with pytest.raises(cg.InputError, match=message):
        ask()
