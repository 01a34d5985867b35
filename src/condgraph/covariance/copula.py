"""The correlations of Gaussian variables that are seen only as ranks or as ordinal levels.

These estimators work pair by pair. Each starts from `pairwise`, the Pearson correlations of the
scores, and is then moved as far as EM has moved those in `covariance`, if it has.

Kendall's tau-b takes n log n time for a pair. Polychoric and polyserial correlations are two-step
maximum likelihood estimates: the thresholds come from each column alone, and each pair's
correlation, sin(angle), then maximises the likelihood of the rows in which both are seen.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.covariance.censoring import uncensored_correlations
from condgraph.covariance.margins import FAR
from condgraph.covariance.model import Covariance
from condgraph.covariance.preprocessing import Scores
from condgraph.runtime import progress
from condgraph.runtime.jit import inlined, kernel
from condgraph.runtime.parallel import parallel_map
from condgraph.solvers.linalg.vectors import NARROW, exp, load_first_narrow, store_first

_ALL_CORES_FROM = 1e6  # rows times pairs
_WIDEST = math.asin(0.999)
_ACCURACY = 1e-6  # the last step, which leaves a far smaller error
_LEAST_PROBABILITY = 1e-12  # smaller differences of the distribution function are rounding
# Gauss-Legendre, and last the end of the panel, where the slope is wanted.
_NODES, _WEIGHTS = np.c_[np.polynomial.legendre.leggauss(4), [1, 0]]
_RANK_NOISE = np.pi / 3 - 1  # a normal variable explains 3 / pi of its own ranks


def from_ranks(covariance: Covariance, scores: Scores, pairwise: Floats, name: str) -> Covariance:
    """The correlations that Spearman's rho or Kendall's tau implies, as `name` says."""
    if name == "spearman":
        matrix, formula = 2 * np.sin(np.pi / 6 * pairwise), "2 sin(pi rho / 6), from Spearman's rho"
    else:
        matrix = np.sin(np.pi / 2 * _kendall_matrix(scores))
        formula = "sin(pi tau / 2), from Kendall's tau-b"
    noise = np.full(len(matrix), _RANK_NOISE)
    return moved(covariance, matrix, pairwise, noise).noting(f"The correlations are {formula}.")


def moved(covariance: Covariance, matrix: Floats, pairwise: Floats, noise: Floats) -> Covariance:
    """The scores have this much `noise`, which weakens their correlations and so EM's move too."""
    if pairwise is not covariance.matrix:
        matrix += (covariance.matrix - pairwise) * np.sqrt(np.outer(1 + noise, 1 + noise))
        np.clip(matrix, -1, 1, out=matrix)
    np.fill_diagonal(matrix, 1)
    return replace(covariance, matrix=matrix, uncertainty=covariance.uncertainty.with_noise(noise))


def _kendall_matrix(scores: Scores) -> Floats:
    """The diagonal is left at 0."""
    size, n_rows = scores.values.shape
    ranks = np.empty((size, n_rows), np.int32)
    for batch in scores.batches:
        for own, column in zip(ranks[batch], scores.values[batch], strict=True):
            own[:] = np.unique(column, return_inverse=True)[1] + 1
    if scores.seen is not None:
        ranks *= scores.seen

    def against_earlier(j: int) -> Floats:
        order = np.argsort(ranks[j])[np.count_nonzero(ranks[j] == 0) :]
        out = np.zeros(size)
        weights = None if scores.weights is None else scores.weights[order]
        tree, counts = np.empty((2, n_rows + 1), np.int32 if weights is None else float)
        _taus(ranks[j][order], order, weights, ranks[:j], tree, counts, out)
        return out

    n_jobs = None if n_rows * size**2 > _ALL_CORES_FROM else 1
    rows = parallel_map(
        against_earlier,
        range(size),
        n_jobs,
        activity="Kendall's tau",
        all_cores=True,
        threads_only=True,
    )
    tau = np.array(list(rows))
    return tau + tau.T


@kernel
def _taus(
    own: Integers,
    order: Integers,
    weights: Floats | None,
    others: Integers,
    tree: Floats,
    counts: Floats,
    out: Floats,
) -> None:
    """Take the rows by increasing `own`, counting the other's ranks so far in a Fenwick tree.

    A pair of rows counts as the product of their weights, which are in that order too.
    """
    for k in range(len(others)):
        other = others[k]
        tree[:], counts[:] = 0, 0
        balance = own_untied = other_untied = entered = first = 0
        for last in range(len(order)):
            if last + 1 < len(order) and own[last + 1] == own[last]:
                continue
            for i in range(first, last + 1):  # rows tied in `own` do not see each other
                rank, weight = other[order[i]], 1 if weights is None else weights[i]
                if rank:
                    below = _count_below(tree, rank)
                    balance += weight * (2 * below + counts[rank] - entered)
                    own_untied += weight * entered
            for i in range(first, last + 1):
                rank, weight = other[order[i]], 1 if weights is None else weights[i]
                if rank:
                    other_untied += weight * (entered - counts[rank])
                    counts[rank] += weight
                    entered += weight
                    _enter(tree, rank, weight)
            first = last + 1
        spread = float(own_untied) * other_untied
        out[k] = balance / np.sqrt(spread) if spread > 0 else 0.0


@inlined
def _count_below(tree: Floats, rank: int) -> float:
    total, node = 0, rank - 1
    while node:
        total += tree[np.uintp(node)]
        node &= node - 1
    return total


@inlined
def _enter(tree: Floats, rank: int, weight: float) -> None:
    node = np.intp(rank)
    while node < len(tree):
        tree[np.uintp(node)] += weight
        node += node & -node


