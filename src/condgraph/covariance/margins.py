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
from condgraph.covariance.weights import cases_among

_FALSE_ALARMS = 0.01  # the chance of picking any column of a truly Gaussian table
_ENOUGH_ROWS = 5000  # where Royston's approximation ends
# A column's share of variance that is not normal biases its partial correlations by up to as much.
_HARMLESS = 0.5  # standard errors
_MOST_CASES = 50_000  # more cases than this, or than the rows, are taken as that many
_PILE, _FEWEST_TIES = 0.15, 5  # ranks lose under 3% of the variance to a smaller share of ties
_COMPARED_LEVELS = 16
FAR = 12.0  # stands for infinity: the normal density there is below rounding


def non_normal_share(
    scores: Floats, seen: Booleans | None, weights: Floats | None = None
) -> tuple[Floats, Integers]:
    """One less the Shapiro-Francia statistic of each row of standardised `scores`, and its n."""
    if weights is not None:
        return _weighted_non_normal_share(scores, seen, weights)
    size, n_rows = scores.shape
    counts = np.full(size, n_rows) if seen is None else seen.sum(axis=1)
    ordered = np.asarray(scores if seen is None else np.where(seen, scores, np.inf), np.float32)
    ordered.sort(axis=1)
    explained = np.empty(size)
    for count in np.unique(counts):
        expected = _expected_order(count)
        explained[counts == count] = (ordered[counts == count, :count] @ expected) ** 2
    return np.maximum(1 - explained, 1e-9), counts


def _weighted_non_normal_share(
    scores: Floats, seen: Booleans | None, weights: Floats
) -> tuple[Floats, Integers]:
    """A row meets the sum of the expected values at all the places that its cases take up."""
    explained, counts = np.empty(len(scores)), np.empty(len(scores), np.intp)
    sums = np.empty(0)
    for j, column in enumerate(scores):
        ranks = Ranks.of(column if seen is None else np.where(seen[j], column, np.nan), weights)
        before = np.asarray(ranks.cases_before)
        counts[j] = max(round(before[-1]), 1)
        if (count := min(counts[j], max(len(weights), _MOST_CASES))) != len(sums) - 1:
            sums = np.r_[0, _expected_order(count).cumsum()]
        met = np.diff(np.interp(before * (count / before[-1]), np.arange(count + 1), sums))
        explained[j] = (ranks.ordered @ met) ** 2
    return np.maximum(1 - explained, 1e-9), counts


def _expected_order(count: int) -> Floats:
    """Normal order statistics, whose product with sorted scores is the correlation of the two."""
    expected: Floats = ndtri((np.arange(count) + 0.625) / (count + 0.25))
    return expected / math.sqrt(count * (expected @ expected) + 1e-300)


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


def has_pile(column: Floats, weights: Floats | None = None) -> bool:
    """Whether so many cases share the least or the greatest value that it must be a limit."""
    cases = ~np.isnan(column) * (1.0 if weights is None else weights)
    at_ends = max(cases @ (column == end.reduce(column)) for end in (np.fmin, np.fmax))
    return bool(at_ends >= max(_PILE * cases.sum(), _FEWEST_TIES))


