"""The distribution of one variable given the others, for many rows at once.

`natural` has a row per statistic and a column per row of the table. The statistics of a discrete
variable are indicators of its levels; a number is its own. A level is given by its position.
`best` turns expected statistics into the one value to put in a gap.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from condgraph.core.arrays import Floats

_LARGEST_LOG_RATE = 40.0  # NumPy cannot draw larger counts


@dataclass(frozen=True)
class Levels:
    labels: tuple[str, ...]

    def statistics(self, values: Floats) -> Floats:
        return (values == np.arange(len(self.labels))[:, np.newaxis]).astype(float)

    def expected(self, natural: Floats) -> Floats:
        return special.softmax(natural, axis=0)

    def best(self, expected: Floats) -> Floats:
        return expected.argmax(axis=0).astype(float)

    def log_probability(self, values: Floats, natural: Floats) -> Floats:
        return _pick(special.log_softmax(natural, axis=0), values)

    def draw(self, natural: Floats, rng: Generator) -> Floats:
        return _draw_position(natural, rng)


@dataclass(frozen=True)
class Normal:
    sd: float

    def statistics(self, values: Floats) -> Floats:
        return values[np.newaxis]

    def expected(self, natural: Floats) -> Floats:
        return natural * self.sd**2

    def best(self, expected: Floats) -> Floats:
        return expected[0]

    def variance(self, natural: Floats) -> Floats:
        return np.full(natural.shape[1], self.sd**2)

    def log_probability(self, values: Floats, natural: Floats) -> Floats:
        return stats.norm.logpdf(values, self.expected(natural)[0], self.sd)

    def draw(self, natural: Floats, rng: Generator) -> Floats:
        return self.expected(natural)[0] + self.sd * rng.standard_normal(natural.shape[1])


@dataclass(frozen=True)
class Poisson:
    def statistics(self, values: Floats) -> Floats:
        return values[np.newaxis]

    def expected(self, natural: Floats) -> Floats:
        return np.exp(np.minimum(natural, _LARGEST_LOG_RATE))

    def best(self, expected: Floats) -> Floats:
        return np.rint(expected[0])

    def variance(self, natural: Floats) -> Floats:
        return self.expected(natural)[0]

    def log_probability(self, values: Floats, natural: Floats) -> Floats:
        return values * natural[0] - special.gammaln(values + 1) - self.expected(natural)[0]

    def draw(self, natural: Floats, rng: Generator) -> Floats:
        return rng.poisson(self.expected(natural)[0]).astype(float)


@dataclass(frozen=True)
class TruncatedPoisson(Poisson):
    top: int

    def expected(self, natural: Floats) -> Floats:
        return self._counts().T @ special.softmax(self._log_weights(natural), axis=0)

    def variance(self, natural: Floats) -> Floats:
        squares = (self._counts() - self.expected(natural)) ** 2
        return (squares * special.softmax(self._log_weights(natural), axis=0)).sum(axis=0)

    def log_probability(self, values: Floats, natural: Floats) -> Floats:
        table = special.log_softmax(self._log_weights(natural), axis=0)
        return np.where(values > self.top, -np.inf, _pick(table, np.minimum(values, self.top)))

    def draw(self, natural: Floats, rng: Generator) -> Floats:
        return _draw_position(self._log_weights(natural), rng)

    def _counts(self) -> Floats:
        return np.arange(self.top + 1.0)[:, np.newaxis]

    def _log_weights(self, natural: Floats) -> Floats:
        return self._counts() * natural - special.gammaln(self._counts() + 1)


Distribution: TypeAlias = Levels | Normal | Poisson


def _pick(table: Floats, positions: Floats) -> Floats:
    return table[positions.astype(np.intp), np.arange(len(positions))]


def _draw_position(log_weights: Floats, rng: Generator) -> Floats:
    totals = np.exp(log_weights - log_weights.max(axis=0)).cumsum(axis=0)
    return (totals[:-1] <= rng.random(totals.shape[1]) * totals[-1]).sum(axis=0, dtype=float)
