"""Recognise columns of dates and times, and turn them into days."""

import datetime
import re
from typing import NoReturn

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError
from condgraph.data.cells import MissingValues, distinct_cells
from condgraph.data.table import Cells

DATE_NAME = re.compile(r"date|datetime|timestamp", re.IGNORECASE)
DATE_WORD = re.compile(
    r"(?i:(?<![a-z])(date|datetime|timestamp|scheduled|submitted)(?![a-z]))|[a-z]Date$"
)
DAY_NUMBERS = ((10_000, 60_000), (19_000_101, 21_000_101))  # a spreadsheet's, and 20240131
UNIX_NAME = re.compile(r"time|date|stamp|epoch|unix|_at$|^ts$", re.IGNORECASE)
UNIX_SECONDS = (1e9, 2.2e9)  # from 2001 to 2039
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d{{4}}-(\d\d|q\d)|(\d\d?[- ]?)?{MONTH}[- ]?\d[\d, ]+)"
    r"((,? +|t)\d\d?:.*)?",
    re.IGNORECASE,
)
CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? *(?:([ap])\.?m\.?)?", re.IGNORECASE)
DURATION_NAME = re.compile(
    r"(?!.*(bed|wake|onset|start|end\b|clock))"
    r".*(hours|hrs|minutes|duration|length|slept|sleep|spent|elapsed|latency|total)",
    re.IGNORECASE,
)
YEAR_LAST = re.compile(r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b")
# Such names are ambiguous, and the local time is the one that tells the nights.
ZONE_NAME = re.compile(r"(?<=[\dMm]) +(?![AP]M$)[A-Z]{2,5}$")
DAY = pd.Timedelta(days=1)


def holds_dates(cells: Cells, missing: MissingValues) -> bool:
    """Whether every cell that is not a gap is a date, as an object or as text."""
    if cells.dtype.kind == "M":
        return True
    seen = (cell for cell in distinct_cells(cells)[1] if not missing.match(str(cell)))
    return _is_date(next(seen, None)) and all(map(_is_date, seen))


def _is_date(cell: object) -> bool:
    if isinstance(cell, str):
        return DATE.fullmatch(cell.strip()) is not None
    return isinstance(cell, datetime.date | datetime.time | pd.Period)


def holds_day_numbers(name: str, values: Floats) -> bool:
    """Whether a column of numbers is dates, by its name alone or by its name and its range."""
    if UNIX_NAME.search(name) and unix_days(values) is not values:
        return True
    if not DATE_WORD.search(name):
        return False
    return bool(DATE_NAME.fullmatch(name)) or any(
        not ((values < low) | (values > high)).any() for low, high in DAY_NUMBERS
    )


def unix_days(values: Floats) -> Floats:
    """Unix times in seconds or milliseconds as days since 1970, and other numbers as they are."""
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    for per_second in (1, 1000):
        if UNIX_SECONDS[0] <= low / per_second <= high / per_second <= UNIX_SECONDS[1]:
            return values / (86_400 * per_second)
    return values


def to_days(cells: Cells, missing: MissingValues, subject: str, remedy: str = "") -> Floats | None:
    """Dates as days since 1970, or clock times and durations in days. None for other cells.

    An error calls the column `subject`, and offers `remedy` besides rewriting the dates.
    """
    if cells.dtype.kind in "mM":
        return cells.astype(f"{cells.dtype.kind}8[us]").view("m8[us]") / np.timedelta64(1, "D")
    positions, distinct = distinct_cells(cells)
    is_seen = np.array([not missing.match(str(cell)) for cell in distinct], dtype=bool)
    seen = distinct[is_seen].tolist()
    days = np.full(len(distinct) + 1, np.nan)  # the last entry serves the empty cells
    if all(isinstance(cell, datetime.timedelta | datetime.time) for cell in seen):
        spans = (
            pd.Timedelta(x if isinstance(x, datetime.timedelta) else f"{x:%H:%M:%S.%f}")
            for x in seen
        )
        days[:-1][is_seen] = [span / DAY for span in spans]
    elif all(clocks := [CLOCK.fullmatch(str(cell).strip()) for cell in seen]):
        days[:-1][is_seen] = [_clock_days(clock) for clock in clocks if clock]
    elif all(map(_is_date, seen)):
        days[:-1][is_seen] = _calendar_days(seen, subject, remedy)
    else:
        return None
    return days[positions]


def to_hours(cells: Cells, missing: MissingValues) -> Floats | None:
    """Durations, and cells like 7:30, in hours. None for any other column."""
    if cells.dtype.kind == "M":
        return None
    seen = (x for x in cells if pd.isna(x) is not True and not missing.match(str(x)))
    first = next(seen, None)
    if not (isinstance(first, datetime.timedelta | np.timedelta64) or CLOCK.fullmatch(str(first))):
        return None
    days = to_days(cells, missing, "")
    return None if days is None else 24 * days


def holds_durations(name: str, cells: Cells) -> bool:
    """Whether a column of hours says how long, and not when. 7:30 alone could be either."""
    is_typed = any(isinstance(cell, datetime.timedelta | np.timedelta64) for cell in cells)
    return is_typed or bool(DURATION_NAME.match(name))


def _clock_days(clock: re.Match[str]) -> float:
    hours, minutes, seconds = (float(part or 0) for part in clock.groups()[:3])
    if half := clock[4]:
        hours = hours % 12 + 12 * (half.lower() == "p")
    return (3600 * hours + 60 * minutes + seconds) / 86_400


def _calendar_days(dates: list[object], subject: str, remedy: str) -> Floats:
    """Days since 1970. Whether the day or the month comes first is settled for the whole column."""

    def refuse(text: str, cause: str) -> NoReturn:
        raise InputError(
            f"{subject} holds {text!r}, which {cause}. Write the dates like 2024-01-31{remedy}."
        )

    texts = [
        str(date.start_time if isinstance(date, pd.Period) else date).strip() for date in dates
    ]
    # pandas would decide for each date alone, and swap the two wherever one is above 12.
    local = [match for match in map(YEAR_LAST.match, texts) if match]
    is_day_first = any(int(match[1]) > 12 for match in local)
    if not is_day_first and all(int(match[2]) <= 12 for match in local):
        for match in local:
            if int(match[1]) != int(match[2]):
                refuse(match.string, "could have the day or the month first")

    def year_first(match: re.Match[str]) -> str:
        day, month = match.group(1, 2) if is_day_first else match.group(2, 1)
        year = match[3] if len(match[3]) == 4 else datetime.datetime.strptime(match[3], "%y").year
        return f"{year}-{month:0>2}-{day:0>2}"

    rewritten = [ZONE_NAME.sub("", YEAR_LAST.sub(year_first, text)) for text in texts]
    moments = pd.to_datetime(rewritten, errors="coerce", utc=True, format="mixed")
    if not (valid := moments.year > 1).all():  # pandas puts Jan-24 in the year 1
        refuse(texts[valid.argmin()], "is not a valid date, or is not written like the others")
    return ((moments - pd.Timestamp(0, tz="UTC")) / DAY).to_numpy(np.float64)
