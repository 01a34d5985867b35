"""What a selector sees of a method. Each selector is written once, against this."""

from collections.abc import Callable, Iterator, Sequence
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

    @property
    def n_parameters(self) -> float:
        """What an information criterion charges for, in edges."""

    def pairs(self) -> Integers:
        """A code for each edge, which is the same in every fit."""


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

    def path(self, alphas: Sequence[float]) -> Iterator[PointType]:
        """The same for several penalties, lazily. Some methods gain by knowing them all."""

    def refit(self, point: PointType) -> PointType:
        """The unpenalised fit on this point's graph, or raise `NoOptimumError`."""

    def model(self, point: PointType) -> PointType:
        """The refit or, where there is none, the nearest thing, with advice that says so."""

    def deviance(self, point: PointType) -> float:
        """Minus twice the log-likelihood of all the rows, up to a constant."""

    def least_deviance(self, refit: bool) -> float:
        """A value that no fit, or no refit, is below. It may be minus infinity."""

    def on(self, dataset: Dataset) -> Self:
        """The same method on another version of the table."""

    def scorer(self, held_out: Dataset) -> Callable[[PointType], float]:
        """A function that says how well a fit predicts these rows: higher is better, per row."""

    def network(self, point: PointType) -> Network: ...


AnyMethod = Method[Any]
