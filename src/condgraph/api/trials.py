"""Simulated studies: draw rows from a network, fit them, and count the edges found."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from condgraph.api.learning import as_procedure
from condgraph.core.errors import ConvergenceError, InputError
from condgraph.core.network import Network
from condgraph.diagnostics import recovery
from condgraph.runtime import progress
from condgraph.runtime.threads import each
from condgraph.simulate import sample

_BATCH = 10  # trials between verdicts; fixed, so that the result does not depend on n_jobs


class Outcome(NamedTuple):
    share_found: float
    false_discovery_proportion: float
    failed: bool = False


@dataclass(frozen=True, eq=False)
class Study:
    """`wanted` holds the edges of `truth` that have to be found."""

    truth: Network
    wanted: Network
    estimator: Any
    options: dict[str, Any]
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
        dataset, fit = as_procedure(self.estimator, rows, **self.options)
        return fit(dataset)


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
            outcomes += each(partial(self.study, n_rows), batch, activity, self.n_jobs)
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
