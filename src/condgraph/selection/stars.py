"""The stability approach to regularisation selection (Liu, Roeder and Wasserman, 2010)."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import methodcaller

import numpy as np

from condgraph.core.arrays import Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, number_at_least, whole_number
from condgraph.core.protocols import AnyMethod
from condgraph.runtime.threads import each
from condgraph.selection.resampling import fit_from, measure_path, rows_of
from condgraph.selection.search import Choice, descending

_RATIO, _BATCH = 0.8, 3
_REFINED = 7  # points between the last stable penalty and the first unstable one
_FEW_ROWS, _FEW_VARIABLES = 30, 20


@dataclass(frozen=True)
class StARS:
    """Choose the smallest penalty down to which graphs of subsamples still agree.

    The instability is the mean over pairs of 4 f (1 - f), where f is the share of subsamples with
    that edge, as in huge. The search stops where it passes `threshold`, and refines the grid there.

    Parameters
    ----------
    threshold : float
        0.1 is huge's default, and the paper's 0.05 on its half as large scale.
    n_subsamples : int
    fraction : float, optional
        Of the rows in each subsample. By default 10 sqrt(n) rows, or 80% if n is at most 144.
    random_state : int
    n_jobs : int, optional
        Subsamples to fit at once. The result does not depend on it.
    """

    threshold: float = 0.1
    n_subsamples: int = 20
    fraction: float | None = None
    random_state: int = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        whole_number(2, self.n_subsamples, "n_subsamples")
        whole_number(0, self.random_state, "random_state")
        for name, share in (("threshold", self.threshold), ("fraction", self.fraction)):
            if share is not None and not 0 < number_at_least(0, share, name, "it is a share") < 1:
                raise InputError(f"{name} is {share!r}. Give a number between 0 and 1.")

    def choose(self, method: AnyMethod) -> Choice:
        dataset = rows_of(method, "StARS")
        subsamples = self._subsamples(len(dataset.values))
        n_pairs = max(math.comb(method.n_variables, 2), 1)
        instability: dict[float, float] = {}

        def first_unstable(alphas: list[float]) -> float | None:
            activity = f"Subsampling down to {alphas[-1]:.2g}"
            edges = partial(_edges, method, dataset, alphas)
            found = list(each(edges, subsamples, activity, self.n_jobs))
            for index, alpha in enumerate(alphas):
                if any(len(graphs) <= index for graphs in found):
                    return alpha
                pairs = np.concatenate([graphs[index] for graphs in found])
                share = np.unique(pairs, return_counts=True)[1] / len(found)
                instability[alpha] = float(4 * share @ (1 - share)) / n_pairs
                if instability[alpha] > self.threshold or len(pairs) == n_pairs * len(found):
                    return alpha
            return None

        top, unstable = method.largest_alpha, None
        grid = descending(top, _RATIO)
        while unstable is None and (batch := list(islice(grid, _BATCH))):
            unstable = first_unstable(batch)
        if unstable is not None and unstable < top:
            between = np.geomspace(unstable / _RATIO, unstable, _REFINED + 2)[1:-1].tolist()
            unstable = first_unstable(between) or unstable
        # The search also ends at the complete graph, which is perfectly stable.
        passed = unstable is not None and instability.get(unstable, 1) > self.threshold
        floor = unstable if passed and unstable else -1
        best = min((alpha for alpha in instability if alpha > floor), default=top)

        alphas = sorted(instability, reverse=True)
        account = {
            "selector": "StARS",
            "threshold": float(self.threshold),
            "n_subsamples": len(subsamples),
            "subsample_rows": len(subsamples[0]),
            "alphas": alphas,
            "scores": [instability[alpha] for alpha in alphas],
        }
        point, advice = fit_from(method, best), []
        if len(dataset.values) < _FEW_ROWS:
            advice.append(
                f"StARS is unreliable with only {len(dataset.values)} rows: its subsamples overlap "
                "so much that false edges look stable. Prefer the default method, or RIC."
            )
        if point.n_edges <= 1 and method.n_variables < _FEW_VARIABLES:
            advice.append(
                "StARS stopped at once: among so few pairs, even true edges pass its threshold as "
                "they enter. Prefer the default method, or EBIC."
            )
        return Choice(point, account, advice)

    def _subsamples(self, n_rows: int) -> list[Integers]:
        fraction = self.fraction or (10 / math.sqrt(n_rows) if n_rows > 144 else 0.8)
        if (size := int(fraction * n_rows)) < 3:
            raise InputError(
                f"StARS would draw only {size} of the {n_rows} rows, and needs 3. Use more rows, a "
                "larger fraction, or EBIC."
            )
        rng = np.random.default_rng(self.random_state)
        return [rng.choice(n_rows, size, replace=False) for _ in range(self.n_subsamples)]


def _edges(
    method: AnyMethod, dataset: Dataset, alphas: list[float], rows: Integers
) -> list[Integers]:
    return measure_path(method.on(dataset.take(rows)), alphas, methodcaller("pairs"))
