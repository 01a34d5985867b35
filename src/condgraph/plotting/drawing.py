"""Draw a scene's edges, nodes, labels and key on Matplotlib axes. All lengths are in points."""

import copy
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection, PathCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.patches import Wedge
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from condgraph.core.arrays import Floats
from condgraph.core.meaning import SIGN_COLORS
from condgraph.plotting.arrows import arrows, loop_radius
from condgraph.plotting.canvas import FAINT, as_text, size_of
from condgraph.plotting.labels import shortened
from condgraph.plotting.positions import close_distance
from condgraph.plotting.scene import INK, NodeStyle, Scene, key_samples, shared_faintest

SHAPES = "osD^"
RING_COLOR = "#4a5666"
_RING = 0.2  # of a node's radius
_SMALLEST_FONT = 4.5
_EDGES_AVOIDED = 1000
_CELL = 1.5
# Per cell, where a faint edge costs under 1. Beside another node, a label would seem to be its.
_ON_NODE, _NEAR_NODE, _ON_ARROW = 5000, 4, 200
# Below and above first, then sideways, then ever more aslant.
_SIDES = np.array(
    [(0, -1), (0, 1), (1, 0), (-1, 0)]
    + [(x * sign, y) for x in (0.4, 0.75, 1) for sign in (1, -1) for y in (-1, 1)]
)
Entries = list[tuple[str, Line2D]]
FONT_SIZE = 8


class EdgeStyle(NamedTuple):
    """How edges are drawn: the weight and width of the widest, and the faintest's opacity."""

    max_weight: float
    widest: float
    faintest: float

    @classmethod
    def of(cls, scenes: list[Scene], max_weight: float, area: float) -> Self:
        n_nodes = len(scenes[0].extent)
        widest = min(6, 19 / n_nodes**0.33, 0.08 * (area / n_nodes) ** 0.5)
        return cls(max_weight, widest, shared_faintest(scenes))

    def stroke(self, size: Any) -> tuple[Any, Any]:
        """The width and opacity for absolute weights."""
        share = np.minimum(size / self.max_weight, 1)
        thinnest = max(0.07 * self.widest, 0.15)
        opacity = np.minimum(self.faintest + 2 * share**1.35, 0.95)
        return thinnest + (self.widest - thinnest) * share, opacity


