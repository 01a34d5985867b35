"""The estimators of a Gaussian graph with no hidden variables."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, cast

from condgraph.core.recipe import Correlation
from condgraph.estimators.base import Estimator
from condgraph.methods.bayesian import BayesianMethod
from condgraph.methods.spec import Fitted
from condgraph.selection import Selector


@dataclass(eq=False, repr=False)
class BayesianGGM(Estimator):
    """Keep the edges that are probable, averaging over graphs. `learn_network` uses it by default.

    An approximate Gibbs sampler visits the pairs in turn, and weighs each one's evidence against a
    prior that it learns from the other edges: how common, strong, clustered and concentrated on
    hubs they are. The weights are a certified fit on the resulting graph, shrunk where edges are in
    doubt.

    Parameters
    ----------
    threshold : float, optional
        The posterior probability that an edge must exceed; `path` varies it. By default the one,
        from 0.2 to 0.5, with the best expected Matthews correlation. `alpha_` is its value.
    sweeps : int
        Passes over the pairs to average. More give steadier probabilities.
    refit_weights : bool
        Return the maximum likelihood fit on the graph, whose weights are not shrunk.
    random_state : int
    correlation, missing, noise, reliability, covariates, compositional, project
        For imperfect data, as for `learn_network`. Here `correlation` is "auto" by default.
    weights : array or column name, optional
        Each row's weight, as for `learn_network`. `fit` also takes `sample_weight`.

    Attributes
    ----------
    edge_probabilities_ : scipy.sparse array of shape (p, p)
        Approximate posterior probabilities, and 0 where they are negligible. They are not p-values.
    network_, precision_, covariance_, location_
        As for `GraphicalLasso`.

    Notes
    -----
    The weights are the maximum likelihood fit on the graph after each variance is multiplied by 1 +
    r, scaled back to the data's variances. So the model is positive definite and has the same
    edges. A variable's r, in `node_parameters["shrinkage"]`, is 1.2 v sum(P (1 - P)) / sqrt(n): P
    runs over its pairs' probabilities, v is the share of its variance that its neighbours leave,
    and n is the effective number of rows. Very wide tables whose weights come from regressions are
    not shrunk.

    References
    ----------
    The sampler is this library's own. The manual's page on methods describes it.

    Examples
    --------
    >>> import numpy as np
    >>> walk = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
    >>> BayesianGGM().fit(walk).edge_probabilities_.toarray().round().tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 1.0], [0.0, 1.0, 0.0]]
    """

    _method = "bayesian"
    _alpha = "threshold"

    threshold: float | None = None
    _: KW_ONLY
    correlation: Correlation = "auto"
    sweeps: int = 100
    refit_weights: bool = False
    random_state: int = 0

    def _describe(self, fitted: Fitted) -> None:
        self.edge_probabilities_ = cast(BayesianMethod, fitted.method).probabilities


@dataclass(eq=False, repr=False)
class GraphicalLasso(Estimator):
    """Minimise  <S, K> - log det K + alpha sum_{j != k} |K_jk|  over positive definite K.

    The result is the optimum with a duality gap to prove it, or an error that says why there is
    none and names a penalty that works.

    Parameters
    ----------
    alpha : float or matrix of shape (p, p), optional
        The penalty, scaled as in scikit-learn; or one per pair, with 0 for an unpenalised edge
        and `inf` for a forbidden one. By default it is selected.
    select : selector or str, optional
        `EBIC()`, `CrossValidation()`, `StARS()` or `RIC()`. By default EBIC, with less
        shrinkage where that would take a strong common factor out of `covariance_`.
    standardize : bool
        S is the correlation matrix, so the graph does not depend on units. If False, S is the
        covariance with divisor n, and the problem is exactly scikit-learn's.
    penalty_weights : matrix of shape (p, p), optional
        Multiplies `alpha` pair by pair, so that prior knowledge can go with selection and paths.
    penalize_diagonal : bool
        Also penalise K_jj, as R's glasso and huge do by default.
    max_eigenvalue : float, optional
        A bound on the eigenvalues of K, under which there is an optimum for every S and penalty.
    refit_weights : bool
        Return the unpenalised fit on the graph found, whose weights are not shrunk.
    tol : float
        The duality gap per variable at which to stop.
    correlation, missing, noise, reliability, covariates, compositional, project
        For imperfect data, as for `learn_network`.
    weights : array or column name, optional
        Each row's weight, as for `learn_network`. `fit` also takes `sample_weight`.

    Attributes
    ----------
    network_ : Network
    alpha_ : float
        The penalty used; 1 if `alpha` is a matrix.
    precision_, covariance_ : arrays of shape (p, p)
        Inverses of each other, in the data's units. Computed on first use.
    location_ : array of shape (p,)
    dual_gap_ : float
        The objective is within this much of its minimum, per variable.
    n_iter_ : int
        Sweeps over the variables, in the last fit.

    Notes
    -----
    The gap is computed from `precision_` alone, so anyone can check it. The solver uses its own
    dual point only when that inverse is lost to rounding, and to refit over 500 variables. The
    certificate's `constraint_active` says whether `max_eigenvalue` binds; if so, each step takes an
    eigendecomposition.

    With no `alpha` or `select`, the graph is refitted with no penalty if the first principal
    component's variance is over twice what the fit and chance explain. If that keeps under 90% of
    its standard deviation, the penalty is lowered until the fit does.

    References
    ----------
    Friedman, Hastie and Tibshirani (2008). Sparse inverse covariance estimation with the graphical
    lasso. Biostatistics 9(3).

    Examples
    --------
    >>> model = GraphicalLasso(alpha=0.1).fit_covariance([[1, 0.6], [0.6, 1]], n_samples=50)
    >>> model.covariance_.round(3).tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """

    _method = "glasso"

    alpha: Any = None
    _: KW_ONLY
    select: Selector | str | None = None
    standardize: bool = True
    penalty_weights: Any = None
    penalize_diagonal: bool = False
    max_eigenvalue: float | None = None
    refit_weights: bool = False
    tol: float = 1e-6

    def _describe(self, fitted: Fitted) -> None:
        certificate = fitted.network.report.certificate
        self.dual_gap_, self.n_iter_ = certificate["duality_gap"], certificate["sweeps"]


@dataclass(eq=False, repr=False)
class StepwiseGGM(Estimator):
    """Join the pair whose residuals are most correlated, part the weakest pair, and repeat.

    A variable's residual is that of its least-squares regression on its present neighbours. The
    weights are the maximum likelihood fit on the final graph. `path` varies `forward`; without
    `backward`, the whole path comes from one run.

    Parameters
    ----------
    forward : float, optional
        The search stops when no residual correlation reaches it. By default it is selected.
    backward : float, optional
        After each addition, the weakest edge is removed if its correlation is at most this. If
        only `forward` is given, or this is 0, the search is forward-only. If neither is given,
        it is selected too, as half or all of `forward`.
    select : selector or str, optional
        By default `CrossValidation()`, or `EBIC()` for a covariance matrix.
    max_degree : int, optional
        A variable with this many neighbours gets no more. It is never above n - 2.
    correlation, missing, noise, reliability, covariates, compositional, project
        For imperfect data, as for `learn_network`.
    weights : array or column name, optional
        Each row's weight, as for `learn_network`. `fit` also takes `sample_weight`.

    Attributes
    ----------
    forward_, backward_ : float
        The thresholds used. `alpha_` is `forward_`.
    network_, precision_, covariance_, location_
        As for `GraphicalLasso`.

    Notes
    -----
    Ties go to the first pair. A search that cycles, or has made five moves for each edge and
    variable, is stopped with a note. An indefinite matrix is shrunk just enough to make it
    definite.

    References
    ----------
    Zamar, Ruiz, Lafit and Nogales (2021), doi:10.52933/jdssv.v1i2.11.

    Examples
    --------
    >>> import numpy as np
    >>> walk = np.random.default_rng(0).normal(size=(500, 4)).cumsum(axis=1)
    >>> StepwiseGGM(forward=0.2, backward=0.1).fit(walk).network_.n_edges
    3
    """

    _method = "stepwise"
    _alpha = "forward"

    forward: float | None = None
    backward: float | None = None
    _: KW_ONLY
    select: Selector | str | None = None
    max_degree: int | None = None

    def _describe(self, fitted: Fitted) -> None:
        report = fitted.network.report
        self.forward_, self.backward_ = report.forward, report.backward
