"""The pairs that are worth the sampler's visit: each node's most promising new neighbours."""

from collections.abc import Iterator

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import kernel
from condgraph.runtime.threads import parallel_map
from condgraph.solvers import least_squares as ls
from condgraph.solvers.dense import combine_rows
from condgraph.solvers.edge_prior import EdgePrior
from condgraph.solvers.factor import BAND, Factor, Shortlists
from condgraph.solvers.gibbs import Chain, list_two_steps_away
from condgraph.solvers.least_squares import DETERMINED

_CANDIDATES = 16  # per node, and twice the mean degree besides
_CLOSE = 8  # times as many variables two steps away are looked at, in a wide table
_UNLIKELY = -7.0  # log odds
_SCREEN_ENTRIES = 2**19


def candidates(chain: Chain, source: Floats | Factor, prior: EdgePrior) -> Integers:
    """As j p + k, with j < k."""
    size, found = len(chain.degree), []
    count = min(_CANDIDATES + int(2 * chain.degree.mean()), size)
    odds = np.log(prior.pull[chain.degree]), np.log(prior.base)
    if isinstance(source, Factor):
        blocks = _wide_scores(chain, source, odds, count)
    else:
        blocks = _dense_scores(chain, source, odds)
    for first, scores, columns in blocks:
        # Everything tied with the last candidate is kept, so that no order of columns is favoured.
        width = scores.shape[1]
        cut = np.partition(scores, width - count, axis=1)[:, width - count, np.newaxis]
        j, k = np.divmod(np.flatnonzero(scores >= np.maximum(cut, _UNLIKELY)), width)
        j, k = j + first, k if columns is None else columns[j, k].astype(np.intp)
        found.append(np.minimum(j, k) * size + np.maximum(j, k))
    return np.concatenate(found)


def _dense_scores(
    chain: Chain, matrix: Floats, odds: tuple[Floats, Floats]
) -> Iterator[tuple[int, Floats, Integers | None]]:
    size, listed = len(matrix), np.empty_like(chain.degree)
    scores = np.empty((min(max(_SCREEN_ENTRIES // size, 1), size), size))
    for first in range(0, size, len(scores)):
        screen(chain, matrix, *odds, first, listed, scores[: size - first])
        yield first, scores[: size - first], None


def _wide_scores(
    chain: Chain, factor: Factor, odds: tuple[Floats, Floats], count: int
) -> Iterator[tuple[int, Floats, Integers | None]]:
    """Of the variables that are most correlated with each residual, or are two steps away."""
    residuals = factor.rows - ls.read_coefficients(chain.fits).to_scipy() @ factor.rows
    listed = np.empty_like(chain.degree)

    def shortlists(first: int) -> Shortlists:
        part = residuals[first : first + BAND]
        return factor.shortlists(part, first + np.arange(len(part)), 0.0, count)

    for first, lists in zip(
        factor.bands, parallel_map(shortlists, factor.bands, -1, local=True), strict=True
    ):
        columns = np.pad(lists.columns, ((0, 0), (0, _CLOSE * count)))
        scores = np.full(columns.shape, -np.inf)
        screen_listed(chain, factor.rows, *odds, first, listed, lists.size, columns, scores)
        yield first, scores, columns


@kernel
def screen(
    chain: Chain,
    matrix: Floats,
    log_pull: Floats,
    log_base: Floats,
    first: int,
    listed: Integers,
    out: Floats,
) -> None:
    """For nodes from `first` on, a rough log posterior odds of each new neighbour."""
    fits, size = chain.fits, len(matrix)
    part, other = chain.vectors[0], chain.vectors[1]
    for j in range(first, first + len(out)):
        row, members = out[j - first], ls.neighbours(fits, j)
        for k in range(size):
            other[k] = 1
        for a in range(len(members)):  # var(k | members), from the inverse's lower triangle
            inverse, source = ls.inverse_row(fits, j, a), matrix[members[a]]
            combine_rows(matrix, members[:a], inverse[:a], 0, size, part)
            for k in range(size):
                other[k] -= source[k] * (2 * part[k] + inverse[a] * source[k])
        combine_rows(matrix, members, ls.coefficients(fits, j), 0, size, part)
        floor = max(chain.noise[j], DETERMINED) if len(chain.noise) else DETERMINED
        rows = 0.5 * (chain.n_samples - len(members)) / max(fits.variance[j], floor)
        source, own = matrix[j], log_base[0] + log_pull[j]
        for k in range(size):
            left = max(other[k], floor) if other[k] > DETERMINED else np.inf
            row[k] = rows * (source[k] - part[k]) ** 2 / left + own + log_pull[k]
        for k in listed[: list_two_steps_away(chain, j, listed)]:
            row[k] += log_base[1] - log_base[0]
        row[j] = -np.inf
        for k in members:
            row[k] = -np.inf


@kernel
def screen_listed(
    chain: Chain,
    matrix: Floats,
    log_pull: Floats,
    log_base: Floats,
    first: int,
    listed: Integers,
    sizes: Integers,
    columns: Integers,
    out: Floats,
) -> None:
    """The same for each node's `columns`, to which those two steps away are added first."""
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
                prior = log_base[min(chain.marks[k], 1)] + log_pull[j] + log_pull[k]
                out[row, i] = 0.5 * (chain.n_samples - given) * explained + prior
        for k in close:
            chain.marks[k] = 0
