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
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Layout:
    """The column names, with "" for a missing one, the data's first line and its decimal mark."""

    names: tuple[str, ...]
    first_line: int
    decimal: str | None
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


def find_layout(head: list[tuple[int, Row]]) -> Layout:
    """Tell the title from the header from the data, given the first rows."""
    if not head:
        raise InputError("it is empty. Export the data again.")
    top = _count_titles([row for _, row in head])
    line, first = head[top]
    below = [row for _, row in head[top + 1 :]]
    notes = []
    if top:
        title = " ".join(head[0][1]).strip()[:40]
        notes.append(f"Skipped {top} line(s) above the table, starting with {title!r}.")
    if not _is_header(first, below):
        notes.append(f"Line {line} holds data, not names, so the columns are called x0, x1, ...")
        width = max(map(extent, [first, *below]))
        names = default_names(min(width, len(first)))
        names += ("",) * (len(first) - len(names))
        return Layout(names, line, _decimal_mark([first, *below]), tuple(notes))
    if 2 * sum(_number(cell) is not None for cell in first) > extent(first):
        notes.append(
            f"Took the numbers on line {line} as column names. If they are data, add a header."
        )
    header = ("", *first) if _lacks_corner(first, below) else tuple(first)
    return Layout(header, line + 1 + "".join(first).count("\n"), _decimal_mark(below), tuple(notes))


def _decimal_mark(rows: list[Row]) -> str | None:
    """The mark that the first rows prove. 1,200 proves nothing."""
    cells = [cell for row in rows for cell in row]
    if any(map(WITH_POINT.fullmatch, cells)):
        return "."
    with_comma = filter(WITH_COMMA.fullmatch, cells)
    return None if all(map(MAYBE_THOUSANDS.fullmatch, with_comma)) else ","


def _number(cell: str) -> float | None:
    return None if cell.casefold() in GAP_WORDS else to_number(cell.replace(",", "."))


def _is_value(cell: str) -> bool:
    return cell.casefold() in TRUTH_WORDS or _number(cell) is not None


def _is_word(cell: str) -> bool:
    return cell.casefold() not in GAP_WORDS and not _is_value(cell)


def _count_titles(rows: list[Row]) -> int:
    """Titles are the leading rows of words that are narrower than the table."""
    width = median_high(map(extent, rows[len(rows) // 2 :]))
    top = next(
        i for i, row in enumerate(rows) if extent(row) >= width or not any(map(_is_word, row))
    )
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


def _lacks_corner(header: Row, below: list[Row]) -> bool:
    """R's write.table gives its column of distinct row names no header cell."""
    labels = [row[0] for row in below]
    return (
        len(set(labels)) == len(labels) > 0
        and all(label.isdecimal() or _number(label) is None for label in labels)
        and 2 * sum(len(row) == len(header) + 1 for row in below) > len(below)
        and max(map(extent, below)) == extent(header) + 1
    )
