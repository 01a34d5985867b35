"""Positive definite precision matrices on a given graph."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any, Literal

import networkx as nx
import numpy as np
from scipy import linalg

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError
from condgraph.runtime.threads import blas_threads_for
from condgraph.simulate.edges import edge_positions, random_signs, weight_range
from condgraph.simulate.limits import require_room_for_model
from condgraph.simulate.seeds import Seed, Step, generator

_WEIGHTS, _LEAST_EIGENVALUE = (0.5, 1.0), 0.2
_SINGULAR = 1e-10  # a least eigenvalue this far below the diagonal is mostly rounding


def precision(
    graph: nx.Graph[Any],
    *,
    weights: float | tuple[float, float] | None = None,
    negative: float = 0.0,
    least_eigenvalue: float | None = None,
    diagonal: float | None = None,
    correlation: float | None = None,
    unit: Literal["diagonal", "variance"] | None = None,
    random_state: Seed = 0,
) -> Floats:
    """A dense positive definite matrix that is non-zero on the graph's edges and its diagonal only.

    It is cI - W, where W holds the signed weights, so the partial correlations are W / c.

    Parameters
    ----------
    graph : networkx graph
        Rows follow its order of nodes, except that nodes 0, 1, 2, ... are positions. Edge
        attributes and loops are ignored.
    weights : float or (low, high), optional
        The size of each weight: a constant, or uniform on a range. By default (0.5, 1).
    negative : float
        The chance that an edge's partial correlation is negative.
    least_eigenvalue : float, optional
        Chooses c so that this is the least eigenvalue; 0.2 by default.
    diagonal : float, optional
        Sets c itself, instead.
    correlation : float, optional
        Replaces `weights`, `least_eigenvalue` and `diagonal` on a graph without cycles: variances
        are 1, and variables d edges apart have this correlation to the power d.
    unit : {"diagonal", "variance"}, optional
        Finally, rescale the variables so that the precision or the covariance has a unit diagonal.
        The partial correlations stay the same.
    random_state : int or Generator

    Examples
    --------
    >>> import networkx as nx
    >>> precision(nx.path_graph(3), weights=0.4, diagonal=1)
    array([[ 1. , -0.4,  0. ],
           [-0.4,  1. , -0.4],
           [ 0. , -0.4,  1. ]])
    """
    if unit not in (None, "diagonal", "variance"):
        raise InputError(f"unit is {unit!r}. Give 'diagonal', 'variance' or None.")
    _at_most_one(least_eigenvalue=least_eigenvalue, diagonal=diagonal, correlation=correlation)
    _at_most_one(weights=weights, correlation=correlation)
    ends = edge_positions(graph)
    require_room_for_model(len(graph))
    rng = generator(random_state, Step.WEIGHTS)
    signs = random_signs(len(ends), negative, rng)
    with blas_threads_for(len(graph)):
        if correlation is None:
            sizes = rng.uniform(*weight_range(_WEIGHTS if weights is None else weights), len(ends))
            matrix = _symmetric(len(graph), ends, -signs * sizes)
            np.fill_diagonal(matrix, _diagonal(matrix, least_eigenvalue, diagonal))
        else:
            matrix = _on_forest(len(graph), ends, signs, correlation)
        return matrix if unit is None else _rescaled(matrix, unit)


def _at_most_one(**options: object) -> None:
    given = [name for name, value in options.items() if value is not None]
    if len(given) > 1:
        raise InputError(f"{given[0]} and {given[1]} set the same entries. Give one of them.")


def _positive(value: object, name: str) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} is {value!r}. Give a finite number above 0.")
    return float(value)


def _symmetric(size: int, ends: Integers, values: Floats) -> Floats:
    matrix = np.zeros((size, size))
    matrix[ends[:, 0], ends[:, 1]] = matrix[ends[:, 1], ends[:, 0]] = values
    return matrix


def _diagonal(hollow: Floats, least_eigenvalue: float | None, diagonal: float | None) -> float:
    """The constant to put on the diagonal of a matrix that has none."""
    singular_at = -float(linalg.eigvalsh(hollow, subset_by_index=(0, 0))[0])
    if diagonal is not None:
        value = _positive(diagonal, "diagonal")
        remedy = f"Give a diagonal above {singular_at:.4g}, smaller weights, or a least_eigenvalue."
    else:
        least = _LEAST_EIGENVALUE if least_eigenvalue is None else least_eigenvalue
        value = singular_at + _positive(least, "least_eigenvalue")
        remedy = "Give a larger least_eigenvalue, or smaller weights."
    if not value - singular_at > _SINGULAR * value:
        raise InputError(f"With these weights the matrix is not positive definite. {remedy}")
    return value


def _on_forest(size: int, ends: Integers, signs: Floats, correlation: float) -> Floats:
    """A forest's density is the product of its edges' densities, less the nodes counted twice."""
    if not isinstance(correlation, Real) or not 0 < abs(correlation) < 1 - _SINGULAR:
        raise InputError(f"correlation is {correlation!r}. Give a non-zero one between -1 and 1.")
    if len(ends) and not nx.is_forest(nx.Graph(ends.tolist())):
        raise InputError(
            "correlation needs a graph without cycles, such as a chain, star or hub. "
            "Give weights instead."
        )
    strength = correlation / (1 - correlation**2)
    matrix = _symmetric(size, ends, -signs * strength)
    np.fill_diagonal(matrix, 1 + np.bincount(ends.ravel(), minlength=size) * correlation * strength)
    return matrix


def _rescaled(matrix: Floats, unit: str) -> Floats:
    if unit == "variance":
        sd = np.sqrt(linalg.inv(matrix).diagonal())
        return matrix * np.outer(sd, sd)
    root = np.sqrt(matrix.diagonal())
    matrix /= np.outer(root, root)
    np.fill_diagonal(matrix, 1)  # exactly
    return matrix
