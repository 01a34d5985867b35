"""A comparison of groups as a methods paragraph, a report, and JSON that can be opened again."""

import base64
import io
import json
import re
from collections.abc import Callable, Iterator
from importlib.resources import files
from itertools import takewhile
from typing import Any, BinaryIO

import msgspec
import numpy as np
import pandas as pd

from condgraph.core.errors import listed
from condgraph.core.meaning import weight_name
from condgraph.core.network import Network
from condgraph.core.report import Info
from condgraph.core.wording import in_quotes, number_of, printable
from condgraph.inference.comparison import Comparison

LEVEL = 0.05
_ROWS_LISTED = 500
_TESTED = ("difference", "pvalue", "qvalue", "uncorrected_pvalue")
_UNITS = {"rows": "rows", "clusters": "whole subjects", "blocks": "stretches of time"}


class _Info(msgspec.Struct):
    n_permutations: int
    paired: bool
    units: str
    random_state: int
    aligned: list[str]
    keeps_frequencies: bool
    n_rows: dict[str, int]
    strength: dict[str, float]
    advice: list[str]


class _Document(msgspec.Struct):
    """The fields under "comparison". Each of `groups` is a saved network."""

    info: _Info
    groups: dict[str, dict[str, Any]]
    tests: tuple[tuple[float, float], tuple[float, float]]
    ends: list[tuple[str, str]]
    edges: list[list[float]]
    nodes: list[list[float]]


def write_json(result: Comparison, stream: BinaryIO) -> None:
    """Each group's network as it would be saved alone, and the tests."""
    from condgraph.export import saved

    groups, edges = {}, result.edges()
    for name, network in result.networks.items():
        saved.write_json(network, own := io.BytesIO())
        groups[name] = json.loads(own.getvalue())
    fields = {"info": result.info, "groups": groups, "ends": edges.iloc[:, :2].to_numpy().tolist()}
    tables = {"tests": result.tests, "edges": edges.iloc[:, 2:], "nodes": result.nodes()}
    fields |= {name: table.to_numpy(float).tolist() for name, table in tables.items()}
    document = {"format": saved.FORMAT, "version": saved.VERSION, "comparison": fields}
    stream.write(f"{json.dumps(document, allow_nan=False)}\n".encode())


def from_json(fields: Any, read: Callable[[dict[str, Any]], Any]) -> Comparison:
    """The inverse of `write_json`, given a reader of networks. A damaged file is a ValueError."""
    document = msgspec.convert(fields, _Document)
    networks = {name: read(own) for name, own in document.groups.items()}
    if len(networks) < 2 or len(variables := {each.names for each in networks.values()}) > 1:
        raise ValueError("a comparison needs two or more networks on the same variables")
    names, info = pd.Index(*variables, name="name"), document.info
    if (
        not networks.keys() == info.n_rows.keys() == info.strength.keys()
        or info.units not in _UNITS
    ):
        raise ValueError("its info is not that of its groups")
    ends = pd.DataFrame(document.ends, columns=["source", "target"])
    edges, nodes = (
        pd.DataFrame(rows, index, [*(f"{kind}_{name}" for name in networks), *_TESTED], float)
        for kind, rows, index in (
            ("weight", document.edges, ends.index),
            ("strength", document.nodes, names),
        )
    )
    tests = pd.DataFrame(document.tests, ["structure", "strength"], ["statistic", "pvalue"])
    pvalues = np.concatenate(
        [tests["pvalue"], *(x.iloc[:, -3:].to_numpy().ravel() for x in (edges, nodes))]
    )
    if not (ends.isin(names).to_numpy().all() and ((pvalues > 0) & (pvalues <= 1)).all()):
        raise ValueError("a test has an unknown variable or an impossible p-value")
    return Comparison(Info(networks), tests, Info(fields["info"]), ends.join(edges), nodes)


def paragraph(result: Comparison, describe: Callable[[Network], str]) -> str:
    """What the groups' own paragraphs share, what is each one's own, and the tests."""
    own = {
        name: re.split(r"(?<=\.) (?=[A-Z\d])", describe(network))
        for name, network in result.networks.items()
    }
    *fits, software = _merged(own)
    groups = listed([in_quotes(name) for name in own], 100)
    opening = (
        f"We compared the networks of {len(own)} groups ({groups}), each estimated on its own."
    )
    return printable(" ".join([opening, *fits, *_tests(result), software]))


