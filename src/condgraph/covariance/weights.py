"""Row weights, which every estimator here reads as numbers of cases.

Whole numbers count cases as they are. Other weights are rescaled to sum to Kish's effective sample
size, (sum w)^2 / sum w^2, and then enter the same formulas. None stands for unweighted rows.
"""

from dataclasses import replace

import numpy as np

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.dataset import Dataset

_EXACT_UP_TO = 2.0**53  # larger numbers are all whole, and so count nothing
_NEGLIGIBLE = 1e-12  # of the total weight; a level with a smaller share would have no threshold


def are_counts(weights: Floats) -> bool:
    """Whether the weights are whole numbers of cases."""
    return bool((weights == np.floor(weights)).all() and weights.sum() <= _EXACT_UP_TO)


def as_cases(weights: Floats) -> Floats:
    """The weights, scaled so that their sum is the number of rows that they are worth."""
    if are_counts(weights):
        return weights
    relative = weights / weights.max()
    return relative * (relative.sum() / (relative @ relative))


def n_cases(n_rows: int, weights: Floats | None) -> float:
    """The number of unweighted rows that these rows are worth."""
    return n_rows if weights is None else float(as_cases(weights).sum())


def cases_among(weights: Floats | None, rows: Booleans) -> Floats | None:
    """`as_cases` for some of the rows, such as those in which a column is seen."""
    return None if weights is None else as_cases(weights[rows])


def without_weightless_rows(dataset: Dataset) -> Dataset:
    """The table without the rows whose weight is 0, or is negligible and no count."""
    if (weights := dataset.weights) is None:
        return dataset
    counted = weights > (0 if are_counts(weights) else _NEGLIGIBLE * weights.sum())
    return dataset if counted.all() else dataset.with_positions().take(np.flatnonzero(counted))


def in_cases(dataset: Dataset) -> Dataset:
    """The table's rows that count, with their weights `as_cases`."""
    if dataset.weights is None:
        return dataset
    dataset = without_weightless_rows(dataset)
    return replace(dataset, weights=as_cases(np.ascontiguousarray(dataset.weights)))


def root_weighted(columns: Floats, weights: Floats | None) -> Floats:
    """Columns, held a row each, whose plain products are the weighted ones. Unweighted: no copy."""
    return columns if weights is None else columns * np.sqrt(weights)


def note_on(weights: Floats) -> str:
    """What was made of weights that are `as_cases`, as a sentence for the user."""
    if are_counts(weights):
        return f"The rows' weights are whole numbers, so they count {weights.sum():,.0f} cases."
    return "The rows were weighted, and count by Kish's effective size."
