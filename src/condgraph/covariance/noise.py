"""Removing measurement noise from a covariance, and repairing one that is left indefinite."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, check_known, quoted
from condgraph.core.recipe import Treatment
from condgraph.covariance.model import Covariance
from condgraph.runtime.parallel import blas_threads_for
from condgraph.solvers.linalg.dense import is_definite
from condgraph.solvers.splitting import nearest_definite

_LEAST_SIGNAL = 0.05  # of a fold's variance, where chance has left less
_FLOOR = 0.01  # the least eigenvalue of a repaired matrix
_FORMS = "Give one number, one per column, or a mapping from names to numbers"


def without_noise(
    covariance: Covariance,
    treatment: Treatment,
    unbias: float = 1.0,
    unadjusted_sd: Floats | None = None,
    strict: bool = True,
) -> Covariance:
    """The covariance less the noise's. `unbias` is the factor that makes it unbiased first.

    A reliability is a share of the variance before any covariates, whose root is `unadjusted_sd`.
    """
    names, sd = covariance.names, covariance.sd * np.sqrt(unbias)
    if treatment.noise is None:
        shares = 1 - _reliabilities(treatment.reliability, names)
        if unadjusted_sd is not None:
            shares *= np.where(covariance.constant, 0, unadjusted_sd / sd) ** 2
    else:
        noise = noise_of(treatment.noise, names)
        with np.errstate(over="ignore"):  # an infinite share is refused below
            shares = noise / sd / (sd if noise.ndim == 1 else sd[:, np.newaxis])
    shares[covariance.constant] = shares[..., covariance.constant] = 0
    if not shares.any():
        return covariance
    own = shares if shares.ndim == 1 else shares.diagonal()
    if strict and own.max() >= 1:
        j = int(own.argmax())
        raise InputError(
            f"The noise variance of {quoted([names[j]])} is {own[j]:.3g} times the variance that "
            f"there is to correct ({sd[j] ** 2:.3g}), so no penalty has a solution. Give noise as "
            "a variance, in the data's units, or leave the column out."
        )
    signal = 1 - own if strict else np.maximum(1 - own, _LEAST_SIGNAL)
    scaling = np.outer(signal**-0.5, signal**-0.5)
    matrix = covariance.correlation() - (shares if shares.ndim == 2 else 0)
    matrix *= scaling
    np.fill_diagonal(matrix, 1)
    note = (
        f"The covariance was corrected for measurement noise, {_span(own[own > 0])} of the "
        f"variance of {'every column' if own.all() else quoted(np.array(names)[own > 0])}."
    )
    corrected = replace(
        covariance,
        matrix=matrix,
        variances=np.ones(len(names)),
        scale=np.where(covariance.constant, covariance.sd, sd * np.sqrt(signal)),
        uncertainty=covariance.uncertainty.with_noise(1 / signal - 1),
    )
    shared = shares * scaling if shares.ndim == 2 else None
    return corrected.attenuated_by(signal, shared).noting(note)


def _span(shares: Floats) -> str:
    return " to ".join(dict.fromkeys(f"{share:.0%}" for share in (shares.min(), shares.max())))


def _reliabilities(given: Any, names: tuple[str, ...]) -> Floats:
    values = _by_column(given, names, "reliability", otherwise=1)
    if values.ndim == 2 or not ((values > 0) & (values <= 1)).all():
        raise InputError(f"A reliability must be above 0 and at most 1. {_FORMS}.")
    return values


def noise_of(given: Any, names: tuple[str, ...]) -> Floats:
    """The user's noise as variances or as a matrix, in the order of `names`."""
    values = _by_column(given, names, "noise", otherwise=0)
    variances = values if values.ndim == 1 else values.diagonal()
    if not np.isfinite(values).all() or (variances < 0).any():
        raise InputError("noise holds a negative variance, a gap or an infinity. Correct it.")
    if values.ndim == 1:
        return values
    sd = np.sqrt(np.where(variances > 0, variances, 1))
    correlation = values / np.outer(sd, sd)
    if np.abs(correlation - correlation.T).max() > 1e-6 or not is_definite(correlation, 1e-6):
        raise InputError(
            "The noise matrix is not a covariance: it must be symmetric and positive semidefinite. "
            "Correct it, or give only its diagonal."
        )
    return (values + values.T) / 2


def _by_column(given: Any, names: tuple[str, ...], what: str, otherwise: float) -> Floats:
    """A vector or a matrix in the order of `names`. Whatever has labels is matched by them."""
    size = len(names)
    if isinstance(given, Mapping):
        given = pd.Series(list(given.values()), list(map(str, given)), object)
    if isinstance(given, pd.Series | pd.DataFrame) and given.keys().inferred_type != "integer":
        given = _by_label(given, names, what, otherwise)
    try:
        values = np.array(given, float)
    except (TypeError, ValueError):
        raise InputError(f"{what} holds something that is not a number. {_FORMS}.") from None
    if values.shape not in ((), (size,), (size, size)):
        raise InputError(
            f"{what} has shape {values.shape}, and there are {size:,} variables. {_FORMS}."
        )
    return values if values.ndim else np.full(size, values)


def _by_label(given: Any, names: tuple[str, ...], what: str, otherwise: float) -> Any:
    labels = pd.Index(list(map(str, given.keys())))
    check_known(labels, names, f"column for {what}")
    if labels.has_duplicates or len(labels) != len(given):
        raise InputError(f"{what} must name each column once, and a matrix must be square.")
    if set(given.index) == set(given.keys()):  # a matrix's rows may be in another order
        given = given.loc[given.keys()]
    values = np.full((len(names),) * given.ndim, otherwise, object)
    values[np.ix_(*[pd.Index(names).get_indexer(labels)] * given.ndim)] = given.to_numpy()
    return values


def projected(covariance: Covariance) -> Covariance:
    """The matrix itself if it is definite, else the nearest in its largest change."""
    correlation = covariance.shared_correlation
    with blas_threads_for(len(correlation)):
        if is_definite(correlation, -1e-9):
            return covariance
        matrix, distance = nearest_definite(correlation, _FLOOR)
    repaired = replace(
        covariance, matrix=matrix, variances=np.ones(len(matrix)), scale=covariance.sd
    )
    return repaired.noting(
        "The correlation matrix was not positive definite, and was replaced by the nearest one "
        f"with eigenvalues of at least {_FLOOR}. No correlation moved by more than {distance:.3g}."
    )
