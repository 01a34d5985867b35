"""The report: one HTML file that needs no network connection. Its parts are in `page/`."""

import base64
import math
from collections.abc import Mapping
from dataclasses import replace
from importlib.resources import files
from typing import Any, BinaryIO

import jinja2
import pandas as pd

from condgraph.core.errors import whole_number
from condgraph.core.meaning import (
    ARROWS,
    LEVEL,
    SIGN_COLORS,
    UNSIGNED,
    higher_levels,
    shared_weight_name,
    signs,
    weight_name,
)
from condgraph.core.network import Network
from condgraph.core.network_set import NetworkSet
from condgraph.core.wording import number_of, printable
from condgraph.export.description import methods_paragraph
from condgraph.export.facts import comparison_facts, facts
from condgraph.export.pairs import differences_with_weights, variation_with_means
from condgraph.inference.centrality import Centralities
from condgraph.inference.comparison import Comparison
from condgraph.inference.directed import DirectedCentralities
from condgraph.plotting.labels import shortened, with_levels, wrapped
from condgraph.plotting.positions import close_distance
from condgraph.plotting.scene import (
    Groups,
    Scene,
    key_samples,
    largest_weight,
    shared_faintest,
    strongest_edges,
)

_NODES_DRAWN = 600  # which a browser pans without a stutter
_EDGES_LISTED = 100_000
_PAIRS_LISTED = 10_000
_TESTS_LISTED = 500
_FITS_INSIDE = 5  # letters, in a node
_SCRIPTS = (
    "cytoscape-3.35.1.min.js",
    "tables.js",
    "labels.js",
    "graph.js",
    "figure.js",
    "members.js",
    "report.js",
)


