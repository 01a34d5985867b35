"""Each correlation's design effect: its variance, over what independent Gaussian rows would give.

It is the product of three factors. Serial dependence at all lags comes from the two columns'
spectra. Shared volatility comes from their joint fourth moment. What differs between subjects, or
between stretches of a series, comes from the spread of their own sums of products.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.polynomial.hermite_e import hermevander
from scipy import sparse
from scipy.special import ndtri

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset, DesignEffect
from condgraph.core.units import BLOCK_EFFECTS
from condgraph.core.wording import with_and
from condgraph.tidying.order import spectra
from condgraph.tidying.screening import Screen, columns_of, scores_of, series_of

MOST_PAIRED = 2500  # columns; the pairs of a wider table share one design effect
_FEWEST_UNITS = 8  # whose differences can be estimated
_MOST_UNITS = 100  # more are merged, which loses little and saves time
_UNIT_WORK = 2e8  # cells of all the units' matrices
_NEGLIGIBLE = 1.05
_NEIGHBOURS = 4
_DEGREE = 4  # of the Hermite series


def with_design_effect(screen: Screen) -> Dataset:
    """The table with its design effect and, if it is a series, with its time and block length."""
    dataset, n_rows = screen.dataset, len(screen.order)
    is_volatile = not screen.is_coarse and screen.components.volatility > 0
    if not (screen.is_serial or is_volatile or dataset.subjects is not None):
        return dataset
    columns = columns_of(dataset) if len(dataset.names) <= MOST_PAIRED else screen.columns
    is_screened = np.array_equal(columns, screen.columns)
    scores = (screen.scores if is_screened else scores_of(dataset, columns))[:, screen.order]
    pairs = ~np.eye(len(columns), dtype=bool)
    seen = (scores != 0).astype(np.float32)
    shared = np.maximum(seen @ seen.T, 1).astype(float)
    correlations = np.clip(scores @ scores.T / shared, -1, 1)

    effects, causes, units = np.ones_like(correlations), [], dataset.subjects
    conditional: Floats | float = 1.0
    if screen.is_serial:
        effects = _bartlett(scores, correlations)
        given_neighbours = _residuals(scores, n_rows / effects)
        conditional = _bartlett(given_neighbours, 0.0) / effects
        causes.append("the rows are autocorrelated")
    elif "subjects" in dataset.corrections:
        effects *= n_rows / (n_rows - len(np.unique(series_of(dataset))))
    if units is not None:
        units = units[screen.order]
        causes.append("subjects are measured repeatedly")
    elif screen.is_serial:
        slowest = BLOCK_EFFECTS * np.quantile(effects[pairs], 0.9)
        length = dataset.block_length or int(np.clip(slowest, 2, max(n_rows // 8, 2)))
        time = np.arange(float(n_rows)) if dataset.time is None else dataset.time
        dataset = replace(dataset, time=time, block_length=length)
        units = np.arange(n_rows) // length
    if is_volatile:
        ratios = scores**2 @ scores.T**2 / (shared * _copula_moments(scores, correlations))
        if (factors := shrunk_ratios(ratios, 4 * effects / shared))[pairs].mean() > _NEGLIGIBLE:
            effects *= factors
            causes.append("some rows are more extreme throughout")
    if units is not None:
        variances, count = _among_units(scores, seen, correlations, units)
        if count >= _FEWEST_UNITS:
            effects *= shrunk_ratios(variances / (shared * effects), 0 * effects + 2 / (count - 1))

    effects = np.clip(effects * conditional, 1, max(n_rows / 6, 1))
    typical = float(np.minimum(effects[pairs], 4 * np.median(effects[pairs])).mean())
    if not causes or (typical < 1.01 and dataset.subjects is not None):
        return dataset
    relative = None
    if len(dataset.names) <= MOST_PAIRED:
        relative = np.ones((len(dataset.names),) * 2, np.float32)
        relative[np.ix_(columns, columns)] = effects / typical
    sentence = (
        f"Because {with_and(causes)}, a typical correlation's variance is {typical:.3g} times "
        "that from independent rows, and each pair's evidence allows for its own."
    )
    earlier = dataset.design_effect  # that of low counts
    if relative is not None and earlier.pairs is not None:
        relative *= earlier.pairs
    effect = DesignEffect(typical * earlier.typical, relative)
    return dataset.corrected("dependence", sentence, design_effect=effect)


def _bartlett(scores: Floats, correlations: Floats | float) -> Floats:
    """Each pair's serial design effect, less the chance peaks that correlated columns share."""
    vectors = spectra(scores)
    return vectors @ vectors.T / (1 + correlations**2 * vectors.shape[1] / scores.shape[1])


