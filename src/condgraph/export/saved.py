"""The versioned JSON format, which holds a network, a set or a comparison without loss."""

import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, BinaryIO, NoReturn, get_type_hints

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, quoted
from condgraph.core.network import DirectedNetwork, Network
from condgraph.core.network_set import NetworkSet
from condgraph.core.report import Info, Report
from condgraph.export import phrases, recipes
from condgraph.inference.comparison import Comparison

FORMAT = "condgraph-network"
VERSION = 2
_STATISTICS = ("edge_statistics", "node_statistics")
_PAIR_TABLES = {"differences": "probability", "variation": "sd"}  # with the column that each needs
_ENDS = ("source", "target")
_TESTED = ("difference", "pvalue", "qvalue", "uncorrected_pvalue")


class _Header(msgspec.Struct):
    """What a file says once, however many networks it holds."""

    version: Annotated[int, msgspec.Meta(ge=1)]
    names: tuple[str, ...]


class _Network(msgspec.Struct):
    """The fields of a network. Arrays stay lists here, because they may spell NaN as text."""

    info: dict[str, Any]
    node_parameters: dict[str, list[Any]]
    edges: list[tuple[float, float, float]]
    directed: bool = False
    recipe: dict[str, Any] | None = None
    edge_statistics: dict[str, list[Any]] = {}
    node_statistics: dict[str, list[Any]] = {}
    tables: list[tuple[list[int], list[Any]]] = []


class _Set(msgspec.Struct):
    """The fields of a set."""

    info: dict[str, Any]
    networks: dict[str, _Network]
    recipe: dict[str, Any] | None = None
    differences: dict[str, list[Any]] | None = None
    variation: dict[str, list[Any]] | None = None
    subjects: "dict[str, _Set]" = {}


class _ComparisonInfo(msgspec.Struct):
    n_permutations: int
    paired: bool
    units: str
    random_state: int
    aligned: list[str]
    keeps_frequencies: bool
    n_rows: dict[str, int]
    strength: dict[str, float]
    advice: list[str]


class _Comparison(msgspec.Struct):
    """The fields under "comparison". Each of `groups` is a saved network."""

    info: _ComparisonInfo
    groups: dict[str, dict[str, Any]]
    tests: tuple[tuple[float, float], tuple[float, float]]
    ends: list[tuple[str, str]]
    edges: list[list[float]]
    nodes: list[list[float]]


def write_json(result: Network | NetworkSet | Comparison, stream: BinaryIO) -> None:
    """Strict JSON, one top-level field per line."""
    dumps = partial(json.dumps, allow_nan=False, default=float)  # NumPy's scalars
    fields = (f' "{key}": {dumps(value)}' for key, value in _document(result).items())
    stream.write(("{\n" + ",\n".join(fields) + "\n}\n").encode())


def _document(result: Network | NetworkSet | Comparison) -> dict[str, Any]:
    header = {"format": FORMAT, "version": VERSION}
    if not isinstance(result, Comparison):
        return {**header, "info": None, "names": result.names} | _fields(result)
    groups, edges = {k: _document(one) for k, one in result.networks.items()}, result.edges()
    fields = {"info": result.info, "groups": groups, "ends": edges.iloc[:, :2].to_numpy().tolist()}
    tables = {"tests": result.tests, "edges": edges.iloc[:, 2:], "nodes": result.nodes()}
    fields |= {name: table.to_numpy(float).tolist() for name, table in tables.items()}
    return {**header, "comparison": fields}


def _fields(result: Network | NetworkSet) -> dict[str, Any]:
    own = _set_fields(result) if isinstance(result, NetworkSet) else _network_fields(result)
    if result.recipe is not None:
        own["recipe"] = recipes.encoded(result.recipe, result.report.n_rows)
    return {"info": result.info, **own}


def _network_fields(network: Network) -> dict[str, Any]:
    pairs = network.pairs
    fields: dict[str, Any] = {"directed": True} if network.directed else {}
    fields["node_parameters"] = {k: _spelled(row) for k, row in network.node_parameters.items()}
    fields["edges"] = list(
        zip(pairs.row.tolist(), pairs.col.tolist(), pairs.data.tolist(), strict=True)
    )
    for part in _STATISTICS:
        if statistics := getattr(network, part):
            fields[part] = {key: _spelled(values) for key, values in statistics.items()}
    if network.tables:
        position = {name: j for j, name in enumerate(network.names)}
        fields["tables"] = [
            [[position[name] for name in key], _spelled(table)]
            for key, table in network.tables.items()
        ]
    return fields


def _set_fields(networks: NetworkSet) -> dict[str, Any]:
    fields: dict[str, Any] = {"networks": {k: _fields(one) for k, one in networks.items()}}
    names = pd.Index(networks.names)
    for part in _PAIR_TABLES:
        if (table := getattr(networks, part)) is not None:
            fields[part] = {
                key: _spelled(names.get_indexer(column) if key in _ENDS else column.to_numpy())
                for key, column in table.items()
            }
    if networks.subjects:
        fields["subjects"] = {label: _fields(own) for label, own in networks.subjects.items()}
    return fields


def _spelled(values: NDArray[Any]) -> Any:
    """JSON has no NaN or infinity, and the mean of an empty column is NaN."""
    finite = np.isfinite(values)
    if finite.all():
        return values.tolist()
    return np.where(finite, values.astype(object), values.astype(str)).tolist()


