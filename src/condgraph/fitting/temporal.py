"""Resolving a recipe for series, and carrying it out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, one_of, quoted, whole_number
from condgraph.core.network import Network
from condgraph.core.network_set import NetworkSet
from condgraph.core.recipe import Correlation, Recipe, Treatment
from condgraph.core.report import Report
from condgraph.core.wording import number_of
from condgraph.covariance.preprocessing import Scores, preprocess, standardised
from condgraph.fitting.corrections import corrections_of, with_corrections
from condgraph.fitting.series import read_series
from condgraph.methods.bayesian import BayesianMethod, BayesianSpec
from condgraph.methods.sample import Sample
from condgraph.methods.temporal import (
    lagged_networks,
    probable_effects,
    subject_networks,
    variation_table,
)
from condgraph.runtime import progress
from condgraph.runtime.parallel import blas_threads_for
from condgraph.runtime.versions import SOFTWARE
from condgraph.solvers.autoregression import Autoregression
from condgraph.solvers.bayesian.lagged import average_lags
from condgraph.tidying.lagged import (
    Pairs,
    predecessors,
    subject_means,
    with_trends,
    within_scores,
)
from condgraph.tidying.rows import tidy_rows
from condgraph.tidying.screening import series_of

_KEYWORDS = {
    *("method", "family", "subjects", "days", "time", "lags", "columns", "exclude"),
    *("missing_values", "kinds", "covariates", "correlation", "face_value", "block_length"),
    *("n_jobs", "random_state"),
}
_FEWEST_PAIRS = 10
_FEWEST_SUBJECTS = 5  # for a network among their means
_MOST_NOISE = 0.6  # the share of the means' variance that may be sampling error


def prepare_temporal(data: Any, recipe: Recipe) -> tuple[Dataset, Callable[[Dataset], NetworkSet]]:
    """Read series, and return their rows with the fit of those rows or of a resample of them.

    The rows are in order, and their `time` counts steps, so that no lag crosses a seam.
    """
    progress.report("Reading")
    if unused := sorted(recipe.keywords().keys() - _KEYWORDS):
        raise InputError(f"A model of time has no use for {quoted(unused)}. Drop it.")
    one_of(["gaussian"], recipe.family or "gaussian", "family")
    lags = whole_number(1, recipe.options.get("lags", 1), "lags")
    correlation = one_of(
        ["auto", "pearson", "normal-scores"], recipe.correlation or "auto", "correlation"
    )
    recipe = recipe.changed(
        method=one_of(["temporal"], recipe.method or "temporal", "method"),
        correlation=correlation,
        face_value=recipe.face_value or False,
        n_jobs=None,
    )
    corrections = corrections_of(recipe)
    dataset, when, subjects, found = read_series(data, recipe, corrections)
    _require_pairs(dataset, lags)
    n_covariates, own_trends = (
        0 if dataset.covariates is None else dataset.covariates.shape[1],
        False,
    )
    if "trends" in corrections:
        with blas_threads_for(len(dataset.names)):
            scores = within_scores(dataset, recipe.correlation or "auto").table()
            dataset, own_trends = with_trends(dataset, scores, when)
    return dataset, TemporalPlan(recipe.changed(**found), lags, subjects, n_covariates, own_trends)


def _require_pairs(dataset: Dataset, lags: int) -> None:
    counts = np.bincount(series_of(dataset)[predecessors(dataset, lags)[:, 0]])
    if np.maximum(counts - 1, 0).sum() < _FEWEST_PAIRS - 1:
        raise InputError(
            f"There are too few usable pairs of rows: {number_of(int(counts.sum()), 'row')} of "
            f"{len(dataset.values):,} directly follow {'another' if lags == 1 else f'{lags} others'}"
            f" of the same subject and day, and {_FEWEST_PAIRS} are needed besides each further "
            "subject's first. Give more rows or fewer lags. With one row a day, give the day as "
            "time (--time) and not as days (--day)."
        )


@dataclass(frozen=True, eq=False)
class TemporalPlan:
    """A recipe for series with nothing left open. Call it on the rows, or on a resample."""

    recipe: Recipe
    lags: int
    subjects: tuple[str, ...]  # by code
    n_covariates: int  # the first ones, which are the user's
    own_trends: bool

    @property
    def correlation(self) -> Correlation:
        return self.recipe.correlation or "auto"

    def __call__(self, dataset: Dataset) -> NetworkSet:
        with blas_threads_for(len(dataset.names)):
            return self._fit(dataset)

    def _fit(self, dataset: Dataset) -> NetworkSet:
        names, scores = dataset.names, within_scores(dataset, self.correlation)
        pairs = Pairs.of(dataset, scores.table(), self.lags, self.own_trends)
        effects = np.ones((pairs.past.shape[1], len(names)))
        if "dependence" in corrections_of(self.recipe):
            effects = pairs.design_effects()
        model = Autoregression.of(
            pairs.past, pairs.completed(), pairs.series, pairs.freedom, pairs.overlaps(), effects
        )
        rng = np.random.default_rng(self.recipe.random_state)
        probabilities = average_lags(*model.moments, pairs.freedom, model.design_effects, rng)
        kept, threshold = probable_effects(probabilities)
        slopes, errors = model.refit(kept)
        report = {
            "method": BayesianMethod.name,
            "n_rows": len(pairs.series),
            "n_samples": pairs.freedom / float(np.median(model.design_effects)),
            "threshold": threshold,
            "random_state": int(self.recipe.random_state),
        }
        networks = lagged_networks(
            names, slopes, report, probability=probabilities, standard_error=errors
        )
        is_multilevel = bool(pairs.series.any())
        own = slopes + model.deviations(slopes) if is_multilevel else slopes[np.newaxis]
        pasts = np.split(pairs.past, np.flatnonzero(np.diff(pairs.series)) + 1)
        innovations = pairs.present - np.vstack([x @ b for x, b in zip(pasts, own, strict=True)])
        freedom = pairs.freedom - kept.sum(axis=0).mean()
        networks["contemporaneous"] = mean = self._contemporaneous(
            names, innovations, pairs, freedom
        )
        advice: list[str] = []
        if series_of(dataset).any():
            networks["between"] = self._between(dataset, advice)
        fitted = NetworkSet(
            networks, self._report(dataset, scores, pairs, report, advice), recipe=self.recipe
        )
        if is_multilevel:
            fitted = replace(fitted, variation=variation_table(names, model.variation))
        if is_multilevel and dataset.original_subjects is None and dataset.subjects is not None:
            worth = (mean.report.n_samples or 1) / len(innovations)
            method = "shrunk towards the subjects' mean"
            members = subject_networks(mean, own, innovations, pairs.series, worth, method)
            codes = dataset.subjects[predecessors(dataset, self.lags)[:, 0]]
            labels = (
                self.subjects[i] if self.subjects else str(i)
                for i in np.flatnonzero(np.bincount(codes) > 1)
            )
            fitted = replace(fitted, subjects=dict(zip(labels, members, strict=True)))
        return with_corrections(fitted, dataset)

    def _contemporaneous(
        self, names: tuple[str, ...], innovations: Floats, pairs: Pairs, freedom: float
    ) -> Network:
        """The default network of the innovations, which may still be volatile or dependent."""
        rows = Dataset(innovations, names, ("continuous",) * len(names))
        if pairs.series.any():
            rows = replace(rows, subjects=pairs.series)
        rows = replace(rows, time=np.arange(float(len(innovations))))
        rows = tidy_rows(
            rows, corrections_of(self.recipe) & {"volatility", "dependence"}, True, True
        )
        independence = max(freedom, 2) / len(innovations) / rows.design_effect.typical
        return self._network(Sample.of_part(rows, Treatment(self.correlation), independence))

    def _between(self, dataset: Dataset, advice: list[str]) -> Network:
        """The default network of the subjects' means, less the means' sampling errors."""
        means, noise = subject_means(dataset, self.n_covariates)
        count, size = means.values.shape
        if (
            count - (0 if means.covariates is None else means.covariates.shape[1])
            < _FEWEST_SUBJECTS
        ):
            advice.append(f"The between-subject network is empty: {count} subjects are too few.")
            report = Report(method=BayesianMethod.name, family="gaussian", n_samples=count)
            return Network(dataset.names, sparse.csr_array((size, size)), report)
        sd = standardised(means.values).preprocessor.sd
        scores = preprocess(means, Treatment(self.correlation))
        shares = noise / np.outer(scores.preprocessor.sd, scores.preprocessor.sd)
        is_flat = (shares.diagonal() > _MOST_NOISE) | scores.constant
        values = np.where(is_flat, 0, scores.table())
        table = Dataset(values, means.names, means.kinds)
        independence = 1 - scores.basis.shape[1] / count
        return self._network(Sample.of_part(table, Treatment(noise=shares), independence))

    def _network(self, sample: Sample) -> Network:
        return BayesianSpec(random_state=self.recipe.random_state).fit(sample).network

    def _report(
        self,
        dataset: Dataset,
        scores: Scores,
        pairs: Pairs,
        lagged: dict[str, Any],
        advice: list[str],
    ) -> Report:
        return Report(
            method="vector autoregression",
            family="gaussian",
            software=SOFTWARE,
            n_rows=len(dataset.values),
            n_samples=lagged["n_samples"],
            treatment=[],
            advice=[*dataset.notes, *advice],
        )
