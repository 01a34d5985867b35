"""Exact percentile intervals for sparse draws, without keeping the draws."""

import numpy as np

from condgraph.core.arrays import Floats, Integers

_TAIL = 0.025
_BATCH = 100_000  # weights that may wait to be merged


class Tails:
    """For each pair: in how many draws it was an edge, and its most extreme weights."""

    def __init__(self, most_draws: int) -> None:
        self._depth = int(_TAIL * (most_draws - 1)) + 2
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
        position = _TAIL * (self._n_draws - 1)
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
