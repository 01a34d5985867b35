from condgraph.solvers.nodewise import solve_wide_nodewise as solve_wide_nodewise  # forwarding  # noqa
from condgraph.solvers.nodewise import least_squares_on as least_squares_on  # forwarding  # noqa
