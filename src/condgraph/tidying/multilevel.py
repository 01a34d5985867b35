"""A table's two levels: deviations within subjects, and the subjects' means."""

import numpy as np
from scipy.special import ndtri

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset, Kind
from condgraph.core.recipe import Correlation, Treatment
from condgraph.covariance.adjustments import residuals
from condgraph.covariance.preprocessing import Scores, preprocess, standardised
from condgraph.tidying.lagged import less_slope
from condgraph.tidying.order import centred_within, means_within
from condgraph.tidying.screening import columns_of, series_of
from condgraph.tidying.series import levelled

_BATCHES = 4
_MOST_LEVELS = 12  # more lose next to nothing


def within_scores(dataset: Dataset, correlation: Correlation) -> Scores:
    """Each cell as a deviation from its subject's mean, in about its subject's own units."""
    series, values = series_of(dataset), dataset.values
    if series.any():
        if correlation != "pearson":
            values = levelled(values, lambda table: centred_within(table, series))
        values = centred_within(standardised(values).table(), series)
        values = values / _spreads(values, series)[series]
    return preprocess(
        numbers(values, dataset.names, _within_terms(dataset)), Treatment(correlation)
    )


def numbers(values: Floats, names: tuple[str, ...], covariates: Floats | None = None) -> Dataset:
    """A table of continuous columns."""
    kinds: tuple[Kind, ...] = tuple("continuous" for _ in names)
    return Dataset(values, names, kinds, covariates=covariates)


def _within_terms(dataset: Dataset) -> Floats | None:
    terms = dataset.covariates
    return None if terms is None else centred_within(terms, series_of(dataset))


def _spreads(deviations: Floats, series: Integers) -> Floats:
    """Each subject's standard deviations, drawn together as far as chance explains them."""
    seen, first = ~np.isnan(deviations), np.unique(series, return_index=True)[1]
    counts = np.rint(means_within(seen * 1.0, series)[first] * np.bincount(series)[:, np.newaxis])
    squares = np.nan_to_num(means_within(deviations**2, series)[first]) * counts
    known = squares > 1e-24
    freedom = np.where(known, counts - 1, 1e-9)
    logs = np.log(np.where(known, squares / freedom, 1))
    centre = np.average(logs, axis=0, weights=freedom)
    chance = 3 / freedom  # a little over the 2 of independent rows
    real = max(np.average((logs - centre) ** 2 - chance * known, weights=freedom), 0)
    return np.exp((centre + (logs - centre) * real / (real + chance)) / 2)


def rounding_noise(dataset: Dataset, scores: Floats) -> Floats:
    """For ratings, the share of their scores' variance that is due to their coarse levels.

    Each subject's levels are taken to cut a normal variable, at thresholds of the subject's own.
    """
    shares, series = np.zeros(len(dataset.names)), series_of(dataset)
    for j in columns_of(dataset, ("ordinal", "binary", "count")):
        seen = ~np.isnan(scores[:, j])
        levels, level = np.unique(dataset.values[seen, j], return_inverse=True)
        if not 1 < len(levels) <= _MOST_LEVELS:
            continue
        own, shape = centred_within(scores[seen][:, [j]], series[seen])[:, 0], (-1, len(levels))
        cells, length = series[seen] * len(levels) + level, (series.max() + 1) * len(levels)
        counts, sums = (np.bincount(cells, x, length).reshape(shape) for x in (None, own))
        sizes = np.maximum(counts.sum(axis=1), 1)
        cuts = ndtri(counts.cumsum(axis=1) / sizes[:, np.newaxis])
        moments = -np.diff(np.exp(-(cuts**2) / 2), prepend=0) / np.sqrt(2 * np.pi)
        covariances = np.vecdot(sums / np.maximum(counts, 1), moments)
        # Few rows are coarse even if they all differ.
        signal = covariances**2 @ (sizes / (1 - 0.5 / sizes))
        shares[j] = max(1 - signal / (own @ own), 0) if own @ own > 1e-9 else 0
    return shares


def subject_means(
    dataset: Dataset, n_covariates: int, own_trends: bool, memory: float
) -> tuple[Dataset, Floats]:
    """A row of means for each subject, and the covariance of their sampling errors.

    That comes from the means of successive stretches. Short ones resemble each other, by as much
    as an autoregression of this `memory` makes them.
    """
    series, values = series_of(dataset), dataset.values
    first, sizes = np.unique(series, return_index=True, return_counts=True)[1:]
    counts = np.minimum(sizes, _BATCHES)[series]
    batch = series * _BATCHES + (np.arange(len(series)) - first[series]) * counts // sizes[series]
    starts, means = np.unique(batch, return_index=True)[1], means_within(values, series)
    left = values - means
    if (terms := _within_terms(dataset)) is not None:
        left = residuals(left, terms)
    if own_trends:
        left = less_slope(left, np.asarray(dataset.time), series)
    errors = np.nan_to_num(means_within(left, batch))[starts]
    lengths, counts = sizes[series][starts], counts[starts]
    whole, part = (_variance_of_mean(n, memory) for n in (lengths, lengths / counts))
    errors *= np.sqrt(whole / (counts * np.maximum(part - whole, 1e-12)))[:, np.newaxis]
    covariates = None
    if n_covariates and dataset.covariates is not None:
        terms = dataset.covariates[:, :n_covariates]
        own = means_within(terms, series)[first]
        differs = own.var(axis=0) > 0.1 * terms.var(axis=0)  # unlike the time of day
        covariates = own[:, differs] if differs.any() else None
    table = numbers(means[first], dataset.names, covariates)
    return table, errors.T @ errors / np.count_nonzero(sizes > 1)


def _variance_of_mean(length: Floats | Integers, slope: float) -> Floats:
    """That of so many rows of a first-order autoregression with variance 1."""
    lasting = 2 * slope * (1 - slope**length) / (length * (1 - slope) ** 2)
    return np.asarray(((1 + slope) / (1 - slope) - lasting) / length)
