"""What all Gaussian methods share: the refit, held-out scores, and the way to a `Network`."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import ConvergenceError, NoOptimumError, number_at_least
from condgraph.core.network import Network
from condgraph.methods import wide
from condgraph.methods.fits import Fit, ModelFit
from condgraph.methods.sample import Sample
from condgraph.runtime import progress
from condgraph.runtime.versions import SOFTWARE
from condgraph.solvers.glasso import Failure, Refitter
from condgraph.solvers.sparse import Sparse, partial_correlations

_FINEST_TOLERANCE = 1e-13
_RIDGES = (1e-3, 1e-2, 0.05, 0.2, 1.0, 10.0, 1e3)
_EXHAUSTIVE_UP_TO = 500  # variables; beyond this, proving that there is no maximum is slow


class GaussianMethod:
    """The part of the `Method` protocol that does not depend on how the graph is found.

    A subclass passes on its keyword options, so that it can be made again for other rows.
    """

    name = "maximum likelihood on a given graph"

    def __init__(self, sample: Sample, *, tol: float = 1e-6, **options: Any) -> None:
        self.sample = sample
        self.covariance = sample.covariance
        self.dataset = sample.dataset
        self.n_samples, self.independence = sample.n_samples, sample.independence
        self.n_variables = int(np.count_nonzero(~sample.covariance.constant))
        self.tol = number_at_least(_FINEST_TOLERANCE, tol, "tol", "the default is 1e-6")
        self._options = options
        self._last_refit: ModelFit | None = None

    @cached_property
    def largest_alpha(self) -> float:
        return self.covariance.largest_correlation()

    def fit(self, alpha: float, precise: bool = False) -> Fit:
        raise NotImplementedError

    def path(self, alphas: Sequence[float]) -> Iterator[Fit]:
        return map(self.fit, alphas)

    def scorer(self, held_out: Dataset) -> Callable[[Any], float]:
        raise NotImplementedError

    def describe(self, point: Fit) -> dict[str, Any]:
        """The entries of `Network.info` that are particular to the method."""
        return {}

    def on(self, dataset: Dataset) -> Self:
        return type(self)(self.sample.on(dataset), tol=self.tol, **self._options)

    def refit(self, point: Fit) -> Fit:
        last = self._last_refit
        if last is None or not last.precision.has_pattern_of(point.precision):
            # The edge between two copies has infinite likelihood, which would end every search.
            ridge = _RIDGES[0] * (self.covariance.originals >= 0)
            last = self._last_refit = self.fit_graph(point.precision, ridge)
        certificate = point.certificate | last.certificate
        return replace(last, alpha=point.alpha, certificate=certificate, advice=point.advice)

    @cached_property
    def _refit_tol(self) -> float:
        """However many rows there are, the deviance must be right to well under an edge's cost."""
        return min(self.tol, max(1 / (self.n_samples * len(self.covariance.names)), 1e-11))

    @cached_property
    def _refitter(self) -> Refitter:
        return Refitter(self.covariance.matrix, self._refit_tol)

    def fit_graph(
        self, graph: Sparse, ridge: float | Floats = 0.0, exhaustive: bool = True
    ) -> ModelFit:
        """Maximum likelihood with no edges but these, and the variances times 1 + `ridge`."""
        tol = self._refit_tol
        variances = self.covariance.variances * (1 + ridge)
        if factor := self.covariance.factor:
            result = wide.refit_components(factor, variances, graph, tol, exhaustive)
        else:
            result = self._refitter.solve(variances, graph, exhaustive)
        if not isinstance(result, Failure):
            return ModelFit.of(result, 0.0, tol, refitted=True)
        verdict = "has no maximum" if result.unbounded else "has no maximum that could be certified"
        raise (NoOptimumError if result.unbounded else ConvergenceError)(
            f"The likelihood {verdict} on this graph: it is too dense for the number of rows, "
            "joins columns that determine each other, or the covariance is not positive definite. "
            "Use a sparser graph or a penalty."
        )

    def model(self, point: Fit) -> Fit:
        """The refit or, where the likelihood has no maximum, one with a small ridge."""
        progress.report("Fitting the weights")
        if self.covariance.factor and not wide.can_refit(point.precision):
            return wide.by_regression(self.covariance.factor, point)
        small = self.n_variables <= _EXHAUSTIVE_UP_TO
        # A large, nearly singular fit converges slowly unless the ridge is worth a few rows.
        ridges = [ridge for ridge in _RIDGES if small or ridge * self.n_samples >= 3]
        if not (self.covariance.originals >= 0).any():  # with copies there is surely no maximum
            ridges.insert(0, 0.0)
        for ridge in ridges:
            exhaustive = small or ridge == _RIDGES[-1]
            try:
                fit = self.fit_graph(point.precision, ridge, exhaustive)
                break
            except (NoOptimumError, ConvergenceError):
                if ridge == _RIDGES[-1]:
                    raise
        advice = (
            "No maximum of the likelihood was found on this graph, which is too dense for the data "
            "or joins columns that determine each other. To fit its weights, the variances were "
            f"inflated by {ridge * 100:g}%.",
        )
        certificate = point.certificate | fit.certificate | ({"ridge": ridge} if ridge else {})
        notes = point.advice + (advice if ridge else ())
        return replace(fit, alpha=point.alpha, certificate=certificate, advice=notes)

    def deviance(self, point: Fit) -> float:
        return self.n_samples * point.deviance

    def least_deviance(self, refit: bool) -> float:
        factor = self._correlation_factor()
        if factor is None:
            return -math.inf
        log_det = 2 * np.log(factor.diagonal()).sum() + np.log(self.covariance.variances).sum()
        return self.n_samples * (float(log_det) + len(factor))

    def _correlation_factor(self) -> Floats | None:
        """The upper Cholesky factor, unless the matrix is singular or indefinite."""
        if self.n_samples <= self.n_variables:
            return None
        factor, failed = linalg.lapack.dpotrf(self.covariance.correlation().T, overwrite_a=True)
        return None if failed or factor.diagonal().min() < 1e-6 else factor

    def network(self, point: Fit) -> Network:
        weights, root = partial_correlations(point.precision)
        parameters = {"mean": self.covariance.mean}
        if isinstance(point, ModelFit):
            parameters["residual_sd"] = self.covariance.scale / (point.scale * root)
        else:
            np.clip(weights.data, -1, 1, out=weights.data)
        info = {
            "method": self.name,
            "family": "gaussian",
            "alpha": point.alpha,
            **self.describe(point),
            "refitted": isinstance(point, ModelFit) and point.refitted,
            "certificate": point.certificate,
            "software": SOFTWARE,
            **self.sample.info,
            "advice": [*self.sample.info["advice"], *point.advice],
        }
        return Network(self.covariance.names, weights, info, parameters)
