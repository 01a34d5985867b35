"""The probability of an edge with several parameters, as at a categorical variable."""

import numpy as np
from scipy.special import softmax

from condgraph.core.arrays import Booleans, Floats, Integers

_RIDGE = 1e-6
_STRENGTHS = 4.0 ** np.arange(1, 7)  # a parameter's prior variance, over that of its estimate
_EM_STEPS = 50


def wilks_statistics(
    moments: Floats, bounds: Integers, graph: Booleans, tested: Booleans
) -> Floats:
    """Minus the log of Wilks' lambda for each `tested` edge, averaged over its two ends.

    Variable v has rows bounds[v]:bounds[v + 1] of `moments`. An end conditions on its other
    neighbours in `graph`.
    """
    owner, result = np.repeat(np.arange(len(graph)), np.diff(bounds)), np.zeros(graph.shape)
    for j in np.flatnonzero(tested.any(axis=1)):
        local = np.flatnonzero(graph[j, owner] | (owner == j))
        precision = np.linalg.inv(moments[np.ix_(local, local)] + _RIDGE * np.eye(len(local)))
        own = owner[local] == j
        given = precision - precision[:, own] @ np.linalg.solve(
            precision[own][:, own], precision[own]
        )
        for k in np.flatnonzero(tested[j]):
            block = slice(*owner[local].searchsorted([k, k + 1]))
            with_end, without = np.linalg.slogdet([precision[block, block], given[block, block]])[1]
            result[j, k] = with_end - without
    return (result + result.T) / 2


def group_probabilities(statistics: Floats, freedom: Integers, n_pairs: int) -> Floats:
    """Posterior probabilities from the chi-squared statistics of the best among `n_pairs` pairs.

    The share of edges and their strengths, under a mixture of Zellner's g-priors, are fitted by EM.
    """
    strengths = np.r_[0, _STRENGTHS]
    log_factors = np.outer(statistics, strengths / (1 + strengths)) / 2
    log_factors -= np.outer(freedom, np.log1p(strengths)) / 2
    shares = np.ones(len(strengths))
    for _ in range(_EM_STEPS):
        posterior = softmax(log_factors + np.log(shares), axis=1)
        shares = posterior.sum(axis=0) + 0.01
        shares[0] += n_pairs - len(statistics) + 1
    return np.asarray(1 - posterior[:, 0])
