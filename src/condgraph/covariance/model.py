"""The second moments of a table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.covariance.errors import Errors
from condgraph.runtime.jit import kernel, read_only
from condgraph.solvers.factor import Factor

COPY = 1 - 1e-9  # a correlation this close to 1 is 1, up to rounding in a file


@dataclass(frozen=True, eq=False)
class Covariance:
    """A covariance matrix, held as S_jk = matrix_jk scale_j scale_k.

    From data, `matrix` is the correlation, so no choice of units can overflow it. A matrix that
    the user gave is held as it is, without a copy. It need not be positive definite.

    Attributes
    ----------
    matrix : C-ordered float64 array of shape (p, p)
        Read its diagonal from `variances`.
    variances : array of shape (p,)
        Positive. A constant variable has no covariances and counts as having variance one.
    scale, mean : arrays of shape (p,)
    constant, ranked, ordinal : boolean arrays of shape (p,)
        The correlations of a ranked or ordinal variable are those of the Gaussian variable of
        which it is an increasing transformation.
    names : tuple of str
    errors : Errors
    signal : array of shape (p,), optional
        The share of each column's variance that its Gaussian variable explains, if noise or coarse
        levels were corrected for.
    shared_noise : array of shape (p, p), optional
        The covariances between different columns' noise that were taken from `matrix`.
    notes : tuple of str
        What was done to the data, as sentences for the user. `gaps` is the one on missing cells.
    factor : Factor, optional
        For a very wide table, what methods should use in place of `matrix`.
    """

    matrix: Floats
    variances: Floats
    scale: Floats
    mean: Floats
    constant: Booleans
    ranked: Booleans
    ordinal: Booleans
    names: tuple[str, ...]
    errors: Errors
    signal: Floats | None = None
    shared_noise: Floats | None = None
    notes: tuple[str, ...] = ()
    gaps: str = ""
    factor: Factor | None = None

    @cached_property
    def n_samples(self) -> float:
        """The number of complete, clean Gaussian rows that the data are worth."""
        if len(self.errors.noise):
            return self.errors.effective_rows(self.shared_correlation)
        return self.errors.rows * self.errors.efficiency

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
