"""Where each variable goes: a seeded force layout with isolated variables below it, or a circle."""

import json
import math
import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError, quoted, whole_number
from condgraph.core.matrices import Matrix
from condgraph.core.network_set import members_of
from condgraph.core.wording import printable

ASPECT = 1.4
_STEPS = 200
_PAIRS_PER_STEP = 400_000  # beyond this, a fresh sample of nodes repels in each step
_SPRINGS_PER_NODE = 12
_PIVOTS = 30
_SMALL = 200  # nodes, among which it is worth keeping each off the others' edges


def layout(*networks: object, random_state: int = 0) -> pd.DataFrame:
    """Positions for the variables of one network, or one layout for several to share.

    Edges pull in proportion to their mean absolute weight over the networks, and all variables
    push each other apart. Only the edges carry meaning: distances are for legibility.

    Parameters
    ----------
    *networks : Network, NetworkSet or fitted estimator
    random_state : int
        The same seed gives the same positions.

    Returns
    -------
    pandas.DataFrame
        `x` and `y`, indexed by name. Neighbouring variables are about 1 apart.

    Raises
    ------
    InputError
        If no network is given, or `random_state` is not a whole number of at least 0.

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
    given = members_of(networks)
    names = pd.Index(dict.fromkeys(name for network in given for name in network.names))
    weights = sparse.csr_array((len(names), len(names)))
    for network in given:
        own, place = network.skeleton.tocoo(), names.get_indexer(pd.Index(network.names))
        ends = place[own.row], place[own.col]
        weights = weights + sparse.csr_array((own.data, ends), weights.shape)
    joined = np.diff(weights.indptr) > 0
    points = np.zeros((len(names), 2))
    if joined.any():
        points[joined] = _force_layout(weights[joined][:, joined], rng)
    points[~joined] = _rows_below(points[joined], int((~joined).sum()))
    return pd.DataFrame(points, names, ["x", "y"])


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


def named_layout(
    name: str | os.PathLike[str], names: pd.Index, group: pd.Categorical
) -> pd.DataFrame:
    """The layout "circle", or that in a file."""
    return _circle(names, group.codes) if os.fspath(name) == "circle" else _read_layout(name, names)


def _circle(names: pd.Index, group: Integers) -> pd.DataFrame:
    """Clockwise from the top in the input's order, group by group, with a gap after each group."""
    group = group % (group.max() + 2)  # variables in none come last
    order = np.argsort(group, kind="stable")
    gap = max(len(names) / 50, 0.6) * bool(np.ptp(group))
    along = np.arange(len(names)) + gap * np.cumsum(np.diff(group[order], prepend=group.min()) > 0)
    radius = (along[-1] + 1 + gap) / (2 * math.pi)
    points = radius * np.column_stack([np.sin(along / radius), np.cos(along / radius)])
    return pd.DataFrame(points, names[order], ["x", "y"]).loc[names]


def _read_layout(path: str | os.PathLike[str], names: pd.Index) -> pd.DataFrame:
    """The positions of those variables that are in a file saved by the report."""
    cannot = f"Cannot read the layout in {os.fspath(path)!r}"
    remedy = (
        'Give "circle", two numbers per variable, or the file from Save layout in this '
        "network's report."
    )
    try:
        saved = json.loads(Path(path).expanduser().read_bytes())
        found = {name: saved[printable(name)] for name in names if printable(name) in saved}
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{cannot}: {getattr(error, 'strerror', error)}. {remedy}") from error
    if not found:
        raise InputError(f"{cannot}: it has none of {quoted(names, 3)}. {remedy}")
    return given_layout(found, pd.Index(list(found)))


def close_distance(points: Floats) -> float:
    """How far apart the closer nodes are, which decides how large they can be drawn."""
    if len(points) < 2 or not np.ptp(points, axis=0).any():
        return 1.0
    floor = 0.15 * np.ptp(points, axis=0).max() / math.sqrt(len(points))  # some may coincide
    return max(float(np.quantile(_nearest_distances(points), 0.1)), floor)


def _rows_below(points: Floats, count: int) -> Floats:
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else np.zeros((2, 2))
    pitch = 1.3
    columns = max(int((high - low)[0] / pitch) + 1, math.ceil(math.sqrt(ASPECT * count)), 1)
    row, column = np.divmod(np.arange(count), columns)
    across = (low + high)[0] / 2 + pitch * (column - (min(columns, count) - 1) / 2)
    return np.column_stack([across, low[1] - pitch * (row + 1.2)])


