"""A precision matrix that is sparse less low-rank, as hidden variables leave it."""

from condgraph.solvers.latent.solver import Alternation, LatentSolver, Optimum

__all__ = ["Alternation", "LatentSolver", "Optimum"]