class LabelGrid:
    """A raster of what is drawn, on which each label looks for the emptiest place."""

    def __init__(self, size: Floats, nodes: Floats, radius: float) -> None:
        self._size, self._radius = size, radius
        self._cost = np.zeros((size // _CELL + 1).astype(int))
        for reach, cost in ((radius + 5, _NEAR_NODE), (max(0.9 * radius - 1, 0), _ON_NODE)):
            for node in nodes:
                self._cost[_cells(node - reach, node + reach)] = cost

    def add_edges(self, lines: Floats, ink: Floats) -> None:
        """Make labels avoid these lines, the more so the heavier they are."""
        pieces = lines.shape[1] - 1
        segments = np.stack([lines[:, :-1], lines[:, 1:]], axis=2).reshape(-1, 2, 2)
        along, ink = np.linspace(0, 1, max(60 // pieces, 2))[:, None, None], np.repeat(ink, pieces)
        points = segments[:, 0] * along + segments[:, 1] * (1 - along)
        lengths = np.hypot(*(segments[:, 0] - segments[:, 1]).T)
        cells = np.clip(points // _CELL, 0, np.subtract(self._cost.shape, 1)).astype(int)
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


class Drawing:
    """A scene fitted to a box of `size` points, which starts at the axes' origin.

    With `loops` there is room for them, which panels that share a layout must all leave.
    """

    def __init__(
        self, ax: Axes, scene: Scene, size: Floats, labels: "pd.Series[str]", loops: bool
    ) -> None:
        self._ax, self._scene, self._size = ax, scene, size
        extent = scene.extent.to_numpy()
        spacing = close_distance(extent) * _scale(extent, 0.92 * size)
        self._font = float(np.clip(spacing / 5, 6 if len(labels) > 60 else 7.5, 9))
        style: dict[str, Any] = {"ha": "center", "va": "center", "color": INK, **as_text(labels)}
        self._texts = [ax.text(0, 0, text, size=self._font, zorder=4, **style) for text in labels]
        self._labelled = scene.nodes.index.get_indexer(labels.index)
        self._boxes = np.reshape([size_of(text, ax) for text in self._texts], (-1, 2))

        # Short names go inside their nodes, in smaller type if need be.
        self._radius = min((0.22 if loops else 0.28 if len(extent) < 150 else 0.38) * spacing, 17)
        widest = np.hypot(*self._boxes.T).max(initial=1)
        self._shrink = min(1.9 * self._radius / widest, 1)
        readable = self._shrink * self._font >= max(_SMALLEST_FONT, 0.7 * self._font)
        self._inside = readable and len(labels) == len(scene.nodes)
        margin = np.full(2, 1.1 * self._radius + 5)
        if not self._inside:
            self._radius = min(0.45 * spacing, 1.5 + 0.11 * spacing, 10)
            margin = self._radius + 3 + self._boxes.max(axis=0, initial=0) * (0.55, 1)
        if loops:
            margin = np.maximum(margin, self._radius + 1.45 * loop_radius(self._radius) + 7)
        middle = (extent.max(axis=0) + extent.min(axis=0)) / 2
        scale = _scale(extent, np.maximum(size - 2 * margin, size / 4))
        self._points = (scene.nodes[["x", "y"]].to_numpy() - middle) * scale + size / 2

    def unlabelled(self, ax: Axes, scene: Scene) -> Self:
        """The same nodes in the same places, for another scene on other axes."""
        other = copy.copy(self)
        other._ax, other._scene, other._texts = ax, scene, []
        other._radius *= 0.5 if len(self._points) > 60 else 1  # or they would hide the edges
        return other

    def draw(self, edge_style: EdgeStyle, rings: Floats | None) -> int:
        """Draw everything, and return how many labels found no room."""
        nodes, edges = self._scene.nodes, self._scene.edges[::-1]  # the strongest on top
        ends = [nodes.index.get_indexer(pd.Index(edges[end])) for end in ("source", "target")]
        lines = self._points[np.transpose(ends)]
        widths, opacity = edge_style.stroke(edges["weight"].abs().to_numpy())
        colors = to_rgba_array([SIGN_COLORS[sign] for sign in edges["sign"]])
        colors[:, 3] = opacity
        heads, corners = [], np.empty((0, 3, 2))
        if self._scene.directed:
            lines, corners = arrows(self._points, np.transpose(ends), self._radius, widths)
            heads = [PolyCollection(list(corners), facecolors=colors, linewidths=0, zorder=1.5)]
        shafts = LineCollection(list(lines), linewidths=widths, colors=colors, zorder=1)
        for collection in (shafts, *heads):
            self._ax.add_collection(collection, autolim=False)

        known = self._scene.looks
        looks = [known[index] for index in nodes["look"]]
        core = 1 if rings is None else 1 - _RING
        if rings is not None:
            self._rings(rings)
        self._nodes(core * self._radius, looks)
        if not self._texts:
            return 0
        if self._inside:
            self._label_inside(looks, core)
            return 0
        grid = LabelGrid(self._size, self._points, self._radius)
        ink = 2 * widths**2 * opacity + _ON_ARROW * (ends[0] == ends[1])
        grid.add_edges(lines[-_EDGES_AVOIDED:], ink[-_EDGES_AVOIDED:])
        corners = corners[-_EDGES_AVOIDED:]
        grid.add_edges(corners, np.full(len(corners), _ON_ARROW))
        return self._label_beside(grid)

    def _nodes(self, radius: float, looks: list[NodeStyle]) -> None:
        markers = [MarkerStyle(shape) for shape in SHAPES]
        outlines = [marker.get_path().transformed(marker.get_transform()) for marker in markers]
        sized = [outline.transformed(Affine2D().scale(2 * radius)) for outline in outlines]
        paths = [
            Path(sized[look.shape].vertices + point, sized[look.shape].codes)
            for look, point in zip(looks, self._points, strict=True)
        ]
        faces = to_rgba_array([look.color for look in looks])
        rim = {"edgecolors": faces * (0.55, 0.55, 0.58, 1), "linewidths": min(radius / 9, 0.9)}
        self._ax.add_collection(
            PathCollection(paths, facecolors=faces, zorder=3, **rim), autolim=False
        )

    def _rings(self, shares: Floats) -> None:
        """Fill each ring clockwise from the top."""
        known = np.isfinite(shares)
        for color, filled in ((FAINT, np.ones(len(shares))), (RING_COLOR, np.clip(shares, 0, 1))):
            wedges = [
                Wedge(point, 1.04 * self._radius, 90 - 360 * share, 90)
                for point, share in zip(self._points[known], filled[known], strict=True)
                if share
            ]
            ring = PatchCollection(wedges, facecolors=color, linewidths=0, zorder=2)
            self._ax.add_collection(ring, autolim=False)

    def _label_inside(self, looks: list[NodeStyle], core: float) -> None:
        for node, text in zip(self._labelled, self._texts, strict=True):
            size = self._font * min(self._shrink * core, 1)
            text.set(position=self._points[node], size=size, color=looks[node].ink)
            text.set_verticalalignment("center_baseline")

    def _label_beside(self, grid: LabelGrid) -> int:
        nodes = self._points[self._labelled]
        boxes = 1.05 * self._boxes + 0.5  # hinting makes small type wider at some resolutions
        centres, shrink = grid.arrange(nodes, boxes, _SMALLEST_FONT / self._font)
        backing = {"boxstyle": "round,pad=0.06", "fc": "#ffffffb0", "lw": 0}
        for text, centre in zip(self._texts, centres, strict=True):
            text.set(position=centre, size=shrink * self._font, bbox=backing)
            if np.isnan(centre).any():
                text.remove()
        if len(nodes) < len(self._points):  # among many, show which ones the labels belong to
            area = (2.4 * self._radius) ** 2
            self._ax.scatter(nodes[:, 0], nodes[:, 1], area, "none", ec=INK, lw=0.7, zorder=3)
        return int(np.isnan(centres[:, 0]).sum())


def _scale(points: Floats, size: Floats) -> float:
    spans = np.ptp(points, axis=0)
    return float(np.min(size[spans > 0] / spans[spans > 0])) if spans.any() else size.min()


def edge_entries(
    edges: pd.DataFrame, weight_name: str, edge_style: EdgeStyle, rings: bool
) -> Entries:
    """The weight's name, samples of each sign, and any ring."""
    entries = [] if edges.empty else [(weight_name.capitalize(), Line2D([], [], lw=0))]
    for text, sign, size in key_samples(edges, edge_style.max_weight):
        width, opacity = edge_style.stroke(size)
        line = Line2D([], [], c=SIGN_COLORS[sign], lw=width, alpha=opacity, solid_capstyle="butt")
        entries.append((text, line))
    if rings:
        ring = Line2D([], [], lw=0, marker="o", ms=8, mfc="none", mec=RING_COLOR, mew=1.8)
        entries.append(("predictability", ring))
    return entries


def group_entries(scene: Scene) -> Entries:
    names, looks = shortened(scene.groups.categories, 30), scene.looks[:-1]
    return [
        (name, Line2D([], [], lw=0, marker=SHAPES[shape], ms=8, c=color, mew=0))
        for name, (_, color, _, shape) in zip(names, looks, strict=True)
    ]


def add_key(ax: Axes, entries: Entries, size: tuple[float, float], above: float) -> float:
    """Centre the entries in as few rows as fit, and return where they end. All is in points."""
    if not entries:
        return above
    style: dict[str, Any] = {"fontsize": FONT_SIZE, "frameon": False, "borderaxespad": 0}
    style |= {"handlelength": 1.6, "handletextpad": 0.4, "columnspacing": 1.1}
    style |= {"loc": "lower center", "bbox_to_anchor": (0.5, above / size[1])}
    for columns in sorted({-(-len(entries) // rows) for rows in range(1, len(entries) + 1)})[::-1]:
        # A legend fills its columns first, and people read along rows.
        by_column = (entry for column in range(columns) for entry in entries[column::columns])
        labels, handles = zip(*by_column, strict=True)
        # A legend would drop a label that starts with an underscore.
        key = Legend(ax, handles, ["name"] * len(labels), ncols=columns, **style)
        for text, label in zip(key.get_texts(), labels, strict=True):
            text.set(text=label, color=INK, **as_text([label]))
        if size_of(key, ax)[0] <= size[0]:
            break
    ax.add_artist(key).set_in_layout(False)
    return above + FONT_SIZE * (0.4 + 1.5 * -(-len(labels) // columns))
