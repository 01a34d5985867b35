"""Charts of what resampling found: stability as cases are dropped, and tests of differences."""

import math
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.spatial.distance import squareform

from condgraph.core.errors import InputError, one_of, whole_number
from condgraph.core.meaning import SIGN_COLORS, is_categorical, weight_name
from condgraph.core.network import as_network
from condgraph.plotting.canvas import FAINT, MUTED, Target, as_text, panels, tidy
from condgraph.plotting.rows import add_legend, measure_title, pair_labels, top_note
from condgraph.plotting.scene import INK

_USUAL = (
    *("edge_weight", "strength", "expected_influence", "closeness", "betweenness"),
    *("bridge_strength", "bridge_expected_influence", "in_strength", "out_strength"),
)
_DAMAGED = "The network's record of its resampling is damaged. Fit it again."


def plot_stability(
    network: object, ax: Target = None, *, measures: Iterable[str] | None = None
) -> list[Axes]:
    """Draw how well each centrality keeps its order as cases are dropped, and its CS coefficient.

    In each measure's panel the line is the mean correlation with the whole table's values, and the
    band spans 95% of the subsamples. One that has no correlation, as if it is empty, counts as 0.

    Parameters
    ----------
    network : the result of `case_dropping`, or its network
    ax : Matplotlib figure, or a list of axes with one for each measure, optional
    measures : list of str, optional
        By default "edge_weight" and the usual centralities, as far as they were followed.

    Returns
    -------
    list of matplotlib.axes.Axes

    Raises
    ------
    InputError
        If no cases were dropped, or a measure was not followed.

    Examples
    --------
    >>> import condgraph as cg
    >>> from matplotlib.figure import Figure
    >>> walk = np.random.default_rng(0).normal(size=(500, 4)).cumsum(axis=1)
    >>> stability = cg.case_dropping(cg.learn_network(walk, alpha=0.1), walk, 20)
    >>> plot_stability(stability, Figure())[-1].get_xlabel()
    'Cases dropped'
    """
    report = as_network(network, may_be_directed=True).report
    account = report.case_dropping or {}
    if "correlations" not in account:
        raise InputError(
            "This network has no record of case dropping. Give the result of case_dropping, or "
            "fit it with --case-dropping 1000."
        )
    try:
        shares = np.array(account["dropped"], float)
        curves = {
            name: np.array(account["correlations"][name], float).reshape(3, len(shares))
            for name in report.cs
        }
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(_DAMAGED) from error
    if measures is None:
        measures = [name for name in _USUAL if name in curves and curves[name].any()]
    asked = [measures] if isinstance(measures, str) else list(measures) or ["edge_weight"]
    asked = [one_of(curves, name, "A measure") for name in asked]

    rows = math.ceil(len(asked) / 4) if len(asked) > 4 else 1
    columns = math.ceil(len(asked) / rows)
    axes = panels(ax, (0.8 + max(1.75 * columns, 3), 0.8 + 1.9 * rows), len(asked), rows)
    lowest, color = min(0, *(curves[name].min() for name in asked)), SIGN_COLORS["positive"]
    for index, (name, panel) in enumerate(zip(asked, axes, strict=True)):
        low, mean, high = curves[name]
        panel.fill_between(shares, low, high, color=color, alpha=0.2, linewidth=0)
        panel.plot(shares, mean, "o-", color=color, linewidth=1.2, markersize=3)
        panel.axhline(0.7, color=INK, linewidth=0.8, linestyle=(0, (4, 3)))
        panel.set(xlim=(0, 1.13 * shares.max()), ylim=(lowest - 0.03, 1.03))
        panel.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2.5, 5, 10]))
        panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        tidy(panel, "both")
        title = f"{measure_title(name)}\nCS = {report.cs[name]:.2f}"
        panel.set_title(title, size=8.5, color=INK, **as_text([title]))
        panel.tick_params(labelleft=index % columns == 0)
        if index % columns == 0:
            panel.set_ylabel("Correlation with all cases\n(mean and 95% range)", size=8)
        if index + columns >= len(asked):
            panel.set_xlabel("Cases dropped", size=8)
    return axes


