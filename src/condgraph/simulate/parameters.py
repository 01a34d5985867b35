"""Rows from Ising, Potts and Poisson models that are given as arrays."""

from typing import Any, Literal, TypeAlias, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError, one_of, quoted
from condgraph.data.table import default_names
from condgraph.simulate.drawing import Sampling, draw
from condgraph.simulate.limits import whole_number
from condgraph.simulate.pairwise import LEVELS, Matrix, Pairwise, Variable, count, scalar_model
from condgraph.simulate.seeds import Seed

Rows: TypeAlias = Integers | pd.DataFrame

_ROUNDING = 1e-9  # the asymmetry allowed, relative to the largest coupling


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

    Examples
    --------
    >>> rows = sample_ising([[0, 0.55], [0.55, 0]], 10_000, coding="-1/+1")
    >>> print(rows.prod(axis=1).mean().round(1))  # tanh(0.55)
    0.5
    """
    spins = one_of(("0/1", "-1/+1"), coding, "coding") == "-1/+1"
    matrix, names = _square(couplings)
    field = _fields(fields, len(names))
    if spins:
        field, matrix = 2 * field - 2 * matrix.sum(axis=1), 4 * matrix
    model = scalar_model([Variable(name, LEVELS, 2) for name in names], field, matrix)
    rows = draw(model, n_rows, random_state, **sampling)
    return _like(couplings, 2 * rows - 1 if spins else rows)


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
        _check_pairs(matrix, names)
    else:
        matrix, names = _square(couplings)
        matrix = sparse.csr_array(sparse.kron(matrix, sparse.eye_array(levels)))
    variables = [Variable(name, LEVELS, levels) for name in names]
    model = Pairwise(variables, _fields(fields, len(names), levels).ravel(), matrix)
    return _like(couplings, draw(model, n_rows, random_state, **sampling))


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

    Examples
    --------
    >>> rows = sample_poisson([[0, -0.2], [-0.2, 0]], 10_000, fields=np.log(4))
    >>> print(rows[rows[:, 0] == 0, 1].mean().round())
    4.0
    """
    matrix, names = _square(couplings)
    variables = [count(name, max_count) for name in names]
    model = scalar_model(variables, _fields(fields, len(names)), matrix)
    return _like(couplings, draw(model, n_rows, random_state, **sampling))


def _numbers(given: Any, name: str) -> Any:
    try:
        return given if sparse.issparse(given) else np.asarray(given, np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} is a {type(given).__name__} that is not an array of numbers. Give one, or use "
            "simulate.sample for a Network."
        ) from None


def _square(couplings: Any) -> tuple[Matrix, tuple[str, ...]]:
    given = _numbers(couplings, "couplings")
    if given.ndim != 2 or not given.shape[0] == given.shape[1] > 0:
        raise InputError(f"couplings has shape {given.shape}. Give a square matrix.")
    named = isinstance(couplings, pd.DataFrame)
    names = tuple(map(str, couplings.columns)) if named else default_names(given.shape[0])
    matrix: Matrix = sparse.csr_array(given, dtype=np.float64)
    _check_pairs(matrix, names)
    return matrix, names


def _check_pairs(matrix: Matrix, names: tuple[str, ...]) -> None:
    width = matrix.shape[0] // len(names)
    uneven = abs(matrix - matrix.T) > _ROUNDING * np.abs(matrix.data).max(initial=0)
    for j, k in np.transpose(uneven.nonzero())[:1] // width:
        raise InputError(
            f"The couplings are not symmetric between {quoted([names[j]])} and "
            f"{quoted([names[k]])}. Give each pair's coupling on both sides of the diagonal."
        )
    rows, columns = np.array(matrix.nonzero()) // width
    for j in rows[rows == columns]:
        raise InputError(
            f"{quoted([names[j]])} is coupled to itself. Set the diagonal of the couplings to 0, "
            "and give fields instead."
        )


def _fields(fields: ArrayLike, *shape: int) -> Floats:
    given = _numbers(fields, "fields")
    try:
        return np.broadcast_to(given, shape)
    except ValueError:
        raise InputError(
            f"fields has shape {given.shape}. Give one number, or an array of shape {shape}."
        ) from None


def _like(couplings: Any, rows: Floats) -> Rows:
    whole = rows.astype(np.int64)
    named = isinstance(couplings, pd.DataFrame)
    return pd.DataFrame(whole, columns=couplings.columns, copy=False) if named else whole
