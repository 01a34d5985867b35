"""Networks to files and back, and tables to files."""

from condgraph.export.description import methods_paragraph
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
    "methods_paragraph",
    "read_network",
    "write_figure",
    "write_network",
    "write_table",
]
