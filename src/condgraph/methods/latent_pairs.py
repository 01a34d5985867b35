"""The partial correlations that neither sampling noise nor a few factors explain."""

import math

import numpy as np
from scipy import linalg, special

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.gaussian import invert_definite

_SINGULAR_INVERSE = 1e10
_FALSE_DISCOVERIES = 0.02
_NOISE_EDGE = 2.2  # times sqrt(p) sd: a little beyond the largest eigenvalue of pure noise
_ROUNDS = 5
_MEDIAN_OF_NORMAL = 0.6745  # of its size


def usable_inverse(correlation: Floats) -> Floats | None:
    """The inverse, unless the matrix is indefinite, or singular up to rounding."""
    inverse = invert_definite(correlation.copy())
    return inverse if inverse is not None and inverse.diagonal().max() < _SINGULAR_INVERSE else None


def unexplained_pairs(inverse: Floats, freedom: float) -> Booleans:
    """Fit factors to the small partial correlations, and test the rest against them, in turn.

    `freedom` is about the number of rows less that of variables. The diagonal is True.
    """
    size, root, noise = len(inverse), np.sqrt(inverse.diagonal()), 1 / math.sqrt(freedom)
    partial = np.eye(size) - inverse / np.outer(root, root)
    spread = max(float(np.median(np.abs(partial))) / _MEDIAN_OF_NORMAL, noise)
    edges, common = _discoveries(partial / spread), np.zeros_like(partial)
    beyond_noise = _NOISE_EDGE * noise * math.sqrt(size), np.inf
    for _ in range(_ROUNDS):
        filled = np.where(edges, common, partial)
        values, vectors = linalg.eigh(filled, subset_by_value=beyond_noise, check_finite=False)
        vectors *= np.sqrt(values)
        common = vectors @ vectors.T
        edges = _discoveries((partial - common) / noise)
    return edges


def _discoveries(scores: Floats) -> Booleans:
    """The diagonal, and the normal scores that Benjamini and Hochberg's procedure rejects."""
    sizes = np.sort(np.abs(scores[np.triu_indices(len(scores), 1)]))[::-1]
    levels = _FALSE_DISCOVERIES * np.arange(1, len(sizes) + 1) / len(sizes)
    least = sizes[2 * special.ndtr(-sizes) <= levels].min(initial=math.inf)
    found = np.triu(np.abs(scores) >= least)
    return found | found.T | np.eye(len(scores), dtype=bool)
