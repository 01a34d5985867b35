"""From a file, a frame or an array to a `Dataset`."""

from condgraph.data.groups import read_labels
from condgraph.data.matrix import as_matrix
from condgraph.data.observations import as_dataset
from condgraph.data.sources import as_table

__all__ = ["as_dataset", "as_matrix", "as_table", "read_labels"]
