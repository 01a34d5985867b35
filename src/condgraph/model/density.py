"""The density of rows under a Gaussian model, by sparse matrices if it is large and sparse."""

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.gaussian import GaussianModel
from condgraph.runtime.memory import require_bytes
from condgraph.solvers.linalg.block_inverse import MOST_ENTRIES, log_determinant

SPARSE_FROM = 8000  # variables: a dense factor of fewer takes a second or two


def log_densities(model: GaussianModel, rows: Floats) -> Floats:
    """Each row's log density, with its gaps integrated out."""
    size, log_det = len(model.names), None
    if size >= SPARSE_FROM and not model.loadings.size:
        log_det = log_determinant(model.sparse_precision(), min(MOST_ENTRIES, size**2 // 4))
    if log_det is not None:
        size = int(np.isnan(rows).sum(axis=1).max(initial=0))
    require_bytes(
        16 * size**2,
        f"{size:,} {'variables' if log_det is None else 'gaps in one row'}",
        "Score a sparser network, or rows with fewer gaps.",
    )
    return model.log_likelihood(rows, log_det)
