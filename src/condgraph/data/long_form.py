"""Give a table with a row for each answer, or for each ticker and day, a column per variable.

Such a table has a column of items and one of their values. Its other columns say whose answer it
is and when it was given, or else describe the item or the single answer.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from condgraph.core.arrays import Integers
from condgraph.core.errors import InputError, quoted
from condgraph.data.cells import MissingValues, code_levels, distinct_cells, to_number
from condgraph.data.dates import DATE_WORD, holds_dates, to_days
from condgraph.data.identifiers import COUNTER_NAME, IDENTIFIER_NAME, MIN_UNITS, ROW_NAMES
from condgraph.data.metadata import with_columns
from condgraph.data.orientation import FEATURE_NAME, SAMPLE_HEADING
from condgraph.data.table import Table, from_pandas

_ITEM = re.compile(
    r"(item|question|var|measure|symptom|analyte|indicator|parameter|ticker)"
    rf"([ ._-]?(id|name|code|label|text|no|nr|number))?|name|key|{FEATURE_NAME.pattern}",
    re.IGNORECASE,
)
# The first of these that the table has holds the values.
_ADJUSTED, _CLOSE, _ANSWER, _COUNT = _VALUES = [
    re.compile(names, re.IGNORECASE)
    for names in (
        r"adj(usted)?[ ._]?close|adjusted",
        r"close",
        r"val(ue)?|response|answer|score|rating|result|measurement|expression|price|return",
        r"counts?|reads|abundance",
    )
]
_MOST_COLUMNS = 30
_AS_IT_IS = "To read the table as it stands, give transpose=False (--no-transpose)."


def pivoted(table: Table, named: Collection[str], exclude: Collection[str]) -> Table | None:
    """A column for each item, if the table is in long form and no `named` column would be lost.

    Raises
    ------
    InputError
        If it is in long form, but it is not clear what belongs in each row and column.
    """
    if table.origin == "variables" or not 2 <= len(table.names) + _n_levels(table) <= _MOST_COLUMNS:
        return None
    if table.index is not None and _n_levels(table):  # as stacking a frame gives
        index = from_pandas(pd.DataFrame(index=table.index).reset_index(allow_duplicates=True))
        table = with_columns(table, index, index.names)
    if (found := _item_and_value(table)) is None:
        return None
    item, value, is_sure = found
    heading, measure = table.names[item], table.names[value]
    if not {heading, measure}.isdisjoint([*named, *exclude]):
        return None
    coded = code_levels(table, item, MissingValues())
    table = table.take(np.flatnonzero(~np.isnan(coded.codes)))
    items, order = pd.factorize(coded.codes[~np.isnan(coded.codes)])
    if not (2 if is_sure else 3) <= len(order) <= len(items) / 3:
        return None

    others = {j: _codes(table, j) for j in range(len(table.names)) if j not in (item, value)}
    keys = _keys(table, others, items)
    rows = _combined([others[j] for j in sorted(keys)], len(items))
    kept = [j for j, codes in others.items() if _is_fixed(codes, rows)]
    lost = [j for j in others if j not in kept and table.names[j] not in exclude]
    measures = [
        j
        for j in lost
        if not (j in table.unparsed or _is_key(table, j) or _is_fixed(others[j], items))
    ]
    is_prices = _ADJUSTED.fullmatch(measure) or _CLOSE.fullmatch(measure)
    if (len(measures) > is_sure and not is_prices) or any(table.names[j] in named for j in lost):
        return None  # each row has several measurements of its own

    is_repeat = pd.Index(rows * len(order) + items).duplicated()
    has_units = any(_is_key(table, j) for j in keys)
    if not is_sure:
        has_units = has_units or any(j in table.unparsed and _is_many(others[j]) for j in keys)
        if is_repeat.any() or not has_units or 2 * len(items) < _count(rows) * len(order):
            return None
        raise InputError(
            f"The table seems to have a row for each value, with its variable in {heading!r} and "
            f"the value in {measure!r}. If so, call these columns 'item' and 'value', or give each "
            f"variable a column of its own. {_AS_IT_IS}"
        )
    if is_repeat.any():
        if keys and not has_units:
            return None
        row = int(is_repeat.argmax())
        whose = f" for the same {quoted(table.names[j] for j in sorted(keys))}" * bool(keys)
        raise InputError(
            f"The table has a row for each value of each {heading!r}, but "
            f"{coded.levels[int(order[items[row]])]!r} is repeated{whose}, on {table.place(row)}. "
            "Delete the repeat, or add columns such as subject, day and beep that say which values "
            f"belong together. {_AS_IT_IS}"
        )

    names = [coded.levels[int(code)] for code in order]
    names = [name if to_number(name) is None else f"{heading}{name}" for name in names]
    wide = table.take(np.unique(rows, return_index=True)[1]).select(kept)
    wide = _with_items(wide, names, table, value, (rows, items))
    notes = [f"Used each {heading.lower()}'s {measure} as a variable, by {_by(table, keys)}."]
    if dropped := [table.names[j] for j in lost if table.names[j]] * (not is_prices):
        notes.append(f"Left out {quoted(dropped)}, which differed between a row's items.")
    omitted = [name for j, name in enumerate(table.names) if j not in kept and name in exclude]
    return replace(wide, index=None, omitted=tuple(omitted), notes=(*table.notes, *notes))


def _n_levels(table: Table) -> int:
    """The number of columns that a frame holds in its index."""
    return 0 if table.index is None or None in table.index.names else table.index.nlevels


def _item_and_value(table: Table) -> tuple[int, int, bool] | None:
    """These two columns, and whether their names say so. Otherwise they could be the last two."""
    names = table.names
    items = [j for j, name in enumerate(names) if _ITEM.fullmatch(name)]
    values = [j for own in _VALUES for j, name in enumerate(names) if own.fullmatch(name)]
    # A person has a name too, and an item's wording says more than its number.
    items.sort(key=lambda j: (names[j].lower() in ("name", "key"), j not in table.unparsed))
    if items and values:
        return items[0], values[0], True
    item, value = len(names) - 2, len(names) - 1
    is_shaped = item > 0 and item in table.unparsed and value not in table.unparsed
    return (item, value, False) if is_shaped and not _is_key(table, item) else None


def _is_key(table: Table, column: int) -> bool:
    """Whether the column evidently says whose row it is, or when it was observed."""
    name = table.names[column]
    patterns = (SAMPLE_HEADING, IDENTIFIER_NAME, COUNTER_NAME, ROW_NAMES)
    if DATE_WORD.search(name) or any(pattern.fullmatch(name) for pattern in patterns):
        return True
    return column in table.unparsed and holds_dates(table.unparsed[column][:100], MissingValues())


def _keys(table: Table, others: dict[int, Integers], items: Integers) -> list[int]:
    """The columns that tell the wide table's rows apart, of which each must hold several items."""
    keys: list[int] = []
    rows = _combined([], len(items))
    for j in sorted(others, key=lambda j: (not _is_key(table, j), _count(others[j]))):
        if _count(_combined([rows, items], len(items))) == len(items):
            break
        finer = _combined([rows, others[j]], len(items))
        if _count(rows) < _count(finer) <= len(items) / 1.5 and not _is_fixed(others[j], items):
            keys, rows = [*keys, j], finer
    return keys


