"""The picture of a comparison: each group's network, their difference, and its tests."""

import math
from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import sparse

from condgraph.core.errors import InputError, whole_number
from condgraph.core.meaning import LEVEL, weight_name
from condgraph.core.network import Network
from condgraph.core.wording import printable
from condgraph.plotting import positions
from condgraph.plotting.canvas import MUTED, Target, as_text, panels
from condgraph.plotting.labels import shortened
from condgraph.plotting.network import plot_network
from condgraph.plotting.rows import add_legend, named_rows, pair_labels, series_style
from condgraph.plotting.scene import INK, largest_weight

_MOST_PANELS = 9


@runtime_checkable
class Compared(Protocol):
    """What is drawn of the result of `compare_networks`."""

    @property
    def networks(self) -> Mapping[str, Network]: ...
    @property
    def tests(self) -> pd.DataFrame: ...
    def edges(self) -> pd.DataFrame: ...


def plot_comparison(
    comparison: object,
    ax: Target = None,
    *,
    top: int = 15,
    title: str | None = None,
    **options: Any,
) -> list[Axes]:
    """Draw the groups' networks on one layout and scale, and the edges in which they differ most.

    Those edges are charted with their corrected p-values. For two groups they are also drawn as a
    network, of the second's weights minus the first's, dashed unless they differ at 0.05.

    Parameters
    ----------
    comparison : the result of `compare_networks`
    ax : Matplotlib figure, optional
    top : int
        How many of the largest differences to show.
    title : str, optional
    **options
        Those of `plot_network`.

    Returns
    -------
    list of matplotlib.axes.Axes
        Of up to nine groups, any difference, and the chart.

    Raises
    ------
    InputError
        If it is no comparison, or an option does not fit the variables.

    Examples
    --------
    >>> import condgraph as cg
    >>> from matplotlib.figure import Figure
    >>> a, b = np.random.default_rng(0).normal(size=(2, 300, 3))
    >>> result = cg.compare_networks(a, b.cumsum(1), alpha=0.1, n_permutations=59)
    >>> plot_comparison(result, Figure())[2].get_title()
    'Difference: 2 minus 1'
    """
    if not isinstance(comparison, Compared):
        raise InputError(
            "Give the result of compare_networks. For other networks, use plot_networks."
        )
    if isinstance(ax, Axes) or np.ndim(np.array(ax, object)):
        raise InputError("A comparison has several panels. Give an empty figure as ax, or none.")
    networks, edges = dict(comparison.networks), comparison.edges()
    shown, first = edges.head(whole_number(1, top, "top")), next(iter(networks.values()))
    titles, is_pair = shortened(networks, 30), len(networks) == 2
    if options.get("layout") is None:
        seed = options.get("random_state", 0)
        options["layout"] = positions.layout(*networks.values(), random_state=seed)
    options["max_weight"] = options.get("max_weight") or largest_weight(networks.values())

    count = min(len(networks), _MOST_PANELS)
    rows = math.ceil(count / 3)
    columns, letters = math.ceil(count / rows), sum(map(len, shortened(first.names, 80)))
    side = math.sqrt(min(11 + 0.35 * len(first.names) + 0.04 * letters, 80))
    lower = max(0.9 * side * is_pair, 1.3 + 0.17 * len(shown), 2.4)
    (whole,) = panels(ax, (1.1 * side * columns, 0.9 * side * rows + lower))
    figure: Any = whole.figure
    whole.remove()
    figure.set_layout_engine("constrained")
    above, below = figure.subfigures(2, height_ratios=[0.9 * side * rows, lower])
    axes = [above.add_subplot(rows, columns, 1 + index) for index in range(count)]
    parts = (
        below.subfigures(1, 2) if is_pair else below.subfigures(1, 3, width_ratios=[1, 3, 1])[1:2]
    )
    axes += [part.subplots() for part in parts]
    if title:
        figure.suptitle(printable(title), color=INK, **as_text([title]))
    if count < len(networks):
        above.suptitle(f"The first {count} of {len(networks)} groups", size=8, color=MUTED)
    headings = [*titles[:count], *[f"Difference: {titles[1]} minus {titles[0]}"] * is_pair]
    for each, heading in zip(axes, headings, strict=False):
        each.set_title(heading, size=10, pad=12, color=INK, **as_text([heading]))
        each.set_axis_off()
    _chart(axes[-1], shown, len(edges), titles, comparison.tests["pvalue"], weight_name(first))
    for each, network in zip(axes[:count], networks.values(), strict=False):
        plot_network(network, each, **options)
    if is_pair:
        _difference(axes[2], first.names, shown, options)
    return axes


def _difference(ax: Axes, names: tuple[str, ...], edges: pd.DataFrame, options: Any) -> None:
    ends = [pd.Index(names).get_indexer(pd.Index(edges[end])) for end in ("source", "target")]
    change = (edges.iloc[:, 3] - edges.iloc[:, 2]).to_numpy()
    half: Any = sparse.csr_array((change, (ends[0], ends[1])), (len(names), len(names)))
    network = Network(names, sparse.csr_array(half + half.T)).with_statistics(edges)
    plot_network(network, ax, **options | {"min_weight": 0, "max_edges": len(edges)})
    is_found = network.edges()["pvalue"].to_numpy() <= LEVEL
    lines = ax.collections[0]  # the strongest edges are drawn last
    drawn = is_found[: len(lines.get_paths())][::-1]
    lines.set_linestyle(["solid" if found else (0, (2, 1)) for found in drawn] or "solid")
    note = f"The largest differences. Dashed: not significant at {LEVEL:g}, corrected."
    ax.text(0.5, 1, note, size=7, color=MUTED, ha="center", va="bottom", transform=ax.transAxes)


def _chart(
    ax: Axes, edges: pd.DataFrame, total: int, titles: list[str], tests: Any, weight: str
) -> None:
    rows = named_rows(ax, pair_labels(edges[["source", "target"]].to_numpy()))
    weights = edges.iloc[:, 2 : 2 + len(titles)].to_numpy().T
    ax.axvline(0, color=MUTED, linewidth=0.6)
    ax.hlines(rows, weights.min(axis=0), weights.max(axis=0), MUTED, linewidth=1)
    dots = [ax.plot(own, rows, lw=0, ms=4.5, **series_style(k))[0] for k, own in enumerate(weights)]
    place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "borderaxespad": 0}
    add_legend(ax, zip(titles, dots, strict=True), ncols=min(len(titles), 6), **place)
    right = ax.secondary_yaxis("right")
    right.set_yticks(rows, [p_value(value) for value in edges["pvalue"]])
    right.tick_params(length=0, labelsize=8, labelcolor=MUTED)
    for label, value in zip(right.get_yticklabels(), edges["pvalue"], strict=True):
        if value <= LEVEL:
            label.set(color=INK, weight="bold")
    right.set_ylabel("p, corrected for all pairs", size=8, color=MUTED)
    right.spines[:].set_visible(False)
    part = f": the top {len(edges):,} of {total:,} differences" * (len(edges) < total)
    overall = f"Structure: p = {p_value(tests['structure'])}. "
    overall += f"Global strength: p = {p_value(tests['strength'])}."
    ax.set_xlabel(f"{weight.capitalize()}{part}\n{overall}", size=8, linespacing=1.6)


def p_value(value: float) -> str:
    """With three decimals, or as many as it needs."""
    return f"{value:.{max(3, -math.floor(math.log10(value)))}f}"
