"""The incoherence conditions of the graphical lasso, the neighbourhood lasso and Ising regressions.

The graphical lasso's Hessian H is the Kronecker square of the covariance, and is never formed.
A holds the diagonal and both orientations of each edge. A column of inv(H_AA) is a sparse d x d
matrix M, and H times it is  covariance M covariance:  one product gives that column's share of the
norm of every non-edge. The column of the opposite orientation gives the transpose.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.errors import InputError, quoted
from condgraph.core.matrices import invert_definite
from condgraph.core.network import Network
from condgraph.diagnostics.findings import Incoherence, Status
from condgraph.diagnostics.truths import (
    as_gaussian,
    as_ising,
    binary_rows,
    components,
    largest_row_sum,
)
from condgraph.runtime import progress
from condgraph.runtime.parallel import blas_threads_for, one_blas_thread

_MOST_ENTRIES = 12_000  # of A in one component: H_AA then takes 1.2 GB
_MOST_WORK = 1e13  # multiplications
MOST_LISTED = 20  # variables in a connected component whose states are all listed
_SINGULAR = 1e-12  # as a ratio of eigenvalues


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

    Raises
    ------
    InputError
        If the precision matrix is not positive definite, or its graph is too large.

    References
    ----------
    Ravikumar, Wainwright, Raskutti and Yu, arXiv:0811.3628.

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


class _Hessian(NamedTuple):
    """One node's Hessian, between its neighbours and the variables that could pass for them."""

    node: int
    others: Integers
    inner: Floats  # neighbours x neighbours
    outer: Floats  # others x neighbours


def neighborhood_incoherence(precision: Any, *, standardize: bool = False) -> Incoherence:
    """The neighbourhood lasso's incoherence, exactly:  1 - alpha = max |Σ_kN inv(Σ_NN)|_1.

    The maximum is over each variable's neighbourhood N and each other variable k. The result's
    `inverse_norm` is the theorem's b.

    Parameters
    ----------
    precision : matrix or Network
        The true model.
    standardize : bool
        Rescale the variables to variance 1 first.

    Returns
    -------
    Incoherence

    Raises
    ------
    InputError
        If the precision matrix is not positive definite.

    References
    ----------
    Wainwright, High-Dimensional Statistics, chapter 11.

    Examples
    --------
    >>> chain = np.linalg.inv(0.2 ** abs(np.arange(5) - np.c_[:5]))
    >>> neighborhood_incoherence(chain)
    <Incoherence holds: alpha = 0.8, 1 - alpha = 0.2 (exact)>
    """
    model = as_gaussian(precision, standardize)

    def hessians() -> Iterator[_Hessian]:
        for j, row in enumerate(model.precision):
            near, far = _split(row, j)
            if len(near):
                block = model.covariance[near].T
                yield _Hessian(j, far, block[near], block[far])

    return _worst(hessians(), model.names, "exact")


def ising_incoherence(
    couplings: Any, data: Any = None, *, fields: Any = None, coding: str = "0/1"
) -> Incoherence:
    """An Ising model's incoherence,  1 - alpha = max |J_kN inv(J_NN)|_1,  and least eigenvalue.

    J is the Fisher information of a node's logistic regression, after the unpenalised intercept
    is taken out by a Schur complement. The result's `least_eigenvalue` is that of any J_NN.

    Parameters
    ----------
    couplings : Network, fitted estimator, simulation, or matrix with a zero diagonal
    data : table, optional
        Rows from the model, such as `simulate.sample(network, 100_000)`, for an estimate. With
        none the result is exact, for connected components of at most 20 variables.
    fields : number or array, optional
        For a matrix; 0 by default.
    coding : {"0/1", "-1/+1"}
        Of a matrix, its fields and its rows, and of the eigenvalue, which is 16 times as large in
        "-1/+1". Alpha is the same in both.

    Returns
    -------
    Incoherence

    Raises
    ------
    InputError
        If the model is not Ising, or is too large for exact values and there is no data.

    References
    ----------
    Ravikumar, Wainwright and Lafferty, arXiv:1010.0311.

    Examples
    --------
    >>> chain = 0.5 * (np.eye(3, k=1) + np.eye(3, k=-1))
    >>> ising_incoherence(chain, coding="-1/+1")  # 1 - alpha = tanh(0.5)
    <Incoherence holds: alpha = 0.5379, 1 - alpha = 0.4621 (exact)>
    """
    model, unit = as_ising(couplings, fields, coding)
    parts = [part for part in components(model.weights) if len(part) > 1]
    if data is None and (largest := max(map(len, parts), default=0)) > MOST_LISTED:
        raise InputError(
            f"A connected component has {largest:,} variables, and exact values list the states of "
            f"at most {MOST_LISTED}. For an estimate, give data=simulate.sample(network, 100_000)."
        )
    rows = None if data is None else binary_rows(model, data, coding)
    # Other components are independent of a node and its neighbours, so their J_kN is 0.
    hessians = (hessian for part in parts for hessian in _information(model, unit, part, rows))
    return _worst(hessians, model.names, "exact" if rows is None else "estimate")


def _information(
    model: Network, unit: float, part: Integers, rows: Floats | None
) -> Iterator[_Hessian]:
    """`rows` and the states are 0/1, with a row for each variable."""
    couplings, fields = model.weights[part][:, part].toarray(), model.node_parameters["field"][part]
    if rows is None:
        states = np.indices((2,) * len(part), np.int8).reshape(len(part), -1).astype(float)
        upper = np.triu(couplings) + np.diag(fields)  # x² = x
        chances = special.softmax(np.einsum("ij,ij->j", states, upper @ states))
    else:
        states, chances = rows[part], np.full(rows.shape[1], 1 / rows.shape[1])
    for j, row in enumerate(couplings):
        progress.report("Computing the incoherence", j / len(part))
        near, far = _split(row, j)
        natural = fields[j] + row[near] @ states[near]
        weights = chances * special.expit(natural) * special.expit(-natural)
        # The Schur complement is a weighted covariance, for which centring one side is enough.
        means = states[near] @ weights / (weights.sum() or 1)
        block = unit**-2 * states @ ((states[near].T - means) * weights[:, np.newaxis])
        yield _Hessian(part[j], part[far], block[near], block[far])


def _split(row: Floats, j: int) -> tuple[Integers, Integers]:
    """A node's neighbours, and the other variables."""
    other = np.arange(len(row)) != j
    return np.flatnonzero(other & (row != 0)), np.flatnonzero(other & (row == 0))


def _worst(hessians: Iterable[_Hessian], names: tuple[str, ...], status: Status) -> Incoherence:
    worst, pair, inverse_norm, least = 0.0, None, 0.0, math.inf
    with one_blas_thread():
        for node, others, inner, outer in hessians:
            scale = np.sqrt(np.abs(np.outer(inner.diagonal(), inner.diagonal())))
            if not scale.all() or np.linalg.eigvalsh(inner / scale)[0] < _SINGULAR:
                raise InputError(
                    f"The neighbours of {quoted([names[node]])} are constant or determine each "
                    "other, so their Hessian has no inverse. Give more rows, or weaken the edges."
                )
            inverse = np.linalg.inv(inner)
            least = min(least, 1 / float(np.linalg.eigvalsh(inverse)[-1]))
            inverse_norm = max(inverse_norm, largest_row_sum(inverse))
            norms = np.abs(outer @ inverse).sum(axis=1)
            if norms.max(initial=0) > worst:
                worst, pair = float(norms.max()), (names[node], names[others[norms.argmax()]])
    return Incoherence(worst, pair, inverse_norm, least, status)
