"""What a bootstrap found: intervals for edges, for centralities and for their differences."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError, one_of, quoted
from condgraph.core.network import Network
from condgraph.inference.draws import edges_of, ends_of, weights_at

_QUANTILES = (0.025, 0.975)
_MOST_COMPARED = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """The result of `bootstrap_edges`. Every interval spans the middle 95% of the resamples.

    Attributes
    ----------
    network : Network
        The fit to the whole table. Its edges have `inclusion`, `low` and `high`, and
        `info["bootstrap"]` counts what was done about awkward draws.
    """

    network: Network
    _edges: pd.DataFrame
    _tracked: Integers
    _edge_draws: Floats
    _nodes: pd.DataFrame
    _node_draws: dict[str, Floats]

    def edges(self) -> pd.DataFrame:
        """`source`, `target`, `weight`, `inclusion`, `low` and `high`, strongest first.

        `inclusion` is the share of resamples that have the edge. It is neither a p-value nor the
        probability that the edge is real. Pairs that only resamples join follow, with weight 0.
        """
        return self._edges.copy()

    def nodes(self) -> pd.DataFrame:
        """By name, each centrality in the whole table's network, with its `_low` and `_high`."""
        table: dict[str, Any] = {}
        for name, draws in self._node_draws.items():
            low, high = np.quantile(draws, _QUANTILES, axis=0)
            table |= {name: self._nodes[name], f"{name}_low": low, f"{name}_high": high}
        return pd.DataFrame(table, self._nodes.index)

    def edge_differences(self, edges: Iterable[tuple[str, str]] | None = None) -> pd.DataFrame:
        """For every two of these edges: `difference`, `low`, `high`, and whether that excludes 0.

        By default, the network's edges, up to the 1,000 strongest. As in bootnet, `significant` is
        not corrected for the number of comparisons.
        """
        names, own = self.network.names, edges_of(self.network)
        if edges is None:
            weights = weights_at(self._tracked, *own)
            order = np.argsort(-np.abs(weights), kind="stable")
            codes = self._tracked[order[: np.count_nonzero(weights)]]
        else:
            codes = np.array([self._code(edge) for edge in edges], np.intp)
        labels = [f"{a} -- {b}" for a, b in zip(*ends_of(codes, names).values(), strict=True)]
        draws = self._edge_draws[:, np.searchsorted(self._tracked, codes)]
        return _differences(labels, weights_at(codes, *own), draws)

    def centrality_differences(
        self, measure: str = "strength", nodes: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """The same for a centrality of every two nodes; by default, of the 1,000 most central."""
        measure = one_of(self._node_draws, measure, "measure")
        values = self._nodes[measure].to_numpy(float)
        strongest = np.argsort(-values, kind="stable")[:_MOST_COMPARED]
        chosen = strongest if nodes is None else self._positions(nodes)
        labels = [self.network.names[j] for j in chosen]
        return _differences(labels, values[chosen], self._node_draws[measure][:, chosen])

    def _positions(self, names: Iterable[str]) -> Integers:
        names = [names] if isinstance(names, str) else [str(name) for name in names]
        if unknown := [name for name in names if name not in self._nodes.index]:
            raise InputError(
                f"There is no variable {quoted(unknown)}. Choose from {quoted(self._nodes.index)}."
            )
        return self._nodes.index.get_indexer(pd.Index(names))

    def _code(self, edge: Any) -> int:
        ends = np.unique(self._positions(edge))
        if len(ends) != 2:
            raise InputError(f"{edge!r} is not an edge. Give a list of pairs of names.")
        if (code := int(ends @ [len(self._nodes), 1])) not in self._tracked:
            raise InputError(
                f"The draws of {edge!r} were not kept. In a network this large, choose among its "
                f"{len(self._tracked):,} strongest edges."
            )
        return code

    def __repr__(self) -> str:
        return f"<Bootstrap: {len(self._edge_draws):,} resamples of {self.network!r}>"


def edge_table(network: Network, pairs: Integers, columns: dict[str, Floats]) -> pd.DataFrame:
    """The network's edges and these pairs, with the pairs' columns."""
    own = edges_of(network)
    codes = np.union1d(own[0], pairs)
    table = {"weight": weights_at(codes, *own)}
    table |= {name: weights_at(codes, pairs, column) for name, column in columns.items()}
    order = np.lexsort((-table["inclusion"], -np.abs(table["weight"])))
    ends = ends_of(codes[order], network.names)
    return pd.DataFrame(ends | {name: column[order] + 0.0 for name, column in table.items()})


def _differences(labels: list[str], values: Floats, draws: Floats) -> pd.DataFrame:
    (first, second), draws = np.triu_indices(len(labels), 1), np.ascontiguousarray(draws.T)
    # Sorting is quicker than the partial sorts of np.quantile.
    position = np.multiply(_QUANTILES, draws.shape[1] - 1)
    below, above, bounds = position.astype(int), np.ceil(position).astype(int), [np.empty((0, 2))]
    for j in range(len(labels)):
        ranked = np.sort(draws[j] - draws[j + 1 :])
        bounds.append(ranked[:, below] + (position - below) * (ranked[:, above] - ranked[:, below]))
    (low, high), names = np.concatenate(bounds).T, pd.Index(labels)
    return pd.DataFrame(
        {
            "first": names[first],
            "second": names[second],
            "difference": values[first] - values[second],
            "low": low,
            "high": high,
            "significant": (low > 0) | (high < 0),
        }
    )
