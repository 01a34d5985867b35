"""The penalised vector autoregression: its two penalties, and its networks."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats
from condgraph.core.errors import ConvergenceError, NoOptimumError, number_at_least
from condgraph.core.gaussian import gaussian_model
from condgraph.core.network import Network
from condgraph.methods.graphical_lasso import GraphicalLassoSpec
from condgraph.methods.sample import Sample
from condgraph.methods.temporal import lagged_networks
from condgraph.selection import EBIC
from condgraph.solvers.graphical_var import (
    LaggedCovariance,
    fit_slopes,
    gap_for,
    solve_graphical_var,
)

NAME = "graphical VAR"
_SEARCH_TOL = 1e-5
_FORBIDDEN = 1e30  # a penalty


class _Slopes(NamedTuple):
    alpha: float
    values: Floats

    @property
    def n_edges(self) -> int:
        return int(np.count_nonzero(self.values))

    @property
    def n_parameters(self) -> int:
        return self.n_edges


class _LagLikelihood:
    """The lagged effects at a fixed precision, as a selector sees them."""

    def __init__(self, covariance: LaggedCovariance, precision: Floats, n_samples: float) -> None:
        self.covariance, self.precision, self.n_samples = covariance, precision, n_samples
        self.n_variables, self._last = len(precision), np.zeros(covariance.xy.shape)
        self.largest_alpha = float(np.abs(covariance.gradient(self._last, precision)).max())

    def fit(self, alpha: float, precise: bool = False) -> _Slopes:
        self._last = fit_slopes(self.covariance, self.precision, alpha, self._last, _SEARCH_TOL)
        return _Slopes(alpha, self._last)

    def refit(self, point: _Slopes) -> _Slopes:
        if np.count_nonzero(point.values, axis=0).max() > self.n_samples / 3:
            raise NoOptimumError("With so many predictors, a search finds close fits by chance.")
        penalty = np.where(point.values == 0, _FORBIDDEN, 0)
        values = fit_slopes(self.covariance, self.precision, penalty, point.values, _SEARCH_TOL)
        return point._replace(values=values)

    def deviance(self, point: _Slopes) -> float:
        """With the precision's pattern fixed, and its scale free."""
        fit = float(np.vdot(self.covariance.of_residuals(point.values), self.precision))
        return self.n_samples * self.n_variables * math.log(max(fit, 1e-12))

    def least_deviance(self, refit: bool) -> float:
        xx, xy, _ = self.covariance
        return self.deviance(_Slopes(0.0, np.linalg.lstsq(xx, xy)[0]))


@dataclass(frozen=True, eq=False, kw_only=True)
class GraphicalVARSpec:
    """The options of `GraphicalVAR`."""

    alpha: float | None = None
    lag_alpha: float | None = None
    gamma: float = 0.5
    tol: float = 1e-6

    def __post_init__(self) -> None:
        number_at_least(1e-8, self.tol, "tol", "the default is 1e-6")
        EBIC(self.gamma)  # checks it
        for name in ("alpha", "lag_alpha"):
            if (penalty := getattr(self, name)) is not None:
                number_at_least(0, penalty, name, "or leave it to be selected")

    def fit(
        self, covariance: LaggedCovariance, names: tuple[str, ...], n_samples: float, n_rows: int
    ) -> dict[str, Network]:
        """The network of each lag, and the contemporaneous one."""
        alpha, lag_alpha = self._penalties(covariance, names, n_samples)
        optimum = solve_graphical_var(covariance, alpha, lag_alpha, self.tol)
        if optimum is None:
            raise NoOptimumError(
                f"At alpha={alpha:.3g} and lag_alpha={lag_alpha:.3g} there is no optimum: the lags "
                "or the other columns predict some variable exactly. Give larger penalties or "
                "more rows, and leave out any counter or copy."
            )
        if not optimum.violation <= self.tol:
            raise ConvergenceError(
                f"The optimality conditions are still violated by {optimum.violation:.2g}. Give "
                "larger penalties, or a larger tol."
            )
        graph = self._graph(covariance.of_residuals(optimum.slopes), names, n_samples, alpha)
        certificate = {"kkt_residual": optimum.violation, "tol": self.tol, "steps": optimum.rounds}
        certificate["duality_gap"] = graph.report.certificate["duality_gap"]
        is_given = self.alpha is not None and self.lag_alpha is not None
        report: dict[str, Any] = {
            **{"method": NAME, "alpha": alpha, "lag_alpha": lag_alpha, "certificate": certificate},
            **{"n_rows": n_rows, "n_samples": n_samples},
            "selection": {"selector": "given"}
            if is_given
            else {"selector": "EBIC", "gamma": self.gamma},
        }
        lagged = lagged_networks(names, optimum.slopes, report)
        return lagged | {"contemporaneous": graph.with_info(**report)}

    def _penalties(
        self, covariance: LaggedCovariance, names: tuple[str, ...], n_samples: float
    ) -> tuple[float, float]:
        """Each is chosen along its own path, at the other's latest fit, and not on a grid."""
        if self.alpha is not None and self.lag_alpha is not None:
            return float(self.alpha), float(self.lag_alpha)
        precision = np.diag(1 / covariance.yy.diagonal())
        for _ in range(3):
            lags = _LagLikelihood(covariance, precision, n_samples)
            if self.lag_alpha is None:
                slopes = cast(_Slopes, EBIC(self.gamma).choose(cast(Any, lags)).point)
            else:
                slopes = lags.fit(self.lag_alpha)
            graph = self._graph(
                covariance.of_residuals(slopes.values), names, n_samples, self.alpha
            )
            precision = gaussian_model(graph).dense_precision()
        return float(graph.report.alpha or 0), float(slopes.alpha)

    def _graph(
        self, residual: Floats, names: tuple[str, ...], n_samples: float, alpha: float | None
    ) -> Network:
        sample = Sample.of_matrix(pd.DataFrame(residual, names, names), n_samples)
        tol = 1e-6 if alpha is None else gap_for(self.tol)
        spec = GraphicalLassoSpec(alpha=alpha, select=EBIC(self.gamma), standardize=False, tol=tol)
        return spec.fit(sample).network
