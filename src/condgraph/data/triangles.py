"""Complete a symmetric matrix of which one triangle was given, with or without its diagonal."""

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError
from condgraph.data.cells import GAP_WORDS, to_number
from condgraph.data.table import Table, default_names

DASHES = frozenset({"-", "--", "\N{EN DASH}", "\N{EM DASH}"})  # a paper's diagonal
MIN_STEPS = 3


def entries(row: list[str]) -> list[float]:
    """A line's numbers, without the stars that a paper adds."""
    cells = (cell.rstrip("*").replace(",", ".") for cell in row if cell.lower() not in GAP_WORDS)
    numbers = (1.0 if cell in DASHES else to_number(cell) for cell in cells)
    return [number for number in numbers if number is not None]


def n_steps(rows: list[list[str]]) -> int:
    """How many of the last rows have each one number more than the row before, or one fewer."""
    steps = np.diff([count for row in rows if (count := len(entries(row)))])[::-1]
    if not len(steps) or abs(steps[0]) != 1:
        return 0
    n_rows = 1 + int(np.argmax([*(steps != steps[0]), True]))
    return n_rows if n_rows >= MIN_STEPS else 0


def from_staircase(rows: list[list[str]]) -> Table | None:
    """The matrix, if the lines hold 1, 2, 3, ... numbers or the reverse, and otherwise None."""
    places = [i for i, row in enumerate(rows) if entries(row)]
    n_above = len(places) - n_steps(rows)
    above, places = places[:n_above], places[n_above:]
    if len(above) > 2 or any(x % 1 for i in above for x in entries(rows[i])):
        return None  # more than a size and numbered columns, so the triangle has a gap
    lines = [entries(rows[i]) for i in places]
    if not lines or min(map(len, lines)) != 1:
        return None
    is_lower, start, stop = len(lines[0]) == 1, places[0], places[-1] + 1
    has_labels = all(rows[i][0] and not entries(rows[i][:1]) for i in places)
    if is_lower and not all(entries(rows[i][has_labels:][:1]) for i in places):
        return None
    # Without a diagonal, the first or the last row has only its label.
    if has_labels and is_lower and start and not any(rows[start - 1][1:]):
        start -= not entries(rows[start - 1])
    elif has_labels and not is_lower and stop < len(rows) and not any(rows[stop][1:]):
        stop += 1
    labels = [row[0] for row in rows[start:stop]] if has_labels else []
    header = rows[start - 1] if start else [""]
    if not has_labels and start and not header[0]:
        return None  # the first numbers are the rows' labels
    names = [cell for cell in header if cell] if not entries(header) else []
    if (shared := [name for name in names if name in labels]) != [x for x in labels if x in names]:
        return None  # the columns are in another order
    if labels and (len(shared) < len(lines) - 1 or len(labels) > len(lines) or names[1:] == labels):
        names = []  # the labels say all, or the header has abbreviations
    if labels:  # without a diagonal, the first variable has no row below it, or the last none above
        others = [name for name in names if name not in labels][-1:]
        names = [*others, *labels] if is_lower else [*labels, *others]
    ends = [line[-1 if is_lower else 0] for line in lines]
    size = _size(lines, ends, len(names), is_named_twice=bool(labels) and header[1:] == labels)
    matrix, offset = np.full((size, size), np.nan), size - len(lines)
    cells = np.tril_indices(size, -offset) if is_lower else np.triu_indices(size, offset)
    matrix[cells] = np.concatenate(lines)
    names = names if len(names) == size else labels
    return Table(tuple(names) if len(names) == size else default_names(size), matrix)


def _size(lines: list[list[float]], ends: list[float], n_names: int, is_named_twice: bool) -> int:
    """The number of variables, which is one more than of lines if there is no diagonal."""
    if all(end == 1 for end in ends) or max(abs(x) for line in lines for x in line) > 1:
        return len(lines)
    if n_names == len(lines) + 1 or min(ends) <= 0:
        return len(lines) + 1
    if is_named_twice:
        return len(lines)
    raise InputError(
        "it is not clear whether this triangle has its diagonal. Put a 1 on the diagonal if these "
        "are correlations, and otherwise name both the rows and the columns."
    )


def mirrored(matrix: Floats) -> Floats:
    """The whole matrix, if one triangle is empty or zero. An empty diagonal is a correlation's."""
    for half in (matrix, matrix.T):
        if _is_empty(half[0, 1:]) and _is_lower(half):
            matrix = np.tril(half) + np.tril(half, -1).T
            break
    else:
        if not np.isnan(matrix.diagonal()).all():
            return matrix
    if _is_empty(matrix.diagonal()) and not (abs(matrix) > 1).any():
        return np.where(np.eye(len(matrix), dtype=bool), 1.0, matrix)
    return matrix


def _is_lower(matrix: Floats) -> bool:
    """Zeros stand for empty cells only opposite a triangle that is mostly not zero."""
    above = ~np.tri(len(matrix), dtype=bool)
    upper, lower = matrix[above], matrix.T[above]
    is_blank = np.isnan(upper).all()
    return _is_empty(upper) and 2 * int(np.count_nonzero(lower)) > (0 if is_blank else len(lower))


def _is_empty(values: Floats) -> bool:
    return not np.nan_to_num(values).any()
