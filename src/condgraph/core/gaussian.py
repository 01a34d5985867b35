"""The Gaussian distribution that a network stands for.

Its precision is  (I - weights - F F') / (residual_sd residual_sd'),  where F holds the `loadings`,
each variable's partial correlations with the hidden variables, if there are any.
"""

import math

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError
from condgraph.core.network import Network


def _unit_precision(network: Network) -> Floats:
    """The precision in units of `residual_sd`."""
    matrix = (-network.weights).toarray()
    np.fill_diagonal(matrix, 1)
    if (loadings := network.node_parameters.get("loadings")) is not None:
        matrix -= loadings @ loadings.T
    return matrix


def _scale_in_place(matrix: Floats, scale: Floats) -> Floats:
    for row, own in zip(matrix, scale, strict=True):
        row *= own * scale  # one product per pair keeps the matrix exactly symmetric
    return matrix


def precision(network: Network) -> Floats:
    """The dense precision matrix, in the data's units."""
    return _scale_in_place(_unit_precision(network), 1 / network.node_parameters["residual_sd"])


def invert_definite(matrix: Floats) -> Floats | None:
    """Overwrite a C-ordered matrix with its inverse, exactly symmetric, if it is definite."""
    factor, failed = linalg.lapack.dpotrf(matrix.T, overwrite_a=True)
    if failed:
        return None
    inverse = linalg.lapack.dpotri(factor, overwrite_c=True)[0].T
    for j in range(len(inverse)):
        inverse[j, j:] = inverse[j:, j]
    return inverse


def covariance(network: Network) -> Floats:
    """The inverse of the precision matrix."""
    inverse = invert_definite(_unit_precision(network))
    if inverse is None:
        raise InputError("The network's weights do not form a Gaussian model. Use refit_network.")
    return _scale_in_place(inverse, network.node_parameters["residual_sd"])


def log_likelihood(network: Network, rows: Floats) -> float:
    """The mean log density of the rows, with any gaps integrated out."""
    matrix, sd = _unit_precision(network), network.node_parameters["residual_sd"]
    scores = (rows - network.node_parameters["mean"]) / sd
    gaps = np.isnan(scores)
    scores[gaps] = 0
    pulls = scores @ matrix
    total = len(rows) * _log_det(matrix) - float(np.vdot(scores, pulls))
    total -= float((~gaps).sum(axis=0) @ (math.log(2 * math.pi) + 2 * np.log(sd)))
    for i in np.flatnonzero(gaps.any(axis=1)):  # the seen cells' precision is a Schur complement
        block, pull = matrix[np.ix_(gaps[i], gaps[i])], pulls[i, gaps[i]]
        total += float(pull @ np.linalg.solve(block, pull)) - _log_det(block)
    return total / (2 * len(rows))


def _log_det(matrix: Floats) -> float:
    return 2 * float(np.log(np.linalg.cholesky(matrix).diagonal()).sum())
