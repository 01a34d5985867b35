"""The versioned JSON format, which holds a network without loss."""

import json
import os
from functools import partial
from pathlib import Path
from typing import Annotated, Any, BinaryIO, NoReturn, get_type_hints

import msgspec
import numpy as np
from scipy import sparse

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError
from condgraph.core.network import Network
from condgraph.core.report import Report
from condgraph.export import recipes

FORMAT = "condgraph-network"
VERSION = 2
_STATISTICS = ("edge_statistics", "node_statistics")


class _Document(msgspec.Struct):
    """The fields of a file. Arrays stay lists here, because they may spell NaN as text."""

    version: Annotated[int, msgspec.Meta(ge=1)]
    info: dict[str, Any]
    names: tuple[str, ...]
    node_parameters: dict[str, list[Any]]
    edges: list[tuple[float, float, float]]
    recipe: dict[str, Any] | None = None
    edge_statistics: dict[str, list[Any]] = {}
    node_statistics: dict[str, list[Any]] = {}
    tables: list[tuple[list[int], list[Any]]] = []


def write_json(network: Network, stream: BinaryIO) -> None:
    """Strict JSON, one top-level field per line."""
    upper = sparse.triu(network.weights, k=1, format="coo")
    document = {
        "format": FORMAT,
        "version": VERSION,
        "info": network.info,
        "names": network.names,
        "node_parameters": {key: _spelled(row) for key, row in network.node_parameters.items()},
        "edges": list(
            zip(upper.row.tolist(), upper.col.tolist(), upper.data.tolist(), strict=True)
        ),
    }
    if network.recipe is not None:
        document["recipe"] = recipes.encoded(network.recipe, network.report.n_rows)
    for part in _STATISTICS:
        if statistics := getattr(network, part):
            document[part] = {key: _spelled(values) for key, values in statistics.items()}
    if network.tables:
        position = {name: j for j, name in enumerate(network.names)}
        document["tables"] = [
            [[position[name] for name in key], _spelled(table)]
            for key, table in network.tables.items()
        ]
    dumps = partial(json.dumps, allow_nan=False, default=float)  # NumPy's scalars
    fields = (f' "{key}": {dumps(value)}' for key, value in document.items())
    stream.write(("{\n" + ",\n".join(fields) + "\n}\n").encode())


def _spelled(values: Floats) -> Any:
    """JSON has no NaN or infinity, and the mean of an empty column is NaN."""
    finite = np.isfinite(values)
    if finite.all():
        return values.tolist()
    return np.where(finite, values.astype(object), values.astype(str)).tolist()


