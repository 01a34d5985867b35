"""The neighbourhood lasso: each variable's lasso regression on the others.

From a correlation matrix, a node runs through a whole path of penalties at once, while the rows
that it reads are in the cache. It goes by pivots as far as they serve, and then by coordinate
descent.

From a `Factor`, a lasso is solved on a shortlist of the variables most correlated with its
residual. Moving the residual by d moves no other correlation by more than |d|, so the optimality
conditions hold for all variables unless it moved too far. Only those nodes are screened again.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime import progress
from condgraph.runtime.jit import inlined, kernel
from condgraph.runtime.parallel import parallel_map
from condgraph.solvers.lasso import (
    Lasso,
    Regressions,
    allocate_lasso,
    allocate_regressions,
    list_violators,
    refine,
    resized,
    solve_lasso,
)
from condgraph.solvers.linalg.dense import combine_rows, dot
from condgraph.solvers.linalg.factor import BAND, Factor, Shortlists
from condgraph.solvers.linalg.sparse import Sparse
from condgraph.solvers.nodewise.pivoting import (
    MOST_ACTIVE,
    ActiveSet,
    Correlations,
    allocate_active_set,
    solve_by_pivots,
    start_from,
)

_ACTIVITY = "Regressing each variable"
_NODES_PER_TASK = 64
_MAX_ROUNDS = 200
_WORK_PER_CALL = 300_000_000
_FLOOR = 0.7  # of the penalty: variables above it are listed in case they enter
_FIRST_LENGTH = 128
_MAX_SCREENS = 30
_LEAST_SQUARES_CELLS = 2**22


class NodewiseSolution(NamedTuple):
    """Every node's regression at one penalty."""

    coef: Sparse  # a row per node
    variance: Floats  # of its residual
    violation: float  # the most by which any optimality (KKT) condition is missed


class _Results(NamedTuple):
    """A task's regressions, with a row for each penalty."""

    values: Floats
    columns: Integers
    starts: Integers
    variance: Floats
    violation: Floats


def solve_nodewise(
    correlation: Floats, alphas: Floats, warm: Sparse, tolerance: float, n_jobs: int | None
) -> list[NodewiseSolution]:
    """Minimise  b'Rb / 2 - R_j'b + alpha |b|_1  for each node j and each penalty, in turn."""
    firsts = range(0, len(correlation), _NODES_PER_TASK)
    solve = partial(_task, _in_both_precisions(correlation, n_jobs), alphas, warm, tolerance)
    tasks = list(parallel_map(solve, firsts, n_jobs, activity=_ACTIVITY))
    sizes = np.hstack([np.diff(task.starts) for task in tasks])
    starts = np.hstack([np.zeros((len(alphas), 1), np.intp), sizes.cumsum(axis=1)])
    variance = np.hstack([task.variance for task in tasks])
    violation = np.max([task.violation for task in tasks], axis=0)

    def coef(a: int) -> Sparse:
        values = np.concatenate([task.values[a, : task.starts[a, -1]] for task in tasks])
        columns = np.concatenate([task.columns[a, : task.starts[a, -1]] for task in tasks])
        return Sparse(values, columns, starts[a])

    return [NodewiseSolution(coef(a), variance[a], float(violation[a])) for a in range(len(alphas))]


def _in_both_precisions(matrix: Floats, n_jobs: int | None) -> Correlations:
    single = np.empty(matrix.shape, np.float32)

    def convert(first: int) -> float:
        (band := single[first : first + BAND])[:] = matrix[first : first + BAND]
        return float(max(band.max(), -band.min()))

    n_jobs = n_jobs if len(matrix) > 4 * BAND else 1  # too brief for threads
    largest = max(parallel_map(convert, range(0, len(matrix), BAND), n_jobs, threads_only=True))
    return Correlations(matrix, single, largest * 2.0**-24)


