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
    day: Floats  # or the time, where there are no days

    def take(self, rows: Integers | Booleans) -> "Timeline":
        steps, hour, day = self
        return Timeline(steps[rows], None if hour is None else hour[rows], day[rows])


def nights_in(time: Floats, subjects: Integers) -> Floats | None:
    """Each row's day, if these are timestamps that pause for some hours of every 24."""
    order = np.lexsort((time, subjects))
    intervals = np.diff(time[order])[np.diff(subjects[order]) == 0]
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
    if days is None:
        return Timeline(steps, None, time)
    starts = time[~follows]
    if np.mean(np.diff(starts)[~is_new[~follows][1:]] > 0, where=len(starts) > is_new.sum()) < 0.9:
        return Timeline(steps, time, days)  # it starts again each day
    if (time % 1).any() and np.median(np.diff(time)[follows[1:]]) < 0.5:
        return Timeline(steps, (time - days - np.min(time - days)) % 1, days)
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
