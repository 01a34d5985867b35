"""Code a column of labels as positions among its levels."""

import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats
from condgraph.data.cells import TRUTH_WORDS, Gaps, Parsed, distinct_cells, to_number
from condgraph.data.kinds import MAX_LEVELS
from condgraph.data.labels import QUANTITY
from condgraph.data.table import Cells, Table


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


def code_levels(table: Table, column: int, gaps: Gaps) -> Coded:
    """Number the levels that occur in any column, in their own order or else sorted."""
    cells = table.unparsed.get(column, table.numbers[:, column])
    positions, distinct = distinct_cells(cells)
    texts = [as_label(cell) for cell in distinct]
    order = table.categories.get(column, ())
    if order_of_codes := table.labels.get(table.names[column]):
        texts, order = [order_of_codes[int(code)] for code in distinct], order_of_codes
    elif named := table.value_labels.get(column):
        pairs = zip(distinct, texts, strict=True)
        texts = [text if gaps.match(text) else named.get(code, text) for code, text in pairs]
        order = tuple([texts[i] for i in distinct.argsort()])
    counts = np.bincount(positions + 1, minlength=len(texts) + 1)[1:].tolist()
    frequency: Counter[str] = Counter()
    for text, count in zip(texts, counts, strict=True):
        if not gaps.match(text):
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
