"""What each numeric column looks like."""

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Kind
from condgraph.core.errors import quoted

KINDS: tuple[Kind, ...] = ("continuous", "ordinal", "binary", "constant")
CONTINUOUS, ORDINAL, BINARY, CONSTANT = range(len(KINDS))
MAX_LEVELS = 7
FIRST_ROWS = 16
BLOCK_CELLS = 4_000_000
MISSING_CODES = (-9999, -999, -99, -98, -88, -77, -9, 99, 999, 9999)


def column_kinds(values: Floats) -> tuple[Kind, ...]:
    """Constant, binary (two values), ordinal (integers spanning at most 7 levels) or continuous."""
    # More rows never make a continuous column discrete, so the first few settle most tables.
    codes = _kind_codes(values[:FIRST_ROWS].T)
    unsettled = np.flatnonzero(codes != CONTINUOUS)
    step = max(1, BLOCK_CELLS // max(1, len(values)))
    for start in range(0, len(unsettled), step):
        block = unsettled[start : start + step]
        codes[block] = _kind_codes(values.T[block])
    return tuple([KINDS[code] for code in codes.tolist()])


def _kind_codes(columns: Floats) -> Integers:
    """The position in KINDS for each row of `columns`. A gap fails every comparison."""
    low = np.fmin.reduce(columns, axis=1, initial=np.inf, keepdims=True)
    high = np.fmax.reduce(columns, axis=1, initial=-np.inf, keepdims=True)
    has_fraction = (np.floor(columns) < columns).any(axis=1)
    has_middle = ((low < columns) & (columns < high)).any(axis=1)
    is_narrow = (high < low + MAX_LEVELS).ravel()
    codes = np.where(has_middle, np.where(is_narrow & ~has_fraction, ORDINAL, CONTINUOUS), BINARY)
    codes[(high <= low).ravel()] = CONSTANT
    return codes


def missing_code_notes(names: tuple[str, ...], values: Floats) -> list[str]:
    """Point out values such as -99 that lie far from the rest of their column."""
    low = np.fmin.reduce(values, axis=0, initial=np.inf)
    high = np.fmax.reduce(values, axis=0, initial=-np.inf)
    notes = []
    for code in MISSING_CODES:
        columns = np.flatnonzero((low if code < 0 else high) == code)
        if suspects := [names[j] for j in columns if _stands_apart(code, values[:, j])]:
            notes.append(
                f"{code} in {quoted(suspects)} looks like a code for a missing value, but was "
                "used as a number. If it is a code, declare it with missing_values "
                "(--missing-values)."
            )
    return notes


def _stands_apart(code: int, column: Floats) -> bool:
    rest = column[~np.isin(column, MISSING_CODES) & ~np.isnan(column)]
    if not rest.size:
        return False
    if code < 0:
        return bool(rest.min() >= 0 or rest.min() - code > np.ptp(rest))
    # Skewed counts reach 99 by chance, but rarely leap there.
    return bool(code - rest.max() > 4 * np.ptp(rest))
