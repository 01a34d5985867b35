"""Hidden variables: the observed precision is Θ = sparse - low_rank, and Y estimates Θ.

The two-step estimator keeps the entries of Y above a threshold as the sparse part, and takes the
rest as the low-rank part. s is the most non-zeros in a row of the sparse part.
"""

import math
from typing import Any

import numpy as np

from condgraph.core.errors import InputError
from condgraph.core.gaussian import GaussianModel
from condgraph.core.matrices import invert_definite
from condgraph.core.network import network_in
from condgraph.diagnostics.findings import (
    Condition,
    Guarantee,
    Measure,
    at_least,
    constants,
    delta_conditions,
    noise_level,
    non_negative,
)
from condgraph.diagnostics.truths import (
    as_estimate,
    as_gaussian,
    as_symmetric,
    eigenvalues,
    largest_entry,
    largest_row_sum,
    without_rounding,
)
from condgraph.runtime.parallel import blas_threads_for
from condgraph.solvers.splitting import map_eigenvalues

_CLAIM = "Thresholding finds no false edge; its parts are within sparse_error and low_rank_error."


def spikiness(low_rank: Any) -> Measure:
    """The least a with  |low_rank|_max <= a / d.  A spiky part cannot be told from a sparse one.

    Parameters
    ----------
    low_rank : matrix, or a Network or fitted estimator with hidden variables
        In the data's units, on which the result depends.

    Returns
    -------
    Measure

    Raises
    ------
    InputError
        If a network has no hidden variables.

    References
    ----------
    Wainwright, High-Dimensional Statistics, chapter 11.

    Examples
    --------
    >>> spikiness(np.full((4, 4), 0.25))
    Measure(value=1.0, status='exact')
    """
    if (network := network_in(low_rank)) is None or hasattr(low_rank, "low_rank_"):
        matrix = as_symmetric(getattr(low_rank, "low_rank_", low_rank), "low_rank")[0]
        return Measure(len(matrix) * largest_entry(matrix))
    if "loadings" not in network.node_parameters:
        raise InputError(
            "This network has no hidden variables. Fit LatentGraphicalLasso, or give a matrix."
        )
    # A semidefinite matrix has its largest entry on the diagonal.
    parameters = network.node_parameters
    diagonal = (parameters["loadings"] ** 2).sum(axis=1) / parameters["residual_sd"] ** 2
    return Measure(len(diagonal) * largest_entry(diagonal))


def thresholding_bound(
    sparse: Any, low_rank: Any, covariance: Any, threshold: float | None = None
) -> Guarantee:
    """The two-step estimator's errors, when Y is the inverse of this estimated covariance.

    It needs  threshold >= |Y - Θ|_max + |low_rank|_max,  which is the default. Then no edge is
    false, `sparse_error` = 2 threshold bounds each entry, and
    `low_rank_error` = |Y - Θ|₂ + s sparse_error  bounds the spectral norm.

    Parameters
    ----------
    sparse, low_rank : matrix
    covariance : matrix
        The estimate.
    threshold : float, optional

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
    >>> result = thresholding_bound(np.eye(2), np.full((2, 2), 0.1), np.eye(2))
    >>> print(round(result["threshold"], 3), round(result["low_rank_error"], 3), result.holds)
    0.2 0.6 True
    """
    model, per_row, spike = _observed(sparse, low_rank)
    with blas_threads_for(len(model.names)):
        inverse = invert_definite(np.ascontiguousarray(as_estimate(covariance, model)))
    if inverse is None:
        raise InputError("The covariance has no inverse. Use more rows than variables.")
    errors = inverse - model.precision
    least = largest_entry(errors) + spike
    threshold = least if threshold is None else non_negative(threshold, "threshold")
    return Guarantee(
        _CLAIM,
        [Condition("threshold >= max|Y - Theta| + max|low_rank|", threshold, ">=", least)],
        threshold=threshold,
        sparse_error=2 * threshold,
        low_rank_error=largest_entry(eigenvalues(errors)) + per_row * 2 * threshold,
    )


