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
from condgraph.simulate.limits import require_room_for_model, share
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
    ends = _edge_positions(graph)
    rng = generator(random_state, Step.WEIGHTS)
    signs = np.where(rng.random(len(ends)) < share(negative, "negative"), -1.0, 1.0)
    with blas_threads_for(len(graph)):
        if correlation is None:
            sizes = rng.uniform(*_weight_range(weights), len(ends))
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


def _weight_range(weights: Any) -> tuple[float, float]:
    match _WEIGHTS if weights is None else np.asarray(weights, dtype=object).tolist():
        case Real() as size if 0 < float(size) < math.inf:
            return float(size), float(size)
        case (Real() as low, Real() as high) if 0 < float(low) <= float(high) < math.inf:
            return float(low), float(high)
    raise InputError(
        f"weights is {weights!r}. Give a size above 0, or a range such as (0.5, 1). "
        "The option negative sets the signs."
    )


def _edge_positions(graph: nx.Graph[Any]) -> Integers:
    """A row per edge, sorted, so that the order in which edges were added has no effect."""
    if not isinstance(graph, nx.Graph) or graph.is_directed() or not len(graph):
        raise InputError(
            "Give an undirected networkx graph with at least one node, such as "
            "simulate.graph('chain', 10) or network.to_networkx()."
        )
    require_room_for_model(len(graph))
    numbers = range(len(graph))
    position = {node: j for j, node in enumerate(numbers if set(graph) == set(numbers) else graph)}
    ends = np.array([(position[u], position[v]) for u, v in graph.edges() if u != v], dtype=np.intp)
    return np.unique(np.sort(ends.reshape(-1, 2), axis=1), axis=0)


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
