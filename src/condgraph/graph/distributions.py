"""Distributions that are known exactly: joint tables, and Gaussians in each parametrization."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from condgraph.core.arrays import Booleans, Floats
from condgraph.core.errors import InputError, number_at_least, quoted
from condgraph.core.gaussian import GaussianModel, gaussian_model, regression_slopes
from condgraph.core.matrices import (
    as_square,
    invert_definite,
    locked,
    symmetric_copy,
    unit_diagonal,
)
from condgraph.core.network import Network, network_in
from condgraph.core.pairwise import PairwiseModel
from condgraph.graph import limits
from condgraph.graph.adjacency import Name, Named, Names, axis_names
from condgraph.runtime.memory import require_memory

_LEAST_TOLERANCE = 1e-9
_ROUNDINGS = 16  # how many errors in an input's last digit the default tolerance allows for
_WORST_ERROR = 1e-4  # in a correlation; beyond it, rounding would hide real dependence


class Distribution(Named, ABC):
    """A joint distribution that is known exactly, but for rounding."""

    is_positive: bool
    """Whether every state is possible."""
    tol: float
    """The dependence that rounding can explain, and so the default of every `tol`."""

    def __init__(self, names: Iterable[Name], rounding: float) -> None:
        super().__init__(names)
        self.tol = max(_LEAST_TOLERANCE, _ROUNDINGS * rounding)

    @abstractmethod
    def dependence_at(self, a: list[int], b: list[int], given: list[int]) -> float:
        """`dependence` by position, for sides that are not empty."""

    def dependent_pairs(self, among: Booleans, tol: float) -> Iterator[tuple[int, int]]:
        """Those marked pairs j < k that depend on each other given all the other variables."""
        everything = range(len(self.names))
        for j, k in combinations(everything, 2):
            others = [i for i in everything if i not in (j, k)]
            if among[j, k] and self.dependence_at([j], [k], others) > tol:
                yield j, k

    def tolerance(self, tol: float | None) -> float:
        """The caller's `tol`, checked, or the default."""
        hint = "it is the dependence that counts as none"
        return self.tol if tol is None else number_at_least(0, tol, "tol", hint)


