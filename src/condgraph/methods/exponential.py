"""Neighbourhood selection for Ising, Potts, Poisson and mixed models, as a `Method`."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.dataset import Dataset
from condgraph.core.errors import ConvergenceError, number_at_least, one_of, quoted, whole_number
from condgraph.core.network import Network
from condgraph.covariance.adjustments import residuals
from condgraph.covariance.coincidences import match_by_chance
from condgraph.methods.coding import (
    Coding,
    Covariates,
    effective_rows,
    merged,
    row_weights,
    summarised,
    with_ranks,
)
from condgraph.methods.exponential_network import assemble
from condgraph.methods.family import Family
from condgraph.methods.imputation import expected, impute, impute_held_out, with_copies
from condgraph.methods.neighborhood import NodewiseSpec
from condgraph.methods.node import Node, NodeFit, natural
from condgraph.runtime.memory import most_variables, needed_bytes, require_bytes
from condgraph.runtime.parallel import parallel_map
from condgraph.runtime.versions import SOFTWARE
from condgraph.selection import EBIC
from condgraph.solvers.glm import Design
from condgraph.solvers.glm.families import Response

_ALL_CORES_FROM = 20_000  # cells of the design; on fewer, threads mostly wait for the interpreter
_FELT = 0.1  # standard errors, by which a term that is left out could move a correlation
_HARMLESS = 0.04  # biases a weight by no more, and is worth a model of the values themselves


@dataclass(frozen=True, eq=False)
class JoinedFit:
    """Every node's regression, and the graph that their rule makes of them."""

    alpha: float
    nodes: dict[int, NodeFit]
    graph: Booleans

    @property
    def n_edges(self) -> int:
        return int(self.graph.sum()) // 2

    def pairs(self) -> Integers:
        return np.flatnonzero(np.triu(self.graph))


