"""Groups of nodes, as the user gives them or as the edges suggest."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.errors import InputError, quoted, whole_number
from condgraph.core.network import Network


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
