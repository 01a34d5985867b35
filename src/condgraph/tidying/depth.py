"""Counts that share a sequencing depth, and shares of a whole: only their ratios mean anything."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset, DesignEffect
from condgraph.core.errors import quoted
from condgraph.covariance.adjustments import residuals
from condgraph.covariance.missing import refitted_precision
from condgraph.covariance.preprocessing import standardised
from condgraph.tidying.dependence import MOST_PAIRED
from condgraph.tidying.screening import (
    FEWEST_ROWS,
    Screen,
    columns_of,
    representative,
    terms_of,
    with_numbers,
)

_FEWEST_PARTS = 10  # among fewer, a common factor cannot be told from a dense graph
_FEWEST_FITTED = 3
_MANY_PARTS = 50
_FEWEST_READS = 50  # in a typical row; symptoms and visits add up to less
_OVERDISPERSED, _BEYOND_EXPOSURE = 2.0, 1.4  # variance over mean
_SHARED = 2.0  # the median correlation times the number of columns, which a sparse graph keeps low
_FAINT, _SURE = 3.0, 4.0  # standard errors: of one correlation, and of their mean
_ALIKE = 0.75  # the share of the mean correlation that the faint ones make up
_DRAWS = 4
_UNHARMED = 200  # rows: too few to confirm the links that counting noise leaves
_ROUNDING = 0.01  # of a constant sum
_STEADY = 0.5  # the variance of a sum, over that of independent terms
_RARE = 0.1  # of the rows
_FEWEST_FINDS = 10  # rows: a rare part that is in fewer can show no edge but by coincidence
_JUDGED_ROWS = 2000
_LOW, _OFTEN = 3, 0.05  # a column with such counts this often is no longer proportional to depth
_BIN_ROWS, _MOST_BINS = 30, 25
_NOTICEABLE = 1.05  # a design effect
_ROUNDS = 15
_GRAPH_UP_TO = 200  # parts; the unknown total adds partial correlations of about 1 / p


def parts_of(dataset: Dataset) -> Integers:
    """The columns that share a depth or a constant sum, if there are any."""
    values = dataset.values[:: len(dataset.values) // _JUDGED_ROWS + 1]
    none = np.empty(0, np.intp)
    if len(values) < FEWEST_ROWS:
        return none
    counts, is_known = columns_of(dataset, ("count",)), dataset.log_exposure is not None
    if is_known and _are_fitted(dataset.values[:, counts]).sum() < _FEWEST_FITTED:
        return none
    if not is_known and len(counts) < _FEWEST_PARTS:
        amounts = columns_of(dataset, ("continuous",))
        amounts = amounts[~(values[:FEWEST_ROWS, amounts] < 0).any(axis=0)]
        shares = _with_constant_sum(values, amounts)
        return shares if len(shares) and _are_amounts(values[:, shares]) else none
    present = (values > 0).mean(axis=0)
    if present[counts].min() < _RARE:  # the rarest taxa look binary, but are nearly always 0
        few = columns_of(dataset, ("binary", "ordinal"))
        is_number = np.array([dataset.names[j] not in dataset.labels for j in few], bool)
        counts = np.union1d(counts, few[is_number & (present[few] < _RARE)])
    if is_known:
        return counts
    if np.median(np.nansum(values[:, counts], axis=1)) < _FEWEST_READS:
        return none
    if len(whole := _with_constant_sum(values, counts)):
        return whole
    if len(common := counts[present[counts] >= _RARE]) < _FEWEST_PARTS:
        return none
    judged = values[:, representative(dataset, common)]
    return counts if _move_together(judged, len(common)) else none


def vary_beyond_exposure(dataset: Dataset) -> bool:
    """Whether the counts are overdispersed even for the rows' exposures."""
    counts = dataset.values[:, columns_of(dataset, ("count",))]
    counts = counts[:, _are_fitted(counts)]
    exposure = np.exp(np.asarray(dataset.log_exposure))
    expected = np.outer(exposure, np.nansum(counts, axis=0) / (exposure @ ~np.isnan(counts)))
    dispersions = np.nanmean((counts - expected) ** 2 / expected, axis=0)
    return bool(np.median(dispersions) > _BEYOND_EXPOSURE)


