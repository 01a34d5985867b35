"""Resolving a recipe for series, and tidying their rows without undoing their order."""

from collections.abc import Callable, Collection
from dataclasses import fields, replace
from typing import Any

import numpy as np

from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, check_known, one_of, quoted, whole_number
from condgraph.core.network_set import NetworkSet
from condgraph.core.recipe import CORRECTIONS, Correlation, Recipe
from condgraph.core.wording import number_of
from condgraph.fitting.autoregression import AveragingPlan, PenalisedPlan, SeriesPlan
from condgraph.fitting.corrections import corrections_of
from condgraph.fitting.registry import all_keywords
from condgraph.fitting.series import read_series
from condgraph.methods.graphical_var import GraphicalVARSpec
from condgraph.runtime import progress
from condgraph.runtime.parallel import blas_threads_for
from condgraph.tidying import outliers, series
from condgraph.tidying.lagged import predecessors, with_trends
from condgraph.tidying.multilevel import within_scores
from condgraph.tidying.order import lag_one
from condgraph.tidying.rows import tidy_rows
from condgraph.tidying.screening import FEWEST_ROWS, Screen, series_of, with_numbers
from condgraph.tidying.timeline import NIGHT, Timeline

_PLANS: dict[str, type[SeriesPlan]] = {"temporal": AveragingPlan, "graphical-var": PenalisedPlan}
_KEYWORDS = {
    *("method", "family", "subjects", "days", "time", "lags", "columns", "exclude", "transpose"),
    *("missing_values", "kinds", "covariates", "correlation", "face_value", "block_length"),
    *("metadata", "n_jobs", "random_state"),
}
_PENALTIES = {field.name for field in fields(GraphicalVARSpec)}
_FEWEST_PAIRS = 10
_WANDERING = 0.975  # an autocorrelation: below it, the lags describe a series well


def prepare_temporal(data: Any, recipe: Recipe) -> tuple[Dataset, Callable[[Dataset], NetworkSet]]:
    """Read series, and return their rows with the fit of those rows or of a resample of them.

    The rows are in order, and their `time` counts steps, so that no lag crosses a seam.
    """
    progress.report("Reading")
    recipe = _resolved(recipe)
    lags, corrections = recipe.options.get("lags", 1), corrections_of(recipe)
    dataset, when, subjects, found = read_series(data, recipe, corrections)
    _require_pairs(dataset, lags)
    n_covariates = 0 if dataset.covariates is None else dataset.covariates.shape[1]
    with blas_threads_for(len(dataset.names)):
        dataset, own_trends = _tidied(dataset, when, corrections, recipe.correlation or "auto")
    _require_pairs(dataset, lags)
    plan = _PLANS[str(recipe.method)]
    return dataset, plan(recipe.changed(**found), lags, subjects, n_covariates, own_trends)


def _resolved(recipe: Recipe) -> Recipe:
    """The recipe with its method, correlation and corrections filled in."""
    given = recipe.keywords()
    check_known(given, [*all_keywords(), *_KEYWORDS, *_PENALTIES], "option")
    is_penalised = not _PENALTIES.isdisjoint(given)
    method = one_of(_PLANS, recipe.method or [*_PLANS][is_penalised], "method")
    usable = _KEYWORDS if method == "temporal" else _KEYWORDS | _PENALTIES
    if unused := sorted(given.keys() - usable):
        raise InputError(f"The method {method!r} has no use for {quoted(unused)}. Drop it.")
    one_of(["gaussian"], recipe.family or "gaussian", "family")
    if whole_number(1, given.get("lags", 1), "lags") >= NIGHT // 2:
        raise InputError(f"lags is {given['lags']}. Give fewer than {NIGHT // 2}.")
    correlation = recipe.correlation or ("auto" if method == "temporal" else "pearson")
    one_of(["auto", "pearson", "normal-scores"], correlation, "correlation")
    face_value: Any = recipe.face_value
    if face_value is None:
        # Given penalties define one exact problem, once it is known which rows follow which.
        is_given = {"alpha", "lag_alpha"} <= given.keys()
        face_value = is_given and [n for n in CORRECTIONS if n not in ("subjects", "counters")]
    return recipe.changed(
        method=method, correlation=correlation, face_value=face_value, n_jobs=None
    )


def _require_pairs(dataset: Dataset, lags: int) -> None:
    counts = np.bincount(series_of(dataset)[predecessors(dataset, lags)[:, 0]])
    if np.maximum(counts - 1, 0).sum() < _FEWEST_PAIRS - 1:
        raise InputError(
            f"There are too few usable pairs of rows: {counts.sum():,} of "
            f"{number_of(len(dataset.values), 'row')} directly follow "
            f"{'another' if lags == 1 else f'{lags} others'} of the same subject and day. At least "
            f"{_FEWEST_PAIRS} are needed, and each further subject's mean takes up one. Give more "
            f"rows{' or fewer lags' * (lags > 1)}. With one row a day, give the day as time "
            "(--time) and not as days (--day)."
        )


def _tidied(
    dataset: Dataset, when: Timeline, corrections: Collection[str], correlation: Correlation
) -> tuple[Dataset, bool]:
    """The rows after these corrections, and whether each subject has a trend of their own.

    A row that is left out becomes an unanswered prompt.
    """
    if len(dataset.values) < FEWEST_ROWS:
        return dataset, False
    positions, own_trends = np.asarray(dataset.positions), False
    has_several = len(dataset.names) > 1
    if has_several and "outliers" in corrections:
        dataset = outliers.without_flat_rows(Screen(dataset))
    dataset = tidy_rows(dataset, {"depth"}.intersection(corrections), True, is_gaussian=True)
    if has_several and "trends" in corrections:
        memory = lag_one(within_scores(dataset, "pearson").values)
        if np.quantile(memory, 0.75) > _WANDERING:
            dataset = series.as_changes(Screen(dataset))
    if has_several and "outliers" in corrections:
        dataset = _without_outliers(dataset)
    if "trends" in corrections:
        _require_pairs(dataset, 1)
        scores = within_scores(dataset, correlation).table()
        when = when.take(np.isin(positions, np.asarray(dataset.positions)))
        dataset, own_trends = with_trends(dataset, scores, when)
        dataset = series.without_drift(Screen(dataset)) if has_several else dataset
    return dataset, own_trends


def _without_outliers(dataset: Dataset) -> Dataset:
    """Without the rows that are far from their own subject's others."""
    within = dataset
    if series_of(dataset).any():
        scores = within_scores(dataset, "pearson").table()
        within = with_numbers(dataset, np.arange(len(dataset.names)), scores)
    kept = outliers.without_outliers(Screen(within))
    rows = np.flatnonzero(np.isin(np.asarray(dataset.positions), np.asarray(kept.positions)))
    return replace(dataset.take(rows), corrections=kept.corrections, discounted=kept.discounted)
