"""Measurement noise, estimated from repeated measurements."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from condgraph.core.errors import InputError
from condgraph.data import as_dataset


class Replicated(NamedTuple):
    """Each cell's mean over the replicates, and the noise covariance of those means."""

    data: pd.DataFrame
    noise: "pd.Series[float] | pd.DataFrame"


def combine_replicates(
    tables: Iterable[Any], *, correlated: bool = False, **reading: Any
) -> Replicated:
    """Average repeated measurements of the same rows, and estimate the noise that is left.

    A shift of a whole replicate's column, as between two batches, does not count as noise.

    Parameters
    ----------
    tables : two or more paths, frames or arrays
        With the same rows in the same order. Columns are matched by name. A cell may be missing in
        some replicates, such as all but a subsample of rows.
    correlated : bool
        Estimate the noise's whole covariance matrix, not only its variances.
    **reading
        `columns`, `exclude`, `missing_values` and `transpose`, as for `learn_network`.

    Returns
    -------
    data : DataFrame
    noise : Series or DataFrame
        To give to `learn_network` as `noise`.

    Raises
    ------
    InputError
        If the tables differ in length, or too few cells of a column are measured twice.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> truth = rng.normal(size=(5000, 2))
    >>> data, noise = combine_replicates([truth + rng.normal(size=truth.shape) for _ in "ab"])
    >>> noise.round(1).tolist()
    [0.5, 0.5]
    """
    is_one_table = isinstance(tables, str) or hasattr(tables, "columns")
    first, *others = [None] if is_one_table else list(tables) or [None]
    if not others:
        raise InputError("Give a list of at least two tables, one per replicate.")
    reference = as_dataset(first, **reading)
    names, reading = list(reference.names), reading | {"columns": reference.names}
    layers = [reference.values, *(as_dataset(table, **reading).values for table in others)]
    if len(lengths := {len(layer) for layer in layers}) > 1:
        raise InputError(
            f"The replicates have from {min(lengths):,} to {max(lengths):,} rows. Give each the "
            "same rows in the same order, with empty cells where one was not measured."
        )
    cells = np.ma.masked_invalid(layers)
    cells -= (cells - cells[0]).mean(axis=1, keepdims=True).filled(0)
    counts, means = cells.count(axis=0), cells.mean(axis=0)
    freedom = np.maximum(counts - 1, 0).sum(axis=0) - len(others)
    if freedom.min() < 2:
        raise InputError(
            f"{names[int(freedom.argmin())]!r} is measured more than once in too few rows to "
            "estimate its noise. Add replicates of it, or leave it out."
        )
    spread = (cells - means).filled(0).reshape(-1, len(names))
    spread *= np.sqrt((1 / np.ma.masked_equal(counts, 0)).mean(axis=0).data / freedom)
    data = pd.DataFrame(means.filled(np.nan), columns=names)
    if correlated:
        return Replicated(data, pd.DataFrame(spread.T @ spread, names, names))
    return Replicated(data, pd.Series((spread**2).sum(axis=0), names))
