"""Read a file that is too tall for memory, a block of rows at a time."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError
from condgraph.data import rows
from condgraph.data.categories import as_label, code_levels, is_one_word
from condgraph.data.cells import Gaps
from condgraph.data.covariates import (
    Term,
    covariate_names,
    design_matrix,
    read_terms,
    read_terms_like,
)
from condgraph.data.declared import declared_kinds
from condgraph.data.files import read_blocks
from condgraph.data.observations import as_dataset
from condgraph.data.table import Table
from condgraph.data.variables import Reading, read_variables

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
        Those of `as_dataset`, without `transpose`.

    Examples
    --------
    >>> np.save(path := getfixture("tmp_path") / "data.npy", np.ones((5, 2)))
    >>> sum(len(block.values) for block in stream(path))
    5
    """
    if options.get("transpose"):
        raise InputError("A transposed table cannot be read in blocks of rows. Use as_dataset.")
    tables = read_blocks(Path(path), BLOCK_CELLS)
    table = next(tables)
    arrays = {
        option: options[option]
        for option in ("weights", "exposure", "covariates")
        if covariate_names(table, options.get(option)) is None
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
        self.gaps = Gaps.including(options.get("missing_values"))
        self.terms = read_terms(table, options.get("covariates"), self.gaps, kinds)
        self.seen = {j: np.empty(0) for j, k in enumerate(found) if k in ("constant", "binary")}
        self._check_kinds(table, first.values)

    def read(self, table: Table, options: Mapping[str, Any]) -> Dataset:
        if table.names != self.header:
            raise InputError(
                "A column without a name is empty in one part of the file and not in another, "
                f"which starts on {table.place(0)}. Give it a name, or delete it."
            )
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