def read_network(path: str | os.PathLike[str]) -> Any:
    """Open a result that `write_network` saved as .json. Nothing in the file is executed.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Network, NetworkSet or Comparison
        Whichever was saved.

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
        if "comparison" in document:
            return _comparison(document["comparison"])
        return _whole(document)
    except (msgspec.ValidationError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{cannot}: it is damaged ({error}). Save the network again.") from error


def _whole(document: dict[str, Any]) -> Network | NetworkSet:
    header = msgspec.convert(document, _Header)
    if len(set(header.names)) < len(header.names):
        raise ValueError("the names are not distinct")
    if "networks" in document:
        return _set(msgspec.convert(document, _Set), header)
    return _network(msgspec.convert(document, _Network), header)


def _comparison(fields: Any) -> Comparison:
    document = msgspec.convert(fields, _Comparison)
    networks: dict[str, Any] = {name: _whole(own) for name, own in document.groups.items()}
    if len(networks) < 2 or len(variables := {each.names for each in networks.values()}) > 1:
        raise ValueError("a comparison needs two or more networks on the same variables")
    names, info = pd.Index(*variables, name="name"), document.info
    if (
        not networks.keys() == info.n_rows.keys() == info.strength.keys()
        or info.units not in phrases.UNITS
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


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not valid JSON")


def _set(document: _Set, header: _Header) -> NetworkSet:
    if not document.networks:
        raise ValueError("a set has no network")
    return NetworkSet(
        _each(_network, document.networks, header, "network"),
        _report(document.info),
        recipe=None if document.recipe is None else recipes.decoded(document.recipe),
        differences=_pair_table(document.differences, "differences", header.names),
        variation=_pair_table(document.variation, "variation", header.names),
        subjects=_each(_set, document.subjects, header, "subject"),
    )


def _each(
    read: Callable[[Any, _Header], Any], parts: dict[str, Any], header: _Header, noun: str
) -> dict[str, Any]:
    """Each part as `read` gives it. An error says in which one it arose."""
    found = {}
    for name, part in parts.items():
        try:
            found[name] = read(part, header)
        except ValueError as error:
            raise ValueError(f"in {noun} {quoted([name])}, {error}") from error
    return found


def _pair_table(
    columns: dict[str, list[Any]] | None, part: str, names: tuple[str, ...]
) -> pd.DataFrame | None:
    if columns is None:
        return None
    if lacking := [key for key in (*_ENDS, _PAIR_TABLES[part]) if key not in columns]:
        raise ValueError(f"{part!r} lacks {quoted(lacking)}")
    table = pd.DataFrame(_arrays(columns, len(columns["source"]), f"pair of {part!r}"))
    if not np.isin(table[list(_ENDS)], np.arange(len(names))).all():
        raise ValueError(f"a pair of {part!r} ends at a node that does not exist")
    keys = table.filter([*_ENDS, "lag"]).to_numpy()
    if len(np.unique(np.sort(keys) if part == "differences" else keys, axis=0)) < len(keys):
        raise ValueError(f"a pair of {part!r} is repeated")
    types = {key: {*map(type, values)} for key, values in columns.items()}
    table = table.astype({key: own.pop() for key, own in types.items() if own in ({int}, {bool})})
    return table.assign(**{end: pd.Index(names)[table[end].to_numpy(int)] for end in _ENDS})


def _network(document: _Network, header: _Header) -> Network:
    names, edges, directed = header.names, document.edges, document.directed
    parameters = _arrays(document.node_parameters, len(names), "name")
    report = _report(document.info)
    _check_model(report, names, parameters)
    # A network keeps its edges' statistics in the order of the rows, whatever the file's.
    statistics = _arrays(document.edge_statistics, len(edges), "edge")
    ends = [list(edge[:2]) if directed else sorted(edge[:2]) for edge in edges if statistics]
    order = sorted(range(len(ends)), key=ends.__getitem__)
    weights = _weights(edges, len(names), directed)
    if header.version == 1:
        recipe = recipes.of_version_1(report, ([names[int(j)], names[int(k)]] for j, k, _ in edges))
    else:
        recipe = None if document.recipe is None else recipes.decoded(document.recipe)
    return (DirectedNetwork if directed else Network)(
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
        kinds = {*map(report.kinds.get, report.levels)}
        if "levels" in vars(report) and not (
            kinds and kinds <= {"binary", "ordinal", "continuous"}
        ):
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


def _weights(edges: list[Any], n_nodes: int, directed: bool) -> "sparse.csr_array[np.float64]":
    triples = np.array(edges, dtype=np.float64).reshape(-1, 3)
    if not np.isin(triples[:, :2], np.arange(n_nodes)).all():
        raise ValueError("an edge ends at a node that does not exist")
    ends = triples[:, :2].astype(np.int32)
    values = triples[:, 2]
    if not directed:
        ends, values = np.vstack([ends, ends[:, ::-1]]), np.tile(values, 2)
    weights = sparse.csr_array((values, (ends[:, 0], ends[:, 1])), shape=(n_nodes, n_nodes))
    if weights.nnz < len(values):  # SciPy adds up entries that share a place
        raise ValueError("an edge is repeated" + " or joins a node to itself" * (not directed))
    return weights
