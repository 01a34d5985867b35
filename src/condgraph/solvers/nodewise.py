"""The neighbourhood lasso: each variable's lasso on the others, along a path of penalties.

A node runs through the whole path at once, while the rows that it reads are in the cache.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime import progress
from condgraph.runtime.jit import inlined, kernel
from condgraph.runtime.threads import parallel_map
from condgraph.solvers.regression import Regressions, allocate_regressions, list_violators, refine
from condgraph.solvers.sparse import Sparse

_NODES_PER_TASK = 64
_FIRST_CAPACITY = 128
_MAX_ROUNDS = 200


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
    tasks = []
    for task in parallel_map(partial(_task, correlation, alphas, warm, tolerance), firsts, n_jobs):
        tasks.append(task)
        progress.report("Regressing each variable", len(tasks) / len(firsts))
    sizes = np.hstack([np.diff(task.starts) for task in tasks])
    starts = np.hstack([np.zeros((len(alphas), 1), np.intp), sizes.cumsum(axis=1)])
    variance = np.hstack([task.variance for task in tasks])
    violation = np.max([task.violation for task in tasks], axis=0)

    def coef(a: int) -> Sparse:
        values = np.concatenate([task.values[a, : task.starts[a, -1]] for task in tasks])
        columns = np.concatenate([task.columns[a, : task.starts[a, -1]] for task in tasks])
        return Sparse(values, columns, starts[a])

    return [NodewiseSolution(coef(a), variance[a], float(violation[a])) for a in range(len(alphas))]


def _task(matrix: Floats, alphas: Floats, warm: Sparse, tolerance: float, first: int) -> _Results:
    size = len(matrix)
    count = min(_NODES_PER_TASK, size - first)
    capacity = max(_FIRST_CAPACITY, 2 * int(np.diff(warm.starts[first : first + count + 1]).max()))
    while True:
        capacity = min(capacity, size)
        results = _Results(
            np.empty((len(alphas), count * capacity)),
            np.empty((len(alphas), count * capacity), np.uint32),
            np.zeros((len(alphas), count + 1), np.intp),
            np.empty((len(alphas), count)),
            np.zeros(len(alphas)),
        )
        regressions = allocate_regressions(1, size, capacity, np.float64)
        if _solve_nodes(matrix, alphas, warm, tolerance, first, regressions, results):
            used = results.starts[:, -1].max()
            values, columns = results.values[:, :used].copy(), results.columns[:, :used].copy()
            return results._replace(values=values, columns=columns)
        capacity *= 4


@kernel
def _solve_nodes(
    matrix: Floats,
    alphas: Floats,
    warm: Sparse,
    tolerance: float,
    first: int,
    regressions: Regressions,
    results: _Results,
) -> bool:
    """Fill `results`, or return False if a node needs a longer list."""
    size, support, coef = len(matrix), regressions.support[0], regressions.coef[0]
    for node in range(results.variance.shape[1]):
        j = first + node
        start, regressions.size[0] = warm.starts[j], warm.starts[j + 1] - warm.starts[j]
        for k in range(regressions.size[0]):
            support[k], coef[k] = warm.columns[start + k], warm.values[start + k]
        for i in range(size):
            regressions.target[i], regressions.fitted[i] = matrix[j, i], 0

        for a in range(len(alphas)):
            for i in range(size):
                regressions.bound[i] = alphas[a]
            if a > 0 or regressions.size[0] == 0:  # the last fit shows who is about to enter
                list_violators(regressions, 0, j, 0, size, tolerance)
            accuracy, violation = tolerance / 2, np.inf
            for _ in range(_MAX_ROUNDS):
                settled, _ = refine(regressions, 0, matrix, j, 0, size, accuracy)
                violation = _violation(regressions, alphas[a])
                if not settled and regressions.size[0] == len(support) < size:
                    return False
                if settled and violation > tolerance:
                    accuracy /= 4
                elif settled or not abs(regressions.variance[0]) < 1e6:  # done, or diverging
                    break
            _record(regressions, results, a, node)
            if not violation <= results.violation[a]:
                results.violation[a] = violation if violation < np.inf else np.inf
    return True


@inlined
def _violation(regressions: Regressions, alpha: float) -> float:
    """The worst violation on the list, to which the worst of the others were just added."""
    worst = 0.0
    for k in range(regressions.size[0]):
        i, coef = regressions.support[0, k], regressions.coef[0, k]
        slope = regressions.target[i] - regressions.fitted[i]
        miss = abs(slope) - alpha if coef == 0 else abs(slope - np.copysign(alpha, coef))
        worst = worst if miss <= worst else miss
    return worst


@inlined
def _record(regressions: Regressions, results: _Results, a: int, node: int) -> None:
    count, variance = results.starts[a, node], 1.0
    for k in range(regressions.size[0]):
        i, coef = regressions.support[0, k], regressions.coef[0, k]
        if coef != 0:
            results.values[a, count], results.columns[a, count] = coef, i
            variance += coef * (regressions.fitted[i] - 2 * regressions.target[i])
            count += 1
    results.starts[a, node + 1], results.variance[a, node] = count, variance
