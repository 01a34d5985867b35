"""The covariance of a very wide table, held as its scores: at 100,000 columns a matrix is 80 GB."""

from functools import cached_property

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.covariance.composition import centred_log_ratio
from condgraph.covariance.covariates import basis_of, residuals
from condgraph.covariance.errors import Errors
from condgraph.covariance.model import COPY, Covariance
from condgraph.covariance.scores import scores_of, standardised
from condgraph.covariance.treatment import Treatment
from condgraph.runtime.memory import most_variables, require_memory
from condgraph.solvers.factor import Factor

WIDE_FROM = 8000  # variables: a dense fit of them takes 2.5 GB
_FILLED = (
    "In so wide a table a gap counts as its column's mean, which weakens edges a little. This "
    "assumes that whether a cell is missing does not depend on the values."
)


def is_wide(dataset: Dataset, treatment: Treatment) -> bool:
    """Whether the matrix is better left unformed, and the treatment can do without it."""
    n_rows, size = dataset.values.shape
    by_scores = treatment.correlation in ("auto", "pearson", "normal-scores")
    plain = treatment.missing == "auto" and not (treatment.corrects_noise or treatment.project)
    crowded = (size >= WIDE_FROM and size >= 4 * n_rows) or size > most_variables(size)
    return by_scores and plain and n_rows < size and crowded


class WideCovariance(Covariance):
    """A method that cannot work from `factor` asks for `matrix`, and gets it if it fits."""

    factor: Factor

    def __init__(self, dataset: Dataset, treatment: Treatment) -> None:
        dataset = centred_log_ratio(dataset) if treatment.compositional else dataset
        scores = scores_of(dataset, treatment)
        rows, (n_rows, size) = scores.values, dataset.values.shape
        sd, constant = scores.sd, scores.constant
        if dataset.covariates is not None:
            left = standardised(residuals(rows.T, dataset.covariates))
            rows, sd, constant = left.values, sd * left.sd, left.constant | (left.sd < 1e-5)
            rows[constant] = 0
            n_rows = max(n_rows - basis_of(dataset.covariates).shape[1], 2)
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
        ranked = scores.ranked | np.isin(np.arange(size), list(scores.ordinal))
        notes = ["The columns are centred log-ratios."] * treatment.compositional
        notes += [f"{ranked.sum():,} columns were replaced by normal scores."] * bool(ranked.any())
        vars(self).update(
            factor=Factor(rows),
            variances=np.ones(size),
            scale=np.where(constant, 1, sd),
            mean=scores.mean,
            constant=constant,
            ranked=ranked,
            ordinal=np.zeros(size, bool),
            names=dataset.names,
            errors=Errors(n_rows, n_rows),
            notes=tuple(notes),
            gaps="" if scores.seen is None else _FILLED,
        )

    @cached_property
    def matrix(self) -> Floats:
        require_memory(len(self.names))
        return self.factor.block(slice(None))

    def largest_correlation(self) -> float:
        return self.factor.largest_product

    @cached_property
    def originals(self) -> Integers:
        """Copies have the same length along any direction, so only near ties need comparing."""
        rows, varying = self.factor.rows, np.flatnonzero(~self.constant)
        direction = np.random.default_rng(0).normal(size=rows.shape[1])
        length = np.abs(rows @ direction)[varying]
        order = np.argsort(length, kind="stable")
        runs = np.split(varying[order], np.flatnonzero(np.diff(length[order]) > 1e-7) + 1)
        originals = np.full(len(rows), -1)
        for run in (np.sort(run) for run in runs if len(run) > 1):
            while len(run) > 1:
                is_copy = np.abs(rows[run[1:]] @ rows[run[0]]) > COPY
                originals[run[1:][is_copy]], run = run[0], run[1:][~is_copy]
        return originals
