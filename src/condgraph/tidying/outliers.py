"""Rows that would count for too much: one answer throughout, outliers and wild days.

An outlier is over five robust standard deviations out: in Mahalanobis distance, along a leading
component, or to one side in all columns or their logarithms, as with the wrong units.
"""

import math
from collections import defaultdict
from functools import lru_cache

import numpy as np
from scipy.special import gammainc, polygamma, softmax

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.covariance.adjustments import residuals
from condgraph.covariance.preprocessing import standardised
from condgraph.tidying.screening import (
    FEWEST_ROWS,
    Components,
    Screen,
    as_scores,
    at_one_spread,
    columns_of,
    discounting,
    representative,
    rows_were,
    scores_of,
    smooth_columns,
    terms_of,
    with_numbers,
    without,
)

_FEWEST_ITEMS = 5  # on fewer, one answer throughout is an ordinary pattern
_FEWEST_CHOICES = 10  # likewise, where the answers have no order
_FEWEST_FLAT, _EXCESS = 5, 3.0  # rows, and over the number that the other rows predict
_THROUGHOUT, _MOSTLY = 0.87, 0.65  # of a row's cells
_COMMON_FLOOR = 0.3  # of the cells: as on a symptom scale, where "not at all" is usual
_ONE_SCALE = 0.1  # the mean correlation of such a scale's items
_FEW_NEAR = 0.03  # of the rows: more, with mostly one answer, are a tail to extrapolate
_FEW_TIES = 0.01  # of the cells
_FAR, _NEARLY_AS_FAR = 5.0, 4.0  # robust standard deviations
_ASIDE = 1.5  # robust standard deviations: the least mean of a shifted row's cells
_INFLUENCE = 0.15  # the variance that outliers add to a component, over the other rows'
_FEW_EMPTY = 0.01  # of the rows: fewer mislead no judgement of the others
_MOST_OUTLIERS = 0.15  # of the rows: more are a population
_COMPONENTS = 5
_LEAST_VOLATILITY = 0.08  # the variance of the rows' log variances
_WILD = 4.0  # times a typical row's variance


def without_empty_rows(screen: Screen) -> Dataset:
    """Leave out unanswered prompts, holidays and the like, beside which any row seems extreme."""
    dataset = screen.dataset
    if not np.isnan(dataset.values[:, screen.columns[0]]).any():
        return dataset
    varying = np.array(dataset.kinds) != "constant"
    empty = np.count_nonzero(~np.isnan(dataset.values)[:, varying], axis=1) == 0
    if empty.mean() < _FEW_EMPTY:
        return dataset
    return without(dataset, empty, "outliers", f"{rows_were(empty)} left out for being empty.")


