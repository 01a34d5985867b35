"""How well a fit predicts other rows. Higher is better."""

import math
from collections.abc import Callable

import numpy as np

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.methods.fits import ModelFit, NodewiseFit
from condgraph.methods.sample import Sample
from condgraph.runtime.jit import kernel
from condgraph.solvers.sparse import Sparse


def likelihood_scorer(sample: Sample, held_out: Dataset) -> Callable[[ModelFit], float]:
    """The mean log density."""
    moments = sample.moments(held_out)
    constant = float(np.sum(math.log(2 * math.pi) + 2 * np.log(sample.covariance.scale)))

    def score(point: ModelFit) -> float:
        if _is_factor(moments):
            scaled = moments * point.scale[:, np.newaxis]
            fit = np.vdot(scaled, point.precision.to_scipy() @ scaled)
        else:
            j, k = point.precision.rows(), point.precision.columns
            fit = moments[j, k] @ (point.precision.values * point.scale[j] * point.scale[k])
        return (point.log_det - float(fit) - constant) / 2

    return score


def prediction_scorer(sample: Sample, held_out: Dataset) -> Callable[[NodewiseFit], float]:
    """Minus the squared error in predicting each standardised variable from its neighbours."""
    moments = sample.moments(held_out)
    if _is_factor(moments):
        return lambda point: -float(np.sum((moments - point.coef.to_scipy() @ moments) ** 2))
    return lambda point: -_squared_error(moments, point.coef)


def _is_factor(moments: Floats) -> bool:
    return moments.shape[1] < len(moments)


@kernel
def _squared_error(moments: Floats, coef: Sparse) -> float:
    total = 0.0
    for j in range(len(moments)):
        total += moments[j, j]
        for a in range(coef.starts[j], coef.starts[j + 1]):
            row, fitted = moments[coef.columns[a]], 0.0
            for b in range(coef.starts[j], coef.starts[j + 1]):
                fitted += row[coef.columns[b]] * coef.values[b]
            total += coef.values[a] * (fitted - 2 * row[j])
    return total
