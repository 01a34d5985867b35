"""Values for a table's gaps, and whole new rows."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from condgraph import simulate
from condgraph.core import gaussian
from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, quoted, whole_number
from condgraph.core.network import Network
from condgraph.model.checks import is_gaussian, require_model
from condgraph.model.gibbs import SWEEPS, Chains
from condgraph.model.nodes import nodes_of
from condgraph.model.rows import Rows, read_rows
from condgraph.model.writing import as_column, completed_table
from condgraph.runtime.threads import blas_threads_for
from condgraph.simulate.limits import require_room_for_rows
from condgraph.simulate.seeds import Seed, Step, generator


def fill_missing(
    network: Network,
    rows: Any,
    *,
    draw: bool = False,
    exposure: Any = None,
    sweeps: int = SWEEPS,
    random_state: Seed = 0,
) -> pd.DataFrame:
    """A copy of the table with each gap filled from the rest of its row, in any family.

    Parameters
    ----------
    network : Network
    rows : dict, path, frame or array
        Columns that are not variables of the network are kept as they are.
    draw : bool
        By default a number gets its conditional mean, rounded for a count, and a discrete variable
        its likeliest level. That understates their spread. With `draw`, each row's gaps are drawn
        together, so several seeds give multiple imputations.
    exposure, sweeps, random_state
        As in `conditional`.

    Examples
    --------
    >>> network = simulate.gaussian("chain", 3, 10, weights=0.5, diagonal=1).network
    >>> fill_missing(network, [[1.0, np.nan, 3.0]])
        x0   x1   x2
    0  1.0  2.0  3.0
    """
    require_model(network)
    read = read_rows(network, rows, exposure)
    read.warn_of_strange_levels()
    values = _filled(read, draw, sweeps, generator(random_state, Step.ROWS))
    return completed_table(rows, read, values)


def sample(
    network: Network,
    n_rows: int,
    given: Any = None,
    *,
    random_state: Seed = 0,
    **options: Any,
) -> pd.DataFrame:
    """Draw rows from a network of any family, perhaps with some variables held fixed.

    Parameters
    ----------
    network : Network
    n_rows : int
    given : dict, or a table of one row, optional
        The values to condition on.
    random_state : int or Generator
    **options
        Those of `simulate.sample`; or with `given`, `exposure` and `sweeps` as in `conditional`.

    Examples
    --------
    >>> network = simulate.gaussian("chain", 3, 10, weights=0.5, diagonal=1).network
    >>> sample(network, 10_000, {"x1": 2.0}).mean().round(1).tolist()
    [1.0, 2.0, 1.0]
    """
    require_model(network)
    if given is None:
        return simulate.sample(network, n_rows, random_state=random_state, **options)
    if unusable := options.keys() - {"exposure", "sweeps"}:
        raise InputError(f"{quoted(sorted(unusable))} cannot be used with given. Drop one of them.")
    row = read_rows(network, given, options.get("exposure"), network.names)
    row.refuse_strange_levels()
    if len(row.values) > 1:
        raise InputError(
            f"given has {len(row.values):,} rows. Give one, or use fill_missing with draw=True."
        )
    require_room_for_rows(whole_number(1, n_rows, "n_rows"), len(network.names))
    rows = row.take(np.zeros(n_rows, np.intp))
    values = _filled(rows, True, options.get("sweeps", SWEEPS), generator(random_state, Step.ROWS))
    return pd.DataFrame(
        {name: as_column(network, name, values[:, j]) for j, name in enumerate(network.names)}
    )


def _filled(rows: Rows, draw: bool, sweeps: int, rng: Generator) -> Floats:
    network, values = rows.network, rows.values.copy()
    if is_gaussian(network):
        with blas_threads_for(len(network.names)):
            return gaussian.filled(network, values, rng if draw else None)
    nodes = nodes_of(network)
    for j, name in enumerate(network.names):
        if j not in nodes and network.info["levels"][name]:  # a constant has one level
            values[:, j] = 0
    gaps = np.isnan(values)
    columns = [j for j in nodes if gaps[:, j].any()]
    if not columns:
        return values
    chains = Chains(nodes, rows.take(np.flatnonzero(gaps.any(axis=1))), rng, replicate=not draw)
    for j, found in (chains.drawn if draw else chains.best)(sweeps, columns).items():
        values[gaps[:, j], j] = found
    return values
