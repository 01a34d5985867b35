"""How close an estimate is to a known truth."""

from condgraph.diagnostics.curves import auc, roc
from condgraph.diagnostics.scores import Recovery, recovery

__all__ = ["Recovery", "auc", "recovery", "roc"]
