"""Read the model that a check is about, whatever its type."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from condgraph.core import gaussian
from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError, quoted
from condgraph.core.matrices import as_square, symmetric_copy
from condgraph.core.network import Network, network_in
from condgraph.data.table import default_names
from condgraph.runtime.memory import require_memory
from condgraph.runtime.threads import blas_threads_for

ROUNDING = 1e-9  # a partial correlation below this is what inverting a matrix leaves of a zero


@dataclass(frozen=True, eq=False)
class TrueGaussian:
    """A positive definite precision matrix, whose zeros are exact, and its inverse."""

    names: tuple[str, ...]
    precision: Floats
    covariance: Floats

    @cached_property
    def degree(self) -> int:
        """The most neighbours of a variable."""
        return most_per_row(self.precision) - 1

    @cached_property
    def eigenvalues(self) -> Floats:
        """Those of the precision matrix, ascending."""
        return eigenvalues(self.precision)

    def network(self) -> Network:
        """The same model, with a mean of 0."""
        sd = self.precision.diagonal() ** -0.5
        weights = -self.precision * np.outer(sd, sd)
        np.fill_diagonal(weights, 0)
        parameters = {"mean": np.zeros(len(sd)), "residual_sd": sd}
        return Network(self.names, sparse.csr_array(weights), {"family": "gaussian"}, parameters)

    def estimate(self, covariance: Any) -> Floats:
        """An estimate of this model's covariance, with the variables in the model's order."""
        matrix, names = as_symmetric(covariance, "covariance", len(self.names))
        if set(names) != set(self.names) or not isinstance(covariance, pd.DataFrame):
            return matrix
        order = pd.Index(names).get_indexer(pd.Index(self.names))
        return matrix[np.ix_(order, order)]


def as_gaussian(given: Any, standardize: bool = False) -> TrueGaussian:
    """From a precision matrix, or from a network, simulation or estimator that has one."""
    if isinstance(given, TrueGaussian):
        return given
    matrix, names = _precision(given)
    with blas_threads_for(len(matrix)):
        covariance = gaussian.invert_definite(matrix.copy())
    if covariance is None:
        raise InputError(
            "The precision matrix is not positive definite. Raise its diagonal, or build one with "
            "simulate.precision(graph)."
        )
    matrix = without_rounding(matrix)
    if standardize:
        scale = np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
        return TrueGaussian(names, matrix * scale, covariance / scale)
    return TrueGaussian(names, matrix, covariance)


def _precision(given: Any) -> tuple[Floats, tuple[str, ...]]:
    if (network := network_in(given)) is None:
        matrix = getattr(given, "precision_", given)
        if not isinstance(matrix, pd.DataFrame) and hasattr(matrix, "fit"):
            raise InputError("The estimator has no precision_ or network_. Fit it first.")
        if not isinstance(matrix, pd.DataFrame) and hasattr(matrix, "adj"):
            raise InputError(
                "A graph is not a model. Give it weights with simulate.precision(graph)."
            )
        if isinstance(matrix, str | PathLike):
            raise InputError("Give the model, not its file. Open a saved one with read_network.")
        return as_symmetric(matrix, "precision")
    if (family := network.info.get("family", "gaussian")) != "gaussian":
        raise InputError(
            f"This needs a Gaussian model, and the network's family is {quoted([family])}. Use "
            "ising_incoherence for an Ising network, or plan_sample_size for any family."
        )
    require_memory(len(network.names))
    if not gaussian.is_model(network) and hasattr(given, "precision_"):
        return given.precision_.copy(), network.names
    gaussian.require_model(network)
    return gaussian.precision(network), network.names


def as_symmetric(given: Any, role: str, size: int | None = None) -> tuple[Floats, tuple[str, ...]]:
    """A dense, exactly symmetric copy of a matrix, and its names."""
    square = as_square(given, role)
    if size not in (None, found := square.shape[0]):
        raise InputError(
            f"{role} has {found:,} rows. Give a square matrix with a row for each of the {size:,} "
            "variables."
        )
    require_memory(found)
    names = tuple(map(str, getattr(given, "columns", default_names(found))))
    return symmetric_copy(square, names, role), names


def without_rounding(precision: Floats) -> Floats:
    root = np.sqrt(np.abs(precision.diagonal()))
    return np.where(np.abs(precision) < ROUNDING * np.outer(root, root), 0, precision)


def components(matrix: Any) -> Iterator[Integers]:
    """The variables of each connected component of a matrix's graph."""
    labels = connected_components(sparse.csr_array(matrix), directed=False)[1]
    yield from np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def eigenvalues(matrix: Floats) -> Floats:
    with blas_threads_for(len(matrix)):
        return linalg.eigvalsh(matrix)


def largest_entry(matrix: Floats) -> float:
    return float(np.abs(matrix).max(initial=0))


def largest_row_sum(matrix: Floats) -> float:
    return float(np.abs(matrix).sum(axis=1).max())


def most_per_row(matrix: Floats) -> int:
    return int(np.count_nonzero(matrix, axis=1).max())
