"""What a bootstrap of a set of networks found."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from condgraph.core.network_set import NetworkSet, stacked
from condgraph.inference.intervals import Bootstrap


@dataclass(frozen=True, eq=False, repr=False)
class SetBootstrap(Mapping[str, Bootstrap]):
    """The result of `bootstrap_edges` for a set: a `Bootstrap` for each member, by its name.

    The members share their resamples, each of which repeats the whole fit.

    Attributes
    ----------
    network : NetworkSet
        The fit to the whole table. Its members' edges have `inclusion`, `low` and `high`.
    """

    network: NetworkSet
    _results: Mapping[str, Bootstrap]

    @classmethod
    def of(cls, fitted: NetworkSet, results: Sequence[Bootstrap]) -> Self:
        """From the fit and each member's result, in their order."""
        by_name = dict(zip(fitted, results, strict=True))
        before, after = next(iter(fitted.values())).report, results[0].network.report
        advice = [*fitted.report.advice, *after.advice[len(before.advice) :]]
        judged = replace(fitted, networks={name: own.network for name, own in by_name.items()})
        return cls(judged.with_info(bootstrap=after.bootstrap, advice=advice), by_name)

    def __getitem__(self, name: Any) -> Bootstrap:
        self.network[name]  # whose KeyError lists the names
        return self._results[str(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def edges(self) -> pd.DataFrame:
        """Every member's `edges`, one below the other, with its name in the column `network`."""
        return stacked({name: own.edges() for name, own in self.items()})

    def nodes(self) -> dict[str, pd.DataFrame]:
        """Each member's `nodes`, by its name."""
        return {name: own.nodes() for name, own in self.items()}

    def __repr__(self) -> str:
        count = (self.network.report.bootstrap or {})["n_resamples"]
        return f"<SetBootstrap: {count:,} resamples of {self.network!r}>"
