"""Each column's kind, such as ordinal or count: guessed, or declared and checked."""

from collections.abc import Mapping
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Kind
from condgraph.core.errors import InputError, check_known, one_of, quoted
from condgraph.data.cells import MAX_LEVELS, as_label
from condgraph.data.table import Table

FIRST_ROWS = 16
Mask = NDArray[np.bool_]

MIN_ROWS = 20  # fewer say little about a tail
MIN_PEERS = 3  # the columns that it takes to make a pattern
_MISSED = 5  # cells: where so many are expected, there is nearly always one
LARGEST_COUNT = 2.0**53
BLOCK_CELLS = 50_000  # temporaries of this size stay in the cache
MAX_CATEGORIES = 200
SPELLINGS: dict[str, Kind] = {
    "continuous": "continuous",
    "ordinal": "ordinal",
    "binary": "binary",
    "categorical": "categorical",
    "count": "count",
    "gaussian": "continuous",
    "poisson": "count",
    "nominal": "categorical",
}
LABELLED_KINDS = ("binary", "categorical")


def column_kinds(values: Floats) -> tuple[Kind, ...]:
    """Constant, binary (two values), count, ordinal (up to 7 even whole steps) or continuous."""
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
        wide = np.flatnonzero(is_whole & ~is_narrow & (np.maximum(high, -low) < LARGEST_COUNT))
        stretched = wide[_are_stretched_scales(values, unsettled[wide], low[wide], high[wide])]
        kinds[unsettled[stretched]], is_whole[stretched] = "ordinal", False
        whole = unsettled[is_whole]
        counts = find_counts(values, whole, low[is_whole], high[is_whole], is_narrow[is_whole])
        kinds[counts] = "count"
    return tuple(kinds.tolist())


def _are_stretched_scales(values: Floats, columns: Integers, low: Floats, high: Floats) -> Mask:
    """Which of the integer `columns` have a few levels at even steps, such as 0, 25, ..., 100."""

    def has_few_steps(rows: Floats, which: slice | Integers) -> Mask:
        span = (high - low)[which].astype(np.int64)
        above = np.nan_to_num(rows - low[which]).astype(np.int64)
        return np.asarray(span < MAX_LEVELS * np.gcd(np.gcd.reduce(above), span))

    found = has_few_steps(values[:FIRST_ROWS][:, columns], slice(None))
    for k in np.flatnonzero(found):
        column = values.T[columns[k : k + 1]].T
        found[k] = np.isfinite(column).sum() >= MIN_ROWS and has_few_steps(column, np.array([k]))[0]
    return found


def _survey(columns: Floats) -> Floats:
    """Each row's least and greatest value, whether one lies between, and whether one is a fraction.

    A gap fails every comparison.
    """
    low = np.fmin.reduce(columns, axis=1, initial=np.inf)
    high = np.fmax.reduce(columns, axis=1, initial=-np.inf)
    has_middle = ((low[:, None] < columns) & (columns < high[:, None])).any(axis=1)
    return np.array([low, high, has_middle, (np.floor(columns) < columns).any(axis=1)])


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
    if _are_cut_off(values, columns[low == 0], high[low == 0]):
        possible &= ~is_narrow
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


def _are_cut_off(values: Floats, columns: Integers, high: Floats) -> bool:
    """Whether the narrow ones among columns that start at 0 stop where counts would go on.

    In any mixture of Poisson distributions, k! times the frequency of k is log-convex. So the two
    highest levels give the least number of cells to expect at the next.
    """
    is_narrow = high < MAX_LEVELS
    top = high[is_narrow].max(initial=0)
    n_at_top = np.count_nonzero(high == top)
    if n_at_top < max(MIN_PEERS, is_narrow.sum() / 2) or (high == top + 1).any():
        return False
    below, at = (
        sum(np.count_nonzero(values.T[j] == level) for j in columns[is_narrow, None])
        for level in (top - 1, top)
    )
    return bool(at**2 * top > _MISSED * below * (top + 1))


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


def declared_kinds(table: Table, kinds: object) -> dict[str, Kind]:
    """The `kinds` option, by column name."""
    if kinds is None:
        return {}
    if not isinstance(kinds, Mapping):
        if not isinstance(kinds, str):
            raise InputError(
                f"kinds is of type {type(kinds).__name__}. Give one kind for all columns, or a "
                "mapping such as {'visits': 'count'}."
            )
        return dict.fromkeys(table.names, SPELLINGS[one_of(SPELLINGS, kinds, "kinds")])
    check_known(map(str, kinds), table.names, "column")
    return {
        str(name): SPELLINGS[one_of(SPELLINGS, kind, f"The kind of column {str(name)!r}")]
        for name, kind in kinds.items()
    }


def checked_kind(
    table: Table, name: str, column: Floats, kind: Kind, labels: tuple[str, ...] = ()
) -> Kind:
    """The kind of a column that is said to be of this kind, or an InputError if it cannot be."""
    if labels and kind in ("continuous", "count"):
        refuse_text(name, kind, f"labels such as {labels[0][:40]!r}")
    if kind == "count" and (wrong := (column < 0) | (np.floor(column) < column)).any():
        row = int(wrong.argmax())
        raise InputError(
            f"Column {name!r} is declared a count, but holds {as_label(column[row])} on "
            f"{table.place(row)}. Counts are whole numbers from 0 up: fix the cell, declare it "
            "as a gap with missing_values (--missing-values), or make the column continuous "
            "with kinds (--kind)."
        )
    if not np.fmin.reduce(column, initial=np.inf) < np.fmax.reduce(column, initial=-np.inf):
        return "constant"
    if kind not in LABELLED_KINDS:
        return kind
    seen = pd.unique(column[~np.isnan(column)])
    if len(seen) == 2:
        return "binary"
    if kind == "categorical" and len(seen) <= MAX_CATEGORIES:
        return kind
    shown = quoted((labels[int(v)] if labels else as_label(v))[:40] for v in np.sort(seen))
    if kind == "binary":
        raise InputError(
            f"Column {name!r} is declared binary, but has {len(seen):,} values: {shown}. Recode "
            "it to two, declare the others as gaps with missing_values (--missing-values), or "
            "give it another kind with kinds (--kind)."
        )
    other_kind = "" if labels else "make it continuous with kinds (--kind), "
    raise InputError(
        f"Column {name!r} has {len(seen):,} levels ({shown}), and a categorical column can have "
        f"at most {MAX_CATEGORIES}. Merge its rare levels, {other_kind}or leave it out with "
        "exclude (--exclude)."
    )


def refuse_text(name: str, kind: Kind, found: str) -> NoReturn:
    """Explain that a column of this kind needs numbers."""
    raise InputError(
        f"Column {name!r} is declared {kind}, but holds {found}. Code the column as numbers, "
        "make it categorical with kinds (--kind), or leave it out with exclude (--exclude)."
    )
