"""What belongs to a row without being a variable.

Weights, exposure, covariates, subjects, groups and time are each given as the name of a column or
as one value per row. `_locate` finds them either way, and `_require` reports a bad value.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset, Kind
from condgraph.core.errors import InputError, quoted
from condgraph.core.wording import number_of
from condgraph.data.alignment import aligned
from condgraph.data.cells import (
    MissingValues,
    code_levels,
    column_numbers,
    is_untidy_numbers,
    parse_column,
    text_error,
)
from condgraph.data.dates import (
    CLOCK,
    DATE,
    holds_dates,
    holds_durations,
    to_days,
    to_hours,
    unix_days,
)
from condgraph.data.identifiers import holds_named_subjects, holds_repeated_identifiers
from condgraph.data.kinds import LABELLED_KINDS, declared_kinds
from condgraph.data.sources import as_table
from condgraph.data.table import Table

ROW_OPTIONS = ("weights", "exposure", "covariates", "subjects", "time", "groups")
MIN_RESIDUAL_ROWS = 2  # beyond the intercept's; with one, every correlation is 1 or -1
MAX_CELLS = 500_000_000


def read_row_options(
    dataset: Dataset,
    table: Table,
    options: Mapping[str, object],
    missing: MissingValues,
    kinds: object,
) -> Dataset:
    """The `dataset` of a table's variables, with those of `ROW_OPTIONS` that are not None.

    Covariates join any that the dataset has. The others replace what it has. Rows without a
    subject or a group are left out.
    """
    fields: dict[str, Any] = {}
    if (weights := options.get("weights")) is not None:
        fields["weights"] = row_weights(table, weights, missing)
    if (exposure := options.get("exposure")) is not None:
        fields["log_exposure"] = log_exposure(
            table, exposure, missing, dataset.values, dataset.kinds
        )
    notes = []
    if terms := read_terms(
        table, options.get("covariates"), missing, kinds, options.get("subjects")
    ):
        if gappy := [term.name for term in terms if term.fill is not None]:
            notes.append(
                f"The covariates have gaps, in {quoted(gappy)}. Those rows were kept, and are "
                "adjusted for as a level of their own."
            )
        design, earlier = design_matrix(terms), dataset.covariates
        fields["covariates"] = design if earlier is None else np.c_[earlier, design]
        fields["adjusted_for"] = (*dataset.adjusted_for, *map(str, terms))
    if (subjects := options.get("subjects")) is not None:
        fields["subjects"], _ = row_codes(table, "subjects", subjects, missing)
        fields["original_subjects"] = None
    if (groups := options.get("groups")) is not None:
        fields["groups"], fields["group_names"] = row_codes(table, "groups", groups, missing)
    if (time := options.get("time")) is not None:
        fields["time"] = row_times(table, time, missing)
    if not fields:
        return dataset
    dataset = replace(dataset, **fields, notes=(*dataset.notes, *notes))
    for option, noun in (("subjects", "subject"), ("groups", "group")):
        if option in fields and (is_gap := getattr(dataset, option) < 0).any():
            if is_gap.all():
                raise InputError(f"No row has a {noun}. Give other {option}, or none.")
            note = f"Left out {number_of(int(is_gap.sum()), 'row')} with no {noun}."
            positions = np.arange(len(is_gap)) if dataset.positions is None else dataset.positions
            dataset = replace(dataset, positions=positions, notes=(*dataset.notes, note))
            dataset = dataset.take(np.flatnonzero(~is_gap))
    return dataset


def column_names(table: Table, option: str, given: object) -> list[str] | None:
    """The columns that an option names, or None if it holds values of its own."""
    if given is None or pd.api.types.is_scalar(given):
        return [] if given is None else [str(given)]
    if (
        option not in ("covariates", "time")
        or not isinstance(given, Collection)
        or getattr(given, "ndim", 1) != 1
    ):
        return None
    if option == "time":
        are_names = len(given) > 0 and all(isinstance(n, str) and n in table.names for n in given)
        return list(given) if are_names else None
    if len(given) == len(table.numbers) > len(table.names):
        return None
    names = list(dict.fromkeys(map(str, given)))
    if len(given) == len(table.numbers):
        return names if len(names) == len(given) and {*names} <= {*table.names} else None
    are_text = all(isinstance(name, str) for name in given)
    return names if are_text or {*names} <= {*table.names} else None


def _locate(table: Table, option: str, given: object) -> tuple[Table, list[int]]:
    """The table that holds an option's values, row for row with the data, and their columns."""
    if (names := column_names(table, option, given)) is not None:
        return table, [table.position(name) for name in names]
    if isinstance(given, pd.Series | pd.DataFrame):
        given = aligned(table, option, given)
    if isinstance(given, pd.Series | pd.Categorical | pd.Index):
        given = pd.DataFrame({getattr(given, "name", None) or "x0": pd.Series(given).array})
    elif not hasattr(given, "columns"):
        given = np.array(given, dtype=object) if isinstance(given, list) else np.asanyarray(given)
        given = given.reshape(-1, 1) if given.ndim < 2 and not given.dtype.names else given
    other, lines = as_table(given), table.lines
    if lines is not None and 0 < len(lines) < len(other.numbers) == lines[-1] - lines[0] + 1:
        # There are entries for the file's empty lines too, as when pandas has read it.
        other = other.take(lines - lines[0])
    if len(other.numbers) != len(table.numbers):
        raise InputError(
            f"The values of {option} have {len(other.numbers):,} rows, and the data has "
            f"{len(table.numbers):,}. Give one for each row, or name a column."
        )
    places = {name: getattr(table, name) for name in ("lines", "first_row", "former_columns")}
    return replace(other, **places), list(range(len(other.names)))


