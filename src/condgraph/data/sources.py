"""Turn whatever the caller passed into a `Table`, transposed on request, and load the examples."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from condgraph.core.dataset import Dataset
from condgraph.core.errors import InputError, quoted
from condgraph.data.cells import MissingValues, as_label, parse_column
from condgraph.data.files import read_blocks
from condgraph.data.identifiers import IDENTIFIER_NAME, ROW_NAMES, are_distinct_integers
from condgraph.data.table import Cells, Table, default_names, from_array, from_narwhals, from_pandas

FEATURE_NAME = re.compile(
    r"(gene|probe|transcript|feature|variable|#?otu|asv|taxon|metabolite)s?"
    r"([ ._-]?(id|name|symbol))?|symbol|id_ref|entrez.*|ensembl.*",
    re.IGNORECASE,
)
# Numbers that describe a gene, as featureCounts and cBioPortal put before the samples.
ANNOTATION = re.compile(
    rf"{FEATURE_NAME.pattern}|description|chr(om(osome)?)?|start|end|(gene.?)?length", re.IGNORECASE
)
EXAMPLES = ("breast-cancer", "wine", "diabetes", "iris")


def as_table(data: object, *, transpose: bool = False) -> Table:
    """Read a path, a frame, a `Dataset` or a two-dimensional array-like, without cleaning it.

    Parameters
    ----------
    data : path, pandas or Polars frame, 2-D array-like or Dataset
    transpose : bool
        The variables are in the rows.

    Returns
    -------
    Table
        `as_dataset` and `read_labels` both take it, so a file need be read only once.

    Raises
    ------
    InputError
        If the file cannot be read, or the data is not a table.

    Examples
    --------
    >>> as_table(np.ones((2, 5)), transpose=True).names
    ('x0', 'x1')
    """
    if transpose:
        return transposed(as_table(data))
    if isinstance(data, Table):
        return data
    if isinstance(data, pd.DataFrame):
        return from_pandas(data)
    if isinstance(data, Dataset):
        return Table(data.names, data.values, notes=data.notes, dataset=data)
    if isinstance(data, str | os.PathLike):
        (table,) = read_blocks(Path(data))
        return table
    if sparse.issparse(data):
        raise InputError("Sparse data is not supported. Make it dense with .toarray().")
    if not isinstance(data, np.ndarray | list | tuple):
        import narwhals

        frame = narwhals.from_native(data, pass_through=True)
        if isinstance(frame, narwhals.LazyFrame):
            frame = frame.collect()
        if isinstance(frame, narwhals.DataFrame):
            return from_narwhals(frame)
    return from_array(data)


def transposed(table: Table) -> Table:
    """Rows become columns under their row names, without the text that describes them."""
    parsed = {column: parse_column(table, column, MissingValues()) for column in table.unparsed}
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
        cells = enumerate(table.cells(0))
        return tuple(f"x{i}" if pd.isna(cell) else as_label(cell).strip() for i, cell in cells), 1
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


def load_example(name: str = "breast-cancer") -> pd.DataFrame:
    """Load a real table that comes with scikit-learn, whose documentation credits its source.

    Parameters
    ----------
    name : {"breast-cancer", "wine", "diabetes", "iris"}

    Returns
    -------
    pandas.DataFrame
        The measurements, without the class or response.

    Raises
    ------
    InputError
        If there is no example of that name.

    Examples
    --------
    >>> load_example("wine").shape
    (178, 13)
    """
    from sklearn import datasets

    key = name.lower().replace("_", "-")
    if key not in EXAMPLES:
        raise InputError(f"There is no example {name!r}. Choose one of {', '.join(EXAMPLES)}.")
    table: pd.DataFrame = getattr(datasets, f"load_{key.replace('-', '_')}")(as_frame=True).data
    return table
