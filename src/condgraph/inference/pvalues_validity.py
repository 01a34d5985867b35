from condgraph.inference.pvalues import check_rate as check_rate  # forwarding
from condgraph.inference.pvalues import refuse as refuse  # forwarding
