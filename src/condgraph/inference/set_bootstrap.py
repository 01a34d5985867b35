"""What resampling a set of networks found, member by member."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import pandas as pd

from condgraph.core.network_set import NetworkSet, stacked
from condgraph.core.report import Report
from condgraph.inference.bootstrap import Stability
from condgraph.inference.intervals import Bootstrap

Result = TypeVar("Result", Bootstrap, Stability)


@dataclass(frozen=True, eq=False, repr=False)
class _ByMember(Mapping[str, Result]):
    """The members share their resamples, each of which repeats the whole fit."""

    network: NetworkSet
    _results: Mapping[str, Result]

    @classmethod
    def of(cls, fitted: NetworkSet, results: Sequence[Result]) -> Self:
        """From the fit and each member's result, in their order."""
        by_name = dict(zip(fitted, results, strict=True))
        before: Report = next(iter(fitted.values())).report
        after: Report = results[0].network.report
        advice = [*fitted.report.advice, *after.advice[len(before.advice) :]]
        judged = replace(fitted, networks={name: own.network for name, own in by_name.items()})
        account = {"bootstrap": after.bootstrap} if after.bootstrap else {}
        return cls(judged.with_info(**account, advice=advice), by_name)

    def __getitem__(self, name: Any) -> Result:
        self.network[name]  # whose KeyError lists the names
        return self._results[str(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)


class SetStability(_ByMember[Stability]):
    """The result of `case_dropping` for a set: a `Stability` for each member, by its name.

    Attributes
    ----------
    network : NetworkSet
        The fit to the whole table, whose members hold their results.
    """

    def cs(self, correlation: float = 0.7) -> pd.DataFrame:
        """The CS coefficients, with a row for each measure and a column for each member."""
        return pd.concat({name: own.cs(correlation) for name, own in self.items()}, axis=1)

    def __repr__(self) -> str:
        return f"<SetStability of {self.network!r}>"


class SetBootstrap(_ByMember[Bootstrap]):
    """The result of `bootstrap_edges` for a set: a `Bootstrap` for each member, by its name.

    Attributes
    ----------
    network : NetworkSet
        The fit to the whole table. Its members' edges have `inclusion`, `low` and `high`.
    """

    def edges(self) -> pd.DataFrame:
        """Every member's `edges`, one below the other, with its name in the column `network`."""
        return stacked({name: own.edges() for name, own in self.items()})

    def nodes(self) -> dict[str, pd.DataFrame]:
        """Each member's `nodes`, by its name."""
        return {name: own.nodes() for name, own in self.items()}

    def __repr__(self) -> str:
        count = (self.network.report.bootstrap or {})["n_resamples"]
        return f"<SetBootstrap: {count:,} resamples of {self.network!r}>"
