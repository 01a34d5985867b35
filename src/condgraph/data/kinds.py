"""What each numeric column looks like."""

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Kind
from condgraph.data.counts import BLOCK_CELLS, find_counts

MAX_LEVELS = 7
FIRST_ROWS = 16


def column_kinds(values: Floats) -> tuple[Kind, ...]:
    """Constant, binary (two values), count, ordinal (at most 7 integer levels) or continuous."""
    kinds = np.full(values.shape[1], "continuous", dtype=object)
    # Three values and a fraction make a column continuous, so the first rows settle most tables.
    _, _, has_middle, has_fraction = _survey(values[:FIRST_ROWS].T)
    unsettled = np.flatnonzero(has_middle * has_fraction == 0)
    if len(unsettled):
        step = max(1, BLOCK_CELLS // max(1, len(values)))
        blocks = (unsettled[start : start + step] for start in range(0, len(unsettled), step))
        low, high, has_middle, has_fraction = np.hstack([_survey(values.T[b]) for b in blocks])
        is_narrow, is_whole = high < low + MAX_LEVELS, has_middle > has_fraction
        kinds[unsettled[has_middle == 0]] = "binary"
        kinds[unsettled[high <= low]] = "constant"
        kinds[unsettled[is_whole & is_narrow]] = "ordinal"
        whole = unsettled[is_whole]
        counts = find_counts(values, whole, low[is_whole], high[is_whole], is_narrow[is_whole])
        kinds[counts] = "count"
    return tuple(kinds.tolist())


def _survey(columns: Floats) -> Floats:
    """Each row's least and greatest value, whether one lies between, and whether one is a fraction.

    A gap fails every comparison.
    """
    low = np.fmin.reduce(columns, axis=1, initial=np.inf)
    high = np.fmax.reduce(columns, axis=1, initial=-np.inf)
    has_middle = ((low[:, None] < columns) & (columns < high[:, None])).any(axis=1)
    return np.array([low, high, has_middle, (np.floor(columns) < columns).any(axis=1)])
