"""Values in a network's terms, turned back into the user's."""

from typing import Any

import numpy as np
import pandas as pd

from condgraph.core.arrays import Floats
from condgraph.core.network import Network
from condgraph.data.cells import to_number
from condgraph.model.rows import Rows, cells_of


def as_column(network: Network, name: str, values: Floats) -> Any:
    """A variable's values as `simulate.sample` gives them."""
    if "levels" not in network.info:
        return values
    if name in network.info["levels"]:
        codes = np.nan_to_num(values, nan=-1).astype(np.intp)
        return pd.Categorical.from_codes(codes, pd.Index(network.info["levels"][name]))
    return values.astype(np.int64) if network.info["kinds"][name] == "count" else values


def completed_table(given: Any, rows: Rows, values: Floats) -> pd.DataFrame:
    """What was given, with the network's variables taken from `values` where they had gaps."""
    network, table = rows.network, rows.table
    if isinstance(given, pd.DataFrame):
        labels, columns = list(given.columns), [column.array for _, column in given.items()]
    else:
        labels = list(table.names)
        columns = [table.unparsed.get(k, table.numbers[:, k]) for k in range(len(labels))]
    place = {name: k for k, name in enumerate(table.names)}
    for j, name in enumerate(network.names):
        gaps = np.isnan(rows.values[:, j]) & ~rows.strange[:, j]
        if name not in place:
            labels.append(name)
            columns.append(as_column(network, name, values[:, j]))
        elif name in network.info.get("levels", ()):
            if gaps.any() or name in table.labels:
                columns[place[name]] = _with_levels(rows, j, columns[place[name]], values[:, j])
        elif gaps.any() or not isinstance(given, pd.DataFrame):
            columns[place[name]] = as_column(network, name, values[:, j])
    frame = pd.DataFrame(dict(enumerate(columns)), rows.index)
    return frame.set_axis(labels, axis="columns")


def _with_levels(rows: Rows, j: int, column: Any, positions: Floats) -> Any:
    """Fill a column's gaps, with each level spelled as it is elsewhere in the column."""
    name, seen = rows.network.names[j], rows.values[:, j]
    cells, levels = cells_of(rows.table, name), rows.network.info["levels"][name]
    spelled = np.array([*levels, None], object)
    if cells.dtype.kind == "f" and None not in (numbers := [*map(to_number, levels)]):
        spelled[:-1] = numbers
    own = np.array(cells if name in rows.table.labels else column, object)
    known = ~np.isnan(seen)
    spelled[seen[known].astype(np.intp)] = own[known]
    gaps = ~known & ~rows.strange[:, j]
    own[gaps] = spelled[np.nan_to_num(positions[gaps], nan=-1).astype(np.intp)]
    if isinstance(column, pd.Categorical):
        added = pd.Index(own[gaps]).dropna().difference(column.categories)
        return pd.Categorical(own, dtype=column.add_categories(added).dtype)
    return pd.Series(own).infer_objects().array
