"""A whole Gaussian test problem in one call, as imperfect as is asked."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError
from condgraph.core.network import Network
from condgraph.runtime import progress
from condgraph.runtime.threads import blas_threads_for
from condgraph.simulate.graphs import graph, kind_name
from condgraph.simulate.imperfections import add_gaps, add_noise, hidden_effects
from condgraph.simulate.limits import require_room_for_model, whole_number
from condgraph.simulate.precisions import precision
from condgraph.simulate.problems import Simulation
from condgraph.simulate.samples import sample
from condgraph.simulate.seeds import Seed, Step, generator


def gaussian(
    kind: str,
    n_variables: int,
    n_rows: int,
    *,
    degree: float | None = None,
    group_size: int | None = None,
    rewiring: float | None = None,
    hidden: int = 0,
    hidden_strength: float = 0.25,
    noise: Any = None,
    gaps: float | None = None,
    gaps_depend_on: str | Sequence[str] | None = None,
    random_state: Seed = 0,
    **model: Any,
) -> Simulation:
    """Call `graph`, `precision` and `sample` in turn, with the same seed.

    Parameters
    ----------
    degree, group_size, rewiring
        Options of `graph`.
    hidden : int
        The number of hidden variables, each joined to every column. The true graph and weights
        are those given the hidden variables.
    hidden_strength : float
        The variance that each adds, as a share of the columns' own, once they are decorrelated.
    noise, gaps, gaps_depend_on
        Passed to `add_noise`, and then to `add_gaps`.
    **model
        Options of `precision`.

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
    hidden = whole_number(hidden, "hidden", least=0)
    if gaps is None and gaps_depend_on is not None:
        raise InputError("The gaps have columns to depend on, but no share. Give gaps as well.")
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
    whole, loadings, values = matrix, None, None
    if hidden:
        with blas_threads_for(n_variables):
            effects = hidden_effects(matrix, hidden, hidden_strength, random_state)
        draws = generator(random_state, Step.HIDDEN).standard_normal((n_rows, hidden))
        rows += draws @ effects.T
        loadings = matrix @ effects / np.sqrt(1 + n_variables * hidden_strength)  # by Woodbury
        whole, values = matrix - loadings @ loadings.T, pd.DataFrame(draws).add_prefix("h")
    data = clean = pd.DataFrame(rows, columns=list(structure), copy=False)
    if noise is not None:
        data = add_noise(data, noise, random_state=random_state)
    if gaps is not None:
        data = add_gaps(data, gaps, gaps_depend_on, random_state=random_state)
    network = _network(matrix, loadings, tuple(structure), kind)
    return Simulation(data, whole, structure, network, clean, values)


def _network(matrix: Floats, loadings: Floats | None, names: tuple[str, ...], kind: str) -> Network:
    sd = 1 / np.sqrt(matrix.diagonal())
    rows, columns = np.nonzero(matrix)
    rows, columns = rows[rows != columns], columns[rows != columns]
    weights = -matrix[rows, columns] * (sd[rows] * sd[columns])
    parameters = {"mean": np.zeros(len(names)), "residual_sd": sd}
    if loadings is not None:
        parameters["loadings"] = loadings * sd[:, np.newaxis]
    return Network(
        names,
        sparse.csr_array((weights, (rows, columns)), shape=(len(names), len(names))),
        {"method": "simulation", "family": "gaussian", "graph": kind},
        parameters,
    )