def real_array(values: ArrayLike, what: str) -> Floats:
    """A copy in double precision."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "biufO" and np.isfinite(array := array.astype(float)).all():
            return array
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"The {what} must be an array of finite real numbers. Check for gaps or text.")


def last_digit(values: ArrayLike) -> float:
    """The relative rounding error of the type that these numbers came in."""
    dtype = np.asarray(values).dtype
    return float(np.finfo(dtype if dtype in (np.float16, np.float32) else float).eps)


class JointTable(Distribution):
    """The joint distribution of discrete variables, of up to 2 ** 22 states.

    Parameters
    ----------
    probabilities : array with an axis for each variable
        Counts or other weights do as well: they are scaled to add up to 1. Zeros are allowed.
    names : sequence, optional
        A name for each axis. By default x0, x1, ...

    Examples
    --------
    >>> JointTable([[3, 1], [1, 3]], ["rain", "wind"]).marginal("rain").probabilities
    array([0.5, 0.5])
    """

    def __init__(self, probabilities: ArrayLike, names: Iterable[Name] | None = None) -> None:
        if isinstance(probabilities, np.ndarray):  # before it is copied
            require_room(probabilities.shape)
        weights = real_array(probabilities, "table")
        require_room(weights.shape)
        if not weights.ndim or not weights.any() or weights.min() < 0:
            raise InputError(
                "The table is not a distribution. Give an array with an axis for each variable, "
                "no negative entry and at least one positive entry."
            )
        super().__init__(axis_names(names, weights.ndim), last_digit(probabilities))
        weights /= weights.max()  # so that the sum cannot overflow
        self.probabilities = locked(weights / weights.sum())
        self.is_positive = bool(self.probabilities.all())

    @classmethod
    def from_rows(cls, rows: pd.DataFrame) -> Self:
        """The share of a frame's rows in each state. A column's values go in sorted order.

        >>> JointTable.from_rows(pd.DataFrame({"coin": ["T", "H", "T", "T"]})).probabilities
        array([0.25, 0.75])
        """
        if not isinstance(rows, pd.DataFrame) or rows.empty:
            raise InputError("There are no rows to count. Give a pandas frame with some.")
        if gaps := list(rows.columns[rows.isna().any()]):
            raise InputError(f"There are gaps in {quoted(gaps)}. Fill them, or drop those rows.")
        coded = [column.factorize(sort=True) for _, column in rows.items()]
        require_room(shape := [len(levels) for _, levels in coded])
        states = np.ravel_multi_index([codes for codes, _ in coded], shape)
        return cls(np.bincount(states, minlength=math.prod(shape)).reshape(shape), rows.columns)

    def marginal(self, variables: Names) -> "JointTable":
        """The joint table of these variables alone, in this order."""
        kept = self.positions(variables)
        table = JointTable(self.margin(kept), self.named(kept))
        table.tol = self.tol
        return table

    def margin(self, axes: list[int]) -> Floats:
        """The probabilities summed over the other axes, with these in this order."""
        moved = np.moveaxis(self.probabilities, axes, range(len(axes)))
        return moved.reshape(*moved.shape[: len(axes)], -1).sum(axis=-1)

    def dependence_at(self, a: list[int], b: list[int], given: list[int]) -> float:
        shape = [math.prod(self.probabilities.shape[j] for j in axes) for axes in (a, b, given)]
        joint = self.margin([*a, *b, *given]).reshape(shape)
        with_a, with_b = joint.sum(axis=1, keepdims=True), joint.sum(axis=0)
        # p(b | a, c) against p(b | c): products of rare states' probabilities would underflow.
        # Where a or b is impossible given c, the ratio is 0 / 0 and there is nothing to test.
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            ratios = joint / with_a / (with_b / with_b.sum(axis=0))
        return float(1 - min(np.nanmin(ratios), 1 / np.nanmax(ratios)))

    def __repr__(self) -> str:
        return f"<JointTable of {quoted(self.names)}: {self.probabilities.size:,} states>"


def require_room(shape: Sequence[int]) -> None:
    remedy = "Keep fewer variables, or merge levels."
    limits.require(len(shape), limits.TABLE_VARIABLES, "variables for a joint table", remedy)
    limits.require(math.prod(shape), limits.TABLE_CELLS, "states for a joint table", remedy)


def spread(values: Floats, axes: Sequence[int], n_axes: int) -> Floats:
    """An array on some of a table's axes, shaped to broadcast against the table."""
    padded = values.reshape(values.shape + (1,) * (n_axes - len(axes)))
    return np.moveaxis(padded, range(len(axes)), axes)


def as_distribution(model: Distribution | Network) -> Distribution:
    """The Gaussian or the joint table that a fitted Gaussian, Ising or Potts network stands for.

    Parameters
    ----------
    model : JointTable, Gaussian or Network

    Returns
    -------
    Gaussian or JointTable

    Raises
    ------
    InputError
        If a network stands for no Gaussian or joint table.

    Examples
    --------
    >>> import condgraph as cg
    >>> as_distribution(cg.simulate.ising("chain", 3, 10).network)
    <JointTable of 'x0', 'x1', 'x2': 8 states>
    """
    if isinstance(model, Distribution):
        return model
    if (network := network_in(model)) is None:
        raise InputError(
            f"The distribution is a {type(model).__name__}. Give a Network, JointTable(array), "
            "Gaussian(covariance=matrix) or Gaussian(precision=matrix)."
        )
    if (family := network.report.family) == "gaussian":
        return Gaussian.from_network(network)
    if family not in ("ising", "potts"):
        raise InputError(
            f"This {family} network is neither a Gaussian nor a joint table. Ask about its graph."
        )
    pairwise = PairwiseModel.from_network(network)
    require_room(sizes := [int(size) for size in pairwise.sizes])
    weights = pairwise.log_weights().reshape(sizes)
    return JointTable(np.exp(weights - weights.max()), network.names)


