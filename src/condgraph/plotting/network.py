"""The picture of a network, and of several side by side."""

import math
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, number_at_least, quoted, whole_number
from condgraph.core.meaning import ARROWS, UNSIGNED, shared_weight_name
from condgraph.core.network import Network, as_network
from condgraph.core.network_set import NetworkSet, set_in
from condgraph.core.wording import number_of, printable
from condgraph.plotting import positions
from condgraph.plotting.canvas import MUTED, Target, as_text, panels
from condgraph.plotting.drawing import (
    FONT_SIZE,
    EdgeStyle,
    add_key,
    edge_entries,
    group_entries,
)
from condgraph.plotting.labels import shortened, with_levels, wrapped
from condgraph.plotting.ring import drawing_of
from condgraph.plotting.scene import INK, Groups, Scene, largest_weight, strongest_edges

_FEW = 30  # variables with no edge; more would crowd out the rest
_ALL_LABELLED, _HUBS = 600, 40
_LABELLED_PANELS = 9  # of more, only the first has labels
_LARGEST_FIGURE = 500  # square inches
_MOST_NOTES = 3


class View(NamedTuple):
    """The options of `plot_network` that say what is shown, and where."""

    groups: Groups
    layout: Any
    min_weight: float
    max_edges: int
    isolated: bool | None
    random_state: int

    def scene(self, network: Network) -> Scene:
        most = whole_number(0, self.max_edges, "max_edges")
        edges, isolated = strongest_edges(network, self.min_weight, most), self.isolated
        if isolated is None:
            sizes = abs(network.weights)
            n_alone = int(np.sum(sizes.sum(axis=0) + sizes.sum(axis=1) == 0))
            isolated = n_alone <= _FEW or self.layout is not None
        isolated = isolated or edges.empty
        return Scene.of(network, edges, isolated, self.groups, self.layout, self.random_state)


class Style(NamedTuple):
    """Those that say how it is drawn."""

    labels: Any
    predictability: bool
    max_weight: float | None
    legend: bool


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
) -> Any:
    """Draw a network: blue edges are positive, red negative, and wider ones stronger.

    Lagged effects are arrows and loops. A set gets a panel for each member, as in `plot_networks`.
    Whatever is left out, a line below the picture says so.

    Parameters
    ----------
    network : Network, NetworkSet or fitted estimator
    ax : Matplotlib axes or figure, optional
        By default, those of a new figure whose size suits the network. A set needs a list of axes.
    groups : mapping, Series or list, optional
        Colours the variables: names to groups, groups to lists of names, or a group per variable.
    layout : DataFrame, mapping, array or path, optional
        An (x, y) per variable, such as a shared `plotting.layout(first, second)`, or the file that
        the report's Save layout wrote. "circle" places them in a ring, group by group.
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
    matplotlib.axes.Axes, or for a set a list of them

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
    view = View(groups, layout, min_weight, max_edges, isolated, random_state)
    style = Style(labels, predictability, max_weight, legend)
    if not isinstance(several := set_in(network) or network, Mapping) or not several:
        return _draw({title or "": as_network(network, may_be_directed=True)}, ax, view, style)[0]
    members = {str(name): as_network(one, may_be_directed=True) for name, one in several.items()}
    column = several.recipe and several.recipe.groups if isinstance(several, NetworkSet) else None
    if isinstance(column, str) and not any(name[:1].isalpha() for name in members):
        members = {f"{column} = {name}": one for name, one in members.items()}  # and not just 1
    if layout is None:
        view = view._replace(layout=positions.layout(*members.values(), random_state=random_state))
    return _draw(members, ax, view, style, title)


def plot_networks(networks: Mapping[str, object], ax: Target = None, **options: Any) -> list[Axes]:
    """Draw networks side by side under their titles, with one layout, scale and key.

    Of more than nine panels, only the first has labels.

    Parameters
    ----------
    networks : NetworkSet, or mapping from title to Network or fitted estimator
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
    return list(plot_network(networks, ax, **options))


