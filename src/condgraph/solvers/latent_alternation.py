from condgraph.solvers.latent import Alternation as Alternation  # forwarding  # noqa
