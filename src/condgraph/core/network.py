"""The result of every method."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.arrays import Floats

if TYPE_CHECKING:
    import networkx as nx


class Info(dict[str, Any]):
    """A dictionary that cannot be changed, all the way down, yet pickles and dumps as JSON."""

    def __init__(self, entries: Mapping[str, Any]) -> None:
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


@dataclass(frozen=True, eq=False, repr=False)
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
    """

    names: tuple[str, ...]
    weights: sparse.csr_array[np.float64]
    info: Mapping[str, Any] = field(default_factory=dict)
    node_parameters: Mapping[str, Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "info", Info(self.info))
        object.__setattr__(self, "node_parameters", Info(self.node_parameters))
        self.weights.sum_duplicates()  # SciPy would otherwise do it later, in place
        stored: list[Any] = [self.weights.data, self.weights.indices, self.weights.indptr]
        for array in (*stored, *self.node_parameters.values()):
            array.flags.writeable = False

    @property
    def n_edges(self) -> int:
        """The number of edges."""
        return self.weights.nnz // 2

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
        return replace(self, info={**self.info, **entries})

    def __repr__(self) -> str:
        method = self.info.get("method", "unknown method")
        return f"<Network: {len(self.names):,} variables, {self.n_edges:,} edges, {method}>"
