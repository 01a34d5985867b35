"""The chart of centralities: of one network, by its variables' groups, or of several networks."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from condgraph.core.errors import InputError, quoted, whole_number
from condgraph.core.meaning import SIGN_COLORS
from condgraph.plotting.canvas import FAINT, MUTED, Target, as_text, panels
from condgraph.plotting.drawing import SHAPES
from condgraph.plotting.labels import shortened
from condgraph.plotting.rows import (
    add_legend,
    measure_title,
    named_rows,
    series_style,
    size_for,
    top_note,
)
from condgraph.plotting.scene import INK, Groups, as_groups, group_looks

_LAGGED = ("in_strength", "out_strength", "strength", "expected_influence")
_PLAIN = ("strength", "expected_influence", "closeness", "betweenness", "predictability")
_BRIDGING = (
    *("strength", "expected_influence"),
    *("bridge_strength", "bridge_expected_influence", "predictability"),
)


def plot_centralities(
    table: pd.DataFrame | Mapping[str, pd.DataFrame],
    ax: Target = None,
    *,
    columns: Iterable[str] | None = None,
    groups: Groups = None,
    top: int = 40,
) -> list[Axes]:
    """Draw a panel per measure, with the variables in the order of the first.

    Parameters
    ----------
    table : DataFrame, or mapping from title to DataFrame
        Indexed by name, such as the result of `node_table`. Several are drawn over each other.
    ax : Matplotlib figure, or a list of axes with one for each measure, optional
    columns : list of str, optional
        By default strength, expected influence, closeness, betweenness and predictability. With
        `groups`, bridge strength and bridge expected influence replace the two that follow paths.
    groups : mapping, Series or list, optional
        As for `plot_network`, such as the table's `community`. Each becomes a block of rows.
    top : int
        How many variables to draw.

    Returns
    -------
    list of matplotlib.axes.Axes

    Raises
    ------
    InputError
        If `columns` are not among the table's columns of numbers.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> table = pd.DataFrame({"strength": [0.2, 0.7]}, ["sleep", "mood"])
    >>> [ax.get_title() for ax in plot_centralities(table, Figure().subplots())]
    ['Strength']
    """
    tables = dict(table) if isinstance(table, Mapping) else {"": table}
    if not tables or not all(isinstance(each, pd.DataFrame) for each in tables.values()):
        raise InputError("Give a table indexed by name, such as node_table(network).")
    whole = pd.concat(tables.values())
    usual = _LAGGED if _LAGGED[0] in whole else _PLAIN if groups is None else _BRIDGING
    columns = _columns(whole, columns, usual)
    ranking = whole[columns[0]].groupby(level=0, sort=False).mean()
    group = pd.Series(as_groups(groups, ranking.index.map(str)), ranking.index)
    names = ranking.sort_values(ascending=False, kind="stable").index[: whole_number(1, top, "top")]
    group = group[names].sort_values(kind="stable")
    names, codes, labels = group.index, group.cat.codes.to_numpy(), shortened(group.index)
    blocks = np.flatnonzero(np.diff(codes, prepend=-2))
    block_names = shortened(("" if pd.isna(name) else name for name in group.iloc[blocks]), 24)

    width, height = size_for(
        labels, 0.6 + 1.4 * len(columns) + 0.06 * len(max(["", *block_names], key=len))
    )
    axes = panels(ax, (width, height + 0.3 * (len(tables) > 1)), len(columns))
    looks = group_looks(group.cat.categories)
    for panel, column in zip(axes, columns, strict=True):
        rows = np.array(named_rows(panel, labels))
        values = np.array(
            [each.reindex(names, columns=[column])[column] for each in tables.values()], float
        )
        if len(tables) > 1:
            _series(panel, rows, values)
        elif groups is None:
            colors = np.where(values[0] < 0, SIGN_COLORS["negative"], SIGN_COLORS["positive"])
            panel.hlines(rows, 0, values[0], list(colors), linewidth=1, alpha=0.35)
            panel.scatter(values[0], rows, 14, list(colors), zorder=3)
        else:
            panel.hlines(rows, 0, values[0], MUTED, linewidth=0.8, alpha=0.5)
            for own in np.split(rows, blocks[1:]):
                look = looks[codes[own[0]]]
                rim: dict[str, Any] = {"edgecolors": INK, "linewidths": 0.4, "zorder": 3}
                panel.scatter(values[0, own], own, 24, look.color, marker=SHAPES[look.shape], **rim)
        for start in blocks[1:]:
            panel.axhline(start - 0.5, color=FAINT, linewidth=1)
        title = measure_title(column).replace("Bridge expected ", "Bridge expected\n")
        panel.set_title(title, size=9, color=INK, **as_text([title]))
        panel.tick_params(labelleft=panel is axes[0])
        panel.locator_params("x", nbins=3)
        panel.margins(x=0.12)
    if groups is not None:
        right = axes[-1].secondary_yaxis("right")
        middles = (blocks + np.append(blocks[1:], len(names)) - 1) / 2
        right.set_yticks(middles, block_names, **as_text(block_names))
        right.tick_params(length=0, labelsize=8, labelcolor=INK, pad=8)
        right.spines[:].set_visible(False)
    if len(tables) > 1:
        keys = [Line2D([], [], lw=0, ms=4.5, **series_style(k)) for k in range(len(tables))]
        entries = zip(shortened(tables, 30), keys, strict=True)
        add_legend(axes[0].figure, entries, loc="outside lower center", ncols=min(len(keys), 4))
    note = top_note(len(names), len(ranking), "variables").strip()
    axes[0].set_xlabel(note, size=7, color=MUTED)
    return axes


def _series(ax: Axes, rows: Any, values: Any) -> None:
    """Each network's value, and a line across them."""
    ax.hlines(rows, np.fmin.reduce(values), np.fmax.reduce(values), MUTED, linewidth=0.8)
    drawn = np.isfinite(values).any(axis=1)
    # Equal values would hide each other.
    shifts = (drawn.cumsum() - (drawn.sum() + 1) / 2) * min(0.16, 0.6 / len(values))
    for index, own in enumerate(values):
        ax.plot(own, rows + shifts[index], lw=0, ms=4, **series_style(index))


def _columns(table: pd.DataFrame, given: Iterable[str] | None, usual: Iterable[str]) -> list[str]:
    numeric = list(table.select_dtypes("number"))
    if given is None:
        given = [name for name in usual if name in numeric] or list(map(str, numeric))
        # Closeness is 0 throughout a disconnected network, and influence where edges have no sign.
        if (
            "closeness" in given
            and "component_closeness" in numeric
            and not table["closeness"].all()
        ):
            given[given.index("closeness")] = "component_closeness"
        given = [name for name in given if table[name].any()] or given[:1]
    columns = [given] if isinstance(given, str) else list(given)
    if not columns or not set(columns) <= set(numeric):
        raise InputError(f"Choose columns among the table's numbers: {quoted(numeric, 12)}.")
    return columns
