"""Reading a table as series: whose each row is, when it was observed, and what it follows."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, quoted
from condgraph.core.recipe import NOT_KEPT, Recipe
from condgraph.data.cells import MissingValues, as_list, distinct_cells
from condgraph.data.dates import holds_dates, holds_day_numbers
from condgraph.data.identifiers import MIN_SUBJECTS, SUBJECT_NAME, subject_codes
from condgraph.data.rows import column_names, row_codes, row_times
from condgraph.data.sources import named_variables, read_table
from condgraph.data.stacking import stacked_subjects
from condgraph.data.table import Table
from condgraph.tidying.columns import STATUS, read_measurements
from condgraph.tidying.design import NOT_OBSERVED
from condgraph.tidying.screening import series_of
from condgraph.tidying.timeline import Timeline, nights_in, timeline

_DAY_NAME = re.compile(
    r"((study|diary|esm|ema)[ ._-]?)?(day[ ._-]?(n[or]?|num(ber)?|var)?|date)", re.I
)
_PROMPT_NAME = re.compile(
    r"(beep|prompt|ping|signal)[ ._-]?(n[or]?|num(ber)?|var|(of|in)[ ._-]?day)?", re.I
)


class Series(NamedTuple):
    """Rows in order, subject by subject, whose `time` counts steps."""

    dataset: Dataset
    when: Timeline
    subjects: tuple[str, ...]  # by code
    found: dict[str, Any]  # the keywords that name the columns which were recognised


def read_series(data: Any, recipe: Recipe, corrections: Collection[str]) -> Series:
    """Read a table, or one for each subject. Rows without an answer only take up their time."""
    data, whose = stacked_subjects(data, recipe.reading_values()) or (data, None)
    reading: dict[str, Any] = recipe.reading | {"days": recipe.days}
    if lost := [name for name, value in reading.items() if value is NOT_KEPT]:
        raise InputError(f"This fit used {lost[0]}, which it has not kept. Give {lost[0]}= again.")
    if whose is not None and recipe.subjects is not None:
        raise InputError("Each table is one subject's already. Drop subjects, or give one table.")
    table = read_table(data, reading if whose is None else reading | {"transpose": False})
    reading["transpose"] = False
    reading.pop("metadata", None)
    given = {name: reading.pop(name, None) for name in ("days", "time")}
    named = [name for key in given.values() for name in column_names(table, "time", key) or ()]
    reading["exclude"] = [*as_list(recipe.exclude), *named]
    subjects: dict[str, Any] = {}
    if whose is not None:
        reading["subjects"] = whose
    elif recipe.subjects is None and "subjects" in corrections:
        subjects = _few_subjects(table, named_variables(reading) | {*map(str, reading["exclude"])})

    def measurements(*roles: str) -> tuple[Dataset, dict[str, Any]]:
        own = reading | subjects | {"exclude": [*reading["exclude"], *roles]}
        dataset, recognised = read_measurements(table, corrections, categories="left out", **own)
        return dataset.with_positions(), subjects | recognised

    dataset, found = measurements()
    declared = MissingValues.including(recipe.missing_values)
    missing = MissingValues.including([*as_list(recipe.missing_values), *_statuses(table)])
    series = series_of(dataset)
    who = (reading | found).get("subjects")
    labels = () if who is None else row_codes(table, "subjects", who, declared)[1]

    def read(option: str, key: Any) -> Floats:
        return row_times(table, key, missing, option, may_lack=True)[dataset.positions]

    days, time = _days_and_time(table, given["days"], given["time"], found.pop("time", None))
    if "counters" in corrections:
        others = [name for name in table.names if name not in {*dataset.names, *named}]
        if time is None and dataset.time is None:
            time = _first(others, lambda name: _holds_moments(table, name, missing, read))
        if days is None:
            days = _first(others, lambda name: _holds_days(name, read, series))
        if given["time"] is None and (counter := _prompts(others, days, time, read, series)):
            days, time = time if days is None else days, counter
    taken = {option: key for option, key in (("days", days), ("time", time)) if key is not None}
    taken = {option: key for option, key in taken.items() if given[option] is None}
    roles = [str(name) for key in taken.values() for name in as_list(key)]
    said = " ".join([*dataset.notes, *dataset.corrections.values()])
    if any(quoted([name]) in said for name in roles):  # they are used, and so not "left out"
        dataset = measurements(*roles)[0]
    notes = [f"Took {quoted(as_list(key))} for the {option}." for option, key in taken.items()]
    if time is None and dataset.time is None and days is None and who is not None and whose is None:
        notes.append(
            "Found no column of times, so each subject's rows were taken in their order, with no "
            "nights. If there is one, give it as time (--time)."
        )
    dataset = replace(dataset, notes=(*dataset.notes, *notes))
    moments = _counted(series) if dataset.time is None else dataset.time
    moments = moments if time is None else read("time", time)
    day = None if days is None else read("days", days)
    if day is not None and isinstance(days, str):
        day = np.floor(day)  # a timestamp's date
    dataset, when = _in_order(dataset, moments, day, table, labels)
    dataset = dataset if series.any() else replace(dataset, subjects=None)  # one is one series
    if when.day is None and isinstance(time, str) and _DAY_NAME.fullmatch(time):
        when = when._replace(day=row_times(table, time, missing, may_lack=True)[dataset.positions])
    return Series(dataset, when, labels, found | taken)


def _statuses(table: Table) -> set[str]:
    """The words, such as "Expired", that stand where an unanswered prompt's time would."""
    cells = (cell for column in table.unparsed.values() for cell in distinct_cells(column)[1])
    return {cell for cell in cells if isinstance(cell, str) and STATUS.fullmatch(cell)}


