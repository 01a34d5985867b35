"""The probability of each edge, by averaging over graphs with an approximate Gibbs sampler."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime import progress
from condgraph.runtime.threads import parallel_map
from condgraph.solvers import edge_prior, gibbs
from condgraph.solvers import least_squares as ls
from condgraph.solvers.edge_prior import EdgePrior
from condgraph.solvers.factor import BAND, Factor, Shortlists
from condgraph.solvers.gibbs import Chain, Pairs, Tally

_WARM_UP = 6  # sweeps with generous fixed odds, in which edges that need each other are found
_BURN_IN = 20
_FEWEST_KEPT = 20
_WORK = 8e9  # some seconds: a larger or denser graph gets fewer sweeps
_SCREEN_EVERY = 4
_CANDIDATES = 16  # per node, and twice the mean degree besides
_CLOSE = 8  # times as many variables two steps away are looked at, in a wide table
_UNLIKELY = -7.0  # log odds
_SCREEN_ENTRIES = 2**19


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
            keys = np.sort(np.r_[edges, _candidates(chain, source, prior)])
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


def _candidates(chain: Chain, source: Floats | Factor, prior: EdgePrior) -> Integers:
    """Each node's most promising new neighbours, as j p + k with j < k."""
    size, found = len(chain.degree), []
    count = min(_CANDIDATES + int(2 * chain.degree.mean()), size)
    odds = np.log(prior.pull[chain.degree]), np.log(prior.base)
    if isinstance(source, Factor):
        blocks = _wide_scores(chain, source, odds, count)
    else:
        blocks = _dense_scores(chain, source, odds)
    for first, scores, columns in blocks:
        # Everything tied with the last candidate is kept, so that no order of columns is favoured.
        width = scores.shape[1]
        cut = np.partition(scores, width - count, axis=1)[:, width - count, np.newaxis]
        j, k = np.divmod(np.flatnonzero(scores >= np.maximum(cut, _UNLIKELY)), width)
        j, k = j + first, k if columns is None else columns[j, k].astype(np.intp)
        found.append(np.minimum(j, k) * size + np.maximum(j, k))
    return np.concatenate(found)


def _dense_scores(
    chain: Chain, matrix: Floats, odds: tuple[Floats, Floats]
) -> Iterator[tuple[int, Floats, Integers | None]]:
    size, listed = len(matrix), np.empty_like(chain.degree)
    scores = np.empty((min(max(_SCREEN_ENTRIES // size, 1), size), size))
    for first in range(0, size, len(scores)):
        gibbs.screen(chain, matrix, *odds, first, listed, scores[: size - first])
        yield first, scores[: size - first], None


def _wide_scores(
    chain: Chain, factor: Factor, odds: tuple[Floats, Floats], count: int
) -> Iterator[tuple[int, Floats, Integers | None]]:
    """Of the variables that are most correlated with each residual, or are two steps away."""
    residuals = factor.rows - ls.read_coefficients(chain.fits).to_scipy() @ factor.rows
    listed = np.empty_like(chain.degree)

    def shortlists(first: int) -> Shortlists:
        part = residuals[first : first + BAND]
        return factor.shortlists(part, first + np.arange(len(part)), 0.0, count)

    for first, lists in zip(
        factor.bands, parallel_map(shortlists, factor.bands, -1, local=True), strict=True
    ):
        columns = np.pad(lists.columns, ((0, 0), (0, _CLOSE * count)))
        scores = np.full(columns.shape, -np.inf)
        gibbs.screen_listed(chain, factor.rows, *odds, first, listed, lists.size, columns, scores)
        yield first, scores, columns
