"""Each pair's partial correlation, given all the other variables or given its two neighbourhoods.

Results have an entry per pair j < k, in the order of `numpy.triu_indices`: the correlation, which
is NaN where a variable is determined by the given ones, and how many those are.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Floats, Integers
from condgraph.core.matrices import invert_definite
from condgraph.methods.bayesian import BayesianSpec
from condgraph.methods.sample import Sample
from condgraph.runtime.jit import inlined, kernel, read_only
from condgraph.runtime.parallel import parallel_map
from condgraph.solvers.least_squares import DETERMINED
from condgraph.solvers.linalg.sparse import allocate_sparse
from condgraph.solvers.nodewise import solve_nodewise

_LANES = 32  # nodes that are paired with another at once, so that the innermost loops vectorise
_PARTNERS_PER_CALL = 64
_RESIDUAL_SDS = np.geomspace(1, 0.2, 12)
_NEAREST = math.sqrt(_RESIDUAL_SDS[0] / _RESIDUAL_SDS[1])
_TOLERANCE = 1e-4
_ROWS_PER_NEIGHBOUR = 5
_SURE, _SWEEPS = 0.8, 10
_CHAINS = 2  # what one misses in warming up, more sweeps do not find


class _Lanes(NamedTuple):
    """Some nodes, and a Cholesky factor for each. The last axis of every array is the node.

    A factor's members are the node's neighbours, its partner's, the node, and the partner.
    """

    own: Integers  # the node's neighbours, padded with the node, and then the node
    cross: Floats  # each variable's correlations with those, which are slow to look up one by one
    rows: Floats
    variances: Floats  # of each member, given those before it
    inverse_pivots: Floats  # 0 for a member that is left out


def given_all(matrix: Floats, n_varying: int) -> tuple[Floats, Floats]:
    """From the inverse of the correlation matrix. All are NaN if it has none."""
    first, second = np.triu_indices(len(matrix), 1)
    counts, inverse = np.full(len(first), n_varying - 2.0), invert_definite(matrix.copy())
    if inverse is None or inverse.diagonal().max() * DETERMINED > 1:
        return np.full(len(first), np.nan), counts
    root = np.sqrt(inverse.diagonal())
    return -inverse[first, second] / (root[first] * root[second]), counts


def neighbourhoods(
    sample: Sample, n_jobs: int | None, random_state: int
) -> "sparse.csr_array[np.float64]":
    """A row for each variable: what its lasso chooses, and its all but certain edges.

    The lasso misses edges that show only together, as in a block whose members compete. Anything
    less strict than these two lets in variables that fit the noise, which inflates the tests.
    """
    chosen = _scaled_lasso(sample, n_jobs)
    seeds = range(random_state, random_state + _CHAINS)
    for edges in parallel_map(
        partial(_sure_edges, sample), seeds, n_jobs, activity="Finding neighbours"
    ):
        chosen = (chosen + edges).tocsr()
    return chosen


def _sure_edges(sample: Sample, seed: int) -> "sparse.csr_array[np.float64]":
    probabilities = BayesianSpec(sweeps=_SWEEPS, random_state=seed).method(sample).probabilities
    return (probabilities > _SURE).astype(np.float64)


def _scaled_lasso(sample: Sample, n_jobs: int | None) -> "sparse.csr_array[np.float64]":
    """Lower each node's penalty until it is sqrt(2 log p / n) times its residual sd."""
    matrix, n_samples = sample.covariance.shared_correlation, sample.n_samples
    size, universal = len(matrix), math.sqrt(2 * math.log(len(matrix)) / n_samples)
    coef, falling = allocate_sparse(size, 0), np.ones(size, bool)
    chosen = sparse.csr_array((size, size))
    for sd in _RESIDUAL_SDS:
        alpha = np.array([universal * sd])
        ((coef, variance, violation),) = solve_nodewise(matrix, alpha, coef, _TOLERANCE, n_jobs)
        falling &= (variance > 0) & (np.diff(coef.starts) * _ROWS_PER_NEIGHBOUR <= n_samples)
        if violation > _TOLERANCE or not falling.any():  # an indefinite matrix ends the path
            break
        latest = sparse.diags_array(1.0 * falling) @ abs(coef.to_scipy())
        chosen = (sparse.diags_array(1.0 * ~falling) @ chosen + latest).tocsr()
        falling &= variance < (sd / _NEAREST) ** 2
    return chosen


