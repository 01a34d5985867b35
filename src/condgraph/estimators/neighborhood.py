"""Neighbourhood selection, in any family."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sklearn.utils.validation import check_is_fitted

from condgraph.estimators.base import Estimator
from condgraph.methods.spec import Fitted
from condgraph.model.queries import mean_pseudo_log_likelihood
from condgraph.selection import Selector


@dataclass(eq=False, repr=False)
class NeighborhoodSelection(Estimator):
    """For each variable, minimise its mean conditional log loss + alpha sum_k |block k|.

    For the Gaussian family that is the lasso,  |x_j - X b|^2 / 2n + alpha |b|_1,  on standardised
    columns. An edge's parameters are the mean of its two ends' estimates.

    Parameters
    ----------
    alpha : float, optional
        By default it is selected.
    family : {"gaussian", "ising", "potts", "poisson", "mixed"}
        The weights are partial correlations; 0/1 couplings; the norms of the interaction tables;
        couplings; or standardised couplings, which are partial correlations for two Gaussians.
    rule : {"and", "or"}
        Whether an edge needs both of its ends to choose each other, or only one.
    radius : float, optional
        In the Gaussian family, a limit on |b|_1. If the covariance is indefinite, as after a
        correction for noise, the problem is not convex and needs one: by default sqrt(n / log p).
        The result is then a stationary point, and its certificate says where the limit is active.
    select : selector or str, optional
        `EBIC()`, `StARS()`, `RIC()` or `CrossValidation()`. The default is EBIC on refits: for the
        Gaussian family with gamma 0.5, and otherwise node by node with gamma 0.25.
    refit_weights : bool, optional
        Take the weights from the unpenalised fit on the graph, so that they are not shrunk. By
        default this is done when EBIC has scored refits.
    standardize : bool
        `alpha` is on the scale of correlations. If False, it applies to the raw parameters. The
        options from here to `exposure` are not for the Gaussian family.
    kinds : dict, optional
        For the mixed family, overrides the guess: "continuous", "binary", "categorical", "count".
    coding : {"symmetric", "reference"}
        Of categories. With "reference" the first level has no parameters, so the order matters.
    counts : {"free", "nonpositive", "truncated"}
        Free Poisson conditionals; couplings between counts of at most 0; or counts that end at
        `max_count`, by default the largest seen. The last two are joint distributions.
    max_count : int, optional
    exposure : array or column name, optional
        Each row's exposure, such as its library size ("total" sums its counts).
    tol : float
        The most by which any optimality (KKT) condition may be missed.
    n_jobs : int, optional
        Threads over which to spread the nodes; by default all cores, unless the table is small.
        The result does not depend on it.
    correlation, missing, noise, reliability, covariates, compositional, project
        For imperfect data, as for `learn_network`. Only `covariates` suits every family.
    weights : array or column name, optional
        Each row's weight, as for `learn_network`. `fit` also takes `sample_weight`.

    Attributes
    ----------
    kkt_residual_ : float
    alpha_ : float
        If each node has its own penalty, their median.
    precision_, covariance_ : arrays of shape (p, p)
        For the Gaussian family, the maximum likelihood fit on the graph, computed on first use.
    network_ : Network
        For the other families, its `node_parameters` and `tables` hold the whole model.

    References
    ----------
    Meinshausen and Buhlmann (2006). High-dimensional graphs and variable selection with the lasso.
    Annals of Statistics 34(3).
    Ravikumar, Wainwright and Lafferty (2010). High-dimensional Ising model selection using
    l1-regularized logistic regression. Annals of Statistics 38(3).

    Examples
    --------
    >>> model = NeighborhoodSelection(0.1).fit_covariance([[1, 0.6], [0.6, 1]], n_samples=50)
    >>> model.network_.edges()["weight"].round(3).tolist()
    [0.5]
    """

    _method = "neighborhood"

    alpha: float | None = None
    _: KW_ONLY
    family: str = "gaussian"
    rule: str = "and"
    radius: float | None = None
    select: Selector | str | None = None
    refit_weights: bool | None = None
    standardize: bool = True
    kinds: Mapping[str, str] | None = None
    coding: str = "symmetric"
    counts: str = "free"
    max_count: int | None = None
    exposure: Any = None
    tol: float = 1e-6
    n_jobs: int | None = None

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        check_is_fitted(self)
        if self.network_.report.family == "gaussian":
            return super().score(X, sample_weight=sample_weight)
        dataset = self._same_columns(
            X, sample_weight, categories=True, exposure=self.exposure, covariates=self.covariates
        )
        return mean_pseudo_log_likelihood(self.network_, dataset)

    def _describe(self, fitted: Fitted) -> None:
        self.kkt_residual_ = fitted.network.report.certificate["kkt_residual"]