def read_network(path: str | os.PathLike[str]) -> Network:
    """Open a network that `write_network` saved as .json. Nothing in the file is executed.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Network

    Raises
    ------
    InputError
        If the file is missing or damaged, or has a newer format than this release knows.
    """
    cannot = f"Cannot read {os.fspath(path)!r}"
    remedy = "Only the .json files that condgraph writes can be opened; save the network again."
    try:
        document = json.loads(Path(path).expanduser().read_bytes(), parse_constant=_refuse)
    except OSError as error:
        raise InputError(f"{cannot}: {error.strerror}. Check the name and the folder.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{cannot}: it is damaged or not JSON ({error}). {remedy}") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{cannot}: it is not a condgraph network. {remedy}")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{cannot}: it has format version {version}, and this condgraph reads up to "
            f"version {VERSION}. Upgrade condgraph."
        )
    try:
        return _network(msgspec.convert(document, _Document))
    except (msgspec.ValidationError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{cannot}: it is damaged ({error}). Save the network again.") from error


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not valid JSON")


def _network(document: _Document) -> Network:
    names, edges = document.names, document.edges
    if len(set(names)) < len(names):
        raise ValueError("the names are not distinct")
    parameters = _arrays(document.node_parameters, len(names), "name")
    report = _report(document.info)
    _check_model(report, names, parameters)
    # A network keeps its edges' statistics in the order of the upper triangle, whatever the file's.
    statistics = _arrays(document.edge_statistics, len(edges), "edge")
    order = sorted(range(len(edges)), key=lambda k: sorted(edges[k][:2])) if statistics else []
    weights = _weights(edges, len(names))
    if document.version == 1:
        recipe = recipes.of_version_1(report, ([names[int(j)], names[int(k)]] for j, k, _ in edges))
    else:
        recipe = None if document.recipe is None else recipes.decoded(document.recipe)
    return Network(
        names,
        weights,
        report,
        parameters,
        _tables(document.tables, names),
        {key: values[order] for key, values in statistics.items()},
        _arrays(document.node_statistics, len(names), "name"),
        recipe,
    )


def _report(info: dict[str, Any]) -> Report:
    """Entries that a `Report` does not declare are the user's own, and may be anything."""
    for key, kind in get_type_hints(Report).items():
        try:
            if key in info:
                msgspec.convert(info[key], kind)
        except msgspec.ValidationError as error:
            raise ValueError(f"in info[{key!r}]: {error}") from None
    return Report(**info)


def _check_model(report: Report, names: tuple[str, ...], parameters: dict[str, Floats]) -> None:
    """Raise a ValueError that names the first thing that the family needs and the file lacks."""
    if "loadings" in parameters and "residual_sd" not in parameters:
        raise ValueError("it has loadings but no 'residual_sd'")
    if any(len(labels) != len(names) for labels in report.node_labels.values()):
        raise ValueError("info['node_labels'] does not have one label per name")
    if report.family == "gaussian":
        if "levels" in vars(report) and {*map(report.kinds.get, report.levels)} != {"binary"}:
            raise ValueError("it has levels, but info['family'] is not discrete")
        return
    for name in names:
        if (kind := report.kinds.get(name)) is None:
            raise ValueError(f"info['kinds'] lacks {name!r}")
        has_levels = report.family in ("ising", "potts") or kind in ("binary", "categorical")
        if has_levels and len(report.levels.get(name, ())) < 2 and kind != "constant":
            raise ValueError(f"info['levels'] lacks the levels of {name!r}")
    if report.family in ("ising", "poisson") and "field" not in parameters:
        raise ValueError("the node parameters lack 'field'")


def _arrays(lists: dict[str, list[Any]], length: int, owner: str) -> dict[str, Floats]:
    arrays = {key: np.array(values, float) for key, values in lists.items()}
    for key, values in arrays.items():
        if values.ndim != 1 + (key == "loadings") or len(values) != length:
            raise ValueError(f"{key!r} does not have one value per {owner}")
    return arrays


def _tables(
    entries: list[tuple[list[int], list[Any]]], names: tuple[str, ...]
) -> dict[tuple[str, ...], Floats]:
    tables: dict[tuple[str, ...], Floats] = {}
    n_levels: dict[int, int] = {}
    for nodes, values in entries:
        table = np.array(values, dtype=np.float64)
        if not all(0 <= node < len(names) for node in nodes):
            raise ValueError("a table belongs to a node that does not exist")
        if len(nodes) not in (1, 2) or table.ndim != len(nodes):
            raise ValueError("a table is not one node's vector or two nodes' matrix")
        key = tuple(names[node] for node in nodes)
        if key in tables or len(set(key)) < len(key):
            raise ValueError("a table is repeated or joins a node to itself")
        for node, size in zip(nodes, table.shape, strict=True):
            if n_levels.setdefault(node, size) != size:
                raise ValueError(f"the tables disagree on how many levels {names[node]!r} has")
        tables[key] = table
    return tables


def _weights(edges: list[Any], n_nodes: int) -> "sparse.csr_array[np.float64]":
    triples = np.array(edges, dtype=np.float64).reshape(-1, 3)
    if not np.isin(triples[:, :2], np.arange(n_nodes)).all():
        raise ValueError("an edge ends at a node that does not exist")
    ends = triples[:, :2].astype(np.int32)
    rows, columns = ends.ravel(), ends[:, ::-1].ravel()
    weights = sparse.csr_array(
        (np.repeat(triples[:, 2], 2), (rows, columns)), shape=(n_nodes, n_nodes)
    )
    if weights.nnz < 2 * len(edges):  # SciPy adds up entries that share a place
        raise ValueError("an edge is repeated or joins a node to itself")
    return weights
