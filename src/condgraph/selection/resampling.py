"""Fitting the same penalties to many versions of the table."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from condgraph.core.dataset import Dataset
from condgraph.core.errors import ConvergenceError, InputError, NoOptimumError
from condgraph.core.protocols import AnyMethod

Result = TypeVar("Result")


def rows_of(method: AnyMethod, selector: str) -> Dataset:
    if method.dataset is None:
        raise InputError(
            f"{selector} needs the rows, and only a covariance matrix was given. Use EBIC, or "
            "give the table."
        )
    return method.dataset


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
