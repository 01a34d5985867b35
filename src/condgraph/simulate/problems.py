"""A whole test problem in one call: the data, and the truth behind it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError
from condgraph.core.gaussian import GaussianModel
from condgraph.core.network import Network
from condgraph.runtime import progress
from condgraph.runtime.parallel import blas_threads_for
from condgraph.simulate.graphs import graph, kind_name
from condgraph.simulate.imperfections import add_gaps, add_noise, hidden_effects
from condgraph.simulate.options import (
    Seed,
    Step,
    generator,
    require_room_for_model,
    require_room_for_rows,
    whole_number,
)
from condgraph.simulate.parameters import KINDS, precision, true_network
from condgraph.simulate.samples import sample


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """Simulated rows, and three views of the model that they came from.

    Attributes
    ----------
    data : pandas frame of shape (n_rows, n_variables)
    precision : array of shape (n_variables, n_variables)
        None unless the model is Gaussian. With hidden variables it is dense: that of the columns.
    graph : networkx graph
    network : Network
        The true weights, node parameters and tables.
    clean : pandas frame
        The data before any noise and gaps.
    hidden : pandas frame, optional
        The hidden variables' values, if there are any.
    """

    data: pd.DataFrame
    precision: Floats | None
    graph: nx.Graph[str]
    network: Network
    clean: pd.DataFrame
    hidden: pd.DataFrame | None = None

    def __repr__(self) -> str:
        n_rows, size = self.data.shape
        return f"<Simulation: {n_rows:,} rows, {size:,} variables, {self.network.n_edges:,} edges>"


def ising(
    kind: str,
    n_variables: int,
    n_rows: int,
    *,
    weights: float | tuple[float, float] | None = None,
    negative: float = 0.0,
    random_state: Seed = 0,
    **options: Any,
) -> Simulation:
    """Columns of 0 and 1, each equally likely, from an Ising model on a graph of this kind.

    Parameters
    ----------
    kind, n_variables, n_rows, random_state
        As in `simulate.gaussian`.
    weights : float or (low, high), optional
        The strength of each edge, as a coupling between standardised variables: here, in the -1/+1
        coding. The network holds 0/1 couplings, which are 4 times as large. By default (0.25, 0.3),
        and less between variables with many neighbours.
    negative : float
        The chance that an edge is negative.
    **options
        `degree`, `group_size` and `rewiring` go to `graph`, and the others to `sample`.

    Returns
    -------
    Simulation

    Raises
    ------
    InputError
        If an option is out of range, or the result would not fit in memory.

    Examples
    --------
    >>> ising("chain", 3, 100, weights=0.5).network.edges()
      source target  weight
    0     x0     x1     2.0
    1     x1     x2     2.0
    """
    build = partial(true_network, "ising", ["binary"], weights, negative)
    return _simulate(build, kind, n_variables, n_rows, random_state, **options)


def potts(
    kind: str,
    n_variables: int,
    n_rows: int,
    *,
    levels: int = 3,
    weights: float | tuple[float, float] | None = None,
    negative: float = 0.0,
    random_state: Seed = 0,
    **options: Any,
) -> Simulation:
    """Columns of the labels a, b, c, ..., each equally likely, from a Potts model.

    An edge of strength w adds 2w (1 + log(levels / 2)) to log p when its two levels are equal.

    Parameters
    ----------
    levels : int
    kind, n_variables, n_rows, weights, negative, random_state, **options
        As in `ising`.

    Returns
    -------
    Simulation

    Raises
    ------
    InputError
        If an option is out of range, or the result would not fit in memory.

    Examples
    --------
    >>> sorted(set(potts("chain", 3, 100, levels=4).data["x0"]))
    ['a', 'b', 'c', 'd']
    """
    build = partial(true_network, "potts", ["categorical"], weights, negative, levels=levels)
    return _simulate(build, kind, n_variables, n_rows, random_state, **options)


def poisson(
    kind: str,
    n_variables: int,
    n_rows: int,
    *,
    max_count: int | None = None,
    weights: float | tuple[float, float] | None = None,
    negative: float | None = None,
    random_state: Seed = 0,
    **options: Any,
) -> Simulation:
    """Counts from a Poisson model, with means near 3, or near half of `max_count`.

    Without `max_count`, every edge must be negative. With it, `negative` is 0.5 by default.

    Parameters
    ----------
    max_count : int, optional
    kind, n_variables, n_rows, weights, negative, random_state, **options
        As in `ising`.

    Returns
    -------
    Simulation

    Raises
    ------
    InputError
        If an option is out of range, or the result would not fit in memory.

    Examples
    --------
    >>> poisson("chain", 3, 100, weights=0.3).network.edges().round(2)
      source target  weight
    0     x0     x1    -0.1
    1     x1     x2    -0.1
    """
    if negative is None:
        negative = 1.0 if max_count is None else 0.5
    build = partial(true_network, "poisson", ["count"], weights, negative, max_count=max_count)
    return _simulate(build, kind, n_variables, n_rows, random_state, **options)


def mixed(
    kind: str,
    n_variables: int,
    n_rows: int,
    *,
    kinds: Sequence[str] = KINDS,
    levels: int = 3,
    max_count: int | None = 10,
    weights: float | tuple[float, float] | None = None,
    negative: float = 0.5,
    random_state: Seed = 0,
    **options: Any,
) -> Simulation:
    """Continuous, binary, categorical and count columns from one model.

    The columns take the `kinds` in turn. Counts are truncated by default, because only then can
    they have any neighbour.

    Parameters
    ----------
    kinds : sequence of "continuous", "binary", "categorical" or "count"
    levels, max_count : int
    kind, n_variables, n_rows, weights, negative, random_state, **options
        As in `ising`.

    Returns
    -------
    Simulation

    Raises
    ------
    InputError
        If an option is out of range, or the result would not fit in memory.

    Examples
    --------
    >>> list(mixed("chain", 5, 100).network.info["kinds"].values())
    ['continuous', 'binary', 'categorical', 'count', 'continuous']
    """
    build = partial(
        true_network, "mixed", kinds, weights, negative, levels=levels, max_count=max_count
    )
    return _simulate(build, kind, n_variables, n_rows, random_state, **options)


def _simulate(
    build: Callable[[nx.Graph[str], Seed], Network],
    kind: str,
    n_variables: int,
    n_rows: int,
    random_state: Seed,
    **options: Any,
) -> Simulation:
    require_room_for_rows(whole_number(n_rows, "n_rows"), whole_number(n_variables, "n_variables"))
    progress.report("Building the model")
    shape = {name: options.pop(name, None) for name in ("degree", "group_size", "rewiring")}
    structure = graph(kind, n_variables, random_state=random_state, **shape)
    network = build(structure, random_state).with_info(graph=kind_name(kind))
    data = sample(network, n_rows, random_state=random_state, **options)
    binary = {name: np.int64 for name, its in network.report.kinds.items() if its == "binary"}
    data = data.astype(binary)
    return Simulation(data, None, structure, network, data)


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
    kind, n_variables, degree, group_size, rewiring
        As in `graph`.
    n_rows : int
    random_state : int or Generator
    hidden : int
        The number of hidden variables, each joined to every column. The true graph and weights
        are those given the hidden variables.
    hidden_strength : float
        The variance that each adds, as a share of the columns' own, once they are decorrelated.
    noise, gaps, gaps_depend_on
        Passed to `add_noise`, and then to `add_gaps`.
    **model
        Options of `precision`.

    Returns
    -------
    Simulation

    Raises
    ------
    InputError
        If an option is out of range, or the result would not fit in memory.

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
    marginal, values, truth = matrix, None, GaussianModel.from_precision(matrix, tuple(structure))
    if hidden:
        with blas_threads_for(n_variables):
            effects = hidden_effects(matrix, hidden, hidden_strength, random_state)
        draws = generator(random_state, Step.HIDDEN).standard_normal((n_rows, hidden))
        rows += draws @ effects.T
        loadings = matrix @ effects / np.sqrt(1 + n_variables * hidden_strength)  # by Woodbury
        truth = replace(truth, loadings=loadings * truth.residual_sd[:, np.newaxis])
        marginal, values = matrix - loadings @ loadings.T, pd.DataFrame(draws).add_prefix("h")
    data = clean = pd.DataFrame(rows, columns=list(structure), copy=False)
    if noise is not None:
        data = add_noise(data, noise, random_state=random_state)
    if gaps is not None:
        data = add_gaps(data, gaps, gaps_depend_on, random_state=random_state)
    network = truth.network(method="simulation", graph=kind)
    return Simulation(data, marginal, structure, network, clean, values)
