"""The options of `condgraph fit` that ask for several networks: over time, or one per group."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import condgraph as cg
from condgraph.core.errors import InputError

if TYPE_CHECKING:
    from condgraph.core.network_set import NetworkSet


def _option(help: str, *names: str, **limits: Any) -> Any:
    return Option(*names, help=help, rich_help_panel="Time and groups", **limits)


@dataclass(frozen=True)
class Several:
    """The options that ask for a set of networks, and their work."""

    temporal: Annotated[
        bool, _option("Lagged and contemporaneous networks of series.", "--temporal")
    ] = False
    day: Annotated[str | None, _option("The column of days: no lag crosses a night.")] = None
    lags: Annotated[int | None, _option("How many earlier rows predict each: 1.", min=1)] = None
    group: Annotated[str | None, _option("A network for each level of this column.")] = None

    def __post_init__(self) -> None:
        if self.temporal and self.group is not None:
            raise InputError(
                "Give either --temporal or --group. For several people's series, give --temporal "
                "with --subject."
            )
        for name in ("day", "lags"):
            if getattr(self, name) is not None and not self.temporal:
                raise InputError(f"--{name} is for a model of time. Add --temporal, or drop it.")

    @property
    def option(self) -> str | None:
        """The one that asks for a set, if any does."""
        return "--temporal" if self.temporal else None if self.group is None else "--group"

    def refuse(self, **given: object) -> None:
        """Raise an InputError if one of these options, which are for one network, was given."""
        for name, value in given.items():
            if self.option and value:
                raise InputError(
                    f"--{name.replace('_', '-')} is for a single network, and {self.option} gives "
                    "several. Drop one of them."
                )

    def networks(self, table: Any, keywords: dict[str, Any]) -> "NetworkSet":
        """The fit, with these keywords of `learn_network`."""
        if self.temporal:
            own: dict[str, Any] = {"days": self.day, "lags": self.lags}
            return cg.learn_temporal(table, **own | keywords)
        is_penalised = not keywords.keys().isdisjoint(("alpha", "joint_alpha", "penalty", "gamma"))
        own = {"groups": self.group, "method": "joint-glasso" if is_penalised else None}
        return cg.learn_groups(table, **own | keywords)
