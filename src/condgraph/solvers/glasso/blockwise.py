"""The duality gap of a large sparse precision K, from its inverse a block of columns at a time.

X is that inverse, nearly. The dual point is X + D, where D moves every pair into the box, and onto
its face wherever K has an edge. As in `dual.py`, the gap is at most  -d - log(1 - d),  here with
d = |I - KX| + sqrt(tr KDKD)  in the Frobenius norm. With d < 1, that also proves K and the dual
point positive definite.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Floats, Integers
from condgraph.core.matrices import Matrix
from condgraph.runtime import progress
from condgraph.runtime.jit import kernel
from condgraph.solvers.glasso.truncated_sweep import MARGIN, SparseBox
from condgraph.solvers.linalg.block_inverse import Block, block_inverse
from condgraph.solvers.linalg.dense import dot
from condgraph.solvers.linalg.sparse import Sparse
from condgraph.solvers.linalg.vectors import LANES, first_lane, load

_INVERSE_SHARE = 0.05  # of d: so little that the exact inverse would give the same gap
_ROWS = 512  # of a product at a time


class Pairs(NamedTuple):
    """Pairs of variables, each once, with their entries in the box's target and in X."""

    rows: Integers
    columns: Integers
    target: Floats
    inverse: Floats


class Certificate(NamedTuple):
    """What X shows. `pairs` has the diagonal, the edges, the near pairs and all outside the box."""

    precision: Matrix
    distance: float  # d
    largest_move: float  # in D
    log_det: float  # of K
    fit: float  # <target, K>
    pairs: Pairs

    @property
    def gap(self) -> float:
        return -self.distance - math.log1p(-self.distance) if self.distance < 1 else math.inf


def certify(
    box: SparseBox, precision: Matrix, goal: float, most_entries: int
) -> Certificate | None:
    """Measure d, with an inverse that is accurate enough for it to reach `goal`.

    It fails as `block_inverse` does, with None or a TooDenseError.
    """
    if (inverse := block_inverse(precision, _INVERSE_SHARE * goal, most_entries)) is None:
        return None
    order, pattern = inverse.order, abs(box.near.to_scipy()) + abs(precision)
    listed = Sparse.from_scipy(sparse.tril(pattern[order][:, order], format="csr"))
    del pattern
    found = inverse.map(partial(_read, box, order, listed), "Certifying the optimum")
    squares, log_dets, parts = zip(*found, strict=True)
    j, k, target, value = pairs = Pairs(*map(np.concatenate, zip(*parts, strict=True)))

    entries, bound = precision[j, k], box.unit[j] * box.unit[k] * (j != k)
    offset = np.where(entries, np.copysign(bound, entries), np.clip(value - target, -bound, bound))
    share = np.where(j == k, 0.5, 1)
    half = sparse.csr_array((share * (target + offset - value), (j, k)), shape=precision.shape)
    move = half + half.T
    distance = math.sqrt(sum(squares)) + _weighted_norm(precision, move)
    log_det = inverse.factor.log_det + sum(log_dets)
    fit, largest = 2 * float(share * entries @ target), float(np.abs(move.data).max(initial=0))
    return Certificate(precision, distance, largest, log_det, fit, pairs)


def _read(
    box: SparseBox, order: Integers, listed: Sparse, block: Block
) -> tuple[float, float, Pairs]:
    """A block's sums, and its pairs up to the diagonal that are listed or outside the box."""
    first, values = block.first, block.values
    starts = listed.starts[first : first + LANES + 1]
    lanes = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    rows = listed.columns[starts[0] : starts[-1]]
    inverse, values[rows, lanes] = values[rows, lanes], 0

    # A pair that is not listed can be outside the box only if X is beyond the margin.
    floor = MARGIN * box.unit.min() * box.unit[order[first : first + LANES]].min()
    large = np.empty(values.size, np.intp)
    more_rows, more_lanes = np.divmod(large[: _list_above(values, first, floor, large)], LANES)
    inverse = np.r_[inverse, values[more_rows, more_lanes]]
    j, k = order[first + np.r_[lanes, more_lanes]], order[np.r_[rows, more_rows]]
    target = correlations(box.rows, j, k)
    kept = np.abs(inverse - target) > box.unit[j] * box.unit[k]
    kept[: len(rows)] = True
    return block.squares, block.log_det, Pairs(j[kept], k[kept], target[kept], inverse[kept])


def _weighted_norm(precision: Matrix, move: Matrix) -> float:
    """sqrt(tr KDKD), a few rows at a time, since KD has many more entries than K."""
    squares = 0.0
    for first in range(0, precision.shape[0], _ROWS):
        progress.stop_if_asked()
        part = slice(first, first + _ROWS)
        squares += (precision[part] @ move).multiply(move[part] @ precision).sum()
    return math.sqrt(abs(squares))


def correlations(rows: Floats, first: Integers, second: Integers) -> Floats:
    """The products of these pairs of rows, and 1 for a row with itself."""
    out = np.empty(len(first))
    _correlate(rows, first.astype(np.intp), second.astype(np.intp), out)
    return out


@kernel
def _correlate(rows: Floats, first: Integers, second: Integers, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = 1.0 if first[i] == second[i] else dot(rows[first[i]], rows[second[i]])


@kernel
def _list_above(block: Floats, first: int, floor: float, out: Integers) -> int:
    """List by flat index the entries above the diagonal that exceed `floor`; return the count."""
    count = 0
    for row in range(min(first + LANES, len(block))):
        above = abs(load(block, row)) > floor
        while above:
            if row < first + first_lane(above) < len(block):
                out[count] = row * LANES + first_lane(above)
                count += 1
            above &= above - 1
    return count
