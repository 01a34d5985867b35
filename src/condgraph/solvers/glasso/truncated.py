"""The graphical lasso of a large connected component, with no dense matrix.

A sparse precision has a dense inverse W, but at a large penalty most of that is tiny. As in SQUIC
(Bollhöfer, Eftekhari, Scheidegger and Schenk, 2019), the tiny entries are left out. The ascent on
what remains only proposes a precision: `blockwise.py` certifies it on every pair. If that fails,
it has measured the error of W, and the ascent goes on with its box moved by as much.
"""

import math
from contextlib import suppress

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from condgraph.core.arrays import Floats
from condgraph.core.matrices import Matrix
from condgraph.runtime import progress
from condgraph.solvers.glasso.blockwise import Certificate, Pairs, certify, correlations
from condgraph.solvers.glasso.solver import Solution
from condgraph.solvers.glasso.truncated_sweep import SparseBox, Sweep, sweep_columns
from condgraph.solvers.lasso import allocate_lasso
from condgraph.solvers.linalg.accumulator import TINY, allocate_accumulator
from condgraph.solvers.linalg.block_inverse import block_inverse
from condgraph.solvers.linalg.incomplete import TooDenseError
from condgraph.solvers.linalg.sparse import Sparse, allocate_sparse, with_room

_FIRST_THRESHOLD, _LAST_THRESHOLD = 0.01, 3e-4  # for an entry of W to be stored
_MOST_SWEEPS, _MOST_CERTIFICATES = 200, 12
_FIRST_CAPACITY = 256  # predictors


def solve_truncated(
    rows: Floats,
    unit: Floats,
    alpha: float,
    near: Matrix,
    tolerance: float,
    penalize_diagonal: bool,
    most_entries: int,
) -> Solution | None:
    """`GlassoSolver.solve` for the correlations S_jk = rows_j . rows_k, which are never formed.

    Parameters
    ----------
    rows : array of shape (p, n)
    unit : array of shape (p,)
        The penalty of a pair is alpha unit_j unit_k.
    alpha : float
    near : symmetric sparse array of shape (p, p)
        It must have every pair whose correlation is over 1 - MARGIN times its penalty.
    tolerance : float
        The duality gap per variable.
    penalize_diagonal : bool
    most_entries : int
        The most that W may store, and that the certificate may read for each block of columns.

    Returns
    -------
    Solution or None
        None if the optimum is too dense to be certified in this way.
    """
    order = csgraph.reverse_cuthill_mckee(near, symmetric_mode=True)  # keeps neighbours in cache
    scale = 1 / np.sqrt(1 + penalize_diagonal * alpha * unit**2)
    rows, pairs = rows[order], Sparse.from_scipy(near[order][:, order])
    rows *= scale[order, np.newaxis]
    pairs = pairs._replace(values=correlations(rows, pairs.rows(), pairs.columns))
    box = SparseBox(rows, pairs, math.sqrt(alpha) * (unit * scale)[order])
    if (found := _minimise(box, tolerance, ascent := _Ascent(box, most_entries))) is None:
        return None
    position = np.argsort(order)
    precision = found.precision[position][:, position]
    log_det = found.log_det + 2 * float(np.log(scale).sum())
    fit = found.fit - float(precision.diagonal() @ (1 - scale**2))
    gap = found.gap / len(rows)
    return Solution(Sparse.from_scipy(precision), scale, gap, log_det, fit, ascent.sweeps)


def _minimise(box: SparseBox, tolerance: float, ascent: "_Ascent") -> Certificate | None:
    """Ascend and correct until the gap is within `tolerance`, or stops falling."""
    size, best, passed = len(box.unit), math.inf, None
    goal = min(math.sqrt(1.25 * tolerance * size), 0.5)  # up to d = 1/2, the gap is under 0.8 d^2
    with suppress(TooDenseError):
        # The graph is known long before its weights, and shows whether a certificate is affordable.
        # Until then the precision may need a ridge to be definite.
        ascent.run(0.02 * math.sqrt(size))
        ridged = ascent.precision + 0.05 * sparse.eye_array(size)
        block_inverse(ridged.tocsr(), goal, ascent.most_entries)
        for corrections in range(_MOST_CERTIFICATES):
            if not ascent.run(0.04 * goal):  # sweeps cost less than another certificate
                break
            if (found := certify(box, ascent.precision, goal, ascent.most_entries)) is None:
                break
            if found.distance <= goal:
                passed = found
            # The gap is a mean, and the first errors are uneven: a few entries may be far off.
            if passed and (corrections or passed.largest_move <= math.sqrt(tolerance)):
                break
            if not (found.distance < 2 * best and ascent.correct(found.pairs)):
                break
            best = min(best, found.distance)
    return passed


def _agreed(ends: Matrix) -> Matrix:
    """The harmonic mean of the two regressions' estimates of each entry, where their signs agree.

    It vanishes with either, so a pair that is an edge is on the box's face from both sides.
    """
    mirrored = ends.T.tocsr()
    return (2 * ends.multiply(mirrored).maximum(0).multiply((ends + mirrored).power(-1))).tocsr()


