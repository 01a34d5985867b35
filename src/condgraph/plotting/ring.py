"""Drawing variables that stand in a circle: edges bow inwards, and names point outwards."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from condgraph.core.arrays import Floats
from condgraph.plotting.arrows import loop_radius
from condgraph.plotting.drawing import Drawing, EdgeStyle, LabelGrid
from condgraph.plotting.positions import close_distance
from condgraph.plotting.scene import Scene

_FEWEST = 6  # variables; among fewer, no straight edge grazes a node
_SMALLEST_FONT = 4.5
_BOW = 0.7


def drawing_of(ax: Axes, scene: Scene, *more: Any) -> Drawing:
    """The drawing that suits the scene's layout."""
    radii = np.hypot(*scene.extent.to_numpy().T)
    is_ring = len(radii) >= _FEWEST and np.ptp(radii) < 1e-9 * radii.max()
    return (RingDrawing if is_ring else Drawing)(ax, scene, *more)


class RingDrawing(Drawing):
    """A straight edge between near neighbours would pass behind the nodes between them."""

    def __init__(self, ax: Axes, scene: Scene, size: Floats, labels: Any, loops: bool) -> None:
        super().__init__(ax, scene, size, labels, loops)
        places, radius = scene.nodes[["x", "y"]].to_numpy(), math.hypot(*scene.extent.iloc[0])
        self._outwards = places / radius
        self._step = close_distance(scene.extent.to_numpy()) / radius  # in radians
        half = size.min() / 2 - 2
        if not self._inside and self._texts:
            # The largest type in which neighbouring names stay apart, and leave half for the ring.
            longest, tallest = self._boxes.max(axis=0)
            apart = half * self._step / (tallest + longest * self._step)
            self._shrink = min(max(apart, _SMALLEST_FONT / self._font), half / 2 / longest, 1)
            half -= self._shrink * longest + 3
            self._radius = min(0.4 * self._step * half, 9)
        self._beyond = 1.45 * loop_radius(self._radius) + 3 if loops else 0  # they point outwards
        self._reach = max(half - 1.1 * self._radius - self._beyond, half / 3)
        self._points = size / 2 + self._outwards * self._reach

    def draw(self, edge_style: EdgeStyle, rings: Floats | None) -> int:
        first = len(self._ax.collections)
        crowded_out = super().draw(edge_style, rings)
        edges: Any = self._ax.collections[first]
        edges.set_segments([self._bowed(line) for line in edges.get_segments()])
        return crowded_out

    def _bowed(self, line: Floats) -> Floats:
        if len(line) > 2:  # it is a curve already
            return line
        centre, bow = self._size / 2, _BOW * math.dist(*line) / self._reach
        pull = centre + (line.mean(axis=0) - centre) / (1 + bow)
        along = np.linspace(0, 1, 21)[:, np.newaxis]
        return np.array(
            (1 - along) ** 2 * line[0] + 2 * along * (1 - along) * pull + along**2 * line[1]
        )

    def _label_beside(self, grid: LabelGrid) -> int:
        """The strongest come first, and a name with no room between two others is left out."""
        distance = self._radius + self._beyond + 3
        starts = self._points[self._labelled] + self._outwards[self._labelled] * distance
        heights, placed = self._shrink * self._boxes[:, 1], list[int]()
        for index, (text, (x, y)) in enumerate(
            zip(self._texts, self._outwards[self._labelled], strict=True)
        ):
            gaps = np.hypot(*(starts[placed] - starts[index]).T)
            if (gaps < 0.4 * (heights[placed] + heights[index])).any():
                text.remove()
                continue
            placed.append(index)
            is_left = x < -1e-9  # where it would be upside down
            text.set(position=starts[index], size=self._shrink * self._font, rotation_mode="anchor")
            text.set(rotation=math.degrees(math.atan2(y, x)) + 180 * is_left)
            text.set_horizontalalignment("right" if is_left else "left")
        return len(self._texts) - len(placed)
