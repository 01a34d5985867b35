"""The evidence that a Gaussian method works from: a covariance and, where known, its rows."""

import math
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, listed, number_at_least
from condgraph.core.recipe import Treatment
from condgraph.core.report import Info
from condgraph.covariance import Covariance, Preprocessor, sample_covariance
from condgraph.covariance.advice import advice_on
from condgraph.covariance.model import Uncertainty
from condgraph.covariance.sample import (
    PREDICTED_GAPS,
    corrected,
    given_covariance,
    one_pass_covariance,
)
from condgraph.covariance.tall import ColumnFile
from condgraph.covariance.weights import in_cases, root_weighted, without_weightless_rows
from condgraph.data import as_matrix
from condgraph.data.streaming import NumericFile, TextColumnError
from condgraph.methods.family import guess_family


@dataclass(frozen=True, eq=False)
class Sample:
    """A covariance, with the rows behind it if they are in memory.

    Attributes
    ----------
    covariance : Covariance
    dataset : Dataset or None
        None for a matrix that the user gave, and for a file that was streamed.
    treatment : Treatment
    independence : float
        How many independent rows one row is worth.
    is_resample : bool
        It is a fold or a resample: it gets no advice, and is not refused for what only it lacks.
    head : Dataset or None
        The first rows of a streamed file, with the kinds and the notes of the whole file.
    """

    covariance: Covariance
    dataset: Dataset | None
    treatment: Treatment
    independence: float = 1.0
    is_resample: bool = False
    head: Dataset | None = None

    @classmethod
    def of_rows(
        cls, dataset: Dataset, treatment: Treatment, n_samples: float | None = None
    ) -> Self:
        """From a table. `n_samples` is its effective size, if the rows are not independent."""
        return cls.of_part(
            dataset, treatment, independence_of(len(dataset.values), n_samples), True
        )

    @classmethod
    def of_part(
        cls, dataset: Dataset, treatment: Treatment, independence: float = 1.0, strict: bool = False
    ) -> Self:
        """From a fold or a resample of a table or, if `strict`, from the table itself."""
        dataset = without_weightless_rows(dataset)  # or selectors would draw them
        covariance = sample_covariance(dataset, treatment, strict)
        return cls(covariance, dataset, treatment, independence, not strict)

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
    def preprocessor(self) -> Preprocessor:
        """What was done to the rows, to be done to others. It outlives `without_rows`."""
        return self.covariance.preprocessor

    @property
    def is_plain_table(self) -> bool:
        """Whether the covariance is that of complete rows, and so positive semidefinite."""
        is_complete = self.covariance.note_on_gaps in ("", PREDICTED_GAPS)
        is_noisy = len(self.covariance.uncertainty.noise) > 0
        return self.preprocessor.n_rows is not None and is_complete and not is_noisy

    def at_face_value(self) -> Self:
        """With n as other tools count it: the mean number of rows in which a pair is seen."""
        if self.is_plain_table:
            return self
        rows = self.covariance.uncertainty.pair_rows
        covariance = replace(self.covariance, uncertainty=Uncertainty(rows, rows))
        return replace(self, covariance=covariance)

    def without_rows(self) -> Self:
        return replace(self, dataset=None, head=None)

    def on(self, dataset: Dataset) -> Self:
        """The same treatment of another version of the table."""
        return self.of_part(dataset, self.treatment, self.independence)

    def moments(self, held_out: Dataset) -> Floats:
        """The second moments of other rows about these rows' means, like `covariance.matrix`."""
        held_out = in_cases(held_out)
        rows, weights = self.covariance.held_out_scores(held_out), held_out.weights
        seen = ~np.isnan(rows)
        rows[~seen] = 0
        columns = root_weighted(rows.T, weights)
        moments = columns @ columns.T
        if seen.all():
            moments /= len(rows) if weights is None else weights.sum()
        else:
            ones = root_weighted(seen.T.astype(float), weights)
            moments /= np.maximum(ones @ ones.T, np.finfo(float).tiny)
        return moments if self.covariance.signal is None else moments - self.covariance.noise()

    @cached_property
    def advice(self) -> tuple[str, ...]:
        """What a reader of a network should know about these data."""
        if self.is_resample:
            return ()
        return tuple(advice_on(self.covariance, self.dataset or self.head, self.n_samples))

    @cached_property
    def description(self) -> dict[str, Any]:
        """The entries of a `Report` that describe the data."""
        covariance, dataset, count = (
            self.covariance,
            self.dataset or self.head,
            round(self.n_samples),
        )
        entries: dict[str, Any] = {
            "n_samples": count if math.isclose(self.n_samples, count) else self.n_samples,
            "treatment": tuple(filter(None, (*covariance.notes, covariance.note_on_gaps))),
        }
        if dataset is None:
            return entries
        if dataset.adjusted_for:
            terms = listed(list(dataset.adjusted_for), limit=10)
            entries["treatment"] += (f"The variables were adjusted for {terms}.",)
        if count != (n_rows := self.preprocessor.n_rows) and not self.is_resample:
            entries["treatment"] += (
                f"Allowing for {self._losses(dataset)}, the {n_rows:,} rows are "
                f"worth {count:,} complete, independent Gaussian ones: the effective sample size.",
            )
        if levels := dataset.scales:
            entries["levels"] = levels
        return entries | {
            "n_rows": self.preprocessor.n_rows,
            "kinds": Info(dict(zip(dataset.names, dataset.kinds, strict=True))),
            "correlation": self.treatment.correlation,
            "compositional": bool(self.treatment.compositional),
            "normal_scores": tuple(compress(dataset.names, covariance.ranked)),
            "polychoric": tuple(compress(dataset.names, covariance.ordinal)),
        }

    def _losses(self, dataset: Dataset) -> str:
        """Why the effective sample size is not the number of rows."""
        made = dataset.corrections
        is_counting = "depth" in made and "dependence" not in made
        causes = {
            "low counts" if is_counting else "dependence among the rows": self.independence != 1,
            "their weights": dataset.weights is not None,
            "gaps": bool(self.covariance.note_on_gaps),
            "the coarseness of ordinal levels": self.covariance.ordinal.any(),
            "measurement noise": self.treatment.corrects_noise,
            "the use of ranks": self.treatment.by_ranks,
            "what was adjusted for": dataset.covariates is not None,
        }
        *first, last = [cause for cause, applies in causes.items() if applies] or [
            "their treatment"
        ]
        return f"{', '.join(first)} and {last}" if first else last


