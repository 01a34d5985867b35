"""Fitting the same penalties to many versions of the table."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from condgraph.core.dataset import Dataset
from condgraph.core.errors import ConvergenceError, InputError, NoOptimumError
from condgraph.core.protocols import AnyMethod
from condgraph.runtime import progress
from condgraph.runtime.threads import parallel_map

Item = TypeVar("Item")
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


def each(
    function: Callable[[Item], Result], items: Sequence[Item], activity: str, n_jobs: int | None
) -> Iterator[Result]:
    """Results in order, with progress."""
    progress.report(activity, 0)
    for done, result in enumerate(parallel_map(partial(_quietly, function), items, n_jobs), 1):
        progress.report(activity, done / len(items))
        yield result


def _quietly(function: Callable[[Item], Result], item: Item) -> Result:
    with progress.listening(None):
        return function(item)
