"""The multivariate normal distribution that a Gaussian network stands for."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.errors import InputError
from condgraph.core.matrices import Matrix, invert_definite, locked
from condgraph.core.network import Network, as_network
from condgraph.core.report import Report

_NOT_DEFINITE = (
    "The precision matrix is not positive definite, so these weights do not form a Gaussian model. "
    "Use refit_network, raise the diagonal, or build a matrix with simulate.precision(graph)."
)


@dataclass(frozen=True, eq=False)
class GaussianModel:
    """The Gaussian with precision  (I - weights - loadings loadings') / (residual_sd residual_sd').

    Rows are arrays in the data's units, with NaN for a gap. Whatever needs the precision to be
    positive definite raises InputError if it is not.

    Attributes
    ----------
    names : tuple of str
    weights : sparse array of shape (n_variables, n_variables)
        The partial correlations, given any hidden variables too.
    mean, residual_sd : arrays of shape (n_variables,)
        `residual_sd` is each variable's standard deviation given all the others.
    loadings : array of shape (n_variables, n_hidden)
        The partial correlations with the hidden variables, which are integrated out.
    """

    names: tuple[str, ...]
    weights: Matrix
    mean: Floats
    residual_sd: Floats
    loadings: Floats

    @classmethod
    def from_network(cls, network: Network) -> Self:
        """The model in a Gaussian network's weights and node parameters."""
        if not is_model(network):
            raise InputError(
                "This network is only a graph, as after separate regressions or thresholding: it "
                "has no precision matrix. Fit a Gaussian model on it with refit_network(data, "
                "network), or use another method."
            )
        given = network.node_parameters
        loadings = given.get("loadings", np.empty((len(network.names), 0)))
        return cls(network.names, network.weights, given["mean"], given["residual_sd"], loadings)

    @classmethod
    def from_precision(
        cls, precision: Floats, names: tuple[str, ...], covariance: Floats | None = None
    ) -> Self:
        """The model with mean 0 and this symmetric precision. Give its inverse if that is known."""
        if not (precision.diagonal() > 0).all():
            raise InputError(_NOT_DEFINITE)
        sd, (rows, columns) = 1 / np.sqrt(precision.diagonal()), np.nonzero(precision)
        rows, columns = rows[rows != columns], columns[rows != columns]
        partial = -precision[rows, columns] * (sd[rows] * sd[columns])
        weights = sparse.csr_array((partial, (rows, columns)), shape=(len(sd), len(sd)))
        model = cls(names, weights, np.zeros(len(sd)), sd, np.empty((len(sd), 0)))
        known = {"precision": precision, "covariance": covariance}
        vars(model).update({key: locked(m.view()) for key, m in known.items() if m is not None})
        return model

    def network(self, **entries: Any) -> Network:
        """The network that stands for this model, with these entries in its report."""
        parameters = {"mean": self.mean, "residual_sd": self.residual_sd}
        parameters |= {"loadings": self.loadings} if self.loadings.size else {}
        return Network(self.names, self.weights, Report(family="gaussian", **entries), parameters)

    @cached_property
    def precision(self) -> Floats:
        """The dense precision matrix, kept and read-only. `dense_precision` makes a new one."""
        return locked(self.dense_precision())

    @cached_property
    def covariance(self) -> Floats:
        """The dense covariance matrix, kept and read-only. `dense_covariance` makes a new one."""
        return locked(self.dense_covariance())

    def dense_precision(self) -> Floats:
        """A new array with the precision matrix."""
        return _scale_in_place(self._unit_precision(), 1 / self.residual_sd)

    def dense_covariance(self, chosen: Integers | None = None) -> Floats:
        """A new array with the covariance of all variables, or of the `chosen` given the rest."""
        matrix, sd = self._unit_precision(), self.residual_sd
        if chosen is not None:
            matrix, sd = matrix[np.ix_(chosen, chosen)], sd[chosen]
        if (inverse := invert_definite(matrix)) is None:
            raise InputError(_NOT_DEFINITE)
        return _scale_in_place(inverse, sd)

    def log_likelihood(self, rows: Floats, log_det: float | None = None) -> Floats:
        """Each row's log density, with its gaps integrated out.

        Given the `log_det` of `sparse_precision`, it forms no dense matrix of all the variables.
        """
        matrix: Any = self._unit_precision() if log_det is None else self.sparse_precision()
        gaps, (scores, residuals) = np.isnan(rows), self._standardized(rows)
        log_det = _log_det(cholesky(matrix)) if log_det is None else log_det
        twice = log_det - np.einsum("ij,ij->i", scores, residuals)
        twice -= ~gaps @ (math.log(2 * math.pi) + 2 * np.log(self.residual_sd))
        # The seen cells' precision is a Schur complement.
        for chosen, missing, root in _gap_patterns(gaps, matrix):
            whitened = residuals[chosen][:, missing] @ root
            twice[chosen] += (whitened**2).sum(axis=1) + _log_det(root)
        return twice / 2

    def conditionals(self, rows: Floats) -> tuple[Floats, Floats]:
        """The mean and standard deviation of every cell, given the other cells seen in its row."""
        gaps, (scores, residuals) = np.isnan(rows), self._standardized(rows)
        diagonal = 1 - (self.loadings**2).sum(axis=1)
        means, precisions = scores - residuals / diagonal, np.tile(diagonal, (len(rows), 1))
        if gaps.any():
            matrix = self._unit_precision()
            for chosen, missing, root in _gap_patterns(gaps, matrix):
                through, whitened = root.T @ matrix[missing], residuals[chosen][:, missing] @ root
                own = diagonal - np.einsum("ij,ij->j", through, through)
                own[missing] = 1 / np.einsum("ij,ij->i", root, root)
                mean = scores[chosen] - (residuals[chosen] - whitened @ through) / own
                mean[:, missing] = -whitened @ root.T
                means[chosen], precisions[chosen] = mean, own
        if not (precisions > 0).all():
            raise InputError(_NOT_DEFINITE)
        return self.mean + self.residual_sd * means, self.residual_sd / np.sqrt(precisions)

    def filled(self, rows: Floats, rng: np.random.Generator | None = None) -> Floats:
        """The rows with each gap at its conditional mean or, with `rng`, drawn."""
        gaps, (scores, residuals) = np.isnan(rows), self._standardized(rows)
        for chosen, missing, root in _gap_patterns(gaps, self._unit_precision()):
            whitened = -residuals[chosen][:, missing] @ root
            if rng is not None:
                whitened += rng.standard_normal(whitened.shape)
            scores[chosen[:, np.newaxis], missing] = whitened @ root.T
        return np.where(gaps, self.mean + self.residual_sd * scores, rows)

    def sparse_precision(self) -> Matrix:
        """The precision in units of `residual_sd`, given any hidden variables."""
        return (sparse.eye_array(len(self.names)) - self.weights).tocsr()

    def _unit_precision(self) -> Floats:
        """The precision in units of `residual_sd`."""
        matrix = (-self.weights).toarray()
        np.fill_diagonal(matrix, 1)
        if self.loadings.size:
            matrix -= self.loadings @ self.loadings.T
        return matrix

    def _standardized(self, rows: Floats) -> tuple[Floats, Floats]:
        """Centred rows in units of `residual_sd`, 0 in a gap, and their nodewise residuals."""
        scores = np.nan_to_num((rows - self.mean) / self.residual_sd, copy=False)
        return scores, scores - scores @ self.weights - scores @ self.loadings @ self.loadings.T


