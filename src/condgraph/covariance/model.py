"""The second moments of a table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from condgraph.core.arrays import Booleans, Floats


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
    constant, ranked : boolean arrays of shape (p,)
        The correlations of a ranked variable are those of its normal scores.
    names : tuple of str
    n_samples : float
        The number of rows; with gaps, the mean number in which a pair is seen together.
    """

    matrix: Floats
    variances: Floats
    scale: Floats
    mean: Floats
    constant: Booleans
    ranked: Booleans
    names: tuple[str, ...]
    n_samples: float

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
