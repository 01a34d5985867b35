from condgraph.solvers.imputation import IncompleteRows as GappyRows  # forwarding  # noqa
from condgraph.solvers.imputation import impute_missing as fill_gaps  # forwarding  # noqa
