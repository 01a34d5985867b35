"""What a selector sees of a method. Each selector is written once, against this."""

from collections.abc import Callable
from typing import Any, Protocol, Self, TypeVar

from condgraph.core.arrays import Integers
from condgraph.core.dataset import Dataset
from condgraph.core.network import Network


class Point(Protocol):
    """One fit on a path: cheap to make, and turned into a `Network` only if it is wanted."""

    @property
    def alpha(self) -> float: ...

    @property
    def n_edges(self) -> int: ...


PointType = TypeVar("PointType", bound=Point)


class Method(Protocol[PointType]):
    """An estimator bound to its data, with one penalty left to choose."""

    @property
    def dataset(self) -> Dataset | None:
        """The rows, unless only their covariance was given."""

    @property
    def n_samples(self) -> float:
        """The effective number of rows."""

    @property
    def n_variables(self) -> int:
        """The number of variables that can have edges."""

    @property
    def largest_alpha(self) -> float:
        """The least penalty that leaves no penalised edge."""

    def fit(self, alpha: float, sharp: bool = False) -> PointType:
        """Fit from the last fit as a warm start, or raise `NoOptimumError`.

        `sharp` asks for enough accuracy to count the weakest edges too.
        """

    def refit(self, point: PointType) -> PointType:
        """The unpenalised fit on this point's graph, or raise `NoOptimumError`."""

    def log_likelihood(self, point: PointType) -> float:
        """Of all the rows, up to a constant."""

    def highest_log_likelihood(self) -> float:
        """A value that no fit exceeds. It may be infinite."""

    def on_rows(self, rows: Integers) -> Self:
        """The same method on some of the rows."""

    def scorer(self, held_out: Dataset) -> Callable[[PointType], float]:
        """A function that gives the mean log-likelihood of these rows."""

    def network(self, point: PointType) -> Network: ...


AnyMethod = Method[Any]
