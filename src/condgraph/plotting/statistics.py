"""Dot plots of what inference found: edges' intervals and variables' centralities."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from condgraph.core.errors import InputError, quoted, whole_number
from condgraph.core.meaning import SIGN_COLORS, signs, weight_name
from condgraph.plotting.canvas import MUTED, Target, as_text, panels, shortened, tidy
from condgraph.plotting.positions import checked
from condgraph.plotting.scene import INK

_INTERVALS = {
    ("low", "high"): "bootstrap interval",
    ("partial_low", "partial_high"): "confidence interval of the test",
}
_CENTRALITIES = ("strength", "expected_influence", "closeness", "betweenness", "predictability")


def plot_intervals(network: Any, ax: Target = None, *, top: int = 40) -> Axes:
    """Draw the strongest edges' weights with their intervals, and how often each was included.

    Parameters
    ----------
    network : Network, or the result of `bootstrap_edges`
        Without a bootstrap's intervals, those of the edges' tests are drawn.
    top : int
        How many edges to draw.

    Examples
    --------
    >>> import condgraph as cg
    >>> from matplotlib.figure import Figure
    >>> chain = cg.simulate.gaussian("chain", 3, 10).network
    >>> judged = chain.with_statistics(chain.edges().assign(low=-0.5, high=0.5))
    >>> len(plot_intervals(judged, Figure().subplots()).get_yticks())
    2
    """
    network = checked(getattr(network, "network", network))
    bounds = next((pair for pair in _INTERVALS if {*pair} <= {*network.edge_statistics}), None)
    if bounds is None:
        raise InputError(
            "This network has no intervals. Give the result of bootstrap_edges, or fit it with "
            "--bootstrap 1000."
        )
    edges = network.edges().head(whole_number(1, top, "top")).sort_values("weight", ascending=False)
    pairs = zip(edges["source"], edges["target"], strict=True)
    labels = [f"{shortened(a, 26)} \N{EN DASH} {shortened(b, 26)}" for a, b in pairs]
    (ax,) = panels(ax, _size(labels, 4.6))
    rows, colors = _rows(ax, labels), list(signs(network, edges).map(SIGN_COLORS))
    ax.hlines(rows, edges[bounds[0]], edges[bounds[1]], colors, linewidth=4, alpha=0.3)
    ax.scatter(edges["weight"], rows, 14, colors, zorder=3)
    ax.axvline(0, color=MUTED, linewidth=0.8)
    title = f"{weight_name(network).capitalize()}, with its {_INTERVALS[bounds]}"
    ax.set_xlabel(title + _note(len(edges), network.n_edges, "edges"), size=8)
    if "inclusion" in edges:
        right = ax.secondary_yaxis("right")
        right.set_yticks(rows, [f"{share:.0%}" for share in edges["inclusion"]])
        right.set_ylabel("Share of resamples that include the edge", size=8, color=MUTED)
        right.tick_params(length=0, labelsize=7, labelcolor=MUTED)
        right.spines[:].set_visible(False)
    return ax


def plot_centralities(
    table: pd.DataFrame, ax: Target = None, *, columns: Iterable[str] | None = None, top: int = 40
) -> list[Axes]:
    """Draw a panel per measure, with the variables in the order of the first.

    Parameters
    ----------
    table : DataFrame
        Indexed by name, such as the result of `node_table`.
    ax : list of Matplotlib axes, optional
        One for each measure.
    columns : list of str, optional
        By default strength, expected influence, closeness, betweenness and predictability.
    top : int
        How many variables to draw.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> table = pd.DataFrame({"strength": [0.2, 0.7]}, ["sleep", "mood"])
    >>> [ax.get_title() for ax in plot_centralities(table, Figure().subplots())]
    ['Strength']
    """
    if not isinstance(table, pd.DataFrame):
        raise InputError("Give a table indexed by name, such as node_table(network).")
    numeric = list(table.select_dtypes("number"))
    if columns is None:
        columns = [name for name in _CENTRALITIES if name in numeric] or list(map(str, numeric))
    columns = [columns] if isinstance(columns, str) else list(columns)
    if not columns or not set(columns) <= set(numeric):
        raise InputError(f"Choose columns among the table's numbers: {quoted(numeric, 12)}.")
    shown = table.sort_values(columns[0], ascending=False).head(whole_number(1, top, "top"))
    labels = [shortened(name) for name in shown.index]
    axes = panels(ax, _size(labels, 0.6 + 1.5 * len(columns)), len(columns))
    for panel, column in zip(axes, columns, strict=True):
        rows, values = _rows(panel, labels), shown[column]
        colors = list(np.where(values < 0, SIGN_COLORS["negative"], SIGN_COLORS["positive"]))
        panel.hlines(rows, 0, values, colors, linewidth=1, alpha=0.35)
        panel.scatter(values, rows, 14, colors, zorder=3)
        title = shortened(column).replace("_", " ").capitalize()
        panel.set_title(title, size=9, color=INK, **as_text([title]))
        panel.tick_params(labelleft=panel is axes[0])
        panel.locator_params("x", nbins=3)
    axes[0].set_xlabel(_note(len(shown), len(table), "variables").strip(), size=7, color=MUTED)
    return axes


def _size(labels: list[str], width: float) -> tuple[float, float]:
    longest = max(map(len, labels), default=0)
    return width + 0.06 * longest, min(max(0.9 + 0.16 * len(labels), 2.6), 60)


def _rows(ax: Axes, labels: list[str]) -> range:
    """Name a row for each label, from the top down."""
    rows = range(len(labels))
    tidy(ax, "x")
    ax.set_yticks(rows, labels, **as_text(labels))
    ax.set_ylim(max(len(labels), 1) - 0.3, -0.7)
    return rows


def _note(shown: int, total: int, things: str) -> str:
    return f"\nThe top {shown:,} of {total:,} {things}" if shown < total else ""
