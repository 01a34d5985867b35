"""An approximate Gibbs sampler over graphs: the update of one pair.

The evidence on a pair comes from two tests: k given j's other neighbours, and j given k's. Call
a_j the factor by which leaving out j's own neighbours widens its residual. Then the two z-scores
have means proportional to a_k and a_j, and correlation 1 / (a_j a_k). Their weighted sum stands in
for the likelihood ratio of the whole model, at a cost that depends only on the two degrees.

A pair with a node of several columns has a matrix of z-scores at each end, which add up likewise.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers import least_squares as ls
from condgraph.solvers.bayesian.blocks import (
    Blocks,
    block_bayes_factor,
    correlate_given,
    set_neighbour,
)
from condgraph.solvers.bayesian.prior import EdgePrior, bayes_factor
from condgraph.solvers.least_squares import DETERMINED, LeastSquares

_NEGLIGIBLE_ODDS = 1e-3  # posterior odds
_MAX_WIDENING = 1.5  # a hub's edges are individually weak, yet no less real
_WORK_PER_CALL = 300_000_000


class Chain(NamedTuple):
    """The sampler's state. A node's regression omits its neighbours beyond `max_predictors`."""

    fits: LeastSquares
    degree: Integers
    n_samples: float
    noise: Floats  # see `CorrelationNoise`; no entries if there are none
    overlap: Floats
    max_predictors: int
    marks: Integers  # scratch, one per node
    vectors: Floats


class Pairs(NamedTuple):
    """The pairs of nodes that a sweep visits, and their state."""

    first: Integers
    second: Integers
    present: Booleans
    probability: Floats  # of an edge, given the rest of the graph at the last visit


class ExpectedCounts(NamedTuple):
    """Expected edges in a sweep, by class of pair and by sign and component of strength."""

    by_class: Floats
    by_strength: Floats
    shares: Floats  # scratch


@kernel
def resample(
    chain: Chain,
    matrix: Floats,
    prior: EdgePrior,
    pairs: Pairs,
    uniforms: Floats,
    counts: ExpectedCounts,
    start: int,
    blocks: Blocks | None,
) -> tuple[int, int]:
    """Resample the pairs from `start`; return the next pair's index and the operations done.

    It stops early so that Ctrl-C is heard, or when the regressions need more memory. Without
    `blocks` every node is one column, and their code is not compiled.
    """
    fits, degree, attachment, work = chain.fits, chain.degree, prior.attachment, 0
    for index in range(start, len(uniforms)):
        if work > _WORK_PER_CALL or not ls.has_room(fits):
            return index, work
        j, k, was = pairs.first[index], pairs.second[index], int(pairs.present[index])
        work += 500 + fits.size[j] ** 2 + fits.size[k] ** 2
        kind = int(share_a_neighbour(chain, j, k))
        odds = prior.base[kind] * attachment[degree[j] - was] * attachment[degree[k] - was]
        odds *= prior.membership[j] * prior.membership[k]
        wanted, is_scalar = (degree[j] - was, degree[k] - was), True
        if blocks is not None:
            wanted = _wanted(chain, blocks, j, k, was), _wanted(chain, blocks, k, j, was)
            is_scalar = blocks.width[j] == blocks.width[k] == 1
        z, information = evidence(chain, matrix, j, k, wanted) if is_scalar else (0.0, 0.0)
        probability = float(was) if information == 0 else 0.0
        if information > 0 and (z * z > 60 or odds * np.exp(0.5 * z * z) > _NEGLIGIBLE_ODDS):
            probability = 1 - 1 / (1 + odds * bayes_factor(prior, z, information, counts.shares))
            for sign in range(2):
                for q in range(len(prior.strength)):
                    counts.by_strength[sign, q] += probability * counts.shares[sign, q]
        if blocks is not None:  # noqa: SIM102  (Numba prunes only the plain test)
            if not is_scalar:
                width = blocks.width[j] + blocks.width[k]
                work += width * (fits.size[j] ** 2 + fits.size[k] ** 2) // 8
                probability = _block_probability(
                    chain, blocks, matrix, prior, counts, j, k, was, odds
                )
        counts.by_class[kind] += probability
        pairs.probability[index] = probability
        pairs.present[index] = now = uniforms[index] < probability
        if now or was:
            for node, other in ((j, k), (k, j)):
                degree[node] += now - was
                if blocks is not None:
                    blocks.load[node] += (now - was) * blocks.width[other]
                    set_neighbour(fits, blocks, matrix, node, other, now * chain.max_predictors)
                else:
                    set_predictor(chain, matrix, node, other, now)
    return len(uniforms), work


@inlined
def set_predictor(chain: Chain, matrix: Floats, node: int, other: int, present: bool) -> None:
    """Put `other` into the node's regression, if that has room, or take it out."""
    fits = chain.fits
    place = ls.place_of(fits, node, other)
    if present and place < 0 and fits.size[node] < chain.max_predictors:
        ls.add_neighbour(fits, matrix, node, other)
    elif not present and place >= 0:
        ls.remove_neighbour(fits, node, place)


