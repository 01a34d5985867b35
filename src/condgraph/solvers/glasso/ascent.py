"""The dual ascent: sweeps until the duality gap closes, and the search for a feasible start.

The graphical lasso has a minimum exactly when its dual's box holds a positive definite W.
Adding a shift to the diagonal makes any W positive definite. Solving the shifted problem moves W
towards the centre of the cone, which allows a smaller shift, and so on. Either the shift is no
longer needed, or the precision K proves that it always will be: every W in the box has a least
eigenvalue of at most (<target, K> + penalty) / tr K.
"""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Floats
from condgraph.runtime import progress
from condgraph.solvers.glasso.dual import (
    Box,
    Certifier,
    allocate_certifier,
    blocks,
    certify,
    load_bound,
    load_target,
)
from condgraph.solvers.glasso.sweep import (
    FULL,
    INDEFINITE,
    RUNNING,
    Iterate,
    Schedule,
    enter_box,
    initial_schedule,
    read_precision,
    sweep,
)
from condgraph.solvers.lasso import allocate_regressions, resized
from condgraph.solvers.linalg.dense import is_definite, matrix_buffer
from condgraph.solvers.linalg.sparse import Sparse
from condgraph.solvers.linalg.vectors import LANES

_SINGLE_PRECISION_FROM = 64  # variables; below this it gains nothing
_SINGLE_PRECISION_DOWN_TO = 1e-8  # tolerance
_FIRST_CAPACITY = 96
_KEEP_CERTIFIER_UP_TO = 128  # variables; a larger one is memory that others may need
_ONE_BUFFER_FROM = 750  # variables: together, two matrices get huge pages, which map far quicker
_DENSE_DEGREE = 30
_ROUNDED_GAP = 1e-14  # a smaller gap is rounding, which must not decide when later solves stop
_EMPTY = np.empty((0, 0))
SINGULAR = 1e-9  # a box with no least eigenvalue above this counts as having no interior
_POSITIVE = 1e-13
_MAX_SHIFTS = 80
_MAX_DISPROOF_SIZE = 256
_MARGIN = 0.005  # the least eigenvalue that a suggested penalty leaves room for


class Estimate(NamedTuple):
    """A positive definite precision K in the box's scale, with its gap and objective's terms."""

    precision: Sparse
    gap: float  # per variable
    log_det: float
    fit: float  # <target, K>
    penalty: float


