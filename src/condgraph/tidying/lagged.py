"""Rows beside their predecessors: without trends and cycles, and what they are worth."""

import math
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import chdtrc

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.wording import with_and
from condgraph.covariance.adjustments import Regression
from condgraph.covariance.preprocessing import standardised
from condgraph.solvers.autoregression import by_subject
from condgraph.tidying.dependence import shrunk_ratios
from condgraph.tidying.order import centred_within, means_within, spectra
from condgraph.tidying.screening import filled_scores, series_of
from condgraph.tidying.timeline import NIGHT, Timeline

_EVIDENT = 1e-4  # a p-value: a fainter trend adds no false effects
_ROWS_PER_TERM = 10
_OWN_TREND = 1.5  # the least variance of the subjects' own slopes, over that of chance


def predecessors(dataset: Dataset, lags: int) -> Integers:
    """For each row that has them all, its place and those of the `lags` rows before it."""
    time, series = np.asarray(dataset.time), series_of(dataset)
    follows = np.r_[False, (np.diff(time) == 1) & (np.diff(series) == 0)]
    places = np.arange(len(time))
    run = places - np.maximum.accumulate(np.where(follows, 0, places))
    return places[run >= lags, np.newaxis] - np.arange(lags + 1)


class Pairs(NamedTuple):
    """Rows and their predecessors, as scores about each subject's own means."""

    present: Floats  # with gaps
    past: Floats  # a block of columns for each lag, with its gaps filled from its other cells
    series: Integers  # in increasing order
    rows: Integers  # where the present ones are in the table
    steps: Floats
    basis: Floats  # what was removed; each subject's mean and trend are orthonormal by themselves
    freedom: float  # the rows, less all that was removed

    @classmethod
    def of(cls, dataset: Dataset, scores: Floats, lags: int, own_trends: bool = False) -> Self:
        """Covariates are removed at every lag, since their effect may last."""
        rows, series = predecessors(dataset, lags), series_of(dataset)
        own = series[rows[:, 0]]
        rows = rows[np.bincount(own)[own] > 1]  # centring leaves nothing of a single one
        series = np.unique(series[rows[:, 0]], return_inverse=True)[1]
        steps, sizes = np.asarray(dataset.time)[rows[:, 0]], np.bincount(series)
        basis = 1 / np.sqrt(sizes[series, np.newaxis])
        if own_trends:
            slope = centred_within(steps[:, np.newaxis], series) * (sizes[series, np.newaxis] > 3)
            norms = np.sqrt(np.bincount(series, slope[:, 0] ** 2))[series, np.newaxis]
            basis = np.c_[basis, slope / np.maximum(norms, 1e-9)]

        def within(table: Floats) -> Floats:
            table = centred_within(table[rows].reshape(len(rows), -1), series)
            return less_slope(table, basis[:, 1], series) if own_trends else table

        table, freedom = within(scores), len(rows) - float(np.vdot(basis, basis))
        if dataset.covariates is not None:
            _, table, terms = Regression.fit(table, within(dataset.covariates))
            freedom, basis = freedom - terms.shape[1], np.c_[basis, terms / np.sqrt(len(rows))]
        size = scores.shape[1]
        past = np.nan_to_num(table[:, size:])
        if not (seen := ~np.isnan(table[:, size:])).all():
            past = centred_within(filled_scores(past.T, seen.T).T, series)
        return cls(table[:, :size], past, series, rows[:, 0], steps, basis, freedom)

    def own_fit(self) -> Floats:
        """What each variable's own latest value predicts of it."""
        latest = self.past[:, : self.present.shape[1]]
        seen = latest * ~np.isnan(self.present)
        slopes = np.nansum(latest * self.present, axis=0) / ((seen**2).sum(axis=0) + 1e-9)
        return np.asarray(latest * slopes)

    def completed(self) -> Floats:
        """The present without gaps. The residuals that are seen stand in for the others."""
        if not (gaps := np.isnan(self.present)).any():
            return self.present
        fitted, share = self.own_fit(), np.maximum(1 - gaps.mean(axis=0), 1e-9)
        return fitted + np.nan_to_num(self.present - fitted) / share

    def overlaps(self) -> Floats:
        """For each subject and h, how much all that mixes a row with the one h + 1 steps later."""
        keys = self.series * (self.steps.max() + NIGHT + 1) + self.steps
        order = np.argsort(keys, kind="stable")
        keys, basis, series = keys[order], self.basis[order], self.series[order]
        columns: list[Floats] = []
        for distance in range(1, NIGHT // 2):
            later = np.minimum(np.searchsorted(keys, keys + distance), len(keys) - 1)
            if not (found := keys[later] == keys + distance).any() and columns:
                break
            columns.append(np.bincount(series, found * np.vecdot(basis, basis[later])))
        return np.column_stack(columns)

    def predicted(self, slopes: Floats) -> Floats:
        """The present, from each subject's own slopes."""
        pasts = by_subject(self.past, self.series)
        return np.vstack([past @ own for past, own in zip(pasts, slopes, strict=True)])

    def design_effects(self, explained: Floats | float = 0.0) -> Floats:
        """The variance of each lagged effect, over that from white innovations of one volatility.

        One lag leaves a smooth series' innovations autocorrelated, and its rows worth fewer. What
        other effects have `explained` is no part of them.
        """
        size, n_rows = self.present.shape[1], len(self.series)
        if size < 2 or n_rows < 8:
            return np.ones((self.past.shape[1], size))
        rest = self._replace(present=self.present - explained)
        left = standardised(rest.present - rest.own_fit()).values
        counts, others = np.maximum((left != 0).sum(axis=1), 1), spectra(left).T
        # A series shares its chance peaks with its own innovations, and with those like them.
        shared = 1 + 2 * (left @ left.T / n_rows) ** 2 * (len(others) - 1) / n_rows
        blocks = []
        for past in np.split(standardised(self.past).values, self.past.shape[1] // size):
            own = spectra(past)
            chance = 2 * np.maximum(np.vecdot(own, own) - 1, 0)[:, np.newaxis] / n_rows
            serial = _beyond_chance(own @ others / shared, chance)
            ratios = past**2 @ left.T**2 / (counts + 2 * (past @ left.T) ** 2 / counts)
            ratios = shrunk_ratios(np.where(ratios > 0, ratios, 1), 4 * serial / n_rows)
            blocks.append(serial * _beyond_chance(ratios, serial / n_rows))
        return np.vstack(blocks)


def _beyond_chance(ratios: Floats, variance: Floats) -> Floats:
    """1, unless a ratio stands out from chance of this variance, or they all do together."""
    excess = np.maximum(ratios - 1, 1e-9)
    together = 1 - 1.5 * variance.mean() / np.mean((ratios - 1) ** 2 + 1e-18)
    if excess.mean() > math.sqrt(variance.mean()) * (0.4 + 2 / math.sqrt(len(ratios))):
        together = 1
    return 1 + excess * np.clip(np.maximum(1 - 4 * variance / excess**2, together), 0, 1)


def less_slope(table: Floats, slope: Floats, series: Integers) -> Floats:
    """Centred columns, less each subject's own multiple of `slope`."""
    slope = centred_within(np.where(np.isnan(table), np.nan, slope[:, np.newaxis]), series)
    squares = np.maximum(means_within(slope**2, series), 1e-12)
    return table - slope * means_within(table * slope, series) / squares


def with_trends(dataset: Dataset, scores: Floats, when: Timeline) -> tuple[Dataset, bool]:
    """The table with the trends and cycles that it shows as covariates, and if subjects' differ.

    Variables that rise and fall together with the clock would seem to affect each other.
    """
    candidates = {"a trend over time": _smooth(when.steps, 3)}
    if when.time_of_day is not None:
        candidates["the time of day"] = _smooth(when.time_of_day, 7)
    if when.day is not None and np.ptp(when.day) >= 6:
        candidates["the day of the week"] = np.eye(7)[when.day.astype(np.intp) % 7, 1:]
    found, best = [], Pairs.of(dataset, scores, 1)
    for name, terms in candidates.items():
        if not 0 < terms.shape[1] * _ROWS_PER_TERM <= best.freedom:
            continue
        known = dataset.covariates
        trial = replace(dataset, covariates=terms if known is None else np.c_[known, terms])
        if _explains_more(pairs := Pairs.of(trial, scores, 1), best):
            dataset, best = trial, pairs
            found.append(name)
    own_trends = bool(best.series.any()) and best.freedom > 2 * _ROWS_PER_TERM * best.series.max()
    if own_trends := own_trends and _explains_more(
        Pairs.of(dataset, scores, 1, True), best, _OWN_TREND
    ):
        found.append("each subject's own linear trend")
    if found:
        dataset = dataset.corrected("trends", f"The variables were adjusted for {with_and(found)}.")
    return dataset, own_trends


def _smooth(values: Floats, degree: int) -> Floats:
    """Polynomials in the values, up to this degree."""
    degree = min(degree, len(np.unique(values)) - 1)
    return legvander(2 * (values - values.min()) / (np.ptp(values) or 1) - 1, degree)[:, 1:]


def _explains_more(larger: Pairs, smaller: Pairs, least: float = 1.0) -> bool:
    """The likelihood-ratio test of further terms in each variable's own autoregression."""
    after, before = (np.nansum((x.present - x.own_fit()) ** 2, axis=0) for x in (larger, smaller))
    varies = before > 1e-9
    statistic = larger.freedom * (before[varies] / np.maximum(after[varies], 1e-9) - 1).sum()
    freedom = (smaller.freedom - larger.freedom) * varies.sum()
    return bool(statistic > least * freedom > 0 and chdtrc(freedom, statistic) < _EVIDENT)
