"""From a `Dataset` or a user's matrix to the `Covariance` that every Gaussian method works from."""

from condgraph.covariance.given import given_covariance
from condgraph.covariance.model import Covariance
from condgraph.covariance.sample import corrected, sample_covariance
from condgraph.covariance.treatment import Correlation, Missing, Treatment

__all__ = [
    "Correlation",
    "Covariance",
    "Missing",
    "Treatment",
    "corrected",
    "given_covariance",
    "sample_covariance",
]
