"""What a picture of a network shows, whether Matplotlib or a browser draws it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from condgraph.core.errors import InputError, number_at_least, quoted
from condgraph.core.meaning import signs
from condgraph.core.network import Network
from condgraph.core.network_set import NetworkSet, members_of
from condgraph.core.wording import number_of, printable
from condgraph.plotting import positions

Groups: TypeAlias = Mapping[Any, Any] | Iterable[Any] | None

# From Paul Tol's light and muted schemes, which are made for colour-blind readers.
_LIGHT = ("#77aadd", "#ee8866", "#44bb99", "#eedd88", "#ffaabb", "#99ddff", "#aaaa00")
_DARK = ("#aa4499", "#332288", "#117733", "#882255", "#777777")
_PLAIN = "#e9edf2"
INK = "#1c2430"
MOST_GROUPS = 4 * len(_LIGHT + _DARK)


class NodeStyle(NamedTuple):
    """How a group's nodes are drawn. Each round of the colours has its own shape, from 0 to 3."""

    name: str
    color: str
    ink: str
    shape: int


def group_looks(groups: Iterable[str]) -> list[NodeStyle]:
    """One for each group, and last, at -1, that of a variable in none."""
    looks = []
    for index, name in enumerate(groups):
        shape, color = divmod(index, len(_LIGHT + _DARK))
        ink = INK if color < len(_LIGHT) else "white"
        looks.append(NodeStyle(printable(name), (_LIGHT + _DARK)[color], ink, shape))
    return [*looks, NodeStyle("", _PLAIN, INK, 0)]


@dataclass(frozen=True)
class Scene:
    """The part of a network that is drawn, and a note on what was left out.

    `nodes` is indexed by name, with `x`, `y`, `strength` and `look`. `edges` is strongest first,
    with a `sign`. `extent` holds the positions that the frame must contain. `groups` covers all
    the network's variables, drawn or not.
    """

    nodes: pd.DataFrame
    edges: pd.DataFrame
    extent: pd.DataFrame
    groups: pd.Categorical
    note: str
    directed: bool

    @classmethod
    def of(
        cls,
        network: Network,
        edges: pd.DataFrame,
        isolated: bool,
        groups: Groups,
        layout: Any,
        random_state: int,
    ) -> Self:
        """Show these edges and their ends; with `isolated`, every other variable too."""
        names = pd.Index(network.names)
        group = as_groups(groups, names)
        if isinstance(layout, str | os.PathLike):
            # The report of a large network places only the ends of the strongest edges.
            layout = positions.named_layout(layout, names, group)
            edges = edges[edges[["source", "target"]].isin(layout.index).all(axis=1).cummin()]
            isolated = isolated and len(layout) == len(names)
        shown = names.isin(edges["source"]) | names.isin(edges["target"]) | isolated
        if layout is None:
            part = Network(tuple(names[shown]), network.skeleton[shown][:, shown])
            extent = positions.layout(part, random_state=random_state)
        else:
            extent = positions.given_layout(layout, names[shown])
        nodes = pd.DataFrame({"strength": network.skeleton.sum(axis=1), "look": group.codes}, names)
        return cls(
            nodes[shown].join(extent),
            edges.assign(sign=signs(network, edges)),
            extent,
            group,
            _note(network, len(edges), int(shown.sum())),
            network.directed,
        )

    @property
    def faintest(self) -> float:
        """The opacity of the weakest edges, which must fade only where they would crowd."""
        ink = 1.5 if self.directed else 0.5  # a faint arrow would not show which way it points
        return float(np.clip(ink * min(len(self.nodes), 1000) / (len(self.edges) + 1), 0.11, 0.45))

    @property
    def looks(self) -> list[NodeStyle]:
        return group_looks(self.groups.categories)


def shared_faintest(scenes: Iterable[Scene]) -> float:
    """One `faintest` for scenes that share a key: that of the most crowded, or of the arrows."""
    return min(scenes, key=lambda scene: (not scene.directed, scene.faintest)).faintest


