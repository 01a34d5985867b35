from condgraph.solvers.glm.families import Response as Response  # forwarding  # noqa
from condgraph.solvers.glm.families import GAUSSIAN as GAUSSIAN  # forwarding  # noqa
from condgraph.solvers.glm.families import LOGISTIC as LOGISTIC  # forwarding  # noqa
from condgraph.solvers.glm.families import POISSON as POISSON  # forwarding  # noqa
from condgraph.solvers.glm.families import FINITE as FINITE  # forwarding  # noqa
