"""Read either side of a comparison, whatever its type, into one sparse form."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.errors import InputError, NoOptimumError, quoted
from condgraph.core.matrices import Matrix, as_square, sparse_symmetric
from condgraph.core.meaning import is_categorical
from condgraph.core.network import Network, network_in


@dataclass(frozen=True, eq=False)
class Side:
    """An estimate or a truth.

    Attributes
    ----------
    names : tuple of str
        "0", "1", ... if the variables have none.
    weights : sparse matrix
        Symmetric, with an entry per edge that has the sign of its partial correlation.
    signed : bool
        False if the weights only mark the edges.
    source : sparse matrix, estimator or None
        The precision matrix, or what can compute it.
    order : array, optional
        Where each variable is in `source`, if they were reordered.
    categorical : array of bool, optional
        The variables whose edges have no sign, although other edges do.
    """

    names: tuple[str, ...]
    weights: Matrix
    signed: bool
    source: Any = None
    order: Integers | None = None
    categorical: Booleans | None = None

    def precision(self) -> Matrix | None:
        matrix = self.source
        if not sparse.issparse(matrix):
            try:
                matrix = sparse.csr_array(self.source.precision_)
            except (AttributeError, NoOptimumError):
                return None
        return matrix if self.order is None else matrix[self.order][:, self.order]

    def aligned_with(self, truth: Side) -> Self:
        """This estimate with its variables in the truth's order."""
        if self.names == truth.names:
            return self
        position = {name: j for j, name in enumerate(self.names)}
        if position.keys() == set(truth.names):
            order = np.array([position[name] for name in truth.names])
            weights = self.weights[order][:, order]
            categorical = None if self.categorical is None else self.categorical[order]
            return replace(
                self, names=truth.names, weights=weights, order=order, categorical=categorical
            )
        if all(side.names != _numbered(len(side.names)) for side in (self, truth)):
            raise _mismatch(self.names, truth.names)
        if len(self.names) != len(truth.names):
            raise InputError(
                f"The estimate has {len(self.names):,} variables and the truth has "
                f"{len(truth.names):,}. Give both the same variables, isolated ones included."
            )
        return self


def as_side(given: Any, role: str) -> Side:
    """`role` is "estimate" or "truth", for messages."""
    if isinstance(given, pd.DataFrame):  # before any attribute is read: it could be a column
        return _of_frame(given, role)
    if hasattr(given, "fit"):
        return _of_estimator(given, role)
    if network := network_in(given):
        return _of_network(network)
    if hasattr(given, "adj"):
        return _of_graph(given, role)
    return _of_matrix(given, getattr(given, "columns", None), role)


def _of_network(network: Network) -> Side:
    weights, precision = network.weights, None
    family = network.report.family
    if family == "mixed":
        categorical = np.array(is_categorical(network))
        return Side(network.names, weights, not categorical.all(), categorical=categorical)
    if (sd := network.node_parameters.get("residual_sd")) is not None:
        scale = sparse.diags_array(1 / sd, format="csr")
        precision = scale @ (sparse.eye_array(len(sd), format="csr") - weights) @ scale
        if (loadings := network.node_parameters.get("loadings")) is not None:
            precision = sparse.csr_array(precision - (hidden := scale @ loadings) @ hidden.T)
    return Side(network.names, weights, family != "potts", precision)


def _of_estimator(estimator: Any, role: str) -> Side:
    if hasattr(estimator, "network_"):
        side = _of_network(estimator.network_)
        if side.source is not None or estimator.network_.report.family != "gaussian":
            return side
        # Its precision may take a refit, so that waits; the copy is safe from a later `fit`.
        return replace(side, source=copy.copy(estimator))
    if hasattr(estimator, "precision_"):
        return _of_matrix(estimator.precision_, getattr(estimator, "feature_names_in_", None), role)
    raise InputError(f"The {role} is an estimator with no network_ or precision_. Fit it first.")


def _of_graph(graph: Any, role: str) -> Side:
    import networkx as nx

    if graph.is_directed() or not len(graph):
        raise InputError(f"The {role} is directed or has no nodes. Give an undirected graph.")
    numbers = range(len(graph))
    nodes = list(numbers if set(graph) == set(numbers) else graph)
    graph = nx.Graph(graph) if graph.is_multigraph() else graph
    weights = [weight for _, _, weight in graph.edges(data="weight")]
    signed = all(weights) and set(weights) != {1}
    matrix = nx.to_scipy_sparse_array(graph, nodes, weight="weight" if signed else None)
    return Side(_names(nodes, role), _off_diagonal(_as_sparse(matrix, role)), signed)


def _of_frame(frame: pd.DataFrame, role: str) -> Side:
    names, labels = _names(frame.columns, role), [str(label) for label in frame.index]
    if sorted(labels) == sorted(names):
        frame = frame.iloc[pd.Index(labels).get_indexer(pd.Index(names))]
    return _of_matrix(frame, names, role)


def _of_matrix(given: Any, labels: Any, role: str) -> Side:
    matrix = _as_sparse(given, role)
    names = _numbered(matrix.shape[0]) if labels is None else _names(labels, role)
    sparse_symmetric(matrix.sign(), names, f"The {role}")  # the sizes of two ends may differ
    weights, diagonal = _off_diagonal(matrix), matrix.diagonal()
    if weights.nnz and (matrix.data == 1).all():  # as a precision, it would be singular
        return Side(names, weights, False)
    if not diagonal.any() or getattr(given, "dtype", None) == np.bool_:
        return Side(names, weights, True)
    if (diagonal > 0).all():
        return Side(names, -weights, True, (matrix + matrix.T) / 2)
    raise InputError(
        f"The {role} has {diagonal.min():g} on its diagonal. Give a precision matrix a positive "
        "diagonal, and an adjacency matrix a zero one."
    )


def _as_sparse(given: Any, role: str) -> Matrix:
    """A copy without stored zeros."""
    others = "a Network, a fitted estimator, a networkx graph, a simulation"
    values = as_square(given, f"The {role}", others)
    matrix: Matrix = sparse.csr_array(values, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not np.isfinite(matrix.data).all():
        raise InputError(f"The {role} has a NaN or an infinity. Use 0 where there is no edge.")
    return matrix


def _off_diagonal(matrix: Matrix) -> Matrix:
    diagonal: Floats = matrix.diagonal()
    return matrix - sparse.diags_array(diagonal, format="csr")


def _numbered(size: int) -> tuple[str, ...]:
    return tuple(map(str, range(size)))


def _names(labels: Any, role: str) -> tuple[str, ...]:
    names = pd.Index([str(label) for label in labels])
    if names.has_duplicates:
        repeated = quoted(names[names.duplicated()].unique())
        raise InputError(f"The {role} repeats the name {repeated}. Give each variable its own.")
    return tuple(names)


def _mismatch(estimate: tuple[str, ...], truth: tuple[str, ...]) -> InputError:
    only = {"estimate": set(estimate) - set(truth), "truth": set(truth) - set(estimate)}
    found = [
        f"only the {role} has {quoted(sorted(names))}" for role, names in only.items() if names
    ]
    return InputError(
        f"The variables differ: {'; '.join(found)}. Give both the same names, or give one side as "
        "a bare matrix to match by position."
    )
