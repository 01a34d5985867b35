"""Where each variable goes: a seeded force layout, with isolated variables in rows below it."""

import math

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError, quoted, whole_number
from condgraph.core.network import Network
from condgraph.plotting.forces import ASPECT, Weights, force_layout, nearest_distances


def layout(*networks: Network, random_state: int = 0) -> pd.DataFrame:
    """Positions for the variables of one network, or one layout for several to share.

    Edges pull in proportion to their mean absolute weight over the networks, and all variables
    push each other apart. Only the edges carry meaning: distances are for legibility.

    Returns
    -------
    pandas.DataFrame
        `x` and `y`, indexed by name. Neighbouring variables are about 1 apart.

    Examples
    --------
    >>> import condgraph as cg
    >>> first, second = (cg.simulate.gaussian(kind, 6, 10).network for kind in ("chain", "star"))
    >>> layout(first, second).shape
    (6, 2)
    """
    if not networks:
        raise InputError("Give layout at least one network.")
    rng = np.random.default_rng(whole_number(0, random_state, "random_state"))
    names = pd.Index(dict.fromkeys(name for each in networks for name in checked(each).names))
    weights = _total_weights(networks, names)
    joined = np.diff(weights.indptr) > 0
    points = np.zeros((len(names), 2))
    if joined.any():
        points[joined] = force_layout(weights[joined][:, joined], rng)
    points[~joined] = _rows_below(points[joined], int((~joined).sum()))
    return pd.DataFrame(points, names, ["x", "y"])


def checked(network: Network) -> Network:
    """The network, or an InputError for anything else, such as the estimator that holds it."""
    if not isinstance(network, Network):
        raise InputError(
            f"Cannot draw a {type(network).__name__}. Give a Network, such as the result of "
            "learn_network or a fitted estimator's network_."
        )
    return network


def given_layout(positions: object, names: pd.Index) -> pd.DataFrame:
    """A user's table, mapping or array of positions, as `layout` would return it."""
    remedy = "Give the result of plotting.layout, or map each name to a finite (x, y)."
    try:
        if isinstance(positions, dict):
            positions = pd.DataFrame.from_dict(positions, orient="index")
        elif not isinstance(positions, pd.DataFrame):
            positions = pd.DataFrame(np.asarray(positions), names)
        table = positions.astype(float).set_axis(["x", "y"], axis=1).rename(index=str)
    except (TypeError, ValueError) as error:
        raise InputError(f"The layout is not two numbers per variable. {remedy}") from error
    table = table[np.isfinite(table).all(axis=1) & ~table.index.duplicated(keep=False)]
    if len(absent := names.difference(table.index)):
        raise InputError(f"The layout has no single position for {quoted(absent)}. {remedy}")
    return table


def close_distance(points: Floats) -> float:
    """How far apart the closer nodes are, which decides how large they can be drawn."""
    if len(points) < 2 or not np.ptp(points, axis=0).any():
        return 1.0
    floor = 0.15 * np.ptp(points, axis=0).max() / math.sqrt(len(points))  # some may coincide
    return max(float(np.quantile(nearest_distances(points), 0.1)), floor)


def _total_weights(networks: tuple[Network, ...], names: pd.Index) -> Weights:
    total = sparse.csr_array((len(names), len(names)))
    for network in networks:
        own, place = abs(network.weights).tocoo(), names.get_indexer(pd.Index(network.names))
        total = total + sparse.csr_array((own.data, (place[own.row], place[own.col])), total.shape)
    return total


def _rows_below(points: Floats, count: int) -> Floats:
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else np.zeros((2, 2))
    pitch = 1.3
    columns = max(int((high - low)[0] / pitch) + 1, math.ceil(math.sqrt(ASPECT * count)), 1)
    row, column = np.divmod(np.arange(count), columns)
    across = (low + high)[0] / 2 + pitch * (column - (min(columns, count) - 1) / 2)
    return np.column_stack([across, low[1] - pitch * (row + 1.2)])
