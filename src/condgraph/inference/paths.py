"""Shortest paths from every node, where an edge's length is 1 / |weight|.

Dijkstra's search, and Brandes's way of counting the paths that pass through each node.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError
from condgraph.runtime.jit import kernel
from condgraph.runtime.parallel import parallel_map

# The rows of the result: sums over the other nodes in reach, and over those of other communities.
DISTANCE, NEARNESS, THROUGH, DISTANCE_ACROSS, THROUGH_ACROSS, REACHED_ACROSS = range(6)
COMPONENT = 6  # and then the first node of the node's component

_TIE = 1 + 1e-13  # paths that differ only by rounding are equally short
_STEPS_PER_CALL = 10**7
_MOST_STEPS = 5e10


class _Graph(NamedTuple):
    starts: Integers
    neighbours: Integers
    lengths: Floats
    community: Integers


def path_sums(
    weights: "sparse.csr_array[np.float64]", community: Integers, n_jobs: int | None = None
) -> Floats:
    """The six sums for each node, and its component."""
    size = len(community)
    ends = weights.indptr.astype(np.uintp), weights.indices.astype(np.uintp)
    graph = _Graph(*ends, 1 / np.abs(weights.data), community)
    stride = max(_STEPS_PER_CALL // (weights.nnz + size + 1), 1)
    if stride >= size:
        return _from_sources(graph, size, 0)
    _require_time(weights)
    task, firsts = partial(_from_sources, graph, stride), range(0, size, stride)
    activity = "Finding shortest paths"
    parts = parallel_map(task, firsts, n_jobs, activity=activity, all_cores=True, threads_only=True)
    return sum(parts, np.zeros((COMPONENT + 1, size)))


def _require_time(weights: "sparse.csr_array[np.float64]") -> None:
    component = connected_components(weights, directed=False)[1]
    if np.bincount(component) @ np.bincount(component, np.diff(weights.indptr)) > _MOST_STEPS:
        raise InputError(
            f"Closeness and betweenness among {len(component):,} nodes with {weights.nnz // 2:,} "
            "edges would take too long. Ask only for other measures, as in "
            'measures=["degree", "strength"].'
        )


def _from_sources(graph: _Graph, count: int, first: int) -> Floats:
    size, room = len(graph.community), len(graph.lengths) + 1
    sums = np.zeros((COMPONENT + 1, size))
    buffers = np.empty((4, size)), np.empty(room), np.empty((3, room), np.intp)
    _add_sources(graph, first, min(first + count, size), *buffers, sums)
    return sums


@kernel
def _add_sources(
    graph: _Graph, first: int, last: int, work: Floats, keys: Floats, lists: Integers, sums: Floats
) -> None:
    distance, paths, beyond, beyond_across = work[0], work[1], work[2], work[3]
    nearer, farther = lists[1], lists[2]
    for source in range(first, last):
        for v in range(len(distance)):
            distance[v], paths[v], beyond[v], beyond_across[v] = np.inf, 0, 0, 0
        home = graph.community[source]
        steps = _search(graph, source, distance, paths, keys, lists)
        for step in range(steps - 1, -1, -1):
            u, v = nearer[step], farther[step]
            share = paths[u] / paths[v]
            beyond[u] += share * (1 + beyond[v])
            beyond_across[u] += share * ((graph.community[v] != home) + beyond_across[v])
        sums[COMPONENT, source] = source
        for v in range(len(distance)):
            if v == source or not paths[v]:
                continue
            sums[COMPONENT, source] = min(sums[COMPONENT, source], v)
            sums[DISTANCE, source] += distance[v]
            sums[NEARNESS, source] += 1 / distance[v]
            sums[THROUGH, v] += beyond[v]
            sums[THROUGH_ACROSS, v] += beyond_across[v]
            if graph.community[v] != home:
                sums[DISTANCE_ACROSS, source] += distance[v]
                sums[REACHED_ACROSS, source] += 1


@kernel
def _search(
    graph: _Graph, source: int, distance: Floats, paths: Floats, keys: Floats, lists: Integers
) -> int:
    """Find each node's distance and number of shortest paths, and list those paths' steps."""
    heap, nearer, farther = lists[0], lists[1], lists[2]
    keys[0], heap[0], distance[source] = 0.0, source, 0.0
    waiting, steps = 1, 0
    while waiting:
        v, waiting = heap[0], waiting - 1
        _pop(keys, heap, waiting)
        if paths[v]:  # it was reached by a shorter way
            continue
        here, count = distance[v], 1.0 if v == source else 0.0
        for edge in range(graph.starts[v], graph.starts[v + 1]):
            u, length = graph.neighbours[edge], graph.lengths[edge]
            if here + length < distance[u]:
                distance[u] = here + length
                _push(keys, heap, waiting, distance[u], u)
                waiting += 1
            elif distance[u] + length <= _TIE * here and paths[u]:
                count += paths[u]
                nearer[steps], farther[steps], steps = u, v, steps + 1
        paths[v] = count
    return steps


@kernel
def _push(keys: Floats, heap: Integers, at: int, key: float, node: int) -> None:
    while at > 0:
        parent = (at - 1) // 2
        if keys[parent] <= key:
            break
        keys[at], heap[at] = keys[parent], heap[parent]
        at = parent
    keys[at], heap[at] = key, node


@kernel
def _pop(keys: Floats, heap: Integers, last: int) -> None:
    """Replace the least entry by the last one, and restore the order."""
    at = 0
    while 2 * at + 1 < last:
        child = 2 * at + 1 + (keys[2 * at + 2] < keys[2 * at + 1])
        if keys[child] >= keys[last]:
            break
        keys[at], heap[at] = keys[child], heap[child]
        at = child
    keys[at], heap[at] = keys[last], heap[last]
