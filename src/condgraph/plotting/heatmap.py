"""The weights as a matrix."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import number_at_least, whole_number
from condgraph.core.meaning import SIGN_COLORS, is_categorical, weight_name
from condgraph.core.network import Network
from condgraph.plotting.canvas import MUTED, Target, as_text, panels, shortened
from condgraph.plotting.positions import checked
from condgraph.plotting.scene import Groups, as_groups

_SCALE = ["#7d2506", SIGN_COLORS["negative"], "white", SIGN_COLORS["positive"], "#0b2c52"]
_NAMED = 110  # variables, beyond which their names would be too small to read


def plot_heatmap(
    network: Network,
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
    groups : optional
        As for `plot_network`. Each group becomes a block.
    cluster : bool
        Put strongly joined variables side by side. If False, keep the input's order.
    max_weight : float, optional
        The weight of the darkest colour, by default the largest.
    max_variables : int
        Show only this many, the strongest, and say so.

    Examples
    --------
    >>> import condgraph as cg
    >>> from matplotlib.figure import Figure
    >>> ax = plot_heatmap(cg.simulate.gaussian("chain", 3, 10).network, Figure().subplots())
    >>> ax.images[0].get_array().shape
    (3, 3)
    """
    names = pd.Index(checked(network).names)
    group = as_groups(groups, names)
    strongest = np.argsort(-abs(network.weights).sum(axis=1), kind="stable")
    order = np.sort(strongest[: whole_number(1, max_variables, "max_variables")])
    if cluster and len(order) > 2:
        order = order[_clustered(network.weights[order][:, order].toarray())]
    order = order[np.argsort(group.codes[order], kind="stable")]
    matrix = network.weights[order][:, order].toarray()
    top = (abs(matrix).max() or 1) if max_weight is None else max_weight
    top = number_at_least(1e-300, top, "max_weight", "or leave it out")

    labels = [shortened(name, 30) for name in names[order]] if len(order) <= _NAMED else []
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
        labels = ["" if pd.isna(name) else shortened(name, 30) for name in group[order][starts]]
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
        ax.set_xlabel(note, size=7, color=MUTED)
    return ax


def _clustered(weights: Floats) -> Integers:
    distances = squareform(abs(weights).max() - abs(weights), checks=False)
    return hierarchy.leaves_list(hierarchy.linkage(distances, "average"))
