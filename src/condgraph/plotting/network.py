"""The picture of a network, and of several side by side."""

import math
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from condgraph.core.errors import InputError, number_at_least, quoted, whole_number
from condgraph.core.meaning import UNSIGNED, weight_name
from condgraph.core.network import as_network
from condgraph.core.wording import number_of, printable
from condgraph.plotting import positions
from condgraph.plotting.canvas import MUTED, Target, as_text, panels
from condgraph.plotting.drawing import (
    FONT_SIZE,
    Drawing,
    EdgeStyle,
    add_key,
    edge_entries,
    group_entries,
)
from condgraph.plotting.labels import with_levels, wrapped
from condgraph.plotting.scene import INK, Groups, Scene, largest_weight, strongest_edges

_FEW = 30  # variables with no edge; more would crowd out the rest
_ALL_LABELLED, _HUBS = 600, 40


def plot_network(
    network: object,
    ax: Target = None,
    *,
    groups: Groups = None,
    layout: Any = None,
    labels: bool | Mapping[str, str] | Iterable[str] = True,
    predictability: bool = True,
    min_weight: float = 0,
    max_weight: float | None = None,
    max_edges: int = 10_000,
    isolated: bool | None = None,
    title: str | None = None,
    legend: bool = True,
    random_state: int = 0,
) -> Axes:
    """Draw a network: blue edges are positive, red negative, and wider ones stronger.

    Whatever is left out, a line below the picture says so.

    Parameters
    ----------
    network : Network or fitted estimator
    ax : Matplotlib axes or figure, optional
        By default, those of a new figure whose size suits the network.
    groups : mapping, Series or list, optional
        Colours the variables: names to groups, groups to lists of names, or a group per variable.
    layout : DataFrame, mapping, array or path, optional
        An (x, y) per variable, such as a shared `plotting.layout(first, second)`, or the file that
        the report's Save layout wrote.
    labels : bool, mapping or list
        Other texts for some names, or the only names to label. Beyond 600 variables, True labels
        the 40 strongest.
    predictability : bool
        Draw it as rings, if `network.node_statistics` holds it.
    min_weight, max_edges : float and int
        Hide weaker edges, and all but this many.
    max_weight : float, optional
        The weight of the widest line, by default the largest. Set it to compare pictures.
    isolated : bool, optional
        Whether to draw variables with no edge. By default, up to 30, or all in a given layout.
    title, legend, random_state : optional
        A heading, whether to add the key, and the seed of the layout.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the groups, the layout or the labels do not fit the variables.

    Examples
    --------
    >>> import condgraph as cg
    >>> from matplotlib.figure import Figure
    >>> ax = plot_network(cg.simulate.gaussian("chain", 3, 10).network, Figure().subplots())
    >>> sorted(text.get_text() for text in ax.texts)
    ['x0', 'x1', 'x2']
    """
    network = as_network(network)
    edges = strongest_edges(network, min_weight, whole_number(0, max_edges, "max_edges"))
    if isolated is None:
        n_alone = int(np.sum(np.diff(network.weights.indptr) == 0))
        isolated = n_alone <= _FEW or layout is not None
    scene = Scene.of(network, edges, isolated or edges.empty, groups, layout, random_state)
    usual, note_on_levels = with_levels(network)
    texts = _labels(labels, scene, usual)
    widest = largest_weight([network]) if max_weight is None else max_weight
    widest = number_at_least(1e-300, widest, "max_weight", "or leave it out")
    rings = None
    if predictability and "predictability" in network.node_statistics:
        shares = pd.Series(network.node_statistics["predictability"], list(network.names))
        rings = shares[scene.nodes.index].to_numpy()

    (ax,) = panels(ax, _figure_size(scene.extent, texts))
    if title:
        ax.set_title(printable(title), color=INK, **as_text([title]))
    width, height = _in_points(ax)
    edge_style = EdgeStyle.of(scene, widest, width * height)
    notes = [scene.note, "No edges." * (not network.n_edges), note_on_levels]
    notes.append(UNSIGNED * any(scene.edges["sign"] == "unsigned"))
    if network.report.rank:
        notes.append(f"Given {number_of(network.report.rank, 'hidden variable')}, not drawn.")
    line = max(int(width / 4), 20)  # letters
    foot = (1.3 + 1.1 * (len(" ".join(notes)) // line)) * FONT_SIZE
    if legend:
        key = edge_entries(scene, weight_name(network), edge_style, rings is not None)
        for entries in (key, group_entries(scene)):
            foot = add_key(ax, entries, (width, height), foot)
    foot = min(foot + 4, height / 2)
    ax.set(xlim=(0, width), ylim=(-foot, height - foot), aspect="equal")
    crowded_out = Drawing(ax, scene, np.array([width, height - foot]), texts).draw(
        edge_style, rings
    )

    if labels is True and 0 < len(texts) < len(scene.nodes):
        notes.append(f"The {len(texts) - crowded_out} strongest that fit are labelled.")
    elif crowded_out:
        notes.append(f"No room for {number_of(crowded_out, 'label')}.")
    if note := textwrap.fill(" ".join(filter(None, notes)), line):
        ax.text(0.5, 0, note, size=7, color=MUTED, ha="center", va="bottom", transform=ax.transAxes)
    return ax


def plot_networks(networks: Mapping[str, object], ax: Target = None, **options: Any) -> list[Axes]:
    """Draw networks side by side under their titles, with one layout and one scale of widths.

    Parameters
    ----------
    networks : mapping from title to Network or fitted estimator
    ax : Matplotlib figure, or a list of axes with one for each network, optional
    **options
        Those of `plot_network`.

    Returns
    -------
    list of matplotlib.axes.Axes

    Raises
    ------
    InputError
        If `networks` is empty or no mapping, `ax` has too few or too many axes, or an option does
        not fit the variables.

    Examples
    --------
    >>> import condgraph as cg
    >>> from matplotlib.figure import Figure
    >>> both = {kind: cg.simulate.gaussian(kind, 5, 10).network for kind in ("chain", "star")}
    >>> [ax.get_title() for ax in plot_networks(both, Figure().subplots(1, 2))]
    ['chain', 'star']
    """
    if not isinstance(networks, Mapping) or not networks:
        raise InputError('Give the networks with their titles, as {"men": first, "women": second}.')
    shared = positions.layout(*networks.values(), random_state=options.get("random_state", 0))
    options.setdefault("layout", shared)
    options.setdefault("max_weight", largest_weight(networks.values()))
    width, height = _figure_size(shared, pd.Series(wrapped(shared.index)))
    rows = math.ceil(len(networks) / 3)
    size = 0.85 * width * math.ceil(len(networks) / rows), 0.9 * height * rows
    axes = panels(ax, size, len(networks), rows)
    for title, each in zip(networks, axes, strict=True):
        each.set_title(printable(str(title)), color=INK, **as_text([str(title)]))
        each.set_axis_off()
    return [
        plot_network(network, each, **options)
        for network, each in zip(networks.values(), axes, strict=True)
    ]


def _labels(labels: Any, scene: Scene, usual: Mapping[str, str]) -> "pd.Series[str]":
    """The texts by name, with the strongest variables first: they get the best places."""
    names = scene.nodes["strength"].sort_values(ascending=False, kind="stable").index
    if isinstance(labels, bool):
        hubs = names[: min(_HUBS, np.count_nonzero(scene.nodes["strength"]))]
        labels = (hubs if len(names) > _ALL_LABELLED else names) if labels else []
    elif not pd.api.types.is_list_like(labels):
        raise InputError(f"labels is {labels!r}. Give True, False, a mapping or a list of names.")
    given = dict(labels) if isinstance(labels, Mapping | pd.Series) else dict.fromkeys(labels)
    if unknown := pd.Index(given).difference(list(usual), sort=False).tolist():
        raise InputError(f"labels has {quoted(unknown)}, which the network lacks. Check the names.")
    if isinstance(labels, Mapping | pd.Series) and len(names) <= _ALL_LABELLED:
        given = dict.fromkeys(names) | given
    texts = {n: usual[n] if given[n] is None else given[n] for n in names if n in given}
    return pd.Series(wrapped(texts.values()), list(texts), dtype=object)


def _figure_size(extent: pd.DataFrame, labels: "pd.Series[str]") -> tuple[float, float]:
    """Room for the nodes and their names, in the layout's shape."""
    letters = sum(map(len, labels))
    area = min(15 + 0.45 * len(extent) + 0.045 * letters, 170)
    spans = np.ptp(extent.to_numpy(), axis=0)
    aspect = float(np.clip(spans[0] / spans[1], 0.8, 1.7)) if spans.all() else 1.7
    return max(math.sqrt(area * aspect), 5), math.sqrt(area / aspect) + 0.5


def _in_points(ax: Axes) -> tuple[float, float]:
    """The size of the bare axes, once any layout engine has placed them."""
    ax.set_axis_off()
    figure: Any = ax.figure
    if engine := figure.figure.get_layout_engine():
        engine.execute(figure.figure)
    return tuple(ax.bbox.size * 72 / figure.dpi)
