"""What the Markov properties need to know about a distribution."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.errors import InputError, number_at_least
from condgraph.graph.names import Name, Named

_LEAST_TOLERANCE = 1e-9
_ROUNDINGS = 16  # how many errors in an input's last digit the default tolerance allows for


class Distribution(Named, ABC):
    """A joint distribution that is known exactly, but for rounding."""

    is_positive: bool
    """Whether every state is possible."""
    tol: float
    """The dependence that rounding can explain, and so the default of every `tol`."""

    def __init__(self, names: Iterable[Name], rounding: float) -> None:
        super().__init__(names)
        self.tol = max(_LEAST_TOLERANCE, _ROUNDINGS * rounding)

    @abstractmethod
    def dependence_at(self, a: list[int], b: list[int], given: list[int]) -> float:
        """`dependence` by position, for sides that are not empty."""

    def dependent_pairs(self, among: Booleans, tol: float) -> Iterator[tuple[int, int]]:
        """Those marked pairs j < k that depend on each other given all the other variables."""
        everything = range(len(self.names))
        for j, k in combinations(everything, 2):
            others = [i for i in everything if i not in (j, k)]
            if among[j, k] and self.dependence_at([j], [k], others) > tol:
                yield j, k

    def tolerance(self, tol: float | None) -> float:
        """The caller's `tol`, checked, or the default."""
        hint = "it is the dependence that counts as none"
        return self.tol if tol is None else number_at_least(0, tol, "tol", hint)


def real_array(values: ArrayLike, what: str) -> Floats:
    """A copy in double precision."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "biufO" and np.isfinite(array := array.astype(float)).all():
            return array
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"The {what} must be an array of finite real numbers. Check for gaps or text.")


def last_digit(values: ArrayLike) -> float:
    """The relative rounding error of the type that these numbers came in."""
    dtype = np.asarray(values).dtype
    return float(np.finfo(dtype if dtype in (np.float16, np.float32) else float).eps)


def locked(array: Floats) -> Floats:
    array.flags.writeable = False
    return array
