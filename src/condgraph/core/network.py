"""The result of every method."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError, quoted
from condgraph.core.matrices import Matrix, as_square, sparse_symmetric
from condgraph.core.meaning import as_html
from condgraph.core.recipe import Recipe
from condgraph.core.report import Info, Report

if TYPE_CHECKING:
    import networkx as nx

    from condgraph.core.gaussian import GaussianModel
    from condgraph.core.pairwise import PairwiseModel

_PARTS = ("node_parameters", "tables", "edge_statistics", "node_statistics")
_ENDS = ["source", "target"]
_IS_DIRECTED = "This needs an undirected network, not lagged effects. Give the contemporaneous one."


def _numbers(table: pd.DataFrame) -> dict[str, Floats]:
    return {
        str(name): np.array(column, float) for name, column in table.select_dtypes("number").items()
    }


class Network:
    """An immutable, sparse, undirected network.

    Attributes
    ----------
    names : tuple of str
        The variables, in input order.
    weights : scipy.sparse.csr_array of shape (n_variables, n_variables)
        Symmetric with a zero diagonal. For Gaussian models, the partial correlations.
    recipe : Recipe or None
        How to repeat the fit on other rows. None if the network was not fitted.
    report : Report
        The method, the penalty and how it was chosen, the certificate, column kinds and advice.
    info : read-only dict
        The entries of the report that apply to this network.
    node_parameters : read-only dict of arrays of shape (n_variables,)
        What the model needs besides the weights. For Gaussian models, in the data's units:
        `mean`, and `residual_sd`, each variable's standard deviation given all the others.
        The default method adds `shrinkage`, the ridge with which its weights were fitted.
        Nodewise weights do not form a model, and have no `residual_sd`.
        With hidden variables, `loadings` has a column for each; see `GaussianModel`.
        For Ising (0/1 coding) and Poisson models, `field`, and the `intercept` of each variable's
        own regression, which IsingFit calls its threshold.
    tables : read-only dict of arrays
        For Potts and mixed models: `tables[name,]` is a variable's field, with an entry per level,
        and `tables[source, target]` an edge's interaction table. A numeric variable has one level.
    edge_statistics, node_statistics : read-only dicts of arrays
        What inference found, such as p-values and predictability; see `with_statistics`. The
        edges are in the order of the upper triangle's rows.

    Raises
    ------
    InputError
        If `weights` is not a finite, symmetric matrix with a row for each name, or names repeat.
    """

    directed: ClassVar[bool] = False
    names: tuple[str, ...]
    recipe: Recipe | None
    report: Report
    node_parameters: Mapping[str, Floats]
    tables: Mapping[tuple[str, ...], Floats]
    edge_statistics: Mapping[str, Floats]
    node_statistics: Mapping[str, Floats]
    _weights: sparse.csr_array[np.float64]

    def __init__(
        self,
        names: tuple[str, ...],
        weights: sparse.csr_array[np.float64],
        info: Report | Mapping[str, Any] | None = None,
        node_parameters: Mapping[str, Floats] | None = None,
        tables: Mapping[tuple[str, ...], Floats] | None = None,
        edge_statistics: Mapping[str, Floats] | None = None,
        node_statistics: Mapping[str, Floats] | None = None,
        recipe: Recipe | None = None,
    ) -> None:
        if not isinstance(weights, sparse.csr_array):
            weights = sparse.csr_array(as_square(weights, "weights"), dtype=np.float64)
        if weights.shape != (len(names), len(names)):
            raise InputError(
                f"weights has shape {weights.shape}, and there are {len(names):,} names. Give a "
                "square matrix with a row for each name."
            )
        if len(set(names)) < len(names):
            repeated = [name for name, count in Counter(names).items() if count > 1]
            raise InputError(f"Names are repeated: {quoted(repeated)}. Give each variable its own.")
        weights = self._checked(weights, names)
        given = node_parameters, tables, edge_statistics, node_statistics
        parts = {name: Info(part or {}) for name, part in zip(_PARTS, given, strict=True)}
        stored: list[Any] = [weights.data, weights.indices, weights.indptr]
        for array in chain(stored, *(part.values() for part in parts.values())):
            array.flags.writeable = False
        report = info if isinstance(info, Report) else Report(**(info or {}))
        vars(self).update(parts, names=names, _weights=copy.copy(weights))
        vars(self).update(report=report, recipe=recipe)

    @staticmethod
    def _checked(weights: Matrix, names: tuple[str, ...]) -> Matrix:
        return sparse_symmetric(weights, names, "weights")

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A network cannot be changed. Make a new one.")

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        parts = (getattr(self, name) for name in _PARTS)
        return type(self), (self.names, self._weights, self.report, *parts, self.recipe)

    @property
    def info(self) -> Mapping[str, Any]:
        return Info(vars(self.report))

    @property
    def weights(self) -> sparse.csr_array[np.float64]:
        # Methods such as setdiag swap a matrix's arrays, so each caller gets its own wrapper.
        return copy.copy(self._weights)

    @cached_property
    def model(self) -> GaussianModel | PairwiseModel:
        """The distribution that the network stands for. InputError if it is only a graph."""
        from condgraph.core.gaussian import GaussianModel
        from condgraph.core.pairwise import PairwiseModel

        kind = GaussianModel if self.report.family == "gaussian" else PairwiseModel
        return kind.from_network(self)

    @property
    def n_edges(self) -> int:
        """The number of edges."""
        return self._weights.nnz // 2

    @property
    def pairs(self) -> sparse.coo_array[np.float64]:
        """Each edge's weight once, in the order of `edge_statistics`."""
        sources, targets, weights = self.edge_arrays()
        return sparse.coo_array((weights, (sources, targets)), self._weights.shape)

    def edge_arrays(self) -> tuple[Integers, Integers, Floats]:
        """The rows, the columns and the weights of `pairs`, without the cost of a matrix."""
        starts, targets = self._weights.indptr, self._weights.indices
        sources = np.arange(len(self.names), dtype=targets.dtype).repeat(starts[1:] - starts[:-1])
        once = (sources < targets) | self.directed
        return sources[once], targets[once], self._weights.data[once]

    @property
    def skeleton(self) -> sparse.csr_array[np.float64]:
        """How strongly each two variables are joined, whatever the sign and the direction."""
        return abs(self._weights)

    def edges(self) -> pd.DataFrame:
        """A table of `source`, `target`, `weight` and any statistics, strongest first.

        The default method adds each edge's posterior `probability`.
        """
        pairs = self.pairs
        order = np.argsort(-np.abs(pairs.data), kind="stable")
        names = pd.Index(self.names)
        return pd.DataFrame(
            {
                "source": names[pairs.row[order]],
                "target": names[pairs.col[order]],
                "weight": pairs.data[order],
                **{name: values[order] for name, values in self.edge_statistics.items()},
            }
        )

    def to_networkx(self) -> nx.Graph[str]:
        """A networkx graph of every variable, with each edge's `weight` and any statistics."""
        import networkx as nx

        graph: nx.Graph[str] = nx.DiGraph() if self.directed else nx.Graph()
        graph.add_nodes_from(self.names)
        for key, values in self.node_statistics.items():
            nx.set_node_attributes(graph, dict(zip(self.names, values.tolist(), strict=True)), key)
        edges = self.edges()
        attributes: list[Any] = edges.drop(columns=_ENDS).to_dict("records")
        graph.add_edges_from(zip(edges["source"], edges["target"], attributes, strict=True))
        return graph

    def with_info(self, **entries: Any) -> Self:
        """A copy with these entries added to `info`."""
        return self._with(report=Report(**vars(self.report) | entries))

    def with_recipe(self, recipe: Recipe | None) -> Self:
        """A copy that records this as the way to repeat it."""
        return self._with(recipe=recipe)

    def with_statistics(
        self, edges: pd.DataFrame | None = None, nodes: pd.DataFrame | None = None
    ) -> Self:
        """A copy that also holds these tables' numbers and node labels, for files and reports.

        `edges` has a row per pair, as `source` and `target`, and `nodes` is indexed by name.
        """
        names, added = pd.Index(self.names), {}
        if edges is not None:
            pairs = self.pairs
            ends = np.array([names.get_indexer(pd.Index(edges[end])) for end in _ENDS])
            ends = ends if self.directed else np.sort(ends, axis=0)
            by_pair = edges.drop(columns=[*_ENDS, "weight"], errors="ignore")
            by_pair.index = pd.Index(ends[0] * len(names) + ends[1])
            own = pairs.row.astype(np.intp) * len(names) + pairs.col
            added["edge_statistics"] = _numbers(by_pair.reindex(own))
        if nodes is not None:
            added["node_statistics"] = _numbers(nodes.reindex(names))
        for values in chain.from_iterable(part.values() for part in added.values()):
            values.flags.writeable = False
        changed = self._with(**{key: Info(getattr(self, key) | new) for key, new in added.items()})
        if nodes is not None and (folds := nodes.attrs.get("predictability_folds")):
            changed = changed.with_info(predictability_folds=int(folds))
        if nodes is None or (words := nodes.select_dtypes(exclude="number").reindex(names)).empty:
            return changed
        texts = words.astype("string").fillna("").rename(columns=str).to_dict("list")
        return changed.with_info(node_labels={**self.report.node_labels, **texts})

    def with_pair_statistics(self, **matrices: sparse.csr_array[np.float64]) -> Self:
        """A copy whose edges also hold their entries in these matrices, by keyword."""
        sources, targets, _ = self.edge_arrays()
        added = {
            name: np.array(matrix[sources, targets] if len(sources) else [], float)
            for name, matrix in matrices.items()
        }
        for values in added.values():
            values.flags.writeable = False
        return self._with(edge_statistics=Info({**self.edge_statistics, **added}))

    def _with(self, **parts: Any) -> Self:
        changed = object.__new__(type(self))  # what it shares with this one is already checked
        vars(changed).update(vars(self), **parts)
        vars(changed).pop("model", None)  # it depends on the report
        return changed

    def __repr__(self) -> str:
        method = self.report.method or "unknown method"
        size = f"{len(self.names):,} variables, {self.n_edges:,} edges"
        return f"<{type(self).__name__}: {size}, {method}>"

    def _repr_html_(self) -> str:
        return as_html(self)