class Regressions(NamedTuple):
    """Each variable's regression on all the others."""

    coefficients: Floats
    """Row j holds those of variable j, -precision[j, k] / precision[j, j], and 0 for itself."""
    residual_sd: Floats
    correlations: Floats
    """Those of these residuals. Off the diagonal, they are minus the partial correlations."""


class Gaussian(Distribution):
    """A Gaussian distribution with a density, from its covariance or its precision.

    Parameters
    ----------
    covariance, precision : array or pandas frame of shape (n_variables, n_variables)
        Give one, symmetric and positive definite. Both become attributes.
    mean : number or array of shape (n_variables,)
    names : sequence, optional
        By default a frame's columns, or x0, x1, ...

    Examples
    --------
    >>> chain = Gaussian(precision=[[2, -1, 0], [-1, 2, -1], [0, -1, 2]])
    >>> chain.partial_correlations[0].round(3), chain.covariance[0].round(3)
    (array([1. , 0.5, 0. ]), array([0.75, 0.5 , 0.25]))
    """

    is_positive = True

    def __init__(
        self,
        *,
        covariance: ArrayLike | None = None,
        precision: ArrayLike | None = None,
        mean: ArrayLike = 0,
        names: Iterable[Name] | None = None,
    ) -> None:
        if covariance is not None and precision is None:
            names, self.covariance, self.precision, error = definite_pair(
                covariance, names, "covariance"
            )
        elif precision is not None and covariance is None:
            names, self.precision, self.covariance, error = definite_pair(
                precision, names, "precision"
            )
        else:
            raise InputError("Give a Gaussian either its covariance or its precision.")
        super().__init__(names, error)
        self.mean = locked(per_variable(mean, self.names, "mean"))

    @classmethod
    def from_partial_correlations(
        cls,
        correlations: ArrayLike,
        residual_sd: ArrayLike = 1,
        *,
        mean: ArrayLike = 0,
        names: Iterable[Name] | None = None,
    ) -> Self:
        """From partial correlations, or from `residual_correlations`, which equal them.

        The diagonal is ignored. `residual_sd`, each variable's standard deviation given all the
        others, sets the units.
        """
        names, matrix = square(correlations, names, "partial correlations")
        sd = per_variable(residual_sd, names, "residual_sd")
        if sd.min() <= 0:
            raise InputError(f"A residual_sd is {sd.min():g}. Give numbers above 0.")
        model = GaussianModel(names, sparse.csr_array(matrix), 0 * sd, sd, np.empty((len(sd), 0)))
        return cls(precision=model.dense_precision(), mean=mean, names=names)

    @classmethod
    def from_network(cls, network: Network, *, given_hidden: bool = False) -> Self:
        """The distribution that a fitted Gaussian network stands for.

        If it has hidden variables, this is the distribution of the observed ones alone, whose graph
        is dense. The network's graph is that of the distribution with `given_hidden`, which holds
        the hidden variables at their means.
        """
        model = gaussian_model(network)
        require_memory(len(model.names))
        if given_hidden:
            model = replace(model, loadings=model.loadings[:, :0])
        return cls(precision=model.dense_precision(), mean=model.mean, names=model.names)

    @property
    def partial_correlations(self) -> Floats:
        """Each pair's correlation given all the others: -precision scaled to a unit diagonal."""
        return 2 * np.eye(len(self.names)) - unit_diagonal(self.precision)

    @property
    def residual_correlations(self) -> Floats:
        """Each pair's correlation after both are regressed on the remaining variables.

        The slopes of those two residuals on each other are the coefficients of `regressions`, and
        their geometric mean is the correlation. It equals the partial correlation.
        """
        slopes = regression_slopes(self.precision)
        return np.sign(slopes) * np.sqrt(slopes * slopes.T) + np.eye(len(slopes))

    def regressions(self) -> Regressions:
        """Each variable's regression on all the others."""
        slopes, sd = regression_slopes(self.precision), self.precision.diagonal() ** -0.5
        return Regressions(slopes, sd, unit_diagonal(self.precision))

    def partial_correlation(self, a: Name, b: Name, given: Names) -> float:
        """The correlation of two variables' residuals, after regressing both on `given`."""
        *ends, fixed = self.disjoint(a, b, given)
        j, k = (self.position(self.named(end)) for end in ends)
        return float(self._correlations([j], [k], fixed).item())

    def dependence_at(self, a: list[int], b: list[int], given: list[int]) -> float:
        return min(float(np.abs(self._correlations(a, b, given)).max()), 1)

    def dependent_pairs(self, among: Booleans, tol: float) -> Iterator[tuple[int, int]]:
        rows, columns = np.nonzero(np.triu(among & (abs(unit_diagonal(self.precision)) > tol), 1))
        return zip(rows.tolist(), columns.tolist(), strict=True)

    def _correlations(self, a: list[int], b: list[int], given: list[int]) -> Floats:
        """Between each of `a` and each of `b`, conditional on `given`."""
        covariance, variances = self.covariance, self.covariance.diagonal()
        root = np.linalg.cholesky(covariance[np.ix_(given, given)])
        explained = [
            linalg.solve_triangular(root, covariance[np.ix_(given, side)], lower=True)
            for side in (a, b)
        ]
        sds = (
            np.sqrt(variances[side] - (part**2).sum(axis=0))
            for side, part in zip((a, b), explained, strict=True)
        )
        return (covariance[np.ix_(a, b)] - explained[0].T @ explained[1]) / np.outer(*sds)

    def __repr__(self) -> str:
        return f"<Gaussian of {quoted(self.names)}>"


