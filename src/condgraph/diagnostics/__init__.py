"""How close an estimate is to a known truth, and what the theory promises about that."""

from condgraph.diagnostics.corrupted import (
    RestrictedEigenvalue,
    corrected_lasso_bound,
    deviation,
    projection_bound,
    restricted_eigenvalue,
)
from condgraph.diagnostics.existence import (
    corrected_existence,
    graphical_lasso_existence,
    model_existence,
)
from condgraph.diagnostics.findings import Condition, Guarantee, Incoherence, Measure
from condgraph.diagnostics.hidden import (
    inverse_guarantee,
    spikiness,
    thresholding_bound,
    thresholding_guarantee,
)
from condgraph.diagnostics.irrepresentability import (
    incoherence,
    ising_incoherence,
    neighborhood_incoherence,
)
from condgraph.diagnostics.lasso import (
    frobenius_bound,
    frobenius_guarantee,
    graphical_lasso_guarantee,
    ising_guarantee,
    neighborhood_guarantee,
)
from condgraph.diagnostics.scores import Recovery, auc, recovery, roc

__all__ = [
    "Condition",
    "Guarantee",
    "Incoherence",
    "Measure",
    "Recovery",
    "RestrictedEigenvalue",
    "auc",
    "corrected_existence",
    "corrected_lasso_bound",
    "deviation",
    "frobenius_bound",
    "frobenius_guarantee",
    "graphical_lasso_existence",
    "graphical_lasso_guarantee",
    "incoherence",
    "inverse_guarantee",
    "ising_guarantee",
    "ising_incoherence",
    "model_existence",
    "neighborhood_guarantee",
    "neighborhood_incoherence",
    "projection_bound",
    "recovery",
    "restricted_eigenvalue",
    "roc",
    "spikiness",
    "thresholding_bound",
    "thresholding_guarantee",
]