class Ranks(NamedTuple):
    """A column's seen values in increasing order, among which any values can be ranked."""

    ordered: Floats
    cases_before: Floats | None = None  # if weighted: before each value, and then in all

    @classmethod
    def of(cls, column: Floats, weights: Floats | None = None) -> Self:
        seen = ~np.isnan(column)
        if (cases := cases_among(weights, seen)) is None:
            return cls(np.sort(column)[: np.count_nonzero(seen)])
        order = np.argsort(column[seen])
        return cls(column[seen][order], np.r_[0, cases[order].cumsum()])

    def thinned(self, stride: int) -> Self:
        """Every so many of the values, if they are unweighted."""
        if self.cases_before is not None:
            return self
        return self._replace(
            ordered=self.ordered[min(stride, len(self.ordered)) // 2 :: stride].copy()
        )

    def shares(self, values: Floats) -> Floats:
        """The ranks of `values`, over the number of cases + 1. Ties share a rank."""
        distinct, places = _distinct(values)
        return self._shares_of_sorted(distinct)[places]

    def normal_scores(self, values: Floats) -> Floats:
        """The quantiles of a standard normal distribution at the `shares` of `values`."""
        distinct, places = _distinct(values)
        return np.asarray(ndtri(self._shares_of_sorted(distinct))[places])

    def _shares_of_sorted(self, values: Floats) -> Floats:
        below, up_to = self.ordered.searchsorted(values), self.ordered.searchsorted(values, "right")
        if (before := self.cases_before) is None:
            shares = (below + up_to + 1) / (2 * len(self.ordered) + 2)
        else:
            shares = (before[below] + before[up_to] + 1) / (2 * before[-1] + 2)
        return np.where(np.isnan(values), np.nan, shares)

    def standard_scores(self, values: Floats) -> Floats:
        """`normal_scores`, on the scale on which the column's own have mean 0 and variance 1."""
        own = self.normal_scores(self.ordered)
        cases = None if self.cases_before is None else np.diff(self.cases_before)
        mean = np.average(own, weights=cases)
        sd = math.sqrt(np.average((own - mean) ** 2, weights=cases))
        return (self.normal_scores(values) - mean) / (sd or 1)


def _distinct(values: Floats) -> tuple[Floats, Integers]:
    """The distinct values in order, which are quickest to search for, and each value's place."""
    order, is_new = values.argsort(), np.ones(len(values), bool)
    ordered, places = values[order], np.empty_like(order)
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
    places[order] = is_new.cumsum() - 1
    return ordered[is_new], places


def levels_of(column: Floats) -> Floats:
    """The distinct values that are seen, in order."""
    ordered = np.sort(column)
    seen = ordered[: ordered.searchsorted(np.nan)]
    return np.concatenate((seen[:1], seen[1:][seen[1:] > seen[:-1]]))


def level_codes(values: Floats, levels: Floats) -> Integers:
    """As `levels.searchsorted(values)`, whose branches make it slow for a few levels."""
    if len(levels) > _COMPARED_LEVELS:
        return levels.searchsorted(values)
    reached = np.add.reduce((values <= levels[:, np.newaxis]).view(np.uint8), dtype=np.uint8)
    return np.asarray(len(levels) - reached, np.intp)


def level_means(shares: Floats) -> Floats:
    """The mean of a standard normal variable in successive intervals of these probabilities."""
    density = np.zeros(len(shares) + 1)  # at the ends of the intervals, but for a constant
    density[1:-1] = np.exp(-(ndtri(np.minimum(shares[:-1].cumsum(), 1)) ** 2) / 2)
    return (density[:-1] - density[1:]) / (math.sqrt(2 * math.pi) * shares)


class Ordinal(NamedTuple):
    """An ordinal column, seen as a standard normal variable cut at thresholds."""

    codes: Integers  # each row's level; a gap is one past the last
    cuts: Floats  # level c lies between cuts c and c + 1
    shares: Floats  # of the levels
    means: Floats  # of the normal variable in each level
    reliability: float  # the share of the normal variable's variance that the levels keep
    is_censored: bool = False  # it is a measurement, whose levels are all its values

    @classmethod
    def of(cls, column: Floats, levels: Floats, weights: Floats | None = None) -> Self:
        codes = level_codes(column, levels)
        counts = np.bincount(codes, weights)[: len(levels)]
        cuts, ends = np.full(len(levels) + 1, -FAR), counts.cumsum()
        cuts[1:] = np.minimum(np.maximum(ndtri(ends / ends[-1]), -FAR), FAR)
        means = level_means(shares := counts / ends[-1])
        codes = codes.astype(np.min_scalar_type(len(levels)))
        return cls(codes, cuts, shares, means, float(shares @ means**2))

    @classmethod
    def censored(cls, column: Floats, weights: Floats | None = None) -> Self:
        """A measurement with a pile of ties at an end."""
        return cls.of(column, levels_of(column), weights)._replace(is_censored=True)

    def latent_means(self) -> Floats:
        """The mean of the normal variable, given each row's level."""
        return np.concatenate((self.means, [np.nan])).take(self.codes)

    @property
    def skewness(self) -> float:
        """Of the `latent_means`."""
        return float(self.shares @ self.means**3 / self.reliability**1.5)
