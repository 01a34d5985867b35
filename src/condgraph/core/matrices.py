"""Checks on the matrices that users give as models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, quoted

_ASYMMETRY = 1e-6  # relative; a computed inverse may have this much


def as_square(given: Any, role: str, others: str = "") -> Any:
    """A dense or sparse square array of numbers, not copied. `others` says what else will do."""
    try:
        values: Any = given if sparse.issparse(given) else np.asarray(given)
    except ValueError:  # rows of different lengths
        values = np.empty(0)
    shape = values.shape
    if len(shape) != 2 or not shape[0] == shape[1] > 0 or values.dtype.kind not in "fiub":
        raise InputError(
            f"{role} is {type(given).__name__} of shape {shape}. Give {others and others + ' or '}"
            "a square matrix of numbers."
        )
    return values


def symmetric_copy(square: Any, names: Sequence[str], role: str) -> Floats:
    """A dense, exactly symmetric copy. What counts as rounding does not depend on the units."""
    dense = square if isinstance(square, np.ndarray) else square.toarray()
    matrix = np.array(dense, np.float64, order="C")
    if not np.isfinite(matrix).all():
        raise InputError(f"{role} has a NaN or an infinity. Give finite numbers.")
    root = np.sqrt(np.abs(matrix.diagonal()))
    for j in range(len(matrix)):  # by rows, so as to need no second matrix
        row, column = matrix[j, j:], matrix[j:, j]
        uneven = np.abs(row - column) > _ASYMMETRY * (root[j] * root[j:] + np.abs(row))
        if uneven.any():
            raise InputError(
                f"{role} is not symmetric between {quoted([names[j]])} and "
                f"{quoted([names[j + int(uneven.argmax())]])}. Put its rows in the order of its "
                "columns, or average it with its transpose."
            )
        row[:] = column[:] = (row + column) / 2
    return matrix
