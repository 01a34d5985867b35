"""Choosing the penalties of a fit to several groups, by an EBIC that counts a shared edge once.

Each fit is scored by the deviance of its groups' unpenalised refits. Every weight has a cost, as in
BIC. What is paid for the search among graphs is paid once for each pair that has an edge anywhere,
with a little more for saying which groups have it.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from scipy.special import gammaln

from condgraph.core.arrays import Floats
from condgraph.core.protocols import Choice, Likelihood
from condgraph.runtime import progress
from condgraph.selection.ebic import GridSearch, Visit

_RATIO = 0.92
_LAST = int(math.log(1e-4, _RATIO))
_STRIDE, _LONGEST_STRIDE = 3, 8
_LARGE = 1e6  # entries of all the groups' matrices; fits are then slow, and their scores smooth
_NEARLY_ALL, _MANY_EDGES, _HARDLY = 0.8, 1000, 0.01  # the last is a share of the edges per step
# Of BIC's log n. Partial correlations are far smaller than the unit prior behind BIC expects.
_WEIGHT_COST = 0.75


def choose_jointly(lines: Sequence[Likelihood], sizes: Floats, gamma: float) -> Choice:
    """The best fit on any of these lines of penalties, which go from the least joint to the most.

    The search starts with the middle line, and moves to a neighbour for as long as that is better.
    `sizes` are the groups' effective numbers of rows. The fits have `edge_counts`, one for each
    group, and `pairs` gives each edge once for each group that has it.
    """
    searches: list[_LineSearch] = []

    @cache
    def score_on(line: int) -> float:
        if not 0 <= line < len(lines):
            return math.inf
        rival = min((search.least.score for search in searches), default=math.inf)
        searches.append(search := _LineSearch(lines[line], sizes, gamma, rival))
        search.survey()
        return search.least.score

    line = len(lines) // 2
    for step in (1, -1):
        while score_on(line) + 1e-6 >= score_on(line + step):  # so that a tie ends no search
            line += step
    best = min(searches, key=lambda search: search.least.score)
    point = best.refined()
    tried = [entry for search in searches for entry in search.tried]
    record = {"selector": "EBIC", "gamma": float(gamma), "refit": True}
    columns = map(list, zip(*tried, strict=True))
    record |= zip(("alphas", "joint_alphas", "n_edges", "scores"), columns, strict=True)
    return Choice(point, record, best.advice(), -best.least.score)


def _log_choices(total: float, chosen: Any) -> Any:
    return gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)


class _LineSearch(GridSearch):
    """One line of penalties. What cannot beat the `rival` score of another line is skipped."""

    def __init__(self, model: Likelihood, sizes: Floats, gamma: float, rival: float) -> None:
        super().__init__(model, True, _RATIO, _LAST)
        self._gamma, self._rival, self._size = gamma, rival, max(model.n_variables, 1)
        self._costs = np.maximum(_WEIGHT_COST * np.log(sizes), 2)
        self._penalties: dict[float, tuple[float, float]] = {}
        self._is_large = len(sizes) * self._size**2 > _LARGE
        self._most_edges = len(sizes) * math.comb(self._size, 2)

    def survey(self) -> None:
        """Find the line's minimum: in a large problem, only to within a stride."""
        self._walk()
        if not self._is_large:
            self._bisect()

    def refined(self) -> Any:
        """The best point, after a survey."""
        self._bisect()
        return self.best

    @property
    def tried(self) -> list[tuple[float, float, int, float]]:
        """Each fit's two penalties, number of edges and score."""
        return [
            (*self._penalties[self.alpha(index)], visit.edges, visit.score)
            for index, visit in sorted(self.visits.items())
            if visit.edges >= 0
        ]

    def fit(self, alpha: float) -> Any:
        with progress.step("Choosing the penalties"):
            point = self.model.fit(alpha)
        self._penalties[alpha] = point.alpha, point.joint_alpha
        return point

    def complexity(self, point: Any) -> float:
        n_groups, spreads = len(self._costs), np.unique(point.pairs(), return_counts=True)[1]
        n_pairs = self._size * (self._size - 1) / 2
        # How many pairs have an edge, under a prior that favours none, and which.
        anywhere = 2 * math.log1p(len(spreads))
        anywhere += _log_choices(n_pairs, min(len(spreads), n_pairs / 2))
        # How many groups have each edge, under a flat prior on those numbers' shares, and which.
        how_many = gammaln(len(spreads) + n_groups) - gammaln(n_groups)
        how_many -= gammaln(np.bincount(spreads) + 1).sum()
        which = _log_choices(n_groups, spreads).sum()
        search = 4 * anywhere + 2 * (how_many + which)
        return float(self._costs @ point.edge_counts + self._gamma * search)

    def next_stride(self, stride: int, before: Visit, now: Visit) -> int:
        n_groups = len(self._costs)
        grown = now.edges > 1.2 * self.least.edges + max(self._size / 4, 10) * math.sqrt(n_groups)
        rising = now.score > before.score and (self._is_large or before.score > self.least.score)
        if grown and rising:
            return 0
        if now.edges == self._most_edges:
            return 0
        if now.edges == before.edges or self._are_filling_up(before, now, stride):
            return min(2 * stride, _LONGEST_STRIDE)
        return _STRIDE if self._is_large or now.score < before.score else 1

    def advice(self) -> list[str]:
        densest = max(index for index, visit in self.visits.items() if visit.edges >= 0)
        if self.least.edges == 0 < self.visits[densest].edges:
            return [
                "EBIC chose the empty graph in every group: no edge was worth its cost. A smaller "
                "gamma is less strict."
            ]
        if densest < max(self.visits) and self.least == self.visits[densest]:
            return [
                "EBIC was still improving where denser graphs ceased to have an optimum, so the "
                "networks are unreliable. Look for columns that determine each other, or add rows."
            ]
        return []

    def _can_skip(self, sparse: Visit, dense: Visit, steps: int) -> bool:
        is_beaten = dense.deviance + sparse.complexity > self._rival
        is_beaten |= self._is_large and self.least not in (sparse, dense)
        is_beaten |= self._are_filling_up(sparse, dense, steps)
        return is_beaten or super()._can_skip(sparse, dense, steps)

    def _are_filling_up(self, sparse: Visit, dense: Visit, steps: int) -> bool:
        """Whether the graphs are nearly complete and hardly differ. Such fits are the slowest."""
        is_full = sparse.edges > max(_NEARLY_ALL * self._most_edges, _MANY_EDGES)
        return is_full and abs(dense.edges - sparse.edges) < _HARDLY * steps * sparse.edges
