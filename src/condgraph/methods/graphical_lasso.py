"""The graphical lasso as a `Method`."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import cg, eigsh

from condgraph.core.arrays import Floats
from condgraph.core.errors import (
    ConvergenceError,
    InputError,
    NoOptimumError,
    number_at_least,
    quoted,
)
from condgraph.core.protocols import Choice, Selector
from condgraph.covariance.model import PenalisedSolver
from condgraph.covariance.wide import round_up
from condgraph.methods.gaussian import Fit, GaussianMethod, ModelFit
from condgraph.methods.penalty import as_graph, as_pair_matrix
from condgraph.methods.sample import Sample
from condgraph.methods.spec import Fitted, Spec
from condgraph.runtime.memory import require_memory
from condgraph.selection import EBIC, descending
from condgraph.selection.named import scores_penalised_fits
from condgraph.solvers.glasso import Failure, Solution, solve_bounded
from condgraph.solvers.glasso.preview import Preview, preview
from condgraph.solvers.linalg.dense import is_definite

_PRECISE_GAP = 1e-9  # the gap at which edges stop changing, on the real tables tried
_PREVIEW_UP_TO = 48  # variables; beyond this, solving a third of the grid is as quick
_EXTREME_SD = 1e152  # its square is still a double
_KEPT_SD = 0.9  # of a common factor's
_TO_UNDO = "To undo: select='ebic' (--select ebic)."
_WIDEST, _MOST_PER_ROW = 3000, 10  # variables; small penalties are slow among more
_COMPARABLE_SCALES = 100  # the ratio of standard deviations beyond which one penalty cannot serve


class GraphicalLassoMethod(GaussianMethod):
    """Minimises <S, K> - log det K + alpha sum_jk weights_jk |K_jk|.

    S is the correlation matrix if `standardize`, and the covariance otherwise. `max_eigenvalue`
    bounds K on the same scale. With `searching`, as while a penalty is selected, the largest
    component that a very wide table may have is fixed, and otherwise it is what memory allows.
    """

    name = "graphical lasso"

    def __init__(self, sample: Sample, spec: "GraphicalLassoSpec", searching: bool = False) -> None:
        super().__init__(sample, spec, searching)
        covariance, self._ceiling = self.covariance, spec.max_eigenvalue
        self._weights = weights = spec.weights_for(covariance.names)
        if self._ceiling is not None:
            number_at_least(1e-300, self._ceiling, "max_eigenvalue", "it bounds the precision")
        if spec.penalize_diagonal and weights is not None and np.isinf(weights.diagonal()).any():
            raise InputError(
                "The diagonal of the penalty is infinite. Make it finite, or set "
                "penalize_diagonal=False."
            )
        if not spec.standardize:
            self.checked_sd(_EXTREME_SD)
        self._unit = np.sqrt(covariance.variances) if spec.standardize else 1 / covariance.scale

    @cached_property
    def _solver(self) -> PenalisedSolver:
        return self.covariance.glasso_solver(
            self._unit, self._weights, bool(self.spec.penalize_diagonal), self.searching
        )

    @cached_property
    def largest_alpha(self) -> float:
        weights = self._weights
        if weights is None or not len(free := np.flatnonzero(np.triu(weights == 0, 1))):
            return self._solver.largest_alpha
        # Unpenalised edges already explain part of each covariance; the rest sets the threshold.
        graph = as_graph(weights == 0, self.covariance.names)
        fit = cast(ModelFit, self.model(Fit(alpha=0.0, precision=graph)))
        explained = linalg.inv(fit.precision.to_scipy().toarray() * np.outer(fit.scale, fit.scale))
        excess = np.abs(self.covariance.matrix - explained) / np.outer(self._unit, self._unit)
        np.fill_diagonal(excess, 0)
        alpha = 1.001 * float((excess / np.where(weights > 0, weights, np.inf)).max())
        while alpha and not np.isin(self.fit(alpha, precise=True).pairs(), free).all():
            alpha *= 1.1  # a penalised diagonal weakens what they explain
        return alpha

    def fit(self, alpha: float, precise: bool = False) -> ModelFit:
        result = self._solver.solve(alpha, min(self.tol, _PRECISE_GAP) if precise else self.tol)
        if self._ceiling is not None:
            return self._bounded(alpha, self._ceiling, result)
        if precise and isinstance(result, Failure) and not result.unbounded:
            return self.fit(alpha)
        if isinstance(result, Failure):
            raise self._explain(result, alpha)
        return ModelFit.of(result, alpha, self.tol, advice=self._advice_on_units)

    def preview(self, alphas: Floats) -> Preview | None:
        """Estimates along a grid down from `largest_alpha`, if the problem is small and plain."""
        spec, covariance = self.spec, self.covariance
        is_plain = spec.standardize and not spec.penalize_diagonal
        is_plain = is_plain and self._weights is None and self._ceiling is None
        if not is_plain or len(covariance.names) > _PREVIEW_UP_TO:
            return None
        if (found := preview(covariance.shared_correlation, alphas)) is None:
            return None
        return found._replace(deviance=found.deviance + np.log(covariance.variances).sum())

    def _bounded(self, alpha: float, ceiling: float, free: Solution | Failure) -> ModelFit:
        """The fit under the spectral constraint, which is the `free` one if that obeys it."""
        unit, size = self._unit, len(self._unit)
        require_memory(size)
        active = isinstance(free, Failure)
        if not isinstance(free, Failure):
            scale = free.scale * unit
            active = not is_definite(
                -free.precision.to_scipy().toarray() * np.outer(scale, scale), ceiling
            )
        if active:
            matrix = self.covariance.matrix / np.outer(unit, unit)
            np.fill_diagonal(matrix, self.covariance.variances / unit**2)
            weights = np.ones((size, size)) if self._weights is None else self._weights
            penalty = np.multiply(alpha, weights, out=weights.copy(), where=weights < np.inf)
            if not self.spec.penalize_diagonal:
                np.fill_diagonal(penalty, 0)
            free = solve_bounded(matrix, penalty, ceiling, self.tol)
            if not isinstance(free, Failure):
                free = free._replace(
                    scale=free.scale / unit, log_det=free.log_det - 2 * float(np.log(unit).sum())
                )
        if isinstance(free, Failure):
            raise ConvergenceError(
                f"The graphical lasso reached a gap of {free.gap:.2g}, not {self.tol:g}, under "
                f"max_eigenvalue = {ceiling:g}. Use a smaller bound, or a larger penalty or tol."
            )
        note = f"The bound of {ceiling:g} on the precision's eigenvalues is active."
        fit = ModelFit.of(free, alpha, self.tol, advice=self._advice_on_units + (note,) * active)
        fit.certificate.update(max_eigenvalue=ceiling, constraint_active=active)
        return fit

    def describe(self, point: Fit) -> dict[str, Any]:
        return {
            "weighted_penalty": self._weights is not None,
            "standardize": bool(self.spec.standardize),
            "penalize_diagonal": bool(self.spec.penalize_diagonal),
        }

    @cached_property
    def _advice_on_units(self) -> tuple[str, ...]:
        if self.spec.standardize or self._weights is not None or not self.n_variables:
            return ()
        sd = np.where(self.covariance.constant, np.nan, self.covariance.sd)
        low, high = int(np.nanargmin(sd)), int(np.nanargmax(sd))
        if sd[high] <= _COMPARABLE_SCALES * sd[low]:
            return ()
        names = self.covariance.names
        return (
            f"The columns are on very different scales: standard deviations run from {sd[low]:.3g} "
            f"({quoted([names[low]])}) to {sd[high]:.3g} ({quoted([names[high]])}). One penalty is "
            "meaningless across such units. Use standardize=True, the default.",
        )

    def _explain(self, failure: Failure, alpha: float) -> Exception:
        working: float | None = round_up(
            max(failure.working_alpha, alpha * (self._weights is None))
        )
        where, remedy = f"at alpha = {alpha:g}", f"Use a larger penalty: alpha = {working:g} works."
        if self._weights is not None:
            where = "with these penalties"
            remedy = f"It has one if every pair's penalty is at least {working:g}."
            least = self._weights[~np.eye(len(self._weights), dtype=bool)].min()
            working = round_up(max(failure.working_alpha / least, alpha)) if least else None
        if failure.unbounded:
            return NoOptimumError(
                f"The graphical lasso has no optimum {where}: the covariance matrix is not "
                "positive definite, and the penalty is too small to make up for it, so the "
                f"objective is unbounded below. {remedy} Or repair the matrix with project=True "
                "(--project), or bound the precision with max_eigenvalue.",
                working,
            )
        reached = f" (best gap {failure.gap:.2g})" if math.isfinite(failure.gap) else ""
        return ConvergenceError(
            f"The graphical lasso could not certify an optimum {where} to tol = {self.tol:g}"
            f"{reached}: the problem is too close to singular. {remedy}"
        )


class _EBICKeepingFactor:
    """EBIC's fit, unless that would shrink a common factor away.

    A factor, such as the market, brings in all its edges at once. EBIC stops short of them, and
    the fit then understates the variance of any sum of the variables many times over.
    """

    def choose(self, method: Any) -> Choice:
        choice, covariance = EBIC().choose(method), method.covariance
        size, n_samples = len(covariance.names), method.sample.n_samples
        if not 2 < size <= min(_WIDEST, _MOST_PER_ROW * n_samples):
            return choice
        matrix = covariance.shared_correlation
        (variance,), vectors = eigsh(matrix, 1, which="LA", v0=np.cos(np.arange(size)), tol=1e-4)
        factor = vectors[:, 0] / np.sqrt(covariance.variances)

        def kept(fit: Any) -> float:
            """The factor's standard deviation in the fit, over that in the data."""
            own = factor / fit.scale
            return math.sqrt(own @ cg(fit.precision.to_scipy(), own)[0] / variance)

        by_chance = (1 + math.sqrt(size / n_samples)) ** 2  # noise's largest eigenvalue
        if variance < 2 * by_chance or 2 * by_chance * (before := kept(choice.point)) ** 2 > 1:
            return choice
        lost = f"EBIC's penalty keeps {before:.0%} of a strong common factor's standard deviation"
        if isinstance(fit := method.model(choice.point), ModelFit) and kept(fit) >= _KEPT_SD:
            advice = f"{lost}, so its graph was refitted with no penalty. {_TO_UNDO}"
            return Choice(fit, choice.selection, [*choice.advice, advice])
        fit = choice.point
        with suppress(NoOptimumError, ConvergenceError):  # the last optimum is the best there is
            for alpha in descending(0.8 * fit.alpha, 0.8):
                if kept(fit := method.fit(alpha)) >= _KEPT_SD:
                    break
        if fit is choice.point:
            return choice
        advice = (
            f"{lost}, so a smaller one was taken, which keeps {kept(fit):.0%}. The graph is dense; "
            f"the default method finds a sparser one. {_TO_UNDO}"
        )
        return Choice(fit, {"selector": "the variance of the common factor"}, [advice])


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

    def weights_for(self, names: tuple[str, ...]) -> Floats | None:
        """What multiplies the penalty, pair by pair."""
        given, what = self.penalty_weights, "penalty_weights"
        if np.ndim(self.alpha):
            if given is not None:
                raise InputError("Give a matrix as alpha or as penalty_weights, not as both.")
            given, what = self.alpha, "alpha"
        return None if given is None else as_pair_matrix(given, names, what)

    def method(self, data: Sample, searching: bool = False) -> GraphicalLassoMethod:
        return GraphicalLassoMethod(data, self, searching)

    def fit(self, data: Sample) -> Fitted:
        if scores_penalised_fits(self.select) and not data.treatment.corrects_noise:
            data = data.at_face_value()  # as qgraph counts the rows
        alpha = 1.0 if np.ndim(self.alpha) else self.alpha
        spec = replace(self, select=self.select or _EBICKeepingFactor())
        return spec.choose(alpha, self.method(data, searching=alpha is None))
