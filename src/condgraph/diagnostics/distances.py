"""Distances between an estimated and a true precision matrix."""

import math
from functools import cached_property

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError
from condgraph.diagnostics.sides import Matrix
from condgraph.runtime.memory import require_memory
from condgraph.runtime.threads import blas_threads_for


class Distances:
    """Each is computed on first use: the spectral norm and the divergence take cubic time."""

    def __init__(self, estimate: Matrix, truth: Matrix) -> None:
        self._estimate, self._truth, self._size = estimate, truth, truth.shape[0]
        self._difference = estimate - truth

    @cached_property
    def frobenius(self) -> float:
        return float(linalg.norm(self._difference.data))

    @cached_property
    def maximum(self) -> float:
        return float(np.abs(self._difference.data).max(initial=0))

    @cached_property
    def spectral(self) -> float:
        require_memory(self._size)
        with blas_threads_for(self._size):
            eigenvalues = linalg.eigvalsh(self._difference.toarray("F"), overwrite_a=True)
        return float(np.abs(eigenvalues).max())

    @cached_property
    def kl(self) -> float:
        """With Cholesky factors E and T, and M = inv(T) E, it is (|M|² - p) / 2 - log det M."""
        require_memory(self._size)
        with blas_threads_for(self._size):
            if (truth := _cholesky(self._truth)) is None:
                raise InputError(
                    "The true precision matrix is not positive definite, so there is no divergence "
                    "from it. If it is an adjacency matrix, set its diagonal to 0."
                )
            if (estimate := _cholesky(self._estimate)) is None:
                return math.inf
            ratio = linalg.solve_triangular(truth, estimate, lower=True, overwrite_b=True)
        trace = float(np.einsum("ij,ij", ratio, ratio))
        return max((trace - self._size) / 2 - float(np.log(ratio.diagonal()).sum()), 0.0)


def _cholesky(matrix: Matrix) -> Floats | None:
    try:
        return linalg.cholesky(matrix.toarray("F"), lower=True, overwrite_a=True)
    except linalg.LinAlgError:
        return None
