"""The neighbourhood lasso as a `Method`."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import linalg

from condgraph.core.dataset import Dataset
from condgraph.core.errors import ConvergenceError, InputError, NoOptimumError, one_of
from condgraph.methods.fits import Fit, NodewiseFit
from condgraph.methods.gaussian import GaussianMethod
from condgraph.methods.held_out import prediction_scorer
from condgraph.methods.sample import Sample
from condgraph.solvers.nodewise import solve_nodewise
from condgraph.solvers.sparse import allocate_sparse

_BATCH = 32  # penalties solved together
_ALL_CORES_FROM = 200  # variables; threads cost more than they save on fewer


class NeighborhoodMethod(GaussianMethod):
    """Each standardised variable's lasso on the others, joined by the AND or the OR rule."""

    name = "neighbourhood lasso"

    def __init__(
        self, sample: Sample, *, rule: str = "and", tol: float = 1e-6, n_jobs: int | None = None
    ) -> None:
        super().__init__(sample, tol=tol, rule=rule, n_jobs=n_jobs)
        self._rule = one_of(("and", "or"), rule, "rule")
        self._n_jobs = -1 if n_jobs is None and self.n_variables >= _ALL_CORES_FROM else n_jobs
        self._warm = allocate_sparse(len(self.covariance.names), 0)

    def fit(self, alpha: float, sharp: bool = False) -> NodewiseFit:
        return next(self.path([alpha]))

    def path(self, alphas: Sequence[float]) -> Iterator[NodewiseFit]:
        if 0 in alphas and self._correlation_factor() is None:
            raise InputError(
                "With alpha = 0 the regressions have no unique solution, because there are too few "
                "rows or some columns determine others. Use a positive penalty."
            )
        matrix = self.covariance.shared_correlation
        for first in range(0, len(alphas), _BATCH):
            batch = np.array(alphas[first : first + _BATCH], float)
            solutions = solve_nodewise(matrix, batch, self._warm, self.tol, self._n_jobs)
            for alpha, (coef, variance, violation) in zip(batch.tolist(), solutions, strict=True):
                self._check(alpha, float(variance.min()), violation)
                self._warm = coef
                certificate = {"kkt_residual": violation, "tol": self.tol}
                both_ends = self._rule == "and"
                yield NodewiseFit.of(
                    coef, variance, both_ends, alpha=alpha, certificate=certificate
                )

    def _check(self, alpha: float, least_variance: float, violation: float) -> None:
        if not least_variance > -1e-8:
            raise NoOptimumError(
                f"The neighbourhood lasso has no optimum at alpha = {alpha:g}: the covariance "
                "matrix is not positive definite, and a regression reaches a negative variance. "
                "Use a larger penalty, or the graphical lasso."
            )
        if violation > self.tol:
            raise ConvergenceError(
                f"The neighbourhood lasso reached a KKT residual of {violation:.2g}, not "
                f"{self.tol:g}, at alpha = {alpha:g}. Use a larger penalty or tol."
            )

    def least_deviance(self, refit: bool) -> float:
        if refit:
            return super().least_deviance(refit)
        factor = self._correlation_factor()
        if factor is None:
            return -math.inf
        precisions = linalg.lapack.dpotri(factor, overwrite_c=True)[0].diagonal()
        return -self.n_samples * float(np.log(precisions).sum()) / 2

    def scorer(self, held_out: Dataset) -> Callable[[NodewiseFit], float]:
        return prediction_scorer(self.sample, held_out)

    def describe(self, point: Fit) -> dict[str, Any]:
        return {"rule": self._rule}