class ExponentialMethod:
    """One penalised regression per variable, in that variable's own family.

    With `standardize`, the penalty is on the scale of correlations: both ends of an edge have unit
    variance, and a block is weighted by the root of its size. Otherwise it is on the parameters.
    Every regression is adjusted for the covariates, and its predictors' gaps are imputed. A
    continuous column gets normal scores if more than the share `non_normal` of its variance is so.
    """

    def __init__(
        self,
        dataset: Dataset,
        family: Family,
        spec: "ExponentialSpec",
        non_normal: float = _HARMLESS,
    ) -> None:
        self.dataset, self.family, self.spec, self._non_normal = dataset, family, spec, non_normal
        self.independence = 1 / dataset.design_effect.typical
        self.tol = number_at_least(1e-10, spec.tol, "tol", "the default is 1e-6")
        self._both_ends = one_of(("and", "or"), spec.rule, "rule") == "and"
        self._standardize = bool(spec.standardize)
        weights, distinct = row_weights(dataset), merged(dataset)
        self.codings = [
            Coding.of(column, row_weights(distinct), kind, family.uses_indicators)
            for column, kind in zip(distinct.values.T, dataset.kinds, strict=True)
        ]
        self.codings = with_ranks(self.codings, dataset, non_normal)
        self._covariates = Covariates.of(distinct)
        widths = np.array([coding.width for coding in self.codings])
        require_bytes(
            needed_bytes(size := max(int(widths.sum()), len(widths))),
            f"{len(widths):,} columns, whose levels make {size:,} predictors,",
            f"Keep at most {len(widths) * most_variables(size) // size:,} such columns, or merge "
            "rare levels.",
        )
        self.n_variables = int(np.count_nonzero(widths))
        self.n_samples = effective_rows(weights) * self.independence
        self._is_large = widths.sum() * len(weights) >= _ALL_CORES_FROM
        self.design, self.responses, self.seen = self._encode(self._with_copies(distinct))
        gappy = {j: own for j, own in self.responses.items() if not self.seen[j].all()}
        impute(self._nodes(gappy), self.seen, self._is_large, self._generator())
        self.nodes = self._nodes(self.responses)
        self._warm: dict[int, NodeFit] = {}  # kept here, since a worker may get only a copy

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(whole_number(0, self.spec.random_state, "random_state"))

    def _with_copies(self, dataset: Dataset) -> Dataset:
        columns = zip(self.codings, dataset.values.T, strict=True)
        known = [coding.knows(column) for coding, column in columns if coding.width]
        return with_copies(
            dataset, np.array(known), self.n_samples / row_weights(self.dataset).sum()
        )

    def _encode(self, dataset: Dataset) -> tuple[Design, dict[int, Response], dict[int, Floats]]:
        """The design, and each varying node's response and the weights of the rows that it has."""
        encoded = [c.statistics(x) for c, x in zip(self.codings, dataset.values.T, strict=True)]
        groups = [rows for rows, _ in encoded]
        if len(terms := self._covariates.statistics(dataset)):
            groups.append(terms)
        edges = np.cumsum([0, *map(len, groups)])
        design = Design(np.ascontiguousarray(np.vstack(groups)), edges)
        worth = row_weights(dataset)
        weights = {j: worth * known for j, (rows, known) in enumerate(encoded) if len(rows)}
        responses = {
            j: self.codings[j].response(
                design.rows[edges[j] : edges[j + 1]],
                own / (own.sum() or 1),
                dataset,
                self.family.max_count,
            )
            for j, own in weights.items()
        }
        return design, responses, weights

    def _nodes(self, responses: dict[int, Response]) -> dict[int, Node]:
        design, weights = self.design, self.seen
        widths = np.array([coding.width for coding in self.codings])
        total = row_weights(self.dataset).sum()
        scales = np.array([coding.scale for coding in self.codings])
        units = np.where(widths, np.sqrt(widths) if self._standardize else 1 / scales, np.inf)
        counts = np.array([coding.kind == "count" for coding in self.codings])
        nodes, summary, is_complete = {}, None, all(own.all() for own in weights.values())
        shares = sum(own.sum() / total for own in weights.values())
        for j, response in responses.items():
            coding, unit = self.codings[j], units[j] * units
            unit[j] = np.inf
            nonpositive = counts & (counts[j] and self.family.counts == "nonpositive")
            own, seen, intercept = design, weights[j].sum(), coding.first_intercept(response)
            if (
                coding.kind == "continuous"
                and weights[j].all()
                and len(response.weights) > 4 * len(design.rows)
            ):
                own = summary = summary or summarised(design, response.weights)
                flat = np.full(own.rows.shape[1], 1 / own.rows.shape[1])
                statistics = own.rows[design.edges[j] : design.edges[j + 1]]
                response = response._replace(statistics=statistics, weights=flat, offset=0 * flat)
            # A fill tells nothing new, so the rows count as far as their predictors are seen.
            others = (shares - seen / total) / max(len(weights) - 1, 1) or 1
            rows = self.n_samples / total * seen * (1 if is_complete else others)
            nodes[j] = Node(own, response, coding.kind, intercept, unit, nonpositive, rows)
        return nodes

    def baselines(self) -> tuple[dict[int, Floats], Floats | None]:
        """What linear tests need in order to allow for effects that follow each family's link.

        That is each count's log mean in each row, given only the exposure and the covariates; and
        the covariates, with the main ways in which they bend the probabilities of levels.
        """
        rates: dict[int, Floats] = {}
        dataset, bent = self.dataset, []
        if dataset.covariates is None and dataset.log_exposure is None:
            return rates, None
        design, responses, _ = self._encode(dataset)
        for j, node in self.nodes.items():
            if node.kind == "count":
                rates[j] = natural(design, responses[j], node.empty)[0] / responses[j].scale
            elif node.kind != "continuous":
                bent.append(expected(design, responses[j], node.empty))
        if dataset.covariates is None or not bent:
            return rates, dataset.covariates
        left = residuals(np.vstack(bent).T, dataset.covariates)
        terms, sizes, _ = np.linalg.svd(left - left.mean(axis=0), full_matrices=False)
        is_felt = sizes**2 / len(left) * math.sqrt(self.n_samples) > _FELT
        return rates, np.c_[dataset.covariates, terms[:, is_felt]]

    def each_node(self, function: Callable[[int], Any], activity: str) -> dict[int, Any]:
        results = parallel_map(function, self.nodes, activity=activity, all_cores=self._is_large)
        return dict(zip(self.nodes, results, strict=True))

    @cached_property
    def largest_alpha(self) -> float:
        return max((node.largest_alpha for node in self.nodes.values()), default=0.0)

    def fit(self, alpha: float, precise: bool = False) -> JoinedFit:
        def solve(j: int) -> NodeFit:
            return self.nodes[j].solve(alpha, self.tol, self._warm.get(j))

        fits = self.each_node(solve, "Regressing")
        self._warm = fits
        return self._checked(self._join(alpha, fits))

    def path(self, alphas: Sequence[float]) -> Iterator[JoinedFit]:
        return map(self.fit, alphas)

    def combine(self, points: dict[int, NodeFit]) -> JoinedFit:
        """Join the fits of a search, which have a penalty each and are not yet certified."""
        select = self.spec.select
        if isinstance(select, EBIC) and select.refit and self.dataset.weights is None:
            # The criterion would take the chance match of two rare events for proof.
            for j in points.keys() & np.flatnonzero(match_by_chance(self.dataset.values)).tolist():
                points = points | {j: self.nodes[j].fit(self.nodes[j].largest_alpha)}
        return self._join(float(np.median([fit.alpha for fit in points.values()] or [0])), points)

    def model(self, point: JoinedFit, known: dict[int, NodeFit] | None = None) -> JoinedFit:
        """Every node's refit on its neighbours, unless that is `known`."""

        def refit(j: int) -> NodeFit:
            if known and j in known:
                return known[j]
            return self.nodes[j].fit_on(np.flatnonzero(point.graph[j]), point.alpha, self.tol)

        return self._checked(replace(point, nodes=self.each_node(refit, "Fitting the weights")))

    def on(self, dataset: Dataset) -> Self:
        return type(self)(dataset, self.family, self.spec, self._non_normal)

    def scorer(self, held_out: Dataset) -> Callable[[JoinedFit], float]:
        """The log pseudo-likelihood, over the cells whose level the training rows have."""
        design, responses, weights = self._encode(self._with_copies(held_out))
        impute_held_out(self.nodes, design, responses, weights, self._generator())

        def score(point: JoinedFit) -> float:
            total = sum(
                weights[j].sum() * node.held_out_loss(design, responses[j], point.nodes[j])
                for j, node in self.nodes.items()
            )
            return -float(total) / len(held_out.values) if math.isfinite(total) else -math.inf

        return score

    def network(self, point: JoinedFit) -> Network:
        if _worst(point.nodes) > self.tol:
            point = self._certified(point)
        info = {
            **self.describe(point),
            "family": self.family.name,
            "alpha": point.alpha,
            "refitted": any(fit.refitted for fit in point.nodes.values()),
            "certificate": {"kkt_residual": _worst(point.nodes), "tol": self.tol},
            "n_samples": self.n_samples,
            "software": SOFTWARE,
        }
        return assemble(
            self.dataset, self.family, self.codings, self.nodes, point.nodes, point.graph, info
        )

    def describe(self, point: JoinedFit) -> dict[str, Any]:
        """The entries of the `Report` that are particular to the method."""
        rule = "and" if self._both_ends else "or"
        return {"method": "neighbourhood lasso", "rule": rule, "standardize": self._standardize}

    def _certified(self, point: JoinedFit) -> JoinedFit:
        def solve(j: int) -> NodeFit:
            return self.nodes[j].solve(point.nodes[j].alpha, self.tol, point.nodes[j])

        return self._checked(self._join(point.alpha, self.each_node(solve, "Certifying")))

    def _join(self, alpha: float, fits: dict[int, NodeFit]) -> JoinedFit:
        chosen = np.zeros((len(self.codings),) * 2, bool)
        for j, fit in fits.items():
            chosen[j, fit.regression.support] = True
        return JoinedFit(alpha, fits, chosen & chosen.T if self._both_ends else chosen | chosen.T)

    def _checked(self, point: JoinedFit) -> JoinedFit:
        fits = point.nodes
        if failed := [j for j, fit in fits.items() if not fit.regression.violation <= self.tol]:
            raise ConvergenceError(
                f"The regression of {quoted(self.dataset.names[j] for j in failed)} did not reach "
                f"a KKT residual of {self.tol:g}, as happens when other columns predict it "
                "perfectly. Use a larger penalty or tol."
            )
        return point


def _worst(fits: dict[int, NodeFit]) -> float:
    return max((fit.regression.violation for fit in fits.values()), default=0.0)


@dataclass(frozen=True, eq=False, kw_only=True)
class ExponentialSpec(NodewiseSpec):
    """The options of `NeighborhoodSelection` outside the Gaussian family."""

    families = ("ising", "potts", "poisson", "mixed")

    family: str
    standardize: bool = True
    coding: str = "symmetric"
    counts: str = "free"
    max_count: int | None = None

    @classmethod
    def default_selector(cls, has_rows: bool) -> EBIC:
        return EBIC(gamma=0.25)

    def method(self, data: Dataset, searching: bool = False) -> ExponentialMethod:
        family = Family.of(data, self.family, self.coding, self.counts, self.max_count)
        return ExponentialMethod(data, family, self, non_normal=1.0)  # the values as they are
