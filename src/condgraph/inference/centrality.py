"""How central each node is, as qgraph's `centrality` defines it, and how much it bridges."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError, one_of
from condgraph.core.network import Network
from condgraph.inference import paths

LOCAL = ("degree", "strength", "expected_influence", "bridge_strength", "bridge_expected_influence")
MEASURES = (
    *LOCAL[:3],
    "closeness",
    "harmonic_closeness",
    "betweenness",
    *LOCAL[3:],
    "bridge_closeness",
    "bridge_betweenness",
)


@dataclass(frozen=True, eq=False)
class Centralities:
    """Some measures, to be taken of many networks on the same nodes and communities."""

    measures: tuple[str, ...]
    community: Integers

    @classmethod
    def of(
        cls,
        size: int,
        measures: Iterable[str] | None,
        communities: "pd.Series[Any] | None",
        default: Iterable[str] = MEASURES,
    ) -> Self:
        """The measures asked for, or those of `default` that the communities allow."""
        if measures is None:
            measures = [m for m in default if communities is not None or "bridge" not in m]
        asked = [measures] if isinstance(measures, str) else measures
        names = tuple(dict.fromkeys(one_of(MEASURES, name, "A measure") for name in asked))
        if communities is not None:
            return cls(names, pd.factorize(communities)[0].astype(np.intp))
        if any("bridge" in name for name in names):
            raise InputError('Bridge measures need communities. Give them, or give "detect".')
        return cls(names, np.zeros(size, np.intp))

    def __call__(self, network: Network, n_jobs: int | None = None) -> Floats:
        """A row for each measure, and a column for each node."""
        found = self._local(network)
        if not found.keys() >= set(self.measures):
            found |= self._along_paths(network, n_jobs)
        return np.array([found[name] for name in self.measures]).reshape(-1, len(network.names))

    def table(self, network: Network, n_jobs: int | None = None) -> pd.DataFrame:
        names = pd.Index(network.names, name="name")
        table = pd.DataFrame(self(network, n_jobs).T, names, list(self.measures))
        return table.astype({"degree": int}) if "degree" in table else table

    def _local(self, network: Network) -> dict[str, Floats]:
        weights, size = network.weights, len(network.names)
        degree = np.diff(weights.indptr)
        node = np.repeat(np.arange(size), degree)
        across = weights.data * (self.community[node] != self.community[weights.indices])
        terms = np.abs(weights.data), weights.data, np.abs(across), across
        sums = [np.bincount(node, term, size) for term in terms]
        return dict(zip(LOCAL, [degree.astype(float), *sums], strict=True))

    def _along_paths(self, network: Network, n_jobs: int | None) -> dict[str, Floats]:
        sums = paths.path_sums(network.weights, self.community, n_jobs)
        distances = sums[[paths.DISTANCE, paths.DISTANCE_ACROSS]]
        inverse = 1 / np.where(distances > 0, distances, np.inf)
        outsiders = len(self.community) - np.bincount(self.community)[self.community]
        return {
            "closeness": inverse[0],
            "harmonic_closeness": sums[paths.NEARNESS],
            "betweenness": sums[paths.THROUGH],
            "bridge_closeness": inverse[1] * outsiders,
            "bridge_betweenness": sums[paths.THROUGH_ACROSS],
        }
