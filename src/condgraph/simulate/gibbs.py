"""The Gibbs sampler for pairwise models: chains, their thinning, and the compiled sweep."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import linalg

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.errors import AdviceWarning, InputError, quoted
from condgraph.core.pairwise import PairwiseModel
from condgraph.runtime import progress
from condgraph.runtime.jit import allocating_kernel, inlined, kernel
from condgraph.simulate.options import require_room_for_rows

N_CHAINS = 256  # enough to measure how long a chain remembers
_BYTES_PER_STATISTIC = 48  # in each chain, while it is being measured
_GAPS = (2, 4, 8, 16, 32, 64, 128, 256)
_MARGIN = 4  # a correlation of 0.3 may go unnoticed; four such gaps leave under 0.01
_LARGEST_COUNT = 1e10  # a draw takes time in proportion to its square root
_TOO_LARGE = -1
_NEGLIGIBLE = 1e-17  # relative to the likeliest count
_WORK_PER_CALL = 50_000_000


class Chains:
    """Independent Gibbs chains, one for each row of `values`, that advance together.

    `offset` is each chain's log exposure. `bounds` has a row of lows and a row of highs, to which
    each numeric variable's draws are clipped.
    """

    def __init__(
        self,
        model: PairwiseModel,
        values: Floats,
        rng: Generator,
        offset: Floats | float = 0.0,
        bounds: Floats | None = None,
    ) -> None:
        self.model, self._rng, self._offset = model, rng, offset
        low, high = np.outer([-np.inf, np.inf], model.sizes > 0) if bounds is None else bounds
        self._layout = _Layout(
            model.is_levels,
            model.is_count,
            model.sizes,
            model.sds,
            model.starts,
            model.couplings.indptr.astype(np.intp),
            model.couplings.indices.astype(np.intp),
            np.array(model.couplings.data, np.float64),
            low,
            high,
            np.empty(np.diff(model.starts).max()),
        )
        self.restart(values)

    def restart(self, values: Floats) -> None:
        """Go on from these states, with natural parameters that carry no rounding from before."""
        self.values = np.ascontiguousarray(values, np.float64)
        natural = self.model.natural(self.model.statistics(self.values), self._offset)
        self.natural = np.ascontiguousarray(natural.T)

    def advance(self, n_sweeps: int, free: Integers | None = None) -> None:
        """Redraw every cell, or those at the flat positions `free`, `n_sweeps` times in turn."""
        cells, size = np.arange(self.values.size) if free is None else free, self.values.shape[1]
        normal = np.flatnonzero(self.model.is_normal[cells % size])
        # Whole rows are drawn by inversion, which fixes each seed's table. Gaps need not be.
        direct = None if free is None else self._rng
        state = self._layout, self.values, self.natural
        for _ in range(n_sweeps):
            noise, done = self._rng.random(len(cells)), 0
            noise[normal] = self._rng.standard_normal(len(normal))
            while done < len(cells):
                done, work = _redraw(*state, cells, noise, done, direct)
                if work == _TOO_LARGE:
                    name = self.model.variables[cells[done] % size].name
                    raise InputError(
                        f"{quoted([name])} reaches counts above {_LARGEST_COUNT:g}. Lower its "
                        "field, which is the log of a mean, or give a lower max_count."
                    )


def _random_starts(model: PairwiseModel, n_chains: int, rng: Generator) -> Floats:
    """Random levels. Continuous means can be far from 0, so those are drawn given the levels."""
    values, levels, normal = (
        np.zeros((n_chains, len(model.sizes))),
        model.is_levels,
        model.is_normal,
    )
    sizes = model.sizes[levels].astype(np.intp)
    values[:, levels] = rng.integers(sizes, size=(n_chains, len(sizes)))
    if normal.any():
        factor = linalg.cholesky(model.normal_precision())
        natural = model.natural(model.statistics(values))[normal[model.owner]]
        noise = rng.standard_normal((n_chains, len(factor))) @ factor
        values[:, normal] = linalg.cho_solve((factor, False), natural + noise.T).T
    return values


def gibbs_rows(
    model: PairwiseModel,
    n_rows: int,
    rng: Generator,
    burn_in: int,
    thinning: int | None,
    n_chains: int,
) -> Floats:
    """Take a row from each chain in turn, and `thinning` sweeps later the next."""
    n_running = max(n_chains, N_CHAINS) if thinning is None else min(n_chains, n_rows)
    states = _BYTES_PER_STATISTIC * n_running * len(model.field)
    require_room_for_rows(n_rows, len(model.variables), states)
    progress.report("Burning in")
    chains = Chains(model, _random_starts(model, n_running, rng), rng)
    chains.advance(burn_in)
    if thinning is None:
        thinning = _mixing_time(chains)
    rows = np.empty((n_rows, len(model.variables)))
    for first in range(0, n_rows, n_chains):
        progress.report("Drawing rows", first / n_rows)
        chains.restart(chains.values[: min(n_chains, n_rows - first)])
        chains.advance(thinning)
        rows[first : first + n_chains] = chains.values
    return rows


def _mixing_time(chains: Chains) -> int:
    """The sweeps after which a chain's state says nothing about the earlier one."""
    after = _centred_signs(chains)
    for gap in _GAPS:
        chains.restart(chains.values)
        chains.advance(gap)
        before, after = after, _centred_signs(chains)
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


