"""Read a table without the values and the columns that are not measurements."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, listed, quoted
from condgraph.core.wording import number_of
from condgraph.data import as_dataset
from condgraph.data.cells import (
    MissingValues,
    as_label,
    as_labels,
    as_list,
    code_levels,
    distinct_cells,
    parse_column,
    to_number,
)
from condgraph.data.dates import holds_day_numbers
from condgraph.data.hints import DECLARE, NO_ANSWER, looks_like_covariance
from condgraph.data.identifiers import bookkeeping_columns, row_name_columns
from condgraph.data.kinds import LABELLED_KINDS, SPELLINGS, column_kinds
from condgraph.data.observations import choose_columns
from condgraph.data.rows import ROW_OPTIONS, column_names, row_codes
from condgraph.data.sources import named_variables, read_table
from condgraph.data.table import Table
from condgraph.tidying.categories import with_categories
from condgraph.tidying.codes import CODES, find_codes
from condgraph.tidying.design import constant_within, find_subjects, find_time, index_days
from condgraph.tidying.ratings import FEWEST_LEVELS, rating_order
from condgraph.tidying.totals import Total, find_totals

STATUS = re.compile(
    r"expired|cancell?ed|dismissed|ignored|missed|skipped|incomplete|timed?[ _]?out"
    r"|not[ _](shown|displayed)",
    re.IGNORECASE,
)
_MOST_ANSWERS = 15
BEYOND_LIMIT = re.compile(
    r"[<>≤≥]=?\s*(\d*\.?\d+(e-?\d+)?|L?LO[DQ]|M?DL|ULOQ)|BDL|BLQ", re.IGNORECASE
)
Categories = bool | Literal["left out"]
"""Whether the model takes unordered categories, refuses them, or does without their columns."""


def read_measurements(
    data: object, corrections: Collection[str], *, categories: Categories, **reading: Any
) -> tuple[Dataset, dict[str, Any]]:
    """Read a table as `as_dataset` does, with those of the `corrections` that concern its columns.

    Returns
    -------
    dataset : Dataset
        Its `corrections` say what was made a gap or left out.
    found : dict
        The keywords `subjects`, `time` and `kinds`, where columns were recognised as such.

    Raises
    ------
    InputError
        As `as_dataset` does, and if the table is a correlation or covariance matrix.
    """
    for option in ("columns", "exclude", "missing_values"):  # they are gone through twice
        if reading.get(option) is not None:
            reading[option] = as_list(reading[option])
    table = read_table(data, reading)
    reading |= {"transpose": False, "metadata": None}
    if categories == "left out" and "categories" not in corrections:
        categories = False
    if not (table.numbers.size and corrections):
        return as_dataset(table, categories=bool(categories), **reading), {}
    columns = _Columns(table, reading)
    if "matrix" in corrections:
        columns.refuse_matrix()
    if "codes" in corrections:
        columns.blank_codes()
        columns.read_answers()
    if "subjects" in corrections:
        columns.take_subjects()
    if "counters" in corrections:
        columns.take_counters()
    if "totals" in corrections:
        columns.leave_out_totals()
    if categories == "left out":
        return columns.without_categories(columns.dataset(True)), columns.found
    dataset, kinds = columns.dataset(categories), reading.get("kinds") or {}
    if categories and "categories" in corrections and isinstance(kinds, Mapping):
        # A Dataset's kinds may have been declared. A categorical's order is checked like that of
        # codes, since pandas marks every labelled column of a Stata file as ordered.
        worded = dataset.labels.keys() - table.ordered
        declared = table.names if table.dataset else [*map(str, kinds), *worded]
        dataset, names = with_categories(dataset, declared)
        if names:
            columns.found["kinds"] = {**kinds, **dict.fromkeys(names, "categorical")}
    return dataset, columns.found


class _Columns:
    """A table on its way to a `Dataset`.

    `values` has NaN for whatever is no number. Of the columns, those `chosen` are to be variables
    so far, and those `free` may be given another role: the caller has not named them as variables.
    """

    def __init__(self, table: Table, reading: dict[str, Any]) -> None:
        self.table, self.reading, names = table, reading, table.names
        self.missing = MissingValues.including(reading.get("missing_values"))
        self.values, self.words, self.censored = _numbers(table, self.missing)
        roles = {o: column_names(table, o, reading.get(o)) or [] for o in ROW_OPTIONS}
        self.covariates = {j for j, name in enumerate(names) if name in roles["covariates"]}
        self.groups = {j for j, name in enumerate(names) if name in roles["groups"]}
        taken = {name for role in roles.values() for name in role}
        kinds, counts = reading.get("kinds"), Counter(names)
        wanted = named_variables(reading)
        declared = kinds if isinstance(kinds, Mapping) else dict.fromkeys(names, kinds)
        self.kinds = [SPELLINGS.get(str(declared.get(name))) for name in names]
        self.categorical = {j for j, kind in enumerate(self.kinds) if kind in LABELLED_KINDS}
        ignored = {*row_name_columns(table), *bookkeeping_columns(names)}
        ignored = {j for j in ignored if names[j] not in wanted}
        chosen = choose_columns(table, reading.get("columns"), reading.get("exclude"))
        self.chosen = [j for j in chosen if names[j] not in taken and j not in ignored]
        wanted |= taken.difference(roles["covariates"])
        self.free = {j for j, n in enumerate(names) if n not in wanted and counts[n] == 1} - ignored
        self.found: dict[str, Any] = {}
        self.left_out: list[int] = []
        self.sentences: list[tuple[str, str]] = []
        self.gaps: dict[int, Counter[str]] = {}
        self.word_gaps: dict[int, Counter[str]] = {}  # in the columns that remain text
        self.ratings: list[int] = []
        self.subjects: Integers | None = table.dataset.subjects if table.dataset else None
        self.index_time: Floats | None = None
        if reading.get("subjects") is not None:
            self.subjects = row_codes(table, "subjects", reading["subjects"], self.missing)[0]

    def refuse_matrix(self) -> None:
        """Stop if the table is a covariance, or begins with a correlation matrix."""
        values, first = self.values, len(row_name_columns(self.table))
        text = {j for j in self.table.unparsed if np.isnan(values[:, j]).all()}
        numeric = [j for j in range(first, values.shape[1]) if j not in text]
        is_label = (values[:3] == values[0]).all(axis=0)  # such as the sample and its size
        for columns in (numeric, [j for j in numeric if not is_label[j]]):
            if len(columns) > len(values):
                continue
            square = values[: len(columns), columns]
            is_whole_table = len(square) == len(self.values)
            if len(square) < 3 or not (is_whole_table or (square.diagonal() == 1).all()):
                continue
            if not np.triu(square, 1).any() or not np.tril(square, -1).any():
                square = np.where(square == 0, np.nan, square)
            if (np.floor(square) < square).any() and looks_like_covariance(square):
                raise InputError(
                    "The table is square and symmetric, so it looks like a correlation or "
                    "covariance matrix and not like observations. Give the matrix alone with "
                    "covariance=True and n_samples=, the number of rows behind it (--covariance "
                    "--samples N). If these are observations, use face_value (--face-value)."
                )

    def blank_codes(self) -> None:
        """Make gaps of numeric codes, and of words and value labels that say there is no answer."""
        table, used = self.table, self.covariates.union(self.chosen)
        codes = find_codes(self.values)
        for j, labels in table.value_labels.items():
            codes.setdefault(j, set()).update(c for c in labels if NO_ANSWER.search(labels[c]))
        for j in self.groups.intersection(codes):  # a group may well be called 9 or 99
            codes[j] = {code for code in codes[j] if code < 0}
        for j in (used | self.groups).intersection(codes):
            if (is_code := np.isin(self.values[:, j], list(codes[j]))).any():
                if self.values is table.numbers:
                    self.values = self.values.copy()
                self.gaps[j] = Counter(map(as_label, self.values[is_code, j]))
                self.values[is_code, j] = np.nan
        for j in used.intersection(self.words):
            if j in self.free and "duration" in table.names[j].lower():
                self._leave_out("codes", [j], "Left out {}: it records how each prompt went.")
            else:
                self.gaps.setdefault(j, Counter()).update(map(repr, self.words[j]))
        if censored := sorted(used.intersection(self.censored).difference(self.categorical)):
            self.gaps = {j: Counter[str]() for j in censored} | self.gaps
            example, names = self.censored[censored[0]], quoted(table.names[j] for j in censored)
            sentence = f"Read cells such as {example!r} in {names} as beyond a detection limit."
            self.sentences.append(("codes", sentence))

    def read_answers(self) -> None:
        """In columns of words, make gaps of codes such as -99, and give ratings their order."""
        table, answers = self.table, {}
        used = (self.covariates | self.groups).union(self.chosen).intersection(table.unparsed)
        for j in sorted(filter(self._holds_answers, used)):
            labels = map(as_label, distinct_cells(table.unparsed[j])[1])
            answers[j] = [word for word in labels if not self.missing.match(word)]
        rated = {
            j: {word.strip() for word in words if not _is_no_answer(word)}
            for j, words in answers.items()
            if j in self.chosen and self.kinds[j] != "categorical" and len(words) <= _MOST_ANSWERS
        }
        orders = [*filter(None, map(rating_order, {tuple(sorted(x)) for x in rated.values()}))]
        orders.sort(key=lambda order: (-len(order), order))
        for j, words in answers.items():
            # Some levels may not occur in an item, so the longest scale with its answers counts.
            order = next((x for x in orders if rated.get(j) and rated[j] <= {*x}), None)
            if table.names[j] in table.ordered and len(rated.get(j, ())) >= FEWEST_LEVELS:
                levels = (as_label(level).strip() for level in table.categories[j])
                order = tuple(dict.fromkeys(level for level in levels if level in rated[j]))
            gaps = [word for word in words if (_is_no_answer if order else _is_code)(word)]
            if not order and any(to_number(w) is not None for w in words if w not in gaps):
                continue
            cells = pd.Series(as_labels(table.unparsed[j]), dtype=object)
            if gaps:
                is_gap = cells.isin(gaps)
                self.word_gaps[j] = Counter(x if _is_code(x) else repr(x) for x in cells[is_gap])
                cells = cells.mask(is_gap)
                table = replace(table, unparsed=table.unparsed | {j: cells.to_numpy()})
            if order:
                table = replace(table, categories={**table.categories, j: order})
                self.values[:, j] = cells.str.strip().map({x: i for i, x in enumerate(order)})
                self.ratings.append(j)
        self.table = table

    def take_subjects(self) -> None:
        """Recognise the subjects, and leave out what never varies within one."""
        subjects, column = self.subjects, None
        if subjects is None:
            variables = [j for j in self.chosen if j in self.free]
            if not (found := find_subjects(self.table, self.values, self.free, variables)):
                return
            column, subjects = found
        others = [j for j in self.chosen if j != column]
        values = self.values[:, others]
        for k, j in enumerate(others):
            if np.isnan(values[:, k]).all():
                values[:, k] = code_levels(self.table, j, self.missing).codes
        fixed = [others[k] for k in constant_within(values, subjects)]
        if fixed and len(others) - len(fixed) < 2:
            return  # these are copies of rows, and not repeated measurements
        if column is not None:
            self.subjects, self.found["subjects"], self.chosen = (
                subjects,
                self.table.names[column],
                others,
            )
            self.free.remove(column)
        self._leave_out("subjects", fixed, "Left out {}, which never varied within a subject.")

    def take_counters(self) -> None:
        """Leave out the counters, and take the time from whatever puts the rows in order."""
        table = self.table
        counters, time = find_time(table, self.values, sorted(self.free), self.subjects)
        has_time = table.dataset is not None and table.dataset.time is not None
        if time and not has_time and self.reading.get("time") is None:
            names = [table.names[j] for j in time if j >= 0]
            if time == [-1]:
                self.index_time = index_days(table)
            elif -1 not in time:
                self.found["time"] = names[0] if len(names) == 1 else names
        numbered = [j for j in counters if j not in table.unparsed]
        numbered = [j for j in numbered if not holds_day_numbers(table.names[j], self.values[:, j])]
        self._leave_out("counters", numbered, "Left out {}: counters are not variables.")
        self.chosen = [j for j in self.chosen if j not in counters]

    def leave_out_totals(self) -> None:
        """Leave out the columns that were computed from other variables."""
        if not self.free.isdisjoint(self.chosen):
            totals = find_totals(self.values, self.chosen, self.table.names)
            if totals := [total for total in totals if total.column in self.free]:
                described = listed([self._described(total) for total in totals], limit=12)
                self._leave_out("totals", [total.column for total in totals], "")
                self.sentences.append(("totals", f"Left out {described}."))

    def dataset(self, categories: bool) -> Dataset:
        """The table as it is now, read by `as_dataset`."""
        table, reading = self.table, self.reading | self.found
        if self.gaps:
            table = _with_gaps(table, self.values, list(self.gaps))
        if self.left_out:
            names = [table.names[j] for j in self.left_out]
            reading["exclude"] = [*as_list(reading.get("exclude")), *names]
        if self.index_time is not None:
            reading["time"] = self.index_time
        ratings = [j for j in self.ratings if j in self.chosen]
        if ratings and isinstance(kinds := reading.get("kinds") or {}, Mapping):
            reading["kinds"] = {**{table.names[j]: "ordinal" for j in ratings}, **kinds}
        dataset = as_dataset(table, categories=categories, **reading)
        if worded := [j for j in ratings if table.names[j] not in table.ordered]:
            dataset = dataset.corrected(
                "codes",
                f"Read the answers in {quoted(table.names[j] for j in worded)} as ratings, such "
                f"as {' < '.join(map(repr, table.categories[worded[0]]))}.",
            )
        gaps = self.word_gaps | self.gaps
        if changed := [j for j in sorted(gaps) if gaps[j] and j not in self.left_out]:
            cells = sum((gaps[j] for j in changed), Counter[str]())
            dataset = dataset.corrected(
                "codes",
                f"Read {listed(sorted(cells))} as missing, in {number_of(cells.total(), 'cell')} "
                f"of {quoted(table.names[j] for j in changed)}.",
            )
        if "subjects" in self.found:  # not a correction: whether means are removed is decided later
            note = (
                f"Took {self.found['subjects']!r} for the column of subjects. If it is a variable, "
                "declare its kind (--kind)."
            )
            dataset = replace(dataset, notes=(note, *dataset.notes))
        for name, sentence in self.sentences:
            dataset = dataset.corrected(name, sentence)
        return dataset

    def without_categories(self, dataset: Dataset) -> Dataset:
        """The dataset without its columns of text, unless they have two levels or an order."""
        text = [
            name
            for name, kind in zip(dataset.names, dataset.kinds, strict=True)
            if kind == "categorical" or (kind == "constant" and name in dataset.labels)
        ]
        if not text:
            return dataset
        free = {self.table.names[j] for j in self.free}
        if not free.issuperset(text) or len(dataset.names) - len(text) < 2:
            return self.dataset(categories=False)  # whose error names the cell
        sentence = f"Left out {quoted(text)}: this model takes no unordered categories."
        return as_dataset(dataset, exclude=text, categories=True).corrected("categories", sentence)

    def _holds_answers(self, column: int) -> bool:
        """Whether the column's cells are words, or levels that may be those of a rating."""
        table, cells = self.table, self.table.unparsed[column]
        if cells.dtype.kind in "mM" or not np.isnan(self.values[:, column]).all():
            return False
        distinct = distinct_cells(cells)[1]
        if column not in table.categories:
            # A workbook or a frame keeps a code as a number, even among words.
            return all(isinstance(cell, str) or _is_code(str(cell)) for cell in distinct)
        if column not in self.chosen or self.kinds[column]:
            return False
        # Numbers are made an unordered categorical to say that they are no scale.
        is_worded = all(isinstance(cell, str) and to_number(cell) is None for cell in distinct)
        return is_worded or table.names[column] in table.ordered

    def _leave_out(self, correction: str, columns: list[int], sentence: str) -> None:
        if columns := [j for j in self.chosen if j in columns and j in self.free]:
            self.left_out += columns
            self.chosen = [j for j in self.chosen if j not in columns]
            if sentence:
                names = quoted(self.table.names[j] for j in columns)
                self.sentences.append((correction, sentence.format(names)))

    def _described(self, total: Total) -> str:
        names, parts = self.table.names, sorted(total.parts)
        made_of = quoted((names[j] for j in parts), limit=10)
        if len(parts) > 3 and parts[-1] - parts[0] == len(parts) - 1:
            made_of = f"{names[parts[0]]!r} to {names[parts[-1]]!r}"
        if total.reversed:
            made_of += f", with {quoted(names[j] for j in sorted(total.reversed))} reversed"
        return f"{names[total.column]!r} (the {total.kind} of {made_of})"


