"""How many rows a study needs, found by simulating it."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from condgraph.core.errors import ConvergenceError, InputError, number_at_least, whole_number
from condgraph.core.gaussian import is_model, n_hidden
from condgraph.core.network import Network, network_in
from condgraph.core.recipe import Recipe
from condgraph.diagnostics import recovery
from condgraph.diagnostics.truths import as_gaussian
from condgraph.fitting.plan import prepare_rows, recipe_on_rows
from condgraph.runtime import progress
from condgraph.runtime.parallel import parallel_map
from condgraph.simulate import sample
from condgraph.simulate.options import probability as as_share

_RESOLUTION = 1.1  # the search ends when a size that is enough is within this factor of one too few
_GROWTH = 3
_BATCH = 10  # trials between verdicts; fixed, so that the result does not depend on n_jobs


@dataclass(frozen=True, eq=False, repr=False)
class SampleSizePlan:
    """The answer of `plan_sample_size`. It is an estimate.

    Attributes
    ----------
    n_rows : int or None
        The least size found to be enough; None if `max_rows` is not.
    curve : DataFrame
        A row for each size tried: `n_rows`, `n_trials`, the `probability` of success with its 95%
        interval `low` to `high`, the means of `share_found` and `false_discovery_proportion`, and
        `n_failed`, the fits that raised an error and count as finding nothing.
    share, probability : float
        The goal.
    """

    n_rows: int | None
    curve: pd.DataFrame
    share: float
    probability: float

    def __str__(self) -> str:
        at = self.curve.set_index("n_rows").loc[self.n_rows or self.curve["n_rows"].max()]
        verdict = f"About {at.name:,} rows are" if self.n_rows else f"{at.name:,} rows are not"
        return (
            f"{verdict} enough to find {100 * self.share:g}% of the edges with probability "
            f"{self.probability:g}: {at['probability']:.0%} of {at['n_trials']:,.0f} simulated "
            f"studies succeeded (95% interval {at['low']:.0%} to {at['high']:.0%}), and "
            f"{at['false_discovery_proportion']:.0%} of the edges that they found were false."
        )

    def __repr__(self) -> str:
        return f"<SampleSizePlan: {self}>"


def plan_sample_size(
    network: Any,
    *,
    share: float = 0.9,
    probability: float = 0.8,
    max_false: float = 1.0,
    min_weight: float = 0.0,
    estimator: Any = None,
    n_trials: int = 100,
    min_rows: int = 20,
    max_rows: int = 100_000,
    max_count: int | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    **options: Any,
) -> SampleSizePlan:
    """Find how many rows recover a share of a network's edges with a given probability.

    Each trial draws rows from the network and fits them. The size triples until it is enough, and
    is then bisected to within 10%, on the assumption that more rows do not hurt.

    Parameters
    ----------
    network : Network, fitted estimator, simulation or precision matrix
        The supposed truth, of any family.
    share, probability : float
        The goal: with this probability, at least this share of the edges is found.
    max_false : float
        A trial also fails if more than this share of its edges are false. With `share=1` and
        `max_false=0`, the goal is the exact graph.
    min_weight : float
        Only edges at least this strong have to be found. Weaker ones stay in the model.
    estimator : estimator or fitted network, optional
        By default `learn_network`, in the network's family, and by the latent graphical lasso if
        it has hidden variables.
    n_trials : int
        The trials at the size returned. Other sizes stop as soon as their verdict is clear.
    min_rows, max_rows : int
        The range to search. Make them equal for the probability at one size.
    max_count : int, optional
        Truncates the counts that are drawn, as in `simulate.sample`.
    n_jobs, random_state : int
        The result does not depend on `n_jobs`.
    **options
        Those of `learn_network`, such as `method` and `select`.

    Returns
    -------
    SampleSizePlan

    Raises
    ------
    InputError
        If the network is no distribution or has no edge to find, or no trial could use the options.

    Examples
    --------
    >>> chain = np.eye(4) - 0.4 * (np.eye(4, k=1) + np.eye(4, k=-1))
    >>> plan = plan_sample_size(chain, share=1, n_trials=20, method="glasso")
    >>> 20 < plan.n_rows < 200
    True
    """
    share, probability = as_share(share, "share"), as_share(probability, "probability")
    if not share or not 0 < probability < 1:
        raise InputError("Give a share above 0, and a probability above 0 and below 1.")
    min_rows = whole_number(2, min_rows, "min_rows")
    max_rows = whole_number(min_rows, max_rows, "max_rows")
    truth = _as_network(network)
    if estimator is None and "family" not in options:
        options = _reading(truth) | options
    study = Study(
        truth,
        _strong_part(truth, number_at_least(0, min_weight, "min_weight", "0 counts every edge")),
        recipe_on_rows(estimator, 0, **options),
        max_count,
        whole_number(0, random_state, "random_state"),
    )
    goal = share, as_share(max_false, "max_false"), probability
    trials = Trials(study, *goal, whole_number(1, n_trials, "n_trials"), n_jobs)
    study.rehearse(min(max(200, 2 * len(truth.names), min_rows), max_rows))

    n_rows = _search(partial(trials.enough, quickly=True), min_rows, max_rows)
    # The search may have been lucky, so the answer has to pass every trial's verdict.
    while n_rows is not None and not trials.enough(n_rows, quickly=False):
        n_rows = min(math.ceil(n_rows * _RESOLUTION), max_rows) if n_rows < max_rows else None
    if n_rows is None and min_rows == max_rows:
        trials.enough(max_rows, quickly=False)
    return SampleSizePlan(n_rows, trials.curve(), share, probability)


def _search(enough: Callable[[int], bool], least: int, most: int) -> int | None:
    low = high = least
    while not enough(high):
        if high == most:
            return None
        low, high = high, min(_GROWTH * high, most)
    while high > max(_RESOLUTION * low, low + 1):
        middle = round(math.sqrt(low * high))
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def _as_network(given: Any) -> Network:
    network = network_in(given)
    if network and (network.report.family != "gaussian" or is_model(network)):
        return network
    return as_gaussian(given).network()


def _strong_part(network: Network, min_weight: float) -> Network:
    weights = network.weights.copy()
    weights.data[np.abs(weights.data) < min_weight] = 0
    weights.eliminate_zeros()
    if not weights.nnz:
        raise InputError(
            "The network has no edge to find. Give one that has edges, or lower min_weight."
        )
    return Network(network.names, weights)


def _reading(network: Network) -> dict[str, Any]:
    """A few rows can look like another family, so it is not left to be guessed."""
    family = network.report.family
    if n_hidden(network):  # other methods would join all pairs
        return {"family": family, "method": "latent"}
    if family != "mixed":
        return {"family": family}
    kinds = {name: kind for name, kind in network.report.kinds.items() if kind != "constant"}
    return {"family": family, "kinds": kinds}


class Outcome(NamedTuple):
    share_found: float
    false_discovery_proportion: float
    failed: bool = False


@dataclass(frozen=True, eq=False)
class Study:
    """`wanted` holds the edges of `truth` that have to be found."""

    truth: Network
    wanted: Network
    recipe: Recipe
    max_count: int | None
    seed: int

    def rehearse(self, n_rows: int) -> None:
        """Raise now for options that no trial could use."""
        with progress.step("Trying one study"):
            self._fit(self._rows(n_rows, 0))

    def __call__(self, n_rows: int, trial: int) -> Outcome:
        rows = self._rows(n_rows, trial)
        try:
            estimate = self._fit(rows)
        except (InputError, ConvergenceError):  # too few rows for this method
            return Outcome(0.0, 0.0, failed=True)
        false = recovery(estimate, self.truth).false_discovery_proportion
        return Outcome(recovery(estimate, self.wanted).share_found, false)

    def _rows(self, n_rows: int, trial: int) -> pd.DataFrame:
        # A trial has the same seed at every size, which makes the curve smoother.
        rng = np.random.default_rng([self.seed, trial])
        return sample(self.truth, n_rows, max_count=self.max_count, random_state=rng)

    def _fit(self, rows: pd.DataFrame) -> Network:
        dataset, plan = prepare_rows(rows, self.recipe)
        return plan(dataset)


@dataclass(eq=False)
class Trials:
    """The outcomes so far at each size, and the goal that judges them."""

    study: Study
    share: float
    max_false: float
    probability: float
    n_trials: int
    n_jobs: int | None
    _outcomes: dict[int, list[Outcome]] = field(default_factory=lambda: defaultdict(list))

    def enough(self, n_rows: int, quickly: bool) -> bool:
        """Whether the goal is met. `quickly` stops once the interval excludes its probability."""
        outcomes = self._outcomes[n_rows]
        while len(outcomes) < self.n_trials:
            low, high = _interval(self._successes(outcomes), len(outcomes))
            if quickly and not low <= self.probability <= high:
                break
            batch = range(len(outcomes), min(len(outcomes) + _BATCH, self.n_trials))
            activity = f"Simulating studies: {n_rows:,} rows, {len(outcomes):,} done"
            outcomes += parallel_map(
                partial(self.study, n_rows), batch, self.n_jobs, activity=activity
            )
        return self._successes(outcomes) / len(outcomes) >= self.probability

    def curve(self) -> pd.DataFrame:
        return pd.DataFrame([self._summary(n_rows) for n_rows in sorted(self._outcomes)])

    def _summary(self, n_rows: int) -> dict[str, float]:
        outcomes = self._outcomes[n_rows]
        successes, (found, false, failed) = self._successes(outcomes), np.transpose(outcomes)
        low, high = _interval(successes, len(outcomes))
        return {
            "n_rows": n_rows,
            "n_trials": len(outcomes),
            "probability": successes / len(outcomes),
            "low": low,
            "high": high,
            "share_found": found.mean(),
            "false_discovery_proportion": false.mean(),
            "n_failed": int(failed.sum()),
        }

    def _successes(self, outcomes: list[Outcome]) -> int:
        return sum(found >= self.share and false <= self.max_false for found, false, _ in outcomes)


def _interval(successes: int, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's, at 95%."""
    misses = trials - successes
    low = special.betaincinv(successes, misses + 1, 0.025) if successes else 0
    high = special.betaincinv(successes + 1, misses, 0.975) if misses else 1
    return float(low), float(high)
