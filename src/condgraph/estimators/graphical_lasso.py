"""The graphical lasso."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from condgraph.core.errors import InputError
from condgraph.core.network import Network
from condgraph.core.protocols import AnyMethod
from condgraph.estimators.base import GaussianEstimator
from condgraph.methods.graphical_lasso import GraphicalLassoMethod
from condgraph.methods.penalty import as_pair_matrix
from condgraph.methods.sample import Sample
from condgraph.selection import Selector
from condgraph.selection.outcome import fit_network
from condgraph.selection.recipes import as_selector_counts


@dataclass(eq=False, repr=False)
class GraphicalLasso(GaussianEstimator):
    """Minimise  <S, K> - log det K + alpha sum_{j != k} |K_jk|  over positive definite K.

    The result is the optimum with a duality gap to prove it, or an error that says why there is
    none and names a penalty that works.

    Parameters
    ----------
    alpha : float or matrix of shape (p, p), optional
        The penalty, scaled as in scikit-learn; or one per pair, with 0 for an unpenalised edge
        and `inf` for a forbidden one. By default it is selected.
    select : selector or str, optional
        `EBIC()`, the default, `CrossValidation()`, `StARS()` or `RIC()`.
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
        For imperfect data; see `GaussianEstimator`.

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

    Examples
    --------
    >>> model = GraphicalLasso(alpha=0.1).fit_covariance([[1, 0.6], [0.6, 1]], n_samples=50)
    >>> model.covariance_.round(3).tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """

    alpha: Any = None
    _: KW_ONLY
    select: Selector | str | None = None
    standardize: bool = True
    penalty_weights: Any = None
    penalize_diagonal: bool = False
    max_eigenvalue: float | None = None
    refit_weights: bool = False
    tol: float = 1e-6

    def _method(self, sample: Sample) -> AnyMethod:
        given, what = self.penalty_weights, "penalty_weights"
        if np.ndim(self.alpha):
            if given is not None:
                raise InputError("Give a matrix as alpha or as penalty_weights, not as both.")
            given, what = self.alpha, "alpha"
        return GraphicalLassoMethod(
            sample,
            weights=None if given is None else as_pair_matrix(given, sample.covariance.names, what),
            standardize=self.standardize,
            penalize_diagonal=self.penalize_diagonal,
            max_eigenvalue=self.max_eigenvalue,
            tol=self.tol,
        )

    def _network(self, sample: Sample) -> Network:
        alpha = 1.0 if np.ndim(self.alpha) else self.alpha
        method = self._method(as_selector_counts(sample, self.select))
        network = fit_network([method], alpha, self.select, self.refit_weights)
        certificate = network.info["certificate"]
        self.dual_gap_, self.n_iter_ = certificate["duality_gap"], certificate["sweeps"]
        return network
