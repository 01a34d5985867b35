"""The extended Bayesian information criterion, and its minimum over a grid with few fits.

As the penalty falls, the deviance falls and the graph grows, but for a few edges. So no point
between two others scores much below the deviance of the denser one plus the complexity term of the
sparser one, and most of the grid can be skipped. On a very irregular path, that can miss a slightly
better point. Where a method can estimate the whole of qgraph's grid at once, the estimates rule
points out instead.
"""

import heapq
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
from scipy.special import chdtrc, chdtri

from condgraph.core.errors import ConvergenceError, NoOptimumError, number_at_least
from condgraph.core.protocols import AnyMethod, Choice, Likelihood, Separable
from condgraph.runtime import progress
from condgraph.selection.search import SMALLEST_SHARE
from condgraph.solvers.glasso.preview import Preview

_LONGEST_STRIDE = 8
_LEAVING = 0.04  # the share of the edges that may leave the graph within such a stride
_LAST = 99  # qgraph's and glmnet's grids have 100 points
_QGRAPH_RATIO = 0.01 ** (1 / _LAST)
_QGRAPH_GRID = np.array([_QGRAPH_RATIO**index for index in range(_LAST + 1)])
_SMALL = 64  # variables
_TINY = 6  # variables: an edge that vanishes at one penalty can decide, so all are tried


@dataclass(frozen=True)
class EBIC:
    """Choose the penalty that minimises  -2 log-likelihood + edges (log n + 4 gamma log p).

    In the families other than the Gaussian, each node has its own penalty, and pays
    log n + 2 gamma log (p - 1) per neighbour, as in IsingFit. A neighbour with several parameters
    pays the chi-squared value that is as unlikely to arise by chance.

    Parameters
    ----------
    gamma : float, default 0.5
        0 gives the ordinary BIC. Larger values prefer sparser graphs.
    refit : bool, default True
        Score each graph by its unpenalised fit, so that shrinkage does not count against sparse
        graphs; the grid goes on for as long as the score may improve. If False, score the
        penalised fits on qgraph's grid, 100 penalties down to 1% of the largest, which
        reproduces its `EBICglasso`; or for a node on glmnet's grid, which reproduces IsingFit.

    References
    ----------
    Foygel and Drton (2010). Extended Bayesian information criteria for Gaussian graphical models.
    Advances in Neural Information Processing Systems 23.
    """

    gamma: float = 0.5
    refit: bool = True

    def __post_init__(self) -> None:
        number_at_least(0, self.gamma, "gamma", "the default is 0.5")

    def choose(self, method: AnyMethod) -> Choice:
        """The fit with the least criterion."""
        record: dict[str, Any] = {"selector": "EBIC"}
        record |= {"gamma": float(self.gamma), "refit": bool(self.refit)}
        if hasattr(method, "nodes") and isinstance(method, Separable):  # the second is slow
            nodes = method.nodes
            points = method.each_node(
                lambda j: _NodeSearch(nodes[j], self.gamma, self.refit).run(), "Choosing penalties"
            )
            record["node_alphas"] = [
                points[j].alpha if j in points else None for j in range(len(method.dataset.names))
            ]
            return Choice(method.combine(points), record, [])
        search = _GraphSearch(cast(Likelihood, method), self.gamma, self.refit)
        best = search.run()
        record |= zip(("alphas", "n_edges", "scores"), search.account(), strict=True)
        return Choice(best, record, search.advice(), -search.least.score)


class Visit(NamedTuple):
    edges: int  # -1 where there is no optimum
    deviance: float
    complexity: float
    score: float


