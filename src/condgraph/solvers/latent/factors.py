"""The best low-rank part for a given sparse part K, which needs only a few eigenpairs.

Solve  (S - beta I) K g = m g  with g'Kg = 1. Each m above 1 is a factor. It adds (m - 1) gg' to
the covariance, takes (1 - 1/m) Kgg'K from the precision, and lowers the objective by
m - 1 - log m.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import linalg, sparse

from condgraph.core.arrays import Floats
from condgraph.core.matrices import Matrix, invert_definite

Penalty: TypeAlias = float | Floats  # one for all pairs, or a positive one for each

_OVERSAMPLING = 5  # eigenvectors followed besides the factors', which may yet become factors
_DEPTH = 4  # blocks in a Krylov space
_KRYLOV_UP_TO = 0.33  # of the whole space; beyond that, LAPACK is quicker
_SUBSET_UP_TO = 0.25  # of the eigenvectors; beyond that, it is quicker to find them all
_MAX_RESTARTS = 20
_LEAST_STRENGTH = 1 + 1e-9  # rounding alone makes no factor


class Decomposition(NamedTuple):
    """A sparse part K and its best factors: their m, largest first, and their g as columns."""

    precision: Matrix
    strengths: Floats
    vectors: Floats
    rank_penalty: float
    log_det: float  # of K - FF'
    linear: float  # <S, K - FF'> and the penalties

    @property
    def objective(self) -> float:
        return self.linear - self.log_det

    def common(self) -> Floats:
        """The covariance that the factors add to the inverse of K."""
        half = self.vectors * np.sqrt(self.strengths - 1)
        return half @ half.T

    def loadings(self) -> Floats:
        """F, where FF' is the low-rank part."""
        return self.precision @ self.vectors * np.sqrt(1 - 1 / self.strengths)

    def unexplained(self, matrix: Floats) -> Floats:
        """S less the inverse of K. There is a factor for each of its eigenvalues above beta."""
        inverse = invert_definite(self.precision.toarray())
        return matrix if inverse is None else np.subtract(matrix, inverse, out=inverse)


class FactorSearch:
    """Finds the factors for one K after another, each time from the last eigenvectors.

    It keeps the `max_rank` strongest. Its `rank_penalty`, beta, may be changed between calls.
    """

    def __init__(self, matrix: Floats, max_rank: int | None = None) -> None:
        self.matrix, self.rank_penalty, self._max_rank = matrix, 0.0, max_rank
        self._block, self._width = np.empty((len(matrix), 0)), _OVERSAMPLING + (max_rank or 0)
        self._random = np.random.default_rng(0)

    def complete(
        self, precision: Matrix, log_det: float, alpha: Penalty, accuracy: float
    ) -> Decomposition:
        """Add the factors to K, with eigenvectors that are right to about `accuracy`."""
        strengths, vectors = self._leading(precision, accuracy)
        entries = precision.tocoo()
        fit = self.matrix[entries.row, entries.col] @ entries.data
        penalties = np.broadcast_to(alpha, entries.shape)[entries.row, entries.col]
        penalty_term = penalties @ np.abs(entries.data * (entries.row != entries.col))
        log_det -= float(np.log(strengths).sum())
        linear = float(fit + penalty_term - (strengths - 1).sum())
        return Decomposition(precision, strengths, vectors, self.rank_penalty, log_det, linear)

    def diagonal(self) -> Decomposition:
        """A starting point: a diagonal sparse part, and its best factors."""
        entries = 1 / self.matrix.diagonal()
        log_det = float(np.log(entries).sum())
        return self.complete(sparse.diags_array(entries, format="csr"), log_det, 0.0, 1e-2)

    def _leading(self, precision: Matrix, accuracy: float) -> tuple[Floats, Floats]:
        """The eigenpairs that are factors, by restarted block Krylov iteration or by LAPACK."""
        for _ in range(_MAX_RESTARTS):
            width = self._width
            exact = _KRYLOV_UP_TO * len(self.matrix) < _DEPTH * width
            values, vectors = self._exact(precision) if exact else self._ritz(precision)
            count = int(np.count_nonzero(values[: self._max_rank] > _LEAST_STRENGTH))
            self._width = _OVERSAMPLING + (self._max_rank or count * 5 // 4)
            self._block = vectors[:, : self._width]
            if exact:
                break
            if count < width:
                leading = vectors[:, : count + 1]
                errors = self._shifted(precision @ leading) - leading * values[: count + 1]
                *kept, left_out = np.sqrt(np.sum(errors * (precision @ errors), axis=0))
                # The first one left out must be accurate enough to show that it is no factor.
                clear = count == self._max_rank or left_out < max(1 - values[count], 0.1)
                if clear and max(kept, default=0) < accuracy:
                    break
        return values[:count], vectors[:, :count]

    def _exact(self, precision: Matrix) -> tuple[Floats, Floats]:
        """The eigenpairs above 1, largest first."""
        shifted = self.matrix - self.rank_penalty * np.eye(len(self.matrix))
        few = (1, np.inf) if self._width < _SUBSET_UP_TO * len(shifted) else None
        values, vectors = linalg.eigh(
            shifted, precision.toarray(), type=2, subset_by_value=few, check_finite=False
        )
        return values[values > 1][::-1], vectors[:, values > 1][:, ::-1]

    def _shifted(self, vectors: Floats) -> Floats:
        return self.matrix @ vectors - self.rank_penalty * vectors

    def _ritz(self, precision: Matrix) -> tuple[Floats, Floats]:
        """The eigenpairs within the span of the last eigenvectors and their first few images."""
        size, known = self._block.shape
        blocks = [np.c_[self._block, self._random.standard_normal((size, self._width - known))]]
        for _ in range(_DEPTH - 1):
            blocks.append(self._shifted(precision @ blocks[-1]))
        basis = linalg.qr(np.hstack(blocks), mode="economic", check_finite=False)[0]
        image = precision @ basis
        values, vectors = linalg.eigh(image.T @ self._shifted(image), basis.T @ image)
        return values[::-1], basis @ vectors[:, ::-1]
