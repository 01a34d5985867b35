"""When a lasso finds the graph. d is the number of variables, m the degree, r = sqrt(log d / n).

The theorems leave their constants c0, c1, ... unspecified. Whatever needs one that was not given
is None, and a condition that needs it is undecided.
"""

import math
from typing import Any

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.diagnostics.findings import (
    Condition,
    Guarantee,
    Incoherence,
    at_least,
    constants,
    noise_level,
    non_negative,
)
from condgraph.diagnostics.kronecker import incoherence
from condgraph.diagnostics.nodewise import ising_incoherence, neighborhood_incoherence
from condgraph.diagnostics.spins import as_ising
from condgraph.diagnostics.truths import ROUNDING, as_gaussian, largest_row_sum


def graphical_lasso_guarantee(
    precision: Any,
    n_samples: float,
    *,
    delta: float = 0.0,
    c0: float | None = None,
    c1: float | None = None,
    c2: float | None = None,
    c3: float | None = None,
    c4: float | None = None,
    standardize: bool = False,
) -> Guarantee:
    """The graphical lasso finds no false edge, and every edge above `max_error` with its sign.

    It needs incoherence alpha > 0 and  n > c0 (1 + 8/alpha)² m² log d.  Then `penalty` is
    c1 r / alpha + delta,  `max_error` is  c4 ((1 + 8/alpha) r + penalty),  and `probability` is
    1 - c2 exp(-c3 n delta²).  The constants depend on `covariance_norm` and `inverse_norm`.
    `share_found` is the share of the edges that are above `max_error`.

    Examples
    --------
    >>> result = graphical_lasso_guarantee([[2, 1], [1, 2]], 10_000, c1=2)
    >>> print(round(result["penalty"], 4), result["max_error"], result.holds)
    0.0167 None None
    """
    model = as_gaussian(precision, standardize)
    c0, c1, c2, c3, c4 = constants(c0=c0, c1=c1, c2=c2, c3=c3, c4=c4)
    noise, delta = noise_level(len(model.names), n_samples), non_negative(delta, "delta")
    found = incoherence(model)
    alpha, incoherent = _margin(found)
    needed = c0 * ((1 + 8 / alpha) * model.degree) ** 2 * math.log(len(model.names))
    penalty = c1 * noise / alpha + delta
    error = c4 * ((1 + 8 / alpha) * noise + penalty)
    return Guarantee(
        "The graphical lasso finds no false edge, and every edge above max_error.",
        [incoherent, Condition("n > c0 (1 + 8/alpha)^2 m^2 log d", n_samples, ">", needed)],
        penalty=penalty,
        max_error=error,
        share_found=_share_above(np.abs(np.triu(model.precision, 1)), error),
        probability=at_least(c2, c3 * n_samples * delta**2),
        rows_needed=needed,
        covariance_norm=largest_row_sum(model.covariance),
        inverse_norm=found.inverse_norm,
    )


def neighborhood_guarantee(
    precision: Any,
    n_samples: float,
    *,
    delta: float = 0.0,
    c0: float | None = None,
    c1: float | None = None,
    c2: float | None = None,
    c3: float | None = None,
    c4: float | None = None,
    standardize: bool = False,
) -> Guarantee:
    """The neighbourhood lasso finds no false edge, and j finds k if |Θ_jk| / Θ_jj > `threshold`.

    It needs variances of at most 1, incoherence alpha > 0 and  n >= c1 m log d.  Then `penalty` is
    c0 (r / alpha + delta),  `threshold` is  c4 b penalty,  and `probability` is
    1 - c2 exp(-c3 n min(delta², 1/m)).  `share_found_and` is the share of the edges that are above
    the threshold at both ends, and `share_found_or` at either.

    Examples
    --------
    >>> result = neighborhood_guarantee([[2, 1], [1, 2]], 10_000, c0=2, c1=10, c4=7)
    >>> print(round(result["threshold"], 3), result["share_found_and"], result.holds)
    0.175 1.0 True
    """
    model = as_gaussian(precision, standardize)
    c0, c1, c2, c3, c4 = constants(c0=c0, c1=c1, c2=c2, c3=c3, c4=c4)
    noise, delta = noise_level(len(model.names), n_samples), non_negative(delta, "delta")
    found, degree = neighborhood_incoherence(model), model.degree
    alpha, incoherent = _margin(found)
    needed = c1 * degree * math.log(len(model.names))
    penalty = c0 * (noise / alpha + delta)
    threshold = c4 * found.inverse_norm * penalty
    slopes = np.abs(model.precision) / model.precision.diagonal()
    return Guarantee(
        "The neighbourhood lasso finds no false edge, and every coefficient above threshold.",
        [
            Condition("variances <= 1", model.covariance.diagonal().max(), "<=", 1 + ROUNDING),
            incoherent,
            Condition("n >= c1 m log d", n_samples, ">=", needed),
        ],
        penalty=penalty,
        threshold=threshold,
        share_found_and=_share_above(np.triu(np.minimum(slopes, slopes.T), 1), threshold),
        share_found_or=_share_above(np.triu(np.maximum(slopes, slopes.T), 1), threshold),
        probability=at_least(c2, c3 * n_samples * min(delta**2, 1 / max(degree, 1))),
        rows_needed=needed,
        b=found.inverse_norm,
    )


