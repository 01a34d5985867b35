"""From a table to a network in one call."""

from inspect import Parameter, signature
from typing import Any

from scipy import sparse

from condgraph.core.network import Network
from condgraph.core.recipe import Recipe
from condgraph.fitting.plan import Plan, as_recipe, prepare, warn_of
from condgraph.fitting.registry import all_keywords
from condgraph.methods.penalty import as_graph
from condgraph.methods.sample import Sample
from condgraph.runtime.parallel import using_cores


def learn_network(data: Any, *, recipe: Any = None, **options: Any) -> Network:
    """Learn which variables depend on each other directly.

    The columns decide the family. The default keeps the edges that are probable given the data, as
    `BayesianGGM` does, with the family's own weights. `network.info` says what was chosen, and why.

    Parameters
    ----------
    data : path, pandas or Polars frame, AnnData, or dense or sparse array (n_rows, n_variables)
    recipe : Recipe, fitted network or estimator, optional
        Repeat this fit, with whatever the other keywords change.
    family : {"gaussian", "ising", "potts", "poisson", "mixed"}, optional
    method : {"bayesian", "glasso", "neighborhood", "stepwise", "latent", "latent-thresholding"}
        For Gaussian data, by default "bayesian"; or "glasso", if `alpha` or `select` is given.
    alpha : float, optional
        The penalty on the scale of correlations, or the threshold of a method that has one.
    select : selector or str, optional
        How to choose it: a selector such as `EBIC()`, or "ebic", "qgraph", "isingfit", "cv",
        "stars" or "ric". Like qgraph itself, "qgraph" takes any numbers as Gaussian.
    gamma : float, optional
        EBIC's preference for sparse graphs.
    correlation : {"auto", "pearson", "spearman", "kendall", "normal-scores", "polychoric"}
        All but Pearson's estimate the correlations of Gaussian variables that are seen through
        increasing transformations. "auto" gives normal scores to skewed and heavy-tailed columns,
        and polychoric correlations to ordinal ones. It is the Bayesian method's default; that of
        the others is "pearson", as in other tools.
    missing : {"auto", "em", "pairwise"}
        EM allows gaps to depend on the values that are seen. "auto" uses it, except with the
        Spearman, Kendall and polychoric options and on the largest tables.
    noise, reliability : number, vector or mapping by name, optional
        The variance of additive measurement noise in the data's units, or its covariance matrix;
        or else the share of each column's variance that is not noise.
    covariates : column names or table, optional
        What to adjust the variables for.
    compositional : bool
        The rows are counts or shares of a whole, and get the centred log-ratio.
    project : bool
        Replace a matrix that is not positive definite by the nearest one that is, in the max norm.
    columns, exclude : list of str, optional
        The columns to use, or to leave out.
    missing_values : list, optional
        More numbers or words that stand for a gap, such as -99.
    transpose : bool, optional
        The variables are in the rows. By default the names of the rows and columns decide.
    metadata : path or frame, optional
        A sample sheet, joined by identifier. `covariates`, `weights`, `exposure`, `subjects`,
        `time` and `groups` can name its columns, which are never variables.
    kinds, exposure : optional
        As for `NeighborhoodSelection`. The exposure of overdispersed counts is their known depth,
        and their log rates are fitted.
    weights : column name or array of shape (n_rows,), optional
        Each row's weight. Whole numbers count cases in a table of frequencies, at face value and
        outside the Gaussian family. Other weights are relative.
    subjects, time, groups : column name or array of shape (n_rows,), optional
        Folds and resamples keep a subject's rows together, take stretches of time, and keep each
        group's share.
    block_length : int, optional
        The rows in such a stretch.
    covariance : bool
        `data` is a covariance or correlation matrix, computed from `n_samples` rows.
    n_samples : float, optional
        For a table, its effective size, in place of the one that is estimated.
    face_value : bool, or names of corrections, optional
        True takes the table as it is. Names turn off only some of "matrix", "codes", "totals",
        "counters", "subjects", "categories", "repeats", "depth", "trends", "outliers", "volatility"
        and "dependence". By default all are on, except at a given penalty and with "qgraph" or
        "isingfit".
    n_jobs, random_state : int
        Cores, and the seed of the method and of a selector given by name.
    **options
        Any other parameter of the method's estimator, such as `tol`, `standardize`,
        `refit_weights`, `rule`, `counts` or `rank_penalty`.

    Returns
    -------
    Network
        With the `recipe` that repeats it, and a `report` of what was found.

    Raises
    ------
    InputError
        If the data cannot be used, or an option is of no use to the method.
    NoOptimumError
        If the objective has no minimum at this penalty.
    ConvergenceError
        If the solver cannot certify its answer.

    Examples
    --------
    >>> import numpy as np
    >>> walk = np.random.default_rng(0).normal(size=(500, 4)).cumsum(axis=1)
    >>> learn_network(walk).edges().round(1)
      source target  weight  probability
    0     x2     x3     0.7          1.0
    1     x0     x1     0.5          1.0
    2     x1     x2     0.5          1.0
    """
    recipe = as_recipe(recipe, **options)
    with using_cores(recipe.n_jobs):
        source, plan = prepare(data, recipe)
        network = plan.fit(source).network
    warn_of(network.report.advice)
    return network


# So that help() and a notebook's completion show every keyword that the methods declare.
vars(learn_network)["__signature__"] = signature(learn_network).replace(
    parameters=[
        *list(signature(learn_network).parameters.values())[:-1],
        *(
            Parameter(name, Parameter.KEYWORD_ONLY, default=getattr(Recipe, name, None))
            for name in all_keywords()
        ),
    ]
)


def refit_network(
    data: Any, graph: Any, *, n_samples: float | None = None, **options: Any
) -> Network:
    """The unpenalised Gaussian fit on a given graph: maximum likelihood with no other edges.

    Parameters
    ----------
    data : path, frame or array
        A table; or, with `n_samples`, a covariance matrix.
    graph : Network, fitted estimator, networkx graph, adjacency matrix, or pairs of column names
    n_samples : float, optional
    **options
        Those of `learn_network` that describe the data, such as `columns` and `covariates`.

    Returns
    -------
    Network

    Raises
    ------
    NoOptimumError
        If the graph is too dense for the likelihood to have a maximum.

    References
    ----------
    Dempster (1972). Covariance selection. Biometrics 28(1).

    Examples
    --------
    >>> import numpy as np
    >>> walk = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
    >>> refit_network(walk, [("x0", "x1")]).edges().round(1)
      source target  weight
    0     x0     x1     0.7
    """
    given = {"method": "given", "covariance": n_samples is not None, "n_samples": n_samples}
    source, plan = prepare(data, Recipe.of(**given | options))
    names = source.covariance.names if isinstance(source, Sample) else source.names
    upper = sparse.triu(as_graph(graph, names).to_scipy(), k=1, format="coo")
    pairs = tuple((names[j], names[k]) for j, k in zip(upper.row, upper.col, strict=True))
    dataset = None if isinstance(source, Sample) else source
    plan = Plan.on_same_table(plan.recipe.changed(graph=pairs), dataset)
    network = plan.fit(source).network
    warn_of(network.report.advice)
    return network
