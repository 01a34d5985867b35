from condgraph.inference.pvalues import check_rate as check_rate  # forwarding  # noqa
from condgraph.inference.pvalues import refuse as refuse  # forwarding  # noqa