def largest_weight(networks: Iterable[object]) -> float:
    """Find a `max_weight` that puts several networks' pictures on one scale.

    Parameters
    ----------
    networks : NetworkSet, or list of networks, sets or fitted estimators

    Returns
    -------
    float
        The largest absolute weight, or 1 if there is no edge. An edge with no sign counts only up
        to five times the median: the norm of a large table would make every other line invisible.

    Raises
    ------
    InputError
        If an item holds no network.
    """
    is_one = isinstance(networks, Network | NetworkSet)
    return max(map(_largest, members_of([networks] if is_one else networks)), default=0) or 1.0


def _largest(network: Network) -> float:
    edges = network.edges()
    sizes, unsigned = edges["weight"].abs(), signs(network, edges) == "unsigned"
    counted = sizes.mask(unsigned, sizes.clip(upper=5 * sizes.quantile(0.5, "lower")))
    return float(counted.to_numpy().max(initial=0))


def key_samples(edges: pd.DataFrame, max_weight: float) -> list[tuple[str, str, float]]:
    """The text, sign and size of the key's lines: round weights that span these edges'."""
    entries = []
    for sign, prefix in (("negative", "\N{MINUS SIGN}"), ("positive", "+"), ("unsigned", "")):
        sizes = edges["weight"][edges["sign"] == sign].abs()
        if not sizes.any():
            continue
        largest = _round_down(min(sizes.max(), max_weight))
        samples = [_round_down(largest / 3), largest] if sizes.min() < largest / 2 else [largest]
        texts = {size: f"{size:g}" for size in samples}
        if sizes.max() > max_weight:  # where lines stop growing
            texts = dict(list(texts.items())[:-1]) | {max_weight: f"{max_weight:.2g} or stronger"}
        for size in sorted(texts, reverse=sign == "negative"):
            entries.append((prefix + texts[size] + " (no sign)" * (sign == "unsigned"), sign, size))
    return entries


def _round_down(value: float) -> float:
    """To one significant digit."""
    unit = 10 ** np.floor(np.log10(value))
    return float(np.floor(value / unit + 1e-9) * unit)


def strongest_edges(network: Network, min_weight: float, most: int) -> pd.DataFrame:
    """At most `most` edges, none weaker than `min_weight`."""
    least = number_at_least(0, min_weight, "min_weight", "0 shows every edge")
    edges = network.edges().head(most)
    return edges[edges["weight"].abs() >= least]


def as_groups(groups: Groups, names: pd.Index) -> pd.Categorical:
    """Each variable's group, or a gap. The groups are in order of first appearance."""
    forms = "Map names to groups or groups to lists of names, or list a group for each variable."
    by_name: dict[Any, Any]
    if groups is None:
        by_name = {}
    elif isinstance(groups, Mapping) or _is_named_series(groups):
        by_name = dict(groups.items())  # type: ignore[attr-defined]
        if all(map(pd.api.types.is_list_like, by_name.values())):
            by_name = {name: group for group, members in by_name.items() for name in members}
    elif pd.api.types.is_list_like(groups) and len(listed := list(groups)) == len(names):
        by_name = dict(zip(names, listed, strict=True))
    else:
        raise InputError(f"groups does not fit the network's {len(names):,} variables. {forms}")
    given = pd.Series(list(by_name.values()), list(map(str, by_name)), dtype=object).dropna()
    given = given[given.index.isin(names)].map(str)
    if by_name and given.empty:
        raise InputError(f"groups has none of the variables, such as {quoted(names, 3)}. {forms}")
    if given.nunique() > MOST_GROUPS:
        raise InputError(
            f"There are {given.nunique():,} groups, and a picture can tell {MOST_GROUPS} apart. "
            "Merge some, or leave the variables of the smallest without a group."
        )
    return pd.Categorical(given.reindex(names), given.unique())


def _is_named_series(groups: object) -> bool:
    return isinstance(groups, pd.Series) and not pd.api.types.is_integer_dtype(groups.index)


def _note(network: Network, n_edges: int, n_nodes: int) -> str:
    nodes = f"{n_nodes:,} of {number_of(len(network.names), 'variable')}"
    all_nodes = n_nodes == len(network.names)
    if n_edges == network.n_edges:
        return "" if all_nodes else f"Showing {nodes}; the others have no edge."
    edges = f"{n_edges:,} of {number_of(network.n_edges, 'edge')}"
    return f"Showing the strongest part: {edges}{'' if all_nodes else f' and {nodes}'}."