def _task(
    matrix: Correlations, alphas: Floats, warm: Sparse, tolerance: float, first: int
) -> _Results:
    """Solve the path for the nodes from `first`."""
    size = len(matrix.double)
    count, state = min(_NODES_PER_TASK, size - first), allocate_active_set(size)
    capacity = max(MOST_ACTIVE, 2 * int(np.diff(warm.starts[first : first + count + 1]).max()))
    capacity, node, regressions = min(capacity, size), 0, None
    results = _Results(
        np.empty((len(alphas), count * capacity)),
        np.empty((len(alphas), count * capacity), np.uint32),
        np.zeros((len(alphas), count + 1), np.intp),
        np.empty((len(alphas), count)),
        np.zeros(len(alphas)),
    )
    while True:
        progress.report(_ACTIVITY)  # where a worker thread learns of Ctrl-C
        node, a = _pivot_nodes(matrix, alphas, warm, tolerance, first, node, state, results)
        if node == count:
            return _with_space(results, results.starts[:, -1].max())
        regressions = regressions or allocate_regressions(1, size, capacity, np.float64)
        last = Sparse(*(part[a - 1] for part in results[:3])) if a else warm
        begin, end = last.starts[node if a else first + node :][:2]
        regressions.size[0] = used = end - begin
        regressions.support[0, :used] = last.columns[begin:end]
        regressions.coef[0, :used] = last.values[begin:end]
        problem = matrix.double, alphas, tolerance, first, node
        while (a := _descend_node(*problem, a, regressions, results)) < len(alphas):
            progress.report(_ACTIVITY)
            if regressions.size[0] == capacity < size:
                capacity = min(4 * capacity, size)
                regressions = resized(regressions, capacity, np.float64)
                results = _with_space(results, count * capacity)
        node += 1


def _with_space(results: _Results, space: int) -> _Results:
    """A copy with so many entries for each penalty."""
    used, shape = results.starts.max(), (len(results.starts), space)
    values, columns = np.empty(shape), np.empty(shape, np.uint32)
    values[:, :used], columns[:, :used] = results.values[:, :used], results.columns[:, :used]
    return results._replace(values=values, columns=columns)


@kernel
def _pivot_nodes(
    matrix: Correlations,
    alphas: Floats,
    warm: Sparse,
    tolerance: float,
    first: int,
    done: int,
    state: ActiveSet,
    results: _Results,
) -> tuple[int, int]:
    """Fill `results` from node `done`. Return the node and the penalty at which pivots gave up."""
    for node in range(done, results.variance.shape[1]):
        j = first + node
        own = slice(warm.starts[j], warm.starts[j + 1])
        if not start_from(state, matrix.double, j, warm.columns[own], warm.values[own]):
            return node, 0
        for a in range(len(alphas)):
            later = alphas[min(a + 1, len(alphas) - 1)]
            violation = solve_by_pivots(state, matrix, j, alphas[a], later, tolerance)
            if violation == np.inf:
                return node, a
            size, variance = state.sizes[0], 1.0
            for k in range(size):
                variance -= state.coef[k] * (state.target[k] + state.gradient[k])
            _record(results, a, node, state.variables[:size], state.coef, variance, violation)
    return results.variance.shape[1], 0


@kernel
def _descend_node(
    matrix: Floats,
    alphas: Floats,
    tolerance: float,
    first: int,
    node: int,
    done: int,
    regressions: Regressions,
    results: _Results,
) -> int:
    """Fill one node's `results` from penalty `done`, and return how many are done.

    It returns early if the working set needs more space, and so that Ctrl-C is heard.
    """
    size, support, coef = len(matrix), regressions.support[0], regressions.coef[0]
    j, work = first + node, 0
    for i in range(size):
        regressions.target[i] = matrix[j, i]
    used = regressions.size[0]
    combine_rows(matrix, support[:used], coef, 0, size, regressions.fitted)
    for a in range(done, len(alphas)):
        if work > _WORK_PER_CALL:
            return a
        for i in range(size):
            regressions.bound[i] = alphas[a]
        list_violators(regressions, 0, j, 0, size, tolerance)  # those about to enter
        accuracy, violation = tolerance / 2, np.inf
        for _ in range(_MAX_ROUNDS):
            converged, spent = refine(regressions, 0, matrix, j, 0, size, accuracy)
            work += spent
            violation = _violation(regressions, alphas[a])
            if not converged and regressions.size[0] == len(support) < size:
                return a
            if converged and violation > tolerance:
                accuracy /= 4
            elif converged or not abs(regressions.variance[0]) < 1e6:  # done, or diverging
                break
        used, variance = regressions.size[0], 1.0
        for k in range(used):
            variance += coef[k] * (regressions.fitted[support[k]] - 2 * matrix[j, support[k]])
        _record(results, a, node, support[:used], coef, variance, violation)
    return len(alphas)