class DirectedNetwork(Network):
    """A network of lagged effects: `weights[j, k]` is that of j on k at a later step.

    The diagonal holds each variable's effect on itself, and counts among the edges. The edges'
    statistics are in the order of the rows. All else is as in a `Network`, but it has no `model`.

    Examples
    --------
    >>> DirectedNetwork(("sleep", "mood"), [[0.4, 0.2], [0, 0]]).edges()
      source target  weight
    0  sleep  sleep     0.4
    1  sleep   mood     0.2
    """

    directed = True

    @staticmethod
    def _checked(weights: Matrix, names: tuple[str, ...]) -> Matrix:
        weights.sum_duplicates()
        if not np.isfinite(weights.data).all():
            raise InputError("weights has a NaN or an infinity. Give finite numbers.")
        return weights

    @property
    def model(self) -> NoReturn:
        raise InputError(_IS_DIRECTED)

    @property
    def n_edges(self) -> int:
        return self._weights.nnz

    @property
    def skeleton(self) -> sparse.csr_array[np.float64]:
        sizes = abs(self._weights)
        upper = sparse.triu(sizes.maximum(sizes.T), k=1, format="csr")
        return sparse.csr_array(upper + upper.T)


def network_in(given: object, may_be_directed: bool = False) -> Network | None:
    """The network of a fitted estimator, a bootstrap or a simulation, or the network itself.

    Several networks are an InputError, and so is a directed one unless it is allowed.
    """
    for held in held_by(given):
        if isinstance(held, Network):
            if held.directed and not may_be_directed:
                raise InputError(_IS_DIRECTED)
            return held
        if isinstance(held, Mapping) and any(isinstance(one, Network) for one in held.values()):
            raise InputError(
                f"Expected one network, but got several. Pick one by its name: {quoted(held)}. "
                "From a file, condgraph export --network NAME does that."
            )
    return None


def held_by(given: object) -> list[object]:
    """The object, and the attributes in which results and estimators keep their networks."""
    return [given, *(getattr(given, name, None) for name in ("network", "network_", "networks_"))]


def as_network(given: object, may_be_directed: bool = False) -> Network:
    """The network that `network_in` finds, or an InputError."""
    if (network := network_in(given, may_be_directed)) is None:
        raise InputError(
            f"Expected a Network, but got {type(given).__name__}. Give the result of "
            "learn_network or read_network, or a fitted estimator."
        )
    return network
