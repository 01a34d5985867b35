"""Rows that belong together: series that wander or drift, and subjects measured repeatedly."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from scipy import fft

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import quoted
from condgraph.core.wording import number_of
from condgraph.covariance.adjustments import residuals
from condgraph.covariance.margins import non_normal_share
from condgraph.covariance.preprocessing import standardised
from condgraph.tidying.order import (
    centred_within,
    is_monotone,
    lag_one,
    mean_effect,
    means_within,
    spectra,
    steps,
)
from condgraph.tidying.screening import (
    FEWEST_ROWS,
    Screen,
    as_scores,
    columns_of,
    representative,
    series_of,
    smooth_columns,
    with_numbers,
)

_WORTH_REMOVING = 2.5  # a drift goes if that multiplies the effective rows by this much
_SPIKE = 8  # times a change that nine in ten stay under
_MOST_WAVES, _MOST_SHIFTS = 25, 200
_WAVE_WORK = 2e7  # cells of all the transforms that the search for waves may take


def as_changes(screen: Screen) -> Dataset:
    """Replace columns that wander, such as prices, by their changes from row to row.

    The levels of two unrelated random walks are correlated however long they are.
    """
    dataset, order = screen.dataset, screen.order
    if (
        not screen.depends_on_order
        or len(columns := columns_of(dataset, ("continuous", "count"))) < 2
    ):
        return dataset
    values, series = dataset.values[np.ix_(order, columns)], series_of(dataset)[order]
    follows = series[1:] == series[:-1]
    if follows.sum() < FEWEST_ROWS:
        return dataset
    values, spikes = _without_spikes(values, follows)
    if not (wander := _wandering(values, series, follows)).any():
        return dataset
    names = [dataset.names[j] for j in columns[wander]]
    in_logs = _changes_are_relative(values[:, wander], follows)
    sentence = (
        f"{'The columns' if len(names) == len(dataset.names) else quoted(names, 3)} wander as "
        f"prices do, so their {'logarithmic ' * bool(in_logs.mean() > 0.5)}changes from row to row "
        "were fitted."
    )
    if count := int(spikes[:, wander].sum()):
        sentence += f" Gaps replaced {number_of(count, 'value')} far from those before and after."
    changes = dict(zip(names, in_logs.tolist(), strict=True))
    return differenced(screen, changes).corrected("trends", sentence)


def differenced(screen: Screen, changes: Mapping[str, bool]) -> Dataset:
    """The table with these columns replaced by their changes: where True, their logarithms'."""
    dataset, order = screen.dataset, screen.order
    columns = np.flatnonzero([name in changes for name in dataset.names])
    in_logs = np.array([changes[dataset.names[j]] for j in columns])
    follows = np.diff(series_of(dataset)[order]) == 0
    values, _ = _without_spikes(dataset.values[np.ix_(order, columns)], follows)
    values[:, in_logs] = np.log(np.where(values[:, in_logs] > 0, values[:, in_logs], np.nan))
    later = replace(dataset.with_positions().take(order[1:][follows]), changes=changes)
    return with_numbers(later, columns, np.diff(values, axis=0)[follows])


