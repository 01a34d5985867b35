"""Sweeps of block coordinate ascent on the graphical lasso's dual W, over-relaxed.

With the rest of W fixed, the best column is the point of the box nearest to zero in the norm of
that rest's inverse: the fit of a lasso. Aiming instead at (1 - r) times the old column is again a
lasso, and for any relaxation 0 < r < 2 it still increases log det W. So W stays feasible and
positive definite, while r near 1.5 halves the number of sweeps. The lassos' coefficients give the
precision matrix.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers.glasso.dual import Box, load_binding_target, load_bound, load_target
from condgraph.solvers.lasso import Regressions, padded, refine
from condgraph.solvers.linalg.sparse import Sparse, allocate_sparse
from condgraph.solvers.linalg.vectors import (
    LANES,
    filled,
    larger,
    load,
    mirror_tile,
    prefetch,
    smaller,
    store,
    total,
    unless_below,
)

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
_CHEAP_ENTRIES = 64**2  # of W: a sweep takes a fraction of a millisecond
_NEGLIGIBLE = 1e-15  # entries decay along chains, and subnormal numbers are slow


def initial_schedule(
    overlap: float, entries: int, contraction: float, safeguarded: bool, exact: bool
) -> Schedule:
    """The relaxation and the accuracy of the first sweeps. They affect speed, never the answer.

    `overlap` is the mean squared row norm of W: the larger it is, the further an error spreads.
    `contraction` is near 1 for a good warm start. The constants were fitted to real correlation
    matrices.
    """
    forcing, patience = 0.3, 30
    if safeguarded:  # copies of a variable can move only a little at a time
        forcing, patience = 0.01, 3000 if entries <= _CHEAP_ENTRIES else 1000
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

    dual: Floats  # with rows and columns up to whole vectors
    target: Floats  # may have no rows, to save memory at the price of gathering them again
    start: Integers  # row j of `dual` is 0 outside start[j]:stop[j]
    stop: Integers


@kernel
def enter_box(
    box: Box, iterate: Iterate, regressions: Regressions, contraction: float
) -> tuple[float, int]:
    """Set W to target + contraction (W - target), clipped to the box.

    Where the box has shrunk by that factor, nothing is clipped, so W stays positive definite if the
    target is semidefinite. Returns W's squared norm, and how many entries it stores.
    """
    dual, bound, squares, entries = iterate.dual, regressions.bound, 0.0, 0
    for j in range(len(box.order)):
        start, stop = box.start[j], box.stop[j]
        _restrict(regressions, j, start, stop)
        if stop - start == 1:
            stop, regressions.variance[j] = start, 1
            squares += 1
        for i in range(iterate.start[j], start):
            dual[j, i] = 0
        for i in range(stop, iterate.stop[j]):
            dual[j, i] = 0
        iterate.start[j], iterate.stop[j] = start, stop
        if start == stop:
            continue
        centre = iterate.target[j] if len(iterate.target) else regressions.target
        load_target(box, j, centre)
        load_bound(box, j, bound)
        own = filled(dual, 0)
        for i in range(start // LANES * LANES, stop, LANES):
            target, width = load(centre, i), load(bound, i)
            offset = contraction * (load(dual, (j, i)) - target)
            new = target + smaller(larger(offset, 0 - width), width)
            store(dual, (j, i), new)
            own += new * new
        squares, entries = squares + total(own), entries + stop - start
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
    j = int(schedule.column)
    while status == RUNNING and work < _WORK_PER_CALL:
        if j == len(box.order):
            end_sweep(schedule)
            j, status = 0, CONVERGED if schedule.change <= threshold else RUNNING
            if status == RUNNING and schedule.stalled >= schedule.patience:
                status = STALLED
            status = status if schedule.change < np.inf else INDEFINITE
            continue
        if box.stop[j] - box.start[j] == 1:
            j += 1
            continue
        # Writing a column touches a cache line per entry. So an update writes its row only, and
        # the rows of a strip are copied into their columns together.
        start, stop = box.start[j] // LANES * LANES, padded(box.stop[j])
        pending, strip = j, j // LANES * LANES
        end = min(strip + LANES, box.stop[j])
        while j < end:
            _relax_box(box, iterate, regressions, j, start, stop, schedule.relaxation)
            status, spent = _fit_column(
                dual, regressions, pending, j, start, stop, schedule.accuracy
            )
            if status != RUNNING:
                break
            work += spent
            schedule.squares += _over_relax(
                iterate, regressions, j, start, stop, schedule.relaxation
            )
            for i in range(LANES):
                dual[np.uintp(strip + i), np.uintp(j)] = dual[np.uintp(j), np.uintp(strip + i)]
            j += 1
        for i in range(start, stop, LANES):
            mirror_tile(dual, strip, i)
    schedule.column = j
    return status


@inlined
def _relax_box(
    box: Box,
    iterate: Iterate,
    regressions: Regressions,
    j: int,
    start: int,
    stop: int,
    relaxation: float,
) -> None:
    """Set the lasso's box to the fits w for which old + relaxation (w - old) is feasible."""
    load_bound(box, j, regressions.bound)
    centre = iterate.target[j] if len(iterate.target) else regressions.target
    if not len(iterate.target):
        load_binding_target(box, j, centre)
    shrink = 1 / relaxation
    for i in range(start, stop, LANES):
        old = load(iterate.dual, (j, i))
        store(regressions.target, i, old + shrink * (load(centre, i) - old))
        store(regressions.bound, i, shrink * load(regressions.bound, i))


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
    tolerance, support = max(tolerance, finest), regressions.support[j]
    for _ in range(_MAX_ROUNDS):
        for i in range(np.uintp(pending), np.uintp(j)):  # bring the predictors' rows up to date
            for k in range(regressions.size[j]):
                dual[support[k], i] = dual[i, support[k]]
        converged, spent = refine(regressions, j, dual, j, start, stop, tolerance)
        work += spent
        # W stays positive definite only while the error is small beside the residual variance.
        if not regressions.variance[j] > 10 * tolerance:
            if tolerance == finest:
                return INDEFINITE, work
            tolerance = max(tolerance / 10, finest)
        elif converged:
            break
        elif regressions.size[j] == len(support) < len(regressions.size):
            return FULL, work
    return RUNNING, work


@inlined
def _over_relax(
    iterate: Iterate, regressions: Regressions, j: int, start: int, stop: int, relaxation: float
) -> float:
    """Move row j of W past its fit; return its squared distance from the fit."""
    dual, regressions.fitted[j], change = iterate.dual, 1, filled(iterate.dual, 0)
    for i in range(start, stop, LANES):
        old, fitted = load(dual, (j, i)), load(regressions.fitted, i)
        target, bound = load(regressions.target, i), load(regressions.bound, i)
        prefetch(iterate.target, (j + 1) * iterate.target.shape[1] + i)
        change += (fitted - old) * (fitted - old)
        feasible = smaller(larger(fitted, target - bound), target + bound)
        store(dual, (j, i), unless_below(old + relaxation * (feasible - old), _NEGLIGIBLE))
    return total(change)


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
