"""Choosing a point on a path. Selectors see only the `Method` protocol."""

from condgraph.selection.cross_validation import CrossValidation
from condgraph.selection.ebic import EBIC
from condgraph.selection.search import Choice, Selector

__all__ = ["EBIC", "Choice", "CrossValidation", "Selector"]
