"""From a table's rows to standardised scores, by steps that are fitted to the training rows.

`preprocess` alone orders the steps: log-ratios, normal scores, covariates and standardising. Every
route to a covariance starts from its `Scores`, and other rows go through its `Preprocessor`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self, TypeAlias, cast

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.recipe import Treatment
from condgraph.covariance import margins
from condgraph.covariance.adjustments import LogRatios, Regression, residuals
from condgraph.covariance.tall import ColumnFile
from condgraph.covariance.weights import in_cases, n_cases
from condgraph.runtime import progress
from condgraph.runtime.jit import kernel

Step: TypeAlias = "LogRatios | Regression | Standardiser"  # called with a table and its covariates

_ROUNDING = 1e-15  # a column whose range is this share of its size differs only by rounding
_FEW_LEVELS = 7  # whole numbers, as in qgraph
_MOST_LEVELS = 30  # with more, ranks lose next to nothing
# New rows are ranked among the training values, or in a huge table among evenly spaced ones.
_QUANTILES, _QUANTILE_CELLS = 5000, 8_000_000


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """What was done to the training rows, as a function of any rows with the same columns.

    It holds only the fitted steps, so it works after the rows are dropped. Gaps stay NaN.

    Attributes
    ----------
    mean, sd : arrays of shape (p,)
        The training columns' means and standard deviations, after log-ratios and covariates.
    unadjusted_sd : array of shape (p,)
        The standard deviations before the covariates.
    n_rows : int or None
        The number of training rows, whatever their weights. None for a covariance that was given.
    n_missing : array of shape (p,)
        Each training column's number of gaps.

    Examples
    --------
    A `Sample` has one as `sample.preprocessor`. `in_model_units` gives the held-out rows that a
    network fitted to the sample describes. Here normal scores tame the outlier:

    >>> from condgraph.data import as_dataset
    >>> from condgraph.methods.sample import Sample
    >>> training = as_dataset([[1.5, 2.5], [2.5, 0.5], [3.5, 1.5]])
    >>> preprocessor = Sample.of_rows(training, Treatment("normal-scores")).preprocessor
    >>> held_out = as_dataset([[2.5, 1000.0]], min_rows=1)
    >>> preprocessor.in_model_units(held_out).round(2)
    array([[2.5 , 3.21]])
    >>> preprocessor.transform(held_out).round(2)
    array([[0.  , 2.09]])
    """

    mean: Floats
    sd: Floats
    unadjusted_sd: Floats
    n_rows: int | None
    n_missing: Integers
    steps: tuple[Step, ...]

    @classmethod
    def scaling(cls, mean: Floats, sd: Floats, n_rows: int | None) -> Self:
        """The one that only centres and scales complete columns."""
        return cls(mean, sd, sd, n_rows, np.zeros(len(sd), np.intp), (Standardiser(mean, sd, {}),))

    def transform(self, dataset: Dataset) -> Floats:
        """The rows as scores, on the scale where the training rows have mean 0 and variance 1."""
        table = dataset.values
        for step in self.steps:
            table = step(table, dataset.covariates)
        return table

    def in_model_units(self, dataset: Dataset) -> Floats:
        """The rows as `transform` gives them, but with the training columns' means and scales."""
        return self.mean + self.sd * self.transform(dataset)

    def adjusted(self, dataset: Dataset) -> Floats:
        """Separately read rows, after log-ratios and covariates but no ranks, for their density.

        Their covariates may be coded differently, so the slopes are their own.
        """
        table = dataset.values
        if self.steps and isinstance(ratios := self.steps[0], LogRatios):
            table = ratios(table)
        if dataset.covariates is None:
            return table
        return residuals(table, dataset.covariates, dataset.weights)


class Standardiser(NamedTuple):
    """The step that centres and scales the columns, or gives some their normal scores."""

    mean: Floats
    sd: Floats
    quantiles: dict[int, margins.Ranks]  # the training values of those columns

    def __call__(self, table: Floats, covariates: Floats | None) -> Floats:
        scores = (table - self.mean) / self.sd
        for j, ranks in self.quantiles.items():
            scores[:, j] = ranks.standard_scores(table[:, j])
        return scores


class Scores(NamedTuple):
    """The training rows, with a row per column of mean 0 and variance 1. Gaps and constants are 0.

    `values` may be a `ColumnFile`, so it is read by `batches` of columns or by `blocks` of rows.
    Weighted rows are always in memory, as one block, and their means and variances are weighted.
    """

    values: Floats
    seen: Booleans | None  # None if no column that varies has a gap
    constant: Booleans
    ranked: Booleans
    ordinal: dict[int, margins.Ordinal]
    preprocessor: Preprocessor
    basis: Floats = np.empty((0, 0))  # of the covariates that were removed
    batches: Sequence[slice] = (slice(None),)
    blocks: Sequence[slice] = (slice(None),)
    weights: Floats | None = None  # each row's number of cases

    @property
    def n_cases(self) -> float:
        return n_cases(self.values.shape[1], self.weights)

    def table(self) -> Floats:
        """The values with a column per variable again, and NaN for a gap."""
        return (self.values if self.seen is None else np.where(self.seen, self.values, np.nan)).T


