"""Networks to files and back."""

from condgraph.export.formats import check_destination, write_network
from condgraph.export.saved import read_network

__all__ = ["check_destination", "read_network", "write_network"]
