"""The corrections to a table's rows, in their order."""

from collections.abc import Callable, Collection

import numpy as np

from condgraph.core.dataset import Dataset
from condgraph.covariance.preprocessing import standardised
from condgraph.covariance.weights import are_counts
from condgraph.runtime.parallel import one_blas_thread
from condgraph.tidying import outliers, series
from condgraph.tidying.dependence import with_design_effect
from condgraph.tidying.order import lag_one
from condgraph.tidying.screening import FEWEST_ROWS, Screen

_GLANCED_CELLS = 100_000
_SAMPLED_FROM, _STRETCHES = 8_000, 10  # a taller table is first judged on some stretches of rows
# Each step's name in `face_value`, the step, and whether it changes values.
_STEPS: list[tuple[str, Callable[[Screen], Dataset], bool]] = [
    ("outliers", outliers.without_flat_rows, False),
    ("repeats", outliers.without_repeats, False),
    ("trends", series.as_changes, True),
    ("subjects", series.within_subjects, True),
    ("trends", series.without_drift, True),
    ("outliers", outliers.without_outliers, False),
    ("repeats", outliers.without_near_repeats, False),
    ("volatility", outliers.at_one_volatility, True),
    ("dependence", with_design_effect, False),
]


def tidy_rows(dataset: Dataset, corrections: Collection[str], may_change_values: bool) -> Dataset:
    """Apply those of these corrections that the table calls for.

    Levels, counts and parts of a whole must keep their values. For them, rows are only left out or
    counted for less.
    """
    weights, n_rows = dataset.weights, len(dataset.values)
    is_structured = dataset.subjects is not None or dataset.time is not None
    if weights is not None and are_counts(weights) and weights.max() > 1 and not is_structured:
        return dataset  # its rows are patterns, each with its frequency
    if n_rows >= _SAMPLED_FROM and corrections and not is_structured:
        length = max(_SAMPLED_FROM // 2, n_rows // 10) // _STRETCHES
        starts = np.linspace(0, n_rows - length, _STRETCHES).astype(np.intp)
        some = dataset.take(np.add.outer(starts, np.arange(length)).ravel())
        if _corrected(some, corrections, may_change_values) is some:
            return dataset
    return _corrected(dataset, corrections, may_change_values)


def _corrected(dataset: Dataset, corrections: Collection[str], may_change_values: bool) -> Dataset:
    screen = Screen(dataset)
    for name, step, changes_values in _STEPS:
        if name not in corrections or (changes_values and not may_change_values):
            continue
        if len(screen.dataset.values) < FEWEST_ROWS or len(screen.columns) < 2:
            break
        with one_blas_thread():
            changed = step(screen)
        screen = screen if changed is screen.dataset else Screen(changed)
    return screen.dataset


def advice_at_face_value(dataset: Dataset) -> tuple[str, ...]:
    """What to know about a time series whose rows are taken to be independent."""
    head = standardised(dataset.values[: max(_GLANCED_CELLS // len(dataset.names), 300)])
    if len(dataset.values) < FEWEST_ROWS or abs(lag_one(head.values).mean()) < 0.3:
        return ()
    if len((screen := Screen(dataset)).columns) < 2 or not screen.is_serial:
        return ()
    return (
        "Successive rows are autocorrelated, and were taken at face value, so some edges may be "
        "false. face_value=False (--face-value none) allows for that, as the default method does.",
    )
