"""Other views of the parameters of Ising, Potts, Poisson and mixed networks."""

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, one_of
from condgraph.core.network import Network, as_network


def parameter_tables(network: Network) -> dict[tuple[str, ...], Floats]:
    """Any of these families' parameters, in the layout of `Network.tables`."""
    if network.tables:
        return dict(network.tables)
    levels = network.info["levels"]
    basis = {
        name: np.arange(len(levels[name])) if name in levels else np.ones(1)
        for name in network.names
    }
    fields = zip(network.names, network.node_parameters["field"], strict=True)
    tables: dict[tuple[str, ...], Floats] = {(name,): field * basis[name] for name, field in fields}
    for source, target, weight in network.edges().iloc[:, :3].itertuples(index=False):
        tables[source, target] = weight * np.outer(basis[source], basis[target])
    return tables


def ising_parameters(
    network: Network, coding: str = "0/1"
) -> "tuple[sparse.csr_array[np.float64], Floats]":
    """The couplings and fields of an Ising network, for variables coded "0/1" or "-1/+1".

    In both, the upper value stands for a variable's second level in `info["levels"]`.
    """
    network = as_network(network)
    if network.info.get("family") != "ising":
        raise InputError('This is not an Ising network. Fit one with family="ising".')
    couplings, fields = network.weights, network.node_parameters["field"]
    if one_of(("0/1", "-1/+1"), coding, "coding") == "0/1":
        return couplings, fields
    return couplings * 0.25, fields / 2 + couplings.sum(axis=1) / 4


def average_product_correction(network: Network) -> pd.DataFrame:
    """The edges with a `corrected` strength, highest first, for ranking contacts in an alignment.

    It subtracts  mean_j mean_k / mean  from each strength, where the means are over all of a
    position's pairs and over all pairs: positions that merely vary a lot couple with everything.
    """
    network = as_network(network)
    edges, size = network.edges(), len(network.names)
    means = pd.Series(abs(network.weights).sum(axis=1) / max(size - 1, 1), list(network.names))
    background = means[edges["source"]].to_numpy() * means[edges["target"]].to_numpy()
    edges["corrected"] = edges["weight"].abs() - background / means.mean()
    return edges.sort_values("corrected", ascending=False, kind="stable", ignore_index=True)
