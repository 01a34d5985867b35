"""The conditions and bounds for a covariance Q that was corrected for noise or gaps.

As elsewhere, d is the number of variables and r = sqrt(log d / n).
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError
from condgraph.core.gaussian import regression_slopes
from condgraph.diagnostics.findings import (
    Condition,
    Guarantee,
    Measure,
    Status,
    noise_level,
    non_negative,
)
from condgraph.diagnostics.truths import (
    ROUNDING,
    as_estimate,
    as_gaussian,
    as_symmetric,
    eigenvalues,
    largest_entry,
    largest_row_sum,
    max_degree,
)
from condgraph.runtime.parallel import blas_threads_for
from condgraph.solvers.splitting import nearest_definite

_STARTS, _STEPS = 32, 200  # of the search for a violation
_MOST_PROJECTED = 500  # variables; the projection takes hundreds of eigendecompositions


@dataclass(frozen=True)
class RestrictedEigenvalue:
    """A bracket for the least c0 with  v'Qv >= kappa |v|₂² - c0 r² |v|₁²  for every vector v.

    Attributes
    ----------
    lower : float
        A lower bound: `witness` violates the condition for any smaller c0.
    upper : float
        An upper bound: the condition is proved for this c0. `float()` gives it.
    witness : array of shape (n_variables,)
    """

    lower: float
    upper: float
    witness: Floats

    @property
    def status(self) -> Status:
        """That of `upper`."""
        return "exact" if math.isclose(self.lower, self.upper) else "upper bound"

    def holds_for(self, c0: float) -> bool | None:
        """None if c0 is between the bounds."""
        return True if c0 >= self.upper else False if c0 < self.lower else None

    def __float__(self) -> float:
        return self.upper


def restricted_eigenvalue(
    covariance: Any, n_samples: float, *, kappa: float, precision: Any = None
) -> RestrictedEigenvalue:
    """Bound the c0 that the restricted eigenvalue condition needs at curvature `kappa`.

    The least c0 is the maximum of a nonconvex quadratic, so it is bracketed. What holds for the
    whole matrix holds for each variable's regression. The upper bound is the distance, in the
    largest entry, to a matrix with no eigenvalue below kappa. The true `precision` suggests one
    such matrix, which can sharpen it.

    Parameters
    ----------
    covariance : matrix
        The estimate.
    n_samples, kappa : float
    precision : matrix or Network
        The true model.

    Returns
    -------
    RestrictedEigenvalue

    Raises
    ------
    InputError
        If a matrix is not symmetric, or a number is out of range.

    References
    ----------
    Wainwright, High-Dimensional Statistics, chapter 11.

    Examples
    --------
    >>> found = restricted_eigenvalue([[1, 1], [1, 1]], 4 * np.log(2), kappa=0.5)
    >>> print(round(found.lower, 3), round(found.upper, 3), found.status)
    1.0 1.0 exact
    """
    model = None if precision is None else as_gaussian(precision)
    matrix = as_estimate(covariance, model) if model else as_symmetric(covariance, "covariance")[0]
    tolerance = noise_level(len(matrix), n_samples) ** 2
    kappa = non_negative(kappa, "kappa")
    shortfall = kappa * np.eye(len(matrix)) - matrix
    with blas_threads_for(len(matrix)):
        # If E - shortfall is semidefinite, then  v' shortfall v <= v'Ev <= max|E| |v|₁².
        values, vectors = linalg.eigh(shortfall)
        upper = float((vectors**2 @ values.clip(min=0)).max())
        lower, witness = _worst_direction(shortfall, vectors[:, -_STARTS:])
        if len(matrix) <= _MOST_PROJECTED and matrix.diagonal().min() > kappa:
            upper = min(upper, nearest_definite(matrix, kappa)[1])
    if model:
        excess = max(0.0, kappa - 1 / eigenvalues(model.precision)[-1]) * np.eye(len(matrix))
        upper = min(upper, largest_entry(model.covariance - matrix + excess))
    return RestrictedEigenvalue(min(lower, upper) / tolerance, upper / tolerance, witness)


def _worst_direction(shortfall: Floats, starts: Floats) -> tuple[float, Floats]:
    """Raise v' shortfall v on the l1 sphere, by replicator steps, which never lower it."""
    vertex = np.arange(len(shortfall)) == shortfall.diagonal().argmax()
    points, shift = np.c_[starts, vertex], 2 * largest_entry(shortfall) or 1.0
    for _ in range(_STEPS):
        points /= np.abs(points).sum(axis=0)
        points *= np.sign(points) * (shortfall @ points) + shift
    points /= np.abs(points).sum(axis=0)
    values = np.einsum("ij,ij->j", points, shortfall @ points)
    return max(0.0, float(values.max())), points[:, values.argmax()]


