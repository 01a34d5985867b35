"""A Gaussian's parametrizations, independences and factors."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graph_oracles import as_network, every_statement, generators, graphs, separated
from hypothesis import given, settings
from numpy.testing import assert_allclose
from scipy import sparse, stats

import condgraph as cg
from condgraph import graph as gr
from condgraph.graph import Gaussian


def random_precision(graph, rng):
    weights = np.triu(nx.to_numpy_array(graph) * rng.uniform(0.5, 1, (len(graph),) * 2))
    return len(graph) * np.eye(len(graph)) - weights - weights.T


def test_the_three_parametrizations_agree_with_regressions_on_rows():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(50, 5)) @ rng.normal(size=(5, 5)) * [1, 10, 100, 0.1, 5]
    rows -= rows.mean(axis=0)
    normal = Gaussian(covariance=np.cov(rows.T, ddof=0), names=range(5))

    def regress(j, others):
        slopes = np.linalg.lstsq(rows[:, others], rows[:, j])[0]
        return slopes, rows[:, j] - rows[:, others] @ slopes

    for j, k in combinations(range(5), 2):
        rest = sorted({*range(5)} - {j, k})
        expected = np.corrcoef(regress(j, rest)[1], regress(k, rest)[1])[0, 1]
        by_precision = -normal.precision[j, k] / np.sqrt(normal.precision[[j, k], [j, k]].prod())
        found = normal.partial_correlations[j, k], normal.residual_correlations[j, k]
        assert_allclose([*found, by_precision, normal.partial_correlation(j, k, rest)], expected)

    slopes, residuals = zip(*(regress(j, np.arange(5) != j) for j in range(5)), strict=True)
    coefficients, sd, correlations = normal.regressions()
    assert_allclose(coefficients[~np.eye(5, dtype=bool)], np.ravel(slopes))
    assert_allclose(sd, np.std(residuals, axis=1))
    assert_allclose(correlations, np.corrcoef(residuals))
    assert_allclose(np.triu(correlations, 1), -np.triu(normal.partial_correlations, 1))
    for matrix in (normal.partial_correlations, normal.residual_correlations):
        back = Gaussian.from_partial_correlations(matrix, sd)
        assert_allclose(back.covariance, np.cov(rows.T, ddof=0))


@settings(max_examples=20)
@given(graphs(4, 4), graphs(4, 4), generators)
def test_independence_is_separation_in_any_units(graph, other, rng):
    units = 10 ** rng.uniform(-60, 60, len(graph))
    covariance = np.linalg.inv(random_precision(graph, rng)) * np.outer(units, units)
    normal = Gaussian(covariance=covariance, names=graph)
    assert nx.utils.graphs_equal(gr.minimal_graph(normal), graph)
    for statement in every_statement("abcd"):
        assert gr.is_independent(normal, *statement) == separated(graph, *statement)
    covers = all(other.has_edge(*edge) for edge in graph.edges)
    for kind in ("pairwise", "local", "global"):
        assert gr.is_markov(normal, as_network(other), kind) == covers
    assert gr.factorizes(normal, other) == covers


@pytest.mark.parametrize(
    ("correlation", "dtype"), [(0.5, float), (1 - 1e-9, float), (0.9, np.float32)]
)
def test_rounding_is_not_taken_for_edges(correlation, dtype):
    lags = abs(np.subtract.outer(range(40), range(40)))
    normal = Gaussian(covariance=(correlation**lags).astype(dtype), names=range(40))
    assert nx.utils.graphs_equal(gr.minimal_graph(normal), nx.path_graph(40))
    assert gr.is_markov(normal, nx.path_graph(40), "local")


def test_paths_can_cancel():
    normal = Gaussian(covariance=[[1, 0, 0.5], [0, 1, 0.5], [0.5, 0.5, 1]], names="abc")
    assert gr.is_independent(normal, "a", "b")
    assert gr.minimal_graph(normal).has_edge("a", "b")
    assert gr.dependence(normal, "a", "b", given="c") == pytest.approx(1 / 3)


@settings(max_examples=20)
@given(graphs(), generators)
def test_factors_on_nodes_and_edges_multiply_to_the_density(graph, rng):
    precision, mean = random_precision(graph, rng), rng.normal(size=len(graph))
    factors = gr.gaussian_factors(Gaussian(precision=precision, mean=mean, names=graph))
    points = pd.DataFrame(rng.normal(size=(5, len(graph))), columns=list(graph))
    values = [factor(*(points[name] for name in key)) for key, factor in factors.items()]
    density = stats.multivariate_normal(mean, np.linalg.inv(precision)).pdf(points)
    assert_allclose(np.prod(values, axis=0), density)
    assert set(map(frozenset, factors)) == set(map(frozenset, [*graph, *graph.edges]))


def test_a_network_is_its_model():
    truth = cg.simulate.gaussian("grid", 9, 5)
    assert_allclose(Gaussian.from_network(truth.network).precision, truth.precision)
    assert gr.factorizes(truth.network, truth.network)


def test_the_graph_of_a_network_with_hidden_variables_is_conditional_on_them():
    partial = np.array([[0, 3, 0, 2], [3, 0, 3, 2], [0, 3, 0, 2], [2, 2, 2, 0]]) / 10
    sd = np.array([1, 20, 0.3, 1])
    whole = Gaussian.from_partial_correlations(partial, sd, names="abch")
    parameters = {"mean": np.zeros(3), "residual_sd": sd[:3], "loadings": partial[:3, 3:]}
    network = cg.Network((*"abc",), sparse.csr_array(partial[:3, :3]), {}, parameters)
    assert_allclose(Gaussian.from_network(network).covariance, whole.covariance[:3, :3])
    assert gr.separates(network, "a", "c", given="b")
    assert not gr.is_independent(network, "a", "c", given="b")
    conditional = Gaussian.from_network(network, given_hidden=True)
    assert_allclose(conditional.precision, whole.precision[:3, :3])
    assert gr.is_markov(conditional, network)


def test_labels_are_matched_by_name():
    frame = pd.DataFrame([[1, 3], [2, 1]], index=["b", "a"], columns=["a", "b"])
    normal = Gaussian(covariance=frame, mean=pd.Series({"b": 5, "a": 7}))
    assert (normal.names, normal.mean.tolist()) == (("a", "b"), [7, 5])
    assert normal.covariance.tolist() == [[2, 1], [1, 3]]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: Gaussian(), "either"),
        (lambda: Gaussian(covariance=np.eye(2), precision=np.eye(2)), "either"),
        (lambda: Gaussian(covariance=np.ones((3, 2))), "square"),
        (lambda: Gaussian(covariance=np.ones((2, 2))), "not positive definite"),
        (lambda: Gaussian(covariance=np.ones((2, 2)) + 1e-14 * np.eye(2)), "within rounding"),
        (lambda: Gaussian(precision=[[1, 0], [0, 0]]), "precision of 'x1' is 0"),
        (lambda: Gaussian(covariance=1e-20 * np.tri(2)), "not symmetric"),
        (lambda: Gaussian(covariance=np.eye(2), mean=[1, 2, 3]), "mean has shape"),
        (lambda: Gaussian.from_partial_correlations(np.eye(2), [1, -1]), "above 0"),
        (lambda: Gaussian.from_network(as_network(nx.path_graph("ab"))), "refit_network"),
        (lambda: gr.clique_potentials(Gaussian(precision=np.eye(2))), "gaussian_factors"),
    ],
)
def test_refusals(ask, message):
    with pytest.raises(cg.InputError, match=message):
        ask()