@inlined
def _violation(regressions: Regressions, alpha: float) -> float:
    """The worst KKT violation in the working set, to which the worst others were just added."""
    worst = 0.0
    for k in range(regressions.size[0]):
        i, coef = regressions.support[0, k], regressions.coef[0, k]
        gradient = regressions.target[i] - regressions.fitted[i]
        miss = abs(gradient) - alpha if coef == 0 else abs(gradient - np.copysign(alpha, coef))
        worst = worst if miss <= worst else miss
    return worst


@inlined
def _record(
    results: _Results,
    a: int,
    node: int,
    support: Integers,
    coef: Floats,
    variance: float,
    violation: float,
) -> None:
    count = results.starts[a, node]
    for k in range(len(support)):
        if coef[k] != 0:
            results.values[a, count], results.columns[a, count] = coef[k], support[k]
            count += 1
    results.starts[a, node + 1], results.variance[a, node] = count, variance
    if not violation <= results.violation[a]:
        results.violation[a] = violation if violation < np.inf else np.inf


class _Band(NamedTuple):
    """Some nodes' regressions, a row each."""

    nodes: Integers
    support: Integers
    coef: Floats
    size: Integers
    residual: Floats
    violation: Floats  # on the shortlist
    excess: Floats  # scratch, one per entry of a shortlist


def solve_wide_nodewise(
    factor: Factor, alpha: float, warm: Sparse, tolerance: float, n_jobs: int | None
) -> NodewiseSolution:
    """Each node's lasso at one penalty, from the factor of a correlation matrix."""
    starts = [(band, warm.to_scipy()[band : band + BAND]) for band in factor.bands]
    solve = partial(_solve_band, factor, alpha, tolerance)
    bands = parallel_map(solve, starts, n_jobs, activity=_ACTIVITY)
    coefs, variances, violations = zip(*bands, strict=True)
    coef = Sparse.from_scipy(sparse.vstack(coefs, "csr"))
    return NodewiseSolution(coef, np.concatenate(variances), max(violations))


def _solve_band(
    factor: Factor,
    alpha: float,
    tolerance: float,
    start: "tuple[int, sparse.csr_array[np.float64]]",
) -> "tuple[sparse.csr_array[np.float64], Floats, float]":
    """The coefficients, residual variances and worst violation of one band of nodes."""
    (first, warm), rows = start, factor.rows
    sizes = np.diff(warm.indptr).astype(np.intp)
    nodes, capacity = first + np.arange(len(sizes)), max(rows.shape[1], int(sizes.max())) + 16
    support, coef = np.zeros((len(nodes), capacity), np.uint32), np.zeros((len(nodes), capacity))
    used = np.arange(capacity) < sizes[:, np.newaxis]
    support[used], coef[used] = warm.indices, warm.data
    residual = rows[nodes] - warm @ rows
    band = _Band(nodes, support, coef, sizes, residual, np.zeros(len(nodes)), np.empty(0))
    lasso, pending = allocate_lasso(capacity, np.float64), np.arange(len(nodes))

    floor = min(_FLOOR * alpha, alpha - 2 * factor.rounding)
    for screen in range(_MAX_SCREENS):
        before, length = residual[pending], min(int(_FIRST_LENGTH * 1.5**screen), len(rows))
        lists = factor.shortlists(before, nodes[pending], floor, length)
        band = band._replace(excess=np.empty(lists.columns.shape[1]))
        for at in range(0, len(pending), _NODES_PER_TASK):  # in parts, so that Ctrl-C is heard
            progress.report(_ACTIVITY)
            part = slice(at, at + _NODES_PER_TASK)
            listed = Shortlists(*(array[part] for array in lists))
            _solve_listed(rows, band, pending[part], listed, lasso, alpha, tolerance)
        moved = np.linalg.norm(residual[pending] - before, axis=1)
        if not len(pending := pending[lists.ceiling + factor.rounding + moved > alpha]):
            break
    used = np.arange(capacity) < sizes[:, np.newaxis]
    parts = coef[used], support[used].astype(np.int32), np.r_[0, sizes.cumsum()]
    variance = np.where(rows[nodes].any(axis=1), np.vecdot(residual, residual), 1)
    violation = np.inf if len(pending) else float(band.violation.max())
    return sparse.csr_array(parts, shape=warm.shape), variance, violation


