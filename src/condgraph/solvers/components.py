"""The graphical lasso of a `Factor`, one connected component at a time.

The solution's components are those of the pairs whose correlation exceeds the penalty, and a
maximum spanning forest of those pairs has the same ones.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime import progress
from condgraph.runtime.threads import blas_threads_for, counted, parallel_map
from condgraph.solvers.factor import Factor
from condgraph.solvers.glasso import Failure, Solution
from condgraph.solvers.sparse import Sparse

Links: TypeAlias = tuple[Integers, Integers, Floats]  # two ends, and a strength

_BATCH = 256  # variables: small components are solved together
_MOST_LINKS = 500_000  # before they are thinned to a forest
_AHEAD = 0.8  # of a penalty: one scan serves the next few on a path


class Linkage:
    """The components at each penalty, down to the one at which the largest has `most` variables."""

    def __init__(self, factor: Factor, most: int) -> None:
        self._factor, self._most, self._size = factor, most, len(factor.rows)
        self._cut = self._scanned_to = np.inf  # the forest lacks the links up to the cut

    def labels(self, alpha: float) -> Integers | None:
        """Each variable's component; None if one is too large."""
        cut = max(alpha - self._factor.rounding, 0)
        if cut < self._cut == self._scanned_to:
            self._scan(_AHEAD * cut)
        return None if cut < self._cut else self._labels(self._forest, cut)

    @property
    def least_alpha(self) -> float:
        """After a refusal, the penalty from which every component fits."""
        return float(self._cut) + self._factor.rounding

    def _scan(self, floor: float) -> None:
        self._cut = self._scanned_to = floor
        bands = self._factor.bands
        found: list[Links] = []
        scans = parallel_map(self._links_of, bands, -1, local=True)
        for links in counted(scans, len(bands), "Finding the components"):
            found = self._gathered([*found, links])
        self._forest = self._thinned(found)

    def _links_of(self, band: int) -> Links:
        found: list[Links] = []
        for first, tile in self._factor.upper_tiles(band):
            j, k = np.divmod(np.flatnonzero(tile > np.float32(self._cut)), tile.shape[1])
            found = self._gathered([*found, (band + j, first + k, tile[j, k])])
        return _joined(found)

    def _gathered(self, found: list[Links]) -> list[Links]:
        return (
            [self._thinned(found)] if sum(len(part[0]) for part in found) > _MOST_LINKS else found
        )

    def _thinned(self, found: list[Links]) -> Links:
        """The forest of these links. The cut rises if they already make too large a component."""
        j, k, strength = _joined(found)
        weights = sparse.coo_array((-strength.astype(float), (j, k)), shape=(self._size,) * 2)
        tree = csgraph.minimum_spanning_tree(weights).tocoo()
        forest: Links = tree.row, tree.col, -tree.data
        cuts = np.r_[self._cut, np.sort(forest[2][forest[2] > self._cut])]
        low, high = -1, len(cuts) - 1
        while high - low > 1:
            middle = (low + high) // 2 if low >= 0 else 0
            fits = np.bincount(self._labels(forest, cuts[middle])).max() <= self._most
            low, high = (low, middle) if fits else (middle, high)
        self._cut = max(self._cut, cuts[high])
        return forest

    def _labels(self, links: Links, cut: float) -> Integers:
        (j, k, strength), strong = links, links[2] > cut
        ends, shape = (j[strong], k[strong]), (self._size, self._size)
        return component_labels(sparse.csr_array((strength[strong], ends), shape=shape))


def _joined(found: list[Links]) -> Links:
    j, k, strength = map(np.concatenate, zip(*found, strict=True))
    return j, k, strength


def component_labels(graph: "sparse.csr_array[np.float64]") -> Integers:
    return csgraph.connected_components(graph, directed=False)[1]


def solve_by_components(
    factor: Factor, labels: Integers, solve: Callable[[Floats, Integers], Solution | Failure]
) -> Solution | Failure:
    """Join what `solve` makes of each batch of whole components, from its matrix and members."""
    order, size = np.argsort(labels, kind="stable"), len(labels)
    ends = np.bincount(labels).cumsum()
    stops = np.unique(ends[np.searchsorted(ends, np.r_[_BATCH:size:_BATCH, size])])
    parts, position = [], np.argsort(order)
    for start, stop in pairwise([0, *stops]):
        members = order[start:stop]
        with progress.step("Solving the components", start / size), blas_threads_for(len(members)):
            parts.append(solve(factor.block(members), members))
        if isinstance(parts[-1], Failure):
            return parts[-1]
    precisions, scales, gaps, log_dets, fits, sweeps = zip(*parts, strict=True)
    joined = sparse.block_diag([part.to_scipy() for part in precisions], "csr")
    gap = float(np.diff(stops, prepend=0) @ gaps) / size
    precision = Sparse.from_scipy(joined[position][:, position])
    scale = np.concatenate(scales)[position]
    return Solution(precision, scale, gap, sum(log_dets), sum(fits), max(sweeps))
