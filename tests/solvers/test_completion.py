"""Maximum likelihood on nearly complete graphs, which is solved on the missing edges."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from condgraph.solvers import completion
from condgraph.solvers.glasso import Failure, Refitter
from condgraph.solvers.linalg.sparse import Sparse

SIZE = 50


def problem(n_rows, density, seed=0):
    """A covariance with a condition number of 10,000 or more, and a random graph."""
    rng = np.random.default_rng(seed)
    basis = np.linalg.qr(rng.normal(size=(SIZE, SIZE)))[0]
    rows = rng.normal(size=(n_rows, SIZE)) * np.geomspace(1, 0.01, SIZE) @ basis
    upper = np.triu(rng.random((SIZE, SIZE)) < density, 1)
    return np.cov(rows.T * rng.uniform(0.1, 10, (SIZE, 1))), upper | upper.T | np.eye(
        SIZE, dtype=bool
    )


def refit(matrix, edges, variances):
    graph = Sparse.from_dense(edges.astype(float))
    assert completion.is_mostly_complete(graph)
    return Refitter(matrix, 1e-10).solve(variances, graph, True)


@pytest.mark.parametrize(("density", "ridge"), [(0.65, 0), (0.9, 0), (0.9, 0.01), (1, 0)])
def test_the_fit_matches_the_covariance_on_the_graph(density, ridge, monkeypatch):
    monkeypatch.setattr("condgraph.solvers.glasso.solver._minimise", None)  # no help from it
    matrix, edges = problem(500, density)
    fit = refit(matrix, edges, variances := matrix.diagonal() * (1 + ridge))
    precision = fit.precision.to_scipy().toarray() * np.outer(fit.scale, fit.scale)
    target = matrix + np.diag(variances - matrix.diagonal())
    errors = (np.linalg.inv(precision) - target) / np.sqrt(np.outer(variances, variances))
    assert not precision[~edges].any()
    assert_allclose(errors[edges], 0, atol=1e-5)
    assert fit.gap <= 1e-10
    assert fit.log_det == pytest.approx(np.linalg.slogdet(precision)[1])
    assert fit.fit == pytest.approx(np.vdot(target, precision))


def test_a_singular_matrix_is_left_to_the_general_ascent():
    matrix, edges = problem(10, 0.95)
    result = refit(matrix, edges, matrix.diagonal().copy())
    assert isinstance(result, Failure)
    assert result.unbounded
