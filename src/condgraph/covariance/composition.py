"""Compositions: rows in which only the ratios between the columns mean anything."""

from dataclasses import replace

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset, Kind
from condgraph.core.errors import InputError, quoted
from condgraph.covariance.model import Covariance
from condgraph.covariance.pilot import refitted_precision

_ROUNDS = 10
_TOTALS_UP_TO = 1000  # parts; centring adds partial correlations of about 1 / p


def centred_log_ratio(dataset: Dataset) -> Dataset:
    """The logarithms, less each row's mean.

    If there are zeros, the least positive value is first added to every cell: for counts, 1.
    """
    values = dataset.values
    if len(wrong := np.argwhere(~(values >= 0))):
        row, j = wrong[0]
        found = "a gap" if np.isnan(values[row, j]) else f"{values[row, j]:g}"
        raise InputError(
            f"{quoted([dataset.names[j]])} has {found} in row {row} (counting from 0), and a "
            "composition is made of counts or shares. Write 0 where nothing was counted, and leave "
            "out columns that are not parts of the whole."
        )
    added = 0 if values.all() else values.min(initial=1, where=values > 0)
    logs = np.log(values + added)
    logs -= logs.mean(axis=1, keepdims=True)
    kinds: tuple[Kind, ...] = ("continuous",)
    return replace(dataset, values=logs, kinds=kinds * len(dataset.names))


def log_ratios_of_present(dataset: Dataset) -> Dataset:
    """The same, but a part that was never counted stays constant, not a mirror of the totals."""
    ratios = centred_log_ratio(dataset)
    ratios.values[:, ~dataset.values.any(axis=0)] = 0
    return ratios


def with_unknown_totals(covariance: Covariance) -> Covariance:
    """From the covariance of centred log-ratios, that of the logarithms of the amounts themselves.

    The ratios sum to 0, which alone joins every pair. EM undoes that, with each row's mean
    logarithm as missing data: under a precision K it has variance 1 / 1'K1.
    """
    note, parts = "The columns are centred log-ratios", np.flatnonzero(~covariance.constant)
    if not 0 < len(parts) <= _TOTALS_UP_TO:
        return covariance.noting(f"{note}.")
    block, scale = np.ix_(parts, parts), covariance.scale.copy()
    ratios = covariance.matrix[block] * np.outer(scale[parts], scale[parts])
    amounts = _expected(ratios, 1 / ratios.diagonal())
    for done in range(_ROUNDS - 1):
        # EM is quick under a sparse model, so the first ones are sparser. Shrunken weights would
        # leave the totals too variable, and so join every pair after all.
        error = max(covariance.errors.rows**-0.5, 0.08 * 0.8**done)
        amounts = _expected(ratios, refitted_precision(amounts, error).sum(axis=1))
    matrix, scale[parts] = np.eye(len(scale)), np.sqrt(amounts.diagonal())
    matrix[block] = amounts / np.outer(scale[parts], scale[parts])
    np.fill_diagonal(matrix, 1)
    restored = replace(covariance, matrix=matrix, scale=scale)
    return restored.noting(f"{note}, with each row's unknown total integrated out by EM.")


def _expected(ratios: Floats, pull: Floats) -> Floats:
    """The covariance of the logarithms, under a precision whose rows sum to `pull`."""
    weights, unsure = pull / pull.sum(), 1 / pull.sum()
    shift = ratios @ weights
    amounts = ratios - np.add.outer(shift, shift) + shift @ weights + unsure
    np.fill_diagonal(amounts, np.maximum(amounts.diagonal(), unsure))  # ratios may be indefinite
    return amounts
