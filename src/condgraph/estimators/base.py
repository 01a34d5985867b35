"""What every estimator does, whichever method finds its graph."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError
from condgraph.core.gaussian import GaussianModel, gaussian_model, is_model
from condgraph.core.network import Network
from condgraph.core.recipe import Correlation, Missing, Recipe, is_same
from condgraph.covariance import Preprocessor
from condgraph.data.sources import read_table
from condgraph.fitting.plan import prepare, warn_of
from condgraph.fitting.registry import specs_named
from condgraph.methods.sample import Sample
from condgraph.methods.spec import Fitted
from condgraph.model.density import log_densities
from condgraph.model.rows import with_positions
from condgraph.runtime.memory import require_bytes
from condgraph.runtime.parallel import blas_threads_for, using_cores
from condgraph.tidying.columns import read_measurements
from condgraph.tidying.rows import tidy_alike


@dataclass(eq=False, repr=False, kw_only=True)
class RecipeEstimator(BaseEstimator):  # type: ignore[misc]
    """A `Recipe` in scikit-learn's form. A subclass names its method, and lists its options.

    Parameters
    ----------
    correlation, missing, noise, reliability, covariates, compositional, project
        For imperfect data in the Gaussian family, as for `learn_network`.
    n_samples, face_value
        For rows that are not independent, or not tidy, as for `learn_network`.
    weights : array or column name, optional
        Each row's weight, as for `learn_network`.
    """

    _method: ClassVar[str]
    _alpha: ClassVar[str] = "alpha"  # its own name for the recipe's `alpha`

    correlation: Correlation = "pearson"
    missing: Missing = "auto"
    noise: Any = None
    reliability: Any = None
    covariates: Any = None
    compositional: bool = False
    project: bool = False
    n_samples: float | None = None
    face_value: Any = None
    weights: Any = None

    @property
    def recipe(self) -> Recipe:
        """The fit that these parameters describe."""
        given = {
            "alpha" if field.name == self._alpha else field.name: value
            for field in fields(self)
            if (value := getattr(self, field.name)) is not field.default
            and not is_same(value, field.default)
        }
        return Recipe.of(**{"method": self._method, "family": "gaussian"} | given)


@dataclass(eq=False, repr=False, kw_only=True)
class Estimator(RecipeEstimator):
    """An estimator of one network."""

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Fit to a table.

        Parameters
        ----------
        X : path, frame, `Dataset` or array of shape (n_rows, n_variables)
        y : ignored
        sample_weight : array of shape (n_rows,), optional
            The rows' weights, in place of `weights`.

        Returns
        -------
        self

        Raises
        ------
        InputError, NoOptimumError, ConvergenceError
            As for `learn_network`.
        """
        recipe = self.recipe
        if sample_weight is not None:
            if not isinstance(sample_weight, pd.Series):  # whose labels match it to the rows
                sample_weight = np.asarray(sample_weight)
            if pd.Series(np.ravel(sample_weight)).eq(0).all():
                raise InputError("Every sample_weight is zero. Give some rows a positive weight.")
            recipe = recipe.changed(weights=sample_weight)
        warn_of(self._fit(X, recipe).report.advice)
        return self

    def fit_covariance(self, S: Any, n_samples: float) -> Self:
        """Fit to a covariance matrix, which may be singular or indefinite.

        Parameters
        ----------
        S : path, frame or array of shape (n_variables, n_variables)
        n_samples : float
            The rows behind it.

        Returns
        -------
        self

        Raises
        ------
        InputError
            If an option needs the rows. Only `noise`, `reliability` and `project` do not.
        """
        recipe = self.recipe.changed(covariance=True, n_samples=n_samples)
        warn_of(self._fit(S, recipe).report.advice)
        return self

    def path(self, X: Any, alphas: Iterable[float] | None = None) -> list[Network]:
        """Fit several penalties, each from the last, and leave the estimator as it was.

        Parameters
        ----------
        X : path, frame, `Dataset` or array of shape (n_rows, n_variables)
        alphas : list of float, optional
            By default 30, from the empty graph's down to 1% of it, or to the last optimum.

        Returns
        -------
        list of Network
            In the order of `alphas`.

        Raises
        ------
        NoOptimumError
            If there is no optimum at one of the penalties given.
        """
        recipe = self.recipe
        if (
            alphas is not None
            and recipe.face_value is None
            and specs_named(recipe.method)[0].is_penalised
        ):
            recipe = recipe.changed(face_value=True)  # as at any given penalty
        with using_cores(recipe.n_jobs):
            source, plan = prepare(X, recipe)
            networks = plan.path(source, alphas)
        for network in networks[:1] if recipe.family == "gaussian" else networks[-1:]:
            warn_of(network.report.advice)
        return networks

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """The mean log-likelihood of some rows; outside the Gaussian family, pseudo-likelihood.

        Parameters
        ----------
        X : path, frame or array of shape (n_rows, n_variables)
            A frame's columns are matched by name. The rows are adjusted for their own covariates,
            and noise is allowed for, as in the fit.
        y : ignored
        sample_weight : array of shape (n_rows,), optional
            The rows' weights in the mean. By default, the column that `weights` names, if any.

        Returns
        -------
        float

        Raises
        ------
        InputError
            If the columns are not those of the fit.
        """
        check_is_fitted(self)
        dataset = self._same_columns(X, sample_weight, covariates=self.covariates)
        model, made = self._model(), self.network_.report.corrections
        return mean_score(model, dataset, self._preprocessor, self._noise, made, self._changes)

    @property
    def precision_(self) -> Floats:
        """The dense precision matrix, in the data's units."""
        return self._dense_matrix(GaussianModel.dense_precision)

    @property
    def covariance_(self) -> Floats:
        """The inverse of `precision_`."""
        return self._dense_matrix(GaussianModel.dense_covariance)

    def _dense_matrix(self, compute: Callable[[GaussianModel], Floats]) -> Floats:
        check_is_fitted(self)
        if compute not in self._dense:
            remedy = "The partial correlations are a sparse matrix, in network_.weights."
            require_bytes(8 * self.n_features_in_**2, "The dense matrix", remedy)
            with blas_threads_for(self.n_features_in_):
                self._dense[compute] = compute(self._model())
        return self._dense[compute]

    def _fit(self, X: Any, recipe: Recipe) -> Network:
        with using_cores(recipe.n_jobs):
            source, plan = prepare(X, recipe)
            evidence = plan.evidence(source)
            fitted = plan.fit(evidence)
        network = self.network_ = fitted.network
        self.n_features_in_, self.alpha_ = len(network.names), network.report.alpha
        self.__dict__.pop("feature_names_in_", None)
        if has_names(X):
            self.feature_names_in_ = np.array(network.names, dtype=object)
        self._dense: dict[object, Floats] = {}
        self._changes = dict(source.changes) if isinstance(source, Dataset) else {}
        self._parts = dict(source.parts) if isinstance(source, Dataset) else {}
        if isinstance(evidence, Sample):
            self.location_ = network.node_parameters["mean"]
            self._noise, self._preprocessor = noise_in(evidence), evidence.preprocessor
            # Nodewise weights are not a model. Fitting one can be slow, so it waits for a use.
            self._spec = plan.spec
            self._model_or_sample = [network if is_model(network) else evidence.without_rows()]
        self._describe(fitted)
        return network

    def _describe(self, fitted: Fitted) -> None:
        """Set the fitted attributes that are the method's own."""

    def _model(self) -> GaussianModel:
        if self.network_.report.family != "gaussian":
            raise AttributeError("Only the Gaussian family has a precision matrix: see network_.")
        (held,) = self._model_or_sample
        if isinstance(held, Sample):
            with blas_threads_for(self.n_features_in_):
                held = self._model_or_sample[0] = self._spec.joint_model(held, self.network_)
            known = set(self.network_.report.advice)
            warn_of(advice for advice in held.report.advice if advice not in known)
        return gaussian_model(held)

    def _same_columns(self, X: Any, weights: Any, **reading: Any) -> Dataset:
        """Other rows, with the corrections that changed what the fit's columns stand for."""
        network, table = self.network_, read_table(X, reading | {"weights": self.weights})
        made = network.report.corrections.keys()
        if network.report.family == "gaussian":
            table = with_positions(table, network.report.levels)
        is_named = isinstance(self.weights, str) and self.weights in table.names
        reading["weights"] = self.weights if is_named and weights is None else weights
        by_name = hasattr(self, "feature_names_in_") and has_names(X)
        if by_name or (made and set(network.names) < set(table.names)):
            reading["columns"] = network.names
        if isinstance(subjects := network.recipe and network.recipe.subjects, str):
            reading["subjects"] = subjects
        reading = {"categories": False, "min_rows": 1} | reading
        dataset, _ = read_measurements(table, made & {"codes"}, **reading)
        if len(dataset.names) != self.n_features_in_:
            raise InputError(
                f"X has {len(dataset.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Give the columns that it was fitted to."
            )
        return tidy_alike(
            dataset, made, self._changes, self._parts, network.report.family == "gaussian"
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def has_names(data: Any) -> bool:
    return isinstance(data, str) or hasattr(data, "columns") or hasattr(data, "__fspath__")


def noise_in(sample: Sample) -> Floats | None:
    """The covariance of the noise that was corrected for, in the data's units."""
    if not sample.treatment.corrects_noise:
        return None
    return sample.covariance.noise() * np.outer(sample.covariance.sd, sample.covariance.sd)


def mean_score(
    model: GaussianModel,
    dataset: Dataset,
    preprocessor: Preprocessor,
    noise: Floats | None,
    made: Collection[str],
    changes: Collection[str],
) -> float:
    """The mean log-likelihood of other rows, after a fit with these corrections `made`."""
    rows = preprocessor.adjusted(dataset)
    if "subjects" in made or ("trends" in made and not changes):
        rows = rows - np.nanmean(rows, axis=0) + model.mean  # the fit had no one level
    score = float(np.average(log_densities(model, rows), weights=dataset.weights))
    if noise is not None:  # an unbiased estimate of the clean rows' score
        score += float(np.vdot(model.dense_precision(), noise)) / 2
    return score
