"""Each method's options."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import ConvergenceError, InputError, NoOptimumError, number_at_least
from condgraph.core.network import Network
from condgraph.core.protocols import AnyMethod
from condgraph.methods.bayesian import BayesianMethod
from condgraph.methods.exponential import ExponentialMethod
from condgraph.methods.family import Family
from condgraph.methods.gaussian import Fit, GaussianMethod
from condgraph.methods.graphical_lasso import GraphicalLassoMethod
from condgraph.methods.latent import LatentMethod, as_rank_penalty
from condgraph.methods.latent_rank import find_pilot
from condgraph.methods.latent_thresholding import ThresholdingMethod
from condgraph.methods.neighborhood import NeighborhoodMethod
from condgraph.methods.penalty import as_graph, as_pair_matrix, as_penalty
from condgraph.methods.sample import Sample
from condgraph.methods.spec import Fitted, Spec
from condgraph.methods.stepwise import StepwiseMethod
from condgraph.runtime import progress
from condgraph.selection import EBIC, Choice, Selector
from condgraph.selection.named import scores_penalised_fits
from condgraph.selection.search import descending

_BACKWARD_SHARES = (0.5, 1.0)  # of the forward threshold, as in the method's own R package
_RATIO = 0.6
_DISCOUNT = 0.1  # the share of alpha that the pilot's edges pay
_POOR_OVERLAP = 0.6


def as_threshold(value: Any, name: str = "threshold") -> float:
    return number_at_least(0, value, name, "or leave it out to have it chosen")


@dataclass(frozen=True, eq=False, kw_only=True)
class BayesianSpec(Spec):
    """The options of `BayesianGGM`, whose threshold is `alpha`."""

    name = "bayesian"
    default_correlation = "auto"

    sweeps: int = 100
    tol: float = 1e-6

    def method(self, data: Sample, searching: bool = False) -> BayesianMethod:
        seed = self.random_state
        return BayesianMethod(data, sweeps=self.sweeps, random_state=seed, tol=self.tol)

    def fit(self, data: Sample) -> Fitted:
        method = self.method(data)
        if self.alpha is not None:
            return self.choose(as_threshold(self.alpha), method)
        network = self.choose(method.best_threshold(), method).network
        selection = {"selector": "expected Matthews correlation"}
        return Fitted(network.with_info(selection=selection), method)


@dataclass(frozen=True, eq=False, kw_only=True)
class GraphicalLassoSpec(Spec):
    """The options of `GraphicalLasso`."""

    name = "glasso"

    select: Selector | None = None
    standardize: bool = True
    penalty_weights: Any = None
    penalize_diagonal: bool = False
    max_eigenvalue: float | None = None
    refit_weights: bool = False
    tol: float = 1e-6

    @classmethod
    def default_selector(cls, has_rows: bool) -> str:
        return "ebic"

    def method(self, data: Sample, searching: bool = False) -> GraphicalLassoMethod:
        given, what = self.penalty_weights, "penalty_weights"
        if np.ndim(self.alpha):
            if given is not None:
                raise InputError("Give a matrix as alpha or as penalty_weights, not as both.")
            given, what = self.alpha, "alpha"
        return GraphicalLassoMethod(
            data,
            weights=None if given is None else as_pair_matrix(given, data.covariance.names, what),
            standardize=self.standardize,
            penalize_diagonal=self.penalize_diagonal,
            max_eigenvalue=self.max_eigenvalue,
            tol=self.tol,
        )

    def fit(self, data: Sample) -> Fitted:
        if scores_penalised_fits(self.select) and not data.treatment.corrects_noise:
            data = data.at_face_value()  # as qgraph counts the rows
        return self.choose(1.0 if np.ndim(self.alpha) else self.alpha, self.method(data))


@dataclass(frozen=True, eq=False, kw_only=True)
class NodewiseSpec(Spec):
    """The options of `NeighborhoodSelection` that every family has."""

    name = "neighborhood"

    select: Selector | None = None
    rule: str = "and"
    refit_weights: bool | None = None
    tol: float = 1e-6

    def refits(self, on_path: bool) -> bool:
        """Unless `refit_weights` says otherwise, the weights are those that the selector scored."""
        if self.refit_weights is None and not on_path:
            return isinstance(self.select, EBIC) and self.select.refit
        return bool(self.refit_weights)


@dataclass(frozen=True, eq=False, kw_only=True)
class NeighborhoodSpec(NodewiseSpec):
    """The options of `NeighborhoodSelection` in the Gaussian family."""

    radius: float | None = None

    @classmethod
    def default_selector(cls, has_rows: bool) -> str:
        return "ebic"

    def method(self, data: Sample, searching: bool = False) -> NeighborhoodMethod:
        return NeighborhoodMethod(
            data,
            rule=self.rule,
            radius=self.radius,
            searching=searching,
            tol=self.tol,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class ExponentialSpec(NodewiseSpec):
    """The options of `NeighborhoodSelection` in the other families."""

    families = ("ising", "potts", "poisson", "mixed")

    family: str
    standardize: bool = True
    coding: str = "symmetric"
    counts: str = "free"
    max_count: int | None = None

    @classmethod
    def default_selector(cls, has_rows: bool) -> EBIC:
        return EBIC(gamma=0.25)

    def method(self, data: Dataset, searching: bool = False) -> ExponentialMethod:
        return ExponentialMethod(
            data,
            Family.of(data, self.family, self.coding, self.counts, self.max_count),
            rule=self.rule,
            standardize=self.standardize,
            tol=self.tol,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class StepwiseSpec(Spec):
    """The options of `StepwiseGGM`, whose forward threshold is `alpha`."""

    name = "stepwise"

    select: Selector | None = None
    backward: float | None = None
    max_degree: int | None = None
    tol: float = 1e-6

    @classmethod
    def default_selector(cls, has_rows: bool) -> str:
        return "cv" if has_rows else "ebic"

    def method(
        self, data: Sample, searching: bool = False, backward_share: float | None = None
    ) -> StepwiseMethod:
        return StepwiseMethod(
            data,
            backward=self.backward or 0,
            backward_share=backward_share,
            max_degree=self.max_degree,
            sparse_only=searching,
            tol=self.tol,
        )

    def fit(self, data: Sample) -> Fitted:
        if self.alpha is None:
            shares = _BACKWARD_SHARES if self.backward is None else [None]
            return self.choose(None, *(self.method(data, True, share) for share in shares))
        forward, method = as_threshold(self.alpha, "forward"), self.method(data)
        if (self.backward or 0) > forward:
            raise InputError(
                f"backward ({self.backward:g}) is above forward ({forward:g}), so edges would be "
                "removed as soon as they were added. Make it smaller, such as half of forward."
            )
        return self.choose(forward, method)

    def refits(self, on_path: bool) -> bool:
        return not on_path


@dataclass(frozen=True, eq=False, kw_only=True)
class LatentSpec(Spec):
    """The options of `LatentGraphicalLasso`."""

    name = "latent"

    select: Selector | None = None
    rank_penalty: float | None = None
    standardize: bool = True
    refit_weights: bool = False
    tol: float = 1e-6

    def method(self, data: Sample, searching: bool = False) -> LatentMethod:
        rank = find_pilot(data).rank if self.rank_penalty is None else 0
        return self._method(data, rank=rank, sparse_only=searching)

    def _method(self, data: Sample, **more: Any) -> LatentMethod:
        return LatentMethod(
            data, rank_penalty=self.rank_penalty, standardize=self.standardize, tol=self.tol, **more
        )

    def fit(self, data: Sample) -> Fitted:
        alpha = None if self.alpha is None else as_penalty(self.alpha)
        is_adaptive = alpha is None and self.select is None
        if self.rank_penalty is not None and as_rank_penalty(self.rank_penalty) and not is_adaptive:
            return self.choose(alpha, self._method(data))
        pilot, names = find_pilot(data), data.covariance.names
        found: dict[str, Any] = {"ranks": [*pilot.scores], "rank_scores": [*pilot.scores.values()]}
        spec, more = self, {}
        if is_adaptive:  # with one penalty for all pairs, shrinking true edges calls in false ones
            spec = replace(self, select=_Agreement(pilot.pairs))
            more = {"weights": _discounts(pilot.pairs, len(names))}
            pairs = [[names[j] for j in divmod(pair, len(names))] for pair in pilot.pairs.tolist()]
            found |= {"discount": _DISCOUNT, "discounted_pairs": pairs}
        network, method = spec.choose(alpha, self._method(data, rank=pilot.rank, **more))
        selection = {**(network.report.selection or {}), **found}
        return Fitted(network.with_info(selection=selection), method)


def _discounts(pairs: Integers, size: int) -> Floats:
    weights = np.ones((size, size))
    weights.flat[pairs] = _DISCOUNT
    return np.minimum(weights, weights.T)


@dataclass(frozen=True)
class _Agreement:
    """Chooses the least alpha whose graph overlaps most with `pairs`, by Dice's coefficient."""

    pairs: Integers

    def choose(self, method: AnyMethod) -> Choice:
        fits: dict[float, tuple[float, int]] = {}  # each alpha's overlap and edges
        agreement = -1.0
        for alpha in descending(method.largest_alpha, _RATIO):
            try:
                with progress.step(f"Choosing the penalty: trying {alpha:.3g}"):
                    point = method.fit(alpha)
            except (NoOptimumError, ConvergenceError):
                if not fits:
                    raise
                break
            total = len(self.pairs) + point.n_edges
            overlap = 2 * float(np.isin(point.pairs(), self.pairs).sum()) / total if total else 1.0
            fits[alpha] = overlap, point.n_edges
            if overlap >= agreement:
                agreement, best = overlap, point
            elif point.n_edges > len(self.pairs):
                break

        scores, n_edges = zip(*fits.values(), strict=True)
        selection: dict[str, Any] = {
            "selector": "agreement with an unshrunk fit",
            "alphas": list(fits),
        }
        selection |= {"n_edges": list(n_edges), "scores": list(scores)}
        advice = (
            f"At best, this graph overlaps by {agreement:.0%} with that of an unpenalised search. "
            "The data do not clearly separate edges from hidden factors, so trust only the "
            "strongest edges."
        )
        return Choice(best, selection, [advice] if agreement < _POOR_OVERLAP else [])


