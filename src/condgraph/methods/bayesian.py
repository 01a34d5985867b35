"""Bayesian model averaging, the default for continuous data."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError, whole_number
from condgraph.core.network import Network
from condgraph.methods.gaussian import Fit, GaussianMethod, ModelFit
from condgraph.methods.sample import Sample
from condgraph.methods.spec import Fitted, Spec
from condgraph.solvers.bayesian.averaging import (
    NEARLY_SURE,
    Posterior,
    average_graphs,
)
from condgraph.solvers.bayesian.gibbs import CorrelationNoise
from condgraph.solvers.linalg.dense import is_definite
from condgraph.solvers.linalg.factor import Factor
from condgraph.solvers.linalg.sparse import Sparse

_ROUNDING = 1e-6
_NEARLY_INDEPENDENT = 2 / 3  # what a row is worth
_LEAST_THRESHOLD = 0.2
_FEWEST_SWEEPS = 20
_RIDGE_PER_DOUBT = 1.2  # standard errors; with more, questionnaires' models predict new rows worse


class BayesianMethod(GaussianMethod):
    """Its "penalty" is the posterior probability that an edge must exceed."""

    name = "Bayesian model averaging"
    largest_alpha = 1.0

    @cached_property
    def probabilities(self) -> "sparse.csr_array[np.float64]":
        """The posterior probability of each edge; symmetric, and 0 where negligible."""
        half = self._posterior.probabilities
        ends = np.concatenate((half.row, half.col)), np.concatenate((half.col, half.row))
        both = sparse.csr_array((np.concatenate((half.data, half.data)), ends), half.shape)
        both.eliminate_zeros()
        return both

    @cached_property
    def _posterior(self) -> Posterior:
        size = len(self.covariance.names)
        residual = np.ones(size)
        if self.n_variables < 2:
            return Posterior(sparse.coo_array((size, size)), residual)
        order = self.canonical_order()
        matrix = self.covariance.correlations_among(order)
        n_samples, gaps = self.noise(order)
        upper, residual[order] = self._average(matrix, n_samples, gaps)
        half = sparse.coo_array((upper.data, (order[upper.row], order[upper.col])), (size, size))
        return Posterior(half, residual)

    def _average(
        self, matrix: Floats | Factor, n_samples: float, errors: CorrelationNoise
    ) -> Posterior:
        rng = np.random.default_rng(self.spec.random_state)
        return average_graphs(matrix, n_samples, errors, self.spec.sweeps, rng)

    @cached_property
    def _shrinkage(self) -> Floats:
        """Each variable's ridge, which grows with the posterior variance of its edges' presence.

        A doubtful edge that is kept was lucky, and it also takes up the weight of those that were
        dropped. In units of the residual variance, the ridge spares nearly exact relations.
        """
        half, size = self._posterior.probabilities, len(self.covariance.names)
        variance = half.data - half.data**2
        doubt = np.bincount(half.row, variance, size) + np.bincount(half.col, variance, size)
        return _RIDGE_PER_DOUBT * doubt * self._posterior.residual / math.sqrt(self.n_samples)

    def canonical_order(self) -> Integers:
        """An order that the data alone decide, so that the columns' own cannot matter."""
        squares = self.covariance.squared_norms()
        order, varying = np.argsort(-squares, kind="stable"), ~self.covariance.constant
        return order[varying[order]]

    def noise(self, order: Integers) -> tuple[float, CorrelationNoise]:
        """The number of rows, and how much less certain the correlations are than it suggests."""
        rows, _, _, noise, overlap = self.covariance.uncertainty
        is_given = self.sample.preprocessor.n_rows is None and not len(noise)
        if is_given and not is_definite(matrix := self.covariance.shared_correlation, _ROUNDING):
            # No table gives such a matrix. How far it is from one hints at the size of its errors.
            least = float(linalg.eigvalsh(matrix, subset_by_index=(0, 0))[0])
            size = min(-least, 0.5)
            return rows * (1 + size) ** 2, CorrelationNoise(np.full(len(order), size))
        noise = noise[order] if len(noise) else noise
        overlap = overlap[np.ix_(order, order)] if len(overlap) else CorrelationNoise().overlap
        if self.dataset is not None and (effects := self.dataset.design_effect.pairs) is not None:
            overlap = (overlap if len(overlap) else np.float32(1)) / effects[np.ix_(order, order)]
        # In rows that depend much on each other, the model's misfit would pass for faint edges.
        hides_edges = self.independence > _NEARLY_INDEPENDENT
        return rows * self.independence, CorrelationNoise(noise, overlap, hides_edges)

    def best_threshold(self) -> float:
        n_pairs = math.comb(self.n_variables, 2)
        half = self._posterior.probabilities.data
        return best_threshold(half[half > 0], n_pairs, self.n_variables / 2)

    def fit(self, alpha: float, precise: bool = False) -> Fit:
        if alpha > 1:
            raise InputError(f"threshold is {alpha:g}. It is a probability: give one from 0 to 1.")
        half, size = self._posterior.probabilities, len(self.covariance.names)
        kept = half.data > alpha
        return Fit(alpha=alpha, precision=Sparse.from_edges(half.row[kept], half.col[kept], size))

    def network(self, point: Fit) -> Network:
        network = super().network(self._shrunk(point) if type(point) is Fit else point)
        return network.with_pair_statistics(probability=self.probabilities)

    def _shrunk(self, point: Fit) -> Fit:
        """The model on the graph with a ridge, scaled back to the variables' own variances."""
        fit = self._ridged(point, ridge := self._shrinkage)
        if not isinstance(fit, ModelFit):
            return fit
        scale, log_det = fit.scale * np.sqrt(1 + ridge), fit.log_det + float(np.log1p(ridge).sum())
        return replace(fit, scale=scale, log_det=log_det, refitted=False)

    def _parameters(self, point: Fit) -> dict[str, Floats]:
        is_shrunk = isinstance(point, ModelFit) and not point.refitted
        return {"shrinkage": self._shrinkage} if is_shrunk else {}

    def describe(self, point: Fit) -> dict[str, Any]:
        probabilities = self.probabilities.data
        kept = probabilities > point.alpha
        return {
            "threshold": point.alpha,
            "expected_false_edges": float((1 - probabilities[kept]).sum()) / 2,
            "random_state": int(self.spec.random_state),
        }


