"""Read delimited text as people and spreadsheets save it."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from condgraph.core.arrays import Integers
from condgraph.core.errors import InputError
from condgraph.data.cells import GAP_WORDS
from condgraph.data.layout import Layout, Row, extent, find_layout, first_rows
from condgraph.data.table import Table, from_pandas

Lines = Iterator[tuple[int, str]]

# A table of numbers has too few letters to tell one legacy code page from another.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
DELIMITERS = [",", ";", "\t", "|", " "]
SAMPLE_LINES, SAMPLE_CHARACTERS = 60, 20_000
WITH_POINT = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")
WITH_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_text(contents: bytes) -> Table:
    """Find the encoding, the delimiter and the header, then let pandas parse the rows."""
    encoding = _encoding(contents)
    delimiter = _delimiter(_lines(contents, encoding))
    lines = _lines(contents, encoding)
    head = first_rows(
        (number, [cell.strip() for cell in _split(number, line, lines, delimiter)])
        for number, line in lines
    )
    layout = find_layout(head)
    cells = [cell for number, row in head if number >= layout.first_line for cell in row]
    proves_comma = any(WITH_COMMA.fullmatch(c) and not MAYBE_THOUSANDS.fullmatch(c) for c in cells)
    has_point = any(map(WITH_POINT.fullmatch, cells))
    decimal = "," if proves_comma and not has_point else "."

    body, line_numbers, empty_lines = _data_rows(_lines(contents, encoding), delimiter, layout)
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(
            body,
            sep=delimiter,
            names=range(len(layout.names)),
            decimal=decimal,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[*GAP_WORDS, *map(str.upper, GAP_WORDS), "NaN"],
        )
    body.close()
    # Words that pandas took for booleans get the same note as any other yes or no.
    for column in frame.select_dtypes(bool):
        frame[column] = frame[column].astype(str)
    table = layout.apply(from_pandas(frame), line_numbers, empty_lines)
    if encoding == "cp1252":
        note = "Read the text as Windows-1252. If names look wrong, save the file as UTF-8."
        table = replace(table, notes=(note, *table.notes))
    return replace(table, decimal_comma=decimal == "," or (delimiter == ";" and not has_point))


def _encoding(contents: bytes) -> str:
    from charset_normalizer import from_bytes

    # Digits and separators are not prose, and scoring them as prose rejects valid UTF-8. With
    # one character to score, the first encoding that decodes the whole file wins.
    match = from_bytes(
        contents,
        steps=1,
        chunk_size=1,
        threshold=np.inf,
        cp_isolation=ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in str(match):
        raise InputError(
            "it is not text in UTF-8, UTF-16 or Windows-1252. Export the table as UTF-8 CSV, "
            "or as an .xlsx or .parquet file with that extension."
        )
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


def _lines(contents: bytes, encoding: str) -> Lines:
    return enumerate(io.TextIOWrapper(io.BytesIO(contents), encoding), start=1)


def _delimiter(lines: Lines) -> str:
    from clevercsv import Detector

    sample = ""
    for line in islice((line for _, line in lines if line.strip()), SAMPLE_LINES):
        sample += line
        if len(sample) - len(line) > SAMPLE_CHARACTERS:
            break
    dialect = Detector().detect(sample, delimiters=DELIMITERS)
    if dialect is None:
        raise InputError(
            "it is not clear what separates the columns. Save it with the same number of "
            "commas, semicolons or tabs on every line."
        )
    return dialect.delimiter or ","


def _split(number: int, line: str, following: Lines, delimiter: str) -> Row:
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


def _data_rows(
    lines: Lines, delimiter: str, layout: Layout
) -> tuple[io.BytesIO, Integers, list[int]]:
    """The rows that are not blank, all of one width, their line numbers and the blank ones.

    pandas would pad a short line with gaps, and so hide cells that slid into the wrong column.
    """
    width, blank = len(layout.names), delimiter + " \t\n"
    named_width = extent(layout.names)
    body, numbers, empty = io.BytesIO(), [], []
    for number, line in lines:
        if number < layout.first_line or not line.strip(blank):
            empty.append(number)
            continue
        if '"' in line or delimiter == " " or line.count(delimiter) != width - 1:
            row = _split(number, line, lines, delimiter)
            content = "".join(row)
            if not content.strip():
                empty.append(number)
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
        body.write(line.encode())
        numbers.append(number)
    body.seek(0)
    return body, np.array(numbers, dtype=np.intp), empty
