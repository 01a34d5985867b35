"""Neighbourhood selection."""

from condgraph.core.errors import one_of
from condgraph.core.network import Network
from condgraph.covariance import Correlation
from condgraph.estimators.base import GaussianEstimator
from condgraph.methods.neighborhood import NeighborhoodMethod
from condgraph.methods.sample import Sample
from condgraph.selection import Selector
from condgraph.selection.outcome import fit_network


class NeighborhoodSelection(GaussianEstimator):
    """For each standardised variable j, minimise  |x_j - X b|^2 / 2n + alpha |b|_1  with b_j = 0.

    An edge's weight is the mean of its two ends' estimates of the partial correlation.

    Parameters
    ----------
    alpha : float, optional
        By default it is selected.
    family : {"gaussian"}
    rule : {"and", "or"}
        Whether an edge needs both of its ends to choose each other, or only one.
    select : selector or str, optional
        `EBIC()`, the default, `StARS()`, `RIC()` or `CrossValidation()`.
    correlation : {"pearson", "normal-scores", "auto"}
    refit_weights : bool
        Take the weights from the maximum likelihood fit on the graph, so that they are not shrunk.
    tol : float
        The most by which any optimality (KKT) condition may be missed.
    n_jobs : int, optional
        Threads over which to spread the nodes; by default all cores from 200 variables up. The
        result does not depend on it.

    Attributes
    ----------
    kkt_residual_ : float
    precision_, covariance_ : arrays of shape (p, p)
        The maximum likelihood fit on the graph, computed on first use.
    network_, alpha_, location_
        As for `GraphicalLasso`.

    Examples
    --------
    >>> model = NeighborhoodSelection(0.1).fit_covariance([[1, 0.6], [0.6, 1]], n_samples=50)
    >>> model.network_.edges()["weight"].round(3).tolist()
    [0.5]
    """

    def __init__(
        self,
        alpha: float | None = None,
        *,
        family: str = "gaussian",
        rule: str = "and",
        select: Selector | str | None = None,
        correlation: Correlation = "pearson",
        refit_weights: bool = False,
        tol: float = 1e-6,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.family = family
        self.rule = rule
        self.select = select
        self.correlation = correlation
        self.refit_weights = refit_weights
        self.tol = tol
        self.n_jobs = n_jobs

    def _method(self, sample: Sample) -> NeighborhoodMethod:
        one_of(("gaussian",), self.family, "family")
        return NeighborhoodMethod(sample, rule=self.rule, tol=self.tol, n_jobs=self.n_jobs)

    def _network(self, sample: Sample) -> Network:
        network = fit_network([self._method(sample)], self.alpha, self.select, self.refit_weights)
        self.kkt_residual_ = network.info["certificate"]["kkt_residual"]
        return network
