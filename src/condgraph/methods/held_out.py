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
    """The mean log density. With gaps, each pair's product is averaged where both are seen."""
    columns = np.ascontiguousarray(sample.centred(held_out).T)
    constant = float(np.sum(math.log(2 * math.pi) + 2 * np.log(sample.covariance.scale)))

    def score(point: ModelFit) -> float:
        return (point.log_det - _fit(columns, point.precision, point.scale) - constant) / 2

    return score


@kernel
def _fit(columns: Floats, precision: Sparse, scale: Floats) -> float:
    """<S, K> for the held-out S, which is needed only on the edges."""
    fit = 0.0
    for j in range(len(columns)):
        for entry in range(precision.starts[j], precision.starts[j + 1]):
            k, total, count = precision.columns[entry], 0.0, 0
            for i in range(columns.shape[1] if k <= j else 0):
                product = columns[j, i] * columns[k, i]
                total += product if product == product else 0.0
                count += product == product
            weight = precision.values[entry] * scale[j] * scale[k]
            fit += (1 if k == j else 2) * weight * total / max(count, 1)
    return fit


def prediction_scorer(sample: Sample, held_out: Dataset) -> Callable[[NodewiseFit], float]:
    """Minus the squared error in predicting each standardised variable from its neighbours.

    A missing neighbour counts as its mean.
    """
    columns = np.ascontiguousarray(sample.centred(held_out).T)
    seen = ~np.isnan(columns)
    columns[~seen] = 0

    def score(point: NodewiseFit) -> float:
        errors = (columns - point.coef.to_scipy() @ columns) * seen
        return -float(np.vdot(errors, errors)) / len(held_out.values)

    return score
