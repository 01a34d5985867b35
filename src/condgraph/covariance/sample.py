"""The covariance of a table."""

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.covariance.model import Covariance
from condgraph.covariance.pairwise import pairwise_correlation
from condgraph.covariance.ranks import far_from_normal, normal_scores
from condgraph.covariance.treatment import Treatment
from condgraph.runtime.jit import kernel
from condgraph.runtime.memory import require_memory
from condgraph.runtime.threads import blas_threads_for, parallel_map

_HALVED_FROM, _HALVED_UP_TO = 5e8, 5e9  # multiplications
_ROUNDING = 1e-15  # a column whose range is this share of its size differs only by rounding


def sample_covariance(dataset: Dataset, treatment: Treatment, strict: bool = True) -> Covariance:
    """The covariance with divisor n.

    With "normal-scores" the correlations are those of every column's normal scores, and with
    "auto" of those continuous columns that are clearly not Gaussian. A pair that is hardly ever
    seen together is an error, or uncorrelated if not `strict`: a fold must not fail on what the
    whole table can do.
    """
    transform = treatment.correlation
    n_rows, size = dataset.values.shape
    require_memory(size)
    scores = np.array(dataset.values, order="F").T
    mean, sd, counts = np.empty((3, size))
    _standardise(scores, mean, sd, counts)
    constant = sd == 0
    sd[constant] = 1

    ranked = ~constant & (transform != "pearson")
    if transform == "auto":
        ranked &= far_from_normal(scores, counts) & np.isin(dataset.kinds, ("continuous", "count"))
    for j in np.flatnonzero(ranked):
        scores[j] = normal_scores(dataset.values[:, j])
        _standardise(scores[j : j + 1], *np.empty((3, 1)))

    with blas_threads_for(size, n_rows):
        if (counts[~constant] == n_rows).all():
            matrix, n_samples = _cross_products(scores), float(n_rows)
            matrix /= n_rows
        else:
            matrix, n_samples = pairwise_correlation(dataset, scores, constant, strict)
    np.fill_diagonal(matrix, 1)
    return Covariance(matrix, np.ones(size), sd, mean, constant, ranked, dataset.names, n_samples)


def _cross_products(scores: Floats) -> Floats:
    size, n_rows = scores.shape
    if n_rows < 4 * size or not _HALVED_FROM <= n_rows * size**2 <= _HALVED_UP_TO:
        return scores @ scores.T
    # BLAS's own threads would spin for a while afterwards, taking cores from a brief fit.
    first, second = parallel_map(lambda half: half @ half.T, np.array_split(scores, 2, axis=1), 2)
    first += second
    return first


@kernel
def _standardise(columns: Floats, mean: Floats, sd: Floats, counts: Floats) -> None:
    """Centre and scale each column's seen cells in place; gaps and constant columns become 0."""
    for j in range(len(columns)):
        column, low, high, count = columns[j], np.inf, -np.inf, 0
        for value in column:
            low, high = (value if value < low else low), (value if value > high else high)
            count += value == value
        size = max(-low, high)  # dividing by it first keeps the squares finite
        counts[j], mean[j], sd[j] = count, low if count else 0, 0
        if not high - low > _ROUNDING * size:
            column[:] = 0
            continue
        total = 0.0
        for i in range(len(column)):
            column[i] /= size
            total += column[i] if column[i] == column[i] else 0.0
        centre, squares = total / count, 0.0
        for i in range(len(column)):
            column[i] = column[i] - centre if column[i] == column[i] else 0.0
            squares += column[i] * column[i]
        spread = np.sqrt(squares / count)
        for i in range(len(column)):
            column[i] /= spread
        mean[j], sd[j] = centre * size, spread * size
