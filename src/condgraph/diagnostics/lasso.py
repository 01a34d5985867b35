"""When a lasso finds the graph, and how far its estimate can be from the truth.

d is the number of variables, m the degree, and r = sqrt(log d / n).

The theorems leave their constants c0, c1, ... unspecified. Whatever needs one that was not given
is None, and a condition that needs it is undecided.
"""

import math
from typing import Any

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.gaussian import GaussianModel, regression_slopes
from condgraph.diagnostics.findings import (
    Condition,
    Guarantee,
    Incoherence,
    at_least,
    constants,
    delta_conditions,
    noise_level,
    non_negative,
)
from condgraph.diagnostics.irrepresentability import (
    incoherence,
    ising_incoherence,
    neighborhood_incoherence,
)
from condgraph.diagnostics.truths import (
    ROUNDING,
    as_estimate,
    as_gaussian,
    as_ising,
    eigenvalues,
    largest_entry,
    largest_row_sum,
    max_degree,
)


def graphical_lasso_guarantee(
    precision: Any,
    n_samples: float,
    *,
    delta: float | None = None,
    c0: float | None = None,
    c1: float | None = None,
    c2: float | None = None,
    c3: float | None = None,
    c4: float | None = None,
    standardize: bool = False,
) -> Guarantee:
    """The graphical lasso finds no false edge, and every edge above `max_error` with its sign.

    It needs incoherence alpha > 0, delta in (0, 1] and  n > c0 (1 + 8/alpha)² m² log d.  Then
    `penalty` is  c1 r / alpha + delta,  `max_error` is  c4 ((1 + 8/alpha) r + penalty),  and
    `probability` is  1 - c2 exp(-c3 n delta²).  The constants depend on `covariance_norm` and
    `inverse_norm`. `share_found` is the share of the edges that are above `max_error`.

    Parameters
    ----------
    precision : matrix or Network
        The true model.
    n_samples, delta : float
        Without `delta`, the values are those at 0, and its condition is undecided.
    c0, c1, c2, c3, c4 : float, optional
        The constants that the theorem leaves open.
    standardize : bool
        Rescale the variables to variance 1 first.

    Returns
    -------
    Guarantee

    Raises
    ------
    InputError
        If the model is not positive definite, or a number is out of range.

    References
    ----------
    Ravikumar, Wainwright, Raskutti and Yu, arXiv:0811.3628.

    Examples
    --------
    >>> result = graphical_lasso_guarantee([[2, 1], [1, 2]], 10_000, c1=2)
    >>> print(round(result["penalty"], 4), result["max_error"], result.holds)
    0.0167 None None
    """
    model = as_gaussian(precision, standardize)
    c0, c1, c2, c3, c4 = constants(c0=c0, c1=c1, c2=c2, c3=c3, c4=c4)
    in_range = delta_conditions(*constants(delta=delta))
    noise, delta = noise_level(len(model.names), n_samples), delta or 0.0
    found = incoherence(model)
    alpha, incoherent = _margin(found)
    needed = c0 * ((1 + 8 / alpha) * max_degree(model)) ** 2 * math.log(len(model.names))
    penalty = c1 * noise / alpha + delta
    error = c4 * ((1 + 8 / alpha) * noise + penalty)
    return Guarantee(
        "The graphical lasso finds no false edge, and every edge above max_error.",
        [
            incoherent,
            Condition("n > c0 (1 + 8/alpha)^2 m^2 log d", n_samples, ">", needed),
            *in_range,
        ],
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

    Parameters
    ----------
    precision : matrix or Network
        The true model.
    n_samples, delta : float
    c0, c1, c2, c3, c4 : float, optional
        The constants that the theorem leaves open.
    standardize : bool
        Rescale the variables to variance 1 first.

    Returns
    -------
    Guarantee

    Raises
    ------
    InputError
        If the model is not positive definite, or a number is out of range.

    References
    ----------
    Wainwright, High-Dimensional Statistics, chapter 11.

    Examples
    --------
    >>> result = neighborhood_guarantee([[2, 1], [1, 2]], 10_000, c0=2, c1=10, c4=7)
    >>> print(round(result["threshold"], 3), result["share_found_and"], result.holds)
    0.175 1.0 True
    """
    model = as_gaussian(precision, standardize)
    c0, c1, c2, c3, c4 = constants(c0=c0, c1=c1, c2=c2, c3=c3, c4=c4)
    noise, delta = noise_level(len(model.names), n_samples), non_negative(delta, "delta")
    found, degree = neighborhood_incoherence(model), max_degree(model)
    alpha, incoherent = _margin(found)
    needed = c1 * degree * math.log(len(model.names))
    penalty = c0 * (noise / alpha + delta)
    threshold = c4 * found.inverse_norm * penalty
    slopes = np.abs(regression_slopes(model.precision))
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
    `empty_until` = 1024 log d / alpha², so do not fit with it.

    Parameters
    ----------
    couplings : matrix or Network
    n_samples, delta : float
    c0, c1, c2, c3 : float, optional
        The constants that the theorem leaves open.
    data, fields, coding
        As in `ising_incoherence`.

    Returns
    -------
    Guarantee

    Raises
    ------
    InputError
        If `ising_incoherence` would, or a number is out of range.

    References
    ----------
    Ravikumar, Wainwright and Lafferty, arXiv:1010.0311.

    Examples
    --------
    >>> result = ising_guarantee([[0, 1], [1, 0]], 500)
    >>> print(round(result["penalty"], 2), round(result["empty_until"]))
    1.19 710
    """
    model, unit = as_ising(couplings, fields, coding)
    c0, c1, c2, c3 = constants(c0=c0, c1=c1, c2=c2, c3=c3)
    noise, delta = noise_level(len(model.names), n_samples), non_negative(delta, "delta")
    found = ising_incoherence(couplings, data, fields=fields, coding=coding)
    alpha, incoherent = _margin(found)
    degree, log_size = max_degree(model), math.log(len(model.names))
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
        share_found=_share_above(unit * np.abs(model.weights.data), error),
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


def frobenius_bound(precision: Any, covariance: Any, penalty: float | None = None) -> Guarantee:
    """For this estimate S of the covariance,  |Θ̂ - Θ|_F <= 3 (|Θ|₂ + 1)² sqrt(m d) penalty.

    That is `frobenius_error`, and m counts the diagonal. It needs  penalty >= 2 |S - Σ|_max,
    which is the default, and an error below 1/2. Θ̂ is the fit with `standardize=False`.

    Parameters
    ----------
    precision : matrix or Network
        The true model.
    covariance : matrix
        The estimate.
    penalty : float, optional

    Returns
    -------
    Guarantee

    Raises
    ------
    InputError
        If the model is not positive definite, or a number is out of range.

    References
    ----------
    Wainwright, High-Dimensional Statistics, chapter 11.

    Examples
    --------
    >>> result = frobenius_bound([[1, 0], [0, 1]], [[1, 0.01], [0.01, 1]])
    >>> print(result["penalty"], round(result["frobenius_error"], 3), result.holds)
    0.02 0.339 True
    """
    model = as_gaussian(precision)
    least = 2 * largest_entry(as_estimate(covariance, model) - model.covariance)
    penalty = least if penalty is None else non_negative(penalty, "penalty")
    return _frobenius_error(
        model, penalty, [Condition("penalty >= 2 max|S - Sigma|", penalty, ">=", least)]
    )


def frobenius_guarantee(precision: Any, n_samples: float, *, delta: float) -> Guarantee:
    """`frobenius_bound` before the data is seen, at `penalty` = 8 σ² (sqrt(log d / n) + delta).

    σ² is the largest variance, and `probability` is  1 - 8 exp(-n delta² / 16).

    Parameters
    ----------
    precision : matrix or Network
        The true model.
    n_samples, delta : float

    Returns
    -------
    Guarantee

    Raises
    ------
    InputError
        If the model is not positive definite, or a number is out of range.

    References
    ----------
    Wainwright, High-Dimensional Statistics, chapter 11.

    Examples
    --------
    >>> result = frobenius_guarantee([[1, 0], [0, 1]], 10**8, delta=0.001)
    >>> print(round(result["frobenius_error"], 3), round(result["probability"], 3), result.holds)
    0.147 0.985 True
    """
    model = as_gaussian(precision)
    noise, delta = noise_level(len(model.names), n_samples), non_negative(delta, "delta")
    return _frobenius_error(
        model,
        8 * model.covariance.diagonal().max() * (noise + delta),
        delta_conditions(delta),
        probability=at_least(8, n_samples * delta**2 / 16),
    )


def _frobenius_error(
    model: GaussianModel, penalty: float, conditions: list[Condition], **values: float
) -> Guarantee:
    entries = (max_degree(model) + 1) * len(model.names)
    error = 3 * (eigenvalues(model.precision)[-1] + 1) ** 2 * math.sqrt(entries) * penalty
    return Guarantee(
        "The graphical lasso is within frobenius_error of the precision matrix.",
        [*conditions, Condition("6 (|Theta| + 1)^2 sqrt(m d) penalty < 1", 2 * error, "<", 1)],
        penalty=penalty,
        frobenius_error=error,
        **values,
    )