def gaussian_model(given: object, alternative: str = "one fitted to numbers") -> GaussianModel:
    """A Gaussian network's model. The error for another family suggests the `alternative`."""
    network = as_network(given)
    if network.report.family == "gaussian" and isinstance(model := network.model, GaussianModel):
        return model
    raise InputError(
        f"This is not a Gaussian network: its family is {network.report.family!r}. "
        f"Use {alternative}."
    )


def is_model(network: Network) -> bool:
    """Whether the network is a Gaussian distribution, and not only a graph."""
    return {"mean", "residual_sd"} <= network.node_parameters.keys()


def n_hidden(network: Network) -> int:
    """The number of hidden variables."""
    return network.node_parameters.get("loadings", np.empty((0, 0))).shape[1]


def regression_slopes(precision: Floats) -> Floats:
    """Row j holds the slopes of variable j's regression on all the others, and 0 for itself."""
    return np.eye(len(precision)) - precision / precision.diagonal()[:, np.newaxis]


def cholesky(precision: Floats, overwrite: bool = False) -> Floats:
    """The upper Cholesky factor of a precision matrix, or an InputError."""
    factor, failed = linalg.lapack.dpotrf(precision.T, overwrite_a=overwrite)
    if failed or not np.isfinite(factor.diagonal()).all():
        raise InputError(_NOT_DEFINITE)
    return factor


def _scale_in_place(matrix: Floats, scale: Floats) -> Floats:
    for row, own in zip(matrix, scale, strict=True):
        row *= own * scale  # one product per pair keeps the matrix exactly symmetric
    return matrix


def _gap_patterns(gaps: Booleans, matrix: Any) -> Iterator[tuple[Integers, Integers, Floats]]:
    """Rows with the same gaps, those gaps, and a triangular R whose RR' is their covariance."""
    groups: dict[bytes, list[int]] = {}
    for i in np.flatnonzero(gaps.any(axis=1)).tolist():
        groups.setdefault(gaps[i].tobytes(), []).append(i)
    for chosen in groups.values():
        missing = gaps[chosen[0]].nonzero()[0]
        is_dense = isinstance(matrix, np.ndarray)
        block = matrix[np.ix_(missing, missing)] if is_dense else matrix[missing][:, missing]
        factor = cholesky(block if is_dense else block.toarray())
        yield np.array(chosen), missing, linalg.lapack.dtrtri(factor, overwrite_c=True)[0]


def _log_det(factor: Floats) -> float:
    return 2 * float(np.log(factor.diagonal()).sum())
