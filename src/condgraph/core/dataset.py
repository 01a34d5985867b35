"""A table of observations, as every method receives it."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from condgraph.core.arrays import Floats, Integers

Kind = Literal["continuous", "ordinal", "binary", "constant"]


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
    """

    values: Floats
    names: tuple[str, ...]
    kinds: tuple[Kind, ...]
    notes: tuple[str, ...] = ()

    def take(self, rows: Integers) -> Self:
        """The same columns on some of the rows."""
        return replace(self, values=self.values[rows])
