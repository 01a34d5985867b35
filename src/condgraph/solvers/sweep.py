"""Sweeps of block coordinate ascent on the dual, over-relaxed.

With the rest of W fixed, the best column is the point of the box nearest to zero in the norm of
that rest's inverse: the fit of a lasso. Aiming instead at (1 - r) times the old column is again a
lasso, and for any relaxation 0 < r < 2 it still increases log det W. So W stays feasible and
positive definite, while r near 1.5 halves the number of sweeps.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Index, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers.box import Box, load_bound, load_target
from condgraph.solvers.dense import LANES, clip
from condgraph.solvers.pace import Pace, end_sweep
from condgraph.solvers.regression import Regressions, refine

RUNNING, QUIET, STALLED, FULL, INDEFINITE = range(5)
_WORK_PER_CALL = 2_000_000_000  # a fraction of a second, so that Ctrl-C is heard
_MAX_ROUNDS = 60
_NEGLIGIBLE = 1e-15  # entries decay along chains, and subnormal numbers are slow


class Iterate(NamedTuple):
    """W and the target. Only components of two or more variables are stored."""

    dual: Floats
    target: Floats  # may have no rows, to save memory at the price of gathering them again
    start: Integers  # row j of `dual` is valid in start[j]:stop[j]
    stop: Integers


@kernel
def enter_box(
    box: Box, iterate: Iterate, regressions: Regressions, keep: float
) -> tuple[float, int]:
    """Set W to target + keep (W - target), clipped to the box.

    Where the box has shrunk by the factor `keep`, nothing is clipped, so W stays positive definite
    if the target is semidefinite. Returns W's squared norm, and how many entries it stores.
    """
    number = iterate.dual.dtype.type
    squares, entries = 0.0, 0
    for j in range(len(box.order)):
        start, stop = box.start[j], box.stop[j]
        _restrict(regressions, j, start, stop)
        if stop - start == 1:
            iterate.start[j], iterate.stop[j], regressions.variance[j] = j, j, 1
            squares += 1
            continue
        iterate.dual[j, start : iterate.start[j]] = 0
        iterate.dual[j, iterate.stop[j] : stop] = 0
        iterate.start[j], iterate.stop[j] = start, stop
        centre = iterate.target[j] if len(iterate.target) else regressions.target
        load_target(box, j, centre)
        load_bound(box, j, regressions.bound)
        row, target = iterate.dual[j, start:stop], centre[start:stop]
        bound, total = regressions.bound[start:stop], number(0)
        for i in range(len(row)):
            row[i] = target[i] + clip(number(keep) * (row[i] - target[i]), -bound[i], bound[i])
            total += row[i] * row[i]
        squares, entries = squares + total, entries + len(row)
    return squares, entries


@inlined
def _restrict(regressions: Regressions, j: int, start: int, stop: int) -> None:
    """Drop the predictors that have left j's component."""
    support, coef, kept = regressions.support[j], regressions.coef[j], 0
    for k in range(regressions.size[j]):
        if start <= support[k] < stop:
            support[kept], coef[kept] = support[k], coef[k]
            kept += 1
    regressions.size[j] = kept


