"""Sort a table's columns into numbers, labels, and those that are not variables."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Kind
from condgraph.core.errors import InputError, quoted
from condgraph.data import dates, identifiers
from condgraph.data.cells import (
    Coded,
    MissingValues,
    Parsed,
    as_labels,
    code_levels,
    is_untidy_numbers,
    parse_column,
    text_error,
)
from condgraph.data.kinds import LABELLED_KINDS, refuse_text
from condgraph.data.table import Table

NOTES = {
    "row names": "Left out the first column, which holds row names.",
    "dates": "Left out {}: dates are not variables.",
    "identifiers": "Left out {}: identifiers are not variables.",
    "bookkeeping": "Left out {}: the exporting program's own columns are not variables.",
    "free text": "Left out {}: free text and lists of choices are not variables.",
    "clock times": (
        "Left out {}: times of day are not variables. To use them, or if they are durations, "
        "declare them continuous with kinds (--kind)."
    ),
    "durations": "Read {} in hours.",
    "repeated identifiers": (
        "Left out {}: identifiers are not variables. Some repeat, so the rows may not be "
        "independent, as the methods assume."
    ),
    "truths": "Read yes or true as 1, and no or false as 0, in {}.",
    "value labels": (
        "Used the numbers behind the value labels of {}. Where they have no order, make the "
        "column categorical with kinds (--kind)."
    ),
    "ratings": (
        "The answers in {} look like ratings, but were read as categories with no order. To keep "
        "their order and the edges' signs, export them as numbers."
    ),
    "tidied": "Merged labels that differ only in letter case, padding or the like in {}.",
    "cased": "Kept labels that differ only in letter case as separate levels in {}.",
}
RATING = re.compile(r"agree|satisfied|likely|never|rarely|sometimes|often|always", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """How to read the columns. Those `wanted` are variables, whatever they look like."""

    missing: MissingValues
    categories: bool
    kinds: Mapping[str, Kind]
    wanted: Collection[str]

    def takes_labels(self, table: Table, column: int) -> bool:
        """Whether the column may be coded. Only a categorical says how its text is ordered."""
        kind = self.kinds.get(table.names[column])
        if kind == "ordinal":
            return bool(table.categories.get(column))
        return self.categories if kind is None else kind in LABELLED_KINDS


@dataclass(frozen=True)
class Variables:
    """The columns that are variables, the levels of those coded, and notes on the reading."""

    names: tuple[str, ...]
    values: Floats
    labels: dict[str, tuple[str, ...]]
    notes: list[str]


def read_variables(table: Table, chosen: list[int], reading: Reading) -> Variables:
    """Turn the chosen columns into numbers, without the row names, dates and identifiers."""
    identifiers.check_no_summary_row(table)
    doubtful = {j for j in chosen if table.names[j] not in reading.wanted}
    found: defaultdict[str, list[int]] = defaultdict(list)
    for key, columns in {
        "row names": identifiers.row_name_columns(table),
        "bookkeeping": identifiers.bookkeeping_columns(table.names),
        "repeated identifiers": [
            j for j in doubtful if identifiers.holds_repeated_identifiers(table, j)
        ],
    }.items():
        found[key] = [j for j in columns if j in doubtful]
        doubtful.difference_update(columns)
    left_out = {j for columns in found.values() for j in columns}
    converted: dict[int, Floats] = {}
    coded: dict[int, Coded] = {}
    for j in [j for j in chosen if j in table.value_labels and j not in left_out]:
        if reading.kinds.get(table.names[j]) == "categorical":
            coded[j] = code_levels(table, j, reading.missing)
        elif table.names[j] not in reading.kinds:
            found["value labels"].append(j)
    for j in [j for j in chosen if j in table.unparsed and j not in left_out]:
        name, cells = table.names[j], table.unparsed[j]
        if (hours := dates.to_hours(cells, reading.missing)) is not None:
            if j in doubtful and not dates.holds_durations(name, cells):
                found["clock times"].append(j)
                continue
            if reading.kinds.get(name) not in LABELLED_KINDS and j not in table.categories:
                converted[j] = hours
                found["durations"].append(j)
                continue
        if j in doubtful and dates.holds_dates(cells, reading.missing):
            found["dates"].append(j)
            continue
        is_categorical = j in table.categories and reading.takes_labels(table, j)
        source = replace(table, unparsed={j: as_labels(cells)}) if is_categorical else table
        parsed = parse_column(source, j, reading.missing)
        if not parsed.words and not is_categorical:
            converted[j] = parsed.numbers
        elif parsed.words and (truth_values := parsed.as_truth_values()) is not None:
            converted[j] = truth_values
            found["truths"].append(j)
        elif parsed.words and j in doubtful and identifiers.holds_text_identifiers(name, parsed):
            found["identifiers"].append(j)
        elif j in doubtful and not is_categorical and identifiers.holds_free_text(name, parsed):
            found["free text"].append(j)
        else:
            coded[j] = code_levels(table, j, reading.missing)
            if not is_categorical:
                _check_is_labels(table, j, parsed, len(coded[j].levels), reading)
    found["ratings"] = [
        j
        for j in coded
        if table.names[j] not in reading.kinds
        and len([*filter(RATING.search, coded[j].levels)]) > 2
    ]
    found["tidied"] = [j for j in coded if coded[j].was_tidied]
    found["cased"] = [j for j in coded if coded[j].case_matters]
    converted |= {j: coded[j].codes for j in coded}
    levels = {**table.labels, **{table.names[j]: coded[j].levels for j in coded}}
    values = table.numbers.copy(order="K") if converted else table.numbers
    for j, column in converted.items():
        values[:, j] = column

    if doubtful:
        numeric = doubtful.difference(coded, found["dates"], found["identifiers"])
        found["dates"] += [
            j for j in numeric if dates.holds_day_numbers(table.names[j], values[:, j])
        ]
        counters = identifiers.numeric_identifier_columns(table.names, values)
        found["identifiers"] += doubtful.intersection(counters)
    left_out.update(found["dates"], found["identifiers"], found["free text"], found["clock times"])
    kept = [j for j in chosen if j not in left_out]
    if kept != list(range(len(table.names))):
        values = values[:, kept]
    names = tuple([table.names[j] for j in kept])
    levels = {name: levels[name] for name in names if name in levels}
    notes = [
        sentence.format(quoted(table.names[j] for j in sorted(found[key])))
        for key, sentence in NOTES.items()
        if found[key]
    ]
    values = _with_gaps(names, values, levels, reading.missing)
    _check_finite(table, names, values)
    return Variables(names, values, levels, notes)


def _check_finite(table: Table, names: tuple[str, ...], values: Floats) -> None:
    if (infinite := np.isinf(values)).any():
        row, column = divmod(int(infinite.argmax()), len(names))
        raise InputError(
            f"Column {names[column]!r} holds {values[row, column]} on {table.place(row)}. Replace "
            "the infinite value, or declare it as a gap with missing_values (--missing-values)."
        )


def _check_is_labels(
    table: Table, column: int, parsed: Parsed, n_levels: int, reading: Reading
) -> None:
    """Refuse a column that holds words, unless they are levels."""
    name = table.names[column]
    kind = reading.kinds.get(name)
    if kind in LABELLED_KINDS:
        return
    is_indicator = n_levels <= 2 and not parsed.n_numbers  # which any model can take
    if kind is None and not (reading.categories or is_indicator):
        raise text_error(table, column, parsed)
    if is_untidy_numbers(parsed):
        advice = "If its values are labels, make it categorical with kinds (--kind)."
        raise InputError(f"{text_error(table, column, parsed)} {advice}")
    if kind is not None:
        refuse_text(name, kind, f"{parsed.words[0][:40]!r} on {table.place(parsed.word_rows[0])}")


def _with_gaps(
    names: tuple[str, ...],
    values: Floats,
    levels: Mapping[str, tuple[str, ...]],
    missing: MissingValues,
) -> Floats:
    """Blank the declared gaps. In a coded column they name labels, and never the codes."""
    if missing == MissingValues():
        return values
    is_gap = np.isin(values, missing.numbers)
    for j, name in enumerate(names):
        if name in levels:
            is_gap[:, j] = np.isin(
                values[:, j], np.flatnonzero([*map(missing.match, levels[name])])
            )
    return np.where(is_gap, np.nan, values) if is_gap.any() else values
