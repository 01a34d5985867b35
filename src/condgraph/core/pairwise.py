"""The pairwise Markov random field that an Ising, Potts, Poisson or mixed network stands for.

A discrete variable's sufficient statistics are indicators of its levels, and a number is its own.
In `values` a level is given by its position, and a gap by NaN. Statistics and natural parameters
have a row per statistic and a column per row of the table.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from typing import Self, TypeAlias

import numpy as np
from scipy import linalg, sparse, special

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.errors import InputError, quoted, whole_number
from condgraph.core.matrices import Matrix
from condgraph.core.network import Network
from condgraph.core.report import Report

_LARGEST_LOG_RATE = 40.0  # keeps the mean of a count within 64-bit integers


@dataclass(frozen=True)
class Levels:
    """A binary or categorical variable. A constant has one level, without a label if empty."""

    name: str
    labels: Sequence[str]

    @property
    def size(self) -> int:
        return max(len(self.labels), 1)

    def expected(self, natural: Floats) -> Floats:
        """The mean statistics given the other variables: each level's probability."""
        return special.softmax(natural, axis=0)

    def best(self, expected: Floats) -> Floats:
        """The one value that stands for these mean statistics."""
        return expected.argmax(axis=0).astype(float)

    def log_probability(self, values: Floats, natural: Floats) -> Floats:
        return special.log_softmax(natural, axis=0)[values.astype(np.intp), np.arange(len(values))]


@dataclass(frozen=True)
class Normal:
    """A continuous variable, which is normal with standard deviation `sd` given the others."""

    name: str
    sd: float
    size = math.inf

    def expected(self, natural: Floats) -> Floats:
        return natural * self.sd**2

    def variance(self, natural: Floats) -> Floats:
        return np.full(natural.shape[1], self.sd**2)

    def best(self, expected: Floats) -> Floats:
        return expected[0]

    def log_probability(self, values: Floats, natural: Floats) -> Floats:
        squares = (values / self.sd - natural[0] * self.sd) ** 2
        return -(squares + math.log(2 * math.pi)) / 2 - np.log(self.sd)


@dataclass(frozen=True)
class Count:
    """A variable that is Poisson given the others, and at most `top` if there is one."""

    name: str
    top: int | None = None

    @property
    def size(self) -> float:
        return math.inf if self.top is None else whole_number(1, self.top, "max_count") + 1

    def expected(self, natural: Floats) -> Floats:
        if self.top is None:
            return np.exp(np.minimum(natural, _LARGEST_LOG_RATE))
        return self._counts().T @ special.softmax(self._log_weights(natural), axis=0)

    def variance(self, natural: Floats) -> Floats:
        if self.top is None:
            return self.expected(natural)[0]
        squares = (self._counts() - self.expected(natural)) ** 2
        return (squares * special.softmax(self._log_weights(natural), axis=0)).sum(axis=0)

    def best(self, expected: Floats) -> Floats:
        return np.rint(expected[0])

    def log_probability(self, values: Floats, natural: Floats) -> Floats:
        weight = values * natural[0] - special.gammaln(values + 1)
        if self.top is None:
            return weight - self.expected(natural)[0]
        total = special.logsumexp(self._log_weights(natural), axis=0)
        return np.where(values > self.top, -np.inf, weight - total)

    def _counts(self) -> Floats:
        return np.arange(self.size, dtype=float)[:, np.newaxis]

    def _log_weights(self, natural: Floats) -> Floats:
        return self._counts() * natural - special.gammaln(self._counts() + 1)


Variable: TypeAlias = Levels | Normal | Count


