"""Small problems that share the compiling of the default's solvers between two processes."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.recipe import Recipe
from condgraph.data import as_dataset
from condgraph.methods.exponential import ExponentialSpec
from condgraph.methods.sample import Sample
from condgraph.methods.spec import Fitted
from condgraph.runtime.ahead import compiling_ahead
from condgraph.solvers.bayesian.averaging import Posterior, average_graphs
from condgraph.solvers.bayesian.gibbs import CorrelationNoise
from condgraph.solvers.glasso import Failure, GlassoSolver, Solution

_LARGE = 64  # variables: problems of this size need the kernels that larger ones do


def rehearsing(recipe: Recipe, n_variables: int) -> AbstractContextManager[None]:
    """A block in which to carry out this resolved recipe."""
    if recipe.method != "bayesian":
        return nullcontext()
    size = min(max(n_variables, 3), _LARGE)
    weights = partial(graphical_lasso, size) if recipe.family == "gaussian" else regressions
    graph = block_sampler if recipe.family in ("potts", "mixed") else survey_and_sampler
    return compiling_ahead(weights, partial(graph, size), "condgraph.solvers.bayesian")


def graphical_lasso(size: int) -> Solution | Failure:
    chain = np.eye(size) + 0.3 * (np.eye(size, k=1) + np.eye(size, k=-1))
    return GlassoSolver(chain, np.ones(size), np.ones(size)).solve(0.1, 1e-6)


def regressions() -> Fitted:
    return ExponentialSpec(family="ising", alpha=0.01).fit(as_dataset(_walks() > 0))


def survey_and_sampler(size: int) -> Posterior:
    """With the correlations of ratings that have gaps, this takes as long as the other share."""
    ratings = _walks().clip(-2, 2)
    ratings[:, 1:] = ratings[:, 1:].round()
    ratings[::9, 0] = np.nan
    Sample.of_rows(as_dataset(ratings), Recipe.of(correlation="auto").treatment)
    return _sampler(size, None)


def block_sampler(size: int) -> Posterior:
    return _sampler(size, np.array([1] * (size - 2) + [2]))


def _sampler(size: int, widths: Integers | None) -> Posterior:
    rng = np.random.default_rng(0)
    return average_graphs(np.eye(size), 100, CorrelationNoise(), 1, rng, widths)


def _walks() -> Floats:
    return np.random.default_rng(0).normal(size=(200, 4)).cumsum(axis=1)
