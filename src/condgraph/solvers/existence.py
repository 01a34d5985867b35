from condgraph.solvers.linalg.dense import is_definite as is_definite  # forwarding  # noqa
