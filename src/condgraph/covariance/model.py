"""The `Covariance` that every Gaussian method works from, and how uncertain its entries are."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.matrices import invert_definite
from condgraph.covariance.preprocessing import Preprocessor, Scores
from condgraph.runtime.jit import kernel, read_only
from condgraph.runtime.parallel import blas_threads_for, parallel_map
from condgraph.solvers.glasso import Failure, GlassoSolver, Refitter, Solution
from condgraph.solvers.linalg.factor import BAND, Factor
from condgraph.solvers.linalg.sparse import Sparse
from condgraph.solvers.nodewise import NodewiseSolution, solve_nodewise

COPY = 1 - 1e-9  # a correlation this close to 1 is 1, up to rounding in a file
_INVERT_UP_TO = 1500  # variables


class Uncertainty(NamedTuple):
    """The sampling error of the correlations: that of `rows` complete Gaussian rows, inflated.

    Coarse levels, ranks and gaps all act like measurement noise: a column seen in a share s of the
    rows is as informative as one with added noise of variance 1 / s - 1. What makes one pair less
    certain than another, beyond its columns' noise, goes into `pair_efficiency`.
    """

    rows: float
    pair_rows: float  # the mean number of rows in which a pair is seen: other tools' n
    efficiency: float = 1.0  # the share of the rows that a typical pair is worth, noise aside
    noise: Floats = np.empty(0)  # over each variable's own variance; no entries if there is none
    pair_efficiency: Floats = np.empty((0, 0), np.float32)  # no entries if the pairs are alike

    def with_noise(self, more: Floats) -> Self:
        return self._replace(noise=(1 + self.noise) * (1 + more) - 1 if len(self.noise) else more)

    def effective_rows(self, correlation: Floats) -> float:
        """The number of clean rows that would estimate a typical partial correlation as well.

        Regression does not remove noise, so noise matters most where residuals are small.
        """
        size, inflation = len(correlation), 1 + self.noise
        if size <= _INVERT_UP_TO:
            # The ridge is about the sampling error of the eigenvalues.
            ridge = size / self.rows + self.noise.mean() * min(2 * (size / self.rows) ** 0.5, 1)
            with blas_threads_for(size):
                while (inverse := invert_definite(correlation + ridge * np.eye(size))) is None:
                    ridge *= 2
            inflation = np.maximum(1 + inverse**2 @ self.noise / inverse.diagonal(), inflation)
        return max(self.rows * self.efficiency * float(np.mean(1 / inflation)) ** 2, 2.0)


class PenalisedSolver(Protocol):
    """The graphical lasso of one covariance, at any penalty."""

    @property
    def largest_alpha(self) -> float: ...

    def solve(self, alpha: float, tolerance: float, /) -> Solution | Failure: ...


class GraphSolver(Protocol):
    """Maximum likelihood for one covariance, with any diagonal and on any graph."""

    def solve(
        self, variances: Floats, graph: Sparse, exhaustive: bool, /
    ) -> Solution | Failure: ...


@dataclass(frozen=True, eq=False)
class Covariance:
    """A covariance matrix, held as S_jk = matrix_jk scale_j scale_k.

    From data, `matrix` is the correlation, so no choice of units can overflow it. A matrix that
    the user gave is held as it is, without a copy. It need not be positive definite.
    Methods reach their solvers through this class, so that a `FactoredCovariance` can serve them
    without forming the matrix.

    Attributes
    ----------
    matrix : C-ordered float64 array of shape (p, p)
        Read its diagonal from `variances`.
    variances : array of shape (p,)
        Positive. A constant variable has no covariances and a one here, and its `scale` is the
        least standard deviation among the others.
    scale, mean : arrays of shape (p,)
    constant, ranked, ordinal : boolean arrays of shape (p,)
        The correlations of a ranked or ordinal variable are those of the Gaussian variable of
        which it is an increasing transformation.
    names : tuple of str
    uncertainty : Uncertainty
    preprocessor : Preprocessor
        What was done to the rows.
    signal : array of shape (p,), optional
        The share of each column's variance that its Gaussian variable explains, if noise or coarse
        levels were corrected for.
    shared_noise : array of shape (p, p), optional
        The covariances between different columns' noise that were taken from `matrix`.
    items : tuple of int
        The columns of a few levels, however they were treated. Their coding could as well run the
        other way.
    notes : tuple of str
        What was done to the data, as sentences for the user.
    note_on_gaps : str
        The sentence on missing cells, if there were any.
    """

    matrix: Floats
    variances: Floats
    scale: Floats
    mean: Floats
    constant: Booleans
    ranked: Booleans
    ordinal: Booleans
    names: tuple[str, ...]
    uncertainty: Uncertainty
    preprocessor: Preprocessor
    signal: Floats | None = None
    shared_noise: Floats | None = None
    items: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    note_on_gaps: str = ""

    @staticmethod
    def fields_of(scores: Scores) -> dict[str, Any]:
        """The attributes that a table's scores decide."""
        fitted, ordinal = scores.preprocessor, np.zeros(len(scores.constant), bool)
        ordinal[list(scores.ordinal)] = True
        kinds = {"constant": scores.constant, "ranked": scores.ranked, "ordinal": ordinal}
        units = {"variances": np.ones(len(ordinal)), "scale": fitted.sd, "mean": fitted.mean}
        return kinds | units | {"preprocessor": fitted, "items": tuple(scores.ordinal)}

    @classmethod
    def of_scores(
        cls, scores: Scores, correlation: Floats, names: tuple[str, ...], uncertainty: Uncertainty
    ) -> Self:
        """The covariance of a table's columns, given the correlations of their scores."""
        np.fill_diagonal(correlation, 1)
        return cls(correlation, names=names, uncertainty=uncertainty, **cls.fields_of(scores))

    @cached_property
    def n_samples(self) -> float:
        """The number of complete, clean Gaussian rows that the data are worth."""
        if len(self.uncertainty.noise):
            return self.uncertainty.effective_rows(self.shared_correlation)
        return self.uncertainty.rows * self.uncertainty.efficiency

    def noise(self) -> Floats:
        """The covariance of the noise that was corrected for, on the scale of correlations."""
        own = np.diag(np.zeros(len(self.names)) if self.signal is None else 1 / self.signal - 1)
        return own if self.shared_noise is None else own + self.shared_noise

    def noting(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))

    def attenuated_by(self, signal: Floats, noise: Floats | None = None) -> Self:
        """A copy that records a correction for noise, with its covariances if there are any."""
        shared = None if noise is None else noise - np.diag(noise.diagonal())
        signal = signal if self.signal is None else signal * self.signal
        return replace(self, signal=signal, shared_noise=shared)

    @property
    def sd(self) -> Floats:
        """Standard deviations, in the data's units."""
        return self.scale * np.sqrt(self.variances)

    def correlation(self) -> Floats:
        """A new array holding the correlation matrix."""
        inverse_sd = 1 / np.sqrt(self.variances)
        correlation = self.matrix * inverse_sd
        correlation *= inverse_sd[:, np.newaxis]
        np.fill_diagonal(correlation, 1)
        return correlation

    @cached_property
    def shared_correlation(self) -> Floats:
        """The correlation matrix, without a copy where `matrix` is it. Do not write to it."""
        is_own = self.matrix.flags.writeable and (self.matrix.diagonal() == 1).all()
        return self.matrix if is_own else self.correlation()

    def largest_correlation(self) -> float:
        """The largest absolute correlation between two variables."""
        size = len(self.names)
        # Seen as rows of p + 1 entries, the diagonal is the last column.
        others = self.shared_correlation.ravel()[1:].reshape(size - 1, size + 1)[:, :-1]
        return float(max(others.max(initial=0), -others.min(initial=0)))

    @cached_property
    def originals(self) -> Integers:
        """For each copy of an earlier variable, the first such; -1 for the other variables."""
        originals = np.full(len(self.names), -1)
        _find_copies(read_only(self.matrix), 1 / np.sqrt(self.variances), originals)
        return originals

    def held_out_scores(self, held_out: Dataset) -> Floats:
        """Other rows in the units of `matrix`: each is its Gaussian variable plus any noise."""
        rows = self.preprocessor.transform(held_out)
        rows[:, self.constant] = 0  # they have no scale, and no fit depends on them
        return rows if self.signal is None else rows / np.sqrt(self.signal)

    def squared_norms(self) -> Floats:
        """Each variable's sum of squared correlations."""
        return np.vecdot(self.shared_correlation, self.shared_correlation)

    def correlations_among(self, order: Integers) -> Floats | Factor:
        """The correlations of these variables, in a new array or as its factor.

        The `items` point in directions that the data decide, so that their coding cannot matter.
        """
        source, matrix = self.shared_correlation, np.empty((len(order),) * 2)

        def copy_band(first: int) -> None:  # several times quicker than indexing both axes at once
            for j in range(first, min(first + BAND, len(order))):
                source[order[j]].take(order, out=matrix[j], mode="clip")

        bands = range(0, len(order), BAND)
        list(parallel_map(copy_band, bands, all_cores=True, threads_only=True))
        if (is_free := np.isin(order, self.items)).any():
            _align(matrix, is_free)
        return matrix

    def glasso_solver(
        self, unit: Floats, weights: Floats | None, penalize_diagonal: bool, searching: bool
    ) -> PenalisedSolver:
        """The graphical lasso of matrix_jk / (unit_j unit_k). `searching`: to select a penalty."""
        return GlassoSolver(self.matrix, self.variances, unit, weights, penalize_diagonal)

    def graph_solver(self, tolerance: float) -> GraphSolver:
        return Refitter(self.matrix, tolerance)

    def nodewise_path(
        self, alphas: Floats, warm: Sparse, tolerance: float, n_jobs: int | None
    ) -> Iterable[NodewiseSolution]:
        """Each standardised variable's lasso on the others, at each penalty."""
        return solve_nodewise(self.shared_correlation, alphas, warm, tolerance, n_jobs)

    def deviance_by_parts(
        self, variances: Floats, graph: Sparse, tolerance: float
    ) -> float | Failure | None:
        """The least deviance per row on a graph, if it can be had for less than a joint fit."""
        return None

    def regressions_if_too_large(self, graph: Sparse) -> NodewiseSolution | None:
        """Each variable's regression on its neighbours, if a joint fit is out of reach."""
        return None


def _align(matrix: Floats, is_free: Booleans) -> None:
    """Reverse free variables in place, to make the links of a maximum spanning tree positive."""
    is_free[0] &= not is_free.all()  # reversing every variable would change nothing
    fixed = matrix[~is_free]
    link = fixed[np.abs(fixed).argmax(axis=0), np.arange(len(matrix))]
    for _ in range(np.count_nonzero(is_free)):
        j = np.where(is_free, np.abs(link), -1).argmax()
        if link[j] < 0:
            matrix[j] *= -1
            matrix[:, j] *= -1
        is_free[j] = False
        link = np.where(np.abs(matrix[j]) > np.abs(link), matrix[j], link)


@kernel
def _find_copies(matrix: Floats, inverse_sd: Floats, original: Integers) -> None:
    """Point each variable at the first earlier one with which its correlation is 1 or -1."""
    for j in range(len(matrix)):
        row, limit, count = matrix[j, :j], COPY / inverse_sd[j], 0
        for k in range(j):
            count += abs(row[k]) * inverse_sd[k] > limit
        for k in range(j if count else 0):
            if limit < abs(row[k]) * inverse_sd[k] < limit * (2 - COPY) / COPY:
                original[j] = k
                break