def write_report(
    network: Network | NetworkSet,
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
    is_set, most = isinstance(network, NetworkSet), whole_number(0, max_edges, "max_edges")
    members = {"": network} if isinstance(network, Network) else network.annotated()
    n_listed = min(max(_EDGES_LISTED // len(members), most), _EDGES_LISTED)
    whole = network if isinstance(network, Network) else _overlaid(network)
    edges = strongest_edges(whole, 0 if is_set else min_weight, _EDGES_LISTED)
    is_small = len(network.names) <= _NODES_DRAWN
    edges = (edges if is_small else _core(edges)).head(_EDGES_LISTED if is_set else most)
    scene = Scene.of(whole, edges, is_small, groups, layout, random_state)
    scenes, note = [scene], scene.note
    if is_set:
        scenes = [_within(scene, one, min_weight, n_listed, most) for one in members.values()]
        is_whole = all(
            len(s.edges) == n.n_edges for s, n in zip(scenes, members.values(), strict=True)
        )
        note = "" if is_whole else "Showing the strongest part of each network."
    data = _page_data(members, scenes, n_listed, may_stretch=layout is None)
    data["pairs"] = _pairs(network) if isinstance(network, NetworkSet) else {}
    size = number_of(len(network.names), "variable")

    _write_page(
        "report.html",
        stream,
        title=title or f"{number_of(len(members), 'network') if is_set else 'Network'} of {size}",
        methods=methods_paragraph(network),
        facts=facts(network),
        note=note,
        is_set=is_set,
        is_series=any(one.directed for one in members.values()),
        names=[name for name, one in members.items() if not one.directed],
        n_differing=len(network.differing()) if isinstance(network, NetworkSet) else 0,
        n_edges=max(one.n_edges for one in members.values()),
        n_listed=n_listed,
        statistics=[k for n in members.values() for k in (*n.edge_statistics, *n.node_statistics)],
        advice=network.report.advice,
        reason=network.report.reason,
        settings=dict(_settings(network.info)),
        data=data,
        scripts=list(map(_part, _SCRIPTS)),
    )


def write_comparison_report(
    result: Comparison, stream: BinaryIO, svg: bytes, title: str | None
) -> None:
    """One page without scripts: the picture, the notes, the methods and the tests."""
    nodes = result.nodes().sort_values("difference", ascending=False, kind="stable").reset_index()
    _write_page(
        "comparison.html",
        stream,
        title=title or f"Comparison of {len(result.networks)} networks",
        facts=comparison_facts(result),
        picture=base64.b64encode(svg).decode(),
        advice=result.info["advice"],
        methods=methods_paragraph(result),
        groups=list(result.networks),
        weight=weight_name(next(iter(result.networks.values()))),
        edges=result.edges().to_numpy().tolist(),
        nodes=nodes.to_numpy().tolist(),
        most=_TESTS_LISTED,
        level=LEVEL,
    )


def _write_page(template: str, stream: BinaryIO, **values: Any) -> None:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["printable"] = printable
    page = environment.from_string(_part(template)).render(style=_part("report.css"), **values)
    stream.write(page.encode(errors="backslashreplace"))


def _part(name: str) -> str:
    return (files(__package__) / "page" / name).read_text("utf-8")


def _core(edges: pd.DataFrame) -> pd.DataFrame:
    """The strongest edges, down to the first that would bring in too many variables."""
    is_new = ~pd.Series(edges[["source", "target"]].to_numpy().ravel()).duplicated()
    return edges[is_new.cumsum().to_numpy()[1::2] <= _NODES_DRAWN]


def _overlaid(networks: NetworkSet) -> Network:
    """The network that places a set's variables: every member's edges, added up."""
    first, *others = (network.skeleton for network in networks.values())
    return Network(networks.names, sum(others, first))


def _within(shared: Scene, network: Network, least: float, n_listed: int, most: int) -> Scene:
    """A member's strongest edges among the variables that the shared scene has placed."""
    edges = strongest_edges(network, least, n_listed)
    edges = edges[edges[["source", "target"]].isin(shared.nodes.index).all(axis=1)].head(most)
    return replace(shared, edges=edges, directed=network.directed)


def _page_data(
    members: Mapping[str, Network], scenes: list[Scene], n_listed: int, may_stretch: bool
) -> dict[str, Any]:
    """What the members share, such as their layout, scale and key, and then the rest of each."""
    largest, tables = largest_weight(members.values()), [one.edges() for one in members.values()]
    edges = pd.concat(
        t.assign(sign=signs(n, t)) for n, t in zip(members.values(), tables, strict=True)
    )
    room = 1.3 if any(scene.directed for scene in scenes) else 1  # for arrowheads and loops
    each = [
        {"title": printable(name), **_data(network, table.head(n_listed), scene, may_stretch, room)}
        for (name, network), table, scene in zip(members.items(), tables, scenes, strict=True)
    ]
    shared = {key: value for key, value in each[0].items() if all(d[key] == value for d in each)}
    return shared | {
        "members": [{key: own[key] for key in own if key not in shared} for own in each],
        "faintest": shared_faintest(scenes),
        "largest": largest,
        "keyName": shared_weight_name(members.values()).capitalize(),
        "samples": key_samples(edges, largest),
    }


def _pairs(networks: NetworkSet) -> dict[str, Any]:
    """The set's tables of pairs, by the names of their places in the page."""
    tables, names = {}, pd.Index(networks.names)
    if networks.differences is not None:
        first = networks.differences.nlargest(_PAIRS_LISTED, "probability")
        tables["differences"] = differences_with_weights(networks, first)
    if networks.variation is not None:
        first = networks.variation.nlargest(_PAIRS_LISTED, "sd")
        tables["variation"] = variation_with_means(networks, first)
    return {
        part: {
            "ends": [
                names.get_indexer(pd.Index(table.pop(end))).tolist() for end in ("source", "target")
            ],
            "titles": [printable(str(title)) for title in table],
            "columns": list(_columns(table).values()),
        }
        for part, table in tables.items()
    }


def _data(
    network: Network, edges: pd.DataFrame, scene: Scene, may_stretch: bool, room: float
) -> dict[str, Any]:
    """What the scripts need of one network, in columns. Edges refer to variables by position."""
    names, sign = pd.Index(network.names), signs(network, edges)
    # The measures that need no compiled code, so that the report is quick. Others are attached.
    sums = ["degree", "strength", "expected_influence"]
    local = Centralities.of(len(names), sums, None)
    local = DirectedCentralities.named(len(names), sums) if network.directed else local
    nodes = local.table(network).assign(**network.node_statistics)
    levels, (labels, note_on_levels) = higher_levels(network), with_levels(network)
    are_inside = all(len(label) <= _FITS_INSIDE for label in labels.values())
    places = room * scene.nodes[["x", "y"]] / close_distance(scene.extent.to_numpy())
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
        "directed": network.directed,
        "weightName": weight_name(network).capitalize(),
        "notes": [note_on_levels, UNSIGNED * any(sign == "unsigned"), ARROWS * network.directed],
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
        if isinstance(value, Mapping) and key not in ("kinds", "levels", "difference_tests"):
            found += _settings(value, f"{prefix}{key}.")
        elif isinstance(value, str | int | float) and key != "reason":
            found.append((prefix + key, f"{value:.6g}" if isinstance(value, float) else str(value)))
    return found
