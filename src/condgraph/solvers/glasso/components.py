"""The graphical lasso of a correlation matrix too large to form, a connected component at a time.

The solution's components are those of the pairs whose correlation exceeds the penalty, and a
maximum spanning forest of those pairs has the same ones. One scan finds that forest and, while
they are few enough, the pairs themselves, from which `truncated.py` solves a large component.
"""

from collections.abc import Callable
from contextlib import nullcontext
from itertools import pairwise
from threading import Lock
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from condgraph.core.arrays import Floats, Integers
from condgraph.core.matrices import Matrix
from condgraph.runtime import progress
from condgraph.runtime.parallel import blas_threads_for
from condgraph.solvers.glasso.solver import Failure, Solution
from condgraph.solvers.glasso.truncated_sweep import MARGIN
from condgraph.solvers.linalg.factor import Factor
from condgraph.solvers.linalg.sparse import Sparse

Links: TypeAlias = tuple[Integers, Integers, Floats]  # two ends, and a strength

_BATCH = 256  # variables: small components are solved together
_MOST_LINKS = 500_000  # before they are thinned to a forest
_MOST_NEAR = 4_000_000  # pairs: with more, the optimum is too dense for sparse matrices
_SCAN_DOWN_TO = 0.8  # of a penalty: one scan serves the next few on a path


class Linkage:
    """Single-linkage clustering: the components at each penalty, and the pairs that join them."""

    def __init__(self, factor: Factor, max_size: int) -> None:
        self._factor, self._max_size, self._size = factor, max_size, len(factor.rows)
        self._start(np.inf)

    def labels(self, alpha: float) -> Integers | None:
        """Each variable's component. None if one exceeds `max_size`, and `near` is None too."""
        cut, _ = self._cuts(alpha)
        for kept in self._forest, self._strongest:
            if cut >= kept.cut:
                return component_labels(_graph(kept.links, cut, self._size))
        return None

    def near(self, alpha: float) -> "Matrix | None":
        """The pairs whose correlation is near the penalty or above it; None if too many."""
        _, cut = self._cuts(alpha)
        if cut < self._strongest.cut:
            return None
        half = _graph(self._strongest.links, cut, self._size)
        return (half + half.T).tocsr()

    @property
    def least_alpha(self) -> float:
        """If a component exceeds `max_size`, the penalty from which none does."""
        return float(self._forest.cut) + self._factor.rounding

    def _cuts(self, alpha: float) -> tuple[float, float]:
        """The strengths that make a link and a near pair, after a scan if one would find more."""
        link, near = (max(share * alpha - self._factor.rounding, 0) for share in (1, 1 - MARGIN))
        if near < self._scanned_to == min(self._forest.cut, self._strongest.cut):
            self._start(_SCAN_DOWN_TO * link)
            try:
                list(self._factor.map_bands(self._scan, "Finding the components"))
                self._forest.thin()
                self._strongest.thin()
            except BaseException:
                self._start(np.inf)
                raise
        return link, near

    def _start(self, cut: float) -> None:
        self._forest = _Forest(cut, _MOST_LINKS, self._size, self._max_size)
        self._strongest, self._scanned_to = _Strongest(cut, 2 * _MOST_NEAR), cut

    def _scan(self, band: int) -> None:
        for first, tile in self._factor.upper_tiles(band):
            cut = np.float32(min(self._forest.cut, self._strongest.cut))
            j, k = np.divmod(np.flatnonzero(tile > cut).astype(np.int32), tile.shape[1])
            for kept in self._forest, self._strongest:
                kept.add((band + j, first + k, tile[j, k]))


class _Strongest:
    """Links from any thread. Whenever they pass `capacity`, the `cut` rises to keep half."""

    links: Links

    def __init__(self, cut: float, capacity: int) -> None:
        self.cut, self._capacity = cut, capacity
        self._parts: list[Links] = []
        self._count, self._lock = 0, Lock()

    def add(self, links: Links) -> None:
        with self._lock:
            self._parts.append(_above(links, self.cut))
            self._count += len(self._parts[-1][0])
            if self._count > self._capacity:
                self.thin()

    def thin(self) -> None:
        """Reduce what has been added to `links`."""
        j, k, strength = map(np.concatenate, zip(*self._parts, strict=True))
        self.links = self._thinned((j, k, strength))
        self._parts, self._count = [self.links], len(self.links[0])

    def _thinned(self, links: Links) -> Links:
        if (extra := len(links[2]) - self._capacity // 2) > 0:
            self.cut = float(np.partition(links[2], extra - 1)[extra - 1])
        return _above(links, self.cut)


class _Forest(_Strongest):
    """Only the links' spanning forest. The `cut` rises until no component exceeds `max_size`."""

    def __init__(self, cut: float, capacity: int, size: int, max_size: int) -> None:
        super().__init__(cut, capacity + size)
        self._size, self._max_size = size, max_size

    def _thinned(self, links: Links) -> Links:
        tree = csgraph.minimum_spanning_tree(-_graph(links, self.cut, self._size)).tocoo()
        forest: Links = tree.row, tree.col, -tree.data
        cuts = np.r_[self.cut, np.sort(forest[2])]
        low, high = -1, len(cuts) - 1
        while high - low > 1:
            middle = (low + high) // 2 if low >= 0 else 0
            labels = component_labels(_graph(forest, cuts[middle], self._size))
            fits = np.bincount(labels).max() <= self._max_size
            low, high = (low, middle) if fits else (middle, high)
        self.cut = float(cuts[high])
        return forest


def _above(links: Links, cut: float) -> Links:
    strong = links[2] > np.float64(cut)
    return links[0][strong], links[1][strong], links[2][strong]


def _graph(links: Links, cut: float, size: int) -> Matrix:
    j, k, strength = _above(links, cut)
    return sparse.csr_array((strength.astype(float), (j, k)), shape=(size, size))


def component_labels(graph: Matrix) -> Integers:
    """The number of each node's connected component."""
    return csgraph.connected_components(graph, directed=False)[1]


def solve_by_components(
    labels: Integers, solve: Callable[[Integers], Solution | Failure]
) -> Solution | Failure:
    """Solve batches of components, each by `solve(members)`, and join the solutions."""
    order, size = np.argsort(labels, kind="stable"), len(labels)
    ends = np.bincount(labels).cumsum()
    stops = np.unique(ends[np.searchsorted(ends, np.r_[_BATCH:size:_BATCH, size])])
    parts, position = [], np.argsort(order)
    for start, stop in pairwise([0, *stops]):
        members = order[start:stop]
        step = progress.step("Solving the components", start / size)
        # A batch that is most of the work reports its own progress.
        with step if 2 * len(members) < size else nullcontext(), blas_threads_for(len(members)):
            parts.append(solve(members))
        if isinstance(parts[-1], Failure):
            return parts[-1]
    precisions, scales, gaps, log_dets, fits, sweeps = zip(*parts, strict=True)
    joined = sparse.block_diag([part.to_scipy() for part in precisions], "csr")
    gap = float(np.diff(stops, prepend=0) @ gaps) / size
    precision = Sparse.from_scipy(joined[position][:, position])
    scale = np.concatenate(scales)[position]
    return Solution(precision, scale, gap, sum(log_dets), sum(fits), max(sweeps))
