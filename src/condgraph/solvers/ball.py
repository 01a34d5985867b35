from condgraph.solvers.nodewise.corrected import ON_THE_BALL as ON_THE_BALL  # forwarding  # noqa
from condgraph.solvers.nodewise.corrected import l1_norms as l1_norms  # forwarding  # noqa
from condgraph.solvers.nodewise.corrected import solve_in_ball as solve_in_ball  # forwarding  # noqa
