"""The covariance of a table with gaps: pair by pair, or by expectation-maximisation (EM).

Unlike pairwise correlations, it stays right when gaps depend on values that are seen. With ample
rows it is the maximum likelihood estimate. Otherwise that does not exist or is too noisy, and the
gaps are filled from a graphical lasso model, as in Stadler and Buhlmann's MissGlasso.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, pairwise
from operator import add
from typing import Any, NamedTuple

import numpy as np

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.errors import InputError, quoted
from condgraph.core.matrices import invert_definite
from condgraph.core.recipe import Treatment
from condgraph.covariance.model import Covariance, Uncertainty
from condgraph.covariance.preprocessing import Scores
from condgraph.covariance.weights import are_counts, as_cases, cases_among, n_cases, root_weighted
from condgraph.runtime import progress
from condgraph.runtime.jit import kernel
from condgraph.runtime.parallel import parallel_map
from condgraph.solvers.anderson import Anderson
from condgraph.solvers.glasso import Failure, GlassoSolver, Refitter, Solution
from condgraph.solvers.imputation import IncompleteRows, impute_missing

FEWEST_ROWS = 3  # that a correlation needs
_CACHED_ROWS, _TILE = 512, 32
_AMPLE = 5  # rows per variable, for the pair that has the fewest
_MOST_ROUNDS, _MOST_PENALISED_ROUNDS = 200, 6
_ACCURACY = 1e-4  # for a round's largest change, on the scale of correlations
_SETTLED = 0.5  # standard errors: the same for the means and deviations under a penalty
_PARTS, _PARTS_FROM = 4, 200_000  # cells; the parts of a table run on threads
_SMALL = 600  # variables: each part's own matrices take little memory
# Of sqrt(log p) standard errors: less lets in false edges, and more hides true ones.
_PENALTY, _PENALTY_BEFORE_REFIT = 0.6, 1.5
_TOLERANCE = 1e-3
_EM_UP_TO = 2500  # variables
_EM_WORK = 5e10  # multiplications in a round: some seconds
_BY_PAIRS = (
    "Each correlation used the rows in which both columns were seen. This assumes that whether a "
    "cell is missing does not depend on the values."
)
_BY_EM = (
    "Missing values were handled by expectation-maximisation (EM){}. This assumes that whether a "
    "cell is missing does not depend on its own value, given the cells that are seen."
)


class IncompleteScores:
    """Scores with gaps, and the two estimates of their covariance."""

    def __init__(self, scores: Scores, seen: Booleans, names: tuple[str, ...]) -> None:
        self._names = names  # any further scores are covariates
        self._scores, self._seen, self._varying = scores, seen, ~scores.constant
        self._shared = np.zeros((len(seen),) * 2, np.float32)  # each pair's number of rows
        # From a pair's weighted sums to sums over as many cases as `_shared` says that it has.
        self._rescale: Floats | None = None
        if (weights := scores.weights) is None:
            for block in scores.blocks:
                ones = seen[:, block].astype(np.float32)
                self._shared += ones @ ones.T
        else:  # Kish's effective size, or the number of cases
            totals = (seen * weights) @ seen.T
            squares = totals if are_counts(weights) else (seen * weights**2) @ seen.T
            self._shared[:] = totals**2 / np.where(totals > 0, squares, 1)
            self._rescale = self._shared / np.where(totals > 0, totals, 1)
        counted = np.asarray(seen.any(axis=0, where=self._varying[:, np.newaxis]))
        self._rows = n_cases(int(counted.sum()), cases_among(weights, counted))

    def check_pairs(self) -> None:
        """Refuse columns that are hardly seen together: the data say nothing of their edge."""
        if self._shared.min() >= FEWEST_ROWS:
            return
        names, own = self._names, slice(len(self._names))
        rare = (self._shared < FEWEST_ROWS) & np.outer(self._varying, self._varying)
        if not (rare := rare[own, own]).any():
            return
        sparse, other = sorted(np.argwhere(rare)[0], key=lambda j: self._shared[j, j])
        company = "" if sparse == other else f" together with {quoted([names[other]])}"
        count = int(self._shared[sparse, other])
        rows = "rows" if self._rescale is None else "effective rows"
        raise InputError(
            f"{quoted([names[sparse]])} is seen{company} in only {count} "
            f"of {self._scores.n_cases:,.0f} {rows}, and a correlation needs {FEWEST_ROWS}. Leave "
            "it out with exclude (--exclude), or fill in its gaps."
        )

    def calls_for_em(self, treatment: Treatment) -> bool:
        if treatment.missing != "auto":
            return treatment.missing == "em"
        work = ((len(self._seen) - self._seen.sum(axis=0, dtype=np.uint32)) ** 3.0).sum()
        by_pairs = treatment.by_ranks or treatment.correlation == "polychoric"
        return not by_pairs and len(self._seen) <= _EM_UP_TO and work <= _EM_WORK

    @cached_property
    def pairwise(self) -> Floats:
        """The correlations, each from the rows in which both columns are seen."""
        # [j, k]: of j, in the rows where k is seen.
        sums, squares, products = (np.zeros(self._shared.shape) for _ in range(3))
        weights = self._scores.weights
        for block in self._scores.blocks:
            values, seen = self._scores.values[:, block], self._seen[:, block]
            for rows in _bands(values.shape[1], _CACHED_ROWS):
                part = values[:, rows]
                ones = seen[:, rows] * (1.0 if weights is None else weights[rows])
                _add_products(sums, part, ones)
                _add_products(squares, part * part, ones)
            values = root_weighted(values, weights)
            _add_products(products, values, values)
        if self._rescale is not None:
            for total in (sums, squares, products):
                total *= self._rescale
        _correlate(products, sums, squares, self._shared)
        np.fill_diagonal(products, 1)
        return products

    def by_pairs(self) -> Covariance:
        noise = np.maximum(self._rows / self._shared.diagonal().astype(float) - 1, 0)
        overlap = self._overlap()
        uncertainty = self._uncertainty(overlap)._replace(noise=noise, pair_efficiency=overlap)
        covariance = Covariance.of_scores(self._scores, self.pairwise, self._names, uncertainty)
        return replace(covariance, note_on_gaps=_BY_PAIRS)

    def by_em(self) -> Covariance:
        scores, varying = self._scores, self._varying
        used = slice(None) if varying.all() else varying  # a slice copies nothing
        shared = self._shared[used][:, used]
        table = _Rows(scores, self._seen, used)
        if self._rescale is not None:
            table.products *= self._rescale[used][:, used]
        found = _complete_moments(table, shared)
        del table
        matrix, (mean, kept) = found.covariance, np.zeros((2, len(varying)))
        mean[used], kept[used] = found.mean, found.kept
        if not varying.all():
            matrix = np.eye(len(varying))
            matrix[np.ix_(varying, varying)] = found.covariance
        # Under a sparse model the fills hold no chance dependence. So an absent edge is known as
        # well as from all the rows, and a present one less well: the efficiency lies between.
        kept = np.sqrt(np.maximum(kept, 0)) if found.penalised else kept
        # The errors of a column that is far emptier than the rest reach every pair that is tested
        # given it. So they count as its noise, and not against its own pairs alone.
        counts = self._shared.diagonal().astype(float)
        noise = np.maximum(counts[varying].mean() / counts - 2, 0)
        kept = np.minimum(kept * (1 + noise), 1)
        overlap = self._overlap()
        overlap *= np.outer(kept, kept)
        uncertainty = self._uncertainty(overlap)
        if not found.penalised:
            uncertainty = uncertainty._replace(pair_efficiency=overlap)
        if noise.any():
            uncertainty = uncertainty.with_noise(noise)
        note = _BY_EM.format(", under a graphical lasso model" if found.penalised else "")
        spread = np.sqrt(matrix.diagonal())
        matrix /= np.outer(spread, spread)
        covariance = Covariance.of_scores(scores, matrix, self._names, uncertainty)
        mean, scale = covariance.mean + covariance.scale * mean, covariance.scale * spread
        return replace(covariance, mean=mean, scale=scale, note_on_gaps=note)

    def _uncertainty(self, overlap: Floats) -> Uncertainty:
        return Uncertainty(self._rows, self._mean(self._shared), self._mean(overlap))

    def _overlap(self) -> Floats:
        """Each pair's rows, over those expected if the two columns' gaps were independent."""
        own = self._shared.diagonal()
        overlap = self._shared * (self._rows / own)
        overlap /= own[:, np.newaxis]
        return np.minimum(overlap, 1, out=overlap)

    def _mean(self, by_pair: Floats) -> float:
        """Over the pairs of named columns that vary."""
        used = self._varying & (np.arange(len(by_pair)) < len(self._names))
        own, width = by_pair.diagonal()[used].sum(dtype=float), int(used.sum())
        total = by_pair.sum(axis=1, dtype=float, where=used)[used].sum()
        return float((total - own) / (width * (width - 1)) if width > 1 else own)


@kernel
def _correlate(products: Floats, sums: Floats, squares: Floats, shared: Floats) -> None:
    """Overwrite the products. A column that is constant on the shared rows is uncorrelated."""
    for band in range(0, len(products), _TILE):
        for j in range(band, len(products)):
            for k in range(band, min(band + _TILE, j)):
                count, correlation = np.float64(shared[j, k]), 0.0
                left = count * squares[j, k] - sums[j, k] ** 2
                right = count * squares[k, j] - sums[k, j] ** 2
                if count >= FEWEST_ROWS and min(left, right) > 1e-12 * count**2:
                    covariance = count * products[j, k] - sums[j, k] * sums[k, j]
                    correlation = covariance / np.sqrt(left * right)
                products[j, k] = products[k, j] = correlation


class _Completion(NamedTuple):
    """The expected moments of the complete rows."""

    mean: Floats
    covariance: Floats
    kept: Floats  # for each variable, the share of its information that the gaps leave
    penalised: bool


class _Rows:
    """The rows of the `used` columns, in parts. A row with nothing seen does not count."""

    def __init__(self, scores: Scores, seen: Booleans, used: Booleans | slice) -> None:
        self._values, self._used, self._seen = scores.values, used, seen[used]
        size, n_rows = self._seen.shape
        is_used, is_complete = self._seen.any(axis=0), self._seen.all(axis=0)
        is_complete &= is_complete.sum() > size  # fewer rows take less room than their products
        self._is_gappy, self.n_rows = is_used & ~is_complete, float(is_used.sum())
        self.weights = weights = None if scores.weights is None else scores.weights * is_used
        if weights is not None:
            self.weights = weights = as_cases(weights)
            self.n_rows = float(weights.sum())
        self._blocks, self._held = scores.blocks, None
        self.products = np.zeros((size, size))  # with 0 in the gaps
        self.complete_sums: tuple[Any, ...] = 0, 0, 0
        for block in scores.blocks:
            values = self._values[:, block][used]
            rooted = root_weighted(values, scores.weights)
            self.products += rooted @ rooted.T
            if len(complete := values.T[is_complete[block]]):
                more = _sums(complete, None if weights is None else weights[is_complete])
                self.complete_sums = (*map(add, self.complete_sums, more), 0)
        if isinstance(scores.values, np.ndarray):  # rows on disk are read again in every round
            has_room = size <= _SMALL or n_rows >= _PARTS * size
            n_parts = _PARTS if has_room and size * n_rows >= _PARTS_FROM else 1
            ends = [n_rows * part // n_parts for part in range(n_parts + 1)]
            self._held = list(_on_threads(self._read, [slice(*pair) for pair in pairwise(ends)]))

    def _read(self, block: slice) -> IncompleteRows:
        values = self._values[:, block][self._used]
        weights = None if self.weights is None else self.weights[block]
        return IncompleteRows.of(values, self._seen[:, block], self._is_gappy[block], weights)

    def map(self, function: Callable[[IncompleteRows], Any]) -> Iterator[Any]:
        """Apply a function to the incomplete rows of each part."""
        if self._held is None:
            return (function(self._read(block)) for block in self._blocks)
        return _on_threads(function, self._held)


def _sums(rows: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """The columns' sums, and their sums of products."""
    rooted = root_weighted(rows.T, weights)
    return (np.ones(len(rows)) if weights is None else weights) @ rows, rooted @ rooted.T


