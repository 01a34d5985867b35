"""Drawing rows at random: every fold, subsample, resample, shuffle and permutation.

A draw moves units, which are taken to be independent: subjects if the `Dataset` has them,
stretches of time if it has `time` or `block_length`, and otherwise rows. Groups are strata.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Self

import numpy as np
from scipy.special import gammaln

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, whole_number

BLOCK_EFFECTS = 8  # a block of this many design effects keeps nearly all serial dependence
_MOST_CELLS = 2e8


@dataclass(frozen=True, eq=False)
class Units:
    """A table divided into units. Unit u is the next `sizes[u]` of `rows`.

    `dataset` has one row per case. Each of `strata` is a range of units: those of one group, or
    the subjects that are in several.
    """

    dataset: Dataset
    name: Literal["rows", "clusters", "blocks"]
    rows: Integers
    sizes: Integers
    strata: list[Integers]

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """The units that a table's subjects, time and groups imply."""
        if dataset.subjects is not None and dataset.block_length is not None:
            raise InputError(
                "Give subjects (clusters) or block_length, not both: a subject is kept whole."
            )
        dataset = one_row_per_case(dataset)
        n_rows = len(dataset.values)
        stratum = np.zeros(n_rows, np.intp) if dataset.groups is None else dataset.groups
        name: Literal["rows", "clusters", "blocks"] = "rows"
        if dataset.subjects is not None:
            _, first, subject = np.unique(dataset.subjects, return_index=True, return_inverse=True)
            in_several = np.bincount(subject, stratum != stratum[first][subject]) > 0
            stratum = np.where(in_several[subject], stratum.max() + 1, stratum)
            name, rows = "clusters", np.lexsort((subject, stratum))
            sizes = np.diff(np.flatnonzero(np.diff(subject[rows], prepend=-1)), append=n_rows)
        elif dataset.time is not None or dataset.block_length is not None:
            name, time = "blocks", np.arange(n_rows) if dataset.time is None else dataset.time
            rows, lengths = np.lexsort((time, stratum)), np.unique(stratum, return_counts=True)[1]
            sizes = np.concatenate([_block_sizes(n, dataset.block_length) for n in lengths])
        else:
            rows, sizes = np.argsort(stratum, kind="stable"), np.ones(n_rows, np.intp)
        starts = np.flatnonzero(np.diff(stratum[rows[sizes.cumsum() - 1]])) + 1
        return cls(dataset, name, rows, sizes, np.split(np.arange(len(sizes)), starts))

    def __len__(self) -> int:
        return len(self.sizes)

    def at_least(self, count: int, purpose: str) -> Self:
        """These units, or an InputError if they are too few for the purpose."""
        if len(self) < count:
            raise InputError(
                f"{purpose} needs at least {count} {self.name}, and the table has {len(self)}. "
                "Give more rows, or divide them into more subjects (clusters) or shorter blocks."
            )
        return self

    def folds(self, count: int, rng: np.random.Generator | None) -> list[Integers]:
        """Each fold's rows. Without `rng`, and always in a series, the folds are successive.

        With fewer subjects than folds, each subject is a fold.
        """
        units = self
        if (originals := self.dataset.original_subjects) is not None:  # copies must not be split
            units = self.of(replace(self.dataset, subjects=originals))
        elif self.name == "blocks":
            units, rng = self.of(replace(self.dataset, block_length=1)), None
        count = min(count, len(units.at_least(2, "Holding out rows")))
        first_rows, parts = units.rows[units.sizes.cumsum() - units.sizes], []
        for own in units.strata:
            sizes = np.bincount(own % count, minlength=count)  # the strata take turns to round up
            if rng is not None:
                own = rng.permutation(own)
            elif units.name == "clusters":
                own = own[np.argsort(first_rows[own])]
            parts.append(np.split(own, sizes.cumsum()[:-1]))
        return [units._rows_of(np.concatenate(fold)) for fold in zip(*parts, strict=True)]

    def split(self, fold: Integers) -> tuple[Dataset, Dataset]:
        """The table without a fold's rows, and those rows."""
        rest = np.delete(np.arange(len(self.rows)), fold)
        return self.dataset.take(rest), self.dataset.take(fold)

    def subsample(self, share: float, rng: np.random.Generator) -> Integers:
        """The rows of this share of the units, drawn without replacement."""
        counts = self._apportioned(max(round(share * len(self)), 1), rng)
        drawn = map(partial(rng.choice, replace=False), self.strata, counts)
        return self._rows_of(np.sort(np.concatenate([*drawn])), rng)

    def resample(self, rng: np.random.Generator) -> Dataset:
        """As many units, drawn with replacement. A subject drawn twice becomes two subjects."""
        drawn = np.concatenate([own[rng.integers(len(own), size=len(own))] for own in self.strata])
        part = self.dataset.take(self._rows_of(drawn, rng))
        if self.name != "clusters":
            return part
        originals = part.subjects if part.original_subjects is None else part.original_subjects
        copies = np.repeat(np.arange(len(drawn)), self.sizes[drawn])
        return replace(part, subjects=copies, original_subjects=originals)

    def shuffle(self, rng: np.random.Generator, independence: float = 1.0) -> Dataset:
        """Each column's units in an order of its own, which makes the columns independent.

        Single rows lose their dependence too, so only the share `independence` of them is kept.
        """
        values, n_rows = np.empty_like(self.dataset.values), len(self.rows)
        shuffled = replace(self.dataset, values=values, shuffled=True)
        if self.name != "rows":
            for column, source in zip(values.T, self.dataset.values.T, strict=True):
                drawn = np.concatenate([rng.permutation(own) for own in self.strata])
                moved = self._rows_of if self.name == "blocks" else self._fitted_rows_of
                column[self.rows] = source[moved(drawn, rng)]
            return shuffled
        for own in self.strata:
            values[self.rows[own]] = rng.permuted(self.dataset.values[self.rows[own]], axis=0)
        if independence >= 1:
            return shuffled
        counts = self._apportioned(min(max(round(independence * n_rows), 3), n_rows), rng)
        kept = [own[:count] for own, count in zip(self.strata, counts, strict=True)]
        return shuffled.take(np.sort(self.rows[np.concatenate(kept)]))

    def _apportioned(self, count: int, rng: np.random.Generator) -> Integers:
        """Each stratum's share of `count` units, rounded up or down at random."""
        ends = np.array([own[-1] + 1 for own in self.strata])
        offset = rng.integers(len(self)) if len(ends) > 1 else 0
        return np.diff((ends * count + offset) // len(self), prepend=0)

    def _rows_of(self, drawn: Integers, rng: np.random.Generator | None = None) -> Integers:
        """These units' rows. With `rng`, each series is a circle that is cut at new places."""
        if self.name == "rows":
            return self.rows[drawn]
        sizes, ends, rows = self.sizes[drawn], self.sizes.cumsum(), self.rows
        if self.name == "blocks" and rng is not None:
            series = np.split(rows, [ends[own[-1]] for own in self.strata[:-1]])
            rows = np.concatenate([np.roll(own, -rng.integers(len(own))) for own in series])
        return rows[np.repeat(ends[drawn] - sizes.cumsum(), sizes) + np.arange(sizes.sum())]

    def _fitted_rows_of(self, drawn: Integers, rng: np.random.Generator) -> Integers:
        """For each subject, the rows of the drawn one, stretched or thinned to the same number.

        They start anywhere, or two columns that draw the same subject would stay dependent.
        """
        starts, unit = self.sizes.cumsum() - self.sizes, np.repeat(range(len(self)), self.sizes)
        place, length = np.arange(len(unit)) - starts[unit], self.sizes[drawn][unit]
        place = place * length // self.sizes[unit] + rng.integers(self.sizes[drawn])[unit]
        return self.rows[starts[drawn][unit] + place % length]


@dataclass(frozen=True, eq=False)
class Permutations:
    """The ways to deal a table's units into its groups anew.

    A case is one unit's rows in one group. A unit that is in several groups swaps its own cases,
    and is a stratum. All the other cases form one stratum. `dataset` no longer has the groups.
    """

    dataset: Dataset
    case: Integers  # of each row
    label: Integers  # of each case
    stratum: Integers  # of each case, in increasing order

    @classmethod
    def of(cls, dataset: Dataset, paired: bool = False, whole: Dataset | None = None) -> Self:
        """If `paired` and there are no subjects, the groups' units are matched by their order.

        That is their order in `whole`, the table before any of its rows were left out.
        """
        subjects, n_groups = dataset.subjects, len(dataset.group_names)
        if paired and subjects is None:
            dataset = replace(dataset, subjects=_pairs(dataset, whole))
        table = one_row_per_case(dataset)
        if (unit := table.subjects) is None:
            units = Units.of(table)
            unit = np.arange(len(units)) if units.name == "rows" else _codes(units)
        cases, case = np.unique(unit * n_groups + np.asarray(table.groups), return_inverse=True)
        repeated = subjects is not None and len(cases) < len(case)  # or the fits need no subjects
        table = replace(table, subjects=unit if repeated else None, groups=None, group_names=())
        unit, label = np.divmod(cases, n_groups)
        stratum = np.where(np.bincount(unit)[unit] > 1, unit + 1, 0)
        order = np.argsort(stratum, kind="stable")
        return cls(table, np.argsort(order)[case], label[order], stratum[order])

    @property
    def is_paired(self) -> bool:
        return bool(self.stratum.any())

    @property
    def log_count(self) -> float:
        """The logarithm of the number of different permutations."""
        alike = np.bincount(self.stratum * (self.label.max() + 1) + self.label)
        return float(gammaln(np.bincount(self.stratum) + 1).sum() - gammaln(alike + 1).sum())

    def rows(
        self, rng: np.random.Generator | None = None, logs: Floats | None = None
    ) -> list[Integers]:
        """Each group's rows: as observed, or after a random permutation.

        With `logs`, each case's group is instead drawn with these log probabilities.
        """
        label = self.label
        if rng is not None and logs is not None:
            label = np.argmax(logs + rng.gumbel(size=logs.shape), axis=1)
            return [np.flatnonzero(label == group) for group in range(logs.shape[1])]
        if rng is not None:
            label = label[np.argsort(self.stratum + rng.random(len(label)))]
        return [np.flatnonzero(label[self.case] == group) for group in range(label.max() + 1)]


def one_row_per_case(dataset: Dataset) -> Dataset:
    """The table with each row repeated as often as its weight, if the weights are whole numbers."""
    weights = dataset.weights
    if weights is None or (weights != np.floor(weights)).any():
        return dataset
    if weights.sum() * len(dataset.names) > _MOST_CELLS:
        raise InputError(
            f"The weights are whole numbers, so they count {weights.sum():,.0f} cases, which are "
            "too many to resample. If they are survey weights, divide them by their mean."
        )
    rows = np.repeat(np.arange(len(weights)), weights.astype(np.intp))
    return replace(dataset, weights=None).take(rows)


def with_longer_blocks(dataset: Dataset, fewest: int) -> Dataset:
    """The table with blocks up to twice as long, as far as that leaves this many.

    Draws lose the dependence across each cut, and so vary too little: an error rate feels that more
    than the choice of a penalty does.
    """
    if (length := dataset.block_length) is None:
        return dataset
    longer = min(2 * length, len(dataset.values) // fewest)
    return replace(dataset, block_length=max(length, longer))


def within_each_subject(dataset: Dataset) -> Dataset:
    """The table with each subject as a group, whose own rows or stretches of time are drawn."""
    groups = np.zeros(len(dataset.values), np.intp) if dataset.groups is None else dataset.groups
    series = np.unique(np.c_[groups, np.asarray(dataset.subjects)], axis=0, return_inverse=True)[1]
    length = math.ceil(BLOCK_EFFECTS * dataset.design_effect.typical)
    names = tuple(map(str, range(series.max() + 1)))
    length = min(length, max(len(series) // 8, 1))
    return replace(dataset, subjects=None, groups=series, group_names=names, block_length=length)


def _pairs(dataset: Dataset, whole: Dataset | None) -> Integers:
    """For each row, a code that it shares with the rows at its unit's place in the other groups."""
    if whole is None or dataset.positions is None:
        return _places_in_groups(dataset)
    is_series = dataset.time is not None and whole.time is None  # its order was found to matter
    time = np.arange(float(len(whole.values))) if is_series else whole.time
    places = _places_in_groups(replace(whole, time=time, block_length=dataset.block_length))
    rows = dataset.positions
    return places[rows if whole.positions is None else np.searchsorted(whole.positions, rows)]


def _places_in_groups(dataset: Dataset) -> Integers:
    """For each row, the position of its unit among those of its group."""
    units = Units.of(replace(dataset, weights=None))
    if np.ptp(sizes := [units.sizes[own].sum() for own in units.strata]):
        raise InputError(
            f"Paired groups have the same number of rows, but these have {min(sizes):,} to "
            f"{max(sizes):,}. Name the column that matches them with subjects (--subject)."
        )
    return _codes(units) % len(units.strata[0])


def _codes(units: Units) -> Integers:
    """Each row's unit."""
    return np.repeat(np.arange(len(units)), units.sizes)[np.argsort(units.rows)]


def _block_sizes(n_rows: int, length: int | None) -> Integers:
    """Nearly equal blocks of at least this length; by default, as many as each has rows."""
    length = math.isqrt(n_rows) if length is None else whole_number(1, length, "block_length")
    count = max(n_rows // length, 1)
    return np.diff(np.arange(count + 1) * n_rows // count)