@inlined
def _wanted(chain: Chain, blocks: Blocks, j: int, k: int, present: int) -> int:
    """The predictors that j's test of k needs. If all have room, any left out are redundant."""
    load = blocks.load[j] - present * blocks.width[k]
    return load if load > chain.max_predictors else 0


@kernel
def _block_probability(
    chain: Chain,
    blocks: Blocks,
    matrix: Floats,
    prior: EdgePrior,
    counts: ExpectedCounts,
    j: int,
    k: int,
    present: int,
    odds: float,
) -> float:
    """The probability of an edge with several parameters. It is taken out of both regressions."""
    fits, noise = chain.fits, chain.noise
    if present:
        set_neighbour(fits, blocks, matrix, j, k, 0)
        set_neighbour(fits, blocks, matrix, k, j, 0)
    j_given_own, k_given_js, signal_j = correlate_given(fits, blocks, matrix, noise, 0, j, k)
    j_given_ks, k_given_own, signal_k = correlate_given(fits, blocks, matrix, noise, 1, j, k)
    worth = chain.overlap[k, j] if len(chain.overlap) else 1.0
    root_j = np.sqrt(worth * max(chain.n_samples - 1 - fits.size[j], 0))
    root_k = np.sqrt(worth * max(chain.n_samples - 1 - fits.size[k], 0))
    root_j *= not _wanted(chain, blocks, j, k, present) and j_given_own > 2 * DETERMINED
    root_k *= not _wanted(chain, blocks, k, j, present) and k_given_own > 2 * DETERMINED
    if root_j == 0 and root_k == 0:
        return float(present)
    w_j, w_k, information = _combination(
        root_j * np.sqrt(signal_j),
        root_k * np.sqrt(signal_k),
        j_given_ks / j_given_own,
        k_given_js / k_given_own,
    )
    statistic, freedom = 0.0, 0
    for i in range(blocks.width[j] * blocks.width[k]):
        z = w_j * root_j * blocks.scores[0, i] + w_k * root_k * blocks.scores[1, i]
        statistic, freedom = statistic + z * z, freedom + (z != 0)
    if not freedom or not information > 0:
        return 0.0
    factor = block_bayes_factor(prior, statistic, freedom, information, counts.shares[0])
    probability = 1 - 1 / (1 + odds * factor)
    for q in range(len(prior.strength)):  # it has no sign, and must not change their balance
        share = probability * counts.shares[0, q] / (prior.weight[0, q] + prior.weight[1, q])
        for sign in range(2):
            counts.by_strength[sign, q] += share * prior.weight[sign, q]
    return probability


@inlined
def evidence(
    chain: Chain, matrix: Floats, j: int, k: int, wanted: tuple[int, int]
) -> tuple[float, float]:
    """The pair's z-score, and its mean per unit of strength: 0 if neither end can tell."""
    z_j, root_j, j_given_own, k_given_js = predictor_test(chain, matrix, j, k, wanted[0])
    z_k, root_k, k_given_own, j_given_ks = predictor_test(chain, matrix, k, j, wanted[1])
    if root_j == 0 and root_k == 0:
        return 0.0, 0.0
    w_j, w_k, information = _combination(
        root_j, root_k, j_given_ks / j_given_own, k_given_js / k_given_own
    )
    return w_j * z_j + w_k * z_k, information


