"""Maximum likelihood on a graph that has most of the edges, from the side of those that it lacks.

The fit is the inverse of the completion W of greatest determinant: W is the covariance on the
graph, and free off it. Like the graphical lasso's ascent, this maximises over one column at a time.
But it keeps K = inv(W), with which a column's system is only as large as its missing edges.
Each sweep's result is extrapolated from the last few.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.matrices import invert_definite
from condgraph.runtime import progress
from condgraph.runtime.jit import kernel
from condgraph.solvers.anderson import Anderson
from condgraph.solvers.lasso import substitute
from condgraph.solvers.linalg.dense import cholesky, lapack_arguments
from condgraph.solvers.linalg.sparse import Sparse

_FROM = 48  # variables; on fewer the ascent is quick, and needs no further compiling
_SINGULAR = 1e8  # on the diagonal of an inverse correlation matrix
_MOST_SWEEPS = 500
_PATIENCE = 30  # sweeps with no smaller gain
_MEMORY = 5
_WORK_PER_CALL = 10**9


class _HasGap(Protocol):
    @property
    def gap(self) -> float: ...


Proof = TypeVar("Proof", bound=_HasGap)


class _State(NamedTuple):
    completion: Floats
    precision: Floats
    edges: Booleans
    absent: Integers  # the rest is scratch
    block: Floats
    step: Floats
    old: Floats
    new: Floats
    lapack: Integers


def is_mostly_complete(graph: Sparse) -> bool:
    """Whether `complete` suits the graph: its systems are much the smaller, on the whole."""
    size, degrees = len(graph.starts) - 1, np.diff(graph.starts).astype(float)
    return size >= _FROM and bool(3 * np.sum((size - degrees) ** 3) < np.sum(degrees**3))


def complete(
    correlation: Floats, graph: Sparse, tolerance: float, certify: Callable[[Sparse], Proof | None]
) -> tuple[Proof, int] | None:
    """Ascend from the matrix, which is overwritten, until a precision has a small enough gap.

    Returns its certificate and the sweeps, or None if the matrix is singular or rounding prevails.
    """
    size, at = len(correlation), (graph.rows(), graph.columns)
    edges = np.zeros((size, size), bool)
    edges[at] = True
    most = size - int(np.diff(graph.starts).min())
    step, old, new = np.empty((3, size))
    scratch = np.empty(size, np.uint32), np.empty((most, most)), step, old, new
    width, free = max(_WORK_PER_CALL // (size**2 + most**3), 1), np.nonzero(np.triu(~edges))
    mixer, gains, enough = Anderson(_MEMORY), [math.inf], tolerance
    reached = correlation[free]
    while len(gains) < _MOST_SWEEPS:
        if (precision := _inverse(correlation)) is None:  # the mixer overshot
            mixer.forget()
            correlation[free] = correlation.T[free] = reached
            if (precision := _inverse(correlation)) is None:
                break
        if gains[-1] <= enough:
            proof = certify(graph._replace(values=precision[at]))
            if proof and proof.gap <= tolerance:
                return proof, len(gains) - 1
            enough = gains[-1] * max(tolerance / proof.gap if proof else 0, 1e-3)
        if not gains[-1] > 0 or min(gains[-_PATIENCE:]) > min(gains):
            break
        before = correlation[free]
        state = _State(correlation, precision, edges, *scratch, lapack_arguments())
        gains.append(0.0)
        for first in range(0, size, width):
            progress.report("Solving")
            gains[-1] += _sweep(state, first, min(first + width, size)) / size
        reached = correlation[free]
        correlation[free] = correlation.T[free] = mixer.step(reached, reached - before)
    return None


def _inverse(matrix: Floats) -> Floats | None:
    inverse = invert_definite(matrix.copy())
    return inverse if inverse is not None and inverse.diagonal().max() < _SINGULAR else None


@kernel
def _sweep(state: _State, first: int, last: int) -> float:
    """Improve the columns first:last, and return about how much log det W gained, or NaN."""
    completion, precision, edges, absent, block, step, old, new, lapack = state
    size, gain = len(precision), 0.0
    for j in range(first, last):
        # K is the inverse of W without j, plus old old' / variance: j's regression on the others.
        variance, count = 1 / precision[j, j], 0
        for k in range(size):
            old[k] = new[k] = precision[j, k] * variance
            absent[count] = k
            count += not edges[j, k]
        if count == 0:
            continue
        for a in range(count):
            source, step[a] = precision[absent[a]], old[absent[a]]
            target, later, share = block[a, a:count], absent[a:count], source[j]
            for b in range(len(later)):
                target[b] = source[later[b]] - share * old[later[b]]
        if not cholesky(block, count, lapack):
            return np.nan
        substitute(block, step[:count])

        along = 0.0
        for a in range(count):
            k, move = absent[a], step[a]
            completion[k, j] = completion[j, k] = completion[j, k] + move
            along += move * old[k]
            row = precision[k]
            for i in range(size):
                new[i] -= move * row[i]
        for i in range(size):
            new[i] += along / variance * old[i]
        gain += along / variance
        for k in range(size):
            row, less, more = precision[k], old[k] / variance, new[k] / (variance + along)
            for i in range(size):
                row[i] += more * new[i] - less * old[i]
    return gain
