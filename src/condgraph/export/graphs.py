"""A network for other programs, such as Cytoscape, Gephi and igraph, with its names and signs."""

import re
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from condgraph.core.errors import InputError
from condgraph.core.meaning import higher_levels, is_categorical, signs
from condgraph.core.network import Network
from condgraph.core.wording import printable

_ILLEGAL_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WHOLE = ("degree", "community")


def edge_table(network: Network) -> pd.DataFrame:
    """The edges and, where a weight alone does not tell its direction, the columns that do."""
    edges = network.edges()
    if any(is_categorical(network)):
        edges["sign"] = signs(network, edges)
    if levels := higher_levels(network):
        for end in ("source", "target"):
            edges[f"{end}_level"] = edges[end].map(levels)
    return edges


def write_sif(network: Network, stream: BinaryIO) -> None:
    """Cytoscape's simple interaction format, with each edge's sign as its type."""
    edges, names = network.edges(), _distinct({name: printable(name) for name in network.names})
    triples = zip(edges["source"], signs(network, edges), edges["target"], strict=True)
    lines = [f"{names[source]}\t{sign}\t{names[target]}\n" for source, sign, target in triples]
    joined = {*edges["source"], *edges["target"]}
    # Without a tab, a reader would split a name at its spaces.
    lines += [f"{names[name]}\t\n" for name in network.names if name not in joined]
    stream.write("".join(lines).encode())


def write_graphml(network: Network, stream: BinaryIO) -> None:
    """Every node and edge. igraph shows a node's `name`, and Gephi its `label`."""
    import networkx as nx

    names = _distinct({name: _legal(name) for name in network.names})
    nodes = pd.DataFrame(
        {
            "name": network.names,
            "label": network.names,
            "level": pd.Index(network.names).map(higher_levels(network)),
            **network.node_statistics,
            **network.report.node_labels,
        }
    )
    edges = network.edges()
    # Layouts and shortest paths refuse negative weights.
    edges = edges.assign(sign=signs(network, edges), absolute_weight=edges["weight"].abs())
    sources, targets = (edges.pop(end).map(names) for end in ("source", "target"))
    graph: nx.Graph[str] = nx.Graph()
    graph.add_nodes_from(zip(names.values(), _attributes(nodes), strict=True))
    graph.add_edges_from(zip(sources, targets, _attributes(edges), strict=True))
    nx.write_graphml(graph, stream, named_key_ids=True)  # Gephi takes a key named d3 for the label


def _attributes(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Each row without its gaps, since Java's readers reject "nan" and "inf"."""
    rows: list[dict[str, Any]] = [{} for _ in range(len(table))]
    for key, column in table.items():
        known = column.notna() & ~column.isin([np.inf, -np.inf, ""])
        is_whole = key in _WHOLE and column.dtype.kind == "f" and not (column[known] % 1).any()
        for row, value in zip(np.flatnonzero(known), column[known].tolist(), strict=True):
            value = _legal(value) if isinstance(value, str) else value
            rows[row][_legal(str(key))] = np.int64(value) if is_whole else value
    return rows


def _legal(text: str) -> str:
    """With the characters that XML forbids spelled as Python escapes."""
    return _ILLEGAL_IN_XML.sub(lambda match: ascii(match[0])[1:-1], text)


def _distinct(names: Mapping[str, str]) -> Mapping[str, str]:
    if len(set(names.values())) < len(names):
        raise InputError(
            "Two names differ only in characters that this format cannot hold. Rename one, "
            "or write .json."
        )
    return names
