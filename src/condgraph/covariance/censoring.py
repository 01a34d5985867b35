"""Correlations of columns that are censored: known only to lie beyond a limit in some rows.

Such a column is a Gaussian variable seen through steps, of which the one at the limit is wide. By
Mehler's formula, two columns' scores then have a correlation that is a power series in that of
their Gaussian variables, and the series is inverted pair by pair: a truncated Gaussian copula.
"""

import math
from dataclasses import replace
from itertools import compress

import numpy as np

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.errors import quoted
from condgraph.covariance.margins import Ordinal
from condgraph.covariance.model import Covariance
from condgraph.covariance.preprocessing import Scores
from condgraph.runtime.jit import kernel

_TERMS = 32
_ACCURACY = 1e-6
_MOST_GAIN = 1.5  # over the rows' worth under independence


def uncensored_correlations(pairwise: Floats, scores: Scores) -> Floats:
    """The correlations of the scores, with the Gaussian variables' own in the censored pairs."""
    series, is_censored = np.zeros((len(pairwise), _TERMS)), are_censored(scores)
    series[:, 0] = 1
    for j, column in scores.ordinal.items() if is_censored.any() else ():
        series[j] = _hermite_series(column)
    matrix = pairwise.copy()
    for j in np.flatnonzero(is_censored).tolist():
        _invert_row(matrix, j, series, is_censored, 1 / scores.n_cases)
    return matrix


def with_censoring(latent: Covariance, plain: Covariance, scores: Scores) -> Covariance:
    """The `latent` covariance, with a note and with the evidence that the `plain` one held.

    The inversion shrinks positive correlations and stretches negative ones, and their errors too.
    """
    if not (is_censored := are_censored(scores)).any():
        return latent
    names, uncertainty = quoted(compress(latent.names, is_censored), 3), latent.uncertainty
    latent = latent.noting(f"The ties at an end of {names} were read as censored values.")
    if latent.signal is None:
        return latent
    chance, signal = 1 / uncertainty.rows, np.outer(latent.signal, latent.signal)
    gain = (plain.matrix**2 + chance) / (latent.matrix**2 * signal + chance)
    efficiency = uncertainty.pair_efficiency
    gain = np.where(is_censored | is_censored[:, np.newaxis], gain, 1)
    efficiency = np.minimum(efficiency * gain, _MOST_GAIN, dtype=np.float32)
    return replace(latent, uncertainty=uncertainty._replace(pair_efficiency=efficiency))


def are_censored(scores: Scores) -> Booleans:
    result = np.zeros(len(scores.constant), bool)
    result[[j for j, column in scores.ordinal.items() if column.is_censored]] = True
    return result


def _hermite_series(column: Ordinal) -> Floats:
    """The standardised scores, in the orthonormal Hermite polynomials of degree 1 and up."""
    cuts, jumps = column.cuts[1:-1], np.diff(column.means)
    before, term = np.zeros(len(cuts)), jumps * np.exp(-(cuts**2) / 2) / math.sqrt(math.tau)
    series = np.empty(_TERMS)
    for k in range(_TERMS):
        series[k] = term.sum() / math.sqrt(k + 1)
        before, term = term, (cuts * term - math.sqrt(k) * before) / math.sqrt(k + 1)
    series /= math.sqrt(column.reliability)
    # The last term stands for all further ones, so that a copy has a correlation of 1.
    series[-1] = math.sqrt(max(1 - float(series[:-1] @ series[:-1]), 0))
    return series


@kernel
def _invert_row(
    matrix: Floats, j: int, series: Floats, is_censored: Booleans, ridge: float
) -> None:
    """Solve for row j, except against later censored columns, by Gauss-Newton steps.

    Two columns that are seldom above their limits may never be so together, which any strongly
    negative correlation explains. A `ridge` of one row holds the answer near the linear one then.
    """
    for k in range(len(matrix)):
        seen = matrix[j, k]
        if (k >= j and is_censored[k]) or abs(seen) > 1 - 1e-9:
            continue
        rho = linear = min(max(seen / (series[j, 0] * series[k, 0]), -0.99), 0.99)
        for _ in range(30):
            value, slope, power = 0.0, 0.0, 1.0
            for degree in range(_TERMS):
                term = series[j, degree] * series[k, degree] * power
                value, slope, power = value + term * rho, slope + term * (degree + 1), power * rho
                if abs(power) < _ACCURACY:
                    break
            step = (slope * (seen - value) + ridge * (linear - rho)) / (slope * slope + ridge)
            last, rho = rho, min(max(rho + step, -0.999), 0.999)
            if abs(rho - last) < _ACCURACY:
                break
        matrix[j, k] = matrix[k, j] = rho
