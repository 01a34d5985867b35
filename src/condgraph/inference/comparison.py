"""Permutation tests of whether groups have the same network.

Every statistic is a range over the groups, which for two is the size of their difference.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.network import Info, Network
from condgraph.inference.draws import (
    Draw,
    Resampler,
    advice_on_draws,
    edges_of,
    ends_of,
    weights_at,
)
from condgraph.inference.groups import Groups

_TIE = 1e-7  # statistics this close differ only by the solver's error
_LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare_networks`.

    Attributes
    ----------
    networks : read-only dict
        Each group's `Network`.
    tests : DataFrame
        The `statistic` and `pvalue` of two tests: `structure`, the largest difference in any edge,
        and `strength`, the difference in the sum of the edges' sizes.
    info : read-only dict
        `n_permutations`, each group's `n_rows` and `strength`, the counts of awkward draws, and
        `advice`.
    """

    networks: Mapping[str, Network]
    tests: pd.DataFrame
    info: Mapping[str, Any]
    _edges: pd.DataFrame
    _nodes: pd.DataFrame

    def edges(self) -> pd.DataFrame:
        """Each pair that any group joins, the largest `difference` first.

        It has a `weight_` column for each group. `pvalue` bounds the chance of any false finding
        among all pairs, `qvalue` the expected share of them, and `uncorrected_pvalue` neither.
        """
        return self._edges.copy()

    def nodes(self) -> pd.DataFrame:
        """The same for each node's strength, by name."""
        return self._nodes.copy()

    def __repr__(self) -> str:
        found = ", ".join(f"{name} p = {value:.3g}" for name, value in self.tests["pvalue"].items())
        return f"<Comparison of {len(self.networks)} networks: {found}>"


class _Family:
    """Tests of several statistics, corrected by Westfall and Young's step-down maximum."""

    def __init__(self, by_group: Floats, n_tests: int) -> None:
        self.by_group, self._n_tests = by_group, n_tests
        self.observed = np.ptp(by_group, axis=0)
        self._rising = np.argsort(self.observed, kind="stable")
        # The groups as they are count as one relabelling, so that no p-value is 0.
        self._draws, (self._alone, self._jointly) = 1, np.ones((2, len(self.observed)))

    def add(self, statistics: Floats, largest_other: float = 0.0) -> None:
        """`largest_other` is the largest among the tests left out, whose observed value is 0."""
        largest = np.maximum(np.maximum.accumulate(statistics[self._rising]), largest_other)
        self._jointly += largest >= self.observed[self._rising] - _TIE
        self._alone += statistics >= self.observed - _TIE
        self._draws += 1

    def table(self, columns: Sequence[str]) -> pd.DataFrame:
        """A row for each statistic, in their given order."""
        from scipy.stats import false_discovery_control

        alone, jointly = self._alone / self._draws, np.empty(len(self._alone))
        jointly[self._rising[::-1]] = np.maximum.accumulate(self._jointly[::-1]) / self._draws
        share = self._n_tests / max(len(alone), 1)  # the tests left out have a p-value of 1
        return pd.DataFrame(
            {
                **dict(zip(columns, self.by_group, strict=True)),
                "difference": self.observed,
                "pvalue": jointly,
                "qvalue": np.minimum(share * false_discovery_control(alone), 1),
                "uncorrected_pvalue": alone,
            }
        )


