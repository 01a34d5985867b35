"""`condgraph export`."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Collection, Iterable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import condgraph as cg
from condgraph.cli.terminal import running, tell_written
from condgraph.core.errors import InputError, quoted


class Plot(StrEnum):
    NETWORK = "network"
    HEATMAP = "heatmap"
    INTERVALS = "intervals"
    CENTRALITIES = "centralities"
    SELECTION = "selection"
    STABILITY = "stability"
    EDGE_DIFFERENCES = "edge-differences"
    CENTRALITY_DIFFERENCES = "centrality-differences"


def _picture(help: str, **more: Any) -> Any:
    return Option(help=help, rich_help_panel="Pictures and the report", **more)


def _image(help: str, **more: Any) -> Any:
    return Option(help=help, rich_help_panel="Pictures only", **more)


def export(
    saved: Annotated[Path, typer.Argument(help="A network or a set that fit wrote as .json.")],
    output: Annotated[
        list[Path],
        Option(
            "--output",
            "-o",
            help="Write .html, .png, .svg, .pdf, .txt (methods), .csv or .tsv (edges), .sif, "
            ".graphml or .json. May be repeated.",
        ),
    ],
    member: Annotated[
        str | None, Option("--network", help="Of a set of networks, only the one of this name.")
    ] = None,
    subject: Annotated[str | None, Option(help="Of many people's series, this one's own.")] = None,
    groups: Annotated[
        Path | None, _picture("Colour by a CSV table with a header: names, then groups.")
    ] = None,
    group_column: Annotated[
        str | None, _picture("Its column of groups, if not the second.")
    ] = None,
    group_pattern: Annotated[
        str | None, _picture("Or by the part of each name that this matches, such as '^\\D+'.")
    ] = None,
    layout: Annotated[
        Path | None, _picture("circle, or the positions that the report saved.")
    ] = None,
    layout_with: Annotated[
        list[Path] | None,
        _picture("Share positions and widths with this saved network. May be repeated."),
    ] = None,
    title: Annotated[str | None, _picture("A heading.")] = None,
    min_weight: Annotated[float, _picture("Do not draw weaker edges.", min=0)] = 0,
    max_edges: Annotated[int | None, _picture("Draw only this many edges.", min=0)] = None,
    seed: Annotated[int, _picture("Another seed gives another layout.", min=0)] = 0,
    plot: Annotated[Plot, _image("What to draw.", case_sensitive=False)] = Plot.NETWORK,
    measure: Annotated[
        list[str] | None, _image("A centrality to chart, such as strength. May be repeated.")
    ] = None,
    top: Annotated[int | None, _image("How many edges or variables to chart.", min=1)] = None,
    wordings: Annotated[
        Path | None,
        _image("Add a key from a CSV table of names and their texts, or from a Qualtrics export."),
    ] = None,
    labels: Annotated[bool, _image("Name the variables.")] = True,
    isolated: Annotated[
        bool | None, _image("Draw variables with no edge. By default, up to 30.")
    ] = None,
    size: Annotated[
        tuple[float, float] | None,
        _image("Width and height in inches, from 2 to 50.", metavar="W H"),
    ] = None,
    dpi: Annotated[
        int | None, _image("The resolution of a PNG; by default up to 300.", min=30)
    ] = None,
) -> None:
    """Turn a saved network into a report, a picture or another format."""
    with running():
        from condgraph.export import formats

        for path in output:
            formats.check_destination(path, [saved, groups, layout, wordings, *(layout_with or [])])
        if size and not all(2 <= side <= 50 for side in size):
            raise InputError("Give --size as a width and a height in inches, from 2 to 50.")
        network = _chosen(cg.read_network(saved), subject, member)
        view: dict[str, Any] = {"title": title, "min_weight": min_weight, "random_state": seed}
        view["groups"] = _groups(network, groups, group_column, group_pattern)
        view["layout"] = layout
        if max_edges is not None:
            view["max_edges"] = max_edges
        style: dict[str, Any] = {"labels": labels, "isolated": isolated}
        style["wordings"] = wordings and _second_column(wordings, None, "wordings", network.names)
        chart = {name: x for name, x in (("measures", measure), ("top", top)) if x is not None}
        if layout_with:
            # In one order whichever is drawn, so that each picture gets the same positions.
            paths = sorted({path.expanduser().resolve() for path in (saved, *layout_with)})
            networks = list(map(cg.read_network, paths))
            view["layout"] = layout or cg.plotting.layout(*networks, random_state=seed)
            style["max_weight"] = cg.plotting.largest_weight([*networks, network])
        for path in output:
            if path.suffix.lower() in formats.IMAGES:
                formats.write_figure(_drawing(network, plot, view | style, chart), path, size, dpi)
            else:
                cg.write_network(network, path, **view if path.suffix.lower() == ".html" else {})
            tell_written(path)


def _chosen(
    saved: cg.Network | cg.NetworkSet, subject: str | None, member: str | None
) -> cg.Network | cg.NetworkSet:
    """The part of a set that the options name."""
    for option, name in (("subject", subject), ("network", member)):
        if name is None:
            continue
        parts = getattr(saved, f"{option}s", None)
        if not parts:
            raise InputError(f"The file has no {option}s to choose among. Drop --{option}.")
        if name not in parts:
            raise InputError(f"There is no {option} {name!r}. Choose from {quoted(parts)}.")
        saved = parts[name]
    return saved


def _groups(
    network: cg.Network | cg.NetworkSet, table: Path | None, column: str | None, pattern: str | None
) -> dict[str, str] | None:
    if table and pattern is not None:
        raise InputError("Give either --groups or --group-pattern.")
    if column is not None and not table:
        raise InputError("--group-column names a column of the table in --groups. Give that too.")
    if pattern is not None:
        return _groups_by_pattern(network.names, pattern)
    return _second_column(table, column, "groups") if table else None


def _second_column(
    path: Path, column: str | None, what: str, names: Collection[str] = ()
) -> dict[str, str]:
    """From the names in the first column to the texts in this one, or in the second.

    If the header has these `names` instead, as a survey's export does, the texts are below them.
    """
    import pandas as pd

    from condgraph.data.cells import to_number

    cannot = f"Cannot read the {what} in {str(path)!r}"
    remedy = f"Give a CSV file in UTF-8 with a header, a column of names and a column of {what}."
    try:
        # As text throughout: a ticker may be NA, and a gene's identifier 007.
        table = pd.read_csv(
            path, sep=None, engine="python", dtype=str, keep_default_na=False, encoding="utf-8-sig"
        )
    except (OSError, ValueError, csv.Error) as error:
        raise InputError(f"{cannot}: {getattr(error, 'strerror', error)}. {remedy}") from error
    if table.shape[1] < 2:
        raise InputError(f"{cannot}: it has one column. {remedy}")
    if column is not None and column not in table:
        raise InputError(f"{cannot}: it has no column {column!r}. Choose from {quoted(table)}.")
    cells = table.fillna("").map(str.strip)
    if len(cells) and table.columns.isin(names).sum() > cells.iloc[:, 0].isin(names).sum() + 1:
        return {str(name): text for name, text in cells.iloc[0].items() if to_number(text) is None}
    pairs = zip(cells.iloc[:, 0], cells[column or table.columns[1]], strict=True)
    return {name: group for name, group in pairs if group}


def _groups_by_pattern(names: Iterable[str], pattern: str) -> dict[str, str]:
    """The part of each name that the pattern matches, or that its first brackets do."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"The pattern {pattern!r} is not a regular expression: {error}.") from None
    matches = {name: match for name in names if (match := compiled.search(name))}
    groups = {name: match[min(compiled.groups, 1)] for name, match in matches.items()}
    if not any(groups.values()):
        raise InputError(f"The pattern {pattern!r} matches no name. For a first letter, use '^.'.")
    return {name: group for name, group in groups.items() if group}


def _drawing(
    network: Any, plot: Plot, options: dict[str, Any], chart: dict[str, Any]
) -> Callable[[Any], object]:
    """One command may also write a report, so a chart ignores the options that are not its own."""
    from condgraph.export import figures

    if plot is not Plot.NETWORK:
        own = ("title", "wordings", *figures.CHART_OPTIONS[plot])
        options = {name: value for name, value in options.items() if name in own}
    return partial(figures.draw, network, plot=plot.value, **options | chart)