class _Ascent:
    """A sparse W, which starts as the identity, and the precision that its regressions give."""

    def __init__(self, box: SparseBox, most_entries: int) -> None:
        size = len(box.unit)
        self._box, self._unit, self.most_entries = box, box.unit, most_entries
        self.precision: Matrix = sparse.eye_array(size, format="csr")
        self.sweeps = 0
        self._dual = Sparse.from_scipy(self.precision.copy())
        self._scale = np.ones(size)  # W_jk stands for dual_jk / (scale_j scale_k)
        self._coef = allocate_sparse(size, 0)
        self._change = 0.1 * math.sqrt(size)
        self._threshold, self._least_threshold = _FIRST_THRESHOLD, _LAST_THRESHOLD
        self._store(box.near)

    def run(self, change: float) -> bool:
        """Sweep until the precision moves by at most `change`; return whether it came to that."""
        while self.sweeps < _MOST_SWEEPS:
            self._sweep()
            if not self._change > change:
                break
        return self._change <= change

    def _sweep(self) -> None:
        size, sweep, column = len(self._scale), self._next_sweep(), 0
        while column < size:
            progress.report(f"Solving {size:,} connected variables", 1 - 0.85**self.sweeps)
            sweep = sweep._replace(coef=with_room(sweep.coef, column, len(sweep.gram_row)))
            column = sweep_columns(self._box, self._dual, self._coef, sweep, column)
        self._coef, self.sweeps = sweep.coef.trimmed(), self.sweeps + 1

        residuals = sparse.eye_array(size, format="csr") - self._coef.to_scipy()
        ends = sparse.diags_array(self._scale / sweep.variance) @ residuals
        ends = ends @ sparse.diags_array(self._scale)
        before, self.precision = self.precision, _agreed(ends.tocsr())
        self._change = float(np.linalg.norm((self.precision - before).data))
        self._grow(sweep)

    def _grow(self, sweep: Sweep) -> None:
        """Store the entries that a sweep wanted, and lower the threshold while there is room."""
        wanted = sweep.wanted.trimmed()
        if len(wanted.columns) == len(sweep.wanted.columns):
            if self._threshold >= _FIRST_THRESHOLD:
                raise TooDenseError
            self._threshold = self._least_threshold = 2 * self._threshold
            return
        are_many = len(wanted.columns) > 0.02 * len(self._dual.values)
        if are_many or sweep.largest_wanted[0] > 3 * self._threshold:
            self._store(wanted)
        # Halving the threshold about doubles the entries.
        if self.sweeps > 1 and 3 * len(self._dual.values) < self.most_entries:
            self._threshold = max(self._threshold / 2, self._least_threshold)

    def _next_sweep(self) -> Sweep:
        size, dual = len(self._scale), self._dual
        longest = int(np.diff(self._coef.starts).max())
        if longest**2 > self.most_entries:  # a regression's own matrix is dense
            raise TooDenseError
        capacity = min(
            max(_FIRST_CAPACITY, min(2 * longest, math.isqrt(self.most_entries) + 1)), size
        )
        room = max(self.most_entries - len(dual.values), 2) * 2 // 3  # mirror images may add more
        return Sweep(
            tolerance=0.003 * self._change / math.sqrt(size),
            # At the optimum, only a hub's residual variance is far below the penalty.
            least_variance=0.5 * min(float(self._unit.min()) ** 2, 1) * 0.6**self.sweeps,
            threshold=self._threshold,
            coef=allocate_sparse(size, 2 * len(self._box.near.values)),
            variance=np.empty(size),
            wanted=Sparse(np.empty(0), np.empty(room, np.uint32), np.zeros(size + 1, np.intp)),
            largest_wanted=np.zeros(1),
            mirror=dual.starts.copy(),
            target=np.full(size, np.nan),
            old=np.zeros(size),
            slot=np.zeros(size, np.uint32),
            gram_row=np.empty(capacity + 1),
            lasso=allocate_lasso(capacity, np.float64),
            fitted=allocate_accumulator(size),
        )

    def _store(self, pattern: Sparse) -> None:
        """Give W these entries and their mirror images, as zeros where they are new."""
        wanted = pattern._replace(values=np.ones(len(pattern.columns), np.int8)).to_scipy()
        wanted.sort_indices()
        self._dual = Sparse.from_scipy(self._dual.to_scipy() + (wanted + wanted.T) * TINY)

    def correct(self, pairs: Pairs) -> bool:
        """Move the box against the difference between the true inverse and W, unless it is huge."""
        (j, k, target, inverse), size = pairs, len(self._scale)
        target = target - inverse + self._dual.to_scipy()[j, k] / (self._scale[j] * self._scale[k])
        if not target[j == k].min() > 0:
            return False
        scale = self._scale  # the lasso needs a unit diagonal
        scale[j[j == k]] = target[j == k] ** -0.5
        half = sparse.csr_array((target * scale[j] * scale[k], (j, k)), shape=(size, size))
        self._box = SparseBox(self._box.rows, Sparse.from_scipy(half + half.T), self._unit * scale)
        self._store(self._box.near)
        self._threshold = math.inf  # new entries would change the difference
        return True
