"""The update of one pair in several groups' graphs at once.

A pair has a shared state: no edge, or an edge with one of the prior's signs and strengths. From one
group to the next, that state is drawn anew with probability `change`, which is near 0 unless the
groups' order matters. Where there is a shared edge, a group follows it, lacks it, or has an edge of
its own strength. Elsewhere a group may have an edge of its own, under its own prior.

The shared states are a hidden Markov chain, whose emissions are the groups' z-scores, each given
that group's other edges. Forward filtering and backward sampling draw them all together. Drawn one
by one, groups that agree could never leave their agreement.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers import least_squares as ls
from condgraph.solvers.bayesian.gibbs import Chain, evidence, set_predictor, share_a_neighbour
from condgraph.solvers.bayesian.prior import EdgePrior, bayes_factor
from condgraph.solvers.least_squares import LeastSquares

FOLLOWS, LACKS, REPLACES = range(3)
_WORK_PER_CALL = 200_000_000


class Chains(NamedTuple):
    """A `Chain` for each group, and last one for the shared edges in the pooled rows.

    Their regressions are in one pool, and the other arrays have the chain as their first axis.
    """

    fits: LeastSquares
    degree: Integers
    n_samples: Floats
    noise: Floats
    overlap: Floats
    max_predictors: Integers
    marks: Integers
    vector: Floats


class SharingPrior(NamedTuple):
    """Each chain's `EdgePrior`, on one grid of strengths, and how the groups share edges."""

    base: Floats
    attachment: Floats
    weight: Floats
    flat: EdgePrior  # with all weights 1, its shares are the likelihoods of the strengths
    response: Floats  # each group's chances that it follows, lacks or replaces a shared edge
    change: Floats  # one number


class SharingCounts(NamedTuple):
    """Expected counts in a sweep. A group's edges count only if they are its own."""

    by_class: Floats
    by_strength: Floats
    response: Floats
    changes: Floats  # of shared edges from one group to the next: kept, and drawn anew


class Scratch(NamedTuple):
    """For one pair. The shared states are the edges, laid out as `weight`, and then none."""

    shares: Floats  # (2, strengths)
    likelihood: Floats  # (groups, states), to a scale for each group
    emission: Floats  # (groups, states)
    forward: Floats  # (groups, states)
    stationary: Floats  # (states,)
    backward: Floats  # (states,)
    own: Floats  # (groups,): the likelihood of an edge of the group's own
    odds: Floats  # (chains,)
    kind: Integers  # (chains,)


@inlined
def member(chains: Chains, g: int) -> Chain:
    """One of the chains, as a view."""
    fits, size = chains.fits, chains.degree.shape[1]
    first, last = g * size, (g + 1) * size
    own = LeastSquares(
        fits.size[first:last],
        fits.capacity[first:last],
        fits.offset[first:last],
        fits.variance[first:last],
        fits.members,
        fits.numbers,
        fits.usage,
        fits.cross,
        fits.solved,
    )
    return Chain(
        own,
        chains.degree[g],
        chains.n_samples[g],
        chains.noise[g],
        chains.overlap[g],
        chains.max_predictors[g],
        chains.marks,
        chains.vector,
    )


@kernel
def resample_shared(
    chains: Chains,
    matrices: Floats,
    prior: SharingPrior,
    keys: Integers,
    present: Booleans,
    probability: Floats,
    uniforms: Floats,
    counts: SharingCounts,
    scratch: Scratch,
    start: int,
) -> tuple[int, int]:
    """Resample the pairs from `start` in every chain; return as `gibbs.resample` does.

    `present`, `probability` and `uniforms` have a row per pair and a column per chain.
    """
    n_groups, size, work = len(matrices) - 1, matrices.shape[1], 0
    for index in range(start, len(keys)):
        if work > _WORK_PER_CALL:
            return index, work
        j, k = keys[index] // size, keys[index] % size
        work += _weigh(chains, matrices, prior, j, k, present[index], scratch)
        _filter(prior, scratch)
        state, is_shared = -1, False
        for step in range(n_groups + 1):
            g, now = n_groups, is_shared
            if step < n_groups:
                g = n_groups - 1 - step
                state, now = _draw(prior, scratch, g, state, uniforms[index, g])
                is_shared |= state < len(scratch.stationary) - 1
            was = present[index, g]
            if now or was:
                if not ls.has_room(chains.fits):  # the same uniforms will finish this pair
                    return index, 0
                chain, present[index, g] = member(chains, g), now
                for node, other in ((j, k), (k, j)):
                    chain.degree[node] += int(now) - int(was)
                    set_predictor(chain, matrices[g], node, other, now)
        _smooth(prior, scratch, probability[index], counts)
    return len(keys), work


@kernel
def _weigh(
    chains: Chains,
    matrices: Floats,
    prior: SharingPrior,
    j: int,
    k: int,
    present: Booleans,
    scratch: Scratch,
) -> int:
    """Fill in the pair's prior odds and each group's likelihoods; return the operations done."""
    pooled, shares, work = len(matrices) - 1, scratch.shares, 0
    pooled_z = pooled_information = 0.0
    for g in range(pooled, -1, -1):
        chain, was = member(chains, g), int(present[g])
        d_j, d_k = chain.degree[j] - was, chain.degree[k] - was
        work += 700 + chain.fits.size[j] ** 2 + chain.fits.size[k] ** 2
        scratch.kind[g] = kind = int(share_a_neighbour(chain, j, k))
        scratch.odds[g] = prior.base[g, kind] * prior.attachment[g, d_j] * prior.attachment[g, d_k]
        z, information = evidence(chain, matrices[g], j, k, (d_j, d_k))
        if g == pooled:
            pooled_z, pooled_information = z, information
            continue
        if information == 0:  # too few rows for so many neighbours: its share of the pooled test
            root = np.sqrt(chain.n_samples / chains.n_samples[pooled])
            z, information = root * pooled_z, root * pooled_information
        factor, whole = bayes_factor(prior.flat, z, information, shares)
        likelihood, scale, own = scratch.likelihood[g], 1 / (1 + factor), 0.0
        for sign in range(2):
            for q in range(shares.shape[1]):
                value = shares[sign, q] / whole * (factor * scale)
                likelihood[sign * shares.shape[1] + q] = value
                own += prior.weight[g, sign, q] * value
        likelihood[-1], scratch.own[g] = scale, own
    return work


