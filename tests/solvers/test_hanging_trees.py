"""A large fit on a graph takes the trees that hang off it in closed form."""

import numpy as np
import pytest

from condgraph.solvers.glasso import Failure, Refitter
from condgraph.solvers.linalg.sparse import Sparse

SIZE = 600


def problem(n_extra):
    """A covariance in mixed units, and a random forest with so many further edges."""
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(80, SIZE)) + rng.normal(size=(80, 1))) * rng.uniform(0.1, 9, SIZE)
    edges, nodes = np.eye(SIZE, dtype=bool), np.arange(SIZE)
    edges[nodes, rng.integers(nodes + 1)] = True
    edges[tuple(rng.integers(SIZE // 3, size=(2, n_extra)))] = True
    return np.cov(rows.T), edges | edges.T


@pytest.mark.parametrize("n_extra", [0, 300])
def test_the_fit_matches_the_covariance_on_the_graph(n_extra):
    matrix, edges = problem(n_extra)
    variances = 1.02 * matrix.diagonal()
    fit = Refitter(matrix, 1e-12).solve(variances, Sparse.from_dense(edges * 1.0), True)
    np.fill_diagonal(matrix, variances)
    precision = fit.precision.to_scipy().toarray() * np.outer(fit.scale, fit.scale)
    error = (np.linalg.inv(precision) - matrix) / np.sqrt(np.outer(variances, variances))
    assert np.array_equal(precision != 0, edges)
    assert np.abs(error[edges]).max() < 1e-4
    assert fit.log_det == pytest.approx(np.linalg.slogdet(precision)[1], abs=1e-8)
    assert fit.fit == pytest.approx(np.vdot(matrix, precision), abs=1e-8)


def test_a_leaf_that_copies_its_neighbour_has_no_fit():
    matrix, edges = problem(0)
    source = np.r_[: SIZE - 1, edges[-1].argmax()]
    matrix = np.ascontiguousarray(matrix[np.ix_(source, source)])
    graph = Sparse.from_dense(edges * 1.0)
    assert isinstance(Refitter(matrix, 1e-6).solve(matrix.diagonal().copy(), graph, False), Failure)
