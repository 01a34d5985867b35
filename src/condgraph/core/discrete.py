"""Couplings and fields as matrices: reading them into a network, and other views of a network's."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, one_of, quoted
from condgraph.core.matrices import Matrix, as_square, names_of, sparse_symmetric
from condgraph.core.network import Network, as_network
from condgraph.core.report import Report


def ising_parameters(network: Network, coding: str = "0/1") -> tuple[Matrix, Floats]:
    """The couplings and fields of an Ising network, for variables coded "0/1" or "-1/+1".

    In both, the upper value stands for a variable's second level in `info["levels"]`.

    Parameters
    ----------
    network : Network, fitted estimator or simulation
    coding : {"0/1", "-1/+1"}

    Returns
    -------
    couplings : sparse array of shape (n_variables, n_variables)
    fields : array of shape (n_variables,)

    Raises
    ------
    InputError
        If the network is not Ising.
    """
    network = as_network(network)
    if network.report.family != "ising":
        raise InputError('This is not an Ising network. Fit one with family="ising".')
    couplings, fields = network.weights, network.node_parameters["field"]
    if one_of(("0/1", "-1/+1"), coding, "coding") == "0/1":
        return couplings, fields
    return couplings * 0.25, fields / 2 + couplings.sum(axis=1) / 4


def average_product_correction(network: Network) -> pd.DataFrame:
    """The edges with a `corrected` strength, highest first, for ranking contacts in an alignment.

    It subtracts  mean_j mean_k / mean  from each strength, where the means are over all of a
    position's pairs and over all pairs: positions that merely vary a lot couple with everything.

    Parameters
    ----------
    network : Network, fitted estimator or simulation

    Returns
    -------
    frame

    Raises
    ------
    InputError
        If `network` holds no network.
    """
    network = as_network(network)
    edges, size = network.edges(), len(network.names)
    means = pd.Series(abs(network.weights).sum(axis=1) / max(size - 1, 1), list(network.names))
    background = means[edges["source"]].to_numpy() * means[edges["target"]].to_numpy()
    edges["corrected"] = edges["weight"].abs() - background / means.mean()
    return edges.sort_values("corrected", ascending=False, kind="stable", ignore_index=True)


def ising_network(couplings: Any, fields: Any, coding: str) -> Network:
    """The network with these couplings and fields, given in the coding "0/1" or "-1/+1"."""
    levels = one_of(("0/1", "-1/+1"), coding, "coding").replace("+", "").split("/")
    matrix, names = as_couplings(couplings)
    field = as_fields(fields, len(names))
    if coding == "-1/+1":
        field, matrix = 2 * field - 2 * matrix.sum(axis=1), 4 * matrix
    report = Report(
        family="ising", kinds=dict.fromkeys(names, "binary"), levels=dict.fromkeys(names, levels)
    )
    return Network(names, matrix, report, {"field": field})


def as_couplings(given: Any) -> tuple[Matrix, tuple[str, ...]]:
    """A sparse copy of a symmetric matrix with a zero diagonal, and its variables' names."""
    matrix: Matrix = sparse.csr_array(as_square(given, "couplings"), dtype=np.float64, copy=True)
    matrix.eliminate_zeros()
    names = names_of(given, matrix.shape[0])
    return without_loops(matrix, names), names


def without_loops(matrix: Matrix, names: tuple[str, ...]) -> Matrix:
    """Check couplings that have as many rows for each variable: symmetric, and 0 within one."""
    width = matrix.shape[0] // len(names)
    matrix = sparse_symmetric(matrix, [name for name in names for _ in range(width)], "couplings")
    rows, columns = np.array(matrix.nonzero()) // width
    for j in rows[rows == columns]:
        raise InputError(
            f"{quoted([names[j]])} is coupled to itself. Set the diagonal of the couplings to 0, "
            "and give fields instead."
        )
    return matrix


def as_fields(fields: Any, *shape: int) -> Floats:
    """The fields, broadcast to this shape."""
    try:
        return np.broadcast_to(np.asarray(fields, np.float64), shape)
    except (TypeError, ValueError):
        raise InputError(
            f"fields must be one number, or {shape[0]:,} of them in an array of shape {shape}."
        ) from None
