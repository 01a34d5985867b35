"""What edges look like before their own evidence is seen, learned from all the other edges.

The odds of an edge are  base[c] pull[d_j] pull[d_k],  where c says whether its ends share a
neighbour and d counts their other edges. Its strength, on the scale of a partial correlation,
comes from a mixture of normal distributions on a fixed grid, with learned weights for each sign.
"""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.runtime.jit import inlined

_WEAKEST = 2.5  # standard errors: a weaker edge cannot be told from none
_SPREAD = 0.25  # of each component, relative to its mean
_STEP = 1.4  # between components
_PRIOR_STRENGTHS = 4.0  # imagined edges, spread evenly over the components
_PRIOR_EDGES = 0.25  # imagined edges in the whole graph: small, so that noise stays empty
_PRIOR_CLASS = 2.0  # imagined edges that hold each class of pairs to the common rate
_MOST_REGULAR, _LEAST_PULL = 0.5, 0.2  # so that no degree is ruled out
_EDGES_PER_EXCESS = 5


class EdgePrior(NamedTuple):
    base: Floats  # odds without and with a shared neighbour
    pull: Floats  # by degree
    strength: Floats  # the components' means, all positive
    weight: Floats  # their weights, for negative and for positive edges


def initial_prior(n_variables: int, n_samples: float) -> EdgePrior:
    """About two edges per node, of any strength."""
    weakest = _WEAKEST / np.sqrt(n_samples)
    strength = weakest * _STEP ** np.arange(max(np.ceil(-np.log(weakest) / np.log(_STEP)), 0) + 1)
    weight = np.full((2, len(strength)), 0.5 / len(strength))
    return EdgePrior(np.full(2, min(2 / n_variables, 0.5)), np.ones(n_variables), strength, weight)


def learn_strengths(prior: EdgePrior, counts: Floats) -> None:
    """Refit the mixture to the expected number of edges in each component."""
    prior.weight[:] = counts + _PRIOR_STRENGTHS / counts.size
    prior.weight[:] /= prior.weight.sum()


def learn_pull(prior: EdgePrior, degree: Integers) -> None:
    """Let well-connected nodes attract edges as much as the spread of the degrees suggests.

    For negative binomial degrees, the rate of a further edge is linear in the degree so far.
    """
    mean = max(float(degree.mean()), 1e-9)
    excess = (float(degree.var()) - mean * (1 - mean / len(degree))) / mean**2
    most = degree.sum() / 2 / _EDGES_PER_EXCESS  # a few edges cannot show that there are hubs
    excess = min(max(excess, -_MOST_REGULAR / max(mean, 1)), most)
    prior.pull[:] = np.maximum(
        (1 + excess * np.arange(len(degree))) / (1 + excess * mean), _LEAST_PULL
    )


def learn_base(prior: EdgePrior, edges: Floats, pairs: Floats) -> None:
    """Refit the odds to the expected edges and the pull-weighted pairs of each class."""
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