def _on_threads(function: Callable[[Any], Any], parts: list[Any]) -> Iterator[Any]:
    if len(parts) == 1:
        return map(function, parts)
    return parallel_map(function, parts, all_cores=True, threads_only=True)


def _complete_moments(table: _Rows, shared: Floats) -> _Completion:
    """`shared` is each pair's number of rows."""
    matrix = table.products
    del table.products
    matrix /= np.maximum(shared, 1)
    if shared.min() >= _AMPLE * len(matrix) and (found := _maximise(table, matrix)):
        return found
    # EM is slow to forget where it started at a mostly empty column, so chance must not start high.
    doubt = np.minimum(shared / shared.mean(), 1)
    np.multiply(matrix, doubt, out=matrix, where=matrix**2 * shared < 4 * math.log(len(matrix) + 1))
    np.fill_diagonal(matrix, 1)
    mean, error = np.zeros(len(matrix)), math.sqrt(shared.mean()) / table.n_rows
    del doubt
    done = 0
    while True:
        done += 1
        before = np.r_[mean, np.sqrt(matrix.diagonal())]
        with progress.step("Filling the gaps", 1 - 0.5**done):
            precision = _dense(_lasso(matrix, _PENALTY * error))
        del matrix
        mean, matrix, fill_error = _expect(table, mean, precision)
        # These keep moving only where the gaps depend on the values, and then more rounds help.
        change = np.abs(np.r_[mean, np.sqrt(matrix.diagonal())] - before).max()
        if done == _MOST_PENALISED_ROUNDS or (done > 1 and change**2 * table.n_rows < _SETTLED**2):
            return _Completion(mean, matrix, _kept(precision, fill_error), penalised=True)
        del precision, fill_error


