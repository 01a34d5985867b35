"""Read the cells of one column as numbers, gaps or the levels of a category."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError
from condgraph.data.table import Cells, Table

# "None" and "-" are left out because they are often real answers.
GAP_WORDS = frozenset({"", ".", "na", "n/a", "nan", "null", "#n/a", "#null!", "<na>"})
TRUTH_WORDS = {"yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0, "checked": 1.0, "unchecked": 0.0}
SWAP_MARKS = str.maketrans(",.", ".,")
# float reads the digits of any script, but only ASCII signs and points.
ASCII_SIGNS = str.maketrans("\N{MINUS SIGN}\uff0d\uff0e", "--.")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,'\u2019\s]\d{3})+(\.\d+)?")  # 1,234.5 or 1 234
# 1,234 alone may be a fraction, and 123 456 or 123,456,789 a code.
SURELY_GROUPED = re.compile(r"[.\xa0\u202f]")
MAX_LEVELS = 7  # of a rating scale
# Such as $1,200 or 12.5 %: all distinct, yet a measurement that needs cleaning.
QUANTITY = re.compile(r"[^\w#]{0,3}\d[\d.,'\s]*(\W{0,2}|\s\D{1,5}|[a-zµ]{2,3})")


class CellTypeError(InputError, TypeError):
    """A cell is neither text nor a number. scikit-learn expects a TypeError for this."""


def to_number(text: str, decimal_comma: bool = False) -> float | None:
    """The number that the text spells, or None."""
    if "_" in text:  # Python would read the label 1_2 as 12
        return None
    text = text.translate(SWAP_MARKS) if decimal_comma else text
    try:
        return float(text if text.isascii() else text.translate(ASCII_SIGNS))
    except ValueError:
        return None


def as_list(option: object) -> list[object]:
    """An option that takes none, one or several values."""
    if isinstance(option, Iterable) and not isinstance(option, str):
        return list(option)
    return [] if option is None else [option]


@dataclass(frozen=True)
class MissingValues:
    """The words and the numbers that stand for a missing value."""

    words: frozenset[str] = GAP_WORDS
    numbers: tuple[float, ...] = ()

    @classmethod
    def including(cls, codes: object) -> Self:
        """The usual ones and the user's. "-99" from a command line means the number too."""
        words = {str(code).strip().casefold() for code in as_list(codes)}
        numbers = (number for number in map(to_number, words) if number is not None)
        return cls(GAP_WORDS | words, tuple(numbers))

    def match(self, text: str) -> bool:
        """Whether the text stands for a gap."""
        return text.strip().casefold() in self.words or to_number(text) in self.numbers

    def blank(self, values: Floats) -> Floats:
        """A copy of the numbers, with NaN for those that stand for a gap."""
        return np.where(np.isin(values, self.numbers), np.nan, values)


@dataclass(frozen=True)
class Parsed:
    """A column's numbers, with NaN at the `word_rows` that hold `words` instead."""

    numbers: Floats
    word_rows: Integers
    words: list[str]

    @property
    def n_numbers(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.numbers)))

    def as_truth_values(self) -> Floats | None:
        """The column as 1 and 0, if it holds only yes and no, or true and false."""
        if self.n_numbers or not all(word.casefold() in TRUTH_WORDS for word in self.words):
            return None
        values = self.numbers.copy()
        values[self.word_rows] = [TRUTH_WORDS[word.casefold()] for word in self.words]
        return values


def distinct_cells(cells: Cells) -> tuple[Integers, Cells]:
    """Each cell's position among the distinct ones, or -1 if it is empty, and those cells."""
    try:
        return pd.factorize(cells)
    except TypeError:  # a cell cannot be hashed
        return np.where(pd.isna(cells), -1, np.arange(len(cells))), cells


