"""What the Gaussian methods do where the covariance matrix is too large to form."""

import numpy as np

from condgraph.core.arrays import Floats, Integers
from condgraph.core.errors import NoOptimumError
from condgraph.methods.fits import Fit, NodewiseFit
from condgraph.methods.penalty import round_up
from condgraph.runtime.memory import most_variables
from condgraph.solvers.components import Linkage, component_labels, solve_by_components
from condgraph.solvers.factor import Factor
from condgraph.solvers.glasso import Failure, GlassoSolver, Refitter, Solution
from condgraph.solvers.sparse import Sparse
from condgraph.solvers.wide_nodewise import least_squares_on

LARGEST_REFIT = 6000  # connected variables: 1.5 GB
_BY_REGRESSION = (
    f"More than {LARGEST_REFIT:,} variables are connected, too many for a joint fit. The weights "
    "come from each variable's least-squares regression on its neighbours."
)


class WideGlassoSolver:
    """`GlassoSolver` for a factor, with the same penalty for every pair."""

    def __init__(self, factor: Factor, unit: Floats, penalize_diagonal: bool) -> None:
        self._factor, self._unit, self._penalize_diagonal = factor, unit, penalize_diagonal
        self._scaled = factor if (unit == 1).all() else Factor(factor.rows / unit[:, np.newaxis])
        self._most = most_variables(len(unit))
        self._linkage = Linkage(self._scaled, self._most)

    @property
    def largest_alpha(self) -> float:
        return self._scaled.largest_product

    def solve(self, alpha: float, tolerance: float) -> Solution | Failure:
        if (labels := self._linkage.labels(alpha)) is None:
            working = round_up(self._linkage.least_alpha)
            raise NoOptimumError(
                f"At alpha = {alpha:g} more than {self._most:,} variables are connected, and their "
                f"matrices do not fit in memory. Use a larger penalty: alpha = {working:g} fits. "
                "Or use the neighbourhood lasso, which has no such limit.",
                working,
            )

        def solve(matrix: Floats, members: Integers) -> Solution | Failure:
            ones, unit = np.ones(len(members)), self._unit[members]
            solver = GlassoSolver(matrix, ones, unit, penalize_diagonal=self._penalize_diagonal)
            return solver.solve(alpha, tolerance)

        return solve_by_components(self._factor, labels, solve)


def can_refit(graph: Sparse) -> bool:
    return bool(np.bincount(component_labels(graph.to_scipy())).max() <= LARGEST_REFIT)


def refit_components(
    factor: Factor, variances: Floats, graph: Sparse, tolerance: float, exhaustive: bool
) -> Solution | Failure:
    """`Refitter.solve` for a factor."""
    if not can_refit(graph):
        raise NoOptimumError(
            f"The graph connects more than {LARGEST_REFIT:,} variables, too many for a maximum "
            "likelihood fit. Use a sparser graph."
        )
    edges = graph.to_scipy()

    def solve(matrix: Floats, members: Integers) -> Solution | Failure:
        part = Sparse.from_scipy(edges[members][:, members])
        return Refitter(matrix, tolerance).solve(variances[members], part, exhaustive)

    return solve_by_components(factor, component_labels(edges), solve)


def by_regression(factor: Factor, point: Fit) -> NodewiseFit:
    """Unshrunk weights on a point's graph, which need not form one model."""
    coef, variance, violation = least_squares_on(factor, point.precision)
    certificate = {"kkt_residual": violation} | point.certificate
    advice = (*point.advice, _BY_REGRESSION)
    return NodewiseFit.of(
        coef, variance, False, alpha=point.alpha, certificate=certificate, advice=advice
    )
