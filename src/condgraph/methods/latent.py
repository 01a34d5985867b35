"""The sparse-minus-low-rank program as a `Method`, whose penalty is the edges' alpha."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import ConvergenceError, InputError, NoOptimumError, number_at_least
from condgraph.core.protocols import AnyMethod, Choice, Selector
from condgraph.methods.gaussian import Fit, GaussianMethod, ModelFit
from condgraph.methods.latent_rank import (
    DENSEST,
    ENOUGH_DEVIANCE,
    EXTREME_SD,
    factor_cost,
    find_pilot,
    require_room,
)
from condgraph.methods.penalty import as_penalty
from condgraph.methods.sample import Sample
from condgraph.methods.spec import Fitted, Spec
from condgraph.runtime import progress
from condgraph.selection import descending
from condgraph.solvers.glasso import Failure
from condgraph.solvers.latent import Alternation, LatentSolver, Optimum
from condgraph.solvers.latent.factors import Decomposition, FactorSearch
from condgraph.solvers.linalg.sparse import Sparse

_MARGIN, _WIDEST = 1.07, 1.15  # a tuned beta, over the eigenvalue of the first factor left out
_MOST_TUNINGS = 5
_RATIO = 0.6
_DISCOUNT = 0.1  # the share of alpha that the pilot's edges pay
_POOR_OVERLAP = 0.6
_BETA_POWER = 0.25  # roughly how a tuned beta grows with alpha
_LEAST_BETA = 1e-6  # of the mean variance


@dataclass(frozen=True, eq=False, kw_only=True)
class LatentFit(ModelFit):
    """`precision` is the sparse part alone, and `log_det` that of the whole."""

    parts: Decomposition

    @property
    def rank(self) -> int:
        return len(self.parts.strengths)


class LatentMethod(GaussianMethod):
    """Minimises  <S, K - L> - log det(K - L) + alpha sum_{j != k} |K_jk| + beta tr L.

    beta is `rank_penalty`. Without one, each fit takes about the least beta that leaves `rank`
    factors, because that shrinks them least. `weights`, which are positive, multiply alpha pair by
    pair. In a search, a graph with a mean degree over 60 counts as having no fit.
    """

    name = "latent graphical lasso"

    def __init__(
        self,
        sample: Sample,
        spec: "LatentSpec",
        searching: bool,
        rank: int,
        weights: Floats | float,
    ) -> None:
        super().__init__(sample, spec, searching, rank=rank, weights=weights)
        self._beta = None if spec.rank_penalty is None else float(spec.rank_penalty)
        self._rank, standardize = rank, spec.standardize
        require_room(len(self.covariance.names))
        sd = np.ones(len(self.covariance.names)) if standardize else self.checked_sd(EXTREME_SD)
        self._matrix = self.covariance.correlation() * np.outer(sd, sd)
        self._scale = sd / np.sqrt(self.covariance.variances)
        self._solver, self._weights = LatentSolver(self._matrix), weights
        self._tuned: tuple[float, float] | None = None  # the last alpha and beta

    @cached_property
    def largest_alpha(self) -> float:
        # No covariance that the factors leave can be this large.
        parts = self._optimum(2 * float(np.abs(self._matrix / self._weights).max())).parts
        self._tuned = None
        return 1.01 * float(
            np.abs(np.triu((self._matrix - parts.common()) / self._weights, 1)).max()
        )

    def fit(self, alpha: float, precise: bool = False) -> LatentFit:
        parts, gap, steps = self._optimum(float(alpha))
        if self.searching and parts.precision.nnz > (DENSEST + 1) * len(self._matrix):
            raise NoOptimumError(f"The graph is too dense at alpha = {alpha:g}. Raise it.")
        return self._point(parts, alpha, {"duality_gap": gap, "tol": self.tol, "steps": steps})

    def _optimum(self, alpha: float) -> Optimum:
        if self._beta is None:
            result = self._tune(alpha)
        else:
            result = self._solver.solve(alpha * self._weights, self._beta, self.tol)
        if isinstance(result, Failure):
            raise self._explain(result, alpha)
        return result

    def _tune(self, alpha: float) -> Optimum | Failure:
        """Move beta towards the least value that leaves `rank` factors, within a bracket."""
        if self._tuned and self._tuned[0]:
            beta = self._tuned[1] * max(alpha / self._tuned[0], 0.01) ** _BETA_POWER
        else:
            beta = _MARGIN * self._entry(self._matrix - np.diag(self._matrix.diagonal()) / 2)
        low, high, tries, found = 0.0, math.inf, 0, None
        while found is None or (tries < _MOST_TUNINGS and high > _WIDEST * low):
            result, tries = self._solver.solve(alpha * self._weights, beta, self.tol), tries + 1
            if isinstance(result, Failure):
                if beta > alpha * len(self._matrix):  # so large that it has no effect
                    return found or result
                low, beta = beta, min(4 * beta, math.sqrt(beta * high))
                continue
            entry = self._entry(result.parts.unexplained(self._matrix))
            if len(result.parts.strengths) > self._rank:
                low = beta
            else:
                high, found = beta, result
                if beta <= _WIDEST * entry:
                    break
            beta = _MARGIN * entry if low < _MARGIN * entry < high else math.sqrt(low * high)
            beta = beta or high / 2
        self._tuned = alpha, high
        return found

    def _entry(self, unexplained: Floats) -> float:
        """The beta below which one more factor would enter, if the graph stayed as it is."""
        index = len(unexplained) - 1 - self._rank
        value = linalg.eigvalsh(unexplained, subset_by_index=(index, index))[0]
        return max(float(value), _LEAST_BETA * float(self._matrix.diagonal().mean()))

    def refit(self, point: Any) -> LatentFit:
        """Maximum likelihood with this point's graph and rank. It is a local maximum."""
        alternation = Alternation(FactorSearch(self._matrix, point.rank))
        parts = alternation.refit(point.parts, point.precision, ENOUGH_DEVIANCE / self.n_samples)
        if parts is None:
            raise NoOptimumError("The likelihood has no maximum on this graph. Raise alpha.")
        return replace(self._point(parts, point.alpha, point.certificate), refitted=True)

    model = refit

    def deviance(self, point: Any) -> float:
        """With the charge for the factors, since a criterion counts only the edges."""
        return super().deviance(point) + factor_cost(point.rank, self.n_variables, self.n_samples)

    def scorer(self, held_out: Dataset) -> Callable[[LatentFit], float]:
        score = super().scorer(held_out)

        def of_whole(point: LatentFit) -> float:
            loadings = point.parts.loadings()
            whole = point.parts.precision.toarray() - loadings @ loadings.T
            return score(replace(point, precision=Sparse.from_dense(whole)))

        return of_whole

    def describe(self, point: Any) -> dict[str, Any]:
        return {
            "rank": point.rank,
            "rank_penalty": point.parts.rank_penalty,
            "standardize": bool(self.spec.standardize),
            "weighted_penalty": bool(np.ndim(self._weights)),
        }

    def _parameters(self, point: Fit) -> dict[str, Floats]:
        parts = cast(LatentFit, point).parts
        loadings = parts.loadings() / np.sqrt(parts.precision.diagonal())[:, np.newaxis]
        loadings *= np.where(loadings.sum(axis=0) < 0, -1, 1)  # a factor's sign is arbitrary
        return {"loadings": loadings}

    def _point(self, parts: Decomposition, alpha: float, certificate: dict[str, Any]) -> LatentFit:
        loadings, log_det = parts.loadings(), parts.log_det + 2 * float(np.log(self._scale).sum())
        fit = parts.precision.multiply(self._matrix).sum()
        fit -= np.vdot(loadings, self._matrix @ loadings)
        return LatentFit(
            alpha=alpha,
            precision=Sparse.from_scipy(parts.precision),
            deviance=float(fit) - log_det,
            certificate=certificate,
            scale=self._scale,
            log_det=log_det,
            parts=parts,
        )

    def _explain(self, failure: Failure, alpha: float) -> Exception:
        where = f"at alpha = {alpha:g}"
        where += "" if self._beta is None else f" and rank_penalty = {self._beta:g}"
        if failure.unbounded:
            return NoOptimumError(
                f"The latent graphical lasso has no optimum {where}: the covariance matrix is not "
                "positive definite, and the penalties are too small to make up for it, so the "
                "objective is unbounded below. Raise both, or leave them out to have them chosen."
            )
        reached = f" (best gap {failure.gap:.2g})" if math.isfinite(failure.gap) else ""
        return ConvergenceError(
            f"The latent graphical lasso could not certify an optimum {where} to tol = "
            f"{self.tol:g}{reached}: the problem is too close to singular. Raise the penalties."
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class LatentSpec(Spec):
    """The options of `LatentGraphicalLasso`."""

    name = "latent"

    select: Selector | None = None
    rank_penalty: float | None = None
    standardize: bool = True
    refit_weights: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        beta, hint = self.rank_penalty, "or leave it out to have it chosen"
        if beta is not None and not number_at_least(0, beta, "rank_penalty", hint):
            raise InputError(
                "rank_penalty is 0, so hidden factors would cost nothing and explain everything. "
                f"Give a positive number, {hint}."
            )

    def method(self, data: Sample, searching: bool = False) -> LatentMethod:
        rank = find_pilot(data).rank if self.rank_penalty is None else 0
        return LatentMethod(data, self, searching, rank, 1.0)

    def fit(self, data: Sample) -> Fitted:
        alpha = None if self.alpha is None else as_penalty(self.alpha)
        is_adaptive = alpha is None and self.select is None
        if self.rank_penalty is not None and not is_adaptive:
            return self.choose(alpha, self.method(data))
        pilot, names = find_pilot(data), data.covariance.names
        found: dict[str, Any] = {"ranks": [*pilot.scores], "rank_scores": [*pilot.scores.values()]}
        spec, weights = self, cast(Floats | float, 1.0)
        if is_adaptive:  # with one penalty for all pairs, shrinking true edges calls in false ones
            spec = replace(self, select=_Agreement(pilot.pairs))
            weights = _discounts(pilot.pairs, len(names))
            pairs = [[names[j] for j in divmod(pair, len(names))] for pair in pilot.pairs.tolist()]
            found |= {"discount": _DISCOUNT, "discounted_pairs": pairs}
        network, method = spec.choose(alpha, LatentMethod(data, self, False, pilot.rank, weights))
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
