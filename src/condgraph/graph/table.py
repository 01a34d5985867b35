"""A distribution on finitely many states, with each one's probability written out."""

import math
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, quoted
from condgraph.graph import limits
from condgraph.graph.distribution import Distribution, last_digit, locked, real_array
from condgraph.graph.names import Name, Names, axis_names


class JointTable(Distribution):
    """The joint distribution of discrete variables, of up to 2 ** 22 states.

    Parameters
    ----------
    probabilities : array with an axis for each variable
        Counts or other weights do as well: they are scaled to add up to 1. Zeros are allowed.
    names : sequence, optional
        A name for each axis. By default x0, x1, ...

    Examples
    --------
    >>> JointTable([[3, 1], [1, 3]], ["rain", "wind"]).marginal("rain").probabilities
    array([0.5, 0.5])
    """

    def __init__(self, probabilities: ArrayLike, names: Iterable[Name] | None = None) -> None:
        if isinstance(probabilities, np.ndarray):  # before it is copied
            require_room(probabilities.shape)
        weights = real_array(probabilities, "table")
        require_room(weights.shape)
        if not weights.ndim or not weights.any() or weights.min() < 0:
            raise InputError(
                "The table is not a distribution. Give an array with an axis for each variable, "
                "no negative entry and at least one positive entry."
            )
        super().__init__(axis_names(names, weights.ndim), last_digit(probabilities))
        weights /= weights.max()  # so that the sum cannot overflow
        self.probabilities = locked(weights / weights.sum())
        self.is_positive = bool(self.probabilities.all())

    @classmethod
    def from_rows(cls, rows: pd.DataFrame) -> Self:
        """The share of a frame's rows in each state. A column's values go in sorted order.

        >>> JointTable.from_rows(pd.DataFrame({"coin": ["T", "H", "T", "T"]})).probabilities
        array([0.25, 0.75])
        """
        if not isinstance(rows, pd.DataFrame) or rows.empty:
            raise InputError("There are no rows to count. Give a pandas frame with some.")
        if gaps := list(rows.columns[rows.isna().any()]):
            raise InputError(f"There are gaps in {quoted(gaps)}. Fill them, or drop those rows.")
        coded = [column.factorize(sort=True) for _, column in rows.items()]
        require_room(shape := [len(levels) for _, levels in coded])
        states = np.ravel_multi_index([codes for codes, _ in coded], shape)
        return cls(np.bincount(states, minlength=math.prod(shape)).reshape(shape), rows.columns)

    def marginal(self, variables: Names) -> "JointTable":
        """The joint table of these variables alone, in this order."""
        kept = self.positions(variables)
        table = JointTable(self.margin(kept), self.named(kept))
        table.tol = self.tol
        return table

    def margin(self, axes: list[int]) -> Floats:
        """The probabilities summed over the other axes, with these in this order."""
        moved = np.moveaxis(self.probabilities, axes, range(len(axes)))
        return moved.reshape(*moved.shape[: len(axes)], -1).sum(axis=-1)

    def dependence_at(self, a: list[int], b: list[int], given: list[int]) -> float:
        shape = [math.prod(self.probabilities.shape[j] for j in axes) for axes in (a, b, given)]
        joint = self.margin([*a, *b, *given]).reshape(shape)
        with_a, with_b = joint.sum(axis=1, keepdims=True), joint.sum(axis=0)
        # p(b | a, c) against p(b | c): products of rare states' probabilities would underflow.
        # Where a or b is impossible given c, the ratio is 0 / 0 and there is nothing to test.
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            ratios = joint / with_a / (with_b / with_b.sum(axis=0))
        return float(1 - min(np.nanmin(ratios), 1 / np.nanmax(ratios)))

    def __repr__(self) -> str:
        return f"<JointTable of {quoted(self.names)}: {self.probabilities.size:,} states>"


def require_room(shape: Sequence[int]) -> None:
    remedy = "Keep fewer variables, or merge levels."
    limits.require(len(shape), limits.TABLE_VARIABLES, "variables for a joint table", remedy)
    limits.require(math.prod(shape), limits.TABLE_CELLS, "states for a joint table", remedy)


def spread(values: Floats, axes: Sequence[int], n_axes: int) -> Floats:
    """An array on some of a table's axes, shaped to broadcast against the table."""
    padded = values.reshape(values.shape + (1,) * (n_axes - len(axes)))
    return np.moveaxis(padded, range(len(axes)), axes)
