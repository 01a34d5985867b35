"""A dense Potts model, by pseudo-likelihood with a ridge penalty.

With z a row's indicators less their means, column j's letters have the logits  h_j + z J_j.  The
objective is the weighted sum of every column's log loss, plus  ridge * sum_{j<k} |J_jk|^2  and a
slight ridge on h, which keeps the fields of unseen letters finite. Centring z conditions the
problem well, and at the minimum the rows and columns of each J_jk sum to zero.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import kernel
from condgraph.runtime.progress import report
from condgraph.solvers.linalg.dense import combine_rows
from condgraph.solvers.linalg.sparse import Sparse

Singles: TypeAlias = NDArray[np.float32]

FIELD_RIDGE = 0.01
_TOLERANCE = 1e-3  # the gradient's size, over its size with no couplings
_FLOOR = 1e-6  # per row: a smaller gradient is rounding error
_MOST_STEPS, _MOST_HALVINGS = 500, 20
_HISTORY = 4  # more saves few steps, and each costs two matrices
_BLOCK_CELLS, _STRIP = 2**24, 64


class Couplings(NamedTuple):
    tables: Singles  # indexed by column, letter, column, letter
    converged: bool


def needed_bytes(n_rows: int, n_columns: int, n_letters: int) -> int:
    """The most memory that `fit_couplings` holds at once."""
    matrices = 2 * _HISTORY + 9
    return 4 * (matrices * (n_columns * n_letters) ** 2 + 4 * n_rows * n_columns + 3 * _BLOCK_CELLS)


def fit_couplings(codes: Integers, n_letters: int, weights: Floats, ridge: float) -> Couplings:
    """Minimise the objective, for rows of letters coded from 0 and a positive ridge."""
    objective = _Objective(codes, n_letters, weights, ridge)
    best, converged = _minimised(objective, *objective.start(), floor=_FLOOR * weights.sum())
    tables = best[:-1].reshape(*objective.shape, *objective.shape).transpose(1, 0, 3, 2)
    for axis in (1, 3):  # only the penalty sees these means, so removing them is a sure gain
        tables -= tables.mean(axis=axis, keepdims=True)
    return Couplings(tables, converged)


class _Objective:
    """The loss and its gradient. Parameters are J with h as a last row, ordered letter by letter.

    J is stored whole and stays symmetric, so each coupling has half of its gradient in each place.
    """

    def __init__(self, codes: Integers, n_letters: int, weights: Floats, ridge: float) -> None:
        n_rows, n_columns = codes.shape
        self.shape, self.ridge = (n_letters, n_columns), ridge
        self.weights, size = weights.astype(np.float32), n_letters * n_columns
        self.cells = codes * n_columns + np.arange(n_columns)
        starts = np.arange(n_rows + 1) * n_columns
        ones = sparse.csr_array(
            (np.ones(codes.size, np.float32), self.cells.ravel(), starts), shape=(n_rows, size)
        )
        self.means = (weights @ ones / weights.sum()).astype(np.float32)
        height = max(_BLOCK_CELLS // size, 1)
        parts = [slice(first, first + height) for first in range(0, n_rows, height)]
        self.blocks = [
            (rows, Sparse.from_scipy(ones[rows]), Sparse.from_scipy(ones[rows].T.tocsr()))
            for rows in parts
        ]

    def start(self) -> tuple[Singles, Singles]:
        """Independent columns, and the inverse of the Hessian's diagonal there."""
        total, size = float(self.weights.sum()), len(self.means)
        shares = self.means + 0.1 / total
        logits = np.log(shares).reshape(self.shape)
        start = np.zeros((size + 1, size), np.float32)
        start[-1] = (logits - logits.mean(axis=0)).ravel()
        # Shares stand for variances: a conserved letter's would vanish, while its rivals' do not.
        pairs = total * np.outer(shares, shares) + self.ridge
        return start, 1 / np.vstack([pairs, total * shares + 2 * FIELD_RIDGE])

    def __call__(self, parameters: Singles) -> tuple[float, Singles]:
        couplings, fields = parameters[:-1], parameters[-1]
        offsets = fields - self.means @ couplings
        loss, gradient = 0.0, np.zeros_like(parameters)
        slopes = gradient[:-1]
        for rows, ones, transposed in self.blocks:
            weights, cells = self.weights[rows], self.cells[rows]
            flat, seen = _product(ones, couplings), (np.arange(len(cells))[:, np.newaxis], cells)
            flat += offsets
            logits = flat.reshape(-1, *self.shape)
            logits -= logits.max(axis=1, keepdims=True)
            own = flat[seen]
            totals = np.exp(logits, out=logits).sum(axis=1)
            loss += weights @ (np.log(totals) - own).sum(axis=1, dtype=np.float64)
            logits *= (weights[:, np.newaxis] / totals)[:, np.newaxis]
            flat[seen] -= weights[:, np.newaxis]
            slopes += _product(transposed, flat)
            gradient[-1] += flat.sum(axis=0, dtype=np.float64)
        slopes -= np.outer(self.means, gradient[-1])
        slopes += slopes.T
        slopes *= 0.5
        slopes += self.ridge * couplings
        columns = np.arange(self.shape[1])
        slopes.reshape(*self.shape, *self.shape)[:, columns, :, columns] = 0
        gradient[-1] += 2 * FIELD_RIDGE * fields
        penalty = self.ridge / 2 * _dot(couplings, couplings) + FIELD_RIDGE * float(fields @ fields)
        return loss + penalty, gradient


