"""Find the comments, the title, the header and the end of the first table in a file or sheet."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from statistics import median_high

import numpy as np

from condgraph.core.arrays import Integers
from condgraph.core.errors import InputError, quoted
from condgraph.data.cells import GAP_WORDS, TRUTH_WORDS, to_number
from condgraph.data.headers import closing_prices, stacked_names
from condgraph.data.orientation import FEATURE_NAME, SAMPLE_HEADING
from condgraph.data.table import Table, default_names
from condgraph.data.triangles import n_steps

Row = list[str]

HEAD_ROWS, HEAD_CELLS, MOST_COMMENTS = 200, 20_000, 1000
COMMENT = re.compile(r"![A-Za-z]|#(?!\d|N/A|[A-Z/0]+[!?])|[%/]{2}|% ")  # but not #7, or #REF!
THOUSANDS_COLUMNS = 50  # that are searched for doubtful points
WITH_POINT = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")
WITH_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")
AS_FRACTION = "Read {} as a fraction. If the point separates thousands, remove it."


@dataclass(frozen=True)
class Layout:
    """The column names, with "" for a missing one, the data's first line and its decimal mark.

    `numeric` are the columns that start with numbers, and `unused` those that are to be dropped.
    """

    names: tuple[str, ...]
    first_line: int
    notes: tuple[str, ...]
    decimal: str = "."
    numeric: tuple[int, ...] = ()
    unused: frozenset[int] = frozenset()

    def ends_before(self, rows: Iterable[Row]) -> bool:
        """Whether what follows is only footnotes, or another table with a header of its own."""
        has_text = False
        for row in filter(any, rows) if self.numeric else ():
            if any(map(_is_value, row)):
                return False
            over_numbers = [_is_word(row[j]) for j in self.numeric if j < extent(row)]
            if extent(row) > 1 and 2 * sum(over_numbers) > len(over_numbers):
                return True
            if extent(row) > 1:
                return False
            has_text = True
        return has_text

    def apply(self, body: Table, lines: Integers, n_empty: int, end: str = "") -> Table:
        """Name the columns of the data rows, and drop those with neither a name nor a value."""
        kept = [j for j, name in enumerate(self.names) if name or _has_values(body, j)]
        kept = [j for j in kept if j not in self.unused]
        names = [self.names[j] or (f"x{j}" if j != kept[0] else "") for j in kept]
        notes = list(self.notes)
        if unnamed := [f"x{j}" for j in kept[1:] if not self.names[j]]:
            notes.append(f"Columns with no name in the header are called {quoted(unnamed)}.")
        if n_empty:
            notes.append(f"Skipped {n_empty:,} empty line(s) among the data.")
        notes += [end] if end else []
        return replace(
            body.select(kept),
            names=tuple(names),
            origin="file",
            index=None,
            lines=lines,
            decimal_comma=self.decimal == ",",
            notes=tuple(notes),
        )


def _has_values(body: Table, column: int) -> bool:
    if column in body.unparsed:
        return any(str(cell).strip() not in ("", "nan") for cell in body.unparsed[column])
    return not np.isnan(body.numbers[:, column]).all()


def extent(row: Sequence[str]) -> int:
    """The number of cells up to the last one that is not empty."""
    return next((end for end in range(len(row), 0, -1) if row[end - 1]), 0)


def end_note(line: int, row: Row) -> str:
    """What to say of a table that ends before this row."""
    text = " ".join(row).strip()[:40]
    return f"Read only the first table. It ends before line {line}, which starts with {text!r}."


def is_comment(row: Row) -> bool:
    """Whether it starts as a comment does. So do some headers, such as #OTU ID."""
    return bool(row and COMMENT.match(row[0]))


def first_rows(rows: Iterable[tuple[int, Row]]) -> list[tuple[int, Row]]:
    """Enough of the numbered rows that are not blank to see the layout."""
    head, n_rows, n_cells = [], 0, 0
    for line, row in rows:
        if any(row):
            head.append((line, row))
            if not is_comment(row) or len(head) > MOST_COMMENTS:
                n_rows, n_cells = n_rows + 1, n_cells + len(row)
        if n_rows == HEAD_ROWS or (n_cells > HEAD_CELLS and n_rows >= 8):
            break
    return head


