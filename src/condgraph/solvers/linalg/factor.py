"""A correlation matrix R = Z Z' that is too large to form, and scans of it a tile at a time.

Scans run in single precision. Their callers allow for `rounding`, and decide in double precision.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.runtime.parallel import parallel_map
from condgraph.solvers.linalg.dense import dot
from condgraph.solvers.linalg.vectors import LANES, count_lanes, first_lane, load_first

Result = TypeVar("Result")

BAND, _TILE = 512, 1024  # rows and columns of a tile


class Shortlists(NamedTuple):
    """For each of some vectors, the variables whose products with it are largest in size."""

    columns: Integers  # the first size[row] entries of each row
    products: Floats
    size: Integers
    ceiling: Floats  # no product off the list is larger


def allocate_shortlists(count: int, length: int, floor: float) -> Shortlists:
    """Empty lists, which will keep at least the `length` largest products above `floor`."""
    shape = count, 2 * length + LANES
    return Shortlists(
        np.empty(shape, np.uint32),
        np.empty(shape, np.float32),
        np.zeros(count, np.intp),
        np.full(count, floor, np.float32),
    )


class Factor:
    """The factor Z of a correlation matrix R = Z Z'.

    Z has a row per variable, of length 1, or 0 for a constant. It is never square, which is how
    `entry` tells it from R. `rounding` bounds the error of a product in single precision.
    """

    def __init__(self, rows: Floats) -> None:
        self.rows = rows
        self.bands = range(0, len(rows), BAND)
        longest = float(np.vecdot(rows, rows).max())
        self.rounding = (rows.shape[1] + 2) * 2.0**-24 * longest

    def __reduce__(self) -> tuple[type["Factor"], tuple[Floats]]:
        return Factor, (self.rows,)

    @cached_property
    def _single(self) -> Floats:
        return self.rows.astype(np.float32)

    def map_bands(
        self, function: Callable[[int], Result], activity: str | None = None
    ) -> Iterator[Result]:
        """Apply `function` to the first variable of each band of rows, on all permitted cores."""
        return parallel_map(
            function, self.bands, activity=activity, all_cores=True, threads_only=True
        )

    def block(self, members: Integers | slice) -> Floats:
        """The correlations among some variables."""
        rows = self.rows[members]
        matrix = rows @ rows.T
        np.fill_diagonal(matrix, 1)
        return matrix

    def tiles(self, vectors: Floats, start: int = 0) -> Iterator[tuple[int, Floats]]:
        """The vectors' products with the variables from `start` on. Each overwrites the last."""
        vectors, buffer = vectors.astype(np.float32), np.empty(len(vectors) * _TILE, np.float32)
        for first in range(start, len(self.rows), _TILE):
            part = self._single[first : first + _TILE]
            tile = buffer[: len(vectors) * len(part)].reshape(len(vectors), -1)
            yield first, np.matmul(vectors, part.T, out=tile)

    def upper_tiles(self, band: int) -> Iterator[tuple[int, Floats]]:
        """The absolute correlations of a band of variables with the later ones."""
        for first, tile in self.tiles(self.rows[band : band + BAND], band):
            yield first, np.abs(np.triu(tile, 1) if first == band else tile, out=tile)

    def shortlists(self, vectors: Floats, own: Integers, floor: float, length: int) -> Shortlists:
        """At least the `length` largest products above `floor`, leaving out each vector's `own`."""
        lists = allocate_shortlists(len(vectors), length, floor)
        for first, tile in self.tiles(vectors):
            _collect(tile, first, own, lists)
        return lists


@inlined
def entry(matrix: Floats, j: int, k: int) -> float:
    """The correlation R_jk for j != k, from `matrix`, which is either R or its factor Z."""
    return matrix[j, k] if matrix.shape[1] == len(matrix) else dot(matrix[j], matrix[k])


@kernel
def _collect(tile: Floats, first: int, own: Integers, lists: Shortlists) -> None:
    """Add to each shortlist the products in a tile, whose first column is variable `first`."""
    for row in range(len(tile)):
        if first <= own[row] < first + tile.shape[1]:
            tile[row, own[row] - first] = np.nan
        extend_shortlist(lists, row, tile[row], first)


@kernel
def extend_shortlist(lists: Shortlists, row: int, products: Floats, first: int) -> None:
    """Add the products with the variables from `first` on, passing over NaN."""
    columns, listed = lists.columns[row], lists.products[row]
    size, ceiling = lists.size[row], lists.ceiling[row]
    for start in range(0, len(products), LANES):
        above = abs(load_first(products, start, len(products) - start)) > ceiling
        while above and start + first_lane(above) < len(products):  # a ceiling may be negative
            i = start + first_lane(above)
            columns[size], listed[size] = first + i, products[i]
            size, above = size + 1, above & (above - 1)
        if size + LANES > len(columns):
            lists.size[row] = size
            _halve(lists, row)
            size, ceiling = lists.size[row], lists.ceiling[row]
    lists.size[row] = size


@inlined
def _count_above(values: Floats, cut: np.float32) -> int:
    """`cut` is not negative."""
    count = 0
    for start in range(0, len(values), LANES):
        count += count_lanes(abs(load_first(values, start, len(values) - start)) > cut)
    return count


@inlined
def _halve(lists: Shortlists, row: int) -> None:
    """Keep the larger half of a shortlist, and among ties at the cut the first."""
    columns, products = lists.columns[row], lists.products[row, : lists.size[row]]
    low = high = max(lists.ceiling[row], np.float32(0))
    half = (len(columns) - LANES) // 2
    for product in products:
        high = max(high, abs(product))
    for _ in range(16):
        middle = np.float32((low + high) / 2)
        low, high = (middle, high) if _count_above(products, middle) > half else (low, middle)
    ties, size = half - _count_above(products, high), 0
    for i in range(len(products)):
        if abs(products[i]) > high or (abs(products[i]) > low and ties > 0):
            ties -= abs(products[i]) <= high
            columns[size], products[size] = columns[i], products[i]
            size += 1
    lists.size[row], lists.ceiling[row] = size, high
