"""One sweep of block coordinate ascent on a dual point W whose small entries are left out.

W is symmetric, with sorted rows and a unit diagonal. A sweep changes only the entries that it
stores, and lists the largest of the others.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers.lasso import Lasso, solve_lasso
from condgraph.solvers.linalg.accumulator import TINY, WORK_PER_CALL, Accumulator, add, add_range
from condgraph.solvers.linalg.dense import dot
from condgraph.solvers.linalg.sparse import Sparse

MARGIN = 0.03  # of a pair's bound: a correlation this close to it, or beyond it, counts as near
_MOST_PASSES = 12  # over one regression in a sweep
_MOST_RIDGES = 30


class SparseBox(NamedTuple):
    """The constraints  |W_jk - target_jk| <= unit_j unit_k."""

    rows: Floats  # the target is rows_j . rows_k ...
    near: Sparse  # ... but for these entries, which include all the near pairs
    unit: Floats


class Sweep(NamedTuple):
    """A sweep's settings, what it finds, and its scratch."""

    tolerance: float  # of each lasso
    least_variance: float
    threshold: float  # for an entry to be wanted
    coef: Sparse  # each variable's regression; a zero is a predictor to try next time
    variance: Floats  # of its residual
    wanted: Sparse  # the pattern of the large entries that W lacks, as far as there is room
    largest_wanted: Floats  # one number
    mirror: Integers  # where each row of W has the next column
    target: Floats  # of the column at hand, or NaN until it is needed
    old: Floats  # that column of W before its update
    slot: Integers  # each variable's place in the regression at hand, from 1; otherwise 0
    gram_row: Floats  # by slot
    lasso: Lasso
    fitted: Accumulator


@kernel
def sweep_columns(box: SparseBox, dual: Sparse, last: Sparse, sweep: Sweep, first: int) -> int:
    """Update columns of W from `first` on, starting from the `last` regressions. Returns the next.

    A regression that would leave less than `least_variance` gets a ridge. That takes its column
    out of the box, but lets the ascent start from the identity, and recover from an indefinite W.
    """
    work, capacity, fitted = 0, len(sweep.gram_row) - 1, sweep.fitted
    for j in range(first, len(box.unit)):
        start = sweep.coef.starts[j]
        if work > WORK_PER_CALL or start + capacity > len(sweep.coef.values):
            return j
        for at in range(box.near.starts[j], box.near.starts[j + 1]):
            sweep.target[box.near.columns[at]] = box.near.values[at]
        for at in range(dual.starts[j], dual.starts[j + 1]):
            sweep.old[dual.columns[at]] = dual.values[at]
        support, coef = sweep.coef.columns[start:], sweep.coef.values[start:]
        size = last.starts[j + 1] - last.starts[j]
        for a in range(size):
            support[a], coef[a] = last.columns[last.starts[j] + a], last.values[last.starts[j] + a]

        count, damping = 0, 1.0
        for _ in range(_MOST_PASSES):
            for _ in range(_MOST_RIDGES):
                work += _regress(box, dual, sweep, j, support, coef[:size], damping)
                if sweep.variance[j] >= sweep.least_variance:
                    break
                damping /= 2
                for a in range(size):
                    coef[a] = 0
            for i in range(count):
                fitted.values[fitted.touched[i]] = 0
            count, kept, through = 0, 0, 0.0
            for a in range(size):
                k = support[a]
                sweep.slot[k] = coef[a] != 0
                if coef[a] != 0:
                    count = _add_conditional(dual, k, coef[a], sweep, count)
                    through += coef[a] * sweep.old[k]
                    support[kept], coef[kept] = k, coef[a]
                    kept += 1
            count = add_range(dual, dual.starts[j], dual.starts[j + 1], through, fitted, count)
            size, worst = _add_violators(box, dual, sweep, j, support[:capacity], coef, kept)
            if worst <= 10 * sweep.tolerance:
                break
        sweep.coef.starts[j + 1] = start + size
        _store(dual, sweep, j, count)
        work += 200 + 20 * (dual.starts[j + 1] - dual.starts[j])
    return len(box.unit)


