"""The view of a table on which its rows are judged, and leaving rows out."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import polygamma

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset, Kind
from condgraph.core.recipe import Correlation, Treatment
from condgraph.core.wording import number_of
from condgraph.covariance.preprocessing import Scores, preprocess, standardised
from condgraph.tidying.order import JUDGED_ROWS, depends_on_order, is_by_pattern, is_only_sorted

FEWEST_ROWS = 20  # fewer cannot show what is wrong with them
_SCREENED = 100  # columns: enough to see what a row is like
_RARE_SKEW = 2.7  # that of an event in a tenth of the rows
_MINORITY_SKEW = 1.5  # in a fifth: any fewer could be taken for a cluster of outliers
_NEARLY_EMPTY = 0.25  # of a typical column's cells
_FILLING_STEPS = 4
_NUMERIC = ("continuous", "ordinal", "count", "binary")


class Components(NamedTuple):
    """The rows' principal components, and each row's variance in the directions that they span."""

    whitened: Floats  # a row for each component, largest first, scaled to about variance 1
    variance: Floats  # the squared Mahalanobis distance, over its mean
    freedom: float  # of the chi-squared distribution that Gaussian rows would give it

    @classmethod
    def of(cls, scores: Floats) -> Self:
        """Components that the rows are too few to tell apart share one variance.

        Columns of rare events, and nearly empty ones, are left aside: having such a value does not
        make a row an outlier.
        """
        n_rows, squares = scores.shape[1], scores * scores
        variances = np.maximum(squares.sum(axis=1), 1e-300)
        seen = scores != 0
        skew = np.abs(np.vecdot(squares, scores)) / variances
        # The kurtosis is 1 more than the squared skewness for two values, and otherwise higher.
        is_event = np.vecdot(squares, squares) / variances < skew**2 + 1.2
        is_usual = skew < np.where(is_event, _MINORITY_SKEW, _RARE_SKEW)
        n_seen = seen.sum(axis=1)
        is_usual &= n_seen > _NEARLY_EMPTY * np.median(n_seen)
        if not is_usual.all():
            scores, seen = scores[is_usual], seen[is_usual]
        if len(scores) < 2:
            return cls(np.empty((0, n_rows)), np.ones(n_rows), 1.0)
        shares_seen = np.ones(n_rows)
        if not seen.all():
            scores, shares_seen = filled_scores(scores, seen), np.maximum(seen.mean(axis=0), 0.1)
        values, vectors = np.linalg.eigh(scores @ scores.T / n_rows)
        kept = np.flatnonzero(values > 1e-6 * values[-1])[::-1]
        values, pooled = values[kept], values[kept]
        if len(values) > (resolved := max(n_rows // 10, 1)):
            pooled[resolved:] = values[resolved:].mean()
        whitened, shares = (vectors[:, kept] / np.sqrt(pooled)).T @ scores, values / pooled
        distances = np.einsum("ij,ij->j", whitened, whitened) / shares_seen
        freedom = shares.sum() ** 2 / (shares @ shares) / np.mean(1 / shares_seen)
        return cls(whitened, np.maximum(distances / distances.mean(), 0.02), float(freedom))

    @property
    def volatility(self) -> float:
        """The variance of the rows' log variances, beyond chance; 0 if it may be chance."""
        chance = float(polygamma(1, self.freedom / 2))
        excess = float(np.log(self.variance).var()) - chance
        error = chance * np.sqrt((2 + 4 / self.freedom) / len(self.variance))
        return excess if excess > 4 * error else 0.0


