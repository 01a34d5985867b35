"""When an edge has no valid test, and what a reader should know when it has."""

from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.errors import InputError, quoted
from condgraph.methods.sample import Sample
from condgraph.solvers.existence import is_definite

_FEWEST_ROWS = 10
_ROUNDING = 1e-6


def refuse(what: str) -> InputError:
    return InputError(
        f"There is no valid test of an edge for {what}. Use bootstrap_edges (--bootstrap) to see "
        "how stable the edges are."
    )


def check_rate(fdr: Any) -> float:
    if not isinstance(fdr, Real) or not 0 < float(fdr) < 1:
        raise InputError(f"fdr is {fdr!r}. Give a share between 0 and 1, such as 0.05.")
    return float(fdr)


def check_testable(sample: Sample, n_varying: int) -> None:
    treatment, covariance = sample.treatment, sample.covariance
    if treatment.corrects_noise or treatment.project:
        raise refuse("a covariance that was corrected for noise, or projected")
    if treatment.compositional:
        raise refuse("log-ratios, each of which the others determine")
    if binary := _taken_as_numbers(sample, "binary"):
        raise refuse(f"binary columns taken as numbers, as {quoted(binary)} are")
    if sample.dataset is None and not is_definite(covariance.shared_correlation, _ROUNDING):
        raise refuse("a matrix that is not the covariance of complete rows: it is indefinite")
    if n_varying < 2:
        raise InputError("Fewer than two columns vary, so there is no pair to test. Give more.")


def check_can_debias(test: str, n_samples: float, n_varying: int) -> None:
    if test == "exact":
        raise InputError(
            "The exact test needs at least two more rows than variables, none of which the others "
            f"determine. There are {n_samples:,.0f} effective rows and {n_varying:,} variables. "
            'Use test="debiased".'
        )
    if n_samples < _FEWEST_ROWS:
        raise InputError(
            f"{n_samples:.3g} effective rows are too few to test {n_varying:,} variables. Give at "
            f"least {_FEWEST_ROWS}."
        )


def advice_on(sample: Sample, table: pd.DataFrame) -> tuple[str, ...]:
    advice = []
    if untested := int(table["pvalue"].isna().sum()):
        advice.append(
            f"{untested:,} of {len(table):,} pairs have no p-value: a variable is constant or "
            "determined by others, or there are too few rows to estimate consistent correlations."
        )
    if ordinal := _taken_as_numbers(sample, "ordinal"):
        advice.append(
            f"The ordinal {quoted(ordinal)} were tested as numbers. Coarse levels leave some "
            'dependence behind, which many rows will detect; correlation="polychoric" removes it.'
        )
    return tuple(advice)


def _taken_as_numbers(sample: Sample, kind: str) -> list[str]:
    kinds = np.array(sample.dataset.kinds if sample.dataset else "")
    return list(compress(sample.covariance.names, (kinds == kind) & ~sample.covariance.ordinal))
