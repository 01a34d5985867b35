"""Correlations of a table with gaps: each pair uses the rows in which both are seen."""

import numpy as np

from condgraph.core.arrays import Booleans, Floats

FEWEST_SHARED_ROWS = 3
_BLOCK = 256  # rows of the result at a time, so that the sums need no more p x p arrays


def pairwise_correlation(scores: Floats, seen: Booleans, shared: Floats) -> Floats:
    """From a row of `scores` per variable, whose gaps are 0, and each pair's number of rows."""
    size, ones, squares = len(scores), seen.astype(float), scores * scores
    correlation = np.empty((size, size))
    for start in range(0, size, _BLOCK):
        part = slice(start, start + _BLOCK)
        counts = np.maximum(shared[part], 1)
        left, right = scores[part] @ ones.T / counts, ones[part] @ scores.T / counts
        left_variance = squares[part] @ ones.T / counts - left**2
        right_variance = ones[part] @ squares.T / counts - right**2
        undefined = (counts < FEWEST_SHARED_ROWS) | (
            np.minimum(left_variance, right_variance) < 1e-12
        )
        spread = np.sqrt(np.where(undefined, np.inf, left_variance * right_variance))
        correlation[part] = (scores[part] @ scores.T / counts - left * right) / spread
        correlation[:start, part] = correlation[part, :start].T
        correlation[part, part] = (correlation[part, part] + correlation[part, part].T) / 2
    return correlation
