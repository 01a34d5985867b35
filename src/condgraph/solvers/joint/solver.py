"""The joint graphical lasso: over definite K_g, minimise

    sum_g weight_g (<S_g, K_g> - log det K_g) + sum_{j != k} penalty(K_1jk, ..., K_Gjk).

Each S may be singular or indefinite. The result is a certified minimum, or the reason for none.
Variables are joined only where the weighted covariances are outside the penalty's dual set, so each
connected component of those pairs is a problem of its own.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.matrices import Matrix, unit_diagonal
from condgraph.runtime import progress
from condgraph.runtime.jit import kernel
from condgraph.solvers.glasso import Failure, GlassoSolver, Solution
from condgraph.solvers.glasso.ascent import SINGULAR
from condgraph.solvers.joint.certificate import Objective, certify, load_inverse
from condgraph.solvers.joint.penalty import Penalty, measure_excess
from condgraph.solvers.joint.sweep import Block, allocate_column, stack_buffer, sweep
from condgraph.solvers.lasso import padded
from condgraph.solvers.linalg.dense import is_definite
from condgraph.solvers.linalg.inverse import allocate_inverse_workspace, mirror
from condgraph.solvers.linalg.sparse import Sparse, label_components

_SMALLEST_BLOCK = 48  # variables; smaller components are solved together, to save calls
_NEARLY_ALL = 0.75  # of the variables; a component this large is not worth a copy of its own
_FIRST_CAPACITY = 48
_WORK_PER_CALL = 2e8  # entries of W times columns: a fraction of a second, so that Ctrl-C is heard
_LEAST_CONTRACTION = 1e-3  # without any, W would start as singular as S
_SMALLEST_STEP = 0.02  # of the logarithm of the penalties


class _Schedule(NamedTuple):
    """These affect the speed, never the answer. They were fitted to real correlation matrices."""

    relaxation: float
    forcing: float  # the columns' accuracy, as a share of the last sweep's change
    patience: int  # the sweeps to wait for the change to halve


_QUICK, _SAFE = _Schedule(1.4, 0.6, 15), _Schedule(1.0, 0.01, 100)


class _Point(NamedTuple):
    """The minimum at a penalty, in the solver's own units."""

    penalty: Penalty
    precisions: list[Matrix]
    objective: Objective
    sweeps: int


