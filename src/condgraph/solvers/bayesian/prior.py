"""The prior on edges, which the sampler refits as it goes.

The prior odds of an edge are  base[c] attachment[d_j] attachment[d_k],  where c says whether its
ends share a neighbour and d counts their other edges (preferential attachment). Its strength, on
the scale of a partial correlation, comes from a mixture of normal distributions on a fixed grid,
with weights for each sign. All three are estimated from the other edges (empirical Bayes).
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import inlined

_MIN_STRENGTH = 2.5  # standard errors: a weaker edge cannot be told from none
_SPREAD = 0.25  # of each component, relative to its mean
_GRID_RATIO = 1.4  # between components
_PRIOR_STRENGTHS = 4.0  # pseudo-counts, spread evenly over the components
_PRIOR_EDGES = 0.25  # pseudo-count of edges in the graph: small, so that noise stays empty
_PRIOR_CLASS = 2.0  # pseudo-counts that shrink each class of pairs to the common rate
_MAX_UNDERDISPERSION, _MIN_ATTACHMENT = 0.5, 0.2  # so that no degree is ruled out
_EDGES_PER_EXCESS = 5


class EdgePrior(NamedTuple):
    """The prior on whether an edge exists, and on its strength. It is refitted in place."""

    base: Floats  # odds without and with a shared neighbour
    attachment: Floats  # by degree
    strength: Floats  # the components' means, all positive
    weight: Floats  # their weights, for negative and for positive edges


def initial_prior(n_variables: int, n_samples: float) -> EdgePrior:
    """A prior of about two edges per node, of any strength."""
    weakest = _MIN_STRENGTH / np.sqrt(n_samples)
    steps = max(np.ceil(-np.log(weakest) / np.log(_GRID_RATIO)), 0)
    strength = weakest * _GRID_RATIO ** np.arange(steps + 1)
    weight = np.full((2, len(strength)), 0.5 / len(strength))
    return EdgePrior(np.full(2, min(2 / n_variables, 0.5)), np.ones(n_variables), strength, weight)


def learn_strengths(prior: EdgePrior, counts: Floats) -> None:
    """Refit the mixture to the expected number of edges in each component."""
    prior.weight[:] = counts + _PRIOR_STRENGTHS / counts.size
    prior.weight[:] /= prior.weight.sum()


def learn_attachment(prior: EdgePrior, degree: Integers) -> None:
    """Let well-connected nodes attract edges as much as the spread of the degrees suggests.

    For negative binomial degrees, the rate of a further edge is linear in the degree so far.
    """
    mean = max(float(degree.mean()), 1e-9)
    excess = (float(degree.var()) - mean * (1 - mean / len(degree))) / mean**2
    limit = degree.sum() / 2 / _EDGES_PER_EXCESS  # a few edges cannot show that there are hubs
    excess = min(max(excess, -_MAX_UNDERDISPERSION / max(mean, 1)), limit)
    prior.attachment[:] = np.maximum(
        (1 + excess * np.arange(len(degree))) / (1 + excess * mean), _MIN_ATTACHMENT
    )


def learn_base(prior: EdgePrior, edges: Floats, pairs: Floats) -> None:
    """Refit the base odds to each class's expected edges and attachment-weighted pairs."""
    common = (edges.sum() + _PRIOR_EDGES) / (pairs.sum() + 1)
    rate = np.minimum((edges + _PRIOR_CLASS) / (pairs + _PRIOR_CLASS / common), 0.9)
    prior.base[:] = rate / (1 - rate)


@inlined
def bayes_factor(prior: EdgePrior, z: float, information: float, shares: Floats) -> float:
    """The evidence from z ~ N(information x strength, 1), and the components' shares."""
    weight, total = prior.weight[int(z > 0)], 1e-300
    capped = min(abs(z), information * prior.strength[-1] + 3)  # keeps the shares from vanishing
    for q in range(len(weight)):
        mean = information * prior.strength[q]
        variance = 1 + (_SPREAD * mean) ** 2
        shares[q] = weight[q] * np.exp(-0.5 * (capped - mean) ** 2 / variance) / np.sqrt(variance)
        total += shares[q]
    for q in range(len(weight)):
        shares[q] /= total
    return total * np.exp(min(0.5 * z * z, 600.0))
