"""From a file, a frame or an array to a `Dataset`."""

from condgraph.data.matrix import as_matrix
from condgraph.data.observations import as_dataset

__all__ = ["as_dataset", "as_matrix"]
