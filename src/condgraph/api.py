"""The front door: from a table to a network in one call."""

from collections.abc import Iterable
from typing import Any

from condgraph.core.errors import InputError, one_of
from condgraph.core.network import Network
from condgraph.covariance import Correlation
from condgraph.data import as_dataset
from condgraph.methods.bayesian import BayesianMethod
from condgraph.methods.gaussian import GaussianMethod
from condgraph.methods.graphical_lasso import GraphicalLassoMethod
from condgraph.methods.neighborhood import NeighborhoodMethod
from condgraph.methods.penalty import as_graph
from condgraph.methods.sample import Sample
from condgraph.runtime import progress
from condgraph.runtime.threads import blas_threads_for
from condgraph.selection import Selector
from condgraph.selection.outcome import fit_network, named_selector, warn_of_advice
from condgraph.selection.recipes import bayesian_network, stepwise_network

_OPTIONS = {
    "bayesian": (),
    "glasso": ("alpha", "select"),
    "neighborhood": ("alpha", "select", "rule"),
    "stepwise": ("alpha", "select", "backward"),
}
_SPELLINGS = {"graphical-lasso": "glasso", "neighbourhood": "neighborhood"}
_REASON = (
    "Numeric columns are modelled as Gaussian, and averaging over graphs recovers more of a known "
    "graph than any one penalty does."
)


def learn_network(
    data: Any,
    *,
    method: str | None = None,
    alpha: float | None = None,
    select: Selector | str | None = None,
    rule: str | None = None,
    backward: float | None = None,
    correlation: Correlation | None = None,
    columns: Iterable[str] | None = None,
    exclude: Iterable[str] | None = None,
    missing_values: Iterable[str | float] | None = None,
    covariance: bool = False,
    n_samples: float | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> Network:
    """Learn which variables depend on each other directly.

    By default this is `BayesianGGM`: the edges that are probable given the data, with maximum
    likelihood partial correlations as weights. `network.info` says what was done.

    Parameters
    ----------
    data : path, pandas or Polars frame, or array of shape (n_rows, n_variables)
    method : {"bayesian", "glasso", "neighborhood", "stepwise"}, optional
        By default "bayesian"; or "glasso", if `alpha` or `select` is given.
    alpha : float, optional
        The penalty on the scale of correlations, or the stepwise method's forward threshold.
    select : selector or str, optional
        How to choose it: a selector such as `EBIC()`, or "ebic", "qgraph", "cv", "stars" or "ric".
    rule, backward : optional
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
    chosen = _method_name(method, alpha=alpha, select=select, rule=rule, backward=backward)
    progress.report("Reading")
    if not covariance:
        dataset = as_dataset(data, columns=columns, exclude=exclude, missing_values=missing_values)
        correlation = correlation or ("auto" if chosen == "bayesian" else "pearson")
        sample = Sample.of_rows(dataset, correlation, n_samples)
    elif all(option is None for option in (correlation, columns, exclude, missing_values)):
        sample = Sample.of_matrix(data, n_samples)
    else:
        raise InputError(
            "correlation, columns, exclude and missing_values apply to a table of observations, "
            "not to a covariance matrix. Drop them, and edit the matrix itself."
        )
    if chosen == "stepwise" and alpha is None and not covariance:
        select = select or "cv"
    if isinstance(select, str):
        select = named_selector(select, n_jobs=n_jobs, random_state=random_state)

    with blas_threads_for(len(sample.covariance.names)):
        if chosen == "bayesian":
            network = bayesian_network(BayesianMethod(sample, random_state=random_state), None)
        elif chosen == "stepwise":
            network = stepwise_network(sample, alpha, backward, select)
        elif chosen == "neighborhood":
            nodewise = NeighborhoodMethod(sample, rule=rule or "and", n_jobs=n_jobs)
            network = fit_network([nodewise], alpha, select, refit=False)
        else:
            network = fit_network([GraphicalLassoMethod(sample)], alpha, select, refit=False)
    if method is None and chosen == "bayesian":
        network = network.with_info(reason=_REASON)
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


def _method_name(method: str | None, **options: object) -> str:
    """The method to use, which must have a use for every option given."""
    given = [name for name, value in options.items() if value is not None]
    if method is None:
        method = "glasso" if {"alpha", "select"} & set(given) else "bayesian"
    spelled = str(method).lower().replace("_", "-")
    name = one_of(_OPTIONS, _SPELLINGS.get(spelled, spelled), "method")
    for option in given:
        if option not in _OPTIONS[name]:
            users = " or ".join(repr(other) for other in _OPTIONS if option in _OPTIONS[other])
            raise InputError(
                f"The method {name!r} has no use for {option}. Drop it, or use the method {users}."
            )
    return name
