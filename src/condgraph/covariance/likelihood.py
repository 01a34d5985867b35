"""The covariance of a table with gaps, by expectation-maximisation (EM).

Unlike pairwise correlations, it stays right when gaps depend on values that are seen. With ample
rows it is the maximum likelihood estimate. Otherwise that does not exist or is too noisy, and the
gaps are filled from a graphical lasso model, as in Stadler and Buhlmann's MissGlasso.
"""

import math
from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.gaussian import invert_definite
from condgraph.covariance.pilot import pilot_precision
from condgraph.runtime import progress
from condgraph.runtime.jit import kernel

_AMPLE = 5  # rows per variable, for the pair that has the fewest
_MOST_ROUNDS, _PENALISED_ROUNDS = 200, 4
_ACCURACY = 0.002  # standard errors, for a round's largest change
_WORK_PER_CALL = 10**9


class Completion(NamedTuple):
    """The expected moments of the complete rows."""

    mean: Floats
    covariance: Floats
    kept: Floats  # for each variable, the share of its information that the gaps leave
    penalised: bool


class _Gaps(NamedTuple):
    """The incomplete rows, with equal patterns side by side, and the moments of the others."""

    rows: Floats
    missing: Booleans
    total: Floats
    products: Floats
    n_rows: int


def complete_moments(scores: Floats, seen: Booleans, shared: Floats) -> Completion:
    """From a row of `scores` per variable, whose gaps are 0, and each pair's number of rows."""
    gaps, start = _sorted_out(scores, seen), scores @ scores.T / np.maximum(shared, 1)
    if shared.min() >= _AMPLE * len(scores) and (found := _maximise(gaps, start)):
        return found
    mean, matrix = np.zeros(len(scores)), start
    error = math.sqrt(shared.mean()) / gaps.n_rows
    for done in range(_PENALISED_ROUNDS):
        with progress.step("Filling the gaps", done / _PENALISED_ROUNDS):
            precision = pilot_precision(matrix, error)
        mean, matrix, unsure = _expect(gaps, mean, precision)
    return Completion(mean, matrix, _kept(precision, unsure), penalised=True)


def _sorted_out(scores: Floats, seen: Booleans) -> _Gaps:
    n_seen = seen.sum(axis=0)
    whole = scores.T[n_seen == len(seen)]
    partial = np.flatnonzero((n_seen > 0) & (n_seen < len(seen)))
    partial = partial[np.lexsort(np.packbits(seen[:, partial], axis=0))]
    n_rows = len(whole) + len(partial)
    return _Gaps(scores.T[partial], ~seen.T[partial], whole.sum(axis=0), whole.T @ whole, n_rows)


def _maximise(gaps: _Gaps, start: Floats) -> Completion | None:
    """EM, extrapolated from its last steps (Anderson's method). None if it turns singular."""
    size = len(start)
    state = np.vstack([np.zeros(size), start])
    safe = np.vstack([np.zeros(size), np.eye(size)])
    results: list[Floats] = []
    steps: list[Floats] = []
    for done in range(_MOST_ROUNDS):
        progress.report("Filling the gaps", 1 - 0.8**done)
        if (precision := _inverse(state[1:])) is None:
            state, results, steps = safe, [], []
            if (precision := _inverse(state[1:])) is None:
                return None
        mean, matrix, unsure = _expect(gaps, state[0], precision)
        safe = np.vstack([mean, matrix])
        results, steps = [*results[-4:], safe], [*steps[-4:], (safe - state).ravel()]
        if np.abs(steps[-1]).max() < _ACCURACY / math.sqrt(gaps.n_rows):
            return Completion(mean, matrix, _kept(precision, unsure), penalised=False)
        changes = np.diff(steps, axis=0)
        weights = np.linalg.lstsq(changes @ changes.T, changes @ steps[-1])[0] if done else []
        state = safe - np.tensordot(weights, np.diff(results, axis=0), 1)
    return None


def _inverse(matrix: Floats) -> Floats | None:
    inverse = invert_definite(matrix.copy())
    return inverse if inverse is not None and inverse.diagonal().max() < 1e8 else None


def _expect(gaps: _Gaps, mean: Floats, precision: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean and covariance with the gaps filled in, and the part that is the fills' error."""
    size, counts = len(mean), gaps.missing.sum(axis=1)
    rows = (gaps.rows - mean) * ~gaps.missing
    pulls, unsure, most = rows @ precision, np.zeros((size, size)), int(counts.max())
    scratch = np.empty((most, most)), np.empty(size, np.uint32)
    step = max(_WORK_PER_CALL // most**3, 1)
    for part in (slice(first, first + step) for first in range(0, len(rows), step)):
        _fill(rows[part], gaps.missing[part], pulls[part], precision, *scratch, unsure)
    rows += mean
    unsure = (unsure + unsure.T) / (2 * gaps.n_rows)
    mean = (gaps.total + rows.sum(axis=0)) / gaps.n_rows
    matrix = (gaps.products + rows.T @ rows) / gaps.n_rows + unsure - np.outer(mean, mean)
    matrix[np.diag_indices(size)] = np.maximum(matrix.diagonal(), 1e-12)
    return mean, matrix, unsure


def _kept(precision: Floats, unsure: Floats) -> Floats:
    return 1 - np.einsum("ij,ij->i", precision @ unsure, precision) / precision.diagonal()


@kernel
def _fill(
    rows: Floats,
    missing: Booleans,
    pulls: Floats,
    precision: Floats,
    block: Floats,
    gaps: Integers,
    unsure: Floats,
) -> None:
    """Given the rest of a row x, its gaps m have covariance C = inv(K_mm) and mean -C (K x)_m."""
    count = -1
    for i in range(len(rows)):
        same, before, count = True, count, 0
        for j in range(rows.shape[1]):
            if missing[i, j]:
                same &= gaps[count] == j
                gaps[count] = j
                count += 1
        if not same or count != before:
            for a in range(count):
                for b in range(count):
                    block[a, b] = precision[gaps[a], gaps[b]]
            _invert(block, count)
        for a in range(count):
            total, target = 0.0, unsure[gaps[a]]
            for b in range(count):
                total -= block[a, b] * pulls[i, gaps[b]]
                target[gaps[b]] += block[a, b]
            rows[i, gaps[a]] = total


@kernel
def _invert(block: Floats, size: int) -> None:
    """Gauss-Jordan elimination. On a row's few gaps, a call to LAPACK would cost more."""
    for k in range(size):
        pivot, scale = block[k], 1 / block[k, k]
        pivot[k] = 1
        for b in range(size):
            pivot[b] *= scale
        for a in range(size):
            if a != k:
                row, factor = block[a], block[a, k]
                row[k] = 0
                for b in range(size):
                    row[b] -= factor * pivot[b]
