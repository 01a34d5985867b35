"""The graphical lasso's incoherence, without its Hessian H, the Kronecker square of the covariance.

A holds the diagonal and both orientations of each edge. A column of inv(H_AA) is a sparse d x d
matrix M, and H times it is  covariance M covariance:  one product gives that column's share of the
norm of every non-edge. The column of the opposite orientation gives the transpose.
"""

from typing import Any

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.errors import InputError
from condgraph.core.gaussian import invert_definite
from condgraph.diagnostics.findings import Incoherence
from condgraph.diagnostics.truths import as_gaussian, components, largest_row_sum
from condgraph.runtime import progress
from condgraph.runtime.threads import blas_threads_for

_MOST_ENTRIES = 12_000  # of A in one component: H_AA then takes 1.2 GB
_MOST_WORK = 1e13  # multiplications


def incoherence(precision: Any, *, standardize: bool = False) -> Incoherence:
    """The graphical lasso's incoherence:  1 - alpha = max over non-edges e of |H_eA inv(H_AA)|_1.

    It is exact. With alpha > 0 and enough rows, the graphical lasso finds no false edge. A
    connected component with d variables and E edges takes (d + E) d³ multiplications; more than
    1e13 in all, or d + 2E above 12,000, is refused.

    Parameters
    ----------
    precision : matrix, Network, fitted estimator or simulation
        A partial correlation below 1e-9 counts as no edge, so a computed inverse will do.
    standardize : bool
        The result depends on the units. True rescales the variables to variance 1 first, as
        `GraphicalLasso` does by default.

    Returns
    -------
    Incoherence
        It has both `alpha` and `one_minus_alpha`. `float()` gives alpha.

    Examples
    --------
    >>> chain = np.linalg.inv(0.2 ** abs(np.arange(5) - np.c_[:5]))
    >>> incoherence(chain)  # 1 - alpha = 0.2 (0.2 + 2)
    <Incoherence holds: alpha = 0.56, 1 - alpha = 0.44 (exact)>
    """
    model = as_gaussian(precision, standardize)
    # Between components H_eA is 0.
    parts = [
        (part, model.precision[np.ix_(part, part)] != 0) for part in components(model.precision)
    ]
    _require_feasible([support for _, support in parts])
    worst, pair, inverse_norm = 0.0, None, 0.0
    for part, support in parts:
        covariance = model.covariance[np.ix_(part, part)]
        if support.all():  # no non-edge, and inv(H) is the Kronecker square of the precision
            inverse_norm = max(inverse_norm, largest_row_sum(model.precision[part]) ** 2)
            continue
        norms, own_inverse_norm = _norms(covariance, support)
        inverse_norm = max(inverse_norm, own_inverse_norm)
        j, k = divmod(int(norms.argmax()), len(part))
        if norms[j, k] > worst:
            worst, pair = float(norms[j, k]), (model.names[part[j]], model.names[part[k]])
    return Incoherence(worst, pair, inverse_norm)


def _norms(covariance: Floats, support: Booleans) -> tuple[Floats, float]:
    """Each non-edge's norm, and the largest absolute row sum of inv(H_AA)."""
    column = sparse.csr_array(support, dtype=np.float64)
    rows, columns = support.nonzero()
    hessian = np.empty((len(rows), len(rows)))
    for entry, (j, k) in enumerate(zip(rows, columns, strict=True)):
        hessian[entry] = covariance[j, rows] * covariance[k, columns]
    with blas_threads_for(len(hessian)):
        inverse = invert_definite(hessian)
    if inverse is None:
        raise InputError(
            "The precision matrix is too near to singular for its incoherence to be computed. "
            "Leave out variables that nearly repeat others."
        )
    norms, inverse_norm = np.zeros(covariance.shape), 0.0
    with blas_threads_for(len(covariance), len(covariance)):
        for entry in np.flatnonzero(rows <= columns).tolist():
            progress.report("Computing the incoherence", entry / len(rows))
            inverse_norm = max(inverse_norm, float(np.abs(inverse[entry]).sum()))
            column.data = inverse[entry] / (2 if rows[entry] == columns[entry] else 1)
            norms += np.abs(covariance @ (column @ covariance))
    return np.where(support, 0, norms + norms.T), inverse_norm


def _require_feasible(supports: list[Booleans]) -> None:
    sizes = [(len(support), int(support.sum())) for support in supports if not support.all()]
    work = sum((size + entries) / 2 * size**3 for size, entries in sizes)
    size, entries = max(sizes, key=lambda both: both[1], default=(0, 0))
    if work > _MOST_WORK or entries > _MOST_ENTRIES:
        raise InputError(
            f"A connected component has {size:,} variables and {(entries - size) // 2:,} edges, "
            "which is too many for the graphical lasso's incoherence: the limit is about 1,300 "
            "variables of degree 4, or 5,000 edges. Use neighborhood_incoherence, or set entries "
            "that are only rounding to 0."
        )
