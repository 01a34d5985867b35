"""Correlations of ordinal columns that claim no more than the rows can show.

Coarse levels act like noise. Left in, it weakens a column's edges and joins its neighbours to each
other. Taken out, as by polychoric correlations, it multiplies every chance correlation too: for a
rare answer, several times over. So each column is corrected only as far as its noise does harm.
"""

import math
from dataclasses import replace
from itertools import compress

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.errors import quoted
from condgraph.core.matrices import invert_definite
from condgraph.core.recipe import Treatment
from condgraph.covariance.censoring import are_censored
from condgraph.covariance.copula import latent_correlations, moved
from condgraph.covariance.model import Covariance
from condgraph.covariance.preprocessing import Scores
from condgraph.solvers.linalg.dense import is_definite

_AMPLE = 50  # rows per variable
_DECISIVE = 3.5  # standard errors: about where an edge is decided
_HARMLESS, _HARMFUL = 0.25, 0.75  # standard errors of a false edge: no correction, and all of it
_CLOSE = 0.85, 0.9  # latent correlations, likewise


def from_levels(
    covariance: Covariance, scores: Scores, pairwise: Floats, treatment: Treatment
) -> Covariance:
    """Polychoric and polyserial correlations: if they are asked for, or else where they help.

    If ample rows give an indefinite matrix, no Gaussian variables lie behind the levels.
    """
    noise = np.zeros(len(pairwise))
    noise[list(scores.ordinal)] = [1 / column.reliability - 1 for column in scores.ordinal.values()]
    if treatment.correlation != "auto":
        latent = moved(covariance, latent_correlations(pairwise, scores), pairwise, noise)
        return _described(latent, scores, noise)
    covariance = _with_rare_answers(covariance, scores)
    share = _share_to_correct(covariance, noise) if treatment.may_trade_bias else np.sign(noise)
    if not share.any():
        return _described(covariance, scores, share)
    # Noise only scales weak correlations. What else the likelihood adds needs both corrections.
    trust, full = np.where(noise > 0, share, 1), np.sqrt(1 + noise)
    matrix = latent_correlations(pairwise, scores) / np.outer(full, full) - pairwise
    noise *= share
    matrix = (pairwise + matrix * np.outer(trust, trust)) * np.sqrt(np.outer(1 + noise, 1 + noise))
    latent = moved(covariance, np.clip(matrix, -1, 1), pairwise, noise)
    if covariance.uncertainty.rows < _AMPLE * len(matrix) or is_definite(latent.matrix, 1e-6):
        return _described(latent, scores, noise)
    why = "whose polychoric correlations were not positive definite"
    return _described(covariance, scores, 0 * noise, why)


def _described(
    covariance: Covariance, scores: Scores, noise: Floats, why: str = "as ordinal"
) -> Covariance:
    """Record the `noise` that was taken out. A column with none is just its normal scores."""
    ordinal, plain = noise > 0, covariance.ordinal & (noise == 0)
    covariance = replace(covariance, ordinal=ordinal, ranked=covariance.ranked | plain)
    if ordinal.any():
        covariance = covariance.attenuated_by(1 / (1 + noise))
    is_item = ~are_censored(scores)  # the others have a note of their own
    if (ordinal & is_item).any():
        names = quoted(compress(covariance.names, ordinal & is_item), 3)
        note = f"Polychoric or polyserial correlations were used for {names}, as ordinal."
        covariance = covariance.noting(note)
    if (plain & is_item).any():
        names = quoted(compress(covariance.names, plain & is_item), 3)
        covariance = covariance.noting(f"Normal scores replaced {names}, {why}.")
    return covariance


def _share_to_correct(covariance: Covariance, noise: Floats) -> Floats:
    """From 0 to 1, by the false edge that a column's noise would put between two neighbours.

    That is about the noise times the square of its strongest edge. Where variables are very close,
    noise hides how strong their edges are, so their correlations decide. A column has no neighbours
    if chance explains all of its correlations.
    """
    size, rows = len(noise), covariance.uncertainty.rows
    ridge = size / rows
    while (inverse := invert_definite(covariance.matrix + ridge * np.eye(size))) is None:
        ridge *= 2
    harm = noise * _strongest(inverse) ** 2 * math.sqrt(rows)
    share: Floats = np.clip((harm - _HARMLESS) / (_HARMFUL - _HARMLESS), 0, 1)
    closest = _strongest(covariance.matrix, np.sqrt(1 + noise))
    share = np.maximum(share, np.interp(closest, _CLOSE, (0, 1)) * (noise > 0))
    share *= np.clip(_strongest(covariance.matrix) * math.sqrt(rows) - _DECISIVE, 0, 1)
    return share


def _strongest(matrix: Floats, gain: Floats | float = 1.0) -> Floats:
    """Each row's largest absolute entry off the diagonal, once that is scaled to `gain` squared."""
    scale = np.sqrt(matrix.diagonal()) / gain
    sizes = np.abs(matrix) / np.outer(scale, scale)
    np.fill_diagonal(sizes, 0)
    return np.asarray(sizes.max(axis=1))


def _with_rare_answers(covariance: Covariance, scores: Scores) -> Covariance:
    """Discount the pairs whose correlation a few coincidences could produce.

    Under independence the sum of two skewed columns' products has the long tail of a Poisson count
    with that skewness. A pair's efficiency is that count's deviance over the Gaussian one.
    """
    items, uncertainty = list(scores.ordinal), covariance.uncertainty
    skew, block = np.array([c.skewness for c in scores.ordinal.values()]), np.ix_(items, items)
    limit = min(_DECISIVE / math.sqrt(uncertainty.rows), 1 - 1e-9)
    r = np.clip(covariance.matrix[block], -limit, limit)
    excess = np.maximum(r * np.outer(skew, skew), 1e-4)  # over the count's mean, as a share of it
    poisson = 2 * ((1 + excess) * np.log1p(excess) - excess) / excess**2
    squares = np.maximum(r**2, 1e-12)
    efficiency = np.ones(covariance.matrix.shape, np.float32)
    efficiency[block] = poisson * squares / -np.log1p(-squares)
    if len(uncertainty.pair_efficiency):
        efficiency *= uncertainty.pair_efficiency
    return replace(covariance, uncertainty=uncertainty._replace(pair_efficiency=efficiency))
