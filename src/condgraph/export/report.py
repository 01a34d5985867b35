"""The report: one HTML file that needs no network connection. Its parts are in `page/`."""

import math
from collections.abc import Mapping
from importlib.resources import files
from typing import Any, BinaryIO

import jinja2
import pandas as pd

from condgraph.core.errors import InputError, whole_number
from condgraph.core.meaning import SIGN_COLORS, signs, weight_name
from condgraph.core.network import Network
from condgraph.core.wording import number_of, printable
from condgraph.export.description import facts, methods_paragraph
from condgraph.inference.centrality import Centralities
from condgraph.plotting.positions import close_distance
from condgraph.plotting.scene import Groups, Scene, strongest_edges

_NODES_DRAWN = 600  # which a browser pans without a stutter
_EDGES_LISTED = 100_000
_SCRIPTS = ("cytoscape-3.35.1.min.js", "tables.js", "graph.js", "report.js")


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

    try:
        account = {"facts": facts(network), "methods": methods_paragraph(network)}
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"The network's info does not describe a fit as condgraph records it ({error!r}). "
            "Fit the network again, or write a picture."
        ) from error
    folder = files(__package__) / "page"
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    page = environment.from_string((folder / "report.html").read_text("utf-8")).render(
        title=title or f"Network of {number_of(len(network.names), 'variable')}",
        **account,
        note=scene.note,
        n_edges=network.n_edges,
        n_listed=min(network.n_edges, _EDGES_LISTED),
        statistics=[*network.edge_statistics, *network.node_statistics],
        advice=network.report.advice,
        reason=network.report.reason,
        settings=dict(_settings(network.info)),
        data=_data(network, scene),
        style=(folder / "report.css").read_text("utf-8"),
        scripts=[(folder / name).read_text("utf-8") for name in _SCRIPTS],
    )
    stream.write(page.encode(errors="backslashreplace"))


def _core(edges: pd.DataFrame) -> pd.DataFrame:
    """The edges among the ends of the very strongest, and the strongest variables' neighbours.

    The strongest edges alone would mostly be separate pairs.
    """
    ends = edges[["source", "target"]]
    halves = edges.melt("weight", ["source", "target"], value_name="name", ignore_index=False)
    halves["size"] = halves["weight"].abs()
    halves["strength"] = halves.groupby("name")["size"].transform("sum")
    by_hub = halves.sort_values(["strength", "size"], ascending=False).groupby("name").head(15)
    in_order = pd.concat([ends.head(_NODES_DRAWN // 20), ends.loc[by_hub.index]])
    return edges[ends.isin(pd.unique(in_order.to_numpy().ravel())[:_NODES_DRAWN]).all(axis=1)]


def _data(network: Network, scene: Scene) -> dict[str, Any]:
    """What the scripts need, in columns. Edges refer to variables by position."""
    names = pd.Index(network.names)
    edges = network.edges().head(_EDGES_LISTED)
    # The measures that need no compiled code, so that the report is quick. Others are attached.
    local = Centralities.of(len(names), ["degree", "strength", "expected_influence"], None)
    nodes = local.table(network).assign(**network.node_statistics)
    spacing = close_distance(scene.extent.to_numpy())
    return {
        "names": [printable(name) for name in names],
        "nodes": _columns(nodes),
        "places": _columns((scene.nodes[["x", "y"]] / spacing).reindex(names)),
        "group": scene.groups.codes.tolist(),
        "looks": [look._asdict() for look in scene.looks],
        "ends": [names.get_indexer(pd.Index(edges[end])).tolist() for end in ("source", "target")],
        "edges": _columns(edges.drop(columns=["source", "target"])),
        "sign": pd.Index(SIGN_COLORS).get_indexer(pd.Index(signs(network, edges))).tolist(),
        "signs": list(SIGN_COLORS.items()),
        "drawn": scene.edges.index.tolist(),
        "faintest": scene.faintest,
        "weightName": weight_name(network).capitalize(),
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
