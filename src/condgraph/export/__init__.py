"""Networks to files and back, and tables to files."""

from condgraph.export.formats import (
    check_destination,
    check_table_destination,
    write_figure,
    write_network,
    write_table,
)
from condgraph.export.saved import read_network

__all__ = [
    "check_destination",
    "check_table_destination",
    "read_network",
    "write_figure",
    "write_network",
    "write_table",
]
