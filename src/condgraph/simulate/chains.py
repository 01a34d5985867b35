"""Nearly independent rows from many Gibbs chains."""

import math
import warnings

import numpy as np
from numpy.random import Generator
from scipy import linalg

from condgraph.core.arrays import Floats
from condgraph.core.errors import AdviceWarning, InputError, quoted
from condgraph.runtime import progress
from condgraph.simulate import conditionals
from condgraph.simulate.limits import require_room_for_rows
from condgraph.simulate.pairwise import CONTINUOUS, LEVELS, Pairwise

N_CHAINS = 256  # enough to measure how long a chain remembers
_BYTES_PER_STATISTIC = 48  # in each chain, while it is being measured
_GAPS = (2, 4, 8, 16, 32, 64, 128, 256)
_MARGIN = 4  # a correlation of 0.3 may go unnoticed; four such gaps leave under 0.01


class Chains:
    """Independent chains that advance together."""

    def __init__(self, model: Pairwise, n_chains: int, rng: Generator) -> None:
        self._model, self._rng = model, rng
        self._levels, self._continuous = model.kinds == LEVELS, model.kinds == CONTINUOUS
        self._layout = conditionals.Layout(
            model.kinds,
            model.sizes,
            model.sds,
            model.starts,
            model.couplings.indptr.astype(np.intp),
            model.couplings.indices.astype(np.intp),
            model.couplings.data,
            np.empty(np.diff(model.starts).max()),
        )
        self.values = np.zeros((n_chains, len(model.variables)))
        self._scatter()

    def advance(self, n_sweeps: int) -> None:
        natural = self._natural()  # afresh, so that rounding does not build up
        for _ in range(n_sweeps):
            noise, done = self._rng.random(self.values.shape), 0
            noise[:, self._continuous] = self._normal()
            while done < noise.size:
                done, work = conditionals.update(self._layout, self.values, natural, noise, done)
                if work == conditionals.TOO_LARGE:
                    name = self._model.variables[done % noise.shape[1]].name
                    raise InputError(
                        f"{quoted([name])} reaches counts above {conditionals.LARGEST_COUNT:g}. "
                        "Lower its field, which is the log of a mean, or give a lower max_count."
                    )

    def statistics(self) -> Floats:
        places = self._model.starts[:-1] + np.where(self._levels, self.values, 0).astype(np.intp)
        result = np.zeros((len(self.values), len(self._model.field)))
        np.put_along_axis(result, places, np.where(self._levels, 1, self.values), axis=1)
        return result

    def _scatter(self) -> None:
        """Start at random levels. Continuous means can be far from 0, so draw those given them."""
        model = self._model
        self.values[:, self._levels] = self._rng.integers(
            model.sizes[self._levels].astype(np.intp), size=(len(self.values), self._levels.sum())
        )
        if self._continuous.any():
            factor = model.continuous_factor
            natural = self._natural()[:, model.starts[:-1][self._continuous]]
            drawn = linalg.cho_solve((factor, False), (natural + self._normal() @ factor).T)
            self.values[:, self._continuous] = drawn.T

    def _natural(self) -> Floats:
        return np.ascontiguousarray(self._model.field + self.statistics() @ self._model.couplings)

    def _normal(self) -> Floats:
        return self._rng.standard_normal((len(self.values), self._continuous.sum()))


def gibbs_rows(
    model: Pairwise, n_rows: int, rng: Generator, burn_in: int, thinning: int | None, n_chains: int
) -> Floats:
    """Take a row from each chain in turn, and `thinning` sweeps later the next."""
    n_running = max(n_chains, N_CHAINS) if thinning is None else min(n_chains, n_rows)
    states = _BYTES_PER_STATISTIC * n_running * len(model.field)
    require_room_for_rows(n_rows, len(model.variables), states)
    progress.report("Burning in")
    chains = Chains(model, n_running, rng)
    chains.advance(burn_in)
    if thinning is None:
        thinning = _forgetting_time(chains)
    rows = np.empty((n_rows, len(model.variables)))
    for first in range(0, n_rows, n_chains):
        progress.report("Drawing rows", first / n_rows)
        chains.values = chains.values[: min(n_chains, n_rows - first)]
        chains.advance(thinning)
        rows[first : first + n_chains] = chains.values
    return rows


def _forgetting_time(chains: Chains) -> int:
    """The sweeps after which a chain's state says nothing about the earlier one."""
    after = _sides(chains)
    for gap in _GAPS:
        chains.advance(gap)
        before, after = after, _sides(chains)
        if not _related(before * after):
            return _MARGIN * gap
    warnings.warn(
        f"The Gibbs chains still remember their state after {_GAPS[-1]} sweeps, so rows are "
        "dependent and the model's modes may have the wrong shares. Give a larger burn_in and "
        "thinning, or weaken the couplings.",
        AdviceWarning,
        stacklevel=2,
    )
    return _GAPS[-1]


def _sides(chains: Chains) -> Floats:
    """Which side of its mean each statistic is on, centred. Being bounded, it has light tails."""
    statistics = chains.statistics()
    sides = np.sign(statistics - statistics.mean(axis=0))
    return sides - sides.mean(axis=0)


def _related(products: Floats) -> bool:
    """Whether the covariances exceed chance: one of them by much, or all of them by a little."""
    n_chains, n_statistics = products.shape
    overlaps = products.mean(axis=1)
    one = products.mean(axis=0).max() > math.sqrt(2 * math.log(20 * n_statistics) / n_chains)
    return bool(one or overlaps.mean() > 3 * overlaps.std() / math.sqrt(n_chains))
