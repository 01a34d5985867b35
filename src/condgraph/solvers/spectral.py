from condgraph.solvers.glasso import solve_bounded as solve_bounded  # forwarding  # noqa
