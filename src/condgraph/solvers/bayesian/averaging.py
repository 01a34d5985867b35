"""The posterior probability of each edge, by averaging over the graphs that a sampler visits.

A sweep visits the present edges and each node's most promising new neighbours, which a score test
screens for every few sweeps. The prior is refitted after each sweep. Pairs with a node of several
columns are screened by a visit instead.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime import progress
from condgraph.runtime.jit import kernel
from condgraph.solvers import least_squares as ls
from condgraph.solvers.bayesian import gibbs
from condgraph.solvers.bayesian.blocks import allocate_blocks
from condgraph.solvers.bayesian.gibbs import (
    Chain,
    ExpectedCounts,
    Pairs,
    list_two_steps_away,
    weigh_close_pairs,
)
from condgraph.solvers.bayesian.prior import (
    EdgePrior,
    initial_prior,
    is_pervasive,
    learn_attachment,
    learn_base,
    learn_strengths,
    relatedness,
)
from condgraph.solvers.least_squares import DETERMINED
from condgraph.solvers.linalg.dense import combine_rows
from condgraph.solvers.linalg.factor import BAND, Factor, Shortlists

WARM_UP = 6  # sweeps with generous fixed odds, in which edges that need each other are found
BURN_IN = 20
_MIN_KEPT, _LONGER = 20, 5
NEARLY_SURE = 0.9  # a probability
_WORK_BUDGET = 8e9  # some seconds: a larger or denser graph gets fewer sweeps
SCREEN_EVERY = 4
_CANDIDATES = 16  # per node, and twice the mean degree besides
_CLOSE = 8  # times as many variables two steps away are looked at, in a wide table
_MIN_LOG_ODDS = -7.0
_FEW_PAIRS = 300  # visiting so many costs less than screening them
_DENSE_UP_TO = 500  # variables: larger graphs are too sparse for faint edges and strays to matter
_MIXERS = tuple(map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)))
_SCREEN_ENTRIES, _SCREEN_WORK = 2**19, 1e9  # in one kernel call, so that Ctrl-C is heard


class CorrelationNoise(NamedTuple):
    """How much noisier the correlations are than those of complete rows.

    A column seen in a share s of the rows acts as if it had added noise of variance 1 / s - 1.
    Regression does not remove that noise, so it matters most where residuals are small.
    """

    noise: Floats = np.empty(0)
    overlap: Floats = np.empty((0, 0), np.float32)  # each pair's rows, over those expected
    hides_edges: bool = True  # a dense graph is expected to have edges that are fainter still


class Posterior(NamedTuple):
    """Averages over the graphs visited."""

    probabilities: "sparse.coo_array[np.float64]"  # of the edges; none where it is negligible
    residual: Floats  # the share of each variable's variance that its neighbours leave


class Sampler:
    """A Markov chain over graphs, which its caller advances a sweep at a time.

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
        max_predictors = most_predictors(n_samples)
        self.chain = Chain(
            ls.allocate_least_squares(size, max_predictors),
            np.zeros(size, np.intp),
            float(n_samples),
            errors.noise,
            errors.overlap,
            max_predictors,
            np.zeros(size, np.intp),
            np.empty((2, size)),
        )
        self._blocks = None if widths is None else allocate_blocks(widths, max_predictors)
        n_nodes = size if widths is None else len(widths)
        self._n_scalar = size if widths is None else int(np.count_nonzero(widths == 1))
        wide, others = np.nonzero(np.tri(n_nodes - self._n_scalar, n_nodes, self._n_scalar - 1))
        self._block_keys = others * size + wide + self._n_scalar
        self.prior = prior_for(source, n_samples, errors, widths)
        self.keys: Integers = np.empty(0, np.intp)
        self.pairs = Pairs(self.keys, self.keys, np.empty(0, np.bool_), np.empty(0))
        self.n_sweeps = self.work = self.n_kept = 0
        self._seen: list[tuple[Integers, Floats]] = []
        self._residual, self._listed = np.zeros(size), np.empty(size, np.intp)
        self._screens = math.comb(size, 2) > _FEW_PAIRS
        if not self._screens:
            first, second = np.triu_indices(n_nodes, 1)
            self._visit(first * size + second)

    def sweep(self) -> None:
        """Resample the edges and the candidates once, and refit the prior."""
        if self._screens and (self.n_sweeps < WARM_UP or self.n_sweeps % SCREEN_EVERY == 0):
            found = candidates(self.chain, self._source, self.prior, self._n_scalar)
            self._visit(np.concatenate([found, self._block_keys]))
        elif self._screens and self._blocks is not None and self.n_sweeps % SCREEN_EVERY == 1:
            is_scalar = self.pairs.second < self._n_scalar
            self._visit(self.keys[is_scalar | (self.pairs.probability > np.exp(_MIN_LOG_ODDS))])
        uniforms = np.empty(len(self.keys))
        draw_uniforms(self.pairs, int(self._rng.random() * 2**62), uniforms)
        counts = self._resample(uniforms)
        learn(self.chain, self.prior, counts, self.n_sweeps >= WARM_UP, self._listed)
        if self.n_sweeps >= BURN_IN:
            possible = self.pairs.probability > 1e-3
            self._seen.append((self.keys[possible], self.pairs.probability[possible]))
            self._residual += self.chain.fits.variance
            self.n_kept += 1
        self.n_sweeps += 1

    def is_done(self, sweeps: int) -> bool:
        """Whether it has kept this many sweeps, or as many as so large a graph can afford."""
        return self.n_kept >= affordable(sweeps, self.work)

    def finish(self) -> Posterior:
        """The averages over the kept sweeps, in the upper triangle. This ends the chain."""
        del self.chain  # its memory is wanted for the sums
        size, (seen, probabilities) = len(self._residual), zip(*self._seen, strict=True)
        keys, which = np.unique(np.concatenate(seen), return_inverse=True)
        mean = np.bincount(which, np.concatenate(probabilities), len(keys)) / self.n_kept
        # The last bits can differ between runs with one seed, and mean nothing in an average.
        upper = sparse.coo_array((mean.round(9), divmod(keys, size)), shape=(size, size))
        return Posterior(upper, (self._residual / self.n_kept).clip(0, 1).round(9))

    def _visit(self, keys: Integers) -> None:
        """From now on, visit these pairs and the present edges."""
        size, edges = len(self.chain.degree), self.keys[self.pairs.present]
        keys = np.sort(np.concatenate([[-1], edges, keys]))
        self.keys = keys = keys[1:][keys[1:] > keys[:-1]]
        present = np.zeros(len(keys), np.bool_)
        present[np.searchsorted(keys, edges)] = True
        self.pairs = Pairs(keys // size, keys % size, present, np.empty(len(keys)))

    def _resample(self, uniforms: Floats) -> ExpectedCounts:
        prior, index = self.prior, 0
        shape = prior.weight.shape
        counts = ExpectedCounts(np.zeros(2), np.zeros(shape), np.empty(shape))
        while index < len(uniforms):
            index, spent = gibbs.resample(
                self.chain, self._matrix, prior, self.pairs, uniforms, counts, index, self._blocks
            )
            if not spent:
                self.chain = self.chain._replace(fits=ls.enlarged(self.chain.fits))
            self.work += spent
        return counts


def most_predictors(n_samples: float) -> int:
    """With more predictors than this, a search finds perfect fits by chance."""
    return max(int((n_samples - 4) / 3), 1)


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
    while not sampler.is_done(sweeps):
        done = max(sampler.n_sweeps / (BURN_IN + sweeps), sampler.work / _WORK_BUDGET)
        progress.report("Averaging over graphs", done)
        sampler.sweep()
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
    if not is_pervasive(source[:n_nodes, :n_nodes], n_samples):
        return initial_prior(n_nodes, n_samples, faint=False)
    prior = initial_prior(n_nodes, n_samples, errors.hides_edges)
    worth = np.median(errors.overlap, axis=1) if len(errors.overlap) else 1.0
    columns = relatedness(source, n_samples, worth)
    prior.relatedness[:] = columns[:n_nodes]
    if widths is not None:  # a node is as related as its most related column
        np.maximum.at(prior.relatedness, np.arange(n_nodes).repeat(widths - 1), columns[n_nodes:])
    return prior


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
    n_nodes, attachment, total, squares = len(prior.attachment), chain.vectors[0], 0.0, 0.0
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


def candidates(chain: Chain, source: Floats | Factor, prior: EdgePrior, n_nodes: int) -> Integers:
    """The most promising new neighbours among the first nodes, as keys j p + k with j < k."""
    size, found = len(chain.degree), [np.empty(0, np.intp)]
    count = min(_CANDIDATES + int(2 * chain.degree[: len(prior.attachment)].mean()), n_nodes)
    odds = np.log(prior.attachment[chain.degree]), np.log(prior.base)
    if isinstance(source, Factor):
        blocks = _wide_scores(chain, source, odds, count)
    else:
        blocks = _dense_scores(chain, source, odds, n_nodes)
    for first, scores, columns in blocks:
        # Everything tied with the last candidate is kept, so that no order of columns is favoured.
        width = scores.shape[1]
        cut = np.partition(scores, width - count, axis=1)[:, width - count, np.newaxis]
        j, k = np.divmod(np.flatnonzero(scores >= np.maximum(cut, _MIN_LOG_ODDS)), width)
        j, k = j + first, k if columns is None else columns[j, k].astype(np.intp)
        found.append(np.minimum(j, k) * size + np.maximum(j, k))
    return np.concatenate(found)


def _dense_scores(
    chain: Chain, matrix: Floats, odds: tuple[Floats, Floats], n_nodes: int
) -> Iterator[tuple[int, Floats, Integers | None]]:
    """Yield blocks of nodes: the first, and the scores of every variable as a new neighbour."""
    size, listed = len(matrix), np.empty_like(chain.degree)
    entries = min(_SCREEN_ENTRIES, _SCREEN_WORK / (1 + np.mean(chain.fits.size**2) / 2))
    scores = np.empty((min(max(int(entries) // size, 1), size), size))
    for first in range(0, n_nodes, len(scores)):
        screen(chain, matrix, *odds, first, listed, scores[: n_nodes - first])
        yield first, scores[: n_nodes - first, :n_nodes], None


def _wide_scores(
    chain: Chain, factor: Factor, odds: tuple[Floats, Floats], count: int
) -> Iterator[tuple[int, Floats, Integers | None]]:
    """Yield blocks of nodes: the first, the scores of a shortlist, and its variables.

    A shortlist holds the variables most correlated with a node's residual, or two steps away.
    """
    residuals = factor.rows - ls.read_coefficients(chain.fits).to_scipy() @ factor.rows
    listed = np.empty_like(chain.degree)

    def shortlists(first: int) -> Shortlists:
        part = residuals[first : first + BAND]
        return factor.shortlists(part, first + np.arange(len(part)), 0.0, count)

    for first, lists in zip(factor.bands, factor.map_bands(shortlists), strict=True):
        columns = np.pad(lists.columns, ((0, 0), (0, _CLOSE * count)))
        scores = np.full(columns.shape, -np.inf)
        screen_listed(chain, factor.rows, *odds, first, listed, lists.size, columns, scores)
        yield first, scores, columns


@kernel
def screen(
    chain: Chain,
    matrix: Floats,
    log_attachment: Floats,
    log_base: Floats,
    first: int,
    listed: Integers,
    out: Floats,
) -> None:
    """For nodes from `first` on, a rough log posterior odds of each new neighbour."""
    fits, size = chain.fits, len(matrix)
    part, other = chain.vectors[0], chain.vectors[1]
    for j in range(first, first + len(out)):
        row, members = out[j - first], ls.neighbours(fits, j)
        for k in range(size):
            other[k] = 1
        for a in range(len(members)):  # var(k | members), from the inverse's lower triangle
            inverse, source = ls.inverse_row(fits, j, a), matrix[members[a]]
            combine_rows(matrix, members[:a], inverse[:a], 0, size, part)
            for k in range(size):
                other[k] -= source[k] * (2 * part[k] + inverse[a] * source[k])
        combine_rows(matrix, members, ls.coefficients(fits, j), 0, size, part)
        floor = max(chain.noise[j], DETERMINED) if len(chain.noise) else DETERMINED
        rows = 0.5 * (chain.n_samples - len(members)) / max(fits.variance[j], floor)
        source, own = matrix[j], log_base[0] + log_attachment[j]
        for k in range(size):
            left = max(other[k], floor) if other[k] > DETERMINED else np.inf
            row[k] = rows * (source[k] - part[k]) ** 2 / left + own + log_attachment[k]
        for k in listed[: list_two_steps_away(chain, j, listed)]:
            row[k] += log_base[1] - log_base[0]
        row[j] = -np.inf
        for k in members:
            row[k] = -np.inf


@kernel
def screen_listed(
    chain: Chain,
    matrix: Floats,
    log_attachment: Floats,
    log_base: Floats,
    first: int,
    listed: Integers,
    sizes: Integers,
    columns: Integers,
    out: Floats,
) -> None:
    """Rough log posterior odds of each node's `columns`, after adding those two steps away."""
    for row in range(len(out)):
        j, size = first + row, sizes[row]
        close = listed[: list_two_steps_away(chain, j, listed)]
        for k in close:
            chain.marks[k] = 1
        for k in columns[row, :size]:
            chain.marks[k] *= 2
        for k in close:
            if chain.marks[k] == 1 and size < columns.shape[1]:
                columns[row, size] = k
                size += 1
        for i in range(size):
            k = int(columns[row, i])
            if ls.place_of(chain.fits, j, k) < 0:
                shared, own, other, given = ls.conditional(chain.fits, matrix, j, k)
                explained = (
                    shared * shared / (max(own, DETERMINED) * other) if other > DETERMINED else 0
                )
                prior = log_base[min(chain.marks[k], 1)] + log_attachment[j] + log_attachment[k]
                out[row, i] = 0.5 * (chain.n_samples - given) * explained + prior
        for k in close:
            chain.marks[k] = 0