def find_layout(head: list[tuple[int, Row]], delimiter: str = "") -> Layout:
    """Tell the title from the header from the data, given the first rows."""
    if not head:
        raise InputError("it is empty. Export the data again.")
    lines, rows = map(list, zip(*head, strict=True))
    if len({len(row) for row in rows[-3:]}) == 3 and n_steps(rows) >= max(3, len(rows) - 4):
        raise InputError(
            "it holds one triangle of a matrix. Give it with covariance=True and n_samples=, the "
            "number of rows behind it (--covariance --samples N)."
        )
    top, stop = _first_table(lines, rows)
    lines, rows = lines[:stop], rows[:stop]
    top = _count_above(rows, top)
    first, notes = rows[top], []
    if top:
        title = " ".join(rows[0]).strip()[:40]
        notes.append(f"Skipped {top} line(s) above the table, starting with {title!r}.")
    if delimiter == " " and first[0] == "#" and len(first) > len(rows[-1]):
        first = rows[top] = first[1:]  # as NumPy writes a header
    if _is_header(first, rows[top + 1 :]) or (is_comment(first) and not is_comment(rows[-1])):
        layout = _under_header(lines[top:], rows[top:])
    else:
        names = default_names(min(max(map(extent, rows[top:])), len(first)))
        note = f"Line {lines[top]} holds data, not names, so the columns are called x0, x1, ..."
        layout = Layout(names + ("",) * (len(first) - len(names)), lines[top], (note,))
    data = rows[bisect_left(lines, layout.first_line) :]
    # With semicolons, a point in the first column alone may be an identifier's.
    skip = delimiter == ";" and any(WITH_COMMA.fullmatch(x) for row in data for x in row[1:])
    decimal, doubt = _decimal_mark([cell for row in data for cell in row[skip:]], delimiter)
    notes += [*layout.notes, *(doubt or (_thousands(data) if decimal == "." else ()))]
    numeric = {j for row in data[:8] for j, cell in enumerate(row) if _is_value(cell)}
    return replace(layout, notes=tuple(notes), decimal=decimal, numeric=tuple(sorted(numeric)))


def _under_header(lines: list[int], rows: list[Row]) -> Layout:
    """The names that the first row gives, with any further rows of the header."""
    first, notes, n = rows[0], [], 1
    if 2 * sum(_number(cell) is not None for cell in first) > extent(first):
        notes.append(
            f"Took the numbers on line {lines[0]} as column names. If they are data, add a header."
        )
    while n < len(rows) and (
        _describes_columns(rows[n], rows[n + 1 :]) or _is_remark(rows[n], rows[-1])
    ):
        n += 1
    names = ["", *first] if _lacks_corner(first, rows[n:]) else list(first)
    levels = [names, *(row for row in rows[1:n] if len(row) == len(names))]
    unused: set[int] = set()
    if n > 1 and (stacked := stacked_names(levels)) and stacked != names:
        names = stacked
        notes.append(f"Named the columns from a header of {len(levels)} lines.")
        if prices := closing_prices([level[1:] for level in levels]):
            tickers, note = prices
            unused = {j for j in range(1, len(names)) if j - 1 not in tickers}
            names[1:] = [tickers.get(j, name) for j, name in enumerate(names[1:])]
            notes.append(note)
    else:
        for line, row in zip(lines[1:n], rows[1:n], strict=True):
            caption = next(filter(_is_word, row))[:40]
            notes.append(f"Skipped line {line}, a further header with {caption!r}.")
    if 1 < n < len(rows) - 1 and _names_index(rows[n], rows[n + 1]):
        names[0], n = rows[n][0], n + 1  # pandas gives the name of its index a line
    after = lines[n - 1] + 1 + "".join(rows[n - 1]).count("\n")
    line = lines[n] if 1 < n < len(rows) else after
    return Layout(tuple(names), line, tuple(notes), unused=frozenset(unused))


