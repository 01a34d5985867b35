"""The extended Bayesian information criterion."""

import math
from dataclasses import dataclass
from itertools import islice

from condgraph.core.errors import number_at_least
from condgraph.core.protocols import AnyMethod, Point
from condgraph.runtime import progress
from condgraph.selection.search import Choice, descending, while_solvable

_QGRAPH_POINTS = 100
_RATIO = 0.01 ** (1 / (_QGRAPH_POINTS - 1))
_EDGES_KEPT = 0.97  # edges can leave as the penalty falls, but few do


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
        size = max(method.n_variables, 1)
        edge_cost = math.log(method.n_samples) + 4 * self.gamma * math.log(size)
        least_deviance = -2 * method.highest_log_likelihood()
        grid = descending(method.largest_alpha, _RATIO)

        def evaluate(alpha: float) -> tuple[Point, float]:
            with progress.step("Choosing the penalty", min(len(scores) / _QGRAPH_POINTS, 0.99)):
                point = method.fit(alpha)
                scored = method.refit(point) if self.refit else point
            return point, -2 * method.log_likelihood(scored) + edge_cost * point.n_edges

        alphas: list[float] = []
        edges: list[int] = []
        scores: list[float] = []
        at, finished = 0, False
        for point, score in while_solvable(
            evaluate, grid if self.refit else islice(grid, _QGRAPH_POINTS)
        ):
            if not scores or score < scores[at] - 1e-9 * abs(scores[at]):
                best, at = point, len(scores)
            alphas.append(point.alpha)
            edges.append(point.n_edges)
            scores.append(score)
            # Not even a perfect fit could pay for this many edges.
            finished = least_deviance + edge_cost * _EDGES_KEPT * point.n_edges > scores[at]
            finished = finished or (self.refit and _clearly_past(edges, scores, at, size))
            if finished:
                break

        account = {"selector": "EBIC", "gamma": float(self.gamma), "refit": bool(self.refit)}
        account |= {"alphas": alphas, "n_edges": edges, "scores": scores}
        return Choice(best, account, self._advice(edges, at, finished, size))

    def _advice(self, edges: list[int], at: int, finished: bool, size: int) -> list[str]:
        if edges[at] == 0 < edges[-1]:
            return [
                "EBIC chose the empty graph: no edge was worth its cost. Its scores are in "
                'info["selection"]. A smaller gamma is less strict.'
            ]
        if (
            finished
            or edges[at] != edges[-1]
            or 2 * edges[at] == size * (size - 1)
            or not edges[at]
        ):
            return []
        if not self.refit and len(edges) == _QGRAPH_POINTS:
            return [
                "EBIC was best at the dense end of qgraph's grid, so many edges may be false. "
                "EBIC(refit=True) (--select ebic) finds sparser graphs."
            ]
        return [
            "EBIC was still improving where denser graphs ceased to have an optimum, so the "
            "network may lack edges. Look for columns that determine each other, or add rows."
        ]


def _clearly_past(edges: list[int], scores: list[float], best: int, size: int) -> bool:
    """The graph is complete, or has grown well beyond the best while the score rose steadily."""
    if 2 * edges[-1] == size * (size - 1):
        return True
    grown = edges[-1] > 1.3 * edges[best] + max(size / 2, 10)
    return grown and len(scores) > best + 4 and scores[-1] > scores[-2] > scores[-3]
