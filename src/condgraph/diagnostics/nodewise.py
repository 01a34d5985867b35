"""The incoherence of nodewise methods: the neighbourhood lasso, and logistic regressions."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError, quoted
from condgraph.diagnostics.findings import Incoherence, Status
from condgraph.diagnostics.spins import Ising, as_ising
from condgraph.diagnostics.truths import as_gaussian, components, largest_row_sum
from condgraph.runtime import progress
from condgraph.runtime.threads import one_blas_thread

MOST_LISTED = 20  # variables in a connected component whose states are all listed
_SINGULAR = 1e-12  # as a ratio of eigenvalues


class _Hessian(NamedTuple):
    """One node's Hessian, between its neighbours and the variables that could pass for them."""

    node: int
    others: Integers
    inner: Floats  # neighbours x neighbours
    outer: Floats  # others x neighbours


def neighborhood_incoherence(precision: Any, *, standardize: bool = False) -> Incoherence:
    """The neighbourhood lasso's incoherence, exactly:  1 - alpha = max |Σ_kN inv(Σ_NN)|_1.

    The maximum is over each variable's neighbourhood N and each other variable k. The result's
    `inverse_norm` is the theorem's b. The parameters are those of `incoherence`.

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

    Examples
    --------
    >>> chain = 0.5 * (np.eye(3, k=1) + np.eye(3, k=-1))
    >>> ising_incoherence(chain, coding="-1/+1")  # 1 - alpha = tanh(0.5)
    <Incoherence holds: alpha = 0.5379, 1 - alpha = 0.4621 (exact)>
    """
    model = as_ising(couplings, fields, coding)
    parts = [part for part in components(model.couplings) if len(part) > 1]
    if data is None and (largest := max(map(len, parts), default=0)) > MOST_LISTED:
        raise InputError(
            f"A connected component has {largest:,} variables, and exact values list the states of "
            f"at most {MOST_LISTED}. For an estimate, give data=simulate.sample(network, 100_000)."
        )
    rows = None if data is None else model.read(data)
    # Other components are independent of a node and its neighbours, so their J_kN is 0.
    hessians = (hessian for part in parts for hessian in _information(model, part, rows))
    return _worst(hessians, model.names, "exact" if rows is None else "estimate")


def _information(model: Ising, part: Integers, rows: Floats | None) -> Iterator[_Hessian]:
    """`rows` and the states are 0/1, with a row for each variable."""
    couplings, fields = model.couplings[part][:, part].toarray(), model.fields[part]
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
        block = model.curvature * states @ ((states[near].T - means) * weights[:, np.newaxis])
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
