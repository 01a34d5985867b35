"""Sweeps of block coordinate ascent on the graphical lasso's dual W, over-relaxed.

With the rest of W fixed, the best column is the point of the box nearest to zero in the norm of
that rest's inverse: the fit of a lasso. Aiming instead at (1 - r) times the old column is again a
lasso, and for any relaxation 0 < r < 2 it still increases log det W. So W stays feasible and
positive definite, while r near 1.5 halves the number of sweeps. The lassos' coefficients give the
precision matrix.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from condgraph.core.arrays import Floats, Index, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers.glasso.dual import Box, load_bound, load_target
from condgraph.solvers.lasso import Regressions, refine
from condgraph.solvers.linalg.dense import clip
from condgraph.solvers.linalg.sparse import Sparse, allocate_sparse
from condgraph.solvers.linalg.vectors import LANES

Schedule: TypeAlias = Any  # an array of one record with these fields, which a kernel can change

_FIELDS = (
    "relaxation",
    "accuracy",  # to which the columns are solved
    "next_relaxation",  # unless 0, these two take over after a cautious first sweep
    "next_accuracy",
    "forcing",  # the forcing term: the accuracy, as a share of the last sweep's change
    "patience",  # the sweeps to wait for the change to halve ...
    "stalled",
    "best_change",  # ... and the change when it last did
    "change",  # the mean squared change of the last complete sweep
    "entries",  # of W
    "column",  # where the sweep at hand has got to ...
    "squares",  # ... and its squared changes so far
    "sweeps",
)
_RECORD = np.dtype([(name, float) for name in _FIELDS])
RUNNING, CONVERGED, STALLED, FULL, INDEFINITE = range(5)
_WORK_PER_CALL = 2_000_000_000  # a fraction of a second, so that Ctrl-C is heard
_MAX_ROUNDS = 60
_NEGLIGIBLE = 1e-15  # entries decay along chains, and subnormal numbers are slow


def initial_schedule(
    overlap: float, entries: int, contraction: float, safeguarded: bool, exact: bool
) -> Schedule:
    """The relaxation and the accuracy of the first sweeps. They affect speed, never the answer.

    `overlap` is the mean squared row norm of W: the larger it is, the further an error spreads.
    `contraction` is near 1 for a good warm start. The constants were fitted to real correlation
    matrices.
    """
    forcing, patience = (0.01, 1000) if safeguarded else (0.3, 30)
    relaxation = 1.65 - 0.65 / overlap**0.4
    accuracy = 1e-8 if exact else forcing * (0.03 if contraction < 0.8 else 0.003)
    settings = relaxation, accuracy, 0.0, 0.0
    if contraction == 0:  # W is the covariance itself, perhaps singular, and one slip ruins it
        settings = 1.0, 1e-7, relaxation, min(accuracy, 1e-4)
    state = (*settings, forcing, patience, 0, np.inf, np.inf, max(entries, 1), 0, 0, 0)
    return np.array([state], _RECORD)


@inlined
def end_sweep(schedule: Any) -> None:
    """Adapt the relaxation and the accuracy to the rate of convergence in the finished sweep."""
    change = schedule.squares / schedule.entries
    if schedule.next_relaxation:
        schedule.relaxation, schedule.accuracy = schedule.next_relaxation, schedule.next_accuracy
        schedule.next_relaxation = 0
    # No sweep shrinks the change by more than this factor, for long.
    fastest = (schedule.relaxation - 1) ** 2
    if change > schedule.change * max(1.5 * fastest, 0.25):
        schedule.relaxation += (1.9 - schedule.relaxation) / 10
        schedule.forcing = max(schedule.forcing / 2, 1e-3)
    schedule.accuracy = min(schedule.accuracy, schedule.forcing * np.sqrt(change))
    schedule.change = change
    schedule.stalled += 1
    if change < schedule.best_change / 4:
        schedule.best_change, schedule.stalled = change, 0
    schedule.column, schedule.squares, schedule.sweeps = 0, 0, schedule.sweeps + 1


class Iterate(NamedTuple):
    """The dual iterate W and the box's centre, for components of two or more variables."""

    dual: Floats
    target: Floats  # may have no rows, to save memory at the price of gathering them again
    start: Integers  # row j of `dual` is valid in start[j]:stop[j]
    stop: Integers