def _numbers(
    table: Table, missing: MissingValues
) -> tuple[Floats, dict[int, list[str]], dict[int, str]]:
    """The columns that hold numbers, their words for no answer, and one that states a limit."""
    coded = [table.names.index(name) for name in table.labels if name in table.names]
    if not (table.unparsed or coded or missing.numbers):
        return table.numbers, {}, {}
    values = missing.blank(table.numbers)
    words: dict[int, list[str]] = {}
    censored: dict[int, str] = {}
    values[:, coded] = np.nan
    for j, cells in table.unparsed.items():
        if j in table.categories or cells.dtype.kind in "mM":
            continue
        with suppress(InputError):  # as_dataset reports it, if the column is used
            head = parse_column(replace(table, unparsed={j: cells[:200]}), j, missing)
            if not head.n_numbers and head.as_truth_values() is None:
                continue
            parsed = parse_column(table, j, missing)
            if parsed.words and (truths := parsed.as_truth_values()) is not None:
                values[:, j] = truths
                continue
            limits = {w: m for w in dict.fromkeys(parsed.words) if (m := BEYOND_LIMIT.fullmatch(w))}
            others = [word for word in parsed.words if word not in limits]
            if all(NO_ANSWER.search(w) or STATUS.fullmatch(w) for w in set(others)):
                values[:, j] = numbers = missing.blank(parsed.numbers)
                words |= {j: others} if others else {}
                if limits:
                    stand_ins = {word: _stand_in(m, numbers) for word, m in limits.items()}
                    values[parsed.word_rows, j] = [stand_ins.get(w, np.nan) for w in parsed.words]
                    censored[j] = next(iter(limits))
    return values, words, censored


