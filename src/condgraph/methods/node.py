"""One variable's regression on the others, as something that a selector can tune by itself."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.solvers.glm.families import FINITE, Response, evaluate
from condgraph.solvers.glm.newton import predict
from condgraph.solvers.glm.regression import Design, Regression, gather, polish, regress

# A search compares deviances, which gradients of this many standard errors barely change.
_SEARCH_ERRORS, _SEARCH_STEPS = 0.04, 40
_STEPS, _ROUNDS = 120, 30
# A refit keeps this much penalty, in rows per degree of freedom. It is far too little to bias an
# ordinary edge, and keeps the weight finite where the data separate perfectly.
_REFIT_ROWS = 0.25
_COVARIATE_ROWS = 0.05  # the same for all the covariates together, as where a batch has no events


class NodeFit(NamedTuple):
    """One variable's regression at one penalty, or its refit on the predictors chosen there."""

    alpha: float
    regression: Regression
    degrees_of_freedom: Integers  # of each predictor
    refitted: bool
    whole: Regression  # with the covariates, which `regression` holds at their means

    @property
    def n_edges(self) -> int:
        return len(self.regression.support)


class Node:
    """One variable's penalised regression on the others, with the methods that a selector needs.

    Predictor v is penalised by alpha x `unit[v]`, which is infinite for the node itself. Where
    `nonpositive[v]`, its coefficient may not be positive. One further group in the design holds
    covariates, which every fit is adjusted for.
    """

    def __init__(
        self,
        design: Design,
        response: Response,
        kind: str,
        intercept: Floats,
        unit: Floats,
        nonpositive: Booleans,
        n_samples: float,
    ) -> None:
        self.design, self.response, self.kind, self.n_samples = design, response, kind, n_samples
        self._adjusting = np.full(len(design.edges) - 1 - len(unit), _COVARIATE_ROWS / n_samples)
        self._unit, self._nonpositive = unit, np.append(nonpositive, self._adjusting < 0)
        self._freedom = len(intercept) * np.diff(design.edges)[: len(unit)]
        self._excluded = np.full(len(unit), np.inf)
        self._refit_unit = _REFIT_ROWS * self._freedom / n_samples
        self.n_variables = int(np.isfinite(unit).sum()) + 1
        self._intercept, self._least_unit = intercept, float(unit.min())
        self._search_tolerance = _SEARCH_ERRORS / math.sqrt(n_samples)
        self._last: Regression | None = None
        self._last_refit: NodeFit | None = None

    @cached_property
    def empty(self) -> Regression:
        """The regression on the intercept and the covariates alone."""
        none, size = np.empty(0, np.intp), len(self._nonpositive)
        coef = self._intercept[:, np.newaxis].copy()
        start = Regression(none, coef, np.zeros(size), 0.0, 0.0, self._intercept)
        # Rounding in a count's gradient grows with its mean, in standard deviations.
        level = self.response.mean / self.response.scale if self.kind == "count" else 0
        tolerance = max(1e-8 if len(self._adjusting) else 1e-10, 1e-12 * level)
        return self._certified(self._excluded, start, tolerance)

    @cached_property
    def largest_alpha(self) -> float:
        """The smallest penalty at which no predictor enters."""
        return float((self.empty.entry[: len(self._unit)] / self._unit).max()) * (1 + 1e-9)

    @cached_property
    def dispersion(self) -> float:
        """How much more a count varies than a Poisson variable would, by Pearson's statistic."""
        if self.kind != "count":
            return 1.0
        response = self.response
        residual, curvature, _ = self._evaluate(self.design, response, self.empty)
        return max(float(np.sum(residual[0] ** 2 / np.maximum(curvature, 1e-300))), 1.0)

    def fit(self, alpha: float, precise: bool = False) -> NodeFit:
        """Fit from the last fit, accurately enough to compare penalties, with no certificate."""
        tolerance = alpha * self._least_unit / 30  # finds the predictors to a third of a grid step
        if precise:
            tolerance = min(tolerance, self._search_tolerance / 5)
        start = self._last or self.empty
        self._last = found = self._regress(self._penalty(alpha), start, tolerance, _SEARCH_STEPS)
        return self._point(alpha, found)

    def solve(self, alpha: float, tolerance: float, start: NodeFit | None = None) -> NodeFit:
        """Fit until the optimality (KKT) conditions hold to `tolerance`."""
        first = start.whole if start else self.empty
        return self._point(alpha, self._certified(self._penalty(alpha), first, tolerance))

    def refit(self, point: NodeFit) -> NodeFit:
        """The nearly unpenalised fit on a point's predictors, accurate enough for a search."""
        last, support = self._last_refit, point.regression.support
        if last is None or last.regression.support.tobytes() != support.tobytes():
            last = self._last_refit = self.moved(
                (last or point)._replace(alpha=point.alpha), support
            )
        return last

    def moved(self, start: NodeFit, support: Integers) -> NodeFit:
        """The nearly unpenalised fit on these predictors, to a small part of a standard error."""
        penalty, tolerance = self._refit_penalty(support), self._search_tolerance
        found = self._regress(penalty, start.whole, tolerance, _SEARCH_STEPS, fixed_support=True)
        return self._point(start.alpha, found, refitted=True)

    def screen(self, errors: float) -> NodeFit:
        """The refit on what a scaled lasso keeps, whose penalty is this many standard errors."""
        found, weights = self._last or self.empty, self.response.weights
        limit = (np.sqrt(self._freedom) + errors - 1) / math.sqrt(self.n_samples)
        limit[np.isinf(self._unit)] = np.inf
        for _ in range(1 if self._last else 2):
            residual = self._evaluate(self.design, self.response, found)[0]
            variance = np.sum(residual**2 / np.maximum(weights, 1e-300)) / len(residual)
            sd = max(math.sqrt(variance), 0.1)
            found = self._regress(sd * limit, found, 3 * self._search_tolerance, _SEARCH_STEPS)
        self._last, point = found, self._point(0.0, found)
        return self.moved(point, point.regression.support)

    def shrink_refits(self, factor: float) -> None:
        """Multiply the trace of penalty that a refit keeps."""
        self._refit_unit *= factor

    def fit_on(self, support: Integers, alpha: float, tolerance: float) -> NodeFit:
        """The nearly unpenalised fit on these predictors, solved to `tolerance`."""
        found = self._certified(self._refit_penalty(support), self.empty, tolerance)
        return self._point(alpha, found, refitted=True)

    def deviance(self, point: NodeFit) -> float:
        """Minus twice the log likelihood, up to a constant, divided by the dispersion."""
        loss = point.regression.loss
        if self.kind == "continuous":  # its variance is estimated too
            return self.n_samples * math.log(max(2 * loss, 1e-12))
        return 2 * self.n_samples * (loss - self.empty.loss) / self.dispersion

    def least_deviance(self, refit: bool) -> float:
        return -math.inf

    def held_out_loss(self, design: Design, response: Response, point: NodeFit) -> float:
        """The mean loss of a fit on other rows, divided by the dispersion."""
        return self._evaluate(design, response, point.whole)[2] / self.dispersion

    def _point(self, alpha: float, whole: Regression, refitted: bool = False) -> NodeFit:
        shown = whole
        if len(self._adjusting):
            support = whole.support[whole.support < len(self._unit)]
            width = 1 + self._freedom[support].sum() // len(whole.coef)
            shown = whole._replace(support=support, coef=whole.coef[:, :width])
        return NodeFit(alpha, shown, self._freedom[shown.support], refitted, whole)

    def _refit_penalty(self, support: Integers) -> Floats:
        penalty = self._excluded.copy()
        penalty[support] = self._refit_unit[support]
        return penalty

    def _penalty(self, alpha: float) -> Floats:
        return max(alpha, 1e-300) * self._unit  # zero would not keep the node out of its own fit

    def _certified(self, penalty: Floats, start: Regression, tolerance: float) -> Regression:
        for _ in range(_ROUNDS):
            start = self._regress(penalty, start, tolerance)
            if not start.violation > tolerance:
                return start
            if self.response.family == FINITE:
                whole = np.append(penalty, self._adjusting)
                start = polish(self.design, self.response, whole, start, tolerance)
        return self._regress(penalty, start, tolerance)

    def _regress(
        self,
        penalty: Floats,
        start: Regression,
        tolerance: float,
        steps: int = _STEPS,
        fixed_support: bool = False,
    ) -> Regression:
        design, response, signs = self.design, self.response, self._nonpositive
        penalty = np.concatenate((penalty, self._adjusting))
        return regress(design, response, penalty, signs, start, tolerance, steps, fixed_support)

    @staticmethod
    def _evaluate(
        design: Design, response: Response, fit: Regression
    ) -> tuple[Floats, Floats, float]:
        """Each row's weighted gradient and curvature, and the mean loss."""
        eta = natural(design, response, fit)
        residual, curvature = np.empty(eta.shape), np.empty(eta.shape[1])
        return residual, curvature, evaluate(response, eta, residual, curvature, np.empty(len(eta)))


def natural(design: Design, response: Response, fit: Regression) -> Floats:
    """Each row's natural parameters, K x n."""
    eta = np.empty(response.statistics.shape)
    predict(fit.coef, gather(design, fit)[0], response.offset, eta)
    return eta