def filled_scores(scores: Floats, seen: Booleans) -> Floats:
    """The scores with each gap near its conditional mean. At 0 it would set its row apart."""
    size, n_rows = scores.shape
    precision = np.linalg.inv(scores @ scores.T / n_rows + (0.01 + size / n_rows) * np.eye(size))
    incomplete = np.flatnonzero(~seen.all(axis=0))
    filled, rows, gaps = scores.copy(), scores[:, incomplete], ~seen[:, incomplete]
    for _ in range(_FILLING_STEPS):  # steepest descent on each row's Mahalanobis distance
        slopes = gaps * (precision @ rows)
        curvature = (slopes * (precision @ slopes)).sum(axis=0)
        rows -= slopes * (slopes**2).sum(axis=0) / np.maximum(curvature, 1e-300)
    filled[:, incomplete] = rows
    return filled


@dataclass(frozen=True, eq=False)
class Screen:
    """A table, and what the corrections need to know of it. Each thing is found once."""

    dataset: Dataset
    is_gaussian: bool = True  # the family that will be fitted, which alone takes covariates

    @cached_property
    def columns(self) -> Integers:
        """Those on which the rows are judged."""
        return representative(self.dataset, columns_of(self.dataset))

    @cached_property
    def fitted(self) -> Scores:
        return _preprocessed(self.dataset, self.columns)

    @property
    def scores(self) -> Floats:
        return self.fitted.values

    @cached_property
    def components(self) -> Components:
        return Components.of(self.scores)

    @cached_property
    def is_smooth(self) -> bool:
        """Whether nearly all columns are continuous, so that a drift can be taken from them."""
        return len(smooth_columns(self.dataset)) >= 0.8 * len(self.dataset.names)

    @cached_property
    def is_coarse(self) -> bool:
        """Whether most columns have two or three levels, or a floor that holds most rows.

        No row can be extreme on the former, and on the latter every severe case would seem so.
        """
        values = self.dataset.values
        some = np.sort(values[:: len(values) // 200 + 1, self.columns], axis=0)
        at_end = np.maximum(*((some == end.reduce(some)).sum(axis=0) for end in (np.fmin, np.fmax)))
        is_piled = 2 * at_end > (~np.isnan(some)).sum(axis=0)
        return bool(np.median((np.diff(some, axis=0) > 0).sum(axis=0) * ~is_piled) < 3)

    @cached_property
    def order(self) -> Integers:
        """The rows series by series, and each series by its time or else as it was given."""
        series, time = series_of(self.dataset), self.dataset.time
        return np.lexsort((series,) if time is None else (time, series))

    @cached_property
    def depends_on_order(self) -> bool:
        return depends_on_order(self.scores.take(self.order[:JUDGED_ROWS], axis=1))

    @cached_property
    def is_serial(self) -> bool:
        """Whether successive rows depend on each other, and were not merely sorted."""
        dataset = self.dataset
        if not self.depends_on_order or dataset.time is not None or dataset.subjects is not None:
            return self.depends_on_order
        values = dataset.values[np.ix_(self.order, self.columns)]
        return not is_by_pattern(values) and not is_only_sorted(
            self.scores[:, self.order], values, self.is_smooth
        )


def columns_of(dataset: Dataset, kinds: Collection[str] = _NUMERIC) -> Integers:
    """The positions of the columns of these kinds."""
    return np.flatnonzero(dataset.is_of(*kinds))


def smooth_columns(dataset: Dataset) -> Integers:
    """The continuous columns, except those that pile up on one value, such as a detection limit."""
    columns = columns_of(dataset, ("continuous",))
    some = np.sort(dataset.values[:: len(dataset.values) // 200 + 1, columns], axis=0)
    quarter = len(some) // 4
    return columns[~(some[quarter:] == some[:-quarter]).any(axis=0)]


def representative(dataset: Dataset, columns: Integers) -> Integers:
    """At most 100 of these columns, picked by their values and not by their order."""
    if len(columns) <= _SCREENED:
        return columns
    head = dataset.values[:64, columns]
    order = np.argsort(np.nansum(np.sin(head + np.arange(len(head))[:, np.newaxis]), axis=0))
    return columns[order[:_SCREENED]]


def terms_of(dataset: Dataset) -> Floats | None:
    """The covariates and the groups' indicators, whose effects are no flaw of the rows."""
    terms = [] if dataset.covariates is None else [dataset.covariates]
    if dataset.groups is not None:
        terms.append(np.eye(dataset.groups.max() + 1)[dataset.groups])
    return np.hstack(terms) if terms else None


def at_one_spread(dataset: Dataset, values: Floats, columns: Integers) -> Floats:
    """These columns' values, the continuous ones with the same spread in every group."""
    smooth = np.isin(columns, columns_of(dataset, ("continuous",)))
    if dataset.groups is None or not smooth.any():
        return values
    values = values.copy()
    for group in np.unique(dataset.groups):
        cells = np.ix_(dataset.groups == group, smooth)
        own = standardised(values[cells])
        size = np.abs(own.values).mean(axis=1)  # which outliers move less than they do the sd
        values[cells] = own.table() / np.where(size > 0, size, 1)
    return values


def scores_of(dataset: Dataset, columns: Integers) -> Floats:
    """These columns as rows of near-normal scores, given the covariates and the groups.

    Gaps are 0, and so are constant columns.
    """
    return _preprocessed(dataset, columns).values


def _preprocessed(dataset: Dataset, columns: Integers) -> Scores:
    is_whole = len(columns) == len(dataset.names) and (np.diff(columns) > 0).all()
    part = Dataset(
        at_one_spread(dataset, dataset.values if is_whole else dataset.values[:, columns], columns),
        tuple(dataset.names[j] for j in columns),
        tuple(dataset.kinds[j] for j in columns),
        covariates=terms_of(dataset),
    )
    return preprocess(part, Treatment("auto"), keep_levels=False)


def as_scores(values: Floats, correlation: Correlation = "auto") -> Scores:
    """The scores of a bare table of continuous columns."""
    kinds: tuple[Kind, ...] = ("continuous",) * values.shape[1]
    return preprocess(Dataset(values, kinds, kinds), Treatment(correlation))


def series_of(dataset: Dataset) -> Integers:
    """A code for each row's subject and group together: the rows that belong to one series."""
    codes = np.zeros(len(dataset.values), np.intp)
    for labels in (dataset.groups, dataset.subjects):
        if labels is not None:
            codes = np.unique(codes * (labels.max() + 1) + labels, return_inverse=True)[1]
    return codes


def rows_were(chosen: Booleans) -> str:
    """The start of a sentence on these rows."""
    return f"{number_of(int(chosen.sum()), 'row')} {'was' if chosen.sum() == 1 else 'were'}"


def discounting(dataset: Dataset, rows: Booleans, name: str, sentence: str) -> Dataset:
    """The table with a record that the correction of this name discounted these rows."""
    places = np.asarray(dataset.with_positions().positions)[rows].tolist()
    earlier = dataset.discounted.get(name, ())
    discounted = {**dataset.discounted, name: tuple(sorted([*earlier, *places]))}
    return dataset.corrected(name, sentence, discounted=discounted)


def without(dataset: Dataset, rows: Booleans, name: str, sentence: str) -> Dataset:
    """The table without these rows, and with a record of them if there are any."""
    if not rows.any():
        return dataset
    return discounting(dataset.with_positions(), rows, name, sentence).take(np.flatnonzero(~rows))


def with_numbers(dataset: Dataset, columns: Integers, numbers: Floats) -> Dataset:
    """The table with these continuous values in place of some columns'."""
    values, kinds = dataset.values.copy(), np.array(dataset.kinds, object)
    values[:, columns], kinds[columns] = numbers, "continuous"
    changed = {dataset.names[j] for j in columns}
    labels = {name: levels for name, levels in dataset.labels.items() if name not in changed}
    former = {name: levels for name, levels in dataset.scales.items() if name not in labels}
    return replace(dataset, values=values, kinds=tuple(kinds), labels=labels, former_labels=former)
