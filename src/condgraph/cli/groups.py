"""Groups of variables as the command line gives them: by a table, or by a pattern in the names."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from condgraph.core.errors import InputError, quoted


def groups_in_table(path: Path, column: str | None) -> dict[str, str]:
    """From the names in the first column to the groups in this one, or in the second."""
    import pandas as pd

    cannot = f"Cannot read the groups in {str(path)!r}"
    remedy = "Give a CSV file in UTF-8 with a header, a column of names and a column of groups."
    try:
        # As text throughout: a ticker may be NA, and a gene's identifier 007.
        table = pd.read_csv(
            path, sep=None, engine="python", dtype=str, keep_default_na=False, encoding="utf-8-sig"
        )
    except (OSError, ValueError, csv.Error) as error:
        raise InputError(f"{cannot}: {getattr(error, 'strerror', error)}. {remedy}") from error
    if table.shape[1] < 2:
        raise InputError(f"{cannot}: it has one column. {remedy}")
    if column is not None and column not in table:
        raise InputError(f"{cannot}: it has no column {column!r}. Choose from {quoted(table)}.")
    cells = table.fillna("").map(str.strip)
    pairs = zip(cells.iloc[:, 0], cells[column or table.columns[1]], strict=True)
    return {name: group for name, group in pairs if group}


def groups_by_pattern(names: Iterable[str], pattern: str) -> dict[str, str]:
    """The part of each name that the pattern matches, or that its first brackets do."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"The pattern {pattern!r} is not a regular expression: {error}.") from None
    matches = {name: match for name in names if (match := compiled.search(name))}
    groups = {name: match[min(compiled.groups, 1)] for name, match in matches.items()}
    if not any(groups.values()):
        raise InputError(f"The pattern {pattern!r} matches no name. For a first letter, use '^.'.")
    return {name: group for name, group in groups.items() if group}
