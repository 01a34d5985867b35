"""Averaging over graphs for Ising, Potts, Poisson and mixed models.

The sampler finds the graph by linear tests, which lose little in these families. The family's own
regressions correct them where couplings are strong, and give the weights.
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
_HUMPED = 5.0  # times the curvature: along a number, a middle level rises and falls again
_SEPARATED = 0.95  # an R squared at which likelihood ratios are no longer chi-squared
_PLAIN = 0.05  # a squared partial correlation beyond what curvature gives
_OVERSTATED = 0.6  # the family's likelihood ratio statistic, over the linear one
_FALSE_SHARE = 0.05  # of the edges, as in Benjamini and Hochberg's procedure
_SURE = 0.999  # the probability of an edge that only the family sees, after Bonferroni's correction
_PROMISING = 4.0  # a rough score statistic per parameter, from which an edge is worth a refit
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
        self._ratios: dict[tuple[int, bytes], dict[int, float]] = {}  # by node and neighbours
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
        graph = self._confirmed(self._linear.between_variables > alpha, self._is_curved)
        point, tried = self.model(JoinedFit(alpha, {}, graph)), graph
        while alpha < _SURE and (found := self._overlooked(point, tried)).any():
            changed = self._is_curved & found.any(axis=0)
            graph, tried = self._confirmed(point.graph | found, changed), tried | found
            kept = {j: fit for j, fit in point.nodes.items() if (graph[j] == point.graph[j]).all()}
            point = self.model(JoinedFit(alpha, {}, graph), kept)
        used = np.zeros_like(graph)
        for j, fit in point.nodes.items():  # a neighbour that others make redundant gets no weight
            used[j, fit.regression.support] = True
        return replace(point, graph=used | used.T)

    @cached_property
    def _bend(self) -> Floats:
        """Each node's curvature, beside a binary one's."""
        is_humped = self.dataset.is_of("categorical") & (self.family.name == "mixed")
        return np.where(is_humped, _HUMPED, 1.0)

    @cached_property
    def _is_curved(self) -> Booleans:
        """The nodes that are predicted so well that their link is far from a straight line."""
        visible = self.n_samples * self._linear.explained**2 * self._bend > _CURVED
        return np.asarray(visible & [coding.kind != "continuous" for coding in self.codings])

    def _overlooked(self, point: JoinedFit, tried: Booleans) -> Booleans:
        """Each curved category's best new edge, if the family's likelihood leaves no doubt.

        Linear tests take ratings at their latent values. Where those are nearly copies of a number,
        any of them could be a category's neighbour, and the sampler is sure of none.
        """
        widths, best = self._linear.widths, np.zeros_like(tried)
        spread = np.where(
            widths > 1, widths, np.maximum(1 - self._linear.explained, 1 - _SEPARATED)
        )
        for j in point.nodes.keys() & np.flatnonzero(self._is_curved & (self._bend > 1)).tolist():
            gradient = point.nodes[j].regression.entry[: len(widths)]
            score = self.nodes[j].n_samples * gradient**2 / (widths[j] * spread) * ~tried[j]
            score[j] = 0
            best[j, score.argmax()] = score.max() > _PROMISING
        best |= best.T
        if not best.any():
            return best
        ratios = self._likelihood_ratios(point.graph | best, best)
        p_values = chdtrc(np.outer(widths, widths), ratios)
        return np.asarray(best & (p_values * math.comb(self.n_variables, 2) < 1 - _SURE))

    def _confirmed(self, graph: Booleans, nodes: Booleans) -> Booleans:
        """The graph without the edges at `nodes` that linear tests see only in others' curvature.

        Those have much less evidence in the family's own likelihood, and too little to stand.
        """
        linear = self._linear
        level = _FALSE_SHARE * graph.sum() / max(self.n_variables * (self.n_variables - 1), 1)
        doubted = graph & (nodes | nodes[:, np.newaxis])
        doubted &= np.maximum.outer(linear.explained, linear.explained) < _SEPARATED
        while doubted.any():
            claimed = linear.statistics(graph, doubted)
            doubted &= (
                claimed < _PLAIN * np.minimum.outer(self._bend, self._bend) * linear.n_samples
            )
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

        def statistics(j: int) -> dict[int, float]:
            node, support = self.nodes[j], np.flatnonzero(graph[j])
            known = self._ratios.get((j, support.tobytes()), {})
            if not (wanted := set(np.flatnonzero(tested[j]).tolist()) - known.keys()):
                return known
            full = node.fit_on(support, 0, _ROUGH / math.sqrt(node.n_samples))
            fewer = {k: node.moved(full, support[support != k]) for k in wanted}
            return known | {k: node.deviance(fewer[k]) - node.deviance(full) for k in wanted}

        both = np.zeros(graph.shape)
        for j, own in self.each_node(statistics, "Checking the edges").items():
            self._ratios[j, np.flatnonzero(graph[j]).tobytes()] = own
            both[j, list(own)] = list(own.values())
        return np.asarray(tested * np.maximum(both + both.T, 0) / 2)

    def _probabilities(self, point: JoinedFit) -> Floats:
        """The sampler's, but on the other side of the threshold where the family overruled it."""
        sampled = self._linear.between_variables
        kept = np.where(sampled > point.alpha, sampled, _SURE)
        return np.where(point.graph, kept, np.minimum(sampled, point.alpha))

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
