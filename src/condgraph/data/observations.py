"""Choose a table's variables, check them and return a `Dataset`."""

from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, quoted
from condgraph.data import labels
from condgraph.data.cells import Gaps, parse_column, text_error
from condgraph.data.kinds import column_kinds, missing_code_notes
from condgraph.data.sources import as_table
from condgraph.data.table import Table


def as_dataset(
    data: object,
    *,
    columns: Iterable[object] | None = None,
    exclude: Iterable[object] | None = None,
    missing_values: Iterable[object] | float | None = None,
    min_rows: int = 3,
) -> Dataset:
    """Read observations, one per row.

    Parameters
    ----------
    data : path, pandas or Polars frame, 2-D array-like or Dataset
        It is never changed, but the result may share its memory.
    columns : names, optional
        Use exactly these, in this order, even if they look like identifiers.
    exclude : names, optional
        Leave these out.
    missing_values : numbers or words, optional
        What stands for a gap, besides empty cells, NA and the like.
    min_rows : int
        The fewest rows that are accepted.

    Examples
    --------
    >>> dataset = as_dataset([[1.5, 0], [2.25, 1], [-99, 1], [0.5, 0]], missing_values=-99)
    >>> dataset.names, dataset.kinds
    (('x0', 'x1'), ('continuous', 'binary'))
    """
    if isinstance(data, Dataset) and columns is exclude is missing_values is None:
        return data
    table = as_table(data)
    _check_rows(len(table.numbers), min_rows)
    if table.lines is not None:
        labels.check_no_summary_row(table)
    chosen = _choose(table.names, columns, exclude)
    gaps = Gaps.including(_listed(missing_values))
    find_labels = columns is None and table.origin != "variables"
    names, values, notes = _variables(table, chosen, gaps, find_labels)
    if not names:
        advice = " ".join([*notes, "Give at least one column of numbers."])
        raise InputError(
            f"The data has 0 feature(s) (shape={values.shape}) while a minimum of 1 is required. "
            + advice
        )
    check_distinct(names)
    _check_finite(table, names, values)
    if table.origin == "file":
        notes += missing_code_notes(names, values)
    return Dataset(values, names, column_kinds(values), (*table.notes, *notes))


def _listed(option: object) -> list[object]:
    if option is None:
        return []
    return (
        list(option) if isinstance(option, Iterable) and not isinstance(option, str) else [option]
    )


def _choose(names: tuple[str, ...], columns: object, exclude: object) -> list[int]:
    """The positions of the columns that the caller asked for."""
    if columns is None and exclude is None:
        return list(range(len(names)))
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        positions.setdefault(name, []).append(position)
    wanted = list(positions) if columns is None else [str(name) for name in _listed(columns)]
    unwanted = dict.fromkeys(str(name) for name in _listed(exclude))
    if unknown := [name for name in (*wanted, *unwanted) if name not in positions]:
        close = get_close_matches(unknown[0], names, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"Choose from {quoted(names, limit=10)}."
        raise InputError(f"There is no column named {quoted(unknown)}. {hint}")
    return [j for name in dict.fromkeys(wanted) if name not in unwanted for j in positions[name]]


def _variables(
    table: Table, chosen: list[int], gaps: Gaps, find_labels: bool
) -> tuple[tuple[str, ...], Floats, list[str]]:
    """The names and values of the chosen columns that are variables, and notes on the rest."""
    row_names = [j for j in labels.row_name_columns(table) if find_labels and j in chosen]
    dates, identifiers, truths, converted = [], [], [], {}
    for j in [j for j in chosen if j in table.unparsed and j not in row_names]:
        if find_labels and labels.holds_dates(table.unparsed[j]):
            dates.append(j)
        elif not (parsed := parse_column(table, j, gaps)).words:
            converted[j] = parsed.numbers
        elif (truth_values := parsed.as_truth_values()) is not None:
            converted[j] = truth_values
            truths.append(j)
        elif find_labels and labels.holds_text_identifiers(table.names[j], parsed):
            identifiers.append(j)
        else:
            raise text_error(table, j, parsed)

    values = table.numbers
    for j, numbers in converted.items():
        values[:, j] = numbers  # a table with unparsed columns owns its array
    if find_labels:
        # A spreadsheet may store a date as a count of days.
        numeric = [j for j in chosen if j not in table.unparsed]
        dates += [j for j in numeric if labels.DATE_NAME.fullmatch(table.names[j])]
        found = labels.numeric_identifier_columns(table.names, values)
        identifiers += [j for j in found if j in chosen and j not in row_names]
    left_out = {*row_names, *dates, *identifiers}
    kept = [j for j in chosen if j not in left_out]
    if kept != list(range(len(table.names))):
        values = values[:, kept]
    if gaps.numbers:
        values = np.where(np.isin(values, gaps.numbers), np.nan, values)

    notes = ["Left out the first column, which holds row names."] if row_names else []
    for positions, sentence in (
        (dates, "Left out {}: dates are not variables."),
        (identifiers, "Left out {}: identifiers are not variables."),
        (truths, "Read yes or true as 1, and no or false as 0, in {}."),
    ):
        if positions:
            notes.append(sentence.format(quoted(table.names[j] for j in sorted(positions))))
    return tuple([table.names[j] for j in kept]), values, notes


def _check_rows(n_rows: int, min_rows: int) -> None:
    if n_rows < min_rows:
        raise InputError(
            f"The data has {n_rows} sample{'' if n_rows == 1 else 's'}, and at least {min_rows} "
            "rows are needed. Give a row per observation and a column per variable."
        )


def check_distinct(names: tuple[str, ...]) -> None:
    """Refuse repeated names, which would make an edge ambiguous."""
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(
            f"Column names are repeated: {quoted(repeated)}. Give each column a name of its own."
        )


def _check_finite(table: Table, names: tuple[str, ...], values: Floats) -> None:
    if (infinite := np.isinf(values)).any():
        row, column = divmod(int(infinite.argmax()), len(names))
        raise InputError(
            f"Column {names[column]!r} holds {values[row, column]} on {table.place(row)}. Replace "
            "the infinite value, or declare it as a gap with missing_values (--missing-values)."
        )
