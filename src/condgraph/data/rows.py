"""What belongs to a row without being a variable: its weight and its exposure."""

from dataclasses import replace

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Kind
from condgraph.core.errors import InputError
from condgraph.data.cells import Gaps, column_numbers
from condgraph.data.groups import beside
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
        if given in table.labels:
            raise InputError(f"{subject} holds labels. Name a column of numbers.")
        return column_numbers(table, table.position(given), gaps), subject
    other = beside(table, given, f"The values of {option}")
    if len(other.names) != 1:
        raise InputError(f"{option} has {len(other.names)} columns. Give one number for each row.")
    return column_numbers(replace(other, names=(option,)), 0, Gaps()), option


def _check(table: Table, values: Floats, subject: str, allow_zero: bool) -> None:
    valid = np.isfinite(values) & (values >= 0 if allow_zero else values > 0)
    if not valid.all():
        row = int(valid.argmin())
        found = "missing" if np.isnan(values[row]) else f"{values[row]:g}"
        raise InputError(
            f"{subject} is {found} on {table.place(row)}, and must be finite and "
            f"{'at least' if allow_zero else 'above'} 0. Fix the value, or delete the row."
        )
