"""A key of what each variable's short name stands for, beside a picture."""

import math
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from condgraph.core.errors import InputError
from condgraph.plotting.canvas import as_text, size_of
from condgraph.plotting.drawing import SHAPES
from condgraph.plotting.labels import shortened
from condgraph.plotting.scene import INK, Groups, as_groups, group_looks

_MOST = 300  # wordings
_LONGEST = 200  # letters
_LINE = 52  # letters
_PAD = 9  # points


def add_wordings(
    figure: Figure, wordings: "Mapping[str, str] | pd.Series[str]", *, groups: Groups = None
) -> Axes:
    """Widen a finished picture by a key of item wordings, in their order or by group.

    Parameters
    ----------
    figure : Matplotlib figure
        Such as `plot_network(network).figure`. Whatever it holds keeps its size.
    wordings : mapping or Series
        From each name to its text, for up to 300 variables. None stands for no text.
    groups : mapping, Series or list, optional
        Those of the picture. Each gets a heading with its colour.

    Returns
    -------
    matplotlib.axes.Axes
        The key's.

    Raises
    ------
    InputError
        If there are no wordings, or too many.

    Examples
    --------
    >>> key = add_wordings(Figure(), {"PHQ3": "Trouble sleeping"})
    >>> [text.get_text() for text in key.texts]
    ['PHQ3', 'Trouble sleeping']
    """
    if not isinstance(figure, Figure):
        raise InputError("Give the picture's figure, such as plot_network(network).figure.")
    given = as_wordings(wordings)
    texts = given.dropna()
    if not 0 < len(texts) <= _MOST:
        raise InputError(
            f"A key holds 1 to {_MOST} wordings, not {len(texts):,}. Give fewer, or none."
        )
    group = as_groups(groups, given.index)[given.notna().to_numpy()]
    looks, font = group_looks(group.categories), 8 if len(texts) <= 60 else 6.5
    names, entries = shortened(texts.index, 24), list[tuple[Any, str, list[str]]]()
    for code in sorted(set(group.codes), key=lambda code: (code < 0, code)):
        if groups is not None:
            entries.append((looks[code], "", textwrap.wrap(looks[code].name or "Other", _LINE)))
        for j in np.flatnonzero(group.codes == code):
            entries.append((None, names[j], textwrap.wrap(texts.iloc[j], _LINE) or [""]))

    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine("none")
    (width, height), held = 72 * figure.get_size_inches(), list(figure.axes)
    key = figure.add_axes((0, 0, 1, 1))
    key.set_axis_off()
    heights = font * np.array(
        [0.25 + 1.2 * len(lines) + 0.5 * bool(look) for look, _, lines in entries]
    )
    columns = _columns(heights, [bool(look) for look, *_ in entries], height - 2 * _PAD)
    tallest = max(heights[own].sum() for own in columns)
    style: dict[str, Any] = {"size": font, "color": INK, "va": "top", "linespacing": 1.2}
    style |= as_text([*names, *texts, *(look.name for look in looks)])
    left = _PAD / 2
    for own in columns:
        drawn = [key.text(left, 0, entries[k][1], weight="bold", **style) for k in own]
        indent = max(size_of(text, key)[0] for text in drawn) + 0.7 * font
        top, right = tallest / 2, left
        for k, name in zip(own, drawn, strict=True):
            look, _, lines = entries[k]
            name.set_y(top)
            x, y = (left + 1.4 * font, top - 0.5 * font) if look else (left + indent, top)
            text = key.text(x, y, "\n".join(lines), weight="bold" if look else None, **style)
            if look:
                key.plot(
                    left + font / 2, y - 0.45 * font, SHAPES[look.shape], c=look.color, ms=font
                )
            top, right = top - heights[k], max(right, x + 1.03 * size_of(text, key)[0])
        left = right + _PAD

    share, taller = width / (width + left), max(height, tallest + 2 * _PAD)
    figure.set_size_inches((width + left) / 72, taller / 72)
    scale, rise = np.array([share, height / taller]), (1 - height / taller) / 2
    for part in figure.subfigs:  # whose axes are placed relative to them
        part.bbox_relative.set_points(part.bbox_relative.get_points() * scale + (0, rise))
    for each in held:
        if each.figure is figure:
            corner, size = np.reshape(each.get_position(original=True).bounds, (2, 2)) * scale
            each.set_position((corner[0], corner[1] + rise, *size))
    key.set_position((share, 0, 1 - share, 1))
    key.set(xlim=(0, left), ylim=(-taller / 2, taller / 2))
    return key


def as_wordings(wordings: object) -> "pd.Series[str]":
    """Printable texts by name, each on one line."""
    if not isinstance(wordings, Mapping | pd.Series):
        raise InputError('Give wordings by name, as in {"PHQ3": "Trouble sleeping"}.')
    texts = {str(name): str(text) for name, text in wordings.items() if pd.notna(text)}
    lines = shortened((" ".join(text.split()) for text in texts.values()), _LONGEST)
    names = list(dict.fromkeys(map(str, wordings.keys())))
    return pd.Series(lines, list(texts), dtype=object).reindex(names)


def _columns(heights: Any, is_heading: list[bool], room: float) -> list[Any]:
    """The entries of each of as few, even columns as nearly fit. None ends on a heading."""
    count = math.ceil(heights.sum() / (1.25 * room))
    cuts = np.searchsorted(heights.cumsum(), heights.sum() * np.arange(1, count) / count) + 1
    cuts = np.unique([cut - is_heading[cut - 1] for cut in cuts]).astype(int)
    return [own for own in np.split(np.arange(len(heights)), cuts) if len(own)]
