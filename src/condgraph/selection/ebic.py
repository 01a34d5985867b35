"""The extended Bayesian information criterion."""

import math
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, cast

from scipy.special import chdtrc, chdtri

from condgraph.core.errors import number_at_least
from condgraph.core.protocols import AnyMethod, Likelihood, Separable
from condgraph.runtime import progress
from condgraph.selection.bisection import LONGEST_STRIDE, Bisection, Seen
from condgraph.selection.search import SMALLEST_SHARE, Choice

_LAST = 99  # qgraph's and glmnet's grids have 100 points
_QGRAPH_RATIO = 0.01 ** (1 / _LAST)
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
    gamma : float
        0 gives the ordinary BIC. Larger values prefer sparser graphs.
    refit : bool
        Score each graph by its unpenalised fit, so that shrinkage does not count against sparse
        graphs; the grid goes on for as long as the score may improve. If False, score the
        penalised fits on qgraph's grid, 100 penalties down to 1% of the largest, which
        reproduces its `EBICglasso`; or for a node on glmnet's grid, which reproduces IsingFit.
    """

    gamma: float = 0.5
    refit: bool = True

    def __post_init__(self) -> None:
        number_at_least(0, self.gamma, "gamma", "the default is 0.5")

    def choose(self, method: AnyMethod) -> Choice:
        account: dict[str, Any] = {
            "selector": "EBIC",
            "gamma": float(self.gamma),
            "refit": bool(self.refit),
        }
        if isinstance(method, Separable):
            nodes = method.nodes
            points = method.each_node(
                lambda j: _NodeSearch(nodes[j], self.gamma, self.refit).run(), "Choosing penalties"
            )
            account["node_alphas"] = [
                points[j].alpha if j in points else None for j in range(len(method.dataset.names))
            ]
            return Choice(method.combine(points), account, [])
        search = _GraphSearch(cast(Likelihood, method), self.gamma, self.refit)
        best = search.run()
        solved = {index: seen for index, seen in sorted(search.seen.items()) if seen.edges >= 0}
        account["alphas"] = [search.alpha(index) for index in solved]
        account["n_edges"] = [seen.edges for seen in solved.values()]
        account["scores"] = [seen.score for seen in solved.values()]
        return Choice(best, account, search.advice(max(solved)), -search.least.score)


class _GraphSearch(Bisection):
    """One penalty for the whole graph."""

    smooth = True

    def __init__(self, model: Likelihood, gamma: float, refit: bool) -> None:
        last = int(math.log(SMALLEST_SHARE, _QGRAPH_RATIO)) if refit else _LAST
        super().__init__(model, refit, _QGRAPH_RATIO, last)
        self._size = max(model.n_variables, 1)
        self._edge_cost = math.log(model.n_samples) + 4 * gamma * math.log(self._size)
        self.slack = 2 * self._edge_cost

    def fit(self, alpha: float) -> Any:
        done = 1 - 0.93 ** len(self.seen)  # a search takes about 30 fits
        with progress.step(f"Choosing the penalty: trying {alpha:.3g}", done):
            # One edge more or less can decide the choice, except among large refits.
            return self.model.fit(alpha, precise=not self.refit or self._size < _SMALL)

    def charge(self, point: Any) -> float:
        return self._edge_cost * point.n_parameters

    def next_stride(self, stride: int, before: Seen, now: Seen) -> int:
        if self.refit and self._size <= _TINY:
            return 1
        if self.refit and self._clearly_past(before, now):
            return 0
        to_the_end = not self.refit and self.least_deviance == -math.inf
        slowly = to_the_end or now.edges - before.edges < self._size
        return min(2 * stride, LONGEST_STRIDE) if slowly else max(stride // 2, 1)

    def advice(self, densest: int) -> list[str]:
        edges = self.best.n_edges
        if edges == 0 < self.seen[densest].edges:
            return [
                "EBIC chose the empty graph: no edge was worth its cost. A smaller gamma is less "
                "strict. The scores are in the network's info, under selection."
            ]
        if edges != self.seen[densest].edges or self._is_complete(edges):
            return []
        if edges and not self.refit and densest == _LAST:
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

    def _is_complete(self, edges: int) -> bool:
        return 2 * edges == self._size * (self._size - 1)

    def _clearly_past(self, before: Seen, now: Seen) -> bool:
        """The graph has grown well beyond the best one, and the score is still rising."""
        grown = now.edges > 1.3 * self.least.edges + max(self._size / 2, 10)
        if self.least_deviance > -math.inf:  # a second valley is real, and cheap to look for
            grown = grown and now.edges > 2 * _SMALL
        rising = now.score > before.score > self.least.score
        return (grown and rising) or self._is_complete(now.edges)


class _NodeSearch(Bisection):
    """A penalty for one node."""

    def __init__(self, model: Likelihood, gamma: float, refit: bool) -> None:
        depth = 1e-4 if model.n_samples >= model.n_variables else 0.01  # as in glmnet
        super().__init__(model, refit, depth ** (1 / _LAST), _LAST)
        self._others = max(model.n_variables - 1, 1)
        self._cost = math.log(max(model.n_samples, 2)) + 2 * gamma * math.log(self._others)
        self._cost_of = cache(partial(_cost_of, self._cost))

    def fit(self, alpha: float) -> Any:
        return self.model.fit(alpha, precise=not self.refit)

    def charge(self, point: Any) -> float:
        return sum(map(self._cost_of, point.degrees_of_freedom.tolist()))

    def next_stride(self, stride: int, before: Seen, now: Seen) -> int:
        rising = now.score > max(before.score, self.least.score + 2 * self._cost)
        if rising and now.edges >= self.least.edges + 3 + (not self.refit) * 3:
            return 0
        if now.edges == self._others and (self.refit or before.deviance - now.deviance < 0.01):
            return 0
        return 2 if now.edges - before.edges > 4 else 4

    def are_adjacent(self, sparse: Seen, dense: Seen) -> bool:
        return 0 <= dense.edges - sparse.edges <= 1


def _cost_of(cost: float, freedom: int) -> float:
    return cost if freedom == 1 else float(chdtri(freedom, max(chdtrc(1, cost), 1e-300)))
