"""The options of `condgraph fit` that say how far its network can be trusted, and their work."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import condgraph as cg
from condgraph.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from condgraph.core.network import Network


def _option(help: str, *names: str, **limits: Any) -> Any:
    return Option(*names, help=help, rich_help_panel="Uncertainty", **limits)


@dataclass(frozen=True)
class Trust:
    bootstrap: Annotated[int, _option("Resamples, for each edge's interval.", min=0)] = 0
    case_dropping: Annotated[int, _option("Resamples, for the CS coefficients.", min=0)] = 0
    block_length: Annotated[int | None, _option("Resample stretches of a time series.")] = None
    clusters: Annotated[str | None, _option("Resample the groups that this column marks.")] = None
    pvalues: Annotated[bool, _option("Test each edge of the network.", "--pvalues")] = False
    fdr: Annotated[
        float | None,
        _option("In place of a method: the pairs that pass at this false discovery rate."),
    ] = None
    predictability: Annotated[
        bool, _option("Cross-validate each variable's prediction, for rings.", "--predictability")
    ] = False
    nodes: Annotated[Path | None, _option("Write centralities and predictability as .csv.")] = None

    def __post_init__(self) -> None:
        resampled = self.bootstrap or self.case_dropping
        if self.fdr is not None and resampled:
            raise InputError(
                "--fdr chooses the edges by tests. Drop it, or --bootstrap and --case-dropping."
            )
        dependent_rows = self.block_length is not None or self.clusters
        if dependent_rows and not resampled:
            raise InputError("--block-length and --clusters say how to resample. Add --bootstrap.")
        if dependent_rows and (self.pvalues or self.predictability or self.nodes):
            raise InputError(
                "--pvalues, --predictability and --nodes assume independent rows. Drop them, or "
                "--block-length and --clusters."
            )

    def network(self, table: Any, fitting: dict[str, Any]) -> "Network":
        """The fit, with whatever was asked for attached."""
        if self.predictability and fitting["covariance"]:
            raise InputError("--predictability needs the rows. Drop it, or give the table.")
        # The tests come first, because they may refuse the data.
        tests = _tests(table, fitting) if self.pvalues and self.fdr is None else None
        network = self._fitted(table, fitting)
        if tests is not None:
            account = {key: tests.attrs[key] for key in ("test", "standard_errors")}
            network = _advised(network.with_statistics(tests), tests.attrs, pvalues=account)
        if self.case_dropping:
            found = cg.case_dropping(None, table, self.case_dropping, **self._units, **fitting)
            network = _advised(network, found.info, cs=found.cs().to_dict())
        if self.nodes or self.predictability:
            of_rows = {} if fitting["covariance"] else {"data": table, **fitting}
            nodes = cg.node_table(network, measures=None if self.nodes else ["strength"], **of_rows)
            network = network.with_statistics(nodes=nodes)
        return network

    @property
    def _units(self) -> dict[str, Any]:
        return {"clusters": self.clusters, "block_length": self.block_length}

    def _fitted(self, table: Any, fitting: dict[str, Any]) -> "Network":
        if self.fdr is not None:
            return cg.significant_network(table, self.fdr, **fitting)
        if self.bootstrap:
            return cg.bootstrap_edges(None, table, self.bootstrap, **self._units, **fitting).network
        if self.clusters:
            fitting = fitting | {"exclude": [*fitting.get("exclude", ()), self.clusters]}
        return cg.learn_network(table, **fitting)


def _tests(table: Any, fitting: dict[str, Any]) -> "pd.DataFrame":
    from condgraph.api.pvalues import OF_FITTING

    return cg.edge_pvalues(table, **{key: fitting[key] for key in fitting.keys() - OF_FITTING})


def _advised(network: "Network", source: Any, **info: Any) -> "Network":
    advice = dict.fromkeys([*network.info["advice"], *source["advice"]])
    return network.with_info(advice=list(advice), **info)
