"""The result of the methods that give several networks at once."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import pandas as pd

from condgraph.core.errors import InputError, quoted
from condgraph.core.network import Network
from condgraph.core.recipe import Recipe
from condgraph.core.report import Info, Report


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
        variables = {getattr(network, "names", None) for network in self.networks.values()}
        if len(variables) != 1 or None in variables:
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
        tables = {name: network.edges() for name, network in self.items()}
        return pd.concat(tables, names=["network"]).reset_index("network").reset_index(drop=True)

    def with_info(self, **entries: Any) -> Self:
        """A copy with these entries added to `info`."""
        return replace(self, report=Report(**vars(self.report) | entries))

    def with_recipe(self, recipe: Recipe | None) -> Self:
        """A copy that records this as the way to repeat it."""
        return replace(self, recipe=recipe)

    def __repr__(self) -> str:
        method = self.report.method or "unknown method"
        return f"<NetworkSet: {quoted(self)}; {len(self.names):,} variables, {method}>"
