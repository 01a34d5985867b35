"""Pictures as files, drawn without pyplot, so with no window and no figure left open."""

import warnings
from collections.abc import Callable
from typing import Any, BinaryIO

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.text import Text

from condgraph.plotting.canvas import MUTED, lacks_font

# Text stays editable, and the same network gives the same bytes.
_SETTINGS: Any = {"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "condgraph"}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_USUAL_SIDE, _LONGEST_SIDE = 3000, 8000  # pixels
_NO_FONT = "No installed font has every letter. Install Noto Sans, or write .svg or .html."


def write_image(
    draw: Callable[[Figure], object],
    stream: BinaryIO,
    kind: str,
    size: tuple[float, float] | None,
    dpi: int | None,
) -> None:
    with rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(size)
        draw(figure)
        # An SVG's letters are drawn by its viewer, with the viewer's fonts.
        if kind != "svg" and lacks_font(text.get_text() for text in figure.findobj(Text)):
            figure.text(0.005, 0.995, _NO_FONT, size=7, color=MUTED, va="top")
        side = max(figure.get_size_inches())
        resolution = min(dpi, _LONGEST_SIDE / side) if dpi else min(300, _USUAL_SIDE / side)
        figure.savefig(stream, format=kind, dpi=resolution, metadata=_UNDATED.get(kind))