@kernel
def _target(box: SparseBox, sweep: Sweep, j: int, k: int) -> float:
    if np.isnan(sweep.target[k]):
        sweep.target[k] = dot(box.rows[j], box.rows[k])
    return float(sweep.target[k])


@inlined
def _regress(
    box: SparseBox,
    dual: Sparse,
    sweep: Sweep,
    j: int,
    support: Integers,
    coef: Floats,
    damping: float,
) -> int:
    """Solve j's lasso on these predictors, with a ridge of 1 / damping - 1. Returns the work."""
    lasso, row, size, work = sweep.lasso, sweep.gram_row, len(coef), 0
    for a in range(size):
        sweep.slot[support[a]] = a + 1
    for a in range(size):
        k = support[a]
        for b in range(size):
            row[b + 1] = sweep.old[k] * sweep.old[support[b]]
        columns = dual.columns[dual.starts[k] : dual.starts[k + 1]]
        entries = dual.values[dual.starts[k] : dual.starts[k + 1]]
        for i in range(len(columns)):
            row[sweep.slot[columns[i]]] = entries[i]
        residual = damping * _target(box, sweep, j, k)
        for b in range(size):
            lasso.gram[a, b] = entry = 1.0 if a == b else damping * row[b + 1]
            residual -= entry * coef[b]
        lasso.residual[a], lasso.bound[a] = residual, damping * box.unit[j] * box.unit[k]
        work += 2 * len(columns)
    if size:
        work += size * size * solve_lasso(lasso, coef, sweep.tolerance) // 4
    # At the minimum this is 1 - b'Wb. Where there is none, it is far below 0.
    variance = 1.0
    for a in range(size):
        slope = damping * sweep.target[support[a]] + lasso.residual[a]
        variance += (2 * lasso.bound[a] * abs(coef[a]) - slope * coef[a]) / damping
    sweep.variance[j] = variance if variance < 2 else -1
    return work


@inlined
def _add_conditional(dual: Sparse, k: int, weight: float, sweep: Sweep, count: int) -> int:
    """Add to the fitted values a multiple of row k's covariances given the variable at hand."""
    columns = dual.columns[dual.starts[k] : dual.starts[k + 1]]
    entries, old = dual.values[dual.starts[k] : dual.starts[k + 1]], sweep.old
    own = old[k]
    for i in range(len(columns)):
        count = add(sweep.fitted, count, columns[i], weight * (entries[i] - own * old[columns[i]]))
    return count


@inlined
def _add_violators(
    box: SparseBox, dual: Sparse, sweep: Sweep, j: int, support: Integers, coef: Floats, kept: int
) -> tuple[int, float]:
    """Add those whose fitted value is outside the box; return the new size and the worst excess."""
    size, worst = kept, 0.0
    for k in dual.columns[dual.starts[j] : dual.starts[j + 1]]:
        value, bound = sweep.fitted.values[k], box.unit[j] * box.unit[k]
        is_safe = abs(value) <= MARGIN * bound and np.isnan(sweep.target[k])
        if not (is_safe or k == j or sweep.slot[k] or size == len(support)):
            excess = abs(value - _target(box, sweep, j, k)) - bound
            if excess > 0:
                support[size], coef[size], worst = k, 0.0, max(worst, excess)
                size += 1
    for a in range(kept):
        sweep.slot[support[a]] = 0
    return size, worst


@inlined
def _store(dual: Sparse, sweep: Sweep, j: int, count: int) -> None:
    """Move the fitted values into row and column j of W, and list the large ones left over."""
    values, wanted = sweep.fitted.values, sweep.wanted
    for at in range(dual.starts[j], dual.starts[j + 1]):
        k = dual.columns[at]
        dual.values[at] = dual.values[sweep.mirror[k]] = 1.0 if k == j else values[k] + TINY
        sweep.mirror[k] += 1
        values[k], sweep.old[k], sweep.target[k] = 0, 0, np.nan
    end = wanted.starts[j]
    for k in sweep.fitted.touched[:count]:
        if abs(values[k]) >= sweep.threshold and end < len(wanted.columns):
            wanted.columns[end] = k
            end += 1
            sweep.largest_wanted[0] = max(sweep.largest_wanted[0], abs(values[k]))
        values[k] = 0
    wanted.starts[j + 1] = end