def _force_layout(weights: Matrix, rng: np.random.Generator) -> Floats:
    """A point per node, none much closer than 1 to another. Each has an edge of positive weight."""
    # Not networkx's spring or ForceAtlas2 layout: at 2,000 nodes they take 20 and 40 times as long,
    # and from a few hundred their nodes lie so close that they can only be drawn as specks.
    springs = _springs(weights)
    points = _compact(_settled(_outline(springs, rng), springs, rng))
    ellipse = 4 * math.pi * points.std(axis=0).prod()
    even = max(math.sqrt(ellipse / len(points)), float(np.median(_nearest_distances(points))))
    points /= even * (0.85 if len(points) <= _SMALL else 0.8)
    upper = sparse.triu(weights, format="coo")
    heavy = np.argsort(-upper.data, kind="stable")[: 3 * len(points) // 2]
    for step in range(60 if len(points) < 1000 else 12):
        if step < 40 and len(points) <= _SMALL:
            _clear_edges(points, upper.row[heavy], upper.col[heavy])
        _separate(points)
    return points


def _nearest_distances(points: Floats) -> Floats:
    """From each point to the closest other one; infinite for a lone point."""
    return np.asarray(KDTree(points).query(points, k=2)[0])[:, 1]


def _springs(weights: Matrix) -> Matrix:
    """Relative to each end's strongest edge, so that one huge weight does not slacken the rest."""
    relative = sparse.diags_array(weights.max(axis=1).toarray() ** -0.5)
    upper = sparse.triu(relative @ weights @ relative, format="coo")
    kept = np.argsort(-upper.data, kind="stable")[: _SPRINGS_PER_NODE * weights.shape[0]]
    ends = upper.row[kept], upper.col[kept]
    half = sparse.csr_array((upper.data[kept] ** 2 + 0.01, ends), weights.shape)
    return sparse.csr_array(half + half.T)


def _outline(springs: Matrix, rng: np.random.Generator) -> Floats:
    """A start without folds: classical scaling of the distances to a few pivots."""
    size = springs.shape[0]
    pivots = rng.integers(size, size=_PIVOTS)
    lengths = sparse.csr_array((springs.data**-0.5, springs.indices, springs.indptr), springs.shape)
    distances = csgraph.dijkstra(lengths, indices=pivots).T
    apart = np.isinf(distances)
    distances[apart] = distances[~apart].max()
    squares = distances**2 - np.mean(distances**2, axis=0)
    axes = np.linalg.svd(squares - squares.mean(axis=1, keepdims=True), full_matrices=False)[0]
    points = axes[:, :2] * np.sign(axes[:1, :2] + 1e-9) * math.sqrt(size)
    return (points + rng.normal(scale=0.05, size=points.shape)) * math.sqrt(size) / 2


def _settled(points: Floats, springs: Matrix, rng: np.random.Generator) -> Floats:
    """Edges pull, all pairs repel, and gravity holds the parts together.

    A pull grows only as the root of an edge's length, so a few long edges do not merge clusters.
    """
    size = len(points)
    strength = springs.data * 2 * size**0.9 / np.mean(springs.sum(axis=1))
    degree = np.diff(springs.indptr)
    starts = np.repeat(np.arange(size), degree)
    # Springs have a length where edges are few, or chains would collapse and then tangle.
    rest = np.minimum(5 / (degree[starts] * degree[springs.indices]), 0.6)
    gravity = np.array([1 / ASPECT, ASPECT]) ** 0.8  # alone, it would fill an ellipse evenly
    part = csgraph.connected_components(springs)[1]
    part_sizes = np.bincount(part)[part, None]
    gravity = gravity * (1 + (part_sizes < size / 10) * np.log10(size) / 1.5)  # or they drift off
    n_repelling = min(size, max(_PAIRS_PER_STEP // size, 32))
    pulls, velocity = springs.copy(), np.zeros_like(points)
    for step in range(_STEPS):
        lengths = np.hypot(*(points[starts] - points[springs.indices]).T)
        pulls.data = strength / np.sqrt(lengths + 1)
        stiffness = pulls.sum(axis=1)[:, None] + gravity
        pulls.data *= 1 - rest / np.maximum(lengths, rest / 2)
        sample = points[rng.choice(size, n_repelling, replace=False)]
        force = pulls @ points - (pulls.sum(axis=1)[:, None] + gravity) * points
        force += _repulsion(points, sample) * size
        # Its springs do not resist a part's moving as a whole, so that takes longer steps.
        drift = np.column_stack([np.bincount(part, along)[part] for along in force.T]) / part_sizes
        cooling = min(1, 2 - 2 * step / _STEPS)
        velocity = 0.8 * velocity + cooling * (0.6 * force / (stiffness + 2) + 0.02 * drift)
        points = points + velocity
    return points


def _repulsion(points: Floats, others: Floats) -> Floats:
    """The mean over the others of  (point - other) / (distance^2 + softening)."""
    inverse = cdist(points, others, "sqeuclidean")
    inverse += 0.1 * len(points) / len(others)  # a sampled node stands for a patch of them
    np.reciprocal(inverse, out=inverse)
    return (points * inverse.sum(axis=1, keepdims=True) - inverse @ others) / len(others)


def _compact(points: Floats) -> Floats:
    """Draw outliers in, and approach the page's shape, so that the crowd gets most of the room."""
    points = points - np.median(points, axis=0)
    spread = points.std(axis=0) + 1e-9
    stretch = np.clip(ASPECT * spread[1] / spread[0], 0.8, 1.3)
    points = points * (stretch / ASPECT, 1)
    radii = np.hypot(*points.T)[:, None] + 1e-9
    limit = 2.1 * np.median(radii)
    return points / radii * limit * np.tanh(radii / limit) * (ASPECT, 1)


def _separate(points: Floats) -> None:
    """Push nodes that are closer than 1 apart."""
    first, second = KDTree(points).query_pairs(1, output_type="ndarray").T
    apart = points[first] - points[second]
    distance = np.hypot(*apart.T)[:, None] + 1e-9
    push = apart / distance * (1 - distance) / 2
    np.add.at(points, first, push)
    np.subtract.at(points, second, push)


def _clear_edges(points: Floats, starts: Integers, ends: Integers) -> None:
    """Nudge nodes off the edges that pass behind them, which would seem to end there."""
    line = points[ends] - points[starts]
    offset = points[:, None] - points[starts]
    along = (offset * line).sum(axis=2) / ((line**2).sum(axis=1) + 1e-9)
    away = offset - along[..., None] * line
    distance = np.hypot(away[..., 0], away[..., 1]) + 1e-9
    overlap = np.maximum(0.5 - distance, 0) * (abs(along - 0.5) < 0.45)
    push = 0.3 * away * (overlap / distance)[..., None]
    points += push.sum(axis=1)
    for own in (starts, ends):
        np.subtract.at(points, own, push.sum(axis=0) / 2)
