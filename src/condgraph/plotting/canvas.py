"""What the Matplotlib pictures share: axes to draw on, a plain style, and names as text."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError
from condgraph.plotting.scene import INK

Target: TypeAlias = Axes | Sequence[Axes] | Figure | None

MUTED, FAINT = "#66707c", "#e3e7ec"


def panels(ax: Target, size: tuple[float, float], count: int = 1, rows: int = 1) -> list[Axes]:
    """The user's axes; or new ones, on their empty figure or on pyplot's.

    A figure that still has the default size takes this one, in inches.
    """
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure()
    if isinstance(ax, Figure):
        if list(ax.get_size_inches()) == list(rcParams["figure.figsize"]):
            ax.set_size_inches(size)
        ax.set_layout_engine("compressed")
        return [ax.add_subplot(rows, -(-count // rows), 1 + index) for index in range(count)]
    given = list(np.ravel(np.array(ax, dtype=object)))
    if len(given) != count or not all(isinstance(each, Axes) for each in given):
        raise InputError(f"This picture needs {count} Matplotlib axes as ax. Or leave ax out.")
    return given


def tidy(ax: Axes, grid: Any) -> None:
    """Take the box and the tick marks away, and put a faint grid behind the data."""
    ax.spines[:].set_visible(False)
    ax.tick_params(which="both", length=0, labelsize=8, labelcolor=INK)
    ax.grid(axis=grid, color=FAINT, linewidth=0.7)
    ax.set_axisbelow(True)


def size_of(artist: Artist, ax: Axes) -> Floats:
    """Its width and height in points. The figure's own renderer would allocate a page each time."""
    dpi = ax.figure.dpi
    box = artist.get_window_extent(RendererAgg(1, 1, dpi))  # type: ignore[no-untyped-call]
    return np.array(box.size) * 72 / dpi


def as_text(texts: Iterable[str]) -> dict[str, Any]:
    """Text properties under which these are drawn letter for letter, and never as mathematics."""
    families = [*rcParams["font.family"], *_fallbacks(texts)[0]]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def lacks_font(texts: Iterable[str]) -> bool:
    """Whether some letter is in no installed font."""
    return bool(_fallbacks(texts)[1])


def _fallbacks(texts: Iterable[str]) -> tuple[list[str], set[int]]:
    """Installed fonts for the letters that the default lacks, and the letters left over."""
    needed = {ord(letter) for letter in set("".join(texts)) if not letter.isascii()}
    needed -= _letters(font_manager.findfont(font_manager.FontProperties()))
    families = []
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.name):
        plain = (font.style, font.weight) == ("normal", 400) and "Last Resort" not in font.name
        if needed and plain and needed & _letters(font.fname):
            families.append(font.name)
            needed -= _letters(font.fname)
    return families, needed


@cache
def _letters(font_file: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(font_file).get_charmap())