@inlined
def _combination(
    root_j: float, root_k: float, wider_j: float, wider_k: float
) -> tuple[float, float, float]:
    """The weights of the two ends' z-scores, and their sum's mean per unit of strength."""
    a_j, a_k = np.sqrt(max(wider_j, 1.0)), np.sqrt(max(wider_k, 1.0))
    # Least-squares weights, a - 1/a, moved towards equality because the graph is uncertain.
    w_j = a_k - 1 / a_k + 1 if root_j > 0 else 0.0
    w_k = a_j - 1 / a_j + 1 if root_k > 0 else 0.0
    spread = np.sqrt(w_j * w_j + w_k * w_k + 2 * w_j * w_k / (a_j * a_k))
    mean = w_j * root_j * min(a_k, _MAX_WIDENING) + w_k * root_k * min(a_j, _MAX_WIDENING)
    return w_j / spread, w_k / spread, mean / spread


@kernel
def predictor_test(
    chain: Chain, matrix: Floats, j: int, k: int, wanted: int
) -> tuple[float, float, float, float]:
    """Test k in j's regression: z, the root of the effective n, and both conditional variances.

    It cannot tell if the regression has fewer than `wanted` other predictors.
    """
    shared, own, other, given = ls.conditional(chain.fits, matrix, j, k)
    rows = chain.n_samples - 2.5 - given  # makes z standard normal in small samples
    own_noise = other_noise = 0.0
    if len(chain.noise):
        own_noise, other_noise = _noise_in_residuals(chain, j, k)
    if len(chain.overlap):
        rows *= chain.overlap[k, j]
    own, other = max(own, DETERMINED), max(other, DETERMINED)
    if given < wanted or own + own_noise == DETERMINED or rows <= 0:
        return 0.0, 0.0, own + own_noise, other + other_noise
    spread = (own + own_noise) * (other + other_noise)
    explained = min(shared * shared / spread, 1 - DETERMINED) if other > DETERMINED else 0.0
    z = np.copysign(np.sqrt(-rows * np.log1p(-explained)), shared)
    return z, np.sqrt(rows * own * other / spread), own + own_noise, other + other_noise


@kernel
def _noise_in_residuals(chain: Chain, j: int, k: int) -> tuple[float, float]:
    """What the columns' noise adds to the variances of j and k, given j's other neighbours."""
    members, coef = ls.neighbours(chain.fits, j), ls.coefficients(chain.fits, j)
    own, other, place = chain.noise[j], chain.noise[k], ls.place_of(chain.fits, j, k)
    row = ls.inverse_row(chain.fits, j, max(place, 0))
    for a in range(len(members)):
        if a != place:
            of_k = chain.fits.solved[a] if place < 0 else -row[a] / row[place]
            of_j = coef[a] if place < 0 else coef[a] + coef[place] * of_k
            own += chain.noise[members[a]] * of_j * of_j
            other += chain.noise[members[a]] * of_k * of_k
    return own, other


@inlined
def share_a_neighbour(chain: Chain, j: int, k: int) -> bool:
    for node in ls.neighbours(chain.fits, j):
        chain.marks[node] = 1
    shared = 0
    for node in ls.neighbours(chain.fits, k):
        shared += chain.marks[node]
    for node in ls.neighbours(chain.fits, j):
        chain.marks[node] = 0
    return shared > 0


@kernel
def list_two_steps_away(chain: Chain, j: int, out: Integers) -> int:
    """List the nodes that share a neighbour with j, and return how many they are."""
    count, chain.marks[j] = 0, 1
    for middle in ls.neighbours(chain.fits, j):
        for k in ls.neighbours(chain.fits, middle):
            if not chain.marks[k]:
                out[count], chain.marks[k] = k, 1
                count += 1
    chain.marks[j] = 0
    for k in out[:count]:
        chain.marks[k] = 0
    return count


@kernel
def weigh_close_pairs(chain: Chain, attachment: Floats, listed: Integers) -> float:
    """The sum of attachment_j attachment_k over the pairs that share a neighbour."""
    total = 0.0
    for j in range(len(attachment)):
        for k in listed[: list_two_steps_away(chain, j, listed)]:
            total += attachment[j] * attachment[k]
    return total / 2
