"""P-values for the edges of a network, and the network that passes them."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, quoted
from condgraph.core.network import Network
from condgraph.core.recipe import Recipe
from condgraph.core.units import Units
from condgraph.fitting.categorical_rows import with_dependence
from condgraph.fitting.corrections import advice_on_corrections, corrections_of
from condgraph.fitting.plan import Plan, prepare, warn_of
from condgraph.fitting.resolve import asked_family
from condgraph.inference.pvalues import check_rate, pvalue_table
from condgraph.inference.residual_tests import FamilyTests, are_rare_answers
from condgraph.methods.sample import Sample
from condgraph.runtime.parallel import using_cores
from condgraph.runtime.progress import progress_bar

_PRESENT = 0.05  # the false discovery rate among the pairs called present


def edge_pvalues(
    data: Any,
    *,
    test: str = "auto",
    negligible: float | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Test each pair of variables for a partial correlation of zero.

    Parameters
    ----------
    data : path, frame or array
        Columns of any kinds; or, with `covariance=True` and `n_samples`, a covariance matrix.
    test : {"auto", "exact", "debiased"}
        "exact" holds all other variables fixed, and is the default with 3 rows per variable, or 5
        if there are gaps, ranks or ordinal items. "debiased" holds fixed those that either end's
        sparse regression chooses. It works with more variables than rows, if the graph is sparse,
        and is the default outside the Gaussian family.
    negligible : float, optional
        A size of partial correlation, such as 0.1. It adds each pair's `verdict`: "absent" if its
        interval lies within this of zero, else "present" if its `qvalue` is at most 0.05, else
        "undecided".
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
        Outside the Gaussian family there is also `df`, the edge's number of parameters. An edge
        with several, as at a categorical column, has no partial correlation and is never "absent".

    Raises
    ------
    InputError
        If no test is valid, as for log-ratios or a correction for noise.

    Notes
    -----
    A variable's neighbours are those that its scaled lasso chooses, and its edges with a posterior
    probability above 0.8. The search costs log p degrees of freedom. At face value, the jackknife
    leaves out whole `subjects` or stretches of `time`. A given `n_samples` replaces every pair's
    design effect.

    Outside the Gaussian family, a pair is tested on the rows that have both, and its neighbours'
    gaps are imputed. "exact" then fits two regressions for every pair, so it suits narrow tables
    only. In a mixed table with ordinal columns, pairs of continuous, ordinal and common binary
    columns get the Gaussian tests. Numbers beside a binary column whose rarer answer is under 15%,
    or under sqrt(10 / n), are tested as mixed: its latent correlations would cost every other pair
    its power.

    References
    ----------
    Benjamini and Hochberg (1995). Controlling the false discovery rate. JRSS B 57(1).

    Examples
    --------
    >>> import numpy as np
    >>> walk = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
    >>> edge_pvalues(walk).query("qvalue < 0.05")[["source", "target"]].to_numpy().tolist()
    [['x1', 'x2'], ['x0', 'x1']]
    """
    if negligible is not None and not (isinstance(negligible, Real) and 0 < negligible < 1):
        raise InputError(f"negligible is {negligible!r}. Give a size between 0 and 1, such as 0.1.")
    with progress_bar(), using_cores(n_jobs):
        evidence, recipe = _testable(data, random_state, options)
        if isinstance(evidence, Sample):
            table = pvalue_table(evidence, test, n_jobs, random_state)
            advice = [*advice_on_corrections(evidence.dataset), *evidence.advice]
        else:
            table = FamilyTests(evidence, str(recipe.family), random_state).table(test, n_jobs)
            advice = advice_on_corrections(evidence)
    if negligible is not None:
        is_small = (table["partial_low"] > -negligible) & (table["partial_high"] < negligible)
        otherwise = np.where(table["qvalue"] <= _PRESENT, "present", "undecided")
        table["verdict"] = np.where(is_small, "absent", otherwise)
    warn_of([*advice, *table.attrs["advice"]])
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

    The weights are the family's unpenalised fit on that graph, and `edges()` also shows each edge's
    test.

    Parameters
    ----------
    data, test, n_jobs, random_state, **options
        As for `edge_pvalues`.
    fdr : float

    Returns
    -------
    Network

    Raises
    ------
    InputError
        If no test is valid, as for log-ratios or a correction for noise.

    Examples
    --------
    >>> import numpy as np
    >>> walk = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
    >>> significant_network(walk, fdr=0.05)
    <Network: 3 variables, 2 edges, tests of partial correlations>
    """
    tests = {"method": "tests", "select": None, "alpha": check_rate(fdr), "test": test}
    with progress_bar(), using_cores(n_jobs):
        evidence, recipe = _testable(data, random_state, options)
        dataset = evidence.dataset if isinstance(evidence, Sample) else evidence
        network = Plan.on_same_table(recipe.changed(**tests), dataset).fit(evidence).network
    warn_of(network.report.advice)
    return network


def _testable(
    data: Any, random_state: int, options: dict[str, Any]
) -> tuple[Dataset | Sample, Recipe]:
    recipe = Recipe.of(**options, random_state=random_state)
    if unusable := recipe.method_keywords():
        raise InputError(f"The tests do not depend on a fit, so drop {quoted(unusable)}.")
    source, plan = prepare(data, recipe, may_stream=False)
    is_open = asked_family(recipe) is None and plan.recipe.family == "gaussian"
    if is_open and isinstance(source, Dataset) and are_rare_answers(source).any():
        source, plan = prepare(data, recipe.changed(family="mixed"), may_stream=False)
    if isinstance(source, Dataset) and plan.recipe.family != "gaussian":
        is_settled = "dependence" in corrections_of(plan.recipe) or recipe.n_samples is not None
        if not is_settled and Units.of(replace(source, weights=None)).name != "rows":
            source = with_dependence(source)  # subjects or times that were declared
    testing = replace(plan, recipe=plan.recipe.changed(method="tests"))
    return testing.evidence(source), plan.recipe
