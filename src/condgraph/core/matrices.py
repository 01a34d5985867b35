"""Symmetric matrices: checking those that users give, and inverting definite ones."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import linalg, sparse

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, quoted

Matrix: TypeAlias = "sparse.csr_array[np.float64]"

_ASYMMETRY = 1e-5  # on the scale of correlations: single precision or printed digits explain it


def as_square(given: Any, role: str, others: str = "") -> Any:
    """A dense or sparse square array of numbers, not copied. `others` says what else will do."""
    try:
        values: Any = given if sparse.issparse(given) else np.asarray(given)
        values = values.astype(float) if values.dtype == object and values.ndim == 2 else values
    except (TypeError, ValueError):  # rows of different lengths, or text
        values = np.empty(0)
    shape = values.shape
    if len(shape) != 2 or not shape[0] == shape[1] > 0 or values.dtype.kind not in "fiub":
        raise InputError(
            f"{role} is {type(given).__name__} of shape {shape}. Give {others and others + ' or '}"
            "a square matrix: an array of numbers, dense or sparse, or a frame."
        )
    return values


def names_of(given: Any, size: int) -> tuple[str, ...]:
    """A frame's columns as text, or x0, x1, ... for any other matrix."""
    return tuple(map(str, getattr(given, "columns", [f"x{j}" for j in range(size)])))


def symmetric_copy(square: Any, names: Sequence[Any], role: str) -> Floats:
    """A dense, exactly symmetric copy of a finite matrix that is symmetric but for rounding."""
    dense = square if isinstance(square, np.ndarray) else square.toarray()
    matrix = np.array(dense, np.float64, order="C")
    root = _rounding_scale(matrix.diagonal(), matrix, role)
    for j in range(len(matrix)):  # by rows, so as to need no second matrix
        row, column = matrix[j, j:], matrix[j:, j]
        if (uneven := np.abs(row - column) > root[j] * root[j:]).any():
            raise _asymmetric(role, names[j], names[j + int(uneven.argmax())])
        row[:] = column[:] = (row + column) / 2
    return matrix


def sparse_symmetric(matrix: Matrix, names: Sequence[Any], role: str) -> Matrix:
    """A finite sparse matrix itself if it is symmetric, or averaged if it is but for rounding."""
    matrix.sum_duplicates()
    data, columns, starts = matrix.data, matrix.indices, matrix.indptr
    if len(names) <= 2**8:  # as in a bootstrap: sorting by column is quicker than SciPy's checks
        order = columns.astype(np.uint8).argsort(kind="stable")
        rows = np.arange(len(names)).repeat(starts[1:] - starts[:-1])
        is_mirrored = (rows[order] == columns) & (data[order] == data)
    else:
        transposed = matrix.tocsc()
        is_mirrored = (transposed.indices == columns) & (transposed.data == data)
    if (is_mirrored & np.isfinite(data)).all():
        return matrix
    root, gaps = _rounding_scale(matrix.diagonal(), data, role), (matrix - matrix.T).tocoo()
    if (uneven := np.abs(gaps.data) > root[gaps.row] * root[gaps.col]).any():
        raise _asymmetric(role, names[gaps.row[uneven][0]], names[gaps.col[uneven][0]])
    return ((matrix + matrix.T) * 0.5).tocsr()


def _rounding_scale(diagonal: Floats, entries: Floats, role: str) -> Floats:
    """r, such that rounding explains an asymmetry of r[j] r[k], whatever the variables' units."""
    largest = np.maximum(float(entries.max(initial=0)), -float(entries.min(initial=0)))
    if not np.isfinite(largest):
        raise InputError(f"{role} has a NaN or an infinity. Give finite numbers.")
    return np.sqrt(_ASYMMETRY * np.where(diagonal, np.abs(diagonal), largest))


def _asymmetric(role: str, one: Any, other: Any) -> InputError:
    return InputError(
        f"{role} is not symmetric between {quoted([one])} and {quoted([other])}. Give each pair "
        "the same entry on both sides of the diagonal, with the rows in the order of the columns."
    )


def invert_definite(matrix: Floats) -> Floats | None:
    """Overwrite a C-ordered matrix with its inverse, exactly symmetric, if it is definite."""
    factor, failed = linalg.lapack.dpotrf(matrix.T, overwrite_a=True)
    if failed:
        return None
    inverse = linalg.lapack.dpotri(factor, overwrite_c=True)[0].T
    for j in range(len(inverse)):
        inverse[j, j:] = inverse[j:, j]
    return inverse


def unit_diagonal(matrix: Floats) -> Floats:
    """A copy with its variables rescaled so that the diagonal is exactly 1."""
    root = np.sqrt(matrix.diagonal())
    unit = matrix / np.outer(root, root)
    np.fill_diagonal(unit, 1)
    return unit


def locked(array: Floats) -> Floats:
    """The array itself, made read-only."""
    array.flags.writeable = False
    return array
