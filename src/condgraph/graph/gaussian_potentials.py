"""From a Gaussian to its factors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from condgraph.core.arrays import Floats
from condgraph.core.errors import InputError
from condgraph.graph.markov import Model
from condgraph.graph.names import Name
from condgraph.graph.normal import Gaussian
from condgraph.graph.products import as_distribution


@dataclass(frozen=True)
class GaussianFactor:
    """A function of one or two variables: exp(constant + coefficient (x - mean) (y - mean)).

    For one variable, y is x.
    """

    coefficient: float
    means: tuple[float, ...]
    constant: float = 0

    def log(self, *values: ArrayLike) -> Floats:
        """The factor's logarithm, with an argument for each variable."""
        centred = [np.subtract(x, mean) for x, mean in zip(values, self.means, strict=True)]
        return self.constant + self.coefficient * centred[0] * centred[-1]

    def __call__(self, *values: ArrayLike) -> Floats:
        return np.exp(self.log(*values))


def gaussian_factors(
    distribution: Model, *, tol: float | None = None
) -> dict[tuple[Name, ...], GaussianFactor]:
    """A function for each variable and each edge, whose product is a Gaussian's density.

    Pairs are enough, even in larger cliques. With precision K, a variable's coefficient is
    -K[j, j] / 2 and an edge's is -K[j, k]. The variables share the normalising constant.

    >>> factors = gaussian_factors(Gaussian(precision=[[2, -1], [-1, 2]], names="ab"))
    >>> factors["a", "b"].coefficient, float(factors["a", "b"](0, 3))
    (1.0, 1.0)
    """
    if not isinstance(normal := as_distribution(distribution), Gaussian):
        raise InputError("This needs a Gaussian. For a table, use clique_potentials.")
    precision, mean, size = normal.precision, normal.mean.tolist(), len(normal.names)
    constants = np.log(np.linalg.cholesky(precision).diagonal() / np.sqrt(2 * np.pi)).tolist()
    factors: dict[tuple[Name, ...], GaussianFactor] = {
        (name,): GaussianFactor(-float(precision[j, j]) / 2, (mean[j],), constants[j])
        for j, name in enumerate(normal.names)
    }
    for j, k in normal.dependent_pairs(np.ones((size, size), bool), normal.tolerance(tol)):
        pair = tuple(normal.named([j, k]))
        factors[pair] = GaussianFactor(-float(precision[j, k]), (mean[j], mean[k]))
    return factors