class JointSolver:
    """Solves for S_g = matrix_jk / (unit_j unit_k), each time from the last solution.

    Parameters
    ----------
    matrices : C-ordered float64 arrays of shape (p, p)
        Their diagonals are not read.
    variances : arrays of shape (p,)
        Their diagonals, all positive.
    units : arrays of shape (p,)
    weights : array of shape (n_groups,)

    Attributes
    ----------
    largest : float
        The largest weighted covariance, in size.
    """

    def __init__(
        self,
        matrices: Sequence[Floats],
        variances: Sequence[Floats],
        units: Sequence[Floats],
        weights: Floats,
    ) -> None:
        self._given, self._weights = list(zip(matrices, variances, units, strict=True)), weights
        self._target, self.largest = np.empty((len(weights), *matrices[0].shape)), 0.0
        for target, (matrix, own, unit), w in zip(self._target, self._given, weights, strict=True):
            np.divide(matrix, np.outer(unit, unit), out=target)
            np.fill_diagonal(target, 0)
            self.largest = max(self.largest, float(w * max(target.max(), -target.min())))
            np.fill_diagonal(target, own / unit**2)
        self._last: _Point | None = None

    def solve(self, penalty: Penalty, tolerance: float) -> list[Solution] | Failure:
        """Each group's part of the minimum. All have the same gap: the whole's, per variable.

        A failure's `working_alpha` gives a minimum with the same `joint_alpha`.
        """
        if penalty.joint_alpha == 0 or len(self._weights) == 1:
            return self._separately(penalty, tolerance)
        point = None
        if not (is_unbounded := self._shares_null_vector(penalty)):
            point = self._minimise(penalty, tolerance, self._last, _QUICK)
            point = point or self._minimise(penalty, tolerance, None, _SAFE)
        found = point or self._by_continuation(penalty, tolerance, is_unbounded)
        if isinstance(found, Failure):
            return found
        self._last, (gap, log_dets, fits, _) = found, found.objective
        return [
            Solution(
                Sparse.from_scipy(precision),
                1 / unit,
                float(gap) / len(unit),
                float(log_det - 2 * np.log(unit).sum()),
                float(fit),
                found.sweeps,
            )
            for precision, (*_, unit), log_det, fit in zip(
                found.precisions, self._given, log_dets, fits, strict=True
            )
        ]

    def _separately(self, penalty: Penalty, tolerance: float) -> list[Solution] | Failure:
        """With nothing to join them, each group has a graphical lasso of its own."""
        alpha, count = penalty.least_bound(1), len(self._weights)
        results = [
            GlassoSolver(*given).solve(alpha / weight, max(tolerance / count, 1e-13))
            for given, weight in zip(self._given, self._weights.tolist(), strict=True)
        ]
        pairs = list(zip(self._weights.tolist(), results, strict=True))
        gap = sum(weight * result.gap for weight, result in pairs)
        if failed := [(weight, result) for weight, result in pairs if isinstance(result, Failure)]:
            working = max(weight * result.working_alpha for weight, result in failed)
            return Failure(any(result.unbounded for _, result in failed), gap, working)
        return [result._replace(gap=gap) for result in results if isinstance(result, Solution)]

    def _shares_null_vector(self, penalty: Penalty) -> bool:
        """Whether the objective falls without end as all groups move together, which is free."""
        if penalty.least_bound(1) > 0:
            return False
        pooled = np.tensordot(self._weights, self._target, 1)
        return not is_definite(unit_diagonal(pooled), -SINGULAR)

    def _by_continuation(
        self, penalty: Penalty, tolerance: float, is_unbounded: bool
    ) -> _Point | Failure:
        """Come down from the empty graph's alpha, in steps short enough to keep each W definite.

        Where there is no minimum, the precisions on the way grow in a direction that proves it.
        """
        last, step, alpha = None, 1.0, max(self.largest, penalty.alpha)
        loose = max(tolerance, 1e-4)
        while step > _SMALLEST_STEP:
            trial = max(alpha * math.exp(-step), penalty.alpha)
            if trial < 1e-2 * self.largest and is_unbounded:
                break
            trial = penalty.alpha if trial < 1e-4 * self.largest else trial
            goal = tolerance if trial == penalty.alpha else loose
            point = self._minimise(penalty._replace(alpha=trial), goal, last, _SAFE)
            if point is None:
                step = min(step, math.log(alpha / trial) if trial else 0) / 2
            elif trial == penalty.alpha:
                return point
            else:
                last, alpha = point, trial
                size = sum(abs(own).sum() - own.trace() for own in last.precisions)
                paid = last.objective.penalty - (alpha - penalty.alpha) * size
                if self._weights @ last.objective.fits + paid < 0:
                    return Failure(True, math.inf, alpha)
        return Failure(is_unbounded, math.inf, alpha)

    def _minimise(
        self, penalty: Penalty, tolerance: float, start: _Point | None, schedule: _Schedule
    ) -> _Point | None:
        """Solve each component in turn; None if one of them could not be certified."""
        size = self._target.shape[1]
        variances = self._target.diagonal(axis1=1, axis2=2)
        blocks, alone, parts = [], np.ones(size, bool), []
        sweeps = 0
        for members in self._components(penalty):
            block = self._block(members, penalty, start)
            objective, count = _ascend(block, penalty, tolerance * len(members), schedule)
            if objective is None:
                return None
            stack = block.precision
            del block
            blocks.append([_spread_out(own, members, size) for own in stack])
            parts.append(objective)
            alone[members], sweeps = False, max(sweeps, count)
            del stack
        precisions = [
            sum(own, sparse.diags_array(alone / diagonal, format="csr"))
            for diagonal, *own in zip(variances, *blocks, strict=True)
        ]
        rest = variances[:, alone]
        parts.append(Objective(0.0, -np.log(rest).sum(axis=1), (rest > 0).sum(axis=1), 0.0))
        totals = (np.sum(terms, axis=0) for terms in zip(*parts, strict=True))
        return _Point(penalty, precisions, Objective(*totals), sweeps)

    def _components(self, penalty: Penalty) -> Iterator[Integers]:
        """The variables of each component of two or more, or of several small ones."""
        n_groups, size = self._target.shape[:2]
        joined, work = np.empty((size, size), bool), np.empty((n_groups + 3, size))
        _join(self._target, self._weights, penalty, work[:n_groups], work[n_groups:], joined)
        order, link = label_components(Sparse.from_dense(joined.astype(float)))
        components = np.split(order.astype(np.intp), np.flatnonzero(link == 0)[1:])
        components = sorted((own for own in components if len(own) > 1), key=len)
        if components and len(components[-1]) > _NEARLY_ALL * size:
            components = [np.arange(size)]
        members = np.empty(0, np.intp)
        for own in components:
            if len(members) and len(members) + len(own) > _SMALLEST_BLOCK:
                yield np.sort(members)
                members = members[:0]
            members = np.r_[members, own]
        if len(members):
            yield np.sort(members)

    def _block(self, members: Integers, penalty: Penalty, start: _Point | None) -> Block:
        """The problem on these variables, with each W drawn towards S until it is feasible."""
        n_groups, size, target = len(self._weights), len(members), self._target
        if size < target.shape[1]:
            target = np.stack([own[np.ix_(members, members)] for own in target])
        variances = target.diagonal(axis1=1, axis2=2).copy()
        dual, precision = stack_buffer(n_groups, size), np.zeros(target.shape)
        if start is None:
            contraction = penalty.least_bound(n_groups) / self.largest
        else:
            pairs = zip(penalty[:2], start.penalty[:2], strict=True)
            contraction = min((new / old for new, old in pairs if old), default=1.0)
            work = allocate_inverse_workspace(size)
            for g, earlier in enumerate(start.precisions):
                precision[g] = earlier[members].toarray()[:, members]
                load_inverse(precision[g], work, dual[g])
                mirror(dual[g], size)
        contraction = min(max(contraction, _LEAST_CONTRACTION), 1)
        for own, centre in zip(dual[:, :, :size], target, strict=True):
            own *= contraction
            own += (1 - contraction) * centre
            np.fill_diagonal(own, centre.diagonal())
        return Block(self._weights, target, dual, precision, variances, variances**-0.5)


