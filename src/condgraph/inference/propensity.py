"""Relabelling groups whose discrete variables differ in frequency.

If two pairwise models share their edges, the log odds of a row's group are a sum of main effects.
Labels drawn with those odds keep each group's frequencies, and lose any difference in edges. Plain
shuffles would lose both, and a group whose levels are rarer would seem to have another network.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import chdtrc, log_softmax

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset

_LEVEL = 0.05


def log_propensities(dataset: Dataset, columns: Booleans, labels: Integers) -> Floats | None:
    """Each row's log chance of each group, or None if these columns' frequencies seem equal."""
    effects, member = _main_effects(dataset, columns), np.eye(labels.max() + 1)[labels]
    score = ((member.T @ effects) ** 2).sum(axis=1) @ (1 / member.sum(axis=0))
    if not effects.size or chdtrc(effects.shape[1] * labels.max(), score) > _LEVEL:
        return None
    design = np.c_[np.ones(len(labels)), effects]
    ridge = np.r_[0, np.ones(effects.shape[1])][:, np.newaxis]  # a level may be in one group only

    def loss(flat: Floats) -> tuple[float, Floats]:
        coef = flat.reshape(len(ridge), -1)
        logs = log_softmax(design @ coef, axis=1)
        gradient = design.T @ (np.exp(logs) - member) + ridge * coef
        return (ridge * coef**2).sum() / 2 - (member * logs).sum(), gradient.ravel()

    found = minimize(loss, np.zeros(len(ridge) * member.shape[1]), jac=True, method="L-BFGS-B")
    return log_softmax(design @ found.x.reshape(len(ridge), -1), axis=1)


def relabelled(logs: Floats, _: int, rng: np.random.Generator) -> list[Integers]:
    """Each group's rows, after drawing every row's group with these chances."""
    labels = np.argmax(logs + rng.gumbel(size=logs.shape), axis=1)
    return [np.flatnonzero(labels == group) for group in range(logs.shape[1])]


def _main_effects(dataset: Dataset, columns: Booleans) -> Floats:
    """Uncorrelated combinations, of unit variance, of the values and the categories' indicators."""
    terms = [np.empty((len(dataset.values), 0))]
    for j in np.flatnonzero(columns):
        values = dataset.values[:, [j]]
        if (seen := ~np.isnan(values)).any():
            term = (
                values == np.unique(values[seen]) if dataset.kinds[j] == "categorical" else values
            )
            terms.append(np.where(seen, term - term[seen[:, 0]].mean(axis=0), 0))
    left, sizes, _ = np.linalg.svd(np.hstack(terms), full_matrices=False)
    return np.sqrt(len(left)) * left[:, sizes > 1e-9 * sizes.max(initial=1)]
