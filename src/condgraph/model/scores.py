"""How well a network predicts rows that it was not fitted to."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from condgraph.core import gaussian
from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.network import Network
from condgraph.model.checks import is_gaussian, require_gaussian, require_model
from condgraph.model.nodes import nodes_of, predictors_of
from condgraph.model.rows import Rows, read_rows
from condgraph.runtime.threads import blas_threads_for


def log_likelihood(network: Network, rows: Any) -> "pd.Series[float]":
    """Each row's log density under a Gaussian network, with its gaps integrated out.

    `rows` is a dict, a path, a frame or an array. The mean is an estimator's `score`.

    Examples
    --------
    >>> from condgraph import simulate
    >>> network = simulate.gaussian("chain", 2, 10, weights=0.6, diagonal=1).network
    >>> log_likelihood(network, [[1, 1], [1, -1]]).round(2).tolist()
    [-2.46, -3.66]
    """
    require_gaussian(network, "pseudo_log_likelihood")
    read = read_rows(network, rows)
    with blas_threads_for(len(network.names)):
        densities = gaussian.log_densities(network, read.values)
    return pd.Series(densities, read.index, name="log_likelihood")


def pseudo_log_likelihood(
    network: Network, rows: Any, *, exposure: Any = None
) -> "pd.Series[float]":
    """For each row, the sum of its seen cells' log probabilities given the rest, in any family.

    A Gaussian network integrates gaps out. In the others, as in fitting, a missing predictor counts
    as its mean among `rows`. `rows` and `exposure` are as in `conditional`.

    Examples
    --------
    >>> from condgraph import simulate
    >>> network = simulate.ising("chain", 2, 10).network
    >>> pseudo_log_likelihood(network, [[1, 1], [1, 0]]).round(1).tolist()
    [-0.9, -2.0]
    """
    require_model(network)
    read = read_rows(network, rows, exposure)
    read.warn_of_strange_levels()
    return pd.Series(_by_row(read), read.index, name="pseudo_log_likelihood")


def mean_pseudo_log_likelihood(network: Network, dataset: Dataset) -> float:
    """The weighted mean, for a table whose columns are the network's variables in order."""
    renamed = dict(zip(dataset.names, network.names, strict=True))
    labels = {renamed[name]: levels for name, levels in dataset.labels.items()}
    rows = read_rows(network, replace(dataset, names=network.names, labels=labels))
    return float(np.average(_by_row(rows), weights=dataset.weights))


def _by_row(rows: Rows) -> Floats:
    if is_gaussian(rows.network):
        with blas_threads_for(len(rows.network.names)):
            mean, sd = gaussian.conditionals(rows.network, rows.values)
        return np.nansum(stats.norm.logpdf(rows.values, mean, sd), axis=1)
    nodes, total = nodes_of(rows.network), np.zeros(len(rows.values))
    statistics = predictors_of(nodes, rows.values, rows.values)
    for j, node in nodes.items():
        seen = np.flatnonzero(~np.isnan(rows.values[:, j]))
        natural = node.natural(statistics, rows.offset, seen)
        total[seen] += node.distribution.log_probability(rows.values[seen, j], natural)
    return total
