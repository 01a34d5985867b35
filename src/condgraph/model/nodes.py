"""An Ising, Potts, Poisson or mixed network as one regression per variable.

Unlike a joint distribution, these always exist. Variables are known by their column, and a
constant one has no node.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.discrete import parameter_tables
from condgraph.core.errors import InputError
from condgraph.core.network import Network
from condgraph.model.distributions import Distribution, Levels, Normal, Poisson, TruncatedPoisson


@dataclass(frozen=True, eq=False)
class Node:
    """One variable's regression on the statistics of all: an array with a column per row."""

    distribution: Distribution
    own: slice  # among the statistics
    field: Floats
    neighbours: list[int]
    predictors: Integers  # their statistics
    couplings: Floats

    def natural(self, statistics: Floats, offset: Floats, rows: Integers) -> Floats:
        """The natural parameters in these rows. `offset` is every row's log exposure."""
        natural = self.field + self.couplings @ statistics[self.predictors[:, np.newaxis], rows]
        return natural + offset[rows] if isinstance(self.distribution, Poisson) else natural


def nodes_of(network: Network) -> dict[int, Node]:
    try:
        return dict(_nodes(network))
    except (KeyError, ValueError) as error:
        raise InputError(
            f"This network is not a whole {network.info['family']} model: a parameter is missing "
            f"or of the wrong shape ({error}). Give a fitted network, or one saved as .json."
        ) from None


def statistics_of(nodes: dict[int, Node], values: Floats) -> Floats:
    """The statistics of a table's rows, with NaN for a gap."""
    parts = [
        np.where(np.isnan(values[:, j]), np.nan, node.distribution.statistics(values[:, j]))
        for j, node in nodes.items()
    ]
    return np.vstack([np.empty((0, len(values))), *parts])


def predictors_of(nodes: dict[int, Node], values: Floats, reference: Floats) -> Floats:
    """The statistics of some rows, with each gap at its mean among the `reference` rows.

    A variable that those lack is at what the network expects, given the others' means.
    """
    statistics = statistics_of(nodes, values)
    if not (gaps := np.isnan(statistics)).any():
        return statistics
    known = statistics if reference is values else statistics_of(nodes, reference)
    counts = np.count_nonzero(~np.isnan(known), axis=1)
    means = (np.nansum(known, axis=1) / np.maximum(counts, 1))[:, np.newaxis]
    for node in nodes.values():
        if not counts[node.own].any():
            natural = node.natural(means, np.zeros(1), np.zeros(1, np.intp))
            means[node.own] = node.distribution.expected(natural)
    return np.where(gaps, means, statistics)


def _nodes(network: Network) -> Iterator[tuple[int, Node]]:
    kinds, tables = network.info["kinds"], parameter_tables(network)
    columns = {name: j for j, name in enumerate(network.names) if kinds[name] != "constant"}
    widths = [len(tables[name,]) for name in columns]
    own = dict(zip(columns, pairwise(np.cumsum([0, *widths]).tolist()), strict=True))
    edges: dict[str, dict[str, Floats]] = {name: {} for name in columns}
    for source, target in (key for key in tables if len(key) == 2):
        edges[source][target] = tables[source, target]
        edges[target][source] = tables[source, target].T
    for name, j in columns.items():
        field = tables[name,][:, np.newaxis]
        predictors = np.array([k for other in edges[name] for k in range(*own[other])], np.intp)
        couplings = np.hstack([field[:, :0], *edges[name].values()])
        neighbours = [columns[other] for other in edges[name]]
        distribution, span = _distribution(network, j), slice(*own[name])
        yield j, Node(distribution, span, field, neighbours, predictors, couplings)


def _distribution(network: Network, j: int) -> Distribution:
    name, info = network.names[j], network.info
    if name in info["levels"]:
        return Levels(tuple(info["levels"][name]))
    if info["kinds"][name] != "count":
        return Normal(float(network.node_parameters["residual_sd"][j]))
    return Poisson() if info.get("max_count") is None else TruncatedPoisson(info["max_count"])
