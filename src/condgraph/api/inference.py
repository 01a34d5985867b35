"""How far a network can be trusted: its nodes' table, the bootstrap, and dropping cases."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from condgraph.api.resampling import (
    followed_in,
    options_behind,
    prepare_resampling,
    read_with_clusters,
    whole_network,
)
from condgraph.core.errors import InputError, whole_number
from condgraph.core.network import Network
from condgraph.inference.bootstrap import bootstrap
from condgraph.inference.centrality import Centralities
from condgraph.inference.communities import communities_of
from condgraph.inference.intervals import Bootstrap
from condgraph.inference.stability import Stability, stability
from condgraph.runtime.bar import progress_bar
from condgraph.selection.outcome import warn_of_advice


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
) -> pd.DataFrame:
    """Each variable's centralities, bridge measures and community, indexed by name.

    Parameters
    ----------
    network : Network, estimator or None
        Without `data`, a network or a fitted estimator. With it, an estimator is fitted afresh,
        and None stands for `learn_network(data, **options)`.
    data : path, frame or array, optional
        Adds `predictability`: R-squared, or accuracy above chance, on held-out rows. Beside a
        `Network`, the folds use its method, selector and correlation, unless `options` are given.
    communities : "detect", labels by name or in order, groups of names, or None
    measures : list of str, optional
        By default all of degree, strength, expected_influence, closeness, harmonic_closeness and
        betweenness, and bridge_strength, _expected_influence, _closeness and _betweenness.
    folds : int
        For predictability.

    Examples
    --------
    >>> import numpy as np, condgraph as cg
    >>> walk = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
    >>> node_table(cg.learn_network(walk))[["degree", "betweenness"]].T
    name          x0   x1   x2
    degree       1.0  2.0  1.0
    betweenness  0.0  2.0  0.0
    """
    if data is not None:
        estimator = None if isinstance(network, Network) else network
        if isinstance(network, Network):
            options = {"columns": network.names} | (options or options_behind(network))
        dataset, procedure, _ = read_with_clusters(estimator, data, None, random_state, options)
        if network is estimator:
            network = whole_network(estimator, dataset, procedure)
    network = getattr(network, "network_", network)
    if not isinstance(network, Network) or (options and data is None):
        raise InputError(
            "node_table takes a Network or a fitted estimator; or else an estimator or None, with "
            "the data and any options for fitting it."
        )
    with progress_bar():
        labels = communities_of(network, communities, random_state)
        table = Centralities.of(len(network.names), measures, labels).table(network, n_jobs)
        if labels is not None:
            table["community"] = labels
        if data is not None:
            from condgraph.inference.predictability import predictability

            table["predictability"] = predictability(
                procedure, dataset, folds, n_jobs, random_state
            )
    return table


def bootstrap_edges(
    estimator: Any,
    data: Any,
    n_resamples: int = 1000,
    n_jobs: int | None = None,
    random_state: int = 0,
    *,
    clusters: Any = None,
    block_length: int | None = None,
    replace: bool | None = None,
    measures: Iterable[str] | None = None,
    communities: Any = None,
    **options: Any,
) -> Bootstrap:
    """Repeat a whole fit, selection included, on rows drawn at random.

    A draw that cannot be fitted is replaced, and counted in the result's `network.info`.

    Parameters
    ----------
    estimator : estimator or None
        None stands for `learn_network(data, **options)`.
    data : path, frame or array
    n_resamples, n_jobs, random_state : int
        By default, a job that is long enough uses every core. The result is the same.
    clusters : column name or array of shape (n_rows,), optional
        For repeated measures: rows with the same label are drawn together.
    block_length : int, optional
        For a time series: stretches of this many rows are drawn together.
    replace : bool, optional
        If False, draw random halves, which repeat no row and so include fewer false edges. By
        default True, except for the Bayesian method and for cross-validation.
    measures, communities : optional
        The centralities to follow, as in `node_table`. Above 100 variables, closeness and
        betweenness are left out unless they are named.

    Returns
    -------
    Bootstrap
        With `network`, `edges()`, `nodes()`, `edge_differences()` and `centrality_differences()`.

    Examples
    --------
    >>> import numpy as np
    >>> walk = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
    >>> bootstrap_edges(None, walk, 50, alpha=0.01).edges().head(1).round(1)
      source target  weight  inclusion  low  high
    0     x1     x2     0.7        1.0  0.6   0.7
    """
    n_resamples = whole_number(1, n_resamples, "n_resamples")
    with progress_bar():
        resampler, network, units = prepare_resampling(
            estimator, data, clusters, block_length, n_jobs, random_state, options
        )
        followed = followed_in(network, measures, communities, random_state)
        result = bootstrap(resampler, network, units, followed, n_resamples, replace)
    warn_of_advice(result.network)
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
    block_length: int | None = None,
    measures: Iterable[str] | None = None,
    communities: Any = None,
    **options: Any,
) -> Stability:
    """Repeat a whole fit on ever fewer cases, and see whether the centralities keep their order.

    The parameters are those of `bootstrap_edges`. The resamples are divided among the shares in
    `dropped`: by default, ten from 5% to 75%.

    Returns
    -------
    Stability
        With `cs()`, the correlation-stability coefficients, `summary()` and `correlations`.

    Examples
    --------
    >>> import numpy as np
    >>> walk = np.random.default_rng(0).normal(size=(2000, 4)).cumsum(axis=1)
    >>> float(case_dropping(None, walk, 50, alpha=0.01).cs()["strength"])
    0.75
    """
    with progress_bar():
        resampler, network, units = prepare_resampling(
            estimator, data, clusters, block_length, n_jobs, random_state, options
        )
        followed = followed_in(network, measures, communities, random_state)
        result = stability(resampler, network, units, followed, n_resamples, dropped)
    warn_of_advice(network.with_info(advice=result.info["advice"]))
    return result
