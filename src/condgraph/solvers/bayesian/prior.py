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

_NEGLIGIBLE = 0.045  # a partial correlation
_FAINTEST, _DETECTABLE = 0.7, 2.5  # standard errors: the range of the weakest component
_DENSE = 0.12  # the share of pairs with a detectable edge
_TRACE = 1e-12  # keeps the logarithm of a weight finite
_FEW_PAIRS, _FEW_ROWS = 50, 50  # too few to show that
_MOST_RATE = 0.5  # so that the prior alone keeps no edge
_SPREAD = 0.25  # of each component, relative to its mean
_GRID_RATIO = 1.4  # between components
_PRIOR_STRENGTHS = 4.0  # pseudo-counts, spread over the components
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
    n_faint: int  # the first components, whose edges cannot be told from none one by one


def initial_prior(n_variables: int, n_samples: float, faint: bool = True) -> EdgePrior:
    """A prior of about two edges per node. Unless `faint`, each can be told from none."""
    error = 1 / np.sqrt(n_samples)
    faintest = _FAINTEST if faint and n_samples >= _FEW_ROWS else _DETECTABLE
    weakest = np.clip(_NEGLIGIBLE, faintest * error, _DETECTABLE * error)
    steps = max(np.ceil(-np.log(weakest) / np.log(_GRID_RATIO)), 0)
    strength = weakest * _GRID_RATIO ** np.arange(steps + 1)
    n_faint = int(np.sum(strength * np.sqrt(_GRID_RATIO) < _DETECTABLE * error))
    weight = np.full((2, len(strength)), _TRACE)
    weight[:, n_faint:] = 0.5 / (len(strength) - n_faint)
    base = np.full(2, min(2 / n_variables, 0.5))
    return EdgePrior(base, np.ones(n_variables), strength, weight, n_faint)


def learn_strengths(prior: EdgePrior, counts: Floats) -> None:
    """Refit the mixture to the expected number of edges in each component.

    The data barely tell faint edges from none. They are expected where the others are dense.
    """
    size, pseudo = len(prior.attachment), np.ones(counts.shape)
    density = counts[:, prior.n_faint :].sum() / (size * (size - 1) / 2 + _FEW_PAIRS)
    pseudo[:, : prior.n_faint] = min(density / _DENSE, 1) ** 2 + _TRACE
    prior.weight[:] = counts + _PRIOR_STRENGTHS * pseudo / pseudo.sum()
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
    rate = np.minimum((edges + _PRIOR_CLASS) / (pairs + _PRIOR_CLASS / common), _MOST_RATE)
    prior.base[:] = rate / (1 - rate)


@inlined
def bayes_factor(prior: EdgePrior, z: float, information: float, shares: Floats) -> float:
    """The evidence from z ~ N(information x strength, 1), and the components' shares.

    `shares` is laid out as `prior.weight`. Only a faint edge may show the opposite sign.
    """
    total = 1e-300
    capped = min(abs(z), information * prior.strength[-1] + 3)  # keeps the shares from vanishing
    for q in range(len(prior.strength)):
        mean = information * prior.strength[q]
        variance = 1 + (_SPREAD * mean) ** 2
        density = np.exp(-0.5 * (capped - mean) ** 2 / variance) / np.sqrt(variance)
        same = int(z > 0)
        shares[same, q] = prior.weight[same, q] * density
        opposite = density * np.exp(-2 * capped * mean / variance) if q < prior.n_faint else 0.0
        shares[1 - same, q] = prior.weight[1 - same, q] * opposite
        total += shares[0, q] + shares[1, q]
    for q in range(len(prior.strength)):
        shares[0, q] /= total
        shares[1, q] /= total
    return total * np.exp(min(0.5 * z * z, 600.0))
