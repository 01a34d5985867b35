"""The trees that hang off a graph. Their part of a maximum likelihood fit has a closed form."""

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Floats, Integers
from condgraph.core.matrices import Matrix
from condgraph.solvers.linalg.sparse import Sparse


def prune_trees(edges: Matrix) -> tuple[Integers, Integers, Integers]:
    """Remove leaves while there are any: those leaves, their neighbours, and the degrees left."""
    starts, own = edges.indptr, np.arange(edges.shape[0])
    degrees = (np.diff(starts) - 1).tolist()  # the diagonal is stored
    # The sum of a node's remaining neighbours names the last one.
    sums = (np.add.reduceat(edges.indices, starts[:-1], dtype=np.intp) - own).tolist()
    leaves, stems = [], []
    for node in range(len(degrees)):
        while degrees[node] == 1:
            leaves.append(node)
            stems.append(stem := sums[node])
            degrees[node], degrees[stem], sums[stem] = 0, degrees[stem] - 1, sums[stem] - node
            node = stem
    return np.array(leaves, np.intp), np.array(stems, np.intp), np.array(degrees)


def without_edges_of(graph: Sparse, nodes: Integers) -> Sparse:
    """The graph in which these nodes are isolated."""
    rows, columns = graph.rows().astype(np.intp), graph.columns
    kept = (rows < columns) & ~np.isin(rows, nodes) & ~np.isin(columns, nodes)
    return Sparse.from_edges(rows[kept], columns[kept], len(graph.starts) - 1)


def with_trees(
    precision: Sparse, leaves: Integers, stems: Integers, correlations: Floats
) -> tuple[Sparse, float]:
    """Join isolated leaves to their stems in a fit to correlations; also the gain in log det K.

    Each leaf is regressed on its stem. That changes neither <S, K> nor the duality gap.
    """
    weight = correlations / (1 - correlations**2)
    values = np.r_[-weight, -weight, weight * correlations, weight * correlations]
    places = np.r_[leaves, stems, leaves, stems], np.r_[stems, leaves, leaves, stems]
    rest = precision.to_scipy()
    joined = Sparse.from_scipy(rest + sparse.csr_array((values, places), shape=rest.shape))
    return joined, -float(np.log1p(-(correlations**2)).sum())
