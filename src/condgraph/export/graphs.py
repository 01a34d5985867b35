"""A network for other programs, such as Cytoscape, Gephi and igraph, with its names and signs."""

import re
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from condgraph.core.errors import InputError
from condgraph.core.meaning import higher_levels, is_categorical, signs
from condgraph.core.network import Network
from condgraph.core.network_set import NetworkSet, stacked
from condgraph.core.wording import printable

_ILLEGAL_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WHOLE = ("degree", "in_degree", "out_degree", "community")


def edge_table(result: Network | NetworkSet) -> pd.DataFrame:
    """The edges and, where a weight alone does not tell its direction, the columns that do."""
    return _stacked(_explained, result)


def node_columns(result: Network | NetworkSet) -> pd.DataFrame:
    """Each variable's name and statistics. Those of a set's members are one below the other."""
    table = _stacked(lambda one: pd.DataFrame({"name": one.names, **one.node_statistics}), result)
    return table.astype({name: "Int64" for name in _WHOLE if name in table})


def _stacked(
    table_of: Callable[[Network], pd.DataFrame], result: Network | NetworkSet
) -> pd.DataFrame:
    """A network's table, or those of a set's members with their names in the column `network`."""
    if isinstance(result, Network):
        return table_of(result)
    return stacked({name: table_of(network) for name, network in result.annotated().items()})


def _signed(network: Network) -> pd.DataFrame:
    edges = network.edges()
    # Layouts and shortest paths refuse negative weights.
    edges = edges.assign(sign=signs(network, edges), absolute_weight=edges["weight"].abs())
    return edges.assign(directed=network.directed)


def _explained(network: Network) -> pd.DataFrame:
    edges = network.edges()
    if any(is_categorical(network)):
        edges["sign"] = signs(network, edges)
    if levels := higher_levels(network):
        for end in ("source", "target"):
            edges[f"{end}_level"] = edges[end].map(levels)
    return edges


def write_sif(network: Network | NetworkSet, stream: BinaryIO) -> None:
    """Cytoscape's simple interaction format. An edge's type is any member's name, and its sign."""
    names = _distinct({name: printable(name) for name in network.names})
    edges = _stacked(_signed, network)
    if "network" in edges:
        edges["sign"] = [f"{printable(a)}:{b}" for a, b in edges[["network", "sign"]].to_numpy()]
    triples = zip(edges["source"], edges["sign"], edges["target"], strict=True)
    lines = [f"{names[source]}\t{sign}\t{names[target]}\n" for source, sign, target in triples]
    joined = {*edges["source"], *edges["target"]}
    # Without a tab, a reader would split a name at its spaces.
    lines += [f"{names[name]}\t\n" for name in network.names if name not in joined]
    stream.write("".join(lines).encode())


def write_graphml(result: Network | NetworkSet, stream: BinaryIO) -> None:
    """Every node and edge. igraph shows a node's `name`, and Gephi its `label`.

    A set is one graph with parallel edges. Few programs read one that is only partly directed, so
    there an attribute tells the kinds apart.
    """
    import networkx as nx

    names = _distinct({name: _legal(name) for name in result.names})
    is_set = isinstance(result, NetworkSet)
    members = {"": result} if isinstance(result, Network) else result
    columns: dict[str, Any] = {"name": result.names, "label": result.names}
    for title, member in members.items():
        columns["level"] = pd.Index(result.names).map(higher_levels(member))
        own = {**member.node_statistics, **member.report.node_labels}
        columns |= {f"{title}:" * is_set + key: values for key, values in own.items()}
    edges, kinds = _stacked(_signed, result), {member.directed for member in members.values()}
    edges = edges if len(kinds) > 1 else edges.drop(columns="directed")
    sources, targets = (edges.pop(end).map(names) for end in ("source", "target"))
    graph: Any = nx.MultiGraph() if is_set else nx.Graph()
    graph = graph.to_directed() if any(kinds) else graph
    graph.add_nodes_from(zip(names.values(), _attributes(pd.DataFrame(columns)), strict=True))
    ids = [range(len(edges))] * is_set  # or parallel edges would share one
    graph.add_edges_from(zip(sources, targets, *ids, _attributes(edges), strict=True))
    nx.write_graphml(graph, stream, named_key_ids=True)  # Gephi takes a key named d3 for the label


def _attributes(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Each row without its gaps, since Java's readers reject "nan" and "inf"."""
    rows: list[dict[str, Any]] = [{} for _ in range(len(table))]
    for key, column in table.items():
        known = column.notna() & ~column.isin([np.inf, -np.inf, ""])
        is_count = str(key).rpartition(":")[2] in _WHOLE
        is_whole = is_count and column.dtype.kind == "f" and not (column[known] % 1).any()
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
