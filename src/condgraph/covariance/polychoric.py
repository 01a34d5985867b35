"""Polychoric and polyserial correlations, by two-step maximum likelihood.

The thresholds come from each column alone. Each pair's correlation, sin(angle), then maximises the
likelihood of the rows in which both are seen.
"""

import math
from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.covariance.scores import Scores
from condgraph.runtime import progress
from condgraph.runtime.jit import inlined, kernel

_WIDEST = math.asin(0.999)
_ACCURACY = 1e-6  # the last step, which leaves a far smaller error
_LEAST_PROBABILITY = 1e-12  # smaller differences of the distribution function are rounding
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)


class Items(NamedTuple):
    """The ordinal columns, a row each, and scratch for one pair."""

    codes: Integers
    n_levels: Integers
    cuts: Floats
    cumulative: Floats  # the normal distribution function at the cuts
    table: Floats
    joint: Floats  # the bivariate one, at each pair of cuts
    slope: Floats  # its derivative in the angle


def correct_for_levels(matrix: Floats, scores: Scores) -> None:
    """Overwrite the correlations of the scores, wherever a variable is ordinal."""
    positions, columns = np.array(list(scores.ordinal)), scores.ordinal.values()
    n_levels = np.array([len(column.shares) for column in columns])
    cuts, cumulative = np.zeros((2, len(positions), n_levels.max() + 1))
    for a, column in enumerate(columns):
        cuts[a, : n_levels[a] + 1] = column.cuts
        cumulative[a, 1 : n_levels[a] + 1] = column.shares.cumsum()
    scratch = np.zeros((3, cuts.shape[1], cuts.shape[1]))
    items = Items(np.array([c.codes for c in columns]), n_levels, cuts, cumulative, *scratch)
    attenuation = np.sqrt([column.reliability for column in columns])
    numeric = np.setdiff1d(np.flatnonzero(~scores.constant), positions)
    seen = np.empty((0, 0), bool) if scores.seen is None else scores.seen

    for a, j in enumerate(positions):
        progress.report("Polychoric correlations", (a / len(positions)) ** 2)
        given = matrix[j, positions[:a]]
        row = given / (attenuation[a] * attenuation[:a])
        _polychoric_row(items, a, row)
        is_copy = np.abs(given) > 1 - 1e-9
        matrix[j, positions[:a]] = matrix[positions[:a], j] = np.where(is_copy, given, row)
        if len(numeric):
            row = matrix[j, numeric] / attenuation[a]
            _polyserial_row(items, a, scores.values, seen, numeric, row)
            matrix[j, numeric] = matrix[numeric, j] = row


@inlined
def _next_angle(
    angle: float, score: float, information: float, search: tuple[float, float, float, float]
) -> tuple[float, tuple[float, float, float, float]]:
    """A secant step towards a score of 0, within the bracket that the scores so far have set."""
    low, high, last_angle, last_score = search
    low, high = (angle, high) if score > 0 else (low, angle)
    secant = (last_score - score) / (angle - last_angle)
    guess = angle + score / (secant if secant > 0 else information + 1e-300)
    return (guess if low <= guess <= high else (low + high) / 2), (low, high, angle, score)