class _Items(NamedTuple):
    """The ordinal columns, a row each, and scratch for one pair."""

    codes: Integers
    weights: Floats  # of the table's rows; empty if there are none
    n_levels: Integers
    cuts: Floats
    cumulative: Floats  # the normal distribution function at the cuts
    table: Floats
    joint: Floats  # the bivariate one, at each pair of cuts
    slope: Floats  # its derivative in the angle


def latent_correlations(pairwise: Floats, scores: Scores) -> Floats:
    """The correlations of the scores, made polychoric or polyserial where a variable is ordinal."""
    matrix = uncensored_correlations(pairwise, scores)
    coarse = {j: column for j, column in scores.ordinal.items() if not column.is_censored}
    if not coarse:
        return matrix
    positions, columns = np.array(list(coarse)), coarse.values()
    n_levels = np.array([len(column.shares) for column in columns])
    cuts, cumulative = np.zeros((2, len(positions), n_levels.max() + 1))
    for a, column in enumerate(columns):
        cuts[a, : n_levels[a] + 1] = column.cuts
        cumulative[a, 1 : n_levels[a] + 1] = column.shares.cumsum()
    scratch = np.zeros((3, cuts.shape[1], cuts.shape[1]))
    weights = np.empty(0) if scores.weights is None else scores.weights.copy()
    items = _Items(
        np.array([c.codes for c in columns]), weights, n_levels, cuts, cumulative, *scratch
    )
    attenuation = np.sqrt([column.reliability for column in columns])

    for a, j in enumerate(positions):
        progress.report("Polychoric correlations", (a / len(positions)) ** 2)
        given = matrix[j, positions[:a]]
        row = given / (attenuation[a] * attenuation[:a])
        _polychoric_row(items, a, row)
        is_copy = np.abs(given) > 1 - 1e-9
        matrix[j, positions[:a]] = matrix[positions[:a], j] = np.where(is_copy, given, row)

    is_numeric = ~scores.constant
    is_numeric[list(scores.ordinal)] = False
    for batch in (batch for batch in scores.batches if is_numeric[batch].any()):
        values, numeric = scores.values[batch], np.flatnonzero(is_numeric[batch])
        seen = np.empty((0, 0), bool) if scores.seen is None else scores.seen[batch]
        for a, j in enumerate(positions):
            progress.report("Polyserial correlations", a / len(positions))
            row = matrix[j, batch][numeric] / attenuation[a]
            _polyserial_row(items, a, values, seen, numeric, row)
            matrix[j, batch][numeric] = matrix[batch, j][numeric] = row
    return matrix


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
def _polychoric_row(items: _Items, a: int, row: Floats) -> None:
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
                for q in range(len(_NODES)):
                    node, weight = _NODES[q], _WEIGHTS[q] * step / 2
                    _integrate(items, a, b, angle + step * (node + 1) / 2, weight)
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
def _tabulate(items: _Items, a: int, b: int) -> None:
    table, first, second = items.table, items.codes[a], items.codes[b]
    for r in range(len(table)):
        for c in range(len(table)):
            table[r, c] = 0
    weights = items.weights
    for i in range(len(first)):
        table[first[i], second[i]] += weights[i] if len(weights) else 1.0
    # An empty cell would put a 2 x 2 table's maximum at 1. Move half a row into it, as lavaan does.
    if items.n_levels[a] == items.n_levels[b] == 2:
        same, other = min(table[0, 0], table[1, 1]), min(table[0, 1], table[1, 0])
        move = 0.5 * min(same + other, 1.0) * ((same == 0) - (other == 0))  # light rows give less
        for r in range(2):
            table[r, r] += move
            table[r, 1 - r] -= move


@kernel
def _integrate(items: _Items, a: int, b: int, angle: float, weight: float) -> None:
    """Set `slope` to its value at this angle, and add it to `joint` with this weight."""
    sine, columns = math.sin(angle), items.n_levels[b]
    spread = -0.5 / ((1 - sine) * (1 + sine))
    for c in range(1, columns, NARROW):
        k = load_first_narrow(items.cuts, (b, c), columns - c)
        for r in range(1, items.n_levels[a]):
            h = items.cuts[a, r]
            slope = exp(spread * (h * h + k * (k - 2 * h * sine))) * (1 / math.tau)
            joint = load_first_narrow(items.joint, (r, c), columns - c) + weight * slope
            store_first(items.slope, (r, c), columns - c, slope)
            store_first(items.joint, (r, c), columns - c, joint)


@inlined
def _cell(corners: Floats, r: int, c: int) -> float:
    return corners[r + 1, c + 1] - corners[r, c + 1] - corners[r + 1, c] + corners[r, c]


@kernel
def _polyserial_row(
    items: _Items, a: int, values: Floats, seen: Booleans, numeric: Integers, row: Floats
) -> None:
    """The same for its correlations with the `numeric` rows of `values`."""
    codes, cuts, weights = items.codes[a], items.cuts[a], items.weights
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
                    weighted = change * weights[i] if len(weights) else change
                    score += weighted
                    information += weighted * change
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
    probability = change = 0.0
    for cut, place, sign in ((low, u, -1.0), (high, v, 1.0)):
        if abs(cut) < FAR:  # beyond the outer levels there is nothing
            probability += sign * math.erfc(tail * place) / 2
            change += sign * math.exp(-place * place / 2) * (sine * cut - z)
        else:
            probability += sign * (tail * place < 0)
    return change / (math.sqrt(math.tau) * cosine**2 * max(abs(probability), 1e-300))
