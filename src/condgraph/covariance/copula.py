"""The correlations of Gaussian variables that are seen only as ranks or as levels.

These estimators work pair by pair. Each starts from `pairwise`, the Pearson correlations of the
scores, and is then moved as far as EM has moved those in `covariance`, if it has.
"""

from dataclasses import replace

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.errors import quoted
from condgraph.covariance.kendall import kendall_matrix
from condgraph.covariance.model import Covariance
from condgraph.covariance.polychoric import correct_for_levels
from condgraph.covariance.scores import Scores

_RANK_NOISE = np.pi / 3 - 1  # a normal variable explains 3 / pi of its own ranks


def from_ranks(covariance: Covariance, scores: Scores, pairwise: Floats, name: str) -> Covariance:
    """`name` is "spearman" or "kendall"."""
    if name == "spearman":
        matrix, formula = 2 * np.sin(np.pi / 6 * pairwise), "2 sin(pi rho / 6), from Spearman's rho"
    else:
        matrix = np.sin(np.pi / 2 * kendall_matrix(scores.values, scores.seen))
        formula = "sin(pi tau / 2), from Kendall's tau-b"
    noise = np.full(len(matrix), _RANK_NOISE)
    return _moved(covariance, matrix, pairwise, noise).noting(f"The correlations are {formula}.")


def from_levels(covariance: Covariance, scores: Scores, pairwise: Floats) -> Covariance:
    """Polychoric and polyserial correlations, wherever a variable is ordinal."""
    matrix, signal = pairwise.copy(), np.ones(len(pairwise))
    signal[list(scores.ordinal)] = [column.reliability for column in scores.ordinal.values()]
    correct_for_levels(matrix, scores)
    names = quoted((covariance.names[j] for j in scores.ordinal), 3)
    note = f"Treated as ordinal, with polychoric or polyserial correlations: {names}."
    return _moved(covariance, matrix, pairwise, 1 / signal - 1).attenuated_by(signal).noting(note)


def _moved(covariance: Covariance, matrix: Floats, pairwise: Floats, noise: Floats) -> Covariance:
    """The scores have this much `noise`, which weakens their correlations and so EM's move too."""
    if pairwise is not covariance.matrix:
        matrix += (covariance.matrix - pairwise) * np.sqrt(np.outer(1 + noise, 1 + noise))
        np.clip(matrix, -1, 1, out=matrix)
    np.fill_diagonal(matrix, 1)
    return replace(covariance, matrix=matrix, errors=covariance.errors.with_noise(noise))