class PairwiseModel:
    """log p = field · s + s · Cs / 2 + base, in the sufficient statistics s of all the variables.

    The base is -log x! for each count and -x² / (2 sd²) for each continuous variable. Each
    variable's distribution given the others always exists; a joint one may not: see `obstacle`.

    Attributes
    ----------
    variables : list of Levels, Normal and Count
    field : array of shape (n_statistics,)
    couplings : sparse array of shape (n_statistics, n_statistics)
        C, which is symmetric, and zero within a variable.
    starts, spans, owner
        Where each variable's statistics start, their slices, and each statistic's variable.
    sizes, sds : arrays of shape (n_variables,)
        How many values each variable can take, and the `sd` of the continuous ones.
    is_levels, is_count, is_normal, is_unbounded_count : boolean arrays of shape (n_variables,)
    """

    def __init__(self, variables: Sequence[Variable], field: Floats, couplings: Matrix) -> None:
        self.variables, self.field, self.couplings = list(variables), field, couplings
        couplings.eliminate_zeros()
        self.starts = _starts(variables)
        self.spans = [slice(*ends) for ends in pairwise(self.starts.tolist())]
        self.owner = np.repeat(np.arange(len(variables)), np.diff(self.starts))
        self.sizes = np.array([variable.size for variable in variables], float)
        self.sds = np.array([v.sd if isinstance(v, Normal) else np.nan for v in variables])
        self.is_levels, self.is_count, self.is_normal = (
            np.array([isinstance(v, kind) for v in variables]) for kind in (Levels, Count, Normal)
        )
        self.is_unbounded_count = self.is_count & np.isinf(self.sizes)

    @classmethod
    def from_scalars(cls, variables: Sequence[Variable], field: Floats, couplings: Matrix) -> Self:
        """From one parameter per variable and per pair, on each variable's last statistic."""
        starts, entries = _starts(variables), couplings.tocoo()
        last, size = starts[1:] - 1, int(starts[-1])
        spread = np.zeros(size)
        spread[last] = np.where([variable.size > 1 for variable in variables], field, 0)
        placed = (entries.data, (last[entries.row], last[entries.col]))
        return cls(variables, spread, sparse.csr_array(placed, shape=(size, size)))

    @classmethod
    def from_network(cls, network: Network, max_count: int | None = None) -> Self:
        """The model in a network's parameters, with counts truncated at any `max_count`."""
        family, top = network.report.family, max_count or network.report.max_count
        try:
            variables = [_variable(network, j, top) for j in range(len(network.names))]
            if family in ("potts", "mixed"):
                return cls(variables, *_read_tables(network, variables))
            return cls.from_scalars(variables, network.node_parameters["field"], network.weights)
        except KeyError as error:
            raise InputError(
                f"This network is not a whole {family} model: it has no entry {error}. Give a "
                "fitted network, or one that was saved as .json."
            ) from None

    @property
    def varying(self) -> dict[int, Variable]:
        """The variables that are not constant, by position."""
        return {j: variable for j, variable in enumerate(self.variables) if variable.size > 1}

    def statistics(self, values: Floats) -> Floats:
        """The statistics of rows with a column per variable. Those of a gap are NaN."""
        spread = values.T[self.owner]
        level = np.arange(len(self.owner)) - self.starts[self.owner]
        indicators = self.is_levels[self.owner, np.newaxis] & ~np.isnan(spread)
        np.copyto(spread, spread == level[:, np.newaxis], where=indicators)
        return spread

    def predictors(self, values: Floats, reference: Floats) -> Floats:
        """The statistics of rows, with each gap at its mean among the `reference` rows.

        A variable that those lack is at what the model expects, given the others' means.
        """
        statistics = self.statistics(values)
        if not (gaps := np.isnan(statistics)).any():
            return statistics
        known = statistics if reference is values else self.statistics(reference)
        counts = np.count_nonzero(~np.isnan(known), axis=1)
        means = (np.nansum(known, axis=1) / np.maximum(counts, 1))[:, np.newaxis]
        for variable, span in zip(self.variables, self.spans, strict=True):
            if not counts[span].any():
                means[span] = variable.expected(self.natural(means)[span])
        return np.where(gaps, means, statistics)

    def natural(self, statistics: Floats, offset: Floats | float = 0.0) -> Floats:
        """Each variable's natural parameters given the others. `offset` is the log exposure."""
        natural = self.field[:, np.newaxis] + self.couplings @ statistics
        natural[self.is_count[self.owner]] += offset
        return natural

    def log_weights(self) -> Floats:
        """Every state's unnormalised log probability, with an axis per `varying` variable."""
        varying = self.varying
        total = np.zeros([int(variable.size) for variable in varying.values()])

        def by_value(j: int, parameters: Floats) -> Floats:
            return parameters if self.is_levels[j] else np.outer(range(size[j]), parameters[0])

        def add(term: Floats, *axes: int) -> None:
            np.add(total, term.reshape([size[j] if j in axes else 1 for j in varying]), out=total)

        size = dict(zip(varying, total.shape, strict=True))
        for j in varying:
            base = self.is_count[j] * special.gammaln(np.arange(size[j]) + 1)
            add(by_value(j, self.field[self.spans[j]]).ravel() - base, j)
        for j, k in combinations(varying, 2):
            if (table := self.couplings[self.spans[k], self.spans[j]]).nnz:
                add(by_value(j, by_value(k, table.toarray()).T), j, k)
        return total

    def normal_precision(self) -> Floats:
        """The precision of the continuous variables, given the others."""
        matrix = -self._among(self.is_normal, self.is_normal).toarray()
        np.fill_diagonal(matrix, self.sds[self.is_normal] ** -2.0)
        return matrix

    def runaway_couplings(self) -> tuple[Matrix, Matrix]:
        """The unbounded counts' positive couplings with each other, and any with continuous ones.

        Either adds a multiple of x² to the log weight, which outgrows log x!.
        """
        counts = self.is_unbounded_count
        return self._among(counts, counts).maximum(0), self._among(counts, self.is_normal)

    @cached_property
    def obstacle(self) -> str:
        """Why the conditionals form no joint distribution, and the remedy; empty if they do."""
        names = np.array([quoted([variable.name]) for variable in self.variables])
        # A field of -inf rules out a level, which is fine while another is left.
        usable = np.isfinite(np.maximum.reduceat(self.field, self.starts[:-1]))
        usable &= ~self.is_normal | ((self.sds > 0) & np.isfinite(self.sds))
        usable[self.owner[self.couplings.indices[~np.isfinite(self.couplings.data)]]] = False
        if not usable.all():
            return (
                f"The field, a coupling or the residual_sd of {names[usable.argmin()]} is NaN or "
                "out of range. Give finite numbers, and a residual_sd above 0."
            )
        counts, normal = self.is_unbounded_count, self.is_normal
        positive, joined = self.runaway_couplings()
        for others, edges, fault, remedy in (
            (counts, positive, "a positive coupling", "make it 0 or less"),
            (normal, joined, "an edge", "remove the edge"),
        ):
            for j, k in zip(*edges.nonzero(), strict=True):
                return (
                    f"The model cannot be normalised: {names[counts][j]} and {names[others][k]} "
                    f"have {fault}, and the first is a count with no upper limit. Give max_count "
                    f"to truncate the counts, or {remedy}."
                )
        if not normal.any() or not linalg.lapack.dpotrf(matrix := self.normal_precision())[1]:
            return ""
        partial = np.abs(np.triu(matrix, 1)) * np.outer(self.sds[normal], self.sds[normal])
        pair = names[normal][list(np.unravel_index(partial.argmax(), partial.shape))]
        return (
            "The model cannot be normalised: the precision of its continuous variables is not "
            f"positive definite. Their strongest edge joins {' and '.join(pair)}. Weaken these "
            "edges, for example by fitting with a larger alpha."
        )

    def _among(self, rows: Booleans, columns: Booleans) -> Matrix:
        """The couplings between two sets of numeric variables."""
        return self.couplings[self.starts[:-1][rows]][:, self.starts[:-1][columns]]