def independence_of(n_rows: float, n_samples: float | None) -> float:
    """How many independent rows one row is worth, if all of them are worth `n_samples`."""
    if n_samples is None:
        return 1.0
    if number_at_least(2, n_samples, "n_samples", "or leave it out") > n_rows:
        raise InputError(
            f"The effective number of samples is {n_samples!r}, but the table has "
            f"{n_rows:,.0f} rows. Give a number from 2 to that, or leave it out. If "
            "the table is a covariance matrix, say so with covariance=True (--covariance)."
        )
    return n_samples / n_rows


def streamed_sample(
    path: Any,
    treatment: Treatment,
    n_samples: float | None = None,
    gaussian: bool = True,
    **reading: Any,
) -> Sample | None:
    """The `Sample` of a tall file, as if its rows had been in memory, but without holding them.

    `reading` holds options of `as_dataset`. The result is None if the table has to be read whole:
    if an option needs the rows or, unless the fit is `gaussian` whatever the columns are, if the
    columns of the whole file call for another family.
    """
    reading = {
        key: value for key, value in reading.items() if value is not None and value is not False
    }
    if treatment.compositional or set(reading) - {"columns", "exclude", "missing_values"}:
        return None
    try:
        source = NumericFile(path, categories=not gaussian, **reading)
        head, covariance = source.head, None
        if source.is_continuous:
            covariance = one_pass_covariance(source.blocks(), head.names, treatment)
        if covariance is None:
            with tempfile.TemporaryFile() as temporary:
                file = ColumnFile(temporary, source.blocks())
                head = source.judged_on(file)
                if (
                    not gaussian
                    and guess_family(_two_rows_like(head, file), False)[0] != "gaussian"
                ):
                    return None
                covariance = sample_covariance(head, treatment, file=file)
    except TextColumnError:
        return None
    except OSError as error:
        raise InputError(
            f"The table needs a temporary copy, of 8 bytes a cell, in {tempfile.gettempdir()}: "
            f"{error.strerror}. Make room there, or name another folder in TMPDIR."
        ) from error
    independence = independence_of(covariance.preprocessor.n_rows or 0, n_samples)
    return Sample(covariance, None, treatment, independence, head=head)


def _two_rows_like(head: Dataset, file: ColumnFile) -> Dataset:
    """A table whose counts have the file's means and variances, which decide their family."""
    rows = np.ones((2, len(head.names)))
    for j in np.flatnonzero(np.array(head.kinds) == "count"):
        column = file[[j]]
        rows[:, j] = np.nanmean(column) + np.nanstd(column) * np.array([-1, 1])
    return replace(head, values=rows)
