"""The Gibbs kernel: redraw each variable in turn, given all the others."""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.simulate.pairwise import COUNT, LEVELS

LARGEST_COUNT = 1e10  # a draw takes time in proportion to its square root
TOO_LARGE = -1
_NEGLIGIBLE = 1e-17  # relative to the likeliest count
_WORK_PER_CALL = 50_000_000


class Layout(NamedTuple):
    """A `Pairwise` model as bare arrays, with its couplings by rows."""

    kinds: Integers
    sizes: Floats
    sds: Floats
    starts: Integers
    row_starts: Integers
    columns: Integers
    couplings: Floats
    weights: Floats  # scratch, one per level


@kernel
def update(
    model: Layout, values: Floats, natural: Floats, noise: Floats, done: int
) -> tuple[int, int]:
    """Sweep each chain once, from update number `done`, while there is time.

    Each array has a row per chain. `natural` is field + Cs, and is kept so. `noise` is normal for
    continuous variables and uniform for others. Returns the updates now done, and the work; that
    is TOO_LARGE if the next update's count would be.
    """
    size, work = values.shape[1], 0
    chain, j = divmod(done, size)
    while chain < len(values) and work < _WORK_PER_CALL:
        own, first, old = natural[chain], model.starts[j], values[chain, j]
        if model.kinds[j] == LEVELS:
            new = _level(own[first : model.starts[j + 1]], noise[chain, j], model.weights)
            work += 10 * (model.starts[j + 1] - first)
            if new != old:
                work += _shift(model, own, first + int(old), -1.0)
                work += _shift(model, own, first + int(new), 1.0)
        else:
            if model.kinds[j] == COUNT:
                rate, top = np.exp(own[first]), model.sizes[j] - 1
                if min(rate, top) > LARGEST_COUNT:
                    return chain * size + j, TOO_LARGE
                new = _count(rate, top, noise[chain, j])
                work += int(100 * np.sqrt(new + 1))
            else:
                new = model.sds[j] * (model.sds[j] * own[first] + noise[chain, j])
            work += 10 + _shift(model, own, first, new - old)
        values[chain, j] = new
        j += 1
        if j == size:
            chain, j = chain + 1, 0
    return chain * size + j, work


@inlined
def _shift(model: Layout, natural: Floats, statistic: int, change: float) -> int:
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
