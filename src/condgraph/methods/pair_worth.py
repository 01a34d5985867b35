"""What a pair's rows are worth to a linear test, if its variables are not Gaussian.

Arrays have an entry for each column of scores, and `owner` gives the column's variable.
"""

import numpy as np
from scipy import sparse

from condgraph.core.arrays import Floats, Integers

_LEAST_VARIANCE = 1e-3  # of a row's answer: no prediction is certain


def given_coincidences(correlation: Floats, skewness: Floats, owner: Integers) -> Floats:
    """The share of each pair's statistic that is left if rare values may coincide by chance.

    The sum of two skewed columns' products has the long tail of a Poisson count. The share is that
    count's deviance over its squared error: in a contingency table, about G² over X².
    """
    excess = np.maximum(correlation * np.outer(skewness, skewness), -1 + 1e-9)
    excess[np.abs(excess) < 1e-4] = 1e-4
    ratio = 2 * ((1 + excess) * np.log1p(excess) - excess) / excess**2
    squares, member = correlation**2 + 1e-12, _membership(owner)
    left, whole = (member @ (member @ x).T for x in (squares * ratio, squares))
    return np.asarray(np.minimum(left / whole, 1))


def given_shared_doubt(shares: Floats, weights: Floats, owner: Integers) -> Floats:
    """The same if the two variables are hard to predict in the same rows, as in a close vote.

    The products of their residuals then vary more than a linear test assumes. `shares` has each
    row's predicted chance of each indicator, and is constant for a variable that has none.
    """
    member, shares = _membership(owner), np.clip(shares.T, 0, 1)
    others = np.minimum(member @ shares, 1)  # than the level with no indicator
    variance = member @ (shares * (1 - shares)) + others * (1 - others) + _LEAST_VARIANCE
    weights = weights / weights.sum()
    variance *= np.sqrt(weights) / (variance @ weights)[:, np.newaxis]
    return np.asarray(np.minimum(1 / (variance @ variance.T), 1))


def _membership(owner: Integers) -> "sparse.csr_array[np.float64]":
    return sparse.csr_array((np.ones(len(owner)), (owner, np.arange(len(owner)))))
