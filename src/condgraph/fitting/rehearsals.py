"""What a second process compiles during the default's first fit: the solver that it needs last."""

from contextlib import AbstractContextManager, nullcontext

from condgraph.core.recipe import Recipe
from condgraph.runtime.ahead import compiling_ahead

_WEIGHTS = """
import numpy, condgraph
walks = numpy.random.default_rng(0).normal(size=(200, 6)).cumsum(axis=1)
condgraph.learn_network(walks, alpha=0.01, n_jobs=1)
"""
_SAMPLER = """
import numpy
from condgraph.solvers.bayesian.averaging import CorrelationNoise, average_graphs
widths = numpy.array([1] * 28 + [2]) if {has_levels} else None
average_graphs(numpy.eye(30), 100, CorrelationNoise(), 1, numpy.random.default_rng(0), widths)
"""
# In the Gaussian family the sampler comes first, and in the others their regressions do.
REHEARSALS = {
    "gaussian": ("condgraph.solvers.glasso", _WEIGHTS),
    "ising": ("condgraph.solvers.bayesian", _SAMPLER.format(has_levels=False)),
    "poisson": ("condgraph.solvers.bayesian", _SAMPLER.format(has_levels=False)),
    "potts": ("condgraph.solvers.bayesian", _SAMPLER.format(has_levels=True)),
    "mixed": ("condgraph.solvers.bayesian", _SAMPLER.format(has_levels=True)),
}


def rehearsing(recipe: Recipe) -> AbstractContextManager[None]:
    """A block in which to carry out this resolved recipe."""
    if recipe.method != "bayesian":
        return nullcontext()
    return compiling_ahead(*REHEARSALS[str(recipe.family)])
