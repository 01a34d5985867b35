"""The front door: from a table to a network in one call."""

from collections.abc import Iterable, Mapping
from typing import Any

from condgraph.core.errors import InputError
from condgraph.core.network import Network
from condgraph.covariance import Correlation
from condgraph.data import as_dataset
from condgraph.methods.bayesian import BayesianMethod
from condgraph.methods.exponential import ExponentialMethod
from condgraph.methods.family import Family
from condgraph.methods.gaussian import GaussianMethod
from condgraph.methods.graphical_lasso import GraphicalLassoMethod
from condgraph.methods.neighborhood import NeighborhoodMethod
from condgraph.methods.penalty import as_graph
from condgraph.methods.sample import Sample
from condgraph.runtime import progress
from condgraph.runtime.threads import blas_threads_for, one_blas_thread
from condgraph.selection import Selector
from condgraph.selection.outcome import fit_network, named_selector, warn_of_advice
from condgraph.selection.planning import asked_family, plan, read_for
from condgraph.selection.recipes import bayesian_network, neighborhood_network, stepwise_network


def learn_network(
    data: Any,
    *,
    family: str | None = None,
    method: str | None = None,
    alpha: float | None = None,
    select: Selector | str | None = None,
    rule: str | None = None,
    backward: float | None = None,
    counts: str | None = None,
    max_count: int | None = None,
    correlation: Correlation | None = None,
    kinds: Mapping[str, str] | str | None = None,
    weights: Any = None,
    exposure: Any = None,
    columns: Iterable[str] | None = None,
    exclude: Iterable[str] | None = None,
    missing_values: Iterable[str | float] | None = None,
    covariance: bool = False,
    n_samples: float | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> Network:
    """Learn which variables depend on each other directly.

    The columns decide the family. For continuous data the default is `BayesianGGM`: the edges that
    are probable given the data, with partial correlations as weights. For binary, categorical,
    count and mixed data it is `NeighborhoodSelection`. `network.info` says what was done, and why.

    Parameters
    ----------
    data : path, pandas or Polars frame, or array of shape (n_rows, n_variables)
    family : {"gaussian", "ising", "potts", "poisson", "mixed"}, optional
    method : {"bayesian", "glasso", "neighborhood", "stepwise"}, optional
        For Gaussian data, by default "bayesian"; or "glasso", if `alpha` or `select` is given.
    alpha : float, optional
        The penalty on the scale of correlations, or the stepwise method's forward threshold.
    select : selector or str, optional
        How to choose it: a selector such as `EBIC()`, or "ebic", "qgraph", "isingfit", "cv",
        "stars" or "ric".
    rule, backward, counts, max_count, kinds, weights, exposure : optional
        As for `NeighborhoodSelection` and `StepwiseGGM`.
    correlation : {"auto", "pearson", "normal-scores"}, optional
        "auto" replaces skewed and heavy-tailed columns by their normal scores. It is the Bayesian
        method's default; that of the others is "pearson", as in other tools.
    columns, exclude : list of str, optional
        The columns to use, or to leave out.
    missing_values : list, optional
        More numbers or words that stand for a gap, such as -99.
    covariance : bool
        `data` is a covariance or correlation matrix, computed from `n_samples` rows.
    n_samples : float, optional
        For a table, its effective size if the rows are not independent.
    n_jobs, random_state : int
        Cores and the seed, for the method and for a selector given by name.

    Examples
    --------
    >>> import numpy as np
    >>> walk = np.random.default_rng(0).normal(size=(500, 4)).cumsum(axis=1)
    >>> learn_network(walk).edges().round(1)
      source target  weight
    0     x2     x3     0.7
    1     x0     x1     0.5
    2     x1     x2     0.5
    """
    progress.report("Reading")
    options: dict[str, Any] = {"alpha": alpha, "select": select, "rule": rule, "backward": backward}
    options |= {"counts": counts, "max_count": max_count, "correlation": correlation}
    options |= {"n_samples": n_samples, "kinds": kinds, "weights": weights, "exposure": exposure}
    reading = {"columns": columns, "exclude": exclude, "missing_values": missing_values}
    family, dataset = asked_family(method, family, options), None
    if not covariance:
        dataset = read_for(data, family, kinds, weights=weights, exposure=exposure, **reading)
    elif any(option is not None for option in (correlation, kinds, *reading.values())):
        raise InputError(
            "correlation, kinds, columns, exclude and missing_values apply to a table of "
            "observations, not to a covariance matrix. Drop them, and edit the matrix itself."
        )
    family, method, reason = plan(dataset, method, family, options)
    running = {"n_jobs": n_jobs, "random_state": random_state}
    select = named_selector(select, **running) if isinstance(select, str) else select

    if dataset is not None and family != "gaussian":
        model = Family.of(dataset, family, "symmetric", counts or "free", max_count)
        with one_blas_thread():
            nodes = ExponentialMethod(dataset, model, rule=rule or "and", n_jobs=n_jobs)
            network = neighborhood_network(nodes, alpha, select, None)
    else:
        correlation = correlation or ("auto" if method == "bayesian" else "pearson")
        if dataset is None:
            sample = Sample.of_matrix(data, n_samples)
        else:
            sample = Sample.of_rows(dataset, correlation, n_samples)
        with blas_threads_for(len(sample.covariance.names)):
            network = _gaussian_network(sample, method, alpha, select, rule, backward, running)
    network = network.with_info(reason=reason) if reason else network
    warn_of_advice(network)
    return network


def refit_network(data: Any, graph: Any, *, n_samples: float | None = None) -> Network:
    """The unpenalised Gaussian fit on a given graph: maximum likelihood with no other edges.

    Parameters
    ----------
    data : path, frame or array
        A table; or, with `n_samples`, a covariance matrix.
    graph : Network, networkx graph, adjacency matrix, or pairs of column names

    Examples
    --------
    >>> import numpy as np
    >>> walk = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
    >>> refit_network(walk, [("x0", "x1")]).edges().round(1)
      source target  weight
    0     x0     x1     0.7
    """
    if n_samples is None:
        sample = Sample.of_rows(as_dataset(data), "pearson")
    else:
        sample = Sample.of_matrix(data, n_samples)
    with blas_threads_for(len(sample.covariance.names)):
        method = GaussianMethod(sample, tol=1e-10)
        network = method.network(method.fit_graph(as_graph(graph, sample.covariance.names)))
    warn_of_advice(network)
    return network


def _gaussian_network(
    sample: Sample,
    method: str,
    alpha: float | None,
    select: Selector | None,
    rule: str | None,
    backward: float | None,
    running: dict[str, Any],
) -> Network:
    if method == "bayesian":
        return bayesian_network(BayesianMethod(sample, random_state=running["random_state"]), None)
    if method == "stepwise":
        return stepwise_network(sample, alpha, backward, select, running)
    if method == "neighborhood":
        nodes = NeighborhoodMethod(sample, rule=rule or "and", n_jobs=running["n_jobs"])
        return neighborhood_network(nodes, alpha, select, None)
    return fit_network([GraphicalLassoMethod(sample)], alpha, select, refit=False)