def _decimal_mark(cells: list[str], delimiter: str) -> tuple[str, list[str]]:
    """The mark that the first cells prove, or the likelier one. 1,200 and 1.200 prove nothing."""
    for mark, pattern in ((".", WITH_POINT), (",", WITH_COMMA)):
        if not all(map(MAYBE_THOUSANDS.fullmatch, filter(pattern.fullmatch, cells))):
            return mark, []
    if delimiter != ";":
        return ".", []
    if cell := next(filter(WITH_POINT.fullmatch, cells), None):
        return ".", [AS_FRACTION.format(cell)]
    # Semicolons are there to make room for decimal commas, which may first appear far down.
    return ",", []


def _thousands(rows: list[Row]) -> list[str]:
    """A note if a column has whole hundreds, and otherwise only numbers like 1.200."""
    for column in islice(zip(*rows, strict=False), THOUSANDS_COLUMNS):
        points = [*filter(WITH_POINT.fullmatch, column)]
        has_hundreds = any(len(cell) == 3 and cell.isdecimal() for cell in column)
        if points and has_hundreds and all(map(MAYBE_THOUSANDS.fullmatch, points)):
            return [AS_FRACTION.format(points[0])]
    return []


def _number(cell: str) -> float | None:
    return None if cell.casefold() in GAP_WORDS else to_number(cell.replace(",", "."))


def _is_value(cell: str) -> bool:
    return cell.casefold() in TRUTH_WORDS or _number(cell) is not None


def _is_word(cell: str) -> bool:
    return cell.casefold() not in GAP_WORDS and not _is_value(cell)


def _is_title(row: Row, width: int) -> bool:
    """Words on a line narrower than the table, or a far shorter line, as of a matrix's size."""
    return (extent(row) < width and any(map(_is_word, row))) or 2 * len(row) < width


def _names_index(row: Row, data: Row) -> bool:
    """A lone word above dates or numbers. Above labels it is a row with no answers."""
    return (
        extent(row) == 1
        and _is_word(row[0])
        and not any(map(str.isdigit, row[0]))
        and data[0][:1].isdigit()
    )


def _is_remark(row: Row, data: Row) -> bool:
    """A comment under the header, such as QIIME's line of types."""
    return is_comment(row) and not is_comment(data) and not any(map(_is_value, row))


def _first_table(lines: list[int], rows: list[Row]) -> tuple[int, int]:
    """Where the comments and the prose end, and where another table may begin."""
    top = next((i for i, row in enumerate(rows) if not is_comment(row)), 0)
    if start := next((i for i in range(top, len(rows)) if _is_numbers(rows[i])), 0):
        top += _count_prose(lines[top : start + 1], rows[top : start + 1])
    start = next((i for i in range(top, len(rows)) if any(map(_is_value, rows[i]))), len(rows))
    breaks = (i for i in range(start + 3, len(rows)) if lines[i] > lines[i - 1] + 1)
    return top, next((i for i in breaks if not any(map(_is_value, rows[i]))), len(rows))


def _count_above(rows: list[Row], top: int) -> int:
    """The number of rows before the header, or the data. The first `top` are comments or prose."""
    first = top + _count_titles(rows[top:])
    row, above = rows[first], rows[first - 1]
    is_repeated = len({*row[: extent(row)]}) < extent(row) and not any(map(_is_value, row + above))
    if first > top and is_repeated and len(above) == len(row) and sum(map(bool, above)) > 1:
        return first - 1  # merged cells, which name groups of columns
    for i, comment in enumerate(rows[:top]):  # the header may look like one
        is_wide = extent(comment[comment[0] == "#" and len(comment) > len(row) :]) >= extent(row)
        is_heading = FEATURE_NAME.fullmatch(comment[0]) or SAMPLE_HEADING.fullmatch(comment[0])
        is_needed = any(map(_is_value, row)) and extent(comment) <= len(row) + (comment[0] == "#")
        if (
            is_wide
            and (is_heading or is_needed)
            and is_comment(comment)
            and not comment[0].startswith("!")
        ):
            return i
    return first


