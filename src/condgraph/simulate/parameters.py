"""Parameters on a given graph: precision matrices, and balanced pairwise networks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, Literal, NamedTuple, cast

import networkx as nx
import numpy as np
from scipy import linalg, sparse, special

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Kind
from condgraph.core.errors import InputError, one_of
from condgraph.core.matrices import unit_diagonal
from condgraph.core.network import Network
from condgraph.core.report import FamilyName, Report
from condgraph.runtime.parallel import blas_threads_for
from condgraph.simulate.options import (
    Seed,
    Step,
    generator,
    probability,
    require_room_for_model,
    require_room_for_tables,
    whole_number,
)

_WEIGHTS, _LEAST_EIGENVALUE = (0.5, 1.0), 0.2
_SINGULAR = 1e-10  # a least eigenvalue this far below the diagonal is mostly rounding
KINDS = ("continuous", "binary", "categorical", "count")

# Their product bounds the eigenvalues of the strengths. Below 1, a Gaussian part is definite and
# the model stays near the means that its fields aim at.
_STRENGTHS, _FULL_DEGREE = (0.25, 0.3), 3
_FULL_COUNT_DEGREE = 4  # a count responds exponentially, so with more neighbours it can run away
_MEAN_COUNT = 3.0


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

    Returns
    -------
    array of shape (n_variables, n_variables)

    Raises
    ------
    InputError
        If options conflict, or the matrix would not be positive definite.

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
    return unit_diagonal(matrix)


class _Margin(NamedTuple):
    """A variable on its own. Each array has an entry per statistic."""

    kind: str
    field: Floats
    mean: Floats
    score: Floats  # combines the statistics to a number of variance 1
    labels: tuple[str, ...] = ()


def true_network(
    family: FamilyName,
    kinds: Sequence[str],
    weights: float | tuple[float, float] | None,
    negative: float,
    graph: nx.Graph[str],
    random_state: Seed,
    *,
    levels: int = 3,
    max_count: int | None = None,
) -> Network:
    """The variables take the kinds in turn. Fields cancel the neighbours' mean effect."""
    names, ends = tuple(graph), edge_positions(graph)
    if isinstance(kinds, str) or not len(kinds):
        raise InputError(f"kinds is {kinds!r}. Give a list such as ['continuous', 'binary'].")
    levels = whole_number(levels, "levels", least=2)
    require_room_for_tables(len(ends) + 1, levels)
    cycle = [_margin(one_of(KINDS, kind, "A kind"), levels, max_count) for kind in kinds]
    margins = {name: cycle[j % len(cycle)] for j, name in enumerate(names)}
    rng = generator(random_state, Step.WEIGHTS)
    strengths = random_signs(len(ends), negative, rng)
    strengths *= rng.uniform(*weight_range(_STRENGTHS if weights is None else weights), len(ends))
    if weights is None:
        strengths /= _crowding(ends, np.array([m.kind == "count" for m in margins.values()]))

    tables: dict[tuple[str, ...], Floats] = {(n,): m.field.copy() for n, m in margins.items()}
    values = np.empty(len(ends))
    for edge, (j, k) in enumerate(ends):
        source, target = margins[names[j]], margins[names[k]]
        tables[names[j], names[k]] = table = strengths[edge] * _unit_table(source, target)
        tables[names[j],] -= table @ target.mean
        tables[names[k],] -= source.mean @ table
        values[edge] = _weight(family, table, strengths[edge], {source.kind, target.kind})

    upper = sparse.csr_array((values, (ends[:, 0], ends[:, 1])), shape=(len(names), len(names)))
    matrix = (upper + upper.T).tocsr()
    limit: dict[str, Any] = {} if max_count is None else {"max_count": int(max_count)}
    report = Report(
        method="simulation",
        family=family,
        kinds={name: cast(Kind, margin.kind) for name, margin in margins.items()},
        levels={name: margin.labels for name, margin in margins.items() if margin.labels},
        **limit,
    )
    if family == "ising":  # in the 0/1 coding, each neighbour has a mean of a half
        return Network(names, matrix, report, {"field": matrix.sum(axis=1) / -2})
    if family == "poisson":
        return Network(names, matrix, report, {"field": np.array([tables[n,][0] for n in names])})
    sd = np.array([1 if m.kind == "continuous" else math.nan for m in margins.values()], float)
    return Network(names, matrix, report, {"residual_sd": sd} if family == "mixed" else {}, tables)


