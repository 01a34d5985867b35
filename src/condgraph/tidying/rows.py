"""The corrections to a table's rows, in their order."""

from collections.abc import Callable, Collection, Iterable, Mapping

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError
from condgraph.covariance.preprocessing import standardised
from condgraph.covariance.weights import are_counts
from condgraph.runtime.parallel import one_blas_thread
from condgraph.tidying import depth, outliers, repeats, series
from condgraph.tidying.dependence import with_design_effect
from condgraph.tidying.order import lag_one
from condgraph.tidying.screening import FEWEST_ROWS, Screen

_GLANCED_CELLS = 100_000
_SAMPLED_FROM, _STRETCHES = 8_000, 40  # a taller table is first judged on some stretches of rows
_RELATIVE = (
    "Cases would seldom share such rows, so the weights were taken as relative, and not as numbers "
    "of cases."
)
_Step = Callable[[Screen], Dataset]
# Each step's name in `face_value`, the step, and whether it changes values.
_STEPS: list[tuple[str, _Step, bool]] = [
    ("outliers", outliers.without_empty_rows, False),
    ("outliers", outliers.without_flat_rows, False),
    ("outliers", outliers.without_flat_choices, False),
    ("repeats", repeats.without_repeats, False),
    ("depth", depth.without_depth, True),
    ("trends", series.as_changes, True),
    ("subjects", series.within_subjects, True),
    ("trends", series.without_drift, True),
    ("outliers", outliers.without_outliers, False),
    ("repeats", repeats.without_near_repeats, False),
    ("volatility", outliers.at_one_volatility, True),
    ("dependence", with_design_effect, False),
]


def tidy_rows(
    dataset: Dataset, corrections: Collection[str], may_change_values: bool, is_gaussian: bool
) -> Dataset:
    """Apply those of these corrections that the table calls for.

    Levels, counts and parts of a whole must keep their values. For them, rows are only left out or
    counted for less.
    """
    is_structured = dataset.subjects is not None or dataset.time is not None
    if (weights := dataset.weights) is not None and are_counts(weights) and weights.max() > 1:
        if not is_structured and _are_patterns(dataset.values):
            return dataset  # a table of frequencies
        if is_gaussian and "repeats" in corrections:
            dataset = dataset.corrected("repeats", _RELATIVE, weights=weights / weights.mean())
    if "repeats" in corrections and (own := repeats.with_sequence_weights(dataset)) is not dataset:
        return own  # an alignment, whose weights already allow for its copies
    steps = [
        step
        for name, step, changes_values in _STEPS
        if name in corrections and (may_change_values or not changes_values)
    ]
    if (n_rows := len(dataset.values)) >= _SAMPLED_FROM and steps and not is_structured:
        length = max(_SAMPLED_FROM // 2, n_rows // 10) // _STRETCHES
        starts = np.linspace(0, n_rows - length, _STRETCHES).astype(np.intp)
        some = dataset.take(np.add.outer(starts, np.arange(length)).ravel())
        on_all = {repeats.without_repeats}.intersection(steps)  # a row's copy may be anywhere
        if all(
            _corrected(table, own, is_gaussian) is table
            for table, own in [(some, steps), (dataset, on_all)]
        ):
            return dataset
    return _corrected(dataset, steps, is_gaussian)


def _are_patterns(values: Floats) -> bool:
    """Whether the columns have so few levels that this many cases would share rows by chance."""
    n_levels = [len(np.unique(column)) for column in values.T[:100]]
    return bool(np.log(n_levels).sum() < 2 * np.log(len(values)))


def _corrected(dataset: Dataset, steps: Iterable[_Step], is_gaussian: bool) -> Dataset:
    screen = Screen(dataset, is_gaussian)
    for step in steps:
        if len(screen.dataset.values) < FEWEST_ROWS or len(screen.columns) < 2:
            break
        with one_blas_thread():
            changed = step(screen)
        screen = screen if changed is screen.dataset else Screen(changed, is_gaussian)
    return screen.dataset


def tidy_alike(
    dataset: Dataset,
    made: Collection[str],
    changes: Mapping[str, bool],
    parts: Mapping[str, bool],
    is_gaussian: bool,
) -> Dataset:
    """Held-out rows, after those corrections `made` to a fit's rows that changed their meaning.

    They are repeated and not judged afresh, since a few rows cannot show what the fit's did.
    """
    if parts:
        dataset = depth.as_abundances(dataset, parts)
    if changes:
        dataset = series.differenced(Screen(dataset), changes)
    if "subjects" in made:
        dataset = series.within_subjects(Screen(dataset, is_gaussian))
    elif "trends" in made and not changes:  # a drift does not carry on, so they lose their own
        dataset = _corrected(dataset, [series.without_drift], is_gaussian)
    if not len(dataset.values) or ("subjects" in made and "subjects" not in dataset.corrections):
        raise InputError(
            "The fit describes changes, or deviations from each subject's means, so it needs "
            "several rows of a series or a subject. Give those, or fit with face_value=True."
        )
    return dataset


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
