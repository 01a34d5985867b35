"""A rough sparse model, from which EM fills in what a table does not show."""

import math

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.solvers.glasso import Failure, GlassoSolver, Refitter, Solution

# Of sqrt(log p) standard errors: less lets in false edges, and more hides true ones.
_PENALTY, _PENALTY_BEFORE_REFIT = 0.6, 1.5
_TOLERANCE = 1e-3


def pilot_precision(matrix: Floats, standard_error: float) -> Floats:
    """The graphical lasso of a covariance whose correlations have this error, as a dense matrix."""
    return _dense(_lasso(matrix, _PENALTY * standard_error))


def refitted_precision(matrix: Floats, standard_error: float) -> Floats:
    """The same with fewer edges, whose weights are not shrunk if the likelihood has a maximum."""
    lasso = _lasso(matrix, _PENALTY_BEFORE_REFIT * standard_error)
    variances = matrix.diagonal() * (1 + _TOLERANCE)
    free = Refitter(matrix, _TOLERANCE / 10).solve(variances, lasso.precision, persevere=False)
    return _dense(lasso if isinstance(free, Failure) else free)


def _lasso(matrix: Floats, level: float) -> Solution:
    alpha, variances = level * math.sqrt(math.log(len(matrix) + 1)), matrix.diagonal().copy()
    solver = GlassoSolver(matrix, variances, np.sqrt(variances))
    while isinstance(fit := solver.solve(alpha, _TOLERANCE), Failure):
        alpha *= 1.5
    return fit


def _dense(fit: Solution) -> Floats:
    values, columns, _ = precision = fit.precision
    scaled = values * (fit.scale[precision.rows()] * fit.scale[columns])
    return precision._replace(values=scaled).to_scipy().toarray()
