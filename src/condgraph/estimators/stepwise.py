"""The stepwise Gaussian graphical model."""

from dataclasses import KW_ONLY, dataclass

from condgraph.core.network import Network
from condgraph.estimators.base import GaussianEstimator
from condgraph.methods.sample import Sample
from condgraph.methods.stepwise import StepwiseMethod
from condgraph.selection import Selector
from condgraph.selection.recipes import stepwise_network


@dataclass(eq=False, repr=False)
class StepwiseGGM(GaussianEstimator):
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
        For imperfect data; see `GaussianEstimator`.

    Attributes
    ----------
    forward_, backward_ : float
        The thresholds used. `alpha_` is `forward_`.
    network_, precision_, covariance_, location_
        As for `GraphicalLasso`.

    Examples
    --------
    >>> import numpy as np
    >>> walk = np.random.default_rng(0).normal(size=(500, 4)).cumsum(axis=1)
    >>> StepwiseGGM(forward=0.2, backward=0.1).fit(walk).network_.n_edges
    3
    """

    forward: float | None = None
    backward: float | None = None
    _: KW_ONLY
    select: Selector | str | None = None
    max_degree: int | None = None

    def _method(self, sample: Sample, sparse_only: bool = False) -> StepwiseMethod:
        return StepwiseMethod(
            sample, backward=self.backward or 0, max_degree=self.max_degree, sparse_only=sparse_only
        )

    def _open_ended_method(self, sample: Sample) -> StepwiseMethod:
        return self._method(sample, sparse_only=True)

    def _network(self, sample: Sample) -> Network:
        network = stepwise_network(
            sample, self.forward, self.backward, self.select, max_degree=self.max_degree
        )
        self.forward_, self.backward_ = network.info["forward"], network.info["backward"]
        return network
