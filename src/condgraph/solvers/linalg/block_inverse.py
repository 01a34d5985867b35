"""The inverse of a large sparse matrix K, a block of columns at a time, and its log determinant.

Each block is solved with an incomplete factor M and then refined. With E = I - K inv(M), some
steps give the symmetric matrix X = inv(M) (I + E + ... + E^(steps - 1)), and I - KX = E^steps. If
the norm of that is below 1, then K and X are positive definite, as M is. Also,
log det K = log det M - tr E - tr E^2 / 2 - ...
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.matrices import Matrix
from condgraph.runtime import progress
from condgraph.runtime.jit import kernel
from condgraph.runtime.parallel import parallel_map
from condgraph.solvers.linalg.dense import matrix_buffer
from condgraph.solvers.linalg.incomplete import (
    IncompleteFactor,
    TooDenseError,
    factorise,
    row_times,
    solve_in_place,
)
from condgraph.solvers.linalg.sparse import Sparse
from condgraph.solvers.linalg.vectors import LANES, filled, load, store, total

Result = TypeVar("Result")

MOST_ENTRIES = 60_000_000  # to read for each block: at 100,000 rows, some minutes of work
_TASK = 32 * LANES  # columns that share a buffer
_THRESHOLDS = 4e-3 / 5.0 ** np.arange(16)
_MOST_STEPS = 30
_ROW_COST = 8  # in entries
_IDENTITY = np.eye(LANES)


class Block(NamedTuple):
    """`LANES` columns of X, and their share of two sums. The next block overwrites `values`."""

    first: int
    values: Floats
    squares: float  # of I - KX
    log_det: float  # log det K - log det M


class BlockInverse(NamedTuple):
    """X. Its rows and columns, like those of the other fields, are positions in `order`."""

    order: Integers
    matrix: Sparse
    factor: IncompleteFactor
    steps: int

    def map(self, function: Callable[[Block], Result], activity: str) -> list[Result]:
        """Apply `function` to every block, on all permitted cores."""
        tasks = parallel_map(
            lambda start: list(map(function, self._blocks(start))),
            range(0, len(self.order), _TASK),
            activity=activity,
            all_cores=True,
            threads_only=True,
        )
        return [result for task in tasks for result in task]

    def _blocks(self, start: int) -> Iterator[Block]:
        size = len(self.order)
        block, live = matrix_buffer(size, LANES, np.float64), np.zeros(size, bool)
        residual = matrix_buffer(size if self.steps > 1 else 0, LANES, np.float64)
        for first in range(start, min(start + _TASK, size), LANES):
            own, log_det = slice(first, first + LANES), 0.0
            block[own], live[own] = _IDENTITY[: size - first], True
            solve_in_place(self.factor, block, live)
            for step in range(1, self.steps + 1):
                progress.stop_if_asked()
                if step > 1:
                    live[:] = True
                    solve_in_place(self.factor, residual, live)
                    block += residual
                squares, trace = _residual(self.matrix, block, first, residual)
                log_det -= trace / step
            yield Block(first, block, squares, log_det)


def block_inverse(matrix: Matrix, goal: float, most_entries: int) -> BlockInverse | None:
    """The cheapest X for which random vectors put the Frobenius norm of I - KX within `goal`.

    Returns None if K is not positive definite, or `goal` is below rounding. Raises a TooDenseError
    if a block would have to read more than `most_entries` of K and the factor.
    """
    order = np.argsort(np.diff(matrix.indptr), kind="stable")  # hubs last: they cause no fill
    matrix, best = matrix[order][:, order], None
    for threshold in _THRESHOLDS.tolist():
        try:
            factor = factorise(matrix, threshold, (most_entries - matrix.nnz) // 3)
        except TooDenseError:
            if best is None:
                raise
            break
        if factor is None:
            continue
        # The first solve is half as costly, since its right-hand side is sparse.
        entries = len(factor.rows.values)
        each = 2 * entries + matrix.nnz + _ROW_COST * len(order)
        steps = _steps_needed(
            matrix, factor, goal, min((most_entries + entries) // each, _MOST_STEPS)
        )
        if steps:
            best = BlockInverse(order, Sparse.from_scipy(matrix), factor, steps)
            most_entries = steps * each - entries
        if steps == 1:
            break
    return best


def _steps_needed(matrix: Matrix, factor: IncompleteFactor, goal: float, most: int) -> int:
    """The steps after which the residual is within `goal`, or 0 if there are more than `most`."""
    residual = np.random.default_rng(0).normal(size=(matrix.shape[0], LANES))
    for steps in range(1, most + 1):
        progress.stop_if_asked()
        solve_in_place(factor, solved := residual.copy(), np.ones(len(residual), bool))
        residual -= np.asarray(matrix @ solved)
        if np.linalg.norm(residual) <= goal * math.sqrt(LANES):
            return steps
    return 0


def log_determinant(matrix: Matrix, most_entries: int) -> float | None:
    """The log determinant, to about 1e-8 per row; None if K is too dense or not definite."""
    try:
        inverse = block_inverse(matrix, min(1e-4 * math.sqrt(matrix.shape[0]), 0.5), most_entries)
    except TooDenseError:
        return None
    if inverse is None:
        return None
    # What the factor drops lies where X is as small, so tr E is of the order of tr E^2.
    if inverse.steps == 1:
        return inverse.factor.log_det
    return inverse.factor.log_det + sum(inverse.map(lambda b: b.log_det, "Finding the determinant"))


@kernel
def _residual(matrix: Sparse, block: Floats, first: int, out: Floats) -> tuple[float, float]:
    """The squares and the trace of I - KX in a block of columns. Writes it, if `out` has rows."""
    squares, trace = filled(block, 0), 0.0
    for j in range(len(block)):
        row = 0 - row_times(matrix, j, block)
        if first <= j < first + LANES:
            row += load(_IDENTITY, j - first)
            trace += total(row * load(_IDENTITY, j - first))
        squares += row * row
        if len(out):
            store(out, j, row)
    return total(squares), trace
