"""The minimum of an information criterion over a geometric grid, with few fits.

As the penalty falls, the deviance falls and the graph grows, but for a few edges. So no point
between two others scores much below the deviance of the denser one plus the charge for the sparser
one's edges, and most of the grid can be skipped. On a very irregular path, that can miss a slightly
better point.
"""

import heapq
import math
from abc import ABC, abstractmethod
from itertools import pairwise
from typing import Any, NamedTuple

from condgraph.core.errors import ConvergenceError, NoOptimumError
from condgraph.core.protocols import Likelihood

LONGEST_STRIDE = 8
_LEAVING = 0.04  # the share of the edges that may leave the graph within such a stride


class Seen(NamedTuple):
    edges: int  # -1 where there is no optimum
    deviance: float
    charge: float
    score: float


class Bisection(ABC):
    """Searches the penalties largest x ratio^index, for each index up to `last`."""

    best: Any
    least: Seen  # what was seen of it
    slack = 0.0  # the charge of the edges that may leave between two points, besides a share
    smooth = False  # the penalised deviance falls evenly from point to point of the grid

    def __init__(self, model: Likelihood, refit: bool, ratio: float, last: int) -> None:
        self.model, self.refit, self._ratio = model, refit, ratio
        self.least_deviance = model.least_deviance(refit)
        self._top = model.largest_alpha
        self._last = last if self._top > 0 else 0
        self.seen: dict[int, Seen] = {}
        self._at = 0

    @abstractmethod
    def fit(self, alpha: float) -> Any: ...

    @abstractmethod
    def charge(self, point: Any) -> float:
        """What the criterion adds to the deviance."""

    @abstractmethod
    def next_stride(self, stride: int, before: Seen, now: Seen) -> int:
        """How far to go on from `now`; 0 if the minimum is clearly behind."""

    def are_adjacent(self, sparse: Seen, dense: Seen) -> bool:
        """Whether no other graph lies between these two."""
        return sparse == dense

    def alpha(self, index: int) -> float:
        return self._top * self._ratio**index

    def run(self) -> Any:
        """The best point."""
        self._walk()
        self._bisect()
        return self.best

    def _walk(self) -> None:
        index, stride, before = 0, 1, self._visit(0)
        while stride and index < self._last:
            index = min(index + stride, self._last)
            now = self._visit(index)
            if now.edges < 0 or self._cannot_win(now, self.least_deviance):
                return
            stride, before = self.next_stride(stride, before, now), now

    def _bisect(self) -> None:
        """Look between the points seen, most promising first, wherever the minimum could be."""
        spans = sorted(self._span(*ends) for ends in pairwise(sorted(self.seen)))
        while spans:
            _, first, last = heapq.heappop(spans)
            sparse, dense = self.seen[first], self.seen[last]
            if (
                last - first < 2
                or sparse.edges < 0
                or self._is_hopeless(sparse, dense, last - first)
            ):
                continue
            middle = (first + last) // 2
            self._visit(middle)
            heapq.heappush(spans, self._span(first, middle))
            heapq.heappush(spans, self._span(middle, last))

    def _visit(self, index: int) -> Seen:
        try:
            point = self.fit(self.alpha(index))
            scored = self.model.refit(point) if self.refit else point
        except (NoOptimumError, ConvergenceError):
            if index == 0:
                raise
            seen = Seen(-1, self.least_deviance, 0.0, math.inf)
        else:
            deviance, charge = self.model.deviance(scored), self.charge(scored)
            seen = Seen(point.n_edges, deviance, charge, deviance + charge)
            if index == 0 or self._improves(seen, index):
                self.best, self.least, self._at = point, seen, index
        self.seen[index] = seen
        return seen

    def _improves(self, seen: Seen, index: int) -> bool:
        """Of the penalties that give one graph, the smallest shrinks its weights least."""
        same_graph = seen.edges == self.least.edges and abs(seen.score - self.least.score) < 1e-6
        return index > self._at if same_graph and seen.edges else seen.score < self.least.score

    def _span(self, first: int, last: int) -> tuple[float, int, int]:
        return self.seen[last].deviance + self.seen[first].charge, first, last

    def _is_hopeless(self, sparse: Seen, dense: Seen, steps: int) -> bool:
        """Whether no point between these two can be the best."""
        if self.refit:
            return self._cannot_win(sparse, dense.deviance) or self.are_adjacent(sparse, dense)
        if not self.smooth or dense.edges < 0:
            return self._cannot_win(sparse, dense.deviance)
        last_step = 0.7 * (sparse.deviance - dense.deviance) / steps  # convexity shortens it
        leaving = _LEAVING * min((steps - 1) / (LONGEST_STRIDE - 1), 1)
        return self._cannot_win(min(sparse, dense), dense.deviance + last_step, leaving)

    def _cannot_win(self, sparse: Seen, deviance: float, leaving: float = _LEAVING) -> bool:
        return deviance + (1 - leaving) * sparse.charge - self.slack > self.least.score
