"""Small problems that compile the default's two solvers side by side, during the first fit."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.recipe import Recipe
from condgraph.data import as_dataset
from condgraph.methods.exponential import ExponentialSpec
from condgraph.methods.graphical_lasso import GraphicalLassoSpec
from condgraph.methods.sample import Sample
from condgraph.runtime.ahead import compiling_ahead
from condgraph.solvers.bayesian.averaging import average_graphs
from condgraph.solvers.bayesian.gibbs import CorrelationNoise


def rehearsing(recipe: Recipe) -> AbstractContextManager[None]:
    """A block in which to carry out this resolved recipe."""
    if recipe.method != "bayesian":
        return nullcontext()
    weights = ("glasso", graphical_lasso) if recipe.family == "gaussian" else ("glm", regressions)
    graph = "bayesian", block_sampler if recipe.family in ("potts", "mixed") else sampler
    return compiling_ahead({f"condgraph.solvers.{name}": own for name, own in (weights, graph)})


def graphical_lasso() -> object:
    return GraphicalLassoSpec(alpha=0.01).fit(Sample.of_matrix(np.corrcoef(_walks().T), 200))


def regressions() -> object:
    return ExponentialSpec(family="ising", alpha=0.01).fit(as_dataset(_walks() > 0))


def sampler(widths: Integers | None = None) -> object:
    return average_graphs(np.eye(4), 100, CorrelationNoise(), 1, np.random.default_rng(0), widths)


def block_sampler() -> object:
    return sampler(np.array([1, 1, 2]))


def _walks() -> Floats:
    return np.random.default_rng(0).normal(size=(200, 6)).cumsum(axis=1)
