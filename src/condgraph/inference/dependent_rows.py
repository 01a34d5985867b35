"""How many independent rows a table is worth for each partial correlation.

A table's design effect is that of its correlations. A partial correlation is the correlation of two
residuals, whose own can be far larger or smaller, as when a fast common factor hides slow parts.
"""

from dataclasses import replace
from typing import TypeAlias

import numpy as np
from scipy import fft, linalg, sparse

from condgraph.core.arrays import Floats
from condgraph.core.dataset import Dataset, DesignEffect, Kind
from condgraph.tidying.dependence import with_design_effect
from condgraph.tidying.screening import Screen, scores_of

_MOST_LEVERAGE = 0.99
_RESTORING = 0.75  # a power of 1 - leverage, midway between those of the HC2 and HC3 errors

Neighbours: TypeAlias = "sparse.csr_array[np.float64]"


def residual_effects(dataset: Dataset, neighbours: "Neighbours | None", shuffled: bool) -> Floats:
    """Each partial correlation's variance, over what independent Gaussian rows would give.

    The pairs are in the order of `numpy.triu_indices`. Variables are given their `neighbours`, or
    with None all the others. If `shuffled`, the ratio is to the variance from the same rows in
    random order, which keep their shared volatility.
    """
    size, order = len(dataset.names), Screen(dataset).order
    # A series' cosine coefficients are nearly independent. A regression fits the largest most
    # closely, which makes its residuals seem less serial, unless each is scaled by its leverage.
    waves = fft.dct(scores_of(dataset, np.arange(size))[:, order], norm="ortho")
    residuals, leverages = _given_all(waves) if neighbours is None else _given(waves, neighbours)
    kept = 1 - np.minimum(leverages, _MOST_LEVERAGE)
    values, squares = np.empty_like(dataset.values), np.vecdot(residuals, residuals)
    values[order] = fft.idct(residuals / kept**_RESTORING, norm="ortho").T
    values[np.isnan(dataset.values)] = np.nan
    kinds: tuple[Kind, ...] = tuple("continuous" if own else "constant" for own in squares)
    left = replace(dataset, values=values, kinds=kinds, covariates=None)

    # That closer fit also costs more than one row for each variable that is held fixed.
    lost = np.vecdot(residuals, residuals / kept) * kept.mean(axis=1) / (squares + 1e-300)
    first, second = np.maximum(lost, 1)[np.array(np.triu_indices(size, 1))]
    effects = _measured(left) * (np.sqrt(first * second) if neighbours is None else first * second)
    # Two variables that are alike by chance take their slow waves out of each other's residuals.
    effects = np.maximum(effects, np.sqrt(effects * _by_pair(dataset)))
    if shuffled:
        rows = np.random.default_rng(0).permutation(len(values))
        effects /= _measured(Dataset(values[rows], dataset.names, kinds))
    return np.maximum(effects, 1)


def scaling_effect(dataset: Dataset) -> float:
    """What dividing each row by its volatility adds to a correlation's variance, as a factor.

    A volatility is estimated from the row's own p cells. In the limit that is Tyler's estimator of
    shape, whose variance is 1 + 2 / p times that of Gaussian rows.
    """
    if "volatility" not in dataset.corrections:
        return 1.0
    return 1 + 2 / max(dataset.kinds.count("continuous"), 2)


def _measured(residuals: Dataset) -> Floats:
    return _by_pair(with_design_effect(Screen(replace(residuals, design_effect=DesignEffect()))))


def _by_pair(dataset: Dataset) -> Floats:
    (typical, pairs), upper = dataset.design_effect, np.triu_indices(len(dataset.names), 1)
    return typical * (np.ones(len(upper[0])) if pairs is None else pairs[upper].astype(float))


def _given_all(rows: Floats) -> tuple[Floats, Floats]:
    """Each row's residuals from the others, and the leverages in that regression."""
    inverse = linalg.pinvh(rows @ rows.T)
    duals, diagonal = inverse @ rows, np.maximum(inverse.diagonal(), 1e-300)[:, np.newaxis]
    residuals = np.where(rows.any(axis=1, keepdims=True), duals / diagonal, 0)
    return residuals, (duals * rows).sum(axis=0) - duals * residuals


def _given(rows: Floats, neighbours: Neighbours) -> tuple[Floats, Floats]:
    """Each row's residuals from its neighbours, and the leverages in that regression."""
    residuals, leverages = rows.copy(), np.zeros_like(rows)
    for j, own in enumerate(np.split(neighbours.indices, neighbours.indptr[1:-1])):
        if len(own):
            basis = linalg.orth(rows[own].T)
            residuals[j] -= basis @ (rows[j] @ basis)
            leverages[j] = np.vecdot(basis, basis)
    return residuals, leverages
