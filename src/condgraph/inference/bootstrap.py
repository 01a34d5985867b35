"""Resampling a whole procedure, selection included: the bootstrap, and dropping cases."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, whole_number
from condgraph.core.network import Network
from condgraph.core.network_set import NetworkSet, members_of
from condgraph.core.report import Info
from condgraph.core.units import Units
from condgraph.inference.centrality import Centralities
from condgraph.inference.dependent_rows import scaling_effect
from condgraph.inference.draws import Resampler, edges_of, ends_of, weights_at
from condgraph.inference.intervals import TAIL, Bootstrap, Tails, difference_tests, edge_table
from condgraph.selection import CrossValidation

_MOST_TRACKED = 1000  # pairs whose every draw is kept, for tests of differences
FEWEST_UNITS, FEW_UNITS = 4, 20
_FEW_WIDENED = 8  # units; with fewer, even the extreme resamples are too near the estimate
_MANY_UNITS = 100  # Student's interval is then under 2% wider
_DROPPED = np.linspace(0.05, 0.75, 10)  # as in bootnet
_CERTAINTY = 0.95
_AVERAGING = ("bayesian", "temporal", "groups")


def bootstrap(
    procedure: Callable[[Dataset], Any],
    dataset: Dataset,
    fitted: Network | NetworkSet,
    *,
    n_resamples: int,
    replace: bool | None,
    centralities: list[Centralities],
    n_jobs: int | None,
    random_state: int,
) -> list[Bootstrap]:
    """Intervals for each network in the procedure's fit to the table; see `bootstrap_edges`."""
    units, recipe = Units.of(dataset).at_least(FEWEST_UNITS, "Resampling"), fitted.recipe
    resampler = Resampler(procedure, units.dataset, n_jobs, random_state)
    cross_validated = recipe is not None and isinstance(recipe.select, CrossValidation)
    # The default method would learn from the chance edges of repeated rows that edges are common.
    learns_prior = recipe is not None and recipe.method in _AVERAGING and len(units) >= FEW_UNITS
    repeats = not (cross_validated or learns_prior) if replace is None else bool(replace)
    tail = _tail(units, repeats)
    pairs = zip(members_of([fitted]), centralities, strict=True)
    members = [_Draws(network, followed, n_resamples, tail) for network, followed in pairs]
    draw, measure = partial(_resample, units, repeats), partial(_measure, centralities)
    for _, found in resampler.run(draw, measure, n_resamples, "Bootstrapping"):
        for member, own in zip(members, found, strict=True):
            member.add(*own)

    record = {"n_resamples": n_resamples, "units": units.name, "n_units": len(units)}
    record |= {"replace": repeats, "random_state": int(random_state), **resampler.tally}
    advice = resampler.advice()
    if cross_validated and units.name != "clusters":  # a subject's copies share a fold
        advice.append(
            "Repeated rows leak across the folds of cross-validation, which then keeps too many "
            + ("edges. Use replace=False." if repeats else "edges. So random halves were drawn.")
        )
    if len(units) < (FEW_UNITS if units.name == "rows" else _FEW_WIDENED):
        advice.append(f"With only {len(units)} {units.name}, the intervals are too narrow.")
    return [member.result(record, advice) for member in members]


