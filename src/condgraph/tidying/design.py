"""Find the columns that say whose row it is and when it was observed.

Subjects are named like `id` or `participant` and repeat; or have at least 12 labels that come in
runs, or between which the other variables differ in no order. A counter is named like `day` or
`beep` and runs in sequence, or counts up and starts again. Up to three counters or dates are the
time, if they give each row of a subject its own.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError
from condgraph.data import dates, identifiers
from condgraph.data.cells import MissingValues
from condgraph.data.identifiers import COUNTER_NAME, MIN_COUNTER_ROWS, MIN_UNITS, UNITS
from condgraph.data.table import Table

# These counters' names may as well name a measurement.
AMOUNTS = re.compile(r"year|quarter|month|hour|signal|volume|vol|tr|time|t|order|index", re.I)
QUANTITY_NAME = re.compile(
    r"(?<![a-z])(age|dose|dosage|conc(entration)?|intensity|level|grade|size)(?![a-z])", re.I
)
FACTOR_NAME = re.compile(
    r"(site|cent(er|re)|batch|country|region|state|item|stimulus|condition|treatment|diagnosis"
    r"|disease|species|tissue|genotype|occupation|category|(.*[ ._-]|cell|sub)?type)"
    r"([ ._-]?(id|code))?",
    re.I,
)
NOT_OBSERVED = re.compile(r"birth|dob|born|submi|regist|enrol|admi(t|ss)", re.IGNORECASE)
HEAD_ROWS = 64


def find_subjects(
    table: Table, values: Floats, named: Collection[int], unnamed: Sequence[int]
) -> tuple[int, Integers] | None:
    """The column of subjects and each row's code: by name among `named`, or else by structure."""
    found = [j for j in named if identifiers.holds_named_subjects(table, j)]
    codes = {j: identifiers.subject_codes(table, j) for j in found}
    if not found and len(values) >= 2 * MIN_UNITS:
        head = values[:HEAD_ROWS]
        fractional = {*np.flatnonzero((np.floor(head) < head).any(axis=0)).tolist()}
        found = [j for j in unnamed if j not in fractional]
        spans = np.fmax.reduce(values[:, found]) - np.fmin.reduce(values[:, found])
        found = [j for j, span in zip(found, spans, strict=True) if not span < MIN_UNITS - 1]
        if len(found) > 40:  # as in a table of counts or of sequences
            found = [j for j in found if (table.cells(j)[1:9] == table.cells(j)[:8]).mean() >= 0.5]
        codes = {j: _label_codes(table, values, j, unnamed) for j in found}
    # Whatever is constant within subjects, such as their age, has no more levels than they have.
    ranked = [
        (c.max(), j in table.unparsed, table.names[j], j) for j, c in codes.items() if c is not None
    ]
    if not ranked:
        return None
    column = max(ranked)[-1]
    return column, np.asarray(codes[column])