def deviation(precision: Any, covariance: Any, n_samples: float) -> Measure:
    """The least φ with  |Qθ - q|_max <= φ r  in each variable's regression, with true slopes θ.

    Parameters
    ----------
    precision : matrix or Network
        The true model.
    covariance : matrix
        The estimate.
    n_samples : float

    Returns
    -------
    Measure

    Raises
    ------
    InputError
        If the model is not positive definite, or a number is out of range.

    References
    ----------
    Wainwright, High-Dimensional Statistics, chapter 11.

    Examples
    --------
    >>> deviation(np.eye(2), [[1, 0.25], [0.25, 1]], 4 * np.log(2))
    Measure(value=0.5, status='exact')
    """
    model = as_gaussian(precision)
    estimate = as_estimate(covariance, model)
    residuals = regression_slopes(model.precision) @ estimate - estimate
    np.fill_diagonal(residuals, 0)
    return Measure(largest_entry(residuals) / noise_level(len(residuals), n_samples))


def corrected_lasso_bound(
    precision: Any,
    covariance: Any,
    n_samples: float,
    *,
    kappa: float,
    c0: float | None = None,
    penalty: float | None = None,
    radius: float | None = None,
) -> Guarantee:
    """Every stationary point of each variable's corrected lasso is within `error` of its slopes.

    In Euclidean norm, `error` is  2 sqrt(m) penalty / kappa,  with m the degree. It needs the
    restricted eigenvalue condition, slopes within the l1 ball, and
    penalty >= 2 (2 c0 r radius + φ) r.  It promises nothing about the graph.

    Parameters
    ----------
    precision, covariance
        The truth, and the corrected estimate from `n_samples` rows.
    kappa, c0 : float
        As in `restricted_eigenvalue`. By default c0 is the least that it proves.
    penalty, radius : float, optional
        By default the least penalty allowed, and the radius 1 / r.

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
    >>> result = corrected_lasso_bound([[2, 1], [1, 2]], [[0.7, -0.3], [-0.3, 0.7]], 99, kappa=0.25)
    >>> print(round(result["penalty"], 3), round(result["error"], 3), result.holds)
    0.1 0.8 True
    """
    model = as_gaussian(precision)
    noise = noise_level(len(model.names), n_samples)
    if not non_negative(kappa, "kappa"):
        raise InputError("kappa is 0. Give a positive curvature, below the least eigenvalue of Σ.")
    found = restricted_eigenvalue(covariance, n_samples, kappa=kappa, precision=model)
    c0 = found.upper if c0 is None else non_negative(c0, "c0")
    radius = 1 / noise if radius is None else non_negative(radius, "radius")
    phi = deviation(model, covariance, n_samples).value
    least = 2 * (2 * c0 * noise * radius + phi) * noise
    penalty = least if penalty is None else non_negative(penalty, "penalty")

    statement = "c0 meets the restricted eigenvalue condition"
    curved = {
        True: Condition(statement, c0, ">=", found.upper, found.status),
        False: Condition(statement, c0, ">=", found.lower, "lower bound"),
        None: Condition(statement, c0, ">=", math.nan, "upper bound"),
    }[found.holds_for(c0)]
    slopes = largest_row_sum(regression_slopes(model.precision))
    return Guarantee(
        "Every stationary point of the corrected lasso is within error of the true slopes.",
        [
            curved,
            Condition("the slopes' l1 norm <= radius", slopes, "<=", radius),
            Condition("penalty >= 2 (2 c0 r radius + phi) r", penalty, ">=", least),
        ],
        penalty=penalty,
        error=2 * math.sqrt(max_degree(model)) * penalty / kappa,
        radius=radius,
        c0=c0,
        phi=phi,
    )


def projection_bound(precision: Any, covariance: Any, floor: float) -> Guarantee:
    """The max-norm projection on eigenvalues of at least `floor` at most doubles the error.

    It needs a floor of at most the true covariance's least eigenvalue.

    Parameters
    ----------
    precision : matrix or Network
        The true model.
    covariance : matrix
        The estimate.
    floor : float

    Returns
    -------
    Guarantee

    Raises
    ------
    InputError
        If the model is not positive definite, or a number is out of range.

    Examples
    --------
    >>> projection_bound(np.eye(2), [[1, 1.5], [1.5, 1]], 0.01)["max_error"]
    3.0
    """
    model, floor = as_gaussian(precision), non_negative(floor, "floor")
    least = (1 + ROUNDING) / eigenvalues(model.precision)[-1]
    return Guarantee(
        "The projected covariance is within max_error of the true one in every entry.",
        [Condition("floor <= the least eigenvalue of Sigma", floor, "<=", least)],
        max_error=2 * largest_entry(as_estimate(covariance, model) - model.covariance),
    )
