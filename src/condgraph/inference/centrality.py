"""How central each node is, as qgraph defines it, and how it bridges, as networktools does."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError, one_of, quoted, whole_number
from condgraph.core.meaning import is_categorical
from condgraph.core.network import Network
from condgraph.inference import paths

LOCAL = ("degree", "strength", "expected_influence", "bridge_strength", "bridge_expected_influence")
_ALONG_PATHS = ("closeness", "component_closeness", "harmonic_closeness", "betweenness")
_ACROSS = ("bridge_closeness", "bridge_betweenness")
MEASURES = (*LOCAL[:3], *_ALONG_PATHS, *LOCAL[3:], *_ACROSS)


@dataclass(frozen=True, eq=False)
class Centralities:
    """Some measures, to be taken of many networks on the same nodes and communities."""

    measures: tuple[str, ...]
    community: Integers

    @classmethod
    def of(
        cls,
        size: int,
        measures: Iterable[str] | None,
        communities: "pd.Series[Any] | None",
        default: Iterable[str] = MEASURES,
    ) -> Self:
        """The measures asked for, or those of `default` that the communities allow."""
        if measures is None:
            measures = [m for m in default if communities is not None or "bridge" not in m]
        asked = [measures] if isinstance(measures, str) else measures
        names = tuple(dict.fromkeys(one_of(MEASURES, name, "A measure") for name in asked))
        if communities is not None:
            return cls(names, pd.factorize(communities)[0].astype(np.intp))
        if any("bridge" in name for name in names):
            raise InputError('Bridge measures need communities. Give them, or give "detect".')
        return cls(names, np.zeros(size, np.intp))

    def __call__(self, network: Network, n_jobs: int | None = None) -> Floats:
        """A row for each measure, and a column for each node."""
        found = self._local(network)
        for names, compute in ((_ALONG_PATHS, self._along_paths), (_ACROSS, self._across)):
            if set(names) & set(self.measures):
                found.update(zip(names, compute(network, n_jobs), strict=True))
        return np.array([found[name] for name in self.measures]).reshape(-1, len(network.names))

    def table(self, network: Network, n_jobs: int | None = None) -> pd.DataFrame:
        """A column for each measure, indexed by name."""
        names = pd.Index(network.names, name="name")
        table = pd.DataFrame(self(network, n_jobs).T, names, list(self.measures))
        return table.astype({"degree": int}) if "degree" in table else table

    def _local(self, network: Network) -> dict[str, Floats]:
        weights, size = network.weights, len(network.names)
        degree = weights.indptr[1:] - weights.indptr[:-1]
        node = np.arange(size).repeat(degree)
        across = self.community[node] != self.community[weights.indices]
        unsigned = np.array(is_categorical(network), bool)
        sizes, signed = (
            abs(weights.data),
            weights.data * ~(unsigned[node] | unsigned[weights.indices]),
        )
        terms = sizes, signed, sizes * across, signed * across
        sums = [np.bincount(node, term, size) for term in terms]
        return dict(zip(LOCAL, [degree.astype(float), *sums], strict=True))

    def _along_paths(self, network: Network, n_jobs: int | None) -> list[Floats]:
        sums = paths.path_sums(network.weights, self.community, n_jobs)
        component = sums[paths.COMPONENT].astype(np.intp)
        within = _inverse(sums[paths.DISTANCE]) * (component == np.bincount(component).argmax())
        return [within * (not component.any()), within, sums[paths.NEARNESS], sums[paths.THROUGH]]

    def _across(self, network: Network, n_jobs: int | None) -> list[Floats]:
        """Paths between communities follow positive edges only, and each pair counts once."""
        positive = sparse.csr_array(network.weights.maximum(0))
        sums = paths.path_sums(positive, self.community, n_jobs)
        closeness = sums[paths.REACHED_ACROSS] * _inverse(sums[paths.DISTANCE_ACROSS])
        return [closeness, sums[paths.THROUGH_ACROSS] / 2]


def _inverse(distances: Floats) -> Floats:
    """0 for a node that reaches no other."""
    return 1 / np.where(distances > 0, distances, np.inf)


def communities_of(network: Network, given: Any, random_state: int) -> "pd.Series[Any] | None":
    """Each node's label, from "detect", labels by name or in order, or groups of names."""
    if given is None:
        return None
    names = pd.Index(network.names)
    if isinstance(given, str) and given == "detect":
        return pd.Series(_detect(network, whole_number(0, random_state, "random_state")), names)
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(
            f'communities is {given!r}. Give "detect", a dict of a label for each variable, or '
            "a list of groups of names."
        )
    if isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex):
        given = given.to_dict()
    by_key = dict(given) if isinstance(given, Mapping) else dict(enumerate(given))
    if all(isinstance(v, Collection) and not isinstance(v, str) for v in by_key.values()):
        members = [(name, label) for label, group in by_key.items() for name in group]
    elif isinstance(given, Mapping):
        members = list(by_key.items())
    elif len(by_key) == len(names):
        members = list(zip(names, by_key.values(), strict=True))
    else:
        raise InputError(
            f"communities has {len(by_key):,} labels for {len(names):,} variables. Give one for "
            "each, or a dict by name."
        )
    labels = pd.Series([label for _, label in members], [str(name) for name, _ in members])
    faults = {
        "names {}, which the network lacks": labels.index.difference(names),
        "leaves out {}": names.difference(labels.dropna().index),
        "repeats {}": labels.index[labels.index.duplicated()],
    }
    for fault, culprits in faults.items():
        if len(culprits):
            raise InputError(
                f"communities {fault.format(quoted(culprits))}. Put each variable in one."
            )
    return labels[names]


def _detect(network: Network, random_state: int) -> list[int]:
    """Louvain's method on the sizes of the weights. The largest community is number 0."""
    import networkx as nx

    graph = nx.from_scipy_sparse_array(sparse.triu(abs(network.weights), format="csr"))
    groups = nx.community.louvain_communities(graph, seed=random_state)
    labels = np.empty(len(network.names), int)
    for label, group in enumerate(sorted(groups, key=lambda group: (-len(group), min(group)))):
        labels[list(group)] = label
    return labels.tolist()
