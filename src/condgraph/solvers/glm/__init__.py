"""Group-penalised generalised linear models, for the families other than the Gaussian."""

from condgraph.solvers.glm.regression import Design, Regression

__all__ = ["Design", "Regression"]