def plot_differences(
    network: object, ax: Target = None, *, measure: str = "edge_weight", top: int = 40
) -> Axes:
    """Draw which edges, or which variables' centralities, differ from each other in a bootstrap.

    A dark square marks two whose difference has a 95% interval that excludes 0. As in bootnet,
    that is not corrected for the number of comparisons.

    Parameters
    ----------
    network : the result of `bootstrap_edges`, or its network
    ax : Matplotlib axes or figure, optional
    measure : str
        "edge_weight", or a centrality that the bootstrap followed, such as "strength".
    top : int
        How many to draw, the largest in size, up to 100.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If there was no bootstrap, it did not follow the measure, or the network has no edge.

    Examples
    --------
    >>> import condgraph as cg
    >>> from matplotlib.figure import Figure
    >>> walk = np.random.default_rng(0).normal(size=(500, 4)).cumsum(axis=1)
    >>> boot = cg.bootstrap_edges(cg.learn_network(walk, alpha=0.1), walk, 20)
    >>> plot_differences(boot, Figure(), measure="strength").images[0].get_array().shape
    (4, 4)
    """
    network = as_network(network, may_be_directed=True)
    if not (tests := network.report.difference_tests):
        raise InputError(
            "This network has no tests of differences. Give the result of bootstrap_edges, or fit "
            "it with --bootstrap 1000."
        )
    found = tests[measure := one_of(tests, measure, "measure")]
    values, of_edges = np.array(found["values"]), measure == "edge_weight"
    if not len(values):
        raise InputError("The network has no edge, so there are no differences to draw.")
    cells = squareform(np.array([mark == "1" for mark in found["significant"]], int))
    if not len(cells) == len(values) == len(found["names"]):
        raise InputError(_DAMAGED)
    order = np.argsort(-values[: whole_number(1, top, "top")], kind="stable")
    cells, values, names = cells[np.ix_(order, order)], values[order], found["names"]
    labels = pair_labels((names[j] for j in order), 26 if of_edges else 40, network.directed)
    diagonal = 2 + (values < 0)
    if of_edges:
        unordered = {
            n for n, is_so in zip(network.names, is_categorical(network), strict=True) if is_so
        }
        diagonal[[not unordered.isdisjoint(names[j]) for j in order]] = 4
    np.fill_diagonal(cells, diagonal)

    side = max(min(0.16, 8 / len(order)) * len(order), 2.6)
    font = min(8, 0.8 * 72 * side / len(order))
    margin = font / 125 * max(map(len, labels))
    (ax,) = panels(ax, (side + margin + 1.1, side + margin + 0.9))
    colors = ListedColormap([FAINT, INK, *SIGN_COLORS.values()])
    ax.imshow(cells, cmap=colors, vmin=0, vmax=4, interpolation="none")
    ticks, style = np.arange(len(order)), {"size": font, "color": INK, **as_text(labels)}
    ax.hlines(ticks[1:] - 0.5, -0.5, len(order) - 0.5, "white", linewidth=0.6)
    ax.vlines(ticks[1:] - 0.5, -0.5, len(order) - 0.5, "white", linewidth=0.6)
    ax.set_xticks(ticks, labels, rotation=90, **style)
    ax.set_yticks(ticks, labels, **style)
    right = ax.secondary_yaxis("right")
    largest = abs(values).max() or 1
    digits = 0 if not (values % 1).any() else max(2, 1 - int(np.floor(np.log10(largest))))
    numbers = [f"{value:.{digits}f}".replace("-", "\N{MINUS SIGN}") for value in values]
    right.set_yticks(ticks, numbers, size=font, color=MUTED)
    right.set_ylabel(measure_title(weight_name(network) if of_edges else measure), size=9)
    for each in (ax, right):
        each.tick_params(length=0)
        each.spines[:].set_visible(False)
    note = top_note(len(order), found["total"], "edges" if of_edges else "variables")
    ax.set_xlabel(f"By 95% bootstrap intervals, uncorrected{note}", size=7, color=MUTED)
    entries = [("Significantly different", Patch(color=INK)), ("Not", Patch(color=FAINT))]
    add_legend(ax, entries, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, handlelength=0.8)
    return ax
