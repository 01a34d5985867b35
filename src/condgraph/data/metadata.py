"""Join a sample sheet to a table by identifier.

Only the columns that an option names are joined, so none of the sheet's can become a variable.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from condgraph.core.arrays import Integers
from condgraph.core.errors import InputError, quoted
from condgraph.core.wording import number_of
from condgraph.data.alignment import is_numbered
from condgraph.data.cells import as_label, to_number
from condgraph.data.identifiers import IDENTIFIER_NAME, ROW_NAMES
from condgraph.data.orientation import SAMPLE_HEADING
from condgraph.data.table import Table, default_names

# What tools add to a sample's name: R's X before a digit, and the path of its file of reads.
ADDED = re.compile(r"^x(?=\d)|^.*/(?=.*\.[bs]am$)|(\.sorted)?\.[bs]am$")


class Identifiers(NamedTuple):
    heading: str
    labels: list[str]  # "" where a row has none
    is_text: bool  # as numbers, 1.1 and 1.10 have become one
    column: int | None = None

    @property
    def is_counter(self) -> bool:
        return not self.heading and self.labels[1:] in (
            [str(i) for i in range(start, start + len(self.labels) - 1)] for start in (1, 2)
        )


class Match(NamedTuple):
    own: Identifiers
    other: Identifiers
    rows: Integers  # the sheet's row for each of the table's, or -1
    repeated: list[str]

    @property
    def merit(self) -> tuple[bool, ...]:
        """Any two files that R wrote have the same row numbers, so those are the last resort."""
        return (
            not (self.own.is_counter or self.other.is_counter),
            not self.repeated,
            bool(self.own.heading) and self.own.heading.lower() == self.other.heading.lower(),
            any(to_number(label) is None for label in self.own.labels if label),
        )

    @property
    def share(self) -> float:
        return float(np.mean(self.rows >= 0))


def joined(table: Table, sheet: Table, named: Collection[str]) -> Table:
    """The table's rows that are in the sheet, with those of its columns that are `named`.

    Raises
    ------
    InputError
        If the identifiers are missing or repeated, or under half of the table's are in the sheet.
    """
    match = _best_match(table, sheet)
    own, other, rows, repeated = match
    lacking = dict.fromkeys(own.labels[i] for i in np.flatnonzero(rows < 0))
    if match.share < 0.5:
        raise InputError(
            f"The sample sheet lacks the data's identifiers {quoted(lacking)}. Its own are "
            f"{quoted(other.labels, limit=3)}. Write them in the same way in both."
        )
    if repeated:
        raise InputError(
            f"The sample sheet has more than one row for {quoted(repeated)}. Give each identifier "
            "one row, and a letter if it would otherwise be the same number as another."
        )
    notes = [f"In the sample sheet: {note}" for note in sheet.notes]
    if lacking:
        n_rows = number_of(int(np.sum(rows < 0)), "row")
        notes.append(f"Left out {n_rows} that the sample sheet lacks: {quoted(lacking, limit=10)}.")
        table, rows = table.take(np.flatnonzero(rows >= 0)), rows[rows >= 0]
    if unused := [other.labels[i] for i in np.setdiff1d(range(len(other.labels)), rows)]:
        notes.append(f"The data has no rows for the sample sheet's {quoted(unused, limit=10)}.")
    if set(sheet.names).isdisjoint(named):
        notes.append(
            "No option names a column of the sample sheet. To adjust for one, give it in "
            "covariates (--covariates)."
        )
    # Identifiers that repeat stay, to be recognised as subjects.
    if own.column is not None and len(set(rows)) == len(rows):
        table = table.without({table.names[own.column]}.difference(named))
    table = with_columns(table, sheet.take(rows), named)
    return replace(table, notes=(*table.notes, *notes))


def with_columns(table: Table, sheet: Table, named: Collection[str]) -> Table:
    """The table and the `named` columns that it lacks, from a sheet with the same rows."""
    sheet = sheet.without(set(sheet.names).difference(set(named).difference(table.names)))
    table = replace(table, omitted=(*table.omitted, *sheet.omitted))
    if not sheet.names:
        return table
    shifted: dict[str, Any] = {
        part: getattr(table, part)
        | {len(table.names) + j: x for j, x in getattr(sheet, part).items()}
        for part in ("unparsed", "categories", "value_labels")
    }
    for j, cells in sheet.unparsed.items() if sheet.decimal_comma != table.decimal_comma else ():
        numbers = [to_number(x, sheet.decimal_comma) if isinstance(x, str) else None for x in cells]
        shifted["unparsed"][len(table.names) + j] = np.where(
            pd.isna(numbers), cells, np.array(numbers)
        )
    both = np.hstack([table.numbers, sheet.numbers])
    return replace(table, names=table.names + sheet.names, numbers=both, **shifted)


def names_columns_of(table: Table, sheet: Table) -> bool:
    """Whether the sheet's identifiers are those of the table's columns, and not of its rows."""
    names = [Identifiers("", list(table.names), is_text=True)]
    by_column = max((x.share for x in _matches(names, sheet)), default=0)
    by_row = (x.share for x in _matches(_own(table, sheet), sheet) if not x.own.is_counter)
    return table.origin != "variables" and by_column >= 0.5 > max(by_row, default=0)


def _best_match(table: Table, sheet: Table) -> Match:
    if not (matches := [*_matches(_own(table, sheet), sheet)]):
        side = "data" if any(_identifiers(sheet, sheet.names[:1])) else "sample sheet"
        raise InputError(
            f"The {side} has no identifiers by which to join the two. Give both a column of them, "
            "under the same name."
        )
    # Row numbers do not count where both have real identifiers, even if those fail to match.
    matches = [x for x in matches if x.merit[0]] or matches
    return max(matches, key=lambda x: (x.share >= 0.5, x.merit if x.share >= 0.5 else (), x.share))


def _own(table: Table, sheet: Table) -> Iterator[Identifiers]:
    return _identifiers(table, [*sheet.names[:1], getattr(sheet.index, "name", None)])


def _identifiers(table: Table, headings: Collection[object]) -> Iterator[Identifiers]:
    """Whatever may name the rows: their labels, text, and numbers under a heading that says so."""
    if table.former_columns not in ((), default_names(len(table.former_columns))):
        yield Identifiers("", list(table.former_columns), is_text=True)
    elif table.index is not None and (table.index.name or not is_numbered(table.index)):
        is_text = not pd.api.types.is_numeric_dtype(table.index)
        yield Identifiers(str(table.index.name or ""), _labels(table.index), is_text)
    for j, name in enumerate(table.names if table.origin != "variables" else ()):
        is_unnamed = ROW_NAMES.fullmatch(name)
        is_named = name in headings or IDENTIFIER_NAME.fullmatch(name)
        if is_unnamed or is_named or SAMPLE_HEADING.fullmatch(name) or _is_text(table, j):
            labels = _labels(table.cells(j))
            yield Identifiers("" if is_unnamed else name, labels, j in table.unparsed, j)


def _is_text(table: Table, column: int) -> bool:
    cells = _labels(table.unparsed.get(column, ())[:100])
    return any(label and to_number(label.replace(",", ".")) is None for label in cells)


def _labels(cells: Iterable[Any]) -> list[str]:
    return ["" if pd.isna(cell) is True else as_label(cell).strip() for cell in cells]


def _matches(owns: Iterable[Identifiers], sheet: Table) -> Iterator[Match]:
    others = [
        other
        for other in _identifiers(sheet, sheet.names[:1])
        if 2 * len(set(other.labels)) > len(other.labels) or other.column == 0
    ]
    for own in owns:
        for other in others if own.labels else ():
            exact = [_match(own, other, str)] if own.is_text and other.is_text else []
            yield max([*exact, _match(own, other, _loosely)], key=lambda x: x.share)


def _match(own: Identifiers, other: Identifiers, key: Callable[[str], str]) -> Match:
    wanted, keys = [*map(key, own.labels)], [*map(key, other.labels)]
    row_of, counts = {x: row for row, x in enumerate(keys) if x}, Counter(keys)
    rows = np.array([row_of.get(x, -1) for x in wanted], dtype=np.intp)
    # Two samples that are spelt differently must not share a row because they are spelt alike.
    spellings = Counter(x for x, _ in set(zip(wanted, own.labels, strict=True)))
    for i, x in enumerate(wanted):
        if rows[i] >= 0 and spellings[x] > 1 and own.labels[i] != other.labels[rows[i]]:
            rows[i] = -1
    repeated = dict.fromkeys(other.labels[i] for i in rows if i >= 0 and counts[keys[i]] > 1)
    return Match(own, other, rows, list(repeated))


def _loosely(label: str) -> str:
    """An identifier without what R and spreadsheets change: case, punctuation, leading zeros."""
    label = ADDED.sub("", label.casefold())
    if label.isdecimal():
        return label.lstrip("0") or "0"
    number = to_number(label)
    return re.sub(r"[\W_]", ".", label) if number is None else f"{number:.15g}"
