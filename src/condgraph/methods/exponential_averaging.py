"""Averaging over graphs for Ising, Poisson and mixed models.

The Gaussian sampler finds the graph, whose linear tests lose little in these families, and the
family's own regressions check it and give it its weights.
"""

import copy
import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self, cast

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.dataset import Dataset, DesignEffect
from condgraph.core.errors import InputError
from condgraph.core.network import Network
from condgraph.core.recipe import Treatment
from condgraph.methods.bayesian import BayesianMethod, BayesianSpec
from condgraph.methods.coding import row_weights
from condgraph.methods.exponential import ExponentialMethod, ExponentialSpec, JoinedFit
from condgraph.methods.family import Family
from condgraph.methods.group_evidence import group_probabilities, wilks_statistics
from condgraph.methods.node import NodeFit
from condgraph.methods.sample import Sample
from condgraph.methods.spec import Fitted, Spec
from condgraph.selection import EBIC

_ROWS_PER_COVARIATE = 3
_OVERSTATED = 0.75  # the family's likelihood ratio statistic, over the linear one
_FAINT = 0.1  # that statistic, over the linear one of the strongest adjacent edge
_FEW = 0.2  # of the edges


class ExponentialAveraging(ExponentialMethod):
    """Its "penalty" is the posterior probability that an edge must exceed."""

    largest_alpha = 1.0

    def __init__(self, dataset: Dataset, sampler: BayesianSpec, family: str) -> None:
        super().__init__(dataset, Family(family), ExponentialSpec(family=family, tol=sampler.tol))
        self._sampler = sampler
        kinds = np.array([coding.kind for coding in self.codings])
        self._is_categorical = kinds == "categorical"
        self._is_discrete = (kinds == "binary") | (kinds == "count")

    def on(self, dataset: Dataset) -> Self:
        return type(self)(dataset, self._sampler, self.family.name)

    @cached_property
    def _candidates(self) -> Booleans:
        """The neighbours that the categorical variables choose by a lenient lasso."""
        part, chosen = copy.copy(self), np.zeros((len(self.codings),) * 2, bool)
        part.nodes = {j: node for j, node in self.nodes.items() if self._is_categorical[j]}
        if part.nodes:
            for j, fit in cast(JoinedFit, EBIC(gamma=0).choose(part).point).nodes.items():
                chosen[j, fit.regression.support] = True
        return chosen | chosen.T

    @cached_property
    def _averaging(self) -> BayesianMethod:
        """The sampler of the other columns, given the categorical ones that they are joined to."""
        data, kept = self.dataset, ~self._is_categorical
        joined = self._candidates[kept].sum(axis=0) * ~kept
        order = np.argsort(-joined, kind="stable")[: np.count_nonzero(joined)]
        widths = np.cumsum([self.codings[j].width for j in order])
        order = order[widths * _ROWS_PER_COVARIATE <= self.n_samples]  # or no rows would be left
        given = np.nan_to_num(data.values[:, order], nan=np.inf)  # a gap is a level of its own
        indicators = [column == level for column in given.T for level in np.unique(column)[1:]]
        typical, pairs = data.design_effect
        numeric = replace(
            data,
            values=data.values[:, kept],
            names=tuple(compress(data.names, kept)),
            kinds=tuple(compress(data.kinds, kept)),
            covariates=np.array(indicators, float).T if indicators else None,
            design_effect=DesignEffect(typical, pairs if pairs is None else pairs[kept][:, kept]),
        )
        treatment = Treatment("auto" if self.family.name == "mixed" else "pearson")
        return self._sampler.method(Sample.of_part(numeric, treatment, self.independence))

    @cached_property
    def _probabilities(self) -> Floats:
        """The posterior probability of each edge, by linear tests."""
        result, kept = np.zeros((len(self.codings),) * 2), ~self._is_categorical
        if kept.sum() > 1:
            result[np.ix_(kept, kept)] = self._averaging.probabilities.toarray()
        if self._candidates.any():  # the sampler weighs only edges with one parameter
            design, weights = self._encode(self.dataset)[0], row_weights(self.dataset)
            moments = (design.rows * (weights / weights.sum())) @ design.rows.T
            graph, widths = (result > 0.5) | self._candidates, np.diff(design.edges)
            wilks = wilks_statistics(moments, design.edges, graph, self._candidates)
            j, k = np.nonzero(np.triu(self._candidates))
            n_pairs = math.comb(np.count_nonzero(widths), 2) - math.comb(
                np.count_nonzero(widths[kept]), 2
            )
            rows = np.maximum(self.n_samples - ((graph @ widths)[j] + (graph @ widths)[k]) / 2, 0)
            result[j, k] = result[k, j] = group_probabilities(
                rows * wilks[j, k], widths[j] * widths[k], n_pairs
            )
        return result

    def best_threshold(self) -> float:
        """The sampler's, raised as far as its own graph allows: it judges the other edges too."""
        if (~self._is_categorical).sum() < 2:
            return 0.5
        least, sampled = self._averaging.best_threshold(), self._averaging.probabilities.data
        return max(
            least, float(np.nextafter(sampled[sampled > least].min(initial=1), 0).clip(max=0.5))
        )

    def fit(self, alpha: float, precise: bool = False) -> JoinedFit:
        if alpha > 1:
            raise InputError(f"threshold is {alpha:g}. It is a probability: give one from 0 to 1.")
        graph = self._probabilities > alpha
        point = self._refit(alpha, graph, {})
        return self._refit(alpha, graph & ~self._overstated(point), point.nodes)

    def _refit(self, alpha: float, graph: Booleans, known: dict[int, NodeFit]) -> JoinedFit:
        def refit(j: int) -> NodeFit:
            support = np.flatnonzero(graph[j])
            if j in known and np.array_equal(known[j].regression.support, support):
                return known[j]
            return self.nodes[j].fit_on(support, alpha, self.tol)

        return self._checked(JoinedFit(alpha, self.each_node(refit, "Fitting the weights"), graph))

    def _overstated(self, point: JoinedFit) -> Booleans:
        """The edges that owe their place to the linearity of the tests.

        Those overstate coincidences of rare values, and take the curvature of strong couplings for
        further edges. Where the family's likelihood says much less than they do, or an edge is
        one of a few that are faint beside their neighbours, it must pay EBIC's price.
        """
        price = math.log(max(self.n_samples * self.n_variables, 2))
        tested = point.graph & self._is_discrete[:, np.newaxis] & ~self._is_categorical

        def statistics(j: int) -> Floats:
            return self.nodes[j].evidence(point.nodes[j], tested[j], 4 * price)

        both = np.zeros((len(tested), 2, len(tested)))
        for j, found in self.each_node(statistics, "Checking the edges").items():
            both[j] = found
        ends = np.add(tested, tested.T, dtype=int)
        own, linear = (both.transpose(1, 0, 2) + both.transpose(1, 2, 0)) / np.maximum(ends, 1)
        strongest = np.maximum.outer(linear.max(axis=1), linear.max(axis=1))
        is_weak = (ends > 0) & (own < price)
        is_faint = is_weak & (own < _FAINT * strongest)
        are_few = is_faint.sum() < _FEW * np.count_nonzero(ends)  # many are real, as among items
        return (is_weak & (own < _OVERSTATED * linear)) | (is_faint & are_few)

    def network(self, point: JoinedFit) -> Network:
        probabilities = sparse.csr_array(self._probabilities)
        return super().network(point).with_pair_statistics(probability=probabilities)

    def describe(self, point: JoinedFit) -> dict[str, Any]:
        return {
            "method": BayesianMethod.name,
            "threshold": point.alpha,
            "expected_false_edges": float((1 - self._probabilities[point.graph]).sum()) / 2,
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

    def method(self, data: Dataset, searching: bool = False) -> ExponentialAveraging:
        if data.log_exposure is not None:
            raise InputError('An exposure needs method="neighborhood". Use that, or drop it.')
        sampler = BayesianSpec(sweeps=self.sweeps, tol=self.tol, random_state=self.random_state)
        return ExponentialAveraging(data, sampler, self.family)

    def fit(self, data: Dataset) -> Fitted:
        return self.at_best_threshold(self.method(data), "expected Matthews correlation")
