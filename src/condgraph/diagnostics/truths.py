"""Read the model that a check is about, whatever its type."""

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from condgraph.core.arrays import Floats, Integers
from condgraph.core.discrete import ising_network, ising_parameters
from condgraph.core.errors import InputError, one_of, quoted
from condgraph.core.gaussian import GaussianModel, gaussian_model, is_model
from condgraph.core.matrices import as_square, names_of, symmetric_copy
from condgraph.core.network import Network, network_in
from condgraph.data import as_dataset
from condgraph.runtime.memory import require_memory
from condgraph.runtime.parallel import blas_threads_for

ROUNDING = 1e-9  # a partial correlation below this is what inverting a matrix leaves of a zero


def as_gaussian(given: Any, standardize: bool = False) -> GaussianModel:
    """A definite model with exact zeros, from a precision matrix or from whatever holds one."""
    model = given if isinstance(given, GaussianModel) else _read_gaussian(given)
    with blas_threads_for(len(model.names)):
        matrix, covariance = without_rounding(model.precision), model.covariance
    if standardize:
        scale = np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
        matrix, covariance = matrix * scale, covariance / scale
    return GaussianModel.from_precision(matrix, model.names, covariance)


def _read_gaussian(given: Any) -> GaussianModel:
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
        return GaussianModel.from_precision(*as_symmetric(matrix, "precision"))
    require_memory(len(network.names))
    if network.report.family == "gaussian" and not is_model(network) and hasattr(given, "fit"):
        return GaussianModel.from_precision(given.precision_, network.names)
    others = "ising_incoherence for an Ising network, or plan_sample_size for any family"
    return replace(gaussian_model(network, others))  # so the network keeps no dense matrix


def as_estimate(covariance: Any, model: GaussianModel) -> Floats:
    """An estimate of a model's covariance, with the variables in the model's order."""
    matrix, names = as_symmetric(covariance, "covariance", len(model.names))
    if set(names) != set(model.names) or not isinstance(covariance, pd.DataFrame):
        return matrix
    order = pd.Index(names).get_indexer(pd.Index(model.names))
    return matrix[np.ix_(order, order)]


def as_ising(given: Any, fields: Any, coding: str) -> tuple[Network, float]:
    """An Ising network, and the size that a 0/1 coupling of 1 has in this coding."""
    unit = 0.25 if one_of(("0/1", "-1/+1"), coding, "coding") == "-1/+1" else 1.0
    if (network := network_in(given)) is None:
        network = ising_network(given, 0 if fields is None else fields, coding)
    elif fields is not None:
        raise InputError("A network has its own fields. Drop fields, or give a matrix.")
    if not np.isfinite(ising_parameters(network)[1][np.diff(network.weights.indptr) > 0]).all():
        raise InputError("fields has a NaN or an infinity. Give finite numbers.")
    return network, unit


def binary_rows(network: Network, data: Any, coding: str) -> Floats:
    """A row of 0 and 1 for each variable. A frame's columns are matched by name."""
    names, pair = network.names, coding.replace("+", "").split("/")
    by_name = set(names) <= set(map(str, getattr(data, "columns", ())))
    dataset = as_dataset(data, columns=names if by_name else None, categories=True)
    if len(dataset.names) != len(names):
        raise InputError(
            f"data has {len(dataset.names):,} columns. Give one for each of the model's "
            f"{len(names):,} variables."
        )
    rows = np.empty(dataset.values.T.shape)
    for j, (name, column) in enumerate(zip(names, dataset.values.T, strict=True)):
        if np.isnan(column).any():
            raise InputError(f"{quoted([name])} has gaps. Give only complete rows.")
        seen, codes = np.unique(column, return_inverse=True)
        labels, levels = dataset.level_names(j, seen), network.report.levels.get(name, pair)
        if unknown := [label for label in labels if label not in levels]:
            raise InputError(
                f"{quoted([name])} has the value {quoted(unknown)}. Give only the model's "
                f"levels, {quoted(levels)}, or name the coding."
            )
        rows[j] = np.array([levels.index(label) for label in labels])[codes]
    return rows


def max_degree(model: GaussianModel | Network) -> int:
    """The most neighbours of a variable."""
    return int(np.diff(model.weights.indptr).max())


def as_symmetric(given: Any, role: str, size: int | None = None) -> tuple[Floats, tuple[str, ...]]:
    """A dense, exactly symmetric copy of a matrix, and its names."""
    square = as_square(given, role)
    if size not in (None, found := square.shape[0]):
        raise InputError(
            f"{role} has {found:,} rows. Give a square matrix with a row for each of the {size:,} "
            "variables."
        )
    require_memory(found)
    names = names_of(given, found)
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
