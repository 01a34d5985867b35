"""Choosing a point on a path. Selectors see only the `Method` protocol."""

from condgraph.selection.cross_validation import CrossValidation
from condgraph.selection.ebic import EBIC
from condgraph.selection.ric import RIC
from condgraph.selection.search import Choice, Selector
from condgraph.selection.stars import StARS

__all__ = ["EBIC", "RIC", "Choice", "CrossValidation", "Selector", "StARS"]
