"""The graphical lasso of a correlation matrix too large to form, a connected component at a time.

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
from condgraph.runtime.parallel import blas_threads_for
from condgraph.solvers.glasso.solver import Failure, Solution
from condgraph.solvers.linalg.factor import Factor
from condgraph.solvers.linalg.sparse import Sparse

Links: TypeAlias = tuple[Integers, Integers, Floats]  # two ends, and a strength

_BATCH = 256  # variables: small components are solved together
_MOST_LINKS = 500_000  # before they are thinned to a forest
_SCAN_DOWN_TO = 0.8  # of a penalty: one scan serves the next few on a path


class Linkage:
    """Single-linkage clustering: the components at each penalty, while none exceeds `max_size`."""

    def __init__(self, factor: Factor, max_size: int) -> None:
        self._factor, self._max_size, self._size = factor, max_size, len(factor.rows)
        self._cut = self._scanned_to = np.inf  # the forest lacks the links up to the cut

    def labels(self, alpha: float) -> Integers | None:
        """Each variable's component; None if one is too large."""
        cut = max(alpha - self._factor.rounding, 0)
        if cut < self._cut == self._scanned_to:
            self._scan(_SCAN_DOWN_TO * cut)
        return None if cut < self._cut else self._labels(self._forest, cut)

    @property
    def least_alpha(self) -> float:
        """After a refusal, the penalty from which every component fits."""
        return float(self._cut) + self._factor.rounding

    def _scan(self, floor: float) -> None:
        self._cut = self._scanned_to = floor
        found: list[Links] = []
        for links in self._factor.map_bands(self._links_of, "Finding the components"):
            found = self._limited([*found, links])
        self._forest = self._spanning_forest(found)

    def _links_of(self, band: int) -> Links:
        found: list[Links] = []
        for first, tile in self._factor.upper_tiles(band):
            j, k = np.divmod(np.flatnonzero(tile > np.float32(self._cut)), tile.shape[1])
            found = self._limited([*found, (band + j, first + k, tile[j, k])])
        return _joined(found)

    def _limited(self, found: list[Links]) -> list[Links]:
        """The links, reduced to their spanning forest if they have become too many."""
        count = sum(len(part[0]) for part in found)
        return [self._spanning_forest(found)] if count > _MOST_LINKS else found

    def _spanning_forest(self, found: list[Links]) -> Links:
        """The forest of these links. The cut rises if they already make too large a component."""
        j, k, strength = _joined(found)
        weights = sparse.coo_array((-strength.astype(float), (j, k)), shape=(self._size,) * 2)
        tree = csgraph.minimum_spanning_tree(weights).tocoo()
        forest: Links = tree.row, tree.col, -tree.data
        cuts = np.r_[self._cut, np.sort(forest[2][forest[2] > self._cut])]
        low, high = -1, len(cuts) - 1
        while high - low > 1:
            middle = (low + high) // 2 if low >= 0 else 0
            fits = np.bincount(self._labels(forest, cuts[middle])).max() <= self._max_size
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
    """The number of each node's connected component."""
    return csgraph.connected_components(graph, directed=False)[1]


def solve_by_components(
    factor: Factor, labels: Integers, solve: Callable[[Floats, Integers], Solution | Failure]
) -> Solution | Failure:
    """Solve batches of components, each by `solve(matrix, members)`, and join the solutions."""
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
