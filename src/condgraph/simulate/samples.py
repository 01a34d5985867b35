"""Rows from a precision matrix, a network of any family, or given couplings."""

import math
from typing import Any, Literal, TypeAlias, TypedDict, Unpack, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, sparse, special

from condgraph.core.arrays import Floats, Integers
from condgraph.core.discrete import as_couplings, as_fields, ising_network, without_loops
from condgraph.core.errors import InputError
from condgraph.core.gaussian import cholesky, gaussian_model
from condgraph.core.matrices import as_square, names_of, symmetric_copy
from condgraph.core.network import Network, network_in
from condgraph.core.pairwise import Count, Levels, PairwiseModel, Variable
from condgraph.data.table import default_names
from condgraph.runtime.parallel import blas_threads_for
from condgraph.simulate.gibbs import N_CHAINS, gibbs_rows
from condgraph.simulate.options import (
    Seed,
    Step,
    generator,
    require_room_for_model,
    require_room_for_rows,
    whole_number,
)

_FEW_STATES, _MOST_STATES = 2**20, 2**24
Rows: TypeAlias = Integers | pd.DataFrame


class Sampling(TypedDict, total=False):
    """The options of every sampler that is not Gaussian. `sample` describes them."""

    exact: bool | None
    burn_in: int
    thinning: int | None
    n_chains: int


def _draw(
    model: PairwiseModel,
    n_rows: int,
    random_state: Seed,
    *,
    exact: bool | None = None,
    burn_in: int = 100,
    thinning: int | None = None,
    n_chains: int = N_CHAINS,
) -> Floats:
    """Rows of numbers, with each level given by its position."""
    n_rows, rng = whole_number(n_rows, "n_rows"), generator(random_state, Step.ROWS)
    burn_in, n_chains = whole_number(burn_in, "burn_in", 0), whole_number(n_chains, "n_chains")
    thinning = None if thinning is None else whole_number(thinning, "thinning")
    require_room_for_model(int(model.is_normal.sum()))
    if model.obstacle:
        raise InputError(model.obstacle)
    n_states = math.prod(model.sizes.tolist())
    if exact and n_states > _MOST_STATES:
        raise InputError(
            f"exact lists every state, and this model has more than {_MOST_STATES:,}. Drop exact "
            "to use Gibbs sampling."
        )
    if exact or (exact is None and n_states <= _FEW_STATES):
        require_room_for_rows(n_rows, len(model.variables))
        rows = np.zeros((n_rows, len(model.variables)))
        if model.varying:
            weights = model.log_weights()
            states = rng.choice(weights.size, n_rows, p=special.softmax(weights.ravel()))
            rows[:, list(model.varying)] = np.transpose(np.unravel_index(states, weights.shape))
        return rows
    return gibbs_rows(model, n_rows, rng, burn_in, thinning, n_chains)


def as_column(variable: Variable, values: Floats) -> Any:
    """A variable's values as users see them: labels for levels, and integers for counts."""
    if isinstance(variable, Levels):
        codes = np.where(np.isnan(values) | (not variable.labels), -1, values).astype(np.intp)
        return pd.Categorical.from_codes(codes, pd.Index(variable.labels))
    return values.astype(np.int64) if isinstance(variable, Count) else values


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

    Raises
    ------
    InputError
        If the model is not a joint distribution, or the rows would not fit in memory.

    Notes
    -----
    Chains that still remember their state after 256 sweeps give an `AdviceWarning`: the model has
    modes that they rarely leave, so the rows are dependent and the modes may have the wrong shares.
    `exact` lists at most 2**24 states.

    Examples
    --------
    >>> sample(np.array([[4.0, 0], [0, 1]]), 10_000).std(axis=0).round(1)
    array([0.5, 1. ])
    """
    network = network_in(precision)
    if network and network.report.family != "gaussian":
        top = None if max_count is None else whole_number(max_count, "max_count")
        model = PairwiseModel.from_network(network, top)
        columns = zip(
            model.variables, _draw(model, n_rows, random_state, **sampling).T, strict=True
        )
        return pd.DataFrame({own.name: as_column(own, values) for own, values in columns})
    for option in sampling if max_count is None else ["max_count"]:
        raise InputError(f"A Gaussian model is sampled exactly, and has no {option}. Drop it.")
    n_rows, rng = whole_number(n_rows, "n_rows"), generator(random_state, Step.ROWS)
    if network:
        normal = gaussian_model(network)
        require_room_for_model(len(normal.names), n_rows)
        rows = _draw_normal(normal.dense_precision(), n_rows, rng)
        rows += normal.mean
        return pd.DataFrame(rows, columns=list(normal.names), copy=False)
    square = as_square(precision, "precision", "a Network, simulate.precision(graph)")
    require_room_for_model(size := square.shape[0], n_rows)
    matrix = symmetric_copy(square, names_of(precision, size), "precision")
    return _like(precision, _draw_normal(matrix, n_rows, rng))


def _draw_normal(precision: Floats, n_rows: int, rng: np.random.Generator) -> Floats:
    """With precision U'U and standard normal z, the solution of Ux = z has the right covariance."""
    with blas_threads_for(len(precision)):
        factor = cholesky(precision, overwrite=True)
        noise = rng.standard_normal((n_rows, len(factor)))
        return linalg.solve_triangular(factor, noise.T, overwrite_b=True, check_finite=False).T


