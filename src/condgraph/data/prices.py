"""Give a download of prices, with a row for each ticker and day, a column per ticker."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from condgraph.data.cells import MissingValues, column_numbers
from condgraph.data.dates import DATE_NAME, to_days
from condgraph.data.metadata import with_columns
from condgraph.data.table import Table, from_pandas

_TICKER = re.compile(r"ticker|symbol", re.IGNORECASE)
_CLOSES = [re.compile(x, re.IGNORECASE) for x in (r"adj(usted)?[ ._]?close|adjusted", "close")]


def by_ticker(table: Table, named: Collection[str]) -> Table:
    """Each ticker's closes by date, if this is such a download and only its date is `named`."""
    given = table
    if isinstance(table.index, pd.MultiIndex):  # as stacking a frame gives
        keys = from_pandas(table.index.to_frame(index=False, allow_duplicates=True))
        table = with_columns(table, keys, keys.names)
    ticker, date, adjusted, close = (
        next((j for j, name in enumerate(table.names) if pattern.fullmatch(name)), None)
        for pattern in (_TICKER, DATE_NAME, *_CLOSES)
    )
    close = close if adjusted is None else adjusted
    if ticker is None or date is None or close is None or date not in table.unparsed:
        return given
    if {*table.names}.intersection(named) - {table.names[date]}:
        return given
    missing, cells = MissingValues(), table.unparsed[date]
    if (days := to_days(cells, missing, f"The column {table.names[date]!r}")) is None:
        return given
    columns, tickers = pd.factorize(table.cells(ticker))
    is_known = ~np.isnan(days) & (columns >= 0)
    _, firsts, rows = np.unique(days[is_known], return_index=True, return_inverse=True)
    places = rows * len(tickers) + columns[is_known]
    if len(tickers) < 2 or len(np.unique(places)) < len(places):
        return given
    prices = np.full((len(firsts), len(tickers)), np.nan)
    prices.flat[places] = column_numbers(table, close, missing)[is_known]
    frame = pd.DataFrame(prices, columns=tickers)
    frame.insert(0, table.names[date], cells[is_known][firsts], allow_duplicates=True)
    note = f"Used each {table.names[ticker].lower()}'s {table.names[close]} as a variable, by date."
    return replace(from_pandas(frame), index=None, notes=(*table.notes, note))