def _product(left: Sparse, right: Singles) -> Singles:
    """left @ right, a strip of columns at a time, so that `right`'s strip stays in the cache."""
    out = np.empty((len(left.starts) - 1, right.shape[1]), np.float32)
    for start in range(0, right.shape[1], _STRIP):
        _multiply_strip(left, np.ascontiguousarray(right[:, start : start + _STRIP]), out, start)
    return out


@kernel
def _multiply_strip(left: Sparse, strip: Singles, out: Singles, start: int) -> None:
    for row in range(len(out)):
        own = slice(left.starts[row], left.starts[row + 1])
        combine_rows(
            strip, left.columns[own], left.values[own], 0, strip.shape[1], out[row, start:]
        )


def _dot(left: Singles, right: Singles) -> float:
    """Summed row by row, since single precision cannot add millions of terms."""
    return float(np.vecdot(left, right).sum(dtype=np.float64))


def _minimised(
    objective: Callable[[Singles], tuple[float, Singles]],
    point: Singles,
    scales: Singles,
    floor: float,
) -> tuple[Singles, bool]:
    """Preconditioned L-BFGS. SciPy's has no preconditioner, and needs four times the memory."""
    value, gradient = objective(point)
    history: deque[tuple[Singles, Singles, float]] = deque(maxlen=_HISTORY)
    size = first = _dot(gradient, gradient) ** 0.5
    goal = max(_TOLERANCE * first, floor)
    for _ in range(_MOST_STEPS):
        if size <= goal:
            return point, True
        report("Fitting the couplings", max(np.log(first / size) / np.log(first / goal), 0))
        move = _direction(gradient, scales, history)
        for _ in range(_MOST_HALVINGS):
            new_value, new_gradient = objective(point + move)
            # By convexity a slope that is still downhill proves descent, where rounding hides it.
            if new_value <= value + 1e-4 * _dot(gradient, move) or _dot(new_gradient, move) <= 0:
                break
            move *= 0.5
        else:
            break
        change = new_gradient - gradient
        if (curvature := _dot(move, change)) > 0:
            history.append((move, change, curvature))
        point += move
        value, gradient, size = new_value, new_gradient, _dot(new_gradient, new_gradient) ** 0.5
    return point, False


def _direction(
    gradient: Singles, scales: Singles, history: deque[tuple[Singles, Singles, float]]
) -> Singles:
    """The two-loop recursion."""
    move, shares = -gradient, []
    for step, change, curvature in reversed(history):
        shares.append(_dot(step, move) / curvature)
        move -= shares[-1] * change
    move *= scales
    if history:
        _, change, curvature = history[-1]
        move *= curvature / _dot(change, scales * change)
    for step, change, curvature in history:
        move += (shares.pop() - _dot(change, move) / curvature) * step
    return move
