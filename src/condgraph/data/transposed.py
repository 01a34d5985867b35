"""Turn a table that has its variables in the rows."""

import re

import numpy as np
import pandas as pd

from condgraph.core.errors import quoted
from condgraph.data.categories import as_label
from condgraph.data.cells import Gaps, parse_column
from condgraph.data.labels import IDENTIFIER_NAME, ROW_NAMES, are_distinct_integers
from condgraph.data.table import Cells, Table, default_names

FEATURE_NAME = re.compile(
    r"(gene|probe|transcript|feature|variable|#?otu|asv|taxon|metabolite)s?"
    r"([ ._-]?(id|name|symbol))?|symbol|id_ref|entrez.*|ensembl.*",
    re.IGNORECASE,
)
# Numbers that describe a gene, as featureCounts and cBioPortal put before the samples.
ANNOTATION = re.compile(
    rf"{FEATURE_NAME.pattern}|description|chr(om(osome)?)?|start|end|(gene.?)?length", re.IGNORECASE
)


def transposed(table: Table) -> Table:
    """Rows become columns under their row names, without the text that describes them."""
    parsed = {column: parse_column(table, column, Gaps()) for column in table.unparsed}
    is_text = [
        (j in parsed and not parsed[j].n_numbers) or bool(ANNOTATION.fullmatch(name))
        for j, name in enumerate(table.names)
    ]
    names, first = _row_names(table, has_words=0 in parsed and bool(parsed[0].words))
    notes = list(table.notes)
    # Where every column is text, the text is the data.
    if not all(is_text[first:]) and (start := is_text.index(False, first)) > first:
        notes.append(f"Left out {quoted(table.names[first:start])}: they describe the variables.")
        first = start
    numbers = table.numbers[:, first:].T
    parsed = {column - first: cells for column, cells in parsed.items() if column >= first}
    unparsed: dict[int, Cells] = {}
    if parsed:
        numbers = numbers.copy()
        for row, cells in parsed.items():
            numbers[row] = cells.numbers
        for row, cells in parsed.items():
            for column, word in zip(cells.word_rows.tolist(), cells.words, strict=True):
                if column not in unparsed:
                    unparsed[column] = numbers[:, column].astype(object)
                unparsed[column][row] = word
    return Table(
        names,
        numbers,
        unparsed,
        origin=table.origin,
        former_columns=table.names[first:],
        decimal_comma=table.decimal_comma,
        notes=tuple(notes),
    )


def _row_names(table: Table, has_words: bool) -> tuple[tuple[str, ...], int]:
    """The rows' names, and how many columns hold them."""
    if table.index is not None and not pd.api.types.is_integer_dtype(table.index):
        return tuple(map(as_label, table.index)), 0
    if table.origin != "variables" and table.names and (has_words or _starts_with_codes(table)):
        cells = table.unparsed.get(0, table.numbers[:, 0])
        names = [as_label(cell).strip() for cell in cells]
        for row in np.flatnonzero(pd.isna(cells)):
            names[row] = f"x{row}"
        return tuple(names), 1
    if table.index is not None and not isinstance(table.index, pd.RangeIndex):
        return tuple(map(str, table.index)), 0
    return default_names(len(table.numbers)), 0


def _starts_with_codes(table: Table) -> bool:
    """Whether the first column names the rows by number, as with Entrez gene identifiers."""
    name = table.names[0]
    return bool(ROW_NAMES.fullmatch(name)) or (
        bool(IDENTIFIER_NAME.fullmatch(name) or FEATURE_NAME.fullmatch(name))
        and are_distinct_integers(table.numbers[:, 0])
    )
