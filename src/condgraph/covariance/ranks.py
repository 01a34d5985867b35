"""Normal scores: a column's ranks, mapped to the quantiles of a normal distribution.

They give the same network for every increasing transformation of a column, so skew, heavy tails
and a few wild cells cannot create or hide edges.
"""

import math

import numpy as np
from scipy.special import ndtri

from condgraph.core.arrays import Booleans, Floats

_FALSE_ALARMS = 0.01  # the chance of picking any column of a large, truly Gaussian table


def far_from_normal(scores: Floats, counts: Floats) -> Booleans:
    """The Jarque-Bera test on each row of standardised scores, whose gaps are 0."""
    counts, squares = np.maximum(counts, 1), scores * scores
    skew = np.einsum("ij,ij->i", squares, scores) / counts
    kurtosis = np.einsum("ij,ij->i", squares, squares) / counts - 3
    return counts / 6 * (skew**2 + kurtosis**2 / 4) > 2 * math.log(len(scores) / _FALSE_ALARMS)


def normal_scores(values: Floats, reference: Floats | None = None) -> Floats:
    """The scores of `values` among `reference`, by default themselves. Ties share a score."""
    reference = values if reference is None else reference
    ordered = np.sort(reference[~np.isnan(reference)])
    order = np.argsort(values)  # searching in order is several times faster
    below, up_to = (np.searchsorted(ordered, values[order], side) for side in ("left", "right"))
    scores = np.empty(len(values))
    scores[order] = ndtri((below + up_to + 1) / (2 * len(ordered) + 2))
    return np.where(np.isnan(values), np.nan, scores)
