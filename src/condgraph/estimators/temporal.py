"""The estimator of a penalised vector autoregression."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from condgraph.core.gaussian import gaussian_model
from condgraph.core.recipe import Recipe
from condgraph.fitting.plan import warn_of
from condgraph.fitting.temporal import prepare_temporal


@dataclass(eq=False, repr=False)
class GraphicalVAR(BaseEstimator):  # type: ignore[misc]
    """For standardised columns and  y_t = c + y_(t-1) B + e_t,  with residuals R, minimise

        tr(R'R K) / n - log det K + alpha sum_{j != k} |K_jk| + 2 lag_alpha sum |B_jk|.

    This is the problem of R's graphicalVAR. It is convex in B and in K but not in both, so the
    result is a stationary point: B's KKT residual and K's duality gap prove each optimal given the
    other. Subjects share B and K, and each has its own c. `learn_temporal` recovers more of a known
    network, and lets subjects differ.

    Parameters
    ----------
    alpha, lag_alpha : float, optional
        The penalties on the contemporaneous edges and on the lagged effects. By default EBIC
        selects them. If both are given, the values are taken as they are.
    gamma : float
        EBIC's preference for sparse networks.
    lags, subjects, days, time, covariates, face_value
        As for `learn_temporal`.
    correlation : {"pearson", "normal-scores", "auto"}
    tol : float
        The KKT residual at which to stop.

    Attributes
    ----------
    networks_ : NetworkSet
        "temporal" and "contemporaneous". Its report holds the `certificate`.
    lags_ : array of shape (lags * p, p)
        B: `lags_[j, k]` is the effect of j on k. Each further lag is a further block of rows.
    precision_ : array of shape (p, p)
        K, for the standardised columns.
    alpha_, lag_alpha_ : float
        The penalties used.

    References
    ----------
    Rothman, Levina and Zhu (2010). Sparse multivariate regression with covariance estimation.
    Journal of Computational and Graphical Statistics 19(4).

    Examples
    --------
    >>> series = np.random.default_rng(0).normal(size=(500, 2))
    >>> series[1:, 1] += series[:-1, 0]
    >>> GraphicalVAR(alpha=0.1, lag_alpha=0.2).fit(series).lags_.round(1).tolist()
    [[0.0, 0.6], [0.0, 0.0]]
    """

    alpha: float | None = None
    lag_alpha: float | None = None
    _: KW_ONLY
    gamma: float = 0.5
    lags: int = 1
    subjects: Any = None
    days: Any = None
    time: Any = None
    covariates: Any = None
    correlation: str = "pearson"
    face_value: Any = None
    tol: float = 1e-6

    @property
    def recipe(self) -> Recipe:
        """The fit that these parameters describe."""
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        return Recipe.of(method="graphical-var", **given)

    def fit(self, X: Any, y: object = None, **rows: Any) -> Self:
        """Fit to series.

        Parameters
        ----------
        X : anything that `learn_temporal` takes
        y : ignored
        **rows
            `subjects`, `days` and `time` for this table, in place of the estimator's.

        Returns
        -------
        self

        Raises
        ------
        InputError
            As for `learn_temporal`.
        NoOptimumError, ConvergenceError
            If the penalties are too small for the number of rows.
        """
        dataset, fit = prepare_temporal(X, self.recipe.overridden(**rows))
        networks = self.networks_ = fit(dataset)
        self.lags_ = np.vstack([n.weights.toarray() for n in networks.values() if n.directed])
        self.precision_ = gaussian_model(networks["contemporaneous"]).dense_precision()
        self.alpha_, self.lag_alpha_ = networks.report.alpha, networks.report.lag_alpha
        self.n_features_in_ = len(networks.names)
        warn_of(networks.report.advice)
        return self
