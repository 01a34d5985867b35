"""The shapes of directed edges: arrows, which bend if there is one back, and loops."""

import numpy as np

from condgraph.core.arrays import Floats, Integers

_BEND = 0.22  # radians between a bent arrow's ends and the straight line
_ALONG = np.linspace(0, 1, 49)
_DIRECTIONS = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_MOST_LOOKED_AT = 1000  # edges, for a loop to avoid


def loop_radius(radius: float) -> float:
    """That of a loop at a node of this radius. The loop's centre is as far beyond the rim."""
    return max(0.7 * radius, min(7.5, 1.6 * radius))


def arrows(points: Floats, ends: Integers, radius: float, widths: Floats) -> tuple[Floats, Floats]:
    """Each edge's line, from rim to head, and the head's three corners.

    `ends` has a row of two positions in `points` for each edge, the weakest first.
    """
    places, (sources, targets) = points @ [1, 1j], ends.T
    has_return = np.isin(targets * len(points) + sources, sources * len(points) + targets)
    start, chord = places[sources, None], (places[targets] - places[sources])[:, None]
    curves = start + chord * (_ALONG - 1j * _BEND * has_return[:, None] * _ALONG * (1 - _ALONG))
    is_loop, size = sources == targets, loop_radius(radius)
    outwards = _free_sides(places, sources[is_loop], ends[~is_loop], radius + size)[:, None]
    circle = radius + 0.45 * size - size * np.exp(-2j * np.pi * _ALONG)
    curves[is_loop] = start[is_loop] + outwards * circle

    # The curves have a nearly even pace, so shares of their lengths serve as places along them.
    lengths = np.abs(np.diff(curves)).sum(axis=1) + 1e-9
    centre = radius + 0.45 * size
    cosine = (centre**2 + size**2 - radius**2) / (2 * centre * size)
    hidden = np.where(is_loop, size * np.arccos(cosine), radius) / lengths
    head = np.minimum(min(4, 0.9 * radius) + 1.5 * widths, np.where(is_loop, 1.3 * size, np.inf))
    tip = np.maximum(1 - hidden - 0.6 / lengths, 0.5)
    neck = np.maximum(tip - head / lengths, 0.4 * tip)
    tail = np.minimum(0.9 * hidden, neck)
    lines = _at(curves, tail[:, None] + (neck - tail)[:, None] * _ALONG)
    base, apex = lines[:, -1], _at(curves, tip[:, None])[:, 0]
    across = 1j * np.exp(1j * np.angle(apex - base)) * np.maximum(0.42 * head, 0.95 * widths)
    corners = np.stack([apex, base + across, base - across], axis=1)
    return np.stack([lines.real, lines.imag], -1), np.stack([corners.real, corners.imag], -1)


def _at(curves: np.ndarray, shares: Floats) -> np.ndarray:
    """The points at these shares of each curve."""
    steps = shares * (len(_ALONG) - 1)
    before = np.clip(steps.astype(int), 0, len(_ALONG) - 2)
    first, second = (np.take_along_axis(curves, before + step, axis=1) for step in (0, 1))
    return np.asarray(first + (second - first) * (steps - before))


def _free_sides(places: np.ndarray, nodes: Integers, ends: Integers, reach: float) -> np.ndarray:
    """For each of these nodes, a direction away from its edges, its neighbours and the middle."""
    sides, found = np.exp(1j * _DIRECTIONS), []
    ends = ends[-_MOST_LOOKED_AT:]
    for node in nodes:
        offsets = places - places[node]
        others = ends[(ends == node).any(axis=1)].sum(axis=1) - node
        angles = np.angle(offsets[others] / sides[:, None])
        crossing = np.exp(-((angles / 0.7) ** 2)).sum(axis=1)
        gaps = np.abs(np.delete(offsets, node) - reach * sides[:, None])
        crowding = np.exp(-((gaps / (1.5 * reach)) ** 2)).sum(axis=1)
        inwards = np.cos(_DIRECTIONS - np.angle(offsets.mean()))
        found.append(sides[np.argmin(crossing + 3 * crowding + 0.2 * inwards)])
    return np.array(found, complex)
