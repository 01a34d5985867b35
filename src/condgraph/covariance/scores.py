"""A table's columns on a common scale, each transformed as its distribution requires."""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.dataset import Dataset
from condgraph.covariance.covariates import residuals
from condgraph.covariance.errors import Errors
from condgraph.covariance.model import Covariance
from condgraph.covariance.ordinal import Ordinal
from condgraph.covariance.ranks import far_from_normal, normal_scores, rank_shares
from condgraph.covariance.treatment import Treatment
from condgraph.runtime.jit import kernel

_ROUNDING = 1e-15  # a column whose range is this share of its size differs only by rounding
_FEW_LEVELS = 7  # whole numbers, as in qgraph
_MOST_LEVELS = 30  # with more, ranks lose next to nothing


class Scores(NamedTuple):
    """A row per column of the table, with mean 0 and variance 1. Gaps and constants are 0."""

    values: Floats
    seen: Booleans | None  # None if no column that varies has a gap
    mean: Floats  # of the columns as they were
    sd: Floats
    constant: Booleans
    ranked: Booleans
    ordinal: dict[int, Ordinal]

    def table(self) -> Floats:
        """The values with a column per variable again, and NaN for a gap."""
        return (self.values if self.seen is None else np.where(self.seen, self.values, np.nan)).T

    def covariance(
        self, correlation: Floats, names: tuple[str, ...], errors: Errors, gaps: str = ""
    ) -> Covariance:
        """The covariance of the columns, given the correlations of their scores."""
        np.fill_diagonal(correlation, 1)
        ordinal = np.zeros(len(correlation), bool)
        ordinal[list(self.ordinal)] = True
        kinds = self.constant, self.ranked, ordinal
        ones = np.ones(len(correlation))
        return Covariance(correlation, ones, self.sd, self.mean, *kinds, names, errors, gaps=gaps)


def standardised(table: Floats) -> Scores:
    """The columns with no transformation."""
    values = np.array(table, order="F").T
    mean, sd, counts = np.empty((3, len(values)))
    _standardise(values, mean, sd, counts)
    constant = sd == 0
    sd[constant] = 1
    complete = (counts[~constant] == len(table)).all()
    seen = None if complete else np.ascontiguousarray(~np.isnan(table.T))
    if seen is not None:
        seen[constant] = True
    return Scores(values, seen, mean, sd, constant, np.zeros(len(values), bool), {})


def scores_of(dataset: Dataset, treatment: Treatment) -> Scores:
    """The columns as `treatment.correlation` needs them."""
    scores, name = standardised(dataset.values), treatment.correlation
    # Noise adds to the values as they are, and a transformation would mix the two.
    if name == "pearson" or (name == "auto" and treatment.corrects_noise):
        return scores
    kinds, varying = np.array(dataset.kinds), ~scores.constant
    if name in ("auto", "polychoric"):
        declared = varying & np.isin(kinds, ("ordinal", "binary"))
        for j in np.flatnonzero(varying if name == "polychoric" else declared).tolist():
            levels = np.unique(dataset.values[:, j])
            levels = levels[~np.isnan(levels)]
            is_scale = len(levels) <= _FEW_LEVELS and (levels % 1 == 0).all()
            if is_scale or (declared[j] and len(levels) <= _MOST_LEVELS):
                scores.ordinal[j] = Ordinal.of(dataset.values[:, j], levels)
                varying[j] = False
    if name == "auto" and varying.any():
        scores.ranked[:] = _distorted(scores, varying, dataset.covariates)
    elif name not in ("auto", "polychoric"):
        scores.ranked[:] = varying

    for j, column in scores.ordinal.items():
        _replace(scores, j, column.latent_means())
    transform = rank_shares if treatment.by_ranks else normal_scores
    for j in np.flatnonzero(scores.ranked).tolist():
        _replace(scores, j, transform(dataset.values[:, j]))
    return scores


def with_covariates(scores: Scores, basis: Floats) -> Scores:
    """Followed by the covariates, which inform EM and serve the ordinal columns.

    The others become residuals first: errors from gaps would grow when the covariates' part left.
    """
    size = len(scores.values)
    table = np.hstack([scores.table(), basis])
    numeric = np.setdiff1d(np.arange(size), list(scores.ordinal))
    table[:, numeric] = residuals(table[:, numeric], basis)
    if scores.seen is not None:  # a row with nothing seen must not count
        table[~scores.seen[~scores.constant].any(axis=0)] = np.nan
    joint = standardised(table)
    joint.mean[:size] = scores.mean + scores.sd * joint.mean[:size]
    joint.sd[:size] *= scores.sd
    joint.ranked[:size] = scores.ranked
    return joint._replace(ordinal=scores.ordinal)


def _distorted(scores: Scores, candidates: Booleans, covariates: Floats | None) -> Booleans:
    if covariates is not None:  # two batches make a Gaussian column look bimodal
        scores = standardised(residuals(scores.table(), covariates))
    judged = slice(None) if (tested := candidates & ~scores.constant).all() else tested
    distorted = np.zeros(len(candidates), bool)
    if tested.any():
        seen = None if scores.seen is None else scores.seen[judged]
        distorted[judged] = far_from_normal(scores.values[judged], seen)
    return distorted


def _replace(scores: Scores, j: int, column: Floats) -> None:
    scores.values[j] = column
    _standardise(scores.values[j : j + 1], *np.empty((3, 1)))


@kernel
def _standardise(columns: Floats, mean: Floats, sd: Floats, counts: Floats) -> None:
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
        total = 0.0
        for i in range(len(column)):
            column[i] /= size
            total += column[i] if column[i] == column[i] else 0.0
        centre, squares = total / count, 0.0
        for i in range(len(column)):
            column[i] = column[i] - centre if column[i] == column[i] else 0.0
            squares += column[i] * column[i]
        spread = np.sqrt(squares / count)
        for i in range(len(column)):
            column[i] /= spread
        mean[j], sd[j] = centre * size, spread * size