def _ascend(
    block: Block, penalty: Penalty, tolerance: float, schedule: _Schedule
) -> tuple[Objective | None, int]:
    """Sweep until the gap is within the tolerance. Returns the objective there, and the sweeps."""
    n_groups, size = block.variances.shape
    column, entries = allocate_column(n_groups, size, _FIRST_CAPACITY), n_groups * size**2
    width = max(int(_WORK_PER_CALL / entries), 1)
    accuracy, least, stalled, sweeps = 0.03 * schedule.forcing, math.inf, 0, 0
    gap_per_change = 0.0
    while stalled < schedule.patience:
        change, first = 0.0, 0
        while first < size:
            progress.report("Solving")
            last = min(first + width, size)
            part, first = sweep(block, column, penalty, schedule.relaxation, accuracy, first, last)
            change += part
            if first < last:
                capacity = padded(int(1.25 * column.gram.shape[1]))
                del column
                column = allocate_column(n_groups, size, capacity)
        sweeps += 1
        if not math.isfinite(change):
            break
        # The gap is close to proportional to the squared change, by more if the precision is large.
        # A certificate costs about a sweep, so it waits until it is likely to succeed.
        inflation = block.precision.diagonal(axis1=1, axis2=2) * block.variances
        if change * (gap_per_change or float(np.mean(inflation**2)) / 10) <= tolerance:
            objective = certify(block, penalty)
            if objective.gap <= tolerance:
                return objective, sweeps
            gap_per_change = min(objective.gap, 1e3 * tolerance) / (change or 1)
        accuracy = max(min(accuracy, schedule.forcing * math.sqrt(change / entries)), 1e-15)
        least, stalled = (change, 0) if change < least / 4 else (least, stalled + 1)
    return None, sweeps


def _spread_out(precision: Floats, members: Integers, size: int) -> Matrix:
    """A component's precision as a sparse matrix on all the variables."""
    values, columns, starts = Sparse.from_dense(precision)
    counts = np.zeros(size + 1, np.int32)
    counts[members + 1] = np.diff(starts)
    indices = members.astype(np.int32)[columns], counts.cumsum(dtype=np.int32)
    return sparse.csr_array((values, *indices), shape=(size, size))


@kernel
def _join(
    target: Floats,
    weights: Floats,
    penalty: Penalty,
    gradients: Floats,
    excess: Floats,
    joined: Booleans,
) -> None:
    """Mark the pairs that would not be 0 in every group if all the others were."""
    size = len(joined)
    for j in range(size):
        for g in range(len(weights)):
            for i in range(size):
                gradients[g, i] = weights[g] * target[g, j, i]
        measure_excess(penalty, gradients, size, excess)
        for i in range(size):
            joined[j, i] = excess[0, i] > 0
