"""The default method for continuous data."""

from dataclasses import KW_ONLY, dataclass

from condgraph.core.network import Network
from condgraph.covariance import Correlation
from condgraph.estimators.base import GaussianEstimator
from condgraph.methods.bayesian import BayesianMethod
from condgraph.methods.sample import Sample
from condgraph.selection.recipes import bayesian_network


@dataclass(eq=False, repr=False)
class BayesianGGM(GaussianEstimator):
    """Keep the edges that are probable, averaging over graphs. `learn_network` uses it by default.

    An approximate Gibbs sampler visits the pairs in turn, and weighs each one's evidence against a
    prior that it learns from the other edges: how common, strong, clustered and concentrated on
    hubs they are. The weights are the certified maximum likelihood fit on the resulting graph.

    Parameters
    ----------
    threshold : float, optional
        The posterior probability that an edge must exceed; `path` varies it. By default the one,
        from 0.2 to 0.5, with the best expected Matthews correlation. `alpha_` is its value.
    sweeps : int
        Passes over the pairs to average. More give steadier probabilities.
    random_state : int
    correlation, missing, noise, reliability, covariates, compositional, project
        For imperfect data; see `GaussianEstimator`. Here `correlation` is "auto" by default.

    Attributes
    ----------
    edge_probabilities_ : scipy.sparse array of shape (p, p)
        Approximate posterior probabilities, and 0 where they are negligible. They are not p-values.
    network_, precision_, covariance_, location_
        As for `GraphicalLasso`.

    Examples
    --------
    >>> import numpy as np
    >>> walk = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
    >>> BayesianGGM().fit(walk).edge_probabilities_.toarray().round().tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 1.0], [0.0, 1.0, 0.0]]
    """

    threshold: float | None = None
    _: KW_ONLY
    correlation: Correlation = "auto"
    sweeps: int = 100
    random_state: int = 0

    def _method(self, sample: Sample) -> BayesianMethod:
        return BayesianMethod(sample, sweeps=self.sweeps, random_state=self.random_state)

    def _network(self, sample: Sample) -> Network:
        method = self._method(sample)
        network = bayesian_network(method, self.threshold)
        self.edge_probabilities_ = method.probabilities
        return network
