"""Find the title, the header and the first data row of a text file or a sheet."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median_high

import numpy as np

from condgraph.core.arrays import Integers
from condgraph.core.errors import InputError, quoted
from condgraph.data.cells import GAP_WORDS, TRUTH_WORDS, to_number
from condgraph.data.table import Table, default_names

Row = list[str]

HEAD_ROWS, HEAD_CELLS = 200, 20_000
WITH_POINT = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")
WITH_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")


@dataclass(frozen=True)
class Layout:
    """The column names, with "" for a missing one, the data's first line and its decimal mark."""

    names: tuple[str, ...]
    first_line: int
    decimal: str
    notes: tuple[str, ...]

    def apply(self, body: Table, lines: Integers, n_empty: int) -> Table:
        """Name the columns of the data rows, and drop those with neither a name nor a value."""
        kept = [j for j, name in enumerate(self.names) if name or _has_values(body, j)]
        names = [self.names[j] or (f"x{j}" if j != kept[0] else "") for j in kept]
        notes = list(self.notes)
        if unnamed := [f"x{j}" for j in kept[1:] if not self.names[j]]:
            notes.append(f"Columns with no name in the header are called {quoted(unnamed)}.")
        if n_empty:
            notes.append(f"Skipped {n_empty:,} empty line(s) among the data.")
        return replace(
            body,
            names=tuple(names),
            numbers=body.numbers if len(kept) == len(self.names) else body.numbers[:, kept],
            unparsed={new: body.unparsed[j] for new, j in enumerate(kept) if j in body.unparsed},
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


def first_rows(rows: Iterable[tuple[int, Row]]) -> list[tuple[int, Row]]:
    """Enough of the numbered rows that are not blank to see the layout."""
    head, n_cells = [], 0
    for line, row in rows:
        if any(row):
            head.append((line, row))
            n_cells += len(row)
        if len(head) == HEAD_ROWS or (n_cells > HEAD_CELLS and len(head) >= 8):
            break
    return head


def find_layout(head: list[tuple[int, Row]], delimiter: str = "") -> Layout:
    """Tell the title from the header from the data, given the first rows."""
    if not head:
        raise InputError("it is empty. Export the data again.")
    lines, rows = map(list, zip(*head, strict=True))
    top = _count_titles(rows)
    line, first, below = lines[top], rows[top], rows[top + 1 :]
    notes = []
    if top:
        title = " ".join(rows[0]).strip()[:40]
        notes.append(f"Skipped {top} line(s) above the table, starting with {title!r}.")
    if _is_header(first, below):
        if 2 * sum(_number(cell) is not None for cell in first) > extent(first):
            notes.append(
                f"Took the numbers on line {line} as column names. If they are data, add a header."
            )
        line += 1 + "".join(first).count("\n")
        while below and _describes_columns(below[0], below[1:]):
            caption = next(filter(_is_word, below[0]))[:40]
            notes.append(f"Skipped line {lines[-len(below)]}, a further header with {caption!r}.")
            del below[0]
            line = lines[-len(below)]
        names = ("", *first) if _lacks_corner(first, below) else tuple(first)
    else:
        notes.append(f"Line {line} holds data, not names, so the columns are called x0, x1, ...")
        below = rows[top:]
        names = default_names(min(max(map(extent, below)), len(first)))
        names += ("",) * (len(first) - len(names))
    decimal, doubt = _decimal_mark([cell for row in below for cell in row], delimiter)
    return Layout(names, line, decimal, (*notes, *doubt))


def _decimal_mark(cells: list[str], delimiter: str) -> tuple[str, list[str]]:
    """The mark that the first cells prove, or the likelier one. 1,200 and 1.200 prove nothing."""
    for mark, pattern in ((".", WITH_POINT), (",", WITH_COMMA)):
        if not all(map(MAYBE_THOUSANDS.fullmatch, filter(pattern.fullmatch, cells))):
            return mark, []
    if delimiter != ";":
        return ".", []
    if cell := next(filter(WITH_POINT.fullmatch, cells), None):
        return ".", [f"Read {cell} as a fraction. If the point separates thousands, remove it."]
    # Semicolons are there to make room for decimal commas, which may first appear far down.
    return ",", []


def _number(cell: str) -> float | None:
    return None if cell.casefold() in GAP_WORDS else to_number(cell.replace(",", "."))


def _is_value(cell: str) -> bool:
    return cell.casefold() in TRUTH_WORDS or _number(cell) is not None


def _is_word(cell: str) -> bool:
    return cell.casefold() not in GAP_WORDS and not _is_value(cell)


def _is_title(row: Row, width: int) -> bool:
    """Words on a line narrower than the table, or a far shorter line, as of a matrix's size."""
    return (extent(row) < width and any(map(_is_word, row))) or 2 * len(row) < width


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
    # Numbers can be names too: positions, years, gene identifiers.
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
