"""The posterior probability of each lagged effect, by Gibbs sampling in each outcome's regression.

The test of a predictor and the prior on strengths are those of the undirected sampler. Each lag's
effects of a variable on itself, and those on others, have a prior of their own.
"""

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime import progress
from condgraph.runtime.jit import kernel
from condgraph.solvers import least_squares as ls
from condgraph.solvers.bayesian.gibbs import Chain, CorrelationNoise, empty_chain, predictor_test
from condgraph.solvers.bayesian.prior import (
    EdgePrior,
    bayes_factor,
    count_shares,
    initial_prior,
    learn_strengths,
)

_BURN_IN, _SWEEPS, _MIN_KEPT = 20, 100, 20
_VISITS = 4e6  # a larger problem gets fewer sweeps
_VISITS_PER_CALL = 20_000
_PRIOR_EFFECTS = 0.25  # pseudo-count: small, so that noise stays empty
_MOST_RATE = 0.5  # so that the prior alone keeps no effect on another variable
_MOST_OWN_RATE = 0.98


def average_lags(
    xx: Floats, xy: Floats, yy: Floats, rows: float, effects: Floats, rng: np.random.Generator
) -> Floats:
    """The probability of each entry of B in y = x B + e, from sums of products.

    `effects` are the entries' design effects. x has a block of y's variables for each lag.
    """
    (n_past, size), total = xy.shape, sum(xy.shape)
    squares = np.r_[xx.diagonal(), yy]
    scale = (squares > 1e-9) / np.sqrt(np.maximum(squares, 1e-9))
    matrix = np.block([[xx, xy], [xy.T, np.zeros((size, size))]]) * np.outer(scale, scale)
    np.fill_diagonal(matrix, 1)
    worth = rows / float(np.median(effects))
    overlap = np.ones((total, total), np.float32)
    overlap[:n_past, n_past:] = np.median(effects) / effects
    chain = empty_chain(total, worth, CorrelationNoise(overlap=overlap))

    sources, targets = np.nonzero(np.outer(scale[:n_past], scale[n_past:]))
    kinds = 2 * (sources // size) + (sources % size != targets)
    groups = [(kind, np.flatnonzero(kinds == kind)) for kind in np.unique(kinds)]
    priors = {kind: initial_prior(size, max(worth, 8), faint=False) for kind, _ in groups}
    sweeps = int(np.clip(_VISITS / max(len(kinds), 1), _MIN_KEPT, _SWEEPS))
    probabilities = np.zeros(xy.shape)
    for sweep in range(_BURN_IN + sweeps):
        progress.report("Averaging over lagged effects", sweep / (_BURN_IN + sweeps))
        for kind, own in groups:
            prior, found = priors[kind], np.empty(len(own))
            counts, shares = np.zeros((2, *prior.weight.shape))
            ends, uniforms, index = (sources[own], targets[own] + n_past), rng.random(len(own)), 0
            while index < len(own):
                index = resample(
                    chain, matrix, prior, *ends, uniforms, found, counts, shares, index
                )
                chain = chain._replace(fits=ls.with_room(chain.fits))
            learn_strengths(prior, counts)
            rate = (found.sum() + _PRIOR_EFFECTS) / (len(own) + 2 * _PRIOR_EFFECTS)
            rate = min(rate, _MOST_RATE if kind else _MOST_OWN_RATE)
            prior.base[:] = rate / (1 - rate)
            if sweep >= _BURN_IN:
                probabilities[sources[own], targets[own]] += found
    return (probabilities / sweeps).round(9)


@kernel
def resample(
    chain: Chain,
    matrix: Floats,
    prior: EdgePrior,
    sources: Integers,
    targets: Integers,
    uniforms: Floats,
    probabilities: Floats,
    counts: Floats,
    shares: Floats,
    start: int,
) -> int:
    """Resample some effects from `start`, and return the next one's index."""
    fits, stop = chain.fits, min(start + _VISITS_PER_CALL, len(sources))
    for index in range(start, stop):
        if not ls.has_room(fits):
            return index
        j, k = targets[index], sources[index]
        place = ls.place_of(fits, j, k)
        z, information, _, _ = predictor_test(chain, matrix, j, k, 0)
        probability = 0.0
        if information > 0:
            factor, whole = bayes_factor(prior, z, information, shares)
            probability = 1 - 1 / (1 + prior.base[0] * factor)
            count_shares(counts, shares, probability / whole)
        probabilities[index] = probability
        if uniforms[index] >= probability:
            if place >= 0:
                ls.remove_neighbour(fits, j, place)
        elif place < 0 and fits.size[j] < chain.max_predictors:
            ls.add_neighbour(fits, matrix, j, k)
    return stop
