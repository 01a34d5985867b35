"""Averaging over graphs for Ising, Potts, Poisson and mixed models.

The sampler finds the graph by linear tests, which lose little in these families. The family's own
regressions check the edges that may be due to that, and give the weights.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError
from condgraph.core.network import Network
from condgraph.methods.bayesian import BayesianMethod, BayesianSpec, sweeps_per_resample
from condgraph.methods.exponential import ExponentialMethod, ExponentialSpec, JoinedFit
from condgraph.methods.family import Family
from condgraph.methods.linear_tests import LinearTests
from condgraph.methods.spec import Fitted, Spec

_CURVED = 200  # rows x (R squared) squared, from which a linear test can see a link's curvature
_SEPARATED = 0.95  # an R squared at which likelihood ratios are no longer chi-squared
_PLAIN = 0.05  # a squared partial correlation beyond what curvature gives
_OVERSTATED = 0.6  # the family's likelihood ratio statistic, over the linear one
_FALSE_SHARE = 0.05  # of the edges, as in Benjamini and Hochberg's procedure
_MOST_SHRINKAGE = 4.0  # times the penalty of the lasso's refits
_ROUGH = 0.04  # standard errors of a gradient, which barely change a deviance


class ExponentialAveraging(ExponentialMethod):
    """Its "penalty" is the posterior probability that an edge must exceed."""

    largest_alpha = 1.0

    def __init__(self, dataset: Dataset, sampler: BayesianSpec, family: str) -> None:
        spec = ExponentialSpec(family=family, tol=sampler.tol, random_state=sampler.random_state)
        checked = Family.of(dataset, family, spec.coding, spec.counts, spec.max_count)
        super().__init__(dataset, checked, spec)
        self._sampler = sampler
        # Large tables have many nearly empty cells, which a trace of penalty fits slowly and badly.
        for j, node in self.nodes.items():
            node.shrink_refits(np.clip(self.codings[j].width - 1, 1, _MOST_SHRINKAGE))

    def on(self, dataset: Dataset) -> Self:
        return type(self)(dataset, self._sampler, self.family.name)

    @cached_property
    def _linear(self) -> LinearTests:
        log_rates, covariates = self.baselines()
        dataset = replace(self.dataset, covariates=covariates)
        return LinearTests(dataset, self.family.name, self._sampler, log_rates)

    def best_threshold(self) -> float:
        return self._linear.best_threshold()

    def fit(self, alpha: float, precise: bool = False) -> JoinedFit:
        if alpha > 1:
            raise InputError(f"threshold is {alpha:g}. It is a probability: give one from 0 to 1.")
        graph = self._confirmed(self._linear.between_variables > alpha)
        nodes, used = self.model(JoinedFit(alpha, {}, graph)).nodes, np.zeros_like(graph)
        for j, fit in nodes.items():  # a neighbour that the others make redundant gets no weight
            used[j, fit.regression.support] = True
        return JoinedFit(alpha, nodes, used | used.T)

    def _confirmed(self, graph: Booleans) -> Booleans:
        """The graph without the edges that linear tests see only in the curvature of others.

        Those have much less evidence in the family's own likelihood, and too little to stand.
        """
        linear = self._linear
        level = _FALSE_SHARE * graph.sum() / max(self.n_variables * (self.n_variables - 1), 1)
        is_curved = np.array([coding.kind != "continuous" for coding in self.codings])
        is_curved &= linear.n_samples * linear.explained**2 > _CURVED
        doubted = graph & (is_curved | is_curved[:, np.newaxis])
        doubted &= np.maximum.outer(linear.explained, linear.explained) < _SEPARATED
        while doubted.any():
            claimed = linear.statistics(graph, doubted)
            doubted &= claimed < _PLAIN * linear.n_samples
            own = self._likelihood_ratios(graph, doubted)
            p_values = chdtrc(np.outer(linear.widths, linear.widths), own)
            doubted &= (own < _OVERSTATED * claimed) & (p_values > level)
            # An edge may fail only beside another that fails, so each node loses one at a time.
            is_worst = doubted & (p_values == (doubted * p_values).max(axis=0))
            is_worst &= is_worst.T
            graph, doubted = graph & ~is_worst, doubted & ~is_worst
        return graph

    def _likelihood_ratios(self, graph: Booleans, tested: Booleans) -> Floats:
        """Each `tested` edge's statistic in the family, as the mean of both ends'."""

        def statistics(j: int) -> Floats:
            node, support, result = self.nodes[j], np.flatnonzero(graph[j]), np.zeros(len(graph))
            if tested[j].any():
                full = node.fit_on(support, 0, _ROUGH / math.sqrt(node.n_samples))
                for k in np.flatnonzero(tested[j]):
                    fewer = node.moved(full, support[support != k])
                    result[k] = node.deviance(fewer) - node.deviance(full)
            return result

        both = np.zeros(graph.shape)
        both[list(self.nodes)] = list(self.each_node(statistics, "Checking the edges").values())
        return np.maximum(both + both.T, 0) / 2

    def _probabilities(self, point: JoinedFit) -> Floats:
        """The sampler's, but an edge that the family did not confirm stays under the threshold."""
        sampled = self._linear.between_variables
        return np.where(point.graph, sampled, np.minimum(sampled, point.alpha))

    def network(self, point: JoinedFit) -> Network:
        probabilities = sparse.csr_array(self._probabilities(point))
        return super().network(point).with_pair_statistics(probability=probabilities)

    def describe(self, point: JoinedFit) -> dict[str, Any]:
        return {
            "method": BayesianMethod.name,
            "threshold": point.alpha,
            "expected_false_edges": float((1 - self._probabilities(point)[point.graph]).sum()) / 2,
            "random_state": int(self._sampler.random_state),
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class ExponentialAveragingSpec(Spec):
    """The options of the method "bayesian" outside the Gaussian family. `alpha` is a threshold."""

    name = "bayesian"
    families = ("ising", "potts", "poisson", "mixed")
    is_penalised = False

    family: str
    sweeps: int = BayesianSpec.sweeps

    def for_bootstrap(self) -> Self:
        return replace(self, sweeps=sweeps_per_resample(self.sweeps))

    def method(self, data: Dataset, searching: bool = False) -> ExponentialAveraging:
        sampler = BayesianSpec(sweeps=self.sweeps, tol=self.tol, random_state=self.random_state)
        return ExponentialAveraging(data, sampler, self.family)

    def fit(self, data: Dataset) -> Fitted:
        return self.at_best_threshold(self.method(data), "expected Matthews correlation")
