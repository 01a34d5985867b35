"""Questions to a fitted network: conditional distributions, filled gaps, new rows and scores."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import stats

from condgraph import simulate
from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, check_known, quoted, whole_number
from condgraph.core.gaussian import GaussianModel, gaussian_model
from condgraph.core.network import Network, as_network
from condgraph.core.pairwise import Levels, PairwiseModel
from condgraph.data.cells import as_list
from condgraph.methods.coding import Covariates, row_weights
from condgraph.model.density import log_densities
from condgraph.model.gaps import SWEEPS, GapSampler
from condgraph.model.rows import Rows, column_of, completed_table, labelled, read_rows
from condgraph.model.scoring import natural_given_seen, slopes_on
from condgraph.runtime.memory import require_memory
from condgraph.runtime.parallel import blas_threads_for
from condgraph.simulate.options import Seed, Step, generator, require_room_for_rows

Model = GaussianModel | PairwiseModel


class Moments(NamedTuple):
    """Those of a multivariate normal distribution, labelled by variable."""

    mean: "pd.Series[float]"
    covariance: pd.DataFrame

    @property
    def sd(self) -> "pd.Series[float]":
        return pd.Series(np.sqrt(np.diag(self.covariance)), self.mean.index, name="sd")


def conditional(
    network: Network,
    variable: str,
    given: Any,
    *,
    exposure: Any = None,
    sweeps: int = SWEEPS,
    random_state: Seed = 0,
) -> pd.DataFrame:
    """The distribution of one variable given the rest of each row, in any family.

    The variable's own value is ignored, and other gaps are averaged over. That is exact in a
    Gaussian network, and wherever the variable's neighbours are all given. Otherwise it is by Gibbs
    sampling.

    Parameters
    ----------
    network : Network, fitted estimator or simulation
    variable : str
    given : dict, path, frame or array
        A dict may leave variables out. An array has all of them, in order.
    exposure : number, array or column name, optional
        Of the counts, if the network was fitted with one. By default it is 1.
    sweeps, random_state
        Of the Gibbs sampler.

    Returns
    -------
    frame with a row for each given row
        For a discrete variable, the probability of each level. For a number, `mean` and `sd`.

    Raises
    ------
    InputError
        If the network is only a graph, or a name or a level is unknown.

    Examples
    --------
    >>> from condgraph import simulate
    >>> network = simulate.ising("chain", 3, 10, weights=0.5).network
    >>> conditional(network, "x1", {"x0": [0, 1], "x2": 1}).round(1)
    x1    0    1
    0   0.5  0.5
    1   0.1  0.9
    """
    network, model = _with_model(network)
    check_known([variable], network.names)
    rows, j = read_rows(network, given, exposure, [variable]), network.names.index(variable)
    rows.unknown[:, j] = False
    rows.refuse_unknown_levels()
    if network.report.kinds.get(variable) == "constant":
        raise InputError(f"{quoted([variable])} was constant, so it has no distribution.")
    if isinstance(model, GaussianModel):
        with blas_threads_for(len(network.names)):
            mean, sd = model.conditionals(rows.values)
        return pd.DataFrame({"mean": mean[:, j], "sd": sd[:, j]}, rows.index)

    chains = GapSampler(model, rows, generator(random_state, Step.ROWS), hidden=j)
    own = model.variables[j]
    if isinstance(own, Levels):
        labels = pd.Index(own.labels, name=variable)
        return pd.DataFrame(chains.expected(sweeps, [j])[j].T, rows.index, labels)
    naturals = [chains.natural(j) for _ in chains.states(sweeps)]
    means = np.array([own.expected(natural)[0] for natural in naturals])
    mean = chains.by_gap(means.mean(axis=0))
    spread = (means - mean.repeat(means.shape[1] // len(mean))) ** 2
    variance = chains.by_gap(np.add(spread, [*map(own.variance, naturals)]).mean(axis=0))
    return pd.DataFrame({"mean": mean, "sd": np.sqrt(variance)}, rows.index)


def condition(network: Network, given: Any, variables: Iterable[str] | None = None) -> Moments:
    """The joint distribution of a Gaussian network's other variables, given the values of some.

    Parameters
    ----------
    network : Network, fitted estimator or simulation
    given : dict, or a table of one row
        The known values. With none, the result is the marginal distribution.
    variables : names, optional
        Those to report, by default all that are not given. The rest are integrated out.

    Returns
    -------
    Moments

    Raises
    ------
    InputError
        If the network is not a Gaussian model, or a wanted variable is given.

    Examples
    --------
    >>> from condgraph import simulate
    >>> network = simulate.gaussian("chain", 3, 10, weights=0.5, diagonal=1).network
    >>> result = condition(network, {"x1": 2.0})
    >>> result.mean.to_dict(), result.sd.to_dict()
    ({'x0': 1.0, 'x2': 1.0}, {'x0': 1.0, 'x2': 1.0})
    """
    network = _with_model(network)[0]
    model = gaussian_model(network, "conditional, or sample with given")
    values = read_rows(network, given, optional=network.names).values
    if len(values) > 1:
        raise InputError(
            f"condition takes one row, and got {len(values):,}. For many, use fill_missing."
        )
    unknown = np.flatnonzero(np.isnan(values[0]))
    names = pd.Index(network.names)[unknown]
    wanted = list(names if variables is None else map(str, as_list(variables)))
    check_known(wanted, network.names)
    if known := set(wanted).difference(names):
        raise InputError(f"A value is given for {quoted(sorted(known))}. Ask only for others.")
    if not len(unknown):
        raise InputError("Every variable is given. Leave out those whose distribution you want.")
    with blas_threads_for(len(network.names)):
        mean = pd.Series(model.filled(values)[0, unknown], names, name="mean")
        covariance = model.dense_covariance(unknown)
    return Moments(mean[wanted], pd.DataFrame(covariance, names, names).loc[wanted, wanted])


def fill_missing(
    network: Network,
    rows: Any,
    *,
    draw: bool = False,
    exposure: Any = None,
    sweeps: int = SWEEPS,
    random_state: Seed = 0,
) -> pd.DataFrame:
    """A copy of the table with each gap filled from the rest of its row, in any family.

    Parameters
    ----------
    network : Network, fitted estimator or simulation
    rows : dict, path, frame or array
        Columns that are not variables of the network are kept as they are.
    draw : bool
        By default a number gets its conditional mean, rounded for a count, and a discrete variable
        its likeliest level. That understates their spread. With `draw`, each row's gaps are drawn
        together, so several seeds give multiple imputations.
    exposure, sweeps, random_state
        As in `conditional`.

    Returns
    -------
    frame

    Raises
    ------
    InputError
        If the network is only a graph, or the rows do not match its variables.

    Examples
    --------
    >>> network = simulate.gaussian("chain", 3, 10, weights=0.5, diagonal=1).network
    >>> fill_missing(network, [[1.0, np.nan, 3.0]])
        x0   x1   x2
    0  1.0  2.0  3.0
    """
    network, model = _with_model(network)
    read = read_rows(network, rows, exposure)
    read.warn_of_unknown_levels()
    values = _filled(model, read, draw, sweeps, generator(random_state, Step.ROWS))
    return completed_table(rows, read, values)


def sample(
    network: Network,
    n_rows: int,
    given: Any = None,
    *,
    random_state: Seed = 0,
    **options: Any,
) -> pd.DataFrame:
    """Draw rows from a network of any family, perhaps with some variables held fixed.

    Parameters
    ----------
    network : Network, fitted estimator or simulation
    n_rows : int
    given : dict, or a table of one row, optional
        The values to condition on.
    random_state : int or Generator
    **options
        Those of `simulate.sample`; or with `given`, `exposure` and `sweeps` as in `conditional`.

    Returns
    -------
    frame of shape (n_rows, n_variables)

    Raises
    ------
    InputError
        If the network is not a joint distribution, or a given level is unknown.

    Examples
    --------
    >>> network = simulate.gaussian("chain", 3, 10, weights=0.5, diagonal=1).network
    >>> sample(network, 10_000, {"x1": 2.0}).mean().round(1).tolist()
    [1.0, 2.0, 1.0]
    """
    network, model = _with_model(network)
    if given is None:
        return labelled(
            network, simulate.sample(network, n_rows, random_state=random_state, **options)
        )
    if unusable := options.keys() - {"exposure", "sweeps"}:
        raise InputError(f"{quoted(sorted(unusable))} cannot be used with given. Drop one of them.")
    row = read_rows(network, given, options.get("exposure"), network.names)
    row.refuse_unknown_levels()
    if len(row.values) > 1:
        raise InputError(
            f"given has {len(row.values):,} rows. Give one, or use fill_missing with draw=True."
        )
    require_room_for_rows(whole_number(1, n_rows, "n_rows"), len(network.names))
    rows = row.take(np.zeros(n_rows, np.intp))
    values = _filled(
        model, rows, True, options.get("sweeps", SWEEPS), generator(random_state, Step.ROWS)
    )
    columns = {name: column_of(network, j, values) for j, name in enumerate(network.names)}
    return labelled(network, pd.DataFrame(columns))


def _filled(model: Model, rows: Rows, draw: bool, sweeps: int, rng: Generator) -> Floats:
    values = rows.values.copy()
    if isinstance(model, GaussianModel):
        with blas_threads_for(len(model.names)):
            return model.filled(values, rng if draw else None)
    values[:, [isinstance(v, Levels) and len(v.labels) == 1 for v in model.variables]] = 0
    gaps = np.isnan(values)
    columns = [j for j in model.varying if gaps[:, j].any()]
    if not columns:
        return values
    chains = GapSampler(model, rows.take(np.flatnonzero(gaps.any(axis=1))), rng, replicate=not draw)
    for j, found in (chains.drawn if draw else chains.best)(sweeps, columns).items():
        values[gaps[:, j], j] = found
    return values


def log_likelihood(network: Network, rows: Any) -> "pd.Series[float]":
    """Each row's log density under a Gaussian network, with its gaps integrated out.

    The mean is an estimator's `score`.

    Parameters
    ----------
    network : Network, fitted estimator or simulation
    rows : dict, path, frame or array

    Returns
    -------
    series with a value per row

    Raises
    ------
    InputError
        If the network is not a Gaussian model, or the rows do not match its variables.

    Examples
    --------
    >>> from condgraph import simulate
    >>> network = simulate.gaussian("chain", 2, 10, weights=0.6, diagonal=1).network
    >>> log_likelihood(network, [[1, 1], [1, -1]]).round(2).tolist()
    [-2.46, -3.66]
    """
    network = as_network(network)
    model = gaussian_model(network, "pseudo_log_likelihood")
    read = read_rows(network, rows)
    with blas_threads_for(len(network.names)):
        densities = log_densities(model, read.values)
    return pd.Series(densities, read.index, name="log_likelihood")


def pseudo_log_likelihood(
    network: Network, rows: Any, *, exposure: Any = None
) -> "pd.Series[float]":
    """For each row, the sum of its seen cells' log probabilities given the rest, in any family.

    A Gaussian network integrates gaps out. In the others, a missing predictor is at its
    expectation given its other neighbours.

    Parameters
    ----------
    network : Network, fitted estimator or simulation
    rows, exposure
        As `given` and `exposure` in `conditional`.

    Returns
    -------
    series with a value per row

    Raises
    ------
    InputError
        If the network is only a graph, or the rows do not match its variables.

    Examples
    --------
    >>> from condgraph import simulate
    >>> network = simulate.ising("chain", 2, 10).network
    >>> pseudo_log_likelihood(network, [[1, 1], [1, 0]]).round(1).tolist()
    [-0.9, -2.0]
    """
    network, model = _with_model(network)
    read = read_rows(network, rows, exposure)
    read.warn_of_unknown_levels()
    return pd.Series(_pseudo_scores(model, read), read.index, name="pseudo_log_likelihood")


def mean_pseudo_log_likelihood(network: Network, dataset: Dataset) -> float:
    """The weighted mean, for a table whose columns are the network's variables in order."""
    renamed = dict(zip(dataset.names, network.names, strict=True))
    labels = {renamed[name]: levels for name, levels in dataset.labels.items()}
    rows = read_rows(network, replace(dataset, names=network.names, labels=labels))
    return float(np.average(_pseudo_scores(network.model, rows, dataset), weights=dataset.weights))


def _pseudo_scores(model: Model, rows: Rows, dataset: Dataset | None = None) -> Floats:
    if isinstance(model, GaussianModel):
        with blas_threads_for(len(model.names)):
            mean, sd = model.conditionals(rows.values)
        return np.nansum(stats.norm.logpdf(rows.values, mean, sd), axis=1)
    natural = natural_given_seen(model, rows, rows.values)
    if dataset and len(terms := Covariates.of(dataset).statistics(dataset)):
        terms = np.vstack([np.ones(len(rows.values)), terms])  # their means may be others too
        natural += slopes_on(terms, model, natural, rows.values, row_weights(dataset)) @ terms
    total = np.zeros(len(rows.values))
    for j, variable in model.varying.items():
        seen = ~np.isnan(rows.values[:, j])
        total[seen] += variable.log_probability(rows.values[seen, j], natural[model.spans[j], seen])
    return total


def _with_model(given: object) -> tuple[Network, Model]:
    """The network and its model, once a Gaussian's dense matrices are known to fit in memory."""
    network = as_network(given)
    if isinstance(network.model, GaussianModel):
        require_memory(len(network.names))
    return network, network.model