def _is_numbers(row: Row) -> bool:
    return 2 * sum(map(_is_value, row)) > sum(map(_is_word, row))


def _count_prose(lines: list[int], rows: list[Row]) -> int:
    """The lines of any width before an empty one, if the last rows are a header and numbers."""
    ends = [line + "".join(row).count("\n") for line, row in zip(lines, rows, strict=True)]
    cut = next((i for i in range(len(rows) - 2, 0, -1) if lines[i] > ends[i - 1] + 1), 0)
    has_table = any(len(a) == len(b) and any(map(_is_value, b)) for a, b in pairwise(rows[:cut]))
    if not cut or has_table or lines[-1] > ends[-2] + 1:
        return 0
    text, header, data = rows[cut - 1], rows[-2], rows[-1]
    is_prose = extent(text) != extent(data) or "".join(text).endswith(".")
    is_header = extent(header) + 1 >= extent(data) and not any(map(_is_value, header))
    return cut if is_prose and is_header and any(map(_is_word, header[1:])) else 0


def _count_titles(rows: list[Row]) -> int:
    width = median_high(map(extent, rows[len(rows) // 2 :]))
    top = next(i for i, row in enumerate(rows) if not _is_title(row, width))
    is_short_header = top and any(map(_is_value, rows[top])) and 2 * extent(rows[top - 1]) > width
    return top - 1 if is_short_header else top


def _is_header(row: Row, below: list[Row]) -> bool:
    if not any(map(_is_value, row)):
        return any(map(_is_word, row))
    words = [column for column, cell in enumerate(row) if _is_word(cell)]
    numbers = [number for number in map(_number, row) if number is not None]
    if any(_is_value(other[j]) for other in below for j in words if j < len(other)):
        return True
    # Numbers can be names too: positions, years, the identifiers of genes and samples.
    is_corner = not row[0] or FEATURE_NAME.fullmatch(row[0]) or SAMPLE_HEADING.fullmatch(row[0])
    labels = {other[0] for other in below if _is_word(other[0])}.difference(row[:1])
    if is_corner and len(labels) == len(below) > 0 and len(set(row)) == len(row):
        return True
    if len(set(numbers)) < len(numbers) or not all(number.is_integer() for number in numbers):
        return False
    if words or len(numbers) < 2:
        return bool(words and numbers)
    seen = [number for other in below[:8] for number in map(_number, other) if number is not None]
    if sum(not number.is_integer() for number in seen) > 0.75 * len(seen):
        return True
    counts_up = len(set(np.diff(numbers))) == 1 and numbers[1] > numbers[0]
    return counts_up and (len(numbers) >= 6 or (not row[0] and numbers[0] == 0))


def _describes_columns(row: Row, below: list[Row]) -> bool:
    """Units or a survey's questions: words that never recur, mostly above numbers or levels."""
    if any(map(_is_value, row)):
        return False
    n_unlike = 0
    for j in (j for j, cell in enumerate(row) if _is_word(cell)):
        column = [other[j] for other in below if j < len(other)]
        if not column or row[j] in column:
            return False
        is_numbers = 2 * sum(map(_is_word, column)) < len(column)
        n_unlike += is_numbers or 4 * len(set(column)) <= len(column)
    return n_unlike > max(1, extent(row) / 2)


def _lacks_corner(header: Row, below: list[Row]) -> bool:
    """R's write.table gives its column of distinct row names no header cell."""
    labels = [row[0] for row in below]
    return (
        len(set(labels)) == len(labels) > 0
        and all(label.isdecimal() or _number(label) is None for label in labels)
        and 2 * sum(len(row) == len(header) + 1 for row in below) > len(below)
        and max(map(extent, below)) == extent(header) + 1
    )