def thresholding_guarantee(
    sparse: Any,
    low_rank: Any,
    n_samples: float,
    *,
    delta: float | None = None,
    c0: float | None = None,
    c1: float | None = None,
    c2: float | None = None,
) -> Guarantee:
    """The two-step estimator's errors before the data is seen.

    `threshold` is  M (4 r + delta) + |low_rank|_max,  with delta in (0, 1], r = sqrt(log d / n),
    and M the square of the largest absolute row sum of Θ's matrix root.
    `low_rank_error` is  M (2 sqrt(d / n) + delta) + s sparse_error,  and `probability` is
    1 - c1 exp(-c2 n delta²).  Y's bias is of order d / n, so it needs  d / n <= c0  as well as
    n > d. What needs a constant that was not given is None, or undecided.

    Parameters
    ----------
    sparse, low_rank : matrix
    n_samples, delta : float
        Without `delta`, the values are those at 0, and its condition is undecided.
    c0, c1, c2 : float, optional
        The constants that the theorem leaves open.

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
    >>> result = thresholding_guarantee(np.eye(2), np.full((2, 2), 0.1), 10_000)
    >>> print(round(result["threshold"], 3), result.holds)
    0.133 None
    """
    model, per_row, spike = _observed(sparse, low_rank)
    c0, c1, c2 = constants(c0=c0, c1=c1, c2=c2)
    in_range = delta_conditions(*constants(delta=delta))
    noise, delta = noise_level(len(model.names), n_samples), delta or 0.0
    with blas_threads_for(len(model.names)):
        root = map_eigenvalues(model.precision, lambda values: np.sqrt(values.clip(min=0)))
    scale, ratio = largest_row_sum(root) ** 2, len(model.names) / n_samples
    threshold = scale * (4 * noise + delta) + spike
    return Guarantee(
        _CLAIM,
        [
            Condition("d / n < 1", ratio, "<", 1),
            Condition("d / n <= c0", ratio, "<=", c0),
            *in_range,
        ],
        threshold=threshold,
        sparse_error=2 * threshold,
        low_rank_error=scale * (2 * math.sqrt(ratio) + delta) + per_row * 2 * threshold,
        probability=at_least(c1, c2 * n_samples * delta**2),
        M=scale,
    )


def inverse_guarantee(precision: Any, n_samples: float, *, delta: float) -> Guarantee:
    """The inverse sample covariance has  |Y - Θ|₂ <= `spectral_error` = |Θ|₂ ((1 - ε)⁻² - 1).

    It needs  ε = sqrt(d / n) + delta < 1,  and `probability` is  1 - 2 exp(-n delta² / 2).  The
    mean of Y is `bias_factor` = n / (n - d - 1) times Θ. After centring, n is one less.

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

    Examples
    --------
    >>> result = inverse_guarantee(np.eye(4), 400, delta=0.15)
    >>> print(round(result["spectral_error"], 3), round(result["probability"], 3))
    0.778 0.978
    """
    model, delta = as_gaussian(precision), non_negative(delta, "delta")
    noise_level(size := len(model.names), n_samples)
    spread = math.sqrt(size / n_samples) + delta
    return Guarantee(
        "The inverse of the sample covariance is within spectral_error of the precision matrix.",
        [Condition("sqrt(d / n) + delta < 1", spread, "<", 1)],
        spectral_error=eigenvalues(model.precision)[-1] * ((1 - spread) ** -2 - 1)
        if spread < 1
        else math.nan,
        probability=at_least(2, n_samples * delta**2 / 2),
        bias_factor=n_samples / (n_samples - size - 1) if n_samples > size + 1 else math.nan,
    )


def _observed(sparse: Any, low_rank: Any) -> tuple[GaussianModel, int, float]:
    """The observed model, s, and the largest entry of the low-rank part."""
    matrix, names = as_symmetric(sparse, "sparse")
    hidden = as_symmetric(low_rank, "low_rank", len(names))[0]
    model = as_gaussian(GaussianModel.from_precision(matrix - hidden, names))
    per_row = int(np.count_nonzero(without_rounding(matrix), axis=1).max())
    return model, per_row, largest_entry(hidden)
