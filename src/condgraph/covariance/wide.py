"""A very wide table, whose covariance is held as its scores: 100,000 columns would take 80 GB.

`is_very_wide` decides the statistics, which are the same however the covariance is then held.
`is_factored` decides only that. Both depend on the table's shape and the options alone.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from condgraph.core.arrays import Booleans, Floats, Integers
from condgraph.core.errors import NoOptimumError
from condgraph.core.recipe import Treatment
from condgraph.covariance.model import COPY, Covariance, GraphSolver, PenalisedSolver, Uncertainty
from condgraph.covariance.preprocessing import Scores, standardised
from condgraph.covariance.weights import root_weighted
from condgraph.runtime import progress
from condgraph.runtime.memory import most_variables, require_memory
from condgraph.solvers.glasso import Failure, GlassoSolver, Refitter, Solution
from condgraph.solvers.glasso.components import Linkage, component_labels, solve_by_components
from condgraph.solvers.glasso.trees import prune_trees
from condgraph.solvers.glasso.truncated import solve_truncated
from condgraph.solvers.linalg.block_inverse import MOST_ENTRIES
from condgraph.solvers.linalg.factor import Factor
from condgraph.solvers.linalg.sparse import Sparse, allocate_sparse
from condgraph.solvers.nodewise import NodewiseSolution, least_squares_on, solve_wide_nodewise

VERY_WIDE_FROM = 8000  # variables
WIDE_FROM = 8000  # variables: a dense fit of them takes 2.5 GB
LARGEST_REFIT = 6000  # connected variables: 1.5 GB
LARGEST_SEARCHED = 10_000  # connected variables, while a penalty is being selected: 4 GB
SPARSE_FROM = 3000  # connected variables: for fewer, dense matrices are as quick
SPARSE_UP_TO = 0.02  # the share of their pairs that may be linked, or nearly so
MOST_SEARCHED_ENTRIES = 120  # per variable, in the sparse fit of more than LARGEST_SEARCHED


def is_very_wide(n_rows: float, size: int, treatment: Treatment) -> bool:
    """Whether "auto" predicts a few gaps, and gives ordinal columns no polychoric correlations."""
    return _allows_a_factor(treatment) and size >= VERY_WIDE_FROM and size > n_rows


def is_factored(n_rows: int, size: int, treatment: Treatment) -> bool:
    """Whether the matrix of complete scores is better left unformed."""
    enough = size >= WIDE_FROM * (1 if size >= 4 * n_rows else 2)
    return _allows_a_factor(treatment) and enough and size > n_rows


def _allows_a_factor(treatment: Treatment) -> bool:
    plain = treatment.missing == "auto" and not (treatment.corrects_noise or treatment.project)
    return plain and treatment.correlation in ("auto", "pearson", "normal-scores")


def with_predicted_gaps(scores: Scores, seen: Booleans) -> Scores:
    """Complete scores, in which each gap is predicted from its column's neighbours in a lasso.

    This is a step of EM under a sparse model. The penalty, about the largest correlation that a
    column has by chance, only picks the neighbours: least squares weighs them.
    """
    values, weights, size = scores.values, scores.weights, len(seen)
    factor = _factor_of(values.copy(), weights)
    alpha = math.sqrt(-math.expm1(-2 * math.log(size) / scores.n_cases))
    with progress.step("Filling the gaps"):
        lasso = solve_wide_nodewise(factor, alpha, allocate_sparse(size, 0), 1e-8, -1)
    predicted = least_squares_on(factor, lasso.coef).coef.to_scipy() @ factor.rows
    del factor
    predicted *= np.sqrt(seen.sum(axis=1) if weights is None else seen @ weights)[:, np.newaxis]
    if weights is not None:
        predicted /= np.sqrt(weights)
    np.copyto(predicted, values, where=seen)
    return scores._replace(values=standardised(predicted.T, weights).values, seen=None)


def _factor_of(values: Floats, weights: Floats | None) -> Factor:
    values = root_weighted(values, weights)
    values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-300)
    return Factor(values)


def _largest_product(factor: Factor) -> float:
    """Found in single precision and measured in double, so both routes search the same grid."""

    def in_band(band: int) -> float:
        largest = 0.0
        for first, tile in factor.upper_tiles(band):
            j, k = divmod(int(tile.argmax()), tile.shape[1])
            if tile[j, k]:
                largest = max(largest, abs(float(factor.rows[band + j] @ factor.rows[first + k])))
        return largest

    return max(factor.map_bands(in_band, "Scanning the correlations"))


class FactoredCovariance(Covariance):
    """The covariance of complete scores, which it takes over. `matrix` is formed only if read."""

    _factor: Factor

    def __init__(
        self, scores: Scores, names: tuple[str, ...], uncertainty: Uncertainty, **fields: object
    ) -> None:
        vars(self).update(self.fields_of(scores), names=names, uncertainty=uncertainty, **fields)
        vars(self)["_factor"] = _factor_of(scores.values, scores.weights)

    @cached_property
    def matrix(self) -> Floats:
        require_memory(len(self.names))
        return self._factor.block(slice(None))

    def largest_correlation(self) -> float:
        return _largest_product(self._factor)

    @cached_property
    def originals(self) -> Integers:
        """Copies have the same length along any direction, so only near ties need comparing."""
        rows, varying = self._factor.rows, np.flatnonzero(~self.constant)
        direction = np.random.default_rng(0).normal(size=rows.shape[1])
        length = np.abs(rows @ direction)[varying]
        order = np.argsort(length, kind="stable")
        runs = np.split(varying[order], np.flatnonzero(np.diff(length[order]) > 1e-7) + 1)
        originals = np.full(len(rows), -1)
        for run in (np.sort(run) for run in runs if len(run) > 1):
            while len(run) > 1:
                is_copy = np.abs(rows[run[1:]] @ rows[run[0]]) > COPY
                originals[run[1:][is_copy]], run = run[0], run[1:][~is_copy]
        return originals

    def squared_norms(self) -> Floats:
        rows = self._factor.rows
        return np.vecdot(rows @ (rows.T @ rows), rows)

    def correlations_among(self, order: Integers) -> Factor:
        return Factor(self._factor.rows[order])

    def glasso_solver(
        self, unit: Floats, weights: Floats | None, penalize_diagonal: bool, searching: bool
    ) -> PenalisedSolver:
        if weights is not None:
            return super().glasso_solver(unit, weights, penalize_diagonal, searching)
        return _ComponentGlasso(self._factor, unit, penalize_diagonal, searching)

    def graph_solver(self, tolerance: float) -> GraphSolver:
        return _ComponentRefitter(self._factor, tolerance)

    def nodewise_path(
        self, alphas: Floats, warm: Sparse, tolerance: float, n_jobs: int | None
    ) -> Iterator[NodewiseSolution]:
        for alpha in alphas.tolist():
            yield (solution := solve_wide_nodewise(self._factor, alpha, warm, tolerance, n_jobs))
            warm = solution.coef

    def deviance_by_parts(
        self, variances: Floats, graph: Sparse, tolerance: float
    ) -> float | Failure:
        """Trees that hang off the graph have a closed form, so only its cycles need a joint fit.

        Where those connect too many variables, each is regressed on its earlier neighbours in a
        breadth-first order. That is the likelihood of a directed model with the same edges.
        """
        rows, edges = self._factor.rows, graph.to_scipy()
        leaves, stems, degrees = prune_trees(edges)
        residual = variances.copy()
        residual[leaves] -= np.vecdot(rows[leaves], rows[stems]) ** 2 / variances[stems]
        core = np.flatnonzero(degrees > 0)
        labels = component_labels(edges[core][:, core])
        is_small = np.bincount(labels)[labels] <= LARGEST_REFIT
        small, large = core[is_small], core[~is_small]
        if len(large):
            large = large[csgraph.reverse_cuthill_mckee(edges[large][:, large], True)[::-1]]
            earlier = Sparse.from_scipy(sparse.tril(edges[large][:, large], format="csr"))
            residual[large] += least_squares_on(Factor(rows[large]), earlier).variance - 1
        if not residual.min() > 1e-10:
            raise NoOptimumError("The graph joins columns that determine each other.")
        deviance = float(np.sum(1 + np.log(np.delete(residual, small))))
        if not len(small):
            return deviance
        cycles = Sparse.from_scipy(edges[small][:, small])
        fit = _ComponentRefitter(Factor(rows[small]), tolerance).solve(
            variances[small], cycles, True
        )
        return fit if isinstance(fit, Failure) else deviance + fit.fit - fit.log_det

    def regressions_if_too_large(self, graph: Sparse) -> NodewiseSolution | None:
        fits = np.bincount(component_labels(graph.to_scipy())).max() <= LARGEST_REFIT
        return None if fits else least_squares_on(self._factor, graph)


class _ComponentGlasso:
    """`GlassoSolver` for a factor: a connected component at a time, with one penalty for all pairs.

    A large component with few links is tried with sparse matrices, for as long as they cost less
    than dense ones. Free memory can refuse the dense ones, but never chooses.

    A selector passes over penalties that have no optimum. So that free memory cannot change its
    choice, the limit on a dense component is then fixed, and a lack of memory ends the search.
    """

    def __init__(
        self, factor: Factor, unit: Floats, penalize_diagonal: bool, searching: bool
    ) -> None:
        self._factor, self._unit, self._penalize_diagonal = factor, unit, penalize_diagonal
        self._scaled = factor if (unit == 1).all() else Factor(factor.rows / unit[:, np.newaxis])
        self._most = LARGEST_SEARCHED if searching else most_variables(len(unit))
        self._searching = searching
        self._linkage = Linkage(self._scaled, self._most)

    @cached_property
    def largest_alpha(self) -> float:
        return _largest_product(self._scaled)

    def solve(self, alpha: float, tolerance: float) -> Solution | Failure:
        if (labels := self._linkage.labels(alpha)) is None:
            raise self._refusal(alpha)

        def solve(members: Integers) -> Solution | Failure:
            if solution := self._solve_sparse(members, alpha, tolerance):
                return solution
            if np.bincount(labels[members]).max() > self._most:
                raise self._refusal(alpha)
            require_memory(len(members))
            matrix, ones, unit = self._factor.block(members), np.ones(len(members)), self._unit
            solver = GlassoSolver(matrix, ones, unit[members], None, self._penalize_diagonal)
            return solver.solve(alpha, tolerance)

        return solve_by_components(labels, solve)

    def _solve_sparse(self, members: Integers, alpha: float, tolerance: float) -> Solution | None:
        if len(members) < SPARSE_FROM or (near := self._linkage.near(alpha)) is None:
            return None
        near, worthwhile = near[members][:, members], int(SPARSE_UP_TO * len(members) ** 2)
        if near.nnz > worthwhile:
            return None
        rows, unit = self._factor.rows[members], self._unit[members]
        most = min(4 * worthwhile, MOST_ENTRIES)
        if self._searching and len(members) > LARGEST_SEARCHED:  # a search overshoots
            most = min(most, MOST_SEARCHED_ENTRIES * len(members))
        return solve_truncated(rows, unit, alpha, near, tolerance, self._penalize_diagonal, most)

    def _refusal(self, alpha: float) -> NoOptimumError:
        working = round_up(self._linkage.least_alpha)
        return NoOptimumError(
            f"At alpha = {alpha:g} more than {self._most:,} variables are connected: too many for "
            "dense matrices, and by too many edges for sparse ones. Use a larger penalty: "
            f"alpha = {working:g} fits, and a somewhat smaller one may. Or use the neighbourhood "
            "lasso, which has no such limit.",
            working,
        )


@dataclass
class _ComponentRefitter:
    """`Refitter` for a factor: a connected component at a time."""

    factor: Factor
    tolerance: float

    def solve(self, variances: Floats, graph: Sparse, exhaustive: bool) -> Solution | Failure:
        labels = component_labels(edges := graph.to_scipy())
        if np.bincount(labels).max() > LARGEST_REFIT:
            raise NoOptimumError(
                f"The graph connects more than {LARGEST_REFIT:,} variables, too many for a maximum "
                "likelihood fit. Use a sparser graph."
            )

        def solve(members: Integers) -> Solution | Failure:
            require_memory(len(members))
            matrix, part = self.factor.block(members), Sparse.from_scipy(edges[members][:, members])
            return Refitter(matrix, self.tolerance).solve(variances[members], part, exhaustive)

        return solve_by_components(labels, solve)


def round_up(value: float) -> float:
    """The next larger number with two significant digits."""
    step = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{(math.floor(value / step + 1e-9) + 1) * step:.2g}")
