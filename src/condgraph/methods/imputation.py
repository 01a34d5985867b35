"""Multiple imputation of a design's gaps, by chained regressions in each variable's own family.

A gap is drawn given the whole rest of its row, so the filled rows have the joint distribution of
complete ones whenever cells are missing at random. A conditional mean would not do: it lacks the
spread, and so leaks a response into its own predictors. The imputations are stacked as weighted
copies of the rows, which every regression shares.
"""

import copy
import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator
from scipy.special import expit, softmax

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.dataset import Dataset
from condgraph.methods.coding import row_weights
from condgraph.methods.node import Node, natural
from condgraph.runtime.parallel import parallel_map
from condgraph.solvers.glm import Design, Regression, families
from condgraph.solvers.glm.families import Response

_ADDED_VARIANCE = 0.1  # of a weight, from drawing: the share of gaps over the number of copies
_MOST_COPIES = 5
_CHEAP_CELLS, _MOST_CELLS = 20_000, 4_000_000
_SETTLED = 0.01  # what is left of the first fills; each round leaves the share of gaps
_MOST_ROUNDS, _SWEEPS = 6, 2


def with_copies(dataset: Dataset, known: Booleans, cases_per_weight: float) -> Dataset:
    """The rows, with each incomplete one's weight spread over several copies.

    `known` has a row for each variable. A row that stands for many cases gets copies for each.
    """
    if known.all():
        return dataset
    weights, is_used = row_weights(dataset), known.any(axis=0)
    weights = weights * is_used
    if not weights.any():
        return dataset
    share = 1 - (known @ weights).mean() / weights.sum()
    cases = np.where(known.all(axis=0), 0, weights * cases_per_weight)
    each = max(share / _ADDED_VARIANCE, _CHEAP_CELLS / (len(known) * cases.sum() + 1))
    each = min(each, _MOST_COPIES, max(_MOST_CELLS / len(known), len(cases)) / (cases.sum() + 1))
    copies = np.maximum(np.rint(each * cases), weights > 0).astype(np.intp)
    rows = np.repeat(np.arange(len(copies)), copies)
    return replace(dataset.take(rows), weights=weights[rows] / copies[rows])


class _Conditional(NamedTuple):
    """A variable's distribution given the others."""

    fit: Regression
    dispersion: float  # a continuous variable's variance, or a count's over its mean
    largest: float  # of the statistics seen

    @classmethod
    def of(cls, node: Node, is_first: bool) -> Self:
        # Stricter, and weak edges would be lost from the fills; laxer, and chance ones amplified.
        errors = max(math.sqrt(2 * math.log(node.n_variables)), 2)
        point = node.fit_on(np.empty(0, np.intp), 0.0, 1e-3) if is_first else node.screen(errors)
        response, fit = node.response, point.whole
        dispersion = 2 * fit.loss
        if response.family == families.POISSON:
            errors_squared = (response.statistics[0] - expected(node.design, response, fit)[0]) ** 2
            dispersion = response.weights @ errors_squared * response.scale**2 / response.mean
        largest = response.statistics[0].max(initial=0, where=response.weights > 0)
        return cls(fit, dispersion, largest)

    def draw(self, design: Design, response: Response, gaps: Booleans, rng: Generator) -> Floats:
        eta, mean, scale = (
            natural(design, response, self.fit)[:, gaps],
            response.mean,
            response.scale,
        )
        if response.family == families.GAUSSIAN:
            return rng.normal(eta, math.sqrt(self.dispersion))
        if response.family == families.FINITE:
            below = _probabilities(response, eta)[:-1].cumsum(axis=0) < rng.random(eta.shape[1])
            return response.table[below.sum(axis=0)].T
        if response.family == families.LOGISTIC:
            return ((rng.random(eta.shape) < expit(eta / scale)) - mean) / scale
        # A log link extrapolates wildly, so counts stay within those seen.
        top, excess = mean + scale * self.largest, max(self.dispersion - 1, 1e-9)
        rates = rng.gamma(np.exp(np.minimum(eta / scale, math.log(top))) / excess, excess)
        return (np.minimum(rng.poisson(np.minimum(rates, 1e18)), top) - mean) / scale


def expected(design: Design, response: Response, fit: Regression) -> Floats:
    """The mean of a variable's statistics in each row, K x n."""
    eta, mean, scale = natural(design, response, fit), response.mean, response.scale
    if response.family == families.GAUSSIAN:
        return eta
    if response.family == families.FINITE:
        return response.table.T @ _probabilities(response, eta)
    theta = np.minimum(eta / scale, 64)
    return (
        (expit(theta) if response.family == families.LOGISTIC else np.exp(theta)) - mean
    ) / scale


def _probabilities(response: Response, eta: Floats) -> Floats:
    return softmax(response.table @ eta + response.log_base[:, np.newaxis], axis=0)


def impute(nodes: dict[int, Node], seen: dict[int, Floats], is_large: bool, rng: Generator) -> None:
    """Fill the design of these gappy nodes in place. `seen` is 0 in a variable's gaps."""
    if not nodes:
        return
    design, responses = next(iter(nodes.values())).design, {j: nodes[j].response for j in nodes}
    shares = 1 - np.sum([*seen.values()], axis=1) / np.max([*seen.values()], axis=0).sum()
    rounds = int(math.log(_SETTLED, np.clip(np.sqrt(shares.max() * shares.mean()), 1e-9, 0.9)))
    for done in range(2 + min(rounds, _MOST_ROUNDS)):
        conditionals = _conditionals(nodes, is_large, is_first=not done)
        _sweep(conditionals, design, responses, seen, _SWEEPS if done else 1, rng)


def impute_held_out(
    nodes: dict[int, Node],
    design: Design,
    responses: dict[int, Response],
    seen: dict[int, Floats],
    rng: Generator,
) -> None:
    """Fill the design of other rows in place, by the regressions of the training rows' `nodes`."""
    gappy = {j: copy.copy(node) for j, node in nodes.items() if not seen[j].all()}
    _sweep(_conditionals(gappy, False, is_first=False), design, responses, seen, _MOST_ROUNDS, rng)


def _conditionals(
    nodes: dict[int, Node], is_large: bool, is_first: bool
) -> dict[int, _Conditional]:
    fit = partial(_Conditional.of, is_first=is_first)
    found = parallel_map(
        fit, nodes.values(), activity="Filling the gaps", all_cores=is_large, threads_only=True
    )
    return dict(zip(nodes, found, strict=True))


def _sweep(
    conditionals: dict[int, _Conditional],
    design: Design,
    responses: dict[int, Response],
    seen: dict[int, Floats],
    sweeps: int,
    rng: Generator,
) -> None:
    for _ in range(sweeps):
        for j, conditional in conditionals.items():
            gaps = seen[j] == 0
            own = design.rows[design.edges[j] : design.edges[j + 1]]
            own[:, gaps] = conditional.draw(design, responses[j], gaps, rng)