@kernel
def enter_box(
    box: Box, iterate: Iterate, regressions: Regressions, contraction: float
) -> tuple[float, int]:
    """Set W to target + contraction (W - target), clipped to the box.

    Where the box has shrunk by that factor, nothing is clipped, so W stays positive definite if the
    target is semidefinite. Returns W's squared norm, and how many entries it stores.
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
            row[i] = target[i] + clip(
                number(contraction) * (row[i] - target[i]), -bound[i], bound[i]
            )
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
def sweep(
    box: Box, iterate: Iterate, regressions: Regressions, schedules: Schedule, threshold: float
) -> int:
    """Update the columns in turn, until a sweep's mean squared change is at most `threshold`.

    Returns a status: RUNNING if it paused so that Ctrl-C is heard, and FULL if the regressions need
    more capacity. In both cases another call resumes it.
    """
    dual, schedule, status, work = iterate.dual, schedules[0], RUNNING, 0
    # Writing a column touches a cache line per entry. So an update writes its row only, and
    # rows pending:j are copied into their columns together.
    pending = j = int(schedule.column)
    while status == RUNNING and work < _WORK_PER_CALL:
        if j == len(box.order):
            end_sweep(schedule)
            pending = j = 0
            status = CONVERGED if schedule.change <= threshold else RUNNING
            if status == RUNNING and schedule.stalled >= schedule.patience:
                status = STALLED
            status = status if schedule.change < np.inf else INDEFINITE
            continue
        start, stop = box.start[j], box.stop[j]
        if stop - start == 1:
            pending = j = j + 1
            continue
        _update_row(dual, j, pending, j)
        _relax_box(box, iterate, regressions, j, schedule.relaxation)
        status, spent = _fit_column(dual, regressions, pending, j, start, stop, schedule.accuracy)
        if status != RUNNING:
            break
        work += spent
        schedule.squares += _over_relax(dual[j], regressions, j, start, stop, schedule.relaxation)
        for i in range(pending, j):
            dual[i, j] = dual[j, i]
        j += 1
        if j == stop or j % LANES == 0:
            _flush(dual, start, stop, pending, j)
            pending = j
    if pending < j:
        _flush(dual, box.start[pending], box.stop[pending], pending, j)
    schedule.column = j
    return status


@inlined
def _relax_box(
    box: Box, iterate: Iterate, regressions: Regressions, j: int, relaxation: float
) -> None:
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
            _update_row(dual, k, pending, j)
        converged, spent = refine(regressions, j, dual, j, start, stop, tolerance)
        work += spent
        # W stays positive definite only while the error is small beside the residual variance.
        if not regressions.variance[j] > 10 * tolerance:
            if tolerance == finest:
                return INDEFINITE, work
            tolerance = max(tolerance / 10, finest)
        elif converged:
            break
        elif regressions.size[j] == regressions.support.shape[1] < len(dual):
            return FULL, work
    return RUNNING, work


@inlined
def _over_relax(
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
def _update_row(dual: Floats, k: Index, pending: int, j: int) -> None:
    """Bring row k up to date with rows pending:j."""
    row = dual[k, pending:j]
    for i in range(len(row)):
        row[i] = dual[np.uintp(pending + i), k]


@kernel
def _flush(dual: Floats, start: int, stop: int, pending: int, j: int) -> None:
    """Copy rows pending:j into their columns."""
    for k in range(start, stop):
        _update_row(dual, np.uintp(k), pending, j)


def read_precision(regressions: Regressions, order: Integers, position: Integers) -> Sparse:
    """The precision matrix that the columns' lassos imply, with sorted rows and the diagonal."""
    support, coef, size, variance = regressions[:4]  # plain arrays are quicker to pass
    values, columns, starts = allocate_sparse(len(order), len(order) + int(np.add.reduce(size)))
    own = np.zeros(len(order))
    count = _symmetrise(
        support, coef, size, variance, order, position, values, columns, starts, own
    )
    return Sparse(values[:count], columns[:count], starts)


@kernel
def _symmetrise(
    support: Integers,
    coef: Floats,
    size: Integers,
    variance: Floats,
    order: Integers,
    position: Integers,
    values: Floats,
    columns: Integers,
    starts: Integers,
    own: Floats,
) -> int:
    """Average the two estimates -b_jk / variance_j of each entry, where their signs agree."""
    # First the transpose, which comes out sorted. Each start is advanced to its row's end.
    for j in range(len(order)):
        for k in support[j, : size[j]]:
            starts[order[k] + 1] += 1
    for v in range(len(order)):
        starts[v + 1] += starts[v] + 1
    for v in range(len(order)):
        j = position[v]
        for k in range(size[j] + 1):
            row, weight = (v, -1.0) if k == size[j] else (order[support[j, k]], coef[j, k])
            values[starts[row]], columns[starts[row]] = -weight / variance[j], v
            starts[row] += 1

    first, count = 0, 0
    for v in range(len(order)):
        j = position[v]
        own[v] = 1 / variance[j]
        for k in range(size[j]):
            own[order[support[j, k]]] = -np.float64(coef[j, k]) / variance[j]
        last, starts[v] = starts[v], count
        for k in range(first, last):
            forward, backward = own[columns[k]], values[k]
            if forward * backward > 0:
                values[count], columns[count] = (forward + backward) / 2, columns[k]
                count += 1
        first, own[v] = last, 0
        for k in range(size[j]):
            own[order[support[j, k]]] = 0
    starts[len(order)] = count
    return count
