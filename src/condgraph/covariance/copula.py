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
from condgraph.solvers.existence import is_definite

_AMPLE = 50  # rows per variable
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


def from_levels(
    covariance: Covariance, scores: Scores, pairwise: Floats, insist: bool
) -> Covariance:
    """Polychoric and polyserial correlations, wherever a variable is ordinal.

    If ample rows give an indefinite matrix, no Gaussian variables lie behind the levels. Unless
    told to `insist`, the scores' own correlations are then kept.
    """
    matrix, signal = pairwise.copy(), np.ones(len(pairwise))
    signal[list(scores.ordinal)] = [column.reliability for column in scores.ordinal.values()]
    correct_for_levels(matrix, scores)
    names = quoted((covariance.names[j] for j in scores.ordinal), 3)
    latent = _moved(covariance, matrix, pairwise, 1 / signal - 1)
    if insist or covariance.errors.rows < _AMPLE * len(matrix) or is_definite(latent.matrix, 1e-6):
        note = f"Polychoric or polyserial correlations were used for {names}, as ordinal."
        return latent.attenuated_by(signal).noting(note)
    ranked, ordinal = covariance.ranked | covariance.ordinal, np.zeros(len(matrix), bool)
    return replace(covariance, ranked=ranked, ordinal=ordinal).noting(
        f"Normal scores replaced {names}, whose polychoric correlations were not positive definite."
    )


def _moved(covariance: Covariance, matrix: Floats, pairwise: Floats, noise: Floats) -> Covariance:
    """The scores have this much `noise`, which weakens their correlations and so EM's move too."""
    if pairwise is not covariance.matrix:
        matrix += (covariance.matrix - pairwise) * np.sqrt(np.outer(1 + noise, 1 + noise))
        np.clip(matrix, -1, 1, out=matrix)
    np.fill_diagonal(matrix, 1)
    return replace(covariance, matrix=matrix, errors=covariance.errors.with_noise(noise))
