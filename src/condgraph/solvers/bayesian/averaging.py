"""The posterior probability of each edge, by averaging over the graphs that a sampler visits.

A sweep visits the present edges and each node's most promising new neighbours, which a score test
screens for every few sweeps. The prior is refitted after each sweep. Pairs with a node of several
columns are screened by a visit instead.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime import progress
from condgraph.solvers import least_squares as ls
from condgraph.solvers.bayesian.blocks import allocate_blocks
from condgraph.solvers.bayesian.gibbs import CorrelationNoise, ExpectedCounts, Pairs, empty_chain
from condgraph.solvers.bayesian.prior import EdgePrior, initial_prior, is_pervasive, relatedness
from condgraph.solvers.bayesian.screening import MIN_LOG_ODDS, candidates
from condgraph.solvers.bayesian.sweeps import BURN_IN, WARM_UP, Tally, run_sweeps
from condgraph.solvers.linalg.factor import Factor

_MIN_KEPT, _LONGER = 20, 5
NEARLY_SURE = 0.9  # a probability
_WORK_BUDGET = 8e9  # some seconds: a larger or denser graph gets fewer sweeps
SCREEN_EVERY = 4
_FEW_PAIRS = 300  # visiting so many costs less than screening them
_MANY_PAIRS = 50_000
_WORK_TO_SCREEN = 5  # per pair
_DENSE_UP_TO = 500  # variables: larger graphs are too sparse for faint edges and strays to matter
_MOST_AT_ONCE = 200  # sweeps


class Posterior(NamedTuple):
    """Averages over the graphs visited."""

    probabilities: "sparse.coo_array[np.float64]"  # of the edges; none where it is negligible
    residual: Floats  # the share of each variable's variance that its neighbours leave


class Sampler:
    """A Markov chain over graphs, which its caller advances some sweeps at a time.

    `source` is a correlation matrix or its factor. After a sweep, `pairs` holds the pairs that it
    visited, `keys` names them as j p + k with j < k, and `prior` has been refitted.

    If nodes have several columns, the matrix is laid out as `blocks` describes, and `widths` has
    each node's number of columns, with the ones first.
    """

    def __init__(
        self,
        source: Floats | Factor,
        n_samples: float,
        errors: CorrelationNoise,
        rng: np.random.Generator,
        widths: Integers | None = None,
    ) -> None:
        self._source, self._rng = source, rng
        self._matrix = source.rows if isinstance(source, Factor) else source
        size = len(self._matrix)
        self.chain = empty_chain(size, n_samples, errors)
        most = self.chain.max_predictors
        self._blocks = None if widths is None else allocate_blocks(widths, most)
        n_nodes = size if widths is None else len(widths)
        self._n_scalar = size if widths is None else int(np.count_nonzero(widths == 1))
        wide, others = np.nonzero(np.tri(n_nodes - self._n_scalar, n_nodes, self._n_scalar - 1))
        self._block_keys = others * size + wide + self._n_scalar
        self.prior = prior_for(source, n_samples, errors, widths)
        self.keys: Integers = np.empty(0, np.intp)
        self.pairs = Pairs(self.keys, self.keys, np.empty(0, np.bool_), np.empty(0))
        self.n_sweeps = self.work = 0
        counts = ExpectedCounts(np.empty(2), *np.empty((2, *self.prior.weight.shape)))
        self._tally = Tally(
            np.empty(0), np.zeros(size), np.empty(0), counts, np.empty(size, np.intp)
        )
        self._seen: list[tuple[Integers, Floats]] = []
        self._screens = math.comb(size, 2) > _FEW_PAIRS
        if not self._screens:
            first, second = np.nonzero(~np.tri(n_nodes, dtype=bool))
            self._visit(first * size + second)

    def advance(self, most: int) -> None:
        """Do at least one sweep and at most so many, all with the same candidates."""
        if self._screens:
            most = min(most, self._choose_pairs())
        seeds, index = (self._rng.random(min(most, _MOST_AT_ONCE)) * 2**62).astype(np.intp), 0
        while len(seeds):
            state = self.chain, self._matrix, self.prior, self.pairs, self._tally
            done, index, spent = run_sweeps(*state, seeds, self.n_sweeps, index, self._blocks)
            self.chain = self.chain._replace(fits=ls.with_room(self.chain.fits))
            seeds, self.n_sweeps, self.work = seeds[done:], self.n_sweeps + done, self.work + spent

    def _choose_pairs(self) -> int:
        """Screen or thin out the candidates if that is due; return the sweeps that they serve."""
        phase, n_scalar = self.n_sweeps % SCREEN_EVERY, self._n_scalar
        if self.n_sweeps < WARM_UP or phase == 0:
            found = candidates(self.chain, self._source, self.prior, n_scalar)
            self._visit(np.concatenate([found, self._block_keys]))
            self.work += _WORK_TO_SCREEN * n_scalar * len(self._matrix)
        elif phase == 1:  # a hopeless pair that is costly to visit waits for the next screening
            is_cheap = (self.pairs.second < n_scalar) & (len(self.keys) < _MANY_PAIRS)
            if not is_cheap.all():
                self._visit(self.keys[is_cheap | (self.pairs.probability > np.exp(MIN_LOG_ODDS))])
        # In a long chain, each further sweep must be affordable.
        is_steady = self.n_sweeps >= WARM_UP - 1 and phase and self.work < _WORK_BUDGET / 10
        return SCREEN_EVERY - phase if is_steady else 1

    def finish(self) -> Posterior:
        """The averages over the kept sweeps, in the upper triangle. This ends the chain."""
        del self.chain  # its memory is wanted for the sums
        self._keep_sums()
        size, kept = len(self._matrix), self.n_sweeps - BURN_IN
        seen, probabilities = zip(*self._seen, strict=True)
        keys, which = np.unique(np.concatenate(seen), return_inverse=True)
        mean = np.bincount(which, np.concatenate(probabilities), len(keys)) / kept
        # The last bits can differ between runs with one seed, and mean nothing in an average.
        upper = sparse.coo_array((mean.round(9), divmod(keys, size)), shape=(size, size))
        return Posterior(upper, (self._tally.residual / kept).clip(0, 1).round(9))

    def _keep_sums(self) -> None:
        possible = self._tally.probability > 0
        self._seen.append((self.keys[possible], self._tally.probability[possible]))

    def _visit(self, keys: Integers) -> None:
        """From now on, visit these pairs and the present edges."""
        self._keep_sums()
        size, edges = len(self.chain.degree), self.keys[self.pairs.present]
        keys = np.sort(np.concatenate([[-1], edges, keys]))
        self.keys = keys = keys[1:][keys[1:] > keys[:-1]]
        present = np.zeros(len(keys), np.bool_)
        present[np.searchsorted(keys, edges)] = True
        probability, sums, uniforms = np.zeros((3, len(keys)))
        self.pairs = Pairs(*divmod(keys, size), present, probability)
        self._tally = self._tally._replace(probability=sums, uniforms=uniforms)


def affordable(sweeps: int, work: float) -> int:
    """The number of sweeps to keep, in a chain that has done this many operations."""
    return min(sweeps, _MIN_KEPT) if work > _WORK_BUDGET else sweeps


def average_graphs(
    source: Floats | Factor,
    n_samples: float,
    errors: CorrelationNoise,
    sweeps: int,
    rng: np.random.Generator,
    widths: Integers | None = None,
    may_lengthen: bool = True,
) -> Posterior:
    """The posterior from `sweeps` sweeps of a `Sampler`, as far as it can afford them."""
    sampler = Sampler(source, n_samples, errors, rng, widths)
    while (left := BURN_IN + affordable(sweeps, sampler.work) - sampler.n_sweeps) > 0:
        done = max(sampler.n_sweeps / (BURN_IN + sweeps), sampler.work / _WORK_BUDGET)
        progress.report("Averaging over graphs", done)
        sampler.advance(left)
    posterior = sampler.finish()
    if may_lengthen and 0.5 < posterior.probabilities.data.max(initial=0) < NEARLY_SURE:
        # A short chain can stay in one chance clump, which then passes for a graph.
        return average_graphs(source, n_samples, errors, _LONGER * sweeps, rng, widths, False)
    return posterior


def prior_for(
    source: Floats | Factor,
    n_samples: float,
    errors: CorrelationNoise,
    widths: Integers | None = None,
) -> EdgePrior:
    """The initial prior. It allows for faint edges and strays only if dependence is pervasive."""
    size = len(source.rows if isinstance(source, Factor) else source)
    n_nodes = size if widths is None else len(widths)
    if isinstance(source, Factor) or size > _DENSE_UP_TO:
        return initial_prior(n_nodes, n_samples, faint=False)
    if len(errors.noise):  # chance is judged with the noise left in
        source = (source + np.diag(errors.noise)) / np.sqrt(np.outer(*[1 + errors.noise] * 2))
    rows = n_samples * errors.overlap[:n_nodes, :n_nodes] if len(errors.overlap) else n_samples
    if not is_pervasive(source[:n_nodes, :n_nodes], rows):
        return initial_prior(n_nodes, n_samples, faint=False)
    prior = initial_prior(n_nodes, n_samples, errors.hides_edges)
    worth = np.median(errors.overlap, axis=1) if len(errors.overlap) else 1.0
    columns = relatedness(source, n_samples, worth)
    prior.relatedness[:] = columns[:n_nodes]
    if widths is not None:  # a node is as related as its most related column
        np.maximum.at(prior.relatedness, np.arange(n_nodes).repeat(widths - 1), columns[n_nodes:])
    return prior
