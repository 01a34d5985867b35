"""The graphical lasso, by block coordinate ascent on its dual."""

from condgraph.solvers.glasso.solver import Failure, GlassoSolver, Refitter, Solution, solve_bounded

__all__ = ["Failure", "GlassoSolver", "Refitter", "Solution", "solve_bounded"]
