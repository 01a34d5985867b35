"""How hard each sweep of the ascent should try. These rules affect speed, never the answer."""

from typing import Any, TypeAlias

import numpy as np

from condgraph.runtime.jit import inlined

Pace: TypeAlias = Any  # an array of one record, which a kernel can change and hand back

_FIELDS = (
    "relaxation",
    "accuracy",  # to which the columns are solved
    "next_relaxation",  # unless 0, these two take over after a cautious first sweep
    "next_accuracy",
    "rigour",  # the accuracy, as a share of the last sweep's change
    "patience",  # the sweeps to wait for the change to halve ...
    "waited",
    "record",  # ... and the change when it last did
    "change",  # the mean squared change of the last whole sweep
    "entries",  # of W
    "column",  # where the sweep at hand has got to ...
    "squares",  # ... and its squared changes so far
    "sweeps",
)
_RECORD = np.dtype([(name, float) for name in _FIELDS])


def first_pace(overlap: float, entries: int, keep: float, careful: bool, exact: bool) -> Pace:
    """`overlap` is the mean squared row norm of W: the larger it is, the further an error spreads.

    `keep` is near 1 for a good warm start. The constants were fitted to real correlation matrices.
    """
    rigour, patience = (0.01, 1000) if careful else (0.3, 30)
    relaxation = 1.65 - 0.65 / overlap**0.4
    accuracy = 1e-8 if exact else rigour * (0.03 if keep < 0.8 else 0.003)
    effort = relaxation, accuracy, 0.0, 0.0
    if keep == 0:  # W is the covariance itself, perhaps singular, and one slip ruins it
        effort = 1.0, 1e-7, relaxation, min(accuracy, 1e-4)
    state = (*effort, rigour, patience, 0, np.inf, np.inf, max(entries, 1), 0, 0, 0)
    return np.array([state], _RECORD)


@inlined
def end_sweep(pace: Any) -> None:
    """Adapt a record to its finished sweep."""
    change = pace.squares / pace.entries
    if pace.next_relaxation:
        pace.relaxation, pace.accuracy = pace.next_relaxation, pace.next_accuracy
        pace.next_relaxation = 0
    fastest = (pace.relaxation - 1) ** 2  # no sweep shrinks the change by more than this, for long
    if change > pace.change * max(1.5 * fastest, 0.25):
        pace.relaxation += (1.9 - pace.relaxation) / 10
        pace.rigour = max(pace.rigour / 2, 1e-3)
    pace.accuracy, pace.change = min(pace.accuracy, pace.rigour * np.sqrt(change)), change
    pace.waited += 1
    if change < pace.record / 4:
        pace.record, pace.waited = change, 0
    pace.column, pace.squares, pace.sweeps = 0, 0, pace.sweeps + 1
