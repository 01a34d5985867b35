"""The Gaussian distribution that a network stands for.

Its precision is  (I - weights - F F') / (residual_sd residual_sd'),  where F holds the `loadings`,
each variable's partial correlations with the hidden variables, if there are any.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.errors import InputError
from condgraph.core.network import Network

_NOT_A_MODEL = "The network's weights do not form a Gaussian model. Use refit_network."


def is_model(network: Network) -> bool:
    """Whether it is a whole distribution, and not only a graph."""
    return {"mean", "residual_sd"} <= network.node_parameters.keys()


def require_model(network: Network) -> None:
    if not is_model(network):
        raise InputError(
            "This network is only a graph, as after separate regressions or thresholding: it has "
            "no precision matrix. Fit a Gaussian model on it with refit_network(data, network), or "
            "use another method."
        )


def n_hidden(network: Network) -> int:
    """The number of hidden variables."""
    return _loadings(network).shape[1]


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
    return _scale_in_place(
        _inverse(_unit_precision(network)), network.node_parameters["residual_sd"]
    )


def log_likelihood(network: Network, rows: Floats) -> float:
    """The mean log density of the rows, with any gaps integrated out."""
    return float(log_densities(network, rows).mean())


def log_densities(network: Network, rows: Floats) -> Floats:
    """Each row's log density, with any gaps integrated out."""
    matrix, gaps = _unit_precision(network), np.isnan(rows)
    scores, pulls = _scores_and_pulls(network, rows)
    twice = _log_det(_factor(matrix)) - np.einsum("ij,ij->i", scores, pulls)
    twice -= ~gaps @ (math.log(2 * math.pi) + 2 * np.log(network.node_parameters["residual_sd"]))
    # The seen cells' precision is a Schur complement.
    for chosen, missing, root in _patterns(gaps, matrix):
        twice[chosen] += ((pulls[chosen][:, missing] @ root) ** 2).sum(axis=1) + _log_det(root)
    return twice / 2


def conditionals(network: Network, rows: Floats) -> tuple[Floats, Floats]:
    """The mean and standard deviation of every cell, given the other cells seen in its row."""
    parameters, gaps = network.node_parameters, np.isnan(rows)
    scores, pulls = _scores_and_pulls(network, rows)
    diagonal = 1 - (_loadings(network) ** 2).sum(axis=1)
    means, precisions = scores - pulls / diagonal, np.tile(diagonal, (len(rows), 1))
    if gaps.any():
        matrix = _unit_precision(network)
        for chosen, missing, root in _patterns(gaps, matrix):
            through, weights = root.T @ matrix[missing], pulls[chosen][:, missing] @ root
            own = diagonal - np.einsum("ij,ij->j", through, through)
            own[missing] = 1 / np.einsum("ij,ij->i", root, root)
            mean = scores[chosen] - (pulls[chosen] - weights @ through) / own
            mean[:, missing] = -weights @ root.T
            means[chosen], precisions[chosen] = mean, own
    if not (precisions > 0).all():
        raise InputError(_NOT_A_MODEL)
    sd = parameters["residual_sd"]
    return parameters["mean"] + sd * means, sd / np.sqrt(precisions)


def filled(network: Network, rows: Floats, rng: np.random.Generator | None = None) -> Floats:
    """The rows with each gap at its conditional mean or, with `rng`, drawn."""
    gaps, (scores, pulls) = np.isnan(rows), _scores_and_pulls(network, rows)
    for chosen, missing, root in _patterns(gaps, _unit_precision(network)):
        weights = -pulls[chosen][:, missing] @ root
        if rng is not None:
            weights += rng.standard_normal(weights.shape)
        scores[chosen[:, np.newaxis], missing] = weights @ root.T
    parameters = network.node_parameters
    return np.where(gaps, parameters["mean"] + parameters["residual_sd"] * scores, rows)


def covariance_given_the_rest(network: Network, chosen: Integers) -> Floats:
    """The covariance of some variables when all the others are known."""
    inverse = _inverse(_unit_precision(network)[np.ix_(chosen, chosen)])
    return _scale_in_place(inverse, network.node_parameters["residual_sd"][chosen])


def _loadings(network: Network) -> Floats:
    return network.node_parameters.get("loadings", np.empty((len(network.names), 0)))


def _scores_and_pulls(network: Network, rows: Floats) -> tuple[Floats, Floats]:
    """The centred rows in units of `residual_sd`, 0 in a gap; and those times the precision."""
    parameters, loadings = network.node_parameters, _loadings(network)
    scores = np.nan_to_num((rows - parameters["mean"]) / parameters["residual_sd"], copy=False)
    return scores, scores - scores @ network.weights - scores @ loadings @ loadings.T


def _patterns(gaps: Booleans, matrix: Floats) -> Iterator[tuple[Integers, Integers, Floats]]:
    """Rows with the same gaps, those gaps, and a triangular R whose RR' is their covariance."""
    groups: dict[bytes, list[int]] = {}
    for i in np.flatnonzero(gaps.any(axis=1)).tolist():
        groups.setdefault(gaps[i].tobytes(), []).append(i)
    for chosen in groups.values():
        missing = gaps[chosen[0]].nonzero()[0]
        factor = _factor(matrix[missing[:, np.newaxis], missing])
        yield np.array(chosen), missing, linalg.lapack.dtrtri(factor, overwrite_c=True)[0]


def _inverse(matrix: Floats) -> Floats:
    inverse = invert_definite(matrix)
    if inverse is None:
        raise InputError(_NOT_A_MODEL)
    return inverse


def _factor(matrix: Floats) -> Floats:
    """The upper Cholesky factor."""
    factor, failed = linalg.lapack.dpotrf(matrix.T)
    if failed:
        raise InputError(_NOT_A_MODEL)
    return factor


def _log_det(factor: Floats) -> float:
    return 2 * float(np.log(factor.diagonal()).sum())
