"""How well a fit predicts other rows. Higher is better."""

import math
from collections.abc import Callable

import numpy as np

from condgraph.core.dataset import Dataset
from condgraph.methods.fits import ModelFit, NodewiseFit
from condgraph.methods.sample import Sample


def likelihood_scorer(sample: Sample, held_out: Dataset) -> Callable[[ModelFit], float]:
    """The mean log density. With gaps, each pair's product is averaged where both are seen."""
    centred = sample.centred(held_out)
    seen = ~np.isnan(centred)
    centred[~seen] = 0
    products, present = centred.T @ centred, seen.astype(np.float32)
    products /= len(centred) if seen.all() else np.maximum(present.T @ present, 1)
    constant = float(np.sum(math.log(2 * math.pi) + 2 * np.log(sample.covariance.scale)))

    def score(point: ModelFit) -> float:
        rows, columns, scale = point.precision.rows(), point.precision.columns, point.scale
        fit = (products[rows, columns] * scale[rows] * scale[columns]) @ point.precision.values
        return (point.log_det - float(fit) - constant) / 2

    return score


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
