"""Checks on the matrices and vectors that define a Gaussian. None depends on the units."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, quoted
from condgraph.core.gaussian import invert_definite
from condgraph.graph.distribution import last_digit, locked, real_array
from condgraph.graph.names import Name, axis_names
from condgraph.runtime.memory import require_memory

# On the scale of correlations:
_ASYMMETRY = 1e-5  # single precision or a few printed digits explain it
_WORST_ERROR = 1e-4  # beyond it, rounding would hide real dependence


def definite_pair(
    values: ArrayLike, names: Iterable[Name] | None, what: str
) -> tuple[tuple[Name, ...], Floats, Floats, float]:
    """The names, the matrix, its inverse, and the rounding error of its partial correlations."""
    names, matrix = square(values, names, what)
    if (least := matrix.diagonal().min()) <= 0:
        name = quoted([names[matrix.diagonal().argmin()]])
        raise InputError(f"The {what} of {name} is {least:g}. Give a diagonal that is above 0.")
    unit = unit_diagonal(matrix)
    if (gaps := abs(unit - unit.T)).max() > _ASYMMETRY:
        pair = quoted(names[j] for j in np.unravel_index(gaps.argmax(), gaps.shape))
        raise InputError(f"The {what} is not symmetric at {pair}. Correct that entry.")
    inverse = invert_definite(np.ascontiguousarray((unit + unit.T) / 2))
    # Inverting magnifies errors by the largest variance inflation factor.
    error = np.inf if inverse is None else last_digit(values) * inverse.diagonal().max()
    if inverse is None or error > _WORST_ERROR:
        raise InputError(
            f"The {what} is not positive definite, or is within rounding of that, so the Gaussian "
            "has no density. Leave out any variable that the others determine, or fit a network."
        )
    root = np.sqrt(matrix.diagonal())
    return names, locked((matrix + matrix.T) / 2), locked(inverse / np.outer(root, root)), error


def square(
    values: ArrayLike, names: Iterable[Name] | None, what: str
) -> tuple[tuple[Name, ...], Floats]:
    matrix = real_array(values, what)
    if matrix.ndim != 2 or not 0 < len(matrix) == matrix.shape[1]:
        raise InputError(f"The {what} has shape {matrix.shape}. Give a square matrix.")
    require_memory(len(matrix))
    if isinstance(values, pd.DataFrame):
        if set(values.index) == set(values.columns) and values.index.is_unique:
            matrix = matrix[values.index.get_indexer(values.columns)]
        names = values.columns if names is None else names
    return axis_names(names, len(matrix)), matrix


def per_variable(values: ArrayLike, names: tuple[Name, ...], what: str) -> Floats:
    if isinstance(values, pd.Series) and set(values.index) == set(names):
        values = values.loc[list(names)]
    vector = real_array(values, what)
    if vector.shape not in ((), (len(names),)):
        raise InputError(f"The {what} has shape {vector.shape}. Give one number, or {len(names)}.")
    return np.full(len(names), vector)


def unit_diagonal(matrix: Floats) -> Floats:
    root = np.sqrt(matrix.diagonal())
    unit = matrix / np.outer(root, root)
    np.fill_diagonal(unit, 1)
    return unit
