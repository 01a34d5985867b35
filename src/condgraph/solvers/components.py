from condgraph.solvers.glasso.components import Linkage as Linkage  # forwarding  # noqa
from condgraph.solvers.glasso.components import component_labels as component_labels  # forwarding  # noqa
from condgraph.solvers.glasso.components import solve_by_components as solve_by_components  # forwarding  # noqa
from condgraph.solvers.glasso.components import _MOST_LINKS as _MOST_LINKS  # forwarding  # noqa
