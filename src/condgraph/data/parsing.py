"""Let pandas parse rows of text that have been checked."""

import io
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from condgraph.data.cells import GAP_WORDS
from condgraph.data.frames import from_pandas
from condgraph.data.layout import Layout
from condgraph.data.lines import Block
from condgraph.data.table import Table

WIDE_COLUMNS = 300


def parse_block(block: Block, delimiter: str, layout: Layout) -> Table:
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
    with block.body, warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        if width > max(WIDE_COLUMNS, block.n_rows):
            with suppress(ValueError):  # there is text beyond the first column
                return _wide_numbers(block, width, options)
        # Reading in pieces saves memory, but takes time for every column of every piece.
        return _columns(block.body, width, options | {"low_memory": block.n_rows > width})


def _columns(text: io.BytesIO, width: int, options: dict[str, Any]) -> Table:
    text.seek(0)
    frame = pd.read_csv(text, names=range(width), **options)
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
    return replace(table, numbers=np.hstack([table.numbers, numbers]))
