"""The estimators that allow for hidden variables: the precision is sparse_ - low_rank_."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from sklearn.utils.validation import check_is_fitted

from condgraph.core.arrays import Floats
from condgraph.estimators.base import Estimator
from condgraph.methods.spec import Fitted
from condgraph.selection import Selector


class _Decomposing(Estimator):
    @property
    def sparse_(self) -> Floats:
        """The precision given the hidden variables, as a dense array in the data's units."""
        check_is_fitted(self)
        sd = self._model().residual_sd
        return (np.eye(len(sd)) - self.network_.weights.toarray()) / np.outer(sd, sd)


@dataclass(eq=False, repr=False)
class LatentGraphicalLasso(_Decomposing):
    """Minimise  <S, K - L> - log det(K - L) + alpha sum_{j != k} |K_jk| + rank_penalty tr L.

    K is sparse: it is the graph that remains once a few hidden factors are allowed for. L is
    semidefinite, and its rank is their number. The result is the optimum with a duality gap to
    prove it, or an error that says why there is none. `path` varies `alpha`.

    Parameters
    ----------
    alpha : float, optional
        By default the penalty is adaptive: the edges that an unpenalised search finds pay a tenth
        of it, and it is the least whose graph is closest to theirs. Given, or chosen by `select`,
        it is the same for all pairs.
    rank_penalty : float, optional
        By default, about the least that leaves the number of factors that BIC prefers.
    select : selector or str, optional
        Another way to choose `alpha`: `EBIC()`, `CrossValidation()`, `StARS()` or `RIC()`.
    standardize : bool
        S is the correlation matrix. If False, it is the covariance with divisor n.
    refit_weights : bool
        Return the unpenalised fit with the graph and rank found. The gap is still the optimum's.
    tol : float
        The duality gap per variable at which to stop.
    correlation, missing, noise, reliability, covariates, compositional, project
        For imperfect data, as for `learn_network`.
    weights : array or column name, optional
        Each row's weight, as for `learn_network`. `fit` also takes `sample_weight`.

    Attributes
    ----------
    sparse_, low_rank_ : arrays of shape (p, p)
        K and L, in the data's units. `precision_` is their difference.
    rank_ : int
    loadings_ : array of shape (p, rank_)
        Strongest factor first; `low_rank_` is `loadings_ @ loadings_.T`.
    alpha_, rank_penalty_ : float
        The penalties used.
    network_ : Network
        Its weights are the partial correlations of K.
    precision_, covariance_, location_, dual_gap_, n_iter_
        As for `GraphicalLasso`.

    Notes
    -----
    The default `rank_penalty` is just above the value at which one more factor would enter, which
    shrinks the factors least and so leaves the fewest false edges. A factor that improves the
    deviance by less than about p log n is not counted. `network_.info["selection"]` lists the
    `discounted_pairs`. Because of those, giving `alpha_` back yields another fit.

    A singular S has an optimum whenever `alpha` is positive. An indefinite one needs both penalties
    to be large enough. With `refit_weights` the maximum is a local one.

    References
    ----------
    Chandrasekaran, Parrilo and Willsky (2012). Latent variable graphical model selection via convex
    optimization. Annals of Statistics 40(4).

    Examples
    --------
    >>> from condgraph import simulate
    >>> truth = simulate.gaussian("chain", 30, 2000, correlation=0.4, hidden=2)
    >>> LatentGraphicalLasso().fit(truth.data).rank_
    2
    """

    _method = "latent"

    alpha: float | None = None
    rank_penalty: float | None = None
    _: KW_ONLY
    select: Selector | str | None = None
    standardize: bool = True
    refit_weights: bool = False
    tol: float = 1e-6

    @property
    def loadings_(self) -> Floats:
        """A column for each hidden factor, in the data's units."""
        check_is_fitted(self)
        parameters = self.network_.node_parameters
        return parameters["loadings"] / parameters["residual_sd"][:, np.newaxis]

    @property
    def low_rank_(self) -> Floats:
        """What the hidden factors take from the precision."""
        loadings = self.loadings_
        return loadings @ loadings.T

    def _describe(self, fitted: Fitted) -> None:
        report = fitted.network.report
        self.rank_, self.rank_penalty_ = report.rank, report.rank_penalty
        self.dual_gap_, self.n_iter_ = (
            report.certificate["duality_gap"],
            report.certificate["steps"],
        )


@dataclass(eq=False, repr=False)
class LatentThresholding(_Decomposing):
    """Invert the covariance; its large entries are the graph, and the rest is hidden variables'.

    The inverse is the unbiased one, (n - p - 2) / n times that of the covariance with divisor n.
    It needs several rows per variable. `path` varies `threshold`.

    Parameters
    ----------
    threshold : float, optional
        By default, the one that best separates edges from what noise and factors explain.
    standardize : bool
        The threshold is a partial correlation. If False, it is an entry of the precision.
    correlation, missing, noise, reliability, covariates, compositional, project
        For imperfect data, as for `learn_network`.
    weights : array or column name, optional
        Each row's weight, as for `learn_network`. `fit` also takes `sample_weight`.

    Attributes
    ----------
    precision_ : array of shape (p, p)
        The unbiased inverse, whatever the threshold.
    sparse_ : array of shape (p, p)
        Its diagonal, and its entries above the threshold.
    low_rank_ : array of shape (p, p)
        `sparse_ - precision_`. It is near a matrix of low rank, but is itself indefinite and
        usually of full rank, so it does not count the hidden variables.
    threshold_ : float
    network_, covariance_, location_
        As for `GraphicalLasso`.

    Notes
    -----
    To choose the threshold, factors are fitted to the small partial correlations, and every pair is
    tested against them at a false discovery rate of 2%. Every entry of the low-rank part must be
    smaller than the edges. Strong factors in a small table break that, however many rows there are.

    References
    ----------
    Wainwright (2019). High-Dimensional Statistics, chapter 11. Cambridge University Press.

    Examples
    --------
    >>> from condgraph import simulate
    >>> truth = simulate.gaussian("chain", 30, 5000, correlation=0.5, hidden=1)
    >>> LatentThresholding().fit(truth.data).network_.n_edges
    29
    """

    _method = "latent-thresholding"
    _alpha = "threshold"

    threshold: float | None = None
    _: KW_ONLY
    standardize: bool = True

    @property
    def low_rank_(self) -> Floats:
        """Minus the entries that were discarded."""
        return np.where(self.sparse_ == 0, -self.precision_, 0.0)

    def _describe(self, fitted: Fitted) -> None:
        self.threshold_ = fitted.network.report.threshold
