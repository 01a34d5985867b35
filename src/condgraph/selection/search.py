"""What the selectors share: the grid, walking it, and reporting the result."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count, takewhile
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

from condgraph.core.errors import ConvergenceError, NoOptimumError
from condgraph.core.protocols import AnyMethod, Point

Result = TypeVar("Result")

SMALLEST_SHARE = 1e-6  # of the largest penalty: no search goes below it


class Choice(NamedTuple):
    """The chosen point, an account of the search for `Network.info`, and advice."""

    point: Point
    account: dict[str, Any]
    advice: list[str]


@runtime_checkable
class Selector(Protocol):
    """A value of `select=`."""

    def choose(self, method: AnyMethod) -> Choice: ...


def descending(largest: float, ratio: float) -> Iterator[float]:
    """A geometric grid from `largest` down, which a search follows for as long as it needs."""
    shares = takewhile(lambda share: share >= SMALLEST_SHARE, (ratio**k for k in count()))
    return (largest * share for share in shares) if largest > 0 else iter([0.0])


def while_solvable(fit: Callable[[float], Result], alphas: Iterable[float]) -> Iterator[Result]:
    """Fits at decreasing penalties, down to where there are none. The first must exist."""
    for index, alpha in enumerate(alphas):
        try:
            yield fit(alpha)
        except (NoOptimumError, ConvergenceError):
            if index == 0:
                raise
            return
