"""What all Gaussian methods share: their fits, the refit, held-out scores and the `Network`."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self, cast

import numpy as np
from scipy import linalg, sparse

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import (
    ConvergenceError,
    InputError,
    NoOptimumError,
    quoted,
)
from condgraph.core.network import Network
from condgraph.core.report import Certificate, Report
from condgraph.covariance.model import GraphSolver
from condgraph.covariance.weights import in_cases
from condgraph.covariance.wide import LARGEST_REFIT
from condgraph.methods.sample import Sample
from condgraph.runtime import progress
from condgraph.runtime.jit import kernel
from condgraph.runtime.versions import SOFTWARE
from condgraph.solvers.glasso import Failure, Solution
from condgraph.solvers.least_squares import DETERMINED
from condgraph.solvers.linalg.sparse import Sparse, partial_correlations
from condgraph.solvers.nodewise.joining import joined_precision

_MOMENTS_UP_TO = 2500  # variables; beyond this, held-out rows with gaps get no p x p matrix
_BY_REGRESSION = (
    f"More than {LARGEST_REFIT:,} variables are connected, too many for a joint fit. The weights "
    "come from each variable's least-squares regression on its neighbours."
)
_RIDGES = (1e-3, 1e-2, 0.05, 0.2, 1.0, 10.0, 1e3)
_EXHAUSTIVE_UP_TO = 500  # variables; beyond this, proving that there is no maximum is slow


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """A graph, as the pattern of a precision matrix with its whole diagonal."""

    alpha: float
    precision: Sparse
    deviance: float = np.nan  # -2 log-likelihood per row, up to a constant
    certificate: dict[str, Any] = field(default_factory=dict)
    advice: tuple[str, ...] = ()

    @property
    def n_edges(self) -> int:
        return (len(self.precision.values) - len(self.precision.starts) + 1) // 2

    @property
    def n_parameters(self) -> float:
        return self.n_edges

    def pairs(self) -> Integers:
        rows, columns = self.precision.rows().astype(np.intp), self.precision.columns
        return (rows * (len(self.precision.starts) - 1) + columns)[rows < columns]


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelFit(Fit):
    """A Gaussian model: K_jk = precision_jk scale_j scale_k is positive definite."""

    scale: Floats
    log_det: float
    refitted: bool = False

    @classmethod
    def of(cls, solution: Solution, alpha: float, tol: float, **fields: Any) -> Self:
        return cls(
            alpha=alpha,
            precision=solution.precision,
            deviance=solution.fit - solution.log_det,
            certificate={"duality_gap": solution.gap, "tol": tol, "sweeps": solution.sweeps},
            scale=solution.scale,
            log_det=solution.log_det,
            **fields,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class NodewiseFit(Fit):
    """A regression for each standardised variable. Together they need not form one model."""

    coef: Sparse

    @property
    def n_parameters(self) -> float:
        return len(self.coef.values) / 2

    @classmethod
    def of(cls, coef: Sparse, variance: Floats, both_ends: bool, **fields: Any) -> Self:
        """Average the two ends' estimates of K_jk, which are -coef_jk / variance_j."""
        variance = np.maximum(variance, DETERMINED)
        precision = joined_precision(coef, variance, both_ends)
        # Each edge is in two regressions, so the pseudo-likelihood counts it twice.
        deviance = float(np.log(variance).sum()) / 2
        return cls(precision=precision, deviance=deviance, coef=coef, **fields)


