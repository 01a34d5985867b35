"""Use a fitted network as a distribution: condition, fill gaps, sample, and score new rows."""

from condgraph.model.queries import (
    Moments,
    condition,
    conditional,
    fill_missing,
    log_likelihood,
    pseudo_log_likelihood,
    sample,
)

__all__ = [
    "Moments",
    "condition",
    "conditional",
    "fill_missing",
    "log_likelihood",
    "pseudo_log_likelihood",
    "sample",
]
