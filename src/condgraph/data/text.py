"""Read delimited text as people and spreadsheets save it."""

import gzip
import io
import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import BinaryIO, TextIO, cast

import numpy as np

from condgraph.core.errors import InputError
from condgraph.data.layout import find_layout, first_rows
from condgraph.data.lines import checked_blocks, split_row
from condgraph.data.parsing import parse_block
from condgraph.data.table import Table

GZIP_SIGNATURE = b"\x1f\x8b"
# A table of numbers has too few letters to tell one legacy code page from another.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
DELIMITERS = ",;\t| "
SAMPLE_BYTES, SAMPLE_LINES, SAMPLE_CHARACTERS = 2**23, 60, 10_000
LINE_START = re.compile(rf"(?:[^{DELIMITERS}\n]*[{DELIMITERS}]+){{,300}}[^{DELIMITERS}\n]*")


def unzipped(file: io.BufferedReader) -> BinaryIO:
    """The contents of a file, whether or not it is gzipped."""
    return cast(BinaryIO, gzip.open(file) if file.peek(2).startswith(GZIP_SIGNATURE) else file)


def read_text(file: io.BufferedReader, block_cells: int | None) -> Iterator[Table]:
    """Find the encoding, the delimiter and the header, then let pandas parse the rows."""
    source = unzipped(file)
    # The start is read several times. A pipe cannot go back, and gzip only by starting again.
    if not file.seekable() or (source is not file and not block_cells):
        source = io.BytesIO(source.read())
    encoding = _encoding(_start(source))
    with io.TextIOWrapper(source, encoding) as text:
        try:
            for table in _tables(text, block_cells):
                if encoding == "cp1252":
                    note = "Read the text as Windows-1252. If names look wrong, save it as UTF-8."
                    table = replace(table, notes=(note, *table.notes))
                yield table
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


def _delimiter(lines: Iterable[str]) -> str:
    from clevercsv import Detector

    sample = ""
    for line in islice(filter(str.strip, lines), SAMPLE_LINES):
        if len(sample) < SAMPLE_CHARACTERS and (start := LINE_START.match(line)):
            sample += start[0] + "\n"  # detection is slow, and a wide line's start is enough
    dialect = Detector().detect(sample, delimiters=DELIMITERS)
    if dialect is None:
        raise InputError(
            "it is not clear what separates the columns. Save it with the same number of "
            "commas, semicolons or tabs on every line."
        )
    return dialect.delimiter or ","


def _tables(text: TextIO, block_cells: int | None) -> Iterator[Table]:
    text.seek(0)
    delimiter = _delimiter(text)
    text.seek(0)
    lines = enumerate(text, start=1)
    head = first_rows(
        (number, [cell.strip() for cell in split_row(number, line, lines, delimiter)])
        for number, line in lines
    )
    layout = find_layout(head, delimiter)
    text.seek(0)
    for block in checked_blocks(text, delimiter, layout, block_cells):
        line_numbers = np.concatenate(block.lines)
        n_empty = bisect(block.empty_lines, line_numbers.max(initial=0))
        yield layout.apply(parse_block(block, delimiter, layout), line_numbers, n_empty)
