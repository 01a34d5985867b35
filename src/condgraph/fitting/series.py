"""Reading a table as series: whose each row is, when it was observed, and what it follows."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError
from condgraph.core.recipe import NOT_KEPT, Recipe
from condgraph.data.cells import MissingValues, as_list
from condgraph.data.identifiers import MIN_SUBJECTS, SUBJECT_NAME, subject_codes
from condgraph.data.rows import column_names, row_codes, row_times
from condgraph.data.series import read_times, stacked
from condgraph.data.table import Table
from condgraph.tidying.columns import read_measurements
from condgraph.tidying.screening import series_of
from condgraph.tidying.timeline import Timeline, nights_in, timeline

_DAY_NAME = re.compile(
    r"((study|diary|esm|ema)[ ._-]?)?(day[ ._-]?(n[or]?|num(ber)?|var)?|date)", re.I
)


class Series(NamedTuple):
    """Rows in order, subject by subject, whose `time` counts steps."""

    dataset: Dataset
    when: Timeline
    subjects: tuple[str, ...]  # by code
    found: dict[str, Any]  # the keywords that name the columns which were recognised


def read_series(data: Any, recipe: Recipe, corrections: Collection[str]) -> Series:
    """Read a table, or one for each subject. Rows without an answer only take up their time."""
    table, subjects = stacked(data, recipe.transpose)
    given = recipe.reading | {"days": recipe.days}
    given.pop("transpose", None)
    if subjects is not None:
        if given.get("subjects") is not None:
            raise InputError(
                "Each table is one subject's already. Drop subjects, or give one table."
            )
        given["subjects"] = subjects
    if lost := [name for name, value in given.items() if value is NOT_KEPT]:
        raise InputError(f"This fit used {lost[0]}, which it has not kept. Give {lost[0]}= again.")
    days, time = given.pop("days"), given.pop("time", None)
    named = [n for x in (days, time) for n in column_names(table, "time", x) or ()]
    named = [table.names[table.position(name)] for name in named]
    given["exclude"] = [*as_list(given.get("exclude")), *named]
    named_subjects = _few_subjects(table, given) if "subjects" in corrections else {}
    dataset, found = read_measurements(
        table, corrections, categories=False, **given | named_subjects
    )
    found |= named_subjects
    missing, rows = (
        MissingValues.including(recipe.missing_values),
        dataset.with_positions().positions,
    )
    keys = _clock(table, days, found.pop("time", None) if time is None else time, missing)
    found |= {name: key for name, key in keys.items() if isinstance(key, str)}
    who = given.get("subjects", found.get("subjects"))
    labels = () if who is None else row_codes(table, "subjects", who, missing)[1]
    day, moment = (read_times(table, name, key, missing) for name, key in keys.items())
    day, moment = (None if x is None else x[rows] for x in (day, moment))
    if moment is None:
        moment = dataset.time if dataset.time is not None else _counted(series_of(dataset))
    dataset, when = _in_order(dataset.with_positions(), moment, day, table, labels)
    return Series(dataset, when, labels, found)


def _few_subjects(table: Table, given: dict[str, Any]) -> dict[str, str]:
    """The column of subjects, by its name: in a series, even two long runs are no variable."""
    taken = {
        str(name)
        for option in ("columns", "exclude", "kinds")
        for name in as_list(given.get(option))
    }
    for j, name in enumerate(table.names if given.get("subjects") is None else ()):
        if SUBJECT_NAME.fullmatch(name) and name not in taken:
            codes = subject_codes(table, j)
            if codes is not None and codes.max() < MIN_SUBJECTS:
                return {"subjects": name}
    return {}


def _clock(table: Table, days: Any, time: Any, missing: MissingValues) -> dict[str, Any]:
    """The days and the time within them. A column that is called a day is taken for one."""
    if len(names := column_names(table, "time", time) or []) > 1:
        names = [name for name in names if not (isinstance(days, str) and name == days)]
        if days is None:
            days = names.pop(0)
        time = names[0] if len(names) == 1 else names
    elif names and isinstance(days, str) and names == [days]:
        time = None
    if days is None and time is not None:
        named = (name for name in table.names if _DAY_NAME.fullmatch(name) and name not in names)
        days = next((name for name in named if _is_complete(table, name, missing)), None)
    return {"days": days, "time": time}


def _is_complete(table: Table, name: str, missing: MissingValues) -> bool:
    """Whether this column gives every row a day, in whole numbers or as dates."""
    try:
        return not (row_times(table, name, missing) % 1).any()
    except InputError:
        return False


def _counted(series: Integers) -> Floats:
    """Each row's place among those of its series."""
    return np.argsort(np.argsort(series, kind="stable")).astype(float)


def _in_order(
    dataset: Dataset, time: Floats, days: Floats | None, table: Table, labels: tuple[str, ...]
) -> tuple[Dataset, Timeline]:
    is_answered = ~np.isnan(dataset.values).all(axis=1)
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
