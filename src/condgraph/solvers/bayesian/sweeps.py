"""Whole sweeps in one kernel: each resamples the pairs, refits the prior and joins the average."""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import kernel
from condgraph.solvers.bayesian.blocks import Blocks
from condgraph.solvers.bayesian.gibbs import (
    WORK_PER_CALL,
    Chain,
    ExpectedCounts,
    Pairs,
    resample,
    weigh_close_pairs,
)
from condgraph.solvers.bayesian.prior import (
    EdgePrior,
    learn_attachment,
    learn_base,
    learn_strengths,
)
from condgraph.solvers.linalg.vectors import LANES, load_first, store_first, where_positive

WARM_UP = 6  # sweeps with generous fixed odds, in which edges that need each other are found
BURN_IN = 20
_NEGLIGIBLE = 1e-3  # a probability
_MIXERS = tuple(map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)))


class Tally(NamedTuple):
    """Sums over the sweeps after the burn-in, and room for the present one."""

    probability: Floats  # of each pair that is visited
    residual: Floats
    uniforms: Floats
    counts: ExpectedCounts
    listed: Integers


@kernel
def run_sweeps(
    chain: Chain,
    matrix: Floats,
    prior: EdgePrior,
    pairs: Pairs,
    tally: Tally,
    seeds: Integers,
    sweep: int,
    index: int,
    blocks: Blocks | None,
) -> tuple[int, int, int]:
    """Do a sweep for each seed, starting at pair `index` of sweep number `sweep`.

    Returns the sweeps finished, the next pair and the operations done. It stops as `resample` does.
    """
    counts, work = tally.counts, 0
    for done in range(len(seeds)):
        if work > WORK_PER_CALL:
            return done, 0, work
        if index == 0:
            draw_uniforms(pairs, seeds[done], tally.uniforms)
            counts.by_class[0] = counts.by_class[1] = 0
            for q in range(len(prior.strength)):
                counts.by_strength[0, q] = counts.by_strength[1, q] = 0
        index, spent = resample(chain, matrix, prior, pairs, tally.uniforms, counts, index, blocks)
        work += spent
        if index < len(tally.uniforms):
            return done, index, work
        learn(chain, prior, counts, sweep + done >= WARM_UP, tally.listed)
        if sweep + done >= BURN_IN:
            _keep(tally.probability, pairs.probability, _NEGLIGIBLE)
            _keep(tally.residual, chain.fits.variance, -np.inf)
        index = 0
    return len(seeds), 0, work


@kernel
def _keep(sums: Floats, values: Floats, least: float) -> None:
    for i in range(0, len(sums), LANES):
        own, count = load_first(values, i, len(sums) - i), len(sums) - i
        store_first(sums, i, count, load_first(sums, i, count) + where_positive(own - least, own))


@kernel
def draw_uniforms(pairs: Pairs, seed: int, out: Floats) -> None:
    """A number for each pair, by SplitMix's hash of its two nodes.

    So a further column leaves the others' draws as they were, and with them most doubtful edges.
    """
    for i in range(len(out)):
        x = np.uint64(seed + (pairs.first[i] << 32) + pairs.second[i]) * _MIXERS[0]
        x = (x ^ x >> np.uint64(30)) * _MIXERS[1]
        x = (x ^ x >> np.uint64(27)) * _MIXERS[2]
        out[i] = (x >> np.uint64(11)) / 2.0**53


@kernel
def learn(
    chain: Chain, prior: EdgePrior, counts: ExpectedCounts, warm: bool, listed: Integers
) -> None:
    """Refit the prior to the last sweep, as stochastic EM does."""
    learn_strengths(prior, counts.by_strength)
    learn_attachment(prior, chain.degree)
    n_nodes, attachment, total, squares = len(prior.attachment), chain.vector, 0.0, 0.0
    for j in range(len(attachment)):  # further columns count for nothing
        attachment[j] = (
            prior.attachment[chain.degree[j]] * prior.membership[j] if j < n_nodes else 0
        )
        total, squares = total + attachment[j], squares + attachment[j] * attachment[j]
    n_pairs = (total * total - squares) / 2
    learn_base(prior, counts.by_class, n_pairs, weigh_close_pairs(chain, attachment, listed))
    if not warm:
        common = (counts.by_class[0] + counts.by_class[1]) / (n_pairs + 1)
        prior.base[0] = prior.base[1] = max(min(common, 0.5), min(2 / n_nodes, 0.3))
