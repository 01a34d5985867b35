"""Use a fitted network as a distribution: condition, fill gaps, sample, and score new rows."""

from condgraph.model.conditioning import Moments, condition, conditional
from condgraph.model.filling import fill_missing, sample
from condgraph.model.scores import log_likelihood, pseudo_log_likelihood

__all__ = [
    "Moments",
    "condition",
    "conditional",
    "fill_missing",
    "log_likelihood",
    "pseudo_log_likelihood",
    "sample",
]