def _label_codes(
    table: Table, values: Floats, column: int, others: Sequence[int]
) -> Integers | None:
    """Each row's level, if the column has many, all repeated, that are no quantity."""
    name, is_text = table.names[column], np.isnan(values[:, column]).all()
    if (codes := identifiers.subject_codes(table, column)) is None:
        return None
    sizes = np.bincount(codes[codes >= 0])
    if len(sizes) < MIN_UNITS or np.mean(sizes > 1) < 0.8:
        return None
    is_in_runs = np.count_nonzero(np.diff(codes[codes >= 0])) < 1.1 * len(sizes)
    if not (is_in_runs or sizes.std() < 0.75 * sizes.mean()):
        return None
    if COUNTER_NAME.fullmatch(name) or FACTOR_NAME.fullmatch(name) or QUANTITY_NAME.search(name):
        return None
    if _days(table, values, column) is not None:
        return None
    if is_in_runs and (is_text or identifiers.UNIT_NAME.fullmatch(name)):
        return codes
    # A quantity's neighbouring values go with similar rows, and neighbouring labels do not.
    rows = np.flatnonzero(codes >= 0)
    levels = codes[rows] if is_text else np.unique(values[rows, column], return_inverse=True)[1]
    probes = sorted((j for j in others if j != column), key=table.names.__getitem__)
    jumps = [_jumps(values[rows, j], levels) for j in probes[:: max(1, len(probes) // 8)]]
    jumps = [jump for jump in jumps if not np.isnan(jump)]
    if len(jumps) < 2:
        return None
    least = 1.3 + 3 / len(sizes) ** 0.5
    # Any measurement in whole numbers gets this far, so chance must be ruled out far more firmly
    # unless labels, runs or nearly equal sizes speak for subjects.
    if not (is_text or is_in_runs or sizes.var() < 0.15 * sizes.mean()):
        error = np.sqrt(3 / len(sizes) + 2 / (len(rows) - len(sizes)))  # of a jump's logarithm
        least = max(least, np.exp((2.2 + 2 / len(jumps)) * error))
    return codes if np.median(jumps) > least else None


def _jumps(values: Floats, levels: Integers) -> float:
    """How much the means of successive levels differ: 1 by chance, and 0 if they follow a curve."""
    is_seen = np.isfinite(values)
    values, levels = values[is_seen], levels[is_seen]
    sizes = np.bincount(levels)
    if not MIN_UNITS <= np.count_nonzero(sizes) < len(values):
        return np.nan
    means = np.bincount(levels, values) / np.maximum(sizes, 1)
    within = np.sum((values - means[levels]) ** 2) / (len(values) - np.count_nonzero(sizes))
    means, sizes = means[sizes > 0], sizes[sizes > 0]
    if not within > 1e-12 * means.var():
        return np.nan
    steps = np.diff(means) ** 2
    is_rough = steps.mean() > means.var()
    return float(is_rough * np.mean(steps / (1 / sizes[1:] + 1 / sizes[:-1])) / within)


def constant_within(values: Floats, subjects: Integers) -> list[int]:
    """The columns that differ between subjects, and never within one."""
    order = np.argsort(subjects, kind="stable")[np.sum(subjects < 0) :]
    starts = np.flatnonzero(np.diff(subjects[order], prepend=-1))
    if not 1 < len(starts) < len(order):
        return []
    rows = values[order]
    low, high = np.fmin.reduceat(rows, starts), np.fmax.reduceat(rows, starts)
    is_fixed = ~(low < high).any(axis=0) & (np.fmin.reduce(low) < np.fmax.reduce(high))
    return [int(j) for j in np.flatnonzero(is_fixed)]


def find_time(
    table: Table, values: Floats, columns: Sequence[int], subjects: Integers | None
) -> tuple[list[int], list[int]]:
    """The counters, and the columns that put the rows in order, from the coarsest to the finest.

    A frame's index of dates counts as column -1.
    """
    if len(values) < (MIN_COUNTER_ROWS if subjects is None else 6):
        return [], []
    who = np.zeros(len(values), np.intp) if subjects is None else subjects
    order = np.argsort(who, kind="stable")
    counts_up = np.mean(np.diff(values[order[:HEAD_ROWS]], axis=0) == 1, axis=0) >= 0.6
    counters, keys, ranks = [], {}, {}
    for j in [*columns, -1]:
        name = table.names[j] if j >= 0 else ""
        if (days := _days(table, values, j)) is not None:
            if not NOT_OBSERVED.search(name):
                keys[j], ranks[j] = days, 4 if np.nanmax(days, initial=0) > 1 else 6
        elif j >= 0 and ((match := COUNTER_NAME.fullmatch(name)) or counts_up[j]):
            column, is_amount = values[:, j], bool(AMOUNTS.fullmatch(name))
            is_whole = not (np.floor(column) < column).any()
            if match and not is_amount:
                is_key, is_counter = is_whole, is_whole and _is_in_sequence(column, who, order)
            elif match:
                is_counter = False
                is_key = _is_in_sequence(column, who, order) or _is_regular(column, who, 0.01)
            else:
                is_other = QUANTITY_NAME.search(name) or identifiers.UNIT_NAME.fullmatch(name)
                is_key = is_counter = not is_other and _counts_rows(column[order])
                if is_counter and subjects is None and _is_short_cycle(column):
                    continue
            counters += [j] * is_counter
            rank = match.lastindex if match and match.lastindex else 6
            if is_key and (subjects is not None or (match and rank < len(UNITS))):
                keys[j], ranks[j] = column, rank
    keys = {j: key for j, key in keys.items() if np.isfinite(key).all() and np.ptp(key)}
    time = _ordering(table, keys, ranks, who, subjects is not None)
    if time:  # in a shuffled table, the other counters show only now
        order = np.lexsort([*(keys[j] for j in time[::-1]), who])
        counters += [
            j for j in keys if j >= 0 and (j in time or _is_in_sequence(keys[j], who, order))
        ]
    return sorted(set(counters)), time


def _ordering(
    table: Table, keys: dict[int, Floats], ranks: dict[int, int], who: Integers, has_subjects: bool
) -> list[int]:
    """The fewest keys that give nearly every row of a subject its own time, if they agree."""
    ranked = sorted(keys, key=lambda j: (ranks[j], len(np.unique(keys[j])), table.names[j]))[:8]
    for size in (1, 2, 3):
        found = []
        for chosen in combinations(ranked, size):
            rows = np.column_stack([who, *(keys[j] for j in chosen)])
            order = np.lexsort(rows.T[::-1])
            if np.diff(rows[order], axis=0).any(axis=1).mean() < 0.97:
                continue
            if size == 1 and not has_subjects:
                # Forms come in at any moment, and a series has a rhythm or a row for each day.
                key, steps = rows[:, 1], np.diff(rows[:, 1])
                is_daily = ranks[chosen[0]] == 4 and not (key % 1).any()
                is_sorted = (steps > 0).all() or (steps < 0).all()
                if not (is_daily and is_sorted) and not _is_regular(key, who, 0.4):
                    continue
            found.append((list(chosen), order))
        if found:
            agree = all(np.mean(order == found[0][1]) > 0.9 for _, order in found)
            return found[0][0] if agree else []
    return []


def _days(table: Table, values: Floats, column: int) -> Floats | None:
    """A column of dates or of clock times as numbers, with NaN if they cannot be read."""
    if column < 0:
        return index_days(table)
    name, cells, missing = table.names[column], table.unparsed.get(column), MissingValues()
    if cells is None:
        numbers = values[:, column]
        return dates.unix_days(numbers) if dates.holds_day_numbers(name, numbers) else None
    is_clock = "time" in name.lower() and dates.CLOCK.fullmatch(str(cells[0]))
    if not is_clock and not (dates.holds_dates(cells[:HEAD_ROWS], missing)):
        return None
    with suppress(InputError):
        if (days := dates.to_days(cells, missing, name)) is not None:
            return days
    return np.full(len(cells), np.nan)


def index_days(table: Table) -> Floats | None:
    """A frame's index of dates or periods, in days."""
    index = table.index.to_timestamp() if isinstance(table.index, pd.PeriodIndex) else table.index
    if not isinstance(index, pd.DatetimeIndex):
        return None
    return dates.to_days(index.to_numpy("datetime64[us]"), MissingValues(), "The index")


def _is_in_sequence(column: Floats, who: Integers, order: Integers) -> bool:
    """Whether a subject's values rise down the rows, or count up and start again."""
    steps = np.diff(column[order])[np.diff(who[order]) == 0]
    steps = steps[np.isfinite(steps) & (steps != 0)]
    return len(steps) > 0 and bool(np.mean(steps > 0) >= 0.95 or np.mean(steps == 1) >= 0.5)


def _is_regular(column: Floats, who: Integers, tolerance: float) -> bool:
    """Whether a subject's values, once sorted, mostly advance by the same step."""
    order = np.lexsort([column, who])
    steps = np.diff(column[order])[np.diff(who[order]) == 0]
    usual = np.median(steps) if len(steps) else 0
    return bool(usual > 0 and np.mean(abs(steps - usual) <= tolerance * usual) >= 0.55)


def _counts_rows(column: Floats) -> bool:
    """Whether the column counts up, and goes down only to start again from about 1."""
    steps = np.diff(column)
    if np.mean(steps == 1) < 0.6 or not (steps != 0).all():
        return False
    if (steps > 0).all():  # as_dataset deals with a plain 1, 2, 3, ...
        return bool(np.mean(steps == 1) > 0.8 and column[-1] > len(column))
    return bool(column.min() in (0, 1) and column.max() >= 4 and column[1:][steps < 0].max() <= 4)


def _is_short_cycle(column: Floats) -> bool:
    """Whether a few levels recur in turn without fail, as those of a designed factor do."""
    period = len(np.unique(column))
    return period < MIN_UNITS and bool((column[period:] == column[:-period]).all())
