"""The result of the methods that give several networks at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import pandas as pd

from condgraph.core.errors import InputError, quoted
from condgraph.core.meaning import set_as_html
from condgraph.core.network import Network, as_network, held_by
from condgraph.core.recipe import Recipe
from condgraph.core.report import Info, Report

_ENDS = ["source", "target"]


@dataclass(frozen=True, eq=False, repr=False)
class NetworkSet(Mapping[str, Network]):
    """A read-only mapping from names to networks on the same variables.

    Attributes
    ----------
    names : tuple of str
        The variables.
    report : Report
        What concerns the fit as a whole: the method, the corrections, the certificate and advice.
    info : read-only dict
        The entries of the report that apply.
    recipe : Recipe or None
        How to repeat the whole fit on other rows. The members have none of their own.
    differences : DataFrame or None
        For groups: `source`, `target`, and the `probability` that the pair differs between them.
    variation : DataFrame or None
        For several subjects: `source`, `target`, and the `sd` of that lagged effect among them.
    subjects : read-only dict of NetworkSet
        For several subjects: each one's own networks, shrunk towards the mean.

    Raises
    ------
    InputError
        If there is no network, or their variables differ.

    Examples
    --------
    >>> north = Network(("a", "b"), [[0, 0.3], [0.3, 0]])
    >>> NetworkSet({"north": north}).edges()
      network source target  weight
    0   north      a      b     0.3
    """

    networks: Mapping[str, Network]
    report: Report = field(default_factory=Report)
    _: KW_ONLY
    recipe: Recipe | None = None
    differences: pd.DataFrame | None = None
    variation: pd.DataFrame | None = None
    subjects: Mapping[str, NetworkSet] = field(default_factory=dict)

    def __post_init__(self) -> None:
        vars(self).update(networks=Info(self.networks), subjects=Info(self.subjects))
        parts = (*self.networks.values(), *self.subjects.values())
        variables = {getattr(part, "names", None) for part in parts}
        if len(variables) != 1 or None in variables or not self.networks:
            raise InputError(
                "A NetworkSet holds one or more networks on the same variables, in the same order. "
                "Fit them to the same columns."
            )

    def __getitem__(self, name: Any) -> Network:
        if str(name) not in self.networks:  # a group's label may have been a number
            raise KeyError(f"No network is named {quoted([name])}. There are {quoted(self)}.")
        return self.networks[str(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.networks)

    def __len__(self) -> int:
        return len(self.networks)

    @property
    def names(self) -> tuple[str, ...]:
        return next(iter(self.values())).names

    @property
    def info(self) -> Mapping[str, Any]:
        return Info(vars(self.report))

    def edges(self) -> pd.DataFrame:
        """Every member's `edges`, one below the other, with its name in the column `network`."""
        return stacked({name: network.edges() for name, network in self.items()})

    def differing(self) -> pd.DataFrame:
        """The rows of `differences` whose pairs more probably differ than not, surest first."""
        if (table := self.differences) is None:
            return pd.DataFrame(columns=[*_ENDS, "probability"])
        table = table[table["probability"] > 0.5]
        return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)

    def annotated(self) -> dict[str, Network]:
        """The members, whose edges also hold their entries in `differences` and `variation`."""
        members = dict(self)
        if self.differences is not None:
            table = self.differences[_ENDS].assign(differs=self.differences["probability"])
            members = {name: network.with_statistics(table) for name, network in members.items()}
        if self.variation is not None:
            table = self.variation[_ENDS].assign(sd_among_subjects=self.variation["sd"])
            lagged = [name for name, network in members.items() if network.directed]
            for lag, name in enumerate(lagged, 1):
                own = table[self.variation["lag"] == lag] if "lag" in self.variation else table
                members[name] = members[name].with_statistics(own)
        return members

    def with_info(self, **entries: Any) -> Self:
        """A copy with these entries added to `info`."""
        return replace(self, report=Report(**vars(self.report) | entries))

    def with_recipe(self, recipe: Recipe | None) -> Self:
        """A copy that records this as the way to repeat it."""
        return replace(self, recipe=recipe)

    def __repr__(self) -> str:
        method = self.report.method or "unknown method"
        return f"<NetworkSet: {quoted(self)}; {len(self.names):,} variables, {method}>"

    def _repr_html_(self) -> str:
        return set_as_html(self)


def stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Members' tables, one below the other, with their names in the column `network`."""
    return pd.concat(tables, names=["network"]).reset_index("network").reset_index(drop=True)


def set_in(given: object) -> NetworkSet | None:
    """The set of a fitted estimator or a bootstrap, or the set itself."""
    return next((held for held in held_by(given) if isinstance(held, NetworkSet)), None)


def as_network_or_set(given: object) -> Network | NetworkSet:
    """Whatever a result holds, directed or not, or an InputError."""
    return set_in(given) or as_network(given, may_be_directed=True)


def members_of(results: Iterable[object]) -> list[Network]:
    """The networks that these results hold, with each set's members in its place."""
    held = map(as_network_or_set, results)
    return [one for x in held for one in (x.values() if isinstance(x, NetworkSet) else [x])]
