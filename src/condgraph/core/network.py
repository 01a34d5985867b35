"""The result of every method."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.arrays import Floats

if TYPE_CHECKING:
    import networkx as nx


class Info(dict[Any, Any]):
    """A dictionary that cannot be changed, all the way down, yet pickles and dumps as JSON."""

    def __init__(self, entries: Mapping[Any, Any]) -> None:
        super().__init__(entries)
        for key, value in entries.items():
            if type(value) in (list, dict):
                super().__setitem__(key, _frozen(value))

    def __reduce__(self) -> tuple[type[Self], tuple[dict[str, Any]]]:
        return type(self), (dict(self),)

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("A network cannot be changed. Copy its info with dict(network.info).")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse


def _frozen(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(_frozen(item) for item in value)
    return Info(value) if type(value) is dict else value


class Network:
    """An immutable, sparse, undirected network.

    Attributes
    ----------
    names : tuple of str
        The variables, in input order.
    weights : scipy.sparse.csr_array of shape (n_variables, n_variables)
        Symmetric with a zero diagonal. For Gaussian models, the partial correlations.
    info : read-only dict
        The method, the penalty and how it was chosen, the certificate, column kinds and advice.
    node_parameters : read-only dict of arrays of shape (n_variables,)
        What the model needs besides the weights. For Gaussian models, in the data's units:
        `mean`, and `residual_sd`, each variable's standard deviation given all the others.
        Nodewise weights do not form a model, and have no `residual_sd`.
        For Ising (0/1 coding) and Poisson models, `field`.
    tables : read-only dict of arrays
        For Potts and mixed models: `tables[name,]` is a variable's field, with an entry per level,
        and `tables[source, target]` an edge's interaction table. A numeric variable has one level.
    """

    names: tuple[str, ...]
    info: Mapping[str, Any]
    node_parameters: Mapping[str, Floats]
    tables: Mapping[tuple[str, ...], Floats]
    _weights: sparse.csr_array[np.float64]

    def __init__(
        self,
        names: tuple[str, ...],
        weights: sparse.csr_array[np.float64],
        info: Mapping[str, Any] | None = None,
        node_parameters: Mapping[str, Floats] | None = None,
        tables: Mapping[tuple[str, ...], Floats] | None = None,
    ) -> None:
        weights.sum_duplicates()  # SciPy would otherwise do it later, in place
        parameters, tables = Info(node_parameters or {}), Info(tables or {})
        stored: list[Any] = [weights.data, weights.indices, weights.indptr]
        for array in (*stored, *parameters.values(), *tables.values()):
            array.flags.writeable = False
        vars(self).update(
            names=names,
            _weights=copy.copy(weights),
            info=Info(info or {}),
            node_parameters=parameters,
            tables=tables,
        )

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A network cannot be changed. Make a new one.")

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (self.names, self._weights, self.info, self.node_parameters, self.tables)

    @property
    def weights(self) -> sparse.csr_array[np.float64]:
        # Methods such as setdiag swap a matrix's arrays, so each caller gets its own wrapper.
        return copy.copy(self._weights)

    @property
    def n_edges(self) -> int:
        """The number of edges."""
        return self._weights.nnz // 2

    def edges(self) -> pd.DataFrame:
        """A table of `source`, `target` and `weight`, strongest first."""
        upper = sparse.triu(self.weights, k=1, format="coo")
        order = np.argsort(-np.abs(upper.data), kind="stable")
        names = pd.Index(self.names)
        return pd.DataFrame(
            {
                "source": names[upper.row[order]],
                "target": names[upper.col[order]],
                "weight": upper.data[order],
            }
        )

    def to_networkx(self) -> nx.Graph[str]:
        """A networkx graph with every variable as a node and a `weight` on each edge."""
        import networkx as nx

        graph: nx.Graph[str] = nx.Graph()
        graph.add_nodes_from(self.names)
        graph.add_weighted_edges_from(self.edges().itertuples(index=False))
        return graph

    def with_info(self, **entries: Any) -> Self:
        """A copy with these entries added to `info`."""
        return type(self)(
            self.names, self._weights, {**self.info, **entries}, self.node_parameters, self.tables
        )

    def __repr__(self) -> str:
        method = self.info.get("method", "unknown method")
        return f"<Network: {len(self.names):,} variables, {self.n_edges:,} edges, {method}>"