def parse_column(table: Table, column: int, missing: MissingValues) -> Parsed:
    """Sort the cells of an unparsed column into numbers, gaps and words."""
    # Labels repeat, so each is read once. The extra last entry serves the empty cells.
    positions, distinct = distinct_cells(table.unparsed[column])
    numbers = np.full(len(distinct) + 1, np.nan)
    words = np.full(len(distinct) + 1, "", dtype=object)
    seen, first_rows = np.unique(positions, return_index=True)
    for i, row in zip(seen[seen >= 0].tolist(), first_rows[seen >= 0].tolist(), strict=True):
        cell = distinct[i]
        if not isinstance(cell, str):
            numbers[i] = _as_float(cell, table, row, column)
        elif (word := cell.strip()).casefold() in missing.words:
            continue
        elif (number := to_number(word, table.decimal_comma)) is not None:
            numbers[i] = number
        else:
            words[i] = str(word)
    is_word = words != ""
    if grouped := _grouped_numbers(words[is_word], table.decimal_comma):
        numbers[is_word], is_word[:] = grouped, False
    word_rows = np.flatnonzero(is_word[positions])
    return Parsed(numbers[positions], word_rows, words[positions[word_rows]].tolist())


def _grouped_numbers(words: Cells, decimal_comma: bool) -> list[float]:
    """The words' values if all are numbers with thousands separators, and otherwise none."""
    texts = []
    for word in words:
        texts.append(word.translate(ASCII_SIGNS).translate(SWAP_MARKS if decimal_comma else {}))
        if not GROUPED.fullmatch(texts[-1]):
            return []
    is_sure = any(map(SURELY_GROUPED.search, texts))
    return [float(re.sub(r"[^-.\d]", "", text)) for text in texts if is_sure]


def column_numbers(table: Table, column: int, missing: MissingValues) -> Floats:
    """A copy of a column that must hold nothing but numbers and gaps."""
    if column not in table.unparsed:
        return missing.blank(table.numbers[:, column])
    parsed = parse_column(table, column, missing)
    if parsed.words:
        raise text_error(table, column, parsed)
    return missing.blank(parsed.numbers)


def _as_float(cell: Any, table: Table, row: int, column: int) -> float:
    try:
        if isinstance(cell, complex | np.complexfloating):
            raise TypeError("Complex data not supported")
        if isinstance(cell, np.datetime64 | np.timedelta64):
            raise TypeError("a date or a duration is not a number")
        return float(cell)
    except (TypeError, ValueError, OverflowError) as error:
        raise CellTypeError(
            f"Column {table.names[column]!r} holds {str(cell)[:40]!r} on {table.place(row)}: "
            f"{error}. Convert the column to numbers, or leave it out with exclude (--exclude)."
        ) from error


def text_error(table: Table, column: int, parsed: Parsed) -> InputError:
    """Name the first word in the column, and the remedy that suits the rest of it."""
    odd = next((i for i, w in enumerate(parsed.words) if w.casefold() not in TRUTH_WORDS), 0)
    row, word = int(parsed.word_rows[odd]), parsed.words[odd]
    n_truths = sum(word.casefold() in TRUTH_WORDS for word in parsed.words)
    if to_number("".join(word.replace(",", " ").replace(".", " ").split())) is not None:
        mark = "comma" if table.decimal_comma else "point"
        remedy = f"Write every number with a decimal {mark} and no thousands separator."
    elif re.fullmatch(r"\([\d.,]+\)|[\d.,]+-", word):
        remedy = "If it is negative, write it with a minus sign in front."
    elif 2 * max(parsed.n_numbers, n_truths) >= parsed.n_numbers + len(parsed.words):
        remedy = "Fix the cell, or declare it as a gap with missing_values (--missing-values)."
        if row == 0 and table.lines is not None:
            remedy += " If the line holds units or a second header, delete it."
    else:
        remedy = "Code the column as numbers, or leave it out with exclude (--exclude)."
    return InputError(
        f"Column {table.names[column]!r} holds {word[:40]!r} on {table.place(row)}, "
        f"which is not a number. {remedy}"
    )


