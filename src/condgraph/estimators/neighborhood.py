"""Neighbourhood selection."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, one_of
from condgraph.core.network import Network
from condgraph.estimators.base import GaussianEstimator
from condgraph.methods.exponential import ExponentialMethod
from condgraph.methods.family import FAMILIES, Family
from condgraph.methods.neighborhood import NeighborhoodMethod
from condgraph.methods.sample import Sample
from condgraph.model.scores import mean_pseudo_log_likelihood
from condgraph.runtime.threads import one_blas_thread
from condgraph.selection import Selector
from condgraph.selection.outcome import fit_path, warn_of_advice
from condgraph.selection.planning import read_for
from condgraph.selection.recipes import neighborhood_network

_GAUSSIAN_DEFAULTS = {"kinds": None, "exposure": None, "weights": None, "standardize": True}
_OTHER_DEFAULTS: dict[str, Any] = {"radius": None}
_OTHER_DEFAULTS |= {option.name: option.default for option in fields(GaussianEstimator)}


@dataclass(eq=False, repr=False)
class NeighborhoodSelection(GaussianEstimator):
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
        options from here to `weights` are not for the Gaussian family.
    kinds : dict, optional
        For the mixed family, overrides the guess: "continuous", "binary", "categorical", "count".
    coding : {"symmetric", "reference"}
        Of categories. With "reference" the first level has no parameters, so the order matters.
    counts : {"free", "nonpositive", "truncated"}
        Free Poisson conditionals; couplings between counts of at most 0; or counts that end at
        `max_count`, by default the largest seen. The last two are joint distributions.
    max_count : int, optional
    exposure, weights : array or column name, optional
        Each row's exposure, such as its library size ("total" sums its counts), and its weight.
        `fit` also takes `sample_weight`.
    tol : float
        The most by which any optimality (KKT) condition may be missed.
    n_jobs : int, optional
        Threads over which to spread the nodes; by default all cores, unless the table is small.
        The result does not depend on it.
    correlation, missing, noise, reliability, covariates, compositional, project
        For imperfect data in the Gaussian family; see `GaussianEstimator`.

    Attributes
    ----------
    kkt_residual_ : float
    alpha_ : float
        If each node has its own penalty, their median.
    precision_, covariance_ : arrays of shape (p, p)
        For the Gaussian family, the maximum likelihood fit on the graph, computed on first use.
    network_ : Network
        For the other families, its `node_parameters` and `tables` hold the whole model.

    Examples
    --------
    >>> model = NeighborhoodSelection(0.1).fit_covariance([[1, 0.6], [0.6, 1]], n_samples=50)
    >>> model.network_.edges()["weight"].round(3).tolist()
    [0.5]
    """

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
    weights: Any = None
    tol: float = 1e-6
    n_jobs: int | None = None

    def fit(self, X: Any, y: object = None, **row_data: Any) -> Self:
        """Fit to a path, a frame or an array. `y` is ignored; `sample_weight` weighs the rows."""
        weights = row_data.pop("sample_weight", None)
        if row_data or (weights is not None and self._is_gaussian):
            raise InputError(
                "fit takes only sample_weight, and not in the Gaussian family. For weighted "
                'continuous columns, use family="mixed".'
            )
        if self._is_gaussian:
            self._fit(self._sample(X), X)
        else:
            with one_blas_thread():
                dataset = self._read(X) if weights is None else self._read(X, weights=weights)
                self.network_ = self._select(self._exponential(dataset))
            self._describe(X)
        warn_of_advice(self.network_)
        return self

    def path(self, X: Any, alphas: Iterable[float] | None = None) -> list[Network]:
        if self._is_gaussian:
            return super().path(X, alphas)
        with one_blas_thread():
            networks = fit_path(self._exponential(self._read(X)), alphas, bool(self.refit_weights))
        for network in networks[-1:]:
            warn_of_advice(network)
        return networks

    def score(self, X: Any, y: object = None) -> float:
        """The mean log-likelihood of these rows; outside the Gaussian family, pseudo-likelihood."""
        check_is_fitted(self)
        if self.network_.info["family"] == "gaussian":
            return super().score(X)
        weighted = isinstance(self.weights, str) and self.weights in getattr(X, "columns", ())
        weights = self.weights if weighted else None
        dataset = self._same_columns(X, categories=True, exposure=self.exposure, weights=weights)
        return mean_pseudo_log_likelihood(self.network_, dataset)

    @property
    def _is_gaussian(self) -> bool:
        return one_of(FAMILIES, self.family, "family") == "gaussian"

    def _model(self) -> Network:
        if self.network_.info["family"] != "gaussian":
            raise AttributeError("Only the Gaussian family has a precision matrix: see network_.")
        return super()._model()

    def _method(self, sample: Sample, searching: bool = False) -> NeighborhoodMethod:
        if not self._is_gaussian:
            raise InputError(f"The {self.family} family needs the rows. Use fit with the table.")
        for name, default in _GAUSSIAN_DEFAULTS.items():
            if getattr(self, name) is not default:
                raise InputError(f'The Gaussian family has no use for {name}. Use family="mixed".')
        return NeighborhoodMethod(
            sample,
            rule=self.rule,
            radius=self.radius,
            searching=searching,
            tol=self.tol,
            n_jobs=self.n_jobs,
        )

    def _open_ended_method(self, sample: Sample) -> NeighborhoodMethod:
        return self._method(sample, searching=True)

    def _read(self, X: Any, **reading: Any) -> Dataset:
        if self._is_gaussian:
            return super()._read(X, **reading)
        for name, default in _OTHER_DEFAULTS.items():
            if not np.array_equal(getattr(self, name), default):
                raise InputError(f"Only the Gaussian family takes {name}. Drop it.")
        reading = {"weights": self.weights, "exposure": self.exposure} | reading
        return read_for(X, self.family.lower(), self.kinds, **reading)

    def _on_resample(self, dataset: Dataset) -> Network:
        if self._is_gaussian:
            return super()._on_resample(dataset)
        with one_blas_thread():
            return copy(self)._select(self._exponential(dataset))

    def _exponential(self, dataset: Dataset) -> ExponentialMethod:
        family = Family.of(dataset, self.family.lower(), self.coding, self.counts, self.max_count)
        options: dict[str, Any] = {"standardize": self.standardize, "n_jobs": self.n_jobs}
        return ExponentialMethod(dataset, family, rule=self.rule, tol=self.tol, **options)

    def _network(self, sample: Sample) -> Network:
        return self._select(self._method(sample, searching=self.alpha is None))

    def _select(self, method: NeighborhoodMethod | ExponentialMethod) -> Network:
        network = neighborhood_network(method, self.alpha, self.select, self.refit_weights)
        self.kkt_residual_ = network.info["certificate"]["kkt_residual"]
        return network
