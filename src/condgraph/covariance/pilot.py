"""A rough sparse model, from which EM fills in what a table does not show."""

import math

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.solvers.glasso import Failure, GlassoSolver

_PENALTY = 0.6  # of sqrt(log p) standard errors: less lets in false edges, and more hides true ones


def pilot_precision(matrix: Floats, standard_error: float) -> Floats:
    """The graphical lasso of a covariance whose correlations have this error, as a dense matrix."""
    alpha = _PENALTY * math.sqrt(math.log(len(matrix) + 1)) * standard_error
    variances = matrix.diagonal().copy()
    solver = GlassoSolver(matrix, variances, np.sqrt(variances))
    while isinstance(fit := solver.solve(alpha, 1e-3), Failure):
        alpha *= 1.5
    return fit.precision.to_scipy().toarray() * np.outer(fit.scale, fit.scale)
