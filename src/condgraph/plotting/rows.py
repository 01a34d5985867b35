"""What the charts with a named row for each edge or variable share."""

from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.legend import Legend

from condgraph.plotting.canvas import as_text, tidy
from condgraph.plotting.labels import shortened
from condgraph.plotting.scene import INK

# Okabe and Ito's colours, for colour-blind readers. The markers tell series apart in grey, too.
_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#1c2430", "#56b4e9", "#d55e00")
_MARKERS = "os^Dv"


def series_style(index: int) -> dict[str, Any]:
    """The colour and marker of one of several groups or measures."""
    return {"color": _COLORS[index % len(_COLORS)], "marker": _MARKERS[index % len(_MARKERS)]}


def pair_labels(
    pairs: Iterable[Sequence[str]], longest: int = 26, directed: bool = False
) -> list[str]:
    """A label for each edge's two ends, or for each single name."""
    pairs = list(pairs)
    names = list(dict.fromkeys(name for pair in pairs for name in pair))
    short = dict(zip(names, shortened(names, longest), strict=True))
    joint = " \N{RIGHTWARDS ARROW} " if directed else " \N{EN DASH} "
    return [joint.join(short[name] for name in pair) for pair in pairs]


def measure_title(measure: object) -> str:
    return shortened([measure])[0].replace("_", " ").capitalize()


def size_for(labels: list[str], width: float) -> tuple[float, float]:
    """In inches, with `width` for the data."""
    longest = max(map(len, labels), default=0)
    return width + 0.06 * longest, min(max(0.9 + 0.16 * len(labels), 2.6), 60)


def named_rows(ax: Axes, labels: list[str]) -> range:
    """Name a row for each label, from the top down."""
    rows = range(len(labels))
    tidy(ax, "x")
    ax.set_yticks(rows, labels, **as_text(labels))
    ax.set_ylim(max(len(labels), 1) - 0.3, -0.7)
    return rows


def top_note(shown: int, total: int, things: str) -> str:
    return f"\nThe top {shown:,} of {total:,} {things}" if shown < total else ""


def add_legend(
    owner: Axes | Figure | SubFigure, entries: Iterable[tuple[str, Artist]], **style: Any
) -> Legend:
    """A legend of users' names, which Matplotlib would drop if they start with an underscore."""
    labels, handles = zip(*entries, strict=True)
    style = {"fontsize": 8, "frameon": False, "handletextpad": 0.4, "columnspacing": 1.2} | style
    legend = owner.legend(handles, ["name"] * len(labels), **style)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, color=INK, **as_text([label]))
    return legend
