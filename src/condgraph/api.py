"""The front door: from a table to a network in one call."""

from collections.abc import Iterable
from typing import Any

from condgraph.core.errors import InputError
from condgraph.core.network import Network
from condgraph.covariance import Correlation
from condgraph.data import as_dataset
from condgraph.methods.gaussian import GaussianFit, GaussianMethod
from condgraph.methods.graphical_lasso import GraphicalLassoMethod
from condgraph.methods.penalty import as_graph, as_penalty
from condgraph.methods.sample import Sample
from condgraph.runtime import progress
from condgraph.runtime.threads import blas_threads_for
from condgraph.selection import Selector
from condgraph.selection.outcome import fit_network, warn_of_advice


def learn_network(
    data: Any,
    *,
    alpha: float | None = None,
    select: Selector | str | None = None,
    correlation: Correlation | None = None,
    columns: Iterable[str] | None = None,
    exclude: Iterable[str] | None = None,
    missing_values: Iterable[str | float] | None = None,
    covariance: bool = False,
    n_samples: float | None = None,
) -> Network:
    """Learn which variables depend on each other directly.

    By default, the graphical lasso proposes graphs, EBIC chooses among their unpenalised fits,
    and the weights are those of the chosen fit. With `alpha` or `select`, the result is the
    graphical lasso's own optimum. `network.info` says what was done.

    Parameters
    ----------
    data : path, pandas or Polars frame, or array of shape (n_rows, n_variables)
    alpha : float, optional
        The penalty, on the scale of correlations.
    select : selector or str, optional
        How to choose the penalty: `EBIC()`, `CrossValidation()`, "ebic", "qgraph" or "cv".
    correlation : {"auto", "pearson", "normal-scores"}, optional
        By default "auto", which replaces skewed and heavy-tailed columns by their normal scores.
        With `alpha` or `select` it is "pearson", as in other tools.
    columns, exclude : list of str, optional
        The columns to use, or to leave out.
    missing_values : list, optional
        More numbers or words that stand for a gap, such as -99.
    covariance : bool
        `data` is a covariance or correlation matrix, computed from `n_samples` rows.
    n_samples : float, optional
        For a table, its effective size if the rows are not independent.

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
    by_default = alpha is None and select is None
    progress.report("Reading")
    if not covariance:
        dataset = as_dataset(data, columns=columns, exclude=exclude, missing_values=missing_values)
        correlation = correlation or ("auto" if by_default else "pearson")
        sample = Sample.of_rows(dataset, correlation, n_samples)
    elif all(option is None for option in (correlation, columns, exclude, missing_values)):
        sample = Sample.of_matrix(data, n_samples)
    else:
        raise InputError(
            "correlation, columns, exclude and missing_values apply to a table of observations, "
            "not to a covariance matrix. Drop them, and edit the matrix itself."
        )
    with blas_threads_for(len(sample.covariance.names)):
        penalty = None if alpha is None else as_penalty(alpha)
        network = fit_network(GraphicalLassoMethod(sample), penalty, select, refit=by_default)
    if by_default:
        network = network.with_info(
            reason="Numeric columns are modelled as Gaussian. Scoring unpenalised refits keeps far "
            "fewer false edges than scoring the penalised fits or cross-validating."
        )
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
        solution = method.fit_graph(as_graph(graph, sample.covariance.names))
        network = method.network(GaussianFit(0.0, solution, refitted=True))
    warn_of_advice(network)
    return network