class _Draws:
    """What is kept of one network's resamples."""

    def __init__(
        self, network: Network, centralities: Centralities, most: int, tail: float
    ) -> None:
        self._network, self._centralities, self._tail = network, centralities, tail
        self._tracked, self._tails = _tracked(network), Tails(most, tail)
        self._edges: list[Floats] = []
        self._nodes: list[Floats] = []

    def add(self, edges: tuple[Integers, Floats], measures: Floats) -> None:
        self._tails.add(*edges)
        self._edges.append(weights_at(self._tracked, *edges))
        self._nodes.append(measures)

    def result(self, record: dict[str, Any], advice: list[str]) -> Bootstrap:
        network, tail, names = self._network, self._tail, self._network.names
        table, edges = edge_table(network, *self._tails.summary()), np.array(self._edges)
        draws = dict(zip(self._centralities.measures, np.stack(self._nodes, axis=1), strict=True))
        nodes, alone = self._centralities.table(network), [[name] for name in names]
        ends = list(zip(*ends_of(self._tracked, names).values(), strict=True))
        weights = weights_at(self._tracked, *edges_of(network))
        tests = {"edge_weight": difference_tests(ends, weights, edges, network.n_edges, tail)}
        for name, own in draws.items():
            tests[name] = difference_tests(
                alone, nodes[name].to_numpy(float), own, len(names), tail
            )
        advice = list(dict.fromkeys([*network.report.advice, *advice]))
        network = network.with_statistics(edges=table)
        network = network.with_info(bootstrap=record, difference_tests=tests, advice=advice)
        return Bootstrap(network, table, self._tracked, edges, nodes, draws, tail)


def _tail(units: Units, repeats: bool) -> float:
    """The share of resamples beyond each end of an interval.

    Resamples of a few subjects or stretches vary too little, and their spread is itself uncertain.
    So the interval spans as many of their standard deviations as Student's would. It also allows
    for the error in the rows' volatilities, which are not estimated again.
    """
    count, widening = len(units), math.sqrt(scaling_effect(units.dataset))
    if units.name == "rows" or count >= _MANY_UNITS:
        return TAIL if widening == 1 else float(special.ndtr(widening * special.ndtri(TAIL)))
    widening *= math.sqrt(count / (count - 1)) if repeats else 1.0
    return float(special.ndtr(widening * special.stdtrit(count - 1, TAIL)))


def _tracked(network: Network) -> Integers:
    """Every pair if they are few, and otherwise the strongest edges."""
    size = len(network.names)
    if network.directed and size**2 <= _MOST_TRACKED:
        return np.arange(size**2)
    if not network.directed and size * (size - 1) // 2 <= _MOST_TRACKED:
        return np.flatnonzero(~np.tri(size, dtype=bool))
    codes, weights = edges_of(network)
    return np.sort(codes[np.argsort(-np.abs(weights), kind="stable")[:_MOST_TRACKED]])


def _resample(units: Units, replace: bool, _: int, rng: np.random.Generator) -> list[Dataset]:
    # Estimates from halves vary about the whole table's as much as those from bootstrap draws.
    return [units.resample(rng) if replace else units.dataset.take(units.subsample(0.5, rng))]


def _measure(centralities: list[Centralities], fitted: Network | NetworkSet) -> list[Any]:
    pairs = zip(members_of([fitted]), centralities, strict=True)
    return [(edges_of(network), followed(network)) for network, followed in pairs]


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
    network : Network
        The fit to the whole table, with these results for its picture, report and methods.

    References
    ----------
    Epskamp, Borsboom and Fried (2018). Estimating psychological networks and their accuracy: a
    tutorial paper. Behavior Research Methods 50, 195-212.
    """

    correlations: pd.DataFrame
    info: Mapping[str, Any]
    _network: Network

    @property
    def network(self) -> Network:
        by_share = self.correlations.fillna(0).groupby("dropped")
        lines = by_share.quantile(TAIL), by_share.mean(), by_share.quantile(1 - TAIL)
        account = {key: self.info[key] for key in ("n_resamples", "units", "random_state")}
        account["dropped"] = lines[0].index.tolist()
        account["correlations"] = {name: [x[name].tolist() for x in lines] for name in lines[0]}
        return self._network.with_info(
            cs=self.cs().to_dict(), case_dropping=account, advice=self.info["advice"]
        )

    def cs(self, correlation: float = 0.7) -> "pd.Series[float]":
        """The CS coefficient of each measure. It should be at least 0.25, and better 0.5.

        Parameters
        ----------
        correlation : float, default 0.7
            Between 0 and 1, or InputError is raised.

        Returns
        -------
        Series
            The largest share that can be dropped with over 95% of resamples above `correlation`.
        """
        if not isinstance(correlation, Real) or not 0 < correlation < 1:
            raise InputError(f"correlation is {correlation!r}. Give a number between 0 and 1.")
        holds = (self.correlations.set_index("dropped") > correlation).groupby("dropped").mean()
        return (holds > _CERTAINTY).mul(holds.index, axis=0).max().rename("cs")

    def summary(self) -> pd.DataFrame:
        """A frame of each measure's mean correlation, indexed by the share dropped."""
        return self.correlations.groupby("dropped").mean()

    def __repr__(self) -> str:
        found = ", ".join(f"{name} {value:.2f}" for name, value in self.cs().items())
        return f"<Stability: CS of {found}>"


