"""What a bootstrap found: intervals for edges, for centralities and for their differences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.errors import InputError, one_of, quoted
from condgraph.core.meaning import joint
from condgraph.core.network import Network
from condgraph.core.report import DifferenceTests
from condgraph.inference.draws import edges_of, ends_of, weights_at
from condgraph.runtime.parallel import parallel_map

TAIL = 0.025
_BATCH = 100_000  # weights that may wait to be merged
_ALL_CORES_FROM = 2e6  # differences to sort
_MOST_COMPARED = 1000
_MOST_DRAWN = 100  # edges or nodes, in a picture of their differences


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """The result of `bootstrap_edges`. Every interval spans the middle 95% of the resamples.

    With fewer than 100 subjects or stretches of time it spans more, as Student's interval does,
    and so it does if rows were divided by their volatility.

    Attributes
    ----------
    network : Network
        The fit to the whole table. Its edges have `inclusion`, `low` and `high`, and
        `info["bootstrap"]` counts what was done about awkward draws.

    References
    ----------
    Epskamp, Borsboom and Fried (2018). Estimating psychological networks and their accuracy: a
    tutorial paper. Behavior Research Methods 50, 195-212.
    """

    network: Network
    _edges: pd.DataFrame
    _tracked: Integers
    _edge_draws: Floats
    _nodes: pd.DataFrame
    _node_draws: dict[str, Floats]
    _tail: float = TAIL

    def edges(self) -> pd.DataFrame:
        """Each edge's interval, strongest first. Pairs that only resamples join have weight 0.

        Returns
        -------
        DataFrame
            `source`, `target`, `weight`, `inclusion`, `low` and `high`. `inclusion` is the share
            of resamples that have the edge: neither a p-value nor the probability that it is real.
        """
        return self._edges.copy()

    def nodes(self) -> pd.DataFrame:
        """Each node's intervals.

        Returns
        -------
        DataFrame
            By name, each centrality in the whole table's network, with its `_low` and `_high`.
        """
        table: dict[str, Any] = {}
        for name, draws in self._node_draws.items():
            low, high = np.quantile(draws, (self._tail, 1 - self._tail), axis=0, method="weibull")
            table |= {name: self._nodes[name], f"{name}_low": low, f"{name}_high": high}
        return pd.DataFrame(table, self._nodes.index)

    def edge_differences(self, edges: Iterable[tuple[str, str]] | None = None) -> pd.DataFrame:
        """Test every two edges for a difference in weight.

        Parameters
        ----------
        edges : list of pairs of names, optional
            By default the network's edges, up to the 1,000 strongest.

        Returns
        -------
        DataFrame
            `first`, `second`, `difference`, `low`, `high`, and `significant` if that excludes 0.
            As in bootnet, this is not corrected for the number of comparisons.

        Raises
        ------
        InputError
            If a name is unknown, or an edge's draws were not kept.
        """
        names, own = self.network.names, edges_of(self.network)
        if edges is None:
            weights = weights_at(self._tracked, *own)
            order = np.argsort(-np.abs(weights), kind="stable")
            codes = self._tracked[order[: np.count_nonzero(weights)]]
        else:
            codes = np.array([self._code(edge) for edge in edges], np.intp)
        pairs = zip(*ends_of(codes, names).values(), strict=True)
        labels = [f"{a} {joint(self.network)} {b}" for a, b in pairs]
        draws = self._edge_draws[:, np.searchsorted(self._tracked, codes)]
        return _differences(labels, weights_at(codes, *own), draws, self._tail)

    def centrality_differences(
        self, measure: str = "strength", nodes: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """Test every two nodes for a difference in a centrality.

        Parameters
        ----------
        measure : str, default "strength"
        nodes : list of str, optional
            By default the 1,000 most central.

        Returns
        -------
        DataFrame
            With the columns of `edge_differences`.

        Raises
        ------
        InputError
            If a name is unknown, or the bootstrap did not follow the measure.
        """
        measure = one_of(self._node_draws, measure, "measure")
        values = self._nodes[measure].to_numpy(float)
        strongest = np.argsort(-values, kind="stable")[:_MOST_COMPARED]
        chosen = strongest if nodes is None else self._positions(nodes)
        labels = [self.network.names[j] for j in chosen]
        return _differences(
            labels, values[chosen], self._node_draws[measure][:, chosen], self._tail
        )

    def _positions(self, names: Iterable[str]) -> Integers:
        names = [names] if isinstance(names, str) else [str(name) for name in names]
        if unknown := [name for name in names if name not in self._nodes.index]:
            raise InputError(
                f"There is no variable {quoted(unknown)}. Choose from {quoted(self._nodes.index)}."
            )
        return self._nodes.index.get_indexer(pd.Index(names))

    def _code(self, edge: Any) -> int:
        ends = self._positions(edge)
        ends = ends if self.network.directed else np.unique(ends)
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


def difference_tests(
    names: Sequence[Sequence[str]], values: Floats, draws: Floats, total: int, tail: float
) -> DifferenceTests:
    """Which of the largest of these edges or nodes differ, in a form that a saved network keeps."""
    chosen = np.argsort(-np.abs(values), kind="stable")[: min(total, _MOST_DRAWN)]
    low, high = _bounds(draws[:, chosen], tail)
    return {
        "names": [list(names[j]) for j in chosen],
        "values": values[chosen].tolist(),
        "significant": "".join(np.where(_excludes_zero(low, high), "1", "0").tolist()),
        "total": total,
    }


def edge_table(network: Network, pairs: Integers, columns: dict[str, Floats]) -> pd.DataFrame:
    """The network's edges and these pairs, with the pairs' columns."""
    own = edges_of(network)
    codes = np.union1d(own[0], pairs)
    table = {"weight": weights_at(codes, *own)}
    table |= {name: weights_at(codes, pairs, column) for name, column in columns.items()}
    order = np.lexsort((-table["inclusion"], -np.abs(table["weight"])))
    ends = ends_of(codes[order], network.names)
    return pd.DataFrame(ends | {name: column[order] + 0.0 for name, column in table.items()})


def _position(share: float, n_draws: int) -> float:
    """A quantile's rank, counted from 0: R's type 6, as in bootnet.

    A further draw falls below it with just that chance. NumPy's default is narrower.
    """
    return min(max(share * (n_draws + 1) - 1, 0), n_draws - 1)


def _bounds(draws: Floats, tail: float) -> Floats:
    """The low and the high end of the interval for each column less each later one."""
    draws = np.ascontiguousarray(draws.T)
    position = np.array([_position(share, draws.shape[1]) for share in (tail, 1 - tail)])
    below, above = position.astype(int), np.ceil(position).astype(int)

    def against_later(j: int) -> Floats:
        ranked = draws[j] - draws[j + 1 :]
        ranked.sort()  # quicker than the partial sorts of np.quantile
        return ranked[:, below] + (position - below) * (ranked[:, above] - ranked[:, below])

    n_jobs = None if len(draws) * draws.size > _ALL_CORES_FROM else 1
    rows = parallel_map(against_later, range(len(draws)), n_jobs, all_cores=True, threads_only=True)
    return np.concatenate([np.empty((0, 2)), *rows]).T


def _excludes_zero(low: Floats, high: Floats) -> Booleans:
    return (low > 0) | (high < 0)


def _differences(labels: list[str], values: Floats, draws: Floats, tail: float) -> pd.DataFrame:
    (first, second), names = np.triu_indices(len(labels), 1), pd.Index(labels)
    low, high = _bounds(draws, tail)
    return pd.DataFrame(
        {
            "first": names[first],
            "second": names[second],
            "difference": values[first] - values[second],
            "low": low,
            "high": high,
            "significant": _excludes_zero(low, high),
        }
    )


class Tails:
    """Exact percentiles of sparse draws, from each pair's count and its most extreme weights."""

    def __init__(self, most_draws: int, tail: float = TAIL) -> None:
        self._tail, self._depth = tail, int(_position(tail, most_draws)) + 2
        self._pairs, self._counts, self._kept = np.empty((3, 0), np.intp)
        self._weights = np.empty(0)  # sorted by pair, and within each
        self._waiting: list[tuple[Integers, Floats]] = []
        self._n_waiting = self._n_draws = 0

    def add(self, codes: Integers, weights: Floats) -> None:
        """One draw's edges. Every other pair has weight 0 in it."""
        self._waiting.append((codes, weights))
        self._n_waiting, self._n_draws = self._n_waiting + len(codes), self._n_draws + 1
        if self._n_waiting > max(_BATCH, len(self._weights) // 2):
            self._merge()

    def summary(self) -> tuple[Integers, dict[str, Floats]]:
        """The pairs that were ever an edge, with their `inclusion`, `low` and `high`."""
        self._merge()
        position = _position(self._tail, self._n_draws)
        rank, share = int(position), position % 1
        ends = self._kept.cumsum()
        sides = {"low": (ends - self._kept, 1), "high": (ends - 1, -1)}
        columns = {"inclusion": self._counts / self._n_draws}
        for name, side in sides.items():
            outer, inner = self._ranked(rank, *side), self._ranked(rank + 1, *side)
            columns[name] = outer + share * (inner - outer)
        return self._pairs, columns

    def _ranked(self, rank: int, first: Integers, direction: int) -> Floats:
        """The weight at this rank from one end: before the zeros, among them, or after them."""

        def nonzero(ranks: Integers | int) -> Floats:
            found = self._weights[first + direction * np.clip(ranks, 0, self._kept - 1)]
            return direction * found * ((ranks >= 0) & (ranks < self._kept))

        before, after = nonzero(rank), nonzero(rank - (self._n_draws - self._counts))
        return direction * (np.minimum(before, 0) + np.maximum(after, 0) * (before >= 0)) + 0.0

    def _merge(self) -> None:
        codes = np.concatenate([np.repeat(self._pairs, self._kept), *(c for c, _ in self._waiting)])
        weights = np.concatenate([self._weights, *(w for _, w in self._waiting)])
        self._waiting, self._n_waiting = [], 0
        # By pair and then by weight, as one key: several times as fast as np.lexsort.
        order, bits = np.argsort(weights), len(weights).bit_length()
        keys = np.sort(codes[order] << bits | np.arange(len(order)))
        codes, order = keys >> bits, order[keys & (1 << bits) - 1]
        starts = np.flatnonzero(np.diff(codes, prepend=-1))
        pairs, sizes = codes[starts], np.diff(starts, append=len(codes))
        counts = sizes.copy()
        counts[np.searchsorted(pairs, self._pairs)] += self._counts - self._kept
        rank = np.arange(len(codes)) - np.repeat(starts, sizes)
        extreme = (rank < self._depth) | (rank >= np.repeat(sizes, sizes) - self._depth)
        self._pairs, self._counts, self._weights = pairs, counts, weights[order[extreme]]
        self._kept = np.minimum(sizes, 2 * self._depth)
