"""Samples have the distribution that was asked for, and the truth that comes with them is true."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import condgraph as cg
from condgraph.runtime import memory
from condgraph.simulate import gaussian, graph, precision, sample

MATRIX = np.array([[4.0, -1, 0.5], [-1, 1, 0], [0.5, 0, 0.25]])


def test_rows_have_the_inverse_as_their_covariance():
    rows = sample(MATRIX, 50_000)
    assert_allclose(np.cov(rows.T), np.linalg.inv(MATRIX), rtol=0.04)
    distances = np.einsum("ij,jk,ik->i", rows, MATRIX, rows)
    assert stats.kstest(distances, stats.chi2(3).cdf).pvalue > 0.01


def test_every_form_of_matrix_gives_the_same_rows_and_is_left_unchanged():
    expected = sample(MATRIX.copy(), 5)
    frame, fortran = pd.DataFrame(MATRIX, columns=list("abc")), np.asfortranarray(MATRIX)
    for form in (MATRIX.tolist(), sparse.coo_array(MATRIX), frame, fortran):
        assert_array_equal(sample(form, 5), expected)
    assert list(sample(frame, 5).columns) == list("abc")
    assert_array_equal(fortran, MATRIX)
    assert_array_equal(frame, MATRIX)


def test_a_network_keeps_its_names_and_units():
    mean, sd = np.array([100.0, -3]), np.array([1e4, 1e-3])
    weights = sparse.csr_array([[0, 0.6], [0.6, 0]])
    network = cg.Network(("pay", "dose"), weights, {}, {"mean": mean, "residual_sd": sd})
    rows = sample(network, 50_000)
    assert list(rows.columns) == ["pay", "dose"]
    assert_allclose((rows.mean() - mean) / sd, 0, atol=0.02)
    assert_allclose(rows.std(), sd / 0.8, rtol=0.02)  # the residual is sqrt(1 - 0.6²) of the whole
    assert rows["pay"].corr(rows["dose"]) == pytest.approx(0.6, abs=0.01)


def test_one_call_is_the_three_steps():
    truth = gaussian("small_world", 20, 30, rewiring=0.5, negative=0.5, random_state=7)
    structure = graph("small-world", 20, rewiring=0.5, random_state=7)
    matrix = precision(structure, negative=0.5, random_state=7)
    assert list(truth.graph.edges) == list(structure.edges)
    assert_array_equal(truth.precision, matrix)
    assert_array_equal(truth.data, sample(matrix, 30, random_state=7))
    assert tuple(truth.data.columns) == truth.network.names == tuple(structure)
    assert not np.isin(sample(matrix, 30, random_state=8), truth.data).any()


def test_the_true_network_holds_the_regressions_of_the_model():
    truth = gaussian("random", 8, 10, negative=0.5, unit="variance")
    covariance, network = np.linalg.inv(truth.precision), truth.network
    sd = network.node_parameters["residual_sd"]
    for j in range(8):
        rest = np.arange(8) != j
        slopes = np.linalg.solve(covariance[rest][:, rest], covariance[rest, j])
        assert sd[j] ** 2 == pytest.approx(covariance[j, j] - slopes @ covariance[rest, j])
        assert_allclose(network.weights.toarray()[j, rest], slopes * sd[rest] / sd[j], atol=1e-12)
    assert (network.weights != network.weights.T).nnz == 0
    assert_allclose(sample(network, 10), truth.data)


def test_a_generator_moves_on():
    rng = np.random.default_rng(0)
    first, second = (gaussian("chain", 3, 2, random_state=rng).data for _ in range(2))
    assert not first.equals(second)


def test_one_variable_and_one_row():
    assert gaussian("grid", 1, 1).data.shape == (1, 1)


@pytest.mark.parametrize(
    ("model", "n_rows", "message"),
    [
        (MATRIX, 0, "n_rows is 0"),
        (MATRIX, 10**14, "fewer rows"),
        (np.ones((2, 3)), 5, "square matrix"),
        ([[1, 0], [1]], 5, "square matrix"),
        (graph("chain", 3), 5, r"simulate.precision\(graph\)"),
        ([[1, np.nan], [np.nan, 1]], 5, "finite numbers"),
        ([[1, 0.5], [0, 1]], 5, "not symmetric"),
        ([[1, 2], [2, 1]], 5, "not positive definite"),
        (sparse.eye_array(10**6), 5, "fewer variables"),
        (cg.Network(("a",), sparse.csr_array((1, 1))), 5, "refit_network"),
    ],
)
def test_bad_input_names_the_remedy(model, n_rows, message):
    with pytest.raises(cg.InputError, match=message):
        sample(model, n_rows)


def test_what_cannot_fit_is_refused_before_the_graph_is_built(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**9)
    monkeypatch.setattr("condgraph.simulate.problems.graph", None)
    with pytest.raises(cg.InputError, match=r"10,000 variables need about 2\.4 GB"):
        gaussian("chain", 10_000, 10)