def _are_fitted(counts: Floats) -> Booleans:
    return np.asarray((counts > 0).sum(axis=0) >= min(_FEWEST_FINDS, _RARE * len(counts)))


def _with_constant_sum(values: Floats, columns: Integers) -> Integers:
    """These columns, or all but a few, if they have the same sum in nearly every row."""
    table = values[:200, columns]
    table = table[~np.isnan(table).any(axis=1)]
    if len(columns) < _FEWEST_PARTS or len(table) < FEWEST_ROWS or not 0 < table.max() < 1e100:
        return columns[:0]
    for _ in range(min(len(columns) // 4, 10) + 1):
        totals = table.sum(axis=1)
        errors = totals - (whole := np.median(totals))
        # Many independent columns also have a steady sum, but no steadier than chance makes it.
        limit = min(_ROUNDING * whole, 0.1 * np.sqrt(table.var(axis=0).sum()))
        if np.quantile(np.abs(errors), 0.95) < limit and len(columns) >= _FEWEST_PARTS:
            return columns
        # The column without which the sum varies least, such as age, may be no part of it.
        centred = table - table.mean(axis=0)
        gains = 2 * errors @ centred - (centred**2).sum(axis=0)
        if gains.max() < 0.3 * len(totals) * totals.var():
            break
        table, columns = np.delete(table, gains.argmax(), 1), np.delete(columns, gains.argmax())
    return columns[:0]


def _are_amounts(values: Floats) -> bool:
    """Amounts are skewed and never negative. Rankings have a constant sum too."""
    scores = standardised(values).values
    return bool(np.median((scores**3).mean(axis=1)) > 0.5 and not (values < 0).any())


def _move_together(counts: Floats, size: int) -> bool:
    """Whether these counts, which stand for `size` columns, all rise and fall with one factor."""
    if np.median(np.nanvar(counts, axis=0) / np.nanmean(counts, axis=0)) < _OVERDISPERSED:
        return False
    scores = standardised(np.log1p(counts)).values
    pairs = (scores @ scores.T)[np.triu_indices(len(scores), 1)] / len(counts)
    median, mean = np.median(pairs), pairs.mean()
    if size < _MANY_PARTS:  # one cluster can raise the mean
        return bool(median > _SHARED / size)
    # A slight depth raises all pairs alike, and a sparse graph only a few.
    faint = np.mean(pairs * (pairs**2 * len(counts) < _FAINT**2))
    is_slight = faint > max(_ALIKE * mean, _SURE / np.sqrt(len(counts) * len(pairs)))
    # Opposed programmes, as of cell types, hide depth from the median.
    return bool(is_slight or max(median, mean) > _SHARED / min(size, 2 * _MANY_PARTS))


def without_depth(screen: Screen) -> Dataset:
    """Replace counts that share a depth, or shares of a whole, by log abundances free of it."""
    dataset = screen.dataset
    if not len(parts := parts_of(dataset)):
        return dataset
    totals = np.nansum(dataset.values[:, parts], axis=1)
    low, high = np.quantile(totals, [0.05, 0.95])
    found = (
        "are shares of a whole"
        if high - low <= 2 * _ROUNDING * high
        else f"rise and fall with each row's depth (mostly {low:,.0f} to {high:,.0f} in all)"
    )
    if dataset.log_exposure is not None:
        found = "are counts whose depth is the exposure"
    sentence = f"{len(parts):,} columns {found}, so their log abundances were fitted, free of that."
    is_fitted = _are_fitted(dataset.values[:, parts])
    if is_fitted.sum() < _FEWEST_FITTED:
        return dataset
    changed = as_abundances(
        dataset, dict(zip(np.take(dataset.names, parts).tolist(), is_fitted.tolist(), strict=True))
    )
    if not is_fitted.all():
        rare = quoted((dataset.names[j] for j in parts[~is_fitted]), 3)
        sentence += f" Too seldom found to have edges, and so held constant: {rare}."
    parts = parts[is_fitted]
    effect = _counting_effect(dataset.values[:, parts], changed, parts)
    if effect.typical > _NOTICEABLE or (effect.pairs is not None and effect.pairs.max() > 2):
        sentence += " Low counts are noisy, and their evidence is discounted."
        changed = replace(changed, design_effect=effect)
    return changed.corrected("depth", sentence)


def _counting_effect(counts: Floats, abundances: Dataset, parts: Integers) -> DesignEffect:
    """How much less than the abundances themselves their counts tell.

    Counting noise leaves weak links between a column's neighbours, which many rows would confirm.
    """
    reads, seen = _as_reads(counts), ~np.isnan(counts)
    noise = np.nansum(1 / (reads + 1), axis=0) / np.maximum(seen.sum(axis=0), 1)
    noise *= np.clip(np.log10(len(counts) / _UNHARMED), 0, 1)
    inflation = np.ones(len(abundances.names))
    inflation[parts] += noise / standardised(abundances.values[:, parts]).preprocessor.sd ** 2
    # Hundreds of rare taxa must not cost the common ones their rows.
    typical = float(np.average(1 / inflation[parts], weights=(counts > 0).mean(axis=0) ** 2) ** -2)
    if len(inflation) > MOST_PAIRED:
        return DesignEffect(typical)
    return DesignEffect(typical, (np.outer(inflation, inflation) / typical).astype(np.float32))


def _as_reads(counts: Floats) -> Floats:
    """Counts as they are. Of shares, a row's least stands for one read, unless none is ever 0."""
    if not (counts % 1 > 0).any():
        return counts
    least = counts.min(axis=1, where=counts > 0, initial=np.inf, keepdims=True)
    return np.asarray(counts / least * (1 if (counts == 0).any() else 1e9))


def as_abundances(dataset: Dataset, parts: Mapping[str, bool]) -> Dataset:
    """The table with log abundances for these parts, and zeros for those that are marked False.

    A row without any reads has gaps there, unless its depth is known.
    """
    columns = np.flatnonzero([name in parts for name in dataset.names])
    is_fitted = np.array([parts[dataset.names[j]] for j in columns], bool)
    counts = _as_reads(np.maximum(dataset.values[:, columns[is_fitted]], 0))
    depth = _known_depth(counts, dataset.log_exposure)
    is_read = (counts > 0).any(axis=1) | (depth is not None)
    logs = np.zeros((len(counts), len(columns)))
    logs[:, is_fitted] = np.nan
    if is_read.any():
        terms = terms_of(dataset)
        found = _log_abundances(counts[is_read], None if terms is None else terms[is_read], depth)
        logs[np.ix_(is_read, is_fitted)] = found
    changed = with_numbers(dataset, columns, logs)
    kinds = np.array(changed.kinds, object)
    kinds[columns[~is_fitted]] = "constant"
    return replace(changed, kinds=tuple(kinds), parts=parts)


def _known_depth(counts: Floats, log_exposure: Floats | None) -> Floats | None:
    """The centred exposure, unless it is about the counts' own total, which makes them shares."""
    if log_exposure is None:
        return None
    depth = log_exposure - log_exposure.mean()
    rates = counts / np.exp(depth)[:, np.newaxis]
    deviations = np.nan_to_num(rates - np.nanmean(rates, axis=0))
    is_total = deviations.sum(axis=1).var() < _STEADY * deviations.var(axis=0).sum()
    return None if is_total else depth


def _estimated_depth(logs: Floats, counts: Floats) -> Floats:
    """A mean of each row's centred `logs`, in which steady columns with few zeros count most."""
    seen = ~np.isnan(counts)
    weights = trust = (counts > 0).mean(axis=0) ** 4
    for _ in range(3):
        depth = logs @ weights / np.maximum(seen @ weights, 1e-300)
        spread = (seen * (logs - depth[:, np.newaxis])).var(axis=0)
        weights = trust / (spread + 0.2 * np.median(spread) + 1e-12)
    return np.asarray(depth)


def _log_abundances(counts: Floats, terms: Floats | None, known: Floats | None) -> Floats:
    seen, draws = ~np.isnan(counts), _uniform(counts)
    logs = _spread_logs(counts, draws[:, 1:])
    means = np.nansum(logs, axis=0) / np.maximum(seen.sum(axis=0), 1)
    logs = np.where(seen, logs - means, 0)
    depth = _estimated_depth(logs, counts) if known is None else known
    ratios = seen * (logs - depth[:, np.newaxis])
    slopes, is_low = np.ones(len(means)), (counts < _LOW).mean(axis=0) > _OFTEN
    if len(counts) >= FEWEST_ROWS // 2 and depth.any():
        slopes[is_low] = np.clip(depth @ logs[:, is_low] / (depth @ depth), 0, 1)
        if is_low.any():
            low, own = counts[:, is_low], draws[:, 1:][:, is_low]
            # The mean over evenly spaced draws keeps little of their noise.
            versions = (_spread_logs(low, (own + k / _DRAWS) % 1) for k in range(_DRAWS))
            alike = sum(_alike_at_every_depth(x - means[is_low], depth, terms) for x in versions)
            ratios[:, is_low] = np.nan_to_num(alike / _DRAWS)
        if known is None:
            own = ratios if terms is None else residuals(ratios, terms)
            ratios += np.outer(_unknown_total(own, slopes, ndtri(draws[:, 0])), slopes)
    return np.where(seen, ratios + means - means.mean(), np.nan)


def _spread_logs(counts: Floats, draws: Floats) -> Floats:
    """Tied zeros would be put in order by depth alone, so each count is spread over its unit."""
    return np.asarray(np.log(counts + 0.1 + 0.8 * draws))


def _uniform(counts: Floats) -> Floats:
    """A draw for each row and then for each cell, whatever the order of rows and columns."""
    roots = np.sqrt(np.nan_to_num(counts))
    by_row, by_column = roots.sum(axis=1), roots.sum(axis=0)
    keys = (roots @ by_column).astype(np.float32), (by_row @ roots).astype(np.float32)
    rows, columns = (key.argsort(kind="stable").argsort() for key in keys)
    draws = np.random.default_rng(0).random((len(rows), len(columns) + 1))
    return draws[np.ix_(rows, np.r_[0, columns + 1])]


def _alike_at_every_depth(logs: Floats, depth: Floats, terms: Floats | None) -> Floats:
    """Low counts, each column with one distribution in shallow rows and in deep ones.

    A zero says less in a shallow row, so no ratio to the depth is free of it. The trend in depth
    is removed, and each cell then takes the normal score that it has among rows in which about as
    many reads are expected.
    """
    size, scaled = len(depth), depth / depth.std()
    trend = scaled[:, np.newaxis] ** np.arange(1, 2 if size < 2 * _BIN_ROWS else 4)
    left = residuals(logs, trend if terms is None else np.hstack([trend, terms]))
    expected = depth[:, np.newaxis] if terms is None else logs - left
    order = np.broadcast_to(expected.argsort(axis=0), left.shape)
    spread = np.nanstd(left, axis=0)
    for rows in np.array_split(order, np.clip(size // _BIN_ROWS, 1, _MOST_BINS)):
        own = np.take_along_axis(left, rows, axis=0)
        shares = (own.argsort(axis=0).argsort(axis=0) + 0.5) / np.maximum(
            (~np.isnan(own)).sum(axis=0), 1
        )
        np.put_along_axis(left, rows, ndtri(shares) * spread, axis=0)
    return np.where(np.isnan(logs), np.nan, left)


def _unknown_total(ratios: Floats, slopes: Floats, noise: Floats) -> Floats:
    """Each row's own mean log abundance, which left with the depth.

    Without it the ratios have a constant sum, which alone joins every pair. EM finds its
    distribution given the ratios, on the assumption that the graph is sparse.
    """
    n_rows, size = ratios.shape
    ratios = ratios - ratios.mean(axis=0)
    variances = ratios.var(axis=0)
    if not variances.all():
        varies = variances > 0
        return (
            _unknown_total(ratios[:, varies], slopes[varies], noise) if varies.any() else 0 * noise
        )
    noise = noise - noise.mean()
    if n_rows > 2 * size:  # chance correlations with it would be shared by every column
        noise -= ratios @ np.linalg.lstsq(ratios, noise)[0]
    noise /= noise.std()
    pull = slopes / (variances + 0.2 * np.median(variances))
    for done in range(_ROUNDS):
        total = (noise * np.sqrt(pull @ slopes) - ratios @ pull) / (pull @ slopes)
        if size > _GRAPH_UP_TO or done == _ROUNDS - 1:
            break
        amounts = ratios + np.outer(total, slopes)
        # EM is quick under a sparse model, so the first ones are sparser.
        error = max(1.3 * n_rows**-0.5, 0.08 * 0.85**done)
        pull = refitted_precision(amounts.T @ amounts / n_rows, error) @ slopes
    return np.asarray(total)