def without_flat_rows(screen: Screen) -> Dataset:
    """Leave out rows with one value throughout, unless the other rows lead up to them.

    Straight-liners, slips and all, and scans stored as zeros stand alone. Healthy people on a
    symptom scale do not: many others give the lowest answer to most items.
    """
    dataset = screen.dataset
    for kinds in (("ordinal", "count"), ("continuous",)):
        if len(columns := representative(dataset, columns_of(dataset, kinds))) < _FEWEST_ITEMS:
            continue
        first = dataset.values[:, columns[: len(columns) // 4 + 3]]
        if not (first[:, 1:] == first[:, :-1]).any() and not np.isnan(first).any():
            continue
        values = np.sort(dataset.values[:, columns], axis=1)
        seen = len(columns) - np.isnan(values).sum(axis=1)
        usual = values[np.arange(len(values)), seen // 2]
        share = np.where(
            seen >= _FEWEST_ITEMS,
            (values == usual[:, np.newaxis]).sum(axis=1) / np.maximum(seen, 1),
            0,
        )
        is_flat, is_near, flat = share >= _THROUGHOUT, share > _MOSTLY, np.zeros(len(values), bool)
        found = np.unique(usual[is_flat])
        # Most rows can be blanks only if the others lack that value, unlike zero-inflated ones.
        are_blanks = len(found) == 1 and np.sum(~is_flat) >= FEWEST_ROWS
        are_blanks = are_blanks and np.mean(values[~is_flat] == found[0]) < _FEW_TIES
        for value in found[: 100 * (are_blanks or is_flat.mean() < 0.5)]:
            own = (usual == value) & is_flat
            n_near = np.sum((usual == value) & is_near & ~is_flat)
            stands_alone = n_near < min(own.sum() / 2, _FEW_NEAR * len(values))
            if not stands_alone or len(columns) == _FEWEST_ITEMS:  # five agree by chance at times
                own = _excess_rows(values, seen, value)
            if own.any() and not _is_floor(dataset.values[np.ix_(~is_flat, columns)], value):
                flat |= own
        sentence = f"{rows_were(flat)} left out for having one value throughout."
        dataset = without(dataset, flat, "outliers", sentence)
    return dataset


def without_flat_choices(screen: Screen) -> Dataset:
    """Leave out a few rows that choose one level throughout, as in ticking every box.

    They stay if the other rows also choose it together, as in a test or a vote.
    """
    dataset = screen.dataset
    alike = defaultdict[object, list[int]](list)
    for j in columns_of(dataset, ("binary", "categorical")).tolist():
        alike[dataset.kinds[j], dataset.labels.get(dataset.names[j])].append(j)
    if len(columns := max(alike.values(), key=len, default=[])) < _FEWEST_CHOICES:
        return dataset
    values = dataset.values[:, representative(dataset, np.array(columns))]
    seen, flat = np.count_nonzero(~np.isnan(values), axis=1), np.zeros(len(values), bool)
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    for value in np.unique(low[(low == high) & (seen >= _FEWEST_CHOICES)]):
        own = _excess_rows(values, seen * (seen >= _FEWEST_CHOICES), value)
        if 0 < own.mean() <= _MOST_OUTLIERS:
            others = np.where(np.isnan(values[~own]), np.nan, values[~own] == value)
            flat |= own & (not _is_one_scale(others))
    sentence = f"{rows_were(flat)} left out for having one value throughout."
    return without(dataset, flat, "outliers", sentence)


def _excess_rows(values: Floats, seen: Integers, value: float) -> Booleans:
    """The rows with this value throughout, if the other rows' counts of it predict far fewer.

    People differ in how often they give an answer, so the counts are taken to be beta-binomial.
    """
    size, is_judged = values.shape[1], seen >= _FEWEST_ITEMS
    hits = (values == value).sum(axis=1) * size // np.maximum(seen, 1)
    for least in sorted({math.ceil(_THROUGHOUT * size), size}):  # chance may explain only the slips
        own = is_judged & (hits >= least)
        if own.sum() < _FEWEST_FLAT:
            break
        log_chances, odds = _beta_binomials(size, least)
        others = np.bincount(hits[is_judged & ~own], minlength=least)
        chances = gammainc(own.sum(), _EXCESS * others.sum() * odds)  # Poisson's, of so many
        if softmax(log_chances @ others) @ chances < 1e-3:
            return own
    return np.zeros(len(values), bool)


@lru_cache(maxsize=8)
def _beta_binomials(size: int, least: int) -> tuple[Floats, Floats]:
    """For a grid of them: the log chances among counts below `least`, and the odds of the rest."""
    means, totals = (
        grid.reshape(-1, 1)
        for grid in np.meshgrid(np.linspace(0.04, 0.98, 48) ** 1.5, np.geomspace(0.3, 300, 20))
    )
    k = np.arange(size)
    steps = (size - k) / (k + 1) * (means * totals + k) / ((1 - means) * totals + size - k - 1)
    chances = np.cumprod(np.c_[np.ones(len(steps)), steps], axis=1)
    chances = chances / chances[:, :least].sum(axis=1, keepdims=True)
    return np.log(chances[:, :least]), chances[:, least:].sum(axis=1)


def _is_floor(items: Floats, value: float) -> bool:
    """Whether this is the lowest answer and a common one, on items that form one scale."""
    if value > np.nanmin(items) or np.mean(items[~np.isnan(items)] == value) < _COMMON_FLOOR:
        return False
    return _is_one_scale(items)


def _is_one_scale(items: Floats) -> bool:
    return bool(standardised(items).values.mean(axis=0).var() > _ONE_SCALE + 1 / items.shape[1])


def without_outliers(screen: Screen) -> Dataset:
    """Leave out the few rows that are far from the rest."""
    if screen.is_coarse:
        return screen.dataset
    dataset, far = screen.dataset, _outliers(screen)
    for _ in range(3 if far.any() else 0):  # the worst may have hidden others
        rest = np.flatnonzero(~far)
        more = _outliers(Screen(dataset.take(rest)))
        if not more.any() or far.sum() + more.sum() > _MOST_OUTLIERS * len(far):
            break
        far[rest[more]] = True
    if far.mean() > _MOST_OUTLIERS:
        return dataset
    sentence = f"{rows_were(far)} left out for lying far from all the others."
    return without(dataset, far, "outliers", sentence)


def _outliers(screen: Screen) -> Booleans:
    """Ranks pull gross outliers in, so columns are also judged as they are, or by their logarithms.

    That takes a bell shape: a long tail is no flaw.
    """
    far, dataset = _far_rows(screen.components), screen.dataset
    ranked = screen.fitted.ranked & np.isin(screen.columns, columns_of(dataset, ("continuous",)))
    if ranked.sum() < 2:
        return far
    values = dataset.values[:, columns := screen.columns[ranked]]
    own, is_bell = _bell_scores(dataset, values, columns)
    if is_bell.mean() >= 0.5:  # in a skewed table, the others are so by chance
        scores = screen.scores.copy()
        scores[np.flatnonzero(ranked)[is_bell]] = standardised(own[:, is_bell]).values
        far |= _far_rows(Components.of(scores))
    elif (positive := ~(values <= 0).any(axis=0)).any():
        logs = np.log(values[:, positive])
        own[:, positive], is_bell[positive] = _bell_scores(dataset, logs, columns[positive])
    return far | _shifted_rows(own[:, is_bell]) if is_bell.mean() >= 0.5 else far


def _shifted_rows(scores: Floats) -> Booleans:
    """Rows that are far out to one side in all these columns, as the wrong units make them."""
    seen = ~np.isnan(scores)
    counts = seen.sum(axis=1)
    level = np.sum(scores, axis=1, where=seen) / np.maximum(counts, 1)
    is_aside = (np.abs(level) > _ASIDE) & (counts >= _FEWEST_ITEMS)
    if not is_aside.any():
        return is_aside
    rest = np.sum((scores - level[:, np.newaxis]) ** 2, axis=1, where=seen) / np.maximum(counts, 1)
    # A row that is only wild, or far out in only some columns, is also spread about its level.
    own = np.abs(_robust_scores(level[np.newaxis])[0])
    own /= np.sqrt(np.maximum(rest / max(np.median(rest), 1e-12), 1))
    own[~is_aside] = 0
    margin = 1 + 10 / len(own)
    is_influential = (own[own > _FAR * margin] ** 2).sum() > _INFLUENCE * len(own)
    return (own > _NEARLY_AS_FAR * margin) & is_influential


def _bell_scores(dataset: Dataset, values: Floats, columns: Integers) -> tuple[Floats, Booleans]:
    """Each column in robust standard deviations, and whether its middle is bell-shaped."""
    values, terms = at_one_spread(dataset, values, columns), terms_of(dataset)
    values = values if terms is None else residuals(values, terms)
    some = values[:: len(values) // 2000 + 1]
    quantile = np.nanquantile if np.isnan(some).any() else np.quantile  # which is far quicker
    lowest, low, centre, high, highest = quantile(some, [0.12, 0.3, 0.5, 0.7, 0.88], axis=0)
    width = highest - lowest
    is_bell = (np.abs(highest + lowest - 2 * centre) < 0.25 * width) & (high - low > 0.3 * width)
    return np.clip((values - centre) / np.where(is_bell, width / 2.35, 1), -_FAR, _FAR), is_bell


def _far_rows(components: Components) -> Booleans:
    """Rows that are far out on their own, or together along a leading component.

    A cluster of outliers hides from the Mahalanobis distance, since it makes a component of its
    own. But on that component it is far from the other rows.
    """
    whitened, variance, freedom = components
    leading = whitened[:_COMPONENTS] / whitened[:_COMPONENTS].std(axis=1, keepdims=True)
    margin = 1 + 10 / len(variance)  # for the error in a robust scale
    distances, *projections = _robust_scores(np.vstack([np.log(variance), leading]))
    far = (distances > _FAR * margin) & (variance > 3 * np.median(variance))
    for scores, component in zip(projections, leading, strict=True):
        if np.abs(scores).max() <= _FAR * margin:
            continue
        # On a wild day everything is far out, so a row is judged by its variance in the rest.
        rest = np.maximum(variance - component**2 / freedom, 0.02)
        own = np.abs(scores) / np.sqrt(np.maximum(rest / np.median(rest), 1))
        if (scores[own > _FAR * margin] ** 2).sum() > _INFLUENCE * len(scores):
            far |= own > _NEARLY_AS_FAR * margin
    return far


def _robust_scores(rows: Floats) -> Floats:
    """Each row about its median, over a scale that a fifth of its entries cannot move."""
    size = rows.shape[1]
    centred = rows - np.partition(rows, size // 2)[:, size // 2, np.newaxis]
    spread = np.partition(np.abs(centred), size * 4 // 5)[:, size * 4 // 5, np.newaxis] / 1.2816
    return centred / np.where(spread > 1e-6, spread, np.inf)


def at_one_volatility(screen: Screen) -> Dataset:
    """Divide each row's continuous cells by that row's own volatility, if rows differ in it.

    These are the row weights of a multivariate t distribution. Without them a few wild rows, such
    as days of a crash, join variables that only swell together. Columns keep their mean and spread.
    """
    dataset, components = screen.dataset, screen.components
    if not components.volatility or len(columns := smooth_columns(dataset)) < 2:
        return dataset
    screened = representative(dataset, columns)
    if not np.array_equal(screened, screen.columns):
        components = Components.of(scores_of(dataset, screened))
    if components.volatility < _LEAST_VOLATILITY:
        return dataset
    values, terms = dataset.values[:, columns], terms_of(dataset)
    deviations = values if terms is None else residuals(values, terms)
    deviations = deviations - np.nanmedian(deviations, axis=0)
    variance, some = np.ones(len(values)), deviations[:, np.searchsorted(columns, screened)]
    some = at_one_spread(dataset, some, screened)
    for done in range(3):  # normal scores understate the wildest rows, until those are scaled
        if done:
            scaled = some / np.sqrt(variance)[:, np.newaxis]
            components = Components.of(as_scores(scaled).values)
        total = variance * components.variance / np.median(components.variance)
        spread = np.log(total).var() - float(polygamma(1, components.freedom / 2))
        prior = 1 + 2 / max(spread, _LEAST_VOLATILITY)  # the t distribution's degrees of freedom
        variance = (prior + components.freedom * total) / (prior + components.freedom)
    scores = standardised(deviations / np.sqrt(variance)[:, np.newaxis]).values.T
    units = standardised(deviations).preprocessor
    steady = with_numbers(dataset, columns, values - deviations + units.mean + units.sd * scores)
    wild = variance > _WILD * np.median(variance)
    sentence = (
        "Some rows are more extreme than others throughout, so each row was divided by its "
        "volatility."
    )
    sentence += f" {rows_were(wild)} given under a quarter of the usual weight." * bool(wild.any())
    return discounting(steady, wild, "volatility", sentence)
