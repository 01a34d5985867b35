"""Copies of rows, exact or near, which would count one observation several times."""

import math

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset, DesignEffect
from condgraph.covariance.weights import n_cases
from condgraph.data.sequences import GAP, IDENTITY, sequence_weights, standard_alphabet
from condgraph.tidying.screening import (
    FEWEST_ROWS,
    Screen,
    rows_were,
    without,
)

_FEWEST_ITEMS = 5  # on fewer, all patterns are neighbours
_FEW_COPIES = 0.01  # of the rows: fewer change nothing
_MANY_REPEATED, _FEW_NEIGHBOURS = 0.2, 3  # of the patterns; and for a typical repeated one
_COMPARED_CELLS, _MOST_COMPARED = 5e7, 100_000  # for exact repeats, and rows for near ones
_GLANCED = 40  # repeated patterns, which mostly show that all are due to chance
_NEARLY_PARALLEL = 0.9  # a cosine
_FEWEST_POSITIONS = 20


def without_repeats(screen: Screen) -> Dataset:
    """Count copies of a row once, where chance cannot explain them.

    Where rows coincide by chance, as in a table of a few binary items, still more of them differ in
    only a cell or two. Copies have few such neighbours. And if the whole table was copied, the
    patterns' counts share a factor.
    """
    dataset, values = screen.dataset, screen.dataset.values
    keys = np.nansum(values[:, :8] * np.sin(np.arange(1, 9))[: values.shape[1]], axis=1)
    fewest = max(_FEW_COPIES * len(values), 2)
    if np.count_nonzero(np.diff(np.sort(keys)) == 0) < fewest:
        return dataset
    cells = values if dataset.time is None else np.c_[values, dataset.time]
    groups = np.zeros(len(values), np.intp) if dataset.groups is None else dataset.groups
    cells = np.c_[cells, groups]  # the same row in two groups is two observations
    cells = np.ascontiguousarray(np.nan_to_num(cells, nan=np.inf) + 0.0)
    rows = cells.view(f"V{cells.strides[0]}").ravel()
    _, first, pattern, counts = np.unique(rows, True, True, True)
    if (factor := np.gcd.reduce(counts)) > 1 and _is_sample(cells[first], counts // factor):
        place = np.argsort(np.argsort(pattern, kind="stable")) - (counts.cumsum() - counts)[pattern]
        is_copy = place >= counts[pattern] // factor
    else:
        copied = _copied(values[first], cells[first], counts)
        is_copy = np.isin(pattern, copied) & (first[pattern] != np.arange(len(values)))
    if is_copy.sum() < fewest:
        return dataset
    sentence = f"{rows_were(is_copy)} left out, as exact repeats of earlier rows."
    return without(dataset, is_copy, "repeats", sentence)


def _is_sample(patterns: Floats, counts: Integers) -> bool:
    """Whether most of many patterns occur once, unlike in rounded frequencies or a full design."""
    if len(counts) < FEWEST_ROWS or np.mean(counts == 1) < 0.5:
        return False
    return len(counts) < math.prod(len(np.unique(column)) for column in patterns.T)


def _copied(values: Floats, cells: Floats, counts: Integers) -> Integers:
    """Those of these distinct rows that are repeated, and have too few neighbours for chance."""
    is_flat = np.fmin.reduce(values, axis=1) == np.fmax.reduce(values, axis=1)
    repeated = np.flatnonzero((counts > 1) & (np.isnan(values).mean(axis=1) < 0.5) & ~is_flat)
    if not len(repeated):
        return repeated
    near, columns = min(max(2, values.shape[1] // 10), values.shape[1] - 1), cells.T.copy()
    for most in (_GLANCED, _COMPARED_CELLS / cells.size):
        judged = repeated[:: max(int(len(repeated) / most), 1)]
        neighbours = np.array([_count_neighbours(columns, k, near) for k in judged])
        if neighbours.min() > 0 and np.median(neighbours) > _FEW_NEIGHBOURS:
            return repeated[:0]
    # For chance to repeat many of the patterns, it must also fill the space around them.
    is_widespread = len(repeated) >= max(_MANY_REPEATED * len(counts), FEWEST_ROWS)
    is_sparse = values.shape[1] >= _FEWEST_ITEMS and np.median(neighbours) <= _FEW_NEIGHBOURS
    if np.mean(neighbours == 0) > 0.8 or (is_widespread and is_sparse):
        return repeated
    return judged[neighbours == 0]


def _count_neighbours(columns: Floats, row: int, near: int) -> int:
    """How many others in its group, which is the last column, differ in at most `near` cells."""
    differs = columns != columns[:, row : row + 1]
    distances = np.add.reduce(differs, axis=0, dtype=np.min_scalar_type(len(columns)))
    return int(np.count_nonzero((distances <= near) & ~differs[-1])) - 1


def without_near_repeats(screen: Screen) -> Dataset:
    """Count once the rows that all but coincide in many continuous columns, as replicates do.

    In many dimensions, independent rows are nearly at right angles once they are whitened.
    """
    if not screen.is_smooth:  # ratings and counts come close by chance
        return screen.dataset
    dataset, (whitened, _, freedom) = screen.dataset, screen.components
    n_rows = whitened.shape[1]
    if freedom < 8 or screen.depends_on_order:
        return dataset
    rows = whitened.T.astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30
    close = max(_NEARLY_PARALLEL, np.sqrt(1 - (1e-4 / n_rows) ** (2 / (freedom - 1))))
    partners = (rows[:: n_rows // 32 + 1] @ rows.T > close).sum(axis=1) - 1
    if np.mean(partners > 0) < 0.2 or partners.mean() > n_rows / 20 or n_rows > _MOST_COMPARED:
        return dataset
    is_copy = np.zeros(n_rows, bool)
    for start in range(0, n_rows, 500):
        earlier = rows[start : start + 500] @ rows[: start + 500].T > close
        if (groups := dataset.groups) is not None:
            earlier &= groups[start : start + 500, np.newaxis] == groups[: start + 500]
        is_copy[start : start + 500] = np.tril(earlier, start - 1).any(axis=1)
    sentence = f"{rows_were(is_copy)} left out, as near repeats of earlier rows."
    return without(dataset, is_copy, "repeats", sentence)


def with_sequence_weights(dataset: Dataset) -> Dataset:
    """Count the near-copies in an alignment of proteins or nucleic acids as one sequence.

    Their weights add up to 1, and the design effect makes the rows worth the sum of the weights.
    """
    if (codes := _sequences(dataset)) is None:
        return dataset
    # Where positions are few or conserved, unrelated sequences come close. Copies must be closer.
    chance = np.array([np.sum((np.bincount(column) / len(codes)) ** 2) for column in codes.T])
    identity = max(IDENTITY, (chance.sum() + 5 * np.sqrt(chance @ (1 - chance))) / len(chance))
    if identity >= 1:
        return dataset
    weights = sequence_weights(codes, identity)
    if (total := float(weights.sum())) > (1 - _FEW_COPIES) * len(codes):
        return dataset
    sentence = (
        f"Sequences that agree at {identity:.0%} of the positions share one weight, so the "
        f"{len(codes):,} count as {total:,.0f}. To rank contacts, use contact_scores (condgraph "
        "contacts)."
    )
    effect = DesignEffect(n_cases(len(codes), weights) / total)
    return dataset.corrected("repeats", sentence, weights=weights, design_effect=effect)


def _sequences(dataset: Dataset) -> Integers | None:
    """The cells as character codes, if the table is an alignment and says nothing else of rows."""
    n_rows, n_columns = dataset.values.shape
    given = (dataset.weights, dataset.subjects, dataset.groups, dataset.time)
    labels = [dataset.labels.get(name, ()) for name in dataset.names]
    if (
        not FEWEST_ROWS <= n_rows <= _MOST_COMPARED
        or sum(map(bool, labels)) < _FEWEST_POSITIONS
        or any(option is not None for option in given)
        or any(len(letter) != 1 for letters in labels for letter in letters)
    ):
        return None
    codes = np.empty((n_rows, n_columns), np.int32)
    for j, (column, letters) in enumerate(zip(dataset.values.T, labels, strict=True)):
        if not letters and not np.isnan(column).all():
            return None
        points = np.array([*map(ord, letters), ord(GAP)])
        codes[:, j] = points[np.nan_to_num(column, nan=-1).astype(np.intp)]
    counts = np.bincount(codes.ravel())
    seen = {chr(point): counts[point] for point in np.flatnonzero(counts)}
    return codes if standard_alphabet(seen) else None