def _is_code(word: str) -> bool:
    return (number := to_number(word)) is not None and number <= -9 and number in CODES


def _is_no_answer(word: str) -> bool:
    return bool(_is_code(word) or NO_ANSWER.search(word) or STATUS.fullmatch(word))


def _stand_in(cell: re.Match[str], numbers: Floats) -> float:
    """Half a lower limit, or an upper one. If it is not stated, the numbers' own end is taken."""
    is_upper = cell[0][0] in ">≥"
    limit = to_number(cell[1] or "")
    if limit is None:
        limit = float((np.fmax if is_upper else np.fmin).reduce(numbers))
    return limit if is_upper else limit - abs(limit) / 2


def _with_gaps(table: Table, values: Floats, columns: list[int]) -> Table:
    """The table with these columns taken from `values`."""
    numbers = table.numbers.copy(order="K")
    numbers[:, columns] = values[:, columns]
    unparsed = {j: cells for j, cells in table.unparsed.items() if j not in columns}
    table = replace(table, numbers=numbers, unparsed=unparsed)
    if (earlier := table.dataset) is None:
        return table
    guessed = zip(earlier.kinds, column_kinds(earlier.values), column_kinds(numbers), strict=True)
    kinds = tuple(new if kind == old else kind for kind, old, new in guessed)  # unless declared
    notes = tuple(note for note in earlier.notes if not note.endswith(DECLARE))
    return replace(
        table, notes=notes, dataset=replace(earlier, values=numbers, kinds=kinds, notes=notes)
    )
