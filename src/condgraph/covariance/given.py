"""A covariance matrix that the user computed."""

import math
from typing import Any

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, number_at_least, quoted
from condgraph.covariance.errors import Errors
from condgraph.covariance.model import Covariance
from condgraph.runtime.jit import kernel, read_only
from condgraph.runtime.memory import require_memory

# On the scale of correlations:
_INVISIBLE = 1e-14  # no result changes
_ROUNDING = 1e-5  # single precision or a few printed digits explain it
_TILE = 32


def given_covariance(matrix: Floats, names: tuple[str, ...], n_samples: Any) -> Covariance:
    """Check a square matrix. It may be singular or indefinite, but not asymmetric."""
    n_samples = number_at_least(
        2, n_samples, "n_samples (--samples)", "it is the number of rows behind the covariance"
    )
    size = len(matrix)
    require_memory(size)
    # The transpose of a symmetric matrix is the same matrix, and saves a copy.
    matrix = read_only(np.ascontiguousarray(matrix.T if matrix.flags.f_contiguous else matrix))
    variances = matrix.diagonal().copy()
    constant = variances == 0
    variances[constant] = 1
    for j in np.flatnonzero(~((variances > 0) & (variances < np.inf)) | constant):
        if not constant[j] or matrix[j].any():
            raise InputError(
                f"The variance of {quoted([names[j]])} is {matrix[j, j]:g}. It must be positive, "
                "or zero with zero covariances. Check the diagonal, or leave the variable out."
            )

    asymmetry = np.zeros(size)
    _measure_asymmetry(matrix, 1 / np.sqrt(variances), asymmetry)
    if not asymmetry.max() <= _ROUNDING:
        raise _not_symmetric(matrix, names, int(np.argmax(asymmetry)))
    if asymmetry.max() > _INVISIBLE:
        matrix = (matrix + matrix.T) / 2
    ones, zeros, neither = np.ones(size), np.zeros(size), np.zeros(size, bool)
    errors = Errors(n_samples, n_samples)
    return Covariance(matrix, variances, ones, zeros, constant, neither, neither, names, errors)


@kernel
def _measure_asymmetry(matrix: Floats, inverse_sd: Floats, out: Floats) -> None:
    """Each row's largest difference from its column, left of the diagonal; NaN if not finite."""
    for band in range(0, len(matrix), _TILE):
        for j in range(band, len(matrix)):
            row, scale = matrix[j, band : min(band + _TILE, j)], inverse_sd[band:]
            worst, total = 0.0, 0.0
            for k in range(len(row)):
                difference = abs(row[k] - matrix[np.uintp(band + k), np.uintp(j)]) * scale[k]
                worst, total = max(worst, difference), total + difference
            out[j] = max(out[j], worst * inverse_sd[j]) if total + out[j] < np.inf else np.nan


def _not_symmetric(matrix: Floats, names: tuple[str, ...], j: int) -> InputError:
    with np.errstate(invalid="ignore"):
        k = int(np.argmax(np.abs(matrix[j, :j] - matrix[:j, j])))
    values = sorted((matrix[j, k], matrix[k, j]), key=math.isfinite)
    pair = f"{quoted([names[k]])} and {quoted([names[j]])}"
    if not math.isfinite(values[0]):
        found = "missing" if math.isnan(values[0]) else values[0]
        return InputError(
            f"The covariance of {pair} is {found}. Fill in both triangles with finite numbers, "
            "or leave out one of the two variables."
        )
    return InputError(
        f"The covariance matrix is not symmetric: {pair} have {values[0]:g} on one side of the "
        f"diagonal and {values[1]:g} on the other. Correct it, for example with (S + S.T) / 2. "
        "If this is a table of observations, fit it as data."
    )
