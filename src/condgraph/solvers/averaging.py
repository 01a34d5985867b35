from condgraph.solvers.bayesian.averaging import CorrelationNoise as Gaps  # forwarding  # noqa
from condgraph.solvers.bayesian.averaging import edge_probabilities as edge_probabilities  # forwarding  # noqa
