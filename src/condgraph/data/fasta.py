"""Read a FASTA alignment with Biopython, as strings or as a table with a letter in each cell."""

import io
import string
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from condgraph.core.errors import InputError
from condgraph.data.table import Cells, Table, from_array
from condgraph.data.text import unzipped

WITH_INSERTIONS = (".a2m", ".a3m")
FASTA = (".fasta", ".fa", ".fas", ".faa", ".fna", ".afa", ".mfa", *WITH_INSERTIONS)


def read_fasta(path: Path) -> list[str]:
    """The sequences, without the insertions that A2M and A3M write in lower case."""
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    with path.open("rb") as file, io.TextIOWrapper(unzipped(file), "utf-8-sig", "replace") as text:
        rows = [sequence for _, sequence in SimpleFastaParser(text)]
    if not rows:
        raise InputError("it is not FASTA. Put a line that starts with > before each sequence.")
    if path.name.lower().removesuffix(".gz").endswith(WITH_INSERTIONS):
        insertions = str.maketrans("", "", "." + string.ascii_lowercase)
        return [row.translate(insertions) for row in rows]
    return rows


def read_fasta_table(path: Path, _: int | None) -> Iterator[Table]:
    letters = letters_of([row.upper().replace(".", "-") for row in read_fasta(path)])
    yield replace(from_array(letters.astype(object)), names=position_names(letters.shape[1]))


def letters_of(rows: Sequence[str]) -> Cells:
    """Strings of one length as an array with a column per position."""
    length = len(rows[0]) if rows else 0
    for number, row in enumerate(rows, 1):
        if len(row) != length:
            raise InputError(
                f"Sequence {number:,} has length {len(row):,}, and the first has {length:,}. "
                "Align them first, with '-' for a gap."
            )
    text = "".join(rows).encode("utf-32-le", errors="replace")
    return np.frombuffer(text, "<U1").reshape(len(rows), length)


def position_names(length: int) -> tuple[str, ...]:
    return tuple(f"pos{j + 1}" for j in range(length))