def _without_spikes(values: Floats, follows: Booleans) -> tuple[Floats, Booleans]:
    """Gaps in place of values that a series jumps to and at once returns from, and where.

    One price stored as 0, or in cents, would otherwise outweigh all the real changes.
    """
    spikes = np.zeros(values.shape, bool)
    if len(values) < FEWEST_ROWS:
        return values, spikes
    jumps = np.nan_to_num(np.diff(values, axis=0)) * follows[:, np.newaxis]
    usual = np.quantile(np.abs(jumps[:: len(jumps) // 500 + 1]), 0.9, axis=0)
    signs = np.sign(jumps) * (np.abs(jumps) > _SPIKE * np.where(usual > 0, usual, np.inf))
    spikes[1:-1] = signs[1:] * signs[:-1] < 0
    return np.where(spikes, np.nan, values), spikes


def _wandering(values: Floats, series: Integers, follows: Booleans) -> Booleans:
    """Which columns are like random walks. Columns of one table tend to be of one kind."""
    levels = standardised(centred_within(values, series))
    changes = standardised(np.diff(values, axis=0)[follows])
    step = changes.preprocessor.sd / levels.preprocessor.sd
    persistence = np.where(changes.constant, 0, 1 - step**2 / 2)
    # Noise about a slope, as in a sorted table, makes successive changes alternate.
    alternation = lag_one(np.clip(changes.values, -3, 3))
    worth = len(values) / (spectra(levels.values) ** 2).sum(axis=1)  # in independent rows
    is_walk = np.abs(alternation) < 0.1 + 2 / np.sqrt(len(values))
    likely = (worth < 20) & (persistence > 0.7) & (alternation > -0.3)
    likely |= (worth < 200) & (persistence > 0.88) & is_walk
    if likely.mean() > 0.6:
        return likely | (
            persistence > np.clip(1 - 5 * (1 - np.median(persistence[likely])), 0.5, 0.9)
        )
    surely = (worth < 40) & (persistence > 0.95) & is_walk & (len(values) >= 100)
    return surely & ((surely & ~is_monotone(np.diff(levels.values))).sum() >= 2)


def _changes_are_relative(values: Floats, follows: Booleans) -> Booleans:
    """Which columns' logarithms change more steadily than they do, by Box and Cox's likelihood."""
    positive = np.fmin.reduce(values, axis=0) > 0
    logs, gain = np.log(values[:, positive]), np.zeros(len(positive))
    plain, relative = (np.diff(x, axis=0)[follows] for x in (values[:, positive], logs))
    spread = [np.nanmean(np.abs(x - np.nanmean(x, axis=0)), axis=0) for x in (plain, relative)]
    gain[positive] = np.log((spread[0] + 1e-300) / (spread[1] + 1e-300)) - np.nanmean(logs, axis=0)
    # Over a narrow range the two are alike, and such a column follows the others.
    return positive & (gain + (gain.mean() > 0) * 0.05 > 0.025)


def without_drift(screen: Screen) -> Dataset:
    """Remove the slow waves, seasons or shifts that would leave one series worth far fewer rows."""
    dataset = screen.dataset
    if dataset.subjects is not None or dataset.groups is not None or not screen.is_serial:
        return dataset
    scores = screen.scores[:, screen.order]
    if not screen.is_smooth or (effect := mean_effect(scores)) < _WORTH_REMOVING:
        return dataset
    place, (segments, sharpness) = np.argsort(screen.order), _shifts(scores)
    waves, segments = _waves(scores)[place], segments[place]

    def less_waves(table: Floats) -> Floats:
        return residuals(table, waves)

    def less_shifts(table: Floats) -> Floats:
        return centred_within(table, segments)

    some = dataset.values[:, representative(dataset, columns := smooth_columns(dataset))]
    by_waves, by_shifts = (
        mean_effect(as_scores(levelled(some, remove)).values[:, screen.order])
        for remove in (less_waves, less_shifts)
    )
    # Steps can follow any slow series. Real ones leave noise, or else are far above its jumps.
    if by_shifts > 1.2 and sharpness < 2.5:
        by_shifts = np.inf
    if effect < _WORTH_REMOVING * min(by_waves, by_shifts):
        return dataset
    remove, what = less_waves, "A slow drift or a season was"
    if by_shifts < by_waves:
        count = segments.max() + 1
        remove, what = less_shifts, f"The levels of {count:,} successive stretches of rows were"
    values = levelled(dataset.values[:, columns], remove)
    steady = with_numbers(dataset, columns, values)
    time = place * 1.0 if dataset.time is None else dataset.time
    return steady.corrected("trends", f"{what} removed from each column.", time=time)


def _waves(scores: Floats) -> Floats:
    """A slope, and a sine and a cosine at each of the few frequencies that stand out most."""
    n_rows = scores.shape[1]
    time, length = np.arange(n_rows), fft.next_fast_len(4 * n_rows)
    leading = np.linalg.eigh(scores @ scores.T)[1][:, -8:].T @ scores
    basis = [time / n_rows]
    for _ in range(int(np.clip(min(n_rows // 80, _WAVE_WORK / leading.size), 2, _MOST_WAVES))):
        left = residuals(leading.T, np.transpose(basis))
        power = (np.abs(fft.rfft(left, length, axis=0)) ** 2).sum(axis=1)
        if power.max() < 6 * np.median(power):
            break
        angle = 2 * np.pi * power.argmax() / length * time
        basis += [np.sin(angle), np.cos(angle)]
    return np.transpose(basis)


def _shifts(scores: Floats) -> tuple[Integers, float]:
    """Each time point's segment between shifts in level, and the jumps there over the usual one."""
    jumps = (np.diff(scores) ** 2).sum(axis=0)
    gains, _ = steps(scores, min(len(jumps) // 10, _MOST_SHIFTS))
    # A step in noise gains about half of a typical jump, and the best of many several times that.
    count = int(np.count_nonzero(np.diff(gains, prepend=0) > 2 * np.median(jumps)))
    _, segments = steps(scores, max(count, 1))
    return segments, float(np.median(jumps[np.diff(segments) > 0]) / np.median(jumps))


def has_repeated_measures(dataset: Dataset) -> bool:
    """Whether most rows share their subject and group with another, unlike in a paired test."""
    return dataset.subjects is not None and series_of(dataset).max() < 0.6 * len(dataset.values)


def within_subjects(screen: Screen) -> Dataset:
    """Take each subject's own means from their rows, so that the network is that within people."""
    if not has_repeated_measures(dataset := screen.dataset):
        return dataset
    sizes, columns = np.bincount(series := series_of(dataset)), columns_of(dataset)
    is_ordinal = np.isin(columns, columns_of(dataset, ("ordinal",)))
    is_ordinal &= screen.is_gaussian and 10 * is_ordinal.sum() < len(series)
    within, terms = dataset, [] if dataset.covariates is None else [dataset.covariates]
    terms = [centred_within(covariates, series) for covariates in terms]
    if is_ordinal.any():  # as covariates, the means leave the levels for polychoric correlations
        scores = as_scores(dataset.values[:, columns[is_ordinal]], "normal-scores").table()
        terms.append(np.nan_to_num(means_within(scores, series)))
    if len(columns := columns[~is_ordinal]):
        values = levelled(dataset.values[:, columns], lambda table: centred_within(table, series))
        within = with_numbers(dataset, columns, values)
    within = replace(within, covariates=np.hstack(terms) if terms else None)
    if sizes.min() == 1:  # nothing is left of a single row
        within = within.with_positions().take(np.flatnonzero(sizes[series] > 1))
    count = len(np.unique(np.asarray(dataset.subjects)))
    sentence = (
        f"The own means of {count:,} subjects were removed, so the network is within subjects."
    )
    return within.corrected("subjects", sentence)


def levelled(values: Floats, remove: Callable[[Floats], Floats]) -> Floats:
    """The columns with their means, after `remove` has taken out what shifts them.

    A skewed column is shifted by factors and not by amounts, so its normal scores stand in for it.
    """
    if (skewed := as_scores(remove(values)).ranked).any():
        ranks = as_scores(values, "normal-scores")
        in_units = ranks.preprocessor.mean + ranks.preprocessor.sd * ranks.table()
        ranked = np.where(skewed & ~np.isnan(values), in_units, values)
        # Where the shifts are large, ranks would bend them, and leave the column less normal.
        left_over = (standardised(remove(table)) for table in (values, ranked))
        before, after = (non_normal_share(own.values, own.seen)[0] for own in left_over)
        helps = after < before / 2
        values = np.where(helps, ranked, values)
    left = remove(values)
    return left + standardised(values).preprocessor.mean - standardised(left).preprocessor.mean