def _few_subjects(table: Table, taken: Collection[str]) -> dict[str, Any]:
    """The column of subjects, by its name: in a series, even two long runs are no variable."""
    for j, name in enumerate(table.names):
        if SUBJECT_NAME.fullmatch(name) and name not in taken:
            codes = subject_codes(table, j)
            if codes is not None and codes.max() < MIN_SUBJECTS:
                return {"subjects": name}
    return {}


def _days_and_time(table: Table, days: Any, time: Any, recognised: Any) -> tuple[Any, Any]:
    """Of several columns that give the time, the last counts within a day, a session or a run."""
    time = recognised if time is None else time
    if not (names := column_names(table, "time", time)):
        return days, time
    if days is None and len(names) > 1:
        days = names[0] if len(names) == 2 else names[:-1]
    elif len(names) > 2:
        return days, names
    return days, names[-1]


def _first(names: list[str], holds: Callable[[str], bool]) -> str | None:
    """The first of these columns that can be read and passes the test."""
    for name in names:
        with suppress(InputError):
            if holds(name):
                return name
    return None


def _holds_moments(
    table: Table, name: str, missing: MissingValues, read: Callable[[str, str], Floats]
) -> bool:
    """Whether these are dates with times of day, which unanswered prompts may lack."""
    cells = table.cells(column := table.position(name))
    if column in table.unparsed:
        is_dated = holds_dates(cells, missing)
    else:
        is_dated = holds_day_numbers(name, cells)
    if not is_dated or NOT_OBSERVED.search(name):
        return False
    moments = read("time", name)
    return len(np.unique(moments[moments % 1 > 0])) > np.isfinite(moments).sum() / 2


def _holds_days(name: str, read: Callable[[str, str], Floats], series: Integers) -> bool:
    """Whether the column is called a day or a date, and a subject's days have several rows."""
    if not _DAY_NAME.fullmatch(name) or (np.nan_to_num(day := read("days", name)) % 1).any():
        return False
    return len(np.unique(np.c_[series, np.nan_to_num(day)], axis=0)) < 0.75 * len(day)


def _prompts(
    names: list[str], days: Any, time: Any, read: Callable[[str, Any], Floats], series: Integers
) -> str | None:
    """The column that numbers the prompts in their timestamps' order, if there are both.

    Where prompts come at random moments, only it can tell a long wait from a missed prompt.
    """

    def agrees(name: str) -> bool:
        moments, day = read("time", time), np.floor(read("days", time if days is None else days))
        table = np.c_[series, day, moments, read("time", name)]
        table = table[~np.isnan(moments)]
        steps = np.diff(table[np.lexsort(table.T[::-1])], axis=0)
        steps = steps[~steps[:, :2].any(axis=1)]
        return bool((moments % 1 > 0).any() and len(steps) and (steps[:, 3] >= 1).all())

    counters = [name for name in names if _PROMPT_NAME.fullmatch(name) and name != time]
    return _first(counters, agrees) if isinstance(time, str) else None


def _counted(series: Integers) -> Floats:
    """Each row's place among those of its series."""
    return np.argsort(np.argsort(series, kind="stable")).astype(float)


def _in_order(
    dataset: Dataset, time: Floats, days: Floats | None, table: Table, labels: tuple[str, ...]
) -> tuple[Dataset, Timeline]:
    is_answered = np.count_nonzero(~np.isnan(dataset.values), axis=1) > 0
    is_dated = ~np.isnan(time if days is None else time + days)
    if len(undated := np.flatnonzero(is_answered & ~is_dated)):
        place = table.place(np.asarray(dataset.positions)[undated[0]])
        raise InputError(
            f"The {'time' if np.isnan(time[undated[0]]) else 'day'} is missing on {place}, which "
            "has answers. Fix the value, or delete the row."
        )
    rows, series = np.flatnonzero(is_dated), series_of(dataset)
    if not is_answered.any():
        raise InputError("No row has an answer. Give columns of numbers.")
    if days is None and (nights := nights_in(time[rows], series[rows])) is not None:
        days = np.zeros(len(time))
        days[rows] = nights
    day = np.zeros(len(time)) if days is None else days
    rows = rows[np.lexsort([x[rows] for x in (~is_answered, time, day, series)])]
    is_repeat = np.r_[False, ~np.diff(np.c_[series, day, time][rows], axis=0).any(axis=1)]
    _refuse_repeats(dataset.take(rows), is_repeat & is_answered[rows], table, labels, days is None)
    rows = rows[~is_repeat]
    when = timeline(time[rows], None if days is None else days[rows], series[rows])
    kept = np.flatnonzero(is_answered[rows])
    when = when.take(kept)
    return replace(dataset.take(rows[kept]), time=when.steps), when


def _refuse_repeats(
    dataset: Dataset, is_repeat: Booleans, table: Table, labels: tuple[str, ...], has_no_days: bool
) -> None:
    if not is_repeat.any():
        return
    row, positions = int(is_repeat.argmax()), np.asarray(dataset.positions)
    whose = "" if dataset.subjects is None else f" for subject {labels[dataset.subjects[row]]!r}"
    remedy = "Delete one, or correct its time."
    if is_repeat.mean() > 0.2:
        remedy += " If the time starts again each day, give days (--day)." * has_no_days
        remedy += " If there are several people, give subjects (--subject)." * (not whose)
    raise InputError(
        f"A time is repeated{whose}, on {table.place(positions[row - 1])} and "
        f"{table.place(positions[row])}. {remedy}"
    )
