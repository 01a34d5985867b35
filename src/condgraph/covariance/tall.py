"""A table too tall for memory: summed as it is read, or kept in a temporary file.

Complete, continuous columns that need no transformation take one pass. Any other table goes into a
`ColumnFile`, on which the same code runs as on a table in memory.
"""

from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import IO, Any

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.covariance.margins import level_means
from condgraph.runtime.jit import kernel
from condgraph.runtime.parallel import blas_threads_for

_BATCH_CELLS = 2_500_000
_BINS, _REACH = 2048, 8  # a histogram spans this many standard deviations on each side
_SURELY_NORMAL = 2e-4  # about half the least non-normal share that `far_from_normal` can pick


def plain_moments(
    blocks: Iterable[Floats], must_be_normal: bool
) -> tuple[int, Floats, Floats, Floats] | None:
    """The number of rows, and the columns' means, standard deviations and correlations.

    None as soon as a cell is missing or far from its column's first block, or if a column's
    histogram leaves a doubt that it is normal, as it must be.
    """
    n_rows = 0
    for block in blocks:
        with np.errstate(all="ignore"):  # whatever is not finite falls outside the histogram
            if not n_rows:
                origin, unit, size = block.mean(axis=0), block.std(axis=0), block.shape[1]
                totals, products = np.zeros(size), np.zeros((size, size))
                counts = np.zeros((size, _BINS), np.intp)
            columns = np.subtract(block.T, origin[:, np.newaxis], order="C")
            if not _scale_and_count(columns, 1 / unit, totals, counts):
                return None
        with blas_threads_for(size, len(block)):  # idle ones would spin while the file is parsed
            products += columns @ columns.T
        n_rows += len(block)
    for histogram in counts if must_be_normal else ():
        bins = np.flatnonzero(histogram)
        shares = histogram[bins] / n_rows
        centred = bins - shares @ bins
        explained = (shares @ (centred * level_means(shares))) ** 2 / (shares @ centred**2)
        if explained < 1 - _SURELY_NORMAL:
            return None
    matrix = products / n_rows - np.outer(mean := totals / n_rows, mean)
    sd = np.sqrt(matrix.diagonal())
    return n_rows, origin + unit * mean, unit * sd, matrix / np.outer(sd, sd)


@kernel
def _scale_and_count(columns: Floats, factors: Floats, totals: Floats, counts: Integers) -> bool:
    """Scale each row in place and add it to its total and histogram. False if it lies outside."""
    for j in range(len(columns)):
        column, histogram, factor, total, outside = columns[j], counts[j], factors[j], 0.0, 0
        for i in range(len(column)):
            column[i] *= factor
            total += column[i]
            outside += not abs(column[i]) < _REACH - 1e-6
        if outside or not factor > 0:
            return False
        totals[j] += total
        for value in column:
            histogram[np.uintp((value + _REACH) * (_BINS / (2 * _REACH)))] += 1
    return True


class ColumnFile:
    """A table in an open binary file, indexed like an array with a row per column.

    `file[columns]` reads whole columns, and `file[:, block]` one of its `blocks` of rows. Unlike a
    memory map, it can be filled before the number of rows is known.
    """

    def __init__(self, file: IO[bytes], tables: Iterable[Floats]) -> None:
        self._file, lengths = file, []
        for table in tables:
            file.write(np.ascontiguousarray(table.T).data)
            lengths.append(len(table))
        self.shape = size, n_rows = table.shape[1], sum(lengths)
        self.blocks = [slice(*ends) for ends in pairwise(accumulate(lengths, initial=0))]
        width = max(_BATCH_CELLS // n_rows, 1)
        self.batches = [slice(j, min(j + width, size)) for j in range(0, size, width)]

    def __getitem__(self, key: Any) -> Floats:
        if isinstance(key, tuple):
            return self._read(slice(0, self.shape[0]), key[1])
        if isinstance(key, slice):
            return np.hstack([self._read(key, block) for block in self.blocks])
        return np.vstack([self[j : j + 1] for j in key])

    def __setitem__(self, batch: slice, columns: Floats) -> None:
        for block in self.blocks:
            self._seek(batch, block)
            self._file.write(np.ascontiguousarray(columns[:, block]).data)

    def _read(self, batch: slice, block: slice) -> Floats:
        columns = np.empty((batch.stop - batch.start, block.stop - block.start))
        self._seek(batch, block)
        self._file.readinto(columns.data)  # type: ignore[attr-defined]
        return columns

    def _seek(self, batch: slice, block: slice) -> None:
        cells = block.start * self.shape[0] + batch.start * (block.stop - block.start)
        self._file.seek(8 * int(cells))
