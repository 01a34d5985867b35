"""What the rows of a table are worth, and fewer rows that are worth the same."""

from dataclasses import replace

import numpy as np
from scipy import linalg

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset
from condgraph.solvers.glm import Design


def row_weights(dataset: Dataset) -> Floats:
    return np.ones(len(dataset.values)) if dataset.weights is None else dataset.weights


def merged(dataset: Dataset) -> Dataset:
    """Each distinct row once, with the weight of all its repeats."""
    if dataset.log_exposure is not None or "continuous" in dataset.kinds:
        return dataset
    values = np.ascontiguousarray(dataset.values)
    keys = values.view(f"V{values.strides[0]}").ravel()
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return replace(dataset.take(first), weights=np.bincount(which, row_weights(dataset)))


def summarised(design: Design, weights: Floats) -> Design:
    """A few made-up rows with the same means, 0, and covariances: all that least squares needs."""
    values, vectors = np.linalg.eigh((design.rows * weights) @ design.rows.T)
    root, count = vectors * np.sqrt(np.maximum(values, 0)), len(values) + 1
    return Design(np.sqrt(count) * root @ linalg.helmert(count), design.edges)


def effective_rows(weights: Floats) -> float:
    """Whole numbers count rows. Other weights are worth Kish's effective sample size."""
    whole = (weights == np.floor(weights)).all()
    return float(weights.sum() if whole else weights.sum() ** 2 / (weights @ weights))