def _crowding(ends: Integers, is_count: Booleans) -> Floats:
    """The factor by which each edge is weakened for the other edges at its two ends."""
    degrees = np.bincount(ends.ravel())[ends]
    at_count = (degrees * is_count[ends]).max(axis=1) / _FULL_COUNT_DEGREE
    return np.sqrt(np.maximum(degrees.prod(axis=1) / _FULL_DEGREE**2, at_count).clip(min=1))


def _margin(kind: str, levels: int, max_count: int | None) -> _Margin:
    if kind == "continuous":
        return _Margin(kind, np.zeros(1), np.zeros(1), np.ones(1))
    if kind == "count":
        rate, mean, variance = _count_moments(max_count)
        return _Margin(kind, np.log([rate]), np.array([mean]), np.array([variance**-0.5]))
    labels = ("0", "1") if kind == "binary" else tuple(map(_letters, range(levels)))
    size, score = len(labels), np.linspace(-1, 1, len(labels))
    return _Margin(kind, np.zeros(size), np.full(size, 1 / size), score / score.std(), labels)


def _count_moments(max_count: int | None) -> tuple[float, float, float]:
    """A rate, with its mean and variance. A top far above it would attract positive couplings."""
    if max_count is None:
        return _MEAN_COUNT, _MEAN_COUNT, _MEAN_COUNT
    top = whole_number(max_count, "max_count")
    rate = top / 2
    at_top = math.exp(top * math.log(rate) - rate - math.lgamma(top + 1))
    at_top /= float(special.pdtr(top, rate))
    mean = rate * (1 - at_top)
    return rate, mean, mean - rate * at_top * (top - mean)


def _letters(position: int) -> str:
    """a, b, ..., z, aa, ab, ...: labels that no reader mistakes for numbers."""
    rest, last = divmod(position, 26)
    return (_letters(rest - 1) if rest else "") + chr(ord("a") + last)


def _unit_table(source: _Margin, target: _Margin) -> Floats:
    """The interaction of strength 1."""
    if source.kind == target.kind == "categorical":
        size = len(source.labels)  # with more levels, agreeing is rarer and needs a larger gain
        return 2 * (1 + math.log(size / 2)) * (np.eye(size) - 1 / size)
    return np.outer(source.score, target.score)


def _weight(family: str, table: Floats, strength: float, kinds: set[str]) -> float:
    if family == "mixed":
        return abs(strength) if "categorical" in kinds else strength
    if family == "potts":
        return float(np.linalg.norm(table))
    return 4 * strength if family == "ising" else table.item()


def edge_positions(graph: nx.Graph[Any]) -> Integers:
    """A row per edge, sorted, so that the order in which edges were added has no effect."""
    if not isinstance(graph, nx.Graph) or graph.is_directed() or not len(graph):
        raise InputError(
            "Give an undirected networkx graph with at least one node, such as "
            "simulate.graph('chain', 10) or network.to_networkx()."
        )
    numbers = range(len(graph))
    position = {node: j for j, node in enumerate(numbers if set(graph) == set(numbers) else graph)}
    ends = np.array([(position[u], position[v]) for u, v in graph.edges() if u != v], dtype=np.intp)
    return np.unique(np.sort(ends.reshape(-1, 2), axis=1), axis=0)


def weight_range(weights: Any) -> tuple[float, float]:
    match np.asarray(weights, dtype=object).tolist():
        case Real() as size if 0 < float(size) < math.inf:
            return float(size), float(size)
        case (Real() as low, Real() as high) if 0 < float(low) <= float(high) < math.inf:
            return float(low), float(high)
    raise InputError(
        f"weights is {weights!r}. Give a size above 0, or a range such as (0.5, 1). "
        "The option negative sets the signs."
    )


def random_signs(n_edges: int, negative: float, rng: np.random.Generator) -> Floats:
    return np.where(rng.random(n_edges) < probability(negative, "negative"), -1.0, 1.0)
