"""Kernels that work in whole vectors, at sizes and offsets that are not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import correlation, factor_rows
from scipy import linalg
from scipy.sparse.csgraph import connected_components

from condgraph.solvers.glasso import GlassoSolver
from condgraph.solvers.glasso.dual import UNWEIGHTED, order_by_linkage
from condgraph.solvers.linalg.dense import combine_rows


@pytest.mark.parametrize("length", [0, 1, 15, 16, 17, 63, 64, 65, 150])
def test_rows_are_combined_within_their_range_and_nowhere_else(length):
    rng = np.random.default_rng(length)
    matrix, rows, weights = rng.normal(size=(9, 160)), np.uint32([8, 0, 3]), rng.normal(size=3)
    out, expected = np.full((2, 160), 7.0)
    combine_rows(matrix, rows, weights, 5, 5 + length, out)
    expected[5 : 5 + length] = weights @ matrix[rows, 5 : 5 + length]
    assert_allclose(out, expected, atol=1e-14)


@pytest.mark.parametrize("size", [2, 15, 16, 33])
def test_the_linkage_order_makes_a_range_of_each_component(size):
    S = correlation(factor_rows(30, size, factors=4, seed=size))
    order, link = order_by_linkage(S, UNWEIGHTED, np.ones(size))
    assert sorted(order) == list(range(size))
    for alpha in 0.3, 0.5, 0.7:
        labels, ranges = connected_components(abs(S) > alpha)[1][order], np.cumsum(link <= alpha)
        assert (np.equal.outer(labels, labels) == np.equal.outer(ranges, ranges)).all()


def test_components_that_share_a_vector_may_join_and_part_between_penalties():
    blocks = [correlation(factor_rows(60, size, 2, seed=size)) for size in (3, 19, 2, 7, 30, 5)]
    S = 0.85 * linalg.block_diag(*blocks) + 0.15
    ones = np.ones(len(S))
    warm = GlassoSolver(S, ones, ones)
    for alpha in 0.5, 0.05, 0.7, 0.2, 0.1, 0.4:
        found, cold = (solver.solve(alpha, 1e-12) for solver in (warm, GlassoSolver(S, ones, ones)))
        K = found.precision.to_scipy().toarray()
        excess = np.linalg.inv(K) - S
        edges = (K != 0) & ~np.eye(len(S), dtype=bool)
        assert_allclose(excess[edges], alpha * np.sign(K[edges]), atol=1e-4)
        assert abs(excess).max() < alpha + 1e-4
        assert found.log_det == pytest.approx(cold.log_det, abs=1e-3)