def best_threshold(probabilities: Floats, n_pairs: int, many: float) -> float:
    """The one whose graph has the highest expected Matthews correlation with the true graph.

    It stays at a half unless some edge is nearly sure, or edges are surely `many`
    and only their places in doubt, as among the items of one scale.
    """
    ranked = -np.sort(-probabilities)
    if not len(ranked) or (ranked[0] <= NEARLY_SURE and ranked.sum() < many):
        return 0.5
    true, kept = ranked.sum(), np.arange(1.0, len(ranked) + 1)
    spread = np.sqrt(kept * np.maximum(n_pairs - kept, 1))  # the true graph's is a constant
    last = int(np.argmax((n_pairs * ranked.cumsum() - kept * true) / spread))
    # Whatever the score says, a probable edge is kept and an improbable one is not.
    return float(np.clip(np.append(ranked, 0)[last + 1], _LEAST_THRESHOLD, 0.5))


def sweeps_per_resample(sweeps: int) -> int:
    """Resampling moves an edge's probability far more than the chance in so few sweeps does."""
    return min(sweeps, max(sweeps // 2, _FEWEST_SWEEPS))


@dataclass(frozen=True, eq=False, kw_only=True)
class BayesianSpec(Spec):
    """The options of `BayesianGGM`, whose threshold is `alpha`."""

    name = "bayesian"
    default_correlation = "auto"
    is_penalised = False

    sweeps: int = 100
    refit_weights: bool = False

    def for_bootstrap(self) -> Self:
        return replace(self, sweeps=sweeps_per_resample(self.sweeps))

    def method(self, data: Sample, searching: bool = False) -> BayesianMethod:
        whole_number(1, self.sweeps, "sweeps")
        return BayesianMethod(data, self)

    def fit(self, data: Sample) -> Fitted:
        return self.at_best_threshold(self.method(data), "expected Matthews correlation")
