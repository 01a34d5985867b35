"""From a `Dataset` or a user's matrix to the `Covariance` that every Gaussian method works from."""

from condgraph.covariance.given import given_covariance
from condgraph.covariance.model import Covariance
from condgraph.covariance.sample import Correlation, sample_covariance

__all__ = ["Correlation", "Covariance", "given_covariance", "sample_covariance"]