def given_neighbours(
    matrix: Floats, neighbours: "sparse.csr_array[np.float64]", n_jobs: int | None
) -> tuple[Floats, Floats]:
    """`neighbours` has a row for each variable, and need not be symmetric."""
    starts, columns = neighbours.indptr.astype(np.intp), neighbours.indices.astype(np.intp)
    # Lanes then have about as many neighbours as each other, and more than their partners.
    order, size = np.argsort(np.diff(starts), kind="stable"), len(matrix)
    firsts, results = range(0, size, _LANES), np.empty((2, size * (size - 1) // 2))
    task = partial(_with_earlier, read_only(matrix), starts, columns, order)
    parts = parallel_map(task, firsts, n_jobs, activity="Testing each pair")
    for first, found in zip(firsts, parts, strict=True):
        for lane, j in enumerate(order[first : first + _LANES]):
            low, high = np.minimum(order[: first + lane], j), np.maximum(order[: first + lane], j)
            results[:, low * (2 * size - low - 3) // 2 + high - 1] = found[
                : first + lane, :, lane
            ].T
    return results[0], results[1]


def _with_earlier(
    matrix: Floats, starts: Integers, columns: Integers, order: Integers, first: int
) -> Floats:
    """Both results, for the nodes from `first` in the order and every node up to their last."""
    nodes, partners = np.resize(order[first : first + _LANES], _LANES), order[: first + _LANES]
    own = np.tile(nodes, (np.diff(starts)[nodes].max() + 1, 1))
    for lane, j in enumerate(nodes):
        own[: starts[j + 1] - starts[j], lane] = columns[starts[j] : starts[j + 1]]
    scratch = _aligned(2 * len(own) + 2, 2 * len(own), _LANES)
    lanes = _Lanes(own, matrix.take(own, axis=1), scratch[2:], scratch[0], scratch[1])
    results = np.empty((len(partners), 2, _LANES))
    for start in range(0, len(partners), _PARTNERS_PER_CALL):
        part = slice(start, start + _PARTNERS_PER_CALL)
        _pairs(matrix, starts, columns, lanes, partners[part], results[part])
    return results


def _aligned(*shape: int) -> Floats:
    """An empty array that starts a cache line, so that no vector straddles two."""
    buffer = np.empty(np.prod(shape) + 8)
    return buffer[-buffer.ctypes.data % 64 // 8 :][: len(buffer) - 8].reshape(shape)


@kernel
def _pairs(
    matrix: Floats,
    starts: Integers,
    columns: Integers,
    lanes: _Lanes,
    partners: Integers,
    results: Floats,
) -> None:
    """The factors of the nodes' own neighbours serve every partner that is not one of those."""
    own, n_own, pivots, can_reuse = lanes.own, len(lanes.own) - 1, lanes.inverse_pivots, False
    for at, k in enumerate(partners):
        theirs, is_neighbour = columns[starts[k] : starts[k + 1]], False
        for member in own.flat:
            is_neighbour |= member == k
        given = n_own + len(theirs)
        for a in range(n_own if can_reuse and not is_neighbour else 0, given + 2):
            _look_up(matrix, lanes, theirs, k, a)
            _regress(lanes, a)
            for lane in range(_LANES if a < given else 0):
                member = own[a, lane] if a < n_own else theirs[a - n_own]
                pivots[a, lane] *= member != k and member != own[n_own, lane]
        can_reuse = not is_neighbour
        for lane in range(_LANES):
            shared, count = lanes.rows[given + 1, given, lane], 0
            variance = lanes.variances[given + 1, lane] + shared**2
            is_left = min(lanes.variances[given, lane], variance) > DETERMINED
            for a in range(given):
                count += pivots[a, lane] > 0
            results[at, 0, lane] = shared / np.sqrt(variance) if is_left else np.nan
            results[at, 1, lane] = count


@inlined
def _look_up(matrix: Floats, lanes: _Lanes, theirs: Integers, k: int, a: int) -> None:
    """Fill row `a` of the factors with its member's correlations with the earlier members."""
    n_own, row = len(lanes.own) - 1, lanes.rows[a]
    given = n_own + len(theirs)
    is_own = a < n_own or a == given
    variable = theirs[a - n_own] if n_own <= a < given else k
    for b in range(a):
        if is_own and b < n_own:
            for lane in range(_LANES):
                row[b, lane] = lanes.cross[lanes.own[min(a, n_own), lane], b, lane]
        elif is_own or b < n_own or b == given:
            source = lanes.cross[theirs[b - n_own] if is_own else variable, min(b, n_own)]
            for lane in range(_LANES):
                row[b, lane] = source[lane]
        else:
            shared = matrix[variable, theirs[b - n_own]]
            for lane in range(_LANES):
                row[b, lane] = shared


@inlined
def _regress(lanes: _Lanes, a: int) -> None:
    """Solve for row `a` of the factors. A member that the earlier ones determine is left out."""
    row, variance = lanes.rows[a], lanes.variances[a]
    for lane in range(_LANES):
        variance[lane] = 1
    for b in range(a):
        entry, other, pivot = row[b], lanes.rows[b], lanes.inverse_pivots[b]
        for c in range(0, b - b % 4, 4):
            for lane in range(_LANES):
                entry[lane] -= (
                    row[c, lane] * other[c, lane]
                    + row[c + 1, lane] * other[c + 1, lane]
                    + row[c + 2, lane] * other[c + 2, lane]
                    + row[c + 3, lane] * other[c + 3, lane]
                )
        for c in range(b - b % 4, b):
            for lane in range(_LANES):
                entry[lane] -= row[c, lane] * other[c, lane]
        for lane in range(_LANES):
            entry[lane] *= pivot[lane]
            variance[lane] -= entry[lane] ** 2
    for lane in range(_LANES):
        is_left = variance[lane] > DETERMINED
        lanes.inverse_pivots[a, lane] = 1 / np.sqrt(variance[lane]) if is_left else 0
