"""How many cases can be dropped before the order of the centralities is lost."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError, whole_number
from condgraph.core.network import Info, Network
from condgraph.inference.centrality import Centralities
from condgraph.inference.draws import Resampler, advice_on_draws, edges_of, weights_at
from condgraph.inference.units import Units

_DROPPED = np.linspace(0.05, 0.75, 10)  # as in bootnet
_CERTAINTY = 0.95


@dataclass(frozen=True, eq=False)
class Stability:
    """The result of `case_dropping`.

    Attributes
    ----------
    correlations : DataFrame
        For each resample, the share `dropped`, and how the edge weights and each centrality
        correlate with the whole table's. It is NaN if either is constant or the fit failed.
    info : read-only dict
        `n_resamples`, the counts of awkward draws, and `advice`.
    """

    correlations: pd.DataFrame
    info: Mapping[str, Any]

    def cs(self, correlation: float = 0.7) -> "pd.Series[float]":
        """The CS coefficient of each measure. It should be at least 0.25, and better 0.5.

        It is the largest share that can be dropped with over 95% of resamples above `correlation`.
        """
        if not isinstance(correlation, Real) or not 0 < correlation < 1:
            raise InputError(f"correlation is {correlation!r}. Give a number between 0 and 1.")
        holds = (self.correlations.set_index("dropped") > correlation).groupby("dropped").mean()
        return (holds > _CERTAINTY).mul(holds.index, axis=0).max().rename("cs")

    def summary(self) -> pd.DataFrame:
        """The mean correlation of each measure, by the share dropped."""
        return self.correlations.groupby("dropped").mean()

    def __repr__(self) -> str:
        found = ", ".join(f"{name} {value:.2f}" for name, value in self.cs().items())
        return f"<Stability: CS of {found}>"


def stability(
    resampler: Resampler,
    network: Network,
    units: Units,
    centralities: Centralities,
    n_resamples: int,
    dropped: Iterable[float] | None,
) -> Stability:
    """`network` is the fit to the whole table. The resamples take the shares in turn."""
    shares, tally = _shares(dropped), Counter[str]()
    n_resamples = whole_number(len(shares), n_resamples, "n_resamples")
    draw = partial(_draw, units, shares)
    measure = partial(_correlations, centralities, centralities(network), *edges_of(network))
    found = np.full((n_resamples, 1 + len(centralities.measures)), np.nan)
    for index, row in resampler.run(draw, measure, n_resamples, "Dropping cases", tally):
        found[index] = row
    table = pd.DataFrame(found, columns=["edge_weight", *centralities.measures])
    table.insert(0, "dropped", np.resize(shares, n_resamples))
    advice = [*network.info.get("advice", ()), *advice_on_draws(tally)]
    info = {"n_resamples": n_resamples, "units": units.name, **tally, "advice": advice}
    return Stability(table, Info(info))


def _shares(dropped: Any) -> Floats:
    shares = np.ravel(_DROPPED if dropped is None else dropped)
    if shares.dtype.kind != "f" or not len(shares) or not ((shares > 0) & (shares < 1)).all():
        raise InputError(f"dropped is {dropped!r}. Give shares between 0 and 1, as in [0.25, 0.5].")
    return np.unique(shares)


def _draw(units: Units, shares: Floats, index: int, rng: np.random.Generator) -> list[Integers]:
    return [units.subset(1 - shares[index % len(shares)], rng)]


def _correlations(
    centralities: Centralities, nodes: Floats, codes: Integers, weights: Floats, network: Network
) -> list[float]:
    size, own = len(network.names), edges_of(network)
    either = np.union1d(codes, own[0])
    edges = weights_at(either, codes, weights), weights_at(either, *own)
    return [
        _correlation(*edges, size * (size - 1) // 2),
        *map(partial(_correlation, count=size), nodes, centralities(network)),
    ]


def _correlation(first: Floats, second: Floats, count: int) -> float:
    """Pearson's, with zeros added to make up the `count`."""
    both = np.array([first, second])
    squares, sums = both @ both.T, both.sum(axis=1)
    products = squares - np.outer(sums, sums) / max(count, 1)
    if not (products.diagonal() > 1e-12 * squares.diagonal()).all():
        return math.nan
    return float(np.clip(products[0, 1] / np.sqrt(products.diagonal()).prod(), -1, 1))
