"""Reading a symmetric precision matrix off the regressions of each variable on the others."""

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import kernel
from condgraph.solvers.regression import Regressions
from condgraph.solvers.sparse import Sparse, allocate_sparse


def read_precision(regressions: Regressions, order: Integers, position: Integers) -> Sparse:
    """The precision matrix, by variable, with sorted rows and the diagonal included."""
    support, coef, size, variance = regressions[:4]  # plain arrays are quicker to pass
    values, columns, starts = allocate_sparse(len(order), len(order) + int(np.add.reduce(size)))
    own = np.zeros(len(order))
    count = _symmetrise(
        support, coef, size, variance, order, position, values, columns, starts, own
    )
    return Sparse(values[:count], columns[:count], starts)


@kernel
def _symmetrise(
    support: Integers,
    coef: Floats,
    size: Integers,
    variance: Floats,
    order: Integers,
    position: Integers,
    values: Floats,
    columns: Integers,
    starts: Integers,
    own: Floats,
) -> int:
    """Average the two estimates -b_jk / variance_j of each entry, where their signs agree."""
    # First the transpose, which comes out sorted. Each start is advanced to its row's end.
    for j in range(len(order)):
        for k in support[j, : size[j]]:
            starts[order[k] + 1] += 1
    for v in range(len(order)):
        starts[v + 1] += starts[v] + 1
    for v in range(len(order)):
        j = position[v]
        for k in range(size[j] + 1):
            row, weight = (v, -1.0) if k == size[j] else (order[support[j, k]], coef[j, k])
            values[starts[row]], columns[starts[row]] = -weight / variance[j], v
            starts[row] += 1

    first, count = 0, 0
    for v in range(len(order)):
        j = position[v]
        own[v] = 1 / variance[j]
        for k in range(size[j]):
            own[order[support[j, k]]] = -np.float64(coef[j, k]) / variance[j]
        last, starts[v] = starts[v], count
        for k in range(first, last):
            mine, theirs = own[columns[k]], values[k]
            if mine * theirs > 0:
                values[count], columns[count] = (mine + theirs) / 2, columns[k]
                count += 1
        first, own[v] = last, 0
        for k in range(size[j]):
            own[order[support[j, k]]] = 0
    starts[len(order)] = count
    return count
