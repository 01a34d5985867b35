"""Exact Newton steps for a categorical response, on the groups that are not zero.

Where other columns predict some classes almost perfectly, no Kronecker product resembles the
Hessian and the usual steps crawl. These cost far more, and converge in a few.
"""

from itertools import pairwise

import numpy as np
from scipy import linalg
from scipy.special import logsumexp, softmax

from condgraph.core.arrays import Floats
from condgraph.solvers.families import Response
from condgraph.solvers.glm import Design, Regression, gather

_MOST_PARAMETERS = 4000
_STEPS = 8


def polished(
    design: Design, response: Response, penalty: Floats, fit: Regression, tolerance: float
) -> Regression:
    """Better coefficients on the same support, as a warm start; the same if they are too many."""
    if fit.coef.size > _MOST_PARAMETERS:
        return fit
    rows, edges = gather(design, fit.support)
    places = np.arange(fit.coef.size).reshape(fit.coef.shape)
    groups = [places[:, start:stop].ravel() for start, stop in pairwise(edges[1:])]
    weights, coef = penalty[fit.support], fit.coef

    def objective(coef: Floats) -> float:
        eta = coef @ rows + response.offset
        logits = response.table @ eta + response.log_base[:, np.newaxis]
        loss = logsumexp(logits, axis=0) - (eta * response.statistics).sum(axis=0)
        norms = [np.linalg.norm(coef.ravel()[group]) for group in groups]
        return float(response.weights @ loss + weights @ norms)

    for _ in range(_STEPS):
        gradient, hessian = _derivatives(response, rows, coef)
        for group, weight in zip(groups, weights, strict=True):
            block = coef.ravel()[group]
            size = max(float(np.linalg.norm(block)), 1e-100)
            gradient[group] += weight * block / size
            across = np.eye(len(block)) - np.outer(block / size, block / size)
            hessian[np.ix_(group, group)] += weight / size * across
        hessian.flat[:: len(hessian) + 1] += 1e-12
        factor, failed = linalg.lapack.dpotrf(hessian.T, overwrite_a=True)
        if failed or np.linalg.norm(gradient) < tolerance / 2:
            break
        step, height = (
            linalg.cho_solve((factor, False), gradient).reshape(coef.shape),
            objective(coef),
        )
        trials = (coef - step / 2**halvings for halvings in range(12))
        better = next((trial for trial in trials if objective(trial) < height), None)
        if better is None:
            break
        coef = better
    return fit._replace(coef=coef)


def _derivatives(response: Response, rows: Floats, coef: Floats) -> tuple[Floats, Floats]:
    """The loss's gradient and Hessian in the flattened coefficients."""
    table, weights = response.table, response.weights
    eta = coef @ rows + response.offset
    chance = softmax(table @ eta + response.log_base[:, np.newaxis], axis=0)
    expected = table.T @ chance
    gradient = ((expected - response.statistics) * weights) @ rows.T
    grams = np.stack([(rows * (weights * share)) @ rows.T for share in chance])
    products = table[:, :, np.newaxis] * table[:, np.newaxis]
    hessian = np.tensordot(products, grams, (0, 0)).transpose(0, 2, 1, 3).reshape(coef.size, -1)
    for first in range(0, len(weights), 1024):
        part = slice(first, first + 1024)
        means = (expected[:, np.newaxis, part] * np.sqrt(weights[part]) * rows[:, part]).reshape(
            coef.size, -1
        )
        hessian -= means @ means.T
    return gradient.ravel(), hessian
