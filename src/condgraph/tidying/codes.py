"""Find the numbers, such as -99 and 9, that stand for a missing value.

A code is one of the customary numbers, at an end of its column and detached from the rest. Where
one column leaves doubt, the others decide: a file uses the same codes throughout. And a number
that goes with the other columns as an extreme answer would is an answer.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats

_LONG = [int(d * n) for d in "6789" for n in range(2, 10)]
_LONG += [10**n - k for n in range(2, 10) for k in (2, 3, 4)]
_FRACTIONS = [float(f"{'9' * n}.{'9' * k}") for n in range(2, 6) for k in (1, 2, 3)]
CODES = np.array([7, 8, 9, *range(-9, 0), *(s * x for x in _LONG + _FRACTIONS for s in (1, -1))])
_IS_CODE = frozenset(CODES.tolist())
MIN_ROWS = 10
PILE = 3  # this many equal values far out are no accident, nor this many columns
FULL_LEVEL = 20  # a level with this many answers is not the thin end of a tail
MAX_ROWS, MAX_COLUMNS = 5000, 100  # enough to tell a level from a code


@dataclass(frozen=True)
class Suspect:
    """The `codes` at one end of a column, from the innermost out, and the `edge` of the rest.

    `support` counts the answers that show the scale to end there.
    """

    column: int
    codes: tuple[float, ...]
    edge: float
    n_cells: int
    support: int
    is_clear: bool


def find_codes(values: Floats) -> dict[int, set[float]]:
    """For each column that has any, its codes."""
    if len(values) < MIN_ROWS:
        return {}
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    head = values[:200]
    # Most rating scales that end at 7, 8 or 9 show in their first rows that they have no hole.
    columns = [
        j
        for j, (least, most) in enumerate(zip(low.tolist(), high.tolist(), strict=True))
        if least in _IS_CODE
        or (most in _IS_CODE and not {*head[:, j].tolist()} >= {most - 1, most - 2, most - 3})
    ]
    by_code: defaultdict[float, list[Suspect]] = defaultdict(list)
    for j in columns:
        for suspect in _suspects(j, values[:, j]):
            by_code[suspect.codes[0]].append(suspect)
    found: defaultdict[int, set[float]] = defaultdict(set)
    n_leaps = _count_leaps(values, low, high) if max(by_code, default=0) > 0 else 0
    for code, suspects in by_code.items():
        # Where tails leap to all sorts of values, as those of counts do, some land on a code.
        if code < 0 or sum(suspect.n_cells for suspect in suspects) >= n_leaps:
            for suspect in _confirmed(code, suspects, low, high):
                found[suspect.column].update(suspect.codes)
    # Longer numbers, such as -99, are not levels even if only those at one extreme have them.
    small = {code for codes in found.values() for code in codes if abs(code) < 10}
    levels = {code for code in small if _acts_as_level(code, values, found)}
    return {j: codes - levels for j, codes in found.items() if codes - levels}


def _acts_as_level(code: float, values: Floats, found: dict[int, set[float]]) -> bool:
    """Whether the rows with this code are as extreme in related columns as the next level's are.

    All codes are gaps meanwhile, so that those in one row do not vouch for each other.
    """
    coded = [j for j in found if code in found[j]][:MAX_COLUMNS]
    others = np.setdiff1d(np.arange(values.shape[1]), coded)[:MAX_COLUMNS]
    columns, own = [*coded, *others.tolist()], slice(len(coded))
    rows = values[:: -(-len(values) // MAX_ROWS), columns]
    has_code, gaps = rows[:, own] == code, np.isnan(rows)
    for k, j in enumerate(columns):
        gaps[:, k] |= np.isin(rows[:, k], list(found.get(j, ())))
    ranks, seen = pd.DataFrame(rows).mask(gaps).rank(), 1.0 * ~gaps
    scores = np.sign(code) * ((ranks - ranks.mean()) / ranks.std()).fillna(0).to_numpy()
    shared = np.maximum(seen[:, own].T @ seen, 1)
    related = scores[:, own].T @ scores / shared
    np.fill_diagonal(related, 0)
    chance = np.log(len(columns)) / shared  # about what picking the largest adds to a square
    weights = related * (related**2 > 1.5 * chance)
    by_row = np.sum(has_code * (scores @ weights.T), axis=1)
    slopes = np.maximum(weights**2 - chance, 0) * (has_code.T @ seen)
    at_edge = scores[:, own].max(axis=0) @ slopes.sum(axis=1)
    if not by_row.sum() > max(4 * np.linalg.norm(by_row), 0.75 * at_edge):
        return False
    return bool(np.mean([_is_skip(rows, k, code) for k in range(len(coded))]) < 0.5)


def _is_skip(rows: Floats, column: int, code: float) -> bool:
    """Whether another column tells which rows have the code, as when a question was not asked."""
    has_code, others = rows[:, column] == code, np.nan_to_num(np.delete(rows, column, 1), nan=1e300)
    if not has_code.any():
        return False
    low, high = np.quantile(others[has_code], [0.1, 0.9], axis=0, method="nearest")
    alike = (low <= others[~has_code]) & (others[~has_code] <= high)
    return bool(alike.sum(axis=0).min() < 0.15 * has_code.sum())


def _confirmed(code: float, suspects: list[Suspect], low: Floats, high: Floats) -> list[Suspect]:
    """The clear cases, those that several items on one scale make, and those as detached."""
    edges = {suspect.edge for suspect in suspects if suspect.is_clear}
    if abs(code) >= 10:
        return suspects if edges or len(suspects) >= PILE else []
    for edge in {suspect.edge for suspect in suspects}:
        peers = [suspect for suspect in suspects if suspect.edge == edge]
        support, n_cells = sum(s.support for s in peers), sum(s.n_cells for s in peers)
        if code < 0:  # no scale in the table may run on below zero
            is_alone = not np.isin(low, (-2, -3, -4, -5)).any() and support > 2 * n_cells
        else:
            is_alone = int(np.sum((edge < high) & (high <= 10))) < 3 * len(peers)
        if is_alone and len(peers) >= PILE and support >= FULL_LEVEL:
            edges.add(edge)
    least = min((abs(code - edge) for edge in edges), default=np.inf)
    return [suspect for suspect in suspects if abs(code - suspect.edge) >= least]


def _count_leaps(values: Floats, low: Floats, high: Floats) -> int:
    """The columns whose greatest value is far above the others, and is not a code."""
    second = np.fmax.reduce(values, where=values < high, initial=-np.inf)
    is_leap = (second > -np.inf) & (high - second >= np.maximum(second - low, 3))
    return int(np.sum(is_leap & ~np.isin(high, CODES)))


def _suspects(column: int, values: Floats) -> Iterator[Suspect]:
    """Each way to cut codes off an end of the column that leaves them detached."""
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    is_code = np.isin(levels, CODES)
    n_low = int(np.cumprod(is_code & (levels < 0)).sum())
    n_high = int(np.cumprod((is_code & (levels > 0))[::-1]).sum())
    # Each end is judged without the other's codes, and from the outside in.
    start, stop = np.sum(levels[:n_low] <= -7), len(levels) - np.sum(levels[::-1][:n_high] > 9)
    for n_codes, order in ((n_low, np.arange(stop)), (n_high, np.arange(start, len(levels))[::-1])):
        for cut in range(1, min(n_codes + 1, len(order))):
            codes, rest = order[:cut][::-1], order[cut:]
            n_cells = int(counts[codes].sum())
            verdict = _is_detached(levels[codes], n_cells, levels[rest], counts[rest])
            if verdict is not None:
                edge, support = levels[rest[0]], counts[rest[0]]
                if levels[codes[0]] < 0:  # a tail would be as thin at its far end as at the code
                    support = counts[rest[-1]] if levels[rest[-1]] < 10 else counts[rest].sum()
                yield Suspect(column, tuple(levels[codes]), edge, n_cells, support, verdict)


def _is_detached(codes: Floats, n_cells: int, rest: Floats, counts: Floats) -> bool | None:
    """True if clearly, False if perhaps, and None if not. `rest` starts next to the codes."""
    code, edge, far_end = codes[0], rest[0], rest[-1]
    gap, span = abs(code - edge), abs(far_end - edge)
    is_whole = bool((rest == np.rint(rest)).all())
    if span and gap > 1 and (abs(np.diff(rest)) == gap).all():
        return None  # the next step of a scale such as 0, 33, 66, 99
    if 0 < code < 10:
        if gap < 2 or not is_whole or far_end not in (0, 1) or len(rest) < span + 1:
            return None
        return bool(span and gap > 2 and counts[0] * min(n_cells, 4) >= FULL_LEVEL)
    tail = abs(edge - rest[np.searchsorted(counts.cumsum(), 0.1 * counts.sum())])
    is_pile = n_cells >= PILE and n_cells > counts[0] / 100
    if -9 < code < 0:
        is_bipolar = -far_end in codes or (edge == 0 and far_end < 3 and code == -1)
        if edge < 0 or is_bipolar or (not is_whole and not is_pile):
            return None
        is_scale = edge == 1 and counts[0] >= PILE and far_end > len(codes) + 1
        return bool(not is_whole or (gap > 1 and (is_scale or is_pile) and far_end > 2) or gap > 5)
    if not span:  # with 1 and -99 alone, the code may mean "not ticked"
        return False if n_cells < counts[0] and abs(code) < 10 else None
    if gap > span and gap > 8 * tail:
        return True
    if code < 0 <= edge:
        return bool(code < -9 or is_pile or gap > 2 * tail)
    if is_pile and gap > tail:
        # A few may be 99 years old, or have a change score of -9.
        is_rare = is_whole if code < 0 else n_cells < max(FULL_LEVEL, counts.sum() / 50)
        return None if is_rare and gap < span and abs(code) < 100 else True
    return False if gap >= span and gap > 5 * tail else None
