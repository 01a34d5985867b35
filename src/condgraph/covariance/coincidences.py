"""A limit on the evidence from columns that hold little: rare answers, and a handful of rows.

Two such columns can match exactly by chance, and a Gaussian test takes that for proof. But if a
column's values can be put in only A orders, no permutation test gives a p-value below 1 / A.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import gammaln, ndtri_exp

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.dataset import Dataset
from condgraph.covariance.model import Covariance
from condgraph.solvers.least_squares import DETERMINED

_AMPLE = 20.0  # the logarithm of so many orders that no match is chance
_AMPLE_ROWS = 13  # distinct values, which have as many
_FIRST_PAIRS = 128  # of rows
_CHANCE_MATCHES = 0.1  # expected among all the pairs


def within_chance(covariance: Covariance, dataset: Dataset) -> Covariance:
    """Lower the efficiency of the pairs whose correlation claims more than a permutation could.

    A column whose exact match would be expected somewhere in the table gives no evidence at all.
    """
    uncertainty, size = covariance.uncertainty, len(covariance.names)
    is_short = len(dataset.values) - covariance.preprocessor.n_missing < _AMPLE_ROWS
    is_tied = (np.array(dataset.kinds) != "continuous") | covariance.ranked | covariance.ordinal
    columns = np.flatnonzero((is_short | is_tied) & ~covariance.constant)
    # Each two unequal values double the orders, so the first rows clear most columns.
    half = min(len(dataset.values) // 2, _FIRST_PAIRS)
    one, other = dataset.values[:half, columns], dataset.values[half : 2 * half, columns]
    columns = columns[math.log(2) * ((one < other) | (one > other)).sum(axis=0) < _AMPLE]
    if not len(columns):
        return covariance
    orders = _log_orders(dataset.values[:, columns])
    columns, orders = columns[orders < _AMPLE], orders[orders < _AMPLE]
    if not len(columns):
        return covariance
    is_mute = orders < _fewest_log_orders(size)
    limits = np.where(is_mute, 0, ndtri_exp(-orders) ** 2)  # on the square of a z-score
    inflation = 1 + uncertainty.noise if len(uncertainty.noise) else np.ones(size)
    squares = covariance.matrix[columns] ** 2 / np.outer(inflation[columns], inflation)
    claimed = -uncertainty.rows * np.log1p(-np.clip(squares, DETERMINED, 1 - DETERMINED))
    most = np.full((size, size), np.inf, np.float32)
    most[columns] = limits[:, np.newaxis] / claimed
    known = uncertainty.pair_efficiency if len(uncertainty.pair_efficiency) else np.float32(1)
    efficiency = np.minimum(np.minimum(most, most.T), known)
    return replace(covariance, uncertainty=uncertainty._replace(pair_efficiency=efficiency))


def match_by_chance(values: Floats) -> Booleans:
    """The columns whose exact match would be expected somewhere in the table."""
    return _log_orders(values) < _fewest_log_orders(values.shape[1])


def _fewest_log_orders(n_columns: int) -> float:
    return math.log(max(math.comb(n_columns, 2), 1) / _CHANCE_MATCHES)


def _log_orders(values: Floats) -> Floats:
    """The logarithm of the number of distinct orders of each column's seen values."""
    ordered, places = np.sort(values, axis=0), np.arange(len(values))[:, np.newaxis]
    is_new = np.diff(ordered, axis=0, prepend=np.nan) != 0
    place_in_tie = 1 + places - np.maximum.accumulate(is_new * places, axis=0)
    n_seen = (~np.isnan(values)).sum(axis=0)
    return np.asarray(gammaln(n_seen + 1) - np.log(place_in_tie).sum(axis=0))
