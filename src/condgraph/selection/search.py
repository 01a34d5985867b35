"""What the selectors share: the grid of penalties, and fitting along it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count, takewhile
from typing import Any, TypeVar

from condgraph.core.errors import ConvergenceError, NoOptimumError
from condgraph.core.protocols import AnyMethod

Result = TypeVar("Result")

SMALLEST_SHARE = 1e-6  # of the largest penalty: no search goes below it


def descending(largest: float, ratio: float) -> Iterator[float]:
    """A geometric grid from `largest` down, which a search follows for as long as it needs."""
    shares = takewhile(lambda share: share >= SMALLEST_SHARE, (ratio**k for k in count()))
    return (largest * share for share in shares) if largest > 0 else iter([0.0])


def measure_path(
    method: AnyMethod, alphas: Sequence[float], measure: Callable[[Any], Result]
) -> list[Result]:
    """Measure each fit, as far down the decreasing `alphas` as there are fits."""
    results = []
    with suppress(NoOptimumError, ConvergenceError):
        for point in method.path(alphas):
            results.append(measure(point))
    return results


def fit_from(method: AnyMethod, alpha: float) -> Any:
    """The fit at `alpha` or, where only other versions of the table have one, a little above."""
    while True:
        try:
            return method.fit(alpha)
        except NoOptimumError:
            if not 0 < alpha < method.largest_alpha:
                raise
            alpha = min(1.05 * alpha, method.largest_alpha)