def _locate_one(table: Table, option: str, given: object) -> tuple[Table, int, str]:
    """The table and the column of an option with one value per row, and what messages call it."""
    source, columns = _locate(table, option, given)
    if len(columns) != 1:
        raise InputError(f"{option} has {len(columns)} columns. Give one value for each row.")
    if source is table:
        return table, columns[0], f"The {option} column {table.names[columns[0]]!r}"
    return replace(source, names=(option,)), 0, option


def _require(
    table: Table,
    values: Floats,
    subject: str,
    in_range: NDArray[np.bool_] | bool = True,
    bound: str = "",
) -> None:
    """Refuse the first row whose value is missing, infinite or not `in_range`."""
    if not (valid := np.isfinite(values) & in_range).all():
        row = int(valid.argmin())
        found = "missing" if np.isnan(values[row]) else f"{values[row]:g}"
        rule = f"must be finite and {bound}" if bound else "every row needs a value"
        raise InputError(
            f"{subject} is {found} on {table.place(row)}, and {rule}. "
            "Fix the value, or delete the row."
        )


def _numbers(
    table: Table, option: str, given: object, missing: MissingValues
) -> tuple[Floats, str]:
    """A copy of an option's numbers, and what messages call them."""
    source, column, subject = _locate_one(table, option, given)
    if source.names[column] in source.labels:
        raise InputError(f"{subject} holds labels. Name a column of numbers.")
    return column_numbers(source, column, missing if source is table else MissingValues()), subject


def row_codes(
    table: Table, option: str, given: object, missing: MissingValues
) -> tuple[Integers, tuple[str, ...]]:
    """Each row's position among the levels, and the levels. A subject or a group may be -1."""
    source, column, subject = _locate_one(table, option, given)
    coded = code_levels(source, column, missing)
    if option not in ROW_OPTIONS:
        _require(table, coded.codes, subject)
    return np.nan_to_num(coded.codes, nan=-1).astype(np.intp), coded.levels


