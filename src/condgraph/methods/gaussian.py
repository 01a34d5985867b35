"""What all Gaussian methods share: the likelihood, the refit, and the way to a `Network`."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import ConvergenceError, NoOptimumError, number_at_least
from condgraph.core.network import Network
from condgraph.methods.sample import Sample
from condgraph.solvers import glasso
from condgraph.solvers.glasso import Failure, Solution
from condgraph.solvers.sparse import Sparse, partial_correlations

_FINEST_TOLERANCE = 1e-13


class GaussianFit(NamedTuple):
    """A point on a path. `refitted` says that its weights are free of the penalty."""

    alpha: float
    solution: Solution
    refitted: bool = False

    @property
    def n_edges(self) -> int:
        return (len(self.solution.precision.values) - len(self.solution.scale)) // 2


class GaussianMethod:
    """The part of the `Method` protocol that does not depend on how the graph is found."""

    def __init__(self, sample: Sample, tol: float) -> None:
        self.sample = sample
        self.covariance = sample.covariance
        self.dataset = sample.dataset
        self.n_samples = sample.n_samples
        self.n_variables = int(np.count_nonzero(~sample.covariance.constant))
        self.tol = number_at_least(_FINEST_TOLERANCE, tol, "tol", "the default is 1e-6")
        self._last_refit: GaussianFit | None = None

    def fit_graph(self, graph: Sparse) -> Solution:
        """Maximum likelihood among the models with no edges but these."""
        # However many rows there are, the deviance must be right to well under an edge's cost.
        tol = min(self.tol, max(1 / (self.n_samples * len(self.covariance.names)), 1e-11))
        result = glasso.refit(self.covariance.matrix, self.covariance.variances, graph, tol)
        if not isinstance(result, Failure):
            return result
        raise (NoOptimumError if result.unbounded else ConvergenceError)(
            f"The likelihood has no maximum on this graph{precision_caveat(result)}: it is too "
            "dense for the number of rows, joins columns that determine each other, or the "
            "covariance is not positive definite. Use a sparser graph or a penalty."
        )

    def refit(self, point: GaussianFit) -> GaussianFit:
        graph, last = point.solution.precision, self._last_refit
        if point.refitted:
            return point
        if last is None or not last.solution.precision.has_pattern_of(graph):
            last = self._last_refit = GaussianFit(point.alpha, self.fit_graph(graph), True)
        return last._replace(alpha=point.alpha)

    def log_likelihood(self, point: GaussianFit) -> float:
        return self.n_samples / 2 * (point.solution.log_det - point.solution.fit)

    def highest_log_likelihood(self) -> float:
        size = len(self.covariance.names)
        if self.n_samples <= self.n_variables:
            return math.inf
        factor, failed = linalg.lapack.dpotrf(self.covariance.correlation().T, overwrite_a=True)
        if failed or factor.diagonal().min() < 1e-6:
            return math.inf
        log_det = 2 * np.log(factor.diagonal()).sum() + np.log(self.covariance.variances).sum()
        return -self.n_samples / 2 * (float(log_det) + size)

    def scorer(self, held_out: Dataset) -> Callable[[GaussianFit], float]:
        moments = HeldOutMoments(self.sample.centred(held_out))
        units = 2 * float(np.log(self.covariance.scale).sum())

        def score(point: GaussianFit) -> float:
            solution = point.solution
            return moments.log_likelihood(
                solution.precision, solution.scale, solution.log_det - units
            )

        return score

    def network(self, point: GaussianFit) -> Network:
        precision, scale, gap = point.solution[:3]
        partial, root = partial_correlations(precision)
        certificate = {"duality_gap": gap, "tol": self.tol, "sweeps": point.solution.sweeps}
        return Network(
            self.covariance.names,
            partial,
            {
                "family": "gaussian",
                "refitted": point.refitted,
                "certificate": certificate,
                **self.sample.info,
                **self.describe(point),
            },
            {"mean": self.covariance.mean, "residual_sd": self.covariance.scale / (scale * root)},
        )

    def describe(self, point: GaussianFit) -> dict[str, Any]:
        """The entries of `Network.info` that are particular to the method."""
        return {"method": "maximum likelihood on a given graph"}


def precision_caveat(failure: Failure) -> str:
    return "" if failure.unbounded else " that double precision can certify"


class HeldOutMoments:
    """Mean products of centred rows. With gaps, each pair uses the rows in which both are seen."""

    def __init__(self, centred: Floats) -> None:
        seen = ~np.isnan(centred)
        if seen.all():
            self._products = centred.T @ centred
            self._products /= len(centred)
        else:
            filled, present = np.where(seen, centred, 0), seen.astype(np.float32)
            self._products = filled.T @ filled
            self._products /= np.maximum(present.T @ present, 1)

    def log_likelihood(self, precision: Sparse, scale: Floats, log_det: float) -> float:
        """The mean log density under K_jk = precision_jk scale_j scale_k."""
        rows, columns = precision.rows(), precision.columns
        fit = (self._products[rows, columns] * scale[rows] * scale[columns]) @ precision.values
        return (log_det - float(fit) - len(scale) * math.log(2 * math.pi)) / 2
