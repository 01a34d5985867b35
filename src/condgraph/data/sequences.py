"""Aligned sequences: reading them as coded letters, and weighting their near-copies."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError, quoted
from condgraph.data.cells import GAP_WORDS, as_label, distinct_cells
from condgraph.data.fasta import FASTA, letters_of, position_names, read_fasta
from condgraph.data.files import by_library, extension, reading
from condgraph.data.sources import as_table
from condgraph.data.table import Table
from condgraph.runtime.progress import report

GAP = "-"
IDENTITY = 0.8  # the usual share of positions at which near-copies agree
_ALPHABETS = ("ACGT", "ACGU", "ACDEFGHIKLMNPQRSTVWY")
_MOSTLY = 0.95  # of the letters; the rest are codes for an ambiguous one
_COMPARED_ROWS = 256  # at a time


class Alignment(NamedTuple):
    codes: Integers  # a row per sequence, of positions in `letters`
    letters: tuple[str, ...]
    names: tuple[str, ...]  # of the positions


def as_alignment(data: Any) -> Alignment:
    """Read a FASTA file, strings of one length, or a table with a letter or a code in each cell."""
    if isinstance(data, str | os.PathLike) and extension(Path(data)) in FASTA:
        with (
            reading(path := Path(data)),
            path.expanduser().open("rb"),
            by_library("FASTA", "fasta"),
        ):
            data = read_fasta(path.expanduser())
    is_flat = isinstance(data, list | tuple) or getattr(data, "ndim", None) == 1
    if is_flat and all(isinstance(row, str) for row in data):
        cells, spellings, names = _from_strings(list(data))
    else:
        cells, spellings, names = _from_table(as_table(data))
    if min(cells.shape) < 3:
        raise InputError(
            f"The alignment's sequences and positions number {len(cells):,} and {len(names):,}. "
            "Give at least 3 of each, with a row per sequence."
        )
    read = [GAP if text.casefold() in GAP_WORDS else text.upper() for text in spellings]
    counts = pd.Series(np.bincount(cells.ravel(), minlength=len(read))).groupby(read).sum()
    if alphabet := standard_alphabet(counts.to_dict()):
        read = [letter if letter in alphabet else GAP for letter in read]
    letters, codes = np.unique(read, return_inverse=True)
    return Alignment(codes[cells], tuple(letters.tolist()), names)


def standard_alphabet(counts: Mapping[Any, int]) -> frozenset[str]:
    """The bases or the amino acids, if all of them occur and little else does. Otherwise empty."""
    total = sum(counts.values()) - counts.get(GAP, 0)
    for alphabet in _ALPHABETS:
        seen = [counts.get(letter, 0) for letter in alphabet]
        if min(seen) > 0 and sum(seen) >= _MOSTLY * total:
            return frozenset(alphabet)
    return frozenset()


def sequence_weights(codes: Integers, identity: float = IDENTITY) -> Floats:
    """For each row, 1 over the number of rows that agree with it in this share of the columns."""
    n_rows, n_columns = codes.shape
    columns = np.ascontiguousarray(codes.T, np.min_scalar_type(codes.max()))
    least, copies = int(np.ceil(identity * n_columns - 1e-9)), np.zeros(n_rows)
    for start in range(0, n_rows, _COMPARED_ROWS):
        report("Comparing the sequences", (start / n_rows) ** 2)
        stop = min(start + _COMPARED_ROWS, n_rows)
        matches = np.zeros((stop - start, stop), np.min_scalar_type(n_columns))
        for column in columns:
            matches += (column[start:stop, np.newaxis] == column[:stop]).view(np.uint8)
        is_near = matches >= least
        copies[start:stop] += is_near.sum(axis=1)
        copies[:start] += is_near[:, :start].sum(axis=0)
    return 1 / copies


def _from_strings(rows: Sequence[str]) -> tuple[Integers, list[str], tuple[str, ...]]:
    letters = letters_of(rows)
    cells, distinct = pd.factorize(letters.view("<u4").ravel())
    spellings = [chr(x).strip() for x in distinct]
    return cells.reshape(letters.shape), spellings, position_names(letters.shape[1])


def _from_table(table: Table) -> tuple[Integers, list[str], tuple[str, ...]]:
    """Columns before the first one of letters name the sequences, and are left out."""
    columns = [_spelled(table, j) for j in range(len(table.names))]
    words = [[x for x in texts if x.casefold() not in GAP_WORDS] for _, texts in columns]
    has_letters = [any(len(x) == 1 and not x.isdigit() for x in own) for own in words]
    first = 0
    while any(has_letters) and words[first] and not has_letters[first]:
        first += 1
    for name, own in zip(table.names[first:], words[first:], strict=True):
        if wrong := [x for x in own if len(x) > 1 and not x.isdigit()]:
            raise InputError(
                f"Column {name!r} holds {quoted([wrong[0][:20]])}. Give a letter or a whole number "
                "in each cell, a list of whole sequences, or a file whose name ends in .fasta."
            )
    names = table.names[first:]
    if repeated := pd.Index(names)[pd.Index(names).duplicated()].tolist():
        raise InputError(
            f"Column {repeated[0]!r} is repeated. Give each position a name of its own, in a "
            "header row if this is a file."
        )
    cells = np.empty((len(table.numbers), len(names)), np.intp)
    spellings: list[str] = []
    for j, (places, texts) in enumerate(columns[first:]):
        cells[:, j] = places + len(spellings)
        spellings += texts
    return cells, spellings, names


def _spelled(table: Table, column: int) -> tuple[Integers, list[str]]:
    """Each cell's position among the column's distinct texts, and those texts."""
    places, distinct = distinct_cells(table.cells(column))
    labels = table.labels.get(table.names[column])
    texts = [labels[int(x)] if labels else as_label(x).strip() for x in distinct]
    return places % (len(texts) + 1), texts + [""] * bool((places < 0).any())
