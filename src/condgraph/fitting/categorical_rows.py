"""The corrections to rows judge them by their numbers. Here categorical columns have a say too."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset, Kind
from condgraph.tidying.outliers import without_flat_choices
from condgraph.tidying.repeats import without_repeats
from condgraph.tidying.rows import tidy_rows
from condgraph.tidying.screening import FEWEST_ROWS, Screen, columns_of

_COMMON = 0.3  # of the commonest level's rows


def tidy_with_categories(
    dataset: Dataset, corrections: Collection[str], may_change_values: bool
) -> Dataset:
    """`tidy_rows`, for a table that has categorical columns."""
    n_rows, others = len(dataset.values), set(corrections) - {"dependence"}
    dataset = tidy_rows(dataset, others, may_change_values, is_gaussian=False)
    if "repeats" in dataset.corrections and len(dataset.values) == n_rows:
        return dataset  # an alignment, whose weights allow for its copies
    was_judged = len(columns_of(dataset)) >= 2 or dataset.weights is not None
    for name, step in (("outliers", without_flat_choices), ("repeats", without_repeats)):
        if name in corrections and not was_judged and n_rows >= FEWEST_ROWS:
            dataset = step(Screen(dataset, is_gaussian=False))
    return with_dependence(dataset) if "dependence" in corrections else dataset


def with_dependence(dataset: Dataset) -> Dataset:
    """The table with its design effect, for which one level stands in for a categorical column."""
    values, order = dataset.values.copy(), Screen(dataset).order
    for j in columns_of(dataset, ("categorical",)):
        values[:, j] = np.where(
            np.isnan(values[:, j]), np.nan, values[:, j] == _most_persistent(values[order, j])
        )
    kinds: tuple[Kind, ...] = tuple("binary" if k == "categorical" else k for k in dataset.kinds)
    numeric = tidy_rows(replace(dataset, values=values, kinds=kinds), {"dependence"}, False, False)
    return replace(numeric, values=dataset.values, kinds=dataset.kinds)


def _most_persistent(column: Floats) -> float:
    """Among the common levels, the one whose indicator has the highest autocorrelation."""
    levels, codes, counts = np.unique(column[~np.isnan(column)], False, True, True)
    if len(levels) < 2:
        return np.nan
    shares = counts / len(codes)
    stays = np.bincount(codes[1:], codes[1:] == codes[:-1], len(levels)) / counts
    persistence = np.where(counts >= _COMMON * counts.max(), (stays - shares) / (1 - shares), -2)
    return float(levels[persistence.argmax()])
