"""A whole test problem in one call: the data, and the truth behind it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.arrays import Floats
from condgraph.core.network import Network
from condgraph.runtime import progress
from condgraph.simulate.graphs import graph, kind_name
from condgraph.simulate.limits import require_room_for_model, whole_number
from condgraph.simulate.precisions import precision
from condgraph.simulate.samples import sample
from condgraph.simulate.seeds import Seed


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """Simulated rows, and three views of the model that they came from.

    Attributes
    ----------
    data : pandas frame of shape (n_rows, n_variables)
    precision : array of shape (n_variables, n_variables)
    graph : networkx graph
    network : Network
        The true partial correlations and node parameters.
    """

    data: pd.DataFrame
    precision: Floats
    graph: nx.Graph[str]
    network: Network

    def __repr__(self) -> str:
        n_rows, size = self.data.shape
        return f"<Simulation: {n_rows:,} rows, {size:,} variables, {self.network.n_edges:,} edges>"


def gaussian(
    kind: str,
    n_variables: int,
    n_rows: int,
    *,
    degree: float | None = None,
    group_size: int | None = None,
    rewiring: float | None = None,
    random_state: Seed = 0,
    **model: Any,
) -> Simulation:
    """Call `graph`, `precision` and `sample` in turn, with the same seed.

    `degree`, `group_size` and `rewiring` are options of `graph`. All others go to `precision`.

    Examples
    --------
    >>> truth = gaussian("chain", 3, 100, weights=0.4, diagonal=1)
    >>> truth
    <Simulation: 100 rows, 3 variables, 2 edges>
    >>> truth.network.edges()
      source target  weight
    0     x0     x1     0.4
    1     x1     x2     0.4
    """
    kind = kind_name(kind)
    require_room_for_model(whole_number(n_variables, "n_variables"), whole_number(n_rows, "n_rows"))
    progress.report("Building the model")
    structure = graph(
        kind,
        n_variables,
        degree=degree,
        group_size=group_size,
        rewiring=rewiring,
        random_state=random_state,
    )
    matrix = precision(structure, random_state=random_state, **model)
    progress.report("Drawing rows")
    rows = sample(matrix, n_rows, random_state=random_state)
    data = pd.DataFrame(rows, columns=list(structure), copy=False)
    return Simulation(data, matrix, structure, _true_network(matrix, tuple(structure), kind))


def _true_network(matrix: Floats, names: tuple[str, ...], kind: str) -> Network:
    sd = 1 / np.sqrt(matrix.diagonal())
    rows, columns = np.nonzero(matrix)
    rows, columns = rows[rows != columns], columns[rows != columns]
    partial = -matrix[rows, columns] * (sd[rows] * sd[columns])
    return Network(
        names,
        sparse.csr_array((partial, (rows, columns)), shape=(len(names), len(names))),
        {"method": "simulation", "family": "gaussian", "graph": kind},
        {"mean": np.zeros(len(names)), "residual_sd": sd},
    )
