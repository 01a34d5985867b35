"""Each variable's regression on the others, from a `Factor`.

A lasso is solved on a shortlist of the variables most correlated with its residual. Moving the
residual by d moves no other correlation by more than |d|, so the conditions of optimality hold for
all variables unless it moved too far. Only those nodes are screened again.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.runtime.threads import each
from condgraph.solvers.dense import combine_rows
from condgraph.solvers.factor import BAND, Factor, Shortlists, dot
from condgraph.solvers.lasso import Lasso, allocate_lasso, solve_lasso
from condgraph.solvers.nodewise import NodewiseSolution
from condgraph.solvers.sparse import Sparse

_FLOOR = 0.7  # of the penalty: variables above it are listed in case they enter
_FIRST_LENGTH = 128
_MOST_SCREENS, _MOST_ROUNDS = 30, 200
_LEAST_SQUARES_CELLS = 2**22


class _Band(NamedTuple):
    """Some nodes' regressions, a row each."""

    nodes: Integers
    support: Integers
    coef: Floats
    size: Integers
    residual: Floats
    violation: Floats  # on the shortlist
    slopes: Floats  # scratch, one per entry of a shortlist


def solve_wide_nodewise(
    factor: Factor, alpha: float, warm: Sparse, tolerance: float, n_jobs: int | None
) -> NodewiseSolution:
    """As `solve_nodewise`, for one penalty."""
    starts = [(band, warm.to_scipy()[band : band + BAND]) for band in factor.bands]
    solve = partial(_solve_band, factor, alpha, tolerance)
    coefs, variances, violations = zip(
        *each(solve, starts, "Regressing each variable", n_jobs), strict=True
    )
    coef = Sparse.from_scipy(sparse.vstack(coefs, "csr"))
    return NodewiseSolution(coef, np.concatenate(variances), max(violations))


def _solve_band(
    factor: Factor,
    alpha: float,
    tolerance: float,
    start: "tuple[int, sparse.csr_array[np.float64]]",
) -> "tuple[sparse.csr_array[np.float64], Floats, float]":
    (first, warm), rows = start, factor.rows
    sizes = np.diff(warm.indptr).astype(np.intp)
    nodes, capacity = first + np.arange(len(sizes)), max(rows.shape[1], int(sizes.max())) + 16
    support, coef = np.zeros((len(nodes), capacity), np.uint32), np.zeros((len(nodes), capacity))
    used = np.arange(capacity) < sizes[:, np.newaxis]
    support[used], coef[used] = warm.indices, warm.data
    residual = rows[nodes] - warm @ rows
    band = _Band(nodes, support, coef, sizes, residual, np.zeros(len(nodes)), np.empty(0))
    lasso, unsettled = allocate_lasso(capacity, np.float64), np.arange(len(nodes))

    floor = min(_FLOOR * alpha, alpha - 2 * factor.rounding)
    for screen in range(_MOST_SCREENS):
        before, length = residual[unsettled], min(int(_FIRST_LENGTH * 1.5**screen), len(rows))
        lists = factor.shortlists(before, nodes[unsettled], floor, length)
        band = band._replace(slopes=np.empty(lists.columns.shape[1]))
        _solve_listed(rows, band, unsettled, lists, lasso, alpha, tolerance)
        moved = np.linalg.norm(residual[unsettled] - before, axis=1)
        if not len(unsettled := unsettled[lists.ceiling + factor.rounding + moved > alpha]):
            break
    used = np.arange(capacity) < sizes[:, np.newaxis]
    parts = coef[used], support[used].astype(np.int32), np.r_[0, sizes.cumsum()]
    variance = np.where(rows[nodes].any(axis=1), np.vecdot(residual, residual), 1)
    violation = np.inf if len(unsettled) else float(band.violation.max())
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
    for a in range(len(chosen)):
        at, listed = chosen[a], lists.columns[a, : lists.size[a]]
        support, coef, residual = band.support[at], band.coef[at], band.residual[at]
        for done in range(_MOST_ROUNDS):
            size, band.violation[at] = _add_violators(rows, band, at, listed, alpha, tolerance)
            if band.violation[at] <= tolerance or done == _MOST_ROUNDS - 1:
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
    support, coef, size, excess = band.support[at], band.coef[at], band.size[at], band.slopes
    inside = outside = 0.0
    for k in range(size):
        slope = dot(rows[support[k]], band.residual[at])
        inside = max(inside, abs(slope - np.copysign(alpha, coef[k])))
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
