"""Read delimited text as people and spreadsheets save it.

Each line's width is checked before pandas parses it. pandas would pad a short line with gaps, and
so hide cells that slid into the wrong column.
"""

import csv
import gzip
import io
import re
from bisect import bisect
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain, dropwhile, islice
from typing import Any, BinaryIO, TextIO, cast

import numpy as np
import pandas as pd

from condgraph.core.arrays import Integers
from condgraph.core.errors import InputError
from condgraph.data.cells import GAP_WORDS
from condgraph.data.layout import (
    COMMENT,
    Layout,
    Row,
    end_note,
    extent,
    find_layout,
    first_rows,
    is_comment,
)
from condgraph.data.table import Table, block_rows, default_names, from_pandas
from condgraph.runtime.parallel import map_ahead

GZIP_SIGNATURE = b"\x1f\x8b"
# A table of numbers has too few letters to tell one legacy code page from another.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
DELIMITERS = ",;\t| "
SAMPLE_BYTES, SAMPLE_LINES, SAMPLE_CHARACTERS = 2**23, 60, 10_000
LINE_START = re.compile(rf"(?:[^{DELIMITERS}\n]*[{DELIMITERS}]+){{,300}}[^{DELIMITERS}\n]*")
Lines = Iterator[tuple[int, str]]

PIECE_CHARACTERS, CHUNK_CELLS = 2**16, 2**19
WIDE_COLUMNS = 300


def unzipped(file: io.BufferedReader) -> BinaryIO:
    """The contents of a file, whether or not it is gzipped."""
    return cast(BinaryIO, gzip.open(file) if file.peek(2).startswith(GZIP_SIGNATURE) else file)


def read_text(
    file: io.BufferedReader, block_cells: int | None, as_text: bool = False
) -> Iterator[Table]:
    """Find the encoding, the delimiter and the header, then let pandas parse the rows."""
    with _decoded(file, is_whole=not block_cells) as text:
        for table in _tables(text, block_cells, as_text):
            if text.encoding == "cp1252":
                note = "Read the text as Windows-1252. If names look wrong, save it as UTF-8."
                table = replace(table, notes=(note, *table.notes))
            yield table


def read_cells(file: io.BufferedReader) -> Iterator[tuple[int, Row]]:
    """Each row's line and its cells, however many it has."""
    with _decoded(file, is_whole=False) as text:
        yield from _rows(text, _delimiter(text))


@contextmanager
def _decoded(file: io.BufferedReader, is_whole: bool) -> Iterator[TextIO]:
    source = unzipped(file)
    # The start is read several times. A pipe cannot go back, and gzip only by starting again.
    if not file.seekable() or (source is not file and is_whole):
        source = io.BytesIO(source.read())
    with io.TextIOWrapper(source, _encoding(_start(source))) as text:
        try:
            yield text
        except UnicodeDecodeError as error:
            found = error.object[max(0, error.start - 20) : error.end + 20]
            raise InputError(f"its encoding changes at {found!r}. Save it as UTF-8.") from error


def _start(source: BinaryIO) -> bytes:
    """The first 8 MB or so, up to the end of a character."""
    start = source.read(SAMPLE_BYTES)
    while not start[-1:].isascii() and (more := source.read(4)):
        start += more
    return start


