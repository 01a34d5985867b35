"""From a table to a network in one call."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, check_known
from condgraph.core.network import Network
from condgraph.core.protocols import Procedure
from condgraph.covariance import Correlation, Missing, Treatment
from condgraph.data import as_dataset, stream
from condgraph.methods.gaussian import GaussianMethod
from condgraph.methods.penalty import as_graph
from condgraph.methods.sample import Sample, independence_of
from condgraph.methods.streaming import streamed_sample
from condgraph.runtime import progress
from condgraph.runtime.threads import blas_threads_for
from condgraph.selection import Selector
from condgraph.selection.outcome import warn_of_advice
from condgraph.selection.planning import asked_family, given_among, is_streamed, plan, read_for
from condgraph.selection.procedure import Learner

_CHOOSING = ("columns", "exclude", "missing_values", "transpose")
_READING = (*_CHOOSING, "kinds", "weights", "exposure", "covariates")
_NEED_ROWS = ("correlation", "missing", "compositional")


def learn_network(
    data: Any,
    *,
    family: str | None = None,
    method: str | None = None,
    alpha: float | None = None,
    select: Selector | str | None = None,
    rule: str | None = None,
    backward: float | None = None,
    radius: float | None = None,
    max_eigenvalue: float | None = None,
    rank_penalty: float | None = None,
    counts: str | None = None,
    max_count: int | None = None,
    correlation: Correlation | None = None,
    missing: Missing | None = None,
    noise: Any = None,
    reliability: Any = None,
    covariates: Any = None,
    compositional: bool = False,
    project: bool = False,
    kinds: Mapping[str, str] | str | None = None,
    weights: Any = None,
    exposure: Any = None,
    columns: Iterable[str] | None = None,
    exclude: Iterable[str] | None = None,
    missing_values: Iterable[str | float] | None = None,
    transpose: bool = False,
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
    method : {"bayesian", "glasso", "neighborhood", "stepwise", "latent", "latent-thresholding"}
        For Gaussian data, by default "bayesian"; or "glasso", if `alpha` or `select` is given.
    alpha : float, optional
        The penalty on the scale of correlations, or the threshold of a method that has one.
    select : selector or str, optional
        How to choose it: a selector such as `EBIC()`, or "ebic", "qgraph", "isingfit", "cv",
        "stars" or "ric".
    rule, radius, counts, max_count, kinds, weights, exposure : optional
        As for `NeighborhoodSelection`.
    backward, max_eigenvalue, rank_penalty : optional
        As for `StepwiseGGM`, `GraphicalLasso` and `LatentGraphicalLasso`.
    correlation : {"auto", "pearson", "spearman", "kendall", "normal-scores", "polychoric"}
        "auto" gives normal scores to skewed and heavy-tailed columns, and polychoric correlations
        to ordinal ones. It is the Bayesian method's default; that of the others is "pearson", as in
        other tools.
    missing : {"em", "pairwise"}, optional
    noise, reliability : number, vector or mapping by name, optional
        The variance of measurement noise (or its covariance), or the share that is not noise.
    covariates : column names or table, optional
        What to adjust the variables for.
    compositional, project : bool
        Take centred log-ratios; replace an indefinite matrix by the nearest definite one.
    columns, exclude : list of str, optional
        The columns to use, or to leave out.
    missing_values : list, optional
        More numbers or words that stand for a gap, such as -99.
    transpose : bool
        The variables are in the rows.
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
    options = dict(locals())
    source, learner = prepare(options.pop("data"), options, may_stream=True)
    network = learner(source) if isinstance(source, Dataset) else learner.on_sample(source)
    network = network.with_info(reason=learner.plan.reason) if learner.plan.reason else network
    warn_of_advice(network)
    return network


def prepare(
    data: Any, options: dict[str, Any], may_stream: bool = False
) -> tuple[Dataset | Sample, Learner]:
    """Read the data, and settle what `learn_network` will do with it.

    A covariance matrix, and a file that is streamed, leave no rows and so come as a `Sample`.
    """
    progress.report("Reading")
    defaults = learn_network.__kwdefaults__ or {}
    check_known(options, defaults, "option")
    options = defaults | options
    family = asked_family(options["method"], options["family"], options)
    given, n_samples = given_among(options), options["n_samples"]
    reading = {name: options[name] for name in _READING if name in given}

    def learner_for(dataset: Dataset | None) -> Learner:
        kept = {name: value for name, value in options.items() if name not in _READING}
        return Learner(plan(dataset, options["method"], family, options), kept)

    if options["covariance"]:
        if unusable := [name for name in given if name in (*_READING, *_NEED_ROWS)]:
            raise InputError(
                f"{unusable[0]} applies to a table of observations, not to a covariance matrix. "
                "Drop it, and edit the matrix itself."
            )
        learner = learner_for(None)
        return Sample.of_matrix(data, n_samples, learner.treatment), learner
    if may_stream and is_streamed(data, options):
        learner = learner_for(next(stream(data, categories=family != "gaussian", **reading)))
        if learner.plan.family == "gaussian":
            return streamed_sample(data, learner.treatment, n_samples, **reading), learner
    dataset = read_for(data, family, **reading)
    independence = independence_of(len(dataset.values), n_samples)
    return dataset, replace(learner_for(dataset), independence=independence)


def as_procedure(estimator: Any, data: Any, **options: Any) -> tuple[Dataset, Procedure]:
    """A table, and the fit to repeat on versions of it: an estimator's, or else `learn_network`'s.

    `options` are those of `learn_network`. With an estimator, only those that read the table.
    """
    if estimator is None:
        dataset, learner = prepare(data, options)
        if isinstance(dataset, Sample):
            raise InputError("Resampling needs the rows. Give the table, not its covariance.")
        return dataset, replace(learner, whole=False)
    if isinstance(estimator, type) or not hasattr(estimator, "procedure"):
        raise InputError(
            f"The estimator is a {type(estimator).__name__}. Give one such as GraphicalLasso(), "
            "with the brackets, or None for the method that learn_network would choose."
        )
    if unusable := [name for name in options if name not in _CHOOSING]:
        raise InputError(
            f"{unusable[0]} cannot go with an estimator here. Set it on the estimator if that has "
            "it, or give None in the estimator's place, with the options of learn_network."
        )
    return estimator.procedure(data, **options)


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
        sample = Sample.of_rows(as_dataset(data), Treatment())
    else:
        sample = Sample.of_matrix(data, n_samples)
    with blas_threads_for(len(sample.covariance.names)):
        method = GaussianMethod(sample, tol=1e-10)
        network = method.network(method.fit_graph(as_graph(graph, sample.covariance.names)))
    warn_of_advice(network)
    return network
