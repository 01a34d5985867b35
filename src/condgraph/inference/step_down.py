"""Permutation p-values of many statistics at once, corrected for their number."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats

_TIE = 1e-7  # statistics this close differ only by the solver's error


class StepDown:
    """Tests of each statistic's range over the groups, from the largest down.

    At each step the larger statistics count as found, and a permutation's false findings are those
    of the others that reach this one. `pvalue` is how often there is any: Westfall and Young's
    step-down maximum. `qvalue` is their mean share of all the findings, and so is never larger.
    Benjamini and Hochberg's would need more permutations than there are pairs to become small.
    """

    def __init__(self, by_group: Floats) -> None:
        self.by_group, self.observed = by_group, np.ptp(by_group, axis=0)
        self._rising = np.argsort(self.observed, kind="stable")
        # The groups as they are count as one relabelling, so that no p-value is 0.
        self._draws, (self._alone, self._any, self._share) = 1, np.ones((3, len(self.observed)))

    def add(self, statistics: Floats, others: Floats | Sequence[float] = ()) -> None:
        """One permutation's statistics, and any `others`, whose observed value is 0."""
        steps, thresholds = np.arange(len(statistics)), self.observed[self._rising] - _TIE
        # Each is a false finding from its own step up to the last whose threshold it reaches.
        first = np.r_[steps, np.zeros(len(others), np.intp)]
        reach = np.searchsorted(thresholds, np.r_[statistics[self._rising], others], "right")
        size = len(steps) + 1
        changes = np.bincount(first, None, size) - np.bincount(np.maximum(reach, first), None, size)
        false = changes.cumsum()[:-1]
        self._any += false > 0
        self._share += false / np.maximum(false + steps[::-1], 1)
        self._alone += statistics >= self.observed - _TIE
        self._draws += 1

    def table(self, columns: Sequence[str]) -> pd.DataFrame:
        """A row for each statistic, in their given order."""
        corrected = np.empty((2, len(self._alone)))
        falling = np.array([self._any, self._share])[:, ::-1]
        corrected[:, self._rising[::-1]] = np.maximum.accumulate(falling, axis=1)
        return pd.DataFrame(
            {
                **dict(zip(columns, self.by_group, strict=True)),
                "difference": self.observed,
                "pvalue": corrected[0] / self._draws,
                "qvalue": np.maximum(corrected[1], self._alone) / self._draws,
                "uncorrected_pvalue": self._alone / self._draws,
            }
        )
