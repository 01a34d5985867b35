"""The graphical lasso's error in Frobenius norm, which needs no incoherence."""

import math
from typing import Any

from condgraph.diagnostics.findings import (
    Condition,
    Guarantee,
    at_least,
    noise_level,
    non_negative,
)
from condgraph.diagnostics.truths import TrueGaussian, as_gaussian, largest_entry


def frobenius_bound(precision: Any, covariance: Any, penalty: float | None = None) -> Guarantee:
    """For this estimate S of the covariance,  |Θ̂ - Θ|_F <= 3 (|Θ|₂ + 1)² sqrt(m d) penalty.

    That is `frobenius_error`, and m counts the diagonal. It needs  penalty >= 2 |S - Σ|_max,
    which is the default, and an error below 1/2. Θ̂ is the fit with `standardize=False`.

    Examples
    --------
    >>> result = frobenius_bound([[1, 0], [0, 1]], [[1, 0.01], [0.01, 1]])
    >>> print(result["penalty"], round(result["frobenius_error"], 3), result.holds)
    0.02 0.339 True
    """
    model = as_gaussian(precision)
    least = 2 * largest_entry(model.estimate(covariance) - model.covariance)
    penalty = least if penalty is None else non_negative(penalty, "penalty")
    return _guarantee(
        model, penalty, [Condition("penalty >= 2 max|S - Sigma|", penalty, ">=", least)]
    )


def frobenius_guarantee(precision: Any, n_samples: float, *, delta: float) -> Guarantee:
    """The same bound before the data is seen, at `penalty` = 8 σ² (sqrt(log d / n) + delta).

    σ² is the largest variance, and `probability` is  1 - 8 exp(-n delta² / 16).

    Examples
    --------
    >>> result = frobenius_guarantee([[1, 0], [0, 1]], 10**8, delta=0.001)
    >>> print(round(result["frobenius_error"], 3), round(result["probability"], 3), result.holds)
    0.147 0.985 True
    """
    model = as_gaussian(precision)
    noise, delta = noise_level(len(model.names), n_samples), non_negative(delta, "delta")
    return _guarantee(
        model,
        8 * model.covariance.diagonal().max() * (noise + delta),
        [Condition("delta > 0", delta, ">", 0), Condition("delta <= 1", delta, "<=", 1)],
        probability=at_least(8, n_samples * delta**2 / 16),
    )


def _guarantee(
    model: TrueGaussian, penalty: float, conditions: list[Condition], **values: float
) -> Guarantee:
    entries = (model.degree + 1) * len(model.names)
    error = 3 * (model.eigenvalues[-1] + 1) ** 2 * math.sqrt(entries) * penalty
    return Guarantee(
        "The graphical lasso is within frobenius_error of the precision matrix.",
        [*conditions, Condition("6 (|Theta| + 1)^2 sqrt(m d) penalty < 1", 2 * error, "<", 1)],
        penalty=penalty,
        frobenius_error=error,
        **values,
    )
