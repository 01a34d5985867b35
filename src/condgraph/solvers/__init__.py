"""Optimisation on bare arrays. Solvers report what happened and never warn."""

from condgraph.solvers.glasso import components as components  # forwarding  # noqa
from condgraph.solvers.glm import families as families  # forwarding  # noqa
