"""How many hidden factors there are, and which pairs they leave unexplained.

The convex program leaves part of each factor unexplained, and false edges make up for it, so its
own fits are poor judges. Here each rank gets its best graph, by maximum likelihood and a price per
edge, and the ranks are compared by BIC on those fits, which no penalty has shrunk.
"""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.errors import InputError
from condgraph.core.matrices import invert_definite
from condgraph.methods.gaussian import Fit, NodewiseFit
from condgraph.methods.sample import Sample
from condgraph.runtime import progress
from condgraph.runtime.memory import most_variables
from condgraph.solvers.latent import Alternation
from condgraph.solvers.latent.factors import Decomposition, FactorSearch
from condgraph.solvers.least_squares import read_coefficients
from condgraph.solvers.linalg.sparse import Sparse
from condgraph.solvers.stepwise import StepwiseSearch

DENSEST = 60  # mean degree
ENOUGH_DEVIANCE = 0.3  # a step of a refit that gains less has converged
_LEAST_FACTOR_COST = 4  # per parameter; a factor of pure noise gains 2 to 3
_MOST_ROUNDS = 6
_LASSO_STEPS, _LASSO_SHARE = 8, 0.7  # of the threshold: the lasso should miss no edge
EXTREME_SD = 1e50  # the solver multiplies a few variances together
_MOST_VARIABLES = 10_000
_WIDER = 3  # at worst, a fit takes the memory of a graphical lasso this many times as wide
_SINGULAR_INVERSE = 1e10
_FALSE_DISCOVERIES = 0.02
_NOISE_EDGE = 2.2  # times sqrt(p) sd: a little beyond the largest eigenvalue of pure noise
_ROUNDS = 5
_MEDIAN_OF_NORMAL = 0.6745  # of its size


class Pilot(NamedTuple):
    """The best rank, its graph, and the score of each rank that was tried."""

    rank: int
    pairs: Integers  # coded as in `Point.pairs`
    scores: dict[int, float]