def _encoding(contents: bytes) -> str:
    from charset_normalizer import from_bytes

    # Digits and separators are not prose, and scoring them as prose rejects valid UTF-8. With
    # one character to score, the first encoding that decodes everything wins.
    match = from_bytes(
        contents,
        steps=1,
        chunk_size=1,
        threshold=np.inf,
        cp_isolation=ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if match is None or (b"\0" in contents and match.encoding not in ("utf_16", "utf_32")):
        raise InputError(
            "it is not text in UTF-8, UTF-16 or Windows-1252. Export the table as UTF-8 CSV, "
            "or give the file the extension of its format, such as .xlsx, .parquet or .sav."
        )
    return "utf_8_sig" if match.encoding in ("ascii", "utf_8") else match.encoding


def _delimiter(text: TextIO) -> str:
    from clevercsv import Detector

    text.seek(0)
    head = [*islice(filter(str.strip, text), SAMPLE_LINES)]
    lines = dropwhile(COMMENT.match, chain(head, filter(str.strip, text)))
    sample = ""
    for line in [*islice(lines, SAMPLE_LINES)] or head:
        if len(sample) < SAMPLE_CHARACTERS and (start := LINE_START.match(line)):
            sample += start[0] + "\n"  # detection is slow, and a wide line's start is enough
    dialect = Detector().detect(sample, delimiters=DELIMITERS)
    if dialect is None:
        raise InputError(
            "it is not clear what separates the columns. Save it with the same number of "
            "commas, semicolons or tabs on every line."
        )
    return dialect.delimiter or ","


def _rows(text: TextIO, delimiter: str) -> Iterator[tuple[int, Row]]:
    text.seek(0)
    lines = enumerate(text, start=1)
    for number, line in lines:
        yield number, [cell.strip() for cell in split_row(number, line, lines, delimiter)]


def _tables(text: TextIO, block_cells: int | None, as_text: bool) -> Iterator[Table]:
    delimiter = _delimiter(text)
    layout = find_layout(first_rows(_rows(text, delimiter)), delimiter)
    text.seek(0)

    def table(block: Block) -> Table:
        line_numbers = np.concatenate(block.lines)
        n_empty = bisect(block.empty_lines, line_numbers.max(initial=0))
        body = parse_block(block, delimiter, layout, as_text)
        return layout.apply(body, line_numbers, n_empty, block.end)

    return map_ahead(table, checked_blocks(text, delimiter, layout, block_cells))


@dataclass
class Block:
    """Rows of equal width in UTF-8, the line on which each starts, and the empty lines skipped.

    `end` is a note, if the table ends before the file does.
    """

    body: io.BytesIO = field(default_factory=io.BytesIO)
    lines: list[Integers] = field(default_factory=lambda: [np.arange(0)])
    empty_lines: list[int] = field(default_factory=list)
    n_rows: int = 0
    end: str = ""

    def add(self, rows: bytes, lines: Integers) -> None:
        self.body.write(rows)
        self.lines.append(lines)
        self.n_rows += len(lines)


def split_row(number: int, line: str, following: Lines, delimiter: str) -> Row:
    """The cells of the row that starts on this line. A quoted cell may use up more lines."""

    def row_lines() -> Iterator[str]:
        yield line
        if COMMENT.match(line):  # whose quotes need not be closed
            return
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
    while not block.end and (piece := text.read(PIECE_CHARACTERS) + text.readline()):
        body = piece.encode()
        if n_lines := _count_if_regular(body, delimiter.encode(), len(layout.names)):
            block.add(body, np.arange(number, number + n_lines))
            number += n_lines
        else:
            number = _add_line_by_line(block, piece, text, number, delimiter, layout)
        if (
            block_cells
            and not block.end
            and block.n_rows >= block_rows(block_cells, len(layout.names))
        ):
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
    rows = ((n, line, split_row(n, line, lines, delimiter)) for n, line in lines)
    ahead: deque[tuple[int, str, Row]] = deque()  # read only to see whether the table goes on

    def following() -> Iterator[Row]:
        for _, _, row in [*ahead]:
            yield [cell.strip() for cell in row]
        for entry in rows:
            ahead.append(entry)
            yield [cell.strip() for cell in entry[2]]

    numbers: list[int] = []
    kept, after = [], first
    while after < stop or ahead:
        number, line, row = ahead.popleft() if ahead else next(rows)
        content = "".join(row)
        after = number + 1 + (0 if COMMENT.match(line) else content.count("\n"))
        is_empty = not content.strip()
        is_uneven = len(row) < named_width or "".join(row[width:]).strip()
        if is_uneven and is_comment(row) and 2 * len(row) <= max(width, 2):
            continue
        if is_empty or is_uneven:
            own = [cell.strip() for cell in row]
            if (numbers or block.n_rows) and layout.ends_before(chain([own], following())):
                after_end = chain([(number, line, row)], ahead)
                block.end = end_note(*next((n, x) for n, _, x in after_end if "".join(x).strip()))
                break
        if is_empty:
            block.empty_lines.append(number)
            continue
        if is_uneven:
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


def parse_block(block: Block, delimiter: str, layout: Layout, as_text: bool) -> Table:
    """The block's columns, still without their names. Its text is released."""
    width = len(layout.names)
    options = {
        "sep": delimiter,
        "decimal": layout.decimal,
        "skipinitialspace": True,
        "skip_blank_lines": False,
        "keep_default_na": False,
        "na_values": [*GAP_WORDS, *map(str.upper, GAP_WORDS), "NaN"],
    }
    with block.body:
        if as_text:
            return _columns(block.body, width, options | {"dtype": str})
        if width > max(WIDE_COLUMNS, block.n_rows):
            with suppress(ValueError):  # there is text beyond the first column
                return _wide_numbers(block, width, options)
        return _columns(block.body, width, options)


def _columns(text: io.BytesIO, width: int, options: dict[str, Any]) -> Table:
    text.seek(0)
    # Chunks stay in the cache, but each takes time for every column. With `low_memory` pandas would
    # choose them, and warn if a column's type changes, which no thread can safely silence.
    n_rows = max(CHUNK_CELLS // width, width)
    chunks = pd.read_csv(text, names=range(width), chunksize=n_rows, low_memory=False, **options)
    with chunks:
        frame = pd.concat(chunks, ignore_index=True)
    # Words that pandas took for booleans get the same note as any other yes or no.
    for column in frame.select_dtypes(bool):
        frame[column] = frame[column].astype(str)
    return from_pandas(frame)


def _wide_numbers(block: Block, width: int, options: dict[str, Any]) -> Table:
    """Read all columns but the first as one, since pandas spends longer on a column than a cell."""
    delimiter = options["sep"].encode()
    firsts, others = io.BytesIO(), io.BytesIO()
    block.body.seek(0)
    for line in block.body:
        first, _, rest = line.removesuffix(b"\n").partition(delimiter)
        firsts.write(first + b"\n")
        others.write(rest.replace(delimiter, b"\n") + b"\n")
    with others:
        others.seek(0)
        cells = pd.read_csv(others, names=[0], dtype=np.float64, **options).to_numpy()
    numbers = cells.reshape(block.n_rows, width - 1)
    table = _columns(firsts, 1, options)
    return replace(table, names=default_names(width), numbers=np.hstack([table.numbers, numbers]))