@dataclass(frozen=True)
class Coded:
    """A column's `codes` into `levels`, with NaN for a gap, and what became of its spellings."""

    codes: Floats
    levels: tuple[str, ...]
    was_tidied: bool
    case_matters: bool


def as_label(cell: object) -> str:
    """The cell as text. A gap turns a column's 1 into 1.0, which should not rename the level."""
    return str(cell).removesuffix(".0") if isinstance(cell, float | np.floating) else str(cell)


def as_labels(cells: Cells) -> Cells:
    """Every cell as text, since a categorical may hold anything, such as intervals."""
    positions, distinct = distinct_cells(cells)
    return np.array([*map(as_label, distinct), None], dtype=object)[positions]


def is_untidy_numbers(parsed: Parsed) -> bool:
    """Whether the column is a measurement with stray words or units, and not a set of labels."""
    n_distinct = len(pd.unique(parsed.numbers[~np.isnan(parsed.numbers)]))
    if parsed.n_numbers >= len(parsed.words) or n_distinct > MAX_LEVELS:
        return True
    words = set(parsed.words)
    return 2 * len(words) > len(parsed.words) and all(map(QUANTITY.fullmatch, words))


def code_levels(table: Table, column: int, missing: MissingValues) -> Coded:
    """Number the levels that occur in any column, in their own order or else sorted."""
    positions, distinct = distinct_cells(table.cells(column))
    texts = [as_label(cell) for cell in distinct]
    order = table.categories.get(column, ())
    if order_of_codes := table.labels.get(table.names[column]):
        texts, order = [order_of_codes[int(code)] for code in distinct], order_of_codes
    elif named := table.value_labels.get(column):
        pairs = zip(distinct, texts, strict=True)
        texts = [text if missing.match(text) else named.get(code, text) for code, text in pairs]
        order = tuple([texts[i] for i in distinct.argsort()])
    counts = np.bincount(positions + 1, minlength=len(texts) + 1)[1:].tolist()
    frequency: Counter[str] = Counter()
    for text, count in zip(texts, counts, strict=True):
        if not missing.match(text):
            frequency[text.strip()] += count

    spellings: dict[str, list[str]] = {}
    for label in sorted(frequency, key=lambda label: (-frequency[label], label)):
        spellings.setdefault(_plain(label).casefold(), []).append(label)
    case_matters = not all(is_one_word(group) for group in spellings.values() if len(group) > 1)
    level_of = {
        label: label if case_matters else spellings[_plain(label).casefold()][0]
        for label in frequency
    }

    ordered = [as_label(level).strip() for level in order] + _sorted(level_of.values())
    levels = tuple(dict.fromkeys(level_of[label] for label in ordered if label in level_of))
    code_of = {level: float(code) for code, level in enumerate(levels)}
    codes = [code_of[level_of[t.strip()]] if t.strip() in level_of else np.nan for t in texts]
    was_tidied = len(levels) < len({text for text in texts if text.strip() in level_of})
    return Coded(np.array([*codes, np.nan])[positions], levels, was_tidied, case_matters)


def _sorted(labels: Collection[str]) -> list[str]:
    """By value if all are numbers, so that 2 comes before 10."""
    numbers = {label: number for label in labels if (number := to_number(label)) is not None}
    return sorted(labels, key=numbers.__getitem__ if numbers.keys() >= {*labels} else None)


def _plain(label: str) -> str:
    """Without what a reader hardly sees: how Unicode composes a letter, and a last full stop."""
    return unicodedata.normalize("NFKC", label).removesuffix(".")


def is_one_word(spellings: list[str]) -> bool:
    """Male and MALE are, but in a and A, Aa and AA, or AaBb and aabb the case is the meaning."""
    plain = set(map(_plain, spellings))
    word = min(plain).lower()
    usual = {word, word.upper(), word.capitalize(), word.title()}
    return len(plain) == 1 or ((len(word) > 2 or word in TRUTH_WORDS) and usual >= plain)