def _residuals(scores: Floats, worth: Floats) -> Floats:
    """Each column less its few sure neighbours, given each pair's effective number of rows.

    An edge is tested between such residuals. Where the slow part of a series is what it shares
    with its neighbours, as in fMRI, they are much less autocorrelated than the columns.
    """
    size, own = len(scores), np.arange(len(scores))
    matrix = scores @ scores.T / scores.shape[1] + 1e-6 * np.eye(size)
    chosen, is_sure = np.empty((size, 0), np.intp), np.ones(size, bool)
    left, weights = matrix, np.eye(size)  # residuals' covariances with the columns, and their terms
    for _ in range(min(_NEIGHBOURS, size - 2)):
        evidence = left**2 * worth / np.outer(left.diagonal(), matrix.diagonal())
        evidence[own, own] = 0
        is_sure &= evidence.max(axis=1) > 2 * math.log(size) + 6
        chosen = np.c_[chosen, evidence.argmax(axis=1)]
        rows, among = own[is_sure, np.newaxis], chosen[is_sure]
        gram = matrix[among[:, :, np.newaxis], among[:, np.newaxis]]
        weights[rows, among] = -np.linalg.solve(gram, matrix[rows, among, np.newaxis])[..., 0]
        left = sparse.csr_array(weights) @ matrix
    return sparse.csr_array(weights) @ scores


def _copula_moments(scores: Floats, correlations: Floats) -> Floats:
    """The mean of x^2 y^2 for each pair, were they cut or transformed Gaussian variables.

    For Gaussian columns it is 1 + 2 r^2. For others it is Mehler's series in the latent r.
    """
    counts = (scores != 0).sum(axis=1)
    ordered = np.sort(np.where(scores == 0, np.inf, scores), axis=1)
    terms, slopes = np.zeros((len(scores), _DEGREE + 1)), np.ones(len(scores))
    norms = np.sqrt([math.factorial(degree) for degree in range(_DEGREE + 1)])
    for count in np.unique(counts[counts > 1]):
        quantiles, own = ndtri((np.arange(count) + 0.5) / count), ordered[counts == count, :count]
        terms[counts == count] = own**2 @ hermevander(quantiles, _DEGREE) / (count * norms)
        slopes[counts == count] = np.maximum(own @ quantiles / count, 0.1)
    latent = np.clip(correlations / np.outer(slopes, slopes), -1, 1)
    series = sum(np.outer(own, own) * latent**degree for degree, own in enumerate(terms.T))
    return np.maximum(series, 0.25)


def _among_units(
    scores: Floats, seen: Floats, correlations: Floats, units: Integers
) -> tuple[Floats, float]:
    """The cluster-robust variance of each sum of products, and the effective number of clusters."""
    most = int(np.clip(_UNIT_WORK / correlations.size, 20, _MOST_UNITS))
    units = np.unique(units, return_inverse=True)[1] % most
    sizes, total = np.bincount(units), np.zeros_like(correlations)
    for rows in np.split(np.argsort(units, kind="stable"), sizes.cumsum()[:-1]):
        own, ones = scores[:, rows], seen[:, rows]
        total += (own @ own.T - correlations * (ones @ ones.T)) ** 2
    count = float(sizes.sum() ** 2 / (sizes @ sizes))
    return total / (1 + correlations**2) / max(1 - 1 / count, 1e-9), count


def shrunk_ratios(ratios: Floats, noise: Floats) -> Floats:
    """Ratios drawn towards their mean as far as their relative variance `noise` explains them."""
    pairs = ~np.eye(len(ratios), dtype=bool)
    mean, spread = ratios[pairs].mean(), ratios[pairs].var()
    real = max(spread - mean**2 * noise[pairs].mean() * (1 + 4 / math.sqrt(pairs.sum())), 0)
    return np.maximum(mean + (ratios - mean) * real / (real + mean**2 * noise + 1e-300), 1)
