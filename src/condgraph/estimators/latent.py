"""The estimators that allow for hidden variables: the precision is sparse_ - low_rank_."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from sklearn.utils.validation import check_is_fitted

from condgraph.core.arrays import Floats
from condgraph.core.network import Network
from condgraph.estimators.base import GaussianEstimator
from condgraph.methods.latent import LatentMethod
from condgraph.methods.latent_rank import find_pilot
from condgraph.methods.latent_thresholding import ThresholdingMethod
from condgraph.methods.sample import Sample
from condgraph.selection import Selector
from condgraph.selection.latent import latent_network, thresholded_network


class _Decomposing(GaussianEstimator):
    @property
    def sparse_(self) -> Floats:
        """The precision given the hidden variables, as a dense array in the data's units."""
        check_is_fitted(self)
        sd = self._model().node_parameters["residual_sd"]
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
        For imperfect data; see `GaussianEstimator`.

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

    Examples
    --------
    >>> from condgraph import simulate
    >>> truth = simulate.gaussian("chain", 30, 2000, correlation=0.4, hidden=2)
    >>> LatentGraphicalLasso().fit(truth.data).rank_
    2
    """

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

    def _method(self, sample: Sample, sparse_only: bool = False) -> LatentMethod:
        return LatentMethod(
            sample,
            rank_penalty=self.rank_penalty,
            rank=find_pilot(sample).rank if self.rank_penalty is None else 0,
            standardize=self.standardize,
            sparse_only=sparse_only,
            tol=self.tol,
        )

    def _open_ended_method(self, sample: Sample) -> LatentMethod:
        return self._method(sample, sparse_only=True)

    def _network(self, sample: Sample) -> Network:
        options = {"standardize": self.standardize, "tol": self.tol}
        network = latent_network(
            sample, self.alpha, self.rank_penalty, self.select, self.refit_weights, **options
        )
        self.rank_, self.rank_penalty_ = network.info["rank"], network.info["rank_penalty"]
        certificate = network.info["certificate"]
        self.dual_gap_, self.n_iter_ = certificate["duality_gap"], certificate["steps"]
        return network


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
        For imperfect data; see `GaussianEstimator`.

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

    Examples
    --------
    >>> from condgraph import simulate
    >>> truth = simulate.gaussian("chain", 30, 5000, correlation=0.5, hidden=1)
    >>> LatentThresholding().fit(truth.data).network_.n_edges
    29
    """

    threshold: float | None = None
    _: KW_ONLY
    standardize: bool = True

    @property
    def low_rank_(self) -> Floats:
        """Minus the entries that were discarded."""
        return np.where(self.sparse_ == 0, -self.precision_, 0.0)

    def _method(self, sample: Sample) -> ThresholdingMethod:
        return ThresholdingMethod(sample, standardize=self.standardize)

    def _network(self, sample: Sample) -> Network:
        network = thresholded_network(sample, self.threshold, standardize=self.standardize)
        self.threshold_ = network.info["threshold"]
        return network

    def _model(self) -> Network:
        (held,) = self._model_or_sample
        if isinstance(held, Sample):
            method = self._method(held)
            held = self._model_or_sample[0] = method.network(method.model(method.fit(0.0)))
        return held
