"""The probability of each edge, by averaging over graphs with an approximate Gibbs sampler."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime import progress
from condgraph.solvers import edge_prior, gibbs
from condgraph.solvers import least_squares as ls
from condgraph.solvers.candidates import candidates
from condgraph.solvers.edge_prior import EdgePrior
from condgraph.solvers.factor import Factor
from condgraph.solvers.gibbs import Chain, Pairs, Tally

_WARM_UP = 6  # sweeps with generous fixed odds, in which edges that need each other are found
_BURN_IN = 20
_FEWEST_KEPT = 20
_WORK = 8e9  # some seconds: a larger or denser graph gets fewer sweeps
_SCREEN_EVERY = 4


class Gaps(NamedTuple):
    """How much noisier the correlations are than those of complete rows.

    A column seen in a share s of the rows acts as if it had added noise of variance 1 / s - 1.
    Regression does not remove that noise, so it matters most where residuals are small.
    """

    noise: Floats = np.empty(0)
    overlap: Floats = np.empty((0, 0), np.float32)  # each pair's rows, over those expected


def edge_probabilities(
    source: Floats | Factor, n_samples: float, gaps: Gaps, sweeps: int, rng: np.random.Generator
) -> "sparse.coo_array[np.float64]":
    """The upper triangle of posterior probabilities, averaged over up to `sweeps` sweeps."""
    correlation = source.rows if isinstance(source, Factor) else source
    size = len(correlation)
    chain = Chain(
        ls.allocate_least_squares(size),
        np.zeros(size, np.intp),
        float(n_samples),
        gaps.noise,
        gaps.overlap,
        max(int((n_samples - 4) / 3), 1),  # with more, a search finds perfect fits by chance
        np.zeros(size, np.intp),
        np.empty((2, size)),
    )
    prior = edge_prior.initial_prior(size, n_samples)
    keys, present = np.empty(0, np.intp), np.empty(0, np.bool_)
    seen: list[tuple[Integers, Floats]] = []
    work = kept = 0
    for sweep in range(_BURN_IN + sweeps):
        progress.report("Averaging over graphs", max(sweep / (_BURN_IN + sweeps), work / _WORK))
        if sweep < _WARM_UP or sweep % _SCREEN_EVERY == 0:
            edges = keys[present]
            keys = np.sort(np.r_[edges, candidates(chain, source, prior)])
            keys = keys[np.diff(keys, prepend=-1) > 0]
            present = np.zeros(len(keys), np.bool_)
            present[np.searchsorted(keys, edges)] = True
            pairs = Pairs(keys // size, keys % size, present, np.empty(len(keys)))
        chain, tally, spent = _sweep(chain, correlation, prior, pairs, rng.random(len(keys)))
        work += spent
        _learn(chain, prior, tally, warm=sweep >= _WARM_UP)
        if sweep >= _BURN_IN:
            possible = pairs.probability > 1e-3
            seen.append((keys[possible], pairs.probability[possible]))
            kept += 1
        if kept >= _FEWEST_KEPT and work > _WORK:
            break
    keys, which = np.unique(np.concatenate([entry[0] for entry in seen]), return_inverse=True)
    total = np.bincount(which, np.concatenate([entry[1] for entry in seen]), len(keys))
    return sparse.coo_array((total / kept, divmod(keys, size)), shape=(size, size))


def _sweep(
    chain: Chain, matrix: Floats, prior: EdgePrior, pairs: Pairs, uniforms: Floats
) -> tuple[Chain, Tally, int]:
    tally = Tally(np.zeros(2), np.zeros_like(prior.weight), np.empty(len(prior.strength)))
    index = work = 0
    while index < len(uniforms):
        index, spent = gibbs.resample(chain, matrix, prior, pairs, uniforms, tally, index)
        if not spent:
            chain = chain._replace(fits=ls.enlarged(chain.fits))
        work += spent
    return chain, tally, work


def _learn(chain: Chain, prior: EdgePrior, tally: Tally, warm: bool) -> None:
    """Refit the prior to the last sweep, as stochastic EM does."""
    edge_prior.learn_strengths(prior, tally.by_strength)
    edge_prior.learn_pull(prior, chain.degree)
    pull = prior.pull[chain.degree]
    everything = (pull.sum() ** 2 - pull @ pull) / 2
    close = gibbs.weigh_close_pairs(chain, pull, np.empty_like(chain.degree))
    edge_prior.learn_base(prior, tally.by_class, np.array([max(everything - close, 0), close]))
    if not warm:
        common = tally.by_class.sum() / (everything + 1)
        prior.base[:] = max(min(common, 0.5), min(2 / len(pull), 0.3))