def _starts(variables: Sequence[Variable]) -> Integers:
    return np.cumsum([0, *(v.size if isinstance(v, Levels) else 1 for v in variables)])


def variable_type(report: Report, name: str) -> type[Variable]:
    """How a network's family models this variable, unless it is constant."""
    kind = report.kinds[name] if report.family == "mixed" else None
    if report.family == "poisson" or kind == "count":
        return Count
    return Normal if report.family == "gaussian" or kind in ("continuous", "ordinal") else Levels


def _variable(network: Network, j: int, top: int | None) -> Variable:
    name, report = network.names[j], network.report
    if report.kinds[name] == "constant":
        return Levels(name, report.levels.get(name, ()))
    if (kind := variable_type(report, name)) is Normal:
        return Normal(name, float(network.node_parameters["residual_sd"][j]))
    return Count(name, top) if kind is Count else Levels(name, report.levels[name])


def _read_tables(network: Network, variables: list[Variable]) -> tuple[Floats, Matrix]:
    """The field and the couplings in `network.tables`."""
    starts = _starts(variables)
    own = {v.name: np.arange(starts[j], starts[j + 1]) for j, v in enumerate(variables)}

    def table(*names: str) -> Floats:
        found, shape = network.tables[names], tuple(len(own[name]) for name in names)
        if found.shape != shape:
            raise InputError(
                f"The table of {quoted(names)} has shape {found.shape}. Give it shape {shape}: an "
                "entry per level, and one for a numeric variable."
            )
        return found.ravel()

    field = [table(v.name) if v.size > 1 else np.zeros(1) for v in variables]
    rows, columns, values = [starts[:0]], [starts[:0]], [np.empty(0)]
    for source, target in (key for key in network.tables if len(key) == 2):
        rows.append(np.repeat(own[source], len(own[target])))
        columns.append(np.tile(own[target], len(own[source])))
        values.append(table(source, target))
    entries = (np.concatenate(values), (np.concatenate(rows), np.concatenate(columns)))
    upper = sparse.csr_array(entries, shape=(starts[-1], starts[-1]))
    return np.concatenate(field, dtype=np.float64), (upper + upper.T).tocsr()
