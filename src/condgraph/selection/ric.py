"""The rotation information criterion, with rotations generalised to shuffles."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, number_at_least, whole_number
from condgraph.core.protocols import AnyMethod
from condgraph.runtime.threads import each
from condgraph.selection.resampling import fit_from, rows_of
from condgraph.selection.search import Choice


@dataclass(frozen=True)
class RIC:
    """Choose the penalty that just empties the graph once the columns are made independent.

    Each column is shuffled on its own, so whatever dependence remains is noise.

    Parameters
    ----------
    n_shuffles : int
    quantile : float
        Of the shuffles' penalties. It is also the chance of an empty graph on pure noise.
        huge takes the smallest, which is 0.
    random_state : int
    n_jobs : int, optional
        Shuffles to try at once. The result does not depend on it.
    """

    n_shuffles: int = 20
    quantile: float = 0.5
    random_state: int = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        whole_number(1, self.n_shuffles, "n_shuffles")
        whole_number(0, self.random_state, "random_state")
        if number_at_least(0, self.quantile, "quantile", "the default is 0.5") > 1:
            raise InputError(f"quantile is {self.quantile!r}. Give a number from 0 to 1.")

    def choose(self, method: AnyMethod) -> Choice:
        null_alpha = partial(_null_alpha, method, rows_of(method, "RIC"))
        seeds = np.random.SeedSequence(self.random_state).spawn(self.n_shuffles)
        alphas = sorted(each(null_alpha, seeds, "Shuffling the columns", self.n_jobs), reverse=True)
        account = {"selector": "RIC", "quantile": float(self.quantile), "alphas": alphas}
        return Choice(fit_from(method, float(np.quantile(alphas, self.quantile))), account, [])


def _null_alpha(method: AnyMethod, dataset: Dataset, seed: np.random.SeedSequence) -> float:
    """Shuffling also makes the rows independent, so only as many are kept as they are worth."""
    shuffled = np.random.default_rng(seed).permuted(dataset.values, axis=0)
    rows = np.arange(max(round(method.independence * len(shuffled)), 3))
    return method.on(replace(dataset, values=shuffled, shuffled=True).take(rows)).largest_alpha