@kernel
def _polychoric_row(items: Items, a: int, row: Floats) -> None:
    """Improve the guesses in `row` at item a's correlations with the earlier ones."""
    table, joint, slope = items.table, items.joint, items.slope
    for b in range(len(row)):
        rows, columns = items.n_levels[a], items.n_levels[b]
        _tabulate(items, a, b)
        for r in range(rows + 1):
            for c in range(columns + 1):
                joint[r, c], slope[r, c] = items.cumulative[a, r] * items.cumulative[b, c], 0
        angle, goal = 0.0, math.asin(min(max(row[b], -0.95), 0.95))
        search = -_WIDEST, _WIDEST, np.nan, np.nan
        for _ in range(60):
            while True:  # integrate in panels, which are short near a correlation of 1
                room = 0.25 * (math.pi / 2 - abs(angle))
                step = min(max(goal - angle, -room), room)
                for q in range(len(_NODES) + 1):
                    _density(items, a, b, angle + step * ((_NODES[q] + 1) / 2 if q < 4 else 1))
                    for r in range(1, rows if q < 4 else 0):
                        for c in range(1, columns):
                            joint[r, c] += _WEIGHTS[q] * step / 2 * slope[r, c]
                angle += step
                if abs(step) < room:
                    break
            score = information = 0.0
            for r in range(rows):
                for c in range(columns):
                    change = _cell(slope, r, c) / max(_cell(joint, r, c), _LEAST_PROBABILITY)
                    score += table[r, c] * change
                    information += table[r, c] * change * change
            goal, search = _next_angle(angle, score, information, search)
            if abs(goal - angle) < _ACCURACY:
                break
        row[b] = math.sin(goal)


@inlined
def _tabulate(items: Items, a: int, b: int) -> None:
    table, first, second = items.table, items.codes[a], items.codes[b]
    for r in range(len(table)):
        for c in range(len(table)):
            table[r, c] = 0
    for i in range(len(first)):
        table[first[i], second[i]] += 1
    # An empty cell would put a 2 x 2 table's maximum at 1. Move half a row into it, as lavaan does.
    if items.n_levels[a] == items.n_levels[b] == 2:
        move = 0.5 * ((table[0, 0] * table[1, 1] == 0) - (table[0, 1] * table[1, 0] == 0))
        for r in range(2):
            table[r, r] += move
            table[r, 1 - r] -= move


@inlined
def _density(items: Items, a: int, b: int, angle: float) -> None:
    sine, spread = math.sin(angle), -0.5 / math.cos(angle) ** 2
    for r in range(1, items.n_levels[a]):
        for c in range(1, items.n_levels[b]):
            h, k = items.cuts[a, r], items.cuts[b, c]
            items.slope[r, c] = math.exp(spread * (h * h + k * k - 2 * h * k * sine)) / math.tau


@inlined
def _cell(corners: Floats, r: int, c: int) -> float:
    return corners[r + 1, c + 1] - corners[r, c + 1] - corners[r + 1, c] + corners[r, c]


@kernel
def _polyserial_row(
    items: Items, a: int, values: Floats, seen: Booleans, numeric: Integers, row: Floats
) -> None:
    """The same for its correlations with the `numeric` rows of `values`."""
    codes, cuts = items.codes[a], items.cuts[a]
    for b in range(len(row)):
        k, angle = numeric[b], math.asin(min(max(row[b], -0.95), 0.95))
        search = -_WIDEST, _WIDEST, np.nan, np.nan
        for _ in range(60):
            score = information = 0.0
            sine, cosine = math.sin(angle), math.cos(angle)
            for i in range(len(codes)):
                if codes[i] < items.n_levels[a] and (len(seen) == 0 or seen[k, i]):
                    change = _log_slope(
                        cuts[codes[i]], cuts[codes[i] + 1], values[k, i], sine, cosine
                    )
                    score += change
                    information += change * change
            last = angle
            angle, search = _next_angle(angle, score, information, search)
            if abs(angle - last) < _ACCURACY:
                break
        row[b] = math.sin(angle)


@inlined
def _log_slope(low: float, high: float, z: float, sine: float, cosine: float) -> float:
    """The derivative in the angle of  log P(low < latent < high | z)."""
    u, v = (low - sine * z) / cosine, (high - sine * z) / cosine
    tail = math.copysign(math.sqrt(0.5), u + v)  # subtract in the tail where both are small
    probability = abs(math.erfc(tail * u) - math.erfc(tail * v)) / 2
    pull = math.exp(-v * v / 2) * (sine * high - z) - math.exp(-u * u / 2) * (sine * low - z)
    return pull / (math.sqrt(math.tau) * cosine**2 * max(probability, 1e-300))
