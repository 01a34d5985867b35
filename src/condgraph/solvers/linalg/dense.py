"""Dense linear algebra: aligned buffers, row combinations, and Cholesky factors in place."""

import math

import numpy as np
from llvmlite import binding
from numba import extending, types
from scipy import linalg

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.solvers.linalg.vectors import LANES, filled, load, store


def matrix_buffer(rows: int, columns: int, dtype: type[np.floating], zeroed: bool = True) -> Floats:
    """A matrix with at least this many columns, laid out for vector loads.

    Rows start on cache lines. Their length is an odd number of lines, so that a column does not
    crowd into a few cache sets.
    """
    width = (-(-columns // LANES) | 1) * LANES
    flat = (np.zeros if zeroed else np.empty)(rows * width + LANES, dtype)
    skip = -flat.ctypes.data % 64 // flat.itemsize
    return flat[skip : skip + rows * width].reshape(rows, width)


@inlined
def clip(value: float, low: float, high: float) -> float:
    """The nearest number to `value` from `low` to `high`."""
    value = low if value < low else value
    return high if value > high else value


@kernel
def combine_rows(
    matrix: Floats, rows: Integers, weights: Floats, start: int, stop: int, out: Floats
) -> None:
    """Set out[start:stop] to the weighted sum of those parts of these rows."""
    i = start
    while i < stop and stop - start >= 4 * LANES:  # four sums hide the latency of each
        i = min(i, stop - 4 * LANES)  # the last overlap the ones before
        a = b = c = d = filled(out, 0)
        for k in range(len(rows)):
            row, weight = rows[k], weights[k]
            a += weight * load(matrix, (row, i))
            b += weight * load(matrix, (row, i + LANES))
            c += weight * load(matrix, (row, i + 2 * LANES))
            d += weight * load(matrix, (row, i + 3 * LANES))
        store(out, i, a)
        store(out, i + LANES, b)
        store(out, i + 2 * LANES, c)
        store(out, i + 3 * LANES, d)
        i += 4 * LANES
    while i < stop and stop - start >= LANES:
        i, a = min(i, stop - LANES), filled(out, 0)
        for k in range(len(rows)):
            a += weights[k] * load(matrix, (rows[k], i))
        store(out, i, a)
        i += LANES
    while i < stop:
        out[i] = 0
        for k in range(len(rows)):
            out[i] += weights[k] * matrix[rows[k], i]
        i += 1


def _lapack(name: str) -> types.ExternalFunction:
    """Bind a routine of SciPy's LAPACK by name: a bare address would defeat the disk cache."""
    address = extending.get_cython_function_address("scipy.linalg.cython_lapack", name)
    binding.add_symbol(f"condgraph_{name}", address)
    return types.ExternalFunction(f"condgraph_{name}", types.void(*[types.uintp] * 5))


_potrf, _potri = _lapack("dpotrf"), _lapack("dpotri")
_LOWER = ord("L")  # Fortran's lower triangle is NumPy's upper one


def lapack_arguments() -> Integers:
    """Room for the scalars that Fortran takes by reference."""
    return np.zeros(4, np.int32)


@inlined
def _call_arguments(
    matrix: Floats, size: int, arguments: Integers
) -> tuple[int, int, int, int, int]:
    arguments[0], arguments[1], arguments[2] = _LOWER, size, matrix.shape[1]
    base = arguments.ctypes.data
    return base, base + 4, matrix.ctypes.data, base + 8, base + 12


@inlined
def cholesky(matrix: Floats, size: int, arguments: Integers) -> bool:
    """Overwrite the leading block's upper triangle with U, where U'U is that block, if U exists."""
    _potrf(*_call_arguments(matrix, size, arguments))
    return bool(arguments[3] == 0)


@inlined
def invert_cholesky(matrix: Floats, size: int, arguments: Integers) -> None:
    """Overwrite U with the upper triangle of the inverse of U'U."""
    _potri(*_call_arguments(matrix, size, arguments))


@kernel
def dot(first: Floats, second: Floats) -> float:
    """The inner product of two vectors."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


def is_definite(matrix: Floats, shift: float) -> bool:
    """Whether the matrix plus `shift` times the identity is positive definite."""
    shifted = matrix.copy()
    shifted.flat[:: len(matrix) + 1] += shift
    return math.isfinite(log_det_in_place(shifted))


def log_det_in_place(matrix: Floats) -> float:
    """The log determinant, or minus infinity unless positive definite. Overwrites the matrix."""
    factor, failed = linalg.lapack.dpotrf(matrix.T, overwrite_a=True, clean=False)
    return -math.inf if failed else 2 * float(np.log(factor.diagonal()).sum())
