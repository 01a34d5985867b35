"""Check that the lines of delimited text all have the table's width.

pandas would pad a short line with gaps, and so hide cells that slid into the wrong column.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import TextIO

import numpy as np

from condgraph.core.arrays import Integers
from condgraph.core.errors import InputError
from condgraph.data.layout import Layout, Row, extent
from condgraph.data.table import block_rows

Lines = Iterator[tuple[int, str]]

PIECE_CHARACTERS = 2**16


@dataclass
class Block:
    """Rows of equal width in UTF-8, the line on which each starts, and the empty lines skipped."""

    body: io.BytesIO = field(default_factory=io.BytesIO)
    lines: list[Integers] = field(default_factory=lambda: [np.arange(0)])
    empty_lines: list[int] = field(default_factory=list)
    n_rows: int = 0

    def add(self, rows: bytes, lines: Integers) -> None:
        self.body.write(rows)
        self.lines.append(lines)
        self.n_rows += len(lines)


def split_row(number: int, line: str, following: Lines, delimiter: str) -> Row:
    """The cells of the row that starts on this line. A quoted cell may use up more lines."""

    def row_lines() -> Iterator[str]:
        yield line
        for _, continuation in following:
            yield continuation
        raise csv.Error("the file ends inside it")

    try:
        return next(csv.reader(row_lines(), delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(
            f"a cell on line {number} never ends ({error}). Look for an unclosed quote."
        ) from error


def checked_blocks(
    text: TextIO, delimiter: str, layout: Layout, block_cells: int | None
) -> Iterator[Block]:
    """The data rows of the text, which is at its start. Only a first block can be empty."""
    for _ in range(layout.first_line - 1):
        text.readline()
    block, number, is_first = Block(), layout.first_line, True
    while piece := text.read(PIECE_CHARACTERS) + text.readline():
        body = piece.encode()
        if n_lines := _count_if_regular(body, delimiter.encode(), len(layout.names)):
            block.add(body, np.arange(number, number + n_lines))
            number += n_lines
        else:
            number = _add_line_by_line(block, piece, text, number, delimiter, layout)
        if block_cells and block.n_rows >= block_rows(block_cells, len(layout.names)):
            yield block
            block, is_first = Block(), False
    if block.n_rows or is_first:
        yield block


def _count_if_regular(body: bytes, delimiter: bytes, width: int) -> int:
    """The number of lines if each is plainly one full row, and otherwise 0."""
    others = bytes(range(256)).translate(None, delimiter + b'"\n')
    # Quotes vanish from the skeleton unless there is a delimiter or a line end between them.
    skeleton = body.translate(None, others).replace(b'""', b"")
    n_lines = len(skeleton) // width
    if not body.endswith(b"\n") or skeleton != (delimiter * (width - 1) + b"\n") * n_lines:
        return 0
    has_empty_line = re.search(b'\n[ \t"' + delimiter + b"]*\n", b"\n" + body)
    is_aligned = delimiter == b" " and (b"  " in body or b"\n " in b"\n" + body)
    return 0 if has_empty_line or is_aligned else n_lines


def _add_line_by_line(
    block: Block, piece: str, rest: TextIO, first: int, delimiter: str, layout: Layout
) -> int:
    """Add the rows that start in this piece of the text, and return the next line's number."""
    width, named_width = len(layout.names), extent(layout.names)
    stop = first + piece.count("\n") + (not piece.endswith("\n"))
    lines = enumerate(chain(io.StringIO(piece), iter(rest.readline, "")), start=first)
    kept, numbers, after = [], [], first
    while after < stop:
        number, line = next(lines)
        row = split_row(number, line, lines, delimiter)
        content = "".join(row)
        after = number + 1 + content.count("\n")
        if not content.strip():
            block.empty_lines.append(number)
            continue
        if len(row) < named_width or "".join(row[width:]).strip():
            raise InputError(
                f"line {number} has {len(row)} cell(s) where the table has {named_width}: "
                f"{line.strip()[:40]!r}. Give it one cell per column, quote any cell that "
                f"contains {delimiter!r}, or delete the line if it is not data."
            )
        if len(row) != width or "\n" in content:
            quoted = ['"' + cell.replace('"', '""') + '"' for cell in row[:width]]
            line = delimiter.join(quoted + ['""'] * (width - len(row))) + "\n"
        kept.append(line)
        numbers.append(number)
    block.add("".join(kept).encode(), np.array(numbers, dtype=np.intp))
    return after