@kernel
def sweep(box: Box, iterate: Iterate, regressions: Regressions, paces: Pace, enough: float) -> int:
    """Update the columns in turn, until a sweep's mean squared change is at most `enough`.

    Returns a status, sooner if time is up or the regressions need more room.
    """
    dual, pace, status, work = iterate.dual, paces[0], RUNNING, 0
    # Writing a column touches a cache line per entry. So an update writes its row only, and
    # rows pending:j are copied into their columns together.
    pending = j = int(pace.column)
    while status == RUNNING and work < _WORK_PER_CALL:
        if j == len(box.order):
            end_sweep(pace)
            pending = j = 0
            status = QUIET if pace.change <= enough else RUNNING
            status = STALLED if status == RUNNING and pace.waited >= pace.patience else status
            status = status if pace.change < np.inf else INDEFINITE
            continue
        start, stop = box.start[j], box.stop[j]
        if stop - start == 1:
            pending = j = j + 1
            continue
        _catch_up(dual, j, pending, j)
        _aim(box, iterate, regressions, j, pace.relaxation)
        status, spent = _fit_column(dual, regressions, pending, j, start, stop, pace.accuracy)
        if status != RUNNING:
            break
        work += spent
        pace.squares += _move(dual[j], regressions, j, start, stop, pace.relaxation)
        for i in range(pending, j):
            dual[i, j] = dual[j, i]
        j += 1
        if j == stop or j % LANES == 0:
            _flush(dual, start, stop, pending, j)
            pending = j
    if pending < j:
        _flush(dual, box.start[pending], box.stop[pending], pending, j)
    pace.column = j
    return status


@inlined
def _aim(box: Box, iterate: Iterate, regressions: Regressions, j: int, relaxation: float) -> None:
    """Set the lasso's box to the fits w for which old + relaxation (w - old) is feasible."""
    start, stop = box.start[j], box.stop[j]
    load_bound(box, j, regressions.bound)
    source = iterate.target[j] if len(iterate.target) else regressions.excess
    if not len(iterate.target):
        load_target(box, j, source)
    old, centre = iterate.dual[j, start:stop], source[start:stop]
    target, bound = regressions.target[start:stop], regressions.bound[start:stop]
    shrink = old.dtype.type(1 / relaxation)
    for i in range(len(old)):
        target[i] = old[i] + shrink * (centre[i] - old[i])
        bound[i] *= shrink


@inlined
def _fit_column(
    dual: Floats,
    regressions: Regressions,
    pending: int,
    j: int,
    start: int,
    stop: int,
    tolerance: float,
) -> tuple[int, int]:
    """Solve column j's lasso; return a status and the work done."""
    finest, work = 2 * np.finfo(dual.dtype).eps, 0
    tolerance = max(tolerance, finest)
    for _ in range(_MAX_ROUNDS):
        for k in regressions.support[j, : regressions.size[j]]:
            _catch_up(dual, k, pending, j)
        settled, spent = refine(regressions, j, dual, j, start, stop, tolerance)
        work += spent
        # W stays positive definite only while the error is small beside the residual variance.
        if not regressions.variance[j] > 10 * tolerance:
            if tolerance == finest:
                return INDEFINITE, work
            tolerance = max(tolerance / 10, finest)
        elif settled:
            break
        elif regressions.size[j] == regressions.support.shape[1] < len(dual):
            return FULL, work
    return RUNNING, work


@inlined
def _move(
    row: Floats, regressions: Regressions, j: int, start: int, stop: int, relaxation: float
) -> float:
    """Move row j of W past its fit; return its squared distance from the fit."""
    number = row.dtype.type
    row, fitted = row[start:stop], regressions.fitted[start:stop]
    target, bound = regressions.target[start:stop], regressions.bound[start:stop]
    fitted[j - start] = 1
    change = number(0)
    for i in range(len(row)):
        change += (fitted[i] - row[i]) * (fitted[i] - row[i])
        feasible = clip(fitted[i], target[i] - bound[i], target[i] + bound[i])
        new = row[i] + number(relaxation) * (feasible - row[i])
        row[i] = new if abs(new) > number(_NEGLIGIBLE) else number(0)
    return change


@inlined
def _catch_up(dual: Floats, k: Index, pending: int, j: int) -> None:
    """Bring row k up to date with rows pending:j."""
    row = dual[k, pending:j]
    for i in range(len(row)):
        row[i] = dual[np.uintp(pending + i), k]


@kernel
def _flush(dual: Floats, start: int, stop: int, pending: int, j: int) -> None:
    for k in range(start, stop):
        _catch_up(dual, np.uintp(k), pending, j)
