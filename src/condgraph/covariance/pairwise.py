"""Correlations of a table with gaps: each pair uses the rows in which both are seen."""

import numpy as np

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, quoted

_FEWEST_SHARED_ROWS = 3
_BLOCK = 256  # rows of the result at a time, so that the sums need no more p x p arrays


def pairwise_correlation(
    dataset: Dataset, scores: Floats, constant: Booleans, strict: bool
) -> tuple[Floats, float]:
    """Each pair's correlation over its shared rows, and the mean number of those."""
    size, varying = len(scores), ~constant
    seen, squares = (~np.isnan(dataset.values.T)).astype(float), scores * scores
    correlation, shared_rows = np.empty((size, size)), 0.0
    for start in range(0, size, _BLOCK):
        part = slice(start, start + _BLOCK)
        counts = seen[part] @ seen.T
        rare = (counts < _FEWEST_SHARED_ROWS) & varying & varying[part, np.newaxis]
        if strict and rare.any():
            raise _too_few_shared_rows(dataset, seen, counts, rare, start)
        shared_rows += varying[part] @ counts @ varying
        counts = np.maximum(counts, 1)
        left, right = scores[part] @ seen.T / counts, seen[part] @ scores.T / counts
        left_variance = squares[part] @ seen.T / counts - left**2
        right_variance = seen[part] @ squares.T / counts - right**2
        undefined = rare | (np.minimum(left_variance, right_variance) < 1e-12)
        spread = np.sqrt(np.where(undefined, np.inf, left_variance * right_variance))
        correlation[part] = (scores[part] @ scores.T / counts - left * right) / spread
        correlation[:start, part] = correlation[part, :start].T
        correlation[part, part] = (correlation[part, part] + correlation[part, part].T) / 2
    width, own_rows = int(varying.sum()), seen[varying].sum()
    n_samples = (shared_rows - own_rows) / (width * (width - 1)) if width > 1 else own_rows
    return correlation, float(n_samples)


def _too_few_shared_rows(
    dataset: Dataset, seen: Floats, counts: Floats, rare: Booleans, start: int
) -> InputError:
    j, k = np.argwhere(rare)[0]
    sparse, other = sorted((start + j, k), key=lambda column: seen[column].sum())
    name, shared = quoted([dataset.names[sparse]]), int(counts[j, k])
    company = "" if sparse == other else f" together with {quoted([dataset.names[other]])}"
    return InputError(
        f"{name} is seen{company} in only {shared} of {seen.shape[1]:,} rows, and a correlation "
        f"needs {_FEWEST_SHARED_ROWS}. Leave it out with exclude (--exclude), or fill in its gaps."
    )
