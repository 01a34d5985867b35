"""Gibbs sampling of a table's gaps, with every row's seen cells held fixed."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError, quoted, whole_number
from condgraph.core.network import Network
from condgraph.model.distributions import Levels, Normal
from condgraph.model.nodes import Node, statistics_of
from condgraph.model.rows import Rows
from condgraph.runtime import progress

SWEEPS = 100
_RANGE_FROM = 10  # values; fewer say too little about a column's range
_CELLS, _MOST_COPIES = 100_000, 1000  # a few rows get many chains each, at little more cost


class Chains:
    """One or more chains per row. A gap with no gap among its neighbours needs no sampling.

    `hidden` is a column that counts as a gap in every row.
    """

    def __init__(
        self,
        nodes: dict[int, Node],
        rows: Rows,
        rng: Generator,
        *,
        hidden: int | None = None,
        replicate: bool = True,
    ) -> None:
        self._nodes, self._rng = nodes, rng
        gaps = np.isnan(rows.values)
        seen = {j: rows.values[~gaps[:, j], j] for j in nodes}
        if hidden is not None:
            gaps[:, hidden] = True
        linked = {j: gaps[:, j] & gaps[:, node.neighbours].any(axis=1) for j, node in nodes.items()}
        linked = {j: where for j, where in linked.items() if where.any()}
        many = replicate and linked
        self._copies = int(np.clip(_CELLS // gaps.size, 1, _MOST_COPIES)) if many else 1
        self._linked = {j: np.flatnonzero(self._copied(where)) for j, where in linked.items()}
        self._gaps = {j: np.flatnonzero(self._copied(gaps[:, j])) for j in nodes}
        self._offset = self._copied(rows.offset)
        self._ranges = _ranges(rows.network, nodes, seen, linked)
        self._values = self._copied(rows.values)
        for j, chains in self._linked.items():
            self._values[chains, j] = rng.choice(_starts(nodes[j], seen[j]), len(chains))
        self._statistics = statistics_of(nodes, self._values)
        # Continuous variables that start at 0 can be far out, and would drag the others along.
        self._adrift = [
            j for j in linked if isinstance(nodes[j].distribution, Normal) and not len(seen[j])
        ]

    def states(self, sweeps: int) -> Iterator[None]:
        """Stop at every other sweep after the first fifth; or once, if nothing needs sampling."""
        sweeps = whole_number(1, sweeps, "sweeps")
        if not self._linked:
            yield
            return
        for _ in range(sweeps):
            self._sweep({j: self._linked[j] for j in self._adrift})
        for left in reversed(range(sweeps)):
            progress.report("Sampling the gaps", 1 - left / sweeps)
            self._sweep(self._linked)
            if left % 2 == 0 and left < 0.8 * sweeps:
                yield

    def natural(self, j: int) -> Floats:
        """The natural parameters of a variable's gaps, in the present state."""
        return self._nodes[j].natural(self._statistics, self._offset, self._gaps[j])

    def expected(self, sweeps: int, columns: list[int]) -> dict[int, Floats]:
        """The mean statistics of these variables, with a column for each gap."""
        totals: dict[int, Any] = dict.fromkeys(columns, 0.0)
        count = 0
        for _ in self.states(sweeps):
            count += 1
            for j in columns:
                totals[j] += self._nodes[j].distribution.expected(self.natural(j))
        return {j: self.by_gap(total / count) for j, total in totals.items()}

    def by_gap(self, values: Floats) -> Floats:
        """Average the last axis over the chains of each row."""
        return values.reshape(*values.shape[:-1], -1, self._copies).mean(axis=-1)

    def best(self, sweeps: int, columns: list[int]) -> dict[int, Floats]:
        """The one value for each gap of these variables."""
        return {
            j: self._within_range(j, self._nodes[j].distribution.best(mean))
            for j, mean in self.expected(sweeps, columns).items()
        }

    def drawn(self, sweeps: int, columns: list[int]) -> dict[int, Floats]:
        """A joint draw of those gaps, with one value per chain."""
        for _ in self.states(sweeps):
            pass
        self._sweep({j: self._gaps[j] for j in columns})
        return {j: self._values[self._gaps[j], j] for j in columns}

    def _sweep(self, chosen: Mapping[int, Integers]) -> None:
        for j, chains in chosen.items():
            node = self._nodes[j]
            natural = node.natural(self._statistics, self._offset, chains)
            values = self._within_range(j, node.distribution.draw(natural, self._rng))
            self._values[chains, j] = values
            self._statistics[node.own, chains] = node.distribution.statistics(values)

    def _within_range(self, j: int, values: Floats) -> Floats:
        return values.clip(*self._ranges[j]) if j in self._ranges else values

    def _copied(self, array: Floats) -> Floats:
        return np.repeat(array, self._copies, axis=0)


def _starts(node: Node, seen: Floats) -> Floats:
    if isinstance(node.distribution, Levels):
        return seen if len(seen) else np.arange(len(node.distribution.labels), dtype=float)
    return seen if len(seen) else np.zeros(1)


def _ranges(
    network: Network, nodes: dict[int, Node], seen: dict[int, Floats], linked: Collection[int]
) -> dict[int, tuple[float, float]]:
    """Without a joint distribution numbers can run away, so they must stay among those seen."""
    if network.info.get("is_joint_distribution", True):
        return {}
    numeric = [j for j, node in nodes.items() if not isinstance(node.distribution, Levels)]
    ranges = {j: (seen[j].min(), seen[j].max()) for j in numeric if len(seen[j]) >= _RANGE_FROM}
    if loose := [network.names[j] for j in numeric if j in linked and j not in ranges]:
        raise InputError(
            "This network's conditionals do not form a joint distribution, so it cannot average "
            f"over {quoted(loose)}. Give their values, or a table with at least {_RANGE_FROM} of "
            'each. For counts, a fit with counts="truncated" has no such limit.'
        )
    return ranges
