"""What belongs to a row without being a variable: its weight and its exposure."""

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Kind
from condgraph.core.errors import InputError
from condgraph.data.cells import Gaps, parse_column
from condgraph.data.table import Table


def row_weights(table: Table, weights: object, gaps: Gaps) -> Floats:
    """The `weights` option as finite numbers, none negative and some positive."""
    values, subject = _per_row(table, weights, "weights", gaps)
    _check(table, values, subject, allow_zero=True)
    with np.errstate(over="ignore"):
        total = values.sum()
    if not 0 < total < np.inf and not table.first_row:  # a later block may weigh nothing
        raise InputError(f"{subject} sums to {total:g}. Give weights with a finite, positive sum.")
    return values


def log_exposure(
    table: Table, exposure: object, gaps: Gaps, variables: Floats, kinds: tuple[Kind, ...]
) -> Floats:
    """The logarithm of the `exposure` option. "total" is each row's sum of counts."""
    if isinstance(exposure, str) and exposure == "total" and exposure not in table.names:
        if "count" not in kinds:
            raise InputError(
                "exposure='total' sums the count columns, but there are none. Declare them with "
                "kinds (--kind), or give no exposure."
            )
        values = np.nansum(variables[:, np.array(kinds) == "count"], axis=1)
        subject = "The exposure, the total of the count columns,"
    else:
        values, subject = _per_row(table, exposure, "exposure", gaps)
    _check(table, values, subject, allow_zero=False)
    return np.log(values)


def _per_row(table: Table, given: object, option: str, gaps: Gaps) -> tuple[Floats, str]:
    """The option's own copy of its numbers, and what a message calls them."""
    if isinstance(given, str):
        subject = f"The {option} column {given!r}"
        return _column(table, given, subject, gaps), subject
    wanted = f"Give a number for each of the {len(table.numbers):,} rows, or the name of a column."
    try:
        cells = np.asarray(given)
        if cells.dtype.kind in "cmM":
            raise TypeError(f"its type is {cells.dtype}")
        values = np.where(pd.isna(cells), np.nan, cells.astype(object)).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{option} does not hold real numbers ({error}). {wanted}") from error
    if values.shape != (len(table.numbers),):
        raise InputError(f"{option} has shape {values.shape}. {wanted}")
    if isinstance(given, np.ma.MaskedArray):
        values[np.ma.getmaskarray(given)] = np.nan
    return values, option


def _column(table: Table, name: str, subject: str, gaps: Gaps) -> Floats:
    if name in table.labels:
        raise InputError(f"{subject} holds labels. Name a column of numbers.")
    position = table.position(name)
    values = table.numbers[:, position]
    if position in table.unparsed:
        parsed = parse_column(table, position, gaps)
        if parsed.words:
            raise InputError(
                f"{subject} holds {parsed.words[0][:40]!r} on {table.place(parsed.word_rows[0])}, "
                "which is not a number. Fix the cell, or name a column of numbers."
            )
        values = parsed.numbers
    return gaps.blank(values)


def _check(table: Table, values: Floats, subject: str, allow_zero: bool) -> None:
    valid = np.isfinite(values) & (values >= 0 if allow_zero else values > 0)
    if not valid.all():
        row = int(valid.argmin())
        found = "missing" if np.isnan(values[row]) else f"{values[row]:g}"
        raise InputError(
            f"{subject} is {found} on {table.place(row)}, and must be finite and "
            f"{'at least' if allow_zero else 'above'} 0. Fix the value, or delete the row."
        )
