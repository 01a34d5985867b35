"""Checks on what users give as penalties and graphs."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, number_at_least, quoted
from condgraph.core.network import network_in
from condgraph.data import as_matrix
from condgraph.solvers.linalg.sparse import Sparse

_HINT = (
    "Make it symmetric and non-negative, with 0 for an unpenalised edge and inf for a forbidden "
    "one."
)


def as_penalty(alpha: Any, name: str = "alpha") -> float:
    """One non-negative number."""
    return number_at_least(0, alpha, name, "or leave it out to have it chosen")


def as_pair_matrix(matrix: Any, names: tuple[str, ...], what: str, hint: str = _HINT) -> Floats:
    """A symmetric, non-negative matrix with one entry per pair. A frame is matched by name."""
    size = len(names)
    if np.shape(matrix) != (size, size):
        raise InputError(
            f"{what} has shape {np.shape(matrix)}, and there are {size:,} variables. Give a "
            f"{size} x {size} matrix with one entry per pair."
        )
    values, labels = as_matrix(matrix, may_be_triangle=False)
    labels = labels if hasattr(matrix, "columns") else names
    if labels != names and set(labels) == set(names):
        order = pd.Index(labels).get_indexer(pd.Index(names))
        values = values[np.ix_(order, order)]
    elif set(labels) & set(names) and labels != names:
        raise InputError(
            f"{what} has no entry for {quoted(sorted(set(names) - set(labels)))}. "
            "Label it with the data's column names."
        )
    for j, row in enumerate(values):
        wrong = ~(row >= 0) | ((row != values[:, j]) & ~np.isclose(row, values[:, j], atol=0))
        if wrong.any():
            k = int(np.argmax(wrong))
            raise InputError(
                f"{what} has {row[k]:g} and {values[k, j]:g} for {quoted([names[j]])} and "
                f"{quoted([names[k]])}. {hint}"
            )
    return np.ascontiguousarray(values if (values == values.T).all() else (values + values.T) / 2)


def as_graph(graph: Any, names: tuple[str, ...]) -> Sparse:
    """The pattern of a Network, a networkx graph, an adjacency matrix or pairs of names."""
    size = len(names)
    if (network := network_in(graph)) is not None:
        graph = network.edges()
    if isinstance(graph, pd.DataFrame) and {"source", "target"} <= set(graph.columns):
        graph = list(zip(graph["source"], graph["target"], strict=True))
    elif hasattr(graph, "adj"):
        graph = list(graph.edges())
    if hasattr(graph, "shape"):
        dense = graph.toarray() if hasattr(graph, "toarray") else graph
        hint = "Make it symmetric: the graph is undirected."
        rows, columns = np.nonzero(as_pair_matrix(dense != 0, names, "The graph", hint))
    elif not isinstance(graph, Iterable) or isinstance(graph, str):
        raise InputError(f"The graph is {graph!r}. Give a Network, or pairs of column names.")
    else:
        rows, columns = _positions([tuple(map(str, pair)) for pair in graph], names).T
    ends = np.r_[rows, columns, :size], np.r_[columns, rows, :size]
    return Sparse.from_scipy(sparse.csr_array((np.ones(len(ends[0])), ends), shape=(size, size)))


def _positions(pairs: list[tuple[str, ...]], names: tuple[str, ...]) -> Any:
    position = {name: j for j, name in enumerate(names)}
    if any(len(pair) != 2 for pair in pairs):
        raise InputError("Give the graph as pairs of column names, or as a NumPy adjacency matrix.")
    if unknown := sorted({name for pair in pairs for name in pair} - set(position)):
        raise InputError(
            f"The graph has edges to {quoted(unknown)}, which the data lacks. Name its nodes as "
            f"the columns are named: {quoted(names)}."
        )
    return np.array([[position[name] for name in pair] for pair in pairs], np.intp).reshape(-1, 2)
