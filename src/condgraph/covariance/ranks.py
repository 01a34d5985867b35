"""Ranks, and normal scores: ranks mapped to the quantiles of a normal distribution.

They give the same network for every increasing transformation of a column, so skew, heavy tails
and a few wild cells cannot create or hide edges.
"""

import math

import numpy as np
from scipy.special import ndtri

from condgraph.core.arrays import Booleans, Floats

_FALSE_ALARMS = 0.01  # the chance of picking any column of a truly Gaussian table
_ENOUGH_ROWS = 5000  # where the approximation ends
# A column's share of variance that is not normal biases its partial correlations by up to as much.
_HARMLESS = 0.5  # standard errors


def far_from_normal(scores: Floats, seen: Booleans | None) -> Booleans:
    """The Shapiro-Francia test on each row of standardised scores, in Royston's approximation.

    Where the columns fail it as a whole, it has probably missed some, and all are picked. A
    departure too small to harm the network does not count: ranks have their own cost.
    """
    size, n_rows = scores.shape
    counts = np.full(size, n_rows) if seen is None else seen.sum(axis=1)
    ordered = np.asarray(scores if seen is None else np.where(seen, scores, np.inf), np.float32)
    ordered.sort(axis=1)
    explained = np.empty(size)
    for count in np.unique(counts):
        expected = ndtri((np.arange(count) + 0.625) / (count + 0.25))
        expected /= math.sqrt(count * (expected @ expected) + 1e-300)
        explained[counts == count] = (ordered[counts == count, :count] @ expected) ** 2
    log_n = np.log(np.clip(counts, 5, _ENOUGH_ROWS))
    mean = -1.2725 + 1.0521 * (np.log(log_n) - log_n)
    spread, lost = 1.0308 - 0.26758 * (np.log(log_n) + 2 / log_n), np.maximum(1 - explained, 1e-9)
    z, harm = (np.log(lost) - mean) / spread, lost * np.sqrt(counts)
    as_a_whole = np.clip(z, -3, 3).mean() > 0.2 + 2.5 / math.sqrt(size) and harm.mean() > _HARMLESS
    return ((z > -ndtri(_FALSE_ALARMS / size)) & (harm > _HARMLESS)) | as_a_whole


def rank_shares(values: Floats, reference: Floats | None = None) -> Floats:
    """The ranks of `values` among `reference`, by default themselves, over n + 1. Ties share."""
    reference = values if reference is None else reference
    ordered = np.sort(reference[~np.isnan(reference)])
    order = np.argsort(values)  # searching in order is several times faster
    below, up_to = (np.searchsorted(ordered, values[order], side) for side in ("left", "right"))
    shares = np.empty(len(values))
    shares[order] = (below + up_to + 1) / (2 * len(ordered) + 2)
    return np.where(np.isnan(values), np.nan, shares)


def normal_scores(values: Floats, reference: Floats | None = None) -> Floats:
    """The quantiles of a standard normal distribution at those ranks."""
    return ndtri(rank_shares(values, reference))