def _draw(
    networks: Mapping[str, Network], ax: Target, view: View, style: Style, title: str | None = None
) -> list[Axes]:
    """A panel for each network, under its name, and below them all one key and one note."""
    members, scenes = list(networks.values()), list(map(view.scene, networks.values()))
    widest = largest_weight(members) if style.max_weight is None else style.max_weight
    widest = number_at_least(1e-300, widest, "max_weight", "or leave it out")
    rings = [
        _rings(*pair) if style.predictability else None
        for pair in zip(members, scenes, strict=True)
    ]
    loops = any(network.weights.diagonal().any() for network in members)
    texts = _labels(style.labels, scenes[0], members[0], _ALL_LABELLED)
    size, rows, room = _grid(_figure_size(scenes[0].extent, texts, loops), len(members))
    most = _ALL_LABELLED if room > 0.4 else round(2 * size[0] * size[1] / len(members))

    axes = panels(ax, size, len(members), rows)
    for name, each in zip(shortened(networks, 44 if len(axes) > 1 else 1000), axes, strict=True):
        each.set_axis_off()
        if name:
            each.set_title(name, color=INK, **as_text([name]))
    figure: Any = axes[0].figure
    if title:
        figure.suptitle(printable(title), color=INK, size="x-large", **as_text([title]))
    # Panels on a figure of their own get a strip across it. Others each leave room below.
    has_strip = len(axes) > 1 and (ax is None or isinstance(ax, Figure))
    footer = figure.add_axes((0, 0, 1, 1), in_layout=False, zorder=-1) if has_strip else axes[-1]
    page = _in_points([footer])[0]
    edge_style = EdgeStyle.of(scenes, widest, _in_points(axes)[0].prod())
    notes, line = _notes(networks, scenes), max(int(page[0] / 4), 20)  # letters
    foot = (1.3 + 1.1 * (len(" ".join(notes)) // line)) * FONT_SIZE
    if style.legend:
        edges, has_rings = pd.concat([s.edges for s in scenes]), any(r is not None for r in rings)
        key = edge_entries(edges, shared_weight_name(members), edge_style, has_rings)
        for entries in (key, group_entries(scenes[0])):
            foot = add_key(footer, entries, tuple(page), foot)
    foot = min(foot + 4, page[1] / 2)
    if has_strip:
        rest = 0, foot / page[1], 1, 1 - foot / page[1]
        figure.get_layout_engine().set(rect=rest, wspace=0.08, hspace=0.05)
        foot = 0

    drawing, labelled, crowded_out = None, 0, 0
    for each, box, network, scene, shares in zip(
        axes, _in_points(axes), members, scenes, rings, strict=True
    ):
        each.set(xlim=(0, box[0]), ylim=(-foot, box[1] - foot), aspect="equal")
        is_alike = scene.nodes.index.equals(scenes[0].nodes.index)
        if drawing and is_alike and len(axes) > _LABELLED_PANELS:
            drawing.unlabelled(each, scene).draw(edge_style, shares)
            continue
        # The first panel's choice of labels, or their margins would differ.
        texts = _labels(style.labels, scenes[0] if is_alike else scene, network, most)
        drawing = drawing_of(each, scene, box - (0, foot), texts, loops)
        labelled, crowded_out = len(texts), max(drawing.draw(edge_style, shares), crowded_out)

    if style.labels is True and 0 < labelled < len(scenes[0].nodes):
        notes.append(f"The {labelled - crowded_out} strongest that fit are labelled.")
    elif crowded_out:
        notes.append(f"No room for {number_of(crowded_out, 'label')}.")
    if note := textwrap.fill(" ".join(notes), line):
        place: dict[str, Any] = {"ha": "center", "va": "bottom", "transform": footer.transAxes}
        footer.text(
            0.5, 2 / page[1] * has_strip, note, size=7, color=MUTED, **place | as_text([note])
        )
    return axes


def _rings(network: Network, scene: Scene) -> Floats | None:
    if (shares := network.node_statistics.get("predictability")) is None:
        return None
    return pd.Series(shares, list(network.names))[scene.nodes.index].to_numpy()


def _notes(networks: Mapping[str, Network], scenes: list[Scene]) -> list[str]:
    """What the picture leaves out or needs to explain. What holds for only one panel names it."""
    panels_of: dict[str, list[str]] = {}
    for (name, network), scene in zip(networks.items(), scenes, strict=True):
        own = [scene.note, "No edges." * (not network.n_edges)]
        if network.report.rank:
            own.append(f"Given {number_of(network.report.rank, 'hidden variable')}, not drawn.")
        for note in filter(None, own):
            panels_of.setdefault(note, []).append(name)
    notes = [
        note if len(names) == len(networks) else f"In {quoted(names)}: {note[0].lower()}{note[1:]}"
        for note, names in panels_of.items()
    ]
    if len(notes) > _MOST_NOTES:
        notes = [*notes[:_MOST_NOTES], "Other panels have notes like these."]
    notes += [with_levels(network)[1] for network in networks.values()]
    notes += [UNSIGNED * any(scene.edges["sign"] == "unsigned") for scene in scenes]
    notes += [ARROWS * (scene.directed and len(scene.edges) > 0) for scene in scenes]
    notes.append("Nodes are placed as in the first panel." * (len(scenes) > _LABELLED_PANELS))
    return list(dict.fromkeys(filter(None, notes)))


def _labels(labels: Any, scene: Scene, network: Network, most: int) -> "pd.Series[str]":
    """The texts by name, with the strongest variables first: they get the best places."""
    names = scene.nodes["strength"].sort_values(ascending=False, kind="stable").index
    usual = with_levels(network)[0]
    if isinstance(labels, bool):
        hubs = names[: min(_HUBS, most, np.count_nonzero(scene.nodes["strength"]))]
        labels = (hubs if len(names) > most else names) if labels else []
    elif not pd.api.types.is_list_like(labels):
        raise InputError(f"labels is {labels!r}. Give True, False, a mapping or a list of names.")
    given = dict(labels) if isinstance(labels, Mapping | pd.Series) else dict.fromkeys(labels)
    if unknown := pd.Index(given).difference(list(usual), sort=False).tolist():
        raise InputError(f"labels has {quoted(unknown)}, which the network lacks. Check the names.")
    if isinstance(labels, Mapping | pd.Series) and len(names) <= _ALL_LABELLED:
        given = dict.fromkeys(names) | given
    texts = {n: usual[n] if given[n] is None else given[n] for n in names if n in given}
    return pd.Series(wrapped(texts.values()), list(texts), dtype=object)


def _figure_size(
    extent: pd.DataFrame, labels: "pd.Series[str]", loops: bool
) -> tuple[float, float]:
    """Room for the nodes and their names, in the layout's shape."""
    letters = sum(map(len, labels))
    area = min(15 + (0.45 + 0.4 * loops) * len(extent) + 0.045 * letters, 170)
    spans = np.ptp(extent.to_numpy(), axis=0)
    aspect = float(np.clip(spans[0] / spans[1], 0.8, 1.7)) if spans.all() else 1.7
    return max(math.sqrt(area * aspect), 5), math.sqrt(area / aspect) + 0.5


def _grid(panel: tuple[float, float], count: int) -> tuple[tuple[float, float], int, float]:
    """The size and the rows of a figure of such panels, and the share of area that each keeps."""
    if count == 1:
        return panel, 1, 1.0
    rows = 1 if count <= 3 else math.ceil(count / math.ceil(math.sqrt(count)))
    room = min(0.75, (2 / count) ** 0.25, _LARGEST_FIGURE / (count * math.prod(panel)))
    width, height = math.sqrt(room) * np.array(panel)
    return (width * math.ceil(count / rows), height * rows + 0.5), rows, room


def _in_points(axes: list[Axes]) -> list[Floats]:
    """The sizes of the bare axes, once any layout engine has placed them."""
    for each in axes:
        each.set_axis_off()
    figure: Any = axes[0].figure
    if engine := figure.figure.get_layout_engine():
        engine.execute(figure.figure)
    return [each.bbox.size * 72 / figure.dpi for each in axes]
