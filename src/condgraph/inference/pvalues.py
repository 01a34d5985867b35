"""Tests that a partial correlation is zero, with intervals and false discovery rates."""

import math
from functools import partial

import numpy as np
import pandas as pd

from condgraph.core.errors import one_of, whole_number
from condgraph.inference.pvalues_errors import Tests, jackknife_tests, normal_tests
from condgraph.inference.pvalues_neighbours import neighbourhoods
from condgraph.inference.pvalues_partial import given_all, given_neighbours
from condgraph.inference.pvalues_validity import advice_on, check_can_debias, check_testable
from condgraph.methods.sample import Sample
from condgraph.runtime.threads import blas_threads_for

_ALL_CORES_FROM = 200  # variables; threads cost more than they save on fewer


def pvalue_table(
    sample: Sample, test: str = "auto", n_jobs: int | None = None, random_state: int = 0
) -> pd.DataFrame:
    """A row for each pair, least p-value first; see `edge_pvalues`.

    `attrs` holds the `test`, the source of its `standard_errors`, and `advice`.
    """
    test = one_of(("auto", "exact", "debiased"), test, "test")
    whole_number(0, random_state, "random_state")
    covariance, n_samples = sample.covariance, sample.n_samples
    n_varying = int(np.count_nonzero(~covariance.constant))
    n_jobs = -1 if n_jobs is None and n_varying >= _ALL_CORES_FROM else n_jobs
    # The distribution is known for complete rows of a Gaussian, or for their normal scores.
    is_known = sample.dataset is None or sample.is_plain_table
    run = normal_tests if is_known else partial(jackknife_tests, n_jobs=n_jobs, seed=random_state)
    ample = 3 if is_known else 5  # rows per variable; inverting a noisier matrix costs more power
    tests = None
    with blas_threads_for(len(covariance.names)):
        check_testable(sample, n_varying)
        if test == "exact" or (test == "auto" and n_samples >= ample * n_varying):
            tests, used = run(sample, partial(given_all, n_varying=n_varying), 0), "exact"
        if tests is None or np.isnan(tests.pvalues).all():
            check_can_debias(test, n_samples, n_varying)
            neighbours = neighbourhoods(sample, n_jobs, random_state)
            statistic = partial(given_neighbours, neighbours=neighbours, n_jobs=n_jobs)
            # Choosing among p variables leaves a bias, which log p degrees of freedom pay for.
            tests, used = run(sample, statistic, math.log(n_varying)), "debiased"
    table = _table(covariance.names, tests)
    errors = "normal theory" if is_known else "jackknife"
    table.attrs = {"test": used, "standard_errors": errors, "advice": advice_on(sample, table)}
    return table


def _table(names: tuple[str, ...], tests: Tests) -> pd.DataFrame:
    underflowed = tests.pvalues == 0
    order = np.argsort(np.where(underflowed, -abs(tests.correlations), tests.pvalues), stable=True)
    correlations, pvalues, margins = (column[order] for column in tests)
    rates = pvalues * np.count_nonzero(~np.isnan(pvalues)) / np.arange(1, len(pvalues) + 1)
    source, target = (pd.Index(names)[ends[order]] for ends in np.triu_indices(len(names), 1))
    columns = {
        "source": source,
        "target": target,
        "pvalue": pvalues,
        "qvalue": np.fmin.accumulate(rates[::-1])[::-1],  # Benjamini and Hochberg's
        "partial_correlation": correlations,
        "partial_low": np.tanh(np.arctanh(correlations) - margins),
        "partial_high": np.tanh(np.arctanh(correlations) + margins),
    }
    return pd.DataFrame(columns, copy=False)
