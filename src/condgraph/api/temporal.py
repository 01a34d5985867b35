"""From series to their networks in one call."""

from typing import Any

from condgraph.core.network_set import NetworkSet
from condgraph.core.recipe import Recipe
from condgraph.fitting.plan import as_recipe, warn_of
from condgraph.fitting.temporal import prepare_temporal
from condgraph.runtime.parallel import using_cores


def learn_temporal(
    data: Any,
    *,
    subjects: Any = None,
    days: Any = None,
    time: Any = None,
    lags: int | None = None,
    recipe: Any = None,
    **options: Any,
) -> NetworkSet:
    """Learn what predicts what over time, in one series or in those of many subjects.

    The model is a vector autoregression whose slopes may vary between subjects. Lagged effects and
    edges are kept if they are probable given the data. Rows may come in any order, and no lag
    crosses a night, a subject or an unanswered prompt.

    Parameters
    ----------
    data : path, frame or array of shape (n_rows, n_variables); or a list or mapping of tables
        A row for each time point. Of several tables, each is one subject's.
    subjects, days, time : column name or array of shape (n_rows,), optional
        Whose row it is, its day as a number or a date, and its prompt's number or its timestamp.
        By default they are recognised among the columns; with no time, the rows are in order.
    lags : int, default 1
        How many earlier rows predict each row.
    recipe : Recipe, NetworkSet or estimator, optional
        Repeat this fit, with whatever the other keywords change.
    **options
        `columns`, `exclude`, `missing_values`, `kinds`, `covariates`, `face_value`, `n_jobs` and
        `random_state`, as for `learn_network`; and `correlation`, which is "auto", "pearson" or
        "normal-scores".

    Returns
    -------
    NetworkSet
        "temporal" is directed: `weights[j, k]` is the standardised effect of j on k one step later.
        Further lags are "temporal_2" and so on. "contemporaneous" is the network of the
        innovations. With several subjects there are also "between", among their means, and the
        attributes `variation` and `subjects`.

    Raises
    ------
    InputError
        If a subject has two rows at one time, too few rows follow another, or the data or an option
        cannot be used.

    References
    ----------
    Epskamp, Waldorp, Mottus and Borsboom (2018). The Gaussian graphical model in cross-sectional
    and time-series data. Multivariate Behavioral Research 53(4).

    Examples
    --------
    >>> import numpy as np
    >>> series = np.random.default_rng(0).normal(size=(500, 3))
    >>> series[1:, 1] += series[:-1, 0]
    >>> learn_temporal(series)["temporal"].edges().round(1)
      source target  weight  probability  standard_error
    0     x0     x1     0.7          1.0             0.0
    """
    keywords = {"subjects": subjects, "days": days, "time": time, "lags": lags}
    given = {name: value for name, value in keywords.items() if value is not None}
    plan: Recipe = as_recipe(recipe, **given | options)
    with using_cores(plan.n_jobs):
        dataset, fit = prepare_temporal(data, plan)
        networks = fit(dataset)
    warn_of(networks.report.advice)
    return networks
