"""How far a network can be trusted: its nodes' table, the bootstrap, and dropping cases."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, whole_number
from condgraph.core.meaning import is_categorical
from condgraph.core.network import Network, as_network, network_in
from condgraph.core.network_set import NetworkSet, set_in
from condgraph.core.recipe import Recipe
from condgraph.core.units import with_longer_blocks, within_each_subject
from condgraph.fitting.plan import Plan, prepare_rows, recipe_on_rows, warn_of
from condgraph.fitting.registry import SET_METHODS
from condgraph.fitting.sets import fit_set
from condgraph.inference.bootstrap import FEW_UNITS, FEWEST_UNITS, bootstrap, stability
from condgraph.inference.centrality import LOCAL, MEASURES, Centralities, communities_of
from condgraph.inference.directed import DirectedCentralities, measures_for
from condgraph.inference.set_bootstrap import SetBootstrap, SetStability
from condgraph.runtime.parallel import using_cores
from condgraph.runtime.progress import progress_bar

_COLUMNS = {"columns": None, "exclude": None}  # a network's fit is repeated on its own names
_PATHS_UP_TO = 100  # variables; beyond this, shortest paths can take longer than the fit


def node_table(
    network: Any,
    data: Any = None,
    *,
    communities: Any = "detect",
    measures: Iterable[str] | None = None,
    folds: int = 5,
    n_jobs: int | None = None,
    random_state: int = 0,
    **options: Any,
) -> Any:
    """Each variable's centralities, bridge measures and community, indexed by name.

    Parameters
    ----------
    network : Network, NetworkSet, estimator or None
        Without `data`, a network or a fitted estimator. With it, an estimator is fitted afresh,
        and None stands for `learn_network(data, **options)`.
    data : path, frame or array, optional
        Adds `predictability`: R-squared, or accuracy above chance, on held-out rows. Beside a
        `Network`, each fold repeats its recipe, with whatever `options` change.
    communities : "detect", labels by name or in order, groups of names, or None
    measures : list of str, optional
        By default all of degree, strength, expected_influence, closeness, component_closeness,
        harmonic_closeness and betweenness, and bridge_strength, _expected_influence, _closeness
        and _betweenness.
    folds : int
        For predictability.
    n_jobs, random_state : int
    **options
        Those of `learn_network`.

    Returns
    -------
    DataFrame, or for a set a dict with one for each member
        Of lagged effects, it has degree, strength and expected influence, each `in_` and `out_`.

    Raises
    ------
    InputError
        If `data` lacks the network's columns.

    Examples
    --------
    >>> import numpy as np, condgraph as cg
    >>> walk = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
    >>> node_table(cg.learn_network(walk))[["degree", "betweenness"]].T
    name          x0   x1   x2
    degree       1.0  2.0  1.0
    betweenness  0.0  2.0  0.0
    """
    if data is None and not options and (several := set_in(network)):
        shared = {"communities": communities, "n_jobs": n_jobs, "random_state": random_state}
        return {
            name: node_table(member, measures=measures_for(member, measures), **shared)
            for name, member in several.items()
        }
    if data is None and (options or network_in(network, may_be_directed=True) is None):
        raise InputError(
            "node_table takes a Network or a fitted estimator; or else an estimator or None, with "
            "the data and any options for fitting it."
        )
    with progress_bar(), using_cores(n_jobs):
        if data is not None:
            dataset, plan = prepare_rows(data, _recipe_for_folds(network, random_state, options))
            if hasattr(network, "fit") or network_in(network) is None:
                network = plan.fit(dataset).network
        if (network := as_network(network, may_be_directed=data is None)).directed:
            return DirectedCentralities.named(len(network.names), measures).table(network)
        labels = communities_of(network, communities, random_state)
        table = Centralities.of(len(network.names), measures, labels).table(network, n_jobs)
        if labels is not None:
            table["community"] = labels
        if data is not None:
            from condgraph.inference.predictability import predictability

            table["predictability"] = predictability(plan, dataset, folds, n_jobs, random_state)
            table.attrs["predictability_folds"] = folds
    return table


def _recipe_for_folds(given: Any, random_state: int, options: dict[str, Any]) -> Recipe:
    if isinstance(given, Network):
        if given.recipe is None:  # such as a simulation's truth
            given, options = None, {"columns": given.names, "family": given.report.family} | options
        elif given.recipe.method == "bayesian" and options.keys() & {"alpha", "select"}:
            options = {"method": "glasso", "correlation": "pearson"} | options  # as on their own
    return recipe_on_rows(given, random_state, **options)


def bootstrap_edges(
    estimator: Any,
    data: Any,
    n_resamples: int = 1000,
    n_jobs: int | None = None,
    random_state: int = 0,
    *,
    clusters: Any = None,
    replace: bool | None = None,
    measures: Iterable[str] | None = None,
    communities: Any = None,
    **options: Any,
) -> Any:
    """Repeat a whole fit, selection included, on rows drawn at random.

    The table is tidied once, as for `learn_network`. If it has subjects or is a series, whole
    subjects or stretches of time are drawn. A draw that cannot be fitted is replaced, and counted
    in the result's `network.info`.

    Parameters
    ----------
    estimator : fitted network, NetworkSet, estimator or None
        The fit to repeat. What a network holds from earlier inference stays in the result's.
        None stands for `learn_network(data, **options)`.
    data : path, frame or array
    n_resamples, n_jobs, random_state : int
        By default, a job that is long enough uses every core. The result is the same.
    clusters : column name or array of shape (n_rows,), optional
        Rows with the same label are drawn together. It is another name for `subjects`.
    replace : bool, optional
        If False, draw random halves, which repeat no row and so include fewer false edges. By
        default True, except for the Bayesian method and for cross-validation.
    measures, communities : optional
        The centralities to follow, as in `node_table`. Above 100 variables, closeness and
        betweenness are left out unless they are named, as is expected influence where no edge has
        a sign.
    **options
        Those of `learn_network`. `subjects`, `time`, `block_length` and `groups` say how to draw.

    Returns
    -------
    Bootstrap or SetBootstrap
        With `network`, `edges()`, `nodes()`, `edge_differences()` and `centrality_differences()`.
        For a set of networks, a mapping with such a result for each member, and the first three.

    Raises
    ------
    InputError
        If there are fewer than 4 rows, subjects or blocks to draw, or no resample can be fitted.

    Notes
    -----
    In a draw, a constant variable's edges count as absent, a missing rare level is left out, and a
    likelihood with no maximum gets a small ridge. A draw is replaced up to ten times.

    A stretch of time is by default 8 times the design effect of the slower pairs, up to an eighth
    of the rows, and is doubled as far as that leaves 20 stretches. At face value it is the square
    root of the number of rows.

    References
    ----------
    Epskamp, Borsboom and Fried (2018). Estimating psychological networks and their accuracy.
    Behavior Research Methods 50(1).

    Examples
    --------
    >>> import numpy as np, condgraph as cg
    >>> walk = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
    >>> bootstrap_edges(cg.learn_network(walk, alpha=0.01), walk, 50).edges().head(1).round(1)
      source target  weight  inclusion  low  high
    0     x1     x2     0.7        1.0  0.6   0.7
    """
    n_resamples = whole_number(1, n_resamples, "n_resamples")
    with progress_bar(), using_cores(n_jobs):
        plan, dataset, network = _fitted(estimator, data, clusters, random_state, options)
        results = bootstrap(
            plan.for_bootstrap() if isinstance(plan, Plan) else plan,
            dataset,
            network,
            n_resamples=n_resamples,
            replace=replace,
            centralities=_each_followed(network, measures, communities, random_state),
            n_jobs=n_jobs,
            random_state=random_state,
        )
    result = SetBootstrap.of(network, results) if isinstance(network, NetworkSet) else results[0]
    warn_of(result.network.report.advice)
    return result


def case_dropping(
    estimator: Any,
    data: Any,
    n_resamples: int = 1000,
    n_jobs: int | None = None,
    random_state: int = 0,
    *,
    dropped: Iterable[float] | None = None,
    clusters: Any = None,
    measures: Iterable[str] | None = None,
    communities: Any = None,
    **options: Any,
) -> Any:
    """Repeat a whole fit on ever fewer cases, and see whether the centralities keep their order.

    Parameters
    ----------
    estimator, data, n_resamples, n_jobs, random_state, clusters, measures, communities, **options
        As for `bootstrap_edges`.
    dropped : list of float, optional
        The shares of cases to drop, which divide the resamples: by default, ten from 5% to 75%.

    Returns
    -------
    Stability or SetStability
        With `cs()`, the correlation-stability coefficients, `summary()`, `correlations` and
        `network`. For a set, a mapping with such a result for each member, `cs()` and `network`.

    Raises
    ------
    InputError
        If there are too few cases to drop these shares, or no resample can be fitted.

    References
    ----------
    Epskamp, Borsboom and Fried (2018). Estimating psychological networks and their accuracy.
    Behavior Research Methods 50(1).

    Examples
    --------
    >>> import numpy as np, condgraph as cg
    >>> walk = np.random.default_rng(0).normal(size=(2000, 4)).cumsum(axis=1)
    >>> float(case_dropping(cg.learn_network(walk, alpha=0.01), walk, 50).cs()["strength"])
    0.75
    """
    with progress_bar(), using_cores(n_jobs):
        plan, dataset, network = _fitted(estimator, data, clusters, random_state, options)
        results = stability(
            plan,
            dataset,
            network,
            n_resamples=n_resamples,
            dropped=dropped,
            centralities=_each_followed(network, measures, communities, random_state),
            n_jobs=n_jobs,
            random_state=random_state,
        )
    result = SetStability.of(network, results) if isinstance(network, NetworkSet) else results[0]
    warn_of(result.network.report.advice)
    return result


def _fitted(
    estimator: Any,
    data: Any,
    clusters: Any,
    random_state: int,
    options: dict[str, Any],
) -> tuple[Any, Dataset, Any]:
    if clusters is not None:
        if options.get("subjects") is not None:
            raise InputError("clusters and subjects say the same thing. Give only one of them.")
        options["subjects"] = clusters
    recipe = recipe_on_rows(estimator, random_state, **options)
    plan: Any
    network: Network | NetworkSet
    if recipe.method in SET_METHODS:
        dataset, plan, network = fit_set(data, recipe)
        if (several := set_in(estimator)) and _is_same_set(several, network):
            network = several
    else:
        dataset, plan = prepare_rows(data, recipe)
        network = plan.fit(dataset).network
        given = None if set_in(estimator) else network_in(estimator)
        if given is not None and _is_same_fit(given, network):
            network = given  # with whatever other inference has attached to it
    if recipe.block_length is None and not isinstance(data, Dataset):
        dataset = with_longer_blocks(dataset, FEW_UNITS)
    count = None if dataset.subjects is None else len(np.unique(dataset.subjects))
    if count is None or count >= FEWEST_UNITS or options.get("subjects") is not None:
        return plan, dataset, network
    note = (
        f"{count} subjects are too few to draw, so stretches of each one's rows were drawn. The "
        "results are about these subjects alone."
    )
    network = network.with_info(advice=[*network.report.advice, note])
    return plan, within_each_subject(dataset), network


def _is_same_fit(given: Network, again: Network) -> bool:
    recipes = [each.recipe and each.recipe.changed(**_COLUMNS) for each in (given, again)]
    is_alike = (given.names, given.n_edges) == (again.names, again.n_edges)
    is_alike = is_alike and recipes[0] == recipes[1]
    return is_alike and bool(abs(given.weights - again.weights).max() < 1e-9)


def _is_same_set(given: NetworkSet, again: NetworkSet) -> bool:
    is_alike = list(given) == list(again) and given.recipe == again.recipe
    return is_alike and all(map(_is_same_fit, given.values(), again.values()))


def _each_followed(
    fitted: Network | NetworkSet, measures: Iterable[str] | None, communities: Any, seed: int
) -> list[Centralities]:
    if isinstance(fitted, Network):
        return [_followed(fitted, measures, communities, seed)]
    return [_followed(x, measures_for(x, measures), communities, seed) for x in fitted.values()]


def _followed(
    network: Network, measures: Iterable[str] | None, communities: Any, random_state: int
) -> Centralities:
    if network.directed:
        return DirectedCentralities.named(len(network.names), measures)
    size, labels = len(network.names), communities_of(network, communities, random_state)
    usual = [name for name in MEASURES if name != "component_closeness"]
    usual = usual if size <= _PATHS_UP_TO else list(LOCAL)
    if sum(not is_so for is_so in is_categorical(network)) < 2:  # no edge can have a sign
        usual = [name for name in usual if "influence" not in name]
    return Centralities.of(size, measures, labels, usual)