def stability(
    procedure: Callable[[Dataset], Any],
    dataset: Dataset,
    fitted: Network | NetworkSet,
    *,
    n_resamples: int,
    dropped: Iterable[float] | None,
    centralities: list[Centralities],
    n_jobs: int | None,
    random_state: int,
) -> list[Stability]:
    """Compare each network with fits that drop each share of the rows; see `case_dropping`."""
    units = Units.of(dataset).at_least(FEWEST_UNITS, "Resampling")
    resampler = Resampler(procedure, units.dataset, n_jobs, random_state)
    shares = _shares(dropped)
    n_resamples = whole_number(len(shares), n_resamples, "n_resamples")
    draw = partial(_subsample, units, shares)
    members = dict(zip(_by_name(fitted), centralities, strict=True))
    whole = {k: (members[k], members[k](x), *edges_of(x)) for k, x in _by_name(fitted).items()}
    found = [np.full((n_resamples, 1 + len(own.measures)), np.nan) for own in centralities]
    for index, rows in resampler.run(
        draw, partial(_agreement, whole), n_resamples, "Dropping cases"
    ):
        for name, own in zip(members, found, strict=True):
            own[index] = rows.get(name, np.nan)
    info = {"n_resamples": n_resamples, "units": units.name, "random_state": int(random_state)}
    results = []
    for network, followed, own in zip(members_of([fitted]), centralities, found, strict=True):
        table = pd.DataFrame(own, columns=["edge_weight", *followed.measures])
        table.insert(0, "dropped", np.resize(shares, n_resamples))
        advice = list(dict.fromkeys([*network.report.advice, *resampler.advice()]))
        results.append(
            Stability(table, Info({**info, **resampler.tally, "advice": advice}), network)
        )
    return results


def _shares(dropped: Any) -> Floats:
    shares = np.ravel(_DROPPED if dropped is None else dropped)
    if shares.dtype.kind != "f" or not len(shares) or not ((shares > 0) & (shares < 1)).all():
        raise InputError(f"dropped is {dropped!r}. Give shares between 0 and 1, as in [0.25, 0.5].")
    return np.unique(shares)


def _subsample(units: Units, shares: Floats, index: int, rng: np.random.Generator) -> list[Dataset]:
    return [units.dataset.take(units.subsample(1 - shares[index % len(shares)], rng))]


def _agreement(
    whole: dict[str, tuple[Centralities, Floats, Integers, Floats]], fitted: Network | NetworkSet
) -> dict[str, list[float]]:
    """Each member's correlations. With one subject left, there is none between subjects."""
    return {name: _correlations(*whole[name], one) for name, one in _by_name(fitted).items()}


def _by_name(fitted: Network | NetworkSet) -> Mapping[str, Network]:
    return {"": fitted} if isinstance(fitted, Network) else fitted


def _correlations(
    centralities: Centralities, nodes: Floats, codes: Integers, weights: Floats, network: Network
) -> list[float]:
    size, own = len(network.names), edges_of(network)
    either = np.union1d(codes, own[0])
    edges = weights_at(either, codes, weights), weights_at(either, *own)
    return [
        _correlation(*edges, size**2 if network.directed else math.comb(size, 2)),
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
