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


class NodeFit(NamedTuple):
    """One variable's regression at one penalty, or its refit on the predictors chosen there."""

    alpha: float
    regression: Regression
    degrees_of_freedom: Integers  # of each predictor
    refitted: bool = False

    @property
    def n_edges(self) -> int:
        return len(self.regression.support)


class Node:
    """One variable's penalised regression on the others, with the methods that a selector needs.

    Predictor v is penalised by alpha x `unit[v]`, which is infinite for the node itself. Where
    `nonpositive[v]`, its coefficient may not be positive.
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
        self._unit, self._nonpositive = unit, nonpositive
        self._freedom = len(intercept) * (design.edges[1:] - design.edges[:-1])
        self._excluded = np.full(len(unit), np.inf)
        self._refit_unit = _REFIT_ROWS * self._freedom / n_samples
        self.n_variables = int(np.isfinite(unit).sum()) + 1
        self._intercept, self._least_unit = intercept, float(unit.min())
        self._search_tolerance = _SEARCH_ERRORS / math.sqrt(n_samples)
        self._last: Regression | None = None
        self._last_refit: NodeFit | None = None

    @cached_property
    def _empty(self) -> Regression:
        """The regression on the intercept alone."""
        none, size = np.empty(0, np.intp), len(self._unit)
        coef = self._intercept[:, np.newaxis].copy()
        start = Regression(none, coef, np.zeros(size), 0.0, 0.0, self._intercept)
        # Rounding in a count's gradient grows with its mean, in standard deviations.
        level = self.response.mean / self.response.scale if self.kind == "count" else 0
        return self._certified(self._excluded, start, max(1e-10, 1e-12 * level))

    @cached_property
    def largest_alpha(self) -> float:
        """The smallest penalty at which no predictor enters."""
        return float((self._empty.entry / self._unit).max()) * (1 + 1e-9)

    @cached_property
    def dispersion(self) -> float:
        """How much more a count varies than a Poisson variable would, by Pearson's statistic."""
        if self.kind != "count":
            return 1.0
        response = self.response
        residual, curvature, _ = self._evaluate(self.design, response, self._empty)
        return max(float(np.sum(residual[0] ** 2 / np.maximum(curvature, 1e-300))), 1.0)

    def fit(self, alpha: float, precise: bool = False) -> NodeFit:
        """Fit from the last fit, accurately enough to compare penalties, with no certificate."""
        tolerance = alpha * self._least_unit / 30  # finds the predictors to a third of a grid step
        if precise:
            tolerance = min(tolerance, self._search_tolerance / 5)
        start = self._last or self._empty
        self._last = found = self._regress(self._penalty(alpha), start, tolerance, _SEARCH_STEPS)
        return NodeFit(alpha, found, self._freedom[found.support])

    def solve(self, alpha: float, tolerance: float, start: Regression | None = None) -> NodeFit:
        """Fit until the optimality (KKT) conditions hold to `tolerance`."""
        found = self._certified(self._penalty(alpha), start or self._empty, tolerance)
        return NodeFit(alpha, found, self._freedom[found.support])

    def refit(self, point: NodeFit) -> NodeFit:
        """The nearly unpenalised fit on a point's predictors, accurate enough for a search."""
        last, found = self._last_refit, point.regression
        if last is None or last.regression.support.tobytes() != found.support.tobytes():
            start, penalty = last.regression if last else found, self._refit_penalty(found.support)
            found = self._regress(
                penalty, start, self._search_tolerance, _SEARCH_STEPS, fixed_support=True
            )
            last = self._last_refit = NodeFit(point.alpha, found, point.degrees_of_freedom, True)
        return last

    def fit_on(self, support: Integers, alpha: float, tolerance: float) -> NodeFit:
        """The nearly unpenalised fit on these predictors, solved to `tolerance`."""
        found = self._certified(self._refit_penalty(support), self._empty, tolerance)
        return NodeFit(alpha, found, self._freedom[found.support], refitted=True)

    def evidence(self, point: NodeFit, tested: Booleans, plenty: float) -> Floats:
        """The likelihood ratio statistics of a refit's `tested` predictors, by variable.

        The first row is in the node's own family, and the second by least squares. The node and
        those predictors have one statistic each. Wald's statistic stands in where it is `plenty`.
        """
        result, found = np.zeros((2, len(tested))), point.regression
        if not tested.any():
            return result
        rows, bounds = gather(self.design, found)
        weights, own = self.response.weights, self.response.statistics[0]
        curvature = self._evaluate(self.design, self.response, found)[1]
        ridge = 1e-9 * np.eye(len(rows))
        inverse = np.linalg.inv((rows * weights) @ rows.T + ridge)
        slopes = inverse @ (rows @ (weights * own))
        left = max(weights @ (own - slopes @ rows) ** 2, 1e-12)
        linear = self.n_samples * np.log1p(slopes**2 / (left * inverse.diagonal()))
        variances = np.linalg.inv((rows * curvature) @ rows.T + ridge).diagonal()
        wald = self.n_samples * found.coef[0] ** 2 / variances
        for k, at in zip(found.support, bounds[1:], strict=False):
            if not tested[k]:
                continue
            result[:, k] = wald[at], linear[at]
            if wald[at] < min(plenty, linear[at]):
                penalty = self._refit_penalty(found.support[found.support != k])
                without = self._regress(penalty, found, self._search_tolerance, _SEARCH_STEPS, True)
                result[0, k] = 2 * self.n_samples * (without.loss - found.loss)
        return result

    def deviance(self, point: NodeFit) -> float:
        """Minus twice the log likelihood, up to a constant, divided by the dispersion."""
        loss = point.regression.loss
        if self.kind == "continuous":  # its variance is estimated too
            return self.n_samples * math.log(max(2 * loss, 1e-12))
        return 2 * self.n_samples * (loss - self._empty.loss) / self.dispersion

    def least_deviance(self, refit: bool) -> float:
        return -math.inf

    def held_out_loss(self, design: Design, response: Response, point: NodeFit) -> float:
        """The mean loss of a fit on other rows, divided by the dispersion."""
        return self._evaluate(design, response, point.regression)[2] / self.dispersion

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
                start = polish(self.design, self.response, penalty, start, tolerance)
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
        return regress(design, response, penalty, signs, start, tolerance, steps, fixed_support)

    @staticmethod
    def _evaluate(
        design: Design, response: Response, fit: Regression
    ) -> tuple[Floats, Floats, float]:
        """Each row's weighted gradient and curvature, and the mean loss."""
        eta, residual = np.empty((2, *response.statistics.shape))
        predict(fit.coef, gather(design, fit)[0], response.offset, eta)
        curvature = np.empty(eta.shape[1])
        return residual, curvature, evaluate(response, eta, residual, curvature, np.empty(len(eta)))
