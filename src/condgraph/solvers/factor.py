from condgraph.solvers.linalg.factor import Factor as Factor  # forwarding  # noqa
from condgraph.solvers.linalg.factor import BAND as BAND  # forwarding  # noqa
from condgraph.solvers.linalg.dense import dot as dot  # forwarding  # noqa
