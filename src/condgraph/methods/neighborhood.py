"""The neighbourhood lasso as a `Method`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from scipy import linalg

from condgraph.core.errors import (
    ConvergenceError,
    InputError,
    NoOptimumError,
    number_at_least,
    one_of,
    quoted,
)
from condgraph.core.protocols import Selector
from condgraph.methods.gaussian import Fit, GaussianMethod, NodewiseFit
from condgraph.methods.sample import Sample
from condgraph.methods.spec import Spec
from condgraph.selection import EBIC
from condgraph.solvers.linalg.dense import is_definite
from condgraph.solvers.linalg.sparse import allocate_sparse
from condgraph.solvers.nodewise import NodewiseSolution
from condgraph.solvers.nodewise.corrected import ON_THE_BALL, l1_norms, solve_in_ball

_BATCH = 32  # penalties solved together
_ALL_CORES_FROM = 200  # variables; threads cost more than they save on fewer
_ACTIVE = (
    "The l1 constraint (radius {:.3g}) is active for {}: it, and not the penalty, limits those "
    "regressions. A larger penalty is safer."
)
_NEGATIVE = (
    "The regressions of {} reach a negative variance, because the covariance matrix is not "
    "positive definite, so their weights are not partial correlations. Use a larger penalty."
)


class NeighborhoodMethod(GaussianMethod):
    """Each standardised variable's lasso on the others, joined by the AND or the OR rule.

    The coefficients' l1 norm is at most `radius`. By default there is no such limit, unless the
    matrix is indefinite, when the objective is unbounded without one. With `searching`, a fit that
    the limit alone keeps finite counts as having no optimum.
    """

    name = "neighbourhood lasso"

    def __init__(self, sample: Sample, spec: "NeighborhoodSpec", searching: bool = False) -> None:
        super().__init__(sample, spec, searching)
        self._radius = math.inf
        if (radius := spec.radius) is not None:
            self._radius = number_at_least(1e-6, radius, "radius", "it bounds an l1 norm")
        elif not sample.is_plain_table and not is_definite(
            self.covariance.shared_correlation, 1e-6
        ):
            self._radius = math.sqrt(self.n_samples / math.log(max(self.n_variables, 2)))
        self._rule = one_of(("and", "or"), spec.rule, "rule")
        self._n_jobs = -1 if self.n_variables >= _ALL_CORES_FROM else None
        self._warm = allocate_sparse(len(self.covariance.names), 0)

    def fit(self, alpha: float, precise: bool = False) -> NodewiseFit:
        return next(self.path([alpha]))

    def path(self, alphas: Sequence[float]) -> Iterator[NodewiseFit]:
        if 0 in alphas and self._radius == math.inf and self._correlation_factor() is None:
            raise InputError(
                "With alpha = 0 the regressions have no unique solution, because there are too few "
                "rows or some columns determine others. Use a positive penalty."
            )
        for first in range(0, len(alphas), _BATCH):
            batch = np.array(alphas[first : first + _BATCH], float)
            solutions = self.covariance.nodewise_path(batch, self._warm, self.tol, self._n_jobs)
            for alpha, solution in zip(batch.tolist(), solutions, strict=True):
                yield self._finish(alpha, solution)

    def _finish(self, alpha: float, solution: NodewiseSolution) -> NodewiseFit:
        certificate: dict[str, Any] = {}
        advice: tuple[str, ...] = ()
        if self._radius < math.inf:
            limit = self._radius * ON_THE_BALL
            if not (l1_norms(solution.coef).max() < limit and solution.violation <= self.tol):
                matrix = self.covariance.shared_correlation
                solution = solve_in_ball(matrix, alpha, self._radius, solution.coef, self.tol)
            active = tuple(compress(self.covariance.names, l1_norms(solution.coef) >= limit))
            certificate = {"radius": self._radius, "constraint_active": active}
            advice = (_ACTIVE.format(self._radius, quoted(active)),) if active else ()
        coef, variance, violation = solution
        if self.searching and not variance.min() > -1e-8:
            raise NoOptimumError(
                f"At alpha = {alpha:g} a regression reaches a negative variance, because the "
                "covariance matrix is not positive definite. Use a larger penalty."
            )
        if not violation <= self.tol:
            raise ConvergenceError(
                f"The neighbourhood lasso reached a KKT residual of {violation:.2g}, not "
                f"{self.tol:g}, at alpha = {alpha:g}. Use a larger penalty or tol."
            )
        if (negative := variance < -1e-8).any():
            advice += (_NEGATIVE.format(quoted(compress(self.covariance.names, negative))),)
            variance = np.where(negative, 1, variance)
        self._warm = coef
        certificate = {"kkt_residual": violation, "tol": self.tol} | certificate
        both_ends = self._rule == "and"
        return NodewiseFit.of(
            coef, variance, both_ends, alpha=alpha, certificate=certificate, advice=advice
        )

    def least_deviance(self, refit: bool) -> float:
        if refit:
            return super().least_deviance(refit)
        factor = self._correlation_factor()
        if factor is None:
            return -math.inf
        precisions = linalg.lapack.dpotri(factor, overwrite_c=True)[0].diagonal()
        return -self.n_samples * float(np.log(precisions).sum()) / 2

    def describe(self, point: Fit) -> dict[str, Any]:
        return {"rule": self._rule}


@dataclass(frozen=True, eq=False, kw_only=True)
class NodewiseSpec(Spec):
    """The options of `NeighborhoodSelection` that every family has."""

    name = "neighborhood"

    select: Selector | None = None
    rule: str = "and"
    refit_weights: bool | None = None

    def refits(self, on_path: bool) -> bool:
        """Unless `refit_weights` says otherwise, the weights are those that the selector scored."""
        if self.refit_weights is None and not on_path:
            return isinstance(self.select, EBIC) and self.select.refit
        return bool(self.refit_weights)


@dataclass(frozen=True, eq=False, kw_only=True)
class NeighborhoodSpec(NodewiseSpec):
    """The options of `NeighborhoodSelection` in the Gaussian family."""

    radius: float | None = None

    @classmethod
    def default_selector(cls, has_rows: bool) -> str:
        return "ebic"

    def method(self, data: Sample, searching: bool = False) -> NeighborhoodMethod:
        return NeighborhoodMethod(data, self, searching)
