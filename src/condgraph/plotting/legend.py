"""The key below a network: edges, groups and rings."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from condgraph.core.meaning import SIGN_COLORS
from condgraph.plotting.canvas import as_text, shortened, size_of
from condgraph.plotting.drawing import RING_COLOR, SHAPES, Pen
from condgraph.plotting.scene import INK, Scene

Entries = list[tuple[str, Line2D]]
FONT_SIZE = 8


def edge_entries(scene: Scene, weight_name: str, pen: Pen, rings: bool) -> Entries:
    """Samples of each sign, at round weights that span those drawn."""
    entries = [] if scene.edges.empty else [(weight_name.capitalize(), Line2D([], [], lw=0))]
    for sign, prefix in (("negative", "\N{MINUS SIGN}"), ("positive", "+"), ("unsigned", "")):
        sizes = scene.edges["weight"][scene.edges["sign"] == sign].abs()
        if not sizes.any():
            continue
        largest = _round_down(min(sizes.max(), pen.max_weight))
        samples = [_round_down(largest / 3), largest] if sizes.min() < largest / 2 else [largest]
        for size in reversed(samples) if sign == "negative" else samples:
            width, opacity = pen.stroke(size)
            line = Line2D(
                [], [], c=SIGN_COLORS[sign], lw=width, alpha=opacity, solid_capstyle="butt"
            )
            entries.append((f"{prefix}{size:g}{' (no sign)' * (sign == 'unsigned')}", line))
    if rings:
        ring = Line2D([], [], lw=0, marker="o", ms=8, mfc="none", mec=RING_COLOR, mew=1.8)
        entries.append(("predictability", ring))
    return entries


def group_entries(scene: Scene) -> Entries:
    return [
        (shortened(name, 30), Line2D([], [], lw=0, marker=SHAPES[shape], ms=8, c=color, mew=0))
        for name, color, _, shape in scene.looks[:-1]
    ]


def add_key(ax: Axes, entries: Entries, size: tuple[float, float], above: float) -> float:
    """Centre the entries in as few rows as fit, and return where they end. All is in points."""
    if not entries:
        return above
    labels, handles = zip(*entries, strict=True)
    style: dict[str, Any] = {"fontsize": FONT_SIZE, "frameon": False, "borderaxespad": 0}
    style |= {"handlelength": 1.6, "handletextpad": 0.4, "columnspacing": 1.1}
    style |= {"loc": "lower center", "bbox_to_anchor": (0.5, above / size[1])}
    for columns in sorted({-(-len(labels) // rows) for rows in range(1, len(labels) + 1)})[::-1]:
        # A legend would drop a label that starts with an underscore.
        key = Legend(ax, handles, ["name"] * len(labels), ncols=columns, **style)
        for text, label in zip(key.get_texts(), labels, strict=True):
            text.set(text=label, color=INK, **as_text([label]))
        if size_of(key, ax)[0] <= size[0]:
            break
    ax.add_artist(key).set_in_layout(False)
    return above + FONT_SIZE * (0.4 + 1.5 * -(-len(labels) // columns))


def _round_down(value: float) -> float:
    """To one significant digit."""
    unit = 10 ** np.floor(np.log10(value))
    return float(np.floor(value / unit + 1e-9) * unit)
