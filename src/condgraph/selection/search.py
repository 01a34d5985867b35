"""What the selectors share: the grid, and the form of their result."""

from collections.abc import Iterator
from itertools import count, takewhile
from typing import Any, NamedTuple, Protocol, runtime_checkable

from condgraph.core.protocols import AnyMethod, Point

SMALLEST_SHARE = 1e-6  # of the largest penalty: no search goes below it


class Choice(NamedTuple):
    """The chosen point, an account of the search for `Network.info`, and advice."""

    point: Point
    account: dict[str, Any]
    advice: list[str]
    merit: float | None = None  # higher is better, where choices can be compared


@runtime_checkable
class Selector(Protocol):
    """A value of `select=`."""

    def choose(self, method: AnyMethod) -> Choice: ...


def descending(largest: float, ratio: float) -> Iterator[float]:
    """A geometric grid from `largest` down, which a search follows for as long as it needs."""
    shares = takewhile(lambda share: share >= SMALLEST_SHARE, (ratio**k for k in count()))
    return (largest * share for share in shares) if largest > 0 else iter([0.0])
