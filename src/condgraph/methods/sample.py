"""The evidence that a Gaussian method works from: a covariance and, where known, its rows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self, cast

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, listed, number_at_least
from condgraph.core.network import Info
from condgraph.covariance import (
    Covariance,
    Treatment,
    corrected,
    given_covariance,
    sample_covariance,
)
from condgraph.covariance.advice import advice_on
from condgraph.covariance.errors import Errors
from condgraph.covariance.held_out import held_out_moments
from condgraph.data import as_matrix


@dataclass(frozen=True, eq=False)
class Sample:
    """A covariance, with the rows behind it unless the user gave only the matrix.

    `independence` is how many independent rows one row is worth. A sample that is not `whole` is a
    fold or a resample: it gets no advice, and is not refused for what only it lacks.
    """

    covariance: Covariance
    dataset: Dataset | None
    treatment: Treatment
    independence: float = 1.0
    whole: bool = True

    @classmethod
    def of_rows(
        cls, dataset: Dataset, treatment: Treatment, n_samples: float | None = None
    ) -> Self:
        """From a table. `n_samples` is its effective size, if the rows are not independent."""
        return cls.of_part(
            dataset, treatment, independence_of(len(dataset.values), n_samples), whole=True
        )

    @classmethod
    def of_part(
        cls, dataset: Dataset, treatment: Treatment, independence: float = 1.0, whole: bool = False
    ) -> Self:
        """From a fold or a resample of a table."""
        covariance = sample_covariance(dataset, treatment, strict=whole)
        return cls(covariance, dataset, treatment, independence, whole)

    @classmethod
    def of_matrix(
        cls, matrix: object, n_samples: float | None, treatment: Treatment | None = None
    ) -> Self:
        """From a covariance matrix in an array, a frame or a file."""
        treatment = treatment or Treatment()
        covariance = corrected(given_covariance(*as_matrix(matrix), n_samples), treatment)
        return cls(covariance, None, treatment)

    @property
    def n_samples(self) -> float:
        return self.covariance.n_samples * self.independence

    @property
    def is_plain_table(self) -> bool:
        """If so, the covariance is that of complete rows, and positive semidefinite."""
        covariance = self.covariance
        if covariance.factor is not None:
            return True
        return self.dataset is not None and not covariance.gaps and not len(covariance.errors.noise)

    def at_face_value(self) -> Self:
        """With n as other tools count it: the mean number of rows in which a pair is seen."""
        if self.is_plain_table:
            return self
        shared = self.covariance.errors.shared
        return replace(self, covariance=replace(self.covariance, errors=Errors(shared, shared)))

    def without_rows(self) -> Self:
        return replace(self, dataset=None)

    def on(self, dataset: Dataset) -> Self:
        """The same treatment of another version of the table."""
        return self.of_part(dataset, self.treatment, self.independence)

    def moments(self, held_out: Dataset) -> Floats:
        """Those of other rows, treated as these were, in the units of `covariance.matrix`."""
        training = cast(Dataset, self.dataset)  # there are no folds without rows
        return held_out_moments(self.covariance, training, held_out, self.treatment)

    @cached_property
    def info(self) -> dict[str, Any]:
        """The entries of `Network.info` that describe the data."""
        judge_order = self.independence == 1
        advice = advice_on(self.covariance, self.dataset, judge_order) if self.whole else ()
        return self.describe(self.dataset) | {"advice": advice}

    def describe(self, dataset: Dataset | None) -> dict[str, Any]:
        covariance, whole_rows = self.covariance, round(self.n_samples)
        info: dict[str, Any] = {
            "n_samples": whole_rows if math.isclose(self.n_samples, whole_rows) else self.n_samples,
            "treatment": tuple(filter(None, (*covariance.notes, covariance.gaps))),
        }
        if dataset is not None and dataset.adjusted_for:
            terms = listed(list(dataset.adjusted_for), limit=10)
            info["treatment"] += (f"The variables were adjusted for {terms}.",)
        if dataset is not None:
            info["n_rows"] = len(dataset.values)
            info["kinds"] = Info(dict(zip(dataset.names, dataset.kinds, strict=True)))
            info["correlation"] = self.treatment.correlation
            info["compositional"] = bool(self.treatment.compositional)
            info["normal_scores"] = tuple(compress(dataset.names, covariance.ranked))
            info["polychoric"] = tuple(compress(dataset.names, covariance.ordinal))
        return info


def independence_of(n_rows: int, n_samples: float | None) -> float:
    """How many independent rows one row is worth, if all of them are worth `n_samples`."""
    if n_samples is None:
        return 1.0
    if number_at_least(2, n_samples, "n_samples", "or leave it out") > n_rows:
        raise InputError(
            f"The effective number of samples is {n_samples!r}, but the table has "
            f"{n_rows:,} rows. Give a number from 2 to that, or leave it out. If "
            "the table is a covariance matrix, say so with covariance=True (--covariance)."
        )
    return n_samples / n_rows