def compare(
    resampler: Resampler,
    groups: Groups,
    networks: Sequence[Network],
    discrete: Booleans,
    n_permutations: int,
) -> Comparison:
    """`networks` are the groups' own, and only the `discrete` columns still differ in mean."""
    names, tally = networks[0].names, Counter[str]()
    codes, weights, strengths = _side_by_side(networks)
    edges = _Family(weights, len(names) * (len(names) - 1) // 2)
    nodes, total = _Family(strengths, len(names)), _Family(_totals(strengths), 1)
    measure = partial(_ranges, codes)
    draw, notes = _relabelling(resampler.dataset, groups, discrete)
    for _, found in resampler.run(draw, measure, n_permutations, "Permuting", tally):
        for family, statistics in zip((edges, nodes, total), found, strict=True):
            family.add(*statistics)

    by_edge = edges.table([f"weight_{name}" for name in groups.names])
    by_edge = pd.concat([pd.DataFrame(ends_of(codes, names)), by_edge], axis=1)
    by_node = nodes.table([f"strength_{name}" for name in groups.names])
    tests = {
        "structure": (edges.observed.max(initial=0), min(by_edge["pvalue"], default=1.0)),
        "strength": (total.observed[0], total.table(groups.names)["pvalue"].iloc[0]),
    }
    info = {
        "n_permutations": n_permutations,
        "paired": groups.is_paired,
        "n_rows": {name: len(rows) for name, rows in zip(groups.names, groups.rows(), strict=True)},
        "strength": dict(zip(groups.names, total.by_group[:, 0].tolist(), strict=True)),
        **tally,
        "advice": [
            *resampler.dataset.notes,
            *notes,
            *advice_on_draws(tally),
            *_advice(groups, len(codes), n_permutations),
        ],
    }
    return Comparison(
        Info(dict(zip(groups.names, networks, strict=True))),
        pd.DataFrame.from_dict(tests, orient="index", columns=["statistic", "pvalue"]),
        Info(info),
        by_edge.sort_values("difference", ascending=False, kind="stable", ignore_index=True),
        by_node.set_axis(pd.Index(names, name="name")),
    )


def _relabelling(dataset: Dataset, groups: Groups, discrete: Booleans) -> tuple[Draw, list[str]]:
    """How to draw the groups anew, and what the user should know about that."""
    from condgraph.inference.propensity import log_propensities, relabelled

    labels, differ = groups.label[groups.case], "The groups differ in their levels' frequencies"
    if (logs := log_propensities(dataset, discrete, labels)) is None:
        return groups.shuffled, []
    if groups.is_paired or len(groups.label) < len(labels):
        return groups.shuffled, [f"{differ}, which alone can make their strengths seem to differ."]
    moving = 1 - np.exp(logs[np.arange(len(labels)), labels]).mean()
    return partial(relabelled, logs), [
        f"{differ}, so the shuffles keep those, and move {moving:.0%} of the rows. The fewer "
        "that move, the less power the tests have."
    ]


def _side_by_side(networks: Sequence[Network]) -> tuple[Integers, Floats, Floats]:
    """The pairs that any network joins; and, a row per network, their weights and strengths."""
    edges, size = [edges_of(network) for network in networks], len(networks[0].names)
    codes = reduce(np.union1d, (own for own, _ in edges))
    weights = np.array([weights_at(codes, *own) for own in edges])
    ends = np.concatenate(np.divmod(codes, size))
    return codes, weights, np.array([np.bincount(ends, np.tile(w, 2), size) for w in abs(weights)])


def _totals(strengths: Floats) -> Floats:
    return strengths.sum(axis=1, keepdims=True) / 2


def _ranges(tested: Integers, *networks: Network) -> list[tuple[Floats, float]]:
    codes, weights, strengths = _side_by_side(networks)
    ranges = np.ptp(weights, axis=0)
    largest_other = ranges[~np.isin(codes, tested, assume_unique=True)].max(initial=0)
    return [
        (weights_at(tested, codes, ranges), largest_other),
        (np.ptp(strengths, axis=0), 0.0),
        (np.ptp(_totals(strengths), axis=0), 0.0),
    ]


def _advice(groups: Groups, n_edges: int, n_permutations: int) -> list[str]:
    advice = []
    if not n_edges:
        advice.append("Every group's network is empty, so the tests can find no difference.")
    if min(groups.log_arrangements - math.log(2), math.log(n_permutations + 1)) < -math.log(_LEVEL):
        advice.append("There are too few subjects or permutations for a p-value below 0.05.")
    return advice
