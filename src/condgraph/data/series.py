"""Series as people hold them: a table for each subject."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.errors import InputError, quoted
from condgraph.data.sources import as_table
from condgraph.data.table import Table


def stacked(data: Any, transpose: bool) -> "tuple[Table, pd.Categorical[str]] | None":
    """If `data` holds a table for each subject: them as one, and whose each row is."""
    if isinstance(data, list | tuple) or getattr(data, "ndim", 2) == 3:
        parts = dict(enumerate(data))
    else:
        parts = dict(data) if isinstance(data, Mapping) else {}
    if not any(isinstance(part, str | PathLike) or np.ndim(part) == 2 for part in parts.values()):
        return None
    tables = {str(label): as_table(part, transpose=transpose) for label, part in parts.items()}
    (first, model), *_ = tables.items()
    for label, table in tables.items():
        if odd := sorted({*table.names} ^ {*model.names}):
            raise InputError(
                f"Subjects {first!r} and {label!r} have different columns: only one has "
                f"{quoted(odd)}. Give each the same variables as columns, and time points as rows."
            )
    frames = (
        pd.DataFrame({name: own.cells(own.position(name)) for name in model.names})
        for own in tables.values()
    )
    codes = np.repeat(range(len(tables)), [len(own.numbers) for own in tables.values()])
    whole = as_table(pd.concat(frames, ignore_index=True))
    return whole, pd.Categorical.from_codes(codes, pd.Index(tables))
