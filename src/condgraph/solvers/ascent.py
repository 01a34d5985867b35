"""Sweep the dual until the duality gap is small enough, or until sweeping stops helping."""

import math
from typing import NamedTuple

import numpy as np

from condgraph.runtime import progress
from condgraph.solvers.box import Box
from condgraph.solvers.certificate import Certifier, allocate_certifier, certify
from condgraph.solvers.dense import matrix_buffer
from condgraph.solvers.pace import Pace, first_pace
from condgraph.solvers.regression import allocate_regressions, resized
from condgraph.solvers.sparse import Sparse
from condgraph.solvers.sweep import FULL, INDEFINITE, RUNNING, Iterate, enter_box, sweep
from condgraph.solvers.symmetry import read_precision

_SINGLE_PRECISION_FROM = 64  # variables; below this it gains nothing
_SINGLE_PRECISION_DOWN_TO = 1e-8  # tolerance
_FIRST_CAPACITY = 96
_KEEP_CERTIFIER_UP_TO = 128  # variables; a larger one is memory that others may need
_NOTHING = np.empty((0, 0))


class Estimate(NamedTuple):
    """A positive definite precision K in the box's scale, and what the certificate found."""

    precision: Sparse
    gap: float  # per variable
    log_det: float
    fit: float  # <target, K>
    penalty: float


class Ascent:
    """The state of the ascent, which one problem hands to the next as a warm start.

    It starts in single precision, which is enough for most problems and twice as fast on large
    ones. The certificate never relies on it.
    """

    def __init__(self, size: int, tolerance: float) -> None:
        single = size >= _SINGLE_PRECISION_FROM and tolerance >= _SINGLE_PRECISION_DOWN_TO
        self._use(np.float32 if single else np.float64)
        dual = matrix_buffer(size, size, self._dtype)
        target = matrix_buffer(size, size, np.float32) if single else _NOTHING
        self.iterate = Iterate(dual, target, np.arange(size), np.arange(size))
        self.regressions = allocate_regressions(size, size, min(size, _FIRST_CAPACITY), self._dtype)
        self.sweeps = 0
        self._careful = False
        self._certifier: Certifier | None = None
        self._gap_per_change: float | None = None

    @property
    def is_worth_keeping(self) -> bool:
        """Whether unrelated problems of its size should use it in turn: it is small, and quick."""
        return len(self.iterate.start) <= _KEEP_CERTIFIER_UP_TO and not self._careful

    def _use(self, dtype: type[np.floating]) -> None:
        self._dtype = dtype
        self._noise = (2 * float(np.finfo(dtype).eps)) ** 2  # the change that rounding causes

    def take_care(self) -> None:
        """From now on, use double precision, solve each column accurately, and be patient."""
        self._careful = True
        if self._dtype is np.float64:
            return
        self._use(np.float64)
        narrow, start, stop = self.iterate.dual, self.iterate.start, self.iterate.stop
        self.iterate = Iterate(narrow, _NOTHING, start, stop)
        dual = matrix_buffer(len(narrow), len(narrow), np.float64)
        for j in np.flatnonzero(start < stop):
            dual[j, start[j] : stop[j]] = narrow[j, start[j] : stop[j]]
        self.iterate = Iterate(dual, _NOTHING, start, stop)
        self.regressions = resized(self.regressions, self.regressions.coef.shape[1], np.float64)

    def restart(self, box: Box, keep: float) -> None:
        """Enter the box from W = I."""
        self.iterate.start[:] = self.iterate.stop[:] = np.arange(len(box.order))
        self.regressions.size[:] = 0
        self._gap_per_change = None
        self.enter(box, keep)

    def enter(self, box: Box, keep: float) -> tuple[float, int]:
        """Move W into this box: see `enter_box`."""
        return enter_box(box, self.iterate, self.regressions, keep)

    def run(
        self, box: Box, keep: float, tolerance: float, own_dual: bool = False
    ) -> Estimate | None:
        """Ascend from W, moved into the box. The result may miss `tolerance`, or be None.

        `own_dual` certifies with W instead of the precision's inverse. That gap is as true, and
        closes much sooner on an ill-conditioned problem, but a user cannot recompute it.
        """
        squares, entries = self.enter(box, keep)
        earlier, overlap = self.sweeps, max(squares / len(box.order), 1)
        pace = first_pace(overlap, entries, keep, self._careful, exact=own_dual and self._careful)
        # The gap is close to proportional to the mean squared change in a sweep.
        gap_per_change, is_known = self._gap_per_change or overlap, bool(self._gap_per_change)
        while True:
            # A certificate costs up to several sweeps, so it waits until it is likely to succeed.
            status, change = self._sweep(box, pace, max(tolerance / gap_per_change, self._noise))
            self.sweeps = earlier + int(pace["sweeps"].item())
            if status == INDEFINITE:
                return None
            if not is_known:  # the larger the precision, the more an error in W costs
                size = float(np.mean(self.regressions.variance**-2))
                least = 30 if len(box.order) <= _KEEP_CERTIFIER_UP_TO else 2  # sweeps are cheap
                gap_per_change, is_known = overlap * min(30 * (size - 1) + least, 300), True
            if change * gap_per_change <= tolerance:
                estimate = self._certify(box, own_dual)
                gap = estimate.gap if estimate else math.inf
                gap_per_change = min(1.5 * gap / (change or self._noise), 1e4 * gap_per_change)
                if gap <= tolerance:
                    self._gap_per_change = gap_per_change
                    return estimate
                del estimate
            hopeless = change <= self._noise or self._noise * gap_per_change > 100 * tolerance
            if hopeless or pace["waited"] >= pace["patience"]:
                break  # rounding will not let the gap close
        if not self._careful:
            return None
        if not own_dual:
            return self.run(box, 1.0, tolerance, own_dual=True)
        return self._certify(box, own_dual)

    def judge(self, box: Box, precision: Sparse, own_dual: bool = False) -> Estimate | None:
        """Certify a precision matrix; None if it is not positive definite."""
        size = len(box.order)
        if size > _KEEP_CERTIFIER_UP_TO:
            certifier = allocate_certifier(size, int((box.stop - box.start).max()))
        else:
            certifier = self._certifier = self._certifier or allocate_certifier(size, size)
        guess = np.asarray(self.iterate.dual, np.float64) if own_dual else _NOTHING
        gap, log_det, fit, penalty = certify(box, precision, guess, certifier)
        return Estimate(precision, gap / size, log_det, fit, penalty) if log_det > -np.inf else None

    def _certify(self, box: Box, own_dual: bool) -> Estimate | None:
        return self.judge(box, read_precision(self.regressions, box.order, box.position), own_dual)

    def _sweep(self, box: Box, pace: Pace, enough: float) -> tuple[int, float]:
        """Sweep until the mean squared change is `enough`. Return why it ended, and the change."""
        status, change = RUNNING, math.inf
        while status in (RUNNING, FULL):
            progress.report("Solving", 1 / (1 + math.log10(max(change / enough, 1)) / 3))
            status = sweep(box, self.iterate, self.regressions, pace, enough)
            change = pace["change"].item()
            if status == FULL:
                capacity = min(2 * self.regressions.coef.shape[1], len(box.order))
                self.regressions = resized(self.regressions, capacity, self._dtype)
        return status, change