class Ascent:
    """The state of the ascent, which one problem hands to the next as a warm start.

    It starts in single precision, which is enough for most problems and twice as fast on large
    ones. The certificate never relies on it. A fit `on_graph` has too few targets to keep them.
    """

    def __init__(self, size: int, tolerance: float, on_graph: bool = False) -> None:
        single = size >= _SINGLE_PRECISION_FROM and tolerance >= _SINGLE_PRECISION_DOWN_TO
        self._use(np.float32 if single else np.float64)
        heights = -(-size // LANES) * LANES, size * (single and not on_graph)
        if size < _ONE_BUFFER_FROM:
            dual, target = (matrix_buffer(rows, size, self._dtype) for rows in heights)
        else:
            dual, target = np.split(matrix_buffer(sum(heights), size, self._dtype), heights[:1])
        self.iterate = Iterate(dual, target, np.arange(size), np.arange(size))
        self.regressions = allocate_regressions(size, size, min(size, _FIRST_CAPACITY), self._dtype)
        self.sweeps = 0
        self._safeguarded = False
        self._certifier: Certifier | None = None
        self._gap_per_change: float | None = None

    @property
    def is_reusable(self) -> bool:
        """Whether unrelated problems of its size should share it: it is small and unsafeguarded."""
        return len(self.iterate.start) <= _KEEP_CERTIFIER_UP_TO and not self._safeguarded

    def _use(self, dtype: type[np.floating]) -> None:
        self._dtype = dtype
        self._noise = (2 * float(np.finfo(dtype).eps)) ** 2  # the change that rounding causes

    def use_safeguards(self) -> None:
        """From now on use double precision, solve each column accurately, and allow more sweeps."""
        self._safeguarded = True
        if self._dtype is np.float64:
            return
        self._use(np.float64)
        narrow, start, stop = self.iterate.dual, self.iterate.start, self.iterate.stop
        dual = matrix_buffer(len(narrow), len(start), np.float64)
        for j in np.flatnonzero(start < stop):
            dual[j, start[j] : stop[j]] = narrow[j, start[j] : stop[j]]
        self.iterate = Iterate(dual, _EMPTY, start, stop)
        self.regressions = resized(self.regressions, self.regressions.coef.shape[1], np.float64)

    def restart(self, box: Box, contraction: float) -> None:
        """Discard the warm start, and move W = I into the box."""
        for row, start, stop in zip(self.iterate.dual, *self.iterate[2:], strict=False):
            row[start:stop] = 0
        self.regressions.size[:] = 0
        self._gap_per_change = None
        self.enter(box, contraction)

    def enter(self, box: Box, contraction: float) -> tuple[float, int]:
        """Contract W into the box; return its squared norm and how many entries it stores."""
        return enter_box(box, self.iterate, self.regressions, contraction)

    def run(
        self, box: Box, contraction: float, tolerance: float, use_iterate: bool = False
    ) -> Estimate | None:
        """Ascend from W, moved into the box. The result may miss `tolerance`, or be None.

        `use_iterate` certifies with W instead of the precision's inverse. That gap is as true, and
        closes much sooner on an ill-conditioned problem, but a user cannot recompute it.
        """
        squares, entries = self.enter(box, contraction)
        earlier, overlap = self.sweeps, max(squares / len(box.order), 1)
        schedule = initial_schedule(
            overlap,
            entries,
            contraction,
            self._safeguarded,
            exact=use_iterate and self._safeguarded,
        )
        # The gap is close to proportional to the mean squared change in a sweep.
        gap_per_change, is_known = self._gap_per_change or overlap, bool(self._gap_per_change)
        while True:
            # A certificate costs up to several sweeps, so it waits until it is likely to succeed.
            status, change = self._sweep(
                box, schedule, max(tolerance / gap_per_change, self._noise)
            )
            self.sweeps = earlier + int(schedule["sweeps"].item())
            if status == INDEFINITE:
                return None
            if not is_known:
                gap_per_change, is_known = overlap * self._sensitivity(), True
            if change * gap_per_change <= tolerance:
                estimate = self._certify_iterate(box, use_iterate)
                gap = estimate.gap if estimate else math.inf
                most = gap_per_change * (1e4 if gap > _ROUNDED_GAP else 1)
                gap_per_change = min(1.5 * max(gap, _ROUNDED_GAP) / (change or self._noise), most)
                if gap <= tolerance:
                    self._gap_per_change = gap_per_change
                    return estimate
                del estimate
            at_noise_floor = change <= self._noise or self._noise * gap_per_change > 100 * tolerance
            if at_noise_floor or schedule["stalled"] >= schedule["patience"]:
                break  # rounding will not let the gap close
        if not self._safeguarded:
            return None
        if not use_iterate:
            return self.run(box, 1.0, tolerance, use_iterate=True)
        return self._certify_iterate(box, use_iterate)

    def _sensitivity(self) -> float:
        """A guess at how much an error in W costs: more for a larger, denser precision."""
        count, variance = len(self.iterate.start), self.regressions.variance
        size = 30 * (float(np.mean(variance**-2)) - 1)
        if count <= _KEEP_CERTIFIER_UP_TO:  # sweeps are cheap, so err towards one more
            return min(size + 30, 300)
        degree = int(self.regressions.size.sum()) / count
        return min(size + 2, 300) * min(max(degree / _DENSE_DEGREE, 0.3), 1) ** 2

    def certify(self, box: Box, precision: Sparse, use_iterate: bool = False) -> Estimate | None:
        """Compute the duality gap of a precision matrix; None if it is not positive definite."""
        size = len(box.order)
        if size > _KEEP_CERTIFIER_UP_TO:
            certifier = allocate_certifier(size, int((box.stop - box.start).max()))
        else:
            certifier = self._certifier = self._certifier or allocate_certifier(size, size)
        guess, narrow = (
            self.iterate.dual if use_iterate and self._dtype is dtype else np.empty((0, 0), dtype)
            for dtype in (np.float64, np.float32)
        )
        gap, log_det, fit, penalty = certify(box, precision, guess, narrow, certifier)
        return Estimate(precision, gap / size, log_det, fit, penalty) if log_det > -np.inf else None

    def _certify_iterate(self, box: Box, use_iterate: bool) -> Estimate | None:
        return self.certify(
            box, read_precision(self.regressions, box.order, box.position), use_iterate
        )

    def _sweep(self, box: Box, schedule: Schedule, threshold: float) -> tuple[int, float]:
        """Sweep down to this mean squared change. Return why it ended, and the change."""
        status, change = RUNNING, math.inf
        while status in (RUNNING, FULL):
            progress.report("Solving", 1 / (1 + math.log10(max(change / threshold, 1)) / 3))
            status = sweep(box, self.iterate, self.regressions, schedule, threshold)
            change = schedule["change"].item()
            if status == FULL:
                capacity = min(2 * self.regressions.coef.shape[1], len(box.order))
                self.regressions = resized(self.regressions, capacity, self._dtype)
        return status, change


def least_eigenvalue(box: Box, dual: Floats) -> float:
    """The least eigenvalue of W; minus infinity if W has diverged."""
    least = 1.0
    for _, block in blocks(box, dual):
        if not np.isfinite(block).all():
            return -math.inf
        least = min(least, float(linalg.eigvalsh(block.T, subset_by_index=(0, 0))[0]))
    return least


def is_interior(box: Box, dual: Floats) -> bool:
    """Whether W is positive definite by more than rounding."""
    return all(is_definite(block, -_POSITIVE) for _, block in blocks(box, dual))


class Existence(Enum):
    """The outcome of a search for a positive definite point of the box."""

    FOUND = auto()
    DISPROVED = auto()
    UNDECIDED = auto()  # because of rounding


def find_interior(box: Box, ascent: Ascent) -> Existence:
    """Move the ascent's W, which is in the box, until it is positive definite, if it can be."""
    dual = ascent.iterate.dual
    least, margin = least_eigenvalue(box, dual), 0.1
    if least > _POSITIVE:
        return Existence.FOUND
    if _has_rank_one_disproof(box, dual):
        return Existence.DISPROVED
    for _ in range(_MAX_SHIFTS):
        shift = margin - least
        factor = 1 / math.sqrt(1 + shift)  # keeps the shifted diagonal at one
        _scale_off_diagonal(box, dual, factor**2)
        shifted = box._replace(scale=box.scale * factor, unit=box.unit * factor)
        estimate = ascent.run(shifted, contraction=1.0, tolerance=1e-2, use_iterate=True)
        _scale_off_diagonal(box, dual, 1 + shift)
        least = least_eigenvalue(box, dual)
        if least > SINGULAR / 10:
            return Existence.FOUND
        if not math.isfinite(least):
            break
        if estimate is None:  # an inexact column left the cone
            margin *= 2
            continue
        trace = float(np.sum(1 / ascent.regressions.variance))
        upper_bound = (1 + shift) * (estimate.fit + estimate.penalty) / trace - shift
        del estimate
        if upper_bound < SINGULAR:
            return Existence.DISPROVED
        margin = (least + shift) / 10
    return Existence.UNDECIDED


def _has_rank_one_disproof(box: Box, dual: Floats) -> bool:
    """Try K = vv' on the few variables that matter most to W's least eigenvector.

    That settles the clear cases without solving anything.
    """
    target, bound = matrix_buffer(2, len(box.order), np.float64)
    for part, block in blocks(box, dual):
        vector = linalg.eigh(block.T, subset_by_index=(0, 0))[1][:, 0]
        leading = part.start + np.argsort(-np.abs(vector))[:_MAX_DISPROOF_SIZE]
        targets, bounds = np.empty((2, len(leading), len(leading)))
        for row, j in enumerate(leading):
            load_target(box, j, target)
            load_bound(box, j, bound)
            targets[row], bounds[row] = target[leading], bound[leading]
        for count in np.unique(np.geomspace(2, len(leading), 8).astype(int)):
            values, vectors = linalg.eigh(targets[:count, :count], subset_by_index=(0, 0))
            size = np.abs(vectors[:, 0])
            if values[0] + size @ bounds[:count, :count] @ size < -SINGULAR:
                return True
    return False


def feasible_penalty(box: Box, ascent: Ascent) -> float:
    """A penalty whose box holds the ascent's W, once W is shrunk to be positive definite."""
    dual, target = ascent.iterate.dual, matrix_buffer(1, len(box.order), np.float64)[0]
    shrink = 1 / (1 + _MARGIN + max(0, -least_eigenvalue(box, dual)))
    needed = 0.0
    for part, block in blocks(box, dual):
        for row, j in zip(block, range(part.start, part.stop), strict=True):
            load_target(box, j, target)
            moved = np.abs(shrink * row - target[part]) / (box.unit[j] * box.unit[part])
            moved[j - part.start] = 0
            needed = max(needed, float(moved.max()))
    return needed


def _scale_off_diagonal(box: Box, dual: Floats, factor: float) -> None:
    for _, block in blocks(box, dual):
        block *= factor
        np.fill_diagonal(block, 1)
