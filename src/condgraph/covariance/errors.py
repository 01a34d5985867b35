"""How far estimated correlations are likely to be from the true ones."""

from typing import NamedTuple, Self

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.gaussian import invert_definite
from condgraph.runtime.threads import blas_threads_for

_INVERT_UP_TO = 1500  # variables


class Errors(NamedTuple):
    """They are like those from `rows` complete Gaussian rows, except as the other fields say.

    Coarse levels, ranks and gaps all act like measurement noise: a column seen in a share s of the
    rows is as informative as one with added noise of variance 1 / s - 1.
    """

    rows: float
    shared: float  # the mean number of rows in which a pair is seen: what other tools take for n
    efficiency: float = 1.0  # the share of the rows that a typical pair is worth, noise aside
    noise: Floats = np.empty(0)  # over each variable's own variance; no entries if there is none
    overlap: Floats = np.empty((0, 0), np.float32)  # each pair's efficiency, if they differ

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
