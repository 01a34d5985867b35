"""Correlations of a table with gaps: each pair uses the rows in which both are seen."""

import numpy as np

from condgraph.core.arrays import Booleans, Floats
from condgraph.runtime.jit import kernel

FEWEST_SHARED_ROWS = 3
_BLOCK = 512  # rows of the table at a time, so that their squares stay in the cache
_TILE = 32


def pairwise_correlation(scores: Floats, seen: Booleans, shared: Floats) -> Floats:
    """From a row of `scores` per variable, whose gaps are 0, and each pair's number of rows."""
    sums, squares = np.zeros((2, *shared.shape))  # [j, k]: of j, in the rows where k is seen
    for start in range(0, scores.shape[1], _BLOCK):
        block, ones = scores[:, start : start + _BLOCK], seen[:, start : start + _BLOCK] * 1.0
        sums += block @ ones.T
        squares += (block * block) @ ones.T
    products = scores @ scores.T
    _correlate(products, sums, squares, shared)
    np.fill_diagonal(products, 1)
    return products


@kernel
def _correlate(products: Floats, sums: Floats, squares: Floats, shared: Floats) -> None:
    """Overwrite the products. A column that is constant on the shared rows is uncorrelated."""
    for band in range(0, len(products), _TILE):
        for j in range(band, len(products)):
            for k in range(band, min(band + _TILE, j)):
                count, correlation = np.float64(shared[j, k]), 0.0
                left = count * squares[j, k] - sums[j, k] ** 2
                right = count * squares[k, j] - sums[k, j] ** 2
                if count >= FEWEST_SHARED_ROWS and min(left, right) > 1e-12 * count**2:
                    covariance = count * products[j, k] - sums[j, k] * sums[k, j]
                    correlation = covariance / np.sqrt(left * right)
                products[j, k] = products[k, j] = correlation
