"""The covariance of a table: the corrections for imperfect data, in their order."""

from dataclasses import replace
from itertools import compress

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import quoted
from condgraph.covariance import covariates
from condgraph.covariance.composition import centred_log_ratio, with_unknown_totals
from condgraph.covariance.errors import Errors
from condgraph.covariance.gaps import Gaps
from condgraph.covariance.kendall import kendall_matrix
from condgraph.covariance.model import Covariance
from condgraph.covariance.noise import noise_of, without_noise
from condgraph.covariance.polychoric import correct_for_levels
from condgraph.covariance.repair import projected
from condgraph.covariance.scores import Scores, scores_of
from condgraph.covariance.treatment import Treatment
from condgraph.covariance.wide import WideCovariance, is_wide
from condgraph.runtime.memory import require_memory
from condgraph.runtime.threads import blas_threads_for, parallel_map

_HALVED_FROM, _HALVED_UP_TO = 5e8, 5e9  # multiplications
_RANK_NOISE = np.pi / 3 - 1  # a normal variable explains 3 / pi of its own ranks
_RANK_NOTES = {
    "spearman": "The correlations are 2 sin(pi rho / 6), from Spearman's rho.",
    "kendall": "The correlations are sin(pi tau / 2), from Kendall's tau-b.",
}


def sample_covariance(dataset: Dataset, treatment: Treatment, strict: bool = True) -> Covariance:
    """The covariance with divisor n, or the unbiased one if noise is subtracted.

    Unless `strict`, a pair that is hardly seen together is uncorrelated and not an error, and so
    on: a fold must not fail on what the whole table can do.
    """
    if is_wide(dataset, treatment):
        return WideCovariance(dataset, treatment)
    n_rows, size = dataset.values.shape
    require_memory(size)
    with blas_threads_for(size, n_rows):
        dataset = centred_log_ratio(dataset) if treatment.compositional else dataset
        basis = None if dataset.covariates is None else covariates.basis_of(dataset.covariates)
        n_terms = 0 if basis is None else basis.shape[1]
        if basis is None or not n_terms:
            covariance = _joint(dataset, scores_of(dataset, treatment), treatment, strict)
        else:
            covariance = _adjusted(dataset, basis, treatment, strict)
        if treatment.compositional:
            covariance = with_unknown_totals(covariance)
    if dataset.shuffled and np.ndim(treatment.noise) == 2:
        treatment = replace(treatment, noise=noise_of(treatment.noise, dataset.names).diagonal())
    return corrected(covariance, treatment, n_rows / max(n_rows - 1 - n_terms, 1), strict)


def corrected(
    covariance: Covariance, treatment: Treatment, unbias: float = 1.0, strict: bool = True
) -> Covariance:
    """The steps that need no rows, and so apply to a given matrix too."""
    if treatment.corrects_noise:
        covariance = without_noise(covariance, treatment, unbias, strict)
    return projected(covariance) if treatment.project else covariance


def _adjusted(dataset: Dataset, basis: Floats, treatment: Treatment, strict: bool) -> Covariance:
    """Covariates join as more columns, so that they inform EM and serve ordinal columns too."""
    if treatment.correlation in _RANK_NOTES:  # ranks of a batch's indicator would not do
        dataset = replace(dataset, values=covariates.residuals(dataset.values, basis))
    scores = scores_of(dataset, treatment)
    if treatment.correlation not in _RANK_NOTES:
        scores = scores.beside(basis)
    return covariates.partial_out(_joint(dataset, scores, treatment, strict), basis.shape[1])


def _joint(dataset: Dataset, scores: Scores, treatment: Treatment, strict: bool) -> Covariance:
    names, n_rows = dataset.names, len(dataset.values)
    shift = None
    if scores.seen is None:
        matrix = _cross_products(scores.values)
        matrix /= n_rows
        covariance = scores.covariance(matrix, names, Errors(n_rows, n_rows))
    else:
        gaps = Gaps(scores, scores.seen)
        if strict:
            gaps.check_pairs(names + ("the covariates",) * (len(scores.values) - len(names)))
        covariance = (gaps.by_em if (em := gaps.calls_for_em(treatment)) else gaps.by_pairs)(names)
        if em and (scores.ordinal or treatment.correlation in _RANK_NOTES):
            # These estimators work pair by pair. They are moved as EM moves Pearson's.
            shift = covariance.matrix - gaps.by_pairs(names).matrix

    if treatment.correlation in _RANK_NOTES:
        return _from_ranks(covariance, scores, treatment.correlation, shift)
    if scores.ranked.any():
        covariance = covariance.noting(
            "Replaced by normal scores, against skew and outliers: "
            f"{quoted(compress(names, scores.ranked), 3)}."
        )
    return _from_levels(covariance, scores, shift) if scores.ordinal else covariance


def _from_ranks(
    covariance: Covariance, scores: Scores, name: str, shift: Floats | None
) -> Covariance:
    if name == "spearman":
        matrix = 2 * np.sin(np.pi / 6 * covariance.matrix)
    else:
        matrix = np.sin(np.pi / 2 * kendall_matrix(scores.values, scores.seen))
        matrix = matrix if shift is None else np.clip(matrix + shift, -1, 1)
    np.fill_diagonal(matrix, 1)
    errors = covariance.errors.with_noise(np.full(len(matrix), _RANK_NOISE))
    return replace(covariance, matrix=matrix, errors=errors).noting(_RANK_NOTES[name])


def _from_levels(covariance: Covariance, scores: Scores, shift: Floats | None) -> Covariance:
    matrix, signal = covariance.matrix.copy(), np.ones(len(scores.values))
    signal[list(scores.ordinal)] = [column.reliability for column in scores.ordinal.values()]
    correct_for_levels(matrix, scores)
    if shift is not None:
        by_levels = np.outer(signal, signal)
        matrix += np.where(by_levels < 1, shift / np.sqrt(by_levels), 0)
        np.clip(matrix, -1, 1, out=matrix)
    errors = covariance.errors.with_noise(1 / signal - 1)
    names = quoted((covariance.names[j] for j in scores.ordinal), 3)
    return (
        replace(covariance, matrix=matrix, errors=errors)
        .attenuated_by(signal)
        .noting(f"Treated as ordinal, with polychoric or polyserial correlations: {names}.")
    )


def _cross_products(scores: Floats) -> Floats:
    size, n_rows = scores.shape
    if n_rows < 4 * size or not _HALVED_FROM <= n_rows * size**2 <= _HALVED_UP_TO:
        return scores @ scores.T
    # BLAS's own threads would spin for a while afterwards, taking cores from a brief fit.
    first, second = parallel_map(lambda half: half @ half.T, np.array_split(scores, 2, axis=1), 2)
    first += second
    return first