class GaussianMethod:
    """The part of the `Method` protocol that does not depend on how the graph is found.

    `spec` holds the user's options. If `searching`, a selector and not the user sets the penalty.
    `found` is whatever else a subclass needs in order to be made again for other rows.
    """

    name = "maximum likelihood on a given graph"

    def __init__(
        self, sample: Sample, spec: Any = None, searching: bool = False, **found: Any
    ) -> None:
        self.sample = sample
        self.covariance = sample.covariance
        self.dataset = sample.dataset
        self.n_samples, self.independence = sample.n_samples, sample.independence
        self.n_variables = int(np.count_nonzero(~sample.covariance.constant))
        self.tol = spec.tol if spec else 1e-6
        self.spec, self.searching, self._found = spec, searching, found
        self._last_refit: Fit | None = None

    @cached_property
    def largest_alpha(self) -> float:
        return self.covariance.largest_correlation()

    def fit(self, alpha: float, precise: bool = False) -> Fit:
        raise NotImplementedError

    def path(self, alphas: Sequence[float]) -> Iterator[Fit]:
        return map(self.fit, alphas)

    def scorer(self, held_out: Dataset) -> Callable[[Any], float]:
        """How well a point predicts other rows. Higher is better."""
        return HeldOut(self.sample, held_out).score

    def describe(self, point: Fit) -> dict[str, Any]:
        """The entries of the `Report` that are particular to the method."""
        return {}

    def on(self, dataset: Dataset) -> Self:
        return type(self)(self.sample.on(dataset), self.spec, self.searching, **self._found)

    def refit(self, point: Fit) -> Fit:
        """The point with the deviance of maximum likelihood on its graph, for a criterion."""
        last = self._last_refit
        if last is None or not last.precision.has_pattern_of(point.precision):
            # The edge between two copies has infinite likelihood, which would end every search.
            ridge = _RIDGES[0] * (self.covariance.originals >= 0)
            last = self._last_refit = self._scored(point.precision, ridge)
        certificate = point.certificate | last.certificate
        return replace(last, alpha=point.alpha, certificate=certificate, advice=point.advice)

    def _scored(self, graph: Sparse, ridge: Floats) -> Fit:
        variances = self.covariance.variances * (1 + ridge)
        deviance = self.covariance.deviance_by_parts(variances, graph, self._refit_tol)
        if isinstance(deviance, Failure):
            raise _no_maximum(deviance)
        if deviance is None:
            return self.fit_graph(graph, ridge)
        return Fit(alpha=0.0, precision=graph, deviance=deviance)

    @cached_property
    def _refit_tol(self) -> float:
        """However many rows there are, the deviance must be right to well under an edge's cost."""
        return min(self.tol, max(1 / (self.n_samples * len(self.covariance.names)), 1e-11))

    @cached_property
    def _refitter(self) -> GraphSolver:
        return self.covariance.graph_solver(self._refit_tol)

    def fit_graph(
        self, graph: Sparse, ridge: float | Floats = 0.0, exhaustive: bool = True
    ) -> ModelFit:
        """Maximum likelihood with no edges but these, and the variances times 1 + `ridge`."""
        result = self._refitter.solve(self.covariance.variances * (1 + ridge), graph, exhaustive)
        if isinstance(result, Failure):
            raise _no_maximum(result)
        return ModelFit.of(result, 0.0, self._refit_tol, refitted=True)

    def model(self, point: Fit) -> Fit:
        """The refit or, where the likelihood has no maximum, one with a small ridge."""
        return self._ridged(point, 0.0)

    def _ridged(self, point: Fit, shrinkage: float | Floats) -> Fit:
        """The refit with a ridge of `shrinkage`, and more where the likelihood has no maximum."""
        progress.report("Fitting the weights")
        if regressions := self.covariance.regressions_if_too_large(point.precision):
            coef, variance, violation = regressions
            certificate = {"kkt_residual": violation} | point.certificate
            notes = (*point.advice, _BY_REGRESSION)
            return NodewiseFit.of(
                coef, variance, False, alpha=point.alpha, certificate=certificate, advice=notes
            )
        small = self.n_variables <= _EXHAUSTIVE_UP_TO
        # A large, nearly singular fit converges slowly unless the ridge is worth a few rows.
        ridges = [ridge for ridge in _RIDGES if small or ridge * self.n_samples >= 3]
        if not (self.covariance.originals >= 0).any():  # with copies there is surely no maximum
            ridges.insert(0, 0.0)
        for ridge in ridges:
            exhaustive = small or ridge == _RIDGES[-1]
            try:
                fit = self.fit_graph(point.precision, ridge + shrinkage, exhaustive)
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
        report = Report(
            method=self.name,
            family="gaussian",
            alpha=point.alpha,
            **self.describe(point),
            refitted=isinstance(point, ModelFit) and point.refitted,
            certificate=cast(Certificate, point.certificate),
            software=SOFTWARE,
            **self.sample.description,
            advice=(*self.sample.advice, *point.advice),
        )
        return Network(self.covariance.names, weights, report, parameters | self._parameters(point))

    def _parameters(self, point: Fit) -> dict[str, Floats]:
        """The node parameters that are particular to the method."""
        return {}

    def checked_sd(self, limit: float) -> Floats:
        """The standard deviations, for a fit in the data's units that overflows beyond `limit`."""
        sd, names = self.covariance.sd, self.covariance.names
        if (extreme := (sd > limit) | (sd < 1 / limit)).any():
            raise InputError(
                f"The variance of {quoted(compress(names, extreme))} is too extreme for double "
                "precision. Rescale the data, or use standardize=True."
            )
        return sd


