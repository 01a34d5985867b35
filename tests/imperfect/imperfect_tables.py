"""What the tests of imperfect data share."""

import numpy as np

from condgraph.covariance import Treatment, sample_covariance
from condgraph.data import as_dataset


def estimate(rows, covariates=None, **options):
    """The `Covariance` that a fit with these options would work from."""
    return sample_covariance(as_dataset(rows, covariates=covariates), Treatment(**options))


def in_units(covariance):
    return covariance.correlation() * np.outer(covariance.sd, covariance.sd)


def chain_correlation(size, strength=0.6):
    """That of `oracles.chain_rows`."""
    return strength ** np.abs(np.subtract.outer(np.arange(size), np.arange(size)))


def with_noise(rows, variance, seed=1):
    return rows + np.sqrt(variance) * np.random.default_rng(seed).normal(size=rows.shape)


def with_gaps_by_values(rows, seed=1):
    """Every other column loses 40% of its cells, mostly where the one before it is high."""
    rows = rows.copy()
    chance = 0.8 / (1 + np.exp(-3 * rows[:, :-1:2] / rows[:, :-1:2].std(axis=0)))
    rows[:, 1::2][np.random.default_rng(seed).random(chance.shape) < chance] = np.nan
    return rows


def mean_filled(rows):
    return np.where(np.isnan(rows), np.nanmean(rows, axis=0), rows)


def as_items(rows, cuts=(0, 0.6, 1.1, 1.6)):
    """Levels that are skewed one way and the other in turn."""
    sign = (-1) ** np.arange(rows.shape[1])
    return np.where(np.isnan(rows), np.nan, sign * np.digitize(sign * rows, cuts))


def distorted(rows):
    shapes = [np.exp, lambda x: x**3, np.sinh, np.tanh]
    return np.column_stack([shapes[j % 4](column) for j, column in enumerate(rows.T)])
