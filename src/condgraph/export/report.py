"""The report: one HTML file that needs no network connection. Its parts are in `page/`."""

import math
from collections.abc import Mapping
from importlib.resources import files
from typing import Any, BinaryIO

import jinja2
import pandas as pd

from condgraph.core.errors import whole_number
from condgraph.core.meaning import SIGN_COLORS, UNSIGNED, higher_levels, signs, weight_name
from condgraph.core.network import Network
from condgraph.core.wording import number_of, printable
from condgraph.export.description import methods_paragraph
from condgraph.export.facts import facts
from condgraph.inference.centrality import Centralities
from condgraph.plotting.labels import shortened, with_levels, wrapped
from condgraph.plotting.positions import close_distance
from condgraph.plotting.scene import Groups, Scene, key_samples, largest_weight, strongest_edges

_NODES_DRAWN = 600  # which a browser pans without a stutter
_EDGES_LISTED = 100_000
_FITS_INSIDE = 5  # letters, in a node
_SCRIPTS = (
    "cytoscape-3.35.1.min.js",
    "tables.js",
    "labels.js",
    "graph.js",
    "figure.js",
    "report.js",
)


def write_report(
    network: Network,
    stream: BinaryIO,
    *,
    groups: Groups = None,
    layout: Any = None,
    title: str | None = None,
    min_weight: float = 0,
    max_edges: int = 3000,
    random_state: int = 0,
) -> None:
    """The network, its tables, advice and a methods paragraph. A large one is drawn in part."""
    edges = strongest_edges(network, min_weight, _EDGES_LISTED)
    is_small = len(network.names) <= _NODES_DRAWN
    edges = (edges if is_small else _core(edges)).head(whole_number(0, max_edges, "max_edges"))
    scene = Scene.of(network, edges, is_small, groups, layout, random_state)

    folder = files(__package__) / "page"
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    page = environment.from_string((folder / "report.html").read_text("utf-8")).render(
        title=title or f"Network of {number_of(len(network.names), 'variable')}",
        methods=methods_paragraph(network),
        facts=facts(network),
        note=scene.note,
        n_edges=network.n_edges,
        n_listed=min(network.n_edges, _EDGES_LISTED),
        statistics=[*network.edge_statistics, *network.node_statistics],
        advice=network.report.advice,
        reason=network.report.reason,
        settings=dict(_settings(network.info)),
        data=_data(network, scene, may_stretch=layout is None),
        style=(folder / "report.css").read_text("utf-8"),
        scripts=[(folder / name).read_text("utf-8") for name in _SCRIPTS],
    )
    stream.write(page.encode(errors="backslashreplace"))


def _core(edges: pd.DataFrame) -> pd.DataFrame:
    """The strongest edges, down to the first that would bring in too many variables."""
    is_new = ~pd.Series(edges[["source", "target"]].to_numpy().ravel()).duplicated()
    return edges[is_new.cumsum().to_numpy()[1::2] <= _NODES_DRAWN]


def _data(network: Network, scene: Scene, may_stretch: bool) -> dict[str, Any]:
    """What the scripts need, in columns. Edges refer to variables by position."""
    names = pd.Index(network.names)
    edges = network.edges().head(_EDGES_LISTED)
    sign, largest = signs(network, edges), largest_weight([network])
    # The measures that need no compiled code, so that the report is quick. Others are attached.
    local = Centralities.of(len(names), ["degree", "strength", "expected_influence"], None)
    nodes = local.table(network).assign(**network.node_statistics)
    levels, (labels, note_on_levels) = higher_levels(network), with_levels(network)
    are_inside = all(len(label) <= _FITS_INSIDE for label in labels.values())
    places = scene.nodes[["x", "y"]] / close_distance(scene.extent.to_numpy())
    places["x"] *= 1.25 if may_stretch and not are_inside else 1
    return {
        "names": [printable(name) for name in names],
        "levels": [printable(levels.get(name, "")) for name in names],
        "labels": wrapped(labels.values()),
        "labelsInside": are_inside,
        "nodes": _columns(nodes),
        "texts": {key: list(map(printable, v)) for key, v in network.report.node_labels.items()},
        "places": _columns(places.reindex(names)),
        "group": scene.groups.codes.tolist(),
        "looks": [look._asdict() for look in scene.looks],
        "groupLabels": shortened(scene.groups.categories),
        "ends": [names.get_indexer(pd.Index(edges[end])).tolist() for end in ("source", "target")],
        "edges": _columns(edges.drop(columns=["source", "target"])),
        "edgeCount": network.n_edges,
        "sign": pd.Index(SIGN_COLORS).get_indexer(pd.Index(sign)).tolist(),
        "signs": list(SIGN_COLORS.items()),
        "drawn": scene.edges.index.tolist(),
        "faintest": scene.faintest,
        "largest": largest,
        "weightName": weight_name(network).capitalize(),
        "samples": key_samples(edges.assign(sign=sign), largest),
        "notes": [note_on_levels, UNSIGNED * any(sign == "unsigned")],
    }


def _columns(table: pd.DataFrame) -> dict[str, list[float | None]]:
    return {
        str(name): [float(f"{x:.5g}") if math.isfinite(x) else None for x in column.tolist()]
        for name, column in table.items()
    }


def _settings(info: Mapping[str, Any], prefix: str = "") -> list[tuple[str, str]]:
    """The single values in `info`. Those with an entry per variable are in the .json file."""
    found = []
    for key, value in info.items():
        if isinstance(value, Mapping) and key not in ("kinds", "levels"):
            found += _settings(value, f"{prefix}{key}.")
        elif isinstance(value, str | int | float) and key != "reason":
            found.append((prefix + key, f"{value:.6g}" if isinstance(value, float) else str(value)))
    return found
