"""Problems whose solution can be written down."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import chain_rows, correlation, covariance, edge_set, ignore_advice, off_diagonal
from scipy import linalg

import condgraph as cg

pytestmark = ignore_advice


@pytest.mark.parametrize("r", [-1.0, -0.6, 0.0, 0.05, 0.6, 1.0, 1.05])
def test_two_variables_have_their_correlation_soft_thresholded(r):
    model = cg.GraphicalLasso(0.1, tol=1e-12).fit_covariance([[1, r], [r, 1]], 50)
    shrunk = np.sign(r) * max(abs(r) - 0.1, 0)
    assert_allclose(model.covariance_, [[1, shrunk], [shrunk, 1]], atol=1e-6)
    assert model.network_.weights.toarray()[0, 1] == pytest.approx(shrunk, abs=1e-6)


def test_the_graph_empties_exactly_at_the_largest_covariance():
    S = covariance(chain_rows(100, 6) * np.arange(1, 7))
    largest = np.abs(off_diagonal(S, 6)).max()
    empty = cg.GraphicalLasso(largest, standardize=False).fit_covariance(S, 100)
    assert_allclose(empty.precision_, np.diag(1 / S.diagonal()), rtol=1e-14)
    assert empty.dual_gap_ == 0
    first = cg.GraphicalLasso(0.999 * largest, standardize=False).fit_covariance(S, 100)
    assert edge_set(first.network_) == {(4, 5)}


@pytest.mark.parametrize("size", [1, 5, 70, 140])
@pytest.mark.parametrize("standardize", [True, False])
def test_no_penalty_gives_the_inverse(size, standardize):
    rows = chain_rows(300, size) * np.arange(1, size + 1)
    model = cg.GraphicalLasso(0, standardize=standardize).fit(rows)
    assert_allclose(model.precision_, np.linalg.inv(covariance(rows)), rtol=1e-7, atol=1e-12)
    assert model.network_.n_edges == size * (size - 1) // 2


@pytest.mark.parametrize(("size", "r"), [(5, 0.5), (40, 1.0), (70, 0.9), (10, -0.1)])
def test_equal_correlations_shrink_equally(size, r):
    S = np.eye(size) + off_diagonal(r, size)
    model = cg.GraphicalLasso(0.05, tol=1e-11).fit_covariance(S, 100)
    expected = np.eye(size) + off_diagonal(r - 0.05 * np.sign(r), size)
    assert_allclose(model.precision_, np.linalg.inv(expected), atol=1e-3)


def test_separate_blocks_are_solved_as_if_alone():
    blocks = [correlation(chain_rows(60, size, seed=size)) for size in (4, 1, 7, 1, 2)]
    alone = [cg.GraphicalLasso(0.1, tol=1e-12).fit_covariance(S, 60).precision_ for S in blocks]
    order = np.random.default_rng(0).permutation(15)
    shuffle = np.ix_(order, order)
    model = cg.GraphicalLasso(0.1, tol=1e-12)
    K = model.fit_covariance(linalg.block_diag(*blocks)[shuffle], 60).precision_
    expected = linalg.block_diag(*alone)[shuffle]
    assert_array_equal(K != 0, expected != 0)
    assert_allclose(K, expected, atol=1e-5)
