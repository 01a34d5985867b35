"""The covariance of a table with gaps, by expectation-maximisation (EM).

Unlike pairwise correlations, it stays right when gaps depend on values that are seen. With ample
rows it is the maximum likelihood estimate. Otherwise that does not exist or is too noisy, and the
gaps are filled from a graphical lasso model, as in Stadler and Buhlmann's MissGlasso.
"""

import math
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.gaussian import invert_definite
from condgraph.covariance.pilot import pilot_precision
from condgraph.runtime import progress
from condgraph.runtime.threads import parallel_map
from condgraph.solvers.anderson import Anderson
from condgraph.solvers.filling import GappyRows, fill_gaps

_AMPLE = 5  # rows per variable, for the pair that has the fewest
_MOST_ROUNDS, _MOST_PENALISED_ROUNDS = 200, 6
_ACCURACY = 1e-4  # for a round's largest change, on the scale of correlations
_SETTLED = 0.5  # standard errors: the same for the means and deviations under a penalty
_PARTS, _PARTS_FROM = 4, 400_000  # cells; the parts of a table run on threads


class Completion(NamedTuple):
    """The expected moments of the complete rows."""

    mean: Floats
    covariance: Floats
    kept: Floats  # for each variable, the share of its information that the gaps leave
    penalised: bool


class _Table(NamedTuple):
    """The incomplete rows, and the sums of the others. A row with nothing seen does not count."""

    parts: list[GappyRows]
    total: Floats
    products: Floats
    n_rows: int


def complete_moments(scores: Floats, seen: Booleans, shared: Floats) -> Completion:
    """From a row of `scores` per variable, whose gaps are 0, and each pair's number of rows."""
    table, matrix = _sorted_out(scores, seen), scores @ scores.T
    matrix /= np.maximum(shared, 1)
    if shared.min() >= _AMPLE * len(scores) and (found := _maximise(table, matrix)):
        return found
    # EM is slow to forget where it started at a mostly empty column, so chance must not start high.
    doubt = np.minimum(shared / shared.mean(), 1)
    np.multiply(matrix, doubt, out=matrix, where=matrix**2 * shared < 4 * math.log(len(matrix) + 1))
    np.fill_diagonal(matrix, 1)
    mean, error = np.zeros(len(scores)), math.sqrt(shared.mean()) / table.n_rows
    del doubt
    done = 0
    while True:
        done += 1
        before = np.r_[mean, np.sqrt(matrix.diagonal())]
        with progress.step("Filling the gaps", 1 - 0.5**done):
            precision = pilot_precision(matrix, error)
        del matrix
        mean, matrix, unsure = _expect(table, mean, precision)
        # These keep moving only where the gaps depend on the values, and then more rounds help.
        change = np.abs(np.r_[mean, np.sqrt(matrix.diagonal())] - before).max()
        if done == _MOST_PENALISED_ROUNDS or (done > 1 and change**2 * table.n_rows < _SETTLED**2):
            return Completion(mean, matrix, _kept(precision, unsure), penalised=True)
        del precision, unsure


def _sorted_out(scores: Floats, seen: Booleans) -> _Table:
    is_used, size = seen.any(axis=0), len(scores)
    is_whole = seen.all(axis=0)
    is_whole &= is_whole.sum() > size  # fewer rows take less room than their products
    n_parts = _PARTS if scores.size >= max(_PARTS_FROM, _PARTS * size**2) else 1
    pieces = (np.array_split(a, n_parts, axis=-1) for a in (scores, seen, is_used & ~is_whole))
    parts = _on_threads(lambda piece: GappyRows.of(*piece), list(zip(*pieces, strict=True)))
    whole = scores.T[is_whole]
    products = whole.T @ whole if len(whole) else np.zeros(1)
    return _Table(list(parts), whole.sum(axis=0), products, int(is_used.sum()))


def _on_threads(function: Callable[[Any], Any], parts: list[Any]) -> Iterator[Any]:
    return parallel_map(function, parts, -1, local=True) if parts[1:] else map(function, parts)


def _maximise(table: _Table, start: Floats) -> Completion | None:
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
        mean, matrix, unsure = _expect(table, state[0], precision)
        safe = np.vstack([mean, matrix])
        if np.abs(safe - state).max() < _ACCURACY:
            return Completion(mean, matrix, _kept(precision, unsure), penalised=False)
        state = mixer.step(safe, safe - state)
    return None


def _inverse(matrix: Floats) -> Floats | None:
    inverse = invert_definite(matrix.copy())
    return inverse if inverse is not None and inverse.diagonal().max() < 1e8 else None


def _expect(table: _Table, mean: Floats, precision: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean and covariance with the gaps filled in, and the part that is the fills' error."""

    def sums(part: GappyRows) -> tuple[Floats, Floats, Floats]:
        unsure, rows = fill_gaps(part, mean, precision), part.values
        return np.ones(len(rows)) @ rows, rows.T @ rows, unsure

    found = _on_threads(sums, table.parts)
    centre, matrix, unsure = totals = next(found)
    for more in chain(found, [(table.total, table.products, 0)]):
        for total, term in zip(totals, more, strict=True):
            total += term
    for total in totals:
        total /= table.n_rows
    matrix += unsure
    for band in _bands(len(matrix)):
        matrix[band] -= np.outer(centre[band], centre)
    np.fill_diagonal(matrix, np.maximum(matrix.diagonal(), 1e-12))
    return centre, matrix, unsure


def _kept(precision: Floats, unsure: Floats) -> Floats:
    lost = [np.vecdot(precision[band] @ unsure, precision[band]) for band in _bands(len(unsure))]
    return 1 - np.concatenate(lost) / precision.diagonal()


def _bands(size: int) -> list[slice]:
    """Some rows at a time, so that no more p x p arrays are needed."""
    return [slice(first, first + 128) for first in range(0, size, 128)]
