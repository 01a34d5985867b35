"""The one form in which Ising, Potts, Poisson and mixed models are sampled."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import linalg, sparse, special

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError, quoted
from condgraph.simulate.limits import require_room_for_model, whole_number

Matrix: TypeAlias = "sparse.csr_array[np.float64]"

LEVELS, COUNT, CONTINUOUS = range(3)


class Variable(NamedTuple):
    name: str
    kind: int
    size: float = math.inf  # how many values it can take: 0, 1, 2, ...
    sd: float = math.nan  # of a continuous variable, given the others

    @property
    def width(self) -> int:
        """Its number of statistics: an indicator per level, or the number itself."""
        return int(self.size) if self.kind == LEVELS else 1

    def by_value(self, parameters: Floats) -> Floats:
        """Turn a row per statistic into a row per value, for a finite variable."""
        if self.kind == LEVELS:
            return parameters
        return np.multiply.outer(np.arange(self.size), parameters[0])

    def log_base(self) -> Floats:
        """The log weight of each value of a finite variable, before any parameter."""
        values = np.arange(self.size)
        return -special.gammaln(values + 1) if self.kind == COUNT else np.zeros(len(values))


def count(name: str, max_count: int | None) -> Variable:
    size = math.inf if max_count is None else whole_number(max_count, "max_count") + 1
    return Variable(name, COUNT, size)


def first_statistics(variables: list[Variable]) -> Integers:
    """Where each variable's statistics start, and then their total number."""
    return np.cumsum([0, *(variable.width for variable in variables)])


@dataclass(frozen=True, eq=False)
class Pairwise:
    """log p = field · s + s · Cs / 2 + base, in the statistics s of all the variables.

    C, the couplings, is symmetric, and zero within a variable. The base is -log x! for each count
    and -x² / (2 sd²) for each continuous variable. A model that cannot be normalised is refused.
    """

    variables: list[Variable]
    field: Floats
    couplings: Matrix

    def __post_init__(self) -> None:
        self.couplings.eliminate_zeros()
        self._check_numbers()
        self._check_unbounded_counts()
        self.continuous_factor  # noqa: B018 (it exists only if the precision is definite)

    @cached_property
    def starts(self) -> Integers:
        return first_statistics(self.variables)

    @cached_property
    def kinds(self) -> Integers:
        return np.array([variable.kind for variable in self.variables])

    @cached_property
    def sizes(self) -> Floats:
        return np.array([variable.size for variable in self.variables], np.float64)

    @cached_property
    def sds(self) -> Floats:
        return np.array([variable.sd for variable in self.variables])

    @cached_property
    def continuous_factor(self) -> Floats:
        """The upper Cholesky factor of the continuous variables' precision, given the rest."""
        chosen = np.flatnonzero(self.kinds == CONTINUOUS)
        require_room_for_model(len(chosen))
        sd, matrix = self.sds[chosen], -self._among(chosen, chosen).toarray()
        np.fill_diagonal(matrix, sd**-2.0)
        try:
            return linalg.cholesky(matrix)
        except linalg.LinAlgError:
            partial = np.abs(np.triu(matrix, 1)) * np.outer(sd, sd)
            pair = chosen[list(np.unravel_index(partial.argmax(), partial.shape))]
            raise InputError(
                "The model cannot be normalised: the precision of its continuous variables is not "
                f"positive definite. Their strongest edge joins {self._named(*pair)}. Weaken "
                "these edges, for example by fitting with a larger alpha."
            ) from None

    def _check_numbers(self) -> None:
        # A field of -inf rules out a level, which is fine while another is left.
        usable = np.isfinite(np.maximum.reduceat(self.field, self.starts[:-1]))
        usable &= (self.kinds != CONTINUOUS) | ((self.sds > 0) & np.isfinite(self.sds))
        if not usable.all():
            raise InputError(
                f"The field or residual_sd of {self._named(int(usable.argmin()))} is missing or "
                "out of range. Give finite numbers, and a residual_sd above 0."
            )
        if not np.isfinite(self.couplings.data).all():
            raise InputError("The couplings have a NaN or an infinity. Give finite numbers.")

    def _check_unbounded_counts(self) -> None:
        """Either kind of edge adds a multiple of x² to the log weight, which outgrows log x!."""
        counts = np.flatnonzero((self.kinds == COUNT) & np.isinf(self.sizes))
        continuous = np.flatnonzero(self.kinds == CONTINUOUS)
        for others, edges, fault, remedy in (
            (counts, self._among(counts, counts) > 0, "a positive coupling", "make it 0 or less"),
            (continuous, self._among(counts, continuous), "an edge", "remove the edge"),
        ):
            for j, k in zip(*edges.nonzero(), strict=True):
                raise InputError(
                    f"The model cannot be normalised: {self._named(counts[j], others[k])} have "
                    f"{fault}, and the first is a count with no upper limit. Give max_count to "
                    f"truncate the counts, or {remedy}."
                )

    def _among(self, rows: Integers, columns: Integers) -> Matrix:
        """The couplings between two sets of numeric variables."""
        return self.couplings[self.starts[rows]][:, self.starts[columns]]

    def _named(self, *positions: int) -> str:
        return " and ".join(quoted([self.variables[j].name]) for j in positions)


def scalar_model(variables: list[Variable], field: Floats, couplings: Matrix) -> Pairwise:
    """A model with one parameter per variable and per pair, on each variable's last statistic."""
    starts, entries = first_statistics(variables), couplings.tocoo()
    last, size = starts[1:] - 1, int(starts[-1])
    spread = np.zeros(size)
    spread[last] = field
    placed = (entries.data, (last[entries.row], last[entries.col]))
    return Pairwise(variables, spread, sparse.csr_array(placed, shape=(size, size)))