def preprocess(
    dataset: Dataset, treatment: Treatment, file: ColumnFile | None = None, keep_levels: bool = True
) -> Scores:
    """Fit the preprocessor to these rows, and transform them.

    A `file`, which is overwritten, stands for the values of a table that is not in memory. Such a
    table has no covariates or weights and is no composition. Unless `keep_levels`, an ordinal
    column is only its scores from here on, like a ranked one. Rows without weight are left out.
    """
    dataset = in_cases(dataset)
    weights = dataset.weights
    table, covariates, basis = dataset.values, dataset.covariates, np.empty((0, 0))
    steps: list[Step] = []
    if treatment.compositional:
        steps.append(LogRatios.fit(dataset))
        table = steps[-1](table, None)
        dataset = replace(dataset, kinds=tuple("continuous" for _ in dataset.names))
    if covariates is not None and treatment.by_ranks:  # or batches would decide the ranks
        unadjusted_sd = standardised(table, weights).preprocessor.sd
        regression, table, basis = Regression.fit(table, covariates, weights)
        steps.append(regression)
    scores = _marginal_scores(replace(dataset, values=table), treatment, file)
    if not keep_levels:
        scores.ranked[list(scores.ordinal)] = True
        scores.ordinal.clear()
    fitted = scores.preprocessor
    steps += fitted.steps
    if covariates is not None and treatment.by_ranks:
        fitted = replace(fitted, unadjusted_sd=unadjusted_sd)
    elif covariates is not None:
        regression, table, basis = Regression.fit(scores.table(), covariates, weights)
        left = standardised(table, weights)
        steps += [regression, *left.preprocessor.steps]
        mean = fitted.mean + fitted.sd * left.preprocessor.mean
        sd = fitted.sd * left.preprocessor.sd
        # Ordinal columns keep their levels: covariates leave their polychoric correlations later.
        levelled = list(scores.ordinal)
        left.values[levelled], left.constant[levelled] = scores.values[levelled], False
        mean[levelled], seen = fitted.mean[levelled], scores.seen if levelled else left.seen
        fitted = replace(fitted, mean=mean, sd=sd)
        scores = scores._replace(values=left.values, seen=seen, constant=left.constant)
    return scores._replace(preprocessor=replace(fitted, steps=tuple(steps)), basis=basis)


def standardised(table: Floats, weights: Floats | None = None) -> Scores:
    """The columns of a table, centred and scaled, with no other transformation."""
    values = np.array(table, order="F").T
    mean, sd, counts = np.empty((3, len(values)))
    _standardise(values, weights, mean, sd, counts)
    constant, n_missing = sd == 0, len(table) - counts.astype(np.intp)
    sd[constant] = 1
    seen = np.ascontiguousarray(~np.isnan(table.T)) if n_missing[~constant].any() else None
    if seen is not None:
        seen[constant] = True
    fitted = replace(Preprocessor.scaling(mean, sd, len(table)), n_missing=n_missing)
    return Scores(values, seen, constant, np.zeros(len(values), bool), {}, fitted, weights=weights)


