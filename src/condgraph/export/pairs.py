"""A set's tables of pairs, as people read them: with the weights that their numbers are about."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats
from condgraph.core.network import Network
from condgraph.core.network_set import NetworkSet

_MOST_GROUPS = 8  # that get a column each


def differences_with_weights(networks: NetworkSet, table: pd.DataFrame) -> pd.DataFrame:
    """These rows of `differences`, and each group's weight or, of many groups, their range."""
    weights = _weights(networks.values(), table)
    columns = {f"In {name}": own for name, own in zip(networks, weights, strict=True)}
    if len(networks) > _MOST_GROUPS:
        columns = {"Lowest weight": weights.min(axis=0), "Highest weight": weights.max(axis=0)}
        columns["Groups with the edge"] = np.count_nonzero(weights, axis=0)
    return table[["source", "target"]].assign(Probability=table["probability"], **columns)


def variation_with_means(networks: NetworkSet, table: pd.DataFrame) -> pd.DataFrame:
    """These rows of `variation`, and the effects that they vary around."""
    shown = table.filter(["source", "target", "lag"]).rename(columns={"lag": "Lag"})
    if lagged := [network for network in networks.values() if network.directed]:
        lags = np.asarray(table.get("lag", 1)).clip(1, len(lagged)) - 1
        shown["Mean effect"] = _weights(lagged, table)[lags, np.arange(len(table))]
    return shown.assign(**{"Standard deviation": table["sd"]})


def _weights(networks: Iterable[Network], table: pd.DataFrame) -> Floats:
    """A row for each network, with its weight at each of these pairs."""
    names = pd.Index((networks := list(networks))[0].names)
    ends: Any = tuple(names.get_indexer(pd.Index(table[end])) for end in ("source", "target"))
    return np.array([network.weights[ends] if len(table) else [] for network in networks])
