"""A table of observations, as every method receives it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from condgraph.core.arrays import Floats, Integers

Kind = Literal["continuous", "ordinal", "binary", "categorical", "count", "constant"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Unscaled observations: scaling happens inside each fit, so that folds cannot leak.

    Attributes
    ----------
    values : float64 array of shape (n_rows, n_columns)
        Finite numbers, and NaN for a gap.
    names : tuple of str
        Distinct column names, in input order.
    kinds : tuple of str
        What each column looks like.
    notes : tuple of str
        What reading changed or left out, as sentences for the user.
    labels : dict
        For each column of text, its levels in order. Its values are positions among them.
    weights, log_exposure : arrays of shape (n_rows,), optional
        Each row's weight, and the offset of its counts. They follow the rows through resampling.
    covariates : array of shape (n_rows, n_terms), optional
        What the variables are to be adjusted for. They follow the rows too.
    adjusted_for : tuple of str
        The covariates, as the user knows them.
    shuffled : bool
        Each column was shuffled on its own, so that not even their noise is correlated.
    """

    values: Floats
    names: tuple[str, ...]
    kinds: tuple[Kind, ...]
    notes: tuple[str, ...] = ()
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    weights: Floats | None = None
    log_exposure: Floats | None = None
    covariates: Floats | None = None
    adjusted_for: tuple[str, ...] = ()
    shuffled: bool = False

    def take(self, rows: Integers) -> Self:
        """The same columns on some of the rows."""
        return replace(
            self,
            values=self.values[rows],
            weights=None if self.weights is None else self.weights[rows],
            log_exposure=None if self.log_exposure is None else self.log_exposure[rows],
            covariates=None if self.covariates is None else self.covariates[rows],
        )

    def level_names(self, column: int, values: Floats) -> list[str]:
        """These values of a column, as the user knows them."""
        if labels := self.labels.get(self.names[column]):
            return [labels[int(code)] for code in values]
        return [np.format_float_positional(value, trim="-") for value in values]
