"""The families of neighbourhood selection, and which one a table calls for."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, one_of, quoted, whole_number
from condgraph.core.report import FamilyName

KIND_OF = {"ising": "binary", "potts": "categorical", "poisson": "count"}

_MOST_STATES = 200
_OVERDISPERSED = 5.0  # variance over mean
_MISSED_TWOS = 3.0  # a count that should have reached 2 in this many rows would have done so


@dataclass(frozen=True)
class Family:
    """A family other than the Gaussian, with its options checked."""

    name: str
    coding: str = "symmetric"
    counts: str = "free"
    max_count: int | None = None

    @classmethod
    def of(cls, dataset: Dataset, name: str, coding: str, counts: str, max_count: Any) -> Self:
        coding = one_of(("symmetric", "reference"), coding, "coding")
        counts = one_of(("free", "nonpositive", "truncated"), counts, "counts")
        for_counts = counts != "free" or max_count is not None or dataset.log_exposure is not None
        if for_counts and name != "poisson" and "count" not in dataset.kinds:
            raise InputError(
                "exposure, counts and max_count apply to columns of counts, and none is read as "
                "one. Drop them, or name the counts with kinds (--kind COLUMN=count)."
            )
        if max_count is None and counts != "truncated":
            return cls(name, coding, counts)
        if counts == "nonpositive":
            raise InputError('max_count belongs to counts="truncated". Drop one of the two.')
        columns = np.flatnonzero(np.array(dataset.kinds) == "count")
        largest = np.fmax.reduce(dataset.values[:, columns], axis=0, initial=1)
        top = (
            int(largest.max(initial=1))
            if max_count is None
            else whole_number(1, max_count, "max_count")
        )
        if len(above := columns[largest > min(top, _MOST_STATES)]) or top > _MOST_STATES:
            names = quoted(dataset.names[j] for j in above) or "the table"
            raise InputError(
                f"The truncated model allows counts up to max_count, which is {top:,} and may be "
                f"at most {_MOST_STATES}. The counts in {names} reach "
                f"{largest.max(initial=0):,.0f}. Change max_count (--max-count), or use "
                'counts="free".'
            )
        return cls(name, coding, "truncated", top)

    @property
    def uses_indicators(self) -> bool:
        return self.name == "ising" or self.coding == "reference"


def guess_family(dataset: Dataset, declared: bool) -> tuple[FamilyName, str]:
    """The family for these columns, and why. `declared`: the user meant the counts as such."""
    kinds = set(dataset.kinds) - {"constant"}
    if kinds == {"binary"}:
        return "ising", "Every column is binary, so the model is Ising."
    if kinds and kinds <= {"binary", "categorical"}:
        return "potts", "Every column is categorical, so the model is Potts."
    if kinds == {"count"} and (declared or not _is_overdispersed(dataset)):
        return "poisson", "Every column is a count, so the model is Poisson."
    if kinds & {"binary", "categorical"} or (declared and "count" in kinds):
        return "mixed", "The columns are of several kinds, so the model is mixed."
    if kinds == {"count"}:
        return "gaussian", (
            "The counts vary far more than Poisson counts would, so they are modelled as Gaussian."
        )
    return "gaussian", "Numeric columns are modelled as Gaussian."


def with_rare_counts(dataset: Dataset) -> Dataset:
    """In a table of counts, a column of 0 and 1 is a count too if it is too rare to reach 2."""
    if set(dataset.kinds) - {"constant"} != {"count", "binary"}:
        return dataset
    kinds = list(dataset.kinds)
    for j in np.flatnonzero(np.array(kinds) == "binary"):
        seen = dataset.values[~np.isnan(dataset.values[:, j]), j]
        is_rare = len(seen) * seen.mean() ** 2 / 2 < _MISSED_TWOS
        if is_rare and np.isin(seen, (0, 1)).all() and dataset.names[j] not in dataset.labels:
            kinds[j] = "count"
    return replace(dataset, kinds=tuple(kinds))


def _is_overdispersed(dataset: Dataset) -> bool:
    if dataset.log_exposure is not None:
        return False  # the exposure may explain it, and only the Poisson family can use that
    counts = dataset.values[:, np.array(dataset.kinds) == "count"]
    return bool(np.median(np.nanvar(counts, axis=0) / np.nanmean(counts, axis=0)) > _OVERDISPERSED)
