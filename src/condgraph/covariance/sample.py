"""The covariance of a table: the corrections for imperfect data, in their order."""

from dataclasses import replace
from itertools import compress

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import quoted
from condgraph.covariance import covariates
from condgraph.covariance.composition import log_ratios_of_present, with_unknown_totals
from condgraph.covariance.copula import from_levels, from_ranks
from condgraph.covariance.errors import Errors
from condgraph.covariance.gaps import Gaps
from condgraph.covariance.model import Covariance
from condgraph.covariance.noise import noise_of, without_noise
from condgraph.covariance.repair import projected
from condgraph.covariance.scores import Scores, scores_of, standardised, with_covariates
from condgraph.covariance.treatment import Treatment
from condgraph.covariance.wide import WideCovariance, is_wide
from condgraph.runtime.memory import require_memory
from condgraph.runtime.threads import blas_threads_for, parallel_map

_HALVED_FROM, _HALVED_UP_TO = 5e8, 5e9  # multiplications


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
        dataset = log_ratios_of_present(dataset) if treatment.compositional else dataset
        if dataset.covariates is None:
            scores = scores_of(dataset, treatment)
            covariance, n_terms = _joint(scores, dataset.names, treatment, strict), 0
        else:
            basis = covariates.basis_of(dataset.covariates)
            covariance, n_terms = _adjusted(dataset, basis, treatment, strict), basis.shape[1]
        if treatment.compositional:
            covariance = with_unknown_totals(covariance)
    whole_sd = None
    if n_terms and treatment.reliability is not None:
        whole_sd = standardised(dataset.values).sd * np.sqrt(n_rows / (n_rows - 1))
    if dataset.shuffled and np.ndim(treatment.noise) == 2:
        treatment = replace(treatment, noise=noise_of(treatment.noise, dataset.names).diagonal())
    if treatment.corrects_noise:
        unbias = n_rows / max(n_rows - 1 - n_terms, 1)
        covariance = without_noise(covariance, treatment, unbias, whole_sd, strict)
    return projected(covariance) if treatment.project else covariance


def corrected(covariance: Covariance, treatment: Treatment) -> Covariance:
    """The steps that need no rows, for a matrix that was given."""
    covariance = without_noise(covariance, treatment) if treatment.corrects_noise else covariance
    return projected(covariance) if treatment.project else covariance


def _adjusted(dataset: Dataset, basis: Floats, treatment: Treatment, strict: bool) -> Covariance:
    if treatment.by_ranks:  # the ranks of a batch's indicator would not do
        dataset = replace(dataset, values=covariates.residuals(dataset.values, basis))
        scores = scores_of(dataset, treatment)
    else:
        scores = with_covariates(scores_of(dataset, treatment), basis)
    return covariates.partial_out(_joint(scores, dataset.names, treatment, strict), basis.shape[1])


def _joint(
    scores: Scores, names: tuple[str, ...], treatment: Treatment, strict: bool
) -> Covariance:
    """Of the named columns, and of any covariates that follow them."""
    if scores.seen is None:
        n_rows, pairwise = scores.values.shape[1], _cross_products(scores.values)
        pairwise /= n_rows
        covariance = scores.covariance(pairwise, names, Errors(n_rows, n_rows))
    else:
        gaps = Gaps(scores, scores.seen, names)
        if strict:
            gaps.check_pairs()
        covariance = gaps.by_em() if gaps.calls_for_em(treatment) else gaps.by_pairs()
        pairwise = gaps.pairwise if treatment.by_ranks or scores.ordinal else covariance.matrix

    if treatment.by_ranks:
        return from_ranks(covariance, scores, pairwise, treatment.correlation)
    if scores.ranked.any():
        ranked = quoted(compress(names, scores.ranked), 3)
        covariance = covariance.noting(
            f"Normal scores replaced {ranked}, against skew and outliers."
        )
    if not scores.ordinal:
        return covariance
    return from_levels(covariance, scores, pairwise, insist=treatment.correlation != "auto")


def _cross_products(scores: Floats) -> Floats:
    size, n_rows = scores.shape
    if n_rows < 4 * size or not _HALVED_FROM <= n_rows * size**2 <= _HALVED_UP_TO:
        return scores @ scores.T
    # BLAS's own threads would spin for a while afterwards, taking cores from a brief fit.
    halves = np.array_split(scores, 2, axis=1)
    first, second = parallel_map(lambda half: half @ half.T, halves, 2, local=True)
    first += second
    return first