@dataclass(frozen=True, eq=False, kw_only=True)
class ThresholdingSpec(Spec):
    """The options of `LatentThresholding`, whose threshold is `alpha`."""

    name = "latent-thresholding"

    standardize: bool = True

    def method(self, data: Sample, searching: bool = False) -> ThresholdingMethod:
        return ThresholdingMethod(data, standardize=self.standardize)

    def fit(self, data: Sample) -> Fitted:
        method = self.method(data)
        if self.alpha is not None:
            return self.choose(as_threshold(self.alpha), method)
        network = self.choose(method.best_threshold(), method).network
        selection = {"selector": "separation from noise and factors"}
        return Fitted(network.with_info(selection=selection), method)

    def joint_model(self, sample: Sample, network: Network) -> Network:
        method = self.method(sample)
        return method.network(method.model(method.fit(0.0)))


@dataclass(frozen=True, eq=False, kw_only=True)
class GivenGraphSpec(Spec):
    """The options of `refit_network`."""

    name = "given"

    graph: Any = None
    tol: float = 1e-10

    def fit(self, data: Sample) -> Fitted:
        if self.alpha is not None:
            raise InputError("A given graph is fitted with no penalty. Drop alpha.")
        method = GaussianMethod(data, tol=self.tol)
        graph = as_graph(self.graph, data.covariance.names)
        return Fitted(method.network(method.fit_graph(graph)), method)


@dataclass(frozen=True, eq=False, kw_only=True)
class TestsSpec(Spec):
    """The options of `significant_network`, whose false discovery rate is `alpha`."""

    name = "tests"
    default_correlation = "auto"

    alpha: float = 0.05
    test: str = "auto"

    def fit(self, data: Sample) -> Fitted:
        from condgraph.inference.pvalues import check_rate, pvalue_table

        fdr, method = check_rate(self.alpha), GaussianMethod(data)
        table = pvalue_table(data, self.test, None, self.random_state)
        passed = table[table["qvalue"] <= fdr]
        graph = as_graph(passed, data.covariance.names)
        fit = method.model(Fit(alpha=0.0, precision=graph, advice=table.attrs["advice"]))
        tests = {key: table.attrs[key] for key in ("test", "standard_errors")} | {"fdr": fdr}
        network = method.network(fit).with_statistics(passed)
        return Fitted(
            network.with_info(method="tests of partial correlations", pvalues=tests), method
        )