def _codes(table: Table, column: int) -> Integers:
    """Each cell's level: in the order of numbers and dates, and of other text as it comes."""
    cells = table.cells(column)
    if column in table.unparsed:
        days = None
        with suppress(InputError):  # which is raised again if the dates are used
            days = to_days(cells, MissingValues(), "")
        cells = distinct_cells(cells)[0] if days is None else days
    return np.unique(cells, return_inverse=True)[1]


def _combined(columns: list[Integers], n_rows: int) -> Integers:
    """A code for each combination of these columns' levels, in their order."""
    codes = np.zeros(n_rows, np.intp)
    for column in columns:
        codes = np.unique(codes * _count(column) + column, return_inverse=True)[1]
    return codes


def _count(codes: Integers) -> int:
    return int(codes.max()) + 1


def _is_many(codes: Integers) -> bool:
    return _count(codes) >= MIN_UNITS


def _is_fixed(codes: Integers, within: Integers) -> bool:
    return _count(_combined([within, codes], len(codes))) == _count(within)


def _by(table: Table, keys: list[int]) -> str:
    return " and ".join(table.names[j].lower() for j in sorted(keys))


def _with_items(
    wide: Table, names: list[str], long: Table, value: int, places: tuple[Integers, Integers]
) -> Table:
    """The table with a further column for each item, and the long one's values in their places."""
    shape, cells, first = (len(wide.numbers), len(names)), long.numbers[:, value], len(wide.names)
    # Lists of counts leave out the zeros.
    lacks_zeros = _COUNT.fullmatch(long.names[value]) and cells.min() > 0
    numbers = np.full(shape, 0.0 if lacks_zeros else np.nan)
    numbers[places], added = cells, range(first, first + len(names))
    unparsed = dict(wide.unparsed)
    if value in long.unparsed:
        texts = np.full(shape, None, object)
        texts[places] = long.unparsed[value]
        unparsed |= zip(added, texts.T, strict=True)
    labels = dict.fromkeys(added, long.value_labels[value]) if value in long.value_labels else {}
    return replace(
        wide,
        names=(*wide.names, *names),
        numbers=np.hstack([wide.numbers, numbers]),
        unparsed=unparsed,
        value_labels={**wide.value_labels, **labels},
    )
