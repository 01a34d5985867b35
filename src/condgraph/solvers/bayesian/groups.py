"""Averaging over several groups' graphs, while learning how much they share.

Every group has a chain, with the single sampler's tests, screening and prior. So have the shared
edges, in the pooled rows. `sharing` describes how they are coupled.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.runtime import progress
from condgraph.solvers import least_squares as ls
from condgraph.solvers.bayesian import averaging
from condgraph.solvers.bayesian.averaging import prior_for
from condgraph.solvers.bayesian.gibbs import (
    Chain,
    CorrelationNoise,
    ExpectedCounts,
    Pairs,
    most_predictors,
    resample,
)
from condgraph.solvers.bayesian.prior import EdgePrior, initial_prior
from condgraph.solvers.bayesian.screening import candidates
from condgraph.solvers.bayesian.sharing import (
    FOLLOWS,
    Chains,
    Scratch,
    SharingCounts,
    SharingPrior,
    member,
    resample_shared,
)
from condgraph.solvers.bayesian.sweeps import BURN_IN, WARM_UP, learn

_FIRST_RESPONSE = (0.9, 0.05, 0.05)
_FIRST_CHANGE = 0.05
_FIRST_OWN = 0.2  # the odds of a group's own edge during the warm-up, over the usual ones
_PRIOR_RESPONSES = 10.0  # pseudo-counts that shrink each group's responses to those of all
_PRIOR_RATES, _PRIOR_STRENGTHS = 5.0, 50.0  # likewise, for its own edges
_PRIOR_EDGES = 0.25  # the pseudo-count in `learn_base`
_PRIOR_DEPARTURES = 0.1  # pseudo-count of changes, and of each way not to follow
_PRIOR_FOLLOWS = 15.0  # or shared edges that every group lacks, which no data rule out, multiply
_NEGLIGIBLE = 1e-3  # a pair less probable than this waits for the next screening
_PROMOTED = 10  # pairs per node


class GroupPosterior(NamedTuple):
    """Averages over the graphs visited."""

    probabilities: Floats  # (groups, p, p), in the upper triangles
    residual: Floats  # (groups, p), as in `Posterior`
    change: float  # the chance that a shared edge is drawn anew from one group to the next


class GroupSampler:
    """A Markov chain over the groups' graphs.

    `matrices`, `n_samples` and `errors` have an entry for each group, and a last one for them all.
    """

    def __init__(
        self,
        matrices: Floats,
        n_samples: Floats,
        errors: Sequence[CorrelationNoise],
        rng: np.random.Generator,
    ) -> None:
        self._matrices, self._rng = matrices, rng
        count, size, _ = matrices.shape
        max_predictors = np.array([min(most_predictors(n), size) for n in n_samples])
        self.chains = Chains(
            ls.allocate_least_squares(count * size, int(max_predictors.max())),
            np.zeros((count, size), np.intp),
            n_samples,
            _stacked([own.noise for own in errors], 0),
            _stacked([own.overlap for own in errors], 1),
            max_predictors,
            np.zeros(size, np.intp),
            np.empty(size),
        )
        pooled = prior_for(matrices[-1], n_samples[-1], errors[-1])
        shape = pooled.weight.shape
        self.prior = SharingPrior(
            np.empty((count, 2)),
            np.ones((count, size)),
            np.zeros((count, *shape)),
            pooled._replace(weight=np.ones(shape), n_faint=shape[1]),
            np.tile(_FIRST_RESPONSE, (count - 1, 1)),
            np.array([_FIRST_CHANGE]),
        )
        self._priors = [self._own_prior(g, n, pooled.n_faint > 0) for g, n in enumerate(n_samples)]
        self.prior.base[:-1] *= _FIRST_OWN
        n_states = pooled.weight.size + 1
        self._scratch = Scratch(
            shares=np.empty(shape),
            likelihood=np.empty((count - 1, n_states)),
            emission=np.empty((count - 1, n_states)),
            forward=np.empty((count - 1, n_states)),
            stationary=np.empty(n_states),
            backward=np.empty(n_states),
            own=np.empty(count - 1),
            odds=np.empty(count),
            kind=np.empty(count, np.intp),
        )
        # By chain and key, which is j p + k with j < k. A pair that is not visited has no chance.
        self.present = np.zeros((count, size * size), np.bool_)
        self.probability = np.zeros((count, size * size))
        self._listed = np.empty(size, np.intp)
        self.n_sweeps = self.work = 0

    def _own_prior(self, g: int, n_samples: float, faint: bool) -> EdgePrior:
        """A chain's prior, as a view of as many of the strongest components as it would have."""
        prior, own = self.prior, initial_prior(self._matrices.shape[1], n_samples, faint)
        width = min(len(own.strength), len(prior.flat.strength))
        weight = prior.weight[g, :, -width:]
        prior.base[g], weight[:] = own.base, own.weight[:, -width:]
        return own._replace(
            base=prior.base[g],
            attachment=prior.attachment[g],
            strength=prior.flat.strength[-width:],
            weight=weight,
            n_faint=max(own.n_faint - (len(own.strength) - width), 0),
        )

    def sweep(self) -> None:
        """Resample the edges and the candidates once in every chain, and refit the priors."""
        is_warm = self.n_sweeps >= WARM_UP
        screens = not is_warm or self.n_sweeps % averaging.SCREEN_EVERY == 0
        visits = self.present | (self.probability > _NEGLIGIBLE)
        if screens:
            self._add_candidates(visits)
        self.probability[:] = 0
        counted = self.prior.base, self.prior.weight, self.prior.response, np.empty(2)
        counts = SharingCounts(*map(np.zeros_like, counted))
        self._resample_together(np.flatnonzero(visits[-1]), counts)
        for g, own in enumerate(visits[:-1]):
            self._resample_alone(g, np.flatnonzero(own & ~visits[-1]), counts)
        _pool(counts.by_class[:-1], counts.by_strength)
        for g, prior in enumerate(self._priors):
            by_strength = counts.by_strength[g, :, -len(prior.strength) :].copy()
            own = ExpectedCounts(counts.by_class[g], by_strength, by_strength)
            learn(self._chain(g), packed := _packed(prior), own, is_warm, self._listed)
            prior.weight[:] = packed.weight
        if is_warm:
            self._learn_sharing(counts)
        else:  # once a large group has made the edges its own, none would become shared
            self.prior.base[:-1] *= _FIRST_OWN
        self.n_sweeps += 1

    def _add_candidates(self, visits: Booleans) -> None:
        """Each chain's own; and as shared edges, also the pairs that most groups may have."""
        size = self._matrices.shape[1]
        for g, prior in enumerate(self._priors):
            visits[g, candidates(self._chain(g), self._matrices[g], prior, size)] = True
        expected = self.probability[:-1].sum(axis=0)
        possible = np.flatnonzero(expected > _NEGLIGIBLE)
        visits[-1, possible[np.argsort(-expected[possible])[: _PROMOTED * size]]] = True

    def _resample_together(self, keys: Integers, counts: SharingCounts) -> None:
        present = np.ascontiguousarray(self.present[:, keys].T)
        probability, uniforms = np.empty(present.shape), self._rng.random(present.shape)
        state = self.prior, keys, present, probability, uniforms, counts, self._scratch
        self._complete(lambda at: resample_shared(self.chains, self._matrices, *state, at), keys)
        self.present[:, keys], self.probability[:, keys] = present.T, probability.T

    def _resample_alone(self, g: int, keys: Integers, counts: SharingCounts) -> None:
        """Pairs that are surely not shared are updated as in a single network."""
        matrix, prior = self._matrices[g], _packed(self._priors[g])
        pairs = Pairs(*divmod(keys, len(matrix)), self.present[g, keys], np.empty(len(keys)))
        own = ExpectedCounts(counts.by_class[g], *np.zeros((2, *prior.weight.shape)))
        state = matrix, prior, pairs, self._rng.random(len(keys)), own
        self._complete(lambda at: resample(self._chain(g), *state, at, None), keys)
        self.present[g, keys], self.probability[g, keys] = pairs.present, pairs.probability
        counts.by_strength[g, :, -len(prior.strength) :] += own.by_strength

    def _complete(self, kernel: Callable[[int], tuple[int, int]], keys: Integers) -> None:
        """Call a kernel until it has visited all the pairs, with more memory when it asks."""
        index = 0
        while index < len(keys):
            index, spent = kernel(index)
            self.chains = self.chains._replace(fits=ls.with_room(self.chains.fits))
            self.work += spent

    def _chain(self, g: int) -> Chain:
        return cast(Chain, vars(member)["py_func"](self.chains, g))

    def _learn_sharing(self, counts: SharingCounts) -> None:
        # So that noise stays empty, the groups split one network's pseudo-count of edges.
        own = counts.by_class[:-1].sum(axis=1, keepdims=True)
        self.prior.base[:-1] *= (own + _PRIOR_EDGES / len(own)) / (own + _PRIOR_EDGES)
        typical = counts.response.sum(axis=0) + _PRIOR_DEPARTURES
        typical[FOLLOWS] += _PRIOR_FOLLOWS
        response = counts.response + _PRIOR_RESPONSES * typical / typical.sum()
        self.prior.response[:] = response / response.sum(axis=1, keepdims=True)
        changes = counts.changes[1] + _PRIOR_DEPARTURES
        self.prior.change[0] = changes / (changes + counts.changes[0] + 1)


