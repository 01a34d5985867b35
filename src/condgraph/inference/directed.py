"""How central each node is among lagged effects: what it receives, and what it sends."""

from collections.abc import Iterable
from typing import Self

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats
from condgraph.core.errors import one_of
from condgraph.core.network import Network
from condgraph.inference.centrality import LOCAL, MEASURES, Centralities

_SUMS = LOCAL[:3]
DIRECTED = tuple(f"{side}_{name}" for name in _SUMS for side in ("in", "out"))


class DirectedCentralities(Centralities):
    """Degree, strength and expected influence, in and out. They leave out the loops."""

    @classmethod
    def named(cls, size: int, measures: Iterable[str] | None) -> Self:
        """These measures, where a name such as "strength" stands for both of its directions."""
        asked = _listed(_SUMS if measures is None else measures)
        asked = [one_of((*_SUMS, *DIRECTED), name, "A measure of lagged effects") for name in asked]
        found = (own for name in asked for own in DIRECTED if name in (own, _undirected(own)))
        return cls(tuple(dict.fromkeys(found)), np.zeros(size, np.intp))

    def table(self, network: Network, n_jobs: int | None = None) -> pd.DataFrame:
        table = super().table(network, n_jobs)
        return table.astype({name: int for name in DIRECTED[:2] if name in table})

    def _local(self, network: Network) -> dict[str, Floats]:
        pairs, size = network.pairs, len(network.names)
        weights = pairs.data * (pairs.row != pairs.col)
        terms = (weights != 0, abs(weights), weights)
        sums = [np.bincount(end, term, size) for term in terms for end in (pairs.col, pairs.row)]
        return dict(zip(DIRECTED, sums, strict=True))


def measures_for(member: Network, measures: Iterable[str] | None) -> list[str] | None:
    """Of the measures that were asked of a set, those that this member has."""
    if measures is None:
        return None
    known = dict.fromkeys([*MEASURES, *DIRECTED])
    asked = [one_of(known, name, "A measure") for name in _listed(measures)]
    if member.directed:
        return [name for name in asked if name in (*_SUMS, *DIRECTED)]
    return list(map(_undirected, asked))


def _undirected(measure: str) -> str:
    return measure.removeprefix("in_").removeprefix("out_")


def _listed(measures: Iterable[str]) -> list[str]:
    return [measures] if isinstance(measures, str) else list(measures)