def _maximise(table: _Rows, start: Floats) -> _Completion | None:
    """EM, extrapolated from its last steps. None if it turns singular.

    A state is the mean, above the covariance.
    """
    size, mixer = len(start), Anderson(4)
    state, safe = np.vstack([np.zeros(size), start]), np.eye(size + 1, size, -1)
    for done in range(_MOST_ROUNDS):
        progress.report("Filling the gaps", 1 - 0.8**done)
        if (precision := _inverse(state[1:])) is None:
            state = safe
            mixer.forget()
            if (precision := _inverse(state[1:])) is None:
                return None
        mean, matrix, fill_error = _expect(table, state[0], precision)
        safe = np.vstack([mean, matrix])
        if np.abs(safe - state).max() < _ACCURACY:
            return _Completion(mean, matrix, _kept(precision, fill_error), penalised=False)
        state = mixer.step(safe, safe - state)
    return None


def _inverse(matrix: Floats) -> Floats | None:
    inverse = invert_definite(matrix.copy())
    return inverse if inverse is not None and inverse.diagonal().max() < 1e8 else None


def _expect(table: _Rows, mean: Floats, precision: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean and covariance with the gaps filled in, and the part that is the fills' error."""

    def sums(part: IncompleteRows) -> tuple[Floats, Floats, Floats]:
        fill_error = impute_missing(part, mean, precision)
        return *_sums(part.values, None if table.weights is None else part.weights), fill_error

    found = table.map(sums)
    centre, matrix, fill_error = totals = next(found)
    for more in chain(found, [table.complete_sums]):
        for total, term in zip(totals, more, strict=True):
            total += term
    for total in totals:
        total /= table.n_rows
    matrix += fill_error
    for band in _bands(len(matrix)):
        matrix[band] -= np.outer(centre[band], centre)
    np.fill_diagonal(matrix, np.maximum(matrix.diagonal(), 1e-12))
    return centre, matrix, fill_error


def _kept(precision: Floats, fill_error: Floats) -> Floats:
    bands = (precision[band] for band in _bands(len(precision)))
    lost = [np.vecdot(band @ fill_error, band) for band in bands]
    return 1 - np.concatenate(lost) / precision.diagonal()


def _add_products(total: Floats, left: Floats, right: Floats) -> None:
    """total += left @ right.T, without a further matrix of that size."""
    for band in _bands(len(total), _CACHED_ROWS // 2):
        total[band] += left[band] @ right.T


def _bands(size: int, width: int = 128) -> list[slice]:
    """Some rows at a time, so that temporary arrays stay small."""
    return [slice(first, first + width) for first in range(0, size, width)]


def refitted_precision(matrix: Floats, standard_error: float) -> Floats:
    """A rough sparse model for EM, whose weights are not shrunk if the likelihood has a maximum."""
    lasso = _lasso(matrix, _PENALTY_BEFORE_REFIT * standard_error)
    variances = matrix.diagonal() * (1 + _TOLERANCE)
    free = Refitter(matrix, _TOLERANCE / 10).solve(variances, lasso.precision, False)
    return _dense(lasso if isinstance(free, Failure) else free)


def _lasso(matrix: Floats, level: float) -> Solution:
    alpha, variances = level * math.sqrt(math.log(len(matrix) + 1)), matrix.diagonal().copy()
    solver = GlassoSolver(matrix, variances, np.sqrt(variances))
    while isinstance(fit := solver.solve(alpha, _TOLERANCE), Failure):
        alpha *= 1.5
    return fit


def _dense(fit: Solution) -> Floats:
    values, columns, _ = precision = fit.precision
    scaled = values * (fit.scale[precision.rows()] * fit.scale[columns])
    return precision._replace(values=scaled).to_scipy().toarray()
