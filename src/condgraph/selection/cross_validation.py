"""K-fold cross-validation of the held-out likelihood."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from numbers import Integral

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import ConvergenceError, InputError, NoOptimumError
from condgraph.core.protocols import AnyMethod
from condgraph.runtime import progress
from condgraph.runtime.threads import parallel_map
from condgraph.selection.search import Choice, descending, while_solvable

_RATIO = 0.65
_FIRST_BATCH, _BATCH = 6, 3
_REFINED = np.array([-3, -2, -1, 1, 2, 3]) / 4  # steps of the grid, around its best point


@dataclass(frozen=True)
class CrossValidation:
    """Choose the penalty with the best likelihood on held-out rows.

    This is tuned for prediction, and keeps many false edges: use `EBIC` to find the graph. The
    grid is extended until the best point is inside it, and then refined around that point.

    Parameters
    ----------
    folds : int
    shuffle : bool
        If False, each fold is a block of successive rows, as a time series needs.
    random_state : int
        Seeds the shuffle.
    n_jobs : int, optional
        Folds to fit at once. The result does not depend on it.
    """

    folds: int = 5
    shuffle: bool = True
    random_state: int = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.folds, Integral) or self.folds < 2:
            raise InputError(f"folds is {self.folds!r}. Give a whole number of at least 2.")

    def choose(self, method: AnyMethod) -> Choice:
        if method.dataset is None:
            raise InputError(
                "Cross-validation needs the rows, and only a covariance matrix was given. "
                "Use EBIC, or give the table."
            )
        dataset, folds = method.dataset, self._split(len(method.dataset.values))
        scores: dict[float, float] = {}

        def evaluate(alphas: list[float]) -> float:
            """Score these penalties, and return the best one so far."""
            total, held_out = np.zeros(len(alphas)), partial(_held_out, method, dataset, alphas)
            for done, score in enumerate(parallel_map(held_out, folds, self.n_jobs), start=1):
                progress.report(f"Cross-validating down to {alphas[-1]:.2g}", done / len(folds))
                total += score
            scores.update(zip(alphas, (total / len(dataset.values)).tolist(), strict=True))
            return max(sorted(scores, reverse=True), key=scores.__getitem__)

        top = method.largest_alpha
        grid = descending(top, _RATIO)
        best = evaluate(list(islice(grid, _FIRST_BATCH)))
        while best == min(scores) and (more := list(islice(grid, _BATCH))):
            best = evaluate(more)
        if nearby := [alpha for alpha in (best * _RATIO**_REFINED).tolist() if 0 < alpha < top]:
            best = evaluate(nearby)

        alphas = [alpha for alpha in sorted(scores, reverse=True) if math.isfinite(scores[alpha])]
        account = {"selector": "cross-validation", "folds": len(folds), "shuffle": self.shuffle}
        account |= {"alphas": alphas, "scores": [scores[alpha] for alpha in alphas]}
        *_, point = while_solvable(method.fit, dict.fromkeys([top, best]))
        return Choice(point, account, [])

    def _split(self, n_rows: int) -> list[Integers]:
        if n_rows < max(self.folds, 6):
            raise InputError(
                f"{self.folds}-fold cross-validation needs at least {max(self.folds, 6)} rows, and "
                f"the table has {n_rows}. Use fewer folds, or EBIC."
            )
        rows = np.arange(n_rows)
        if self.shuffle:
            np.random.default_rng(self.random_state).shuffle(rows)
        return list(np.array_split(rows, self.folds))


def _held_out(method: AnyMethod, dataset: Dataset, alphas: list[float], rows: Integers) -> Floats:
    """The log-likelihood of `rows` under fits to the others; minus infinity where there is none."""
    trained = method.on_rows(np.delete(np.arange(len(dataset.values)), rows))
    score, scores = trained.scorer(dataset.take(rows)), np.full(len(alphas), -np.inf)
    with progress.listening(None), suppress(NoOptimumError, ConvergenceError):
        for index, alpha in enumerate(alphas):
            scores[index] = len(rows) * score(trained.fit(alpha))
    return scores
