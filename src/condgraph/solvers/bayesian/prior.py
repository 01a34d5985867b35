"""The prior on edges, which the sampler refits as it goes.

The prior odds of an edge are  base[c] attachment[d_j] attachment[d_k],  where c says whether its
ends share a neighbour and d counts their other edges (preferential attachment). Its strength, on
the scale of a partial correlation, comes from a mixture of normal distributions on a fixed grid,
with weights for each sign. All three are estimated from the other edges (empirical Bayes).

A dense graph says nothing about a stray variable, whose correlations chance explains. Its odds are
multiplied by a small `membership`, by which it also counts in the estimates.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc, ndtr

from condgraph.core.arrays import Floats, Integers
from condgraph.core.matrices import invert_definite
from condgraph.runtime.jit import kernel
from condgraph.solvers.linalg.vectors import (
    NARROW,
    exp,
    load_first_narrow,
    sqrt,
    store_first,
    total,
)

_NEGLIGIBLE = 0.03  # a partial correlation
_FAINTEST, _DETECTABLE = 0.5, 2.5  # standard errors: the range of the weakest component
_DENSE, _DENSE_EXCESS = 0.12, 0.05  # shares of the pairs: all edges, and those beyond a tree
_PERVASIVE = 1 / 3  # the share of pairs; in questionnaires of 250 rows it is 0.4 to 1
_RIDGE = 1e-6
_TRACE = 1e-12  # keeps the logarithm of a weight finite
_FEW_PAIRS, _FEW_ROWS = 50, 50  # too few to show that
_RELATED = 4e-3  # a p-value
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
    relatedness: Floats
    membership: Floats


def initial_prior(n_variables: int, n_samples: float, faint: bool = True) -> EdgePrior:
    """A prior of about two edges per node. Unless `faint`, each can be told from none."""
    error = 1 / np.sqrt(n_samples)
    detectable, faintest = _DETECTABLE * error, max(_NEGLIGIBLE, _FAINTEST * error)
    n_faint = max(round(np.log(detectable / faintest) / np.log(_GRID_RATIO)), 0)
    n_faint *= bool(faint and n_samples >= _FEW_ROWS)
    steps = max(np.ceil(-np.log(detectable) / np.log(_GRID_RATIO)), 0)
    strength = detectable * _GRID_RATIO ** np.arange(-n_faint, steps + 1)
    weight = np.full((2, len(strength)), _TRACE)
    weight[:, n_faint:] = 0.5 / (len(strength) - n_faint)
    base = np.full(2, min(2 / n_variables, 0.5))
    return EdgePrior(
        base,
        np.ones(n_variables),
        strength,
        weight,
        n_faint,
        np.ones(n_variables),
        np.ones(n_variables),
    )


def is_pervasive(correlation: Floats, n_samples: Floats | float) -> bool:
    """Whether many pairs are correlated, as they are where each has many faint paths between them.

    Otherwise a prior that allows for a dense graph can talk itself into one.
    """
    size = len(correlation)
    n_correlated = np.count_nonzero(np.abs(correlation) * np.sqrt(n_samples) > 2) - size
    return bool(n_correlated > _PERVASIVE * size * (size - 1))


def relatedness(correlation: Floats, n_samples: float, worth: Floats | float) -> Floats:
    """For each column, from 0 if chance explains its correlations and R squared, to 1 if not.

    `worth` is what a row is worth to each column.
    """
    size = len(correlation)
    largest = np.abs(correlation - np.eye(size)).max(axis=1)
    p_values = 2 * size * ndtr(-largest * np.sqrt(worth * n_samples))  # Bonferroni's
    if size < 2 or n_samples < 2 * size or p_values.max() < _RELATED:
        return np.ones(size)
    if (inverse := invert_definite(correlation + _RIDGE * np.eye(size))) is None:
        return np.ones(size)
    left = np.clip(1 - worth * (1 - 1 / inverse.diagonal()), 0, 1)
    of_regression = betainc((n_samples - size) / 2, (size - 1) / 2, left)
    p_values = np.minimum(p_values, np.sqrt(of_regression))  # in a rare answer, its tail is long
    return _RELATED / np.maximum(p_values, _RELATED)


@kernel
def learn_strengths(prior: EdgePrior, counts: Floats) -> None:
    """Refit the mixture to the expected number of edges in each component.

    The data barely tell faint edges from none, so they count only as far as the other edges
    are many more than a tree has.
    """
    length, size, edges, detectable = len(prior.strength), 0.0, 0.0, 0.0
    for member in prior.membership:
        size += member
    for q in range(prior.n_faint, length):
        detectable += counts[0, q] + counts[1, q]
    density = max(detectable - size, 0.0) / (size * (size - 1) / 2 + _FEW_PAIRS) / _DENSE_EXCESS
    faint, kept = min(density, 1.0) ** 4 + _TRACE, min(2 * density, 1.0)
    pseudo = _PRIOR_STRENGTHS / 2 / (length - prior.n_faint * (1 - faint))
    for q in range(length):
        for sign in range(2):
            count = counts[sign, q]
            prior.weight[sign, q] = (
                kept * count + faint * pseudo if q < prior.n_faint else count + pseudo
            )
            edges += prior.weight[sign, q]
    for q in range(length):
        for sign in range(2):
            prior.weight[sign, q] /= edges


@kernel
def learn_attachment(prior: EdgePrior, degree: Integers) -> None:
    """Let well-connected nodes attract edges as much as the spread of the degrees suggests.

    For negative binomial degrees, the rate of a further edge is linear in the degree so far.
    """
    size = ends = squares = 0.0
    for j in range(len(prior.membership)):
        own = prior.membership[j] * degree[j]
        size, ends, squares = size + prior.membership[j], ends + own, squares + own * degree[j]
    mean = max(ends / size, 1e-9)
    excess = (squares / size - mean * mean - mean * (1 - mean / size)) / (mean * mean)
    limit = ends / 2 / _EDGES_PER_EXCESS  # a few edges cannot show that there are hubs
    excess = min(max(excess, -_MAX_UNDERDISPERSION / max(mean, 1.0)), limit)
    for d in range(len(prior.attachment)):
        prior.attachment[d] = max((1 + excess * d) / (1 + excess * mean), _MIN_ATTACHMENT)


@kernel
def learn_base(prior: EdgePrior, edges: Floats, n_pairs: float, n_close: float) -> None:
    """Refit the base odds to each class's expected edges and attachment-weighted pairs."""
    common = (edges[0] + edges[1] + _PRIOR_EDGES) / (n_pairs + 1)
    for kind in range(2):
        pairs = n_close if kind else max(n_pairs - n_close, 0.0)
        rate = min((edges[kind] + _PRIOR_CLASS) / (pairs + _PRIOR_CLASS / common), _MOST_RATE)
        prior.base[kind] = rate / (1 - rate)
    least = min(_DENSE / common, 1.0) ** 3
    for j in range(len(prior.membership)):
        prior.membership[j] = max(prior.relatedness[j], least)