@kernel
def _filter(prior: SharingPrior, scratch: Scratch) -> None:
    """The distribution of each group's shared state, given that group and the earlier ones."""
    stationary, change, width = scratch.stationary, prior.change[0], scratch.shares.shape[1]
    none = len(stationary) - 1
    stationary[none] = 1 / (1 + scratch.odds[-1])
    for state in range(none):
        weight = prior.weight[-1, state // width, state % width]
        stationary[state] = scratch.odds[-1] * stationary[none] * weight
    for g in range(len(scratch.own)):
        likelihood, emission = scratch.likelihood[g], scratch.emission[g]
        forward, response, odds = scratch.forward[g], prior.response[g], scratch.odds[g]
        otherwise = response[LACKS] * likelihood[none] + response[REPLACES] * scratch.own[g]
        for state in range(none):
            emission[state] = response[FOLLOWS] * likelihood[state] + otherwise
        emission[none] = (likelihood[none] + odds * scratch.own[g]) / (1 + odds)
        before, total = scratch.forward[g - 1] if g else stationary, 0.0
        for state in range(none + 1):
            predicted = (1 - change) * before[state] + change * stationary[state]
            forward[state] = predicted * emission[state]
            total += forward[state]
        for state in range(none + 1):
            forward[state] /= total


@inlined
def _absence(prior: SharingPrior, scratch: Scratch, g: int, state: int) -> float:
    """The probability that the group has no edge, given its shared state."""
    is_shared = state < len(scratch.stationary) - 1
    chance = prior.response[g, LACKS] if is_shared else 1 / (1 + scratch.odds[g])
    return float(chance * scratch.likelihood[g, -1] / scratch.emission[g, state])


@kernel
def _draw(
    prior: SharingPrior, scratch: Scratch, g: int, following: int, uniform: float
) -> tuple[int, bool]:
    """Draw a group's shared state given the next group's (-1 if none), and then its own edge."""
    forward, change = scratch.forward[g], prior.change[0]
    anew = change * scratch.stationary[following] if following >= 0 else 1.0
    kept = (1 - change) * forward[following] if following >= 0 else 0.0
    left, state, mass = uniform * (anew + kept), 0, 0.0
    for state in range(len(forward)):
        mass = anew * forward[state] + (kept if state == following else 0.0)
        if left < mass:
            break
        left -= mass
    return state, left >= mass * _absence(prior, scratch, g, state)  # what is left is uniform too


@kernel
def _smooth(
    prior: SharingPrior, scratch: Scratch, probability: Floats, counts: SharingCounts
) -> None:
    """Each chain's probability of the edge given all the groups, and the expected counts."""
    stationary, backward, change = scratch.stationary, scratch.backward, prior.change[0]
    n_groups, none, width = len(scratch.own), len(stationary) - 1, scratch.shares.shape[1]
    anew, probability[-1] = 0.0, 0.0
    for state in range(none + 1):
        backward[state] = 1
    for g in range(n_groups - 1, -1, -1):
        likelihood, emission = scratch.likelihood[g], scratch.emission[g]
        forward, response, total = scratch.forward[g], prior.response[g], 0.0
        for state in range(none + 1):
            total += forward[state] * backward[state]
        shared = follows = per_emission = 0.0
        for sign in range(2):
            for q in range(width):
                state = sign * width + q
                posterior = forward[state] * backward[state] / total
                shared += posterior
                per_emission += posterior / emission[state]
                follows += posterior / emission[state] * response[FOLLOWS] * likelihood[state]
                counts.by_strength[-1, sign, q] += posterior / n_groups
        if g < n_groups - 1:
            changed = min(anew * max(1 - forward[none], 0) / total, shared)
            counts.changes[0] += shared - changed
            counts.changes[1] += changed
        alone = forward[none] * backward[none] / total * (1 - _absence(prior, scratch, g, none))
        replaces = per_emission * response[REPLACES] * scratch.own[g]
        counts.response[g, FOLLOWS] += follows
        counts.response[g, LACKS] += per_emission * response[LACKS] * likelihood[none]
        counts.response[g, REPLACES] += replaces
        counts.by_class[g, scratch.kind[g]] += alone
        counts.by_class[-1, scratch.kind[-1]] += shared / n_groups
        probability[g] = min(follows + replaces + alone, 1)
        probability[-1] += shared / n_groups
        own, fresh = (alone + replaces) / (scratch.own[g] + 1e-300), 0.0
        for sign in range(2):
            for q in range(width):
                share = prior.weight[g, sign, q] * likelihood[sign * width + q]
                counts.by_strength[g, sign, q] += own * share
        for state in range(none + 1):
            backward[state] *= emission[state]
            fresh += stationary[state] * backward[state]
        anew = change  # the messages are scaled so that a fresh draw is worth 1
        for state in range(none + 1):
            backward[state] = (1 - change) * backward[state] / fresh + anew