@kernel
def _solve_listed(
    rows: Floats,
    band: _Band,
    chosen: Integers,
    lists: Shortlists,
    lasso: Lasso,
    alpha: float,
    tolerance: float,
) -> None:
    """Solve the `chosen` nodes' lassos, each on its shortlist."""
    for a in range(len(chosen)):
        at, listed = chosen[a], lists.columns[a, : lists.size[a]]
        support, coef, residual = band.support[at], band.coef[at], band.residual[at]
        for done in range(_MAX_ROUNDS):
            size, band.violation[at] = _add_violators(rows, band, at, listed, alpha, tolerance)
            if band.violation[at] <= tolerance or done == _MAX_ROUNDS - 1:
                break
            for k in range(size):
                lasso.residual[k], lasso.bound[k] = dot(rows[support[k]], residual), alpha
                for i in range(k + 1):
                    lasso.gram[k, i] = lasso.gram[i, k] = dot(rows[support[k]], rows[support[i]])
            solve_lasso(lasso, coef[:size], tolerance / (4 + done))
            kept = 0
            for k in range(size):
                support[kept], coef[kept] = support[k], coef[k]
                kept += coef[k] != 0
            band.size[at] = kept
            combine_rows(rows, support[:kept], coef[:kept], 0, len(residual), residual)
            for i in range(len(residual)):
                residual[i] = rows[band.nodes[at], i] - residual[i]


@inlined
def _add_violators(
    rows: Floats, band: _Band, at: int, listed: Integers, alpha: float, tolerance: float
) -> tuple[int, float]:
    """Append the worse violators to the support. Return its new length, and the worst violation."""
    support, coef, size, excess = band.support[at], band.coef[at], band.size[at], band.excess
    inside = outside = 0.0
    for k in range(size):
        gradient = dot(rows[support[k]], band.residual[at])
        inside = max(inside, abs(gradient - np.copysign(alpha, coef[k])))
    for i in range(len(listed)):
        excess[i] = abs(dot(rows[listed[i]], band.residual[at])) - alpha
        for k in range(size if excess[i] > 0 else 0):
            excess[i] *= support[k] != listed[i]
        outside = max(outside, excess[i])
    end = min(2 * size + 16, len(support))
    for i in range(len(listed)):
        if excess[i] > max(outside / 3, tolerance) and size < end:
            support[size], coef[size] = listed[i], 0
            size += 1
    return size, max(inside, outside)


def least_squares_on(factor: Factor, graph: Sparse) -> NodewiseSolution:
    """Each variable's regression on its neighbours, with a ridge if they are over a third of n."""
    edges = graph.to_scipy()
    edges = (edges - sparse.diags_array(edges.diagonal())).tocsr()
    rows, (size, n_rows) = factor.rows, factor.rows.shape
    degrees, variance, violation = np.diff(edges.indptr), np.ones(size), 0.0
    for degree in np.unique(degrees[degrees > 0]).tolist():
        nodes, ridge = np.flatnonzero(degrees == degree), max(degree / n_rows - 1 / 3, 1e-8)
        for part in np.array_split(nodes, len(nodes) * degree * n_rows // _LEAST_SQUARES_CELLS + 1):
            entries = edges.indptr[part, np.newaxis] + np.arange(degree)
            design, target = rows[edges.indices[entries]], rows[part, :, np.newaxis]
            coef = np.linalg.solve(design @ design.mT + ridge * np.eye(degree), design @ target)
            residual = target - design.mT @ coef
            violation = max(violation, np.abs(design @ residual - ridge * coef).max(initial=0))
            edges.data[entries], variance[part] = coef[..., 0], (target * residual).sum(axis=(1, 2))
    return NodewiseSolution(Sparse.from_scipy(edges), variance, float(violation))