def ising_guarantee(
    couplings: Any,
    n_samples: float,
    *,
    delta: float = 0.0,
    c0: float | None = None,
    c1: float | None = None,
    c2: float | None = None,
    c3: float | None = None,
    data: Any = None,
    fields: Any = None,
    coding: str = "0/1",
) -> Guarantee:
    """Logistic regressions find no false neighbour, and every coupling within `max_error`.

    It needs incoherence alpha > 0, a least Fisher eigenvalue c_min > 0 and  n > c0 m³ log d,  the
    rate that is proved for conditions on the population; if they hold for the sample's Hessian,
    `sample_rows_needed` = c0 m² log d  is enough. Then `penalty` is  32 r / alpha + delta,
    `max_error` is  c3 sqrt(m) penalty / c_min,  and `probability` is
    1 - c1 exp(-c2 (n delta² + log d)).  That penalty leaves no edge until n is above
    `empty_until` = 1024 log d / alpha², so do not fit with it. `data`, `fields` and `coding` are
    those of `ising_incoherence`.

    Examples
    --------
    >>> result = ising_guarantee([[0, 1], [1, 0]], 500)
    >>> print(round(result["penalty"], 2), round(result["empty_until"]))
    1.19 710
    """
    model = as_ising(couplings, fields, coding)
    c0, c1, c2, c3 = constants(c0=c0, c1=c1, c2=c2, c3=c3)
    noise, delta = noise_level(len(model.names), n_samples), non_negative(delta, "delta")
    found = ising_incoherence(couplings, data, fields=fields, coding=coding)
    alpha, incoherent = _margin(found)
    degree, log_size = int(np.diff(model.couplings.indptr).max()), math.log(len(model.names))
    needed, least = c0 * degree**3 * log_size, found.least_eigenvalue or math.nan
    penalty = 32 * noise / alpha + delta
    error = c3 * math.sqrt(degree) * penalty / least
    return Guarantee(
        "Logistic regressions find no false neighbour, and every coupling above max_error.",
        [
            incoherent,
            Condition("least Fisher eigenvalue > 0", least, ">", 0, found.status),
            Condition("n > c0 m^3 log d", n_samples, ">", needed),
            Condition("delta <= 1", delta, "<=", 1),
        ],
        penalty=penalty,
        max_error=error,
        share_found=_share_above(model.unit * np.abs(model.couplings.data), error),
        probability=at_least(c1, c2 * (n_samples * delta**2 + log_size)),
        rows_needed=needed,
        sample_rows_needed=c0 * degree**2 * log_size,
        empty_until=1024 * log_size / alpha**2,
    )


def _margin(found: Incoherence) -> tuple[float, Condition]:
    """Alpha, or NaN if no formula may use it, and the condition on it."""
    condition = Condition("incoherence alpha > 0", found.alpha, ">", 0, found.status)
    return found.alpha if found.holds else math.nan, condition


def _share_above(sizes: Floats, threshold: float) -> float:
    """Among the entries that are not 0."""
    if math.isnan(threshold):
        return math.nan
    return float((sizes[sizes > 0] > threshold).mean()) if sizes.any() else 1.0