def definite_pair(
    values: ArrayLike, names: Iterable[Name] | None, what: str
) -> tuple[tuple[Name, ...], Floats, Floats, float]:
    """The names, the matrix, its inverse, and the rounding error of its partial correlations."""
    names, matrix = square(values, names, what)
    if (least := matrix.diagonal().min()) <= 0:
        name = quoted([names[matrix.diagonal().argmin()]])
        raise InputError(f"The {what} of {name} is {least:g}. Give a diagonal that is above 0.")
    matrix = symmetric_copy(matrix, names, f"The {what}")
    inverse = invert_definite(unit_diagonal(matrix))
    # Inverting magnifies errors by the largest variance inflation factor.
    error = np.inf if inverse is None else last_digit(values) * inverse.diagonal().max()
    if inverse is None or error > _WORST_ERROR:
        raise InputError(
            f"The {what} is not positive definite, or is within rounding of that, so the Gaussian "
            "has no density. Leave out any variable that the others determine, or fit a network."
        )
    root = np.sqrt(matrix.diagonal())
    return names, locked(matrix), locked(inverse / np.outer(root, root)), error


def square(
    values: ArrayLike, names: Iterable[Name] | None, what: str
) -> tuple[tuple[Name, ...], Floats]:
    matrix = as_square(real_array(values, what), f"The {what}")
    require_memory(len(matrix))
    if isinstance(values, pd.DataFrame):
        if set(values.index) == set(values.columns) and values.index.is_unique:
            matrix = matrix[values.index.get_indexer(values.columns)]
        names = values.columns if names is None else names
    return axis_names(names, len(matrix)), matrix


def per_variable(values: ArrayLike, names: tuple[Name, ...], what: str) -> Floats:
    if isinstance(values, pd.Series) and set(values.index) == set(names):
        values = values.loc[list(names)]
    vector = real_array(values, what)
    if vector.shape not in ((), (len(names),)):
        raise InputError(f"The {what} has shape {vector.shape}. Give one number, or {len(names)}.")
    return np.full(len(names), vector)
