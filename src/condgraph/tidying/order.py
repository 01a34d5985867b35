"""Whether the order of a table's rows matters: spectra, and telling a series from a sorted table.

The functions take scores with a row for each column of the table, in time order.
"""

import math

import numpy as np
from scipy import fft, linalg
from scipy.special import ndtri

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.covariance.adjustments import residuals
from condgraph.covariance.preprocessing import standardised

JUDGED_ROWS = 20_000
_LEAST_EXCESS = 0.04  # of a design effect over 1: less adds no false edges
_MOST_STEPS = 12  # that follow a sorted table's means
_MOST_CLASSES = 4  # more are batches, or a series
_IN_CLASSES = 1.1  # the design effect that may be left within them


def spectra(scores: Floats, n_bands: int = 256) -> Floats:
    """For each row of `scores` a vector u, such that u_j . u_k is that pair's design effect.

    This is Bartlett's sum of the products of two autocorrelations over all lags, taken over bands
    of frequencies. The bands are narrowest at the slow end, where spectra peak.
    """
    power = fft.dct(scores.astype(np.float32), norm="ortho")[:, 1:] ** 2
    size = power.shape[1]
    edges = np.unique(
        np.rint(np.linspace(0, 1, min(n_bands, size // 4) + 1) ** 2 * size).astype(int)
    )
    shares = np.add.reduceat(power, edges[:-1], axis=1, dtype=float)
    widths, totals = np.diff(edges), shares.sum(axis=1, keepdims=True)
    shares = np.divide(shares, totals, out=0 * shares + widths / size, where=totals > 0)
    return shares * np.sqrt(size / widths)


def mean_effect(scores: Floats) -> float:
    """The mean design effect of the pairs, from few enough bands to be steady."""
    vectors, size = spectra(scores, math.isqrt(scores.shape[1] // 2)), len(scores)
    total = vectors.sum(axis=0)
    return float(total @ total - np.vdot(vectors, vectors)) / (size * (size - 1))


def lag_one(scores: Floats) -> Floats:
    """Each row's correlation with itself one step later."""
    squares = np.maximum(np.vecdot(scores, scores), 1e-300)
    return np.vecdot(scores[:, 1:], scores[:, :-1]) / squares


def depends_on_order(scores: Floats) -> bool:
    """Whether neighbouring rows are alike enough to matter, be they a series or only sorted."""
    size, n_rows = scores.shape
    if np.count_nonzero(np.abs(lag_one(scores)) > 0.3 + 4 / math.sqrt(n_rows)) >= 2:
        return True
    if (excess := mean_effect(scores) - 1) < _LEAST_EXCESS:
        return False
    # Correlated columns share their chance peaks, so they count as fewer.
    overlap = np.mean((scores @ scores.T / n_rows) ** 2)
    n_bands = math.isqrt(n_rows // 2)
    return bool(
        excess * n_rows > (overlap - 1 / size) * n_bands + 7 * overlap * (2 * n_bands) ** 0.5
    )


def is_only_sorted(scores: Floats, values: Floats, may_drift: bool) -> bool:
    """Whether the order is that of a few classes or of one score, and hides no series.

    Sorting changes no correlation, and so no error. `values` are the columns before any ranks.
    Unless they `may_drift`, any slow change in them is put down to sorting.
    """
    raw = standardised(values[:: len(values) // JUDGED_ROWS + 1]).values
    if (keys := _sort_keys(values)).any():
        scores = residuals(scores[~keys].T, scores[keys].T).T
        if len(scores) < 2 or not depends_on_order(scores[:, :JUDGED_ROWS]):
            return True
    n_rows = scores.shape[1]
    count = int(np.clip(n_rows // 12, 2, _MOST_STEPS))
    gains, segments = steps(scores, count)
    within = centred_within(scores.T, segments).T
    before, after = lag_one(scores), lag_one(within) + count / n_rows
    persists = abs(after.mean()) > max(0.55 * abs(before.mean()), 0.08)
    some_persist = np.count_nonzero(np.abs(after) > 0.45 + 4 / math.sqrt(n_rows)) >= 2
    if persists or some_persist or mean_effect(within[:, :JUDGED_ROWS]) > 1.3:
        return False
    smooth_gains = (fft.dct(scores, norm="ortho")[:, 1 : count + 1] ** 2).sum(axis=0).cumsum()
    if not may_drift:
        return True
    if (gains > smooth_gains)[min(2, count - 1) :].all():  # the steps are sharp
        in_classes = centred_within(scores.T, steps(scores, _MOST_CLASSES - 1)[1]).T
        return mean_effect(in_classes[:, :JUDGED_ROWS]) < _IN_CLASSES
    # A score is one direction that grows like the quantiles of a bell curve. A drift is any other.
    waves, place = fft.dct(raw, norm="ortho"), (np.arange(raw.shape[1]) + 0.5) / raw.shape[1]
    slow, fast = (linalg.svdvals(x) ** 2 for x in (waves[:, 1 : count + 1], waves[:, -count:]))
    bell, line = (((raw @ x) ** 2).sum() / (x @ x) for x in (ndtri(place), place - 0.5))
    return bool(slow[1] < 3 * fast[0] and bell > max(line, 0.7 * (slow[0] - fast[0])))


def is_by_pattern(values: Floats) -> bool:
    """Whether this is a table of frequencies written out: each pattern in a run of its own."""
    filled = np.nan_to_num(values, nan=np.inf)
    starts = np.flatnonzero(np.r_[True, (filled[1:] != filled[:-1]).any(axis=1)])
    lengths = np.diff(starts, append=len(values))
    if lengths.mean() < 2 or lengths.std() < lengths.mean() / 2:
        return False
    return len(np.unique(filled[starts], axis=0)) == len(starts)


def _sort_keys(values: Floats) -> Booleans:
    """The column by which the rows are sorted, the one that breaks its ties, and so on."""
    changes, keys = np.nan_to_num(np.diff(values, axis=0)), np.zeros(values.shape[1], bool)
    while len(changes) >= 20 and (found := is_monotone(changes.T) & ~keys).any():
        keys |= found
        changes = changes[~changes[:, found].any(axis=1)]
    return keys


def steps(scores: Floats, count: int) -> tuple[Floats, Integers]:
    """What 1, 2, ... `count` steps in all the means explain, and the segment of each time point."""
    sums = np.hstack([np.zeros((len(scores), 1)), scores.cumsum(axis=1)])

    def best_split(start: int, end: int) -> tuple[float, int, int, int]:
        if not len(places := np.arange(start + 1, end)):
            return 0.0, start, start, end
        shares = (places - start) / (end - start)
        left = sums[:, start + 1 : end] - sums[:, [start]]
        left -= np.outer(sums[:, end] - sums[:, start], shares)
        gains = np.einsum("ij,ij->j", left, left) / (shares * (end - places))
        return float(gains.max()), start, int(places[gains.argmax()]), end

    splits, gains, is_break = [best_split(0, scores.shape[1])], [], np.zeros(scores.shape[1], bool)
    for _ in range(count):
        splits.sort()
        gain, start, place, end = splits.pop()
        splits += [best_split(start, place), best_split(place, end)]
        gains.append(gain)
        is_break[place] = place > 0
    return np.cumsum(gains), is_break.cumsum()


def means_within(values: Floats, series: Integers) -> Floats:
    """For each cell of a table, the mean of its column in its own series."""
    least = np.nan_to_num(np.fmin.reduce(values))  # so that a constant's mean is exact
    seen, order = ~np.isnan(values), np.argsort(series, kind="stable")
    starts = np.flatnonzero(np.diff(series[order], prepend=-1))
    sums = np.add.reduceat(np.where(seen, values - least, 0)[order], starts)
    counts = np.add.reduceat(seen[order], starts, dtype=float)
    means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
    return least + means[np.searchsorted(series[order][starts], series)]


def centred_within(values: Floats, series: Integers) -> Floats:
    """Each cell of a table less the mean of its column in its own series."""
    return values - means_within(values, series)


def is_monotone(changes: Floats) -> Booleans:
    """Which rows of changes only rise, or only fall."""
    return np.logical_xor((changes > 0).any(axis=1), (changes < 0).any(axis=1))
