"""The distribution of some variables, given the values of others."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from condgraph.core import gaussian
from condgraph.core.errors import InputError, check_known, quoted
from condgraph.core.network import Network
from condgraph.data.cells import as_list
from condgraph.model.checks import is_gaussian, require_gaussian, require_model
from condgraph.model.distributions import Levels
from condgraph.model.gibbs import SWEEPS, Chains
from condgraph.model.nodes import nodes_of
from condgraph.model.rows import read_rows
from condgraph.runtime.threads import blas_threads_for
from condgraph.simulate.seeds import Seed, Step, generator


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
    network : Network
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

    Examples
    --------
    >>> from condgraph import simulate
    >>> network = simulate.ising("chain", 3, 10, weights=0.5).network
    >>> conditional(network, "x1", {"x0": [0, 1], "x2": 1}).round(1)
    x1    0    1
    0   0.5  0.5
    1   0.1  0.9
    """
    require_model(network)
    check_known([variable], network.names)
    rows, j = read_rows(network, given, exposure, [variable]), network.names.index(variable)
    rows.strange[:, j] = False
    rows.refuse_strange_levels()
    if network.info.get("kinds", {}).get(variable) == "constant":
        raise InputError(f"{quoted([variable])} was constant, so it has no distribution.")
    if is_gaussian(network):
        with blas_threads_for(len(network.names)):
            mean, sd = gaussian.conditionals(network, rows.values)
        return pd.DataFrame({"mean": mean[:, j], "sd": sd[:, j]}, rows.index)

    nodes = nodes_of(network)
    chains = Chains(nodes, rows, generator(random_state, Step.ROWS), hidden=j)
    own = nodes[j].distribution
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
    network : Network
    given : dict, or a table of one row
        The known values. With none, the result is the marginal distribution.
    variables : names, optional
        Those to report, by default all that are not given. The rest are integrated out.

    Examples
    --------
    >>> from condgraph import simulate
    >>> network = simulate.gaussian("chain", 3, 10, weights=0.5, diagonal=1).network
    >>> result = condition(network, {"x1": 2.0})
    >>> result.mean.to_dict(), result.sd.to_dict()
    ({'x0': 1.0, 'x2': 1.0}, {'x0': 1.0, 'x2': 1.0})
    """
    require_gaussian(network, "conditional, or sample with given")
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
        mean = pd.Series(gaussian.filled(network, values)[0, unknown], names, name="mean")
        covariance = gaussian.covariance_given_the_rest(network, unknown)
    return Moments(mean[wanted], pd.DataFrame(covariance, names, names).loc[wanted, wanted])
