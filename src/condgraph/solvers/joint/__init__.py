"""The joint graphical lasso: several groups' precision matrices under one penalty."""

from condgraph.solvers.joint.penalty import Penalty
from condgraph.solvers.joint.solver import JointSolver

__all__ = ["JointSolver", "Penalty"]
