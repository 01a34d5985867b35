"""From a `Dataset` or a user's matrix to the `Covariance` that every Gaussian method works from."""

from condgraph.core.recipe import Correlation, Missing, Treatment
from condgraph.covariance.model import Covariance
from condgraph.covariance.preprocessing import Preprocessor
from condgraph.covariance.sample import sample_covariance

__all__ = ["Correlation", "Covariance", "Missing", "Preprocessor", "Treatment", "sample_covariance"]
