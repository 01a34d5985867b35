# fmt: off
from condgraph.model.queries import mean_pseudo_log_likelihood as mean_pseudo_log_likelihood  # forwarding  # noqa
