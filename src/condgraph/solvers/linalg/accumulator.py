"""Sums of sparse rows, for kernels that go through a large sparse matrix a few rows to a call."""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Index, Integers
from condgraph.runtime.jit import inlined
from condgraph.solvers.linalg.sparse import Sparse

WORK_PER_CALL = 50_000_000  # operations, after which a kernel returns so that Ctrl-C is heard
TINY = 1e-100  # stands for a zero that must stay stored


class Accumulator(NamedTuple):
    """A dense vector, and a list of its non-zero entries. Whoever reads it clears it."""

    values: Floats
    touched: Integers


def allocate_accumulator(size: int) -> Accumulator:
    """A vector of zeros."""
    return Accumulator(np.zeros(size), np.empty(size + 1, np.uint32))


@inlined
def add(total: Accumulator, count: int, k: Index, value: float) -> int:
    """Add to entry k of a total that has `count` entries; return the new count."""
    old = total.values[k]
    total.values[k] = old + value if old + value != 0 else TINY
    total.touched[np.uintp(count)] = k
    return count + int(old == 0)


@inlined
def add_range(
    matrix: Sparse, start: int, stop: int, weight: float, total: Accumulator, count: int
) -> int:
    """`add` a multiple of these entries of a matrix, each at its column."""
    columns, entries = matrix.columns[start:stop], matrix.values[start:stop]
    for i in range(len(columns)):
        count = add(total, count, columns[i], weight * entries[i])
    return count
