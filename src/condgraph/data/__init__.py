"""From a file, a frame or an array to a `Dataset`."""

from condgraph.data.files import is_tall
from condgraph.data.matrix import as_matrix
from condgraph.data.observations import as_dataset
from condgraph.data.rows import read_labels
from condgraph.data.sources import as_table
from condgraph.data.streaming import stream

__all__ = ["as_dataset", "as_matrix", "as_table", "is_tall", "read_labels", "stream"]
