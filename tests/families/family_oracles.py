"""Nodewise regressions in the raw parameters, by CVXPY, and small tables of every family."""

from functools import cache
from itertools import combinations

import numpy as np
from numpy.testing import assert_allclose
from scipy.special import gammaln

import condgraph as cg

FAMILIES = ("ising", "potts", "poisson", "mixed")


@cache
def simulated(family, size=5, n_rows=600, seed=0):
    return getattr(cg.simulate, family)("chain", size, n_rows, random_state=seed)


def table_of(family, size=5, n_rows=600, seed=0):
    table = simulated(family, size, n_rows, seed).data
    return table.astype(dict.fromkeys(table.select_dtypes("category"), str))


def fitted(table, family, alpha=None, **options):
    return cg.NeighborhoodSelection(alpha, family=family, **options).fit(table).network_


def assert_same_model(first, second, atol=1e-4):
    assert first.n_edges == second.n_edges > 0
    assert_allclose(first.weights.toarray(), second.weights.toarray(), atol=atol)
    for name in ("tables", "node_parameters"):
        ours, theirs = getattr(first, name), getattr(second, name)
        assert ours.keys() == theirs.keys()
        for key in ours:
            assert_allclose(ours[key], theirs[key], atol=atol)


def _statistics(column, kind, reference):
    if kind in ("continuous", "count"):
        return column.to_numpy(float)[:, None]
    indicators = np.array([column == level for level in sorted(set(column))], float).T
    return indicators[:, 1:] if reference else indicators


def _loss(cp, kind, x, eta, reference, max_count):
    """A continuous variable's variance is held at its marginal one."""
    linear = cp.sum(cp.multiply(x, eta), axis=1)
    if kind == "continuous":
        return cp.square(x - x.var() * eta)[:, 0] / (2 * x.var())
    if kind == "count" and max_count is None:
        return cp.exp(eta)[:, 0] - linear
    if kind == "count":
        states = np.arange(max_count + 1.0)[None]
        eta = eta @ states - np.tile(gammaln(states + 1), (len(x), 1))
    elif reference:
        eta = cp.hstack([np.zeros((len(x), 1)), eta])
    return cp.log_sum_exp(eta, axis=1) - linear


def cvxpy_tables(
    table,
    kinds,
    alpha,
    standardize,
    *,
    reference=False,
    nonpositive=False,
    max_count=None,
    exposure=None,
):
    """The mean of the two ends' blocks for each pair, and each variable's field.

    Standardising weighs a block by the root of its two variables' total variances. A field is such
    that the node's own regression holds where the other variables are at their means.
    """
    import cvxpy as cp

    x = {name: _statistics(table[name], kinds[name], reference) for name in table}
    unit = {name: np.sqrt(x[name].var(axis=0).sum()) if standardize else 1 for name in x}
    ends, fields = {}, {}
    for j, own in x.items():
        centre = cp.Variable((1, own.shape[1]))
        blocks = {k: cp.Variable((x[k].shape[1], own.shape[1])) for k in x if k != j}
        eta = np.ones((len(own), 1)) @ centre
        eta += sum((x[k] - x[k].mean(axis=0)) @ block for k, block in blocks.items())
        if exposure is not None and kinds[j] == "count":
            eta += np.log(exposure)[:, None]
        loss = cp.sum(_loss(cp, kinds[j], own, eta, reference, max_count)) / len(own)
        paid = sum(unit[j] * unit[k] * cp.norm(block, "fro") for k, block in blocks.items())
        signs = [block <= 0 for block in blocks.values()] if nonpositive else []
        cp.Problem(cp.Minimize(loss + alpha * paid), signs).solve(cp.CLARABEL)
        sharper = 1
        if kinds[j] == "continuous":
            sharper = own.var() / np.mean((own - own.var() * eta.value) ** 2)
        fields[j] = sharper * centre.value[0]
        ends |= {(j, k): sharper * block.value.T for k, block in blocks.items()}
    pairs = {(j, k): (ends[j, k] + ends[k, j].T) / 2 for j, k in combinations(x, 2)}
    for (j, k), block in pairs.items():
        fields[j] = fields[j] - block @ x[k].mean(axis=0)
        fields[k] = fields[k] - block.T @ x[j].mean(axis=0)
    return pairs, fields
