"""Each Gaussian variable's lasso regression on the others."""

from condgraph.solvers.nodewise.neighborhood import (
    NodewiseSolution,
    least_squares_on,
    solve_nodewise,
    solve_wide_nodewise,
)

__all__ = ["NodewiseSolution", "least_squares_on", "solve_nodewise", "solve_wide_nodewise"]