def require_room(size: int) -> None:
    """Raise an InputError unless dense matrices of this size can be factored, and kept."""
    most = min(most_variables(_WIDER * size) // _WIDER, _MOST_VARIABLES)
    if size > most:
        raise InputError(
            f"Hidden variables need many dense matrices, which here allows {most:,} variables, and "
            f"there are {size:,}. Keep the columns that vary most, or use the graphical lasso."
        )


def factor_cost(rank: int, size: int, n_samples: float) -> float:
    """What BIC charges for the loadings, which are known only up to a rotation."""
    return max(math.log(n_samples), _LEAST_FACTOR_COST) * rank * (size - (rank - 1) / 2)


def find_pilot(sample: Sample) -> Pilot:
    """Constant columns are left out, and so are copies, each of which would pass for a factor."""
    covariance = sample.covariance
    require_room(len(covariance.names))
    kept = np.flatnonzero((covariance.originals < 0) & ~covariance.constant)
    if len(kept) < 2:
        return Pilot(0, kept[:0], {})
    pilot = _search_ranks(covariance.correlation()[np.ix_(kept, kept)], sample.n_samples)
    rows, columns = np.divmod(pilot.pairs, len(kept))
    return pilot._replace(pairs=kept[rows] * len(covariance.names) + kept[columns])


def _search_ranks(correlation: Floats, n_samples: float) -> Pilot:
    """Go up in rank until two in a row are no better, and then look beside the best."""
    size = len(correlation)
    # Beyond Ledermann's bound, factors alone have more parameters than the matrix.
    most = int(min(size + 0.5 - math.sqrt(2 * size + 0.25), n_samples / 3))
    # Factors would chase the directions in which a corrected matrix is singular or worse.
    least = float(linalg.eigvalsh(correlation, subset_by_index=(0, 0))[0])
    matrix = correlation + (1 / n_samples - min(least, 0)) * np.eye(size)
    inverse = usable_inverse(matrix) if n_samples > 2 * size else None
    guess = np.eye(size) if inverse is None else unexplained_pairs(inverse, n_samples - size) * 1.0
    scores: dict[int, float] = {}
    graphs: dict[int, Sparse] = {}

    def score(rank: int) -> float:
        if rank not in scores:
            with progress.step(f"Counting the hidden factors: trying {rank}"):
                deviance, graphs[rank] = _GraphSearch(matrix, n_samples, rank).run(guess)
            scores[rank] = deviance + factor_cost(rank, size, n_samples)
        return scores[rank]

    best, rank, misses = 0, 0, 0
    while misses < 2 and (rank := rank + 1 + rank // 3) <= most:
        best, misses = (rank, 0) if score(rank) < score(best) else (best, misses + 1)
    while best != (near := min(range(max(best - 1, 0), min(best + 1, most) + 1), key=score)):
        best = near
    finite = {rank: value for rank, value in sorted(scores.items()) if value < math.inf}
    return Pilot(best, Fit(alpha=0.0, precision=graphs[best]).pairs(), finite)


class _GraphSearch:
    """The graph that minimises the deviance plus a price per edge, beside `rank` free factors."""

    def __init__(self, matrix: Floats, n_samples: float, rank: int) -> None:
        self._matrix, self._n_samples = matrix, n_samples
        self._factors = FactorSearch(matrix, rank)
        self._alternation = Alternation(self._factors)
        # Cheaper than EBIC's edges: a factor would stand in for the weak ones that those leave out.
        log_size = math.log(len(matrix))
        self._edge_cost = max(math.log(n_samples), log_size) + 1.5 * log_size
        self._threshold = math.sqrt(-math.expm1(-self._edge_cost / n_samples))
        self._most_edges = math.ceil(len(matrix) * min(n_samples / 4, DENSEST) / 2)

    def run(self, guess: Floats) -> tuple[float, Sparse]:
        """The score and the graph. Each of two searches escapes traps that hold the other.

        The first starts from the graph `guess`: with no edges, a factor may settle on a hub.
        """
        empty, independent = Sparse.from_dense(np.eye(len(guess))), self._factors.diagonal()
        start = self._refit(independent, empty)
        if start is None:
            return math.inf, empty
        guessed = self._refit(independent, Sparse.from_dense(guess)) or start
        found = [(self._score(start), empty), *self._improve(guessed, self._stepwise)]
        found += self._improve(self._lasso(start), self._debiased)
        return min(found, key=lambda scored: scored[0])

    def _improve(
        self, parts: Decomposition, propose: Callable[[Decomposition], Sparse]
    ) -> Iterator[tuple[float, Sparse]]:
        least, graph = math.inf, None
        for _ in range(_MOST_ROUNDS):
            last, graph = graph, propose(parts)
            if (last and graph.has_pattern_of(last)) or (
                refitted := self._refit(parts, graph)
            ) is None:
                return
            parts, score = refitted, self._score(refitted)
            yield score, graph
            if score > least - self._edge_cost - len(self._matrix) / 10:  # too little to matter
                return
            least = score

    def _refit(self, start: Decomposition, graph: Sparse) -> Decomposition | None:
        if len(graph.values) - len(self._matrix) > 2 * self._most_edges:
            return None
        enough = ENOUGH_DEVIANCE * max(1, len(self._matrix) / 50) / self._n_samples
        return self._alternation.refit(start, graph, enough)

    def _score(self, parts: Decomposition) -> float:
        edges = (parts.precision.nnz - len(self._matrix)) / 2
        return self._n_samples * parts.objective + self._edge_cost * edges

    def _stepwise(self, parts: Decomposition) -> Sparse:
        """The stepwise search on what the factors leave."""
        rest = self._matrix - parts.common()
        sd = np.sqrt(np.maximum(rest.diagonal(), 1 / self._n_samples))
        rest /= np.outer(sd, sd)
        np.fill_diagonal(rest, 1)
        search = StepwiseSearch(rest, max(int(self._n_samples) - 2, 1))
        search.run(self._threshold, 0.9 * self._threshold, self._most_edges)
        coef = read_coefficients(search.fits)
        return NodewiseFit.of(coef, search.fits.variance, both_ends=False, alpha=0.0).precision

    def _lasso(self, start: Decomposition) -> Decomposition:
        """A rough graphical lasso at the noise level, with the factors still unpenalised."""
        variance = float(np.median(1 / start.precision.diagonal()))
        steps = self._alternation.steps(start, _LASSO_SHARE * self._threshold * variance)
        parts = start
        for parts, change in islice(steps, _LASSO_STEPS):
            if change < 1e-2:
                return parts
        return parts

    def _debiased(self, parts: Decomposition) -> Sparse:
        """The pairs that stand out after a Newton step towards the inverse of what is left."""
        precision = parts.precision
        stepped = 2 * precision.toarray()
        stepped -= precision @ (precision @ (self._matrix - parts.common())).T
        root = np.sqrt(precision.diagonal())
        edges = np.triu(np.abs(stepped) > self._threshold * np.outer(root, root), 1)
        return Sparse.from_dense(edges + edges.T + np.eye(len(root)))


def usable_inverse(correlation: Floats) -> Floats | None:
    """The inverse, unless the matrix is indefinite, or singular up to rounding."""
    inverse = invert_definite(correlation.copy())
    return inverse if inverse is not None and inverse.diagonal().max() < _SINGULAR_INVERSE else None


def unexplained_pairs(inverse: Floats, freedom: float) -> Booleans:
    """Fit factors to the small partial correlations, and test the rest against them, in turn.

    `freedom` is about the number of rows less that of variables. The diagonal is True.
    """
    size, root, noise = len(inverse), np.sqrt(inverse.diagonal()), 1 / math.sqrt(freedom)
    partial = np.eye(size) - inverse / np.outer(root, root)
    spread = max(float(np.median(np.abs(partial))) / _MEDIAN_OF_NORMAL, noise)
    edges, common = _discoveries(partial / spread), np.zeros_like(partial)
    beyond_noise = _NOISE_EDGE * noise * math.sqrt(size), np.inf
    for _ in range(_ROUNDS):
        filled = np.where(edges, common, partial)
        values, vectors = linalg.eigh(filled, subset_by_value=beyond_noise, check_finite=False)
        vectors *= np.sqrt(values)
        common = vectors @ vectors.T
        edges = _discoveries((partial - common) / noise)
    return edges


def _discoveries(scores: Floats) -> Booleans:
    """The diagonal, and the normal scores that Benjamini and Hochberg's procedure rejects."""
    sizes = np.sort(np.abs(scores[np.triu_indices(len(scores), 1)]))[::-1]
    levels = _FALSE_DISCOVERIES * np.arange(1, len(sizes) + 1) / len(sizes)
    least = sizes[2 * special.ndtr(-sizes) <= levels].min(initial=math.inf)
    found = np.triu(np.abs(scores) >= least)
    return found | found.T | np.eye(len(scores), dtype=bool)
