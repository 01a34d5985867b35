"""Carrying out a recipe for series: from their tidied rows to a set of networks."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, listed, quoted
from condgraph.core.network import Network
from condgraph.core.network_set import NetworkSet
from condgraph.core.recipe import Correlation, Recipe, Treatment
from condgraph.core.report import Report
from condgraph.core.wording import number_of
from condgraph.covariance import sample_covariance
from condgraph.covariance.preprocessing import Scores, preprocess, standardised
from condgraph.fitting.corrections import corrections_of, with_corrections
from condgraph.methods import graphical_var, temporal
from condgraph.methods.bayesian import BayesianMethod
from condgraph.methods.sample import Sample
from condgraph.runtime.parallel import blas_threads_for
from condgraph.runtime.versions import SOFTWARE
from condgraph.solvers.autoregression import Autoregression, unbiased_moments
from condgraph.solvers.bayesian.lagged import average_lags
from condgraph.solvers.graphical_var import LaggedCovariance
from condgraph.tidying.lagged import Pairs
from condgraph.tidying.multilevel import numbers, rounding_noise, subject_means, within_scores
from condgraph.tidying.rows import tidy_rows
from condgraph.tidying.screening import series_of
from condgraph.tidying.timeline import NIGHT

_FEWEST_SUBJECTS = 6  # for a network among their means
_MOST_NOISE = 0.5  # the share of the means' variance that may be sampling error
_SMOOTH = 1.5  # a design effect that is worth a remark
_POSSIBLE = 0.1  # a probability


@dataclass(frozen=True, eq=False)
class SeriesPlan:
    """A recipe for series with nothing left open. Call it on their rows, or on a resample."""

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
            scores = self._scores(dataset)
            pairs = Pairs.of(dataset, scores.table(), self.lags, self.own_trends)
            if pairs.freedom < 4:
                raise InputError(
                    f"The covariates leave nothing of {len(pairs.series):,} pairs of rows to learn "
                    "from. Adjust for fewer covariates, or give more rows."
                )
            fitted = self._fit(dataset, scores, pairs).with_recipe(self.recipe)
        if levels := dataset.scales:
            members = {name: one.with_info(levels=levels) for name, one in fitted.items()}
            fitted = replace(fitted, networks=members).with_info(levels=levels)
        own = fitted.report
        fitted = fitted.with_info(
            family="gaussian",
            software=SOFTWARE,
            n_rows=len(dataset.values),
            n_samples=fitted["temporal"].report.n_samples,
            kinds=dict(zip(dataset.names, dataset.kinds, strict=True)),
            correlation=self.correlation,
            treatment=[*self._treatment(dataset, scores, pairs), *own.treatment],
            advice=[*dataset.notes, *self._advice(dataset, pairs), *own.advice],
        )
        return with_corrections(fitted, dataset)

    def _scores(self, dataset: Dataset) -> Scores:
        return within_scores(dataset, self.correlation)

    def _fit(self, dataset: Dataset, scores: Scores, pairs: Pairs) -> NetworkSet:
        raise NotImplementedError

    def _allows(self, correction: str) -> bool:
        return correction in corrections_of(self.recipe)

    def _treatment(self, dataset: Dataset, scores: Scores, pairs: Pairs) -> list[str]:
        has_nights = bool((np.diff(np.asarray(dataset.time)) >= NIGHT).any())
        seams = ["a subject"] * (dataset.subjects is not None) + ["a night"] * has_nights
        sentences = [
            f"Of {len(dataset.values):,} answered rows, {len(pairs.series):,} were predicted from "
            f"the {'row' if self.lags == 1 else f'{self.lags} rows'} before. No lag crosses "
            f"{', '.join(seams)}{' or ' * bool(seams)}a gap in the series."
        ]
        if scores.ranked.any():
            names = quoted(compress(dataset.names, scores.ranked), 3)
            sentences.append(f"Normal scores replaced {names}, against skew and outliers.")
        if dataset.adjusted_for:
            terms = listed(list(dataset.adjusted_for), limit=10)
            sentences.append(f"The variables were adjusted for {terms}.")
        return sentences

    def _advice(self, dataset: Dataset, pairs: Pairs) -> list[str]:
        sentences = []
        if (flat := standardised(pairs.present).constant).any():
            sentences.append(
                "Constant from one row to the next, or never seen in both, so nothing predicts "
                f"{quoted(compress(dataset.names, flat))}."
            )
        if (gaps := np.isnan(dataset.values)).any():
            sentences.append(
                f"{gaps.sum():,} cells ({gaps.mean():.1%}) of the answered rows are missing, in "
                f"{quoted(compress(dataset.names, gaps.sum(axis=0)))}. No row was dropped for them."
            )
        if dataset.subjects is not None and dataset.original_subjects is None:
            unused = np.setdiff1d(dataset.subjects, dataset.subjects[pairs.rows])
            if len(unused):
                sentences.append(
                    f"{number_of(len(unused), 'subject')} had too few successive rows to show "
                    f"lagged effects: {quoted(map(self._label, unused))}."
                )
        return sentences

    def _label(self, subject: int) -> str:
        return self.subjects[subject] if self.subjects else str(subject)


class AveragingPlan(SeriesPlan):
    """The default: the probable lagged effects, and the default network of what they leave."""

    def _fit(self, dataset: Dataset, scores: Scores, pairs: Pairs) -> NetworkSet:
        names, noise = dataset.names, np.zeros(len(dataset.names))
        if self.correlation == "auto":
            noise = rounding_noise(dataset, scores.table())
        model = self._model(pairs, np.tile(noise, self.lags))
        rng = np.random.default_rng(self.recipe.random_state)
        probabilities = average_lags(*model.moments, pairs.freedom, model.design_effects, rng)
        kept, threshold = temporal.probable_effects(probabilities)
        slopes, errors = model.refit(kept)
        lagged = {
            "method": BayesianMethod.name,
            "n_rows": len(pairs.series),
            "n_samples": pairs.freedom / float(np.median(model.design_effects)),
            "threshold": threshold,
            "expected_false_edges": float((1 - probabilities[kept]).sum()),
            "random_state": int(self.recipe.random_state),
        }
        networks = temporal.lagged_networks(
            names, slopes, lagged, probability=probabilities, standard_error=errors
        )
        # An effect that is left out in doubt would stay in the innovations.
        averaged = model.refit(probabilities > _POSSIBLE)[0] * probabilities
        innovations = pairs.present - pairs.predicted(model.own_slopes(averaged))
        freedom = pairs.freedom - probabilities.sum(axis=0).mean()
        mean = networks["contemporaneous"] = self._contemporaneous(
            names, innovations, pairs, freedom
        )
        report = self._report(names, model, noise)
        report["treatment"] += [
            f"Among the innovations, {x[0].lower()}{x[1:]}"
            for x in mean.report.corrections.values()
        ]
        if series_of(dataset).any():
            memory = float(np.clip(np.median(slopes.diagonal()), 0, 0.9))
            between = networks["between"] = self._between(dataset, memory)
            report["advice"] += between.report.advice
        fitted = NetworkSet(networks, Report(**report))
        if dataset.subjects is None or not pairs.series.any():
            return fitted
        fitted = replace(fitted, variation=temporal.variation_table(names, model.variation))
        if dataset.original_subjects is not None:  # a resample's subjects are no one's own
            return fitted
        worth = min((mean.report.n_samples or 1) / freedom, 1)
        own = temporal.subject_networks(
            mean, model.own_slopes(slopes), innovations, pairs.series, worth
        )
        labels = map(self._label, np.unique(dataset.subjects[pairs.rows]))
        return replace(fitted, subjects=dict(zip(labels, own, strict=True)))

    def _model(self, pairs: Pairs, noise: Floats) -> Autoregression:
        own, inflation = unbiased_moments(
            pairs.past, pairs.completed(), pairs.series, pairs.overlaps(), noise, pairs.freedom
        )
        model = Autoregression.of(own, pairs.freedom, inflation * np.ones(own.xy.shape[1:]))
        if not self._allows("dependence"):
            return model
        # Differences between subjects, and real effects, would pass for dependent innovations.
        slopes = model.own_slopes(model.slopes) - model.slopes
        effects = inflation * pairs.design_effects(pairs.predicted(slopes))
        slopes += replace(model, effects=effects).evident_slopes()
        effects = inflation * pairs.design_effects(pairs.predicted(slopes))
        return Autoregression.of(own, pairs.freedom, effects, model.variance)

    def _report(
        self, names: tuple[str, ...], model: Autoregression, noise: Floats
    ) -> dict[str, Any]:
        treatment = []
        if len(model.own.xx) > 1:
            treatment.append(
                f"The lags and the contemporaneous network are within {len(model.own.xx):,} "
                "subjects, each about their own means and in their own units."
            )
        if noise.any():
            ratings = quoted(compress(names, noise > 0), 3)
            treatment.append(f"The lagged effects allow for the coarse levels of {ratings}.")
        if (effect := float(np.median(model.effects))) > _SMOOTH:
            treatment.append(
                f"The lags leave the innovations dependent, so a typical effect's variance is "
                f"{effect:.3g} times that from independent ones. Each one's evidence allows for it."
            )
        return {"method": "vector autoregression", "treatment": treatment, "advice": []}

    def _contemporaneous(
        self, names: tuple[str, ...], innovations: Floats, pairs: Pairs, freedom: float
    ) -> Network:
        """The default network of the innovations, which may still be volatile or dependent."""
        subjects = pairs.series if pairs.series.any() else None
        rows = replace(numbers(innovations, names), subjects=subjects, time=pairs.rows * 1.0)
        steps = corrections_of(self.recipe) & {"volatility", "dependence"}
        rows = tidy_rows(rows, steps, may_change_values=True, is_gaussian=True)
        # The sampler allows for one mean itself.
        independence = max(freedom + 1, 2) / len(innovations) / rows.design_effect.typical
        network = self._network(Sample.of_part(rows, Treatment(self.correlation), independence))
        return with_corrections(network, rows)

    def _between(self, dataset: Dataset, memory: float) -> Network:
        """The default network of the subjects' means, less the means' sampling errors."""
        means, errors = subject_means(dataset, self.n_covariates, self.own_trends, memory)
        (count, size), names = means.values.shape, means.names
        if count < _FEWEST_SUBJECTS + (
            0 if means.covariates is None else means.covariates.shape[1]
        ):
            advice = [f"The between-subject network is empty: {count} subjects are too few."]
            report = Report(
                method=BayesianMethod.name, family="gaussian", n_samples=count, advice=advice
            )
            nothing = sparse.csr_array((size, size))
            return Network(names, nothing, report).with_pair_statistics(probability=nothing)
        scores = preprocess(means, Treatment(self.correlation))
        sd, least = scores.preprocessor.sd, 1e-9 * standardised(dataset.values).preprocessor.sd
        shares = errors / np.outer(sd, sd)
        is_flat = (shares.diagonal() > _MOST_NOISE) | scores.constant | (sd < least)
        table = numbers(np.where(is_flat, 0, scores.table()), names)
        noise = shares * np.outer(~is_flat, ~is_flat)
        independence = 1 - scores.basis.shape[1] / count
        network = self._network(Sample.of_part(table, Treatment(noise=noise), independence))
        if not is_flat.any():
            return network.with_info(advice=[])
        advice = [
            f"The subjects' means of {quoted(compress(names, is_flat))} differ little more than "
            "chance makes them, so these have no edges between subjects."
        ]
        return network.with_info(advice=advice)

    def _network(self, sample: Sample) -> Network:
        return temporal.DetectableSpec(random_state=self.recipe.random_state).fit(sample).network


class PenalisedPlan(SeriesPlan):
    """`GraphicalVAR`, in which the subjects share all but their means."""

    def _scores(self, dataset: Dataset) -> Scores:
        """As graphicalVAR has them: over all rows, with divisor n - 1."""
        is_plain = self.correlation == "pearson"
        scores = standardised(dataset.values) if is_plain else super()._scores(dataset)
        counts = np.maximum(len(dataset.values) - scores.preprocessor.n_missing, 1)
        return scores._replace(values=scores.values * np.sqrt(1 - 1 / counts)[:, np.newaxis])

    def _fit(self, dataset: Dataset, scores: Scores, pairs: Pairs) -> NetworkSet:
        both = numbers(np.c_[pairs.past, pairs.present], dataset.names * (self.lags + 1))
        joint = sample_covariance(both, Treatment(missing="em"), strict=False)
        matrix, cut = joint.correlation() * np.outer(joint.sd, joint.sd), pairs.past.shape[1]
        covariance = LaggedCovariance(matrix[:cut, :cut], matrix[:cut, cut:], matrix[cut:, cut:])
        n_samples = joint.n_samples
        if self._allows("dependence"):
            n_samples *= pairs.freedom / len(pairs.series) / np.median(pairs.design_effects())
        spec = graphical_var.GraphicalVARSpec
        networks = spec(**self.recipe.options_of(spec)).fit(
            covariance, dataset.names, max(float(n_samples), 2), len(pairs.series)
        )
        return NetworkSet(networks, networks["temporal"].report)
