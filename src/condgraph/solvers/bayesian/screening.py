"""Each node's most promising new neighbours, by a score test and the prior odds."""

from collections.abc import Iterable

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import kernel
from condgraph.runtime.parallel import parallel_map
from condgraph.solvers import least_squares as ls
from condgraph.solvers.bayesian.gibbs import Chain, list_two_steps_away
from condgraph.solvers.bayesian.prior import EdgePrior
from condgraph.solvers.least_squares import DETERMINED
from condgraph.solvers.linalg.factor import BAND, Factor
from condgraph.solvers.linalg.vectors import (
    NARROW,
    WIDE,
    filled_wide,
    larger,
    load_first_wide,
    prefetch,
    store_first,
    where_positive,
)

MIN_LOG_ODDS = -7.0
_CANDIDATES = 16  # per node, and twice the mean degree besides
_CLOSE = 8  # times as many variables two steps away are looked at, in a wide table
_ENTRIES, _WORK = 2**18, 1e8  # in one kernel call
_ALL_CORES_FROM = 3e7  # operations


def candidates(chain: Chain, source: Floats | Factor, prior: EdgePrior, n_nodes: int) -> Integers:
    """The most promising new neighbours among the first nodes, as keys j p + k with j < k."""
    count = min(_CANDIDATES + int(2 * chain.degree[: len(prior.attachment)].mean()), n_nodes)
    odds = np.log(prior.attachment[chain.degree]), np.log(prior.base)
    if isinstance(source, Factor):
        found = _among_shortlists(chain, source, odds, count)
    else:
        found = _among_all(chain, source, odds, count, n_nodes)
    j, k = np.hstack([np.empty((2, 0), np.intp), *found])
    return np.asarray(np.minimum(j, k) * len(chain.degree) + np.maximum(j, k))


def _best(scores: Floats, count: int) -> tuple[Integers, Integers]:
    """The places of each row's highest scores. Ties are kept, so that no order is favoured."""
    width = scores.shape[1]
    cut = np.partition(scores, width - count, axis=1)[:, width - count, np.newaxis]
    return np.divmod(np.flatnonzero(scores >= np.maximum(cut, MIN_LOG_ODDS)), width)


def _with_own_scratch(chain: Chain) -> tuple[Chain, Integers]:
    """The chain as one thread may read it, and room for a list of nodes."""
    cross, solved = np.empty((2, len(chain.degree)))
    fits = chain.fits._replace(cross=cross, solved=solved)
    return chain._replace(fits=fits, marks=np.zeros_like(chain.marks)), np.empty_like(chain.marks)


def _among_all(
    chain: Chain, matrix: Floats, odds: tuple[Floats, Floats], count: int, n_nodes: int
) -> Iterable[Integers]:
    """Pairs of a node and a candidate, for each band of nodes."""
    per_node = len(matrix) * (20 + float(np.mean(chain.fits.size**2)) / 2)
    height = max(int(min(_ENTRIES / len(matrix), _WORK / per_node)), 1)
    n_jobs = None if n_nodes * per_node > _ALL_CORES_FROM else 1
    height = height if n_jobs else min(height, n_nodes // 8 + 1)

    def in_band(first: int) -> Integers:
        own, listed = _with_own_scratch(chain)
        scores = np.empty((min(height, n_nodes - first), len(matrix)), np.float32)
        screen(own, matrix, *odds, first, listed, scores)
        j, k = _best(scores[:, :n_nodes], count)
        return np.array([first + j, k])

    bands = range(0, n_nodes, height)
    return parallel_map(in_band, bands, n_jobs, all_cores=True, threads_only=True)


def _among_shortlists(
    chain: Chain, factor: Factor, odds: tuple[Floats, Floats], count: int
) -> Iterable[Integers]:
    """The same among the variables most correlated with a node's residual, or two steps away."""
    residuals = factor.rows - ls.read_coefficients(chain.fits).to_scipy() @ factor.rows

    def in_band(first: int) -> Integers:
        part, (own, listed) = residuals[first : first + BAND], _with_own_scratch(chain)
        lists = factor.shortlists(part, first + np.arange(len(part)), 0.0, count)
        columns = np.pad(lists.columns, ((0, 0), (0, _CLOSE * count)))
        scores = np.full(columns.shape, -np.inf)
        screen_listed(own, factor.rows, *odds, first, listed, lists.size, columns, scores)
        j, place = _best(scores, count)
        return np.array([first + j, columns[j, place]])

    return factor.map_bands(in_band)


@kernel
def screen(
    chain: Chain,
    matrix: Floats,
    log_attachment: Floats,
    log_base: Floats,
    first: int,
    listed: Integers,
    out: Floats,
) -> None:
    """For nodes from `first` on, a rough log posterior odds of each new neighbour."""
    fits, size = chain.fits, len(matrix)
    for j in range(first, first + len(out)):
        members, block, width = ls.neighbours(fits, j), fits.offset[j], fits.capacity[j]
        floor = max(chain.noise[j], DETERMINED) if len(chain.noise) else DETERMINED
        rows = 0.5 * (chain.n_samples - len(members)) / max(fits.variance[j], floor)
        for k in range(0, size, WIDE):
            shared, other = load_first_wide(matrix, (j, k), size - k), filled_wide(matrix, 1)
            for a in range(len(members)):  # var(k | members), from the inverse's lower triangle
                own, row = (
                    load_first_wide(matrix, (members[a], k), size - k),
                    block + (a + 1) * width,
                )
                for line in range(0, WIDE, NARROW):
                    prefetch(matrix, members[a] * size + k + 2 * WIDE + line)
                part = 0.5 * fits.numbers[np.uintp(row + a)] * own
                for b in range(a):
                    earlier = load_first_wide(matrix, (members[b], k), size - k)
                    part += fits.numbers[np.uintp(row + b)] * earlier
                shared -= fits.numbers[np.uintp(block + a)] * own
                other -= 2 * own * part
            test = where_positive(other - DETERMINED, rows * shared * shared / larger(other, floor))
            odds = load_first_wide(log_attachment, k, size - k) + (log_base[0] + log_attachment[j])
            store_first(out, (j - first, k), size - k, test + odds)
        for i in range(list_two_steps_away(chain, j, listed)):
            out[j - first, listed[i]] += log_base[1] - log_base[0]
        out[j - first, j] = -np.inf
        for k in members:
            out[j - first, k] = -np.inf


@kernel
def screen_listed(
    chain: Chain,
    matrix: Floats,
    log_attachment: Floats,
    log_base: Floats,
    first: int,
    listed: Integers,
    sizes: Integers,
    columns: Integers,
    out: Floats,
) -> None:
    """Rough log posterior odds of each node's `columns`, after adding those two steps away."""
    for row in range(len(out)):
        j, size = first + row, sizes[row]
        close = listed[: list_two_steps_away(chain, j, listed)]
        for k in close:
            chain.marks[k] = 1
        for k in columns[row, :size]:
            chain.marks[k] *= 2
        for k in close:
            if chain.marks[k] == 1 and size < columns.shape[1]:
                columns[row, size] = k
                size += 1
        for i in range(size):
            k = int(columns[row, i])
            if ls.place_of(chain.fits, j, k) < 0:
                shared, own, other, given = ls.conditional(chain.fits, matrix, j, k)
                explained = (
                    shared * shared / (max(own, DETERMINED) * other) if other > DETERMINED else 0
                )
                prior = log_base[min(chain.marks[k], 1)] + log_attachment[j] + log_attachment[k]
                out[row, i] = 0.5 * (chain.n_samples - given) * explained + prior
        for k in close:
            chain.marks[k] = 0
