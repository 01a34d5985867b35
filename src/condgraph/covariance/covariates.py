"""Adjusting for covariates, such as age or batch."""

from dataclasses import replace

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.covariance.errors import Errors
from condgraph.covariance.model import Covariance

_EXPLAINED = 1e-10  # of a variance: what is left is rounding


def basis_of(covariates: Floats) -> Floats:
    """Uncorrelated columns of mean 0 and variance 1, which span what the covariates do."""
    centred = covariates - covariates[:1]  # a constant becomes exactly 0
    centred -= centred.mean(axis=0)
    centred /= np.maximum(np.abs(centred).max(axis=0), 1e-300)
    vectors, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    return vectors[:, lengths > 1e-9] * np.sqrt(len(centred))


def residuals(table: Floats, covariates: Floats) -> Floats:
    """Each column less what the covariates explain of its seen cells. Its mean stays."""
    basis, gaps = basis_of(covariates), np.isnan(table)
    slopes = basis.T @ np.where(gaps, 0, table) / len(table)
    design = np.column_stack([np.ones(len(table)), basis])
    for j in np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0)):
        slopes[:, j] = np.linalg.lstsq(design[~gaps[:, j]], table[~gaps[:, j], j])[0][1:]
    left = table - basis @ slopes
    # Rounding must not pass for variation once a column is standardised.
    explained = _width(left) <= _EXPLAINED**0.5 * _width(table)
    left[:, explained] = np.where(gaps[:, explained], np.nan, np.fmax.reduce(left[:, explained]))
    return left


def _width(table: Floats) -> Floats:
    return np.fmax.reduce(table) - np.fmin.reduce(table)


def partial_out(joint: Covariance, n_terms: int) -> Covariance:
    """The covariance of the named variables, given any unnamed ones that follow them."""
    own, terms = slice(len(joint.names)), slice(len(joint.names), None)
    across = joint.matrix[terms, own]
    matrix = joint.matrix[own, own] - across.T @ np.linalg.pinv(joint.matrix[terms, terms]) @ across
    constant = joint.constant[own] | (matrix.diagonal() < _EXPLAINED)
    spread = np.sqrt(np.where(constant, 1, matrix.diagonal()))
    matrix = (matrix + matrix.T) * np.outer(~constant / spread, ~constant / spread) / 2
    np.fill_diagonal(matrix, 1)
    rows, shared, efficiency, noise, overlap = joint.errors
    noise = noise[own] / spread**2 if len(noise) else noise
    errors = Errors(
        max(rows - n_terms, 2), max(shared - n_terms, 2), efficiency, noise, overlap[own, own]
    )
    return replace(
        joint,
        matrix=matrix,
        scale=np.where(constant, 1, joint.scale[own] * spread),
        constant=constant,
        errors=errors,
        signal=None if joint.signal is None else 1 / (1 + (1 / joint.signal[own] - 1) / spread**2),
        **{name: getattr(joint, name)[own] for name in ("variances", "mean", "ranked", "ordinal")},
    )
