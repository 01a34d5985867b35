from condgraph.solvers.latent.factors import Decomposition as Decomposition  # forwarding  # noqa
from condgraph.solvers.latent.factors import FactorSearch as FactorSearch  # forwarding  # noqa
