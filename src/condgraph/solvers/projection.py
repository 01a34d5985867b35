from condgraph.solvers.splitting import nearest_definite as nearest_definite  # forwarding  # noqa
