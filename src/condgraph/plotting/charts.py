"""Charts of a network: its heat map, penalty path, selection curve and intervals."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from condgraph.core.errors import InputError, number_at_least, whole_number
from condgraph.core.meaning import SIGN_COLORS, is_categorical, signs, weight_name
from condgraph.core.network import Network, as_network
from condgraph.core.report import Report
from condgraph.core.wording import number_of
from condgraph.plotting.canvas import MUTED, Target, as_text, panels, tidy
from condgraph.plotting.labels import shortened
from condgraph.plotting.rows import named_rows, pair_labels, size_for, top_note
from condgraph.plotting.scene import INK, Groups, as_groups

_SCALE = ["#7d2506", SIGN_COLORS["negative"], "white", SIGN_COLORS["positive"], "#0b2c52"]
_NAMED = 110  # variables, beyond which their names would be too small to read
_CHOSEN_LINE: dict[str, Any] = {"color": INK, "linewidth": 0.8, "linestyle": (0, (4, 3))}
_SCORES = {"EBIC": "EBIC", "cross-validation": "Held-out score", "StARS": "Instability"}
_INTERVALS = {
    ("low", "high"): "bootstrap interval",
    ("partial_low", "partial_high"): "confidence interval of the test",
}


def plot_heatmap(
    network: object,
    ax: Target = None,
    *,
    groups: Groups = None,
    cluster: bool = True,
    max_weight: float | None = None,
    max_variables: int = 500,
) -> Axes:
    """Draw the weights, such as partial correlations, as a heat map. White means no edge.

    Parameters
    ----------
    network : Network or fitted estimator
    ax : Matplotlib axes or figure, optional
    groups : mapping, Series or list, optional
        As for `plot_network`. Each group becomes a block.
    cluster : bool
        Put strongly joined variables side by side. If False, keep the input's order.
    max_weight : float, optional
        The weight of the darkest colour, by default the largest.
    max_variables : int
        Show only this many, the strongest, and say so.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the groups do not fit the variables, or a limit is out of range.

    Examples
    --------
    >>> import condgraph as cg
    >>> from matplotlib.figure import Figure
    >>> ax = plot_heatmap(cg.simulate.gaussian("chain", 3, 10).network, Figure().subplots())
    >>> ax.images[0].get_array().shape
    (3, 3)
    """
    network = as_network(network, may_be_directed=True)
    names = pd.Index(network.names)
    group = as_groups(groups, names)
    strongest = np.argsort(-network.skeleton.sum(axis=1), kind="stable")
    order = np.sort(strongest[: whole_number(1, max_variables, "max_variables")])
    if cluster and len(order) > 2:
        sizes = abs(network.weights[order][:, order].toarray())
        sizes = np.maximum(sizes, sizes.T)
        tree = hierarchy.linkage(squareform(sizes.max() - sizes, checks=False), "average")
        order = order[hierarchy.leaves_list(tree)]
    order = order[np.argsort(group.codes[order], kind="stable")]
    matrix = network.weights[order][:, order].toarray()
    top = (abs(matrix).max() or 1) if max_weight is None else max_weight
    top = number_at_least(1e-300, top, "max_weight", "or leave it out")

    labels = shortened(names[order], 30) if len(order) <= _NAMED else []
    side = min(2.6 + 0.1 * len(order), 10) + 0.06 * max(map(len, labels), default=0)
    (ax,) = panels(ax, (side + 0.9, side))
    colors = LinearSegmentedColormap.from_list("weights", _SCALE, 255)
    image = ax.imshow(matrix, cmap=colors, norm=Normalize(-top, top), interpolation="none")
    bar = ax.figure.colorbar(image, ax=ax, shrink=0.5, aspect=25)
    unsigned = ", unsigned at a category" * any(is_categorical(network))
    bar.set_label(weight_name(network).capitalize() + unsigned, size=8)
    bar.outline.set_visible(False)
    bar.ax.tick_params(labelsize=8, length=2)

    ticks = np.arange(len(labels), dtype=float)
    starts = np.flatnonzero(np.diff(group.codes[order], prepend=-2))
    if not labels and groups is not None:
        ticks = (starts + np.append(starts[1:], len(order)) - 1) / 2
        labels = shortened(("" if pd.isna(name) else name for name in group[order][starts]), 30)
    if network.directed:
        ax.set_ylabel("Predictor", size=8)
        ax.set_xlabel("Predicted variable", size=8)
    else:
        ax.axline((0, 0), slope=1, color=MUTED, linewidth=0.5)
    for start in starts[1:]:
        ax.axhline(start - 0.5, color=MUTED, linewidth=0.5)
        ax.axvline(start - 0.5, color=MUTED, linewidth=0.5)
    style = {"size": min(8, 520 / max(len(labels), 1)), **as_text(labels)}
    ax.set_xticks(ticks, labels, rotation=90, **style)
    ax.set_yticks(ticks, labels, **style)
    ax.tick_params(length=0)
    ax.spines[:].set(color=MUTED, linewidth=0.5)
    if len(order) < len(names):
        note = f"Showing the strongest {len(order):,} of {len(names):,} variables."
        ax.set_xlabel(f"{ax.get_xlabel()}\n{note}".strip(), size=7, color=MUTED)
    return ax


def plot_path(
    path: Iterable[object],
    chosen: object = None,
    ax: Target = None,
    *,
    max_edges: int = 500,
) -> Axes:
    """Draw each edge's weight against the penalty.

    Parameters
    ----------
    path : list of Network
        The result of an estimator's `path`.
    chosen : Network or fitted estimator, optional
        A fit of the same data. Its penalty is marked, the edges that it lacks are grey, and its
        selection curve, if it has one, is drawn above.
    ax : Matplotlib axes, optional
        A pair for the curve and the path, or one for the path alone. The path's are returned.
    max_edges : int
        Draw only this many, the strongest, and say so.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the path has fewer than two penalties above 0.

    Examples
    --------
    >>> import condgraph as cg
    >>> from matplotlib.figure import Figure
    >>> walk = np.random.default_rng(0).normal(size=(200, 4)).cumsum(axis=1)
    >>> model = cg.GraphicalLasso(select="ebic").fit(walk)
    >>> plot_path(model.path(walk), model.network_, Figure().subplots()).get_ylabel()
    'Partial correlation'
    """
    networks = list(map(as_network, path)) if isinstance(path, Iterable) else []
    by_alpha = {n.report.alpha: n for n in networks if n.report.alpha}
    if len(by_alpha) < 2:
        raise InputError("A path needs two or more penalties above 0. Give estimator.path(data).")
    columns = {alpha: _by_pair(by_alpha[alpha]) for alpha in sorted(by_alpha)}
    weights = pd.concat(columns, axis=1).fillna(0)
    peaks = weights.abs().max(axis=1)
    shown = weights.loc[peaks.nlargest(whole_number(1, max_edges, "max_edges")).index[::-1]]
    ends = shown.index.to_frame(index=False).assign(weight=shown.sum(axis=1).to_numpy())
    colors = signs(networks[0], ends).map(SIGN_COLORS)
    report = Report()
    if chosen is not None:
        chosen = as_network(chosen)
        report = chosen.report
        colors = colors.where(shown.index.isin(_by_pair(chosen).index), "#b9c0c9")

    if not (report.selection or {}).get("scores") or isinstance(ax, Axes):
        (ax,) = panels(ax, (6, 3.8))
    else:
        above, ax = panels(ax, (6, 5.4), count=2, rows=2)
        above.sharex(ax)
        plot_selection(chosen, above).set_xlabel("")
    lines = [np.column_stack([shown.columns, row]) for row in shown.to_numpy()]
    ax.add_collection(LineCollection(lines, colors=list(colors), linewidths=0.9, alpha=0.75))
    ax.set_ylabel(weight_name(networks[0]).capitalize(), size=9)
    _penalty_axis(ax, networks[0])
    if len(shown) < len(weights):
        note = f"\nShowing the strongest {len(shown):,} of {len(weights):,} edges."
        ax.set_xlabel(ax.get_xlabel() + note)
    if report.alpha:
        ax.axvline(report.alpha, **_CHOSEN_LINE)
    ax.autoscale()
    return ax


def plot_selection(network: object, ax: Target = None) -> Axes:
    """Draw the score of each penalty that EBIC, cross-validation or StARS tried, and the choice.

    Parameters
    ----------
    network : Network or fitted estimator
    ax : Matplotlib axes or figure, optional

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If no single penalty was chosen by scores.

    Examples
    --------
    >>> import condgraph as cg
    >>> from matplotlib.figure import Figure
    >>> walk = np.random.default_rng(0).normal(size=(200, 4)).cumsum(axis=1)
    >>> plot_selection(cg.learn_network(walk, select="ebic"), Figure().subplots()).get_ylabel()
    'EBIC'
    """
    network = as_network(network)
    selection, alpha = network.report.selection or {}, network.report.alpha
    alphas, scores = (
        np.array(selection.get("alphas", ())),
        np.array(selection.get("scores", ()), float),
    )
    if not len(scores):
        raise InputError(
            "This network has no selection curve, because no single penalty was chosen by scores. "
            'Fit it with select="cv" or "stars", or for continuous data with "ebic".'
        )
    if alpha is None or len(alphas) != len(scores) or not (alphas > 0).any():
        raise InputError("The network's record of its selection is damaged. Fit it again.")
    (ax,) = panels(ax, (6, 3.2))
    ax.plot(alphas, scores, "o-", color=MUTED, markersize=2.5, linewidth=1)
    if most_unstable := selection.get("threshold"):  # of StARS
        ax.axhline(most_unstable, color=MUTED, linewidth=0.8, linestyle=":")
    choice = f"Chosen: {alpha:.3g}, with {number_of(network.n_edges, 'edge')}"
    line = ax.axvline(alpha, **_CHOSEN_LINE)
    ax.legend([line], [choice], fontsize=8, edgecolor="none")
    ax.set_ylabel(_SCORES.get(selection.get("selector", ""), "Score"), size=9)
    ax.ticklabel_format(axis="y", useOffset=False)
    _penalty_axis(ax, network)
    return ax


def _by_pair(network: Network) -> "pd.Series[float]":
    return network.edges().set_index(["source", "target"])["weight"]


def _penalty_axis(ax: Axes, network: Network) -> None:
    is_threshold = network.report.threshold is not None or network.report.forward is not None
    ax.set_xlabel("Threshold" if is_threshold else "Penalty", size=9)
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    tidy(ax, "both")


def plot_intervals(network: object, ax: Target = None, *, top: int = 40) -> Axes:
    """Draw the strongest edges' weights with their intervals, and how often each was included.

    Parameters
    ----------
    network : Network, fitted estimator, or the result of `bootstrap_edges`
        Without a bootstrap's intervals, those of the edges' tests are drawn.
    ax : Matplotlib axes or figure, optional
    top : int
        How many edges to draw.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the network has no intervals.

    Examples
    --------
    >>> import condgraph as cg
    >>> from matplotlib.figure import Figure
    >>> chain = cg.simulate.gaussian("chain", 3, 10).network
    >>> judged = chain.with_statistics(chain.edges().assign(low=-0.5, high=0.5))
    >>> len(plot_intervals(judged, Figure().subplots()).get_yticks())
    2
    """
    network = as_network(network, may_be_directed=True)
    bounds = next((pair for pair in _INTERVALS if {*pair} <= {*network.edge_statistics}), None)
    if bounds is None:
        raise InputError(
            "This network has no intervals. Give the result of bootstrap_edges, or fit it with "
            "--bootstrap 1000."
        )
    edges = network.edges().head(whole_number(1, top, "top")).sort_values("weight", ascending=False)
    labels = pair_labels(edges[["source", "target"]].to_numpy(), directed=network.directed)
    (ax,) = panels(ax, size_for(labels, 4.6))
    rows, colors = named_rows(ax, labels), list(signs(network, edges).map(SIGN_COLORS))
    ax.hlines(rows, edges[bounds[0]], edges[bounds[1]], colors, linewidth=4, alpha=0.3)
    ax.scatter(edges["weight"], rows, 14, colors, zorder=3)
    ax.axvline(0, color=MUTED, linewidth=0.8)
    title = f"{weight_name(network).capitalize()}, with its {_INTERVALS[bounds]}"
    ax.set_xlabel(title + top_note(len(edges), network.n_edges, "edges"), size=8)
    if "inclusion" in edges:
        right = ax.secondary_yaxis("right")
        right.set_yticks(rows, [f"{share:.0%}" for share in edges["inclusion"]])
        right.set_ylabel("Share of resamples that include the edge", size=8, color=MUTED)
        right.tick_params(length=0, labelsize=7, labelcolor=MUTED)
        right.spines[:].set_visible(False)
    return ax
