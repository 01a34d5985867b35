"""What every Gaussian estimator does, whichever method finds its graph."""

import warnings
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from condgraph.core import gaussian as model
from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import AdviceWarning, InputError
from condgraph.core.network import Network
from condgraph.core.protocols import AnyMethod, Procedure
from condgraph.covariance import Correlation, Missing, Treatment
from condgraph.covariance.composition import centred_log_ratio
from condgraph.covariance.covariates import residuals
from condgraph.data import as_dataset
from condgraph.methods.fits import Fit, ModelFit
from condgraph.methods.gaussian import GaussianMethod
from condgraph.methods.penalty import as_graph
from condgraph.methods.sample import Sample
from condgraph.methods.streaming import streamed_sample
from condgraph.runtime.threads import blas_threads_for
from condgraph.selection.outcome import fit_path, warn_of_advice
from condgraph.selection.planning import is_streamed
from condgraph.selection.recipes import treatment_for


@dataclass(eq=False, repr=False, kw_only=True)
class GaussianEstimator(BaseEstimator):  # type: ignore[misc]
    """The options for imperfect data, which every Gaussian estimator takes.

    A subclass says how to build its method, and how to get its network.

    Parameters
    ----------
    correlation : {"pearson", "spearman", "kendall", "normal-scores", "polychoric", "auto"}
        All but Pearson's estimate the correlations of Gaussian variables that are seen through
        increasing transformations. "auto" gives normal scores to skewed and heavy-tailed columns,
        and polychoric correlations to ordinal ones.
    missing : {"auto", "em", "pairwise"}
        EM allows gaps to depend on the values that are seen. "auto" uses it, except with the
        Spearman, Kendall and polychoric options and on the largest tables.
    noise : number, vector, mapping by name or matrix, optional
        The covariance of additive measurement noise, in the data's units.
    reliability : number, vector or mapping by name, optional
        In place of `noise`: the share of each column's variance that is not noise.
    covariates : column names or table, optional
        What the variables are adjusted for.
    compositional : bool
        The rows are counts or shares of a whole, and get the centred log-ratio.
    project : bool
        Replace a matrix that is not positive definite by the nearest one that is, in the max norm.
    """

    correlation: Correlation = "pearson"
    missing: Missing = "auto"
    noise: Any = None
    reliability: Any = None
    covariates: Any = None
    compositional: bool = False
    project: bool = False

    def _method(self, sample: Sample) -> AnyMethod:
        raise NotImplementedError

    def _open_ended_method(self, sample: Sample) -> AnyMethod:
        """The method for a path whose end the user has not chosen."""
        return self._method(sample)

    def _network(self, sample: Sample) -> Network:
        raise NotImplementedError

    def fit(self, X: Any, y: object = None) -> Self:
        """Fit to a path, a frame or an array of shape (n_rows, n_variables). `y` is ignored."""
        self._fit(self._sample(X), X)
        warn_of_advice(self.network_)
        return self

    def fit_covariance(self, S: Any, n_samples: float) -> Self:
        """Fit to a covariance matrix of `n_samples` rows. It may be singular or indefinite.

        Of the options for imperfect data, only `noise`, `reliability` and `project` apply.
        """
        self._fit(Sample.of_matrix(S, n_samples, self._treatment), S)
        warn_of_advice(self.network_)
        return self

    def path(self, X: Any, alphas: Iterable[float] | None = None) -> list[Network]:
        """A network for each penalty, in the order given, each warm-started from the last.

        By default, 30 penalties from the empty graph down to 1% of its penalty, or as far as
        there is an optimum. The estimator itself is left as it was.
        """
        sample = self._sample(X)
        build = self._open_ended_method if alphas is None else self._method
        with blas_threads_for(len(sample.covariance.names)):
            networks = fit_path(build(sample), alphas, bool(getattr(self, "refit_weights", False)))
        for network in networks[:1]:
            warn_of_advice(network)
        return networks

    def score(self, X: Any, y: object = None) -> float:
        """The mean log-likelihood of these rows. A frame's columns are matched by name.

        They are adjusted for their own covariates, and noise is allowed for, as in the fit.
        """
        check_is_fitted(self)
        dataset = self._same_columns(X, covariates=self.covariates)
        rows = (centred_log_ratio(dataset) if self.compositional else dataset).values
        if dataset.covariates is not None:
            rows = residuals(rows, dataset.covariates)
        score = model.log_likelihood(self._model(), rows)
        if self._noise is not None:  # an unbiased estimate of the clean rows' score
            score += float(np.vdot(self.precision_, self._noise)) / 2
        return score

    def procedure(self, X: Any, **reading: Any) -> tuple[Dataset, Procedure]:
        """The table, and the fit as a function that resamplers can call on versions of it."""
        return self._read(X, **reading), partial(type(self)._on_resample, clone(self))

    @property
    def precision_(self) -> Floats:
        """The dense precision matrix, in the data's units."""
        return self._dense_matrix(model.precision)

    @property
    def covariance_(self) -> Floats:
        """The inverse of `precision_`."""
        return self._dense_matrix(model.covariance)

    @property
    def _treatment(self) -> Treatment:
        return treatment_for(dict(vars(self)))

    def _sample(self, X: Any) -> Sample:
        if is_streamed(X, dict(vars(self))):
            return streamed_sample(X, self._treatment)
        return Sample.of_rows(self._read(X), self._treatment)

    def _read(self, X: Any, **reading: Any) -> Dataset:
        if self.covariates is not None:
            reading["covariates"] = self.covariates
        return as_dataset(X, **reading)

    def _on_resample(self, dataset: Dataset) -> Network:
        sample = Sample.of_part(dataset, self._treatment)
        with blas_threads_for(len(dataset.names)):
            return copy(self)._network(sample)

    def _model(self) -> Network:
        (held,) = self._model_or_sample
        if isinstance(held, Sample):
            with blas_threads_for(self.n_features_in_):
                method = GaussianMethod(held)
                fit = method.model(
                    Fit(alpha=0.0, precision=as_graph(self.network_, held.covariance.names))
                )
            if not isinstance(fit, ModelFit):
                raise InputError(f"There is no precision matrix. {fit.advice[-1]} See network_.")
            for advice in fit.advice:
                warnings.warn(advice, AdviceWarning, stacklevel=4)
            held = self._model_or_sample[0] = method.network(fit)
        return held

    def _dense_matrix(self, compute: Any) -> Floats:
        check_is_fitted(self)
        if compute.__name__ not in self._dense:
            with blas_threads_for(self.n_features_in_):
                self._dense[compute.__name__] = compute(self._model())
        return self._dense[compute.__name__]

    def _fit(self, sample: Sample, given: Any) -> None:
        names, sd = sample.covariance.names, sample.covariance.sd
        with blas_threads_for(len(names)):
            self.network_ = self._network(sample)
        self._noise = None
        if self._treatment.corrects_noise:
            self._noise = sample.covariance.noise() * np.outer(sd, sd)
        self._dense: dict[str, Floats] = {}
        # Nodewise weights are not a model. Fitting one can take longer, so it waits to be needed.
        is_model = "residual_sd" in self.network_.node_parameters
        self._model_or_sample = [self.network_ if is_model else sample.without_rows()]
        self.location_ = self.network_.node_parameters["mean"]
        self._describe(given)

    def _describe(self, given: Any) -> None:
        """Set the attributes that every family has."""
        self.n_features_in_ = len(self.network_.names)
        self.alpha_ = self.network_.info["alpha"]
        self.__dict__.pop("feature_names_in_", None)
        if _has_names(given):
            self.feature_names_in_ = np.array(self.network_.names, dtype=object)

    def _same_columns(self, X: Any, **reading: Any) -> Dataset:
        by_name = hasattr(self, "feature_names_in_") and _has_names(X)
        dataset = as_dataset(
            X, columns=self.network_.names if by_name else None, min_rows=1, **reading
        )
        if len(dataset.names) != self.n_features_in_:
            raise InputError(
                f"X has {len(dataset.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Give the columns that it was fitted to."
            )
        return dataset

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _has_names(data: Any) -> bool:
    return isinstance(data, str) or hasattr(data, "columns") or hasattr(data, "__fspath__")
