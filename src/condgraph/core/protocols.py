"""The interfaces between methods, selectors and resamplers, which are each written once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self, TypeAlias, TypeVar, runtime_checkable

from condgraph.core.arrays import Integers
from condgraph.core.dataset import Dataset
from condgraph.core.network import Network

Procedure: TypeAlias = Callable[[Dataset], Network]
"""A whole fit, selection included, as a resampler sees it. It can be pickled, and never warns."""


class Point(Protocol):
    """One fit on a path: cheap to make, and turned into a `Network` only if it is wanted."""

    @property
    def alpha(self) -> float: ...

    @property
    def n_edges(self) -> int: ...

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
    def independence(self) -> float:
        """How many independent rows one row is worth."""

    @property
    def n_variables(self) -> int:
        """The number of variables that can have edges."""

    @property
    def largest_alpha(self) -> float:
        """The least penalty that leaves no penalised edge."""

    def fit(self, alpha: float, precise: bool = False) -> PointType:
        """Fit from the last fit as a warm start, or raise `NoOptimumError`.

        `precise` asks for enough accuracy to count the weakest edges too.
        """

    def path(self, alphas: Sequence[float]) -> Iterator[PointType]:
        """Fit several penalties, lazily. Some methods gain by knowing them all."""

    def model(self, point: PointType) -> PointType:
        """The unpenalised fit on this point's graph, or the nearest thing that exists."""

    def on(self, dataset: Dataset) -> Self:
        """The same method on another version of the table."""

    def scorer(self, held_out: Dataset) -> Callable[[PointType], float]:
        """A function that says how well a fit predicts these rows: higher is better, per row."""

    def network(self, point: PointType) -> Network: ...


AnyMethod = Method[Any]


class Likelihood(Protocol):
    """What an information criterion needs: of a whole method, or of one node's regression."""

    @property
    def n_samples(self) -> float: ...

    @property
    def n_variables(self) -> int: ...

    @property
    def largest_alpha(self) -> float: ...

    def fit(self, alpha: float, precise: bool = False) -> Any: ...

    def refit(self, point: Any) -> Any:
        """The unpenalised fit with this point's edges, or raise `NoOptimumError`."""

    def deviance(self, point: Any) -> float:
        """Minus twice the log-likelihood of all the rows, up to a constant."""

    def least_deviance(self, refit: bool) -> float:
        """A value that no fit, or no refit, is below. It may be minus infinity."""


@runtime_checkable
class Separable(Protocol):
    """A method with no joint likelihood, whose nodes can each have their own penalty."""

    @property
    def dataset(self) -> Dataset: ...

    @property
    def nodes(self) -> Mapping[int, Likelihood]: ...

    def each_node(self, function: Callable[[int], Any], activity: str) -> dict[int, Any]:
        """Call `function` on each key of `nodes`, perhaps in parallel."""

    def combine(self, points: dict[int, Any]) -> Any:
        """One point from a fit for each node."""


class Choice(NamedTuple):
    """A selector's result. `selection` is its record of the search, for `Report.selection`."""

    point: Point
    selection: Mapping[str, Any]
    advice: list[str]
    score: float | None = None  # higher is better; None if choices cannot be compared


@runtime_checkable
class Selector(Protocol):
    """A value of `select=`."""

    def choose(self, method: AnyMethod) -> Choice:
        """Choose the method's penalty."""