def _marginal_scores(dataset: Dataset, treatment: Treatment, file: ColumnFile | None) -> Scores:
    """Each column on its own, as `treatment.correlation` needs it."""
    weights = dataset.weights
    if treatment.correlation == "pearson" and not file:
        return standardised(dataset.values, weights)
    columns = cast(Floats, file or dataset.values.T)
    size, n_rows = columns.shape
    batches = file.batches if file else [slice(0, size)]

    @lru_cache(1)  # a table in memory is one batch, and is standardised once
    def read(index: int) -> tuple[Floats, Scores]:
        if file:
            progress.report("Transforming the columns", index / len(batches))
        raw = columns[batches[index]]
        return raw, standardised(raw.T, weights)

    ranked, ordinal = _choose_transformations(read, batches, dataset, treatment)
    transform = margins.Ranks.shares if treatment.by_ranks else margins.Ranks.normal_scores
    stride = max(min(n_rows // _QUANTILES, n_rows * size // _QUANTILE_CELLS), 1)
    quantiles, seen, constant = {}, None, np.empty(size, bool)
    mean, sd, n_missing = np.empty(size), np.empty(size), np.empty(size, np.intp)
    for index, batch in enumerate(batches):
        raw, part = read(index)
        for k, j in enumerate(range(size)[batch]):
            if ranked[j] or j in ordinal:
                ranks = margins.Ranks.of(raw[k], weights)
                quantiles[j] = ranks.thinned(stride)
                new = ordinal[j].latent_means() if j in ordinal else transform(ranks, raw[k])
                part.values[k] = new
                _standardise(part.values[k : k + 1], weights, *np.empty((3, 1)))
        if file:
            file[batch] = part.values
        if part.seen is not None:
            seen = np.ones((size, n_rows), bool) if seen is None else seen
            seen[batch] = part.seen
        constant[batch], own = part.constant, part.preprocessor
        mean[batch], sd[batch], n_missing[batch] = own.mean, own.sd, own.n_missing
    fitted = Preprocessor(mean, sd, sd, n_rows, n_missing, (Standardiser(mean, sd, quantiles),))
    scores = Scores(
        part.values, seen, constant, ranked, ordinal, fitted, batches=batches, weights=weights
    )
    return scores._replace(values=columns, blocks=file.blocks) if file else scores


def _choose_transformations(
    read: Callable[[int], tuple[Floats, Scores]],
    batches: Sequence[slice],
    dataset: Dataset,
    treatment: Treatment,
) -> tuple[Booleans, dict[int, margins.Ordinal]]:
    """Which columns are replaced by their ranks, and which are taken as ordinal."""
    name, size, weights = treatment.correlation, len(dataset.names), dataset.weights
    ranked, lost, counts = np.zeros(size, bool), np.zeros(size), np.zeros(size, np.intp)
    ordinal: dict[int, margins.Ordinal] = {}
    # Noise adds to the values as they are, and a transformation would mix the two.
    if name == "pearson" or (name == "auto" and treatment.corrects_noise):
        return ranked, ordinal
    has_levels = dataset.is_of("ordinal", "binary")
    for index, batch in enumerate(batches):
        raw, part = read(index)
        numeric, declared = ~part.constant, has_levels[batch]
        candidates = numeric & ((name == "polychoric") | (declared & (name == "auto")))
        for k in np.flatnonzero(candidates).tolist():
            levels = margins.levels_of(raw[k])
            is_scale = len(levels) <= _FEW_LEVELS and (levels % 1 == 0).all()
            if is_scale or (declared[k] and len(levels) <= _MOST_LEVELS):
                ordinal[batch.start + k] = margins.Ordinal.of(raw[k], levels, weights)
                numeric[k] = False
        if name != "auto":
            ranked[batch] = numeric & (name != "polychoric")
            continue
        # Two batches make a Gaussian column look bimodal, and so do a category's indicators.
        terms = [] if dataset.covariates is None else [dataset.covariates]
        is_level = np.equal(dataset.kinds[batch], "categorical")
        numeric &= ~is_level
        if 0 < 3 * is_level.sum() <= raw.shape[1]:
            terms.append(part.values[is_level].T)
        if terms:
            part = standardised(residuals(part.table(), np.hstack(terms), weights), weights)
        tested = slice(None) if (numeric := numeric & ~part.constant).all() else numeric
        seen = None if part.seen is None else part.seen[tested]
        found = margins.non_normal_share(part.values[tested], seen, weights)
        lost[batch][tested], counts[batch][tested] = found
    if counts.any():
        ranked[counts > 0] = margins.far_from_normal(lost[counts > 0], counts[counts > 0])
    if name == "auto" and not treatment.compositional:
        for index, batch in enumerate(batches):  # a pile is far from normal, so few are looked at
            for k in np.flatnonzero(ranked[batch]).tolist():
                if margins.has_pile(column := read(index)[0][k], weights):
                    ordinal[batch.start + k] = margins.Ordinal.censored(column, weights)
        ranked[list(ordinal)] = False
    return ranked, ordinal


@kernel
def _standardise(
    columns: Floats, weights: Floats | None, mean: Floats, sd: Floats, counts: Floats
) -> None:
    """Centre and scale each column's seen cells in place; gaps and constant columns become 0."""
    for j in range(len(columns)):
        column, low, high, count = columns[j], np.inf, -np.inf, 0
        for value in column:
            low, high = (value if value < low else low), (value if value > high else high)
            count += value == value
        size = max(-low, high)  # dividing by it first keeps the squares finite
        counts[j], mean[j], sd[j] = count, low if count else 0, 0
        if not high - low > _ROUNDING * size:
            column[:] = 0
            continue
        total, cases = 0.0, float(count) if weights is None else 0.0
        for i in range(len(column)):
            column[i] /= size
            if weights is None:
                total += column[i] if column[i] == column[i] else 0.0
            elif column[i] == column[i]:
                total, cases = total + weights[i] * column[i], cases + weights[i]
        centre, squares = total / cases, 0.0
        for i in range(len(column)):
            column[i] = column[i] - centre if column[i] == column[i] else 0.0
            squares += column[i] * column[i] * (1.0 if weights is None else weights[i])
        spread = np.sqrt(squares / cases)
        for i in range(len(column)):
            column[i] /= spread
        mean[j], sd[j] = centre * size, spread * size
