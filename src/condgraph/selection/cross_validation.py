"""K-fold cross-validation."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, whole_number
from condgraph.core.protocols import AnyMethod
from condgraph.runtime.threads import each
from condgraph.selection.resampling import fit_from, measure_path, rows_of
from condgraph.selection.search import SMALLEST_SHARE, Choice, descending

_RATIO = 0.65
_TALL = 50  # rows per variable
_WARY_FROM = 100  # variables
_QUARTERS = np.array([-3, -2, -1, 1, 2, 3]) / 4  # steps of the grid, around its best point


@dataclass(frozen=True)
class CrossValidation:
    """Choose the penalty that best predicts held-out rows.

    The graphical lasso is scored by likelihood, and nodewise methods by squared error.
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
        whole_number(2, self.folds, "folds")
        whole_number(0, self.random_state, "random_state")

    def choose(self, method: AnyMethod) -> Choice:
        dataset = rows_of(method, "Cross-validation")
        folds = self._split(len(dataset.values))
        scores: dict[float, float] = {}

        def evaluate(alphas: list[float]) -> float:
            """Score these penalties, and return the best one so far."""
            held_out = partial(_held_out, method, dataset, alphas)
            activity = f"Cross-validating down to {alphas[-1]:.2g}"
            total = np.sum(list(each(held_out, folds, activity, self.n_jobs)), axis=0)
            scores.update(zip(alphas, (total / len(dataset.values)).tolist(), strict=True))
            return max(sorted(scores, reverse=True), key=scores.__getitem__)

        top, (n_rows, size) = method.largest_alpha, dataset.values.shape
        grid = descending(top, _RATIO)
        # Each round reads the rows again, but a step too far can be the slowest fit of all.
        batch = 4 if n_rows > _TALL * size else 1
        wary = batch == 1 and size >= _WARY_FROM and top > 0
        best = evaluate(list(islice(grid, 2 + batch)))
        while best == min(scores) and not (wary and _is_levelling(list(scores.values()))):
            if not (more := list(islice(grid, batch))):
                break
            best = evaluate(more)
        steps = _QUARTERS[:4] if wary else _QUARTERS
        if nearby := [alpha for alpha in (best * _RATIO**steps).tolist() if 0 < alpha < top]:
            best = evaluate(nearby)
        while wary and best == nearby[-1] > SMALLEST_SHARE * top:
            best = evaluate(nearby := [best * _RATIO**0.25])

        alphas = [alpha for alpha in sorted(scores, reverse=True) if math.isfinite(scores[alpha])]
        account = {"selector": "cross-validation", "folds": len(folds), "shuffle": self.shuffle}
        account |= {"alphas": alphas, "scores": [scores[alpha] for alpha in alphas]}
        return Choice(fit_from(method, best), account, [], scores[best])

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


def _is_levelling(scores: list[float]) -> bool:
    """Whether the parabola through the last three scores peaks within half a step of the last."""
    return scores[-1] - scores[-2] < (scores[-2] - scores[-3]) / 2


def _held_out(method: AnyMethod, dataset: Dataset, alphas: list[float], rows: Integers) -> Floats:
    """The total score of `rows` under fits to the others; minus infinity where there is none."""
    trained = method.on(dataset.take(np.delete(np.arange(len(dataset.values)), rows)))
    scores = measure_path(trained, alphas, trained.scorer(dataset.take(rows)))
    return len(rows) * np.array(scores + [-np.inf] * (len(alphas) - len(scores)))
