"""The points that Gaussian methods put on a path."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.solvers.glasso import Solution
from condgraph.solvers.least_squares import DETERMINED
from condgraph.solvers.sparse import Sparse


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """A graph, as the pattern of a precision matrix with its whole diagonal."""

    alpha: float
    precision: Sparse
    deviance: float = np.nan  # -2 log-likelihood per row, up to a constant
    certificate: dict[str, Any] = field(default_factory=dict)
    advice: tuple[str, ...] = ()

    @property
    def n_edges(self) -> int:
        return (len(self.precision.values) - len(self.precision.starts) + 1) // 2

    @property
    def n_parameters(self) -> float:
        return self.n_edges

    def pairs(self) -> Integers:
        rows, columns = self.precision.rows().astype(np.intp), self.precision.columns
        return (rows * (len(self.precision.starts) - 1) + columns)[rows < columns]


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelFit(Fit):
    """A Gaussian model: K_jk = precision_jk scale_j scale_k is positive definite."""

    scale: Floats
    log_det: float
    refitted: bool = False

    @classmethod
    def of(cls, solution: Solution, alpha: float, tol: float, **fields: Any) -> Self:
        return cls(
            alpha=alpha,
            precision=solution.precision,
            deviance=solution.fit - solution.log_det,
            certificate={"duality_gap": solution.gap, "tol": tol, "sweeps": solution.sweeps},
            scale=solution.scale,
            log_det=solution.log_det,
            **fields,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class NodewiseFit(Fit):
    """A regression for each standardised variable. Together they need not form one model."""

    coef: Sparse

    @property
    def n_parameters(self) -> float:
        return len(self.coef.values) / 2

    @classmethod
    def of(cls, coef: Sparse, variance: Floats, both_ends: bool, **fields: Any) -> Self:
        """Average the two ends' estimates of K_jk, which are -coef_jk / variance_j."""
        size, variance = len(variance), np.maximum(variance, DETERMINED)
        rows = coef.rows()
        # With half of the diagonal at the start of each row.
        values = np.insert(coef.values / (-2 * variance[rows]), coef.starts[:-1], 0.5 / variance)
        columns = np.insert(coef.columns, coef.starts[:-1], np.arange(size))
        halves = Sparse(values, columns, coef.starts + np.arange(size + 1)).to_scipy()
        mirrored = halves.T.tocsr()
        halves = mirrored.T.tocsr()  # transposing is the quickest way to sort
        joined = halves + mirrored
        if both_ends:
            joined = joined.multiply(halves.multiply(mirrored).astype(bool))
        # Each edge is in two regressions, so the pseudo-likelihood counts it twice.
        deviance = float(np.log(variance).sum()) / 2
        return cls(precision=Sparse.from_scipy(joined), deviance=deviance, coef=coef, **fields)