def _centred_signs(chains: Chains) -> Floats:
    """Which side of its mean each statistic is on, centred. Being bounded, it has light tails."""
    statistics = chains.model.statistics(chains.values).T
    sides = np.sign(statistics - statistics.mean(axis=0))
    return sides - sides.mean(axis=0)


def _related(products: Floats) -> bool:
    """Whether the covariances exceed chance: one of them by much, or all of them by a little."""
    n_chains, n_statistics = products.shape
    overlaps = products.mean(axis=1)
    one = products.mean(axis=0).max() > math.sqrt(2 * math.log(20 * n_statistics) / n_chains)
    return bool(one or overlaps.mean() > 3 * overlaps.std() / math.sqrt(n_chains))


class _Layout(NamedTuple):
    """A `PairwiseModel` as bare arrays, with its couplings by rows."""

    is_levels: Booleans
    is_count: Booleans
    sizes: Floats
    sds: Floats
    starts: Integers
    row_starts: Integers
    columns: Integers
    couplings: Floats
    low: Floats  # numeric draws are clipped to these
    high: Floats
    weights: Floats  # scratch, one per level


@allocating_kernel  # Numba's Poisson draw allocates
def _redraw(
    model: _Layout,
    values: Floats,
    natural: Floats,
    cells: Integers,
    noise: Floats,
    done: int,
    rng: Generator | None,
) -> tuple[int, int]:
    """Redraw `cells`, which are flat positions in `values`, from number `done` while there is time.

    `natural` is field + Cs for each chain, and is kept so. A cell's `noise` is normal for a
    continuous variable and otherwise uniform. With `rng`, unbounded counts come from it, in a time
    that does not grow with their size. Returns the cells now done, and the work; that is
    _TOO_LARGE if the next count would be.
    """
    work = 0
    for update in range(done, len(cells)):
        if work >= _WORK_PER_CALL:
            return update, work
        chain, j = divmod(cells[update], values.shape[1])
        own, first, old = natural[chain], model.starts[j], values[chain, j]
        if model.is_levels[j]:
            new = _level(own[first : model.starts[j + 1]], noise[update], model.weights)
            work += 10 * (model.starts[j + 1] - first)
            if new != old:
                work += _shift(model, own, first + int(old), -1.0)
                work += _shift(model, own, first + int(new), 1.0)
        else:
            if model.is_count[j]:
                rate, top = np.exp(own[first]), model.sizes[j] - 1
                if top == np.inf:  # any higher rate gives the same clipped count
                    rate = min(rate, 4 * model.high[j] + 100)
                if min(rate, top) > _LARGEST_COUNT:
                    return update, _TOO_LARGE
                if rng is not None and top == np.inf:
                    new = float(rng.poisson(rate))
                else:
                    new = _count(rate, top, noise[update])
                    work += int(100 * np.sqrt(new + 1))
            else:
                new = model.sds[j] * (model.sds[j] * own[first] + noise[update])
            new = min(max(new, model.low[j]), model.high[j])
            work += 10 + _shift(model, own, first, new - old)
        values[chain, j] = new
    return len(cells), work


@inlined
def _shift(model: _Layout, natural: Floats, statistic: int, change: float) -> int:
    """Pass a change in one statistic on to its neighbours; return how many they are."""
    start, stop = model.row_starts[statistic], model.row_starts[statistic + 1]
    for entry in range(start, stop):
        natural[model.columns[entry]] += change * model.couplings[entry]
    return stop - start


@inlined
def _level(natural: Floats, uniform: float, cumulative: Floats) -> float:
    """A draw from the softmax."""
    largest, total = -np.inf, 0.0
    for value in natural:
        largest = max(largest, value)
    for level in range(len(natural)):
        total += np.exp(natural[level] - largest)
        cumulative[level] = total
    level = 0
    while level < len(natural) - 1 and cumulative[level] <= uniform * total:
        level += 1
    return float(level)


@inlined
def _count(rate: float, top: float, uniform: float) -> float:
    """A Poisson draw on 0, ..., top. Weights are relative to the mode's, so none overflows."""
    mode = min(np.floor(rate), top)
    total = _walk(rate, top, mode, np.inf)[1]
    return _walk(rate, top, mode, uniform * total)[0]


@kernel
def _walk(rate: float, top: float, mode: float, target: float) -> tuple[float, float]:
    """Add weights from the mode down, then up, to `target`; return the last count and the sum."""
    value, weight, total = mode, 1.0, 1.0
    while total <= target and value > 0 and weight > _NEGLIGIBLE:
        weight *= value / rate
        value, total = value - 1, total + weight
    if total > target:
        return value, total
    value, weight = mode, 1.0
    while total <= target and value < top and weight > _NEGLIGIBLE:
        weight *= rate / (value + 1)
        value, total = value + 1, total + weight
    return value, total