def row_times(
    table: Table, time: object, missing: MissingValues, option: str = "time", may_lack: bool = False
) -> Floats:
    """Numbers as they are, and dates, Unix times, clock times and durations in days.

    Of several columns, such as day and prompt, each divides a step of the one before.
    """
    if len(names := column_names(table, "time", time) or []) > 1:
        coarse, fine = row_times(table, names[0], missing), row_times(table, names[1:], missing)
        step, fine_step = (min(np.diff(np.unique(x)), default=1.0) for x in (coarse, fine))
        return np.asarray(coarse + step * (fine - fine.min()) / (np.ptp(fine) + fine_step))
    source, column, subject = _locate_one(table, option, time)
    cells = source.unparsed.get(column)
    values = None if cells is None else to_days(cells, missing, subject)
    if values is None:
        if cells is not None and (parsed := parse_column(source, column, missing)).words:
            strays = (w for w in parsed.words if not (DATE.fullmatch(w) or CLOCK.fullmatch(w)))
            odd = next(strays, parsed.words[0])
            row = int(parsed.word_rows[parsed.words.index(odd)])
            raise InputError(
                f"{subject} holds {odd[:40]!r} on {table.place(row)}. Write every time in one way: "
                "as a number, a date such as 2024-01-31, a time such as 14:30, or the two together."
            )
        values = unix_days(_numbers(table, option, time, missing)[0])
    _require(table, np.where(np.isnan(values) & may_lack, 0, values), subject)
    return values


def row_weights(table: Table, weights: object, missing: MissingValues) -> Floats:
    """The `weights` option as finite numbers, none negative and some positive."""
    values, subject = _numbers(table, "weights", weights, missing)
    _require(table, values, subject, values >= 0, "at least 0")
    with np.errstate(over="ignore"):
        total = values.sum()
    if not 0 < total < np.inf and not table.first_row:  # a later block may weigh nothing
        raise InputError(f"{subject} sums to {total:g}. Give weights with a finite, positive sum.")
    return values


def log_exposure(
    table: Table,
    exposure: object,
    missing: MissingValues,
    variables: Floats,
    kinds: tuple[Kind, ...],
) -> Floats:
    """The logarithm of the `exposure` option. "total" is each row's sum of counts."""
    if isinstance(exposure, str) and exposure == "total" and exposure not in table.names:
        if "count" not in kinds:
            raise InputError(
                "exposure='total' sums the count columns, but there are none. Declare them with "
                "kinds (--kind), or give no exposure."
            )
        values = np.nansum(variables[:, np.array(kinds) == "count"], axis=1)
        subject = "The exposure, the total of the count columns,"
    else:
        values, subject = _numbers(table, "exposure", exposure, missing)
    _require(table, values, subject, values > 0, "above 0")
    return np.log(values)


def read_labels(
    data: object, labels: object, *, missing_values: Iterable[object] | float | None = None
) -> tuple[Integers, tuple[str, ...]]:
    """Read a label for each row, such as its group, cluster or pair.

    Parameters
    ----------
    data : anything that `as_dataset` takes
        Give both the result of `as_table` to read a file once, or to transpose it.
    labels : the name of a column, or an array of shape (n_rows,)
        Numbers or text.
    missing_values : numbers or words, optional
        What stands for a gap, besides empty cells, NA and the like.

    Returns
    -------
    codes : integer array of shape (n_rows,)
        Each row's position among the levels.
    levels : tuple of str
        Sorted, unless a categorical orders them.

    Raises
    ------
    InputError
        If a row has no label.

    Examples
    --------
    >>> read_labels(np.eye(3), ["west", "east", "west "])
    (array([1, 0, 1]), ('east', 'west'))
    """
    return row_codes(as_table(data), "labels", labels, MissingValues.including(missing_values))


@dataclass(frozen=True)
class Term:
    """One covariate: numbers, or positions among its `levels`.

    One with gaps has a value to `fill` them with, and a further column that marks them.
    """

    name: str
    values: Floats
    levels: tuple[str, ...] = ()
    is_date: bool = False
    fill: float | None = None

    @property
    def width(self) -> int:
        return (len(self.levels) - 1 if self.levels else 1) + (self.fill is not None)

    def columns(self) -> Floats:
        """Its numbers, or an indicator of each level but the first."""
        values = self.values[:, None]
        own = (values == np.arange(1, len(self.levels))).astype(float) if self.levels else values
        if self.fill is None:
            return own
        return np.hstack([np.nan_to_num(own, nan=self.fill), np.isnan(values)])

    def __str__(self) -> str:
        if self.levels:
            return f"{self.name!r} ({number_of(len(self.levels), 'level')})"
        return f"{self.name!r} (a linear trend)" if self.is_date else repr(self.name)


