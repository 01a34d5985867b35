"""A table as a regression design: standardised statistics, and the rows' weights."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg
from scipy.special import gammaln

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.dataset import Dataset
from condgraph.covariance.adjustments import Regression, residuals
from condgraph.covariance.margins import Ranks, far_from_normal, level_codes, non_normal_share
from condgraph.covariance.preprocessing import standardised
from condgraph.covariance.weights import in_cases
from condgraph.solvers.glm import Design, families
from condgraph.solvers.glm.families import Response

_NO_TABLE = np.empty((0, 0))
_NO_BASE = np.empty(0)
_ROWS_PER_TERM = 5


@dataclass(frozen=True, eq=False)
class Coding:
    """Learned from training rows only. A variable's statistics are (raw - mean) / scale.

    A numeric variable's raw statistic is its value. A discrete one's is its level's row of `basis`:
    indicators of all levels but the first, or orthonormal contrasts, under which the norm of a
    block of coefficients is that of its whole table and no level is special.
    """

    kind: str
    levels: Floats  # the values seen, if discrete
    basis: Floats
    mean: Floats
    scale: float
    ranks: Ranks | None = None  # if so, normal scores of that mean and scale replace the values

    @classmethod
    def of(cls, values: Floats, weights: Floats, kind: str, reference: bool) -> Self:
        seen = ~np.isnan(values) & (weights > 0)
        values, weights = values[seen], weights[seen]
        weights /= weights.sum() or 1
        if not len(values) or (low := values.min()) == (high := values.max()):
            return cls("constant", values[:1], np.empty((len(values[:1]), 0)), np.empty(0), 1.0)
        if kind not in ("binary", "categorical"):
            size = max(-low, high)  # keeps the squares finite
            mean = weights @ values
            sd = size * np.sqrt(weights @ ((values - mean) / size) ** 2)
            numeric = "count" if kind == "count" else "continuous"
            return cls(numeric, np.empty(0), np.ones((1, 1)), np.array([mean]), float(sd))
        levels = np.array([low, high]) if kind == "binary" else np.unique(values)
        shares = np.bincount(level_codes(values, levels), weights)
        basis = np.eye(len(levels))[:, 1:] if reference else _contrasts(shares)
        mean = shares @ basis
        scale = np.sqrt((shares @ (basis - mean) ** 2).sum() / len(mean))
        return cls(
            "binary" if len(levels) == 2 else "categorical", levels, basis, mean, float(scale)
        )

    @property
    def width(self) -> int:
        return len(self.mean)

    def knows(self, values: Floats) -> Booleans:
        """Which values are neither a gap nor a level that the training rows lack."""
        if self.kind in ("continuous", "count"):
            return ~np.isnan(values)
        return np.asarray(self.levels[level_codes(values, self.levels[:-1])] == values)

    def statistics(self, values: Floats) -> tuple[Floats, Floats]:
        """K x n statistics, and where they are known. Gaps and new levels hold 0, to be filled."""
        if self.kind in ("continuous", "count"):
            known, ranks = ~np.isnan(values), self.ranks
            scores = ranks.standard_scores(values) if ranks else (values - self.mean) / self.scale
            return np.where(known, scores, 0)[np.newaxis], known
        if not self.width:
            return np.empty((0, len(values))), np.zeros(len(values), bool)
        codes = level_codes(values, self.levels[:-1])
        known = self.levels[codes] == values
        return self._table().T.take(codes, axis=1) * known, known

    def response(
        self, statistics: Floats, weights: Floats, dataset: Dataset, max_count: int | None
    ) -> Response:
        """The variable as the response of a regression; `weights` sum to one."""
        family, mean, scale, table, base = (
            families.GAUSSIAN,
            self.mean[0],
            self.scale,
            _NO_TABLE,
            _NO_BASE,
        )
        offset = np.zeros(len(weights))
        if self.kind == "binary":
            low, high = self._table()[:, 0]
            family, mean, scale = families.LOGISTIC, -low / (high - low), 1 / (high - low)
        elif self.kind == "categorical":
            family, table, base = families.FINITE, self._table(), np.zeros(len(self.levels))
        elif self.kind == "count":
            family = families.POISSON
            offset = offset if dataset.log_exposure is None else scale * dataset.log_exposure
            if max_count is not None:
                counts = np.arange(max_count + 1.0)
                family, base = families.FINITE, -gammaln(counts + 1)
                table = (counts[:, np.newaxis] - mean) / scale
        return Response(family, statistics, weights, offset, float(mean), float(scale), table, base)

    def indicators(self, statistics: Floats) -> Floats:
        """Each level's indicator from a discrete variable's statistics, or its probability."""
        inverse = np.linalg.inv(np.c_[self._table(), np.ones(len(self.levels))].T)
        return inverse[:, :-1] @ statistics + inverse[:, -1:]

    def first_intercept(self, response: Response) -> Floats:
        """The fit with no predictors, or near it."""
        if self.kind == "binary":
            return np.array([response.scale * np.log(response.mean / (1 - response.mean))])
        if self.kind == "count":
            exposure = response.weights @ np.exp(response.offset / self.scale)
            return self.scale * np.log(self.mean / exposure)
        if self.kind == "categorical":
            table = np.c_[self._table(), np.ones(len(self.levels))]
            shares = np.linalg.solve(table.T, np.eye(len(table))[-1])  # the statistics have mean 0
            return np.linalg.solve(table, np.log(np.maximum(shares, 1e-300)))[:-1]
        return np.zeros(1)

    def _table(self) -> Floats:
        return np.ascontiguousarray((self.basis - self.mean) / self.scale)


def _contrasts(shares: Floats) -> Floats:
    """Orthonormal contrasts that are also uncorrelated, which helps the solver."""
    helmert = linalg.helmert(len(shares)).T
    covariance = helmert.T @ (np.diag(shares) - np.outer(shares, shares)) @ helmert
    basis = helmert @ np.linalg.eigh(covariance)[1]
    return basis * np.where(basis[-1] < 0, -1, 1)


def with_ranks(codings: list[Coding], dataset: Dataset, harmless: float) -> list[Coding]:
    """The codings, with normal scores for the continuous columns that are far from normal.

    A mixture of normals fits the model, so they must be far from it given the discrete ones too.
    """
    dataset, kinds = in_cases(dataset), np.array([coding.kind for coding in codings])
    values, weights = dataset.values, dataset.weights
    tested = np.flatnonzero((kinds == "continuous") & (np.array(dataset.kinds) == "continuous"))
    if not len(tested) or harmless >= 1:
        return codings
    terms = [
        codings[j].statistics(values[:, j])[0].T for j in np.flatnonzero(kinds != "continuous")
    ]
    given = np.hstack([values[:, :0], *terms, Covariates.of(dataset).statistics(dataset).T])
    is_far = _are_far_from_normal(values[:, tested], weights, harmless)
    if is_far.any() and 0 < _ROWS_PER_TERM * given.shape[1] <= len(values):
        is_far &= _are_far_from_normal(
            residuals(values[:, tested], given, weights), weights, harmless
        )
    ranks = {j: Ranks.of(values[:, j], weights) for j in tested[is_far]}
    return [replace(coding, ranks=ranks.get(j)) for j, coding in enumerate(codings)]


def _are_far_from_normal(table: Floats, weights: Floats | None, harmless: float) -> Booleans:
    scores = standardised(table, weights)
    lost, counts = non_normal_share(scores.values, scores.seen, weights)
    return far_from_normal(lost, counts) & (lost > harmless)


class Covariates(NamedTuple):
    """From covariates to terms that, in the training rows, are uncorrelated and standardised."""

    centre: Floats
    axes: Floats

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        if (covariates := dataset.covariates) is None:
            return cls(np.empty(0), np.empty((0, 0)))
        weights = row_weights(dataset)
        fit, _, basis = Regression.fit(covariates, covariates, weights)
        return cls(fit.centre, (Regression.fit(basis, covariates, weights)[0].slopes.T / fit.unit))

    def statistics(self, dataset: Dataset) -> Floats:
        """A row for each term."""
        if dataset.covariates is None:
            return np.zeros((len(self.axes), len(dataset.values)))
        return self.axes @ (dataset.covariates - self.centre).T


def row_weights(dataset: Dataset) -> Floats:
    return np.ones(len(dataset.values)) if dataset.weights is None else dataset.weights


def merged(dataset: Dataset) -> Dataset:
    """Each distinct row once, with the weight of all its repeats."""
    are_distinct = dataset.log_exposure is not None or "continuous" in dataset.kinds
    if are_distinct and not np.isnan(dataset.values).any():  # fills must not depend on the order
        return dataset
    parts = [x for x in (dataset.values, dataset.covariates, dataset.log_exposure) if x is not None]
    values = np.ascontiguousarray(np.column_stack(parts))
    keys = values.view(f"V{values.strides[0]}").ravel()
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return replace(dataset.take(first), weights=np.bincount(which, row_weights(dataset)))


def summarised(design: Design, weights: Floats) -> Design:
    """A few made-up rows with the same means and covariances: all that least squares needs."""
    means = (design.rows @ weights)[:, np.newaxis]
    values, vectors = np.linalg.eigh((design.rows * weights) @ design.rows.T - means * means.T)
    root, count = vectors * np.sqrt(np.maximum(values, 0)), len(values) + 1
    return Design(means + np.sqrt(count) * root @ linalg.helmert(count), design.edges)


def effective_rows(weights: Floats) -> float:
    """Whole numbers count rows. Other weights are worth Kish's effective sample size."""
    whole = (weights == np.floor(weights)).all()
    return float(weights.sum() if whole else weights.sum() ** 2 / (weights @ weights))
