"""How the network changes with the penalty, and how the penalty was chosen."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from condgraph.core.errors import InputError, whole_number
from condgraph.core.meaning import SIGN_COLORS, signs, weight_name
from condgraph.core.network import Network
from condgraph.core.wording import number_of
from condgraph.plotting.canvas import MUTED, Target, panels, tidy
from condgraph.plotting.positions import checked
from condgraph.plotting.scene import INK

_SCORES = {"EBIC": "EBIC", "cross-validation": "Held-out score", "StARS": "Instability"}


def plot_path(
    path: Iterable[Network],
    chosen: Network | None = None,
    ax: Target = None,
    *,
    max_edges: int = 500,
) -> Axes:
    """Draw each edge's weight against the penalty.

    Parameters
    ----------
    path : list of Network
        The result of an estimator's `path`.
    chosen : Network, optional
        A fit of the same data. Its penalty is marked, the edges that it lacks are grey, and its
        selection curve, if it has one, is drawn above.
    ax : Matplotlib axes, optional
        A pair for the curve and the path, or one for the path alone. The path's are returned.
    max_edges : int
        Draw only this many, the strongest, and say so.

    Examples
    --------
    >>> import condgraph as cg
    >>> from matplotlib.figure import Figure
    >>> walk = np.random.default_rng(0).normal(size=(200, 4)).cumsum(axis=1)
    >>> model = cg.GraphicalLasso().fit(walk)
    >>> plot_path(model.path(walk), model.network_, Figure().subplots()).get_ylabel()
    'Partial correlation'
    """
    networks = list(map(checked, path)) if isinstance(path, Iterable) else []
    by_alpha = {n.info["alpha"]: n for n in networks if n.info.get("alpha", 0) > 0}
    if len(by_alpha) < 2:
        raise InputError("A path needs two or more penalties above 0. Give estimator.path(data).")
    columns = {alpha: _by_pair(by_alpha[alpha]) for alpha in sorted(by_alpha)}
    weights = pd.concat(columns, axis=1).fillna(0)
    peaks = weights.abs().max(axis=1)
    shown = weights.loc[peaks.nlargest(whole_number(1, max_edges, "max_edges")).index[::-1]]
    ends = shown.index.to_frame(index=False).assign(weight=shown.sum(axis=1).to_numpy())
    colors = signs(networks[0], ends).map(SIGN_COLORS)
    if chosen is not None:
        colors = colors.where(shown.index.isin(_by_pair(checked(chosen)).index), "#b9c0c9")

    if chosen is None or "scores" not in chosen.info.get("selection", {}) or isinstance(ax, Axes):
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
    if chosen is not None and chosen.info.get("alpha"):
        ax.axvline(chosen.info["alpha"], color=INK, linewidth=0.8, linestyle=(0, (4, 3)))
    ax.autoscale()
    return ax


def plot_selection(network: Network, ax: Target = None) -> Axes:
    """Draw the score of each penalty that EBIC, cross-validation or StARS tried, and the choice.

    Examples
    --------
    >>> import condgraph as cg
    >>> from matplotlib.figure import Figure
    >>> walk = np.random.default_rng(0).normal(size=(200, 4)).cumsum(axis=1)
    >>> plot_selection(cg.learn_network(walk, select="ebic"), Figure().subplots()).get_ylabel()
    'EBIC'
    """
    selection = checked(network).info.get("selection", {})
    if "scores" not in selection:
        raise InputError(
            "This network has no selection curve, because no single penalty was chosen by scores. "
            'Fit it with select="cv" or "stars", or for continuous data with "ebic".'
        )
    alphas, scores = (np.array(selection.get(key, ()), float) for key in ("alphas", "scores"))
    alpha = network.info.get("alpha")
    if alpha is None or len(alphas) != len(scores) or not (alphas > 0).any():
        raise InputError("The network's record of its selection is damaged. Fit it again.")
    (ax,) = panels(ax, (6, 3.2))
    ax.plot(alphas, scores, "o-", color=MUTED, markersize=2.5, linewidth=1)
    if "threshold" in selection:  # of StARS
        ax.axhline(selection["threshold"], color=MUTED, linewidth=0.8, linestyle=":")
    choice = f"Chosen: {alpha:.3g}, with {number_of(network.n_edges, 'edge')}"
    line = ax.axvline(alpha, color=INK, linewidth=0.8, linestyle=(0, (4, 3)))
    ax.legend([line], [choice], fontsize=8, edgecolor="none")
    ax.set_ylabel(_SCORES.get(selection.get("selector"), "Score"), size=9)
    ax.ticklabel_format(axis="y", useOffset=False)
    _penalty_axis(ax, network)
    return ax


def _by_pair(network: Network) -> "pd.Series[float]":
    return network.edges().set_index(["source", "target"])["weight"]


def _penalty_axis(ax: Axes, network: Network) -> None:
    is_threshold = "threshold" in network.info or "forward" in network.info
    ax.set_xlabel("Threshold" if is_threshold else "Penalty", size=9)
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    tidy(ax, "both")