def average_group_graphs(
    matrices: Floats,
    n_samples: Floats,
    errors: Sequence[CorrelationNoise],
    sweeps: int,
    rng: np.random.Generator,
) -> GroupPosterior:
    """The posterior from up to `sweeps` sweeps of a `GroupSampler`."""
    sampler, (count, size, _) = GroupSampler(matrices, n_samples, errors, rng), matrices.shape
    total, residual = np.zeros((count - 1, size * size)), np.zeros((count - 1, size))
    change, kept = 0.0, 0
    while kept < averaging.affordable(sweeps, sampler.work):
        length = BURN_IN + averaging.affordable(sweeps, sampler.work)
        progress.report("Averaging over graphs", sampler.n_sweeps / length)
        sampler.sweep()
        if sampler.n_sweeps > BURN_IN:
            total += sampler.probability[:-1]
            residual += sampler.chains.fits.variance.reshape(count, size)[:-1].clip(0, 1)
            change, kept = change + sampler.prior.change[0], kept + 1
    total /= kept
    probabilities = total.round(9, out=total).reshape(-1, size, size)
    return GroupPosterior(probabilities, (residual / kept).round(9), change / kept)


def _packed(prior: EdgePrior) -> EdgePrior:
    """With its weights in the layout that is compiled."""
    return prior._replace(weight=prior.weight.copy())


def _pool(by_class: Floats, by_strength: Floats) -> None:
    """A group's own edges are too few to show their rate and strengths: shrink them to the rest."""
    typical = by_class.mean(axis=0) + 1e-12
    by_class[:] = typical * (by_class.sum(axis=1, keepdims=True) + _PRIOR_RATES)
    by_class /= typical.sum() + _PRIOR_RATES
    every = by_strength.sum(axis=0)
    by_strength[:-1] += every * min(_PRIOR_STRENGTHS / (every.sum() + 1e-12), 1)


def _stacked(arrays: Sequence[Floats], neutral: float) -> Floats:
    """The chains' arrays as one. An empty array stands for the neutral value throughout."""
    full = max(arrays, key=len)
    return np.stack([own if len(own) else np.full_like(full, neutral) for own in arrays]).astype(
        full.dtype if full.ndim == 1 else np.float32
    )
