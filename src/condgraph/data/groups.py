"""Read a label for each row, such as its group, cluster, pair or batch."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import InputError
from condgraph.data.categories import code_levels
from condgraph.data.cells import Gaps
from condgraph.data.sources import as_table
from condgraph.data.table import Table


def read_labels(
    data: object, labels: object, *, missing_values: Iterable[object] | float | None = None
) -> tuple[Integers, tuple[str, ...]]:
    """Each row's position among the levels of a column or an array, and those levels.

    Parameters
    ----------
    data : anything that `as_dataset` takes
        Give both the result of `as_table` to read a file once, or to transpose it.
    labels : the name of a column, or an array of shape (n_rows,)
        Numbers or text, without gaps. Levels are sorted, unless a categorical orders them.
    missing_values : numbers or words, optional
        What stands for a gap, besides empty cells, NA and the like.

    Examples
    --------
    >>> read_labels(np.eye(3), ["west", "east", "west "])
    (array([1, 0, 1]), ('east', 'west'))
    """
    table = as_table(data)
    if pd.api.types.is_scalar(labels):
        column, subject = table.position(str(labels)), f"Column {str(labels)!r}"
    else:
        table, column, subject = beside(table, labels, "The labels"), 0, "The label"
        if len(table.names) != 1:
            raise InputError(f"The labels have {len(table.names)} columns. Give one label per row.")
    coded = code_levels(table, column, Gaps.including(missing_values))
    refuse_gaps(table, coded.codes, subject)
    return coded.codes.astype(np.intp), coded.levels


def beside(table: Table, given: object, subject: str) -> Table:
    """An array, a series or a frame with a row for each of the table's, as a table of its own."""
    if isinstance(given, pd.Series | pd.Categorical | pd.Index):
        given = pd.DataFrame({getattr(given, "name", None) or "x0": pd.Series(given).array})
    elif not hasattr(given, "columns"):
        given = np.array(given, dtype=object) if isinstance(given, list) else np.asanyarray(given)
        given = given.reshape(-1, 1) if given.ndim < 2 and not given.dtype.names else given
    other = as_table(given)
    if len(other.numbers) != len(table.numbers):
        raise InputError(
            f"{subject} have {len(other.numbers):,} rows, and the data has "
            f"{len(table.numbers):,}. Give one for each row, or name a column."
        )
    return replace(
        other, lines=table.lines, first_row=table.first_row, former_columns=table.former_columns
    )


def refuse_gaps(table: Table, values: Floats, subject: str) -> None:
    """Refuse what belongs to a row, unless every row has it."""
    if not (finite := np.isfinite(values)).all():
        row = int(finite.argmin())
        raise InputError(
            f"{subject} is {'missing' if np.isnan(values[row]) else values[row]} on "
            f"{table.place(row)}, and every row needs a value. Fill it in, or delete the row."
        )
