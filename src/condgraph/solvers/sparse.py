from condgraph.solvers.linalg.sparse import Sparse as Sparse  # forwarding  # noqa
from condgraph.solvers.linalg.sparse import allocate_sparse as allocate_sparse  # forwarding  # noqa
from condgraph.solvers.linalg.sparse import partial_correlations as partial_correlations  # forwarding  # noqa
from condgraph.solvers.linalg.sparse import label_components as label_components  # forwarding  # noqa
