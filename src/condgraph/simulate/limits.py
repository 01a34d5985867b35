# fmt: off
from condgraph.simulate.options import probability as share  # forwarding  # noqa
