"""How well a discrete or mixed network predicts each cell of a table from the rest of its row."""

import numpy as np
from scipy import stats
from scipy.special import gammaln, log_softmax, logsumexp

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.network import Network


def pseudo_log_likelihood(network: Network, dataset: Dataset) -> float:
    """The mean over rows of the sum of the seen cells' conditional log probabilities.

    A level that the network does not have counts as a gap, and a missing predictor as its mean.
    """
    names, tables = network.names, _tables(network)
    seen = {name: _statistics(network, dataset, j) for j, name in enumerate(names)}
    filled = {name: _filled(statistics) for name, statistics in seen.items()}
    natural = {name: np.tile(tables[name,], (len(dataset.values), 1)) for name in names}
    for key, table in tables.items():
        if len(key) == 2:
            natural[key[0]] += filled[key[1]] @ table.T
            natural[key[1]] += filled[key[0]] @ table

    total = np.zeros(len(dataset.values))
    for j, name in enumerate(names):
        kind, x, eta = network.info["kinds"][name], seen[name], natural[name]
        if kind == "constant":
            continue
        if name in network.info["levels"]:
            cells = (x * log_softmax(eta, axis=1)).sum(axis=1)
        elif kind == "count":
            offset = 0 if dataset.log_exposure is None else dataset.log_exposure
            cells = _count_log_probability(x[:, 0], eta[:, 0] + offset, network.info["max_count"])
        else:
            sd = network.node_parameters["residual_sd"][j]
            cells = stats.norm.logpdf(x[:, 0], eta[:, 0] * sd**2, sd)
        total += np.where(np.isnan(x[:, 0]), 0, cells)
    return float(np.average(total, weights=dataset.weights))


def _tables(network: Network) -> dict[tuple[str, ...], Floats]:
    """Every family's parameters in the layout of `Network.tables`."""
    if network.tables:
        return dict(network.tables)
    levels = network.info["levels"]
    basis = {
        name: np.arange(len(levels[name])) if name in levels else np.ones(1)
        for name in network.names
    }
    fields = zip(network.names, network.node_parameters["field"], strict=True)
    tables: dict[tuple[str, ...], Floats] = {(name,): field * basis[name] for name, field in fields}
    for source, target, weight in network.edges().itertuples(index=False):
        tables[source, target] = weight * np.outer(basis[source], basis[target])
    return tables


def _statistics(network: Network, dataset: Dataset, j: int) -> Floats:
    """A numeric column, or indicators of a discrete one's levels; NaN in a gap."""
    column, levels = dataset.values[:, j], network.info["levels"].get(network.names[j])
    if levels is None:
        return column[:, np.newaxis]
    present = np.unique(column[~np.isnan(column)])
    value_of = dict(zip(dataset.level_names(j, present), present, strict=True))
    indicators = column[:, np.newaxis] == [value_of.get(level, np.nan) for level in levels]
    return np.where(indicators.any(axis=1, keepdims=True), indicators, np.nan)


def _filled(statistics: Floats) -> Floats:
    gaps = np.isnan(statistics)
    means = np.nansum(statistics, axis=0) / np.maximum((~gaps).sum(axis=0), 1)
    return np.where(gaps, means, statistics)


def _count_log_probability(x: Floats, eta: Floats, top: int | None) -> Floats:
    if top is None:
        return x * eta - gammaln(x + 1) - np.exp(np.minimum(eta, 700))
    counts = np.arange(top + 1)
    normaliser = logsumexp(np.outer(eta, counts) - gammaln(counts + 1), axis=1)
    return np.where(x > top, -np.inf, x * eta - gammaln(x + 1) - normaliser)
