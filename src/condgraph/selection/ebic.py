"""The extended Bayesian information criterion."""

import heapq
import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from condgraph.core.errors import ConvergenceError, NoOptimumError, number_at_least
from condgraph.core.protocols import AnyMethod, Point
from condgraph.runtime import progress
from condgraph.selection.search import SMALLEST_SHARE, Choice

_QGRAPH_LAST = 99  # its grid has 100 points, down to 1% of the largest penalty
_RATIO = 0.01 ** (1 / _QGRAPH_LAST)
_LONGEST_STRIDE = 8
_SMALL = 64  # variables
_TINY = 6  # variables: an edge that vanishes at one penalty can decide, so all are tried


@dataclass(frozen=True)
class EBIC:
    """Choose the penalty that minimises  -2 log-likelihood + edges (log n + 4 gamma log p).

    Parameters
    ----------
    gamma : float
        0 gives the ordinary BIC. Larger values prefer sparser graphs.
    refit : bool
        Score each graph by its unpenalised fit, so that shrinkage does not count against sparse
        graphs; the grid goes on for as long as the score may improve. If False, score the
        penalised fits on qgraph's grid, 100 penalties down to 1% of the largest, which
        reproduces its `EBICglasso`.
    """

    gamma: float = 0.5
    refit: bool = True

    def __post_init__(self) -> None:
        number_at_least(0, self.gamma, "gamma", "the default is 0.5")

    def choose(self, method: AnyMethod) -> Choice:
        search = _Search(method, self.gamma, self.refit)
        search.walk()
        search.bisect()
        solved = {index: seen for index, seen in sorted(search.seen.items()) if seen.edges >= 0}
        account: dict[str, Any] = {
            "selector": "EBIC",
            "gamma": float(self.gamma),
            "refit": bool(self.refit),
            "alphas": [search.alpha(index) for index in solved],
            "n_edges": [seen.edges for seen in solved.values()],
            "scores": [seen.score for seen in solved.values()],
        }
        return Choice(search.best, account, search.advice(max(solved)), -min(account["scores"]))


class _Seen(NamedTuple):
    edges: int  # -1 where there is no optimum
    deviance: float
    score: float


class _Search:
    """The minimum over a geometric grid, without fitting the points that should not be it.

    As the penalty falls, the deviance falls and the graph grows, but for a few edges. So no point
    between two others scores much below the deviance of the denser one plus the cost of the sparser
    one's edges. On a very irregular path, that can miss a slightly better point.
    """

    best: Point

    def __init__(self, method: AnyMethod, gamma: float, refit: bool) -> None:
        self._method, self._refit, self._size = method, refit, max(method.n_variables, 1)
        self._edge_cost = math.log(method.n_samples) + 4 * gamma * math.log(self._size)
        self._least_deviance = method.least_deviance(refit)
        self._top = method.largest_alpha
        last = int(math.log(SMALLEST_SHARE, _RATIO)) if refit else _QGRAPH_LAST
        self._last = last if self._top > 0 else 0
        self.seen: dict[int, _Seen] = {}
        self._at = 0

    def alpha(self, index: int) -> float:
        return self._top * _RATIO**index

    def walk(self) -> None:
        """Stride down the grid until the rest cannot win, slowing where edges enter quickly."""
        index, stride, before = 0, 1, self._visit(0)
        while index < self._last:
            index = min(index + stride, self._last)
            now = self._visit(index)
            if now.edges < 0 or self._cannot_win(now, self._least_deviance):
                return
            if self._refit and self._size <= _TINY:
                continue
            if self._refit and self._clearly_past(before, now):
                return
            to_the_end = not self._refit and self._least_deviance == -math.inf
            slowly = to_the_end or now.edges - before.edges < self._size
            stride = min(2 * stride, _LONGEST_STRIDE) if slowly else max(stride // 2, 1)
            before = now

    def bisect(self) -> None:
        """Look between the points seen, most promising first, wherever the minimum could be."""
        spans = sorted(self._span(*ends) for ends in pairwise(sorted(self.seen)))
        while spans:
            _, first, last = heapq.heappop(spans)
            sparse, dense = self.seen[first], self.seen[last]
            if last - first < 2 or sparse.edges < 0 or self._cannot_win(sparse, dense.deviance):
                continue
            if self._refit and sparse == dense:  # the same graph throughout
                continue
            middle = (first + last) // 2
            self._visit(middle)
            heapq.heappush(spans, self._span(first, middle))
            heapq.heappush(spans, self._span(middle, last))

    def advice(self, densest: int) -> list[str]:
        edges = self.best.n_edges
        if edges == 0 < self.seen[densest].edges:
            return [
                "EBIC chose the empty graph: no edge was worth its cost. A smaller gamma is less "
                "strict. The scores are in the network's info, under selection."
            ]
        if edges != self.seen[densest].edges or self._is_complete(edges):
            return []
        if edges and not self._refit and densest == _QGRAPH_LAST:
            return [
                "EBIC was best at the dense end of qgraph's grid, so many edges may be false. "
                "EBIC(refit=True) (--select ebic) finds sparser graphs."
            ]
        if densest == max(self.seen):
            return []
        return [
            "EBIC was still improving where denser graphs ceased to have an optimum, so the "
            "network is unreliable. Look for columns that determine each other, or add rows."
        ]

    def _visit(self, index: int) -> _Seen:
        method = self._method
        try:
            with progress.step(
                f"Choosing the penalty: trying {self.alpha(index):.3g}", self._done()
            ):
                # One edge more or less can decide the choice, except among large refits.
                point = method.fit(self.alpha(index), sharp=not self._refit or self._size < _SMALL)
                scored = method.refit(point) if self._refit else point
        except (NoOptimumError, ConvergenceError):
            if index == 0:
                raise
            seen = _Seen(-1, self._least_deviance, math.inf)
        else:
            deviance = method.deviance(scored)
            score = deviance + self._edge_cost * scored.n_parameters
            seen = _Seen(point.n_edges, deviance, score)
            if index == 0 or (seen.score, index) < (self.seen[self._at].score, self._at):
                self.best, self._at = point, index
        self.seen[index] = seen
        return seen

    def _done(self) -> float:
        return 1 - 0.93 ** len(self.seen)  # a search takes about 30 fits

    def _span(self, first: int, last: int) -> tuple[float, int, int]:
        return self.seen[last].deviance + self._edge_cost * self.seen[first].edges, first, last

    def _cannot_win(self, sparse: _Seen, deviance: float) -> bool:
        fewest_edges = 0.96 * sparse.edges - 2  # a few edges can leave as the penalty falls
        return deviance + self._edge_cost * fewest_edges > self.seen[self._at].score

    def _is_complete(self, edges: int) -> bool:
        return 2 * edges == self._size * (self._size - 1)

    def _clearly_past(self, before: _Seen, now: _Seen) -> bool:
        """The graph has grown well beyond the best one, and the score is still rising."""
        grown = now.edges > 1.3 * self.best.n_edges + max(self._size / 2, 10)
        if self._least_deviance > -math.inf:  # a second valley is real, and cheap to look for
            grown = grown and now.edges > 2 * _SMALL
        rising = now.score > before.score > self.seen[self._at].score
        return (grown and rising) or self._is_complete(now.edges)
