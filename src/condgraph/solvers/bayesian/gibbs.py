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
from condgraph.solvers.bayesian.prior import EdgePrior, bayes_factor, count_shares
from condgraph.solvers.least_squares import DETERMINED, MEMBER_SHIFT, LeastSquares
from condgraph.solvers.linalg.vectors import (
    NARROW,
    gather_first_narrow,
    load_first_narrow,
    prefetch,
    total,
)

_NEGLIGIBLE_ODDS = 1e-3  # posterior odds
_STRONGEST = 2.0  # a partial correlation of 0.99, which the prior's strongest edges can still show
_MAX_WIDENING = 1.5  # a hub's edges are individually weak, yet no less real
WORK_PER_CALL = 300_000_000
_CACHED_UP_TO = 700  # variables: the entries of a larger matrix are fetched ahead
_AHEAD = 3  # pairs


class CorrelationNoise(NamedTuple):
    """How much noisier the correlations are than those of complete rows.

    A column seen in a share s of the rows acts as if it had added noise of variance 1 / s - 1.
    Regression does not remove that noise, so it matters most where residuals are small.
    """

    noise: Floats = np.empty(0)
    overlap: Floats = np.empty((0, 0), np.float32)  # each pair's rows, over those expected
    hides_edges: bool = True  # a dense graph is expected to have edges that are fainter still


class Chain(NamedTuple):
    """The sampler's state. A node's regression omits its neighbours beyond `max_predictors`."""

    fits: LeastSquares
    degree: Integers
    n_samples: float
    noise: Floats  # see `CorrelationNoise`; no entries if there are none
    overlap: Floats
    max_predictors: int
    marks: Integers  # scratch, one per node
    vector: Floats


def empty_chain(size: int, n_samples: float, errors: CorrelationNoise) -> Chain:
    """The state with no edges."""
    most, (degree, marks) = most_predictors(n_samples), np.zeros((2, size), np.intp)
    fits, noise = ls.allocate_least_squares(size, most), (errors.noise, errors.overlap)
    return Chain(fits, degree, float(n_samples), *noise, most, marks, np.empty(size))


def most_predictors(n_samples: float) -> int:
    """With more predictors than this, a search finds perfect fits by chance."""
    return max(int((n_samples - 4) / 3), 1)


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
        if work > WORK_PER_CALL or not ls.has_room(fits):
            return index, work
        j, k, was = pairs.first[index], pairs.second[index], int(pairs.present[index])
        if matrix.shape[1] == len(matrix) > _CACHED_UP_TO and index + 3 * _AHEAD < len(uniforms):
            _fetch_ahead(fits, matrix, pairs, index)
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
        may_be = odds > _NEGLIGIBLE_ODDS or z * z > 60
        if information > 0 and (may_be or odds * np.exp(0.5 * z * z) > _NEGLIGIBLE_ODDS):
            factor, whole = bayes_factor(prior, z, information, counts.shares)
            probability = 1 - 1 / (1 + odds * factor)
            count_shares(counts.by_strength, counts.shares, probability / whole)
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


@kernel
def _fetch_ahead(fits: LeastSquares, matrix: Floats, pairs: Pairs, index: int) -> None:
    """Ask for the memory that later pairs will need, each part after that which locates it."""
    block = fits.offset[pairs.second[index + 3 * _AHEAD]]
    prefetch(fits.members, block >> MEMBER_SHIFT)
    j, k, size = pairs.first[index + _AHEAD], pairs.second[index + _AHEAD], len(matrix)
    prefetch(matrix, k * size + j)
    for a in range(fits.size[j]):
        prefetch(matrix, k * size + fits.members[(fits.offset[j] >> MEMBER_SHIFT) + a])
    for a in range(fits.size[k]):
        prefetch(matrix, j * size + fits.members[(fits.offset[k] >> MEMBER_SHIFT) + a])
        prefetch(fits.numbers, fits.offset[k] + (a + 1) * fits.capacity[k])


@kernel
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


@kernel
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
    squared = -np.log(1 - explained)  # the strength that is seen
    z = np.copysign(np.sqrt(rows * squared), shared)
    rows *= max(squared / _STRONGEST**2, 1.0)  # any stronger relation counts as that strong
    return z, np.sqrt(rows * own * other / spread), own + own_noise, other + other_noise


@kernel
def _noise_in_residuals(chain: Chain, j: int, k: int) -> tuple[float, float]:
    """What the columns' noise adds to the variances of j and k, given j's other neighbours."""
    fits, place = chain.fits, ls.place_of(chain.fits, j, k)
    block, size, own, other = fits.offset[j], fits.size[j], chain.noise[j], chain.noise[k]
    slopes, row, scale, coef = fits.solved, 0, 1.0, 0.0
    if place >= 0:  # k's slopes are in its row of the inverse, with -1 for itself
        slopes, row, other = fits.numbers, block + (place + 1) * fits.capacity[j], 0.0
        scale, coef = -1 / slopes[row + place], fits.numbers[block + place]
    for b in range(0, size, NARROW):
        noise = gather_first_narrow(
            chain.noise, fits.members, (block >> MEMBER_SHIFT) + b, size - b
        )
        of_k = scale * load_first_narrow(slopes, row + b, size - b)
        of_j = load_first_narrow(fits.numbers, block + b, size - b) + coef * of_k
        own += total(noise * of_j * of_j)
        other += total(noise * of_k * of_k)
    return own, other


@kernel
def share_a_neighbour(chain: Chain, j: int, k: int) -> bool:
    fits = chain.fits
    for node in ls.neighbours(fits, k):  # noqa: SIM110  (kernels have no generators)
        if ls.place_of(fits, j, node) >= 0:
            return True
    return False


@kernel
def list_two_steps_away(chain: Chain, j: int, out: Integers) -> int:
    """List the nodes that share a neighbour with j, and return how many they are."""
    count, chain.marks[j] = 0, 1
    for middle in ls.neighbours(chain.fits, j):
        for k in ls.neighbours(chain.fits, middle):
            out[count] = k  # overwritten if it is not new, which is quicker than a branch
            count, chain.marks[k] = count + 1 - chain.marks[k], 1
        if count == len(out) - 1:  # as it soon is in a dense graph
            break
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
