"""Kendall's tau-b of every pair, in n log n time each, on the rows in which both are seen."""

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.runtime.jit import inlined, kernel
from condgraph.runtime.threads import each

_ALL_CORES_FROM = 1e6  # rows times pairs


def kendall_matrix(columns: Floats, seen: Booleans | None) -> Floats:
    """With a row of `columns` per variable. The diagonal is left at 0."""
    size, n_rows = columns.shape
    ranks = np.array(
        [np.unique(column, return_inverse=True)[1] + 1 for column in columns], np.int32
    )
    if seen is not None:
        ranks *= seen
    tau = np.zeros((size, size))

    def against_earlier(j: int) -> Floats:
        order = np.argsort(ranks[j])[np.count_nonzero(ranks[j] == 0) :]
        out = np.zeros(size)
        tree, counts = np.empty((2, n_rows + 1), np.int32)
        _taus(ranks[j][order], order, ranks[:j], tree, counts, out)
        return out

    n_jobs = -1 if n_rows * size**2 > _ALL_CORES_FROM else 1
    for j, row in enumerate(each(against_earlier, range(size), "Kendall's tau", n_jobs)):
        tau[j] = row
    return tau + tau.T


@kernel
def _taus(
    own: Integers, order: Integers, others: Integers, tree: Integers, counts: Integers, out: Floats
) -> None:
    """Take the rows by increasing `own`, counting the other's ranks so far in a Fenwick tree."""
    for k in range(len(others)):
        other = others[k]
        tree[:], counts[:] = 0, 0
        balance = own_untied = other_tied = entered = first = 0
        for last in range(len(order)):
            if last + 1 < len(order) and own[last + 1] == own[last]:
                continue
            for i in range(first, last + 1):  # rows tied in `own` do not see each other
                rank = other[order[i]]
                if rank:
                    below = _count_below(tree, rank)
                    balance += 2 * below + counts[rank] - entered
                    own_untied += entered
            for i in range(first, last + 1):
                rank = other[order[i]]
                if rank:
                    other_tied += counts[rank]
                    counts[rank] += 1
                    entered += 1
                    _enter(tree, rank)
            first = last + 1
        spread = float(own_untied) * (entered * (entered - 1) // 2 - other_tied)
        out[k] = balance / np.sqrt(spread) if spread else 0.0


@inlined
def _count_below(tree: Integers, rank: int) -> int:
    total, node = 0, rank - 1
    while node:
        total += tree[np.uintp(node)]
        node &= node - 1
    return total


@inlined
def _enter(tree: Integers, rank: int) -> None:
    node = np.intp(rank)
    while node < len(tree):
        tree[np.uintp(node)] += 1
        node += node & -node
