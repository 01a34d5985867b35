"""An ordinal column, seen as a standard normal variable cut at thresholds."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from condgraph.core.arrays import Floats, Integers

_FAR = 12.0  # stands for infinity: the normal density there is below rounding


class Ordinal(NamedTuple):
    codes: Integers  # each row's level; a gap is one past the last
    cuts: Floats  # level c lies between cuts c and c + 1
    shares: Floats  # of the levels

    @classmethod
    def of(cls, column: Floats, levels: Floats) -> Self:
        codes = np.searchsorted(levels, column)
        counts = np.bincount(codes)[: len(levels)]
        cuts = ndtri(np.concatenate([[0], counts.cumsum()]) / counts.sum())
        return cls(codes.astype(np.uint8), np.clip(cuts, -_FAR, _FAR), counts / counts.sum())

    def latent_means(self) -> Floats:
        """The mean of the normal variable, given each row's level."""
        return np.append(self._level_means(), np.nan)[self.codes]

    @property
    def reliability(self) -> float:
        """The share of the normal variable's variance that the levels keep."""
        return float(self.shares @ self._level_means() ** 2)

    def _level_means(self) -> Floats:
        density = np.exp(-(self.cuts**2) / 2) / np.sqrt(2 * np.pi)
        return (density[:-1] - density[1:]) / self.shares
