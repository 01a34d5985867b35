"""Tell counts from other whole numbers, such as ratings, ages and marks."""

import numpy as np
from numpy.typing import NDArray

from condgraph.core.arrays import Floats, Integers

Mask = NDArray[np.bool_]

MIN_ROWS = 20  # fewer say little about a tail
MIN_PEERS = 3  # the columns that it takes to make a pattern
LARGEST_COUNT = 2.0**53
BLOCK_CELLS = 50_000  # temporaries of this size stay in the cache


def find_counts(
    values: Floats, columns: Integers, low: Floats, high: Floats, is_narrow: Mask
) -> Integers:
    """Those of the integer `columns`, which run from `low` to `high`, that look like counts.

    A wide column can show that by itself. For a narrow one, or one that is nearly symmetric
    because its mean is large, most of the columns must look like counts.
    """
    if len(values) < MIN_ROWS or not len(columns):
        return columns[:0]
    n_columns = len(columns)
    possible = np.where(is_narrow, low == 0, low >= 0) & (high < LARGEST_COUNT)
    possible &= ~_end_at_shared_ceiling(high)
    if not possible.any():
        return columns[:0]
    columns, is_narrow = columns[possible], is_narrow[possible]
    low, high = low[possible], high[possible]
    step = max(1, BLOCK_CELLS // len(values))
    blocks = (slice(start, start + step) for start in range(0, len(columns), step))
    n_seen, n_top, mean, variance, skew = np.hstack(
        [_shape(values.T[columns[block]], high[block]) for block in blocks]
    )

    dispersion = variance / mean
    has_count_range = (low <= 1) | ((dispersion > 20) & (high > 200))
    has_thin_top = n_top <= 2 + 0.01 * n_seen  # answers pile up at the end of a scale
    has_long_tail = has_count_range & (skew > 0.5) & (high - mean > 2 * (mean - low))
    # A Poisson variable has dispersion 1 and skewness 1 / sqrt(mean).
    near_poisson = (mean < 30) & (dispersion > 0.5) & (dispersion < 2.5)
    votes = has_thin_top & (has_long_tail | (near_poisson & (skew * np.sqrt(mean) > 0.5)))
    if votes.sum() >= MIN_PEERS and 2 * votes.sum() > n_columns:
        return columns[(has_count_range | near_poisson) & (n_top <= 3 + 0.1 * n_seen)]
    return columns[has_thin_top & has_long_tail & ~is_narrow]


def _end_at_shared_ceiling(high: Floats) -> Mask:
    """Items on one scale stop at the same value, whereas the largest counts scatter."""
    shared: Mask = high == np.sort(high)[len(high) // 2]
    return shared & (shared.sum() >= max(MIN_PEERS, 0.9 * len(high)))


def _shape(columns: Floats, high: Floats) -> Floats:
    """Each row's number of values, number at its top, mean, variance and skewness."""
    n_top = [np.count_nonzero(row) for row in columns == high[:, None]]
    n_seen, mean = np.full(len(columns), columns.shape[1]), columns.mean(axis=1)
    centred = columns - mean[:, None]
    for j in np.flatnonzero(np.isnan(mean)):
        seen = ~np.isnan(columns[j])
        n_seen[j], mean[j] = seen.sum(), columns[j, seen].mean()
        centred[j] = np.where(seen, columns[j] - mean[j], 0)
    squares = centred * centred
    variance = squares.sum(axis=1) / n_seen
    skew = np.einsum("ij,ij->i", squares, centred) / (n_seen * variance**1.5)
    return np.array([n_seen, n_top, mean, variance, skew])