def _no_maximum(failure: Failure) -> Exception:
    verdict = "has no maximum" if failure.unbounded else "has no maximum that could be certified"
    return (NoOptimumError if failure.unbounded else ConvergenceError)(
        f"The likelihood {verdict} on this graph: it is too dense for the number of rows, "
        "joins columns that determine each other, or the covariance is not positive definite. "
        "Use a sparser graph or a penalty."
    )


class HeldOut:
    """Rows that a sample has not seen, which judge its fits through their second moments."""

    def __init__(self, sample: Sample, held_out: Dataset) -> None:
        held_out = in_cases(held_out)
        covariance, (n_rows, size) = sample.covariance, held_out.values.shape
        self._constant = float(np.sum(math.log(2 * math.pi) + 2 * np.log(covariance.scale)))
        cheaper = n_rows < size and (size > _MOMENTS_UP_TO or not np.isnan(held_out.values).any())
        self._moments = None if cheaper and covariance.signal is None else sample.moments(held_out)
        if self._moments is None:
            columns = np.ascontiguousarray(covariance.held_out_scores(held_out).T)
            self._seen, self._columns = ~np.isnan(columns), np.nan_to_num(columns)
            self._weights = np.ones(n_rows) if held_out.weights is None else held_out.weights

    def score(self, point: ModelFit | NodewiseFit) -> float:
        """A model's mean log density, or minus the regressions' mean squared errors."""
        if isinstance(point, ModelFit):
            values, columns, _ = precision = point.precision
            values = values * point.scale[precision.rows()] * point.scale[columns]
            fit = self._trace_with(precision._replace(values=values))
            return (point.log_det - fit - self._constant) / 2
        if self._moments is not None:
            return -_squared_error(self._moments, point.coef)
        errors = sparse.eye_array(len(self._columns), format="csr") - point.coef.to_scipy()
        if self._seen.all():
            return -float(
                np.sum((errors @ self._columns) ** 2 @ self._weights) / self._weights.sum()
            )
        return -self._trace_with(Sparse.from_scipy((errors.T @ errors).tocsr()))

    def _trace_with(self, matrix: Sparse) -> float:
        """tr(matrix M), where each moment M_jk is a mean over the rows in which both are seen."""
        if self._moments is not None:
            return float(self._moments[matrix.rows(), matrix.columns] @ matrix.values)
        return _trace(self._columns, self._seen, self._weights, matrix)


@kernel
def _trace(columns: Floats, seen: Booleans, weights: Floats, matrix: Sparse) -> float:
    total = 0.0
    for j in range(len(columns)):
        for a in range(matrix.starts[j], matrix.starts[j + 1]):
            k, product, count = matrix.columns[a], 0.0, 0.0
            for i in range(columns.shape[1]):
                product += weights[i] * columns[j, i] * columns[k, i]
                count += weights[i] * (seen[j, i] & seen[k, i])
            total += matrix.values[a] * product / count if count else 0.0
    return total


@kernel
def _squared_error(moments: Floats, coef: Sparse) -> float:
    total = 0.0
    for j in range(len(moments)):
        total += moments[j, j]
        for a in range(coef.starts[j], coef.starts[j + 1]):
            row, fitted = moments[coef.columns[a]], 0.0
            for b in range(coef.starts[j], coef.starts[j + 1]):
                fitted += row[coef.columns[b]] * coef.values[b]
            total += coef.values[a] * (fitted - 2 * row[j])
    return total