def _merged(sentences: dict[str, list[str]]) -> Iterator[str]:
    """A sentence that all have is said once. Others come under their group's name."""
    shared = set.intersection(*map(set, sentences.values()))
    remaining = [(name, iter(own)) for name, own in sentences.items()]
    for common in [*(text for text in next(iter(sentences.values())) if text in shared), None]:
        for name, own in remaining:
            if text := " ".join(takewhile(lambda sentence: sentence not in shared, own)):
                yield f"In {in_quotes(name)}, {text[0].lower()}{text[1:]}"
        if common:
            yield common


def _tests(result: Comparison) -> Iterator[str]:
    info, (structure, strength) = result.info, result.tests.to_numpy()
    how = f"moving {_UNITS[info['units']]} among the groups"
    how = "swapping the groups within each matched set of rows" if info["paired"] else how
    yield (
        "We tested for differences with a network comparison test (van Borkulo et al., 2023), "
        f"which repeated the whole estimation on {info['n_permutations']:,} permutations "
        f"(seed {info['random_state']}), {how}."
    )
    if aligned := " and ".join(info["aligned"]):
        yield f"Before that, numeric variables were given the same {aligned} in every group."
    if info["keeps_frequencies"]:
        yield (
            "Each row's group was drawn from a multinomial regression on the discrete variables, "
            "so that the permuted groups kept their levels' frequencies."
        )
    if failed := info.get("failed"):
        yield f"Of the permutations, {failed:,} could not be fitted and were left out."
    totals = ", ".join(f"{x:.2f} in {in_quotes(name)}" for name, x in info["strength"].items())
    yield (
        f"The largest difference in an edge was {structure[0]:.2f} (network structure, "
        f"p = {structure[1]:.2g}). Global strength was {totals} (p = {strength[1]:.2g})."
    )
    edges, nodes = (int((x["pvalue"] <= LEVEL).sum()) for x in (result.edges(), result.nodes()))
    yield (
        f"At a family-wise error rate of {LEVEL:g}, by Westfall and Young's step-down method, the "
        f"groups differed in {number_of(edges, 'edge')} and in the strength of "
        f"{number_of(nodes, 'variable')}."
    )


def facts(result: Comparison) -> list[tuple[str, str]]:
    """Labelled lines, for the terminal and the report."""
    info, first = result.info, next(iter(result.networks.values()))
    structure, strength = result.tests.to_numpy()
    groups = [
        f"{printable(name)}: {info['n_rows'][name]:,} rows, {network.n_edges:,} edges, "
        f"strength {info['strength'][name]:.3f}"
        for name, network in result.networks.items()
    ]
    lines = {
        "Method": f"{first.report.method}, {first.report.family} family",
        "Test": f"{info['n_permutations']:,} permutations" + ", within subjects" * info["paired"],
        "Structure": f"p = {structure[1]:.3g}; the largest difference in an edge is "
        f"{structure[0]:.3f}",
        "Strength": f"p = {strength[1]:.3g}; the difference in total is {strength[0]:.3f}",
        "Edges": f"{(result.edges()['pvalue'] <= LEVEL).sum():,} differ at {LEVEL:g}, "
        "corrected for all pairs",
    }
    return [*(("Group", line) for line in groups), *lines.items()]


def write_report(
    result: Comparison, stream: BinaryIO, methods: str, svg: bytes, title: str | None
) -> None:
    """One page without scripts: the picture, the notes, the methods and the tests."""
    import jinja2

    folder, edges = files(__package__) / "page", result.edges()
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["printable"] = printable
    nodes = result.nodes().sort_values("difference", ascending=False, kind="stable").reset_index()
    page = environment.from_string((folder / "comparison.html").read_text("utf-8")).render(
        title=title or f"Comparison of {len(result.networks)} networks",
        facts=facts(result),
        picture=base64.b64encode(svg).decode(),
        advice=result.info["advice"],
        methods=methods,
        groups=list(result.networks),
        weight=weight_name(next(iter(result.networks.values()))),
        edges=edges.to_numpy().tolist(),
        nodes=nodes.to_numpy().tolist(),
        most=_ROWS_LISTED,
        level=LEVEL,
        style=(folder / "report.css").read_text("utf-8"),
    )
    stream.write(page.encode(errors="backslashreplace"))
