"""Choosing a point on a path. Selectors see only the `Method` protocol."""

from condgraph.core.protocols import Choice, Selector
from condgraph.selection.ebic import EBIC
from condgraph.selection.resampling import RIC, CrossValidation, StARS
from condgraph.selection.search import descending, measure_path

__all__ = [
    "EBIC",
    "RIC",
    "Choice",
    "CrossValidation",
    "Selector",
    "StARS",
    "descending",
    "measure_path",
]
