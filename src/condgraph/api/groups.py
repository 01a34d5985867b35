"""From groups of rows to their networks in one call."""

from typing import Any

from condgraph.core.errors import one_of
from condgraph.core.network_set import NetworkSet
from condgraph.core.recipe import Recipe
from condgraph.fitting.plan import as_recipe, warn_of
from condgraph.fitting.sets import fit_set
from condgraph.runtime.parallel import using_cores


def learn_groups(
    data: Any, *, groups: Any = None, recipe: Any = None, **options: Any
) -> NetworkSet:
    """Learn a network for each group, and which edges differ between them.

    Each group borrows from the others as far as the data show that they are alike. If neighbours in
    the groups' order are more alike than the rest, as windows of time are, it borrows most from
    those.

    Parameters
    ----------
    data : path, frame or array of shape (n_rows, n_variables); or a list or mapping of tables
        Numbers, ratings or binary answers. Of several tables, each is one group's or one subject's.
    groups : column name or array of shape (n_rows,), optional
        Each row's group, if there is one table.
    recipe : Recipe or NetworkSet, optional
        Repeat this fit, be it `JointGraphicalLasso`'s, with whatever the other keywords change.
    **options
        Those of `learn_network` that describe the data, such as `columns`, `covariates`,
        `correlation` and `face_value`; and `sweeps`, `refit_weights` and `random_state`.

    Returns
    -------
    NetworkSet
        A Gaussian `Network` by each group's name, with a `probability` for each edge. The attribute
        `differences` gives the `probability` that a pair's partial correlation is not the same in
        all the groups. It omits pairs that are very unlikely to be an edge in any.

    Raises
    ------
    InputError
        If there are fewer than two groups, their columns differ, one has fewer than 3 rows, or the
        data or an option cannot be used.

    See Also
    --------
    compare_networks : Permutation tests of differences.

    Examples
    --------
    >>> import numpy as np
    >>> north, south = np.random.default_rng(0).normal(size=(2, 300, 3))
    >>> north[:, 1] += north[:, 0]
    >>> learn_groups({"north": north, "south": south}).differences.head(1).round(2)
      source target  probability
    0     x0     x1          1.0
    """
    plan: Recipe = as_recipe(recipe, **options | ({} if groups is None else {"groups": groups}))
    with using_cores(plan.n_jobs):
        method = one_of(["groups", "bayesian", "joint-glasso"], plan.method or "groups", "method")
        networks = fit_set(data, plan.changed(method=method.replace("bayesian", "groups"))).networks
    warn_of(networks.report.advice)
    return networks
