"""Read a file that is too tall for memory, a block of rows at a time."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError
from condgraph.data import rows
from condgraph.data.cells import MissingValues, as_label, code_levels, is_one_word
from condgraph.data.files import read_blocks
from condgraph.data.hints import MISSING_CODES, notes_on_codes
from condgraph.data.kinds import column_kinds, declared_kinds
from condgraph.data.observations import as_dataset
from condgraph.data.orientation import sign_of_transposing
from condgraph.data.rows import Term, column_names, design_matrix, read_terms, read_terms_like
from condgraph.data.table import Table
from condgraph.data.variables import Reading, read_variables
from condgraph.runtime import progress

BLOCK_CELLS = 2_500_000


def stream(path: str | os.PathLike[str], **options: Any) -> Iterator[Dataset]:
    """Read a file as `as_dataset` does, in consecutive blocks of about 20 MB.

    The first block decides the names, kinds, labels and notes of them all. A later value that
    contradicts it is an InputError. Text, Parquet and .npy files are read a block at a time, and
    other formats make one block.

    Parameters
    ----------
    path : str or path
    **options
        Those of `as_dataset`, without `transpose`, `metadata`, `subjects`, `time` and `groups`.

    Yields
    ------
    Dataset

    Raises
    ------
    InputError
        As `as_dataset` does, and if a later block does not fit the first one's columns.

    Examples
    --------
    >>> np.save(path := getfixture("tmp_path") / "data.npy", np.ones((5, 2)))
    >>> sum(len(block.values) for block in stream(path))
    5
    """
    if options.get("transpose"):
        raise InputError("A transposed table cannot be read in blocks of rows. Use as_dataset.")
    if any(options.get(name) is not None for name in ("subjects", "time", "groups")):
        raise InputError("Subjects, time and groups are coded on the whole table. Use as_dataset.")
    if options.get("metadata") is not None:
        raise InputError("A sample sheet is joined to the whole table. Use as_dataset.")
    tables = read_blocks(Path(path), BLOCK_CELLS)
    table = next(tables)
    arrays = {
        option: options[option]
        for option in ("weights", "exposure", "covariates")
        if column_names(table, option, options.get(option)) is None
    }

    def options_for(table: Table) -> dict[str, Any]:
        block = slice(table.first_row, table.first_row + len(table.numbers))
        return options | {option: given[block] for option, given in arrays.items()}

    template = _Template(table, options_for(table))
    yield template.first
    for table in tables:
        yield template.read(table, options_for(table))
    for option, given in arrays.items():
        if len(given) > (n_rows := table.first_row + len(table.numbers)):
            raise InputError(f"{option} has {len(given):,} rows. Give one for each of {n_rows:,}.")


def seems_transposed(path: str | os.PathLike[str]) -> bool:
    """Whether the first rows of a file look like variables."""
    return sign_of_transposing(next(read_blocks(Path(path), BLOCK_CELLS // 10))) is not None


class TextColumnError(Exception):
    """A `NumericFile` has met a column of labels, whose levels only the whole table can give."""


class NumericFile:
    """The numbers in a file, by blocks of rows. Unlike `stream`, it leaves their kinds open.

    `head` is the first block, which decides what columns are variables. With `categories`, text
    raises a TextColumnError and not the InputError that `as_dataset` would give.
    """

    def __init__(self, path: str | os.PathLike[str], categories: bool, **options: Any) -> None:
        self._path, table = Path(path), next(read_blocks(Path(path), BLOCK_CELLS))
        self.head = head = as_dataset(table, categories=categories, **options)
        self._header, self._columns = table.names, [table.names.index(name) for name in head.names]
        missing = MissingValues.including(options.get("missing_values"))
        self._reading = Reading(missing, categories, kinds={}, wanted=set(table.names))

    @property
    def is_continuous(self) -> bool:
        """Whether every column is continuous, whatever the later rows hold."""
        has_fraction = (np.floor(self.head.values) < self.head.values).any(axis=0)
        return set(self.head.kinds) == {"continuous"} and bool(has_fraction.all())

    def blocks(self) -> Iterator[Floats]:
        for table in read_blocks(self._path, BLOCK_CELLS):
            progress.report(f"Reading: {table.first_row:,} rows")
            _check_header(table, self._header)
            variables = read_variables(table, self._columns, self._reading)
            if variables.labels:
                raise TextColumnError
            yield variables.values

    def judged_on(self, columns: Any) -> Dataset:
        """`head`, with the kinds and notes of the whole file. `columns[positions]` reads these."""
        head, extremes = self.head, np.empty((4, len(self.head.names)))
        for j in range(len(head.names)):
            rest = (column := columns[[j]])[~np.isin(column, MISSING_CODES)]
            ends = (
                f.reduce(x, None, initial=np.nan)
                for x in (column, rest)
                for f in (np.fmin, np.fmax)
            )
            extremes[:, j] = list(ends)
        early = notes_on_codes(head.names, head.values)
        notes = [note for note in head.notes if note not in early]
        notes += notes_on_codes(head.names, extremes)
        kinds = column_kinds(cast(Floats, _ByColumn(head.values, columns)))
        return replace(head, kinds=kinds, notes=tuple(notes))


class _ByColumn:
    """As much of an array as `column_kinds` uses: the first rows, and whole columns through `T`."""

    def __init__(self, first_rows: Floats, columns: Any) -> None:
        self._first_rows, self.T, self.shape = first_rows, columns, columns.shape[::-1]

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, rows: slice) -> Floats:
        return self._first_rows[rows]


def _check_header(table: Table, header: tuple[str, ...]) -> None:
    if table.names != header:
        raise InputError(
            "A column without a name is empty in one part of the file and not in another, "
            f"which starts on {table.place(0)}. Give it a name, or delete it."
        )


class _Template:
    """What the first block decided, and how to read the others in the same way."""

    def __init__(self, table: Table, options: Mapping[str, Any]) -> None:
        first = as_dataset(table, **options)
        declared = declared_kinds(table, kinds := options.get("kinds"))
        # A column may start with a long run of one value, and be declared for that very reason.
        pairs = zip(first.names, first.kinds, strict=True)
        found = [declared.get(name, kind) if kind == "constant" else kind for name, kind in pairs]
        self.first = replace(first, kinds=tuple(found))
        self.header, self.declared = table.names, declared
        self.columns = [table.names.index(name) for name in first.names]
        self.gaps = MissingValues.including(options.get("missing_values"))
        self.terms = read_terms(table, options.get("covariates"), self.gaps, kinds)
        self.seen = {j: np.empty(0) for j, k in enumerate(found) if k in ("constant", "binary")}
        self._check_kinds(table, first.values)

    def read(self, table: Table, options: Mapping[str, Any]) -> Dataset:
        _check_header(table, self.header)
        values = self._values(table)
        self._check_kinds(table, values)
        block = replace(self.first, values=values)
        if (weights := options.get("weights")) is not None:
            block = replace(block, weights=rows.row_weights(table, weights, self.gaps))
        if (exposure := options.get("exposure")) is not None:
            offsets = rows.log_exposure(table, exposure, self.gaps, values, block.kinds)
            block = replace(block, log_exposure=offsets)
        if self.terms:
            block = replace(block, covariates=self._design(table, options["covariates"]))
        return block

    def _values(self, table: Table) -> Floats:
        unparsed, labels = dict(table.unparsed), self.first.labels
        numbers = table.numbers.copy(order="K") if labels else table.numbers
        for name, levels in labels.items():
            coded = code_levels(table, column := table.position(name), self.gaps)
            numbers[:, column] = _recoded(table, Term(name, coded.codes, coded.levels), levels)
            unparsed.pop(column, None)
        table = replace(table, numbers=numbers, unparsed=unparsed, dataset=self.first)
        reading = Reading(self.gaps, categories=False, kinds={}, wanted=set(table.names))
        return read_variables(table, self.columns, reading).values

    def _design(self, table: Table, covariates: object) -> Floats:
        terms = read_terms_like(self.terms, table, covariates, self.gaps)
        return design_matrix(
            [
                replace(first, values=_recoded(table, term, first.levels))
                for first, term in zip(self.terms, terms, strict=True)
            ]
        )

    def _check_kinds(self, table: Table, values: Floats) -> None:
        for j, (name, kind) in enumerate(zip(self.first.names, self.first.kinds, strict=True)):
            column = values[:, j]
            if j in self.seen:
                seen = pd.unique(np.concatenate([self.seen[j], column[~np.isnan(column)]]))
                n_allowed = 1 if kind == "constant" else 2
                self.seen[j], wrong = seen[:n_allowed], np.isin(column, seen[n_allowed:])
            elif kind == "count" or (kind == "ordinal" and name not in self.declared):
                wrong = (np.floor(column) < column) | ((column < 0) & (kind == "count"))
            else:
                continue
            if wrong.any():
                row = int(wrong.argmax())
                raise InputError(
                    f"Column {name!r} holds {as_label(column[row])} on {table.place(row)}, but "
                    f"was taken as {kind} from the first rows of a file that is read in blocks. "
                    "Declare its kind, such as continuous, with kinds (--kind)."
                )


def _recoded(table: Table, term: Term, levels: tuple[str, ...]) -> Floats:
    """A block's codes as positions among the first block's levels."""
    if not levels:
        return term.values
    codes = np.full(len(term.levels) + 1, np.nan)
    for code, label in enumerate(term.levels):
        if label in levels:
            codes[code] = levels.index(label)
        elif alike := [i for i, level in enumerate(levels) if is_one_word([level, label])]:
            codes[code] = alike[0]
        else:
            row = int((term.values == code).argmax())
            raise InputError(
                f"Column {term.name!r} holds {label[:40]!r} on {table.place(row)}, a level that "
                "is not in the first rows of a file that is read in blocks. Shuffle the rows, or "
                "move one with each level to the top."
            )
    return codes[np.nan_to_num(term.values, nan=-1).astype(np.intp)]
