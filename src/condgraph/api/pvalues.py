"""P-values for the edges of a Gaussian network, and the network that passes them."""

import warnings
from typing import Any

import pandas as pd

from condgraph.api.learning import prepare
from condgraph.core.errors import AdviceWarning, InputError, quoted
from condgraph.core.network import Network
from condgraph.inference.pvalues import pvalue_table
from condgraph.inference.pvalues_validity import check_rate, refuse
from condgraph.methods.fits import Fit
from condgraph.methods.gaussian import GaussianMethod
from condgraph.methods.penalty import as_graph
from condgraph.methods.sample import Sample
from condgraph.runtime.bar import progress_bar
from condgraph.runtime.threads import blas_threads_for
from condgraph.selection.outcome import warn_of_advice
from condgraph.selection.planning import METHOD_OPTIONS

OF_FITTING = {"method", *METHOD_OPTIONS}


def edge_pvalues(
    data: Any,
    *,
    test: str = "auto",
    n_jobs: int | None = None,
    random_state: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Test each pair of variables for a partial correlation of zero.

    Parameters
    ----------
    data : path, frame or array
        Continuous or ordinal columns; or, with `covariance=True` and `n_samples`, their matrix.
    test : {"auto", "exact", "debiased"}
        "exact" holds all other variables fixed, and is the default with 3 rows per variable, or 5
        if there are gaps, ranks or ordinal items. "debiased" holds fixed those that either end's
        sparse regression chooses. It works with more variables than rows, if the graph is sparse.
    n_jobs, random_state : int
        Cores, and the seed. The result does not depend on the cores.
    **options
        Those of `learn_network` that describe the data, such as `columns`, `correlation`,
        `covariates` and `n_samples`.

    Returns
    -------
    frame with a row for each pair, least p-value first
        `source`, `target`, `pvalue`, the Benjamini-Hochberg `qvalue`, and `partial_correlation`
        with its 95% interval from `partial_low` to `partial_high`. `attrs["test"]` names the test.

    Examples
    --------
    >>> import numpy as np
    >>> walk = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
    >>> edge_pvalues(walk).query("qvalue < 0.05")[["source", "target"]].to_numpy().tolist()
    [['x1', 'x2'], ['x0', 'x1']]
    """
    sample, table = _tested(data, test, n_jobs, random_state, options)
    if advice := (*sample.info["advice"], *table.attrs["advice"]):
        warnings.warn("\n".join(advice), AdviceWarning, stacklevel=2)
    return table


def significant_network(
    data: Any,
    fdr: float = 0.05,
    *,
    test: str = "auto",
    n_jobs: int | None = None,
    random_state: int = 0,
    **options: Any,
) -> Network:
    """The edges that pass `edge_pvalues` at this false discovery rate.

    The weights are the maximum likelihood fit on that graph, and `edges()` also shows each edge's
    test. The other arguments are those of `edge_pvalues`.

    Examples
    --------
    >>> import numpy as np
    >>> walk = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
    >>> significant_network(walk, fdr=0.05)
    <Network: 3 variables, 2 edges, tests of partial correlations>
    """
    fdr = check_rate(fdr)
    sample, table = _tested(data, test, n_jobs, random_state, options)
    passed = table[table["qvalue"] <= fdr]
    names = sample.covariance.names
    graph = as_graph(passed, names)
    with blas_threads_for(len(names)):
        method = GaussianMethod(sample)
        fit = method.model(Fit(alpha=0.0, precision=graph, advice=table.attrs["advice"]))
    account = {key: table.attrs[key] for key in ("test", "standard_errors")} | {"fdr": fdr}
    network = method.network(fit).with_statistics(passed)
    network = network.with_info(method="tests of partial correlations", pvalues=account)
    warn_of_advice(network)
    return network


def _tested(
    data: Any, test: str, n_jobs: int | None, random_state: int, options: dict[str, Any]
) -> tuple[Sample, pd.DataFrame]:
    if unusable := sorted(OF_FITTING.intersection(options)):
        raise InputError(f"The tests do not depend on a fit, so drop {quoted(unusable)}.")
    with progress_bar():
        source, learner = prepare(data, options)
        if learner.plan.family != "gaussian":
            error = refuse(f"the {learner.plan.family} family")
            raise InputError(f"{learner.plan.reason} {error}".strip())
        sample = source if isinstance(source, Sample) else learner.sample(source)
        return sample, pvalue_table(sample, test, n_jobs, random_state)
