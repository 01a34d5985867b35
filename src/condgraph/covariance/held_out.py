"""The second moments of held-out rows, corrected as those of the training rows were."""

from dataclasses import replace

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.covariance.composition import centred_log_ratio
from condgraph.covariance.covariates import residuals
from condgraph.covariance.model import Covariance
from condgraph.covariance.ranks import normal_scores
from condgraph.covariance.scores import standardised
from condgraph.covariance.treatment import Treatment


def held_out_moments(
    covariance: Covariance, training: Dataset, held_out: Dataset, treatment: Treatment
) -> Floats:
    """About the training means, in the units of `covariance.matrix`. Any number of rows will do.

    If that is smaller, the result is a factor Z of the moments Z Z', and is not square.
    """
    rows = held_out_scores(covariance, training, held_out, treatment)
    rows[:, covariance.constant] = 0  # they have no scale, and no fit depends on them
    if covariance.signal is not None:  # now each is its Gaussian variable plus noise
        rows /= np.sqrt(covariance.signal)
    seen = ~np.isnan(rows)
    rows[~seen] = 0
    is_plain = seen.all() and covariance.signal is None
    if covariance.factor or (is_plain and len(rows) < rows.shape[1]):
        return np.ascontiguousarray(rows.T) / np.sqrt(len(rows))
    moments = rows.T @ rows
    moments /= len(rows) if seen.all() else np.maximum(seen.T.astype(float) @ seen, 1)
    return moments if covariance.signal is None else moments - covariance.noise()


def held_out_scores(
    covariance: Covariance, training: Dataset, held_out: Dataset, treatment: Treatment
) -> Floats:
    """The rows, transformed and standardised as the training rows were."""
    table, n_training = np.vstack([training.values, held_out.values]), len(training.values)
    if treatment.compositional:  # together, so that the same number is added to both for zeros
        table = centred_log_ratio(replace(training, values=table)).values
    for j in np.flatnonzero(covariance.ranked | covariance.ordinal):
        table[:, j] = normal_scores(table[:, j], table[:n_training, j])
    if training.covariates is not None and held_out.covariates is not None:
        table = residuals(table, np.vstack([training.covariates, held_out.covariates]))
    reference = standardised(table[:n_training])
    return (table[n_training:] - reference.mean) / reference.sd
