"""Put the rows of series on a grid of steps, on which a lag of l is a difference of l."""

from typing import NamedTuple

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers

NIGHT = 100  # steps: more than any lag or memory that is modelled
_QUIET = 0.1  # of the mean hour's rows
_SHORTEST_NIGHT = 4  # hours


class Timeline(NamedTuple):
    """When each row was observed. The rows are in order, subject by subject."""

    steps: Floats  # whole numbers, from 0 for each subject
    time_of_day: Floats | None  # in any unit
    day: Floats | None

    def take(self, rows: Integers | Booleans) -> "Timeline":
        hour, day = (None if x is None else x[rows] for x in (self.time_of_day, self.day))
        return Timeline(self.steps[rows], hour, day)


def nights_in(time: Floats, subjects: Integers) -> Floats | None:
    """Each row's day, if these are timestamps that pause for some hours of every 24."""
    order = np.lexsort((time, subjects))
    intervals = np.diff(time[order])[np.diff(subjects[order]) == 0]
    intervals = intervals[intervals > 0]
    if len(intervals) < 10 or np.ptp(time) < 2 or np.mean(intervals < 0.45) < 0.3:
        return None
    if np.ptp(np.quantile(intervals, [0.02, 0.98])) < 0.05:  # a steady beat has no pause
        return None
    counts = np.bincount((time % 1 * 24).astype(np.intp) % 24, minlength=24)
    busy = np.flatnonzero(counts > _QUIET * counts.mean())
    pauses = np.diff(busy, append=busy[0] + 24)
    if pauses.max() <= _SHORTEST_NIGHT:
        return None
    return np.floor(time - (busy[pauses.argmax()] + (pauses.max() + 1) / 2) % 24 / 24)


def timeline(time: Floats, days: Floats | None, subjects: Integers) -> Timeline:
    """The grid of rows that are sorted by subject, day and time."""
    day = np.zeros(len(time)) if days is None else days
    is_new = np.diff(subjects, prepend=-1) != 0
    elapsed = np.where(is_new, 0, np.diff(day, prepend=0))
    follows = ~is_new & (elapsed == 0)
    gaps = np.zeros(len(time))
    gaps[follows] = _in_steps(np.diff(time, prepend=0)[follows])
    gaps[elapsed > 0] = NIGHT * _in_steps(elapsed[elapsed > 0])
    steps = gaps.cumsum()
    steps -= steps[is_new][is_new.cumsum() - 1]
    if days is None or not follows.any():
        return Timeline(steps, None, days)
    intervals, starts = np.diff(time, prepend=0), time[~follows]
    if np.count_nonzero(intervals[elapsed > 0] <= 0) >= 0.5 * np.count_nonzero(elapsed > 0):
        return Timeline(steps, time, days)  # it starts again each day
    if np.median(intervals[follows]) < 0.5:  # timestamps, in days
        noon = np.angle(np.exp(2j * np.pi * time).sum()) / (2 * np.pi)
        return Timeline(steps, (time - noon + 0.5) % 1, days)
    return Timeline(steps, time - starts[(~follows).cumsum() - 1], days)


def _in_steps(intervals: Floats) -> Floats:
    """Each interval as a number of the usual ones, which no unanswered prompt has lengthened."""
    if not len(intervals):
        return intervals
    least = np.quantile(intervals, 0.1, method="lower")
    usual = least if np.allclose(intervals / least, np.rint(intervals / least), atol=0.01) else 0
    if not usual:  # prompts at random moments
        usual = np.median(intervals)
        usual = np.median(intervals[intervals < 1.75 * usual])
    return np.maximum(np.rint(intervals / usual), 1)
