"""Groups of rows, and the relabellings that leave them alike if their networks are."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import gammaln

from condgraph.core.arrays import Booleans, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, quoted

_FEWEST_ROWS = 3
_MOST_GROUPS = 100


@dataclass(frozen=True, eq=False)
class Groups:
    """A case is one subject's rows in one group. Cases swap labels only within their stratum."""

    names: tuple[str, ...]
    case: Integers  # of each row
    label: Integers  # of each case
    stratum: Integers  # of each case, in increasing order

    @classmethod
    def of(cls, names: tuple[str, ...], labels: Integers, subjects: Integers | None) -> Self:
        """A subject seen in several groups is a stratum. All the others together are one."""
        if not 2 <= len(names) <= _MOST_GROUPS:
            raise InputError(
                f"A comparison takes 2 to {_MOST_GROUPS} groups, not {len(names):,} "
                f"({quoted(names)}). Give a table for each, or one table and its column of groups."
            )
        if len(small := np.flatnonzero(np.bincount(labels, minlength=len(names)) < _FEWEST_ROWS)):
            raise InputError(
                f"Group {quoted(names[g] for g in small)} has fewer than {_FEWEST_ROWS} rows. "
                "Leave it out, or merge it with another."
            )
        subjects = np.arange(len(labels)) if subjects is None else subjects
        cases, case = np.unique(subjects * len(names) + labels, return_inverse=True)
        subject, label = np.divmod(cases, len(names))
        stratum = np.where(np.bincount(subject)[subject] > 1, subject + 1, 0)
        order = np.argsort(stratum, kind="stable")
        return cls(names, np.argsort(order)[case], label[order], stratum[order])

    @property
    def is_paired(self) -> bool:
        return bool(self.stratum.any())

    @property
    def log_arrangements(self) -> float:
        """The logarithm of the number of different relabellings."""
        alike = np.bincount(self.stratum * len(self.names) + self.label)
        return float(gammaln(np.bincount(self.stratum) + 1).sum() - gammaln(alike + 1).sum())

    def rows(self) -> list[Integers]:
        """Each group's rows."""
        return self._split(self.label)

    def shuffled(self, _: int, rng: np.random.Generator) -> list[Integers]:
        """The same after a random relabelling."""
        return self._split(self.label[np.argsort(self.stratum + rng.random(len(self.label)))])

    def _split(self, label: Integers) -> list[Integers]:
        by_row = label[self.case]
        return [np.flatnonzero(by_row == group) for group in range(len(self.names))]


def aligned(dataset: Dataset, groups: Groups, columns: Booleans, scale: bool) -> Dataset:
    """These columns with one mean in every group and, if `scale`, one standard deviation.

    Otherwise a mixture of groups with different means would have edges that none of them has.
    """
    values, parts = dataset.values[:, columns], groups.rows()
    seen = ~np.isnan(values)
    size = np.fmax.reduce(np.abs(values), initial=np.finfo(float).tiny)  # keeps squares finite
    values, sd = np.where(seen, values / size, 0), np.zeros((len(parts), values.shape[1]))
    for group, rows in enumerate(parts):
        own, count = values[rows], np.maximum(seen[rows].sum(axis=0), 1)
        own -= own[seen[rows].argmax(axis=0), range(own.shape[1])]  # a constant becomes exactly 0
        own = seen[rows] * (own - (own * seen[rows]).sum(axis=0) / count)
        values[rows], sd[group] = own, np.sqrt((own**2).sum(axis=0) / count)
    for rows, own in zip(parts, sd, strict=True) if scale else ():
        values[rows] *= sd.mean(axis=0) / np.where(own > 0, own, 1)
    result = dataset.values.copy()
    result[:, columns] = np.where(seen, values * size, np.nan)
    return replace(dataset, values=result)
