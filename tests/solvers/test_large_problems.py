"""Sizes and shapes that reach the solver's fast paths, and its ways back from them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from oracles import (
    assert_optimal,
    chain_rows,
    correlation,
    duality_gap,
    factor_rows,
    ignore_advice,
    objective,
)
from scipy.sparse.csgraph import connected_components

import condgraph as cg

pytestmark = ignore_advice


def solve(S, alpha, tol=1e-6):
    model = cg.GraphicalLasso(alpha, tol=tol).fit_covariance(S, 100)
    assert_optimal(S, model.precision_, alpha, tol)
    assert model.dual_gap_ <= tol
    return model


def shuffled_correlation(rows):
    return np.corrcoef(np.random.default_rng(0).permutation(rows.T))


@pytest.mark.parametrize("size", [15, 16, 17, 63, 64, 65, 96, 97, 128, 129])
@pytest.mark.parametrize("tol", [1e-6, 1e-10])
def test_sizes_around_vector_widths_and_changes_of_precision(size, tol):
    solve(correlation(factor_rows(80, size, seed=size)), 0.1, tol)


@pytest.mark.parametrize("noise", [0.03, 0.001])
def test_a_problem_too_ill_conditioned_for_single_precision(noise):
    model = solve(correlation(factor_rows(200, 70, noise=noise)), 0.001)
    assert np.linalg.cond(model.precision_) > 1e4


@pytest.mark.parametrize(("size", "least_degree"), [(130, 97), (230, 193)])
def test_neighbour_lists_grow_for_dense_graphs(size, least_degree):
    network = solve(correlation(chain_rows(400, size)), 0.002).network_
    assert network.weights.count_nonzero(axis=1).max() >= least_degree


def test_a_hub_keeps_all_its_neighbours():
    rows = np.random.default_rng(0).normal(size=(2000, 250))
    rows[:, 1:] += 0.6 * rows[:, :1]
    network = solve(np.corrcoef(rows.T), 0.3).network_
    assert network.weights.count_nonzero(axis=1)[0] == 249


def lattice_rows(n_rows, side):
    field = np.random.default_rng(0).normal(size=(n_rows, side + 1, side + 1))
    return (field[:, 1:, 1:] + field[:, :-1, 1:] + field[:, 1:, :-1]).reshape(n_rows, -1)


@pytest.mark.parametrize(
    ("rows", "alpha"),
    [(chain_rows(150, 400), 0.22), (chain_rows(150, 400, 0.9), 0.5), (lattice_rows(400, 20), 0.18)],
    ids=["chain", "strong chain", "lattice"],
)
def test_the_sparse_certificate_is_a_true_bound(rows, alpha):
    S = shuffled_correlation(rows)
    least = objective(S, solve(S, alpha, 1e-11).precision_, alpha)
    for tol in (1e-2, 1e-4, 1e-6):
        model = solve(S, alpha, tol)
        K = model.precision_
        # One component, sparse enough for the elimination and for the bound that avoids LAPACK.
        assert connected_components(K, directed=False)[0] == 1
        assert 200 * (np.count_nonzero(K, axis=1) ** 2).sum() < len(S) ** 3
        assert (objective(S, K, alpha) - least) / len(S) <= model.dual_gap_ + 1e-12
        assert duality_gap(S, K, alpha) <= model.dual_gap_ + 1e-12


def test_components_are_those_of_the_thresholded_covariance():
    parts = [chain_rows(300, size, 0.7, seed=size) for size in (220, 70, 17, 3, 2)]
    noise = np.random.default_rng(0).normal(size=(300, 20))
    S = shuffled_correlation(np.hstack([*parts, factor_rows(300, 40, 1, 0.01, seed=1), noise]))
    count, labels = connected_components(solve(S, 0.35).network_.weights, directed=False)
    assert count > 20
    assert_array_equal(labels, connected_components(np.abs(S) > 0.35, directed=False)[1])
