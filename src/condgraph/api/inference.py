"""How far a network can be trusted: centralities, resampling and comparison."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from condgraph.core.network import Network
from condgraph.inference.centrality import Centralities
from condgraph.inference.communities import communities_of


def node_table(
    network: Network,
    *,
    communities: Any = "detect",
    measures: Iterable[str] | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> pd.DataFrame:
    """Each variable's centralities, community and bridge measures, indexed by name."""
    labels = None if communities is None else communities_of(network, communities, random_state)
    table = Centralities.of(len(network.names), measures, labels).table(network, n_jobs)
    return table if labels is None else table.assign(community=labels)