@kernel
def bayes_factor(
    prior: EdgePrior, z: float, information: float, shares: Floats
) -> tuple[float, float]:
    """The evidence from z ~ N(information x strength, 1), and the sum of the components' shares.

    `shares` is laid out as `prior.weight`. Only a faint edge may show the opposite sign.
    """
    density, length, same = 1e-300, len(prior.strength), int(z > 0)
    capped = min(abs(z), information * prior.strength[-1] + 3)  # keeps the shares from vanishing
    for q in range(0, length, NARROW):
        mean = information * load_first_narrow(prior.strength, q, length - q)
        precision = 1 / (1 + _SPREAD**2 * mean * mean)
        scale, near, far = sqrt(precision), capped - mean, capped + mean
        own = load_first_narrow(prior.weight, (same, q), length - q) * scale
        own *= exp(-0.5 * near * near * precision)
        opposite = load_first_narrow(prior.weight, (1 - same, q), prior.n_faint - q)
        if q < prior.n_faint:
            opposite *= scale * exp(-0.5 * far * far * precision)
        store_first(shares, (same, q), length - q, own)
        store_first(shares, (1 - same, q), length - q, opposite)
        density += total(own + opposite)
    return density * np.exp(min(0.5 * z * z, 600.0)), density


@kernel
def count_shares(counts: Floats, shares: Floats, weight: float) -> None:
    """Add the shares, times this weight, to the expected number of edges in each component."""
    length = shares.shape[1]
    for q in range(0, length, NARROW):
        for sign in range(2):
            added = weight * load_first_narrow(shares, (sign, q), length - q)
            added += load_first_narrow(counts, (sign, q), length - q)
            store_first(counts, (sign, q), length - q, added)
