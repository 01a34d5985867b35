"""Making a correlation matrix positive definite, on request."""

from dataclasses import replace

import numpy as np

from condgraph.covariance.model import Covariance
from condgraph.runtime.threads import blas_threads_for
from condgraph.solvers.existence import is_definite
from condgraph.solvers.projection import nearest_definite

_FLOOR = 0.01  # the least eigenvalue afterwards


def projected(covariance: Covariance) -> Covariance:
    """The matrix itself if it is definite, else the nearest in its largest change."""
    correlation = covariance.shared_correlation
    with blas_threads_for(len(correlation)):
        if is_definite(correlation, -1e-9):
            return covariance
        matrix, distance = nearest_definite(correlation, _FLOOR)
    repaired = replace(
        covariance, matrix=matrix, variances=np.ones(len(matrix)), scale=covariance.sd
    )
    return repaired.noting(
        "The correlation matrix was not positive definite, and was replaced by the nearest one "
        f"with eigenvalues of at least {_FLOOR}. No correlation moved by more than {distance:.3g}."
    )
