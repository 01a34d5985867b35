"""Balanced Ising, Potts, Poisson and mixed networks on a given graph."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from scipy import sparse, special

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.errors import InputError, one_of
from condgraph.core.network import Network
from condgraph.simulate.edges import edge_positions, random_signs, weight_range
from condgraph.simulate.limits import require_room_for_tables, whole_number
from condgraph.simulate.seeds import Seed, Step, generator

KINDS = ("continuous", "binary", "categorical", "count")

# Their product bounds the eigenvalues of the strengths. Below 1, a Gaussian part is definite and
# the model stays near the means that its fields aim at.
_WEIGHTS, _FULL_DEGREE = (0.25, 0.3), 3
_FULL_COUNT_DEGREE = 4  # a count responds exponentially, so with more neighbours it can run away
_MEAN_COUNT = 3.0


class _Margin(NamedTuple):
    """A variable on its own. Each array has an entry per statistic."""

    kind: str
    field: Floats
    mean: Floats
    score: Floats  # combines the statistics to a number of variance 1
    labels: tuple[str, ...] = ()


def true_network(
    family: str,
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
    strengths *= rng.uniform(*weight_range(_WEIGHTS if weights is None else weights), len(ends))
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
    info: dict[str, Any] = {
        "method": "simulation",
        "family": family,
        "kinds": {name: margin.kind for name, margin in margins.items()},
        "levels": {name: margin.labels for name, margin in margins.items() if margin.labels},
        **({} if max_count is None else {"max_count": int(max_count)}),
    }
    if family == "ising":  # in the 0/1 coding, each neighbour has a mean of a half
        return Network(names, matrix, info, {"field": matrix.sum(axis=1) / -2})
    if family == "poisson":
        return Network(names, matrix, info, {"field": np.array([tables[n,][0] for n in names])})
    sd = np.array([1 if m.kind == "continuous" else math.nan for m in margins.values()], float)
    return Network(names, matrix, info, {"residual_sd": sd} if family == "mixed" else {}, tables)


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