def sample_ising(
    couplings: Any,
    n_rows: int,
    *,
    fields: ArrayLike = 0.0,
    coding: Literal["0/1", "-1/+1"] = "0/1",
    random_state: Seed = 0,
    **sampling: Unpack[Sampling],
) -> Rows:
    """Draw from p(x) ∝ exp(Σ_j fields[j] x_j + Σ_{j<k} couplings[j, k] x_j x_k).

    Parameters
    ----------
    couplings : matrix of shape (n_variables, n_variables)
        Symmetric with a zero diagonal: dense, sparse or a frame. A frame gives a frame of rows.
    n_rows : int
    fields : number or array of shape (n_variables,)
    coding : {"0/1", "-1/+1"}
        The two values of x, both in the formula and in the rows.
    random_state, exact, burn_in, thinning, n_chains
        As in `sample`.

    Returns
    -------
    integer array of shape (n_rows, n_variables), or a frame if `couplings` is one

    Raises
    ------
    InputError
        If the couplings are not symmetric with a zero diagonal.

    Examples
    --------
    >>> rows = sample_ising([[0, 0.55], [0.55, 0]], 10_000, coding="-1/+1")
    >>> print(rows.prod(axis=1).mean().round(1))  # tanh(0.55)
    0.5
    """
    model = PairwiseModel.from_network(ising_network(couplings, fields, coding))
    rows = _draw(model, n_rows, random_state, **sampling).astype(np.int64)
    return _like(couplings, 2 * rows - 1 if coding == "-1/+1" else rows)


def sample_potts(
    couplings: Any,
    n_rows: int,
    *,
    fields: ArrayLike = 0.0,
    levels: int | None = None,
    random_state: Seed = 0,
    **sampling: Unpack[Sampling],
) -> Rows:
    """Draw levels 0, 1, ... from p(x) ∝ exp(Σ_j fields[j, x_j] + Σ_{j<k} T[j, k, x_j, x_k]).

    Parameters
    ----------
    couplings : array of shape (n_variables, n_variables, levels, levels), or matrix
        The tables T, where T[k, j] is the transpose of T[j, k], and T[j, j] is 0. A matrix, as in
        `sample_ising`, gives what each pair gains when its two levels are equal.
    n_rows : int
    fields : number or array of shape (levels,) or (n_variables, levels)
        -inf rules a level out, so variables can have different numbers of levels.
    levels : int, optional
        By default, as many as the tables or the fields have, or else 3.
    random_state, exact, burn_in, thinning, n_chains
        As in `sample`.

    Returns
    -------
    integer array of shape (n_rows, n_variables), or a frame if `couplings` is one

    Raises
    ------
    InputError
        If the couplings are not symmetric with a zero diagonal.

    Examples
    --------
    >>> rows = sample_potts([[0, np.log(3)], [np.log(3), 0]], 10_000, levels=4)
    >>> print((rows[:, 0] == rows[:, 1]).mean().round(1))
    0.5
    """
    given = _numbers(couplings, "couplings")
    if levels is None:
        levels = (given.shape[3:] or _numbers(fields, "fields").shape or (3,))[-1]
    levels = whole_number(levels, "levels", least=2)
    if given.ndim == 4:
        names = default_names(size := len(given))
        if not size or given.shape != (size, size, levels, levels):
            raise InputError(
                f"couplings has shape {given.shape}. Give a table for each pair of variables, in "
                f"an array of shape (n_variables, n_variables, {levels}, {levels})."
            )
        matrix = sparse.csr_array(given.transpose(0, 2, 1, 3).reshape(size * levels, -1))
        matrix = without_loops(matrix, names)
    else:
        matrix, names = as_couplings(couplings)
        matrix = sparse.csr_array(sparse.kron(matrix, sparse.eye_array(levels)))
    variables = [Levels(name, [*map(str, range(levels))]) for name in names]
    model = PairwiseModel(variables, as_fields(fields, len(names), levels).ravel(), matrix)
    return _like(couplings, _draw(model, n_rows, random_state, **sampling).astype(np.int64))


def sample_poisson(
    couplings: Any,
    n_rows: int,
    *,
    fields: ArrayLike = 0.0,
    max_count: int | None = None,
    random_state: Seed = 0,
    **sampling: Unpack[Sampling],
) -> Rows:
    """Draw from p(x) ∝ exp(Σ_j (fields[j] x_j - log x_j!) + Σ_{j<k} couplings[j, k] x_j x_k).

    Parameters
    ----------
    couplings, n_rows, fields
        As in `sample_ising`. A field is the log of a mean when the neighbours are 0.
    max_count : int, optional
        Limits counts to 0, ..., max_count. Without it, no coupling may be positive.
    random_state, exact, burn_in, thinning, n_chains
        As in `sample`.

    Returns
    -------
    integer array of shape (n_rows, n_variables), or a frame if `couplings` is one

    Raises
    ------
    InputError
        If the couplings are not symmetric with a zero diagonal, or cannot be normalised.

    Examples
    --------
    >>> rows = sample_poisson([[0, -0.2], [-0.2, 0]], 10_000, fields=np.log(4))
    >>> print(rows[rows[:, 0] == 0, 1].mean().round())
    4.0
    """
    matrix, names = as_couplings(couplings)
    top = None if max_count is None else whole_number(max_count, "max_count")
    variables = [Count(name, top) for name in names]
    model = PairwiseModel.from_scalars(variables, as_fields(fields, len(names)), matrix)
    return _like(couplings, _draw(model, n_rows, random_state, **sampling).astype(np.int64))


def _numbers(given: Any, name: str) -> Any:
    try:
        return given if sparse.issparse(given) else np.asarray(given, np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} is a {type(given).__name__} that is not an array of numbers. Give one, or use "
            "simulate.sample for a Network."
        ) from None


def _like(matrix: Any, rows: Any) -> Any:
    """The rows as a frame, if the matrix that they came from is one."""
    named = isinstance(matrix, pd.DataFrame)
    return pd.DataFrame(rows, columns=matrix.columns, copy=False) if named else rows