class GridSearch(ABC):
    """Searches the penalties largest x ratio^index, for each index up to `last`."""

    best: Any
    least: Visit  # its scores
    slack = 0.0  # the cost of the edges that may leave between two points, besides a share
    smooth = False  # the penalised deviance falls evenly from point to point of the grid

    def __init__(self, model: Likelihood, refit: bool, ratio: float, last: int) -> None:
        self.model, self.refit, self._ratio = model, refit, ratio
        self._top = model.largest_alpha
        self._last = last if self._top > 0 else 0
        self.visits: dict[int, Visit] = {}
        self._at = 0

    @cached_property
    def least_deviance(self) -> float:
        return self.model.least_deviance(self.refit)

    @abstractmethod
    def fit(self, alpha: float) -> Any: ...

    @abstractmethod
    def complexity(self, point: Any) -> float:
        """What the criterion adds to the deviance."""

    @abstractmethod
    def next_stride(self, stride: int, before: Visit, now: Visit) -> int:
        """How far to go on from `now`; 0 if the minimum is clearly behind."""

    def are_adjacent(self, sparse: Visit, dense: Visit) -> bool:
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
        """Look between the points visited, most promising first, wherever the minimum could be."""
        spans = sorted(self._span(*ends) for ends in pairwise(sorted(self.visits)))
        while spans:
            _, first, last = heapq.heappop(spans)
            sparse, dense = self.visits[first], self.visits[last]
            if last - first < 2 or sparse.edges < 0 or self._can_skip(sparse, dense, last - first):
                continue
            middle = (first + last) // 2
            self._visit(middle)
            heapq.heappush(spans, self._span(first, middle))
            heapq.heappush(spans, self._span(middle, last))

    def _visit(self, index: int) -> Visit:
        try:
            point = self.fit(self.alpha(index))
            scored = self.model.refit(point) if self.refit else point
        except (NoOptimumError, ConvergenceError):
            if not self.visits:
                raise
            visit = Visit(-1, self.least_deviance, 0.0, math.inf)
        else:
            deviance, complexity = self.model.deviance(scored), self.complexity(scored)
            visit = Visit(point.n_edges, deviance, complexity, deviance + complexity)
            if not self.visits or self._improves(visit, index):
                self.best, self.least, self._at = point, visit, index
        self.visits[index] = visit
        return visit

    def _improves(self, visit: Visit, index: int) -> bool:
        """Of the penalties that give one graph, the smallest shrinks its weights least."""
        same_graph = visit.edges == self.least.edges and abs(visit.score - self.least.score) < 1e-6
        return index > self._at if same_graph and visit.edges else visit.score < self.least.score

    def _span(self, first: int, last: int) -> tuple[float, int, int]:
        return self.visits[last].deviance + self.visits[first].complexity, first, last

    def _can_skip(self, sparse: Visit, dense: Visit, steps: int) -> bool:
        """Whether no point between these two can be the best."""
        if self.refit:
            return self._cannot_win(sparse, dense.deviance) or self.are_adjacent(sparse, dense)
        if not self.smooth or dense.edges < 0:
            return self._cannot_win(sparse, dense.deviance)
        last_step = 0.7 * (sparse.deviance - dense.deviance) / steps  # convexity shortens it
        leaving = _LEAVING * min((steps - 1) / (_LONGEST_STRIDE - 1), 1)
        return self._cannot_win(min(sparse, dense), dense.deviance + last_step, leaving)

    def _cannot_win(self, sparse: Visit, deviance: float, leaving: float = _LEAVING) -> bool:
        return deviance + (1 - leaving) * sparse.complexity - self.slack > self.least.score


