"""Compositions: rows in which only the ratios between the columns mean anything."""

from dataclasses import replace

import numpy as np

from condgraph.core.dataset import Dataset, Kind
from condgraph.core.errors import InputError, quoted
from condgraph.covariance.model import Covariance
from condgraph.covariance.pilot import pilot_precision

_ROUNDS = 16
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


def with_unknown_totals(covariance: Covariance) -> Covariance:
    """From the covariance of centred log-ratios, that of the logarithms of the amounts themselves.

    The ratios sum to 0, which alone joins every pair. EM undoes that, with each row's mean
    logarithm as missing data: under a precision K it has variance 1 / 1'K1.
    """
    note = "The columns are centred log-ratios"
    if len(covariance.names) > _TOTALS_UP_TO:
        return covariance.noting(f"{note}.")
    ratios = covariance.matrix * np.outer(covariance.scale, covariance.scale)
    precision = np.diag(1 / ratios.diagonal())
    for done in range(_ROUNDS):
        pull = precision.sum(axis=1)
        shift = ratios @ pull / pull.sum()
        matrix = ratios - np.add.outer(shift, shift) + (shift @ pull + 1) / pull.sum()
        if done < _ROUNDS - 1:  # EM is quick under a sparse model, so the first ones are sparser
            precision = pilot_precision(matrix, max(covariance.errors.rows**-0.5, 0.2 * 0.65**done))
    sd = np.sqrt(matrix.diagonal())
    matrix /= np.outer(sd, sd)
    np.fill_diagonal(matrix, 1)
    restored = replace(covariance, matrix=matrix, scale=sd, constant=np.zeros(len(sd), bool))
    return restored.noting(f"{note}, with each row's unknown total integrated out by EM.")