def read_terms(
    table: Table, covariates: object, missing: MissingValues, kinds: object, subjects: object = None
) -> list[Term]:
    """The `covariates` option, one term for each of its columns. Subjects are categories."""
    source, columns = _locate(table, "covariates", covariates)
    declared = (
        declared_kinds(table, kinds) if source is table and isinstance(kinds, Mapping) else {}
    )
    for j in columns:
        is_given = isinstance(subjects, str) and subjects == source.names[j]
        if is_given or holds_named_subjects(source, j) or holds_repeated_identifiers(source, j):
            declared.setdefault(source.names[j], "categorical")
    terms = [_term(source, j, missing, declared.get(source.names[j])) for j in columns]
    if terms:
        _check_size(terms)
    return terms


def read_terms_like(
    terms: list[Term], table: Table, covariates: object, missing: MissingValues
) -> list[Term]:
    """Read a further block's covariates as `terms` were, with the levels that occur in it."""
    source, columns = _locate(table, "covariates", covariates)
    return [
        _term(source, column, missing, "categorical" if term.levels else "continuous", term)
        for term, column in zip(terms, columns, strict=True)
    ]


def design_matrix(terms: list[Term]) -> Floats:
    """The terms side by side, without an intercept."""
    return np.hstack([term.columns() for term in terms])


def _check_size(terms: list[Term]) -> None:
    """Refuse covariates that would explain the variables entirely, or fill the memory."""
    n_rows, width = len(terms[0].values), sum(term.width for term in terms)
    if n_rows - 1 - width < MIN_RESIDUAL_ROWS:
        harm = f"leaves nothing of {n_rows:,} rows to learn from"
    elif n_rows * width > MAX_CELLS:
        harm = f"is {8e-9 * n_rows * width:,.0f} GB over {n_rows:,} rows"
    else:
        return
    widest = max(terms, key=lambda term: term.width)
    remedy = "Adjust for fewer covariates."
    if 2 * widest.width > width and widest.levels:
        remedy = f"{widest} looks like an identifier: leave it out, or merge its levels."
    raise InputError(f"The covariates take {width:,} columns, which {harm}. {remedy}")


def _term(
    table: Table, column: int, missing: MissingValues, kind: Kind | None, like: Term | None = None
) -> Term:
    """One covariate. In a further block, it may have gaps only if the term it is `like` has."""
    name, values, days = table.names[column], table.numbers[:, column], None
    subject = f"The covariate {name!r}"
    has_levels = kind in LABELLED_KINDS or column in table.categories or name in table.labels
    if column in table.unparsed and not has_levels:
        cells = table.unparsed[column]
        if holds_durations(name, cells) and (hours := to_hours(cells, missing)) is not None:
            values = hours
        elif holds_dates(cells, missing):
            remedy = ", or make the column categorical with kinds (--kind)"
            days = to_days(cells, missing, subject, remedy)
        else:
            parsed = parse_column(table, column, missing)
            if parsed.words and (kind is not None or is_untidy_numbers(parsed)):
                raise text_error(table, column, parsed)
            values, has_levels = parsed.numbers, bool(parsed.words)
    if has_levels:
        coded = code_levels(table, column, missing)
        term = Term(name, coded.codes, coded.levels)
    elif days is not None:
        term = Term(name, days, is_date=True)
    else:
        term = Term(name, missing.blank(values))
    is_gap = np.isnan(term.values)
    takes_gaps = not is_gap.all() if like is None else like.fill is not None
    _require(table, np.where(is_gap & takes_gaps, 0, term.values), subject)
    if like is None and is_gap.any():
        return replace(term, fill=float(term.values[~is_gap].mean()))
    return term
