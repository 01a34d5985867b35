"""Put names beside their nodes so that no two collide. All lengths are in points."""

import textwrap

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.plotting.canvas import shortened

_CELL = 1.5
_LINE = 22  # letters
# Per cell, where a faint edge costs under 1. Beside another node, a label would seem to be its.
_ON_NODE, _NEAR_NODE = 5000, 4
# Below and above first, then sideways, then ever more aslant.
_SIDES = np.array(
    [(0, -1), (0, 1), (1, 0), (-1, 0)]
    + [(x * sign, y) for x in (0.4, 0.75, 1) for sign in (1, -1) for y in (-1, 1)]
)


def wrapped(name: object) -> str:
    """A name on as few, even lines as it needs."""
    text = shortened(name, 80)
    if len(text) <= _LINE:
        return text
    return "\n".join(textwrap.wrap(text, len(text) // min(len(text) // _LINE + 1, 3) + 5))


class Sheet:
    """A raster of what is drawn, on which each label looks for the emptiest place."""

    def __init__(self, size: Floats, nodes: Floats, radius: float) -> None:
        self._size, self._radius = size, radius
        self._cost = np.zeros((size // _CELL + 1).astype(int))
        for reach, cost in ((radius + 5, _NEAR_NODE), (max(0.9 * radius - 1, 0), _ON_NODE)):
            for node in nodes:
                self._cost[_cells(node - reach, node + reach)] = cost

    def add_edges(self, segments: Floats, ink: Floats) -> None:
        """Make labels avoid these lines, the more so the heavier they are."""
        along = np.linspace(0, 1, 60)[:, None, None]
        points = segments[:, 0] * along + segments[:, 1] * (1 - along)
        lengths = np.hypot(*(segments[:, 0] - segments[:, 1]).T)
        cells = (points // _CELL).astype(int)
        np.add.at(self._cost, (cells[..., 0], cells[..., 1]), ink * lengths / len(along))

    def arrange(self, nodes: Floats, boxes: Floats, smallest: float) -> tuple[Floats, float]:
        """The labels' centres, NaN where there is no room, and the factor by which they shrink.

        Those that found no clear place go first in the next attempt, and every other attempt
        uses smaller type.
        """
        order, attempts = np.arange(len(nodes)), []
        for shrink in np.repeat([factor for factor in (1, 0.9, 0.8, 0.7) if factor >= smallest], 2):
            cost = self._cost.copy()
            centres, paid = np.empty((len(nodes), 2)), np.empty(len(nodes))
            for label in order:
                centres[label], paid[label] = self._place(cost, nodes[label], shrink * boxes[label])
            blocked = paid >= 4 * _ON_NODE
            faults = blocked.sum() + 3 * np.isinf(paid).sum() + len(nodes) * (1 - shrink) / 25
            attempts.append((faults, centres, float(shrink)))
            if not blocked.any():
                break
            order = order[np.argsort(~blocked[order], kind="stable")]
        return min(attempts, key=lambda attempt: attempt[0])[1:]

    def _place(self, cost: Floats, node: Floats, box: Floats) -> tuple[Floats, float]:
        """Take the cheapest room for a box beside the node. Returns its centre and its cost."""
        is_corner = (abs(_SIDES) == 1).all(axis=1, keepdims=True)
        centres = node + _SIDES * (box / 2 + (self._radius + 1.5) * np.where(is_corner, 0.8, 1))
        low, high = centres - box / 2, centres + box / 2
        paid = np.array([cost[_cells(*corners)].sum() for corners in zip(low, high, strict=True)])
        paid += np.arange(len(paid)) * box[0] / 3
        paid[((low < 0) | (high > self._size)).any(axis=1)] = np.inf
        best = paid.argmin()
        if np.isinf(paid[best]):
            return np.full(2, np.nan), np.inf
        cost[_cells(low[best] - (2, 0), high[best] + (2, 0))] = np.inf
        return centres[best], paid[best]


def _cells(low: Floats, high: Floats) -> tuple[slice, ...]:
    pairs = zip(low.tolist(), high.tolist(), strict=True)
    return tuple(slice(max(int(start / _CELL), 0), int(end / _CELL) + 1) for start, end in pairs)
