"""A Gaussian distribution, in each of its parametrizations."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from condgraph.core import gaussian
from condgraph.core.arrays import Booleans, Floats
from condgraph.core.errors import InputError, quoted
from condgraph.core.network import Network
from condgraph.graph.definite import definite_pair, per_variable, square, unit_diagonal
from condgraph.graph.distribution import Distribution, locked
from condgraph.graph.names import Name, Names
from condgraph.runtime.memory import require_memory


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
        np.fill_diagonal(matrix, -1)
        return cls(precision=-matrix / np.outer(sd, sd), mean=mean, names=names)

    @classmethod
    def from_network(cls, network: Network, *, given_hidden: bool = False) -> Self:
        """The distribution that a fitted Gaussian network stands for.

        If it has hidden variables, this is the distribution of the observed ones alone, whose graph
        is dense. The network's graph is that of the distribution with `given_hidden`, which holds
        the hidden variables at their means.
        """
        if not isinstance(network, Network) or network.info.get("family", "gaussian") != "gaussian":
            raise InputError("This is not a Gaussian network. Give one fitted to continuous data.")
        gaussian.require_model(network)
        parameters = network.node_parameters
        require_memory(len(network.names))
        mean, names = parameters["mean"], network.names
        if given_hidden:
            weights, sd = network.weights.toarray(), parameters["residual_sd"]
            return cls.from_partial_correlations(weights, sd, mean=mean, names=names)
        return cls(precision=gaussian.precision(network), mean=mean, names=names)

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
        slopes = self.regressions().coefficients
        return np.sign(slopes) * np.sqrt(slopes * slopes.T) + np.eye(len(slopes))

    def regressions(self) -> Regressions:
        """Each variable's regression on all the others."""
        own = self.precision.diagonal()
        slopes = np.eye(len(own)) - self.precision / own[:, np.newaxis]
        return Regressions(slopes, own**-0.5, unit_diagonal(self.precision))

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
