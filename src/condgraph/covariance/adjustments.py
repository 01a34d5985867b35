"""What is taken out of each row: the total of a composition, and the effects of covariates."""

from typing import NamedTuple, Self

import numpy as np

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, quoted

EXPLAINED = 1e-10  # of a variance: what is left is rounding


class LogRatios(NamedTuple):
    """The centred log-ratio: the logarithms of a composition's parts, less each row's mean."""

    pseudocount: float  # the least positive training value: for counts, 1
    had_zeros: bool  # if so it is added to every cell, and otherwise only in new rows with zeros
    absent: Booleans  # parts that were never counted stay constant, not a mirror of the totals
    names: tuple[str, ...]

    @classmethod
    def fit(cls, dataset: Dataset) -> Self:
        values = dataset.values
        least = values.min(initial=1, where=values > 0)
        return cls(least, not values.all(), np.count_nonzero(values, axis=0) == 0, dataset.names)

    def __call__(self, table: Floats, covariates: Floats | None = None) -> Floats:
        if len(wrong := np.argwhere(~(table >= 0))):
            row, j = wrong[0]
            found = "a gap" if np.isnan(table[row, j]) else f"{table[row, j]:g}"
            raise InputError(
                f"{quoted([self.names[j]])} has {found} in row {row} (counting from 0), and "
                "a composition is made of counts or shares. Write 0 where nothing was counted, and "
                "leave out columns that are not parts of the whole."
            )
        is_shifted = self.had_zeros | ~table.all(axis=1, keepdims=True)
        logs = np.log(table + self.pseudocount * is_shifted)
        logs -= logs.mean(axis=1, keepdims=True)
        logs[:, self.absent] = 0
        return logs


class Regression(NamedTuple):
    """Each column's least-squares regression on covariates, such as age or batch."""

    centre: Floats  # of the covariates
    unit: Floats
    axes: Floats  # orthonormal rows: the directions in which the scaled covariates varied
    slopes: Floats  # on the scaled covariates

    @classmethod
    def fit(
        cls, table: Floats, covariates: Floats, weights: Floats | None = None
    ) -> tuple[Self, Floats, Floats]:
        """The regression on each column's seen cells, its residuals, and the covariates' basis.

        The residuals keep the columns' means. The basis is a set of uncorrelated columns, of mean
        0 and variance 1, that span what the covariates do.
        """
        relative = np.ones(len(table)) if weights is None else weights / weights.mean()
        roots = np.sqrt(relative)[:, np.newaxis]
        centred = covariates - covariates[relative.argmax()]  # a constant becomes exactly 0
        centred -= (shift := np.average(centred, axis=0, weights=weights))
        unit = np.where(centred.any(axis=0), np.abs(centred).max(axis=0), 1)
        _, lengths, axes = np.linalg.svd(roots * centred / unit, full_matrices=False)
        kept, root, gaps = lengths > 1e-9, np.sqrt(len(table)), np.isnan(table)
        to_basis = axes[kept].T * (root / lengths[kept])
        basis = centred / unit @ to_basis  # equal rows stay equal, and so tied in rank
        slopes = (basis.T * relative) @ np.where(gaps, 0, table) / len(table)
        design = roots * np.column_stack([np.ones(len(table)), basis])
        for j in np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0)):
            seen = ~gaps[:, j]
            slopes[:, j] = np.linalg.lstsq(design[seen], roots[seen, 0] * table[seen, j])[0][1:]
        left = table - basis @ slopes
        # Rounding must not pass for variation once a column is standardised.
        flat = _width(left) <= EXPLAINED**0.5 * _width(table)
        left[:, flat] = np.where(gaps[:, flat], np.nan, np.fmax.reduce(left[:, flat]))
        centre = covariates[relative.argmax()] + shift
        return cls(centre, unit, axes[kept], to_basis @ slopes), left, basis

    def __call__(self, table: Floats, covariates: Floats | None) -> Floats:
        """The residuals of new rows."""
        if covariates is None:
            return table
        scaled = (covariates - self.centre) / self.unit
        left = table - scaled @ self.slopes
        # The training rows say nothing of a batch that they lack: its own rows estimate its effect.
        novel = scaled - scaled @ self.axes.T @ self.axes
        vectors, lengths, _ = np.linalg.svd(novel, full_matrices=False)
        if (vectors := vectors[:, lengths > 1e-6]).size:
            left -= vectors @ (vectors.T @ np.nan_to_num(left))
        return left


def residuals(table: Floats, covariates: Floats, weights: Floats | None = None) -> Floats:
    """Each column less what the covariates explain of it in these rows. Its mean stays."""
    return Regression.fit(table, covariates, weights)[1]


def _width(table: Floats) -> Floats:
    table = np.asfortranarray(table)  # across a few columns at a time, NumPy reduces slowly
    return np.fmax.reduce(table) - np.fmin.reduce(table)