class _GraphSearch(GridSearch):
    """One penalty for the whole graph."""

    smooth = True

    def __init__(self, model: Likelihood, gamma: float, refit: bool) -> None:
        last = int(math.log(SMALLEST_SHARE, _QGRAPH_RATIO)) if refit else _LAST
        super().__init__(model, refit, _QGRAPH_RATIO, last)
        self._size = max(model.n_variables, 1)
        self._edge_cost = math.log(model.n_samples) + 4 * gamma * math.log(self._size)
        self.slack = 2 * self._edge_cost
        self._estimates: tuple[list[int], list[float]] | None = None  # of edges, and of scores

    def run(self) -> Any:
        preview = getattr(self.model, "preview", None) if self._last and not self.refit else None
        if preview is None or (ahead := preview(self._top * _QGRAPH_GRID)) is None:
            return super().run()
        self._visit_contenders(ahead)
        return self.best

    def _visit_contenders(self, ahead: Preview) -> None:
        """Solve the points whose estimates could be the least, most promising first."""
        scores = self.model.n_samples * ahead.deviance + self._edge_cost * ahead.edges
        floors = scores - self.model.n_samples * ahead.error
        for index in floors.argsort().tolist():
            if self.visits and floors[index] > self.least.score:
                break
            if (visit := self._visit(index)).edges >= 0:
                ahead.edges[index], scores[index] = visit.edges, visit.score
        self._estimates = ahead.edges.tolist(), scores.tolist()

    def account(self) -> tuple[tuple[float, ...], ...]:
        """The penalties that were scored, from the largest down, their edges and their scores."""
        if self._estimates:
            return tuple(map(tuple, ((self._top * _QGRAPH_GRID).tolist(), *self._estimates)))
        visits = sorted(self.visits.items())
        solved = [(self.alpha(index), x.edges, x.score) for index, x in visits if x.edges >= 0]
        return tuple(zip(*solved, strict=True))

    def fit(self, alpha: float) -> Any:
        done = 1 - 0.93 ** len(self.visits)  # a search takes about 30 fits
        with progress.step(f"Choosing the penalty: trying {alpha:.3g}", done):
            # One edge more or less can decide the choice, except among large refits.
            return self.model.fit(alpha, precise=not self.refit or self._size < _SMALL)

    def complexity(self, point: Any) -> float:
        return self._edge_cost * point.n_parameters

    def next_stride(self, stride: int, before: Visit, now: Visit) -> int:
        if self.refit and self._size <= _TINY:
            return 1
        if self.refit and self._clearly_past(before, now):
            return 0
        to_the_end = not self.refit and self.least_deviance == -math.inf
        slowly = to_the_end or now.edges - before.edges < self._size
        return min(2 * stride, _LONGEST_STRIDE) if slowly else max(stride // 2, 1)

    def advice(self) -> list[str]:
        edges, densest = self.best.n_edges, max(k for k, x in self.visits.items() if x.edges >= 0)
        most = self.visits[densest].edges
        if self._estimates:
            densest, most = _LAST, self._estimates[0][-1]
        if edges == 0 < most:
            return [
                "EBIC chose the empty graph: no edge was worth its cost. A smaller gamma is less "
                "strict. The scores are in the network's info, under selection."
            ]
        if edges != most or self._is_complete(edges):
            return []
        if edges and not self.refit and densest == _LAST:
            return [
                "EBIC was best at the dense end of qgraph's grid, so many edges may be false. "
                "EBIC(refit=True) (--select ebic) finds sparser graphs."
            ]
        if densest >= max(self.visits):
            return []
        return [
            "EBIC was still improving where denser graphs ceased to have an optimum, so the "
            "network is unreliable. Look for columns that determine each other, or add rows."
        ]

    def _is_complete(self, edges: int) -> bool:
        return 2 * edges == self._size * (self._size - 1)

    def _clearly_past(self, before: Visit, now: Visit) -> bool:
        """The graph has grown well beyond the best one, and the score is still rising."""
        grown = now.edges > 1.3 * self.least.edges + max(self._size / 2, 10)
        if self.least_deviance > -math.inf:  # a second valley is real, and cheap to look for
            grown = grown and now.edges > 2 * _SMALL
        rising = now.score > before.score > self.least.score
        return (grown and rising) or self._is_complete(now.edges)


class _NodeSearch(GridSearch):
    """A penalty for one node."""

    def __init__(self, model: Likelihood, gamma: float, refit: bool) -> None:
        depth = 1e-4 if model.n_samples >= model.n_variables else 0.01  # as in glmnet
        super().__init__(model, refit, depth ** (1 / _LAST), _LAST)
        self._others = max(model.n_variables - 1, 1)
        self._cost = math.log(max(model.n_samples, 2)) + 2 * gamma * math.log(self._others)
        self._cost_of = cache(partial(_cost_of, self._cost))

    def fit(self, alpha: float) -> Any:
        return self.model.fit(alpha, precise=not self.refit)

    def complexity(self, point: Any) -> float:
        return sum(map(self._cost_of, point.degrees_of_freedom.tolist()))

    def next_stride(self, stride: int, before: Visit, now: Visit) -> int:
        rising = now.score > max(before.score, self.least.score + 2 * self._cost)
        if rising and now.edges >= self.least.edges + 3 + (not self.refit) * 3:
            return 0
        if now.edges == self._others and (self.refit or before.deviance - now.deviance < 0.01):
            return 0
        return 2 if now.edges - before.edges > 4 else 4

    def are_adjacent(self, sparse: Visit, dense: Visit) -> bool:
        return 0 <= dense.edges - sparse.edges <= 1


def _cost_of(cost: float, freedom: int) -> float:
    return cost if freedom == 1 else float(chdtri(freedom, max(chdtrc(1, cost), 1e-300)))
