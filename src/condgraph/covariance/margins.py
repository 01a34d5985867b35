"""The distribution of a single column: its ranks, its normality, and its ordinal levels.

Normal scores are ranks mapped to the quantiles of a normal distribution. They give the same network
for every increasing transformation of a column, so skew, heavy tails and a few wild cells cannot
create or hide edges.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from condgraph.core.arrays import Booleans, Floats, Integers

_FALSE_ALARMS = 0.01  # the chance of picking any column of a truly Gaussian table
_ENOUGH_ROWS = 5000  # where Royston's approximation ends
# A column's share of variance that is not normal biases its partial correlations by up to as much.
_HARMLESS = 0.5  # standard errors
_FAR = 12.0  # stands for infinity: the normal density there is below rounding


def non_normal_share(scores: Floats, seen: Booleans | None) -> Floats:
    """One less the Shapiro-Francia statistic, for each row of standardised `scores`."""
    size, n_rows = scores.shape
    counts = np.full(size, n_rows) if seen is None else seen.sum(axis=1)
    ordered = np.asarray(scores if seen is None else np.where(seen, scores, np.inf), np.float32)
    ordered.sort(axis=1)
    explained = np.empty(size)
    for count in np.unique(counts):
        expected = ndtri((np.arange(count) + 0.625) / (count + 0.25))
        expected /= math.sqrt(count * (expected @ expected) + 1e-300)
        explained[counts == count] = (ordered[counts == count, :count] @ expected) ** 2
    return np.maximum(1 - explained, 1e-9)


def far_from_normal(lost: Floats, counts: Integers) -> Booleans:
    """Which columns fail the Shapiro-Francia test, from their `non_normal_share` and their rows.

    Where the columns fail it as a whole, it has probably missed some, and all are picked. A
    departure too small to harm the network does not count: ranks have their own cost.
    """
    size, log_n = len(lost), np.log(np.clip(counts, 5, _ENOUGH_ROWS))
    mean = -1.2725 + 1.0521 * (np.log(log_n) - log_n)
    spread = 1.0308 - 0.26758 * (np.log(log_n) + 2 / log_n)
    z, harm = (np.log(lost) - mean) / spread, lost * np.sqrt(counts)
    as_a_whole = np.clip(z, -3, 3).mean() > 0.2 + 2.5 / math.sqrt(size) and harm.mean() > _HARMLESS
    return ((z > -ndtri(_FALSE_ALARMS / size)) & (harm > _HARMLESS)) | as_a_whole


def rank_shares(values: Floats, ordered: Floats) -> Floats:
    """The ranks of `values` among the sorted `ordered`, over its length + 1. Ties share a rank."""
    order = np.argsort(values)  # searching in order is several times faster
    below, up_to = (np.searchsorted(ordered, values[order], side) for side in ("left", "right"))
    shares = np.empty(len(values))
    shares[order] = (below + up_to + 1) / (2 * len(ordered) + 2)
    return np.where(np.isnan(values), np.nan, shares)


def normal_scores(values: Floats, ordered: Floats) -> Floats:
    """The quantiles of a standard normal distribution at the `rank_shares` of `values`."""
    return ndtri(rank_shares(values, ordered))


def level_means(shares: Floats) -> Floats:
    """The mean of a standard normal variable in successive intervals of these probabilities."""
    cuts = ndtri(np.minimum(np.r_[0, shares.cumsum()[:-1], 1], 1))
    return -np.diff(np.exp(-(cuts**2) / 2)) / (np.sqrt(2 * np.pi) * shares)


class Ordinal(NamedTuple):
    """An ordinal column, seen as a standard normal variable cut at thresholds."""

    codes: Integers  # each row's level; a gap is one past the last
    cuts: Floats  # level c lies between cuts c and c + 1
    shares: Floats  # of the levels

    @classmethod
    def of(cls, column: Floats, levels: Floats) -> Self:
        codes = np.searchsorted(levels, column)
        counts = np.bincount(codes)[: len(levels)]
        cuts = ndtri(np.concatenate([[0], counts.cumsum()]) / counts.sum())
        return cls(codes.astype(np.uint8), np.clip(cuts, -_FAR, _FAR), counts / counts.sum())

    def latent_means(self) -> Floats:
        """The mean of the normal variable, given each row's level."""
        return np.append(level_means(self.shares), np.nan)[self.codes]

    @property
    def reliability(self) -> float:
        """The share of the normal variable's variance that the levels keep."""
        return float(self.shares @ level_means(self.shares) ** 2)
