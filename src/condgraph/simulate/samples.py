"""Rows from a precision matrix, or from a network of any family."""

from typing import Any, Unpack, overload

import numpy as np
import pandas as pd
from scipy import linalg

from condgraph.core import gaussian
from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError
from condgraph.core.matrices import as_square, symmetric_copy
from condgraph.core.network import Network
from condgraph.data.table import default_names
from condgraph.runtime.threads import blas_threads_for
from condgraph.simulate.drawing import Sampling
from condgraph.simulate.limits import require_room_for_model, whole_number
from condgraph.simulate.networks import FAMILIES, network_rows
from condgraph.simulate.seeds import Seed, Step, generator


@overload
def sample(precision: Floats, n_rows: int, *, random_state: Seed = 0) -> Floats: ...


@overload
def sample(
    precision: Network | pd.DataFrame,
    n_rows: int,
    *,
    max_count: int | None = None,
    random_state: Seed = 0,
    **sampling: Unpack[Sampling],
) -> pd.DataFrame: ...


def sample(
    precision: Any,
    n_rows: int,
    *,
    max_count: int | None = None,
    random_state: Seed = 0,
    **sampling: Unpack[Sampling],
) -> Floats | pd.DataFrame:
    """Draw rows from the Gaussian with this precision, or from a network of any family.

    Parameters
    ----------
    precision : matrix of shape (n_variables, n_variables), or Network
        A positive definite matrix, dense, sparse or a frame, gives rows of mean 0. A network gives
        rows in the units of the data that it was fitted to, with its labels for levels.
    n_rows : int
    max_count : int, optional
        Truncates a network's counts here, in place of its own limit.
    random_state : int or Generator
    exact : bool, optional
        Whether to list every state of a model that is not Gaussian, or to use Gibbs sampling. By
        default, up to 2**20 states are listed.
    burn_in : int, default 100
        The Gibbs sweeps that each chain discards first.
    thinning : int, optional
        The sweeps before each row of a chain. By default, four times as many as the chains are
        measured to need to forget their state.
    n_chains : int, default 256
        Consecutive rows come from different chains. With `n_rows` chains, all are independent.

    Returns
    -------
    array of shape (n_rows, n_variables); a frame if the variables have names

    Examples
    --------
    >>> sample(np.array([[4.0, 0], [0, 1]]), 10_000).std(axis=0).round(1)
    array([0.5, 1. ])
    """
    if isinstance(precision, Network) and precision.info.get("family") in FAMILIES:
        return network_rows(precision, n_rows, max_count, random_state, **sampling)
    for option in sampling if max_count is None else ["max_count"]:
        raise InputError(f"A Gaussian model is sampled exactly, and has no {option}. Drop it.")
    n_rows = whole_number(n_rows, "n_rows")
    rng = generator(random_state, Step.ROWS)
    if isinstance(precision, Network):
        rows = _draw(_of_network(precision, n_rows), n_rows, rng)
        rows += precision.node_parameters["mean"]
        return pd.DataFrame(rows, columns=list(precision.names), copy=False)
    rows = _draw(_of_matrix(precision, n_rows), n_rows, rng)
    if isinstance(precision, pd.DataFrame):
        return pd.DataFrame(rows, columns=precision.columns, copy=False)
    return rows


def _of_network(network: Network, n_rows: int) -> Floats:
    gaussian.require_model(network)
    require_room_for_model(len(network.names), n_rows)
    return gaussian.precision(network)


def _of_matrix(precision: Any, n_rows: int) -> Floats:
    """A copy that may be overwritten."""
    square = as_square(precision, "precision", "a Network, simulate.precision(graph)")
    require_room_for_model(size := square.shape[0], n_rows)
    return symmetric_copy(square, getattr(precision, "columns", default_names(size)), "precision")


def _draw(matrix: Floats, n_rows: int, rng: np.random.Generator) -> Floats:
    """With precision U'U and standard normal z, the solution of Ux = z has the right covariance."""
    with blas_threads_for(len(matrix)):
        try:
            factor = linalg.cholesky(matrix.T, overwrite_a=True)
        except ValueError:
            raise InputError(
                "The precision matrix is not positive definite. Raise its diagonal, or build one "
                "with simulate.precision(graph)."
            ) from None
        noise = rng.standard_normal((n_rows, len(matrix)))
        return linalg.solve_triangular(factor, noise.T, overwrite_b=True, check_finite=False).T
