"""Point out data that was read as given, but probably means something else."""

import re

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats
from condgraph.core.errors import quoted
from condgraph.data.orientation import CORNER, MIN_SIDE, rows_differ
from condgraph.data.table import Table
from condgraph.data.triangles import mirrored

MISSING_CODES = (-9999, -999, -99, -98, -88, -77, -9, 99, 999, 9999)
NO_ANSWER = re.compile(
    r"(don.?t|do not) know|refus|missing|no (answer|response)|not (applicable|answered|asked)"
    r"|prefer not|^(dk|n/?a)$",
    re.IGNORECASE,
)
DECLARE = "If it is a code, declare it with missing_values (--missing-values)."


def hints(table: Table, names: tuple[str, ...], values: Floats) -> list[str]:
    """Notes on the variables read from a table. A `Dataset` has had them already."""
    if table.dataset is not None:
        return []
    if looks_like_covariance(values):
        return [
            "The table is square and symmetric, like a correlation or covariance matrix, but was "
            "read as observations. If it is such a matrix, say so with covariance=True and "
            "n_samples (--covariance --samples N), or use fit_covariance."
        ]
    if table.origin == "variables":
        return []
    notes = notes_on_codes(names, values) + _labelled_missing_codes(table, names, values)
    if not table.former_columns and (sign := _sign_of_transposing(table, names, values)):
        notes.append(
            f"The table may have its variables in the rows: {sign}. Each column was read as a "
            "variable. If the rows are the variables, use transpose (--transpose)."
        )
    return notes


def looks_like_covariance(values: Floats) -> bool:
    """Symmetric up to rounding, or with one triangle left empty, around a positive diagonal."""
    if not MIN_SIDE <= len(values) == values.shape[1]:
        return False
    corner = values[:CORNER, :CORNER]
    if np.isnan(corner.diagonal()).all():
        corner = mirrored(corner)
    if not (corner.diagonal() > 0).all():
        return False
    scale = np.sqrt(corner.diagonal())
    with np.errstate(all="ignore"):
        scaled = corner / scale / scale[:, None]
        return not ((abs(scaled) > 1.01) | (abs(scaled - scaled.T) > 0.01)).any()


def _sign_of_transposing(table: Table, names: tuple[str, ...], values: Floats) -> str | None:
    """Too faint a sign to act on: spectra and tables made from arrays show these too."""
    if not MIN_SIDE <= len(values) < len(names):
        return None
    names_rows = 0 in table.unparsed and table.names[0] not in names
    names_rows |= table.index is not None and pd.api.types.is_string_dtype(table.index)
    if names_rows and names[-1] in map(str, (len(names) - 1, len(names))):
        return "its rows have names, and its many columns only numbers"
    if rows_differ(values[:CORNER, :CORNER]):
        return "its rows differ in scale, and its columns hardly do"
    return None


def _labelled_missing_codes(table: Table, names: tuple[str, ...], values: Floats) -> list[str]:
    """Answers such as 8 for "Don't know", in a file that does not mark them as missing."""
    position = {name: j for j, name in enumerate(names)} if table.value_labels else {}
    found: dict[tuple[float, str], list[str]] = {}
    for column, labels in table.value_labels.items():
        if (name := table.names[column]) in position:
            for code, label in labels.items():
                if NO_ANSWER.search(label) and code in values[:, position[name]]:
                    found.setdefault((code, label), []).append(name)
    return [
        f"{code:g} in {quoted(columns)} is labelled {label!r}, but was used as a number. {DECLARE}"
        for (code, label), columns in found.items()
    ]


def notes_on_codes(names: tuple[str, ...], values: Floats) -> list[str]:
    """Values such as -99 that lie far from the rest of their column."""
    low = np.fmin.reduce(values, axis=0, initial=np.inf)
    high = np.fmax.reduce(values, axis=0, initial=-np.inf)
    notes = []
    for code in MISSING_CODES:
        columns = np.flatnonzero((low if code < 0 else high) == code)
        if suspects := [names[j] for j in columns if _stands_apart(code, values[:, j])]:
            notes.append(
                f"{code} in {quoted(suspects)} looks like a code for a missing value, but was "
                f"used as a number. {DECLARE}"
            )
    return notes


def _stands_apart(code: int, column: Floats) -> bool:
    rest = column[~np.isin(column, MISSING_CODES) & ~np.isnan(column)]
    if not rest.size:
        return False
    if code < 0:
        return bool(rest.min() >= 0 or rest.min() - code > np.ptp(rest))
    # Skewed counts reach 99 by chance, but rarely leap there.
    return bool(code - rest.max() > 4 * np.ptp(rest))
